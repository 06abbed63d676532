import { follow, poll } from '../data.js';
import { h } from '../dom.js';
import { compact, cost, elapsed, firstLine, isFinal, runCost } from '../format.js';
import { badge, filterBox, filtered, fold, loaded, progress, some, stopButton, table, tallies, when, withCode } from '../parts.js';
import { link } from '../state.js';
import { graph } from './graph.js';
import { entries } from './inbox.js';
import { messages } from './mail.js';
import { artifacts, findings } from './outputs.js';
import { gateRuns } from './queue.js';
import { timeline } from './timeline.js';

// watchRun polls a run only while it is active. The overview tells of its end, and of a resume.
export function watchRun({ runs }, id) {
  const summary = runs.find((run) => run.run === id);
  return poll('run', { run: id }, { every: summary && isFinal(summary.status) ? Infinity : 1000, version: summary?.ended });
}

export const eventsOf = (run) => follow('events', { run: run.run }, run.ended);

const TABS = new Map(Object.entries({
  graph,
  timeline,
  tasks,
  gate: gateRuns,
  mail: (run) => loaded(eventsOf(run), (events) => messages(events.filter((e) => e.kind === 'mail'), run.run)),
  artifacts,
  findings,
}));

export function runView(overview, id, chosen) {
  const tab = TABS.has(chosen) ? chosen : 'graph', waiting = overview.inbox.filter((entry) => entry.run === id);
  return loaded(watchRun(overview, id), (run) => [
    h('header.heading',
      h('div', h('p.crumbs', h('a', { href: link('runs') }, 'Runs'), ` / ${run.run}`), h('h1', firstLine(run.title) || run.run)),
      h('div.actions', badge(run.status), !isFinal(run.status) && stopButton(run.run, 'run'))),
    summary(run),
    waiting.length > 0 && entries(waiting),
    h('nav.tabs', { 'aria-label': 'Views of the run' }, [...TABS.keys()].map((name) => h('a', { href: link('run', id, name), 'aria-current': name === tab && 'page' }, name))),
    h('section', { key: tab, 'data-tab': tab }, TABS.get(tab)(run)),
    run.result && [h('h2', 'Result'), h('p.card.prose.padded', run.result)],
    run.notices && h('div.card.folds', fold('notices', ['Notices', h('span.muted', run.notices.length)],
      () => some('notices', run.notices, (shown) => h('ul.notices', shown.map((notice) => h('li', withCode(notice))))))),
  ]);
}

export const fact = (name, ...value) => h('div', h('dt', name), h('dd', value));

const webLink = (url) => (/^https?:\/\//.test(url) ? h('a.name', { href: url, target: '_blank', rel: 'noreferrer' }, url) : url);

function summary(run) {
  const { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens } = run.usage;
  return h('div.card.summary',
    h('dl.facts',
      fact('Cost', runCost(run)),
      fact('Tokens', `${compact(input_tokens + cache_read_tokens + cache_write_tokens)} in, ${compact(output_tokens)} out`),
      fact('Time', elapsed(run)),
      fact('Started', when(run.started)),
      fact('Lands on', h('code', run.branch ?? run.target)),
      fact('Gate runs', run.gate ? h('span', { title: run.gate }, run.gate_runs) : badge('waiting', 'no gate: untested')),
      run.pull_request && fact('Pull request', webLink(run.pull_request))),
    progress(run.tasks), tallies(run.tasks),
    ['failed', 'stopped'].includes(run.status) && h('p.muted', h('code', `coppice resume ${run.run}`), ' carries on what did not succeed.'),
    run.denied && h('p.muted', 'Some calls needed approval, and did not get it. These rules would allow them: ', h('code', run.denied.join(', '))));
}

// doing says in a line what a task does, or how it ended.
export const doing = (task) => (isFinal(task.status)
  ? firstLine(task.detail) || task.reason || firstLine(task.result) || (task.commit ? `commit ${task.commit.slice(0, 7)}` : '')
  : task.activity ?? '');

export const LISTED = 100;
const URGENCY = { waiting: 4, failed: 3, running: 2, queued: 1 };

// matching keeps the run's order, unless the list will be cut: then what needs a look comes first.
export function matching(run) {
  const found = filtered(run.tasks, (task) => `${task.id} ${task.status} ${task.type ?? 'command'} ${task.parent ?? ''}`);
  return found.length > LISTED ? found.sort((a, b) => (URGENCY[b.status] ?? 0) - (URGENCY[a.status] ?? 0)) : found;
}

function tasks(run) {
  return [
    h('div.toolbar', filterBox('Filter by name or status')),
    some('tasks', matching(run), (shown) => table(['Status', 'Task', 'Type:wide', 'Activity:fill:wide', 'Time:right:wide', 'Cost:right'], shown.map((task) => [
      task.id, badge(task.status), h('a.name', { href: link('agent', run.run, task.id), 'data-item': true }, task.id),
      task.type ?? 'command', h('span.muted', doing(task)), elapsed(task), task.type ? cost(task.cost_usd) : '',
    ])), LISTED),
  ];
}
