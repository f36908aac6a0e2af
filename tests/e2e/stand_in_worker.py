"""Speaks schema/protocol.h. A job's kernel source is a JSON list of steps, each a method of Job.

It logs to the file `events` beside it, and will not start while a file `broken` is there.
"""

import fcntl
import json
import os
import select
import socket
import struct
import sys
import time

HELLO, JOB, CANCEL, ARTIFACT, RESULT, DONE, BASELINE = range(1, 8)
TIMING_LOCK = 4
FOLDER = os.path.dirname(sys.argv[0])


def log(line):
    with open(f"{FOLDER}/events", "a") as events:
        events.write(line + "\n")


def send(kind, payload=b""):
    LINK.sendall(struct.pack("II", kind, len(payload)) + payload)


def receive():
    header = LINK.recv(8, socket.MSG_WAITALL)
    if not header:
        sys.exit(0)
    kind, length = struct.unpack("II", header)
    return kind, LINK.recv(length, socket.MSG_WAITALL) if length else b""


class Job:
    def __init__(self, payload):
        start = payload.index(b'{"kernel"')  # where the job_order ends, or a byte order mark after it
        self.seed, *self.limits = struct.unpack_from(f"{start // 8}Q", payload)
        self.request = json.loads(payload[start:])
        self.targets = list(self.request.get("targets", ["cpu"]))

    def run(self):
        log(f"job {self.request.get('name')}")
        for name, *arguments in json.loads(self.request["kernel"]["source"]):
            getattr(self, name)(*arguments)
        while self.targets:
            info = {"seed": self.seed, "source_bytes": self.limits[0]}
            self.result({"verdict": "pass", "evidence": "sampled", "info": info})
        send(DONE)

    def result(self, fields):
        send(RESULT, json.dumps({"target": self.targets.pop(0), "message": "scripted", **fields}).encode())

    def large_failure(self, digits):
        counterexample = {"args": {"a": {"hex": "0" * digits}}}
        self.result(
            {"verdict": "fail", "stage": "kernel", "reason": "value", "counterexample": counterexample}
        )

    def artifact(self, name, text, repeats=1):
        send(ARTIFACT, f"{self.targets[0]}\0{name}\0{text * repeats}".encode())

    def program(self, name):
        self.artifact(name, os.path.basename(sys.argv[0]))

    def frame(self, kind, text):
        send(kind, text.encode())

    def raw(self, hex_bytes):
        LINK.sendall(bytes.fromhex(hex_bytes))

    def gate(self):
        while self.targets and not os.path.exists(f"{FOLDER}/gate"):
            if select.select([LINK], [], [], 0.005)[0] and receive()[0] == CANCEL:
                log("cancel")
                self.targets = []

    def lock(self):
        try:
            fcntl.flock(TIMING_LOCK, fcntl.LOCK_EX | fcntl.LOCK_NB)
            log("lock taken")
        except BlockingIOError:
            log("lock busy")

    def hang(self, seconds=120):
        time.sleep(seconds)

    def die(self, times=99):
        with open(f"{FOLDER}/events") as events:
            if events.read().count("die\n") < times:
                log("die")
                os.kill(os.getpid(), 9)


def main():
    log(f"start {os.getpid()}")
    if os.path.exists(f"{FOLDER}/broken"):
        sys.exit(7)
    targets = [{"target": "cpu", "executor": "native", "model": "scripted"}]
    if device := os.environ.get("STAND_IN_DEVICE"):
        targets.append({"target": device, "executor": "device"})
    major = os.path.basename(sys.argv[0]).partition("assay-worker-")[2] or 0
    machine = os.environ.get("STAND_IN_MACHINE", "stand-in")
    send(HELLO, json.dumps({"llvm": f"{major}.1.2", "machine": machine, "targets": targets}).encode())
    while True:
        kind, payload = receive()
        if kind == BASELINE:
            head, _, code = payload.partition(b"\0")
            log("baseline " + json.dumps({**json.loads(head), "code": code.decode()}))
        if kind == JOB:
            Job(payload).run()


if __name__ == "__main__":
    LINK = socket.socket(fileno=3)
    main()
