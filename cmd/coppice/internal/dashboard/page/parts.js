// Pieces that several views use.

import { h } from './dom.js';
import { count, date, relative } from './format.js';
import { act, isBusy, link, local, remember } from './state.js';

const TONES = {
  good: 'landed done kept succeeded passed online active fixed idle',
  busy: 'running working',
  gate: 'queued gate',
  warn: 'waiting paused draining approval question plan review pre_existing',
  bad: 'failed conflict important silent',
};
const toneByWord = new Map(Object.entries(TONES).flatMap(([name, words]) => words.split(' ').map((word) => [word, name])));

export const tone = (status) => toneByWord.get(status) ?? 'quiet';

export const badge = (status, text = status) => h('span.badge', { 'data-tone': tone(status) }, text);

export const dot = (status) => h('span.dot', { 'data-tone': tone(status), role: 'img', 'aria-label': status });

export const when = (time) => h('time', { datetime: time, title: date(time) }, relative(time));

export const agentLink = (run, id, text = id) => h('a.name', { href: link('agent', run, id) }, text);

// party links a full name, such as RUN/ID, unless it is a session's, the user's or Coppice's.
export function party(name, within) {
  const [, run, id] = name.match(/^([^/]+)\/(.+)$/s) ?? [];
  return !run || run === 'session' ? h('span.name', name) : agentLink(run, id, run === within ? id : name);
}

export const heading = (title, about, ...actions) => h('header.heading', h('div', h('h1', title), about && h('p.muted', about)), h('div.actions', actions));

export const empty = (title, hint) => h('div.empty', h('strong', title), hint && h('p', withCode(hint)));

export const withCode = (text) => text.split('`').map((part, i) => (i % 2 ? h('code', part) : part));

// loaded draws a source's value. A lost connection is the frame's to report.
export function loaded({ value, error }, view) {
  const problem = error?.status && error.status !== 503 && h('p.problem', { role: 'alert' }, withCode(error.message));
  return [problem, value === undefined ? !problem && h('p.loading', 'Loading…') : view(value)];
}

// table takes headings such as 'Cost:right'. A narrow window leaves out those marked wide.
export function table(columns, rows) {
  if (!rows.length) return noMatch();
  const heads = columns.map((column) => column.split(':'));
  const cell = (tag) => (content, i) => h([tag, ...heads[i].slice(1)].join('.'), content);
  return h('div.card.scroll', h('table',
    h('thead', h('tr', heads.map(([title]) => title).map(cell('th')))),
    h('tbody', rows.map(([key, ...cells]) => h('tr', { key }, cells.map(cell('td')))))));
}

// some draws the start of a long list, and offers more.
export function some(name, items, view, step = 200) {
  const limit = local.get(`limit ${name}`) ?? step, more = items.length - limit;
  return [view(items.slice(0, limit)), more > 0 && h('p.more',
    h('button', { onclick: () => remember(`limit ${name}`, limit * 5) }, 'Show more'), ` ${more.toLocaleString('en')} not shown`)];
}

export const filterBox = (label) => h('input.filter', {
  type: 'search', placeholder: label, 'aria-label': label, value: local.get('filter'), oninput: (event) => remember('filter', event.target.value),
});

export const noMatch = () => local.get('filter') && empty('Nothing matches the filter');

export function filtered(items, text) {
  const words = (local.get('filter') ?? '').toLowerCase().split(' ').filter(Boolean);
  return items.filter((item) => words.every((word) => text(item).toLowerCase().includes(word)));
}

// fold draws its content only while it is open.
export const fold = (key, summary, content) => h('details', { key, open: Boolean(local.get(`open ${key}`)), ontoggle: (event) => remember(`open ${key}`, event.target.open) },
  h('summary', { 'data-item': true }, summary), local.get(`open ${key}`) && content());

export function stopButton(id, noun) {
  if (!local.get(`stop ${id}`)) return h('button', { disabled: isBusy(id), onclick: () => remember(`stop ${id}`, true) }, isBusy(id) ? 'Stopping…' : `Stop ${noun}`);
  const stop = () => {
    remember(`stop ${id}`, false);
    act('stop', { id }, 'Stopped. All work is kept.');
  };
  return [h('button.danger', { onclick: stop }, 'Stop, keeping the work'), h('button', { onclick: () => remember(`stop ${id}`, false) }, 'Cancel')];
}

export function messageBox(to, label) {
  const send = async (event) => {
    event.preventDefault();
    const box = event.currentTarget.elements.text, text = box.value;
    if (await act('send', { id: to, text }, 'Sent.') && box.value.trim() === text.trim()) box.value = '';
  };
  const sendOnEnter = (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  return h('form.compose', { key: `to ${to}`, onsubmit: send },
    h('textarea', { name: 'text', rows: 1, required: true, placeholder: label, 'aria-label': label, onkeydown: sendOnEnter }),
    h('button.primary', 'Send'));
}

const ORDER = ['landed', 'kept', 'done', 'queued', 'running', 'waiting', 'failed', 'stopped', 'skipped', 'pending'];

export const tally = (tasks) => [...Map.groupBy(tasks, (task) => task.status)]
  .map(([status, group]) => [status, group.length]).sort(([a], [b]) => ORDER.indexOf(a) - ORDER.indexOf(b));

export const progress = (tasks) => h('div.progress', { role: 'img', 'aria-label': count(tasks.length, 'task') },
  tally(tasks).map(([status, n]) => h('span', { key: status, 'data-tone': tone(status), style: { '--share': n } })));

export const legend = (pairs) => h('ul.legend', pairs.map(([status, text]) => h('li', dot(status), text)));

export const tallies = (tasks) => legend(tally(tasks).map(([status, n]) => [status, `${n.toLocaleString('en')} ${status}`]));
