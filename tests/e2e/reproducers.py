"""Reducing the kernels of tests/llvm-faults, and holding a reproducer against plain opt and llc."""

import os
import re
import subprocess

from burying import bury
from harness import ROOT


def known_fault(name, **fields):
    source = (ROOT / "tests/llvm-faults" / f"{name}.ll").read_text()
    target, passes = re.match(r"; LLVM \d+ on (\S+)(?: with )?(.*)", source).groups()
    request = {"kernel": {"kind": "llvm", "source": source}, "targets": [target], "passes": passes}
    return {**request, "seed": "1", "prove": False, "timing": False, **fields}


def buried(service, request, count):
    """The failing request among live instructions: the first burial that leaves LLVM its mistake."""
    failure = service.check(request)["results"][0]
    for seed in range(20):
        source, arguments = bury(request["kernel"]["source"], failure["counterexample"]["args"], count, seed)
        larger = {**request, "kernel": {"kind": "llvm", "source": source}, "cases": [{"args": arguments}]}
        if service.check(larger)["results"][0].get("stage") == failure["stage"]:
            return larger
    raise AssertionError("every burial hides the fault")


def run(llvm, command, given):
    """With the tools of that version, and nothing of Assay's."""
    command = re.sub(r"\b(opt|llc|llvm-objdump) ", rf"\1-{llvm} ", command)
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    return subprocess.run(command, shell=True, input=given, capture_output=True, env=environment)


def assert_same_code(service, job, command, module):
    """The command compiles the module to the machine code that the job found wrong."""
    llvm, target = job["llvm"].split(".")[0], job["targets"][0]
    if b"@assay_uniform_entry" in module:
        ours, theirs = (
            service.artifact(job, target, "kernel.o"),
            run(llvm, command + " -filetype=obj", module).stdout,
        )
        disassemble = "llvm-objdump --disassemble-symbols=assay_uniform_entry -"
        ours, theirs = (run(llvm, disassemble, code).stdout for code in (ours, theirs))
    else:
        ours, theirs = service.artifact(job, target, "kernel.s"), run(llvm, command, module).stdout
    ours, theirs = (re.findall(rb"(?m)^\t([a-z][^/\n]*)", text) for text in (ours, theirs))
    assert ours and ours == theirs


def assert_tools_show_it(service, job, **fields):
    """Runs the RUN line. `fields` are for the request that checks what comes out."""
    (result,) = job["results"]
    module = service.artifact(job, result["target"], "reduced.ll")
    command = module.decode().splitlines()[0].removeprefix("; RUN: ")
    assert command.replace("%s", "reduced.ll") == result["reduction"]["command"]
    command = command.replace(" < %s", "")
    ran = run(job["llvm"].split(".")[0], command, module)
    if result["reason"] == "compiler_crash":
        assert ran.returncode and b"Stack dump" in ran.stderr, ran.stderr
        return
    assert ran.returncode == 0, ran.stderr
    # A kernel cannot be submitted with the entry points that Assay gave it.
    kernel = {"kind": "llvm", "source": re.sub(r"(?ms)^define [^\n]*@assay_.*?^}", "", module.decode())}
    request = {"kernel": kernel, "targets": job["targets"], "passes": "", "prove": False, "timing": False}
    if result["stage"] == "optimizer":
        request |= {"kernel": {"kind": "llvm", "source": ran.stdout.decode()}, "reference": kernel}
    again = service.check({**request, "seed": "1", **fields})
    shown, stage = again["results"][0], "kernel" if result["stage"] == "optimizer" else "codegen"
    assert (shown.get("stage"), shown.get("reason")) == (stage, result["reason"]), shown
    if stage == "codegen":
        assert_same_code(service, again, command, module)
