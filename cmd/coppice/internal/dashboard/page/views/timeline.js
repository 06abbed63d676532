import { derive } from '../data.js';
import { h } from '../dom.js';
import { cost, duration } from '../format.js';
import { dot, filterBox, legend, loaded, some, tone } from '../parts.js';
import { link } from '../state.js';
import { batchesOf, spansOf } from './history.js';
import { eventsOf, LISTED, matching } from './run.js';

const WORDS = { running: 'working', waiting: 'waiting', queued: 'in the queue', gate: 'in the gate', failed: 'failed the gate' };
const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400].map((seconds) => seconds * 1000);

// A live axis grows a step at a time, so that bars which have ended need not be laid out again and again.
function scale(elapsed, isLive) {
  const most = innerWidth < 760 ? 3 : 8, day = STEPS.at(-1);
  const step = STEPS.find((ms) => elapsed / ms <= most) ?? Math.ceil(elapsed / most / day) * day;
  return { step, length: Math.max(step, isLive ? Math.ceil(elapsed / step) * step : elapsed) };
}

export function timeline(run) {
  const events = eventsOf(run);
  return loaded(events, () => {
    const start = Date.parse(run.started), now = run.ended ? Date.parse(run.ended) : Date.now(), { step, length } = scale(now - start, !run.ended);
    const share = (ms) => `${(100 * ms / length).toFixed(2)}%`;
    const bar = ({ status, started, ended = now }, words) => h('span.bar', {
      'data-tone': tone(status), 'data-status': status, title: `${words} for ${duration(ended - started)}`, style: { '--from': share(started - start), '--length': share(ended - started) },
    });
    const ticks = Array.from({ length: Math.ceil(0.95 * length / step) }, (_, i) => h('span', { style: { '--from': share(i * step) } }, duration(i * step).replace(/\.0| 0\w$/, '')));
    const spans = derive(events, spansOf), batches = derive(events, batchesOf);
    const lane = (task) => h('a.lane', { key: task.id, href: link('agent', run.run, task.id), 'data-item': true },
      h('span.line', dot(task.status), h('span.clip', task.id)),
      h('span.track', spans.get(task.id)?.map((span) => bar(span, WORDS[span.status]))),
      h('span.muted.right', task.cost_usd ? cost(task.cost_usd) : ''));
    return [
      h('div.toolbar', legend([...Object.entries(WORDS), ['passed', 'passed']]), filterBox('Filter by name or status')),
      some('lanes', matching(run), (shown) => h('div.card.timeline', { style: { '--step': share(step) } },
        h('div.lane.axis', h('span', 'Task'), h('span.track', ticks), h('span.right', 'Cost')),
        batches.length > 0 && h('a.lane.gates', { href: link('run', run.run, 'gate') }, h('span.muted', 'Gate runs'),
          h('span.track', batches.map((batch) => bar(batch, `#${batch.number} ${batch.status}`))), h('span')),
        shown.map(lane)), LISTED),
    ];
  });
}
