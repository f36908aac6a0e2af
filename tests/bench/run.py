"""run.py [NAME...]: runs each bench_NAME.py beside this file, or all of them, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(names):
    scripts = {path.stem.removeprefix("bench_"): path for path in sorted(HERE.glob("bench_*.py"))}
    if unknown := [name for name in names if name not in scripts]:
        return f"there is no benchmark {unknown[0]}; there are: {', '.join(scripts)}"
    environment = {**os.environ, "PYTHONPATH": str(HERE.parent / "e2e")}
    failed = []
    for name in names or scripts:
        print(f"== {name}", flush=True)
        if subprocess.run([sys.executable, scripts[name]], env=environment).returncode:
            failed.append(name)
    return f"missed a goal or broke: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
