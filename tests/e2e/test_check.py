"""`assay check`: which jobs a file stands for, and how their results are shown."""

import json
import re
import signal
import socket
import subprocess
from xml.etree import ElementTree

import pytest
from command import LLVM, Check
from harness import PATIENCE, eventually
from stand_in import script


def function(name, body="add i8 %a, %a", words=""):
    return f"define {words} i8 @{name}(i8 %a) {{\n  %r = {body}\n  ret i8 %r\n}}\n"


RIGHT = function("src") + function("tgt", "shl i8 %a, 1")
WRONG = function("src") + function("tgt", "shl i8 %a, 2")


@pytest.fixture
def check(build, tmp_path):
    return Check(build, tmp_path)


@pytest.fixture
def sent(check, service):
    """The requests that a command line sends."""

    def requests(*arguments):
        jobs = check.jobs("--server", service.url, *arguments)
        assert all("id" in job for job in jobs), jobs
        return [service.get(f"/v1/jobs/{job['id']}/request").json for job in jobs]

    return requests


@pytest.mark.parametrize(
    "sources, status",
    [([RIGHT], 0), ([RIGHT, WRONG], 1), ([RIGHT, "junk"], 2), (["junk", WRONG], 1), ([""], 2)],
)
def test_exit_status(check, sources, status):
    files = [check.write(f"{number}.ll", source) for number, source in enumerate(sources)]
    (check.folder / "tmp").mkdir()
    run = check(*files, TMPDIR=str(check.folder / "tmp"), http_proxy="http://127.0.0.1:0")
    assert (run.returncode, run.stderr) == (status, "")
    assert [line.split()[2] for line in run.stdout.splitlines()[: len(files)]] == files
    assert not list((check.folder / "tmp").iterdir())


@pytest.mark.parametrize(
    "source, options, verdicts",
    [
        (WRONG + function("helper"), [], {"tgt": "fail"}),
        (RIGHT + WRONG.replace("(i8 %a)", "_2(i8 %a)"), [], {"tgt": "pass", "tgt_2": "fail"}),
        (WRONG, ["--function=tgt"], {"tgt": "fail"}),
        (WRONG, ["--function=@src"], {"src": "pass"}),
        (WRONG, ["--function=typo"], {"typo": "invalid"}),
        (WRONG + function("f"), ["--reference=src"], {"tgt": "fail"}),
        (
            function("f") + function("g") + function("h", "or i8 %a, 1"),
            ["--reference=f"],
            {"g": "pass", "h": "fail"},
        ),
        (function("f") + function("g", words="internal") + function("main"), [], {"f": "pass"}),
        (
            function('"a \\C3\\A9;"') + '; define @no\n@s = constant [9 x i8] c"define @x"',
            [],
            {"a é;": "pass"},
        ),
        (function("0"), [], {"0": "pass"}),
        ("\ufeff" + WRONG.replace("\n", "\r\n"), [], {"tgt": "fail"}),
    ],
)
def test_which_functions_are_checked(check, source, options, verdicts):
    expected = {f"k.ll @{name}": verdict for name, verdict in verdicts.items()}
    assert check.verdicts(check.write("k.ll", source), *options) == expected


def test_a_folder_stands_for_its_source_files(check):
    for name in "b.LL", "é f/a.ll", ".hidden/a.ll", "notes.txt", "data.json":
        check.write(f"ir/{name}", RIGHT)
    check.write("none/notes.txt", "")
    assert list(check.verdicts("ir/", "none", "--prove=false").items()) == [
        ("ir/b.LL @tgt", "pass"),
        ("ir/é f/a.ll @tgt", "pass"),
        ("none", "invalid"),
    ]


def test_bitcode_and_a_name_like_an_option(check):
    subprocess.run([f"llvm-as-{LLVM}", "-o", check.folder / "@k.bc"], input=WRONG.encode(), check=True)
    assert check.verdicts("@k.bc") == {"@k.bc @tgt": "fail"}


def test_a_reference_in_another_file_pairs_by_name(check):
    check.write("old.c", "char f(char a) { return a + a; } char g(char a) { return a; }")
    check.write("new.ll", function("f") + function("g"))
    assert check.verdicts("new.ll", "--reference-file=old.c") == {"new.ll @f": "pass", "new.ll @g": "fail"}


def test_c_reaches_the_service_unoptimised(check, sent):
    check.write("k.c", "int f(int x) { return x * FACTOR / FACTOR; }")
    source = sent("k.c", "--cflag=-DFACTOR=3")[0]["kernel"]["source"]
    assert "mul nsw" in source and "sdiv" in source and "optnone" not in source


