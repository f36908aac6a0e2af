"""The routes, with a scripted worker. The client holds each answer against the OpenAPI document."""

import contextlib
import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from harness import OPENAPI, SCHEMAS, eventually
from stand_in import script

FAILURE = {
    "verdict": "fail",
    "stage": "codegen",
    "reason": "value",
    "counterexample": {
        "args": {"a": "0x80"},
        "expected": {"return": ["0x1"]},
        "actual": {"return": ["poison"]},
    },
    "trials": {"run": 2**53 + 1},
    "spent_ms": {"run": 0.30000000000000004},
}


def test_a_job_shows_its_results_and_artifacts(scripted):
    steps = [
        ["artifact", "kernel.s", "ret"],
        ["artifact", "kernel.o", "\0\1"],
        ["result", {"verdict": "error"}],
    ]
    steps += [["artifact", "kernel.s", ""], ["result", FAILURE]]
    answer = scripted.call(
        "POST", "/v1/jobs?wait=60", script(*steps, targets=["nvptx:sm_90", "amdgpu:gfx942", "cpu"])
    )
    job = answer.json
    assert (answer.status, answer.headers["Location"]) == (200, f"/v1/jobs/{job['id']}")
    assert (job["verdict"], job["llvm"], job["machine"]) == ("fail", "0.1.2", "stand-in")
    assert [result["verdict"] for result in job["results"]] == ["error", "fail", "pass"]
    worker = {"llvm": "0.1.2", "machine": "stand-in"}
    assert job["results"][1] == {"target": "amdgpu:gfx942", "message": "scripted", **worker, **FAILURE}
    assert job["submitted_at"] <= job["started_at"] <= job["finished_at"]
    assert job["artifacts"] == {"nvptx:sm_90": ["kernel.o", "kernel.s"], "amdgpu:gfx942": ["kernel.s"]}
    assert scripted.artifact(job, "nvptx:sm_90", "kernel.o") == b"\0\1"
    assert scripted.artifact(job, "sm_90", "kernel.s") == b"ret"
    assert scripted.artifact(job, "amdgpu%3Agfx942", "kernel.s") == b""
    assert scripted.call("GET", f"/v1/jobs/{job['id']}/artifacts/cpu/kernel.s").status == 404
    assert scripted.job(job) == scripted.call("DELETE", f"/v1/jobs/{job['id']}").json == job
    del job["results"][1]["counterexample"]
    assert scripted.get("/v1/jobs?limit=1").json["jobs"] == [job]


def test_a_job_with_huge_results_shows_the_first_and_keeps_all(scripted):
    job = scripted.check(script(*[["large_failure", 24 << 20]] * 3, targets=["cpu:a", "cpu:b", "cpu:c"]))
    assert [("counterexample" in result, "shortened" in result) for result in job["results"]] == [
        (True, False),
        (True, False),
        (False, True),
    ]
    last = scripted.get(f"/v1/jobs/{job['id']}/results/2").json
    assert last["counterexample"] == job["results"][0]["counterexample"]
    assert scripted.call("GET", f"/v1/jobs/{job['id']}/results/3").status == 404


def test_a_fresh_seed_is_the_one_reported(scripted):
    jobs = [scripted.check(script()) for _ in range(2)]
    assert jobs[0]["seed"] != jobs[1]["seed"]
    assert [job["seed"] for job in jobs] == [str(job["results"][0]["info"]["seed"]) for job in jobs]


def listed(service, query):
    """The ids on all pages."""
    ids, cursor = [], ""
    while cursor is not None:
        page = service.get(f"/v1/jobs?limit=3&cursor={cursor}&{query}").json
        assert len(page["jobs"]) == 3 or (page["next"] is None and (page["jobs"] or not ids))
        ids += [job["id"] for job in page["jobs"]]
        cursor = page["next"]
    return ids


def test_lists_filter_and_page(stand_in):
    service = stand_in.serve()
    jobs = []
    for i in range(18):
        fields = {
            "name": f"n'{i % 2}",
            "commit": f"c{i % 3}",
            "branch": f"b{i // 6}",
            "labels": {"k": f"é={i % 4}"},
        }
        steps = [["result", FAILURE]] if i % 5 == 0 else []
        jobs.insert(
            0, service.check(script(*steps, targets=["cpu", "amdgpu:gfx942"][: 1 + (i < 9)], **fields))
        )
    filters = {
        "": lambda job: True,
        "name=n%270": lambda job: job["name"] == "n'0",
        "commit=c0": lambda job: job["commit"] == "c0",
        "branch=b0": lambda job: job["branch"] == "b0",
        "label=k=%C3%A9=0": lambda job: job["labels"]["k"] == "é=0",
        "verdict=fail": lambda job: job["verdict"] == "fail",
        "target=gfx942": lambda job: "amdgpu:gfx942" in job["targets"],
        "state=done": lambda job: True,
    }
    for first, keeps in filters.items():
        for second, also_keeps in filters.items():
            if first <= second:
                query = "&".join({first, second})
                assert listed(service, query) == [
                    job["id"] for job in jobs if keeps(job) and also_keeps(job)
                ], query
    assert listed(service, "name=absent") == listed(service, "state=queued") == []


