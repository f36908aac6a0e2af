import { get, here, live, url } from "./api.js";
import { h } from "./dom.js";
import { jobTable } from "./jobs.js";
import {
  commitLink,
  empty,
  heading,
  kernelLink,
  number,
  pager,
  pointCell,
  quiet,
  scopeLink,
  scopeName,
  section,
  table,
  tally,
  time,
} from "./widgets.js";

/** @param {Point[]} points sorted by kernel @param {string | undefined} lastCommit */
function matrix(points, lastCommit) {
  const hostFirst = (/** @type {string} */ target) => target.replace(/^cpu/, " ");
  const targets = [...new Set(points.map((point) => point.target))].sort((a, b) =>
    hostFirst(a) < hostFirst(b) ? -1 : 1,
  );
  const rows = [...Map.groupBy(points, (point) => point.name).values()].map((row) => {
    const newest = row.reduce((a, b) => (a.submitted_at < b.submitted_at ? b : a));
    return [
      kernelLink(newest),
      ...targets.map((target) => {
        const point = row.find((candidate) => candidate.target === target);
        const older = point?.commit && point.commit !== lastCommit;
        return h(
          "span",
          { class: "row" },
          pointCell(point),
          older && quiet("at ", commitLink(point.commit, point)),
        );
      }),
    ];
  });
  return table(["Kernel", ...targets.map((target) => h("code", {}, target))], rows);
}

/** @param {{target: string, verdict: Verdict, results: number, slower: number}[]} counts @param {Scope} scope */
function summary(counts, scope) {
  const rows = [...Map.groupBy(counts, (count) => count.target)].map(([target, own]) => [
    h("a", { href: url("/jobs", { ...scope, target }), class: "mono" }, target),
    tally(Object.fromEntries(own.map((count) => [count.verdict, count.results]))),
    number(own.reduce((sum, count) => sum + count.slower, 0)),
  ]);
  return table(["Target", "Results", "Slowdowns"], rows);
}

/** @param {{commit: string, submitted_at: string, verdicts: Record<string, number>}[]} commits @param {Scope} scope */
const commitTable = (commits, scope) =>
  table(
    ["Commit", "Results", "First checked"],
    commits.map((row) => [commitLink(row.commit, scope), tally(row.verdicts), time(row.submitted_at)]),
  );

/** @param {Scope[]} branches @param {Scope} scope */
const branchMenu = (branches, scope) =>
  h(
    "details",
    { class: "menu" },
    h("summary", { class: "button" }, scopeName(scope)),
    h("div", { class: "card" }, branches.map(scopeLink)),
  );

/** @param {Scope} scope */
const branchReport = (scope) =>
  live(
    () =>
      Promise.all([
        get("/v1/history/matrix", { ...scope, limit: 100, cursor: here.cursor }),
        get("/v1/history/summary", scope),
        get("/v1/history/commits", { ...scope, limit: 6 }),
        get("/v1/jobs", { ...scope, limit: 6 }),
      ]),
    ([{ points, next }, { counts }, { commits }, { jobs }]) =>
      !jobs.length
        ? empty("Nothing has been checked here yet. ", h("a", { href: "/submit" }, "Submit an example"), ".")
        : [
            points.length
              ? matrix(points, commits[0]?.commit)
              : empty("Jobs with a name appear here, by kernel and target."),
            pager(next),
            h(
              "div",
              { class: "columns" },
              commits.length > 0 && section("Recent commits", commitTable(commits, scope)),
              counts.length > 0 && section("All results, by target", summary(counts, scope)),
            ),
            section("Recent jobs", jobTable(jobs)),
          ],
  );

export async function overviewPage() {
  const { branches } = await get("/v1/history/branches");
  const { repository, branch } = "repository" in here || "branch" in here ? here : (branches[0] ?? {});
  const scope = { repository, branch };
  return [
    heading(
      "Overview",
      branches.length > 0 && branchMenu(branches, scope),
      h("a", { class: "button last", href: url("/v1/history/series.csv", scope) }, "Export CSV"),
    ),
    await branchReport(scope),
  ];
}
