"""Times every list and history query over HTTP with 10,000 stored jobs and with 1,000,000.

The jobs are written straight into the tables, and the service builds their rollups with the triggers that it
uses for each live job. An argument names a folder that keeps the databases.
"""

import contextlib
import http.client
import itertools
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

from harness import Service
from measure import BUILD, finish, report, scratch
from stored_jobs import stored_jobs

GPU = "amdgpu:gfx942"
ROUNDS = 25

# A commit has 20 kernels. Every fifth commit is on a short-lived branch, and only those fail. Kernel 0 is
# unsupported on the GPU, and kernel 1 runs only on the CPU. The host is replaced every 1,000 commits.
FILL = f"""
WITH RECURSIVE counter (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counter LIMIT {{jobs}})
INSERT INTO jobs (seq, id, state, verdict, name, repository, branch, commit_id, seed,
                  submitted_at, started_at, finished_at)
SELECT n + 1, printf('%024x', n + 1), 'done',
       CASE WHEN n = 3 THEN 'error' WHEN n % 20 = 0 THEN 'unsupported' WHEN n % 100 = 82 THEN 'fail'
            ELSE 'pass' END,
       'kernel' || (n % 20), 'o/r', iif(n / 20 % 5 = 4, 'topic' || (n / 100), 'main'),
       printf('%040x', n / 20), '1', n, n, n FROM counter;
INSERT INTO labels SELECT seq, 'suite', iif(seq % 2, 'even', 'odd') FROM jobs;
INSERT INTO results SELECT seq, column1, column2, 0, iif(column1, verdict, 'pass'),
    '22.1.8', 'host' || ((seq - 1) / 20000) || ' (znver4)', seq,
    json_object('target', column2, 'verdict', iif(column1, verdict, 'pass'),
                'timing', json_object('median_ns', 100 + seq % 7), 'info', json_object('code_hash', 'ab'))
FROM jobs CROSS JOIN (VALUES (0, 'cpu'), (1, '{GPU}')) WHERE NOT (column1 AND name = 'kernel1');
INSERT INTO artifacts SELECT seq, 0, 'kernel.o', x'00' FROM jobs;
"""

MAIN = {"repository": "o/r", "branch": "main"}
COMMON = {**MAIN, "commit": f"{1:040x}", "state": "done", "target": GPU}
FILTER_SETS = {
    "filters that agree": {**COMMON, "name": "kernel2", "label": "suite=even", "verdict": "pass"},
    "common filters that exclude each other": {
        **COMMON,
        "name": "kernel1",
        "label": "suite=even",
        "verdict": "fail",
    },
    "a verdict that only the oldest job has": {
        **COMMON,
        "name": "kernel3",
        "label": "suite=odd",
        "verdict": "error",
    },
}
SETUPS = [
    {},
    {"machine": "host0 (znver4)"},
    {"llvm": "22.1.8"},
    {"machine": "host0 (znver4)", "llvm": "22.1.8"},
]


def url(path, **query):
    return f"/v1/{path}?{urlencode(query)}"


def queries():
    for title, filters in FILTER_SETS.items():
        mixes = (mix for n in range(len(filters) + 1) for mix in itertools.combinations(filters.items(), n))
        yield f"jobs: {title}", [url("jobs", **dict(mix)) for mix in mixes]
    yield "jobs: other states", [url("jobs", state=s, **MAIN) for s in ("queued", "running", "cancelled")]
    yield "jobs: a late page", [url("jobs", cursor="5000", name="kernel2")]
    yield "one job", [url(f"jobs/{5000:024x}")]
    yield "a commit's runs", [url(f"commits/{6:040x}/runs", repository="o/r")]
    yield "branches", [url("history/branches")]
    yield "commits", [url("history/commits", **MAIN)]
    yield "compare", [url("history/compare", repository="o/r", head=f"{6:040x}", **setup) for setup in SETUPS]
    kernel = {"name": "kernel3"}
    for route, extras in {
        "series": [{}, kernel],
        "series.csv": [{"limit": "200"}, {"limit": "200", **kernel}],
        "changes": [kernel],
        "summary": [{}],
        "matrix": [{}],
    }.items():
        variants = itertools.product(SETUPS, extras, [{}, {"target": GPU}])
        yield route, [url(f"history/{route}", **MAIN, **a, **b, **c) for a, b, c in variants]


@contextlib.contextmanager
def serving_jobs(path, jobs):
    if not path.exists():
        with stored_jobs(path) as db:
            db.executescript(FILL.format(jobs=jobs))
    with Service(BUILD / "assay", path, "--workers", "1") as service:
        with contextlib.closing(http.client.HTTPConnection(service.address)) as patient:
            patient.request("POST", "/v1/jobs?wait=600", '{"kernel": {"kind": "llvm", "source": ""}}')
            assert patient.getresponse().status in (200, 202)
        yield http.client.HTTPConnection(service.address)


def milliseconds(connection, path):
    started = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, (path, body)
    return 1000 * (time.perf_counter() - started)


def compare(services, path):
    """The best of each, since on a busy machine one pause is many times a query's whole time."""
    rounds = [[milliseconds(service, path) for service in services] for _ in range(ROUNDS)]
    small, large = map(min, zip(*rounds))
    return large / small, small, large, path


def main(kept_folder=None):
    with contextlib.ExitStack() as stack:
        folder = Path(kept_folder or stack.enter_context(scratch()))
        services = [stack.enter_context(serving_jobs(folder / f"{n}.db", n)) for n in (10_000, 1_000_000)]
        for title, paths in queries():
            ratio, small, large, path = max(compare(services, path) for path in paths)
            detail = f"{small:.2f} ms, then {large:.2f} ms, for the worst of {len(paths)}: {path}"
            report(f"{title}, 1,000,000 jobs against 10,000", ratio, detail, at_most=3)
    finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
