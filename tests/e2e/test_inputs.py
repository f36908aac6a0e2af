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
    kernel = (
        "%c = icmp ugt i32 %a, 1000; %e = zext i1 %c to i32; %s = add i32 %a, %b"
        "; %r = add i32 %s, %e; ret i32 %r"
    )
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


@pytest.mark.parametrize("target", ["cpu", "amdgpu:gfx942"])
def test_an_open_size_is_taken_past_what_the_code_compares_with(service, target):
    def request(mask):
        late = f"%u = and i32 %v, {mask}; %k = icmp ugt i32 %i, 5000; %w = select i1 %k, i32 %u, i32 %v"
        kernel = loop(f"{LOAD}; {late}; %t = add i32 %s, %w")
        return pair(SUM, TOTAL, kernel, args={"p": WORDS["p"]}, targets=[target])

    right, wrong = request(-1), request(0)
    assert result_of(service, right)["verdict"] == "pass"
    example = result_of(service, wrong)["counterexample"]
    assert int(example["args"]["n"], 16) > 5001
    assert (
        result_of(service, {**wrong, "trials": 0, "cases": [{"args": example["args"]}]})["verdict"] == "fail"
    )


def test_code_that_is_too_slow_at_a_threshold_still_passes(service):
    square = loop("%t = add i32 %s, %i").replace("ult i32 %i, %n", "ult i32 %i, %m")
    body = (
        "%k = icmp ugt i32 %n, 30000; %q = mul i32 %n, %n; %m = select i1 %k, i32 %q, i32 %n; br label %e; "
        + square
    )
    assert result_of(service, alone(SUM, body, args={"p": WORDS["p"]}))["verdict"] == "pass"


def test_a_stated_range_of_sizes_is_never_narrowed(service):
    kernel = "%c = icmp ugt i16 %n, 5000; ret i1 %c"
    args = {"p": buffer("i8", "n"), "n": {"range": [0, 40000]}}
    assert (
        result_of(service, pair("i1 @(ptr %p, i16 %n)", "ret i1 0", kernel, args=args))["verdict"] == "fail"
    )


@pytest.mark.parametrize("sizes", [{"range": [0, 2**31 - 1]}, {"values": [1, 2**30, 3]}])
def test_sizes_past_the_limit_are_refused_before_any_run(service, sizes):
    result = result_of(service, alone(SUM, TOTAL, args={**WORDS, "n": sizes}))
    assert result["verdict"] == "error" and "buffer_bytes" in result["message"] and "trials" not in result


def test_a_size_that_is_only_known_to_be_positive_gets_the_usual_range(service):
    request = alone("i32 @(ptr %p, i32 range(i32 1, -2147483648) %n)", TOTAL, args={"p": WORDS["p"]})
    assert result_of(service, request)["verdict"] == "pass"


@pytest.mark.parametrize("size", [601, 733, 947])
def test_every_size_of_a_short_range_is_tried(service, size):
    ending = (
        f"%m = mul i32 %n, %n; %k = urem i32 %m, 1000003; %z = icmp eq i32 %k, {size * size}"
        "; %y = zext i1 %z to i32; %r = add i32 %s, %y; ret i32 %r"
    )
    kernel = loop(f"{LOAD}; %t = add i32 %s, %v", result=ending)
    request = pair(SUM, TOTAL, kernel, args={**WORDS, "n": {"range": [0, 1000]}}, seed="1")
    assert result_of(service, request)["counterexample"]["args"]["n"] == hex(size)


@pytest.mark.parametrize(
    "spec, run",
    [
        ({"values": [-6, -4, 1, 3], "multiple_of": 3}, 2),
        ({"values": [1, 5, 9], "range": [0, 5]}, 2),
        ({"values": [1], "multiple_of": 2}, None),
    ],
)
def test_values_keep_to_the_other_fields(service, spec, run):
    result = result_of(service, alone("i32 @(i32 %a)", "ret i32 %a", args={"a": spec}))
    assert (result["verdict"], result.get("trials", {}).get("run")) == ("pass" if run else "invalid", run)


