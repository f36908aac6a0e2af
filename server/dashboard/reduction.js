// A failure that is made small, or the button that asks for one.
import { fetchText, showTrouble, url } from "./api.js";
import { artifact, pane } from "./code.js";
import { h } from "./dom.js";
import { majorOf, number, quiet, section } from "./widgets.js";

/** Only LLVM's own faults can be shown with opt or llc. @param {Job} job @param {Result} result */
export function reduceButton(job, { target, llvm, stage, reduction }) {
  if (reduction || (stage !== "optimizer" && stage !== "codegen")) return null;
  const click = async () => {
    button.disabled = true;
    try {
      const address = url(`/v1/jobs/${job.id}/reduce`, { target, llvm: majorOf(llvm) });
      location.assign(`/jobs/${JSON.parse(await fetchText(address, { method: "POST" })).id}`);
    } catch (error) {
      showTrouble(error);
    } finally {
      button.disabled = false;
    }
  };
  const button = h("button", { click, title: "Shrink it into a report that is ready to file" }, "Reduce");
  return button;
}

/** @param {Job} job @param {Result} result */
export function reduction(job, result) {
  if (!result.reduction) return null;
  const { instructions_before = 0, instructions, command, finished, message } = result.reduction;
  if (instructions === undefined)
    return section("Reduction", h("p", { class: "message inconclusive" }, `Not reduced: ${message}`));
  const files = ["report.md", "reduced.ll"].flatMap((name) => artifact(job, result, name) ?? []);
  const sizes = `${number(instructions_before)} instructions to ${number(instructions)}`;
  return section(
    ["Reduction", quiet(finished ? sizes : `${sizes}, until time ran out`)],
    h("pre", { class: "card padded command", tabindex: 0, "aria-label": "Reproducer" }, command),
    h(
      "div",
      { class: "columns" },
      files.map((file) => pane(file.name === "report.md" ? "Report" : "Reduced IR", [file], [])),
    ),
  );
}
