// Building blocks. Text only ever becomes a text node, never markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show gives a node new children, but leaves alone those that have not changed,
// so that a selection survives a refresh.
function show(parent, ...children) {
  const wanted = el("div", {}, ...children).childNodes;
  [...wanted].forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(child.cloneNode(true));
    else if (!old.isEqualNode(child)) old.replaceWith(child.cloneNode(true));
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const number = (n) => (n === null ? "–" : n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 }));
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");

function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds > 0 && seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  if (seconds < 60) return `${number(seconds)} s`;
  if (seconds < 3600) return `${number(seconds / 60)} min`;
  return seconds < 86400 ? `${number(seconds / 3600)} h` : `${number(seconds / 86400)} d`;
}

function clock(ms, now = ms) {
  const at = new Date(ms);
  const time = at.toLocaleTimeString([], { hourCycle: "h23" });
  return at.toDateString() === new Date(now).toDateString() ? time : `${at.toLocaleDateString([], { month: "short", day: "numeric" })} ${time}`;
}
