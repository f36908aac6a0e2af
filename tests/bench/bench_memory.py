"""The daemon's peak resident memory under load, and a job's memory as `trials` grows."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generated import buffer_loop, request, straight_line
from measure import finish, report, serving, timed_job

JOBS, CLIENTS, ALLOWED_MB, GROWTH = 400, 8, 30, 16


def status(folder):
    return dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())


def megabytes(fields, *names):
    return sum(int(fields.get(name, "0").split()[0]) for name in names) * 1024 / 1e6


def workers_megabytes(daemon):
    """Of all processes below the daemon, less their mapped files, which are mostly LLVM's code."""
    processes = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            processes[int(folder.name)] = status(folder)
    family = [daemon]
    for parent in family:
        family += [pid for pid, fields in processes.items() if int(fields["PPid"]) == parent]
    return sum(megabytes(processes[pid], "RssAnon", "RssShmem") for pid in family[1:])


def job_peak(job):
    """Sampled while the job runs, above what an idle worker holds."""
    with serving("--workers", "1") as service, ThreadPoolExecutor(1) as client:
        idle = peak = workers_megabytes(service.process.pid)
        running = client.submit(timed_job, service, job)
        while not running.done():
            peak = max(peak, workers_megabytes(service.process.pid))
            time.sleep(0.002)
        assert running.result()[1]["results"][0]["trials"]["run"] >= job["trials"]
        return peak - idle


def compare_sizes(what, source, trials, args):
    small, large = (job_peak(request(source, trials=count, args=args)) for count in (trials, GROWTH * trials))
    detail = f"{large:.1f} MB for {GROWTH * trials} inputs, {small:.1f} MB for {trials}"
    report(f"a job's memory with {GROWTH} times the inputs, {what}", large / small, detail, at_most=1.25)


with serving("--workers", "2") as service, ThreadPoolExecutor(CLIENTS) as clients:
    list(clients.map(lambda seed: timed_job(service, request(straight_line(8, seed)[0])), range(JOBS)))
    peak = megabytes(status(Path(f"/proc/{service.process.pid}")), "VmHWM")
detail = f"{peak:.1f} MB at its peak, over {JOBS} jobs from {CLIENTS} clients"
report(f"the daemon's resident memory, over {ALLOWED_MB} MB", peak / ALLOWED_MB, detail, at_most=1)

compare_sizes("by value", straight_line(64, 0)[0], 1 << 21, {})
loop, _, buffers = buffer_loop(0)
compare_sizes("with buffers", loop, 1 << 12, buffers)
finish()
