"""The commands against a service: tokens, TLS, broken connections, versions of LLVM, and reductions."""

import os
import socket
import subprocess
import threading
from xml.etree import ElementTree

import pytest
from command import Check
from harness import PATIENCE, ROOT
from stand_in import script
from test_access import make_certificate

FAIL = {"verdict": "fail", "stage": "codegen", "reason": "value"}
REDUCED = {"instructions_before": 9, "instructions": 2, "command": "llc \x1b[2J", "finished": False}


@pytest.fixture
def check(stand_in):
    """Its private services have the stand-in too."""
    check = Check(stand_in.folder, stand_in.folder)
    check.write("k.json", script())
    return check


def reduce(check, *words):
    command = [check.program, "reduce", *words]
    return subprocess.run(command, cwd=check.folder, capture_output=True, text=True, timeout=PATIENCE)


def test_tokens(check, stand_in):
    writer, reader = stand_in.token("w", "--role=submit"), stand_in.token("r", "--role=read")
    server = ["k.json", "--server", stand_in.serve().url]
    check.write("token", f"\ufeff{writer}\r\n")
    assert check(*server, ASSAY_TOKEN=writer).returncode == 0
    assert check(*server, "--token-file=token", ASSAY_TOKEN=reader).returncode == 0
    assert check("k.json", ASSAY_TOKEN="not for a private service").returncode == 0
    for token, words in [
        ("", "needs a token (HTTP 401): set ASSAY_TOKEN"),
        ("unknown", "does not accept this token"),
        (reader, "forbids this (HTTP 403)"),
        ("one\r\nX-Two: 2", "ASSAY_TOKEN should hold a token"),
    ]:
        run = check(*server, ASSAY_TOKEN=token)
        assert run.returncode == 2 and words in run.stdout + run.stderr
        assert not token or token not in run.stdout + run.stderr


def test_a_private_authority(check, stand_in):
    certificate, key = make_certificate(stand_in.folder, "own")
    server = ["k.json", "--server", stand_in.serve("--tls-cert", certificate, "--tls-key", key).url]
    assert check(*server, "--ca-file", certificate, no_proxy="*").returncode == 0
    for options in [], ["--ca-file", make_certificate(stand_in.folder, "other")[0]]:
        run = check(*server, *options, no_proxy="*")
        assert run.returncode == 2 and "--ca-file names a private authority" in run.stdout


@pytest.mark.parametrize(
    "options, complaint",
    [
        ("--server=127.0.0.1:0", "starts with http://"),
        ("--server=http://me:secret@127.0.0.1:0", "not in the URL"),
        ("--server=http://127.0.0.1:0 --ca-file=ca.pem", "starts with https://"),
        ("--server=http://127.0.0.1:0 --token-file=absent", "absent"),
        ("--token-file=token", "need --server"),
    ],
)
def test_a_bad_address_is_named(check, options, complaint):
    run = check("k.json", *options.split())
    assert run.returncode == 2 and complaint in run.stderr and "secret" not in run.stderr


def relay(listener, address, lost):
    """Passes calls on, one to a connection, and hangs up on the first once the service has answered it."""
    host, port = address.split(":")
    while True:
        try:
            client = listener.accept()[0]
        except OSError:
            return
        with client, socket.create_connection((host, port)) as service, client.makefile("rb") as call:
            head = list(iter(call.readline, b"\r\n"))
            length = sum(int(line.split()[1]) for line in head if line.startswith(b"Content-Length"))
            service.sendall(b"".join(head) + b"Connection: close\r\n\r\n" + call.read(length))
            answer = b"".join(iter(lambda: service.recv(65536), b""))
            client.sendall(answer) if lost else lost.append(answer)


def test_a_submission_whose_answer_is_lost_makes_one_job(check, stand_in):
    service, lost = stand_in.serve(), []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=relay, args=(listener, service.address, lost))
        thread.start()
        try:
            [job] = check.jobs("k.json", "--server", f"http://127.0.0.1:{listener.getsockname()[1]}")
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()
    assert job["verdict"] == "pass" and job["id"].encode() in lost[0]
    assert len(service.get("/v1/jobs").json["jobs"]) == 1


