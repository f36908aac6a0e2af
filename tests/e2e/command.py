"""`assay check`, run as a user runs it."""

import json
import os
import subprocess

from harness import PATIENCE

LLVM = os.environ.get("ASSAY_LLVM", "22")


class Check:
    """Runs the command in a folder. Few inputs and no timing, unless it is told to `run`."""

    def __init__(self, build, folder):
        self.program, self.folder = build / "assay", folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def run(self, *arguments, **environment):
        return subprocess.run(
            [self.program, "check", *arguments],
            cwd=self.folder,
            env={**os.environ, **environment},
            capture_output=True,
            encoding="utf-8",
            timeout=3 * PATIENCE,
        )

    def __call__(self, *arguments, **environment):
        return self.run("--no-timing", "--trials=512", "--seed=1", *arguments, **environment)

    def jobs(self, *arguments):
        run = self("--json", *arguments)
        assert run.stdout and not run.stderr, run.stderr
        return json.loads(run.stdout)["jobs"]

    def verdicts(self, *arguments):
        return {job["name"]: job["verdict"] for job in self.jobs(*arguments)}
