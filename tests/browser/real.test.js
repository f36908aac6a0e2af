// Against real workers: from the form to a counterexample and its replay, and a push that breaks a kernel.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { MARKUP, photograph, scenario, submit, tabTo, texts } from "./driver.js";

/** @param {import("playwright-core").Page} page @returns {Promise<Job>} */
async function runReplayCommand(page) {
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByText("Copied").waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  return JSON.parse(execFileSync("sh", ["-c", command], { encoding: "utf8" }));
}

scenario("an example goes from the form to its counterexample by keyboard, and replays", async (page) => {
  await page.goto("/");
  await page.getByText("Nothing has been checked").waitFor();
  await tabTo(page.getByRole("link", { name: "Submit an example" }));
  await page.keyboard.press("Enter");
  await tabTo(page.getByLabel("Start from an example"));
  await page.keyboard.type("wrong/halve");
  assert.match(await page.getByLabel("LLVM IR").inputValue(), /sdiv <4 x i16>/);
  assert.match(page.url(), /example=wrong%2Fhalve.ll$/);
  await photograph(page, "submit");
  await page.keyboard.press("Control+Enter");

  assert.deepEqual(await texts(page.locator(".stages .fail")), ["Kernel value"]);
  /** @type {Job} */
  const job = await (await page.request.get(`/v1${new URL(page.url()).pathname}`)).json();
  const example = /** @type {any} */ (job.results[0].counterexample);
  const differing = [0, 1, 2, 3]
    .filter((lane) => example.expected.return[lane] !== example.actual.return[lane])
    .map((lane) => `${lane} ≠ ${example.expected.return[lane]} ${example.actual.return[lane]}`);
  assert.deepEqual(await texts(page.locator(".lane.differs")), differing);
  await page.getByLabel("Left pane", { exact: true }).getByText("ashr").waitFor();
  await page.getByLabel("Right pane", { exact: true }).getByText("tgt:").first().waitFor();
  await photograph(page, "job");

  const again = await runReplayCommand(page);
  assert.deepEqual([again.verdict, again.results[0].counterexample], ["fail", example]);
});

scenario(
  "a replay keeps 64-bit numbers, a case's expectation, and text that a shell would run",
  async (page) => {
    const source = "; '$(false)' `false` \\\n; END\ndefine i64 @f(i64 %x) {\n ret i64 %x\n}";
    const cases = '[{"args": {"x": 9007199254740993}, "expect": {"return": 9007199254740992}}]';
    const job = await submit(
      `{"kernel": {"kind": "llvm", "source": ${JSON.stringify(source)}}, "cases": ${cases}}`,
    );
    await page.goto(`/jobs/${job.id}`);
    const again = await runReplayCommand(page);
    assert.deepEqual(
      [again.verdict, again.results[0].counterexample?.args],
      ["fail", { x: "0x20000000000001" }],
    );
    assert.equal(
      (await (await page.request.get(`/v1/jobs/${again.id}/request`)).json()).kernel.source,
      source,
    );
  },
);

scenario("a generated kind shows its definition and typed buffers, and replays", async (page) => {
  /** @param {string} operation */
  const map = (operation) => ({ kind: "map", inputs: { a: "f32" }, body: [operation, "a", 1] });
  const job = await submit({ kernel: map("fadd"), reference: map("fsub"), passes: "", timing: false });
  await page.goto(`/jobs/${job.id}`);
  assert.equal((await texts(page.locator("[data-name=a] .quiet")))[0], "f32");
  await page.getByLabel("Left pane", { exact: true }).getByText("fadd").waitFor();
  await page.getByLabel("Left pane's file").selectOption("reference");
  await page.getByLabel("Left pane", { exact: true }).getByText("fsub").waitFor();
  await photograph(page, "map");
  assert.equal((await runReplayCommand(page)).verdict, "fail");
});

scenario("a refused request keeps its text and says why", async (page) => {
  await page.goto("/submit");
  for (const [text, message] of [
    ['{"kernel": {"kind": "llvm"}, "trails": 1}', 'did you mean "trials"'],
    ["{", "The request is not JSON"],
  ]) {
    await page.getByLabel("Request (JSON)").fill(text);
    await page.getByRole("button", { name: "Check it" }).click();
    await page.getByRole("alert").getByText(message).waitFor();
    assert.equal(await page.getByLabel("Request (JSON)").inputValue(), text);
  }
  await page.goto("/jobs/none");
  await page.getByRole("alert").getByText("there is no such job").waitFor();
});

scenario("text that looks like markup stays text on every page", async (page) => {
  const tags = { name: MARKUP, repository: MARKUP, branch: MARKUP, labels: { "<b>": MARKUP }, timing: false };
  for (const [commit, operation] of [
    ["c1", "add"],
    [MARKUP, "sub"],
  ]) {
    const source = `; ${MARKUP}
      define i8 @src(i8 %"<i>") {\n %r = add i8 %"<i>", 1\n ret i8 %r\n}
      define i8 @tgt(i8 %"<i>") {\n %r = ${operation} i8 %"<i>", 1\n ret i8 %r\n}`;
    await submit({
      kernel: { kind: "llvm", source, function: "tgt" },
      reference: { kind: "llvm", function: "src" },
      commit,
      ...tags,
    });
  }
  /** @param {string} title */
  const arriveAt = async (title) => {
    await page.getByRole("heading", { level: 1, name: title, exact: true }).waitFor();
    assert.equal(await page.locator("main img, main i").count(), 0);
  };
  await page.goto("/");
  await arriveAt("Overview");
  await page.getByRole("link", { name: MARKUP, exact: true }).first().click();
  await arriveAt(MARKUP);
  assert.deepEqual(await texts(page.locator("h2 .quiet")), [`since ${MARKUP}; it was pass at c1`]);
  await page.locator("h2 a").first().click();
  await arriveAt(`Commit ${MARKUP}`);
  await page.getByText("no longer passes").waitFor();
  await page.getByRole("link", { name: "Its jobs" }).click();
  await arriveAt("Jobs");
  await page.getByRole("link", { name: MARKUP, exact: true }).first().click();
  await page.getByLabel("Left pane", { exact: true }).getByText(MARKUP).waitFor();
  assert.deepEqual(await texts(page.locator(".value code")), ["<i>", "return"]);
  await arriveAt(MARKUP);
});
