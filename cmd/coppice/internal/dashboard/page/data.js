// Views ask for data while they draw. What they ask for is kept up to date, and
// dropped when a drawing no longer asks. Whatever fails is tried again.

import { authorization } from './session.js';

const RETRY_MS = 1000;
const sources = new Map();
let asked = new Set(), draw = () => {}, scheduled = false, restUntil = 0;

export function drawWith(view) {
  draw = () => {
    scheduled = false;
    asked = new Set();
    const began = performance.now();
    view();
    restUntil = performance.now() + 3 * (performance.now() - began);
    for (const [url, source] of sources) {
      if (asked.has(url)) continue;
      source.abort.abort();
      sources.delete(url);
    }
  };
  draw();
}

// redraw gathers a burst of news into one drawing, and leaves most of the time to the person.
// It uses a timer, since a hidden tab gets no frames and its title counts the inbox.
export function redraw() {
  if (scheduled) return;
  scheduled = true;
  setTimeout(draw, Math.max(16, restUntil - performance.now()));
}

function source(path, query, keepUp) {
  const url = `/api/${path}?${new URLSearchParams(query)}`;
  asked.add(url);
  if (!sources.has(url)) {
    const fresh = { url, abort: new AbortController(), wake() {} };
    sources.set(url, fresh);
    queueMicrotask(() => keepUp(fresh));
  }
  return sources.get(url);
}

// A change of version asks again at once.
function atVersion(s, version) {
  if ('version' in s && s.version !== version) refresh(s);
  s.version = version;
  return s;
}

function refresh(s) {
  s.stale = true;
  s.wake();
}

// poll returns {value, error}. It asks every so many milliseconds, or for Infinity once.
export function poll(path, query = {}, { every = 1000, version } = {}) {
  const s = source(path, query, (fresh) => repeat(fresh, get));
  if (every < s.every) refresh(s);
  s.every = every;
  return atVersion(s, version);
}

// follow returns {value, error} for a growing list. Once that has ended, a new version reads it anew.
export function follow(path, query = {}, version = undefined) {
  // A browser opens few connections to one server, so a hidden tab holds none.
  if (document.hidden) return {};
  const s = source(path, query, (fresh) => repeat(fresh, readStream));
  s.every = Infinity;
  return atVersion(s, version);
}

async function repeat(s, step) {
  while (!s.abort.signal.aborted) {
    const before = s.error?.message;
    s.stale = false;
    try {
      await step(s);
      s.error = undefined;
    } catch (error) {
      s.error = error;
    }
    if (s.error?.message !== before) redraw();
    const pause = s.error ? RETRY_MS : s.every;
    if (s.stale) continue;
    await new Promise((resolve) => {
      s.wake = resolve;
      if (pause < Infinity) setTimeout(resolve, document.hidden ? 5 * pause : pause);
    });
  }
}

const refusal = (status, text) => Object.assign(new Error(text.trim()), { status });

async function request(url, options) {
  const response = await fetch(url, { ...options, headers: { ...authorization(), ...options.headers } });
  if (response.status >= 400) throw refusal(response.status, await response.text());
  return response;
}

async function get(s) {
  const response = await request(s.url, { signal: s.abort.signal, headers: { 'If-None-Match': s.tag ?? '' } });
  if (response.status === 304) return;
  s.value = await response.json();
  s.tag = response.headers.get('ETag');
  redraw();
}

async function readStream(s) {
  const response = await request(s.url, { signal: s.abort.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader(), items = [];
  // After a break, the old list stands until the new one has caught up.
  const show = () => {
    if (items.length < (s.value?.length ?? 0)) return;
    Object.assign(s, { value: items, error: undefined });
    redraw();
  };
  const ifEmpty = setTimeout(show, 400);
  try {
    for (let rest = ''; ; show()) {
      const { value, done } = await reader.read();
      if (done) throw new Error('the connection was lost');
      const lines = (rest + value).split('\n');
      rest = lines.pop();
      for (const item of lines.map((line) => JSON.parse(line))) {
        if (item.error) throw refusal(item.end, item.error);
        if (item.end) return show();
        items.push(item);
      }
    }
  } finally {
    clearTimeout(ifEmpty);
  }
}

// post acts, and then has what is polled read again.
export async function post(path, action) {
  try {
    return await (await request(`/api/${path}`, { method: 'POST', body: JSON.stringify(action) })).text();
  } finally {
    for (const s of sources.values()) if (s.every < Infinity) refresh(s);
  }
}

// derive remembers what compute made of a source until that changes.
export function derive(s, compute) {
  const memo = (s.derived ??= new Map()), last = memo.get(compute);
  if (!last || last.from !== s.value || last.length !== s.value?.length) {
    memo.set(compute, { from: s.value, length: s.value?.length, result: compute(s.value ?? []) });
  }
  return memo.get(compute).result;
}
