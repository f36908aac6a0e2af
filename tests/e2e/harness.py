"""A running `assay serve`, with a client that holds every answer against the OpenAPI document."""

import contextlib
import http.client
import json
import re
import select
import sqlite3
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from signal import SIGINT

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
OPENAPI_FILE = ROOT / "schema/openapi.json"
OPENAPI = json.loads(OPENAPI_FILE.read_text())
SCHEMAS = {path.as_uri(): json.loads(path.read_text()) for path in (ROOT / "schema/schemas").glob("*.json")}
PATIENCE = 60


def validator(schema):
    """For a schema whose references are written as in openapi.json."""
    resolver = jsonschema.RefResolver(OPENAPI_FILE.as_uri(), OPENAPI, store=SCHEMAS)
    return jsonschema.Draft202012Validator(schema, resolver=resolver)


def documented_content(method, path, status):
    """What the OpenAPI document promises. A route that it lacks may only be refused."""
    responses = {"default": {"$ref": "error"}}
    for pattern, operations in OPENAPI["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path.split("?")[0]):
            responses = operations.get(method.lower(), {}).get("responses", responses)
    response = responses["default" if status >= 400 else str(status)]
    if "$ref" in response:
        response = OPENAPI["components"]["responses"][response["$ref"].split("/")[-1]]
    return response["content"]


def eventually(condition, pause=0.005, patience=PATIENCE):
    """The first true value of condition()."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


def sql(db, statement):
    with contextlib.closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(statement).fetchall()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.json["error"]


class Program:
    """A `process` that writes to a `log_file`."""

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        self.log_file.seek(0)
        return self.log_file.read()


class Service(Program):
    """`assay serve OPTIONS` on a free port. Used in a `with` block, it must also stop cleanly."""

    def __init__(self, program, db, *options, token=None, tls=None, prefix=(), log_file=None):
        """Calls carry `token`; `tls` is a client's SSLContext; `prefix` is a command to run it with."""
        self.token, self.tls = token, tls
        self.log_file = log_file or tempfile.TemporaryFile("a+")
        command = [*prefix, program, "serve", "--listen", "127.0.0.1:0"]
        command += [*(["--db", db] if db else []), *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self.log_file, text=True)
        with self.process.stdout as output:
            line = output.readline() if select.select([output], [], [], PATIENCE)[0] else ""
        if not line.startswith("listening on http"):
            self.kill()
            raise AssertionError(f"the service did not start: {self.log()}")
        self.url = line.split()[-1]
        self.address = self.url.split("://")[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()
        self.log_file.close()

    def stop(self, signal=SIGINT):
        self.process.send_signal(signal)
        try:
            assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.kill()

    def logged(self, event):
        """The log's lines for this event."""
        lines = [json.loads(line) for line in self.log().splitlines() if line.startswith("{")]
        return [line for line in lines if line["event"] == event]

    def send(self, method, path, body=None, headers=None, check=True):
        """Starts a call, and returns a function that waits for its Answer. A dict is sent as JSON."""
        if self.tls:
            connection = http.client.HTTPSConnection(self.address, timeout=3 * PATIENCE, context=self.tls)
        else:
            connection = http.client.HTTPConnection(self.address, timeout=3 * PATIENCE)
        headers = {**(bearer(self.token) if self.token else {}), **(headers or {})}
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)

        def receive():
            with connection.getresponse() as response:
                answer = Answer(response.status, response.headers, response.read())
            connection.close()
            if check:
                content = documented_content(method, path, answer.status)[answer.headers.get_content_type()]
                validator(content.get("schema", {})).validate(answer.json if "schema" in content else None)
            return answer

        return receive

    def call(self, method, path, body=None, headers=None, check=True):
        return self.send(method, path, body, headers, check)()

    def get(self, path):
        answer = self.call("GET", path)
        assert answer.status == 200, answer.body
        return answer

    def submit(self, request, wait=0):
        answer = self.call("POST", f"/v1/jobs?wait={wait}", request)
        assert answer.status in (200, 202), answer.body
        return answer.json

    def job(self, job, wait=0):
        """The job as it is now."""
        return self.get(f"/v1/jobs/{job['id']}?wait={wait}").json

    def check(self, request):
        """The finished job."""
        job = self.submit(request, wait=2.5 * PATIENCE)
        assert job["state"] == "done", job
        return job

    def artifact(self, job, target, name):
        return self.get(f"/v1/jobs/{job['id']}/artifacts/{target}/{name}").body

    def metrics(self):
        lines = self.get("/metrics").body.decode().splitlines()
        return {name: float(value) for name, value in (line.split() for line in lines if line[0] != "#")}
