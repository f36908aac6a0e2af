import { h, refill } from "./dom.js";

const POLL_MILLISECONDS = 1500;

/** @type {Record<number, string>} */
const REFUSALS = { 401: "Reload the page, and give a token as the password", 403: "Not allowed" };

/** The query of this page's own address. */
export const here = Object.fromEntries(new URLSearchParams(location.search));

/** @param {string} path @param {Query} query what is empty is left out */
export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return text ? `${path}?${text}` : path;
}

/** Throws the service's own message for a refusal. @param {string} address @param {RequestInit} [options] */
export async function fetchText(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("the service does not answer");
  });
  const text = await response.text();
  if (response.ok) return text;
  // A proxy's refusal is not JSON.
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const { message = `HTTP ${response.status}`, path } = (isJson && JSON.parse(text).error) || {};
  throw new Error([REFUSALS[response.status], path, message].filter(Boolean).join(": "));
}

/** @param {string} path @param {Query} [query] */
export const get = async (path, query) => JSON.parse(await fetchText(url(path, query)));

/** Numbers keep their spelling for JSON.stringify, since a double would round a 64-bit one.
 * @param {string} text @returns {JobRequest} */
export const parseRequest = (text) =>
  JSON.parse(text, (_, value, /** @type {{source?: string}} */ context = {}) =>
    typeof value === "number" && context.source ? JSON.rawJSON(context.source) : value,
  );

/** @param {unknown} error null for none */
export function showTrouble(error) {
  const banner = /** @type {HTMLElement} */ (document.getElementById("trouble"));
  banner.hidden = !error;
  banner.textContent = error instanceof Error ? error.message : "";
}

/** An element that shows what `load` gives, and follows it while the page is visible.
 * @template T @param {() => Promise<T>} load @param {(data: T) => Child} render */
export async function live(load, render) {
  const element = h("div");
  let shown = "";
  const update = async () => {
    const data = await load();
    const state = JSON.stringify(data);
    if (state !== shown) refill(element, render(data));
    shown = state;
  };
  const poll = async () => {
    if (!document.hidden) await update().then(() => showTrouble(null), showTrouble);
    setTimeout(poll, POLL_MILLISECONDS);
  };
  await update();
  setTimeout(poll, POLL_MILLISECONDS);
  return element;
}