def test_waiting(stand_in):
    service = stand_in.serve()
    running = stand_in.occupy(service)
    answer = service.call("POST", "/v1/jobs?wait=0.05", script())
    queued = answer.json
    assert (answer.status, queued["state"], queued["started_at"]) == (202, "queued", None)
    now = service.job(running, wait=0.05)
    assert now["state"] == "running" and now["started_at"]
    assert (listed(service, "state=running"), listed(service, "state=queued")) == (
        [running["id"]],
        [queued["id"]],
    )
    waiters = [service.send("GET", f"/v1/jobs/{job['id']}?wait=600") for job in [running, queued] * 100]
    metrics = service.metrics()
    assert (metrics["assay_jobs_running"], metrics["assay_jobs_queued"]) == (1, 1)
    stand_in.open_gate()
    assert {receive().json["verdict"] for receive in waiters} == {"pass"}


def test_cancelling(stand_in):
    service = stand_in.serve()
    running = stand_in.occupy(service)
    queued = service.submit(script(name="never"))
    for job in (queued, running):
        waiter = service.send("GET", f"/v1/jobs/{job['id']}?wait=600")
        assert service.call("DELETE", f"/v1/jobs/{job['id']}").json["state"] == "cancelled"
        assert waiter().json["state"] == "cancelled"
    service.check(script(name="next"))
    assert stand_in.events("job") == ["occupier", "next"]
    assert len(stand_in.events("cancel")) == len(stand_in.events("start")) == 1
    assert listed(service, "state=cancelled") == [queued["id"], running["id"]]
    assert service.metrics()["assay_jobs_cancelled_total"] == 2


def test_a_full_queue_is_refused_until_there_is_room(stand_in):
    service = stand_in.serve("--limit", "queued_jobs=2")
    stand_in.occupy(service)
    first, second = (service.submit(script(name=name)) for name in ("first", "second"))
    answer = service.call("POST", "/v1/jobs", script())
    assert (
        answer.status == 429
        and "queued_jobs (2)" in answer.error["message"]
        and answer.headers["Retry-After"]
    )
    service.call("DELETE", f"/v1/jobs/{first['id']}")
    third = service.submit(script(name="third"))
    stand_in.open_gate()
    assert service.job(third, wait=60)["state"] == service.job(second)["state"] == "done"
    assert stand_in.events("job") == ["occupier", "second", "third"]


def test_large_bodies_share_one_limit(stand_in):
    service = stand_in.serve("--limit", "transfer_bytes=256K")
    large = json.dumps(script(["gate"])).ljust(300_000)
    waiter = service.send(
        "POST", "/v1/jobs?wait=60", large
    )  # alone, so it fits; and waiting, it holds nothing
    stored = f"/v1/jobs/{eventually(lambda: listed(service, ''))[0]}/request"
    eventually(lambda: service.metrics()["assay_transfer_bytes"] == 0)
    with contextlib.closing(http.client.HTTPConnection(service.address)) as slow:
        slow.request("POST", "/v1/jobs", large[:-1], {"Content-Length": len(large)})
        eventually(lambda: service.metrics()["assay_transfer_bytes"] == len(large) - 1)
        assert service.call("GET", stored).status == 429
        refusal = service.call("POST", "/v1/jobs", large)
        assert refusal.status == 429 and "transfer_bytes (262144)" in refusal.error["message"]
        service.submit(script())
    eventually(lambda: service.call("POST", "/v1/jobs", large).status == 202)
    stand_in.open_gate()
    assert waiter().json["verdict"] == "pass" and len(listed(service, "")) == 3


