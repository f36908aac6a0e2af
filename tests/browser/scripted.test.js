// Against tests/e2e/stand_in_worker.py, for what real workers do not give on demand: slowdowns, waiting jobs.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { MARKUP, photograph, scenario, submit, tabTo, texts } from "./driver.js";

const PASS = { verdict: "pass", evidence: "sampled" };
const FAIL = { verdict: "fail", stage: "codegen", reason: "value" };
const SCOPE = { repository: "example/kernels", branch: "main" };

/** @param {unknown[][]} steps @param {object} fields */
const script = (steps, fields = {}) => ({
  kernel: { kind: "llvm", source: JSON.stringify(steps) },
  ...fields,
});

const commits = Array.from({ length: 12 }, (_, i) => createHash("sha1").update(`${i}`).digest("hex"));

// `dot` slows down at commit 8 and needs more registers; `softmax` breaks on the GPU at commit 10.
for (const [i, commit] of commits.entries())
  for (const name of ["dot", "saxpy", "softmax"]) {
    const changed = name === "dot" && i >= 8;
    const comparison =
      changed && i === 8
        ? { job: "", commit: commits[7], ratio: 1.3, p_value: 1e-6, slower: true }
        : undefined;
    const info = { code_hash: changed ? "bb" : "aa" };
    const cpu = {
      ...PASS,
      info,
      timing: { median_ns: (changed ? 1300 : 1000) + ((i * 37) % 40), comparison },
    };
    const gpu = {
      ...PASS,
      info: { ...info, instructions_per_input: 42, vgprs: changed ? 24 : 16, sgprs: 20 },
    };
    const steps = [
      ["result", cpu],
      ["result", name === "softmax" && i >= 10 ? FAIL : gpu],
    ];
    await submit(script(steps, { name, commit, targets: ["cpu", "amdgpu:gfx942"], ...SCOPE }));
  }

scenario("the overview has each kernel's last result on each target, in either theme", async (page) => {
  await page.goto("/");
  const rows = await texts(page.locator("table").first().locator("tr"));
  assert.deepEqual(rows, [
    "Kernel cpu amdgpu:gfx942",
    "dot pass 1.31 µs pass 42 instr · 24 VGPRs",
    "saxpy pass 1.01 µs pass 42 instr · 16 VGPRs",
    "softmax pass 1.01 µs fail codegen · value",
  ]);
  await photograph(page, "overview");
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  const dark = await background();
  assert.notEqual(dark, light);
  await page.getByRole("button", { name: "light and dark" }).click();
  await page.reload();
  assert.equal(await background(), light);
});

