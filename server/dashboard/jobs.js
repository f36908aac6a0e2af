import { get, here, live, url } from "./api.js";
import { h } from "./dom.js";
import {
  VERDICTS,
  badge,
  commitLink,
  empty,
  field,
  filterForm,
  heading,
  pager,
  quiet,
  resultName,
  resultUrl,
  table,
  textField,
  time,
} from "./widgets.js";

const FILTERS = ["name", "verdict", "state", "target", "repository", "branch", "commit", "label", "cursor"];

/** @param {string} href @param {string} name @param {string} word @param {string} [title] */
const chip = (href, name, word, title = word) =>
  h("a", { href, class: "cell", tabindex: -1, title, "aria-label": `${name}: ${word}` }, badge(word, name));

/** @param {Job} job */
function chips(job) {
  if (!job.results.length)
    return job.targets.map((target) => chip(url(`/jobs/${job.id}`, { target }), target, job.state));
  return job.results.map((result) => {
    const word = result.timing?.comparison?.slower ? "slower" : result.verdict;
    return chip(resultUrl(job, result), resultName(job, result), word, result.message);
  });
}

/** @param {Job[]} jobs */
export const jobTable = (jobs) =>
  table(
    ["Verdict", "Job", "Targets", "Branch", "Commit", "Submitted"],
    jobs.map((job) => [
      badge(job.verdict ?? job.state),
      h("a", { href: `/jobs/${job.id}` }, job.name ?? h("code", {}, job.id)),
      h("span", { class: "row" }, chips(job)),
      quiet(job.branch),
      commitLink(job.commit, job),
      time(job.submitted_at),
    ]),
  );

/** @param {string} label @param {string} name @param {string[]} words */
const choiceField = (label, name, words) =>
  field(
    label,
    h(
      "select",
      { name },
      ["", ...words].map((value) => h("option", { value, selected: value === here[name] }, value || "any")),
    ),
  );

export async function jobsPage() {
  const query = Object.fromEntries(FILTERS.map((name) => [name, here[name]]));
  const list = live(
    () => get("/v1/jobs", query),
    ({ jobs, next }) => [jobs.length ? jobTable(jobs) : empty("No job matches."), pager(next)],
  );
  return [
    heading("Jobs", quiet("newest first, updated live")),
    filterForm(
      {},
      "Filter",
      textField("Name", "name"),
      choiceField("Verdict", "verdict", VERDICTS),
      choiceField("State", "state", ["queued", "running", "done", "cancelled"]),
      textField("Target", "target"),
      textField("Repository", "repository"),
      textField("Branch", "branch"),
      textField("Commit", "commit", "in full"),
      textField("Label", "label", "name=value"),
    ),
    await list.catch((error) => h("p", { class: "message fail", role: "alert" }, error.message)),
  ];
}
