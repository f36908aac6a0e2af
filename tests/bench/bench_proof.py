"""Default jobs on pairs of functions named src and tgt, beside Alive2's alive-tv.

PROOF_PAIRS names a folder of .ll files, by default the examples. ALIVE_TV names the program; without it,
60 ms a pair stands for it.
"""

import collections
import json
import os
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

from generated import request, straight_line
from harness import ROOT
from measure import FRESH, finish, medians, report, serving, timed_job

ALIVE_TV, USUAL_ALIVE_SECONDS, ALIVE_PATIENCE = os.environ.get("ALIVE_TV"), 0.06, 10
PAIRS = Path(os.environ.get("PROOF_PAIRS", ROOT / "examples"))


def pair_job(service, path, outcomes):
    """Alive2 runs no passes and times nothing, so neither does this."""
    body = {
        "kernel": {"kind": "llvm", "source": path.read_text(), "function": "tgt"},
        "reference": {"kind": "llvm", "function": "src"},
        "passes": "",
        "timing": False,
    }
    # The harness's own calls check each answer against its schema, which takes as long as the job.
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    call = urllib.request.Request(
        f"{service.url}/v1/jobs?wait=60", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    start = time.perf_counter()
    with direct.open(call) as answer:
        result = json.load(answer)["results"][0]
    outcomes[path] = result.get("evidence", result["verdict"])
    return time.perf_counter() - start


def alive_job(path):
    """Its arguments are defined, as Assay's are by default, which is its quickest setting."""
    if not ALIVE_TV:
        return USUAL_ALIVE_SECONDS
    options = ["-disable-undef-input", "-disable-poison-input", f"-smt-to={ALIVE_PATIENCE * 1000}"]
    start = time.perf_counter()
    subprocess.run([ALIVE_TV, *options, path], capture_output=True)
    return time.perf_counter() - start


def compare_pairs(service):
    outcomes = {}
    paths = [path for path in sorted(PAIRS.rglob("*.ll")) if "@tgt(" in path.read_text()]
    table = [
        medians(3, lambda _: pair_job(service, path, outcomes), lambda _: alive_job(path)) for path in paths
    ]
    ours, theirs = map(statistics.median, zip(*table))
    counts = collections.Counter(outcomes.values())
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    detail = f"{ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms ({'measured' if ALIVE_TV else 'assumed'})"
    report(f"alive-tv over the median job, {len(paths)} pairs", theirs / ours, detail, at_least=2)


def compare_straight_lines(service, instructions):
    evidence = collections.Counter()

    def job(seed, prove):
        fields = {**request(straight_line(instructions, seed)[0]), "prove": prove}
        seconds, done = timed_job(
            service, {name: value for name, value in fields.items() if value is not None}
        )
        evidence[done["results"][0]["evidence"]] += prove is None
        return seconds

    solving, sampling = medians(7, lambda seed: job(seed, None), lambda seed: job(seed, False))
    detail = f"{solving * 1e3:.0f} ms against {sampling * 1e3:.0f} ms; {evidence['proved']} of 8 proved"
    report(f"{instructions} instructions after -O3, with the solver over without", solving / sampling, detail)


with serving("--workers", "1", *FRESH) as service:
    compare_pairs(service)
    for size in (16, 256, 2048):
        compare_straight_lines(service, size)
finish()
