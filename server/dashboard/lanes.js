// A VALUE as a row of lanes: a scalar has one, a vector its elements, a buffer its packed elements.

/** @typedef {{count: number, at: (index: number) => bigint | "poison" | undefined}} Lanes */

/** Buffers are little-endian, with small elements packed from the lowest bits.
 * @param {string} hex @param {number} bits @returns {Lanes} */
function bufferLanes(hex, bits) {
  const count = Math.floor((hex.length * 4) / bits);
  /** @param {number} index */
  const at = (index) => {
    if (index >= count) return undefined;
    const bytes = hex.slice(2 * Math.floor((index * bits) / 8), 2 * Math.ceil(((index + 1) * bits) / 8));
    const word = BigInt(`0x${bytes.match(/../g)?.reverse().join("")}`);
    return BigInt.asUintN(bits, word >> BigInt((index * bits) % 8));
  };
  return { count, at };
}

/** @param {Value | undefined} value @returns {string[]} */
const scalars = (value) =>
  Array.isArray(value) ? value.flatMap(scalars) : typeof value === "string" ? [value] : [];

/** @param {Value | undefined} value */
export const isBuffer = (value) => typeof value === "object" && "hex" in value;

/** @param {Value | undefined} value @param {number} bits of a buffer's element @returns {Lanes} */
export function lanesOf(value, bits) {
  if (isBuffer(value)) return bufferLanes(value.hex, bits);
  const lanes = scalars(value).map((text) => (text === "poison" ? text : BigInt(text)));
  return { count: lanes.length, at: (index) => lanes[index] };
}

/** @param {Lanes} data @param {Lanes} poison nonzero where a lane is poison @returns {Lanes} */
export const withPoison = (data, poison) => ({
  count: data.count,
  at: (index) => (poison.at(index) ? "poison" : data.at(index)),
});

/** What the reference leaves poison or unspecified is free to differ.
 * @param {Lanes} expected @param {Lanes} actual @param {Lanes} unspecified @param {number} index */
export function judgeLane(expected, actual, unspecified, index) {
  const [want, got, mask = 0n] = [expected.at(index), actual.at(index), unspecified.at(index)];
  if (want === undefined || got === undefined) return "same";
  if (want === "poison" || mask === "poison") return "free";
  if (got === "poison" || (want ^ got) & ~mask) return "differs";
  return want === got ? "same" : "free";
}

/** @param {bigint | "poison" | undefined} lane @param {string} [type] */
export function spell(lane, type) {
  if (typeof lane !== "bigint") return { text: lane ?? "–", decimal: "" };
  const bits = new DataView(new ArrayBuffer(8));
  bits.setBigUint64(0, type === "bf16" ? lane << 16n : lane);
  const decimal =
    type === "f64"
      ? bits.getFloat64(0)
      : type === "f32" || type === "bf16"
        ? Number(bits.getFloat32(4).toPrecision(9))
        : "";
  return { text: `0x${lane.toString(16)}`, decimal: `${decimal}` };
}
