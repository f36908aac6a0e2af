import { fetchText, get, here, parseRequest, url } from "./api.js";
import { fill, h } from "./dom.js";
import { detached } from "./replay.js";
import { field, heading, quiet } from "./widgets.js";

const FIRST_EXAMPLE = "right/average.ll";

/** The kernel's IR is edited as plain text, apart from the rest of the request. */
function editor() {
  const source = h("textarea", { spellcheck: "false", wrap: "off" });
  const rest = h("textarea", { spellcheck: "false", wrap: "off" });
  return {
    element: h(
      "div",
      { class: "columns" },
      field("LLVM IR (for a kernel of the kind llvm)", source),
      field("Request (JSON)", rest),
    ),
    /** @param {JobRequest} request */
    show(request) {
      source.value = request.kernel.source ?? "";
      rest.value = JSON.stringify({ ...request, kernel: { ...request.kernel, source: undefined } }, null, 2);
    },
    text() {
      const request = parseRequest(rest.value);
      if (request?.kernel?.kind === "llvm" && source.value.trim()) request.kernel.source = source.value;
      return JSON.stringify(request);
    },
  };
}

export async function submitPage() {
  /** @type {{examples: {name: string, request: string}[]}} */
  const { examples } = await get("/v1/examples");
  const request = editor();
  const refusal = h("p", { class: "message fail", role: "alert" });
  const choice = h(
    "select",
    {},
    examples.map(({ name }) => h("option", { selected: name === (here.example ?? FIRST_EXAMPLE) }, name)),
  );
  const showExample = () => request.show(parseRequest(examples[choice.selectedIndex].request));
  choice.addEventListener("change", () => {
    showExample();
    history.replaceState(null, "", url("/submit", { example: choice.value }));
  });
  if (here.job) {
    choice.selectedIndex = -1;
    request.show(detached(parseRequest(await fetchText(`/v1/jobs/${encodeURIComponent(here.job)}/request`))));
  } else if (examples.length) showExample();

  /** @param {SubmitEvent} event */
  const submit = async (event) => {
    event.preventDefault();
    try {
      const job = JSON.parse(await fetchText("/v1/jobs", { method: "POST", body: request.text() }));
      location.assign(`/jobs/${job.id}`);
    } catch (error) {
      fill(
        refusal,
        error instanceof SyntaxError && "The request is not JSON: ",
        error instanceof Error && error.message,
      );
    }
  };
  /** @param {KeyboardEvent} event */
  const keydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit();
  /** @type {HTMLFormElement} */
  const form = h(
    "form",
    { submit, keydown },
    h("div", { class: "filters" }, field("Start from an example", choice)),
    request.element,
    refusal,
    h("p", { class: "row" }, h("button", { class: "primary" }, "Check it"), quiet("or press Ctrl+Enter")),
  );
  return [heading("Submit a kernel"), form];
}
