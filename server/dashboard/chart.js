// One metric over a kernel's results. The pointer or the arrow keys pick a result; a click or Enter opens it.
import { fill, h, svg } from "./dom.js";
import { badge, percent, pointUrl, quiet, shortCommit, slowdown } from "./widgets.js";

const MARGIN = { left: 64, right: 32, top: 24, bottom: 26 };

/** From zero, in round steps, so that noise looks as small as it is. @param {number} most */
function ticksUpTo(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = power * ([1, 2, 5].find((factor) => 4 * factor * power >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, i) => i * step);
}

/** @param {Point} point */
const label = (point) =>
  point.commit ? shortCommit(point.commit) : new Date(point.submitted_at).toLocaleDateString();

/** @param {Point} point @param {number} x @param {number} y */
function mark(point, x, y) {
  if (point.verdict !== "pass")
    return svg("path", { class: `cross ${point.verdict}`, d: `M${x - 4} ${y - 4}l8 8m0 -8l-8 8` });
  if (!point.slower) return svg("circle", { class: "dot", cx: x, cy: y, r: 2.5 });
  return svg(
    "g",
    { class: "regression" },
    svg("path", { d: `M${x} ${y - 7}l7 12h-14z` }),
    svg("text", { x, y: y - 11, "text-anchor": "middle" }, point.ratio && percent(point.ratio)),
  );
}

/** @param {Point[]} points oldest first @param {typeof import("./widgets.js").METRICS[number]} metric @param {number} width */
export function chart(points, { key, title, format }, width) {
  const height = width > 600 ? 220 : 170;
  const ticks = ticksUpTo(Math.max(...points.map((point) => point[key] ?? 0)) || 4);
  const floor = height - MARGIN.bottom;
  const gap = (width - MARGIN.left - MARGIN.right) / points.length;
  const x = (/** @type {number} */ index) => MARGIN.left + gap * (index + 0.5);
  const y = (/** @type {number | null} */ value) =>
    floor - ((value ?? 0) / Math.max(...ticks)) * (floor - MARGIN.top);
  /** Results from another machine or LLVM are not joined up. @param {number} i */
  const newSetup = (i) =>
    i > 0 && (points[i].machine !== points[i - 1].machine || points[i].llvm !== points[i - 1].llvm);
  const line = points.map((point, i) =>
    point[key] === null
      ? ""
      : `${points[i - 1]?.[key] == null || newSetup(i) ? "M" : "L"}${x(i)} ${y(point[key])}`,
  );

  const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: floor });
  const readout = h("span", { class: "row last", role: "status" });
  let chosen = 0;
  /** @param {number} index */
  const choose = (index) => {
    chosen = Math.max(0, Math.min(index, points.length - 1));
    const point = points[chosen];
    const value = point[key];
    cursor.setAttribute("transform", `translate(${x(chosen)})`);
    fill(
      readout,
      quiet(h("code", {}, label(point))),
      value === null ? badge(point.verdict) : h("b", {}, format(value)),
      point.slower && slowdown(point.ratio),
    );
  };
  const open = () => location.assign(pointUrl(points[chosen]));
  /** @param {PointerEvent} event */
  const pointermove = (event) => {
    const box = plot.getBoundingClientRect();
    choose(Math.floor((((event.clientX - box.left) * width) / box.width - MARGIN.left) / gap));
  };
  /** @param {KeyboardEvent} event */
  const keydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -points.length, End: points.length }[event.key];
    if (event.key === "Enter") open();
    if (!step || event.altKey) return;
    event.preventDefault();
    choose(chosen + step);
  };

  const labelEvery = Math.ceil(90 / gap);
  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      tabindex: 0,
      role: "application",
      "aria-label": `${title}. Arrow keys pick a result, and Enter opens it.`,
      pointermove,
      pointerdown: pointermove,
      click: open,
      keydown,
    },
    ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${MARGIN.left} ${y(tick)}H${width - MARGIN.right}` }),
      svg("text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, tick ? format(tick) : 0),
    ]),
    points.map((point, i) => [
      (points.length - 1 - i) % labelEvery === 0 &&
        svg("text", { x: x(i), y: height - 6, "text-anchor": "middle" }, label(point).slice(0, 12)),
      newSetup(i) && svg("path", { class: "setup", d: `M${x(i - 0.5)} ${MARGIN.top}V${floor}` }),
    ]),
    cursor,
    svg("path", { class: "series", d: line.join("") }),
    points.map(
      (point, i) => (point[key] !== null || point.verdict !== "pass") && mark(point, x(i), y(point[key])),
    ),
  );
  choose(points.length);
  return h(
    "figure",
    { class: "card chart" },
    h("figcaption", { class: "row bar" }, h("b", {}, title), readout),
    plot,
  );
}
