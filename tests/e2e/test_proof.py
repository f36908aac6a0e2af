"""What the solver proves, what it finds, and what it must not claim."""

import pytest
from kernels import alone, buffer, loop, pair, result_of

I32, I64 = "i32 @(i32 %a, i32 %b)", "i64 @(i64 %a)"
F2 = "float @(float %a, float %b)"
SUM = "i32 @(ptr %p, i32 %n)"
LOAD = "%q = getelementptr inbounds i32, ptr %p, i32 %i; %v = load i32, ptr %q"
PATIENT = {"seconds": 30}
# True for one value of %a, which no constant and no optimiser reveals.
NEEDLE = (
    "%s = lshr i64 %a, 29; %x = xor i64 %a, %s; %l = shl i64 %x, 17; %y = add i64 %x, %l"
    "; %c = icmp eq i64 %y, 81985529216486895"
)

FMULADD = "%r = call float @llvm.fmuladd.f32(float %a, float %b, float %a); ret float %r"


def rounds(scaling, count=30, end="ret i32 %last"):
    """A hash, in which `scaling` makes %s@ from the 24 bits of %t@."""
    one = f"%t@ = lshr i32 %v@, 8; {scaling}; %m@ = mul i32 %v@, -1640531535; %w@ = xor i32 %m@, %s@"
    steps = [f"{one.replace('@', str(i))}; %v{i + 1} = add i32 %w{i}, %b" for i in range(count)]
    return "; ".join(["%v0 = xor i32 %a, %b", *steps, f"%last = xor i32 %v{count}, %a", end])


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
        "e:; br label %h; h:; %v = phi i32 [%a, %e], [%w, %h]; %n = phi i32 [0, %e], [%m, %h]"
        "; %w = lshr i32 %v, 1"
        "; %m = add i32 %n, 1; %c = icmp eq i32 %v, 0; br i1 %c, label %x, label %h; x:; ret i32 %n",
    ),
    "fmuladd as one rounding": pair(F2, FMULADD, FMULADD.replace("fmuladd", "fma")),
    "fmuladd as two": pair(F2, FMULADD, "%m = fmul float %a, %b; %r = fadd float %m, %a; ret float %r"),
    "an alloca of variable size": pair(
        I32,
        "ret i32 %b",
        "%m = and i32 %a, 63; %n = add i32 %m, 1; %p = alloca i32, i32 %n"
        "; store i32 %b, ptr %p; %r = load i32, ptr %p; ret i32 %r",
    ),
    "long code that differs here and there": pair(
        I32, rounds("%s@ = mul i32 %t@, 8"), rounds("%s@ = shl nuw i32 %t@, 3")
    ),
    "a call and an alloca": pair(
        I32,
        "%r = sub i32 %a, %b; ret i32 %r",
        "%p = alloca i32; store i32 %a, ptr %p; call void @take(ptr %p, i32 %b)"
        "; %r = load i32, ptr %p; ret i32 %r",
        "define void @take(ptr %p, i32 %b) { %v = load i32, ptr %p\n %w = sub i32 %v, %b"
        "\n store i32 %w, ptr %p\n ret void }",
    ),
}

NOT_PROVED = {
    "the sizes of its buffers vary": alone(
        SUM, loop(f"{LOAD}; %t = xor i32 %s, %v"), args={"p": buffer("i32", "n"), "n": {"range": [0, 9]}}
    ),
    "a loop does not unroll": pair(
        "i32 @(i32 %n, i32 %a)",
        loop("%t = xor i32 %a, 1"),
        loop("%u = xor i32 %a, 3; %t = xor i32 %u, 2"),
        args={"n": {"range": [0, 500]}},
        passes="",
        trials=2000,
    ),
    "within what the reference": pair(
        F2, "%r = fdiv arcp float %a, %b; ret float %r", "%r = fdiv float %a, %b; ret float %r"
    ),
}

