"""Pairs whose verdict follows from the Language Reference, one or two for each rule of docs/semantics.md."""

import pytest
from kernels import alone, buffer, loop, pair, result_of

I8, I32 = "i8 @(i8 %a, i8 %b)", "i32 @(i32 %a, i32 %b)"
F1, F3 = "float @(float %a)", "float @(float %a, float %b, float %c)"
OUT, SUM = "void @(ptr %p, i32 %a)", "float @(ptr %p, i32 %n)"
ONE_OUT = {"p": buffer("i32", 1, "out")}
FLOATS = {"p": buffer("f32", "n"), "n": {"range": [0, 200]}}
WORDS = {"p": buffer("i32", "n"), "n": {"range": [0, 70]}}
TEXTS = {"p": buffer("i8", 8), "q": buffer("i8", 8)}
COUNTER = "@g = global i32 7"
MEMCMP = "declare i32 @memcmp(ptr, ptr, i64)"
LOAD = "%q = getelementptr inbounds i32, ptr %p, i32 %i; %v = load i32, ptr %q"


def float_sum(flags, term="%v"):
    body = (
        "%q = getelementptr float, ptr %p, i32 %i; %v = load float, ptr %q"
        f"; %w = fmul float %v, 0x3FF0100000000000; %t = fadd {flags} float %s, {term}"
    )
    return loop(body, "float", "ret float %s")


