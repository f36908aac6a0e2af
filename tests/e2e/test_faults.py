"""No acknowledged job is lost or answered twice, whatever is killed or cut off."""

import contextlib
import http.client
import itertools
import os
import random
import re
import signal
import threading
import time
from pathlib import Path

from fleet import Broker, Network, free_port, remote_worker
from harness import Service, eventually, sql
from kernels import pair
from stand_in import script

KILLS = 100 // int(os.environ.get("ASSAY_EVERY", "1")) // 5 * 5
COUNT_RESULTS = "SELECT count(verdict) FROM results"
TARGETS = ["cpu", "amdgpu:gfx942"]


def request(number):
    """Right for even numbers, and wrong for odd ones."""
    bodies = (f"%r = add i8 %a, {constant}\nret i8 %r" for constant in (2, 2 + number % 2))
    return {**pair("i8 @(i8 %a)", *bodies), "name": str(number), "targets": TARGETS, "timing": False}


def kill_a_child(parent):
    """One of the workers that this process of ours has started."""
    with contextlib.suppress(OSError, IndexError):
        lists = Path(f"/proc/{parent.pid}/task").glob("*/children")
        os.kill(
            int(random.choice([pid for file in lists for pid in file.read_text().split()])), signal.SIGKILL
        )
        return True


class Client(threading.Thread):
    """Keeps a few jobs waiting, and repeats each call until it is answered."""

    def __init__(self, current_service, numbers):
        super().__init__(daemon=True)
        self.current_service, self.numbers, self.jobs, self.goes_on = current_service, numbers, {}, True
        self.start()

    def run(self):
        for number in itertools.takewhile(lambda _: self.goes_on, self.numbers):
            while number not in self.jobs:
                with contextlib.suppress(OSError, http.client.HTTPException):
                    key = {"Idempotency-Key": str(number)}
                    answer = self.current_service().call("POST", "/v1/jobs?wait=0.3", request(number), key)
                    self.jobs[number] = answer.json
                time.sleep(0.02)


def test_random_kills_under_load(build, tmp_path):
    db, address = tmp_path / "assay.db", f"127.0.0.1:{free_port()}"
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(Broker(tmp_path))
        options = ["--listen", address, "--nats", broker.url, "--limit", "lease_seconds=2", "--workers"]
        services = [stack.enter_context(Service(build / "assay", db, *options, "0"))]
        workers = [
            stack.enter_context(remote_worker(build / "assay", broker, services[0].url)) for _ in range(2)
        ]
        numbers = itertools.count()
        clients = [Client(lambda: services[-1], numbers) for _ in range(3)]

        def restart(victim):
            victim.kill()
            victim.start()
            return True

        def restart_service():
            services[-1].kill()
            local_workers = len(services) % 2
            services.append(stack.enter_context(Service(build / "assay", db, *options, str(local_workers))))
            return True

        def revive_workers():
            """As systemd would. One exits if its first start fails."""
            for worker in workers:
                if worker.process.poll() is not None:
                    assert "cannot start" in worker.log().splitlines()[-1]
                    worker.start()
            return True

        faults = [
            restart_service,
            lambda: restart(broker),
            lambda: restart(random.choice(workers)),
            lambda: kill_a_child(random.choice([services[-1], *workers]).process),
            lambda: kill_a_child(random.choice(workers).process),
        ]
        for fault in random.sample(faults * (KILLS // len(faults)), KILLS):
            # Each kill meets a system that is giving results again.
            before = sql(db, COUNT_RESULTS)
            eventually(lambda: revive_workers() and sql(db, COUNT_RESULTS) > before, pause=0.02)
            time.sleep(random.uniform(0, 0.03))
            eventually(lambda: revive_workers() and fault())
        for client in clients:
            client.goes_on = False
            client.join()
        jobs = {number: job for client in clients for number, job in client.jobs.items()}
        for number, acknowledged in jobs.items():
            job = services[-1].job(acknowledged, wait=120)
            assert [result["target"] for result in job["results"]] == TARGETS
            assert acknowledged["state"] != "done" or job == acknowledged
            for result in job["results"]:
                unlucky = re.match("3 workers were lost|no worker serves", result.get("message", ""))
                assert unlucky or result["verdict"] == ("fail" if number % 2 else "pass"), result
        eventually(lambda: revive_workers() and services[-1].metrics()["assay_workers_remote"] == 2)
    assert sql(db, "PRAGMA integrity_check") == [("ok",)] and sql(db, "PRAGMA foreign_key_check") == []
    assert sql(db, "SELECT count(*), count(DISTINCT name) FROM jobs") == [(len(jobs), len(jobs))]
    assert sql(db, "SELECT avg(verdict IN ('pass', 'fail')) > 0.9 FROM results") == [(1,)]
    # The history counts a job each time that it ends.
    assert sql(db, "SELECT sum(results) FROM tallies WHERE machine = '' AND llvm = ''") == [(2 * len(jobs),)]


def test_a_worker_that_is_cut_off_loses_no_job(stand_in):
    token = stand_in.token("all", "--role", "admin")
    with Network() as network, Broker(stand_in.folder, network.host) as broker:
        options = ["--listen", f"{network.host}:0", "--nats", broker.url, "--workers", "0"]
        service = stand_in.serve(*options, "--limit", "lease_seconds=2", token=token)

        def worker(machine, prefix=()):
            environment = {"ASSAY_TOKEN": token, "STAND_IN_MACHINE": machine}
            return remote_worker(stand_in.program, broker, service.url, prefix=prefix, **environment)

        with service, worker("far", network.prefix):
            jobs = [stand_in.occupy(service)] + [service.submit(script()) for _ in range(5)]
            network.plug(False)
            stand_in.open_gate()
            with worker("near"):
                jobs = [service.job(job, wait=60) for job in jobs]
            assert {(job["verdict"], job["machine"]) for job in jobs} == {("pass", "near")}
            network.plug(True)
            eventually(lambda: service.check(script())["machine"] == "far")
            assert [service.job(job) for job in jobs] == jobs and len(service.logged("lease_lost")) == 1
