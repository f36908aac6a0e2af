"""A worker's cache of compiled code: when it is used, and that no result depends on it."""

import pytest
from harness import Service
from kernels import alone, buffer, pair
from reproducers import known_fault

SHARED = "@tile = addrspace(3) global [3 x i32] undef"
THROUGH_LDS = (
    "store i32 %x, ptr addrspace(3) @tile; store i32 7, ptr addrspace(3) %lds"
    "; %a = load volatile i32, ptr addrspace(3) @tile; store i32 %a, ptr addrspace(1) %out; ret void"
)
REQUESTS = {
    "struct": alone(
        "%pair @(%pair %p)", "%r = insertvalue %pair %p, i32 77, 1; ret %pair %r", "%pair = type {i8, i32}"
    ),
    "wrong": pair(
        "i32 @(i32 %a)",
        "ret i32 %a",
        "%c = icmp eq i32 %a, 912; %r = select i1 %c, i32 5, i32 %a; ret i32 %r",
    ),
    "undefined": alone("i32 @(i32 %a)", "%b = add nuw i32 %a, 912; %r = udiv i32 40503, %b; ret i32 %r"),
    "optimizer": known_fault("optimizer-lane-of-loaded-vector"),
    "codegen": known_fault("amdgpu-sdwa-sign"),
    "lds": alone(
        "amdgpu_kernel void @(i32 %x, ptr addrspace(3) %lds, ptr addrspace(1) %out)",
        THROUGH_LDS,
        SHARED,
        targets=["amdgpu:gfx942"],
        args={"lds": buffer("i32", 1, "scratch"), "out": buffer("i32", 1, "out")},
        launch={"grid": 1, "block": 1},
    ),
    "map": {"kernel": {"kind": "map", "inputs": {"a": "i4"}, "body": ["add", "a", 3]}, "timing": False},
}


@pytest.fixture(scope="module")
def worker(build, tmp_path_factory):
    """A service with one worker, and so one cache."""
    with Service(build / "assay", tmp_path_factory.mktemp("reuse") / "assay.db", "--workers", "1") as service:
        yield service


def is_reused(service, request):
    return service.check(request)["results"][0]["info"].get("precompiled", False)


def adding(number, **fields):
    return alone("i8 @(i8 %a)", f"%r = add i8 %a, {number}; ret i8 %r", **fields)


@pytest.mark.parametrize("name", REQUESTS)
def test_a_repeated_job_has_the_same_result_and_artifacts(worker, name):
    jobs = [worker.check({**REQUESTS[name], "seed": "3", "trials": 512}) for _ in range(2)]
    fresh, repeated = results = [job["results"][0] for job in jobs]
    assert fresh["verdict"] in ("pass", "fail"), fresh
    assert repeated["info"].pop("precompiled")
    for result in results:
        del result["spent_ms"]
    assert fresh == repeated
    for artifact in jobs[0]["artifacts"][fresh["target"]]:
        assert len({worker.artifact(job, fresh["target"], artifact) for job in jobs}) == 1


def test_only_what_the_compiler_never_sees_may_differ(worker):
    assert not is_reused(worker, adding(1))
    assert is_reused(worker, adding(1, name="again", seed="9", trials=7, cases=[{"args": {"a": 1}}]))
    assert not is_reused(worker, adding(2))
    reference = pair("i8 @(i8 %a)", "ret i8 %a", "ret i8 %a")["kernel"] | {"function": "src"}
    for change in (
        {"passes": ""},
        {"targets": ["cpu:x86-64"]},
        {"args": {"a": {"range": [0, 9]}}},
        {"reference": reference},
    ):
        assert not is_reused(worker, adding(1, **change)), change


def test_the_code_unused_for_longest_makes_room(worker, start_service):
    job = worker.check(adding(10))
    size = sum(len(worker.artifact(job, "cpu", name)) for name in job["artifacts"]["cpu"]) + 1024
    service = start_service("--workers", "1", "--limit", f"reuse_bytes={size * 5 // 2}")
    reused = [is_reused(service, adding(number)) for number in (10, 11, 10, 12, 10, 11)]
    assert reused == [False, False, True, False, True, False]
