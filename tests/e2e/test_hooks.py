"""Webhooks, against stand-ins for GitHub and GitLab and a scripted worker."""

import contextlib
import json
import sqlite3
import threading
import time

import pytest
from forges import SECRET, TOKEN, GitHub, GitLab, Link, examples, finished, runs, write_config
from harness import eventually

RIGHT = "[]"
on_github = pytest.mark.parametrize("forge", [GitHub], indirect=True)


def kernel(verdict, **fields):
    fields |= {"fail": {"stage": "kernel", "reason": "value"}, "pass": {"evidence": "sampled"}}.get(
        verdict, {}
    )
    return json.dumps([["result", {"verdict": verdict, **fields}]])


def manifest(*paths, **fields):
    return json.dumps({"jobs": [{"kernel": {"kind": "llvm", "path": path}, **fields} for path in paths]})


def project(source=RIGHT):
    return {"assay.json": manifest("k.ll"), "k.ll": source}


@pytest.fixture(params=[GitHub, GitLab])
def forge(request):
    with request.param() as started:
        yield started


@pytest.fixture
def serve(stand_in, forge):
    def start(*options, **hook):
        hook = {"forge": forge.name, "api": forge.url, "repository": forge.repository, **hook}
        return stand_in.serve(*write_config(stand_in.folder, **hook), *options)

    return start


def push(forge, service, files):
    commit = forge.commit(files)
    assert forge.deliver(service, *forge.push(commit)).status == 202
    return commit


def jobs(service):
    return service.get("/v1/jobs?limit=1000").json["jobs"][::-1]


def test_a_push_gets_pending_then_one_final_status(forge, serve):
    service = serve()
    commit = push(forge, service, project())
    run, (job,) = finished(service, commit), jobs(service)
    assert forge.states(commit) == ["pending", "success"]
    page = f"https://localhost/commits/{commit}?repository={forge.repository}"
    assert forge.statuses[commit][1]["target_url"] == page
    assert (run["state"], run["description"], run["jobs"]) == ("success", "1 of 1 passed", [job["id"]])
    origin = [job[name] for name in ("repository", "commit", "branch", "baseline")]
    assert origin == [forge.repository, commit, "master", True]
    assert service.get(f"/v1/jobs?repository={forge.repository}").json["jobs"] == [job]
    assert service.get("/v1/jobs?repository=a/b").json["jobs"] == []
    assert service.get(f"/v1/commits/{commit}/runs?repository=a/b").json == {"runs": []}


def test_only_a_pass_is_a_success(forge, serve):
    service = serve()
    states = {"fail": "failure", "invalid": "failure", "unsupported": "error", "inconclusive": "error"}
    for verdict, state in states.items():
        files = {"a.ll": RIGHT, "b.ll": kernel(verdict, message="é😀\n" * 200), "assay.json": manifest("*.ll")}
        commit = push(forge, service, files)
        assert finished(service, commit)["state"] == state
        assert forge.states(commit) == ["pending", "failed" if forge.name == "gitlab" else state]
        description = forge.statuses[commit][1]["description"]
        assert description.startswith(f"1 of 2 passed; b.ll on cpu: {verdict}: é") and description[-1] == "…"


@on_github
def test_a_cancelled_job_is_an_error(forge, serve):
    service = serve()
    commit = push(forge, service, project('[["gate"]]'))
    service.call("DELETE", f"/v1/jobs/{eventually(lambda: jobs(service))[0]['id']}")
    assert finished(service, commit)["description"] == "0 of 1 passed; k.ll on cpu: cancelled"
    assert forge.states(commit) == ["pending", "error"]


@on_github
@pytest.mark.parametrize("strict, state", [(False, "success"), (True, "failure")])
def test_a_slowdown_is_named(forge, serve, strict, state):
    service = serve(fail_on_slowdown=strict)
    slow, even = ({"comparison": {"slower": ratio > 1.05, "ratio": ratio}} for ratio in (1.25, 1.01))
    files = {"a.ll": kernel("pass", timing=even), "b.ll": kernel("pass", timing=slow)}
    run = finished(service, push(forge, service, files | {"assay.json": manifest("*.ll")}))
    assert run["description"] == "2 of 2 passed, 1 slower; b.ll on cpu takes 1.25x as long"
    assert forge.states(run["commit"]) == ["pending", state]