FOUND = {
    "value": pair(I64, "ret i64 %a", f"{NEEDLE}; %z = zext i1 %c to i64; %r = add i64 %a, %z; ret i64 %r"),
    "undefined": pair(
        I64, "ret i64 %a", f"{NEEDLE}; %n = xor i1 %c, true; call void @llvm.assume(i1 %n); ret i64 %a"
    ),
    "memory": alone(
        "i8 @(ptr %p, i64 %a)",
        f"{NEEDLE}; %i = zext i1 %c to i64; %q = getelementptr i8, ptr %p, i64 %i"
        "; %r = load i8, ptr %q; ret i8 %r",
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


@pytest.mark.parametrize("kind, seconds, why", [("i24", 0.2, "out of time"), ("i1024", 30, "too large")])
def test_a_proof_that_cannot_finish_leaves_the_sampled_verdict(service, kind, seconds, why):
    reference = "%r = urem T %a, %b; ret T %r"
    kernel = "%d = udiv T %a, %b; %m = mul T %d, %b; %r = sub T %a, %m; ret T %r"
    texts = [text.replace("T", kind) for text in ("T @(T %a, T %b)", reference, kernel)]
    result = result_of(service, pair(*texts, passes="", trials=256, prove={"seconds": seconds}))
    assert (result["verdict"], result["evidence"]) == ("pass", "sampled"), result
    assert why in result["proof"], result


def test_coverage_names_what_was_never_taken_and_the_solver_takes_it(service):
    request = alone(I64, f"{NEEDLE}; %r = select i1 %c, i64 7, i64 %a; ret i64 %r")
    sampled = result_of(service, request)["coverage"]
    assert (sampled["ways"], sampled["taken"]) == (2, 1) and "the true arm" in sampled["never_taken"][0]
    steered = result_of(service, {**request, "prove": PATIENT})["coverage"]
    assert (steered["taken"], steered["never_taken"]) == (2, []) and steered["steered_inputs"] >= 1


def needled(change):
    """Adds 1 to %v, as %w, for one value of %a."""
    return f"{NEEDLE}; %z = zext i1 %c to i32; %w = add i32 %v, %z; {change}"


POINTER = "i32 @(ptr %p, i32 %v, i64 %a)"
READ_BACK = "%r = load i32, ptr %g; ret i32 %r"
THROUGH_MEMORY = {
    "an out buffer": "store i32 VALUE, ptr %p; ret i32 0",
    "a wide store": "%u = zext i32 VALUE to i128; %h = shl i128 %u, 90; store i128 %h, ptr %p; ret i32 0",
    "an alloca": f"%g = alloca i32; store i32 VALUE, ptr %g; {READ_BACK}",
    "a global": "store i32 VALUE, ptr @g; ret i32 0",
    "a copy": (
        "%g = alloca i32; store i32 VALUE, ptr %g"
        "; call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %g, i64 4, i1 0); ret i32 0"
    ),
    "an index": (
        "%i = and i32 VALUE, 3; %g = getelementptr inbounds i32, ptr %p, i32 %i"
        "; store i32 1, ptr %g; ret i32 0"
    ),
}


@pytest.mark.parametrize("name", THROUGH_MEMORY)
def test_memory_is_proved_only_if_right(service, name):
    def checked(value):
        body = THROUGH_MEMORY[name]
        fields = {"args": {"p": buffer("i32", 4, "out")}, "prove": PATIENT, "passes": "", "trials": 256}
        kernel = needled(body.replace("VALUE", value)).replace("%x", "%mixed")
        return result_of(
            service, pair(POINTER, body.replace("VALUE", "%v"), kernel, "@g = global i32 0", **fields)
        )

    right, wrong = checked("%v"), checked("%w")
    assert right.get("evidence") == "proved", right
    assert (wrong["verdict"], wrong.get("reason")) == ("fail", "value"), wrong


def test_a_nan_is_free_only_in_the_bits_that_the_reference_leaves_free(service):
    size = "%t = fadd float %f, 1.0; %m = call float @llvm.fabs.f32(float %t)"
    kernel = (
        f"{NEEDLE}; {size}; %u = fcmp uno float %m, 0.0; %k = and i1 %u, %c; %n = fneg float %m"
        "; %r = select i1 %k, float %n, float %m; ret float %r"
    )
    request = pair("float @(i64 %a, float %f)", f"{size}; ret float %m", kernel, prove=PATIENT, passes="")
    assert result_of(service, request)["verdict"] == "fail"


def test_a_rare_input_that_the_kernel_cannot_finish_is_no_pass(start_service):
    kernel = (
        f"e:; {NEEDLE}; br i1 %c, label %h, label %end; h:; %i = phi i64 [0, %e], [%j, %h]"
        "; %j = add i64 %i, 2; %d = icmp eq i64 %j, 7; br i1 %d, label %end, label %h; end:"
        "; ret i64 %a"
    )
    request = pair(I64, "ret i64 %a", kernel, prove=PATIENT, passes="")
    result = result_of(start_service("--limit", "steps=100000"), request)
    assert result["verdict"] == "error" and "steps limit" in result["message"], result


ONE_OR_TWO = "e:; %f = freeze i1 poison; br i1 %f, label %x, label %y; x:; ret i8 1; y:; ret i8 2"
DOUBLED = "%f = freeze i8 %a; %r = add i8 %f, %f; ret i8 %r"


@pytest.mark.parametrize(
    "reference, kernel, verdict",
    [
        (ONE_OR_TWO, "ret i8 3", "fail"),
        (ONE_OR_TWO, "ret i8 2", "inconclusive"),
        (DOUBLED, "%r = add i8 %a, %a; %f = freeze i8 %r; ret i8 %f", "fail"),
        (DOUBLED, "%f = freeze i8 %a; %r = shl i8 %f, 1; ret i8 %r", "pass"),
        ("%f = freeze i8 undef; %r = xor i8 %f, %f; ret i8 %r", "ret i8 1", "fail"),
        ("%r = select i1 undef, i8 1, i8 2; ret i8 %r", "ret i8 3", "fail"),
        ("%r = select i1 undef, i8 1, i8 2; ret i8 %r", "ret i8 2", "pass"),
        ("%r = udiv i8 undef, 3; ret i8 %r", "%r = udiv i8 undef, 4; ret i8 %r", "inconclusive"),
        ("%u = and i8 undef, 1; %r = add i8 %u, %u; ret i8 %r", "ret i8 1", "inconclusive"),
        # Only one choice in 256 gives this, and each use of an undef may differ.
        ("%f = freeze i8 poison; %r = mul i8 %f, 3; ret i8 %r", "ret i8 77", "inconclusive"),
        (
            "%f = freeze i8 poison; %u = xor i8 %f, undef; %r = add i8 %u, %u; ret i8 %r",
            "ret i8 1",
            "inconclusive",
        ),
    ],
)
def test_a_kernel_must_fit_some_choice_of_frozen_values(service, reference, kernel, verdict):
    result = result_of(service, pair("i8 @(i8 %a)", reference, kernel, prove=PATIENT, poison_inputs=True))
    assert result["verdict"] == verdict, result


def test_the_same_core_ir_is_proved_whatever_its_sizes(service):
    body = loop(f"{LOAD}; %t = mul i32 %s, %v")
    fields = {"args": {"p": buffer("i32", "n"), "n": {"range": [0, 300]}}, "passes": "", "prove": PATIENT}
    assert result_of(service, pair(SUM, body, body.replace("%v", "%other"), **fields))["evidence"] == "proved"
    swapped = body.replace("%s, %v", "%v, %s")
    assert result_of(service, pair(SUM, body, swapped, **fields))["evidence"] == "sampled"


@pytest.mark.parametrize(
    "kind, verdict", [("global", "fail"), ("internal global", "pass"), ("constant", "pass")]
)
def test_other_code_may_have_changed_a_global(service, kind, verdict):
    reference = "%g = load i32, ptr @g; %r = add i32 %a, %g; ret i32 %r"
    request = pair(I32, reference, "%r = add i32 %a, 7; ret i32 %r", f"@g = {kind} i32 7", passes="")
    assert result_of(service, request)["verdict"] == verdict


def test_a_changed_global_that_the_reference_cannot_bear_is_no_fault(service):
    prelude = "@n = global i32 3\n@t = constant [4 x i32] [i32 5, i32 6, i32 7, i32 8]"
    body = loop("%q = getelementptr i32, ptr @t, i32 %i; %v = load i32, ptr %q; %t = add i32 %v, %a")
    request = alone("i32 @(i32 %a)", body.replace("e:;", "e:; %n = load i32, ptr @n;"), prelude)
    result = result_of(service, {**request, "prove": PATIENT})
    assert result["verdict"] == "pass" and result["trials"]["undefined"], result


def test_a_rare_fault_after_long_shared_code_is_found_in_outline(service):
    """On samples the two results look alike, so this also shows that they are not merged for that."""
    signature, same = "i32 @(i32 %a, i32 %b, i64 %key)", "%s@ = mul i32 %t@, %v@"
    end = f"{NEEDLE.replace('%a', '%key')}; %z = zext i1 %c to i32; %r = add i32 %last, %z; ret i32 %r"
    fields = {"passes": "", "trials": 256, "prove": {"seconds": 5}}
    result = result_of(service, pair(signature, rounds(same, 300), rounds(same, 300, end), **fields))
    assert result["verdict"] == "fail", result


def test_a_proof_does_not_cover_the_far_end_of_a_variable_alloca(service):
    kernel = (
        "%m = and i32 %a, 63; %n = add i32 %m, 99; %p = alloca i32, i32 %n"
        "; %q = getelementptr i32, ptr %p, i32 90; store i32 %b, ptr %q; %r = load i32, ptr %q; ret i32 %r"
    )
    result = result_of(service, pair(I32, "ret i32 %b", kernel, trials=256, prove=PATIENT))
    assert result["evidence"] == "sampled" and "alloca" in result["proof"], result


@pytest.mark.parametrize(
    "place, verdict", [("@g, i64 1", "pass"), ("@g, i64 2", "fail"), ("@h, i64 1", "fail")]
)
def test_a_returned_pointer_into_a_global_is_compared(service, place, verdict):
    bodies = [f"%p = getelementptr i8, ptr {where}; ret ptr %p" for where in ("@g, i64 1", place)]
    request = pair("ptr @(i8 %a)", *bodies, "@g = global i32 0\n@h = global i32 0", trials=256)
    assert result_of(service, request)["verdict"] == verdict


def test_a_returned_parameter_must_be_returned(service):
    helper = "define internal i32 @zero(i32 returned %x) { ret i32 0 }"
    request = pair(I32, "ret i32 0", "%r = call i32 @zero(i32 %a); ret i32 %r", helper, passes="")
    assert result_of(service, request).get("reason") == "undefined"


def test_a_kernel_far_slower_than_its_reference_is_still_run_to_its_end(service):
    def checked(result):
        slow = loop("%t = add i32 %s, 1", result=f"%r = sub i32 %s, {result}; ret i32 %r")
        fields = {"args": {"n": {"values": [0, 100000, 100001]}}, "passes": ""}
        return result_of(service, pair("i32 @(i32 %n)", "ret i32 0", slow, **fields))["verdict"]

    assert (checked("%n"), checked("0")) == ("pass", "fail")


def test_packed_elements_are_sometimes_all_alike_without_the_solver(service):
    kernel = "%v = load i256, ptr %p, align 1; %w = xor i256 %v, -1; %r = icmp eq i256 %w, 0; ret i1 %r"
    args = {"p": buffer("i1", 256)}
    request = pair("i1 @(ptr %p)", "ret i1 0", kernel, args=args, passes="", seed="1")
    assert result_of(service, request)["verdict"] == "fail"


def test_an_unrelated_global_hides_no_overrun_from_the_solver(service):
    body = (
        f"store i32 1, ptr @calls; {NEEDLE}; %i = zext i1 %c to i64; %q = getelementptr i32, ptr %p, i64 %i"
    )
    request = alone(
        "i32 @(i64 %a, ptr %p)", f"{body}; %v = load i32, ptr %q; ret i32 %v", "@calls = global i32 5"
    )
    result = result_of(service, {**request, "args": {"p": buffer("i32", 1)}, "prove": PATIENT})
    assert result.get("reason") == "memory", result


def test_undef_bits_that_go_together_are_not_proved_free(service):
    start = "%p = alloca i8; %u = load i8, ptr %p; %s = ashr i8 %u, 7"
    end = "%z = zext i8 %o to i32; %r = xor i32 %z, %a; ret i32 %r"
    apart = "%l = and i8 %s, 15; %h = and i8 %s, -16; %o = or i8 %l, %h"
    request = pair(
        I32, f"{start}; %o = add i8 %s, 0; {end}", f"{start}; {apart}; {end}", passes="", prove=PATIENT
    )
    assert result_of(service, request).get("evidence") != "proved"


@pytest.mark.parametrize("more, verdict", [("", "pass"), ("store i32 7, ptr @g; ", "fail")])
def test_a_table_of_the_kernels_own_needs_no_const(service, more, verdict):
    kernel = more + "%g = load i32, ptr @g; %r = add i32 %a, %g; ret i32 %r"
    request = pair(I32, "%r = add i32 %a, 7; ret i32 %r", kernel, "@g = global i32 7", trials=1024)
    assert result_of(service, request)["verdict"] == verdict


def test_a_kernel_that_loops_on_a_changed_global_is_inconclusive(service):
    load = "%n = load i32, ptr @n;"
    kernel = loop("%t = add i32 %s, %a").replace("e:;", f"e:; {load}")
    result = result_of(
        service, pair("i32 @(i32 %a)", f"{load} %r = mul i32 %n, %a; ret i32 %r", kernel, "@n = global i32 3")
    )
    assert result["verdict"] == "inconclusive" and "changed a global" in result["message"], result
