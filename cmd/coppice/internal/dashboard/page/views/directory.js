// Who is at work, where, and on what.

import { poll } from '../data.js';
import { h } from '../dom.js';
import { count, firstLine } from '../format.js';
import { badge, empty, filterBox, filtered, fold, heading, loaded, messageBox, party, some, table, when } from '../parts.js';
import { link } from '../state.js';

export const agentsView = () => [
  heading('Agents', 'Your sessions, and the agents of the active runs and of the latest.', filterBox('Filter agents')),
  loaded(poll('agents', {}, { every: 2000 }), (all) => {
    if (!all.length) return empty('Nobody is here', 'Start a run with `coppice run`, or connect a session with `coppice mcp`.');
    const { session = [], agent = [] } = Object.groupBy(filtered(all, (a) => `${a.full_name} ${a.status} ${a.type ?? a.kind} ${a.task}`), (a) => (a.kind === 'session' ? 'session' : 'agent'));
    return [session.length > 0 && h('div.card.folds', session.map(sessionRow)), (agent.length > 0 || !session.length) && some('agents', agent, agentsTable)];
  }),
];

const sessionRow = (s) => fold(s.full_name, [badge(s.status), h('strong', s.full_name), h('span.muted.clip', s.type, s.task && ` · ${firstLine(s.task)}`)],
  () => messageBox(s.full_name, 'Message this session'));

const agentsTable = (agents) => table(['Status', 'Agent', 'Run:wide', 'Type:wide', 'Task:fill:wide', 'Unread:right'], agents.map((a) => [
  a.full_name, badge(a.status), h('a.name', { href: link('agent', a.run, a.name), 'data-item': true }, a.name), h('a.muted', { href: link('run', a.run) }, a.run),
  a.type ?? a.kind, h('span.muted', a.waits_for ?? firstLine(a.task).replace(`${a.name}: `, '')), a.unread || '',
]));

export const overlapsView = () => [
  heading('Overlaps', 'Who is changing the same files, before either has landed.'),
  loaded(poll('overlaps', {}, { every: 5000 }), (overlaps) => (overlaps.length
    ? some('overlaps', overlaps, (shown) => h('div.card.rows', shown.map(overlap)), 100)
    : empty('Nobody overlaps'))),
];

function overlap({ agents, target, paths, conflict, conflicts }) {
  const lines = (path) => Object.entries(conflicts.find((c) => c.path === path)?.lines ?? {})
    .filter(([, ranges]) => ranges.length).map(([agent, ranges]) => `${agent} at line ${ranges.join(', ')}`).join('; ');
  return h('article', { 'data-item': true, tabindex: -1 },
    h('header', conflict ? badge('conflict') : badge('clean', 'merges cleanly'), h('strong', [...agents, target].filter(Boolean).join(' and '))),
    h('ul.paths', paths.map((path) => h('li', h('code', path), h('span.muted', ` ${lines(path)}`)))));
}

export const workersView = () => [
  heading('Workers', 'The machines that take this project’s tasks.'),
  loaded(poll('workers', {}, { every: 2000 }), (workers) => (workers.length
    ? h('div.card.rows', workers.map(worker))
    : empty('Everything runs on this machine', 'With `nats.url` set, `coppice worker` adds another.'))),
];

const worker = (w) => h('article', { key: w.name, 'data-item': true, tabindex: -1 },
  h('header', badge(w.status), h('strong', w.name), h('span.muted', `${w.busy} of ${w.parallel} busy`), h('span.muted.end', w.started && ['joined ', when(w.started)])),
  h('p.muted', [w.orchestrator && 'the orchestrator’s own', w.labels?.length && `labels: ${w.labels.join(', ')}`, w.gates && count(w.gate_runs, 'gate run'), `version ${w.version}`].filter(Boolean).join(' · ')),
  w.tasks?.length > 0 && some(`on ${w.name}`, w.tasks, (shown) => h('p.chips', shown.map((name) => party(name))), 40));
