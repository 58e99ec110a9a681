// Updates `element` to match `replacement`. Nodes are reused, so input, focus and a click in
// progress survive the update.
function morphElement(element, replacement) {
  const elementsById = new Map([...element.querySelectorAll("[id]")].map((child) => [child.id, child]));

  function morphNode(node, next) {
    if (node.isEqualNode(next)) return;
    if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = next.nodeValue);
    for (const name of node.getAttributeNames()) {
      if (name !== "open" && !next.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const { name, value } of next.attributes) {
      if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    }
    let cursor = node.firstChild;
    const removeUntil = (sibling) => {
      while (cursor !== sibling) {
        const skipped = cursor;
        cursor = cursor.nextSibling;
        skipped.remove();
      }
    };
    for (const child of next.childNodes) {
      const match = (child.id ? elementsById.get(child.id) : findSimilarNode(child, cursor)) ?? child.cloneNode();
      if (match.parentNode === node) {
        removeUntil(match);
        cursor = match.nextSibling;
      } else node.insertBefore(match, cursor);
      morphNode(match, child);
    }
    removeUntil(null);
  }

  // The search stops at the next element with an ID, which may hold the focus.
  function findSimilarNode(child, node) {
    for (; node && !node.id; node = node.nextSibling) {
      const hasSameName = node.nodeName === child.nodeName;
      if (hasSameName && node.getAttribute?.("class") === child.getAttribute?.("class")) return node;
      if (child.nodeType !== Node.ELEMENT_NODE) break;
    }
    return null;
  }

  morphNode(element, replacement);
}
