// Building blocks. Text only ever becomes a text node, never markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show gives a node new children. It changes the nodes that are there instead of replacing
// them, so that the focus, a selection and a scroll position survive a refresh. Listeners
// therefore belong on a node that stays, such as the parent.
function show(parent, ...children) {
  updateChildren(parent, el("div", {}, ...children));
}

function updateChildren(parent, model) {
  const wanted = [...model.childNodes];
  wanted.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (!(child instanceof Element) || old.nodeName !== child.nodeName) old.replaceWith(child);
    else {
      for (const { name } of [...old.attributes]) if (!child.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of child.attributes) old.setAttribute(name, value);
      updateChildren(old, child);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// arrange puts nodes in order. A node that is moved loses the focus, so the others go around that one.
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
