// Pages are built from nodes, never from markup, so users' text stays text.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child instanceof Node) fragment.append(child);
    else if (child || child === 0) fragment.append(String(child));
  };
  add(children);
  parent.replaceChildren(fragment);
}

/** A function listens for the event that it is named after.
 * @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function equip(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : `${value}`);
  fill(element, children);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {Attributes} attributes @param {Child[]} children */
export const h = (tag, attributes = {}, ...children) =>
  equip(document.createElement(tag), attributes, children);

/** @template {keyof SVGElementTagNameMap} T @param {T} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  equip(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces the children, and keeps the keyboard on the link that it was on.
 * @param {Element} parent @param {Child} children */
export function refill(parent, children) {
  const focused = document.activeElement;
  /** @param {string} href */
  const linksTo = (href) => [...parent.querySelectorAll("a")].filter((link) => link.href === href);
  const href = focused instanceof HTMLAnchorElement ? focused.href : "";
  const place = linksTo(href).findIndex((link) => link === focused);
  fill(parent, children);
  linksTo(href)[place]?.focus({ preventScroll: true });
}
