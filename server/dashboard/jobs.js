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
  table,
  textField,
  time,
} from "./widgets.js";

const FILTERS = ["name", "verdict", "state", "target", "repository", "branch", "commit", "label", "cursor"];

/** @param {Job} job @param {string} target @param {number} position */
function targetChip(job, target, position) {
  const result = job.results[position];
  const word = result?.timing?.comparison?.slower ? "slower" : (result?.verdict ?? job.state);
  const link = { href: url(`/jobs/${job.id}`, { target }), class: "cell", tabindex: -1 };
  return h(
    "a",
    { ...link, title: result?.message ?? word, "aria-label": `${target}: ${word}` },
    badge(word, target),
  );
}

/** @param {Job[]} jobs */
export const jobTable = (jobs) =>
  table(
    ["Verdict", "Job", "Targets", "Branch", "Commit", "Submitted"],
    jobs.map((job) => [
      badge(job.verdict ?? job.state),
      h("a", { href: `/jobs/${job.id}` }, job.name ?? h("code", {}, job.id)),
      h(
        "span",
        { class: "row" },
        job.targets.map((target, position) => targetChip(job, target, position)),
      ),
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
