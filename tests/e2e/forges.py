"""Stand-ins for GitHub and GitLab on loopback. Each refuses what its forge's documentation rules out."""

import functools
import hashlib
import hmac
import json
import os
import re
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import ROOT, eventually

INSTALLED = ROOT / "build-forges"
SECRET, TOKEN = "It's a Secret to Everybody", "token-5f0c1d7e"


def missing(what):
    """Skips the test, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(
        f"{what} is not installed; run scripts/install-forges.sh"
    )


@functools.cache
def examples_text():
    path = INSTALLED / "node_modules/@octokit/webhooks-examples/api.github.com/index.json"
    if not path.exists():
        missing("@octokit/webhooks-examples")
    return {event["name"]: json.dumps(event["examples"]) for event in json.loads(path.read_text())}


def examples(event):
    return json.loads(examples_text()[event])


def write_config(folder, token=TOKEN, public_url="https://localhost/", **hook):
    """The options for a service with one hook, `main`. Its files are as a Windows editor saves them."""
    (folder / "secret").write_text(f"\ufeff{SECRET}\r\n")
    (folder / "token").write_text(f"{token}\n")
    hooks = {"main": {"secret_file": "secret", "token_file": "token", **hook}}
    config = {"hooks": hooks, **({"public_url": public_url} if public_url else {})}
    (folder / "config.json").write_text(json.dumps(config))
    return "--config", folder / "config.json"


def runs(service, commit):
    return service.get(f"/v1/commits/{commit}/runs").json["runs"]


def finished(service, commit):
    """The commit's latest run, once all its runs are over."""
    eventually(lambda: (found := runs(service, commit)) and all(run["finished"] for run in found))
    return runs(service, commit)[0]


def digest(*parts):
    return hashlib.sha1(repr(parts).encode()).hexdigest()


class Link(str):
    """A symbolic link's target, in place of a file's text."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        forge.calls.append((time.time(), self.command, self.path))
        try:
            status, headers, answer = forge.trouble(self) or forge.answer(self, body)
        except Exception as fault:
            forge.faults.append(f"{self.command} {self.path}: {fault!r}")
            status, headers, answer = 400, {}, {}
        answer = answer.encode() if isinstance(answer, str) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(answer), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Forge(ThreadingHTTPServer):
    """`trouble(call)` may give (status, headers, body) in place of the usual answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits, self.trees, self.branches = {}, {}, {}
        self.calls, self.faults, self.statuses = [], [], {}
        self.trouble = lambda call: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert self.faults == []

    def commit(self, files, commit=None):
        commit = commit or digest(len(self.commits))
        self.commits[commit], self.trees[commit] = files, (commit, "")
        return commit

    def states(self, commit):
        return [status["state"] for status in self.statuses.get(commit, [])]

    def entries(self, commit, folder, deep):
        """Each is (path, mode, id), the path starting at the folder."""
        prefix, modes = folder and folder + "/", {}
        for path, text in self.commits[commit].items():
            parts = path.removeprefix(prefix).split("/") if path.startswith(prefix) else []
            for depth in range(1, len(parts) + 1)[: None if deep else 1]:
                file_mode = "120000" if isinstance(text, Link) else "100644"
                modes["/".join(parts[:depth])] = file_mode if depth == len(parts) else "040000"
        self.trees |= {digest(commit, prefix + path): (commit, prefix + path) for path in modes}
        return [(path, mode, digest(commit, prefix + path)) for path, mode in sorted(modes.items())]

    def answer(self, call, body):
        url = urllib.parse.urlsplit(call.path)
        assert call.headers[self.credential[0]] == self.credential[1] and call.headers["User-Agent"]
        assert url.path.startswith(self.root)
        query = dict(urllib.parse.parse_qsl(url.query))
        if call.command == "POST":
            assert call.headers["Content-Type"] == "application/json"
            (commit,) = re.fullmatch(r"/statuses/(\w+)", url.path.removeprefix(self.root)).groups()
            status = json.loads(body)
            assert commit in self.commits and status["context"] == "assay"
            assert not re.search(r"[\x00-\x1f]", status["description"]) and TOKEN not in body.decode()
            refusal = self.check_status(commit, status)
            if not refusal:
                self.statuses.setdefault(commit, []).append(status)
            return refusal or (201, {}, status)
        for pattern, read in self.reads().items():
            if found := re.fullmatch(pattern, url.path.removeprefix(self.root)):
                return 200, {}, read(call, *map(urllib.parse.unquote, found.groups()), **query)
        raise LookupError("no such route")

    def deliver(self, service, event, payload, secret=SECRET, **headers):
        body = json.dumps(payload).encode()
        return service.call("POST", "/v1/hooks/main", body, self.headers(event, body, secret) | headers)


