import { h } from '../dom.js';
import { elapsed, firstLine, runCost } from '../format.js';
import { badge, empty, filterBox, filtered, heading, table, when } from '../parts.js';
import { link } from '../state.js';

export function runsView({ runs }) {
  if (!runs.length) return [heading('Runs'), empty('No run yet', 'Start one with `coppice run "GOAL"`.')];
  return [heading('Runs', null, filterBox('Filter runs')), runsTable(filtered(runs, (run) => `${run.run} ${run.status} ${run.title} ${run.job ?? ''}`))];
}

export const runsTable = (runs) => table(['Status', 'Run:fill', 'Target:wide', 'Started:wide', 'Time:right:wide', 'Cost:right'], runs.map((run) => [
  run.run, badge(run.status),
  [h('a.title', { href: link('run', run.run), 'data-item': true }, firstLine(run.title) || run.run), h('span.muted', ` ${run.run}`, run.job && ` · job ${run.job}`)],
  h('code', run.target), when(run.started), elapsed(run), runCost(run),
]));
