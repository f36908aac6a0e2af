"""A broker, remote workers, and a network of their own."""

import base64
import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import tempfile

import pytest
from harness import PATIENCE, Program, eventually

PASSWORD = "not-for-the-log"


def free_port(host="127.0.0.1"):
    """Below the ports that the system hands out, so that no client takes it while its server restarts."""
    while True:
        with contextlib.suppress(OSError), socket.create_server(
            (host, random.randrange(10000, 32000))
        ) as probe:
            return probe.getsockname()[1]


def make_certificate(folder, name):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    subprocess.run(
        ["openssl", "req", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        + ["-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key


class Process(Program):
    """A program that can be killed and started again."""

    def __init__(self, command, **environment):
        self.command, self.environment = command, {**os.environ, **environment}
        self.log_file = tempfile.TemporaryFile("a+")
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stderr=self.log_file, env=self.environment)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        assert self.process.wait(PATIENCE) == 0, self.log()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure and self.process.poll() is None:
                self.stop()
        finally:
            self.kill()
            self.log_file.close()


class Broker(Process):
    def __init__(self, folder, host="127.0.0.1", options=("--jetstream",)):
        port = free_port(host)
        self.address = host, port
        self.url = f"nats://assay:{PASSWORD}@{host}:{port}"
        super().__init__(
            [
                "/usr/sbin/nats-server",
                "--addr",
                host,
                "--port",
                str(port),
                "--user",
                "assay",
                "--pass",
                PASSWORD,
            ]
            + [*options, "--store_dir", folder / "nats"]
        )
        eventually(lambda: "Server is ready" in self.log())

    def stop(self):
        self.kill()

    def last_message(self, stream):
        login = json.dumps({"user": "assay", "pass": PASSWORD, "verbose": False})
        wish = json.dumps({"last_by_subj": f"{stream}.*"})
        with socket.create_connection(self.address, PATIENCE) as link, link.makefile(
            "rw", newline=""
        ) as lines:
            lines.write(f"CONNECT {login}\r\nSUB me 1\r\n")
            lines.write(f"PUB $JS.API.STREAM.MSG.GET.{stream} me {len(wish)}\r\n{wish}\r\n")
            lines.flush()
            answer = json.loads(next(line for line in lines if line.startswith("{")))
        return base64.b64decode(answer.get("message", {}).get("data", "")).decode()


def remote_worker(program, broker, service_url, *options, prefix=(), **environment):
    """`program` is `assay`, and the worker is the one beside it."""
    command = [*prefix, program, "work", "--server", service_url, *options]
    return Process(command, ASSAY_NATS=broker.url, **environment)


class Network:
    """A namespace that one cable joins to this one. `host` is this end's address, which is not loopback."""

    def __init__(self):
        number = os.getpid() % (1 << 14)
        self.name = f"assay{os.getpid()}"
        self.host, self.guest = (f"198.18.{number >> 6}.{number % 64 * 4 + end}" for end in (1, 2))
        self.prefix = ["ip", "netns", "exec", self.name]

    def ip(self, words):
        subprocess.run(["ip", *words.split()], check=True)

    def __enter__(self):
        if subprocess.run(["ip", "netns", "add", self.name], capture_output=True).returncode:
            pytest.skip("network namespaces need root")
        self.ip(f"link add {self.name} type veth peer name cable netns {self.name}")
        self.ip(f"address add {self.host}/30 dev {self.name}")
        self.ip(f"link set {self.name} up")
        self.ip(f"-n {self.name} address add {self.guest}/30 dev cable")
        self.plug(True)
        return self

    def plug(self, is_in):
        self.ip(f"-n {self.name} link set cable {'up' if is_in else 'down'}")

    def __exit__(self, *_):
        self.ip(f"link delete {self.name}")
        self.ip(f"netns delete {self.name}")
