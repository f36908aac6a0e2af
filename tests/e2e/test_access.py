"""Tokens, roles, TLS, and clients that must not crowd others out."""

import base64
import contextlib
import json
import socket
import ssl

import pytest
from fleet import Network, make_certificate
from harness import PATIENCE, bearer, eventually
from stand_in import script


def test_roles(stand_in):
    tokens = {role: stand_in.token(role, "--role", role) for role in ("read", "submit", "worker", "admin")}
    service = stand_in.serve(token=tokens["admin"])
    job = service.check(script(["artifact", "kernel.s", "ret"]))
    assert job["submitted_by"] == "admin"
    readers = {"read", "submit", "admin"}
    for method, path, body, roles in [
        ("GET", "/", None, readers),
        ("GET", "/assets/app.js", None, readers),
        ("GET", "/metrics", None, readers),
        ("GET", f"/v1/jobs/{job['id']}/artifacts/cpu/kernel.s", None, readers),
        ("POST", "/v1/jobs", script(), {"submit", "admin"}),
        ("POST", "/v1/batches", {"jobs": [script()]}, {"submit", "admin"}),
        ("POST", f"/v1/jobs/{job['id']}/reduce", None, {"submit", "admin"}),
        ("DELETE", f"/v1/jobs/{job['id']}", None, {"admin"}),
        ("PUT", "/v1/workers/w", {}, {"worker", "admin"}),
        ("POST", "/v1/workers/w/leases/l", "", {"worker", "admin"}),
    ]:
        statuses = {
            role: service.call(method, path, body, bearer(token), check=False).status
            for role, token in tokens.items()
        }
        assert {role for role in tokens if statuses[role] != 403} == roles, (path, statuses)
        for wrong in ("", "Bearer", "Bearer " + tokens["admin"][:-1], tokens["admin"], "Basic !"):
            assert service.call(method, path, body, {"Authorization": wrong}).status == 401
    assert service.call("GET", "/healthz", headers={"Authorization": ""}).status == 200
    service.token = tokens["submit"]
    assert service.call("DELETE", f"/v1/jobs/{stand_in.occupy(service)['id']}").json["state"] == "cancelled"


def test_tokens_take_effect_at_once_and_are_stored_hashed(stand_in):
    service = stand_in.serve()
    assert service.check(script())["submitted_by"] is None
    token = stand_in.token("Zoé's CI", "--max-jobs", "7")
    assert service.call("GET", "/v1/jobs").status == 401
    assert service.call("GET", "/v1/jobs", headers={**bearer(token), "Via": "1.1 proxy"}).status == 200
    assert "Zoé's CI\tsubmit\t7\t" in stand_in.run("token", "list").stdout
    assert "already" in stand_in.run("token", "create", "Zoé's CI").stderr
    stored = b"".join(file.read_bytes() for file in stand_in.folder.glob("assay.db*"))
    assert token[-32:].encode() not in stored and token not in service.log()
    assert stand_in.run("token", "revoke", "Zoé's CI").returncode == 0
    assert service.call("GET", "/v1/jobs", headers=bearer(token)).status == 401
    assert service.call("GET", "/v1/jobs").status == 401
    assert service.call("GET", "/v1/jobs", headers=bearer(stand_in.token("Zoé's CI"))).status == 200


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["create", "a", "--role", "admn"], 'did you mean "admin"'),
        (["create", "hook:main"], "no ':'"),
        (["create"], "one name"),
        (["revok", "a"], 'did you mean "revoke"'),
        (["list"], "No such file"),
    ],
)
def test_bad_token_commands(stand_in, arguments, words):
    run = stand_in.run("token", *arguments)
    assert run.returncode == 2 and words in run.stderr and not stand_in.db.exists()


def test_a_browser_gives_the_token_as_a_password(stand_in):
    token = stand_in.token("a")
    service = stand_in.serve("--public-url", "https://assay.example")
    assert stand_in.db.stat().st_mode & 0o077 == 0
    assert 'Basic realm="Assay"' in service.call("GET", "/").headers.get_all("WWW-Authenticate")
    login = {"Authorization": "Basic " + base64.b64encode(f"anyone:{token}".encode()).decode()}
    for origin, status in [
        (service.url, 200),
        ("https://assay.example", 200),
        ("https://other.example", 403),
    ]:
        assert (
            service.call("POST", "/v1/jobs?wait=60", script(), {**login, "Origin": origin}).status == status
        )


