"""What benchmarks share. Each is a script that prints ratios with `report` and ends with `finish()`."""

import contextlib
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, Service

BUILD = Path(os.environ.get("ASSAY_BUILD", ROOT / "build")).resolve()
LLVM = os.environ.get("ASSAY_LLVM", "22")
FRESH = ("--limit", "reuse_bytes=1")  # options for a service that compiles a repeated kernel again
missed = []


def llvm_tool(name):
    return f"{name}-{LLVM}"


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as folder:
        yield Path(folder)


@contextlib.contextmanager
def serving(*options, **how):
    """The real service, with a durable database."""
    with scratch() as folder, Service(BUILD / "assay", folder / "assay.db", *options, **how) as service:
        yield service


def timed_call(service, request):
    """Seconds from connecting to having the verdict, and the job."""
    body = json.dumps(request).encode()
    with contextlib.closing(http.client.HTTPConnection(service.address)) as connection:
        start = time.perf_counter()
        connection.request("POST", "/v1/jobs?wait=600", body)
        answer = connection.getresponse().read()
        seconds = time.perf_counter() - start
    return seconds, json.loads(answer)


def timed_job(service, request):
    """Likewise, for a job that must pass."""
    seconds, job = timed_call(service, request)
    assert job.get("verdict") == "pass", job
    return seconds, job


def timed_commands(*commands):
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, check=True)
    return time.perf_counter() - start


def medians(rounds, *measurements):
    """The measurements take turns, so that a busy moment hits all alike. Each is given the round's number,
    and a first round warms up."""
    table = [[measure(number) for measure in measurements] for number in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*table[1:])]


def interpreter_rate(definitions, setup, call, instructions_per_call, total=10_000_000):
    """Instructions a second of `lli -force-interpreter`, less its start-up. `call` may use the i32 %i."""

    def seconds(calls):
        main = f"""
            define i32 @main() {{
            entry:
              {setup}
              br label %loop
            loop:
              %i = phi i32 [0, %entry], [%next, %loop]
              {call}
              %next = add i32 %i, 1
              %more = icmp ult i32 %next, {calls}
              br i1 %more, label %loop, label %done
            done:
              ret i32 0
            }}"""
        with scratch() as folder:
            (folder / "main.ll").write_text(definitions + main)
            return timed_commands([llvm_tool("lli"), "-force-interpreter", folder / "main.ll"])

    calls, loop_instructions = max(total // instructions_per_call, 1), 4
    return calls * (instructions_per_call + loop_instructions) / (seconds(calls + 1) - seconds(1))


def report(what, ratio, detail, at_least=None, at_most=None):
    goal = ""
    if at_least is not None or at_most is not None:
        met = ratio >= at_least if at_most is None else ratio <= at_most
        bound = f"at least {at_least}" if at_most is None else f"at most {at_most}"
        goal = f" (goal: {bound}x, {'met' if met else 'MISSED'})"
        if not met:
            missed.append(what)
    print(f"{what}: {ratio:.2f}x{goal}\n    {detail}", flush=True)


def finish():
    sys.exit(1 if missed else 0)
