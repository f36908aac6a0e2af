"""The daemon's settings, and what it does when workers, the disk or the daemon itself fail."""

import os
import resource
import signal
import struct
from pathlib import Path

import pytest
from harness import Service, eventually, sql
from stand_in import script
from stand_in_worker import ARTIFACT, DONE, HELLO, RESULT

PASS = ["result", {"verdict": "pass", "evidence": "sampled"}]


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


def test_a_job_survives_two_workers(stand_in):
    job = stand_in.serve().check(script(["artifact", "kernel.s", "x"], ["die", 2]))
    assert (job["verdict"], job["artifacts"]) == ("pass", {"cpu": ["kernel.s"]})
    assert len(stand_in.events("start")) == 3


def test_a_job_that_kills_three_workers_is_an_error(stand_in):
    service = stand_in.serve()
    job = service.check(script(PASS, ["die"], targets=["cpu", "cpu:x86-64"]))
    assert [result["verdict"] for result in job["results"]] == ["pass", "error"]
    assert "3 workers were lost on this job; the last was ended by signal 9" in job["results"][1]["message"]
    assert service.check(script())["verdict"] == "pass"
    assert len(stand_in.events("die")) == service.metrics()["assay_workers_lost_total"] == 3


@pytest.mark.parametrize(
    "steps",
    [
        [["raw", "ff" * 8]],
        [["frame", HELLO, "{}"]],
        [["frame", DONE, ""]],
        [["frame", RESULT, '{"target": "cpu", "verdict": "pass"} junk']],
        [["result", {"verdict": "fine"}]],
        [["result", {"verdict": "pass", "target": "cpu:other"}]],
        [PASS, ["frame", RESULT, '{"target": "cpu", "verdict": "fail"}']],
        [["frame", ARTIFACT, "cpu\0unended"]],
        [["frame", ARTIFACT, "cpu:other\0kernel.s\0"]],
        [["artifact", "../kernel.s", ""]],
        [["artifact", "kernel.s", "x", (16 << 20) + 1]],
        [["artifact", f"{i}.s", ""] for i in range(17)],
    ],
)
def test_a_babbling_worker_gives_an_error(scripted, steps):
    job = scripted.check(script(*steps))
    assert job["verdict"] == "error" and "broke the protocol" in job["results"][0]["message"]


def test_an_oversized_result_names_its_limit(stand_in):
    job = stand_in.serve("--limit", "result_bytes=1K").check(script(["result", {"message": "x" * 1024}]))
    assert job["verdict"] == "error" and "result_bytes (1024)" in job["results"][0]["message"]


def test_hanging_workers_are_killed(stand_in):
    service = stand_in.serve("--workers", "2", "--limit", "job_seconds=1")
    half_a_frame = ["raw", struct.pack("II", RESULT, 100).hex()]
    for job in [service.submit(script(*steps, ["hang"])) for steps in ([], [half_a_frame])]:
        result = service.job(job, wait=60)["results"][0]
        assert result["verdict"] == "error" and "job_seconds (1)" in result["message"]
    assert len(stand_in.events("job")) == 2 and all(map(is_gone, stand_in.events("start")[:2]))
    assert service.check(script())["verdict"] == "pass"


def test_a_worker_that_ignores_a_cancel_is_killed(stand_in):
    service = stand_in.serve()
    job = service.submit(script(["hang"]))
    eventually(lambda: stand_in.events("job"))
    service.call("DELETE", f"/v1/jobs/{job['id']}")
    assert service.check(script())["verdict"] == "pass"
    assert service.job(job)["state"] == "cancelled" and is_gone(stand_in.events("start")[0])


def test_jobs_wait_while_workers_cannot_start(stand_in):
    service = stand_in.serve()
    broken = stand_in.folder / "broken"
    broken.touch()
    os.kill(int(stand_in.events("start")[0]), signal.SIGKILL)
    eventually(lambda: service.call("GET", "/healthz").status == 503)
    job = service.submit(script(), wait=1)
    assert job["state"] == "queued" and len(stand_in.events("start")) < 12
    eventually(lambda: "exited with status 7" in service.log())
    broken.unlink()
    assert service.job(job, wait=60)["verdict"] == "pass"
    assert service.get("/healthz").json == {"status": "ok"}


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_restart_finishes_what_was_acknowledged(stand_in, ending):
    service = stand_in.serve("--limit", "stop_seconds=1")
    done = service.check(script(["artifact", "kernel.s", "ret"], name="done"))
    unfinished = [stand_in.occupy(service), service.submit(script(name="queued", targets=["cpu:b", "cpu:a"]))]
    cancelled = service.call("DELETE", f"/v1/jobs/{service.submit(script())['id']}").json
    if ending == signal.SIGKILL:
        service.kill()
    else:
        waiter = service.send("POST", "/v1/jobs?wait=600", script(name="waiting"))
        eventually(lambda: service.metrics()["assay_jobs_submitted_total"] == 5)
        service.stop(ending)
        answer = waiter()
        assert answer.status == 202 and is_gone(stand_in.events("start")[0])
        unfinished.append(answer.json)
    stand_in.open_gate()
    service = stand_in.serve()
    for before in unfinished:
        job = service.job(before, wait=60)
        assert job["verdict"] == "pass" and str(job["results"][0]["info"]["seed"]) == before["seed"]
    assert stand_in.events("job") == ["done", "occupier"] + [job["name"] for job in unfinished]
    assert (service.job(done), service.job(cancelled)) == (done, cancelled)
    assert service.artifact(done, "cpu", "kernel.s") == b"ret"
    service.stop()
    assert sql(stand_in.db, "PRAGMA integrity_check") == [("ok",)]


