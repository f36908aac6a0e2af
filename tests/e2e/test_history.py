"""History, lists and baselines, with a scripted worker."""

import csv
import io
import itertools
import json
from urllib.parse import urlencode

import pytest
from harness import eventually
from stand_in import script
from stored_jobs import stored_jobs

PASS = {"verdict": "pass", "evidence": "sampled"}
FAIL = {"verdict": "fail", "stage": "codegen", "reason": "value"}
GPU = "amdgpu:gfx942"


def run(service, *results, **fields):
    return service.check(script(*(["result", result] for result in results), **fields))


def ask(service, route, **query):
    return service.get(f"/v1/history/{route}?{urlencode(query)}").json


def pages(service, route, member, **query):
    page = {"next": ""}
    while page["next"] is not None:
        page = service.get(f"/v1/{route}?{urlencode({**query, 'cursor': page['next']})}").json
        yield from page[member]


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture(scope="module")
def story(scripted):
    """On main, `add` breaks on the GPU at c3 and slows down at c4. A pull request and others interfere."""
    main = {"repository": "o/r", "branch": "main"}
    slower = {"median_ns": 12.5, "comparison": {"commit": "c3", "ratio": 1.25, "slower": True}}
    for commit, cpu, gpu in [
        ("c1", PASS, FAIL),
        ("c2", PASS, {**PASS, "info": {"vgprs": 7, "instructions_per_input": 9.5}}),
        ("c3", PASS, FAIL),
        ("c4", {**PASS, "timing": slower}, FAIL),
    ]:
        run(scripted, cpu, gpu, name="add", targets=["cpu", GPU], commit=commit, **main)
        run(scripted, name="old" if commit < "c4" else "new", commit=commit, **main)
    run(scripted, FAIL, name="add", commit="p1", baseline=False, **main)
    run(scripted, FAIL, name="add", commit="c5", repository="o/r", branch="side")
    run(scripted, FAIL, name="add", commit="c4", repository="o/other", branch="main")
    return main


def test_a_series_keeps_to_its_branch_and_pages_without_loss(scripted, story):
    points = ask(scripted, "series", name="add", target="gfx942", **story)["points"]
    assert pick(points, "commit", "verdict", "vgprs", "instructions_per_input") == [
        ("c4", "fail", None, None),
        ("c3", "fail", None, None),
        ("c2", "pass", 7, 9.5),
        ("c1", "fail", None, None),
    ]
    everything = ask(scripted, "series", **story)["points"]
    assert len(everything) == 12
    assert list(pages(scripted, "history/series", "points", limit=1, **story)) == everything
    assert pick([p for p in everything if p["slower"]], "commit", "ratio", "baseline_commit") == [
        ("c4", 1.25, "c3")
    ]


@pytest.mark.parametrize("route", ["series", "summary", "matrix", "changes"])
def test_machine_and_llvm_narrow_each_query(scripted, story, route):
    query = {**story, **({"name": "add"} if route == "changes" else {})}
    whole = ask(scripted, route, **query)
    for setup in ({"machine": "stand-in"}, {"llvm": "0.1.2"}, {"machine": "stand-in", "llvm": "0.1.2"}):
        assert ask(scripted, route, **query, **setup) == whole
    assert any(whole.values())
    for setup in ({"machine": "other"}, {"machine": "stand-in", "llvm": "9"}):
        assert not any(ask(scripted, route, **query, **setup).values())


def test_the_first_commit_of_a_verdict_is_found(scripted, story):
    gpu, cpu = ask(scripted, "changes", name="add", **story)["changes"]
    assert [gpu[key]["commit"] for key in ("before", "first", "latest")] == ["c2", "c3", "c4"]
    assert (cpu["before"], cpu["first"]["commit"]) == (None, "c1")
    gpu_only = {"name": "add", "target": GPU, **story}
    cursor = ask(scripted, "series", limit=2, **gpu_only)["next"]
    [earlier] = ask(scripted, "changes", cursor=cursor, **gpu_only)["changes"]
    assert [earlier[key]["commit"] for key in ("before", "first", "latest")] == ["c1", "c2", "c2"]


def test_summary_matrix_branches_and_commits(scripted, story):
    assert pick(ask(scripted, "summary", **story)["counts"], "target", "verdict", "results", "slower") == [
        (GPU, "fail", 3, 0),
        (GPU, "pass", 1, 0),
        ("cpu", "pass", 8, 1),
    ]
    assert pick(
        pages(scripted, "history/matrix", "points", limit=1, **story), "name", "target", "commit"
    ) == [
        ("add", GPU, "c4"),
        ("add", "cpu", "c4"),
        ("new", "cpu", "c4"),
        ("old", "cpu", "c3"),
    ]
    branches = pick(pages(scripted, "history/branches", "branches", limit=1), "repository", "branch")
    assert branches[-3:] == [("o/other", "main"), ("o/r", "side"), ("o/r", "main")]
    assert pick(ask(scripted, "commits", limit=3, **story)["commits"], "commit", "verdicts") == [
        ("c4", {"fail": 1, "pass": 2}),
        ("c3", {"fail": 1, "pass": 2}),
        ("c2", {"pass": 3}),
    ]


def test_two_commits_pair_by_kernel_and_target(scripted, story):
    def compare(**query):
        answer = ask(scripted, "compare", repository="o/r", **query)
        sides = [(pair["base"], pair["head"]) for pair in answer["pairs"]]
        return answer["base"], [((a or b)["name"], a and a["verdict"], b and b["verdict"]) for a, b in sides]

    assert compare(base="c2", head="c4") == (
        "c2",
        [("add", "pass", "fail"), ("add", "pass", "pass"), ("new", None, "pass"), ("old", "pass", None)],
    )
    assert compare(head="c4")[0] == "c3"
    assert compare(head="p1") == (None, [("add", None, "fail")])
    assert compare(head="c4", llvm="9") == ("c3", [])