RIGHT = {
    "a table of strings, which the optimiser makes relative": alone(
        "i8 @(i1 %a)",
        "%i = zext i1 %a to i64; %e = getelementptr inbounds [2 x ptr], ptr @t, i64 0, i64 %i"
        "; %s = load ptr, ptr %e"
        "; %r = load i8, ptr %s; ret i8 %r",
        '@x = private unnamed_addr constant [2 x i8] c"x\\00"\n'
        '@y = private unnamed_addr constant [2 x i8] c"y\\00"'
        "\n@t = internal unnamed_addr constant [2 x ptr] [ptr @x, ptr @y]",
        passes="rel-lookup-table-converter",
    ),
    "undef may be anything": pair(I8, "%r = or i8 undef, 1; ret i8 %r", "ret i8 3"),
    "a frozen value stays as it is": pair(
        I8, "ret i8 0", "%f = freeze i8 poison; %r = sub i8 %f, %f; ret i8 %r"
    ),
    "an open shift amount may be too far": pair(
        "<2 x i8> @(i8 %a)",
        "%s = shl i8 %a, undef; %v = insertelement <2 x i8> zeroinitializer, i8 %s, i32 0; ret <2 x i8> %v",
        "ret <2 x i8> <i8 poison, i8 0>",
    ),
    "a NaN's payload is free": pair(F1, "%r = fmul float %a, 1.0; ret float %r", "ret float %a"),
    "a NaN stays a NaN through a compare": alone(
        "i1 @(float %a, float %b)", "%m = fmul float %a, %b; %r = fcmp uno float %m, 0.0; ret i1 %r"
    ),
    "contraction": pair(
        F3,
        "%m = fmul contract float %a, %b; %r = fadd contract float %m, %c; ret float %r",
        "%r = call float @llvm.fma.f32(float %a, float %b, float %c); ret float %r",
    ),
    "distribution": pair(
        F3,
        "%d = fsub reassoc float %a, %b; %r = fmul reassoc float %d, %c; ret float %r",
        "%x = fmul float %a, %c; %y = fmul float %b, %c; %r = fsub float %x, %y; ret float %r",
    ),
    "a reciprocal": pair(
        F3,
        "%r = fdiv arcp float %a, %b; ret float %r",
        "%i = fdiv float 1.0, %b; %r = fmul float %a, %i; ret float %r",
    ),
    "a vectorised sum": alone(SUM, float_sum("reassoc"), args=FLOATS),
    "a library function through doubles": pair(
        F1,
        "%r = call float @llvm.sin.f32(float %a); ret float %r",
        "%d = fpext float %a to double; %s = call double @llvm.sin.f64(double %d)"
        "; %r = fptrunc double %s to float; ret float %r",
        trials=4096,
    ),
    "a bound survives memory": pair(
        "void @(ptr %p, float %a, float %b)",
        "%r = call float @llvm.fmuladd.f32(float %a, float %b, float %a); store float %r, ptr %p; ret void",
        "%m = fmul float %a, %b; %r = fadd float %m, %a; store float %r, ptr %p; ret void",
        args={"p": buffer("i8", 4, "out")},
    ),
    "a struct's padding": pair(
        OUT,
        "store {i8, i16} {i8 1, i16 2}, ptr %p; ret void",
        "store i32 131073, ptr %p; ret void",
        args=ONE_OUT,
    ),
    "scratch is not compared": pair(
        OUT.replace("void", "i32"),
        "ret i32 %a",
        "store i32 %a, ptr %p; ret i32 %a",
        args={"p": buffer("i32", 1, "scratch")},
    ),
    "globals start afresh": alone(
        I32, "%v = load i32, ptr @g; %w = add i32 %v, %a; store i32 %w, ptr @g; ret i32 %w", COUNTER
    ),
    "a declared global is an input": alone(
        I32, "%v = load i32, ptr @g; %w = xor i32 %v, %a; ret i32 %w", "@g = external global i32"
    ),
    "a returned pointer": alone(
        "ptr @(ptr %p, i32 %n)", "%q = getelementptr inbounds i32, ptr %p, i32 %n; ret ptr %q", args=WORDS
    ),
    "a pointer difference": pair(
        "i64 @(ptr %p, i32 %n)",
        "%q = getelementptr i32, ptr %p, i32 %n; %x = ptrtoint ptr %q to i64; %y = ptrtoint ptr %p to i64"
        "; %r = sub i64 %x, %y; ret i64 %r",
        "%m = mul i32 %n, 4; %r = zext i32 %m to i64; ret i64 %r",
        args=WORDS,
    ),
    "memcmp promises only a sign": pair(
        "i32 @(ptr %p, ptr %q)",
        "%r = call i32 @memcmp(ptr %p, ptr %q, i64 8); ret i32 %r",
        "%c = call i32 @memcmp(ptr %p, ptr %q, i64 8)"
        "; %r = call i32 @llvm.scmp.i32.i32(i32 %c, i32 0); ret i32 %r",
        MEMCMP,
        args=TEXTS,
    ),
    "a loop with two ways in": alone(
        I8,
        "e:; %c = icmp ult i8 %a, %b; br i1 %c, label %l, label %m"
        "; l:; %x = phi i8 [%a, %e], [%z, %m]; %w = lshr i8 %x, 1; br label %m"
        "; m:; %y = phi i8 [%b, %e], [%w, %l]; %z = and i8 %y, 254; %d = icmp ugt i8 %z, 9"
        "; br i1 %d, label %l, label %o; o:; ret i8 %y",
    ),
    "phis are set together": pair(
        "i32 @(i32 %a, i32 %b, i1 %n)",
        "%r = select i1 %n, i32 %b, i32 %a; ret i32 %r",
        "e:; br label %l; l:; %x = phi i32 [%a, %e], [%y, %l]; %y = phi i32 [%b, %e], [%x, %l]"
        "; %go = phi i1 [%n, %e], [false, %l]; br i1 %go, label %l, label %o; o:; ret i32 %x",
    ),
    "the reference never ends on some inputs": pair(
        I8,
        "e:; br label %l; l:; %z = icmp eq i8 %a, 0; br i1 %z, label %l, label %o; o:; ret i8 %a",
        "%r = call i8 @llvm.umax.i8(i8 %a, i8 1); ret i8 %r",
    ),
}

