"""The fields of a request that shape its inputs, and what comes back about them."""

import pytest
from kernels import alone, buffer, loop, pair, result_of

ADD = "%r = add i32 %a, %b; ret i32 %r"
I32 = "i32 @(i32 %a, i32 %b)"
SUM = "i32 @(ptr %p, i32 %n)"
LOAD = "%q = getelementptr inbounds i32, ptr %p, i32 %i; %v = load i32, ptr %q"
TOTAL = loop(f"{LOAD}; %t = add i32 %s, %v")
WORDS = {"p": buffer("i32", "n"), "n": {"range": [0, 3000]}}


@pytest.mark.parametrize(
    "signature, fields, evidence, run",
    [
        ("i8 @(i8 %a, i12 %b)", {}, "exhaustive", 2**20),
        ("i8 @(i8 %a, i13 %b)", {}, "sampled", 65536),
        ("i8 @(i8 %a, i13 %b)", {"trials": 2**21}, "exhaustive", 2**21),
        ("i8 @(i8 %a, i8 %b)", {"trials": 100}, "sampled", 100),
        ("i8 @(i8 %a, i1 %b)", {"poison_inputs": True}, "exhaustive", 257 * 3),
        ("i8 @(i8 %a, i64 %b)", {"args": {"b": {"range": [-8, 8], "multiple_of": 4}}}, "exhaustive", 256 * 5),
        ("i8 @(i8 %a, double %b)", {"args": {"1": {"values": [1.5, "0x0"]}}}, "exhaustive", 512),
        ("i8 @(i8 %a, i128 range(i128 -2, 3) %b)", {}, "exhaustive", 256 * 5),
        (
            "i8 @(i8 %a, ptr %p, i2 %n)",
            {"args": {"p": buffer("i2", "n")}},
            "exhaustive",
            256 * (1 + 4 + 16 + 64),
        ),
    ],
)
def test_how_many_inputs(service, signature, fields, evidence, run):
    result = result_of(service, alone(signature, "ret i8 %a", **fields))
    assert (result["verdict"], result["evidence"], result["trials"]["run"]) == ("pass", evidence, run)


@pytest.mark.parametrize(
    "kind, spec, outside",
    [
        ("i32", {"range": [-5, 1000000]}, "%d = add i32 %a, 5; %r = icmp ugt i32 %d, 1000005"),
        ("i64", {"multiple_of": 24}, "%m = urem i64 %a, 24; %r = icmp ne i64 %m, 0"),
        ("i64", {"range": [2**53 + 1, 2**63]}, "%r = icmp ule i64 %a, 9007199254740992"),
        (
            "i130",
            {"range": ["5", str(2**100)]},
            f"%d = sub i130 %a, 5; %r = icmp ugt i130 %d, {2**100 - 5}",
        ),
        (
            "float",
            {"range": [-1, 2]},
            "%l = fcmp ult float %a, -1.0; %g = fcmp ugt float %a, 2.0; %r = or i1 %l, %g",
        ),
    ],
)
def test_inputs_keep_to_their_args(service, kind, spec, outside):
    request = pair(f"i1 @({kind} %a)", "ret i1 false", f"{outside}; ret i1 %r", trials=20000)
    assert result_of(service, request)["verdict"] == "fail"
    assert result_of(service, {**request, "args": {"a": spec}})["verdict"] == "pass"


def test_undefined_inputs_are_counted(service):
    result = result_of(service, alone("i8 @(i8 %a, i8 %b)", "%r = sdiv i8 %a, %b; ret i8 %r"))
    assert result["trials"] == {"run": 65536, "compared": 65536 - 257, "undefined": 257, "in_doubt": 0}


def test_a_seed_gives_the_same_inputs(service):
    def counts(seed):
        return result_of(service, alone(I32, "%r = add nsw i32 %a, %b; ret i32 %r", seed=seed))["trials"]

    assert counts("1") == counts("1")
    assert len({counts(str(seed))["compared"] for seed in range(4)}) > 1


def test_values_shrink(service):
    kernel = "%c = icmp ugt i32 %a, 1000; %e = zext i1 %c to i32; %s = add i32 %a, %b; %r = add i32 %s, %e; ret i32 %r"
    example = result_of(service, pair(I32, ADD, kernel, args={"a": {"range": [0, 2**30]}}))[
        "counterexample"
    ]
    assert example["args"] == {"a": "0x3e9", "b": "0x0"}
    assert (example["expected"], example["actual"]) == ({"return": "0x3e9"}, {"return": "0x3ea"})