class GitHub(Forge):
    name, repository, failure = "github", "Codertocat/Hello-World", "failure"
    root, credential = f"/repos/{repository}", ("Authorization", f"Bearer {TOKEN}")
    most_entries = 100_000

    def reads(self):
        return {r"/git/trees/(\w+)": self.tree, r"/contents/(.+)": self.file}

    def tree(self, _, tree, recursive=None):
        entries = self.entries(*self.trees[tree], recursive)
        listed = [{"path": path, "mode": mode, "sha": sha} for path, mode, sha in entries]
        return {"tree": listed[: self.most_entries], "truncated": len(listed) > self.most_entries}

    def file(self, call, path, ref):
        assert call.headers["Accept"] == "application/vnd.github.raw+json"
        return self.commits[ref][path]

    def check_status(self, _, status):
        assert set(status) == {"state", "context", "description", "target_url"}
        assert status["state"] in ("pending", "success", "failure", "error")
        assert len(status["description"]) <= 140 and max(status["description"]) <= "\uffff"

    def headers(self, event, body, secret):
        signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
        return {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}

    def push(self, commit, ref="refs/heads/master"):
        payload = next(push for push in examples("push") if push["ref"] == "refs/heads/master")
        return "push", payload | {"after": commit, "ref": ref}

    def pull_request(self, commit, base, fork=False, into="master"):
        payload = next(pull for pull in examples("pull_request") if pull["action"] == "synchronize")
        pull = payload["pull_request"]
        pull["head"] |= {"sha": commit, "ref": "master" if fork else "changes"}
        pull["head"]["repo"]["id"] += fork
        pull["base"] |= {"sha": base, "ref": into}
        return "pull_request", payload | {"number": 2}


class GitLab(Forge):
    name, repository, failure = "gitlab", "group/team/kernels", "failed"
    root, credential = "/api/v4/projects/group%2Fteam%2Fkernels", ("PRIVATE-TOKEN", TOKEN)
    project = {"id": 15, "path_with_namespace": repository, "default_branch": "master"}

    def reads(self):
        return {
            r"/repository/tree": self.tree,
            r"/repository/files/([^/]+)/raw": lambda _, path, ref: self.commits[ref][path],
            r"/repository/branches/([^/]+)": lambda _, name: {"commit": {"id": self.branches[name]}},
        }

    def tree(self, _, ref, path="", recursive="false", per_page=20, page=1):
        entries = self.entries(ref, path, recursive == "true")
        assert entries or not path
        size = min(int(per_page), 100)
        listed = [{"path": f"{path}/{name}".lstrip("/"), "mode": mode, "id": i} for name, mode, i in entries]
        return listed[(int(page) - 1) * size :][:size]  # noqa: E203

    def check_status(self, commit, status):
        assert set(status) == {"state", "context", "description", "target_url", "ref"}
        assert status["state"] in ("pending", "running", "success", "failed", "canceled", "skipped")
        assert all(len(text) <= 255 for text in status.values())
        if self.states(commit)[-1:] == [status["state"]] == ["pending"]:
            return 400, {}, {"message": "Cannot transition status via :enqueue from :pending"}

    def headers(self, event, _, secret):
        return {"X-Gitlab-Event": event, "X-Gitlab-Token": secret}

    def push(self, commit, ref="refs/heads/master"):
        event = "Tag Push Hook" if ref.startswith("refs/tags/") else "Push Hook"
        return event, {"object_kind": "push", "ref": ref, "after": commit, "project": self.project}

    def pull_request(self, commit, base, fork=False, into="master"):
        self.branches[into] = base
        attributes = {"iid": 2, "action": "update", "oldrev": base, "last_commit": {"id": commit}}
        attributes |= {"source_project_id": 15 + fork, "source_branch": "master" if fork else "changes"}
        attributes |= {"target_project_id": 15, "target_branch": into}
        return "Merge Request Hook", {"project": self.project, "object_attributes": attributes}
