// What follows from a run's events.

import { isFinal } from '../format.js';

// batchesOf lists the gate runs, numbered as the server numbers their logs. A log is the only name that one has.
export function batchesOf(events) {
  const batches = new Map(), stacks = new Set();
  for (const e of events) {
    const batch = batches.get(e.log), time = Date.parse(e.time);
    if (e.kind === 'gate' && e.status === 'running') {
      const tasks = e.tasks ?? [], alone = Boolean(e.text), stack = JSON.stringify([alone, tasks]);
      batches.set(e.log, { number: batches.size + 1, status: 'running', tasks, alone, again: stacks.has(stack), started: time, culprits: [] });
      stacks.add(stack);
    } else if (e.kind === 'gate' && batch) {
      Object.assign(batch, { status: e.status, ended: time, text: e.status === 'failed' ? e.text : '' });
    } else if (e.kind === 'task' && batch?.status === 'failed' && !batch.alone && ['pending', 'running', 'failed'].includes(e.status)) {
      batch.culprits.push(e.id);
    }
  }
  const list = [...batches.values()];
  endCutShort(list, events);
  return list;
}

// A gate run that was cut short has no event for its end. It is over when one of its tasks has moved on.
function endCutShort(batches, events) {
  for (const batch of batches.filter(({ status }) => status === 'running')) {
    const tasks = new Set(batch.tasks);
    const next = events.find((e) => (e.kind === 'task' && tasks.has(e.id) || e.kind === 'run') && e.status !== 'queued' && Date.parse(e.time) > batch.started);
    if (next) Object.assign(batch, { status: 'stopped', ended: Date.parse(next.time) });
  }
}

// spansOf gives each task's stretches of one status. The last has no end while it lasts.
export function spansOf(events) {
  const spans = new Map();
  for (const e of events) {
    if (e.kind !== 'task') continue;
    if (!spans.has(e.id)) spans.set(e.id, []);
    const own = spans.get(e.id), time = Date.parse(e.time);
    if (own.length) own.at(-1).ended ??= time;
    if (!isFinal(e.status) && e.status !== 'pending') own.push({ status: e.status, started: time });
  }
  for (const { tasks, started, ended, alone, culprits } of batchesOf(events)) {
    if (!alone) for (const id of tasks) spans.get(id)?.push({ status: culprits.includes(id) ? 'failed' : 'gate', started, ended });
  }
  return spans;
}