@pytest.mark.parametrize(
    "body, expected, verdict",
    [
        ("%r = add nsw i8 %a, 1; ret i8 %r", 5, "fail"),
        ("%r = add nsw i8 %a, 1; ret i8 %r", "poison", "pass"),
        ("%c = icmp eq i8 %a, 127; %r = select i1 %c, i8 undef, i8 %a; ret i8 %r", 5, "inconclusive"),
    ],
)
def test_an_expected_value_is_not_met_by_leaving_it_open(service, body, expected, verdict):
    request = alone("i8 @(i8 %a)", body, cases=[{"args": {"a": 127}, "expect": {"return": expected}}])
    assert result_of(service, request)["verdict"] == verdict


def test_ulp_may_be_counted_across_a_power_of_two(service):
    kernel = "%i = bitcast float %a to i32; %j = add i32 %i, 2; %r = bitcast i32 %j to float; ret float %r"
    fields = {
        "args": {"a": {"range": [1, 4]}},
        "tolerance": {"ulp": 2},
        "cases": [{"args": {"a": "0x3fffffff"}}],
    }
    assert (
        result_of(service, pair("float @(float %a)", "ret float %a", kernel, **fields))["verdict"] == "pass"
    )


def test_no_tolerance_reaches_infinity(service):
    kernel = (
        "%c = fcmp ogt double %a, 1.7e308"
        "; %r = select i1 %c, double 0x7FF0000000000000, double %a; ret double %r"
    )
    request = pair("double @(double %a)", "ret double %a", kernel, tolerance={"rel": 0.9, "abs": 1e308})
    assert result_of(service, request)["verdict"] == "fail"


@pytest.mark.parametrize("tag, verdict", [(1, "pass"), (2, "fail")])
def test_tolerance_covers_the_floats_of_a_struct_and_nothing_else(service, tag, verdict):
    stores = "store i32 {}, ptr %p; %q = getelementptr i8, ptr %p, i32 4; store float %r, ptr %q; ret void"
    request = pair(
        "void @(ptr sret({i32, float}) %p, float %a)",
        "%r = fdiv float %a, 3.0; " + stores.format(1),
        "%r = fmul float %a, 0x3FD5555560000000; " + stores.format(tag),
        tolerance={"ulp": 2},
    )
    assert result_of(service, request)["verdict"] == verdict


def test_an_untouched_buffer_is_no_evidence_for_floats_without_a_bound(service):
    request = pair(
        "float @(ptr %p, float %a)",
        "%r = call afn float @llvm.log.f32(float %a); ret float %r",
        "ret float 0.0",
        args={"p": buffer("i32", 2, "inout"), "a": {"range": [1000, 2000]}},
    )
    assert result_of(service, request)["verdict"] == "inconclusive"


def test_long_timed_calls_are_few(service):
    body = loop("%m = mul i32 %s, %s; %t = add i32 %m, %i")
    request = alone("i32 @(i32 %n)", body, args={"n": {"range": [0, 9]}}, timing={"args": {"n": 10**7}})
    assert 4 <= result_of(service, request)["timing"]["samples"] < 100


SPINS_IF_LONG = pair(
    SUM,
    TOTAL,
    loop(
        f"{LOAD}; %t = add i32 %s, %v",
        result="%k = icmp ugt i32 %n, 3000; br i1 %k, label %x, label %y; y:; ret i32 %s",
    ),
    args={**WORDS, "n": {"range": [0, 9]}},
    timing={"args": {"n": 5000}},
    trials=256,
)


def test_a_hang_at_the_timed_size_has_its_own_stage(start_service):
    result = result_of(start_service("--limit", "steps=200000"), SPINS_IF_LONG)
    assert (result["verdict"], result.get("stage"), result.get("reason")) == (
        "fail",
        "kernel",
        "hang",
    ), result


def test_a_job_that_ends_during_a_timed_run_is_no_pass(start_service):
    result = result_of(start_service("--limit", "job_seconds=2"), SPINS_IF_LONG)
    assert result["verdict"] == "error" and "job_seconds" in result["message"], result
