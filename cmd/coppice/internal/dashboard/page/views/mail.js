import { follow } from '../data.js';
import { h } from '../dom.js';
import { empty, filterBox, filtered, heading, loaded, noMatch, party, some, when } from '../parts.js';

export const mailView = () => [
  heading('Mail', 'What agents, sessions and you have written to one another in the last seven days.', filterBox('Filter mail')),
  loaded(follow('mail'), (mail) => messages(filtered(mail, (m) => `${m.from} ${m.to} ${m.text ?? ''}`))),
];

export function messages(mail, run) {
  if (!mail.length) return (!run && noMatch()) || empty('No mail', 'Agents write with `SendMessage`, and you from an agent’s page.');
  return some('mail', mail.toReversed(), (shown) => h('div.card.rows', shown.map((m) => h('article', { key: `${m.id} ${m.to}`, 'data-item': true, tabindex: -1 },
    h('header', h('span', party(m.from, run), h('span.muted', ' to '), party(m.to, run)), h('span.muted.end', when(m.time))),
    h('p.prose', m.text)))), 100);
}
