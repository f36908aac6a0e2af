"""Keeps the harnesses of tests/fuzzers working: each takes its seeds, and survives its past findings."""

import runpy
import subprocess

import pytest
from harness import ROOT

FUZZERS = ROOT / "tests/fuzzers"


@pytest.fixture(scope="module")
def seeds(service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    runpy.run_path(str(FUZZERS / "seeds.py"))["write"](service, folder, compiled=2, gpus=["amdgpu:gfx942"])
    return folder


def accepted(build, harness, files):
    run = subprocess.run([build / "fuzzers" / harness, *files], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-4000:]
    return int(run.stdout.split()[0])


@pytest.mark.parametrize("harness", sorted({path.stem for path in FUZZERS.glob("*.c")} - {"replay"}))
def test_most_seeds_are_accepted(build, seeds, harness):
    files = list((seeds / harness).iterdir())
    assert accepted(build, harness, files) > len(files) / 2


@pytest.mark.parametrize("file", sorted(FUZZERS.glob("findings/*/*")), ids=lambda file: file.name)
def test_a_past_finding_is_refused(build, file):
    assert accepted(build, file.parent.name, [file]) == 0
