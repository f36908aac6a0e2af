import { fill, h } from "./dom.js";
import { isBuffer, judgeLane, lanesOf, spell, withPoison } from "./lanes.js";
import { number, quiet } from "./widgets.js";

/** @typedef {import("./lanes.js").Lanes} Lanes */

const WINDOW = 64;

/** Where a kernel of a generated kind names its buffers' types. Packed data is bytes.
 * @param {Kernel | undefined} spec @param {string} name */
const declaredType = (spec, name) =>
  spec?.inputs?.[name] ?? spec?.arrays?.[name]?.type ?? (name === "packed" ? undefined : spec?.type);

/** A buffer's element type, where the request says it. @param {JobRequest} request @param {string} name */
const elementType = ({ args, kernel, reference }, name) =>
  args?.[name]?.type ?? declaredType(kernel, name) ?? declaredType(reference, name);

/** A result holds only the start of a long buffer. @param {Value | undefined} value @param {string} unit */
function bufferNote(value, unit) {
  if (!isBuffer(value)) return "";
  const { hex, whole_bytes } = value;
  return whole_bytes ? `${unit}; the first ${number(hex.length / 2)} bytes of ${number(whole_bytes)}` : unit;
}

/** @param {string | undefined} type */
const bitsOf = (type) => Number(/\d+$/.exec(`${type}`)?.[0] ?? 8);

/** Lanes in columns, a window of them at a time.
 * @param {string} name @param {Record<string, Lanes>} rows
 * @param {{type?: string, note?: string, first?: number, judge?: (index: number) => string}} options */
function laneTable(name, rows, { type, note, first, judge }) {
  const count = Math.max(...Object.values(rows).map((lanes) => lanes.count));
  const strip = h("div", { class: "lanes" });
  const range = quiet();
  let start = 0;
  /** @param {number} index */
  const column = (index) => {
    const judgement = index === first ? "differs first" : judge?.(index);
    return h(
      "div",
      { class: `lane ${judgement ?? ""}`, "data-lane": index },
      count > 1 && h("small", {}, index, judgement?.startsWith("differs") && " ≠"),
      Object.entries(rows).map(([row, lanes]) => {
        const { text, decimal } = spell(lanes.at(index), type);
        return h(
          "span",
          { class: row, title: `${row} ${decimal}`.trim() },
          text,
          decimal && quiet(` (${decimal})`),
        );
      }),
    );
  };
  /** @param {number} index */
  const showAround = (index) => {
    start = WINDOW * Math.floor(Math.max(0, Math.min(index, count - 1)) / WINDOW);
    const shown = Math.min(WINDOW, count - start);
    const legend =
      Object.keys(rows).length > 1 &&
      h(
        "div",
        { class: "lane legend" },
        count > 1 && h("small", {}, "lane"),
        Object.keys(rows).map((row) => h("span", {}, row)),
      );
    fill(
      strip,
      count ? [legend, Array.from({ length: shown }, (_, i) => column(start + i))] : quiet("empty"),
    );
    fill(range, `${number(start)} to ${number(start + shown - 1)} of ${number(count)}`);
  };
  showAround(first ?? 0);
  return h(
    "div",
    { class: "value", "data-name": name },
    h("div", {}, h("code", {}, name), h("div", { class: "quiet" }, note)),
    h(
      "div",
      {},
      strip,
      count > WINDOW &&
        h(
          "p",
          { class: "row" },
          h("button", { click: () => showAround(start - WINDOW) }, "Earlier lanes"),
          h("button", { click: () => showAround(start + WINDOW) }, "Later lanes"),
          range,
        ),
    ),
  );
}

/** @param {string} name @param {Value} value @param {JobRequest} request */
function argument(name, value, request) {
  const type = isBuffer(value) ? elementType(request, name) : undefined;
  return laneTable(
    name,
    { argument: lanesOf(value, bitsOf(type)) },
    { type, note: bufferNote(value, type ?? "bytes") },
  );
}

/** @param {string} name @param {Counterexample} example @param {JobRequest} request */
function output(name, example, request) {
  const first = example.first_difference?.name === name ? example.first_difference : undefined;
  const value = (example.expected ?? example.actual)?.[name];
  const declared = isBuffer(value) ? elementType(request, name) : undefined;
  const bits = first?.bits ?? bitsOf(declared);
  const type = bits === bitsOf(declared) ? declared : undefined;
  /** @param {Values | undefined} plane */
  const lanes = (plane) => lanesOf(plane?.[name], bits);
  const expected = withPoison(lanes(example.expected), lanes(example.expected_poison));
  const actual = withPoison(lanes(example.actual), lanes(example.actual_poison));
  const unspecified = lanes(example.unspecified);
  return laneTable(
    name,
    { expected, actual },
    {
      type,
      note: bufferNote(value, type ?? `${bits}-bit`),
      first: first?.index,
      judge: (index) => judgeLane(expected, actual, unspecified, index),
    },
  );
}

/** @param {Counterexample} example @param {JobRequest} request @param {string} [bound] the tolerance */
export function counterexample(example, request, bound) {
  const outputs = Object.keys({ ...example.expected, ...example.actual });
  return h(
    "div",
    { class: "card padded" },
    h("h3", {}, "Arguments"),
    Object.entries(example.args).map(([name, value]) => argument(name, value, request)),
    outputs.length > 0 && h("h3", {}, "Outputs"),
    outputs.map((name) => output(name, example, request)),
    example.actual &&
      h(
        "p",
        { class: "quiet" },
        "Red lanes differ, and the outlined one is the first that is wrong. Hatched lanes are left free by the reference.",
        bound && bound !== "exact" && ` Other red lanes may be within the tolerance (${bound}).`,
      ),
  );
}
