"""Everything that a user waits for, with default settings: each kind on each target through the API, the
command line and a webhook, then each query and page. Every input comes in a usual size and in ten times that.

`bench_survey.py jobs` and `bench_survey.py queries` run one half."""

import contextlib
import itertools
import json
import subprocess
import sys
import time

import hip
from bench_history import milliseconds, queries, serving_jobs
from forges import GitLab, write_config
from generated import straight_line
from harness import ROOT, eventually
from measure import BUILD, LLVM, scratch, serving, timed_call

TARGETS = ["cpu", "amdgpu:gfx942", "amdgpu:gfx1100", "nvptx:sm_90"]
NO_DEVICE = ("unsupported", TARGETS[-1])
SCALES = (1, 10)
STORED_JOBS = 10_000


def by_value(scale):
    return {"kernel": {"kind": "llvm", "source": straight_line(40 * scale, seed=scale)[0]}}


def stencil(scale):
    """A hand-written GPU kernel with LDS and a barrier, against plain C++."""
    request = hip.request(
        "u32 *out, const u32 *in, int n",
        """__shared__ u32 tile[66];
        for (int i = tid; i < 66; i += 64) tile[i] = bid * 64 + i < n + 2 ? in[bid * 64 + i] : 0;
        sync();
        if (gid < n) out[gid] = tile[tid] + 2 * tile[tid + 1] + tile[tid + 2];""",
        "EACH(i, n) out[i] = in[i] + 2 * in[i + 1] + in[i + 2];",
        launch={"grid": "(n+63)/64", "block": 64},
        args={
            "n": {"range": [1, 300 * scale]},
            "in": {"type": "u32", "count": "n+2", "access": "in"},
            "out": {"type": "u32", "count": "n", "access": "out"},
        },
    )
    brief = ("trials", "seed", "timing")
    return {name: value for name, value in hip.compiled(request, LLVM).items() if name not in brief}


def expression(kind, type_, operations, **fields):
    def make(scale):
        names = ["a", "b", *(f"t{i}" for i in range(3 * scale))]
        terms = [[names[i + 2], [operations[i % 3], names[i + 1], names[i]]] for i in range(3 * scale)]
        inputs = {"a": type_, "b": type_}
        return {"kernel": {"kind": kind, "inputs": inputs, "let": terms, "body": names[-1], **fields}}

    return make


def decode(**fields):
    def make(scale):
        table = {"type": "u32", "count": 64, "ops": [{"op": "load", "type": "u32"}]}
        ops = [
            {"op": "bitunpack", "type": "u16", "bit_width": 6},
            {"op": "dict", "type": "u32", "values": table},
            {"op": "for", "type": "u32", "reference": "977"},
        ]
        return {"kernel": {"kind": "decode", "type": "u32", "count": 70_000 * scale, "ops": ops, **fields}}

    return make


def packed(kind, type_, sizes, **fields):
    """`sizes` has each field's value at the two scales."""
    return lambda scale: {
        "kernel": {"kind": kind, "type": type_, **{k: v[scale > 1] for k, v in sizes.items()}, **fields}
    }


def nest(example, **sizes):
    def make(scale):
        kernel = json.loads((ROOT / f"examples/loops/{example}.json").read_text())["kernel"]
        return {"kernel": kernel, "timing": {"args": {k: v[scale > 1] for k, v in sizes.items()}}}

    return make


JOBS = {
    "llvm": by_value,
    "llvm, GPU kernel": stencil,
    "map": expression("map", "i4", ["add", "umin", "xor"]),
    "reduce": expression("reduce", "i32", ["add", "xor", "sub"], op="add"),
    "decode, fused": decode(),
    "decode, dynamic": decode(dispatch="dynamic"),
    "rotate_reduce": packed("rotate_reduce", "i32", {"slots": (200, 2000), "steps": (50, 500)}),
    "matvec": packed("matvec", "f32", {"rows": (48, 150), "cols": (96, 300)}),
    "matmul": packed("matmul", "i16", {"rows": (7, 15), "inner": (9, 19), "cols": (11, 23)}),
    "loops, product": nest("gemm", M=(90, 200), N=(110, 230), K=(70, 150)),
    "loops, stencil": nest("jacobi2d", T=(6, 15), N=(150, 300)),
}