def test_each_version_has_its_row_and_its_reduction(check, stand_in):
    for major in 19, 21:
        stand_in.add_version(major)
    steps = ["program", "reduced.ll"], ["program", "report.md"], ["result", {**FAIL, "reduction": REDUCED}]
    check.write("k.json", script(*steps))
    run = check("k.json", "--llvm=21", "--llvm=19", "--reduce", "--junit=r.xml", "--findings=é é")
    names = ["cpu, LLVM 21", "cpu, LLVM 19"]
    assert run.returncode == 1 and [line[13:25] for line in run.stdout.splitlines()[:2]] == names
    assert [
        case.get("classname") for case in ElementTree.parse(check.folder / "r.xml").iter("testcase")
    ] == names
    saved = {path.parent.name[-2:]: path.read_text() for path in check.folder.glob("é é/*/reduced.ll")}
    assert saved == {"19": "assay-worker-19", "21": "assay-worker-21"}
    assert "from 9 instructions to 2, until time ran out" in run.stdout and "\x1b" not in run.stdout
    assert "LLVM" not in check("k.json", "--llvm=19").stdout


def test_c_is_compiled_by_the_oldest_llvm_asked_for(check):
    clang = check.folder / check.write("bin/clang-3", "#!/bin/sh\necho 'k.c: error: the third' >&2; exit 1")
    clang.chmod(0o755)
    run = check("k.c", "--llvm=22", "--llvm=3", PATH=f"{clang.parent}:{os.environ['PATH']}")
    assert run.stdout.splitlines()[0].endswith("clang-3 failed: k.c: error: the third")


def test_reduce_says_why_it_cannot(check, stand_in):
    stand_in.add_version(19)
    service = stand_in.serve()
    passed = service.check(script())["id"]
    stubborn = service.check(script(["result", {**FAIL, "reduction": {"message": "too odd"}}], llvm="19"))[
        "id"
    ]
    pruned = service.check(script(["result", {**FAIL, "reduction": REDUCED}], llvm="19"))["id"]
    for words, complaint in [
        ([], "give one job's id"),
        (["../../healthz"], "no such"),
        ([passed], "no such result with the verdict fail"),
        ([stubborn, "--target=gfx942"], "no such result"),
        ([stubborn, "--llvm=21"], "no such result"),
        ([stubborn], "not reduced: too odd"),
        ([pruned], "cannot get reduced.ll"),
    ]:
        run = reduce(check, "--server", service.url, *words)
        assert (run.returncode, run.stdout) == (2, "") and complaint in run.stderr
    assert not (check.folder / "findings").exists()


def test_a_fault_of_llvm_goes_from_check_to_a_report(build, service, llvm, tmp_path):
    if llvm != 22:
        pytest.skip("the fault is LLVM 22's")
    check, server = Check(build, tmp_path), ["--server", service.url]
    path = ROOT / "tests/llvm-faults/amdgpu-zero-minus.ll"
    shown = check(
        path, "--target=cpu:x86-64", "--target=gfx950", "--passes=", "--prove=false", *server
    ).stdout
    run = reduce(check, shown.rpartition("as job ")[2].split()[0], *server)
    assert run.returncode == 0 and run.stdout.startswith("fail on amdgpu:gfx950: stage codegen"), run.stderr
    [folder] = (tmp_path / "findings").iterdir()
    assert f"findings/{folder.name}/report.md" in run.stdout
    assert "fsub" in (folder / "reduced.ll").read_text() and "llc " in (folder / "report.md").read_text()


def test_the_version(check):
    version = subprocess.check_output([check.program, "--version"], text=True).split()
    assert version[0] == "assay" and f"VERSION := {version[1]}\n" in (ROOT / "Makefile").read_text()
