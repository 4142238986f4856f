// Changes a page in place, so that focus, selection, scrolling and typed text stay as they are.

/**
 * Makes an element like another, whose nodes it may take.
 *
 * @param {Element} shown
 * @param {Element} wanted
 */
export function morph(shown, wanted) {
  const focused = document.activeElement;
  update(shown, wanted);
  // A row that has moved has lost the focus.
  if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * @param {Node} shown
 * @param {Node} wanted Of the same kind.
 */
function update(shown, wanted) {
  if (shown.isEqualNode(wanted)) {
    return;
  }
  if (shown instanceof Element && wanted instanceof Element) {
    updateAttributes(shown, wanted);
    updateChildren(shown, wanted);
  } else {
    shown.nodeValue = wanted.nodeValue;
  }
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function updateAttributes(shown, wanted) {
  for (const name of shown.getAttributeNames()) {
    // Whether a fold is open is the reader's choice.
    if (name !== "open" && !wanted.hasAttribute(name)) {
      shown.removeAttribute(name);
    }
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) {
      shown.setAttribute(name, value);
    }
  }
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function updateChildren(shown, wanted) {
  const spare = Map.groupBy(shown.childNodes, keyOf);
  const children = Array.from(wanted.childNodes, (child) => {
    const kept = spare.get(keyOf(child))?.shift();
    if (kept) {
      update(kept, child);
    }
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) {
    child.remove();
  }

  // Text is put around the elements, and never moves one: a moved element forgets its state.
  let next = shown.firstChild;
  for (const child of children) {
    while (child instanceof Element && next !== null && !(next instanceof Element)) {
      const text = next;
      next = next.nextSibling;
      text.remove();
    }
    if (child === next) {
      next = next.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  }
}

/**
 * Nodes with the same key stand for each other, in their order. A link stands only for one
 * to the same place, so that what has the focus never turns into another action.
 *
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  if (node instanceof HTMLAnchorElement) {
    return `A ${node.id || node.getAttribute("href")}`;
  }
  return node instanceof Element ? `${node.nodeName} ${node.id}` : node.nodeName;
}
