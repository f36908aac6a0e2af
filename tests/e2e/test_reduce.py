"""`"reduce": true`: small reproducers for plain opt and llc, and an llvm-reduce that is kept in bounds."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, eventually
from kernels import alone, buffer, function, pair
from reproducers import assert_tools_show_it, buried, known_fault

ROUNDED_TWICE = "x86-bfloat-from-integer"


def reduced(service, request):
    """The job, whose verdict must be the one that the request has without reducing."""
    plain, job = service.check(request), service.check({**request, "reduce": True})
    for before, after in zip(plain["results"], job["results"], strict=True):
        for field in ("verdict", "stage", "reason", "pass", "counterexample"):
            assert before.get(field) == after.get(field)
    return job


def summary(job):
    reduction = job["results"][0]["reduction"]
    assert reduction.get("finished"), reduction
    return reduction


def report(service, job):
    return service.artifact(job, job["targets"][0], "report.md").decode()


def test_a_buried_fault_of_the_back_end(service):
    job = reduced(service, buried(service, known_fault(ROUNDED_TWICE, passes="default<O1>"), 6))
    reduction = summary(job)
    assert reduction["instructions_before"] > 15 and reduction["instructions"] <= 5
    assert reduction["command"].startswith("llc ") and "uitofp" in reduction["signature"].split()
    assert_tools_show_it(service, job)
    for part in (
        job["llvm"],
        "cpu:x86-64",
        reduction["command"],
        "uitofp",
        "## Input",
        "## Expected",
        "## Actual",
    ):
        assert part in report(service, job)


def test_a_fault_of_the_optimiser_needs_only_its_pass(service):
    job = reduced(service, known_fault("optimizer-lane-of-loaded-vector"))
    assert summary(job)["command"].startswith("opt -S -passes='vector-combine' ")
    assert_tools_show_it(service, job)
    before, after = report(service, job).split("## Before the pass")[1].split("## After the pass")
    assert "extractelement" in before and "getelementptr" in after and "extractelement" not in after


@pytest.mark.parametrize("name", ["optimizer-narrowed-through-bitcast", "amdgpu-crash-copy"])
def test_a_crash(service, name):
    request = known_fault(name)
    if service.check(request)["results"][0].get("reason") != "compiler_crash":
        pytest.skip("this LLVM does not crash on it")
    job = reduced(service, request)
    assert summary(job)["instructions"] <= 4
    assert_tools_show_it(service, job)


def test_a_fault_that_needs_uniform_arguments_comes_with_its_caller(service):
    request = known_fault("amdgpu-uniform-or-not", trials=256)
    if "uniform" not in service.check(request)["results"][0].get("message", ""):
        pytest.skip("this LLVM compiles it correctly")
    job = reduced(service, request)
    assert b"@assay_uniform_entry" in service.artifact(job, job["targets"][0], "reduced.ll")
    assert "emulator, not on a GPU" in report(service, job)
    assert_tools_show_it(service, job)


def test_a_gpu_kernel_with_buffers_by_position(service):
    body = (
        "%a = load i32, ptr addrspace(1) %1; %r = uitofp i32 %a to bfloat"
        "; store bfloat %r, ptr addrspace(1) %3; store i8 %0, ptr addrspace(1) %4; ret void"
    )
    pointers = "ptr addrspace(1) %1, i32 %2, ptr addrspace(1) %3, ptr addrspace(1) %4"
    arguments = {
        "1": buffer("i32", "%2", values=[16842753]),
        "2": {"range": [1, 3]},
        "3": buffer("bf16", "%2", "out"),
        "4": buffer("i8", 1, "out"),
    }
    launch = {"grid": "min(%2, 1)", "block": 1}
    request = alone(f"amdgpu_kernel void @(i8 %0, {pointers})", body, args=arguments, launch=launch, seed="1")
    job = reduced(service, {**request, "targets": ["amdgpu:gfx942"], "passes": ""})
    assert summary(job)["instructions"] <= 4
    assert b"store i8" not in service.artifact(job, "amdgpu:gfx942", "reduced.ll")
    assert "grid = [1,1,1]" in report(service, job)


def test_a_generated_kernel(service):
    kernel = {"kind": "map", "inputs": {"a": "i32"}, "body": ["uitofp", "bf16", "a"]}
    request = {"kernel": kernel, "targets": ["cpu:x86-64"], "args": {"a": {"values": [16842753]}}}
    reduction = summary(reduced(service, {**request, "seed": "1", "timing": False}))
    assert reduction["instructions"] <= 10 < reduction["instructions_before"]


def test_only_faults_of_llvm_are_reduced(service):
    wrong = reduced(service, pair("i8 @(i8 %a)", "ret i8 %a", "ret i8 0", seed="1"))
    assert list(wrong["results"][0]["reduction"]) == ["message"]
    assert "not in LLVM" in wrong["results"][0]["reduction"]["message"]
    assert "reduced.ll" not in wrong["artifacts"]["cpu"]
    assert "reduction" not in reduced(service, alone("i8 @(i8 %a)", "ret i8 %a"))["results"][0]


class StandInTool:
    """A service that finds stand_in_reducer.c in llvm-reduce's place, and has `tmp` for temporary files."""

    def __init__(self, folder, llvm, monkeypatch, start_service):
        self.tmp, self.program = folder / "tmp", folder / f"llvm-reduce-{llvm}"
        self.monkeypatch, self.start_service = monkeypatch, start_service
        self.tmp.mkdir()

    def compile(self, *flags):
        subprocess.run(["gcc", *flags, ROOT / "tests/e2e/stand_in_reducer.c", "-o", self.program], check=True)
        return self

    def serve(self, *options):
        self.monkeypatch.setenv("TMPDIR", str(self.tmp))
        self.monkeypatch.setenv("PATH", str(self.program.parent))
        return self.start_service("--workers", "1", *options)

    def waiting(self):
        """Its process id and its folder, once it waits."""
        (sign,) = eventually(lambda: list(self.tmp.glob("*/waiting.*")))
        assert sign.parent.stat().st_mode & 0o777 == 0o700
        return int(sign.suffix[1:]), sign.parent


