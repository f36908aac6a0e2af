"""A real Gitea on loopback, real pushes with git, and the real worker."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest
from forges import INSTALLED, SECRET, finished, missing, write_config
from harness import PATIENCE, eventually

SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[api]
DEFAULT_GIT_TREES_PER_PAGE = 2
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
RIGHT = """define i8 @src(i8 %a, i8 %b) {
  %x = zext i8 %a to i16
  %y = zext i8 %b to i16
  %sum = add i16 %x, %y
  %half = lshr i16 %sum, 1
  %r = trunc i16 %half to i8
  ret i8 %r
}
define i8 @tgt(i8 %a, i8 %b) {
  %both = and i8 %a, %b
  %either = xor i8 %a, %b
  %half = lshr i8 %either, 1
  %r = add i8 %both, %half
  ret i8 %r
}
"""
WRONG = RIGHT.replace("xor", "or")
KERNEL = "kernels/int/moyenne é.ll"


def manifest(reference="src"):
    kernel = {"kind": "llvm", "path": "kernels/**/*.ll", "function": "tgt"}
    return json.dumps({"jobs": [{"kernel": kernel, "reference": {"kind": "llvm", "function": reference}}]})


class Gitea:
    def __init__(self, program, folder):
        """Gitea will not run as root, so root runs a copy of it as nobody."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.tokens = f"http://127.0.0.1:{port}", {}
        (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
        self.options = {"cwd": folder, "env": {"HOME": str(folder), "PATH": os.defpath}}
        if os.getuid() == 0:
            program = shutil.copy(program, folder)
            self.options |= {"user": 65534, "group": 65534, "extra_groups": []}
            for path in (folder, folder / "app.ini"):
                os.chown(path, 65534, 65534)
        self.command = [program, "--config", folder / "app.ini"]
        self.run("migrate")
        for user in ("owner", "guest"):
            self.run(
                f"admin user create --username {user} --random-password --email {user}@example.com"
                " --must-change-password=false"
            )
            output = self.run(f"admin user generate-access-token --username {user} --scopes all --raw")
            self.tokens[user] = output.split()[-1]

    def run(self, words):
        return subprocess.check_output(self.command + words.split(), text=True, **self.options)

    def api(self, path, body=None, user="owner"):
        headers = {"Authorization": f"token {self.tokens[user]}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{self.url}/api/v1{path}", body and json.dumps(body).encode(), headers
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=PATIENCE
        ) as answer:
            return json.load(answer)

    def is_up(self):
        try:
            return self.api("/version")
        except OSError:
            return False


@pytest.fixture
def gitea():
    program = shutil.which(INSTALLED / "gitea/bin/gitea") or shutil.which("gitea") or missing("Gitea")
    with tempfile.TemporaryDirectory() as folder:
        server = Gitea(program, Path(folder))
        with subprocess.Popen([*server.command, "web"], **server.options) as process:
            try:
                eventually(server.is_up)
                yield server
            finally:
                process.kill()


def test_pushes_and_pull_requests_get_their_statuses(gitea, start_service, tmp_path):
    hook = {"forge": "gitea", "api": gitea.url, "repository": "owner/k", "fork_pull_requests": True}
    service = start_service("--workers", "1", *write_config(tmp_path, gitea.tokens["owner"], None, **hook))
    gitea.api("/user/repos", {"name": "k", "default_branch": "main"})
    config = {"url": f"{service.url}/v1/hooks/main", "content_type": "json", "secret": SECRET}
    events = ["push", "pull_request", "delete"]
    gitea.api("/repos/owner/k/hooks", {"type": "gitea", "active": True, "events": events, "config": config})
    clone = tmp_path / "clone"
    (clone / KERNEL).parent.mkdir(parents=True)

    def git(*words):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words]
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return subprocess.check_output(command, cwd=clone, env=environment, text=True).strip()

    def push(files, ref="refs/heads/main", user="owner", to="owner"):
        for path, text in files.items():
            (clone / path).write_text(text)
        git("add", ".")
        git("commit", "--allow-empty", "-m", f"Change {ref}")
        git(
            "push", gitea.url.replace("//", f"//{user}:{gitea.tokens[user]}@") + f"/{to}/k.git", f"HEAD:{ref}"
        )
        return git("rev-parse", "HEAD")

    def statuses(commit):
        finished(service, commit)
        return sorted(gitea.api(f"/repos/owner/k/statuses/{commit}"), key=lambda status: status["id"])

    def states(commit):
        return [status["status"] for status in statuses(commit)]

    git("init", "--initial-branch=main")
    right = push({KERNEL: RIGHT, "assay.json": manifest(), "README": "", "LICENSE": ""})
    assert states(right) == ["pending", "success"]
    assert statuses(right)[1]["context"] == "assay"
    assert statuses(right)[1]["target_url"] == f"{service.url}/commits/{right}?repository=owner/k"

    wrong = push({KERNEL: WRONG})
    assert states(wrong) == ["pending", "failure"]
    assert f"{KERNEL} @tgt on cpu: fail" in statuses(wrong)[1]["description"]
    assert states(push({KERNEL: RIGHT})) == ["pending", "success"]

    # The guest's manifest holds the wrong kernel against itself, from a fork and then without one.
    gitea.api("/repos/owner/k/forks", {"name": "k"}, "guest")
    forked = push({KERNEL: WRONG, "assay.json": manifest("tgt")}, user="guest", to="guest")
    gitea.api("/repos/owner/k/pulls", {"title": "Faster", "head": "guest:main", "base": "main"}, "guest")
    assert states(forked) == ["pending", "failure"]
    assert states(push({}, "refs/for/main/faster", "guest")) == ["pending", "failure"]
    assert states(push({KERNEL: RIGHT}, user="guest", to="guest")) == ["pending", "success"]
