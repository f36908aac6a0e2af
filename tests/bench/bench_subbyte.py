"""The sub-byte lowering beside stock LLVM and, if $NYBBLER names its built plugin, beside Nybbler."""

import os
import statistics
import subprocess
import time

import subbyte_kernels as kernels
from measure import finish, llvm_tool, report, scratch, serving, timed_job

VECTOR_BITS = 512
NYBBLER_WORKS = ("add", "shl", "lshr", "ashr")
LEVEL = 0.9  # timings of a nanosecond differ by a tenth from run to run
CALLS = 2000

# A call on 64 bytes is too short to time singly, so this calls f on each of 64 vectors in turn.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
void f(void *, void *, void *);
static _Alignas(64) unsigned char memory[3][64 * 64 + 4096 + 1088];
int main(void) {
    double best = 1e30;
    for (size_t i = 0; i < sizeof memory; i++)
        ((unsigned char *)memory)[i] = rand();
    for (int round = 0; round < 50; round++) {
        struct timespec from, to;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
        for (int call = 0; call < CALLS; call++)
            f(memory[0] + call % 64 * 64, memory[1] + call % 64 * 64, memory[2] + call % 64 * 64);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &to);
        double each = ((to.tv_sec - from.tv_sec) * 1e9 + (to.tv_nsec - from.tv_nsec)) / CALLS;
        best = each < best ? each : best;
    }
    printf("%f\n", best);
}
"""


def nanoseconds(service, folder, source, args, **fields):
    """Of the assembly that Assay keeps. Only lowered code must be right: the rest is timed as it is."""
    request = {"kernel": {"kind": "llvm", "source": source}, "args": args, "timing": False, "prove": False}
    job = service.check({**request, "trials": 256, **fields})
    assert job["verdict"] == "pass" or "lowerings" not in fields, job
    (folder / "kernel.s").write_bytes(service.artifact(job, "cpu", "kernel.s"))
    subprocess.run([llvm_tool("clang"), "driver.o", "kernel.s", "-o", "timed"], cwd=folder, check=True)
    return float(subprocess.check_output([folder / "timed"]))


def through_nybbler(source):
    command = [llvm_tool("opt"), "-load-pass-plugin", os.environ["NYBBLER"], "-passes=nybbler", "-S"]
    return subprocess.check_output(command, input=source, text=True)


def time_operations(service, folder):
    (folder / "driver.c").write_text(DRIVER)
    subprocess.run([llvm_tool("clang"), "-O2", f"-DCALLS={CALLS}", "-c", "driver.c"], cwd=folder, check=True)
    times = {}
    for width in (2, 4):
        for name in kernels.operations(width):
            source, args = kernels.in_memory(name, width, VECTOR_BITS // width)
            row = times[name, width] = {
                "Assay": nanoseconds(service, folder, source, args, lowerings=["subbyte"])
            }
            row["stock"] = nanoseconds(service, folder, source, args)
            if "NYBBLER" in os.environ:
                row["Nybbler"] = nanoseconds(service, folder, through_nybbler(source), args)
            print(
                f"    {name} at i{width}:",
                ", ".join(f"{who} {ns:.1f} ns" for who, ns in row.items()),
                flush=True,
            )
    return times


def compare(times, peer, mean_goal, names, worst_goal):
    ratios = {key: row[peer] / row["Assay"] for key, row in times.items()}
    detail = f"{len(ratios)} operations on {VECTOR_BITS}-bit vectors of i2 and i4"
    report(
        f"speed over {peer}, geometric mean",
        statistics.geometric_mean(ratios.values()),
        detail,
        at_least=mean_goal,
    )
    worst = min((key for key in ratios if not names or key[0] in names), key=ratios.get)
    among = ", ".join(names) if names else "all"
    report(
        f"speed over {peer}, least of {among}",
        ratios[worst],
        f"{worst[0]} at i{worst[1]}",
        at_least=worst_goal,
    )


def time_checking(service):
    names = kernels.BINARY + ["icmp.eq", "icmp.ult", "icmp.slt"]
    shapes = [(1, 13), (1, 64), (2, 7), (2, 32), (4, 2), (4, 16), (4, 64)]
    fields = {"lowerings": ["subbyte"], "trials": 65536, "timing": False, "prove": False}
    requests = [
        {"kernel": {"kind": "llvm", "source": kernels.by_value(name, *shape)}, **fields}
        for name in names
        for shape in shapes
    ]
    timed_job(service, requests[0])
    start = time.perf_counter()
    jobs = [service.job(job, wait=120) for job in [service.submit(request) for request in requests]]
    seconds = time.perf_counter() - start
    assert {job["verdict"] for job in jobs} == {"pass"}
    assert {job["results"][0]["trials"]["run"] for job in jobs} == {65536}
    detail = (
        f"{len(jobs)} kernels of 2 to 64 lanes, 65,536 inputs each, took {seconds:.1f} s with two workers"
    )
    report("time to check, over 6 s", seconds / 6, detail, at_most=1)


with serving("--workers", "2") as service, scratch() as folder:
    time_checking(service)
    times = time_operations(service, folder)
compare(times, "stock", 30, (), 1)
if "NYBBLER" in os.environ:
    compare(times, "Nybbler", 2, NYBBLER_WORKS, LEVEL)
else:
    print("Nybbler: skipped, since $NYBBLER does not name its plugin")
finish()
