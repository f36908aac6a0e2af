import { fetchText, get, here, parseRequest, url } from "./api.js";
import { codePanes } from "./code.js";
import { counterexample } from "./counterexample.js";
import { fill, h } from "./dom.js";
import { reduceButton, reduction } from "./reduction.js";
import { replay } from "./replay.js";
import {
  badge,
  commitLink,
  duration,
  empty,
  facts,
  heading,
  kernelLink,
  majorOf,
  number,
  percent,
  quiet,
  resultName,
  resultUrl,
  scopeLink,
  section,
  slowdown,
  time,
} from "./widgets.js";

const STAGES = { kernel: "Kernel", lowering: "Lowering", optimizer: "Optimiser", codegen: "Code generation" };

/** @param {Result} result */
function stages(result) {
  const failed = Object.keys(STAGES).indexOf(result.stage ?? "");
  /** @param {string} stage @param {number} place */
  const outcome = (stage, place) => {
    if (place === failed) return ["fail", [result.reason, result.pass].filter(Boolean).join(" in ")];
    if (result.unchecked?.includes(stage)) return ["inconclusive", "unchecked"];
    if (failed < 0) return ["pass", "no fault found"];
    return place < failed ? ["", "no fault found"] : ["later", "–"];
  };
  return h(
    "ol",
    { class: "stages", "aria-label": "Stages" },
    Object.entries(STAGES).map(([stage, title], place) => {
      const [word, text] = outcome(stage, place);
      return h("li", { class: word }, h("b", {}, title), h("span", {}, text));
    }),
  );
}

/** How far the verdict reaches beyond the inputs that were run. @param {Result} result */
function reach({ proof, coverage }) {
  if (!proof && !coverage?.ways) return null;
  return section(
    "Proof and coverage",
    h(
      "div",
      { class: "card padded reach" },
      facts([
        ["solver", proof],
        ["ways taken", coverage?.ways ? `${number(coverage.taken)} of ${number(coverage.ways)}` : null],
        ["inputs steered by the solver", coverage?.steered_inputs || null],
      ]),
      coverage?.never_taken.map((way) => h("p", {}, quiet("Never taken: "), h("code", {}, way))),
    ),
  );
}

