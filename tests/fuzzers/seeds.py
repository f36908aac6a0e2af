"""Each harness's first inputs, made from examples/ by a running service."""

import json
import re
import subprocess

from harness import ROOT

EXAMPLES = ROOT / "examples"
GPUS = ["amdgpu:gfx90a", "amdgpu:gfx942", "amdgpu:gfx1100"]

# What no example has: the other fields of a request, and code with relocations.
WITH_GLOBALS = """
@total = global i32 0
@table = constant [2 x ptr] [ptr @total, ptr @tgt]
define void @tgt(ptr %to, i64 %n) {
  %p = load volatile ptr, ptr @table
  %x = load i8, ptr %p
  call void @llvm.memset.p0.i64(ptr %to, i8 %x, i64 %n, i1 false)
  store i32 1, ptr @total
  ret void
}"""
OTHER_FIELDS = {
    "kernel": {"kind": "llvm", "source": WITH_GLOBALS},
    "args": {
        "n": {"range": [0, "0x40"], "multiple_of": 2},
        "to": {"type": "i8", "count": "max(n, 2*(%1+1)/2)", "access": "inout", "align": 4},
    },
    "cases": [{"args": {"n": 0, "to": {"hex": "00ff"}}}],
    "tolerance": {"rel": 1e-6, "abs": 0},
    "launch": {"mode": "big_jump", "num_teams": 2},
    "lowerings": ["subbyte"],
    "passes": "function(instcombine)",
    "labels": {"é": "\n"},
}


def requests():
    yield OTHER_FIELDS
    for path in sorted(EXAMPLES.glob("*/*.ll")):
        yield {"kernel": {"kind": "llvm", "source": path.read_text(), "function": "tgt"}}
    for path in sorted(EXAMPLES.glob("*/*.json")):
        request = json.loads(path.read_text())
        request = request if "kernel" in request else {"kernel": request}
        if "path" in request["kernel"]:
            request["kernel"]["source"] = (path.parent / request["kernel"].pop("path")).read_text()
        yield request


def expressions(value):
    """The objects with a `body` and the formulas that lie anywhere in a request."""
    if isinstance(value, dict):
        if "body" in value:
            yield json.dumps({key: value[key] for key in ("let", "body") if key in value})
        if isinstance(value.get("count"), str):
            yield value["count"]
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from expressions(item)


def relocatable(ir, target, llvm):
    command = [f"llc-{llvm}", f"-mcpu={target.split(':')[1]}", "-filetype=obj", "-relocation-model=pic"]
    return subprocess.run(command, input=ir, stdout=subprocess.PIPE, check=True).stdout


def machine_code(service, request, gpus):
    """Pairs of a harness and a seed."""
    quick = {"trials": 1, "timing": False, "prove": False}
    job = service.check({**request, **quick, "targets": ["cpu", *gpus]})
    for result in job["results"]:
        target = result["target"]
        if "code_hash" not in result.get("info", {}):
            continue
        code = service.artifact(job, target, "kernel.o")
        yield "x86_object" if target == "cpu" else "amdgpu_object", code
        if target != "cpu":
            ir = service.artifact(job, target, "optimized.ll")
            yield "amdgpu_object", relocatable(ir, target, job["llvm"].split(".")[0])
            for line in re.findall(rb"^\t([a-z][^;\n]*)", service.artifact(job, target, "kernel.s"), re.M):
                yield "instruction", line.strip()


def write(service, folder, compiled=None, gpus=GPUS):
    """Fills folder/HARNESS. `compiled` is how many requests give machine code; None for all."""
    seeds = [("request", json.dumps(request).encode()) for request in requests()]
    seeds += [("expression", text.encode()) for text in expressions(list(requests()))]
    for request in list(requests())[:compiled]:
        seeds += machine_code(service, request, gpus)
    # One instruction of each shape is enough.
    shapes = {
        (name, re.sub(rb"\b[sva]?\d+", b"", seed) if name == "instruction" else seed): seed
        for name, seed in seeds
    }
    for number, ((name, _), seed) in enumerate(shapes.items()):
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / f"seed-{number}").write_bytes(seed)
