"""Runs each C unit test, so that the whole suite has one closing count."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("name", sorted(source.stem for source in (ROOT / "tests/unit").glob("*.c")))
def test_unit(build, name):
    run = subprocess.run([build / "tests" / name], cwd=ROOT, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-4000:] + run.stderr[-4000:]
    assert "\nok " in run.stdout, "it ran no test"
