"""run.py SECONDS [HARNESS...]: runs libFuzzer on each harness in turn, and says how far it came."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds
from harness import ROOT, Service

BUILD = Path(os.environ.get("ASSAY_BUILD", ROOT / "build")).resolve()
FOLDER = BUILD / "libfuzzer"
MOST_BYTES = {
    "request": 4096,
    "expression": 1024,
    "x86_object": 8192,
    "amdgpu_object": 16384,
    "instruction": 255,
}
SOURCES = {"request": "schema", "expression": "schema", "instruction": "worker/target/amdgpu/emulator"}


def dictionary(name):
    """The words in the parser's own source. It compares them inside libraries, where libFuzzer is blind."""
    sources = (ROOT / SOURCES[name]).glob("*.[ch]") if name in SOURCES else []
    texts = [text for path in sources for text in re.findall(r'"([\w.:{},@* ]+)"', path.read_text())]
    path = FOLDER / f"{name}.dict"
    words = {word for text in texts for word in re.findall(r"[\w.:]{1,60}", text)}
    path.write_text("".join(f'"{word}"\n' for word in sorted(words | {"\\x00"})))
    return path


def fuzz(name, seconds):
    """False at the first finding."""
    log = FOLDER / f"{name}.log"
    command = [
        FOLDER / "fuzzers" / name,
        FOLDER / "corpus" / name,
        f"-dict={dictionary(name)}",
        f"-max_len={MOST_BYTES[name]}",
        f"-max_total_time={seconds}",
        f"-artifact_prefix={FOLDER}/{name}-",
        "-timeout=60",
        "-rss_limit_mb=4096",
    ]
    with log.open("w") as output:
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=output).pid, 0)
    if status:
        print(f"{name}: a finding; see {log}", flush=True)
        return False
    runs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log.read_text(errors="replace")).groups()
    spent = usage.ru_utime + usage.ru_stime
    print(f"{name}: {runs} inputs in {spent:.0f} s of processor time, {edges} edges covered", flush=True)
    return True


def main(seconds, *names):
    if not (FOLDER / "corpus").exists():
        with tempfile.TemporaryDirectory() as scratch, Service(BUILD / "assay", f"{scratch}/db") as service:
            seeds.write(service, FOLDER / "corpus")
    return not all([fuzz(name, int(seconds)) for name in names or MOST_BYTES])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