def test_off_loopback_nothing_is_served_without_a_token(stand_in):
    with Network() as network, stand_in.serve("--listen", f"{network.host}:0") as service:
        assert service.logged("no_tokens") and service.logged("no_tls")
        for path in ("/", "/v1/jobs", "/metrics", "/absent"):
            assert service.call("GET", path, headers={"Host": "localhost"}).status == 401
        service.token = stand_in.token("first")
        assert service.check(script())["verdict"] == "pass"


def test_a_service_with_a_public_address_asks_for_a_token(stand_in):
    assert stand_in.serve("--public-url", "https://assay.example").call("GET", "/v1/jobs").status == 401


def test_tls(stand_in):
    certificate, key = make_certificate(stand_in.folder, "own")
    assert "go together" in stand_in.refusal("--tls-cert", certificate)
    other_key = make_certificate(stand_in.folder, "other")[1]
    assert "must be the certificate's" in stand_in.refusal("--tls-cert", certificate, "--tls-key", other_key)
    trust = ssl.create_default_context(cafile=certificate)
    service = stand_in.serve("--tls-cert", certificate, "--tls-key", key, tls=trust)
    job = service.check(script(["artifact", "kernel.s", "x", 1 << 20]))
    assert service.url.startswith("https://") and len(service.artifact(job, "cpu", "kernel.s")) == 1 << 20
    service.tls = None
    with pytest.raises(ConnectionError):
        service.get("/healthz")


def test_tokens_take_turns_and_have_limits(stand_in):
    busy, quiet = stand_in.token("busy"), stand_in.token("quiet", "--max-jobs", "2")
    service = stand_in.serve(token=busy)
    stand_in.occupy(service)
    for count in (1000, 1000, 1000, 1000, 999):
        assert (
            service.call("POST", "/v1/batches", {"jobs": [script(name="busy")] * count}, check=False).status
            == 202
        )
    assert "token_jobs (5000)" in service.call("POST", "/v1/jobs", script()).error["message"]
    service.token = quiet
    jobs = [service.submit(script(name="quiet")) for _ in range(2)]
    refusal = service.call("POST", "/v1/jobs", script())
    assert refusal.status == 429 and "token_jobs (2)" in refusal.error["message"]
    stand_in.open_gate()
    assert service.job(jobs[1], wait=60)["verdict"] == "pass"
    assert stand_in.events("job")[:5] == ["occupier", "busy", "quiet", "busy", "quiet"]
    assert service.check(script())["verdict"] == "pass"


def connect(service, first_bytes):
    host, port = service.address.split(":")
    client = socket.create_connection((host, int(port)), PATIENCE)
    client.sendall(first_bytes)
    return client


@pytest.mark.parametrize(
    "first_bytes",
    [
        "",
        "GET /v1/jobs HT",
        "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
        "GET /v1/jobs/{running}?wait=600 HTTP/1.1\r\nHost: localhost\r\n\r\n",
    ],
    ids=["idle", "slow headers", "slow body", "waiting"],
)
def test_a_crowd_of_connections_locks_nobody_out(stand_in, first_bytes):
    service = stand_in.serve(prefix=["prlimit", "--nofile=200"])
    running = stand_in.occupy(service)
    waiter = service.send("GET", f"/v1/jobs/{running['id']}?wait=600")
    service.get("/healthz")
    with contextlib.ExitStack() as crowd:
        for _ in range(400):
            crowd.enter_context(connect(service, first_bytes.replace("{running}", running["id"]).encode()))
        with connect(service, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n") as newcomer:
            newcomer.settimeout(PATIENCE / 2)  # before the crowd's own time runs out
            assert b"200 OK" in newcomer.recv(100)
        stand_in.open_gate()
        assert waiter().json["verdict"] == "pass"


def test_a_stalled_upload_gives_way(stand_in):
    service = stand_in.serve("--limit", "transfer_bytes=256K")
    large = json.dumps(script()).ljust(200_000)
    head = f"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(large)}\r\n\r\n"
    with connect(service, (head + large[:-1]).encode()) as stalled:
        eventually(lambda: service.metrics()["assay_transfer_bytes"] == len(large) - 1)
        stalled.settimeout(0)
        eventually(lambda: service.call("POST", "/v1/jobs", large).status != 429, pause=0.2, patience=30)
        assert stalled.recv(1) == b""


def test_a_strangers_upload_gives_way_at_once(stand_in):
    service = stand_in.serve("--limit", "transfer_bytes=8M", token=stand_in.token("user"))
    head = f"POST /v1/hooks/any HTTP/1.1\r\nHost: localhost\r\nContent-Length: {9 << 20}\r\n\r\n"
    with connect(service, head.encode() + bytes(8 << 20)):
        eventually(lambda: service.metrics()["assay_transfer_bytes"] == 8 << 20)
        service.submit(json.dumps(script()).ljust(200_000))
