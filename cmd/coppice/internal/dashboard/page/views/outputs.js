// What a run's agents left beside their changes.

import { poll } from '../data.js';
import { h } from '../dom.js';
import { bytes } from '../format.js';
import { agentLink, badge, empty, fold, loaded, some } from '../parts.js';

const listOf = (path, run) => poll(path, { run: run.run }, { every: run.ended ? Infinity : 3000, version: run.ended });

export const artifacts = (run) => loaded(listOf('artifacts', run), (list) => (list.length
  ? some('artifacts', list, (shown) => h('div.card.folds', shown.map(artifact)))
  : empty('No artifacts', 'Reports and files that agents keep with the run appear here.')));

const artifact = (a) => fold(a.id, [h('strong.clip', a.title || a.name), h('span.muted.clip', a.title && a.name), h('span.muted.end', `${a.agent} · ${bytes(a.bytes)}`)],
  () => h('div.inside', a.description && h('p.prose', a.description), loaded(poll('artifact', { id: a.id }, { every: Infinity }), (shown) => [
    shown.frame && h('iframe', { sandbox: true, title: a.name, src: shown.frame }),
    shown.image && h('img', { alt: a.name, src: (shown.source ??= `data:${shown.image};base64,${shown.content}`) }),
    shown.text && h('pre.log', { tabindex: 0 }, shown.text),
    h('p.actions', h('button', { onclick: () => save(a.name, shown.content ?? '') }, 'Download'), shown.frame && h('span.muted', 'Its scripts and outside files are blocked.')),
  ])));

// The type keeps a browser from ever showing the file as a page of this origin.
function save(name, base64) {
  const content = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const findings = (run) => loaded(listOf('findings', run), (list) => (list.length
  ? some('findings', list, (shown) => h('div.card.rows', shown.map((f) => finding(run.run, f))))
  : empty('No findings', 'Faults that reviewing agents report appear here.')));

const finding = (run, f) => h('article', { 'data-item': true, tabindex: -1 },
  h('header', badge(f.severity, f.severity.replace('_', '-')), h('code', f.line ? `${f.file}:${f.line}` : f.file), f.outcome && badge(f.outcome, f.outcome.replaceAll('_', ' ')),
    h('span.muted.end', [f.category, f.verdict?.toLowerCase(), f.branch].filter(Boolean).join(' · '))),
  h('p.prose', h('strong', f.summary)), h('p.prose', f.failure_scenario), f.also?.map((words) => h('p.prose.muted', `Also: ${words}`)),
  h('p.chips', f.agents.map((agent) => agentLink(run, agent))));
