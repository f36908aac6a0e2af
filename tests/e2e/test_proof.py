"""What the solver proves, what it finds, and what it must not claim."""

import pytest
from kernels import alone, buffer, loop, pair, result_of

I32, I64 = "i32 @(i32 %a, i32 %b)", "i64 @(i64 %a)"
F2 = "float @(float %a, float %b)"
SUM = "i32 @(ptr %p, i32 %n)"
LOAD = "%q = getelementptr inbounds i32, ptr %p, i32 %i; %v = load i32, ptr %q"
PATIENT = {"seconds": 30}
# True for one value of %a, which no constant and no optimiser reveals.
NEEDLE = "%s = lshr i64 %a, 29; %x = xor i64 %a, %s; %l = shl i64 %x, 17; %y = add i64 %x, %l; %c = icmp eq i64 %y, 81985529216486895"

PROVED = {
    "an identity": pair(
        I32,
        "%r = add i32 %a, %b; ret i32 %r",
        "%o = or i32 %a, %b; %n = and i32 %a, %b; %r = add i32 %o, %n; ret i32 %r",
    ),
    "the same core IR": alone(I32, "%d = udiv i32 %a, %b; %r = mul nsw i32 %d, %a; ret i32 %r"),
    "floats that only move": pair(
        F2, "%r = fmul float %a, %b; ret float %r", "%r = fmul float %b, %a; ret float %r"
    ),
    "float arithmetic": pair(
        F2, "%r = fmul float %a, 2.0; ret float %r", "%r = fadd float %a, %a; ret float %r"
    ),
    "a loop over a fixed buffer": alone(
        SUM, loop(f"{LOAD}; %t = xor i32 %s, %v").replace("%i, %n", "%i, 16"), args={"p": buffer("i32", 16)}
    ),
    "a loop that the input ends": pair(
        "i32 @(i32 %a)",
        "%z = call i32 @llvm.ctlz.i32(i32 %a, i1 false); %r = sub i32 32, %z; ret i32 %r",
        "e:; br label %h; h:; %v = phi i32 [%a, %e], [%w, %h]; %n = phi i32 [0, %e], [%m, %h]; %w = lshr i32 %v, 1"
        "; %m = add i32 %n, 1; %c = icmp eq i32 %v, 0; br i1 %c, label %x, label %h; x:; ret i32 %n",
    ),
    "a call and an alloca": pair(
        I32,
        "%r = sub i32 %a, %b; ret i32 %r",
        "%p = alloca i32; store i32 %a, ptr %p; call void @take(ptr %p, i32 %b); %r = load i32, ptr %p; ret i32 %r",
        "define void @take(ptr %p, i32 %b) { %v = load i32, ptr %p\n %w = sub i32 %v, %b\n store i32 %w, ptr %p\n ret void }",
    ),
}

NOT_PROVED = {
    "the sizes of its buffers vary": alone(
        SUM, loop(f"{LOAD}; %t = xor i32 %s, %v"), args={"p": buffer("i32", "n"), "n": {"range": [0, 9]}}
    ),
    "a loop does not unroll": alone(
        "i32 @(i32 %n, i32 %a)",
        loop("%t = xor i32 %a, 1"),
        args={"n": {"range": [0, 500]}},
        passes="",
        trials=2000,
    ),
    "within what the reference": pair(
        F2,
        "%r = call float @llvm.fmuladd.f32(float %a, float %b, float %a); ret float %r",
        "%r = call float @llvm.fma.f32(float %a, float %b, float %a); ret float %r",
    ),
}

FOUND = {
    "value": pair(I64, "ret i64 %a", f"{NEEDLE}; %z = zext i1 %c to i64; %r = add i64 %a, %z; ret i64 %r"),
    "undefined": pair(
        I64, "ret i64 %a", f"{NEEDLE}; %n = xor i1 %c, true; call void @llvm.assume(i1 %n); ret i64 %a"
    ),
    "memory": alone(
        "i8 @(ptr %p, i64 %a)",
        f"{NEEDLE}; %i = zext i1 %c to i64; %q = getelementptr i8, ptr %p, i64 %i; %r = load i8, ptr %q; ret i8 %r",
        args={"p": buffer("i8", 1)},
    ),
}


@pytest.mark.parametrize("name", PROVED)
def test_proved(service, name):
    result = result_of(service, {**PROVED[name], "prove": PATIENT})
    assert (result["verdict"], result["evidence"]) == ("pass", "proved"), result
    assert "machine code was tested, not proved" in result["proof"]


@pytest.mark.parametrize("why", NOT_PROVED)
def test_not_proved(service, why):
    result = result_of(service, {**NOT_PROVED[why], "prove": PATIENT})
    assert (result["verdict"], result["evidence"]) == ("pass", "sampled") and why in result["proof"], result


@pytest.mark.parametrize("reason", FOUND)
def test_one_input_in_two_to_the_64(service, reason):
    assert result_of(service, FOUND[reason])["verdict"] == "pass"
    result = result_of(service, {**FOUND[reason], "prove": PATIENT})
    assert (result["verdict"], result["stage"], result["reason"]) == ("fail", "kernel", reason), result


def test_a_proof_that_runs_out_of_time_leaves_the_sampled_verdict(service):
    reference = "%r = urem i64 %a, %b; ret i64 %r"
    kernel = "%d = udiv i64 %a, %b; %m = mul i64 %d, %b; %r = sub i64 %a, %m; ret i64 %r"
    result = result_of(service, pair("i64 @(i64 %a, i64 %b)", reference, kernel, prove={"seconds": 0.05}))
    assert (result["verdict"], result["evidence"]) == ("pass", "sampled") and "out of time" in result["proof"]


def test_coverage_names_what_was_never_taken_and_the_solver_takes_it(service):
    request = alone(I64, f"{NEEDLE}; %r = select i1 %c, i64 7, i64 %a; ret i64 %r")
    sampled = result_of(service, request)["coverage"]
    assert (sampled["ways"], sampled["taken"]) == (2, 1) and "the true arm" in sampled["never_taken"][0]
    steered = result_of(service, {**request, "prove": PATIENT})["coverage"]
    assert (steered["taken"], steered["never_taken"]) == (2, []) and steered["steered_inputs"] >= 1