def test_many_clients_and_workers_run_each_job_once(stand_in):
    service = stand_in.serve("--workers", "3")
    eventually(lambda: service.metrics()["assay_workers_ready"] == 3)
    names = [f"job{i}" for i in range(200)]
    with ThreadPoolExecutor(16) as clients:
        jobs = list(clients.map(lambda name: service.check(script(name=name)), names))
    assert [job["name"] for job in jobs] == names
    assert sorted(stand_in.events("job")) == sorted(names)
    metrics = eventually(lambda: (now := service.metrics())["assay_jobs_running"] == 0 and now)
    for name in ("jobs_submitted_total", 'jobs_done_total{verdict="pass"}', "job_seconds_count"):
        assert metrics[f"assay_{name}"] == 200


@pytest.mark.parametrize(
    "method, path, status, words",
    [
        ("GET", "/v1/job", 404, "no such route"),
        ("GET", "/v1/jobs/absent?wait=600", 404, "no such job"),
        ("DELETE", "/v1/jobs/%ff", 404, "no such job"),
        ("GET", "/v1/jobs/absent/request", 404, "no such job"),
        ("GET", "/v1/jobs/absent/artifacts/x/y", 404, "no such artifact"),
        ("GET", "/schemas/absent.json", 404, "no such document"),
        ("PUT", "/v1/jobs", 405, "POST, GET"),
        ("GET", "/v1/jobs?verdit=pass", 400, 'did you mean "verdict"'),
        ("GET", "/v1/jobs?verdict=passed", 400, 'did you mean "pass"'),
        ("GET", "/v1/jobs?state=runing", 400, 'did you mean "running"'),
        ("GET", "/v1/jobs?%ff=1", 400, "unknown query parameter"),
        ("GET", "/v1/jobs?name", 400, "needs a value"),
        ("GET", "/v1/jobs?name=a%00b", 400, "UTF-8"),
        ("GET", "/v1/jobs?name=a&name=b", 400, "twice"),
        ("GET", "/v1/jobs?limit=1001", 400, "1 to 1000"),
        ("GET", "/v1/jobs?cursor=x", 400, "earlier page"),
        ("GET", "/v1/jobs?target=x86", 400, "cpu:MODEL"),
        ("GET", "/v1/jobs?label=k", 400, "NAME=VALUE"),
        ("POST", "/v1/jobs?wait=-1", 400, "seconds"),
        ("GET", "/v1/jobs/absent?wait=nan", 400, "seconds"),
        ("GET", "/healthz?wait=1", 400, "unknown query parameter"),
    ],
)
def test_refusals(scripted, method, path, status, words):
    answer = scripted.call(method, path)
    assert answer.status == status and words in answer.error["message"]


@pytest.mark.parametrize(
    "headers, code",
    [
        ({"Host": "assay.example"}, "foreign_host"),
        ({"Host": "127.0.0.1.example:80"}, "foreign_host"),
        ({"Origin": "http://assay.example"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, "foreign_origin"),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, None),
        ({"Host": "[::1]"}, None),
        ({"Forwarded": "for=192.0.2.1"}, "proxied"),
        ({"x-forwarded-proto": "https"}, "proxied"),
        ({"X-Real-IP": "192.0.2.1"}, "proxied"),
        ({"Via": "1.1 proxy"}, "proxied"),
    ],
)
def test_foreign_pages_are_kept_out(scripted, headers, code):
    answer = scripted.call("POST", "/v1/jobs?wait=60", script(), headers)
    assert (answer.status, answer.json.get("error", {}).get("code")) == (403 if code else 200, code)


def test_the_documents_are_served(scripted):
    assert scripted.get("/openapi.json").json == OPENAPI
    for uri, schema in SCHEMAS.items():
        jsonschema.Draft202012Validator.check_schema(schema)
        assert scripted.get(f"/schemas/{uri.split('/')[-1]}").json == schema
    assert scripted.get("/v1/targets").json["targets"][0]["model"] == "scripted"


def test_every_documented_route_and_parameter_exists(scripted):
    job = scripted.check(script(["artifact", "job.json", "{}"]))
    for pattern, operations in OPENAPI["paths"].items():
        path = pattern.format(
            id=job["id"], target="cpu", name="job.json", commit="abc", index=0, worker="w", lease="l"
        )
        methods = set(operations) - {"parameters"}
        assert set(re.findall(r"\w+", scripted.call("PATCH", path).headers["Allow"].lower())) == methods
        for method in methods:
            parameters = [p for p in operations[method].get("parameters", []) if p.get("in") == "query"]
            query = "&".join(f"{p['name']}={'x' if p.get('required') else ''}" for p in parameters)
            body = {"jobs": [script()]} if "batches" in path else script()
            answer = scripted.call(method.upper(), f"{path}?{query}", body)
            assert answer.status in (200, 202, 409) or "no such hook" in answer.error["message"]
