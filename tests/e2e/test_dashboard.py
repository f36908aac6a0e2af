"""The dashboard's files, and the Playwright tests of tests/browser/."""

import json
import os
import shutil
import subprocess
import urllib.request

import pytest
from harness import PATIENCE, ROOT


def drive(test_file, service):
    chromium = shutil.which(os.environ.get("ASSAY_CHROMIUM", "chromium"))
    if not (chromium and shutil.which("node") and (ROOT / "node_modules/playwright-core").is_dir()):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs Chromium, Node.js and playwright-core: run `make browser-tools`")
    run = subprocess.run(
        ["node", ROOT / "tests/browser" / test_file],
        env={**os.environ, "ASSAY_URL": service.url, "ASSAY_CHROMIUM": chromium},
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
    )
    assert run.returncode == 0, run.stdout + run.stderr


def test_pages_with_real_workers(start_service):
    drive("real.test.js", start_service("--workers", "2"))


def test_pages_with_scripted_results(stand_in):
    for major in 19, 21:
        stand_in.add_version(major)
    drive("scripted.test.js", stand_in.serve())


def test_a_page_forbids_outside_requests_and_ignores_unknown_parameters(scripted):
    with urllib.request.urlopen(f"{scripted.url}/commits/abc?utm_source=forge") as page:
        assert page.headers.get_content_type() == "text/html"
        policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';") and "unsafe" not in policy
    assert scripted.call("GET", "/assets/missing.js").status == 404


def test_every_example_in_ir_or_json_is_offered(scripted):
    examples = scripted.get("/v1/examples").json["examples"]
    offered = {example["name"].split(": ")[0] for example in examples}
    for path in (ROOT / "examples").rglob("*"):
        is_request = path.suffix == ".json" and "kind" not in json.loads(path.read_text())  # not a bare plan
        if is_request or (path.suffix == ".ll" and "@tgt(" in path.read_text()):
            assert str(path.relative_to(ROOT / "examples")) in offered
    assert examples and not any("path" in json.loads(example["request"])["kernel"] for example in examples)
