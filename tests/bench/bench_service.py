"""The service under load: durable submissions, waiting clients, a second worker, and memory."""

import json
import os
import resource
import selectors
import socket
import time
from pathlib import Path

from generated import request, straight_line
from measure import finish, medians, report, scratch, serving

CLIENTS, SUBMISSIONS, WAITERS, MANY_JOBS = 64, 40_000, 3000, 50_000
TINY = {**request(straight_line(2, 0)[0], trials=1), "passes": ""}
ROOMY = ["--limit", "queued_jobs=1M", "--log-level", "warning"]


def post(path, body):
    text = json.dumps(body)
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


def converse(service, clients, calls, once_all_sent=lambda: None):
    """Each client makes the next call as soon as its last is answered. Returns the answers' bodies."""
    host, port = service.address.split(":")
    calls, bodies = iter(calls), []
    with selectors.DefaultSelector() as ready:
        for _ in range(clients):
            client = socket.create_connection((host, int(port)))
            client.sendall(next(calls))
            ready.register(client, selectors.EVENT_READ, bytearray())
        once_all_sent()
        while ready.get_map():
            for key, _ in ready.select():
                piece = key.fileobj.recv(1 << 16)
                assert piece, "the service closed a connection"
                key.data.extend(piece)
                head, _, body = key.data.partition(b"\r\n\r\n")
                if not body or len(body) < int(head.partition(b"Content-Length: ")[2].split()[0]):
                    continue
                assert head.startswith(b"HTTP/1.1 20"), body
                bodies.append(bytes(body))
                key.data.clear()
                if call := next(calls, None):
                    key.fileobj.sendall(call)
                else:
                    ready.unregister(key.fileobj).fileobj.close()
    return bodies


def count_passes(bodies):
    return sum(json.loads(body)["verdict"] == "pass" for body in bodies)


def syncs_a_second():
    with scratch() as folder, open(folder / "probe", "wb", buffering=0) as file:
        start = time.perf_counter()
        for _ in range(500):
            file.write(bytes(4096))
            os.fdatasync(file.fileno())
        return 500 / (time.perf_counter() - start)


def submissions():
    with serving("--workers", "1", *ROOMY) as service:
        start = time.perf_counter()
        converse(service, CLIENTS, [post("/v1/jobs", TINY)] * SUBMISSIONS)
        rate = SUBMISSIONS / (time.perf_counter() - start)
        assert service.metrics()["assay_jobs_submitted_total"] == SUBMISSIONS
    syncs = syncs_a_second()
    detail = f"{rate:,.0f} a second from {CLIENTS} clients and a busy worker; {syncs:,.0f} syncs a second"
    report(
        "durable submissions, over 5,000 a second or 20 a sync",
        rate / min(5000, 20 * syncs),
        detail,
        at_least=1,
    )


def waiters():
    """All wait at once, each for its own job, behind one that lasts until it is cancelled."""
    with serving("--workers", "1", *ROOMY) as service:
        blocker = service.submit(request(straight_line(64, 0)[0], trials=1 << 40))

        def unblock():
            while service.metrics()["assay_jobs_submitted_total"] <= WAITERS:
                time.sleep(0.05)
            service.call("DELETE", f"/v1/jobs/{blocker['id']}")

        passed = count_passes(
            converse(service, WAITERS, [post("/v1/jobs?wait=600", TINY)] * WAITERS, unblock)
        )
    report("waiting clients that got their verdict", passed / WAITERS, f"{passed} of {WAITERS}", at_least=1)


def scaling(what, count, instructions, goal=1.8, prefix=(), **fields):
    def seconds(service, round):
        sources = (straight_line(instructions, round * count + i)[0] for i in range(count))
        calls = [post("/v1/jobs?wait=600", request(source, **fields)) for source in sources]
        start = time.perf_counter()
        assert count_passes(converse(service, 8, calls)) == count
        return time.perf_counter() - start

    with serving("--workers", "1", *ROOMY, prefix=prefix) as one, serving("--workers", "2", *ROOMY) as two:
        alone, both = medians(5, lambda round: seconds(one, round), lambda round: seconds(two, round))
    detail = f"{count / both:.0f} jobs a second against {count / alone:.0f}"
    report(f"two workers over one, {what}", alone / both, detail, at_least=goal)


def resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024 / 1e6


def memory():
    """Every kernel differs, so that the workers' caches fill, which a small one does in the first tenth."""
    with serving("--workers", "2", "--limit", "reuse_bytes=2M", *ROOMY) as service:
        daemon, sizes = service.process.pid, []
        for tenth in range(10):
            numbers = range(tenth * MANY_JOBS // 10, (tenth + 1) * MANY_JOBS // 10)
            jobs = (
                {**TINY, "kernel": {**TINY["kernel"], "source": f"; {i}\n" + TINY["kernel"]["source"]}}
                for i in numbers
            )
            assert count_passes(
                converse(service, 8, (post("/v1/jobs?wait=600", job) for job in jobs))
            ) == len(numbers)
            lists = Path(f"/proc/{daemon}/task").glob("*/children")
            workers = [pid for file in lists for pid in file.read_text().split()]
            sizes.append((resident_megabytes(daemon), sum(map(resident_megabytes, workers))))
    for who, early, late in zip(("the daemon's", "the workers'"), sizes[1], sizes[-1]):
        detail = f"{late:.1f} MB after {MANY_JOBS:,} jobs, {early:.1f} MB after {MANY_JOBS // 5:,}"
        report(f"{who} memory", late / early, detail, at_most=1.1)


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
submissions()
waiters()
scaling("large jobs", 24, 64, trials=1 << 21)
# One worker forks its next job and ends its last on a second core, so with only two there is none to gain.
scaling("small jobs", 150, 8, goal=1.8 if os.cpu_count() >= 4 else None)
scaling("small jobs, the one kept to one core", 150, 8, goal=None, prefix=["taskset", "-c", "0"])
memory()
finish()
