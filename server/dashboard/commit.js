import { get, here, live, url } from "./api.js";
import { h } from "./dom.js";
import { jobTable } from "./jobs.js";
import {
  METRICS,
  badge,
  commitLink,
  empty,
  filterForm,
  fitsInPath,
  heading,
  kernelLink,
  number,
  percent,
  pointCell,
  quiet,
  section,
  shortCommit,
  table,
  tally,
  textField,
} from "./widgets.js";

/** @typedef {{base: Point | null, head: Point | null}} Pair */

/** Times of separate runs are never compared: only the worker's interleaved timing counts.
 * @param {Point} base @param {Point} head */
function codeChanges(base, head) {
  const counts = METRICS.filter(
    ({ key }) => key !== "median_ns" && base[key] !== null && head[key] !== null && base[key] !== head[key],
  );
  const notes = counts.map(({ key, unit }) => `${number(base[key] ?? 0)} → ${number(head[key] ?? 0)}${unit}`);
  if (head.ratio && !head.slower)
    notes.push(`${percent(head.ratio)} in time against ${shortCommit(head.baseline_commit ?? "")}`);
  if (!base.code_hash || !head.code_hash) return "";
  return base.code_hash === head.code_hash ? "same code" : notes.join(", ") || "new code";
}

/** How much it matters, from 0 for most, and what to say. @param {Pair} pair @returns {[number, Child]} */
function judge({ base, head }) {
  if (!head) return [5, quiet("not checked")];
  if (base?.verdict === "pass" && head.verdict !== "pass")
    return [0, badge(head.verdict, "no longer passes")];
  if (head.verdict !== "pass") return [1, quiet(base ? "" : "new")];
  if (head.slower) return [2, quiet("slower than ", commitLink(head.baseline_commit, head))];
  if (base && base.verdict !== "pass") return [3, badge("pass", "fixed")];
  return [4, quiet(base ? codeChanges(base, head) : "new")];
}

/** @param {{base: string | null, pairs: Pair[]}} comparison @param {Scope} scope */
function results({ base, pairs }, scope) {
  const heads = pairs.flatMap((pair) => pair.head ?? []);
  const compared = pairs.some((pair) => pair.base);
  const slower = heads.filter((point) => point.slower).length;
  const counts = [...Map.groupBy(heads, (point) => point.verdict)].map(([verdict, own]) => [
    verdict,
    own.length,
  ]);
  const rows = pairs
    .toSorted((a, b) => judge(a)[0] - judge(b)[0])
    .map((pair) => {
      const point = /** @type {Point} */ (pair.head ?? pair.base);
      const cells = [kernelLink(point), h("code", {}, point.target), pointCell(pair.head)];
      return compared ? [...cells, pointCell(pair.base), judge(pair)[1]] : cells;
    });
  return section(
    ["Results", tally(Object.fromEntries(counts)), slower > 0 && badge("slower", `${slower} slower`)],
    base &&
      !compared &&
      h("p", { class: "message inconclusive" }, `There are no results at ${base} to compare with.`),
    table(
      ["Kernel", "Target", "This commit", ...(compared ? [["At ", commitLink(base, scope)], "Change"] : [])],
      rows,
    ),
  );
}

/** What the forge was told. @param {Run} run */
function status({ state, branch, pull_request, description, error }) {
  const word = { success: "pass", failure: "fail", error: "error", pending: "running" }[state] ?? "cancelled";
  return h(
    "div",
    { class: `message ${word}` },
    h(
      "div",
      { class: "row" },
      badge(word, state),
      description,
      quiet(pull_request ? `pull request ${pull_request}, from ${branch}` : `pushed to ${branch}`),
    ),
    error && error !== description && h("pre", {}, error),
  );
}

/** @param {string} part of the path */
export async function commitPage(part) {
  const { repository, base, head = decodeURIComponent(part) } = here;
  const query = { repository, commit: head };
  const report = await live(
    () =>
      Promise.all([
        fitsInPath(head) ? get(`/v1/commits/${head}/runs`, { repository }) : { runs: [] },
        get("/v1/jobs", { ...query, state: "running" }),
        get("/v1/jobs", { ...query, state: "queued", limit: 10 }),
        get("/v1/history/compare", { repository, base, head }),
      ]),
    ([{ runs }, running, queued, comparison]) => {
      const unfinished = [...running.jobs, ...queued.jobs];
      return [
        runs.map(status),
        unfinished.length > 0 && section("Still to finish", jobTable(unfinished)),
        comparison.pairs.length
          ? results(comparison, { repository })
          : empty("This commit has no results yet."),
      ];
    },
  );
  return [
    heading(
      `Commit ${shortCommit(head)}`,
      quiet(repository),
      h("a", { class: "button last", href: url("/jobs", query) }, "Its jobs"),
    ),
    filterForm(here, "Compare", textField("Compare with", "base", "a commit, in full")),
    report,
  ];
}