scenario("a chart marks the slowdown, and the keyboard opens its job", async (page) => {
  await page.goto(`/kernel?${new URLSearchParams({ ...SCOPE, name: "dot" })}`);
  assert.deepEqual(await texts(page.locator("figcaption > b")), [
    "Median time",
    "Instructions per input",
    "VGPRs",
    "SGPRs",
  ]);
  assert.deepEqual(await page.locator(".regression").allTextContents(), ["+30.0%"]);
  await photograph(page, "kernel");
  await tabTo(page.getByRole("application", { name: "Median time" }));
  for (const key of ["ArrowLeft", "ArrowLeft", "ArrowLeft", "Enter"]) await page.keyboard.press(key);
  await page.waitForURL(/\/jobs\//);
  await page.getByRole("link", { name: "cpu pass +30.0% slower" }).waitFor();
});

scenario("a commit's page puts what got worse first, and compares with any other", async (page) => {
  await page.goto(`/commits/${commits[10]}?repository=${SCOPE.repository}`);
  assert.match(
    (await texts(page.locator("tbody tr")))[0],
    /^softmax amdgpu:gfx942 fail .* no longer passes$/,
  );
  await page.getByLabel("Compare with").fill(commits[0]);
  await page.keyboard.press("Enter");
  await page.getByText("16 → 24 VGPRs").waitFor();
  await photograph(page, "commit");
  await page.getByLabel("Compare with").fill("unknown");
  await page.keyboard.press("Enter");
  await page.getByText("no results at unknown").waitFor();
  await page.goto(`/commits/${commits[8]}?repository=${SCOPE.repository}`);
  assert.match((await texts(page.locator("tbody tr")))[0], /^dot cpu pass 1.32 µs \+30.0% slower/);
});

scenario("a commit without jobs still shows what the forge was told", async (page) => {
  const run = { state: "error", branch: "fix", pull_request: 7, description: "bad manifest", error: MARKUP };
  await page.route("/v1/commits/abc/runs*", (route) => route.fulfill({ json: { runs: [run] } }));
  await page.goto(`/commits/abc?repository=${SCOPE.repository}`);
  assert.deepEqual(await texts(page.locator(".message")), [
    `error bad manifest pull request 7, from fix ${MARKUP}`,
  ]);
});

scenario("the list filters by its address, and follows jobs without losing the keyboard", async (page) => {
  await page.goto("/jobs");
  await page.getByLabel("Verdict").selectOption("fail");
  await photograph(page, "jobs");
  await page.getByLabel("Name").fill("softmax");
  await page.keyboard.press("Enter");
  await page.waitForURL("/jobs?name=softmax&verdict=fail");
  assert.equal((await texts(page.locator("tbody tr"))).length, 2);

  await page.goto("/jobs");
  await tabTo(page.getByRole("link", { name: "softmax" }).first());
  const waiting = await submit(script([["gate"]], { name: "waiting" }), 0);
  await page.getByRole("row", { name: "running waiting" }).waitFor();
  assert.equal(await page.evaluate(() => document.activeElement?.textContent), "softmax");
  await page.goto(`/jobs/${waiting.id}`);
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByText("This job is cancelled").waitFor();
});

scenario("a buffer's lanes are marked only where the reference binds them", async (page) => {
  /** 4-bit lanes from 200 on. @param {string} hex */
  const out = (hex) => ({ out: { hex: "00".repeat(100) + hex } });
  const counterexample = {
    args: { a: { hex: "0000803f" } },
    expected: out("214365"),
    actual: out("f15ff5"),
    unspecified: out("001000"),
    expected_poison: out("0000f0"),
    actual_poison: out("00000f"),
    first_difference: { name: "out", index: 201, bits: 4 },
  };
  const job = await submit(
    script([["result", { ...FAIL, counterexample }]], { args: { a: { type: "f32", count: 1 } } }),
  );
  await page.goto(`/jobs/${job.id}`);
  assert.deepEqual(await texts(page.locator(".lane.differs")), [
    "201 ≠ 0x2 0xf",
    "202 ≠ 0x3 0xf",
    "204 ≠ 0x5 poison",
  ]);
  assert.deepEqual(await texts(page.locator(".lane.free")), ["203 0x4 0x5", "205 poison 0xf"]);
  assert.deepEqual(await texts(page.locator("[data-name=a] .lane")), ["0x3f800000 (1)"]);
  await photograph(page, "buffer");
  await page.getByRole("button", { name: "Earlier lanes" }).click();
  await page.getByText("128 to 191 of 206").waitFor();
});

scenario("a job shows its proof, the ways never taken, and a guilty pass's IR", async (page) => {
  const coverage = { ways: 4, taken: 3, steered_inputs: 1, never_taken: [MARKUP] };
  const proved = { ...PASS, evidence: "proved", proof: "it refines", coverage, unchecked: ["lowering"] };
  const files = ["before-pass.ll", "after-pass.ll", "kernel.s"].map((name) => ["artifact", name, name]);
  const steps = [["result", proved], ...files, ["result", { ...FAIL, stage: "optimizer", pass: "gvn" }]];
  const job = await submit(script(steps, { targets: ["cpu", "amdgpu:gfx942"] }));
  await page.goto(`/jobs/${job.id}`);
  assert.deepEqual(await texts(page.locator(".stages .fail")), ["Optimiser value in gvn"]);
  await page.getByLabel("Left pane", { exact: true }).getByText("before").waitFor();
  await page.getByLabel("Right pane", { exact: true }).getByText("after").waitFor();
  await page.getByRole("link", { name: "cpu pass" }).click();
  assert.deepEqual(await texts(page.locator(".reach")), [
    `solver it refines ways taken 3 of 4 inputs steered by the solver 1 Never taken: ${MARKUP}`,
  ]);
  assert.deepEqual(await texts(page.locator(".stages .inconclusive")), ["Lowering unchecked"]);
  await page.getByText("proved", { exact: true }).waitFor();
  await photograph(page, "proof");
});

scenario("each version of LLVM has its own result and files", async (page) => {
  const job = await submit(script([["program", "kernel.s"]], { name: "versions", llvm: ["19", "21"] }));
  await page.goto("/jobs?name=versions");
  await page.getByRole("link", { name: "cpu, LLVM 21: pass" }).click();
  assert.deepEqual(await texts(page.locator(".tabs a")), ["cpu, LLVM 19 pass", "cpu, LLVM 21 pass"]);
  await page.getByLabel("Right pane", { exact: true }).getByText("assay-worker-21").waitFor();
  await page.getByText("21.1.2").waitFor();
  await page.getByLabel("Replay command").getByText('"llvm": "21"').waitFor();
  await page.goto(`/jobs/${job.id}`);
  await page.getByLabel("Right pane", { exact: true }).getByText("assay-worker-19").waitFor();
});

scenario("Reduce leads to the report and the reduced IR, or says why it may not", async (page) => {
  const job = await submit(script([["result", FAIL]], { llvm: "19" }));
  const error = { code: "forbidden", message: "this token may only read", path: "" };
  await page.route("**/reduce?*", (route) => route.fulfill({ status: 403, json: { error } }), { times: 1 });
  await page.goto(`/jobs/${job.id}`);
  await page.getByRole("button", { name: "Reduce" }).click();
  await page.getByRole("alert").getByText("Not allowed: this token may only read").waitFor();
  await page.getByRole("button", { name: "Reduce" }).click();
  await page.waitForURL((address) => !address.pathname.endsWith(job.id));
  const asked = await (await page.request.get(`/v1${new URL(page.url()).pathname}/request`)).json();
  assert.equal(asked.reduce, true);

  const reduction = { instructions_before: 200, instructions: 3, command: MARKUP, finished: true };
  const files = ["report.md", "reduced.ll"].map((name) => ["artifact", name, `${name} ${MARKUP}`]);
  await page.goto(`/jobs/${(await submit(script([...files, ["result", { ...FAIL, reduction }]]))).id}`);
  await page.getByText("200 instructions to 3").waitFor();
  await page.getByLabel("Report", { exact: true }).getByText(`report.md ${MARKUP}`).waitFor();
  await page.getByLabel("Reduced IR", { exact: true }).getByText(`reduced.ll ${MARKUP}`).waitFor();
  assert.equal(await page.getByRole("button", { name: "Reduce" }).count(), 0);
  await photograph(page, "reduction");
});
