import { h } from '../dom.js';
import { bytes } from '../format.js';
import { empty, some } from '../parts.js';

const parsed = new WeakMap();

// diff shows every line of a patch but the hashes and repeated names in a file's header.
export function diff(patch, agent) {
  if (!patch.text) return empty('No change');
  if (!parsed.has(patch)) parsed.set(patch, parse(patch.text));
  return [
    some(`diff ${agent}`, parsed.get(patch), (lines) => h('div.diff', lines), 2000),
    patch.cut > 0 && h('p.problem', `${bytes(patch.cut)} more are not shown. See all with `, h('code', `coppice diff ${agent}`)),
  ];
}

function parse(text) {
  const lines = [];
  let before = 0, after = 0, inHeader = false;
  const line = (kind, number, content) => lines.push(h(`div.${kind}`, { 'data-line': number }, h('span', content)));
  for (const content of text.replace(/\n$/, '').split('\n')) {
    const hunk = content.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (content.startsWith('diff --git ')) {
      inHeader = true;
      lines.push(h('div.file', content.match(/^diff --git a\/(.+) b\/\1$/)?.[1] ?? content.slice('diff --git '.length)));
    } else if (hunk) {
      [inHeader, before, after] = [false, Number(hunk[1]), Number(hunk[2])];
      line('hunk', '', content);
    } else if (inHeader) {
      if (!/^(index \S+( 100644)?$|--- |\+\+\+ )/.test(content)) line('hunk', '', content);
    } else if (content[0] === '+') line('added', after++, content);
    else if (content[0] === '-') line('removed', before++, content);
    else if (content[0] === '\\') line('hunk', '', content);
    else {
      before++;
      line('same', after++, content);
    }
  }
  return lines;
}
