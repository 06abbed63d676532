// Views describe the page with h, and patch brings the document in line. Elements
// are kept where they can be, and with them focus, selection, scrolling and typed
// text. A string only ever becomes a text node.

const SVG = new Set(['svg', 'path']);
// A terminal's escape sequences and control characters, and those that reorder text.
const UNSHOWN = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\(B|[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

// h('a.button', {href}, 'Text'). Besides attributes, props holds listeners (onclick), style
// (custom properties), key (an identity among siblings) and after (called with the patched element).
export function h(selector, ...children) {
  const first = children[0];
  const props = first?.constructor === Object && !first.selector ? children.shift() : {};
  return { selector, props, children: flatten(children, []) };
}

function flatten(items, into) {
  for (const item of items) {
    if (Array.isArray(item)) flatten(item, into);
    else if (item?.selector) into.push(item);
    else if (item || item === 0) into.push(String(item));
  }
  return into;
}

export function patch(parent, children) {
  const keyed = new Map(), unkeyed = [];
  for (let node = parent.firstChild; node; node = node.nextSibling) {
    const key = node.described?.props?.key;
    if (key === undefined || keyed.has(key)) unkeyed.push(node);
    else keyed.set(key, node);
  }
  const nodes = children.map((child) => {
    const key = child.props?.key, fits = (node) => node?.described.selector === child.selector;
    if (key === undefined) {
      const at = unkeyed.findIndex(fits);
      return at < 0 ? create(child) : unkeyed.splice(at, 1)[0];
    }
    const node = keyed.get(key);
    return node && fits(node) && keyed.delete(key) ? node : create(child);
  });
  for (const node of [...keyed.values(), ...unkeyed]) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, children[i]);
  });
}

function create(child) {
  if (typeof child === 'string') return document.createTextNode('');
  const [tag, ...classes] = child.selector.split('.');
  const element = SVG.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  element.classList.add(...classes);
  return element;
}

function update(node, child) {
  const before = node.described;
  if (before === child) return;
  node.described = child;
  if (typeof child === 'string') {
    node.data = child.replace(UNSHOWN, '');
    return;
  }
  const old = before?.props ?? {};
  for (const name in old) if (!(name in child.props)) set(node, name, undefined);
  for (const name in child.props) if (child.props[name] !== old[name]) set(node, name, child.props[name]);
  patch(node, child.children);
  child.props.after?.(node);
}

function set(element, name, value) {
  if (name === 'key' || name === 'after') return;
  if (name.startsWith('on')) element[name] = value;
  else if (name === 'style') for (const property in value) element.style.setProperty(property, value[property]);
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : value);
}
