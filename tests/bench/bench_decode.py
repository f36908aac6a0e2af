"""Decode plans: on one core beside memset and FastLanes, and on an NVIDIA GPU beside a device copy.

ASSAY_FASTLANES names an object file that defines decode_rates.c's `peer_decode_block` with FastLanes' fused
kernels. `bench_decode.py cpu` and `bench_decode.py gpu` run one half; `bench_decode.py u32 f64` runs the
GPU's for those types."""

import os
import subprocess
import sys
from pathlib import Path

from gpu import TRAFFIC, copy_rate, nvidia_target
from measure import finish, report, scratch, serving, timed_job

LARGE_BYTES, SMALL_BYTES = 64 << 20, 16 << 10
CPU_WIDTHS = {"u32": [7, 17], "f64": [17]}
GPU_WIDTHS = {"u8": 6, "u16": 6, "u32": 11, "u64": 17, "f32": 11, "f64": 17}


def kernel(type_, width, count, dispatch="fused"):
    integers = type_.replace("f", "i")
    ops = [
        {"op": "bitunpack", "type": integers, "bit_width": width},
        {"op": "for", "type": integers, "reference": "41"},
    ]
    ops += [{"op": "alp", "type": type_, "e": 6, "f": 4}] * (type_ != integers)
    return {"kind": "decode", "type": type_, "count": count, "ops": ops, "dispatch": dispatch}


def cpu_rates(service, type_, width, size):
    """Values a nanosecond of the kernel, memset and FastLanes, which has 0 if it is not there."""
    each = int(type_[1:]) // 8
    job = timed_job(service, {"kernel": kernel(type_, width, size // each), "trials": 4, "timing": False})[1]
    peer = os.environ.get("ASSAY_FASTLANES", "").split()
    with scratch() as folder:
        (folder / "kernel.o").write_bytes(service.artifact(job, "cpu", "kernel.o"))
        sources = [Path(__file__).with_name("decode_rates.c"), folder / "kernel.o", *peer]
        subprocess.run(["cc", "-O2", "-o", folder / "rates", *sources], check=True)
        numbers = [size // each, each, width, max((32 << 20) // size, 1)]
        return map(float, subprocess.check_output([folder / "rates", *map(str, numbers)]).split())


def on_cpu(service):
    for type_, width in ((t, w) for t, widths in CPU_WIDTHS.items() for w in widths):
        name = f"{type_} of {width} bits"
        ours, memset, peer = cpu_rates(service, type_, width, LARGE_BYTES)
        detail = f"values/ns: {ours:.2f}, memset {memset:.2f}"
        report(f"{name}, 64 MiB, over memset", ours / memset, detail, at_least=0.85)
        if peer:
            report(f"{name}, 64 MiB, over FastLanes (aim: 2x)", ours / peer, f"FastLanes {peer:.2f}")
        ours, memset, peer = cpu_rates(service, type_, width, SMALL_BYTES)
        report(f"{name}, in L1, over memset", ours / memset, f"values/ns: {ours:.1f}, memset {memset:.1f}")
        if peer:
            report(f"{name}, in L1, over FastLanes", ours / peer, f"FastLanes {peer:.1f}", at_least=1)


def on_gpu(service, target, types):
    copied = copy_rate()
    for type_ in types:
        width = GPU_WIDTHS[type_]
        bits = int(type_[1:]) + width
        count = TRAFFIC * 8 // bits // 1024 * 1024
        rates = {}
        for dispatch in ("fused", "dynamic"):
            request = {"kernel": kernel(type_, width, count, dispatch), "targets": [target], "trials": 4}
            timing = timed_job(service, request)[1]["results"][0]["timing"]
            rates[dispatch] = count * bits / 8 / timing["median_ns"]
        name = f"{type_} of {width} bits"
        detail = f"{rates['fused']:.0f} GB/s against {copied:.0f}"
        report(f"{name}, fused, over a device copy", rates["fused"] / copied, detail, at_least=0.9)
        detail = f"{rates['dynamic']:.0f} GB/s, {timing['samples']} samples, by {timing['checked_against']}"
        report(
            f"{name}, dynamic's time over fused's", rates["fused"] / rates["dynamic"], detail, at_most=1.25
        )


with serving("--workers", "1") as started:
    wanted = sys.argv[1:] or ["cpu", "gpu"]
    gpu_types = [type_ for type_ in GPU_WIDTHS if type_ in wanted or "gpu" in wanted]
    if "cpu" in wanted:
        on_cpu(started)
    if gpu_types and (device := nvidia_target(started)):
        on_gpu(started, device, gpu_types)
finish()
