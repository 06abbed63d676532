export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

export const cost = (usd = 0) => (usd > 0 && usd < 0.005 ? '<$0.01' : `$${usd.toFixed(2)}`);

export const runCost = (run) => cost(run.cost_usd) + (run.usage.unpriced ? ' + unpriced' : '');

export const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format;

export const bytes = (n) => (n < 1000 ? `${n} B` : n < 1e6 ? `${(n / 1e3).toFixed(1)} kB` : `${(n / 1e6).toFixed(1)} MB`);

export function duration(ms) {
  const s = Math.floor(Math.max(0, ms) / 1000);
  if (s < 10) return `${(Math.max(0, ms) / 1000).toFixed(1)}s`;
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
  return `${Math.floor(s / 86400)}d ${Math.floor(s / 3600) % 24}h`;
}

export const elapsed = ({ started, ended }) => (started ? duration((ended ? Date.parse(ended) : Date.now()) - Date.parse(started)) : '');

export function relative(time) {
  const ahead = Date.parse(time) - Date.now(), minutes = Math.floor(Math.abs(ahead) / 60000);
  if (minutes < 1) return ahead > 1000 ? 'within a minute' : 'just now';
  const span = minutes < 60 ? `${minutes} min` : minutes < 2880 ? `${Math.floor(minutes / 60)} h` : count(Math.floor(minutes / 1440), 'day');
  return ahead > 0 ? `in ${span}` : `${span} ago`;
}

const clockFormat = new Intl.DateTimeFormat([], { timeStyle: 'medium', hourCycle: 'h23' });
const dateFormat = new Intl.DateTimeFormat([], { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' });

export const clock = (time) => clockFormat.format(new Date(time));

export const date = (time) => dateFormat.format(new Date(time));

export const firstLine = (text = '') => text.trim().split('\n', 1)[0].replace(/:$/, '');

export const isFinal = (status) => !['pending', 'running', 'waiting', 'queued'].includes(status);
