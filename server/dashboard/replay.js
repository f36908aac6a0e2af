import { h } from "./dom.js";
import { isBuffer } from "./lanes.js";
import { majorOf, quiet } from "./widgets.js";

const MOST_SHOWN_CHARACTERS = 20000;

/** The request without what would enter it in a kernel's history. @param {JobRequest} request */
export function detached(request) {
  const copy = { ...request };
  for (const field of ["repository", "branch", "commit", "labels", "baseline", "reduce"]) delete copy[field];
  return copy;
}

/** @param {Job} job @param {Result} result @param {JobRequest} request */
function replayRequest(job, { target, llvm, counterexample }, request) {
  const version = request.llvm ? { llvm: majorOf(llvm) } : {};
  const same = { ...detached(request), baseline: false, targets: [target], ...version, seed: job.seed };
  const args = counterexample?.args;
  if (!args || Object.values(args).some((value) => isBuffer(value) && value.whole_bytes)) return same;
  // The failure may be that of a case's own `expect`, which the reference alone would not show.
  const cases = [{ args }, ...(request.cases ?? []).filter((given) => given.expect)];
  return { ...same, cases, trials: 0, prove: false, timing: false };
}

/** @param {Job} job @param {Result} result @param {JobRequest} request */
export function replay(job, result, request) {
  const fields = Object.entries(replayRequest(job, result, request));
  const body = fields
    .map(([name, value]) => `${JSON.stringify(name)}: ${JSON.stringify(value)}`)
    .join(",\n ");
  const token = job.submitted_by ? ' -H "Authorization: Bearer $ASSAY_TOKEN"' : "";
  // In a quoted here-document the shell expands nothing, and no line of this JSON can end it.
  const command = `curl -s '${location.origin}/v1/jobs?wait=120'${token} --data-binary @- <<'END'\n{${body}}\nEND\n`;
  const status = h("span", { role: "status", class: "quiet last" });
  const copy = async () => {
    await navigator.clipboard.writeText(command);
    status.textContent = "Copied";
  };
  return h(
    "div",
    { class: "card" },
    h(
      "div",
      { class: "row bar" },
      quiet(
        result.counterexample
          ? "Sends the counterexample back as a case."
          : "Runs it again with the same seed.",
      ),
      status,
      h("button", { click: copy }, "Copy"),
    ),
    h(
      "pre",
      { class: "command", tabindex: 0, "aria-label": "Replay command" },
      command.length > MOST_SHOWN_CHARACTERS
        ? quiet("The command is too long to show, but Copy takes all of it.")
        : command,
    ),
  );
}