def test_args_go_to_the_functions_that_have_them(check):
    check.write("k.c", "int first(const int *p) { return *p; } int same(int x) { return x; }")
    buffer = {"type": "i32", "count": 1, "access": "in"}
    assert set(check.verdicts("k.c", "--args", json.dumps({"p": buffer})).values()) == {"pass"}
    assert set(check.verdicts("k.c", "--args", json.dumps({"typo": buffer})).values()) == {"invalid"}


def test_options_replace_a_requests_fields(check, sent):
    check.write("k.json", {"kernel": {"kind": "llvm", "source": function("f")}, "passes": "dce", "trials": 9})
    case = '{"args": {"a": 1}}'
    [request] = sent(
        "k.json", "--passes=", "--target=cpu", "--target=cpu:x86-64", "--label=a=b=c", "--case", case
    )
    assert request.pop("kernel")["source"] == function("f")
    assert request == {
        "name": "k.json",
        "passes": "",
        "trials": 512,
        "seed": "1",
        "timing": False,
        "targets": ["cpu", "cpu:x86-64"],
        "labels": {"a": "b=c"},
        "cases": [json.loads(case)],
    }


@pytest.mark.parametrize(
    "option, complaint",
    [
        ("--target=gpu", "--target at /0: expected a target"),
        ("--args={", "--args: line 1, column 2"),
        ('--args={"n":{"rang":1}}', '--args at /n/rang: unknown field "rang"'),
        ("--trials=1", "given twice"),
        ("--passes=print", "--passes"),
        ("--plugin=absent.so", "--plugin needs --passes"),
        ("--jobs=0", "--jobs"),
        ("--limit=lanes=", "limit lanes takes"),
        ("--junit=absent/report.xml", "cannot write absent/report.xml"),
    ],
)
def test_a_bad_option_is_named(check, option, complaint):
    run = check(check.write("k.ll", RIGHT), option)
    assert run.returncode == 2 and complaint in run.stderr


