"""Real GPUs: HIP through its stand-in, and an NVIDIA GPU where the host has one."""

import ctypes
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import Service, eventually
from kernels import alone, buffer, loop, pair, result_of

ADD = ("i32 @(i32 %a, i32 %b)", "%r = add i32 %a, %b; ret i32 %r")


@dataclass
class Make:
    """How one make of GPU spells things."""

    convention: str
    item: str
    barrier: str
    copy: str
    registers: str


AMD = Make("amdgpu_kernel", "llvm.amdgcn.workitem.id.x", "llvm.amdgcn.s.barrier", "v_mov_b32 $0, $1", "=v,v")
NVIDIA = Make(
    "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x", "llvm.nvvm.barrier0", "mov.u32 $0, $1\\3B", "=r,r"
)


@dataclass
class Gpu:
    service: Service
    target: str
    make: Make

    def check(self, request):
        result = result_of(
            self.service, {"targets": [self.target], "prove": False, "trials": 1024, **request}
        )
        assert result["executor"] == "device", result
        return result

    def passes(self, request):
        result = self.check(request)
        assert result["verdict"] == "pass", result
        return result

    def hidden(self, value):
        """A copy that the oracle cannot follow, so that only the machine code can show a fault."""
        return f'call i32 asm "{self.make.copy}", "{self.make.registers}"(i32 {value})'

    def fails_at_77(self, deed, reason):
        """The identity, but for one input among many."""
        body = f"%h = {self.hidden('%a')}; %c = icmp eq i32 %h, 77; br i1 %c, label %bad, label %x"
        result = self.check(pair("i32 @(i32 %a)", "ret i32 %a", f"{body}; bad:; {deed}; x:; ret i32 %a"))
        assert (result["verdict"], result.get("stage"), result.get("reason")) == (
            "fail",
            "codegen",
            reason,
        ), result
        assert result["counterexample"]["args"] == {"a": "0x4d"}
        self.passes(alone(*ADD))


def serve(build, folder, **variables):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, str(value))
        return Service(build / "assay", folder / "assay.db", "--workers", "1")


@pytest.fixture(scope="module")
def hip(build, tmp_path_factory):
    with serve(build, tmp_path_factory.mktemp("hip"), ASSAY_HIP_LIBRARY=build / "tests/hip.so") as service:
        yield Gpu(service, "amdgpu:gfx942", AMD)


@pytest.fixture(scope="module")
def nvidia(build, tmp_path_factory):
    if not Path("/dev/nvidiactl").exists():
        pytest.skip("this host has no NVIDIA GPU")
    with serve(build, tmp_path_factory.mktemp("nvidia")) as service:
        yield Gpu(service, "nvptx:" + service.get("/v1/targets").json["devices"][-1]["model"], NVIDIA)


@pytest.fixture(params=["hip", "nvidia"])
def gpu(request):
    return request.getfixturevalue(request.param)


def launchers(service):
    """The launcher's first process, then its engines."""
    listing = subprocess.check_output(["ps", "-eo", "pid,ppid,stat,comm", "--sort=start_time"], text=True)
    rows = [row.split() for row in listing.splitlines()[1:]]
    family = [str(service.process.pid)]
    for _ in range(3):
        family += [row[0] for row in rows if row[1] in family and row[0] not in family and row[2][0] != "Z"]
    names = {row[0]: row[3] for row in rows}
    return [int(pid) for pid in family if names[pid] == "assay-launcher"]


def test_the_device_is_listed_and_other_models_are_emulated(hip):
    hello = hip.service.get("/v1/targets").json
    assert {"model": "gfx942", "name": "Stand-in", "compute_units": 7, "wave_size": 64} in hello["devices"]
    executors = {entry["target"]: entry["executor"] for entry in hello["targets"]}
    assert (executors["amdgpu:gfx942"], executors["amdgpu:gfx1100"]) == ("device", "emulator")


def test_the_planner_knows_the_device(hip):
    kernel = {"kind": "map", "inputs": {"a": "i32"}, "body": ["add", "a", 1]}
    result = hip.passes({"kernel": kernel, "timing": False, "trials": 16, "args": {"n": {"range": [0, 500]}}})
    assert result["info"]["planner"]["compute_units"] == 7


def test_a_case_has_the_devices_output(gpu):
    result = gpu.passes(alone(*ADD, cases=[{"args": {"a": 40, "b": 2}}]))
    assert result["cases"][0]["outputs"] == {"return": "0x2a"}


