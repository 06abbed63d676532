// What a person has opened, typed or chosen on the current view, and what they are told.

import { post, redraw } from './data.js';

export const local = new Map();

export function remember(name, value) {
  local.set(name, value);
  redraw();
}

export let toast;

export function tell(text, failed) {
  const shown = (toast = { text, failed });
  redraw();
  setTimeout(() => {
    if (toast === shown) toast = undefined;
    redraw();
  }, failed ? 12000 : 5000);
}

const underway = new Set();

export const isBusy = (id) => underway.has(id);

// act carries out one action at a time on one thing, and reports whether it succeeded.
export async function act(path, action, success) {
  if (underway.has(action.id)) return false;
  underway.add(action.id);
  redraw();
  try {
    tell(`${success} ${await post(path, action)}`, false);
  } catch (error) {
    tell(error.message, true);
  }
  underway.delete(action.id);
  return !toast.failed;
}

// Every address within the page is made here.
export const link = (...parts) => `#/${parts.map((part) => encodeURIComponent(String(part).toWellFormed())).join('/')}`;

export function route() {
  try {
    return location.hash.slice(2).split('/').map(decodeURIComponent);
  } catch {
    return [''];
  }
}
