import { poll } from '../data.js';
import { h } from '../dom.js';
import { cost, count, elapsed } from '../format.js';
import { dot, loaded, tallies, tone } from '../parts.js';
import { link, local } from '../state.js';
import { doing } from './run.js';

// More tasks than this in the same place of the graph are drawn as one box of squares.
const CROWD = 8;

export function graph(run) {
  return loaded(poll('graph', { run: run.run }, { every: Infinity, version: `${run.tasks.length} ${run.ended}` }), (nodes) => {
    const boxes = arrange(run.tasks, nodes), columns = [];
    const edges = boxes.flatMap((box) => [...box.from].map(([source, kind]) => ({ source, box, kind })));
    const joined = new Set(edges.flatMap(({ source, box }) => [source, box])), loose = boxes.filter((box) => !joined.has(box));
    for (const box of boxes) if (joined.has(box)) (columns[box.depth] ??= []).push(box);
    const row = new Map(), pull = (box) => [...box.from.keys()].reduce((sum, source) => sum + row.get(source), 0) / (box.from.size || 1);
    for (const column of columns) column.sort((a, b) => pull(a) - pull(b)).forEach((box, i) => row.set(box, i));
    const draw = (box) => (box.tasks.length > 1 ? crowd(run, box) : single(run, box));
    return h('div.card.canvas',
      edges.length > 0 && h('div.scroll', h('div.graph', { after: (element) => route(element, edges) },
        h('svg', { 'aria-hidden': 'true' }, edges.map(({ kind }) => h('path', { 'data-kind': kind }))),
        columns.map((column) => h('div.column', column.map(draw)))),
      h('p.key.muted', [...new Set(edges.map(({ kind }) => kind))].map((kind) => h('span', { 'data-kind': kind }, kind)))),
      loose.length > 0 && h('div.loose', loose.map(draw)));
  });
}

// arrange puts tasks in boxes, each with the boxes that it follows from, and its column.
function arrange(tasks, nodes) {
  const nodeOf = new Map(nodes.map((node) => [node.id, node]));
  const needed = new Set([...nodes.flatMap((node) => node.needs ?? []), ...tasks.map((task) => task.parent)]);
  const place = (task) => {
    const { group, needs } = nodeOf.get(task.id) ?? {};
    return JSON.stringify(group && group !== task.id ? [group] : [task.parent, needs, needed.has(task.id)]);
  };
  const boxes = [...Map.groupBy(tasks, place).values()]
    .flatMap((alike) => (alike.length > CROWD ? [alike] : alike.map((task) => [task])))
    .map((members) => ({ tasks: members, group: nodeOf.get(members[0].id)?.group, from: new Map() }));
  const named = new Map();
  for (const box of boxes) {
    for (const name of [box.group, ...box.tasks.map((task) => task.id)]) if (name) named.set(name, (named.get(name) ?? new Set()).add(box));
  }
  for (const box of boxes) {
    const { id, parent } = box.tasks[0];
    for (const source of named.get(parent) ?? []) box.from.set(source, 'spawned');
    for (const need of nodeOf.get(id)?.needs ?? []) for (const source of named.get(need) ?? []) box.from.set(source, 'needed by');
  }
  const depth = (box) => {
    if (box.depth === undefined) {
      box.depth = 0;
      for (const source of box.from.keys()) box.depth = Math.max(box.depth, depth(source) + 1);
    }
    return box.depth;
  };
  boxes.forEach(depth);
  return boxes;
}

const placed = (box) => (element) => { box.element = element; };

// What a task does may begin with its status, as in "stopped by the user".
function afterStatus(task) {
  const text = doing(task);
  return text.startsWith(`${task.status} `) ? text.slice(task.status.length) : text && ` · ${text}`;
}

function single(run, box) {
  const [task] = box.tasks;
  return h('a.node', { key: task.id, href: link('agent', run.run, task.id), 'data-tone': tone(task.status), 'data-item': true, title: doing(task), after: placed(box) },
    h('span.line', dot(task.status), h('strong', task.id), h('span.muted.end', [elapsed(task), task.cost_usd && cost(task.cost_usd)].filter(Boolean).join(' · '))),
    h('span.muted.clip', h('span.status', task.status), afterStatus(task)));
}

function crowd(run, box) {
  const { group, tasks } = box, spent = tasks.reduce((sum, task) => sum + (task.cost_usd ?? 0), 0);
  return h('div.node.crowd', { key: tasks[0].id, after: placed(box), style: { '--across': tasks.length > 300 ? 32 : 20 } },
    h('a.line', { href: link('run', run.run, 'tasks'), 'data-item': true, onclick: () => local.set('filter', group ?? tasks[0].parent ?? '') },
      h('strong', group ?? `${tasks[0].id} and others`), h('span.muted.end', count(tasks.length, 'task'), spent > 0 && ` · ${cost(spent)}`)),
    h('div.cells', { 'aria-hidden': 'true' }, tasks.map((task) =>
      h('a', { href: link('agent', run.run, task.id), 'data-tone': tone(task.status), title: `${task.id}: ${task.status}`, tabindex: -1 }))),
    tallies(tasks));
}

// route draws the edges once the browser has laid the boxes out.
function route(element, edges) {
  const middle = (e) => e.offsetTop + e.offsetHeight / 2;
  const shapes = edges.map(({ source: { element: from }, box: { element: to } }) => {
    const x = from.offsetLeft + from.offsetWidth, end = to.offsetLeft, bend = end - 28;
    return `M${x} ${middle(from)} H${Math.max(x, end - 56)} C${bend} ${middle(from)} ${bend} ${middle(to)} ${end} ${middle(to)}`;
  });
  element.querySelectorAll('path').forEach((path, i) => path.getAttribute('d') === shapes[i] || path.setAttribute('d', shapes[i]));
}
