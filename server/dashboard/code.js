// Two panes of IR or assembly, side by side.
import { fetchText, url } from "./api.js";
import { fill, h } from "./dom.js";
import { number, quiet, versionAmong } from "./widgets.js";

const MOST_LINES = 3000;
const MOST_COLOURED_CHARACTERS = 500;
const FILES = ["lowered.ll", "before-pass.ll", "after-pass.ll", "optimized.ll", "kernel.s"];

// Each group's name is the class of what it matches.
const IR =
  /(?<comment>;.*)|(?<label>^[\w.$-]+:|@[\w.$-]+)|(?<name>%[\w.$-]+)|(?<type>\b(?:i\d+|half|bfloat|float|double|ptr|void|label)\b)|(?<number>-?\b\d[\w.+]*)|(?<operation>(?<=^\s*|= )[a-z_]+)/g;
const ASSEMBLY =
  /(?<comment>(?:;|\/\/|#(?![\w-])).*|^\s+\..*)|(?<label>^[\w.$]+:)|(?<operation>(?<=^\s+)[a-z][\w.]*)|(?<name>%\w+|\b[vsa](?:\d+\b|\[[\d:]+\]))|(?<number>[$#]?-?\b\d\w*)/g;
const PROSE = /(?<label>^#+ .*)/g;

/** @param {string} name of a file */
const syntaxOf = (name) => (name.endsWith(".s") ? ASSEMBLY : name.endsWith(".md") ? PROSE : IR);

/** @param {string} line @param {RegExp} syntax */
function colour(line, syntax) {
  const parts = [];
  let end = 0;
  for (const match of line.slice(0, MOST_COLOURED_CHARACTERS).matchAll(syntax)) {
    const kind = Object.entries(match.groups ?? {}).find(([, text]) => text)?.[0];
    parts.push(line.slice(end, match.index), h("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return h("span", { class: "line" }, parts, line.slice(end), "\n");
}

/** @typedef {{name: string, href: string, load: () => Promise<string>}} File */

/** Null if the job lacks it, as it does once it is pruned.
 * @param {Job} job @param {Result} result @param {string} name @returns {File | null} */
export function artifact(job, result, name) {
  if (!job.artifacts[result.target]?.includes(name)) return null;
  const href = url(`/v1/jobs/${job.id}/artifacts/${result.target}/${name}`, {
    llvm: versionAmong(job, result),
  });
  return { name, href, load: () => fetchText(href) };
}

/** A job lists a target's files for all its versions of LLVM together. @param {Error} error */
const explainAbsence = (error) => `; ${error.message}`;

/** @param {string} label @param {File[]} files @param {string[]} preferred names, the best first */
export function pane(label, files, preferred) {
  const text = h("pre", { class: "code", tabindex: 0, "aria-label": label });
  const raw = h("a", { class: "last" }, "Raw");
  const show = async () => {
    const file = files[choice.selectedIndex];
    const lines = (await file.load().catch(explainAbsence)).trimEnd().split(/\r?\n/);
    if (file !== files[choice.selectedIndex]) return;
    raw.href = file.href;
    fill(
      text,
      lines.slice(0, MOST_LINES).map((line) => colour(line, syntaxOf(file.name))),
      lines.length > MOST_LINES && quiet(`Raw has ${number(lines.length - MOST_LINES)} more lines.`),
    );
  };
  const choice = h(
    "select",
    { change: show, "aria-label": `${label}'s file` },
    files.map(({ name }) => h("option", {}, name)),
  );
  choice.value = preferred.find((name) => files.some((file) => file.name === name)) ?? files[0].name;
  show();
  return h("div", { class: "card" }, h("div", { class: "row bar" }, choice, raw), text);
}

/** @param {Job} job @param {Result} result @param {JobRequest} request */
export function codePanes(job, result, { kernel, reference }) {
  const { stage, pass } = result;
  /** A generated kind has no IR of its own, so it is shown as it was asked for.
   * @param {string} name @param {Kernel} spec @returns {File} */
  const submitted = (name, spec) => ({
    name,
    href: `/v1/jobs/${job.id}/request`,
    load: async () => spec.source ?? JSON.stringify(spec, null, 2),
  });
  const files = [submitted("source", kernel)];
  if (reference && (reference.source || reference.kind !== "llvm"))
    files.push(submitted("reference", reference));
  const names = FILES.filter((name) => pass || !name.endsWith("-pass.ll"));
  files.push(...names.flatMap((name) => artifact(job, result, name) ?? []));
  const blamed = stage === "kernel" ? "source" : stage === "lowering" ? "lowered.ll" : "optimized.ll";
  return h(
    "div",
    { class: "columns" },
    pane("Left pane", files, [...(pass ? ["before-pass.ll"] : []), blamed]),
    files.length > 1 &&
      pane("Right pane", files, [...(pass ? ["after-pass.ll"] : []), ...FILES.toReversed(), "reference"]),
  );
}