@pytest.mark.parametrize("vector", ["<3 x i5>", "<16 x i4>"])
def test_vectors_of_odd_lanes(gpu, vector):
    gpu.passes(alone(f"{vector} @({vector} %a, {vector} %b)", f"%r = mul {vector} %a, %b; ret {vector} %r"))


def test_a_wrong_value(gpu):
    gpu.fails_at_77("ret i32 0", "value")


def test_a_wild_store(gpu):
    gpu.fails_at_77(
        "%p = inttoptr i32 %h to ptr addrspace(1); store i8 1, ptr addrspace(1) %p; br label %x", "memory"
    )


def test_a_trap(gpu):
    gpu.fails_at_77("call void @llvm.trap(); unreachable", "trap")


def test_a_hang(gpu):
    gpu.fails_at_77('call void asm sideeffect "", ""(); br label %bad', "hang")


def test_a_store_just_past_a_buffer(gpu):
    body = f"%i = {gpu.hidden(4)}; %q = getelementptr i8, ptr %p, i32 %i; store i8 0, ptr %q; ret void"
    result = gpu.check(pair("void @(ptr %p)", "ret void", body, args={"p": buffer("i8", 4, "inout")}))
    assert result["reason"] == "memory" and "offset 4 of p" in result["message"], result


@pytest.mark.parametrize("linkage", ["internal", "private", ""])
def test_globals_are_reset_for_each_input(gpu, linkage):
    body = "%s = load volatile i32, ptr @the.sum; %t = add i32 %s, %a"
    body += "; store volatile i32 %t, ptr @the.sum; ret i32 %t"
    gpu.passes(alone("i32 @(i32 %a)", body, f"@the.sum = {linkage} global i32 5", trials=300))


def test_a_kernel_with_shared_memory_and_a_barrier(gpu):
    kernel = f"""
        @tile = internal addrspace(3) global [128 x i32] undef
        define {gpu.make.convention} void @reverse(i8 %k, ptr addrspace(1) %p, i16 %unused) {{
          %i = call i32 @{gpu.make.item}()
          %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
          %v = load i32, ptr addrspace(1) %q
          %own = getelementptr i32, ptr addrspace(3) @tile, i32 %i
          store i32 %v, ptr addrspace(3) %own
          fence release
          call void @{gpu.make.barrier}()
          fence acquire
          %j = sub i32 127, %i
          %other = getelementptr i32, ptr addrspace(3) @tile, i32 %j
          %w = load i32, ptr addrspace(3) %other
          %wide = zext i8 %k to i32
          %r = add i32 %w, %wide
          store i32 %r, ptr addrspace(1) %q
          ret void
        }}"""
    case = {"args": {"k": 3, "p": list(range(128))}, "expect": {"p": list(range(130, 2, -1))}}
    request = {"kernel": {"kind": "llvm", "source": kernel}, "args": {"p": buffer("i32", 128, "inout")}}
    result = gpu.passes({**request, "launch": {"grid": [1], "block": [128]}, "cases": [case], "trials": 16})
    assert result["timing"]["median_ns"] > 0


def test_an_empty_grid_launches_nothing(gpu):
    kernel = f"define {gpu.make.convention} void @one(ptr addrspace(1) %p, i32 %n) {{\n"
    kernel += "store i32 1, ptr addrspace(1) %p\n ret void }"
    args = {"p": buffer("i32", 1, "inout"), "n": {"range": [0, 1]}}
    case = {"args": {"p": [7], "n": 0}, "expect": {"p": [7]}}
    request = {"kernel": {"kind": "llvm", "source": kernel}, "args": args, "cases": [case], "timing": False}
    gpu.passes({**request, "launch": {"grid": ["n"], "block": [1]}, "trials": 16})


def test_timing_counts_the_kernel_and_states_the_overhead(hip):
    """The stand-in's clock gives a launch 5,000 ns, an instruction 1 ns, and filling a byte 1 ns."""
    body = loop("%m = mul i32 %s, %s; %t = add i32 %m, %i")
    request = alone("i32 @(i32 %n)", body, args={"n": {"range": [0, 200]}}, timing={"args": {"n": 100}})
    result = hip.passes(request)
    assert 5000 <= result["info"]["launch_overhead_ns"] < 5020
    # 16 waves hold the 1,024 timed inputs, and each takes a few instructions for each round of the loop.
    assert 100 < (result["timing"]["median_ns"] * 1024 - 5000) / 16 < 2000


