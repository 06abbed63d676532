// Shortcuts only move about. None approves or stops anything.

import { h } from './dom.js';

const HELP = [
  ['g then a letter', 'Go to Inbox, Runs, Queue, Agents, Mail, Overlaps, Jobs or Workers, by its first letter'],
  ['j  k', 'Next and previous item'],
  ['Enter', 'Open the item, or send a message'],
  ['[  ]', 'Previous and next tab of a run'],
  ['/', 'Filter, or write a message'],
  ['Esc', 'Leave a box, or close this'],
  ['?', 'Show this'],
];

export const showHelp = () => document.querySelector('dialog').showModal();

export const help = h('dialog', { 'aria-label': 'Keyboard shortcuts' }, h('h2', 'Keyboard shortcuts'),
  h('dl', HELP.map(([keys, effect]) => [h('dt', keys.split('  ').map((key) => h('kbd', key))), h('dd', effect)])),
  h('button', { onclick: (event) => event.target.closest('dialog').close() }, 'Close'));

function step(selector, current, by) {
  const items = [...document.querySelectorAll(selector)], at = items.indexOf(current?.closest(selector));
  return items[at < 0 ? 0 : Math.max(0, Math.min(items.length - 1, at + by))];
}

const moveItem = (by) => step('main [data-item]', document.activeElement, by)?.focus();
const moveTab = (by) => step('.tabs a', document.querySelector('.tabs [aria-current]'), by)?.click();

const SHORTCUTS = new Map([
  ['j', () => moveItem(1)], ['k', () => moveItem(-1)], [']', () => moveTab(1)], ['[', () => moveTab(-1)],
  ['/', () => document.querySelector('main .filter, main textarea')?.focus()], ['?', showHelp],
]);

let previous;

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches('input, textarea, select')) {
    if (event.key === 'Escape') event.target.blur();
    return;
  }
  const page = previous === 'g' && [...document.querySelectorAll('nav [data-key]')].find((a) => a.dataset.key === event.key);
  previous = event.key;
  if (!page && !SHORTCUTS.has(event.key)) return;
  event.preventDefault();
  if (page) page.click();
  else SHORTCUTS.get(event.key)();
}
