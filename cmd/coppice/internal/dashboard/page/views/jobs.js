import { poll } from '../data.js';
import { h } from '../dom.js';
import { cost, date, firstLine } from '../format.js';
import { badge, dot, empty, fold, heading, loaded, table, when } from '../parts.js';
import { act, isBusy, link } from '../state.js';

export const jobsView = () => [
  heading('Jobs', 'Runs that start on a schedule.'),
  loaded(poll('jobs', {}, { every: 2000 }), (jobs) => (jobs.length ? jobs.map(job) : empty('No job', 'Add one with `coppice cron add "0 3 * * *" "GOAL"`.'))),
];

function job(j) {
  const button = (path, text, success) => h('button', { disabled: isBusy(j.name), onclick: () => act(path, { id: j.name }, success) }, text);
  return h('article.card.job', { key: j.id },
    h('header', badge(j.status), h('strong', j.name), h('span.muted', j.next ? ['next ', when(j.next)] : j.paused_for),
      h('span.actions.end', button('run-job', 'Run now', `Asked ${j.name} to run.`),
        j.status === 'active' && button('pause-job', 'Pause', `Paused ${j.name}.`), j.status === 'paused' && button('resume-job', 'Resume', `Resumed ${j.name}.`))),
    h('p.prose', j.goal ?? (j.file ? h('code', j.file) : ['The recipe ', h('code', j.recipe)])),
    h('p.muted', j.words, ' · ', h('code', j.cron), ` · ${j.tz} · by ${j.by}`),
    h('div.folds', fold(j.id, ['History', j.last && h('span.line.muted', dot(j.last.status), j.last.status, when(j.last.slot))],
      () => loaded(poll('history', { job: j.name }, { every: 2000 }), history))));
}

function history(slots) {
  if (!slots.length) return h('p.muted.inside', 'It has not fired yet.');
  return table(['Status', 'Slot', 'Run:wide', 'Note:fill:wide', 'Cost:right:wide'], slots.toSorted((a, b) => Date.parse(b.slot) - Date.parse(a.slot)).map((s) => [
    `${s.slot} ${s.run}`, badge(s.status), s.run ? h('a', { href: link('run', s.run) }, date(s.slot)) : date(s.slot), s.run && h('a.name', { href: link('run', s.run) }, s.run),
    h('span.muted', firstLine(s.detail) || s.reason || (s.trigger && `asked for by ${s.trigger}`)), s.cost_usd ? cost(s.cost_usd) : '',
  ]));
}