@pytest.mark.parametrize(
    "name, content, complaint",
    [
        ("k.c", "int f( {", "k.c:1:8: error"),
        ("k.ll", RIGHT.encode("utf-16"), "not UTF-8"),
        ("k.ll", RIGHT + ";" * 5000, "source_bytes"),
        ("k.bc", RIGHT, "llvm-dis"),
        ("k.txt", RIGHT, "ends in .ll"),
        ("k.json", "{\n,", "line 2, column 1"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_is_reported_and_the_rest_still_run(check, name, content, complaint):
    run = check(
        check.write(name, content), "absent.ll", check.write("right.ll", RIGHT), "--limit=source_bytes=4K"
    )
    assert run.returncode == 2 and complaint in run.stdout
    assert "cannot read absent.ll" in run.stdout and run.stdout.endswith("1 pass\n")


def marked_columns(output):
    index, expected, actual, marks = re.search(r"(.*)\n(.*expected.*)\n(.*actual.*)\n(.*)", output).groups()
    return [
        tuple(row[mark.start() : mark.end()].strip() for row in (index, expected, actual))
        for mark in re.finditer(r"\^+", marks)
    ]


def test_wrong_lanes_are_marked_and_free_ones_are_not(check):
    vector = "define <4 x i8> @{}() {{ ret <4 x i8> <i8 {}, i8 {}, i8 {}, i8 {}> }}\n"
    check.write("k.ll", vector.format("src", 1, 2, "poison", 4) + vector.format("tgt", 1, 9, 9, "poison"))
    assert marked_columns(check("k.ll").stdout) == [("[1]", "0x2", "0x9"), ("[3]", "0x4", "poison")]


def test_a_long_buffer_is_shown_around_its_first_difference(check):
    fill = "void {}(float *p) {{ for (int i = 0; i < 99; i++) p[i] = {}; }}\n"
    check.write("k.c", fill.format("src", "i") + fill.format("tgt", "i == 50 ? 0.5f : i"))
    output = check("k.c", '--args={"p": {"type": "f32", "count": 99, "access": "out"}}').stdout
    assert "lanes 48 to 55 of 99" in output and marked_columns(output) == [("[50]", "50", "0.5")]


def test_repeats_are_folded_and_narrow_floats_are_numbers(check, scripted):
    args = {"h": {"hex": "0000" * 40 + "00be" + "0000" * 2}, "b": {"hex": "c03f"}}
    types = {"h": {"type": "f16", "count": 43}, "b": {"type": "bf16", "count": 1}}
    result = {"verdict": "fail", "stage": "kernel", "reason": "memory", "counterexample": {"args": args}}
    output = check(
        check.write("k.json", script(["result", result], args=types)), "--server", scripted.url
    ).stdout
    assert "| h = [0 (40 times), -1.5, 0, 0]\n  | b = [1.5]\n" in output


def test_a_generated_kind_is_shown_with_its_own_types(check):
    right, wrong = ({"kind": "map", "inputs": {"a": "f32"}, "body": [op, "a", 1]} for op in ("fadd", "fsub"))
    jobs = [{"kernel": right}, {"kernel": wrong, "reference": right, "args": {"a": {"fill": 2.5}}}]
    output = check(check.write("k.json", {"jobs": jobs}), "--passes=").stdout
    assert "against its plain definition" in output and "| a = [2.5]\n" in output


def test_what_a_result_leaves_open_is_shown(check, scripted):
    coverage = {"ways": 4, "taken": 3, "never_taken": ["the true arm"]}
    timing = {"comparison": {"slower": True, "ratio": 1.25, "commit": "abc"}}
    gaps = {
        "proof": "not proved: no time",
        "coverage": coverage,
        "unchecked": ["optimizer"],
        "timing": timing,
    }
    start = {"out": {"hex": "00" * 20, "whole_bytes": 100}}
    first = {"name": "out", "index": 90, "bits": 8}
    example = {"args": start, "expected": start, "actual": start, "first_difference": first}
    results = [
        {"verdict": "pass", "evidence": "sampled", **gaps},
        {
            "verdict": "fail",
            "stage": "optimizer",
            "reason": "value",
            "pass": "gvn",
            "counterexample": example,
        },
    ]
    check.write("k.json", script(*(["result", result] for result in results), targets=["cpu", "cpu:b"]))
    output = check("k.json", "--server", scripted.url, "--repository=o/r").stdout
    for words in [
        "; 3 of 4 ways taken; optimizer unchecked; slower, 1.25x as long as at abc\n",
        "| not proved: no time\n  | never taken: the true arm\n",
        "reason value, in gvn\n",
        "[0x0 (20 times), and 80 more]\n  | out: the result holds only the first 20 lanes of 100\n",
    ]:
        assert words in output
    assert scripted.get("/v1/jobs").json["jobs"][0]["repository"] == "o/r"


def test_users_text_stays_text_in_every_report(check):
    name = "é\x1b[2J\x9b\u202e\uffff<b>&`|\n::error::x"
    jobs = [
        {"name": name, "kernel": {"kind": "llvm", "source": "\x1b]0;x\x07</error>"}},
        {
            "kernel": {"kind": "llvm", "source": WRONG, "function": "tgt"},
            "reference": {"kind": "llvm", "function": "src"},
        },
        {"kernel": {"kind": "llvm", "source": function("f")}},
    ]
    check.write("assay.json", {"jobs": jobs})
    table, as_json = check("--junit=r.xml", "--markdown=r.md").stdout, check("--json").stdout
    markdown = (check.folder / "r.md").read_text()
    for text in (table, as_json, markdown):
        assert text.replace("\n", "").isprintable() and not re.search(r"^\s*::", text, re.MULTILINE)
    assert json.loads(as_json)["jobs"][0]["name"] == name
    suite = ElementTree.parse(check.folder / "r.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case[0].tag for case in suite] == ["error", "failure", "system-out"]
    assert "<b>&`|" in suite[0].get("name") and "</error>" in suite[0][0].text
    rows = [line for line in markdown.splitlines() if line.startswith("|")][2:]
    assert len(rows) == 3 and all(re.fullmatch(r"\| [*a-z]+ \|( `[^`|]+` \|){3}", row) for row in rows)


def test_a_server_that_is_not_there(check):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        closed.shutdown(socket.SHUT_RDWR)
        run = check(check.write("k.ll", RIGHT), "--server", url)
    assert run.returncode == 2 and "no answer from the service" in run.stdout


def test_jobs_overlap_and_an_interruption_cancels_them(check, start_service):
    service = start_service("--workers", "1")
    check.write("k.c", "long f(long x) { return x / 3; } long g(long x) { return x / 5; }")
    options = ["--trials=1000000000000", "--prove=false", "--jobs=2", "--server", service.url]
    with subprocess.Popen([check.program, "check", "k.c", *options], cwd=check.folder) as run:
        try:
            eventually(lambda: service.metrics()["assay_jobs_submitted_total"] == 2)
        finally:
            run.send_signal(signal.SIGINT)
        assert run.wait(PATIENCE) == -signal.SIGINT
    assert [job["state"] for job in service.get("/v1/jobs").json["jobs"]] == ["cancelled"] * 2


def test_a_plugins_pass_is_held_against_each_original(check):
    flags = subprocess.check_output([f"llvm-config-{LLVM}", "--cxxflags"], text=True).split()
    source = __file__.replace("test_check.py", "sample_plugin.cpp")
    subprocess.run(
        [f"clang++-{LLVM}", *flags, "-shared", "-fPIC", source, "-o", check.folder / "p.so"], check=True
    )
    padded = "ptrtoint ptr getelementptr ({i8, i64}, ptr null, i32 1) to i8"
    loads = (
        "define i8 @loads(ptr %p, <2 x i8>, ptr) {\n %a = load i8, ptr %p\n %r = mul i8 %a, 6\n ret i8 %r\n}"
    )
    idle = "declare i8 @unknown(i8)\n" + function("idle", "call i8 @unknown(i8 %a)")
    inner = function("inner", "mul i8 %a, 6", "internal")
    table = "@table = internal constant ptr @inner\n"
    indirect = function("indirect", "load ptr, ptr @table\n %s = call i8 %r(i8 %a)").replace(
        "ret i8 %r", "ret i8 %s"
    )
    check.write("ir/idle.ll", idle)
    check.write("ir/calls.ll", idle + inner + function("outer", "call i8 @inner(i8 %a)") + loads)
    check.write("ir/table.ll", table + inner + indirect)
    run = check("--plugin=p.so", "--passes=multiply-by-shift", "--prove=false", "ir")
    rows = [line.split() for line in run.stdout.partition("\n\n")[0].splitlines()]
    assert [(row[0], row[3]) for row in rows] == [
        ("fail", "@outer"),
        ("fail", "@loads"),
        ("fail", "@indirect"),
    ]
    assert run.stdout.endswith("3 fail; 2 unchanged by the passes\n")
    run = check("--plugin=p.so", "--passes=multiply-by-shift", "ir/idle.ll")
    assert run.returncode == 2 and "nothing to check" in run.stderr

    check.write("a.ll", function("by_two", "mul i8 %a, 2") + function("size", padded))
    check.write("b.ll", function("by_six", "mul i8 %a, 6").replace("{", "noinline optnone {"))
    assert check.verdicts("--plugin=p.so", "--passes=multiply-by-shift,instcombine", "a.ll", "b.ll") == {
        "a.ll @by_two": "pass",
        "a.ll @size": "pass",
        "b.ll @by_six": "fail",
    }
    [job] = check.jobs("--plugin=p.so", "--passes=typo", "a.ll")
    assert job["verdict"] == "invalid" and "unknown pass name 'typo'" in job["results"][0]["message"]


HIP = """
#include <hip/hip_runtime.h>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>
__device__ float helper(float x) { return expf(x) + sqrtf(x) + fmaxf(x, 0) + std::exp(x); }
namespace sums {
__global__ void __launch_bounds__(256) total(float *out, const float4 *in, int n) {
    __shared__ float parts[256];
    int i = min(blockIdx.x * blockDim.x + threadIdx.x, n + gridDim.y);
    parts[threadIdx.x] = __shfl_down(helper(in[i].x), warpSize / 2) + __shfl_xor(1.0, 1) + __any(i);
    __syncthreads();
    atomicAdd(out, parts[0]);
}
}
int main() {
    std::vector<float> host(4);
    float *out;
    hipMalloc(&out, 4);
    sums::total<<<1, 256>>>(out, nullptr, 0);
    printf("%d", hipDeviceSynchronize());
}
"""


def test_hip_is_compiled_for_each_gpu(check, sent):
    wide, narrow = sent(
        check.write("k.hip", HIP), "--target=gfx942", "--target=gfx1100", '--launch={"grid":1,"block":256}'
    )
    for request, target, half_wave in ((wide, "gfx942", 32), (narrow, "gfx1100", 16)):
        source = request["kernel"]["source"]
        assert (request["name"], request["targets"]) == ("k.hip @total", [target])
        assert f"amdgpu_kernel void @{request['kernel']['function']}(" in source
        assert re.search(rf"call .*__shfl_down.* {half_wave}, ", source)
        for used in ("addrspace(3)", "s.barrier", "ds.bpermute", "atomicrmw fadd", "__ocml_exp_f32"):
            assert used in source


def test_hip_has_halves(check):
    kernel = """#include <hip/hip_fp16.h>
    __global__ void f(half2 *p) {
        p[0] = __hfma2(p[0], p[1], __float2half2_rn(0.5f)) - __half2half2(__habs(__high2half(p[1])));
        p[1] *= __halves2half2(__ushort_as_half(0x4000), __hdiv(__int2half_rn(1), __float2half(3)));
    }"""
    case = {"args": {"p": [2, 3, 4, -5]}, "expect": {"p": [3.5, -19.5, 8, -1.666015625]}}
    options = ['--launch={"grid":1,"block":1}', '--args={"p": {"type": "f16", "count": 4, "align": 4}}']
    assert check.verdicts(check.write("k.hip", kernel), *options, "--case", json.dumps(case)) == {
        "k.hip @f": "pass"
    }


def test_opencl_keeps_its_built_ins_as_calls(check, sent):
    check.write("k.cl", "kernel void root(global float *p) { p[get_global_id(0)] = sqrt(p[0]); }")
    [request] = sent("k.cl")
    assert (request["kernel"]["function"], request["targets"]) == ("root", ["amdgpu:gfx942"])
    assert "@_Z13get_global_idj(" in request["kernel"]["source"]
