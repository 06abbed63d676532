import { drawWith, poll, redraw } from './data.js';
import { h, patch } from './dom.js';
import { help, onKey, showHelp } from './keys.js';
import { empty, loaded } from './parts.js';
import { enter } from './session.js';
import { act, link, local, route, toast } from './state.js';
import { agentView } from './views/agent.js';
import { agentsView, overlapsView, workersView } from './views/directory.js';
import { inboxView } from './views/inbox.js';
import { jobsView } from './views/jobs.js';
import { mailView } from './views/mail.js';
import { queueView } from './views/queue.js';
import { runView } from './views/run.js';
import { runsView } from './views/runs.js';

const PAGES = [
  { path: '', title: 'Inbox', key: 'i', view: inboxView },
  { path: 'runs', title: 'Runs', key: 'r', view: runsView },
  { path: 'queue', title: 'Merge queue', key: 'q', view: queueView },
  { path: 'agents', title: 'Agents', key: 'a', view: agentsView },
  { path: 'mail', title: 'Mail', key: 'm', view: mailView },
  { path: 'overlaps', title: 'Overlaps', key: 'o', view: overlapsView },
  { path: 'jobs', title: 'Jobs', key: 'j', view: jobsView },
  { path: 'workers', title: 'Workers', key: 'w', view: workersView },
  { path: 'run', title: 'Run', under: 'runs', view: runView },
  { path: 'agent', title: 'Agent', under: 'runs', view: agentView },
];

const THEMES = ['auto', 'light', 'dark'];
const theme = () => localStorage.getItem('theme') ?? 'auto';

function nextTheme() {
  localStorage.setItem('theme', THEMES[(THEMES.indexOf(theme()) + 1) % THEMES.length]);
  redraw();
}

function sidebar(page, overview, counts) {
  const live = overview.value && !overview.error;
  return h('aside',
    h('a.brand', { href: link() }, h('img', { src: 'icon.svg', alt: '' }), h('strong', 'Coppice'), h('span.muted', overview.value?.project)),
    h('nav', { 'aria-label': 'Pages' }, PAGES.filter(({ key }) => key).map(({ path, title, key }) =>
      h('a', { href: link(path), 'data-key': key, 'aria-current': path === (page.under ?? page.path) && 'page' },
        title, counts[path] > 0 && h('span.count', { 'data-tone': path ? 'busy' : 'warn' }, counts[path]), h('kbd', { 'aria-hidden': 'true' }, key)))),
    h('footer',
      h('span.link-state', h('span.dot', { 'data-tone': live ? 'good' : 'quiet' }), live ? 'Live' : 'Offline'),
      h('button.plain', { onclick: nextTheme, title: 'Change the theme' }, `Theme: ${theme()}`),
      h('button.plain.wide', { onclick: showHelp, 'aria-label': 'Keyboard shortcuts' }, '?')));
}

function trouble(error) {
  if (error.status === 503) {
    return h('p.banner', { role: 'alert' }, 'The daemon is not running. This page carries on when it is back.',
      h('button', { onclick: () => act('start-daemon', { id: 'daemon' }, 'The daemon is running.') }, 'Start it'));
  }
  return !error.status && h('p.banner', { role: 'alert' }, 'There is no answer from coppice ui. If it has ended, start it again.');
}

function draw() {
  const [path, ...rest] = route(), page = PAGES.find((p) => p.path === path) ?? PAGES[0];
  const overview = poll('overview'), { inbox = [], runs = [] } = overview.value ?? {};
  const counts = { '': inbox.length, runs: runs.filter((run) => run.status === 'running').length };
  document.documentElement.dataset.theme = theme();
  document.title = `${inbox.length ? `(${inbox.length}) ` : ''}${page.title} · ${overview.value?.project || 'Coppice'}`;
  const locked = overview.error?.status === 401;
  patch(document.getElementById('app'), [
    sidebar(page, overview, counts),
    h('main', { key: [path, ...rest.slice(0, path === 'run' ? 1 : 2)].join('/') },
      locked ? empty('This tab has not been let in', 'A link works once, within five minutes. Press Enter where `coppice ui` runs to get another.')
        : [overview.error && trouble(overview.error), loaded(overview, (value) => page.view(value, ...rest))]),
    h('div.toasts', { role: 'status' }, toast && h('p.toast', { 'data-tone': toast.failed ? 'bad' : 'good' }, toast.text)),
    help,
  ]);
}

let place = location.hash;

// A run's tabs share what was typed and chosen; other pages start afresh.
async function onNavigation() {
  const page = (hash) => hash.split('/', hash.startsWith('#/run/') ? 3 : 4).join('/');
  if (location.hash.startsWith('#enter=')) await enter();
  if (page(place) !== page(location.hash)) {
    local.clear();
    scrollTo(0, 0);
  }
  place = location.hash;
  redraw();
}

await enter();
addEventListener('hashchange', onNavigation);
addEventListener('keydown', onKey);
addEventListener('resize', redraw);
document.addEventListener('visibilitychange', redraw);
setInterval(redraw, 1000); // for the clocks
drawWith(draw);
