"""Backups, pruning, stopping, the log, the metrics and a full disk."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from harness import PATIENCE, Service, eventually, sql
from stand_in import script


def test_a_backup_while_serving_is_whole(stand_in):
    service = stand_in.serve()
    done = service.check(script(["artifact", "kernel.s", "ret"]))
    running = stand_in.occupy(service)
    acknowledged, copy = [], stand_in.folder / "copie été.db"
    writer = threading.Thread(
        target=lambda: acknowledged.extend(service.submit(script()) for _ in range(100))
    )
    writer.start()
    before = list(eventually(lambda: acknowledged))
    assert stand_in.run("backup", copy).returncode == 0
    writer.join()
    assert "File exists" in stand_in.run("backup", copy).stderr
    assert [file.stat().st_mode & 0o077 for file in stand_in.folder.glob("copie*")] == [0]
    assert sql(copy, "PRAGMA integrity_check") == [("ok",)]
    stand_in.open_gate()
    restored = stand_in.serve("--db", copy)
    assert restored.job(done) == done and restored.artifact(done, "cpu", "kernel.s") == b"ret"
    assert {restored.job(job, wait=60)["verdict"] for job in [running, *before]} == {"pass"}


def test_a_failed_backup_leaves_nothing(stand_in):
    copy = stand_in.folder / "copy.db"
    assert "No such file" in stand_in.run("backup", copy).stderr
    sql(stand_in.db, "CREATE TABLE recipes (name)")
    assert "not Assay's database" in stand_in.run("backup", copy).stderr
    assert not list(stand_in.folder.glob("copy*"))


def test_pruning_is_asked_for_and_keeps_verdicts_and_the_latest_baseline(stand_in):
    steps = [["artifact", "kernel.o", "o"], ["artifact", "kernel.s", "s"]]
    steps += [["result", {"verdict": "pass", "evidence": "sampled", "info": {"code_hash": "ab"}}]]
    with stand_in.serve() as service:
        service.call("POST", "/v1/batches?wait=60", {"jobs": [script(*steps)] * 70}, check=False)
        older, latest, young = (service.check(script(*steps, name=name, commit=name)) for name in "aab")
    month = 31 * 86400_000
    sql(stand_in.db, f"UPDATE jobs SET submitted_at = 0, finished_at = finished_at - {month} WHERE seq < 73")
    with stand_in.serve() as service:
        assert service.job(older)["artifacts"] == older["artifacts"]
    service = stand_in.serve("--prune-days", "30")
    assert eventually(lambda: service.logged("pruned"))[0]["artifacts"] == str(2 * 71 + 1)
    now = [service.job(job) for job in (older, latest, young)]
    assert [job["artifacts"] for job in now] == [{}, {"cpu": ["kernel.o"]}, young["artifacts"]]
    assert now[0]["results"] == older["results"]


def test_a_graceful_stop_finishes_what_runs_and_keeps_the_rest(stand_in):
    service = stand_in.serve()
    running = stand_in.occupy(service)
    service.process.send_signal(signal.SIGTERM)
    eventually(lambda: service.call("GET", "/healthz").status == 503)
    late = service.submit(script(name="late"))
    stand_in.open_gate()
    assert service.process.wait(PATIENCE) == 0 and stand_in.events("job") == ["occupier"]
    service = stand_in.serve()
    assert service.job(running)["verdict"] == service.job(late, wait=60)["verdict"] == "pass"
    assert stand_in.events("job") == ["occupier", "late"]


def test_the_log_is_json_and_the_metrics_are_histograms(stand_in):
    service = stand_in.serve(token=stand_in.token('a "name"'))
    job = service.check(script(["die", 1], ["hang", 0.05]))
    eventually(lambda: service.logged("job_done"))
    lines = [json.loads(line) for line in service.log().splitlines()]
    assert [(line["level"], line["event"]) for line in lines] == [
        ("info", "listening"),
        ("warning", "worker_lost"),
        ("info", "job_done"),
    ]
    assert (lines[2]["job"], lines[2]["verdict"], lines[2]["submitted_by"]) == (job["id"], "pass", 'a "name"')
    metrics = service.metrics()
    buckets = [value for name, value in metrics.items() if name.startswith("assay_job_seconds_bucket")]
    assert buckets == sorted(buckets) and (buckets[2], buckets[-1]) == (0, 1)
    assert metrics["assay_queue_seconds_count"] == 1
    assert metrics["assay_queue_seconds_sum"] + 0.04 < metrics["assay_job_seconds_sum"]


def test_a_log_that_nobody_reads_stops_nothing(stand_in):
    unread, log = os.pipe()
    with open(unread), open(log, "w") as pipe, stand_in.serve(log_file=pipe) as service:
        batch = service.call("POST", "/v1/batches?wait=60", {"jobs": [script()] * 700}, check=False)
        assert batch.status == 200


@contextlib.contextmanager
def on_a_small_disk(stand_in):
    """The service, and the disk's folder as this process can reach it."""
    disk = stand_in.folder / "disk"
    disk.mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m disk "$0" && exec "$@"', disk]
    if subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("no mount namespace can be made here")
    with Service(stand_in.program, disk / "assay.db", "--workers", "1", prefix=mount) as service:
        yield service, Path(f"/proc/{service.process.pid}/root{disk}")


def test_a_full_disk_gives_507_and_recovers(stand_in):
    with on_a_small_disk(stand_in) as (service, disk):
        acknowledged = [stand_in.occupy(service, ["artifact", "kernel.s", "x", 200_000])]
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(4 << 20))
        for _ in itertools.count():
            answer = service.call("POST", "/v1/jobs", script())
            if answer.status != 202:
                break
            acknowledged.append(answer.json)
        assert (answer.status, answer.error["code"]) == (507, "storage")
        stand_in.open_gate()
        eventually(lambda: stand_in.events("job").count("occupier") > 1)
        assert service.job(acknowledged[0])["verdict"] is None
        (disk / "filler").unlink()
        acknowledged.append(service.submit(script()))
        assert {service.job(job, wait=60)["verdict"] for job in acknowledged} == {"pass"}
        assert len(service.get("/v1/jobs").json["jobs"]) == len(acknowledged)
        check = [
            "nsenter",
            "-U",
            "-m",
            "--preserve-credentials",
            "-t",
            str(service.process.pid),
            stand_in.program,
        ]
        subprocess.run([*check, "backup", "--db", stand_in.folder / "disk/assay.db", stand_in.db], check=True)
    assert sql(stand_in.db, "PRAGMA integrity_check") == [("ok",)]
