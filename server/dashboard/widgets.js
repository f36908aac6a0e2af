// The small parts that several pages show.
import { here, url } from "./api.js";
import { h } from "./dom.js";

/** @type {Verdict[]} */
export const VERDICTS = ["invalid", "fail", "error", "unsupported", "inconclusive", "pass"];

/** @param {number} value */
export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  const step = Math.min(3, Math.max(0, Math.floor(Math.log10(nanoseconds) / 3)));
  return `${Number((nanoseconds / 1000 ** step).toPrecision(3))} ${["ns", "µs", "ms", "s"][step]}`;
}

/** @param {number} ratio */
export const percent = (ratio) => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * ratio - 100).toFixed(1)}%`;

/** What history tracks. @type {{key: Metric, title: string, unit: string, format: (value: number) => string}[]} */
export const METRICS = [
  { key: "median_ns", title: "Median time", unit: "", format: duration },
  { key: "instructions_per_input", title: "Instructions per input", unit: " instr", format: number },
  { key: "vgprs", title: "VGPRs", unit: " VGPRs", format: number },
  { key: "sgprs", title: "SGPRs", unit: " SGPRs", format: number },
  { key: "lds_bytes", title: "LDS bytes", unit: " B LDS", format: number },
  { key: "scratch_bytes", title: "Scratch bytes", unit: " B scratch", format: number },
];

/** @param {Child[]} children */
export const quiet = (...children) => h("span", { class: "quiet" }, children);

/** @param {Child[]} children */
export const empty = (...children) => h("p", { class: "empty" }, children);

/** A verdict or a state. @param {string} word @param {Child} [text] */
export const badge = (word, text = word) => h("span", { class: `badge ${word}` }, text);

/** @param {number | null} ratio */
export const slowdown = (ratio) => badge("slower", ratio ? `${percent(ratio)} slower` : "slower");

/** @param {Record<string, number>} counts by verdict */
export const tally = (counts) =>
  h(
    "span",
    { class: "row" },
    VERDICTS.map((word) => counts[word] > 0 && badge(word, `${number(counts[word])} ${word}`)),
  );

/** @param {string} moment */
export const time = (moment) =>
  h(
    "time",
    { datetime: moment, title: moment, class: "quiet" },
    new Date(moment).toLocaleString(undefined, {
      month: "short",
      day: "numeric",
      hour: "2-digit",
      minute: "2-digit",
      hour12: false,
    }),
  );

/** @param {string} commit */
export const shortCommit = (commit) => (/^[0-9a-f]{12,}$/.test(commit) ? commit.slice(0, 8) : commit);

/** @param {string} commit */
export const fitsInPath = (commit) => /^\w[\w.-]*$/.test(commit);

/** @param {string | null} commit @param {Scope} scope @param {string | null} [base] */
export function commitLink(commit, { repository }, base) {
  if (!commit) return null;
  const href = fitsInPath(commit)
    ? url(`/commits/${commit}`, { repository, base })
    : url("/commits/-", { head: commit, repository, base });
  return h("a", { href, class: "mono", title: commit }, shortCommit(commit));
}

/** @param {Scope & {name: string | null}} kernel */
export const kernelLink = ({ repository, branch, name }, text = name) =>
  name ? h("a", { href: url("/kernel", { repository, branch, name }) }, text) : quiet("unnamed");

/** @param {Scope} scope */
export const scopeName = ({ repository, branch }) =>
  [repository, branch].filter(Boolean).join(" · ") || "No repository or branch";

/** @param {Scope} scope */
export const scopeLink = ({ repository, branch }) =>
  h(
    "a",
    { href: repository || branch ? url("/", { repository, branch }) : "/?branch=" },
    scopeName({ repository, branch }),
  );

/** @param {string | null} [version] of LLVM */
export const majorOf = (version) => version?.split(".")[0];

/** The version of a result, if the job has several. @param {Job} job @param {Result} result */
export const versionAmong = ({ results }, { llvm }) =>
  results.some((other) => majorOf(other.llvm) !== majorOf(llvm)) ? majorOf(llvm) : undefined;

/** @param {Job} job @param {Result} result */
export const resultName = (job, result) =>
  versionAmong(job, result) ? `${result.target}, LLVM ${majorOf(result.llvm)}` : result.target;

/** @param {Job} job @param {Result} result */
export const resultUrl = (job, result) =>
  url(`/jobs/${job.id}`, { target: result.target, llvm: versionAmong(job, result) });

/** @param {Point} point */
export const pointUrl = (point) =>
  url(`/jobs/${point.job}`, { target: point.target, llvm: majorOf(point.llvm) });

/** Why it failed, or else what it costs. @param {Point} point */
function pointDetail(point) {
  if (point.stage) return `${point.stage} · ${point.reason}`;
  const known = METRICS.filter(({ key }) => point[key] !== null).slice(0, 2);
  return known.map(({ key, unit, format }) => format(point[key] ?? 0) + unit).join(" · ");
}

/** @param {Point | null | undefined} point */
export const pointCell = (point) =>
  point
    ? h(
        "a",
        { href: pointUrl(point), class: "cell row" },
        badge(point.verdict),
        quiet(pointDetail(point)),
        point.slower && slowdown(point.ratio),
      )
    : quiet("–");

/** @param {Child[]} headings @param {Child[][]} rows */
export const table = (headings, rows) =>
  h(
    "div",
    { class: "card scrolls" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headings.map((heading) => h("th", { scope: "col" }, heading)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((cells) =>
          h(
            "tr",
            {},
            cells.map((cell) => h("td", {}, cell)),
          ),
        ),
      ),
    ),
  );

/** @param {Child} title @param {Child[]} children */
export const section = (title, ...children) => h("section", {}, h("h2", { class: "row" }, title), children);

/** The page's heading, which is the tab's title too. @param {string} title @param {Child[]} beside */
export function heading(title, ...beside) {
  document.title = `${title} · Assay`;
  return h("div", { class: "heading row" }, h("h1", {}, title), beside);
}

/** Pairs without a value are left out. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.map(
      ([name, value]) => (value || value === 0) && h("div", {}, h("dt", {}, name), h("dd", {}, value)),
    ),
  );

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** A field of a filter form, filled from the address. @param {string} label @param {string} name */
export const textField = (label, name, placeholder = "any") =>
  field(label, h("input", { name, value: here[name], placeholder, spellcheck: "false" }));

/** Puts its fields in the address, beside `kept`. @param {Query} kept @param {string} action @param {Child[]} fields */
export function filterForm(kept, action, ...fields) {
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    location.assign(
      url(location.pathname, { ...kept, .../** @type {Query} */ (Object.fromEntries(new FormData(form))) }),
    );
  };
  const form = h("form", { class: "filters", submit }, fields, h("button", {}, action));
  return form;
}

/** Links to the first page of a list and the next. @param {string | null} next */
export function pager(next) {
  /** @param {string | null} cursor @param {string} text */
  const link = (cursor, text) => {
    const query = new URLSearchParams({ ...here, cursor: cursor ?? "" });
    return h("a", { class: "button", href: `?${query}` }, text);
  };
  return h("p", { class: "row" }, here.cursor && link(null, "First page"), next && link(next, "Next page"));
}