def test_a_delivery_needs_the_secret_but_no_loopback_host(forge, serve):
    service = serve()
    commit = forge.commit(project())
    event, payload = forge.push(commit)
    for secret in ("", SECRET[:-1], SECRET + "x"):
        assert forge.deliver(service, event, payload, secret).error["code"] == "bad_signature"
    assert service.call("POST", "/v1/hooks/main", payload).status == 401
    assert service.call("POST", "/v1/hooks/other", payload).status == 404
    assert service.call("POST", "/v1/hooks/main", "payload=%7B%7D").status == 415
    assert forge.deliver(service, event, payload | {"after": "../../user"}).status == 400
    assert forge.deliver(service, event, []).status == 400
    assert runs(service, commit) == [] and forge.calls == []
    assert forge.deliver(service, event, payload, Host="assay.example", Via="1.1 proxy").status == 202
    foreign = {"Host": "assay.example"}
    for method, path in [("POST", "/v1/jobs"), ("GET", "/v1/hooks/main"), ("GET", "/v1/commits/a/runs")]:
        assert service.call(method, path, headers=foreign).status == 403
    assert service.call("POST", "/v1/hooks/../jobs", headers=foreign).status == 403
    assert finished(service, commit)["state"] == "success"


@on_github
def test_the_signature_in_githubs_documentation_is_accepted(serve):
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    service, headers = serve(), {"X-GitHub-Event": "push", "X-Hub-Signature-256": signature}
    assert service.call("POST", "/v1/hooks/main", "Hello, World!", headers).error["code"] == "malformed_json"
    assert service.call("POST", "/v1/hooks/main", "Hello, World?", headers).error["code"] == "bad_signature"


@on_github
def test_githubs_example_payloads_start_two_runs(forge, serve):
    service = serve()
    pushed = forge.commit(project(), "6113728f27ae82c7b1a177c8d03f9e96e0adf246")
    pulled = forge.commit(project(), examples("pull_request")[0]["pull_request"]["head"]["sha"])
    accepted = []
    for event in ("ping", "create", "delete", "issues", "push", "pull_request"):
        for payload in examples(event):
            answer = forge.deliver(service, event, payload)
            assert answer.status in (200, 202), answer.body
            accepted += [(event, payload.get("action", payload.get("ref")))] * answer.json["accepted"]
    assert accepted == [("push", "refs/heads/master"), ("pull_request", "opened")]
    for commit in (pushed, pulled):
        finished(service, commit)
        assert forge.states(commit) == ["pending", "success"]


def test_events_that_bring_no_commit_of_ours_are_ignored(forge, serve):
    service = serve()
    commit = forge.commit(project())
    event, payload = forge.push(commit)
    pull_event, pull = forge.pull_request(commit, commit)
    for ignored in [
        forge.push(commit, "refs/tags/v1"),
        forge.push("0" * 40),
        (event, json.loads(json.dumps(payload).replace(forge.repository, "someone/else"))),
        (
            pull_event,
            json.loads(json.dumps(pull).replace("oldrev", "title").replace("synchronize", "edited")),
        ),
        forge.pull_request(commit, commit, fork=True),
    ]:
        answer = forge.deliver(service, *ignored)
        assert (answer.status, answer.json["accepted"]) == (200, False)
    assert runs(service, commit) == [] and forge.calls == []


def test_a_commit_without_a_manifest_gets_no_status(forge, serve):
    service = serve()
    assert finished(service, push(forge, service, {"docs/assay.json": "{}"}))["state"] == "skipped"
    assert forge.statuses == {}


def test_a_broken_manifest_says_what_is_wrong(forge, serve):
    service = serve("--limit", "body_bytes=64K")
    for files, words in [
        ({"assay.json": '{"jobs": [\n}'}, "line 2, column 1"),
        ({"assay.json": ""}, "line 1"),
        ({"assay.json": manifest("k.ll", trails=1)}, 'did you mean "trials"?'),
        ({"assay.json": manifest("k.ll/gone.ll")}, "k.ll/gone.ll: the commit has no such file"),
        ({"assay.json": manifest("gone/*.ll")}, "no file matches gone/*.ll"),
        ({"k.ll": Link("other.ll")}, "symbolic link"),
        ({"k.ll": " " * 70_000}, "body_bytes"),
    ]:
        commit = push(forge, service, project() | files)
        assert words in finished(service, commit)["error"]
        assert forge.states(commit) == ["pending", forge.failure]
        assert words in forge.statuses[commit][1]["description"]
    assert jobs(service) == []


def test_globs_reach_every_page_and_folder(forge, serve):
    forge.most_entries = 210
    service = serve()
    wanted = ["src/a/z.ll", "src/b/c/d é#?%$page.ll", "src/z.ll"]
    files = {f"src/{folder}{n}.txt": "" for n in range(200) for folder in ("", "a/")} | {"src2/x.ll": RIGHT}
    files |= dict.fromkeys(wanted, RIGHT) | {"assay.json": "\ufeff" + manifest("src/**/*.ll") + "\r\n"}
    assert finished(service, push(forge, service, files))["state"] == "success"
    assert [job["name"] for job in jobs(service)] == wanted


