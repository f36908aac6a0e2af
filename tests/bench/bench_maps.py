"""Maps and reductions on an NVIDIA GPU: bandwidth beside a device copy, the planner beside 256 threads.

`bench_maps.py bandwidth` and `bench_maps.py planner` run one half."""

import statistics
import sys

from gpu import TRAFFIC, copy_rate, nvidia_target
from measure import finish, report, serving, timed_job

SIZES = [10, 100, 1000, 10_000, 100_000, 1_000_000]
AXPY = {"kind": "map", "inputs": {"x": "f32", "y": "f32"}, "body": ["fadd", ["fmul", "x", 2.5], "y"]}
DOT = ["mul", ["sext", "i32", "a"], ["sext", "i32", "b"]]

# Each with the bits that it moves for an element.
KERNELS = {
    "map, f32 axpy": (AXPY, 96),
    "map, i8 add": ({"kind": "map", "inputs": {"a": "i8", "b": "i8"}, "body": ["add", "a", "b"]}, 24),
    "map, i4 saturating add": (
        {"kind": "map", "inputs": {"a": "i4", "b": "i4"}, "body": ["uadd.sat", "a", "b"]},
        12,
    ),
    "reduce, f32 sum": ({"kind": "reduce", "op": "add", "inputs": {"a": "f32"}, "body": "a"}, 32),
    "reduce, i32 maximum": ({"kind": "reduce", "op": "smax", "inputs": {"a": "i32"}, "body": "a"}, 32),
    "reduce, i4 dot product": (
        {"kind": "reduce", "op": "add", "inputs": {"a": "i4", "b": "i4"}, "body": DOT},
        8,
    ),
}


def timing(service, target, kernel, n, **launch):
    request = {"kernel": kernel, "targets": [target], "launch": launch, "trials": 16, "prove": False}
    return timed_job(service, {**request, "timing": {"args": {"n": n}}})[1]["results"][0]["timing"]


def bandwidth(service, target):
    copied = copy_rate()
    for name, (kernel, bits) in KERNELS.items():
        n = TRAFFIC * 8 // bits
        measured = timing(service, target, kernel, n)
        rate = n * bits / 8 / measured["median_ns"]
        detail = f"{rate:.0f} GB/s against {copied:.0f}, {measured['samples']} samples"
        detail += f", checked against {measured['checked_against']}"
        report(f"{name}, over a device copy", rate / copied, detail, at_least=0.9)


def planner(service, target):
    forms = {
        "no-loop map": (AXPY, {"mode": "no_loop"}),
        "map": (AXPY, {}),
        "reduction": (KERNELS["reduce, f32 sum"][0], {}),
    }
    for name, (kernel, launch) in forms.items():
        pairs = [
            [
                timing(service, target, kernel, n, **launch, **limit)["median_ns"]
                for limit in ({}, {"thread_limit": 256})
            ]
            for n in SIZES
        ]
        detail = "; ".join(
            f"n = {n}: {ours:.0f} against {fixed:.0f} ns" for n, (ours, fixed) in zip(SIZES, pairs)
        )
        ratio = statistics.geometric_mean(fixed / ours for ours, fixed in pairs)
        report(f"{name}, the planner's speed over a fixed 256 threads", ratio, detail)


with serving("--workers", "1") as service:
    if device := nvidia_target(service):
        for half in sys.argv[1:] or ["bandwidth", "planner"]:
            {"bandwidth": bandwidth, "planner": planner}[half](service, device)
finish()
