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
    """Code for this GPU compiles but cannot run, so every kernel is the same finding."""
    run = assay("fuzz", "--target", "amdgpu:gfx900", "--kernels", "3", "--seed", "7", "--jobs", "1")
    assert run.returncode == 2 and run.stdout.endswith("from seed 7: 3 unsupported\n")
    assay("fuzz", "--target", "amdgpu:gfx900", "--kernels", "1", "--seed", "9", "--findings", "again")
    [again], [finding] = tmp_path.glob("again/*/request.json"), tmp_path.glob("findings/*")
    assert again.read_text() == (finding / "duplicates/fuzz-9.json").read_text()
    assert len({json.loads(path.read_text())["kernel"]["source"] for path in finding.rglob("*.json")}) == 3
    assert assay("check", again, "--target", "cpu:x86-64").returncode == 0


def fuzz_with(stand_in, outcomes, kernels):
    """The worker gives each seed its outcome, a result and a signature, and passes the others."""
    plan = {}
    for seed, (fields, signature) in outcomes.items():
        result = {"verdict": "fail", "executor": "native", "stage": "codegen", "reason": "value", **fields}
        reduction = {"instructions": 1, "signature": signature} if signature else {"message": "too odd"}
        files = [["artifact", name, f"of {seed}"] for name in ("reduced.ll", "report.md")]
        plan[f"fuzz-{seed}", False] = [["result", result]]
        plan[f"fuzz-{seed}", True] = [*files, ["result", {**result, "reduction": reduction}]]
    scripted, text = 'json.loads(self.request["kernel"]["source"])', stand_in.worker.read_text()
    assert scripted in text
    planned = f'{plan}.get((self.request["name"], "reduce" in self.request), [])'
    stand_in.worker.write_text(text.replace(scripted, planned))
    command = [stand_in.program, "fuzz", f"--kernels={kernels}", "--seed=1", "--jobs=1"]
    return subprocess.run(command, cwd=stand_in.folder, capture_output=True, text=True)


def test_failures_are_told_apart_by_pass_or_by_signature(stand_in):
    gvn, licm = ({"stage": "optimizer", "pass": name} for name in ("gvn", "licm"))
    outcomes = [(gvn, "a"), (gvn, "b"), (licm, "a"), ({}, "this"), ({}, "that"), ({}, "this"), ({}, None)]
    run = fuzz_with(stand_in, dict(enumerate(outcomes, 1)), 8)
    assert run.returncode == 1 and run.stdout.endswith("1 pass, 7 fail\n"), run.stdout + run.stderr
    assert re.findall(r"(?m)^ +(\d)  findings/(?:fuzz-(\d)|unreduced)\S* .* (\w+)$", run.stdout) == [
        ("2", "1", "gvn"),
        ("1", "3", "licm"),
        ("2", "4", "this"),
        ("1", "5", "that"),
        ("1", "", "apart"),
    ]
    findings = stand_in.folder / "findings"
    assert sorted(path.read_text() for path in findings.glob("*/report.md")) == [f"of {n}" for n in "1345"]
    assert sorted(path.name for path in findings.glob("*/duplicates/*")) == ["fuzz-2.json", "fuzz-6.json"]
    assert [path.name[:6] for path in findings.glob("unreduced/*")] == ["fuzz-7"]
    assert stand_in.events("job").count("fuzz-2") == 1


def test_a_likely_duplicate_is_reduced_last(stand_in):
    """Every kernel has a `ret`, so after the first only the pass's failure may be new."""
    outcomes = {1: ({}, "ret"), 2: ({}, "ret"), 3: ({"stage": "optimizer", "pass": "gvn"}, "a")}
    fuzz_with(stand_in, outcomes, 3)
    assert stand_in.events("job")[3:5] == ["fuzz-1", "fuzz-3"]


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
        ("--kernels 9 --llvm 3", "LLVM 3"),
        ("--kernels 9 more", "more"),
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
