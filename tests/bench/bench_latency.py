"""A fresh small job from POST to verdict, beside opt, llc, cc and a run of the same pair as commands."""

import subprocess

from generated import straight_line
from measure import finish, llvm_tool, medians, report, scratch, serving, timed_commands, timed_job

INPUTS = 65536
DRIVER = f"""
unsigned src(unsigned, unsigned), tgt(unsigned, unsigned);
int main(void) {{
    unsigned long long state = 1;
    for (int i = 0; i < {INPUTS}; i++) {{
        state = state * 6364136223846793005u + 1;
        if (src(state >> 32, state >> 16) != tgt(state >> 32, state >> 16))
            return 1;
    }}
}}"""


def pair(seed):
    return straight_line(8, seed, "src")[0] + straight_line(8, seed, "tgt")[0]


def through_assay(service, seed):
    request = {
        "kernel": {"kind": "llvm", "source": pair(seed), "function": "tgt"},
        "reference": {"kind": "llvm", "function": "src"},
        "trials": INPUTS,
        "timing": False,
    }
    seconds, job = timed_job(service, request)
    assert job["results"][0]["trials"]["compared"] >= INPUTS, job
    return seconds


def through_commands(folder, seed):
    (folder / "pair.ll").write_text(pair(seed))
    return timed_commands(
        [llvm_tool("opt"), "-O3", "-mtriple=x86_64-linux-gnu", folder / "pair.ll", "-o", folder / "pair.bc"],
        [llvm_tool("llc"), "-O3", "-filetype=obj", folder / "pair.bc", "-o", folder / "pair.o"],
        ["cc", folder / "driver.o", folder / "pair.o", "-o", folder / "pair"],
        [folder / "pair"],
    )


with serving("--workers", "1") as service, scratch() as folder:
    # The commands get their driver ready-made, and only link it.
    subprocess.run(
        ["cc", "-O2", "-xc", "-c", "-", "-o", folder / "driver.o"], input=DRIVER.encode(), check=True
    )
    ours, theirs = medians(40, lambda n: through_assay(service, n), lambda n: through_commands(folder, n))
detail = f"{ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms, {INPUTS} inputs"
report("a small job's speed, over opt, llc, cc and a run", theirs / ours, detail, at_least=3)
finish()
