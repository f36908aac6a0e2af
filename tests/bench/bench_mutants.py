"""How many mutants of the examples and of the sub-byte lowerings a default job catches.

A mutant that fails has a counterexample, so it changes behaviour. Any other is judged by a long proof and by
many more inputs from another seed. The oracle catches a mutant before any machine code runs, so each one that
gives a wrong value is sent again, hidden from the oracle. One that runs on to the steps limit gets `error`,
not `fail`: it counts as caught, but is listed as stopped. MUTANTS sets how many there are.
"""

import collections
import json
import os
import random
import re
import subprocess
from dataclasses import dataclass

import subbyte_kernels
from harness import ROOT
from kernels import buffer
from measure import finish, llvm_tool, missed, serving
from mutations import hidden_from_oracle, mutants

COUNT, GOAL = int(os.environ.get("MUTANTS", 1080)), 0.99
TARGETS = ["cpu", "amdgpu:gfx942"]
EXAMPLES = ROOT / "examples"


@dataclass
class Subject:
    name: str
    source: str
    function: str
    fields: dict

    def request(self, source, target, **more):
        kernel = {"kind": "llvm", "source": source, "function": self.function}
        return {"kernel": kernel, "targets": [target], "timing": False, "seed": "1", **self.fields, **more}


def beside_itself(name, source, function, reference, **fields):
    return Subject(
        name,
        source,
        function,
        {"reference": {"kind": "llvm", "source": source, "function": reference}, **fields},
    )


def compiled(path, *flags):
    command = [
        llvm_tool("clang"),
        "-O1",
        "-S",
        "-emit-llvm",
        "-fno-discard-value-names",
        "-o-",
        *flags,
        EXAMPLES / path,
    ]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def written_examples():
    for path in sorted(EXAMPLES.glob("right/*.ll")):
        yield beside_itself(path.name, path.read_text(), "tgt", "src")
    yield beside_itself(
        "third.ll", (EXAMPLES / "wrong/third.ll").read_text(), "tgt", "src", tolerance={"ulp": 1}
    )
    yield beside_itself("popcount.c", compiled("right/popcount.c"), "tgt", "src")
    args = {"n": {"range": [0, 100]}, "in": buffer("u32", "n"), "out": buffer("u32", "n", "out")}
    yield beside_itself("prefix_sum.c", compiled("wrong/prefix_sum.c"), "src", "src", args=args)
    yield beside_itself(
        "sum.c", compiled("gpu/sum.c"), "sum", "sum", args={**args, "out": buffer("u32", 1, "out")}
    )
    plan = json.loads((EXAMPLES / "decode/prices.json").read_text())
    yield Subject("prices.c", compiled("decode/prices.c", "-DEXACT"), "prices", {"reference": plan})


def lowered(service, name, kernel, **fields):
    """Assay's own IR for a kernel, which is then the reference."""
    job = service.check(
        {"kernel": kernel, "timing": False, "prove": False, "trials": 1, "passes": "", **fields}
    )
    source = service.artifact(job, "cpu", "lowered.ll").decode()
    function, parameters = re.search(r"^define (?!internal|private).*?@([\w.]+)(\(.*)", source, re.M).groups()
    aligned = {name: {"align": 64} for name in re.findall(r"ptr [^,]*%([\w.]+)", parameters)}
    return Subject(name, source, function, {"reference": kernel, "args": fields.get("args", aligned)})


def generated_examples(service):
    for path in sorted([*EXAMPLES.glob("right/*.json"), *EXAMPLES.glob("loops/*.json")]):
        kernel = json.loads(path.read_text())["kernel"]
        # A CPU's tiles and packed panels do not fit a work-item's stack.
        plain = {"schedule": "original"} if kernel["kind"] == "loops" else {}
        if kernel["kind"] != "llvm":
            yield lowered(service, path.name, {**kernel, **plain})