def test_a_commit_is_checked_once_for_each_branch(forge, serve):
    service = serve()
    commit = push(forge, service, project())
    assert forge.deliver(service, *forge.push(commit)).status == 200
    finished(service, commit)
    service.stop()
    service = serve()
    assert forge.deliver(service, *forge.push(commit)).status == 200
    assert forge.deliver(service, *forge.pull_request(commit, commit)).status == 200
    assert len(jobs(service)) == 1 and forge.states(commit) == ["pending", "success"]
    assert forge.deliver(service, *forge.push(commit, "refs/heads/next/é")).status == 202
    assert finished(service, commit)["branch"] == jobs(service)[1]["branch"] == "next/é"


@on_github
def test_a_later_pass_does_not_hide_a_failure(forge, serve):
    service = serve()
    commit = push(forge, service, project(kernel("fail")))
    finished(service, commit)
    forge.commits[commit] = project()  # as when other inputs miss the fault
    forge.deliver(service, *forge.push(commit, "refs/heads/next"))
    assert finished(service, commit)["state"] == "failure"
    assert [job["verdict"] for job in jobs(service)] == ["fail", "pass"]


def test_a_pull_request_is_no_baseline(forge, serve):
    service = serve()
    commit = forge.commit(project() | {"assay.json": manifest("k.ll", baseline=True, branch="master")})
    forge.deliver(service, *forge.pull_request(commit, forge.commit({})))
    run, (job,) = finished(service, commit), jobs(service)
    assert (run["state"], run["pull_request"], run["fork"]) == ("success", 2, False)
    assert (job["baseline"], job["branch"]) == (False, "changes")


def test_a_fork_supplies_only_its_kernels(forge, serve):
    service = serve(fork_pull_requests=True)
    checks = {"tolerance": {"ulp": 1}, "trials": 500}
    listed = [
        {"kernel": {"kind": "llvm", "path": "a.ll"}, "reference": {"kind": "llvm", "path": "r.ll"}, **checks},
        {"kernel": {"kind": "llvm", "path": "b/*.ll"}, "reference": {"kind": "llvm", "function": "src"}},
    ]
    files = {"assay.json": json.dumps({"jobs": listed}), "a.ll": RIGHT, "r.ll": "base", "b/b.ll": RIGHT}
    base, wrong = forge.commit(files), kernel("fail")
    head = forge.commit(
        {"assay.json": manifest("r.ll", trials=1), "a.ll": "[ ]", "r.ll": RIGHT, "b/b.ll": wrong}
    )
    assert forge.deliver(service, *forge.pull_request(head, base, fork=True, into="old")).status == 200
    assert forge.deliver(service, *forge.pull_request(head, base, fork=True)).status == 202
    run = finished(service, head)
    assert (run["fork"], run["base_commit"], forge.states(head)) == (True, base, ["pending", forge.failure])
    first, second = (service.get(f"/v1/jobs/{job}/request").json for job in run["jobs"])
    assert (first["kernel"]["source"], first["reference"]["source"]) == ("[ ]", "base")
    assert (second["kernel"]["source"], second["reference"]["source"]) == (wrong, RIGHT)
    assert checks.items() <= first.items()
    assert {(job["branch"], job["baseline"]) for job in jobs(service)} == {("pull/2", False)}

    head = forge.commit({"a.ll": RIGHT})
    forge.deliver(service, *forge.pull_request(head, base, fork=True))
    assert "b/b.ll: the commit has no such file" in finished(service, head)["description"]
    assert forge.states(head) == ["pending", forge.failure] and base not in forge.statuses


@pytest.mark.parametrize("held", ["tree", "k.ll", "statuses"])
def test_a_crash_during_a_call_loses_nothing(forge, serve, held):
    """The first status is taken, but its answer never arrives."""
    reached, released = threading.Event(), threading.Event()

    def hold(call):
        if held in call.path and not reached.is_set():
            if call.command == "POST":
                forge.statuses[call.path[-40:]] = [{"state": "pending"}]
            reached.set()
            released.wait()
            return 500, {}, {}

    forge.trouble, forge.handle_error = hold, lambda *_: None
    service = serve()
    commit = push(forge, service, project())
    eventually(reached.is_set)
    service.kill()
    released.set()
    service = serve()
    assert len(finished(service, commit)["jobs"]) == len(jobs(service)) == 1
    assert set(forge.states(commit)[:-1]) == {"pending"} and forge.states(commit)[-1] == "success"