def test_the_context_outlasts_jobs_unless_they_leave_data_that_cannot_be_wiped(hip):
    """The stand-in also aborts if memory is freed before it is wiped."""
    for _ in range(2):
        hip.passes(alone(*ADD))
    before = launchers(hip.service)
    for _ in range(2):
        hip.passes(alone(*ADD))
    assert len(before) == 3 and launchers(hip.service) == before
    hip.passes(alone("void @(i32 %a)", "store i32 %a, ptr @kept; ret void", "@kept = global i32 0", trials=9))
    hip.passes(alone(*ADD))
    assert before[1] not in launchers(hip.service)


def test_a_killed_engine_or_launcher_is_replaced(hip):
    hip.passes(alone(*ADD))
    os.kill(launchers(hip.service)[1], signal.SIGKILL)
    hip.passes(alone(*ADD))
    os.kill(launchers(hip.service)[0], signal.SIGKILL)
    eventually(lambda: hip.check(alone(*ADD))["verdict"] == "pass")


def test_a_limit_in_mid_launch_frees_the_device(build, tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAY_HIP_LIBRARY", str(build / "tests/hip.so"))
    with Service(build / "assay", tmp_path / "db", "--workers", "1", "--limit", "job_seconds=5") as service:
        spin = pair(
            "i32 @(i32 %a)", "ret i32 %a", 'br label %l; l:; call void asm sideeffect "", ""(); br label %l'
        )
        assert "job_seconds" in result_of(service, {**spin, "targets": ["gfx942"]})["message"]
        Gpu(service, "amdgpu:gfx942", AMD).passes(alone(*ADD))


def test_a_library_that_cannot_be_opened_is_named(build, tmp_path):
    with serve(build, tmp_path, ASSAY_CUDA_LIBRARY=tmp_path / "absent.so") as service:
        result = result_of(service, alone(*ADD, targets=["sm_90"]))
        assert result["verdict"] == "unsupported" and "absent.so" in result["message"]
        assert "absent.so" in service.log()


@pytest.fixture(scope="module")
def picky(build, tmp_path_factory):
    """A host whose sm_86 rejects all code."""
    folder = tmp_path_factory.mktemp("cuda")
    variables = {"CUDA_STAND_IN_FILE": folder / "assay.db", "TEST_SECRET": "1"}
    with serve(build, folder, ASSAY_CUDA_LIBRARY=build / "tests/cuda.so", **variables) as service:
        yield service


@pytest.mark.parametrize(
    "model, words",
    [
        ("sm_70", "JIT compilation failed: ptxas dislikes .target sm_70"),
        ("sm_86", "dislikes .target sm_86"),
        ("sm_89", "does not run on this host's sm_86"),
        ("sm_90a", "does not run on this host's sm_86"),
        ("sm_91", "no NVIDIA GPU named `sm_91`"),
    ],
)
def test_a_device_gets_the_models_up_to_its_own(picky, model, words):
    result = result_of(picky, alone(*ADD, targets=[model]))
    assert result["verdict"] == "unsupported" and words in result["message"], result


def test_the_driver_is_confined(picky):
    message = result_of(picky, alone(*ADD, targets=["sm_86"]))["message"]
    assert "network shut" in message and "secret shut" in message
    landlock_version = ctypes.CDLL(None).syscall(444, None, 0, 1)
    assert "file shut" in message or landlock_version < 1


def test_without_a_device_the_ptx_is_kept_and_the_ir_is_checked(build, tmp_path):
    with serve(build, tmp_path, ASSAY_CUDA_LIBRARY="", ASSAY_HIP_LIBRARY="") as service:
        assert launchers(service) == []
        job = service.check(alone(*ADD, targets=["nvptx:sm_90"]))
        assert job["verdict"] == "unsupported" and "no NVIDIA GPU" in job["results"][0]["message"]
        assert b"add.s32" in service.artifact(job, "nvptx:sm_90", "kernel.s")
        assert b".entry assay_entry" in service.artifact(job, "nvptx:sm_90", "kernel.o")
        wrong = result_of(service, pair(*ADD, "ret i32 %a", targets=["sm_90"]))
        assert (wrong["verdict"], wrong["stage"]) == ("fail", "kernel")


def test_fmod_does_not_become_the_inexact_remainder(picky):
    body = "%r = call float @fmodf(float %a, float %b); ret float %r"
    request = alone("float @(float %a, float %b)", body, "declare float @fmodf(float, float)", passes="")
    assert "needs `fmodf`" in result_of(picky, {**request, "targets": ["sm_86"]})["message"]


def test_a_missing_function_is_named(picky):
    body = "%r = call i32 @elsewhere(i32 %a); ret i32 %r"
    request = pair(*ADD, body, "declare i32 @elsewhere(i32)", targets=["sm_86"])
    result = result_of(picky, request)
    assert result["verdict"] == "unsupported" and "needs `elsewhere`" in result["message"], result