/** @param {unknown} value @param {string} unit */
function show(value, unit) {
  if (typeof value === "number") return number(value) + unit;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** @param {Record<string, unknown>} [values] @returns {[string, Child][]} */
const named = (values = {}, unit = "") =>
  Object.entries(values).map(([name, value]) => [
    name.replaceAll("_", " "),
    name.endsWith("_hash") ? h("code", { title: `${value}` }, `${value}`.slice(0, 12)) : show(value, unit),
  ]);

/** @param {Job} job @param {NonNullable<Result["timing"]>} timing @returns {[string, Child][]} */
const timingFacts = (job, { median_ns, spread_ns, reference_median_ns, args = {}, comparison }) => [
  ["median", duration(median_ns)],
  ["spread", spread_ns != null && duration(spread_ns)],
  ["reference", reference_median_ns != null && duration(reference_median_ns)],
  ...named({ ...args }),
  [
    "against baseline",
    comparison && [
      comparison.slower ? slowdown(comparison.ratio) : percent(comparison.ratio),
      " at ",
      commitLink(comparison.commit, job),
      quiet(` p = ${comparison.p_value.toPrecision(2)}`),
    ],
  ],
];

/** @param {Job} job @param {Result} result */
function measurements(job, result) {
  /** @type {[string, [string, Child][]][]} */
  const groups = [
    ["Timing", result.timing ? timingFacts(job, result.timing) : []],
    ["Inputs", named({ ...result.trials, ...(result.bound && { tolerance: result.bound }) })],
    ["Code", named(result.info)],
    ["Time spent", named(result.spent_ms, " ms")],
  ];
  const cards = groups
    .filter(([, pairs]) => pairs.length)
    .map(([title, pairs]) => h("div", { class: "card padded" }, h("h3", {}, title), facts(pairs)));
  return cards.length > 0 && section("Measurements", h("div", { class: "tiles" }, cards));
}

/** The one that the address names, or else the one that decided the verdict. @param {Job} job */
function chosenResult({ results, verdict }) {
  const ofTarget = results.filter(({ target }) => target === here.target);
  const named = ofTarget.find(({ llvm }) => majorOf(llvm) === here.llvm) ?? ofTarget[0];
  return named ?? results.find((result) => result.verdict === verdict) ?? results[0];
}

/** @param {Job} job @param {Result} chosen */
const tabs = (job, chosen) =>
  h(
    "nav",
    { class: "tabs", "aria-label": "Targets" },
    job.results.map((result) =>
      h(
        "a",
        { href: resultUrl(job, result), class: "row", "aria-current": result === chosen && "page" },
        h("code", {}, resultName(job, result)),
        badge(result.verdict),
        result.timing?.comparison?.slower && slowdown(result.timing.comparison.ratio),
      ),
    ),
  );

/** @param {Job} job @param {Result} result @param {JobRequest} request */
function report(job, result, request) {
  return [
    tabs(job, result),
    h(
      "p",
      { class: `message row ${result.verdict}` },
      h("span", {}, result.message ?? "No difference was found."),
      h("span", { class: "quiet last" }, [result.evidence, result.executor].filter(Boolean).join(" · ")),
    ),
    ["pass", "fail"].includes(result.verdict) && stages(result),
    reduction(job, result),
    result.counterexample &&
      section("Counterexample", counterexample(result.counterexample, request, result.bound)),
    reach(result),
    section("Code", codePanes(job, result, request)),
    section("Replay", replay(job, result, request)),
    measurements(job, result),
    result.cases &&
      section(
        "Given cases",
        h(
          "details",
          {},
          h("summary", {}, "Their outputs, as JSON"),
          h("pre", { class: "card padded", tabindex: 0 }, JSON.stringify(result.cases, null, 2)),
        ),
      ),
  ];
}

/** @param {Job} job @param {JobRequest} request */
function view(job, request) {
  const cancel = () => fetchText(`/v1/jobs/${job.id}`, { method: "DELETE" });
  const unfinished = job.state === "queued" || job.state === "running";
  const result = job.state === "done" ? chosenResult(job) : null;
  return [
    heading(
      job.name ?? "Unnamed job",
      badge(job.verdict ?? job.state),
      h(
        "span",
        { class: "row last" },
        unfinished && h("button", { click: cancel }, "Cancel"),
        result && reduceButton(job, result),
        h("a", { class: "button", href: url("/submit", { job: job.id }) }, "Edit and resubmit"),
        h("a", { class: "button", href: `/v1/jobs/${job.id}` }, "JSON"),
      ),
    ),
    facts([
      ["branch", (job.repository || job.branch) && scopeLink(job)],
      ["commit", commitLink(job.commit, job)],
      ["kernel", job.name && job.baseline && kernelLink(job, "history")],
      ["submitted", time(job.submitted_at)],
      ["by", job.submitted_by],
      ["LLVM", result?.llvm],
      ["machine", result?.machine],
      ["seed", h("code", {}, job.seed)],
      ...Object.entries(job.labels),
    ]),
    result ? report(job, result, request) : empty(`This job is ${job.state}.`),
  ];
}

/** @param {string} id */
export async function jobPage(id) {
  const page = h("div");
  const request = parseRequest(await fetchText(`/v1/jobs/${id}/request`));
  let shown = "";
  /** @param {number} wait */
  const follow = async (wait) => {
    /** @type {Job} */
    const job = await get(`/v1/jobs/${id}`, { wait });
    if (job.state !== shown) fill(page, view(job, request));
    shown = job.state;
    if (shown === "queued" || shown === "running") follow(2);
  };
  await follow(0);
  return page;
}