def test_sizes_and_buffers_shrink(service):
    skips = loop(f"{LOAD}; %k = icmp eq i32 %i, 37; %w = select i1 %k, i32 0, i32 %v; %t = add i32 %s, %w")
    example = result_of(service, pair(SUM, TOTAL, skips, args=WORDS))["counterexample"]
    assert example["args"] == {"p": {"hex": "00000000" * 37 + "01000000"}, "n": "0x26"}


def test_cases_give_the_machine_codes_outputs(service):
    cases = [{"args": {"p": [1, "2", "0x10"]}, "expect": {"return": 19}}, {"args": {"n": 0}}]
    result = result_of(service, alone(SUM, TOTAL, args=WORDS, cases=cases, trials=0))
    assert result["verdict"] == "pass"
    assert [case["outputs"] for case in result["cases"]] == [{"return": "0x13"}, {"return": "0x0"}]


def test_a_case_that_expects_otherwise_fails(service):
    result = result_of(service, alone(I32, ADD, cases=[{"args": {"a": 1, "b": -2}, "expect": {"return": 3}}]))
    assert (result["verdict"], result["reason"]) == ("fail", "value")
    assert result["counterexample"]["actual"] == {"return": "0xffffffff"}


def test_a_case_that_is_undefined_is_not_run(service):
    cases = [{"args": {"a": 1, "b": 0}, "expect": {"return": 0}}]
    result = result_of(service, alone(I32, "%r = udiv i32 %a, %b; ret i32 %r", cases=cases))
    assert result["verdict"] == "inconclusive" and "divides by zero" in result["cases"][0]["skipped"]


def test_a_case_of_the_wrong_size_is_invalid(service):
    result = result_of(service, alone(SUM, TOTAL, args=WORDS, cases=[{"args": {"p": [1, 2], "n": 3}}]))
    assert result["verdict"] == "invalid" and "/cases/0/args/p" in result["message"]


def test_aggregates_are_nested_arrays(service):
    kind = "{i3, [2 x <2 x half>]}"
    cases = [{"args": {"a": [-1, [[1, 2], [0.5, "0x7e01"]]]}}]
    result = result_of(service, alone(f"{kind} @({kind} %a)", f"ret {kind} %a", cases=cases))
    assert result["cases"][0]["outputs"] == {"return": ["0x7", [["0x3c00", "0x4000"], ["0x3800", "0x7e01"]]]}


@pytest.mark.parametrize(
    "tolerance, verdict",
    [
        ({"ulp": 3}, "pass"),
        ({"ulp": 2}, "fail"),
        ({"rel": 1e-6}, "pass"),
        ({"rel": 1e-7}, "fail"),
        ({"abs": 1e-6}, "pass"),
    ],
)
def test_tolerance(service, tolerance, verdict):
    kernel = "%i = bitcast float %a to i32; %j = add i32 %i, 3; %r = bitcast i32 %j to float; ret float %r"
    request = pair(
        "float @(float %a)", "ret float %a", kernel, args={"a": {"range": [1, 1.9]}}, tolerance=tolerance
    )
    assert result_of(service, request)["verdict"] == verdict


@pytest.mark.parametrize("size, checker", [(2000, "the oracle"), (1 << 20, "the compiled reference")])
def test_timing_names_its_arguments_and_its_check(service, size, checker):
    timing = result_of(service, alone(SUM, TOTAL, args=WORDS, timing={"args": {"n": size}}))["timing"]
    assert (timing["args"], timing["checked_against"]) == ({"n": size}, checker)
    assert timing["samples"] >= 7 and timing["median_ns"] > 0 and timing["reference_median_ns"] > 0


@pytest.mark.parametrize("size", [20000, 1 << 18])
def test_timed_outputs_are_checked(service, size):
    wrong = loop(
        f"{LOAD}; %k = icmp ugt i32 %i, 10000; %w = select i1 %k, i32 0, i32 %v; %t = add i32 %s, %w"
    )
    request = pair(SUM, TOTAL, wrong, args=WORDS)
    assert result_of(service, request)["verdict"] == "pass"
    timed = result_of(service, {**request, "timing": {"args": {"n": size}}})
    assert (timed["verdict"], timed["stage"]) == ("fail", "kernel")
