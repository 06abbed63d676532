import { follow, poll } from '../data.js';
import { h } from '../dom.js';
import { clock, cost, elapsed, isFinal } from '../format.js';
import { agentLink, badge, empty, loaded, messageBox, stopButton } from '../parts.js';
import { link, local, remember } from '../state.js';
import { diff } from './diff.js';
import { entries } from './inbox.js';
import { fact, watchRun } from './run.js';

const SHOWN_STEPS = 300;

export function agentView(overview, runID, id) {
  return loaded(watchRun(overview, runID), (run) => {
    const task = run.tasks.find((t) => t.id === id), name = `${runID}/${id}`;
    if (!task) return empty(`Run ${runID} has no task ${id}`);
    const ended = isFinal(task.status), version = `${task.attempts} ${ended}`;
    const waiting = overview.inbox.filter((entry) => entry.run === runID && entry.agents.includes(id));
    return [
      h('header.heading',
        h('div', h('p.crumbs', h('a', { href: link('runs') }, 'Runs'), ' / ', h('a', { href: link('run', runID) }, runID)), h('h1', id), !ended && h('p.muted', task.activity)),
        h('div.actions', badge(task.status), !ended && stopButton(name, task.type ? 'agent' : 'task'))),
      facts(runID, task),
      waiting.length > 0 && entries(waiting),
      h('div.panes',
        h('section', h('h2', task.type ? 'Transcript' : 'Output'),
          h('div.card', loaded(follow('transcript', { agent: name }, version), transcript),
            task.type && messageBox(name, ended ? 'Message it, and it resumes' : 'Message this agent'))),
        h('section', h('h2', task.commit ? 'Landed change' : ended ? 'Change' : 'Change so far'),
          loaded(poll('diff', { agent: name }, { every: ended ? Infinity : 2500, version }), (patch) => diff(patch, name)))),
    ];
  });
}

const facts = (run, task) => h('div.card.summary',
  h('dl.facts',
    fact('Type', task.type ?? 'command'), task.parent && fact('Spawned by', agentLink(run, task.parent)),
    task.type && fact('Cost', cost(task.cost_usd)), task.started && fact('Time', elapsed(task)), fact('Attempts', task.attempts), task.worker && fact('Worker', task.worker),
    task.commit && fact('Commit', h('code', task.commit.slice(0, 10))), task.branch && fact('Work kept on', h('code', task.branch)),
    task.reason && fact('Reason', task.reason, task.gate_log && [' · ', h('a.name', { href: link('run', run, 'gate') }, 'logs')])),
  task.detail && h('pre.log', { tabindex: 0 }, task.detail));

const drawn = new WeakMap();

function transcript(steps) {
  const hidden = Math.max(0, steps.length - (local.get('steps') ?? SHOWN_STEPS));
  for (let i = hidden; i < steps.length; i++) if (!drawn.has(steps[i])) drawn.set(steps[i], step(steps[i], i));
  return h('div.transcript', { tabindex: 0, role: 'log', 'aria-label': 'Transcript', onscroll: noteScroll, after: keepAtEnd },
    hidden > 0 && h('p.more', h('button', { onclick: () => remember('steps', 5 * (steps.length - hidden)) }, `Show earlier (${hidden})`)),
    steps.length ? steps.slice(hidden).map((s) => drawn.get(s)) : h('p.muted', 'Nothing yet.'));
}

// The text is as `coppice logs` prints it: input is quoted, results are indented, and calls follow an arrow.
function step({ kind, time, text }, key) {
  const plain = kind === 'result' ? text.replace(/^ {2}/gm, '') : kind === 'input' || kind === 'notice' ? text.replace(/^> ?/gm, '') : text;
  const body = kind === 'reply' ? plain.split(/^(→ .*)\n?/m).map((part, i) => part && h(i % 2 ? 'div.call' : 'div', part.trimEnd())) : plain;
  return h('div.step', { key, 'data-kind': kind }, h('time.muted', clock(time)), h('div.said', body));
}

function noteScroll({ target }) {
  local.set('scrolled up', target.scrollHeight - target.scrollTop - target.clientHeight > 40);
}

function keepAtEnd(element) {
  if (!local.get('scrolled up')) element.scrollTop = element.scrollHeight;
}