WRONG = {
    "a branch on undef": (
        "undefined",
        pair(I8, "ret i8 %a", "e:; br i1 undef, label %o, label %o; o:; ret i8 %a"),
    ),
    "undef cannot become poison": ("poison", pair(I8, "ret i8 undef", "ret i8 poison")),
    "known bits beside open ones": ("value", pair(I8, "%r = or i8 undef, 1; ret i8 %r", "ret i8 2")),
    "a range on the kernel's result": (
        "poison",
        pair(I8, "ret i8 %a", "%r = call range(i8 0, -1) i8 @llvm.umax.i8(i8 %a, i8 0); ret i8 %r"),
    ),
    "a division that is hoisted": (
        "undefined",
        pair(I8, "ret i8 %a", "%d = udiv i8 %a, %b; ret i8 %a"),
    ),
    "infinity is no NaN": (
        "value",
        pair(
            F1,
            "%r = fmul float %a, 1.0; ret float %r",
            "%n = fcmp uno float %a, 0.0"
            "; %r = select i1 %n, float 0x7FF0000000000000, float %a; ret float %r",
        ),
    ),
    "the sign of zero": ("value", pair(F1, "%r = fadd float %a, 0.0; ret float %r", "ret float %a")),
    "a sum that is a little too large": (
        "value",
        pair(SUM, float_sum("reassoc"), float_sum("", "%w"), args=FLOATS),
    ),
    "a poor sine": (
        "value",
        pair(F1, "%r = call float @llvm.sin.f32(float %a); ret float %r", "ret float %a"),
    ),
    "an output that is not written": (
        "value",
        pair(OUT, "store i32 0, ptr %p; ret void", "ret void", args=ONE_OUT),
    ),
    "more alignment than the reference has": (
        "undefined",
        pair(OUT, "store i32 0, ptr %p; ret void", "store i32 0, ptr %p, align 8; ret void", args=ONE_OUT),
    ),
    "a store that is lost": ("value", pair(I32, "store i32 %a, ptr @g; ret i32 0", "ret i32 0", COUNTER)),
    "a store through readonly": (
        "undefined",
        pair(
            OUT,
            "store i32 0, ptr %p; ret void",
            "call void @set(ptr %p); ret void",
            "define void @set(ptr readonly %p) { store i32 0, ptr %p\n ret void }",
            args=ONE_OUT,
        ),
    ),
    "an alloca that outlives its call": (
        "memory",
        pair(
            I32,
            "ret i32 1",
            "%p = call ptr @make(); %v = load i32, ptr %p; ret i32 %v",
            "define ptr @make() { %p = alloca i32\n store i32 1, ptr %p\n ret ptr %p }",
        ),
    ),
    "one element too many": (
        "memory",
        alone(
            "i32 @(ptr %p, i32 %n)", loop(f"{LOAD}; %t = add i32 %s, %v").replace("ult", "ule"), args=WORDS
        ),
    ),
    "a trap": (
        "trap",
        pair(
            I32,
            "ret i32 %a",
            "e:; %c = icmp eq i32 %a, %b; br i1 %c, label %t, label %o"
            "; t:; call void @llvm.trap(); unreachable; o:; ret i32 %a",
        ),
    ),
    "an endless loop that counts in memory": (
        "hang",
        pair(
            I8,
            "ret i8 %a",
            "e:; %p = alloca i8; store i8 0, ptr %p; br label %l; l:; %v = load i8, ptr %p; %w = add i8 %v, 2"
            "; store i8 %w, ptr %p; %c = icmp eq i8 %w, %a; br i1 %c, label %o, label %l; o:; ret i8 %w",
        ),
    ),
    "a constant of 200 bits": (
        "value",
        pair(
            "i1 @(i200 %a)",
            "ret i1 false",
            "%r = icmp eq i200 %a, 123456789012345678901234567890123456789012345; ret i1 %r",
        ),
    ),
    "a poison argument": (
        "poison",
        pair(I8, "%r = freeze i8 %a; ret i8 %r", "ret i8 %a", poison_inputs=True),
    ),
}

