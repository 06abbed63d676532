import { derive, poll } from '../data.js';
import { h } from '../dom.js';
import { count, duration, firstLine } from '../format.js';
import { agentLink, badge, empty, fold, heading, loaded, some, table } from '../parts.js';
import { link, local, remember } from '../state.js';
import { batchesOf } from './history.js';
import { eventsOf, watchRun } from './run.js';

export function queueView(overview) {
  const { runs } = overview, chosen = local.get('run') ?? (runs.find((run) => run.gate_runs > 0) ?? runs[0])?.run;
  return [
    heading('Merge queue', 'Waiting changes are stacked and tested together. A red stack is split until the culprit is found.'),
    loaded(poll('queue'), (changes) => (changes.length ? some('queue', changes, waiting, 6) : empty('No change waits to land'))),
    chosen && [
      h('div.toolbar', h('h2', 'Gate runs'), h('select', { 'aria-label': 'Run', onchange: (event) => remember('run', event.target.value) },
        runs.map((run) => h('option', { key: run.run, value: run.run, selected: run.run === chosen }, `${run.run}  ${firstLine(run.title).slice(0, 50)}`)))),
      loaded(watchRun(overview, chosen), gateRuns),
    ],
  ];
}

const waiting = (changes) => table(['Change', 'State:fill', 'Target:wide', 'Run:wide'], changes.map(({ run, task, target, activity }) => [
  `${run}/${task}`, agentLink(run, task), activity, h('code', target), h('a', { href: link('run', run) }, run),
]));

export function gateRuns(run) {
  if (!run.gate) return empty('This run has no gate', 'Its changes land untested. Set one with `--gate` or in `.coppice.yaml`.');
  const events = eventsOf(run);
  return loaded(events, () => {
    const batches = derive(events, batchesOf).toReversed();
    return [
      h('p.muted.command', 'The gate is ', h('code', run.gate)),
      batches.length ? some('batches', batches, (shown) => h('div.card.folds', shown.map((b) => batch(run.run, b))), 50) : empty('The gate has not run yet'),
    ];
  });
}

function batch(run, { number, status, tasks, alone, again, culprits, started, ended = Date.now(), text }) {
  const log = () => poll('gate-log', { run, number }, { every: status === 'running' ? 2000 : Infinity, version: status });
  return fold(`${run} ${number}`, [
    h('span.muted.number', `#${number}`), badge(status),
    h('span.clip', alone ? 'The target by itself' : tasks.length > 3 ? `A stack of ${count(tasks.length, 'change')}` : tasks.join(', ')),
    culprits.length > 0 && h('span.culprit.clip', tasks.length > 1 ? `culprit: ${culprits.join(', ')}` : 'is the culprit'),
    h('span.muted.end', again && 'tested again · ', duration(ended - started)),
  ], () => h('div.inside',
    some(`stack ${number}`, tasks, (shown) => h('p.chips', shown.map((id) => agentLink(run, id))), 40),
    text && h('p.muted', text),
    loaded(log(), (output) => h('pre.log', { tabindex: 0 }, output || 'It printed nothing.'))));
}
