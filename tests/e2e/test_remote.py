"""Workers that get their jobs through a real NATS server."""

import json
import shutil
import signal
import ssl
import struct

import pytest
from fleet import PASSWORD, Broker, Process, free_port, make_certificate, remote_worker
from harness import PATIENCE, ROOT, eventually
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
    service = fleet.serve("--limit", "lease_seconds=2")
    fleet.add_worker("--program", fleet.stand_in.add_version(19), STAND_IN_MACHINE="old")
    fleet.add_worker("--program", fleet.stand_in.add_version(22), STAND_IN_MACHINE="new")
    gpu = {"STAND_IN_DEVICE": "nvptx:sm_90", "STAND_IN_MACHINE": "gpu"}
    fleet.add_worker("--program", fleet.stand_in.add_version(22), "--target", "sm_90", **gpu)
    fleet.add_worker(
        "--program", fleet.stand_in.add_version(22), "--target", "sm_90", STAND_IN_MACHINE="no gpu"
    )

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


def test_only_a_lease_lets_a_result_in_and_only_once(fleet):
    mine, other = (fleet.stand_in.token(name, "--role", "admin") for name in ("mine", "other"))
    service = fleet.serve("--limit", "lease_seconds=600", token=mine)
    state = {
        "protocol": 1,
        "hello": {"llvm": "22", "machine": "m", "targets": [{"target": "cpu"}]},
        "listens": True,
    }
    assert "different versions" in service.call("PUT", "/v1/workers/w", state).error["message"]
    state["protocol"] = 1000 + (ROOT / "schema/limits.h").read_text().count("    X(")
    terms = service.call("PUT", "/v1/workers/w", state).json
    job = service.submit(script())
    lease = "/v1/workers/w/leases/" + eventually(
        lambda: fleet.broker.last_message(terms["stream"]), pause=0.1
    )

    def answer(words):
        result = json.dumps({"target": "cpu", "verdict": "error", "message": words}).encode()
        return service.call(
            "POST", lease, struct.pack("II", RESULT, len(result)) + result + struct.pack("II", DONE, 0)
        )

    assert answer("unclaimed").status == 410
    assert service.call("PUT", lease).body == service.call("PUT", lease).body != b""
    service.token = other
    assert service.call("PUT", lease).status == answer("another's").status == 410
    service.token = mine
    assert (answer("first").status, answer("second").status) == (200, 410)
    assert service.job(job, wait=60)["results"][0]["message"] == "first"


def test_a_restart_does_not_change_the_default_version(fleet):
    options = ["--listen", f"127.0.0.1:{free_port()}"]
    fleet.serve(*options)
    for version in (19, 22):
        fleet.add_worker("--program", fleet.stand_in.add_version(version))
    fleet.service.kill()
    assert fleet.serve(*options).check(script())["llvm"] == "22.1.2"


def test_a_worker_without_the_broker_holds_no_job_up(fleet):
    service = fleet.serve("--limit", "lease_seconds=1")
    wrong = fleet.broker.url.replace(PASSWORD, "wrong")
    with remote_worker(fleet.stand_in.program, fleet.broker, service.url, "--nats", wrong) as worker:
        eventually(lambda: "cannot use NATS" in worker.log())
        assert service.check(script())["verdict"] == "unsupported"


def test_without_jetstream_local_workers_do_the_work(stand_in):
    with Broker(stand_in.folder, options=()) as broker, stand_in.serve("--nats", broker.url) as service:
        with remote_worker(stand_in.program, broker, service.url, STAND_IN_MACHINE="remote") as worker:
            eventually(lambda: "JetStream" in worker.log() and "JetStream" in service.log())
            assert service.check(script())["machine"] == "stand-in"
            assert service.metrics()["assay_workers_remote"] == 0


def test_tls_to_the_service_and_the_broker(stand_in):
    certificate, key = make_certificate(stand_in.folder, "own")
    with Broker(
        stand_in.folder, options=["--jetstream", "--tls", "--tlscert", certificate, "--tlskey", key]
    ) as broker:
        broker.url = broker.url.replace("nats:", "tls:")
        options = ["--nats", broker.url, "--workers", "0", "--tls-cert", certificate, "--tls-key", key]
        trust = ssl.create_default_context(cafile=certificate)
        with stand_in.serve(*options, "--ca-file", certificate, tls=trust) as service:
            with remote_worker(stand_in.program, broker, service.url, "--ca-file", certificate):
                assert service.check(script())["verdict"] == "pass"
            with remote_worker(stand_in.program, broker, service.url) as doubter:
                assert doubter.process.wait(PATIENCE) == 2 and "certificate" in doubter.log()
