import { get, here, url } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import {
  METRICS,
  badge,
  commitLink,
  empty,
  filterForm,
  heading,
  pointCell,
  pointUrl,
  quiet,
  scopeLink,
  section,
  table,
  textField,
  time,
} from "./widgets.js";

const MOST_POINTS = 200;

/** @typedef {{latest: Point, first: Point, before: Point | null}} Change */

/** @param {Change} change */
function lastChange({ first, before }) {
  /** @param {Point} point @param {string | null} [base] */
  const link = (point, base) =>
    commitLink(point.commit, point, base) ?? h("a", { href: pointUrl(point) }, time(point.submitted_at));
  return before
    ? quiet("since ", link(first, before.commit), `; it was ${before.verdict} at `, link(before))
    : quiet("since its first result, at ", link(first));
}

/** @param {Point[]} points newest first */
function charts(points) {
  const metrics = METRICS.filter(({ key }) => points.some((point) => point[key]));
  const [main, ...others] = metrics;
  const inOrder = points.toReversed();
  return (
    main && [
      chart(inOrder, main, 1200),
      others.length > 0 &&
        h(
          "div",
          { class: "columns" },
          others.map((metric) => chart(inOrder, metric, 600)),
        ),
    ]
  );
}

/** @param {Change} change @param {Query} query */
async function targetSection(change, query) {
  const { target, verdict } = change.latest;
  /** @type {{points: Point[], next: string | null}} */
  const { points, next } = await get("/v1/history/series", { ...query, target, limit: MOST_POINTS });
  const rows = points.map((point) => [
    commitLink(point.commit, point),
    pointCell(point),
    h("code", {}, point.code_hash?.slice(0, 8)),
    point.machine,
    point.llvm,
    time(point.submitted_at),
  ]);
  return section(
    [h("code", {}, target), badge(verdict), lastChange(change)],
    charts(points),
    h(
      "details",
      { open: !points.some((point) => METRICS.some(({ key }) => point[key])) },
      h("summary", {}, next ? `The last ${MOST_POINTS} results` : "All results"),
      table(["Commit", "Result", "Code", "Machine", "LLVM", "Submitted"], rows),
    ),
  );
}

export async function kernelPage() {
  const { repository, branch, name, machine, llvm, target } = here;
  const query = { repository, branch, name, machine, llvm, target };
  /** @type {{changes: Change[]}} */
  const { changes } = await get("/v1/history/changes", query);
  changes.sort(
    (a, b) => Number(b.latest.target.startsWith("cpu")) - Number(a.latest.target.startsWith("cpu")),
  );
  return [
    heading(
      name,
      scopeLink(query),
      h("a", { class: "button last", href: url("/v1/history/series.csv", query) }, "Export CSV"),
    ),
    filterForm(
      query,
      "Filter",
      textField("Target", "target"),
      textField("Machine", "machine"),
      textField("LLVM", "llvm"),
    ),
    changes.length
      ? h(
          "p",
          { class: "quiet" },
          "▲ marks a measured slowdown, × a result that did not pass, and a dashed line a new machine or LLVM.",
        )
      : empty("This kernel has no results here."),
    await Promise.all(changes.map((change) => targetSection(change, query))),
  ];
}
