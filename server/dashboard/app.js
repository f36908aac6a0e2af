// Every address is a page of its own, so links, history and reloading are the browser's.
import { get, showTrouble } from "./api.js";
import { commitPage } from "./commit.js";
import { fill } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { kernelPage } from "./kernel.js";
import { overviewPage } from "./overview.js";
import { submitPage } from "./submit.js";

/** @type {Record<string, (part: string) => Promise<Child>>} */
const PAGES = {
  "/": overviewPage,
  "/jobs": jobsPage,
  "/jobs/*": jobPage,
  "/kernel": kernelPage,
  "/commits/*": commitPage,
  "/submit": submitPage,
};

for (const link of document.querySelectorAll("nav a"))
  if (link.getAttribute("href") === location.pathname) link.setAttribute("aria-current", "page");

addEventListener("unhandledrejection", (event) => showTrouble(event.reason));

get("/v1/targets").then(({ llvm, machine }) =>
  document.getElementById("host")?.append(`LLVM ${llvm} · ${machine}`),
);

const [, first, part] = location.pathname.split("/");
PAGES[part ? `/${first}/*` : `/${first}`](part).then(
  (page) => fill(/** @type {HTMLElement} */ (document.querySelector("main")), page),
  showTrouble,
);