@pytest.mark.parametrize("path", ["changes", "compare?base=a", "series?target=z80", "series.csv?limit=0"])
def test_a_bad_question_is_refused(scripted, path):
    assert scripted.call("GET", f"/v1/history/{path}").error["code"] == "invalid_parameter"


def test_csv_holds_the_whole_series_and_no_formula(scripted):
    names = {
        "=1+1": "'=1+1",
        "@SUM(A1)": "'@SUM(A1)",
        " -2": " '-2",
        "\t+1": "\t'+1",
        "a;=1": "a;'=1",
        'x "é",\r\ny': 'x "é",\r\ny',
        "a-b=c": "a-b=c",
    }
    for name in names:
        run(scripted, name=name, branch="csv")
    for _ in range(9):
        run(scripted, name="wide", branch="csv", targets=[f"cpu:m{i}" for i in range(64)])
    text = scripted.get("/v1/history/series.csv?branch=csv").body.decode()
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    points = ask(scripted, "series", branch="csv", limit=1000)["points"]
    assert list(rows[0]) == list(points[0])
    assert pick(rows, "job", "target") == pick(points, "job", "target") and len(rows) == 9 * 64 + len(names)
    assert [row["name"] for row in rows[::-1][: len(names)]] == list(names.values())
    assert len(scripted.get("/v1/history/series.csv?branch=csv&limit=2").body.splitlines()) == 3


def test_a_job_is_sent_the_right_baseline(stand_in):
    service = stand_in.serve()

    def push(commit, result=PASS, **fields):
        """The baselines that the worker was sent."""
        before = len(stand_in.events("baseline"))
        info = {"code_hash": f"hash-{commit}", "interface_hash": "i"}
        steps = ["artifact", "kernel.o", f"code\0{commit}"], ["result", {**result, "info": info}]
        fields = {"name": "k", "repository": "o/r", "branch": "main", "commit": commit, **fields}
        jobs[commit] = service.check(script(*steps, **{k: v for k, v in fields.items() if v is not None}))
        return [json.loads(line) for line in stand_in.events("baseline")[before:]]

    def baseline_of(commit, **fields):
        return [baseline["commit"] for baseline in push(commit, **fields)]

    jobs = {}
    assert push("c1") == []
    assert push("c2", FAIL) == [
        {
            "target": "cpu",
            "job": jobs["c1"]["id"],
            "commit": "c1",
            "code_hash": "hash-c1",
            "interface_hash": "i",
            "code": "code\0c1",
        }
    ]
    assert baseline_of("c3") == ["c1"], "a failure is no baseline"
    assert baseline_of("c3") == ["c1"], "a commit is not its own"
    assert baseline_of("s1", branch="side") == ["c3"]
    assert baseline_of("p1", baseline=False) == ["s1"]
    assert baseline_of(None) == []
    assert baseline_of("c4") == ["c3"]
    for other in ({"timing": False}, {"name": "other"}, {"repository": None}, {"targets": ["cpu:znver4"]}):
        assert baseline_of("x", **other) == []

    stand_in.occupy(service)
    queued = service.submit(script(name="k", repository="o/r", branch="side", commit="s2"))
    stand_in.open_gate()
    service.job(queued, wait=60)
    assert json.loads(stand_in.events("baseline")[-1])["commit"] == "s1", "a job from the disk has one too"


def test_workers_share_one_timing_lock(stand_in):
    service = stand_in.serve("--workers", "2")
    service.submit(script(["lock"], ["gate"]))
    eventually(lambda: stand_in.events("lock"))
    service.check(script(["lock"]))
    stand_in.open_gate()
    assert stand_in.events("lock") == ["taken", "busy"]


def test_every_mix_of_filters_lists_the_right_ones(stand_in):
    """The numbers straddle the words and blocks of the lists' bitmaps."""
    numbers = [1, 2, 63, 64, 65, 4000, 131071, 131072, 131073, 262143, 262144, 800000, 800001, 800064]
    jobs = [
        {"id": str(seq), "name": "ab"[i % 2], "branch": "xyz"[i % 3], "verdict": ["pass", "fail"][i // 5 % 2]}
        for i, seq in enumerate(numbers)
    ]
    with stored_jobs(stand_in.db) as db:
        for job in jobs:
            result = {"target": "cpu", "message": "", **(PASS if job["verdict"] == "pass" else FAIL)}
            db.execute(
                "INSERT INTO jobs (seq, id, state, verdict, name, branch, seed, submitted_at)"
                " VALUES (:id, :id, 'done', :verdict, :name, :branch, '1', 0)",
                job,
            )
            row = job["id"], job["verdict"], json.dumps(result)
            db.execute("INSERT INTO results VALUES (?, 0, 'cpu', 0, ?, '1', 'm', 0, ?)", row)
    service = stand_in.serve()
    jobs.append(service.check(script(name="a", branch="x")))
    for name, branch, verdict in itertools.product(["", *"abc"], ["", *"xyz"], ["", "pass", "fail"]):
        query = {"name": name, "branch": branch, "verdict": verdict}
        wanted = [job for job in jobs[::-1] if all(value in ("", job[key]) for key, value in query.items())]
        assert pick(pages(service, "jobs", "jobs", limit=3, **query), "id") == pick(wanted, "id"), query
    assert len(ask(service, "series", name="a", branch="x")["points"]) == 4
