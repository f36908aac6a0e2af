"""The map and reduce kinds: their answers against Python's, their refusals, and their launches."""

import functools
import json
import random
import re
import struct

import pytest
from harness import ROOT, validator

GPUS = ["amdgpu:gfx942", "amdgpu:gfx1100"]
EVERYWHERE = ["cpu", *GPUS]
REQUEST = validator({"$ref": "schemas/request.json"})


def kind(inputs, body, **more):
    return {"kind": "reduce" if "op" in more else "map", "inputs": inputs, "body": body, **more}


def results(service, kernel, **fields):
    request = {"kernel": kernel, "timing": False, "prove": False, "seed": "5", **fields}
    REQUEST.validate(request)
    return service.check(request)["results"]


def passing(service, kernel, **fields):
    found = results(service, kernel, **fields)
    assert [
        (r["target"], r.get("message"), r["info"])
        for r in found
        if r["verdict"] != "pass" or "unchecked" in r
    ] == []
    return found


def packed(values, bits):
    whole = sum((value % 2**bits) << index * bits for index, value in enumerate(values))
    return {"hex": whole.to_bytes((len(values) * bits + 7) // 8, "little").hex()}


def signed(value, bits):
    return value - (value >> bits - 1 << bits)


def elements(bits, count, seed):
    generator = random.Random(seed)
    return [generator.getrandbits(bits) for _ in range(count)]


@pytest.mark.parametrize("bits", [1, 2, 3, 4, 12, 24, 32, 61])
def test_a_map_packs_its_output_and_zeros_the_rest(service, bits):
    a, b = elements(bits, 603, 1), elements(bits, 603, 2)
    kernel = kind(
        {"a": f"i{bits}", "b": f"i{bits}"}, ["sub", "m", ["xor", "m", "b"]], let=[["m", ["umax", "a", 1]]]
    )
    out = packed([max(x, 1) - (max(x, 1) ^ y) for x, y in zip(a, b)], bits)
    case = {"args": {"n": len(a), "a": packed(a, bits), "b": packed(b, bits)}}
    for result in passing(service, kernel, targets=EVERYWHERE, cases=[case], trials=16):
        assert result["cases"][0]["outputs"] == {"out": out}


@pytest.mark.parametrize(
    "op, bits, combine, empty",
    [
        ("add", 2, lambda x, y: x + y, 0),
        ("mul", 64, lambda x, y: x * y, 1),
        ("and", 1, lambda x, y: x & y, 1),
        ("xor", 5, lambda x, y: x ^ y, 0),
        ("umin", 16, min, 0xFFFF),
        ("smin", 4, lambda x, y: min(x, y, key=lambda v: signed(v, 4)), 7),
        ("smax", 8, lambda x, y: max(x, y, key=lambda v: signed(v, 8)), 0x80),
    ],
)
def test_a_reduction_combines_every_element(service, op, bits, combine, empty):
    a = [value | 1 for value in elements(bits, 1501, 3)]
    cases = [{"args": {"n": len(a), "a": packed(a, bits)}}, {"args": {"n": 0}}]
    for result in passing(
        service, kind({"a": f"i{bits}"}, "a", op=op), targets=EVERYWHERE, cases=cases, trials=16
    ):
        outputs = [case["outputs"]["out"] for case in result["cases"]]
        assert outputs == [packed([functools.reduce(combine, a)], bits), packed([empty], bits)]


def test_a_float_sum_may_be_regrouped_and_says_so(service):
    kernel = kind({"x": "f32", "k": "i4"}, ["fmul", "x", ["sitofp", "f32", "k"]], op="add")
    case = {"args": {"x": [0.5] * 100, "k": [-2] * 100}}
    for result in passing(service, kernel, targets=EVERYWHERE, cases=[case], trials=64):
        assert "regrouping" in result["bound"]
        assert result["cases"][0]["outputs"] == {"out": {"hex": struct.pack("<f", -100).hex()}}


def test_numbers_take_the_type_of_their_neighbours(service):
    body = ["fadd", ["select", ["icmp.slt", -1, "a"], 1.5, "0x4000"], ["f16", 0.25]]
    result = passing(service, kind({"a": "i8"}, body), cases=[{"args": {"a": [0, -1]}}], trials=16)[0]
    assert result["cases"][0]["outputs"] == {"out": {"hex": struct.pack("<2e", 1.75, 2.25).hex()}}


def test_a_poison_element_is_free_and_its_neighbours_are_not(service):
    shift = kind({"a": "i4", "b": "i4"}, ["shl", "a", "b"])
    case = {"args": {"a": [1, 1], "b": [9, 2]}}
    passing(service, shift, targets=EVERYWHERE, cases=[{**case, "expect": {"out": ["poison", 4]}}], trials=64)
    assert results(service, shift, cases=[{**case, "expect": {"out": ["poison", 5]}}])[0]["verdict"] == "fail"


@pytest.mark.parametrize(
    "kernel, path, words",
    [
        (kind({"a": "i8"}, ["ad", "a", 1]), "/body/0", 'did you mean "add"'),
        (kind({"alpha": "i8"}, ["add", "alpah", 1]), "/body/1", 'did you mean "alpha"'),
        (kind({"a": "i4"}, ["add", "a", ["sub", 1, 16]]), "/body/2/2", "no value of type i4"),
        (kind({"a": "i4"}, ["add", "a", -9]), "/body/2", "no value of type i4"),
        (kind({"a": "f16"}, ["fadd", "a", 65520]), "/body/2", "no value of type f16"),
        (kind({"a": "i8", "b": "i4"}, ["add", "a", "b"]), "/body", "an i4 where an i8"),
        (kind({"a": "f32"}, ["add", "a", 1]), "/body", "takes integers"),
        (kind({"a": "i8"}, ["add", "a"]), "/body", "takes 2 operands"),
        (kind({"a": "i8"}, ["zext", "i4", "a"]), "/body", "cannot turn an i8 into an i4"),
        (kind({"a": "i8"}, ["select", "a", "a", "a"]), "/body", "an i8 where an i1"),
        (kind({"a": "i8"}, ["add", 1, 2]), "/body", "nothing here has a type"),
        (kind({"a": "i8"}, []), "/body", "expected a name"),
        (kind({"a": "i65"}, "a"), "/inputs/a", "i1 to i64"),
        (kind({"n": "i8"}, "n"), "/inputs/n", "reserved"),
        (kind({"a b": "i8"}, "a b"), "/inputs/a b", "letters"),
        (kind({"a": "i8"}, "a", let=[["a", ["add", "a", 1]]]), "/let/0/0", "taken"),
        (kind({"a": "i8"}, "x", let=[["x", ["add", "x", 1]]]), "/let/0/1/1", "unknown name"),
        (kind({"a": "f32"}, "a", op="xor"), "/op", "type f32"),
        ({"kind": "reduce", "inputs": {"a": "i8"}, "body": "a"}, "/op", "required"),
    ],
)
def test_the_server_refuses_with_the_path(service, kernel, path, words):
    answer = service.call("POST", "/v1/jobs", {"kernel": kernel})
    assert (answer.status, answer.error["path"]) == (400, "/kernel" + path)
    assert words in answer.error["message"]


def test_a_long_expression_meets_its_limit(service):
    let = [[f"t{i}", ["add", "a", "a"]] for i in range(5000)]
    answer = service.call("POST", "/v1/jobs", {"kernel": kind({"a": "i8"}, "a", let=let)})
    assert answer.status == 413 and "terms" in answer.error["message"]


AVERAGE = kind(
    {"a": "i8", "b": "i8"}, ["trunc", "i8", ["lshr", ["add", ["zext", "i16", "a"], ["zext", "i16", "b"]], 1]]
)
NAIVE_AVERAGE = """define void @f(i64 %count, ptr %x, ptr %y, ptr %result) {
entry:
    br label %head
head:
    %i = phi i64 [0, %entry], [%next, %body]
    %more = icmp ult i64 %i, %count
    br i1 %more, label %body, label %done
body:
    %px = getelementptr i8, ptr %x, i64 %i
    %py = getelementptr i8, ptr %y, i64 %i
    %pr = getelementptr i8, ptr %result, i64 %i
    %a = load i8, ptr %px
    %b = load i8, ptr %py
    %sum = add i8 %a, %b
    %half = lshr i8 %sum, 1
    store i8 %half, ptr %pr
    %next = add i64 %i, 1
    br label %head
done:
    ret void
}"""


def test_a_map_is_a_reference_that_brings_its_own_args(service):
    kernel = {"kind": "llvm", "source": NAIVE_AVERAGE}
    result = results(service, kernel, reference=AVERAGE)[0]
    assert (result["verdict"], result["stage"], result["reason"]) == ("fail", "kernel", "value")
    assert result["counterexample"]["args"]["count"] == "0x1"
    passing(service, kernel, reference=AVERAGE, args={"a": {"range": [0, 127]}, "y": {"range": [0, 127]}})


def test_a_map_is_held_against_another(service):
    right = ["add", ["and", "a", "b"], ["lshr", ["xor", "a", "b"], 1]]
    passing(service, kind(AVERAGE["inputs"], right), reference=AVERAGE)
    result = results(service, kind(AVERAGE["inputs"], ["lshr", ["add", "a", "b"], 1]), reference=AVERAGE)[0]
    assert (result["verdict"], result["stage"]) == ("fail", "kernel")
    result = results(service, kind({"a": "i4", "b": "i4"}, "a"), reference=AVERAGE)[0]
    assert result["verdict"] == "invalid" and "`a`" in result["message"]


def test_less_alignment_is_respected(service):
    passing(
        service, kind({"a": "f32"}, ["fneg", "a"]), args={"a": {"align": 1}}, targets=EVERYWHERE, trials=64
    )


def test_a_timing_goes_beyond_the_generated_sizes(service):
    timing = passing(service, kind({"a": "i4"}, ["ctpop", "a"]), timing={"args": {"n": 1 << 20}}, trials=16)[
        0
    ]["timing"]
    assert timing["checked_against"] == "the compiled reference" and timing["args"] == {"n": 1 << 20}


INCREMENT = kind({"a": "i4"}, ["add", "a", 1])
COUNT = kind({"a": "i8"}, ["zext", "i64", "a"], op="add")


@pytest.mark.parametrize(
    "kernel, launch, n, teams, threads",
    [
        (INCREMENT, {"mode": "no_loop", "compute_units": 2}, 257, 5, 64),
        (INCREMENT, {"mode": "no_loop", "thread_limit": 7}, 15, 3, 7),
        (INCREMENT, {"mode": "big_jump", "num_teams": 2, "thread_limit": 3}, 1001, 2, 3),
        (INCREMENT, {"compute_units": 1}, 1024, 4, 256),
        (INCREMENT, {"compute_units": 1}, 5 * 256 * 32, 5, 256),
        (COUNT, {"compute_units": 4}, 1536, 12, 128),
        (COUNT, {"num_teams": 2, "thread_limit": 3}, 2000, 2, 3),
        (COUNT, {"num_teams": 150, "thread_limit": 100}, 20000, 150, 100),
        (COUNT, {"num_teams": 1, "block_size": 1024}, 20000, 1, 1024),
    ],
)
def test_the_launch_follows_the_rule_and_any_grid_is_right(service, kernel, launch, n, teams, threads):
    for result in passing(service, kernel, targets=GPUS, launch=launch, cases=[{"args": {"n": n}}], trials=4):
        assert result["cases"][0]["launch"] == {"teams": teams, "threads": threads}


SMALL_NO_LOOP = {"mode": "no_loop", "num_teams": 2, "thread_limit": 50}


@pytest.mark.parametrize(
    "kernel, fields, words",
    [
        (INCREMENT, {"launch": SMALL_NO_LOOP}, "covers 100 iterations"),
        (INCREMENT, {"launch": SMALL_NO_LOOP, "args": {"n": {"range": [0, 101]}}}, "not 101"),
        (
            INCREMENT,
            {"launch": SMALL_NO_LOOP, "args": {"n": {"range": [0, 9]}}, "cases": [{"args": {"n": 200}}]},
            "not 200",
        ),
        (INCREMENT, {"launch": {"block_size": 2048}}, "at most 1024"),
        (INCREMENT, {"launch": {"grid": 1, "block": 64}}, "hand-written"),
        (COUNT, {"launch": {"mode": "no_loop"}}, "no `no_loop` form"),
    ],
)
def test_a_launch_that_cannot_work_is_invalid(service, kernel, fields, words):
    result = results(service, kernel, targets=GPUS[:1], **fields)[0]
    assert result["verdict"] == "invalid" and words in result["message"]


def test_a_no_loop_grid_that_covers_its_range_passes(service):
    passing(
        service,
        INCREMENT,
        targets=GPUS[:1],
        launch=SMALL_NO_LOOP,
        args={"n": {"range": [0, 100]}},
        trials=300,
    )


def test_generated_sizes_straddle_the_planners_thresholds(service):
    """The reference is wrong for one n, which is just past a threshold and outside the usual range."""
    source = NAIVE_AVERAGE.replace(
        "%half = lshr i8 %sum, 1", "%odd = icmp eq i64 %count, 1281\n%half = zext i1 %odd to i8"
    )
    reference = {"kind": "llvm", "source": source}
    zero = kind(AVERAGE["inputs"], ["and", "a", 0])
    result = results(service, zero, reference=reference, targets=GPUS[:1], launch={"compute_units": 10})[0]
    assert result["verdict"] == "fail" and result["counterexample"]["args"]["n"] == hex(1281)


def test_nvidia_code_moves_sixteen_bytes_at_a_time(service):
    for kernel in (kind({"a": "i4", "b": "i4"}, ["add", "a", "b"]), kind({"a": "i8"}, "a", op="umax")):
        job = service.check({"kernel": kernel, "targets": ["nvptx:sm_90"], "trials": 16, "timing": False})
        assert job["verdict"] in ("pass", "unsupported") and "unchecked" not in job["results"][0], json.dumps(
            job
        )
        text = service.artifact(job, "nvptx:sm_90", "kernel.s").decode()
        assert any(f"ld.global.nc.{shape}" in text for shape in ("v4.b32", "v4.u32", "v2.b64", "v2.u64"))


def test_every_operation_compiles_as_scalars_and_as_vectors(service):
    rows = re.findall(
        r'X\("([\w.]+)", (\d), TAKES_(\w+), FORM_(\w+)', (ROOT / "schema/operations.h").read_text()
    )
    casts = {
        "WIDEN": "{}64",
        "NARROW": "{}16",
        "CONVERT": "{other}32",
        "SATURATING_CONVERT": "i8",
        "BITCAST": "f32",
    }
    started = {}
    for name, arity, takes, form in rows:
        own, other = ("f", "i") if takes == "FLOATS" else ("i", "f")
        first = [casts[form].format(own, other=other)] if form in casts else []
        inputs = dict.fromkeys("abc"[: int(arity)], f"{own}32") | ({"a": "i1"} if name == "select" else {})
        kernel = kind(inputs, [name, *first, *inputs])
        fields = {
            "args": {"n": {"range": [0, 40]}},
            "trials": 64,
            "timing": False,
            "prove": False,
            "seed": "1",
        }
        started[name] = service.submit({"kernel": kernel, **fields})
    finished = {name: service.job(job, wait=120)["results"][0] for name, job in started.items()}
    assert len(finished) > 80
    assert {name: r.get("message") for name, r in finished.items() if r["verdict"] != "pass"} == {}
