"""Wave instructions a second beside `lli -force-interpreter`, and a small job beside the CPU's."""

import time

from generated import request, straight_line
from measure import finish, interpreter_rate, medians, report, serving, timed_job

TARGETS = ("amdgpu:gfx942", "amdgpu:gfx1100")
INSTRUCTIONS, TRIALS, SMALL_INSTRUCTIONS = 256, 1 << 21, 8
PAUSE = 0.05  # lets the worker prepare its next process, as between a person's jobs


def wave_rate(service, target, seed):
    """Over all the time spent on running: packing inputs, every check, and comparing results."""
    source = straight_line(INSTRUCTIONS, seed)[0]
    result = timed_job(service, request(source, trials=TRIALS, targets=[target]))[1]["results"][0]
    assert result["executor"] == "emulator"
    return result["info"]["instructions_executed"] / result["spent_ms"]["run"] * 1000


def lli_rate(seed):
    source, instructions = straight_line(INSTRUCTIONS, seed)
    return interpreter_rate(source, "", "call i32 @f(i32 %i, i32 %i)", instructions)


def small_job(service, target, seed):
    time.sleep(PAUSE)
    return timed_job(service, request(straight_line(SMALL_INSTRUCTIONS, seed)[0], targets=[target]))[0]


def for_each(targets, measure, service):
    return [lambda seed, target=target: measure(service, target, seed) for target in targets]


with serving("--workers", "1") as service:
    theirs, *ours = medians(3, lli_rate, *for_each(TARGETS, wave_rate, service))
    for target, rate in zip(TARGETS, ours):
        detail = f"{rate / 1e6:.1f} M/s against {theirs / 1e6:.1f} M/s"
        report(f"wave instructions on {target}, over lli", rate / theirs, detail, at_least=1.5)
    cpu, *ours = medians(31, *for_each(("cpu", *TARGETS), small_job, service))
    for target, seconds in zip(TARGETS, ours):
        detail = f"{seconds * 1000:.1f} ms against {cpu * 1000:.1f} ms"
        report(f"a small job on {target}, over cpu", seconds / cpu, detail, at_most=3)
finish()