def test_nothing_is_shown_that_could_not_be_written(stand_in):
    service = stand_in.serve("--workers", "2")
    eventually(lambda: service.metrics()["assay_workers_ready"] == 2)
    running = stand_in.occupy(service)
    usual = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (4096, usual[1]))
    answer = service.call("POST", "/v1/jobs?wait=60", script(name="refused"))
    assert (answer.status, answer.error["code"]) == (500, "storage")
    stand_in.open_gate()
    eventually(lambda: stand_in.events("job").count("occupier") > 1)
    assert service.job(running)["verdict"] is None
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, usual)
    assert (
        service.job(running, wait=60)["verdict"] == service.check(script(name="later"))["verdict"] == "pass"
    )
    assert [job["name"] for job in service.get("/v1/jobs").json["jobs"]] == ["later", "occupier"]
    assert service.metrics()["assay_jobs_queued"] == 0


def test_one_daemon_to_a_database_and_a_port(stand_in):
    service = stand_in.serve()
    assert "another assay is serving it" in stand_in.refusal()
    assert "Address already in use" in stand_in.refusal("--listen", service.address)
    assert service.check(script())["verdict"] == "pass"


def test_a_newer_or_foreign_database_is_left_alone(stand_in):
    stand_in.serve().stop()
    sql(stand_in.db, "PRAGMA user_version = 1000")
    other, notes = stand_in.folder / "other.db", stand_in.folder / "notes.txt"
    sql(other, "CREATE TABLE recipes (name)")
    notes.write_text("not a database\n" * 100)
    for path, words in [
        (stand_in.db, "newer version"),
        (other, "another program"),
        (notes, "not a database"),
    ]:
        before = path.read_bytes()
        assert words in stand_in.refusal("--db", path)
        assert path.read_bytes() == before


def test_it_does_not_start_without_a_worker(stand_in):
    (stand_in.folder / "broken").touch()
    assert "exited with status 7 before it was ready" in stand_in.refusal()
    stand_in.worker.unlink()
    assert "assay-worker: No such file" in stand_in.refusal()


@pytest.mark.parametrize(
    "options, words",
    [
        (["--listen", "assay.example:0"], "an IP address"),
        (["--tls-key", __file__ + ".absent"], "No such file"),
        (["--nats", "127.0.0.1:1"], "expected nats://"),
        (["--prune-days", "0"], "from 1 to"),
        (["--log-level", "loud"], "info or warning"),
        (["--listen", "8080"], "HOST:PORT"),
        (["--workers", "0"], "without --nats, no job would run"),
        (["--workers", "-1"], "--workers: expected a whole number"),
        (["--limit", "job_second=1"], 'did you mean "job_seconds"'),
        (["--limit", "lanes=many"], "whole number"),
        (["--limit", "lanes"], "NAME=VALUE"),
        (["--port", "1"], "Unknown option"),
        (["stray"], "unexpected argument"),
    ],
)
def test_bad_options(stand_in, options, words):
    assert words in stand_in.refusal(*options)


def test_a_config_file_yields_to_the_command_line(stand_in):
    config = stand_in.folder / "réglages.json"
    text = '{"db": "données.db", "workers": 2,\r\n "limits": {"source_bytes": "2K", "body_bytes": 1}}'
    config.write_text(text, encoding="utf-8-sig")
    with Service(stand_in.program, None, "--limit", "body_bytes=1M", "--config", config) as service:
        assert service.check(script())["results"][0]["info"]["source_bytes"] == 2048
        eventually(lambda: service.metrics()["assay_workers_ready"] == 2)
    assert (stand_in.folder / "données.db").stat().st_mode & 0o077 == 0
    for text, words in [
        ('{"worker": 1}', '/worker: unknown setting "worker"; did you mean "workers"?'),
        ('{"limits": {"lanes": 1.5}}', "/limits/lanes: limit lanes takes a whole number"),
        ('{"db": }', "line 1, column 8"),
    ]:
        config.write_text(text)
        assert words in stand_in.refusal("--config", config)