UNDECIDED = {
    "an address": (
        "inconclusive",
        "where its objects lie",
        alone("i64 @(ptr %p, i32 %a)", "%r = ptrtoint ptr %p to i64; ret i64 %r", args=ONE_OUT),
    ),
    "nearly all inputs undefined": (
        "inconclusive",
        "assumes what does not hold",
        alone("i64 @(i64 %a)", "%c = icmp ult i64 %a, 5; call void @llvm.assume(i1 %c); ret i64 %a"),
    ),
    "a tolerance that zeros meet": (
        "inconclusive",
        "zeros would meet it",
        alone(F1, "%r = fmul float %a, 3.0; ret float %r", tolerance={"rel": 1.5}),
    ),
    "long double": ("unsupported", "x86_fp80", alone("x86_fp80 @(x86_fp80 %a)", "ret x86_fp80 %a")),
    "too many lanes": ("error", "lanes limit", alone("<4097 x i8> @(<4097 x i8> %a)", "ret <4097 x i8> %a")),
    "too many bits": ("error", "integer_bits", alone("i4097 @(i4097 %a)", "ret i4097 %a")),
    "too large a buffer": (
        "error",
        "buffer_bytes",
        alone(OUT, "ret void", args={"p": buffer("i32", 2**29)}),
    ),
    "too large a global": (
        "error",
        "global_bytes",
        alone(I8, "%v = load i8, ptr @g; ret i8 %v", "@g = internal global [20000000 x i8] zeroinitializer"),
    ),
    "too deep": (
        "error",
        "call_depth",
        alone(I32, "%r = call i32 @tgt(i32 %a, i32 %b); ret i32 %r", trials=8),
    ),
    "a pointer without a size": ("invalid", "/args/p", alone(OUT, "ret void")),
    "a name that is not there": (
        "invalid",
        "the parameters are a, b",
        alone(I8, "ret i8 0", args={"c": {"range": [0, 1]}}),
    ),
    "a range past the type": ("invalid", "8-bit", alone(I8, "ret i8 0", args={"a": {"range": [0, 256]}})),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right(service, name):
    result = result_of(service, RIGHT[name])
    assert (result["verdict"], result.get("unchecked")) == ("pass", None), result


@pytest.mark.parametrize("name", WRONG)
def test_wrong_and_its_counterexample_fails_again(service, name):
    reason, request = WRONG[name]
    result = result_of(service, request)
    assert (result["verdict"], result.get("stage"), result.get("reason")) == (
        "fail",
        "kernel",
        reason,
    ), result
    again = result_of(
        service, {**request, "trials": 0, "cases": [{"args": result["counterexample"]["args"]}]}
    )
    assert (again["verdict"], again.get("reason")) == ("fail", reason), again


@pytest.mark.parametrize("name", UNDECIDED)
def test_undecided(service, name):
    verdict, words, request = UNDECIDED[name]
    result = result_of(service, request)
    assert result["verdict"] == verdict and words in result["message"], result


def test_a_long_loop_is_a_limit_and_no_hang(start_service):
    request = pair("i32 @(i32 %n)", "ret i32 %n", loop("%t = add i32 %s, 1"), passes="")
    result = result_of(start_service("--limit", "steps=100000"), request)
    assert result["verdict"] == "error" and "steps limit" in result["message"], result


def test_a_fault_outranks_a_limit(start_service):
    request = pair("i32 @(i32 %n)", loop("%t = add i32 %s, 1"), "%r = or i32 %n, 1; ret i32 %r")
    assert result_of(start_service("--limit", "steps=100000"), request)["verdict"] == "fail"


def test_machine_code_answers_for_a_stage_that_is_unchecked(service):
    def swapped(instruction):
        kernel = f'%r = call i32 asm "{instruction} $0", "=r,0,~{{flags}}"(i32 %a); ret i32 %r'
        return result_of(service, pair(I32, "%r = call i32 @llvm.bswap.i32(i32 %a); ret i32 %r", kernel))

    right, wrong = swapped("bswap"), swapped("not")
    assert (right["verdict"], right["unchecked"]) == ("pass", ["kernel", "optimizer"])
    assert (wrong["verdict"], wrong["stage"]) == ("fail", "codegen")


def test_a_failure_in_the_optimiser_names_its_pass(service):
    """Both LLVM 19 and 22 take a product of an odd number of -1 lanes for +1."""
    body = (
        "%s = sext <3 x i1> %m to <3 x i8>; %r = call i8 @llvm.vector.reduce.mul.v3i8(<3 x i8> %s); ret i8 %r"
    )
    job = service.check(alone("i8 @(<3 x i1> %m)", body, passes="instnamer,reassociate,instcombine,gvn"))
    assert (job["results"][0]["stage"], job["results"][0]["pass"]) == ("optimizer", "InstCombinePass")
    before, after = (
        service.call("GET", f"/v1/jobs/{job['id']}/artifacts/cpu/{side}-pass.ll").body
        for side in ("before", "after")
    )
    assert b"call i8 @llvm.vector.reduce.mul" in before and b"call i8 @llvm.vector.reduce.mul" not in after


@pytest.mark.parametrize(
    "passes, verdicts", [("codegenprepare", ["pass"]), ("instcombine,licm", ["unsupported", "pass"])]
)
def test_a_pass_that_needs_another_is_not_the_kernels_crash(service, passes, verdicts):
    request = alone("i32 @(ptr %p, i32 %n)", loop(f"{LOAD}; %t = add i32 %s, %v"), args=WORDS, passes=passes)
    assert result_of(service, request)["verdict"] in verdicts


@pytest.mark.parametrize("own, verdict", [(False, "fail"), (True, "inconclusive")])
def test_the_caller_places_buffers_but_not_allocas(service, own, verdict):
    reference = "%m = alloca i8; %i = ptrtoint ptr %m to i64" if own else "%i = ptrtoint ptr %p to i64"
    reference += "; %r = and i64 %i, 15; ret i64 %r"
    request = pair("i64 @(ptr %p)", reference, "ret i64 0", args={"p": buffer("i8", 4)})
    assert result_of(service, request)["verdict"] == verdict
