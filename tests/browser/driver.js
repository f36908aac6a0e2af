// tests/e2e/test_dashboard.py starts the service and names it, and the browser, in the environment.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const { ASSAY_URL = "", ASSAY_CHROMIUM, ASSAY_SCREENSHOTS } = process.env;
const browser = await chromium.launch({ executablePath: ASSAY_CHROMIUM });
after(() => browser.close());

/** Text that would run, or fetch something, if a page took it for markup. */
export const MARKUP = `<img src=/taken-for-markup onerror=alert(1)>"'&amp;`;

/** @param {object | string} request @returns {Promise<Job>} */
export async function submit(request, wait = 120) {
  const body = typeof request === "string" ? request : JSON.stringify(request);
  const answer = await (await fetch(`${ASSAY_URL}/v1/jobs?wait=${wait}`, { method: "POST", body })).json();
  assert.ok(answer.id, JSON.stringify(answer));
  return answer;
}

/** A test with a fresh page. It also fails on a script error, a breach of the page's policy, an outside
 * request, or MARKUP taken for markup.
 * @param {string} name @param {(page: import("playwright-core").Page) => Promise<void>} steps */
export const scenario = (name, steps) =>
  test(name, async () => {
    const page = await browser.newPage({
      baseURL: ASSAY_URL,
      viewport: { width: 1280, height: 800 },
      permissions: ["clipboard-read", "clipboard-write"],
    });
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(`${error.stack}`));
    page.on("console", (message) => {
      if (message.type() === "error" && !/status of 40[034]/.test(message.text()))
        faults.push(message.text());
    });
    page.on("request", (request) => {
      if (!request.url().startsWith(`${ASSAY_URL}/`) || request.url().endsWith("/taken-for-markup"))
        faults.push(request.url());
    });
    try {
      await steps(page);
    } finally {
      await page.close();
      assert.deepEqual(faults, []);
    }
  });

/** Saves the page in light and dark, if a folder is named. @param {import("playwright-core").Page} page @param {string} name */
export async function photograph(page, name) {
  if (!ASSAY_SCREENSHOTS) return;
  await page.waitForTimeout(300);
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${ASSAY_SCREENSHOTS}/${name}-${colorScheme}.png`, fullPage: true });
  }
}

/** The text of each match, once there is one. @param {import("playwright-core").Locator} matches */
export async function texts(matches) {
  await matches.first().waitFor();
  return (await matches.allInnerTexts()).map((text) => text.trim().replace(/\s+/g, " "));
}

/** Presses Tab until the keyboard is on the element. @param {import("playwright-core").Locator} element */
export async function tabTo(element) {
  for (let presses = 0; !(await element.evaluate((node) => node === document.activeElement)); presses++) {
    assert.ok(presses < 60, "Tab never reaches it");
    await element.page().keyboard.press("Tab");
  }
}
