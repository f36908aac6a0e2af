"""Faults of LLVM 22, each buried in 200 live instructions; and a repeated job beside a fresh one."""

import time

from generated import request, straight_line
from measure import finish, medians, report, serving, timed_job
from reproducers import assert_tools_show_it, buried, known_fault

FAULTS = (
    "x86-bfloat-from-integer",
    "optimizer-lane-of-loaded-vector",
    "amdgpu-sdwa-sign",
    "amdgpu-24-bit-division",
)
RUBBLE, FEW = 200, 15


def reduce(service, name):
    if service.check(known_fault(name))["verdict"] != "fail":
        return print(f"{name}: this LLVM compiles it correctly")
    larger = buried(service, known_fault(name), RUBBLE)
    start = time.perf_counter()
    job = service.check({**larger, "reduce": True})
    seconds, reduction = time.perf_counter() - start, job["results"][0]["reduction"]
    assert_tools_show_it(service, job)
    detail = f"{reduction['instructions_before']} to {reduction['instructions']} in {seconds:.1f} s"
    report(f"{name}, reduced, over {FEW} instructions", reduction["instructions"] / FEW, detail, at_most=1)


def job_seconds(service, target, seed, reused):
    seconds, job = timed_job(service, request(straight_line(RUBBLE, seed)[0], targets=[target], trials=256))
    assert job["results"][0]["info"].get("precompiled", False) == reused
    return seconds


with serving("--workers", "1") as service:
    for name in FAULTS:
        reduce(service, name)
    for target in ("cpu", "amdgpu:gfx942"):
        fresh, repeated = medians(
            11,
            *(
                lambda seed, reused=reused: job_seconds(service, target, seed, reused)
                for reused in (False, True)
            ),
        )
        detail = f"{fresh * 1000:.1f} ms against {repeated * 1000:.1f} ms"
        report(f"a fresh job on {target}, over a repeated one", fresh / repeated, detail, at_least=1)
finish()