def verify(job):
    """Without a device, NVIDIA's code is compiled and its IR checked, and no more."""
    for result in job["results"]:
        assert result["verdict"] == "pass" or (result["verdict"], result["target"]) == NO_DEVICE, result


def through_api(service, request):
    seconds, job = timed_call(service, request)
    verify(job)
    spent = job["results"][0]["spent_ms"]
    return f"{1000 * seconds:.0f} {max(spent, key=spent.get):<7}"


def through_command(request):
    with scratch() as folder:
        (folder / "job.json").write_text(json.dumps(request))
        start = time.perf_counter()
        run = subprocess.run([BUILD / "assay", "check", "--json", folder / "job.json"], capture_output=True)
        seconds = time.perf_counter() - start
    verify(json.loads(run.stdout)["jobs"][0])
    return f"{1000 * seconds:.0f}"


def through_hook(service, forge, request):
    """From the delivery until the forge has the last status."""
    commit = forge.commit({"assay.json": json.dumps({"jobs": [request]})})
    start = time.perf_counter()
    assert forge.deliver(service, *forge.push(commit)).status == 202
    eventually(lambda: set(forge.states(commit)) - {"pending"})
    seconds = time.perf_counter() - start
    verify(service.get(f"/v1/jobs?commit={commit}").json["jobs"][0])
    return f"{1000 * seconds:.0f}"


def print_row(title, cells, title_width):
    print(title.ljust(title_width) + "".join(f"{cell:>15}" for cell in cells), flush=True)


def survey_jobs():
    """The hook has a service of its own, which has compiled none of the kernels."""
    print("Milliseconds through the API, with the largest of `spent_ms`; then for all targets in one job.")
    print_row("", [*TARGETS, "assay check", "webhook"], 20)
    with GitLab() as forge, scratch() as folder:
        hook = write_config(folder, forge=forge.name, api=forge.url, repository=forge.repository)
        with serving() as service, serving(*hook) as hooked:
            for (name, make), scale in itertools.product(JOBS.items(), SCALES):
                request = {"targets": TARGETS, **make(scale)}
                cells = [
                    through_api(service, {**request, "targets": [target]})
                    if target in request["targets"]
                    else ""
                    for target in TARGETS
                ]
                cells += [through_command(request), through_hook(hooked, forge, request)]
                print_row(f"{name} x{scale}", cells, 20)


def other_routes():
    job, commit = f"{5000:024x}", f"{6:040x}"
    assets = [path.name for path in (ROOT / "server/dashboard").rglob("*") if path.suffix in (".js", ".css")]
    yield "an artifact", [f"/v1/jobs/{job}/artifacts/cpu/kernel.o"]
    yield "about the service", ["/v1/targets", "/v1/examples", "/healthz", "/metrics", "/openapi.json"]
    yield "pages, before their queries", [
        "/",
        "/jobs",
        f"/jobs/{job}",
        "/kernel",
        f"/commits/{commit}",
        "/submit",
    ]
    yield "their scripts and styles", [f"/assets/{name}" for name in assets]


def survey_queries():
    print("Milliseconds for the slowest variant, at its best of three.")
    counts = [STORED_JOBS * scale for scale in SCALES]
    print_row("", [f"{count:,} jobs" for count in counts], 50)
    with scratch() as folder, contextlib.ExitStack() as stack:
        services = [stack.enter_context(serving_jobs(folder / f"{n}.db", n)) for n in counts]
        for title, paths in [*queries(), *other_routes()]:
            slowest = (max(min(milliseconds(s, path) for _ in range(3)) for path in paths) for s in services)
            print_row(title, [f"{ms:.2f}" for ms in slowest], 50)


if __name__ == "__main__":
    for half in sys.argv[1:] or ["jobs", "queries"]:
        {"jobs": survey_jobs, "queries": survey_queries}[half]()