@pytest.fixture
def tool(tmp_path, llvm, monkeypatch, start_service):
    return StandInTool(tmp_path, llvm, monkeypatch, start_service)


def test_running_out_of_time_keeps_every_verdict_and_the_best_so_far(tool):
    service = tool.compile().serve("--limit", "job_seconds=8")
    job = service.check(known_fault(ROUNDED_TWICE, reduce=True, targets=["cpu:x86-64", "cpu:unknown"]))
    first, second = job["results"]
    assert (first["verdict"], second["verdict"]) == ("fail", "unsupported")
    assert (first["reduction"]["finished"], first["reduction"]["instructions"]) == (False, 3)
    assert "%r = uitofp i32 %t" in report(service, job)
    assert not list(tool.tmp.glob("assay-reduce-*"))


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def assert_gone(pid, folder):
    eventually(lambda: not folder.exists() and not Path(f"/proc/{pid}").exists())


def test_nothing_is_left_after_a_killed_worker_or_after_cancelling(tool):
    service = tool.compile().serve()
    job = service.submit(known_fault(ROUNDED_TWICE, reduce=True))
    pid, folder = tool.waiting()
    worker = parent_of(parent_of(pid))
    assert parent_of(worker) == service.process.pid
    os.kill(worker, signal.SIGKILL)
    assert_gone(pid, folder)
    pid, folder = tool.waiting()
    worker = parent_of(parent_of(pid))
    service.call("DELETE", f"/v1/jobs/{job['id']}")
    assert_gone(pid, folder)
    assert service.job(job, wait=60)["state"] == "cancelled"
    assert service.check(alone("i8 @(i8 %a)", "ret i8 %a"))["verdict"] == "pass"
    assert parent_of(worker) == service.process.pid


def test_the_tool_has_only_its_own_folder_and_limited_memory(tool, tmp_path):
    outside = tmp_path / "outside.ll"
    body = "%t = or i32 %a, 16842752; %r = uitofp i32 %t to bfloat; ret bfloat %r"
    outside.write_text(function("kernel", "bfloat @(i32 %a)", body))
    job = tool.compile(f'-DOUTSIDE="{outside}"').serve().check(known_fault(ROUNDED_TWICE, reduce=True))
    assert summary(job)["instructions"] == summary(job)["instructions_before"]


def test_a_missing_tool_is_named(tool):
    (result,) = tool.serve().check(known_fault(ROUNDED_TWICE, reduce=True))["results"]
    assert result["verdict"] == "fail"
    assert result["reduction"]["message"].startswith(f"{tool.program.name} is not installed")
