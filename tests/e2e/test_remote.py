"""Workers that get their jobs through a real NATS server."""

import json
import shutil
import signal
import struct

import pytest
from fleet import PASSWORD, Broker, Process, remote_worker
from harness import PATIENCE, eventually
from kernels import alone
from stand_in import script
from stand_in_worker import DONE, RESULT


class Fleet:
    def __init__(self, stand_in):
        self.stand_in, self.broker = stand_in, stand_in.enter_context(Broker(stand_in.folder))

    def serve(self, *options, **how):
        self.service = self.stand_in.serve("--nats", self.broker.url, "--workers", "0", *options, **how)
        return self.service

    def add_worker(self, *options, **environment):
        """Returns once it is ready."""
        before = self.service.metrics()["assay_workers_remote"]
        worker = remote_worker(self.stand_in.program, self.broker, self.service.url, *options, **environment)
        self.stand_in.enter_context(worker)
        eventually(lambda: self.service.metrics()["assay_workers_remote"] > before)
        return worker


@pytest.fixture
def fleet(stand_in):
    return Fleet(stand_in)


def test_a_real_worker_checks_a_job_larger_than_a_message(fleet, build, tmp_path):
    token_file = tmp_path / "token"
    token_file.write_text(fleet.stand_in.token("host", "--role", "worker") + "\r\n", encoding="utf-8-sig")
    service = fleet.serve(token=fleet.stand_in.token("user"))
    request = alone("i8 @(i8 %a)", "ret i8 %a", prelude=";" + "x" * (2 << 20))
    early = service.submit({**request, "targets": ["cpu", "gfx942"]})
    options = ["--nats", fleet.broker.url, "--server", service.url, "--token-file", token_file]
    with Process([build / "assay-worker", *options]) as worker:
        job = service.job(early, wait=60)
        assert [(result["verdict"], result["executor"]) for result in job["results"]] == [
            ("pass", "native"),
            ("pass", "emulator"),
        ]
        assert b"gfx942" in service.artifact(job, "gfx942", "kernel.s")
        assert PASSWORD not in service.log() + worker.log()


def test_parts_go_by_target_and_version(fleet):
    service = fleet.serve("--limit", "lease_seconds=1")
    fleet.add_worker("--program", fleet.stand_in.add_version(19), STAND_IN_MACHINE="old")
    fleet.add_worker("--program", fleet.stand_in.add_version(22), STAND_IN_MACHINE="new")
    gpu = {"STAND_IN_DEVICE": "nvptx:sm_90", "STAND_IN_MACHINE": "gpu"}
    fleet.add_worker("--program", fleet.stand_in.add_version(22), "--target", "sm_90", **gpu)

    def machines(**fields):
        return [result.get("machine") for result in service.check(script(**fields))["results"]]

    for _ in range(3):
        assert machines(targets=["sm_90", "cpu"]) == ["gpu", "new"]
        assert machines(llvm=["19", "22"]) == ["old", "new"]
    assert machines(targets=["sm_90", "cpu:unlisted"], llvm=[19, 22, 20]) == [
        "old",
        "old",
        "gpu",
        "new",
        None,
        None,
    ]
    assert [entry["target"] for entry in service.get("/v1/targets").json["targets"]] == ["cpu", "nvptx:sm_90"]


def test_a_job_is_answered_once_its_only_worker_is_gone(fleet):
    service = fleet.serve("--limit", "lease_seconds=1")
    worker = fleet.add_worker()
    job = fleet.stand_in.occupy(service)
    worker.kill()
    result = service.job(job, wait=60)["results"][0]
    assert result["verdict"] == "unsupported" and "no worker serves cpu" in result["message"]
    assert service.call("GET", "/healthz").status == 503


def test_a_job_that_kills_three_remote_workers_is_an_error(fleet):
    service = fleet.serve()
    fleet.add_worker()
    assert service.check(script(["die", 2]))["verdict"] == "pass"
    message = service.check(script(["die"]))["results"][0]["message"]
    assert "3 workers were lost on this job; the last was ended by signal 9" in message
    assert len(fleet.stand_in.events("die")) == 5 and service.check(script())["verdict"] == "pass"


def test_heartbeats_keep_a_lease_and_bring_a_cancellation(fleet):
    service = fleet.serve("--limit", "lease_seconds=2")
    fleet.add_worker()
    assert service.check(script(["hang", 3], name="long"))["verdict"] == "pass"
    service.call("DELETE", f"/v1/jobs/{fleet.stand_in.occupy(service)['id']}")
    assert service.check(script(name="next"))["verdict"] == "pass"
    assert fleet.stand_in.events("job") == ["long", "occupier", "next"]


def test_jobs_are_offered_again_when_the_broker_has_lost_them(fleet):
    service = fleet.serve("--limit", "lease_seconds=4")
    worker = fleet.add_worker()
    worker.process.send_signal(signal.SIGSTOP)
    jobs = [service.submit(script(), wait=0.2) for _ in range(3)]
    fleet.broker.kill()
    shutil.rmtree(fleet.stand_in.folder / "nats")
    fleet.broker.start()
    worker.process.send_signal(signal.SIGCONT)
    assert {service.job(job, wait=60)["verdict"] for job in jobs} == {"pass"}


def test_a_stopping_worker_finishes_its_job_or_hands_it_back(fleet):
    service = fleet.serve("--limit", "lease_seconds=600")
    first = fleet.add_worker()
    job = fleet.stand_in.occupy(service)
    first.stop()
    second = fleet.add_worker()
    eventually(lambda: len(fleet.stand_in.events("job")) == 2)
    second.process.send_signal(signal.SIGTERM)
    eventually(lambda: service.metrics()["assay_workers_remote"] == 0)
    fleet.stand_in.open_gate()
    assert second.process.wait(PATIENCE) == 0 and service.job(job, wait=60)["verdict"] == "pass"


def test_a_worker_with_a_wrong_token_says_so_and_exits(fleet):
    service = fleet.serve(token=fleet.stand_in.token("user"))
    with remote_worker(
        fleet.stand_in.program, fleet.broker, service.url, ASSAY_TOKEN=service.token
    ) as worker:
        assert worker.process.wait(PATIENCE) == 2 and "has the role submit" in worker.log()


def test_only_a_lease_lets_a_result_in(fleet):
    service = fleet.serve()
    fleet.add_worker()
    job = fleet.stand_in.occupy(service)
    worker = service.logged("worker_joined")[0]["worker"].strip("/")
    result = json.dumps({"target": "cpu", "verdict": "error", "message": "forged"}).encode()
    frames = struct.pack("II", RESULT, len(result)) + result + struct.pack("II", DONE, 0)
    for method in ("PUT", "POST"):
        assert service.call(method, f"/v1/workers/{worker}/leases/{job['id']}", frames).status == 410
    older = {"protocol": 1, "hello": {"llvm": "22", "machine": "m", "targets": []}, "listens": True}
    assert "different versions" in service.call("PUT", "/v1/workers/w", older).error["message"]
    fleet.stand_in.open_gate()
    assert service.job(job, wait=60)["verdict"] == "pass"
