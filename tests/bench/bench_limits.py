"""Processor time and peak memory of one job at 1/16, 1/4 and all of each limit. Arguments choose limits."""

import os
import re
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import sized
from measure import BUILD, finish, report, scratch, serving
from stand_in import StandIn, script

# Linear growth is 4x. Costs below these floors are noise.
MOST_GROWTH, LEAST_SECONDS, LEAST_MEGABYTES = 5, 0.05, 1


def in_this_process(make_request, amount):
    with serving("--workers", "1") as service:
        job = service.check(make_request(amount))
        assert job["verdict"] == "pass", job["results"][0]["message"]
        # A job's processes are counted once they are collected, which the next job waits for.
        service.check(sized.integer_bits(8))
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def cost(make_request, amount):
    """Seconds of all the service's processes, and megabytes of its largest. A process's peak cannot be
    reset, so each measurement has a new one."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(in_this_process, make_request, amount).result()


def report_growth(what, unit, costs, floor):
    detail = ", ".join(f"{each:.2f} {unit} at {share}" for each, share in zip(costs, ("1/16", "1/4", "all")))
    growth = max(costs[2], floor) / max(costs[1], floor)
    report(f"{what}, from a quarter of the limit to all", growth, detail, at_most=MOST_GROWTH)


def measure_limit(make_request, limit, idle):
    seconds, megabytes = zip(*(cost(make_request, limit // part) for part in (16, 4, 1)))
    name = make_request.__name__
    report_growth(f"time by {name}", "s", [max(each - idle, 0) for each in seconds], LEAST_SECONDS)
    report_growth(f"memory by {name}", "MB", megabytes, LEAST_MEGABYTES)


def measure_queue(limit):
    """Without a worker's time: the only one is kept busy."""
    with scratch() as folder, StandIn(BUILD, folder) as stand_in:
        service = stand_in.serve()
        stand_in.occupy(service)
        process = Path(f"/proc/{service.process.pid}")

        def used():
            ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
            peak = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]
            return ticks / os.sysconf("SC_CLK_TCK"), int(peak) * 1024 / 1e6

        idle, costs = used(), []
        for count in range(1, limit + 1):
            service.submit(script(name=str(count)))
            if count in (limit // 16, limit // 4, limit):
                costs.append([now - before for now, before in zip(used(), idle)])
        assert service.call("POST", "/v1/jobs", script()).status == 429
        service.kill()
    report_growth("time by queued_jobs", "s", [each[0] for each in costs], LEAST_SECONDS)
    report_growth("memory by queued_jobs", "MB", [each[1] for each in costs], LEAST_MEGABYTES)


idle_seconds, _ = cost(sized.integer_bits, 8)
for maker, default in sized.LIMITS.items():
    if maker.__name__ in sys.argv or not sys.argv[1:]:
        measure_limit(maker, default, idle_seconds)
if "queued_jobs" in sys.argv or not sys.argv[1:]:
    measure_queue(10_000)
finish()