def subbyte_lowerings(service):
    for width in (1, 2, 4):
        for name in subbyte_kernels.operations(width):
            source, args = subbyte_kernels.in_memory(name, width, 64 // width)
            kernel = {"kind": "llvm", "source": source}
            yield lowered(service, f"{name} of i{width}", kernel, lowerings=["subbyte"], args=args)


def choose(subjects, count):
    """One mutant of each subject in turn, so that the long ones do not crowd out the rest."""
    generator, ranked = random.Random(1), []
    for subject in subjects:
        own = list(mutants(subject.source, subject.function))
        generator.shuffle(own)
        ranked += [(rank, subject, *mutant) for rank, mutant in enumerate(own)]
    return [row[1:] for row in sorted(ranked, key=lambda row: row[0])[:count]]


def result_of(service, request):
    job = service.submit(request, wait=60)
    while job["state"] != "done":
        job = service.job(job, wait=60)
    return job["results"][0]


def judge(service, subject, source, usual):
    """What a mutant that a default job did not catch really is."""
    trials = 16 * max(usual.get("trials", {}).get("run", 0), 256)
    longer = result_of(service, subject.request(source, "cpu", seed="2", trials=trials, prove={"seconds": 5}))
    if longer["verdict"] == "fail":
        return "survived"
    return "equivalent" if longer.get("evidence") in ("proved", "exhaustive") else "undecided"


def told_by(result):
    if result["verdict"] == "fail":
        return "caught"
    return "stopped" if "steps limit" in result.get("message", "") else None


def try_mutant(service, subject, source):
    """Each measure's outcome. Nothing for a mutant that is no valid IR."""
    results = {target: result_of(service, subject.request(source, target)) for target in TARGETS}
    if results["cpu"]["verdict"] == "invalid":
        return
    told = {target: told_by(result) for target, result in results.items()}
    truth = "survived" if any(told.values()) else judge(service, subject, source, results["cpu"])
    for target, result in results.items():
        yield target, told[target] or truth, result["verdict"]
        if result.get("reason") == "value":
            alone = result_of(service, subject.request(hidden_from_oracle(source, subject.function), target))
            assert "kernel" in alone["unchecked"] and alone.get("stage", "codegen") == "codegen", alone
            outcome = "caught" if alone["verdict"] == "fail" else "survived"
            yield f"{target}, by the machine code alone", outcome, alone["verdict"]


def require_right(service, subject):
    """Otherwise every mutant of it would count as caught."""
    for target in TARGETS:
        for source in (subject.source, hidden_from_oracle(subject.source, subject.function)):
            result = result_of(service, subject.request(source, target, trials=256, prove=False))
            assert result["verdict"] == "pass", (subject.name, result)


def summarise(measure, counts):
    caught = counts["caught"] + counts["stopped"]
    changed = caught + counts["survived"]
    share, worst = caught / changed, caught / (changed + counts["undecided"])
    print(
        f"{measure}: {share:.2%} caught (goal: at least {GOAL:.0%}, {'met' if share >= GOAL else 'MISSED'})"
    )
    print(f"    {', '.join(f'{count} {outcome}' for outcome, count in counts.most_common())}", end="")
    print(f"; {worst:.2%} if every undecided one changes behaviour" if counts["undecided"] else "")
    if share < GOAL:
        missed.append(measure)


with serving("--workers", "1") as service:
    examples = [*written_examples(), *generated_examples(service)]
    chosen = choose(examples, COUNT // 3)
    chosen += choose(subbyte_lowerings(service), COUNT - len(chosen))
    for subject in {subject.name: subject for subject, *_ in chosen}.values():
        require_right(service, subject)
    tallies = collections.defaultdict(collections.Counter)
    for subject, what, source in chosen:
        for measure, outcome, verdict in try_mutant(service, subject, source):
            tallies[measure][outcome] += 1
            if outcome in ("survived", "undecided", "stopped"):
                print(f"{outcome} on {measure} ({verdict}): {subject.name}: {what}", flush=True)
for measure, counts in sorted(tallies.items()):
    summarise(measure, counts)
finish()