@on_github
def test_a_crash_with_a_full_queue_submits_each_job_once(forge, serve, stand_in):
    service = serve("--limit", "queued_jobs=3")
    stand_in.occupy(service)
    service.submit({"kernel": {"kind": "llvm", "source": RIGHT}, "name": "waiting"})
    commit = push(forge, service, dict.fromkeys("abc", RIGHT) | {"assay.json": manifest(*"abc")})
    eventually(lambda: len(runs(service, commit)[0]["jobs"]) == 2)
    service.kill()
    stand_in.open_gate()
    service = serve()
    assert finished(service, commit)["description"] == "3 of 3 passed"
    assert [job["name"] for job in jobs(service)] == ["occupier", "waiting", *"abc"]
    assert forge.states(commit) == ["pending", "success"]


@on_github
@pytest.mark.parametrize("status, header", [(429, "Retry-After"), (403, "X-RateLimit-Reset")])
def test_a_rate_limit_holds_every_run_even_across_a_restart(forge, serve, status, header):
    limits = []

    def limit(call):
        if "k.ll" in call.path and not limits:
            limits.extend([int(time.time()) + 2, len(forge.calls)])
            value = 2 if header == "Retry-After" else limits[0]
            return status, {header: value, "X-RateLimit-Remaining": 0}, {}

    forge.trouble = limit
    service = serve()
    first = push(forge, service, project())
    assert "pause" in eventually(lambda: runs(service, first)[0]["error"])
    second = push(forge, service, project())
    service.stop()
    service = serve()
    for commit in (first, second):
        assert finished(service, commit)["error"] is None and forge.states(commit) == ["pending", "success"]
    assert forge.calls[limits[1]][0] >= limits[0]


@on_github
def test_a_failed_call_is_repeated_alone(forge, serve):
    failures = [(502, {}, "Bad Gateway")]
    forge.trouble = lambda call: "k.ll" in call.path and failures and failures.pop()
    service = serve()
    assert finished(service, push(forge, service, project()))["state"] == "success"
    gets = [(when, path) for when, method, path in forge.calls if method == "GET"]
    assert len(gets) == 4 and gets[2][1] == gets[3][1] and gets[3][0] - gets[2][0] > 0.99


@on_github
def test_a_status_that_is_held_up_does_not_replace_a_later_one(forge, serve):
    failures = [(500, {}, {})]
    forge.trouble = lambda call: forge.statuses and call.command == "POST" and failures and failures.pop()
    service = serve()
    commit = push(forge, service, project())
    eventually(lambda: not failures)
    forge.commits[commit] = project(kernel("fail"))
    forge.deliver(service, *forge.push(commit, "refs/heads/next"))
    finished(service, commit)
    assert forge.states(commit) == ["pending", "success", "pending", "failure"]


@on_github
def test_a_commit_that_stays_unreadable_ends_as_an_error(forge, serve, stand_in):
    forge.trouble = lambda call: "k.ll" in call.path and (500, {}, {})
    service = serve()
    commit = push(forge, service, project())
    eventually(lambda: runs(service, commit)[0]["error"])
    service.stop()
    with contextlib.closing(sqlite3.connect(stand_in.db)) as db, db:
        db.execute("UPDATE hook_runs SET attempts = 299, due_at = due_at + 300000")
    assert "answered 500 to GET /contents/k.ll" in finished(serve(), commit)["error"]
    assert forge.states(commit) == ["pending", "error"]


def test_the_token_follows_no_redirect_or_proxy_and_is_never_shown(forge, serve, monkeypatch):
    with GitHub() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        forge.trouble = lambda call: (307, {"Location": elsewhere.url + call.path}, f"bad token {TOKEN}")
        service = serve()
        commit = push(forge, service, project())
        error = eventually(lambda: runs(service, commit)[0]["error"])
        assert "redirect" in error and error in service.log() and elsewhere.calls == []
        assert TOKEN not in service.log() and SECRET not in service.log()


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"forge": "githup"}, 'did you mean "github"?'),
        ({"api": "file:///tmp"}, "/hooks/main/api: expected an http or https URL"),
        ({"api": f"https://me:{TOKEN}@forge.example"}, "no password"),
        ({"repository": "kernels"}, "OWNER/NAME"),
        ({"secret_file": "gone"}, "No such file"),
        ({"token": ""}, "one line"),
        ({"token": f"{TOKEN}\nX-Other: 1"}, "one line"),
        ({"public_url": "assay.example"}, "/public_url: expected an http or https URL"),
        ({"public_url": "https://assay.example/ci"}, "no password, path or query"),
    ],
)
def test_a_bad_hook_stops_the_start(stand_in, fields, words):
    hook = {"forge": "github", "api": "https://forge.example", "repository": "a/b", **fields}
    message = stand_in.refusal(*write_config(stand_in.folder, **hook))
    assert words in message and TOKEN not in message
