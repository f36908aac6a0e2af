"""`assay fuzz`, and the faults of LLVM that it has found."""

import json
import re
import subprocess

import pytest
from harness import ROOT


@pytest.fixture
def assay(build, tmp_path):
    return lambda *words: subprocess.run(
        [build / "assay", *words], cwd=tmp_path, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "target, kernels", [("cpu:x86-64", 150), ("amdgpu:gfx942", 60), ("amdgpu:gfx1100", 60)]
)
def test_random_kernels_pass(assay, tmp_path, llvm, target, kernels):
    if llvm != 22:
        pytest.skip("these seeds are known to meet no fault of LLVM 22")
    run = assay("fuzz", "--target", target, "--kernels", str(kernels), "--seed", "1")
    assert (run.returncode, run.stdout) == (0, f"{kernels} kernels on {target} from seed 1: {kernels} pass\n")
    assert not list(tmp_path.iterdir())


def test_a_finding_is_a_request_that_its_seed_gives_again(assay, tmp_path):
    """Code for this GPU compiles but cannot run, so every kernel is a finding."""
    run = assay("fuzz", "--target", "amdgpu:gfx900", "--kernels", "3", "--seed", "7")
    assert run.returncode == 2 and run.stdout.endswith("from seed 7: 3 unsupported\n")
    assay("fuzz", "--target", "amdgpu:gfx900", "--kernels", "1", "--seed", "9", "--findings", "again")
    (again,) = (tmp_path / "again").iterdir()
    assert again.read_text() == (tmp_path / "findings" / again.name).read_text()
    assert (
        len({json.loads(path.read_text())["kernel"]["source"] for path in (tmp_path / "findings").iterdir()})
        == 3
    )
    assert assay("check", again, "--target", "cpu:x86-64").returncode == 0


def test_minutes_end_the_run(assay):
    last = assay("fuzz", "--target", "cpu:x86-64", "--minutes", "0.01", "--seed", "1").stdout.splitlines()[-1]
    assert re.match(r"\d+ kernels on cpu:x86-64 from seed 1", last)


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("", "--kernels"),
        ("--kernels 9 --target amdgpu:gfx1", "gfx1"),
        ("--kernels -1", "--kernels"),
        ("--kernels 1 --seed x", "--seed"),
        ("--kernels 9 --target cpv", "expected a target"),
    ],
)
def test_refusals(assay, tmp_path, words, complaint):
    run = assay("fuzz", *words.split())
    assert (run.returncode, run.stdout) == (2, "") and complaint in run.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/llvm-faults").glob("*.ll")), ids=lambda path: path.stem
)
def test_known_faults_are_found(service, start_service, llvm, path):
    source = path.read_text()
    version, target, passes = re.match(r"; LLVM (\d+) on (\S+)(?: with )?(.*)", source).groups()
    verdict = re.search(r"the verdict is `(\w+)`", source)
    if "compile_seconds" in source:
        service = start_service("--workers", "1", "--limit", "compile_seconds=2")
    request = {
        "kernel": {"kind": "llvm", "source": source},
        "targets": [target],
        "passes": passes,
        "seed": "1",
    }
    result = service.check(request)["results"][0]
    if int(version) != llvm or (result["verdict"] == "unsupported" and target == "cpu:znver4"):
        pytest.skip(f"it needs LLVM {version} and {target}")
    if verdict:
        assert result["verdict"] == verdict[1] and re.search(
            "cannot compile|generating code", result["message"]
        )
    else:
        stage = "optimizer" if path.stem.startswith("optimizer") else "codegen"
        assert (result["verdict"], result.get("stage")) == ("fail", stage), result
