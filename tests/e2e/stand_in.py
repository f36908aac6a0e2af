"""Sets up the daemon with stand_in_worker.py in place of assay-worker."""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

from harness import PATIENCE, Service, eventually


def script(*steps, **fields):
    """A request on which the stand-in takes these steps, then passes the remaining targets."""
    return {"kernel": {"kind": "llvm", "source": json.dumps(steps)}, **fields}


class StandIn(contextlib.ExitStack):
    def __init__(self, build, folder):
        super().__init__()
        self.folder, self.db = folder, folder / "assay.db"
        self.program = shutil.copy(build / "assay", folder)
        self.worker = folder / "assay-worker"
        source = Path(__file__).with_name("stand_in_worker.py").read_text()
        self.worker.write_text(f"#!{sys.executable} -IS\n{source}")
        self.worker.chmod(0o755)
        (folder / "events").touch()

    def serve(self, *options, **how):
        return self.enter_context(Service(self.program, self.db, "--workers", "1", *options, **how))

    def run(self, *arguments):
        """Another of the program's commands, on the same database."""
        command = [self.program, *arguments, "--db", self.db]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)

    def token(self, name, *options):
        made = self.run("token", "create", name, *options)
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()

    def add_version(self, major):
        """Another program, which says that it has this LLVM."""
        return shutil.copy(self.worker, self.folder / f"assay-worker-{major}")

    def refusal(self, *options):
        """What the daemon says when it will not start."""
        command = [self.program, "serve", "--listen", "127.0.0.1:0", "--db", self.db, *options]
        run = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert (run.returncode, run.stdout) == (2, "")
        return run.stderr

    def events(self, kind):
        """What followed `kind` in each line that the workers logged."""
        lines = (self.folder / "events").read_text().splitlines()
        return [line.partition(" ")[2] for line in lines if line.split()[0] == kind]

    def occupy(self, service, *steps):
        """A job that is running, and goes on with these steps after open_gate()."""
        job = service.submit(script(["gate"], *steps, name="occupier"))
        eventually(lambda: "occupier" in self.events("job"))
        return job

    def open_gate(self):
        (self.folder / "gate").touch()
