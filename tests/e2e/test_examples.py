"""Every example has the verdict that its folder and its comment promise."""

import json
import os
import re
import select
import shlex
import signal
import subprocess
import urllib.request

import pytest
from command import Check
from harness import PATIENCE, ROOT

REASONS = {"halve.ll": "value", "negate.ll": "poison", "prefix_sum.c": "value", "third.ll": "value"}


def test_the_right_examples_pass(build):
    files = sorted((ROOT / "examples/right").iterdir())
    run = Check(build, ROOT).run("--json", *files)
    assert [job["verdict"] for job in json.loads(run.stdout)["jobs"]] == ["pass"] * len(files)
    assert run.returncode == 0


def test_the_wrong_examples_fail_in_the_kernel(build):
    found = {}
    for path in (ROOT / "examples/wrong").iterdir():
        quoted = re.search(r"assay check (.*?)\*/", path.read_text(), re.DOTALL)
        arguments = shlex.split(quoted[1].replace("\n *", "")) if quoted else [path]
        [job] = Check(build, ROOT).jobs(*arguments)
        assert (job["verdict"], job["results"][0]["stage"]) == ("fail", "kernel"), job
        found[path.name] = job["results"][0]["reason"]
    assert found == REASONS


def test_the_projects_own_manifest_passes(build):
    run = Check(build, ROOT).run()
    assert run.returncode == 0, run.stdout
    assert run.stdout.endswith(f"\n{len(list(ROOT.glob('examples/right/*.ll'))) + 1} pass\n")


def test_make_runs_script_shows_verdicts_and_keeps_serving(build, tmp_path):
    command = ["scripts/serve-examples.sh", build / "assay", "--listen=127.0.0.1:0", "--db", tmp_path / "db"]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, bufsize=0, start_new_session=True
    ) as run:
        try:
            shown = ""
            while "Ctrl-C" not in shown:
                assert select.select([run.stdout], [], [], PATIENCE)[0] and (more := run.stdout.readline())
                shown += more.decode()
            assert re.search(r"^3 fail, \d+ pass$", shown, re.MULTILINE), shown
            url = re.search(r"Serving on (\S+)", shown)[1]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert len(json.load(direct.open(f"{url}/v1/jobs?verdict=fail"))["jobs"]) == 3
        finally:
            os.killpg(run.pid, signal.SIGTERM)


def documented(path):
    """The options that docs/cli.md gives for this file."""
    quoted = re.search(rf"assay check {path} (.*?)```", (ROOT / "docs/cli.md").read_text(), re.DOTALL)
    return shlex.split(quoted[1].replace("\\\n", ""))


@pytest.mark.parametrize(
    "path, sound, faulty, targets",
    [
        ("examples/gpu/sum.hip", "step > 0", "step > 1", ["gfx942", "gfx1100"]),
        # The scale is wrong only from a lane's second word on, and so only in long rows.
        ("examples/gpu/gemv_int4.hip", "words + word) /", "words + lane) /", ["gfx942"]),
        # Only one byte of the tail is read.
        ("examples/checksum/crc32.c", "while (length--)", "if (length)", ["cpu"]),
    ],
)
def test_a_documented_job_passes_and_a_slip_in_it_fails(build, tmp_path, path, sound, faulty, targets):
    right, wrong = ROOT / path, tmp_path / os.path.basename(path)
    wrong.write_text(right.read_text().replace(sound, faulty))
    options = ["--prove=false", *(f"--target={target}" for target in targets)]
    jobs = Check(build, ROOT).jobs(right, wrong, *documented(path), *options)
    found = [(job["verdict"], job["results"][0].get("stage")) for job in jobs]
    assert found == [("pass", None)] * len(targets) + [("fail", "kernel")] * len(targets), jobs
