"""Batches, idempotency keys, several versions of LLVM, and asking for a reduction."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Service
from kernels import alone
from stand_in import script

FAIL = ["result", {"verdict": "fail", "stage": "codegen", "reason": "value"}]
PASS = ["result", {"verdict": "pass", "evidence": "sampled"}]


def count_jobs(service):
    return len(service.get("/v1/jobs?limit=1000").json["jobs"])


def test_a_batch_is_stored_whole_or_not_at_all(stand_in):
    service = stand_in.serve("--limit", "batch_jobs=4", "--limit", "queued_jobs=4")
    jobs = [script(name="a", seed=2**64 - 1), script(FAIL, name="b")]
    for body, status, path in [
        ({"jobs": [*jobs, script(target="cpu")]}, 400, "/jobs/2/target"),
        ({"jobs": [*jobs, 5]}, 400, "/jobs/2"),
        ({"jobs": []}, 400, "/jobs"),
        ({"job": jobs}, 400, "/job"),
        ({"jobs": jobs * 3}, 413, "/jobs"),
    ]:
        answer = service.call("POST", "/v1/batches", body)
        assert (answer.status, answer.error["path"], count_jobs(service)) == (status, path, 0)
    answer = service.call("POST", "/v1/batches?wait=60", {"jobs": jobs})
    assert answer.status == 200 and answer.json["jobs"][0]["seed"] == str(2**64 - 1)
    assert [(job["name"], job["verdict"]) for job in answer.json["jobs"]] == [("a", "pass"), ("b", "fail")]
    stand_in.occupy(service)
    assert service.call("POST", "/v1/batches?wait=0.05", {"jobs": [script()] * 3}).status == 202
    assert service.call("POST", "/v1/batches", {"jobs": jobs}).status == 429
    assert count_jobs(service) == 6


@pytest.mark.parametrize("path, body", [("/v1/jobs", script()), ("/v1/batches", {"jobs": [script()] * 2})])
def test_a_key_makes_its_jobs_once(stand_in, path, body):
    first, second = stand_in.token("first"), stand_in.token("second")
    service = stand_in.serve(token=first)
    made = len(body.get("jobs", [body]))

    def post(key="k", body=body):
        return service.call("POST", path + "?wait=60", body, {"Idempotency-Key": key})

    with ThreadPoolExecutor(8) as clients:
        assert len({answer.body for answer in clients.map(post, ["k"] * 8)}) == 1
    before = post().json
    assert post(body={**body, "name": "other"}).error["code"] == "key_reused"
    assert post("x" * 256).status == 400
    service.kill()
    service = stand_in.serve(token=first)
    assert post().json == before and count_jobs(service) == made
    service.token = second
    assert post().json != before and count_jobs(service) == 2 * made


def test_a_key_is_answered_though_the_queue_is_full(stand_in):
    service = stand_in.serve("--limit", "queued_jobs=1")
    stand_in.occupy(service)
    answers = [service.call("POST", "/v1/jobs", script(), {"Idempotency-Key": key}) for key in "aba"]
    assert [answer.status for answer in answers] == [202, 429, 202] and answers[0].json == answers[2].json


def test_each_version_runs_each_target(stand_in):
    stand_in.add_version(19), stand_in.add_version(22)
    service = stand_in.serve()
    assert service.check(script())["llvm"] == "0.1.2" and len(stand_in.events("start")) == 1
    steps = [["program", "kernel.s"]]
    job = service.check(script(*steps, llvm=["22", 19, "7"], targets=["cpu", "cpu:b"], name="k", commit="c"))
    assert [(result.get("llvm"), result["target"], result["verdict"]) for result in job["results"]] == [
        (llvm, target, "pass" if llvm != "7" else "unsupported")
        for llvm in ("22.1.2", "19.1.2", "7")
        for target in ("cpu", "cpu:b")
    ]
    assert "no worker serves cpu with LLVM 7" in job["results"][4]["message"]
    assert (job["targets"], job["artifacts"]) == (["cpu", "cpu:b"], {"cpu": ["kernel.s"]})
    for query, program in [("", b"22"), ("?llvm=22", b"22"), ("?llvm=19", b"19")]:
        assert service.artifact(job, "cpu", "kernel.s" + query) == b"assay-worker-" + program
    assert len(service.get("/v1/history/series?name=k&llvm=19.1.2").json["points"]) == 2
    assert len(service.get("/v1/history/compare?base=c&head=c").json["pairs"]) == 6
    assert len(service.get("/v1/targets").json["workers"]) == 3


def test_a_version_that_cannot_start_is_an_error(stand_in):
    os.chmod(stand_in.add_version(19), 0o644)
    result = stand_in.serve().check(script(llvm="19"))["results"][0]
    assert result["verdict"] == "error" and "could not start: Permission denied" in result["message"]


def test_real_workers_of_two_versions(build, llvm, tmp_path):
    other = os.environ.get("ASSAY_OTHER_WORKER")
    if not other:
        pytest.skip("ASSAY_OTHER_WORKER names no assay-worker of the other LLVM")
    versions = [llvm, 19 + 22 - llvm]
    (tmp_path / "assay-worker").symlink_to(build / "assay-worker")
    (tmp_path / f"assay-worker-{versions[1]}").symlink_to(os.path.abspath(other))
    with Service(shutil.copy(build / "assay", tmp_path), tmp_path / "assay.db") as service:
        # LLVM 20 added the flag.
        kernel = alone("i1 @(i8 %a, i8 %b)", "%r = icmp samesign ult i8 %a, %b\nret i1 %r")
        job = service.check({**kernel, "llvm": versions})
    verdicts = {result["llvm"].split(".")[0]: result["verdict"] for result in job["results"]}
    assert verdicts == {"19": "invalid", "22": "pass"}


def test_a_reduction_repeats_the_failure_outside_the_history(stand_in):
    stand_in.add_version(19)
    service = stand_in.serve()
    targets = ["cpu", "amdgpu:gfx942", "amdgpu:gfx90a"]
    request = script(PASS, FAIL, FAIL, targets=targets, llvm="19", name="k", commit="c")
    job = service.check(request)
    for query, target in [("", "amdgpu:gfx942"), ("?target=gfx90a&llvm=19", "amdgpu:gfx90a")]:
        again = service.call("POST", f"/v1/jobs/{job['id']}/reduce{query}").json

        assert service.get(f"/v1/jobs/{again['id']}/request").json == {
            **{
                "kernel": request["kernel"],
                "name": "k",
                "targets": [target],
                "llvm": 19,
                "seed": job["seed"],
            },
            **{"reduce": True, "baseline": False, "labels": {"reduces": job["id"]}},
        }
    for path, status in [(f"{job['id']}/reduce?target=cpu", 409), ("absent/reduce", 404)]:
        assert service.call("POST", f"/v1/jobs/{path}").status == status
