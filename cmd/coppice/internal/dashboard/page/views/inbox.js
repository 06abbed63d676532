import { poll } from '../data.js';
import { h } from '../dom.js';
import { count } from '../format.js';
import { agentLink, badge, empty, heading, loaded, some, when } from '../parts.js';
import { act, isBusy, link, local, tell } from '../state.js';
import { diff } from './diff.js';
import { runsTable } from './runs.js';

const WANTS = {
  approval: 'asks for permission', question: 'has a question', plan: 'proposes a plan', review: 'has a change to review', note: 'left a note',
};

export function inboxView({ inbox, runs }) {
  return [
    heading('Inbox', inbox.length > 0 && 'Only the agents that asked are held up. The others work on.'),
    inbox.length ? entries(inbox) : empty('Nothing needs you', 'Approvals, questions, plans and changes under review appear here.'),
    runs.length > 0 && [h('h2', 'Latest runs'), runsTable(runs.slice(0, 6))],
  ];
}

export const entries = (inbox) => h('div.entries', some('inbox', inbox, (shown) => shown.map(entry), 20));

function entry(e) {
  const change = e.kind === 'review' && poll('diff', { agent: `${e.run}/${e.agent}`, entry: e.id }, { every: Infinity });
  return h('article.card.entry', { key: e.id, 'data-kind': e.kind, 'data-item': true, tabindex: -1, after: noteMove },
    h('header', badge(e.kind),
      h('span', agentLink(e.run, e.agent), e.agents.length > 1 && h('span', { title: e.agents.join('\n') }, ` and ${count(e.agents.length - 1, 'other')}`),
        e.agents.length > 1 ? ' ask the same' : ` ${WANTS[e.kind] ?? 'asks'}`),
      h('span.muted.end', h('a', { href: link('run', e.run) }, e.id), ' · ', when(e.asked))),
    h(e.kind === 'approval' ? 'pre.exact' : 'p.prose', e.text.trim()),
    change && loaded(change, (patch) => diff(patch, `${e.run}/${e.agent}`)),
    h('fieldset', { disabled: isBusy(e.id) || local.has(`settled ${e.id}`) }, e.kind === 'question' ? answers(e) : e.kind === 'note' ? dismissal(e) : verdicts(e, !change || change.value)));
}

// A click that was meant for one entry must not approve another that has just slid under the pointer.
const SETTLE_MS = 600;

function noteMove(element) {
  const name = `place ${element.described.props.key}`, top = element.offsetTop;
  if (local.get(name)?.top !== top) local.set(name, { top, since: performance.now() });
}

// A key goes to the button that has the focus, wherever that has moved.
const mayHaveMissed = (click, e) => click.detail > 0 && click.timeStamp - local.get(`place ${e.id}`).since < SETTLE_MS;

// An entry stays on the page until the next poll, and must not take a second answer meanwhile.
async function settle(path, action, success) {
  if (await act(path, action, success)) local.set(`settled ${action.id}`, true);
}

function submitText(path, e, success) {
  return (event) => {
    event.preventDefault();
    settle(path, { id: e.id, text: event.currentTarget.elements.text.value }, success);
  };
}

function verdicts(e, isShown) {
  const approve = (selector, scope, text) => h(selector, {
    disabled: !isShown,
    onclick: (click) => (mayHaveMissed(click, e)
      ? tell('That entry has just moved, so nothing was approved. Read it, and click again.', true)
      : settle('approve', { id: e.id, scope }, `Approved ${e.id}.`)),
  }, text);
  return [
    h('div.actions', approve('button.primary', 'once', e.rule ? 'Approve once' : 'Approve'),
      h('form.reply', { onsubmit: submitText('deny', e, `Denied ${e.id}.`) },
        h('input', { name: 'text', placeholder: 'Why not? (optional)', 'aria-label': 'Reason for denying', autocomplete: 'off' }), h('button.danger', 'Deny'))),
    e.rule && h('div.actions.rule', h('span', 'Or allow ', h('code.exact', e.rule)), approve('button', 'run', 'For this run'), approve('button', 'always', 'Always')),
  ];
}

// An option fills the box, so that several can be chosen and words added.
function answers(e) {
  const choose = (option) => (event) => {
    const box = event.target.closest('fieldset').querySelector('input'), several = e.text.endsWith('(You may choose several.)');
    box.value = several && box.value ? `${box.value}; ${option}` : option;
    box.focus();
  };
  return [
    e.options && h('div.actions', e.options.map((option) => h('button.option', { onclick: choose(option) }, option))),
    h('form.reply', { onsubmit: submitText('answer', e, `Answered ${e.id}.`) },
      h('input', { name: 'text', required: true, placeholder: e.options ? 'Choose, or write your own' : 'Your answer', 'aria-label': 'Your answer', autocomplete: 'off' }),
      h('button.primary', 'Answer')),
  ];
}

const dismissal = (e) => h('div.actions', h('button', { onclick: () => settle('dismiss', { id: e.id }, 'Dismissed.') }, 'Dismiss'));
