"""`undef` after the reference: each use may differ, and some uses are undefined behaviour."""

import pytest
from kernels import buffer, pair, result_of
from test_proof import NEEDLE, PATIENT

BYTE = "i8 @(i8 %a)"
SAME = "ret i8 %a"
EITHER_WAY = "br i1 %c, label %y, label %n; y:; ret i8 %a; n:; ret i8 %a"
UNSET = "%p = alloca i8; %u = load i8, ptr %p"
HELPERS = """
@blank = internal constant i8 undef
@table = internal constant [2 x i8] zeroinitializer
define internal void @take(i8 noundef %x) { ret void }
define internal i8 @give() { ret i8 undef }
"""


def checked(service, kernel, reference=SAME, signature=BYTE, **fields):
    return result_of(service, pair(signature, reference, kernel, HELPERS, **{"passes": "", **fields}))


UNDEFINED = {
    "a branch": f"%u = add i8 undef, %a; %c = icmp slt i8 %u, 0; {EITHER_WAY}",
    "a branch that one value takes": f"{UNSET}; %c = icmp eq i8 %u, 77; {EITHER_WAY}",
    "a switch": f"{UNSET}; switch i8 %u, label %x [i8 3, label %x]; x:; ret i8 %a",
    "a noundef argument": "%u = load i8, ptr @blank; call void @take(i8 %u); ret i8 %a",
    "a noundef result": "%u = call noundef i8 @give(); ret i8 %a",
    "a noundef load": "%p = alloca i8; %u = load i8, ptr %p, !noundef !{}; ret i8 %a",
    "a float": (
        f"{UNSET}; %f = uitofp i8 %u to float; %g = fadd float %f, 1.0"
        f"; %c = fcmp olt float %g, 9.0; {EITHER_WAY}"
    ),
    "a divisor": f"{UNSET}; %d = sub i8 %u, %a; %q = udiv i8 1, %d; ret i8 %a",
    "an address": (
        "%i = and i8 undef, 1; %q = getelementptr i8, ptr @table, i8 %i; %v = load i8, ptr %q"
        "; %r = add i8 %a, %v; ret i8 %r"
    ),
    "a later round of a loop": (
        "e:; br label %h; h:; %c = phi i1 [true, %e], [undef, %b]; %last = phi i1 [false, %e], [true, %b]"
        "; br i1 %c, label %b, label %x; b:; br i1 %last, label %x, label %h; x:; ret i8 %a"
    ),
}

WRONG = {
    "two uses": f"{UNSET}; %z = xor i8 %u, %u; %r = add i8 %a, %z; ret i8 %r",
    "two loads": f"{UNSET}; %v = load i8, ptr %p; %z = sub i8 %u, %v; %r = add i8 %a, %z; ret i8 %r",
    "two freezes": (
        f"{UNSET}; %f = freeze i8 %u; %g = freeze i8 %u; %z = sub i8 %f, %g; %r = add i8 %a, %z; ret i8 %r"
    ),
}

RIGHT = {
    "one freeze": f"{UNSET}; %f = freeze i8 %u; %z = xor i8 %f, %f; %c = icmp eq i8 %f, %z; {EITHER_WAY}",
    "a bit field": (
        f"{UNSET}; %k = and i8 %u, -2; %s = or i8 %k, 1; store i8 %s, ptr %p; %v = load i8, ptr %p"
        f"; %c = trunc i8 %v to i1; {EITHER_WAY}"
    ),
    "a divisor that is never zero": "%d = or i8 undef, 1; %q = udiv i8 %a, %d; ret i8 %a",
    "a product with zero": f"{UNSET}; %z = mul i8 %u, 0; %r = add i8 %a, %z; ret i8 %r",
    "an unused lane": (
        "%v = insertelement <2 x i8> undef, i8 %a, i32 0; %w = add nuw <2 x i8> %v, <i8 0, i8 1>"
        "; %r = extractelement <2 x i8> %w, i32 0; call void @take(i8 %r); ret i8 %r"
    ),
    "a variable that is set wherever it is used": (
        "e:; %p = alloca i8; %c = icmp ult i8 %a, 9; br i1 %c, label %s, label %j; s:; store i8 %a, ptr %p"
        "; br label %j; j:; %u = load i8, ptr %p; %r = select i1 %c, i8 %u, i8 %a"
        "; call void @take(i8 %r); ret i8 %r"
    ),
}


@pytest.mark.parametrize("name", [*UNDEFINED, *WRONG])
def test_a_use_of_undef_that_can_go_wrong_fails(service, name):
    result = checked(service, {**UNDEFINED, **WRONG}[name], seed="1")
    reason = "undefined" if name in UNDEFINED else "value"
    assert (result["verdict"], result.get("stage"), result.get("reason")) == (
        "fail",
        "kernel",
        reason,
    ), result


@pytest.mark.parametrize("name", RIGHT)
def test_a_harmless_undef_passes_and_is_proved(service, name):
    result = checked(service, RIGHT[name], passes="default<O3>", prove=PATIENT, trials=100)
    assert (result["verdict"], result.get("evidence")) == ("pass", "proved"), result


def test_what_is_suspected_but_not_shown_is_inconclusive(service):
    rare = "%m = mul i64 undef, 81985529216486895; %h = lshr i64 %m, 9; %c = icmp eq i64 %h, 4242"
    result = checked(service, f"{rare}; {EITHER_WAY}")
    assert result["verdict"] == "inconclusive" and "undef" in result["message"], result


def test_the_solver_finds_the_one_input_that_meets_undef(service):
    kernel = f"{NEEDLE}; %u = select i1 %c, i8 undef, i8 0; call void @take(i8 %u); ret i64 %a"
    fields = {"reference": "ret i64 %a", "signature": "i64 @(i64 %a)", "trials": 256}
    assert checked(service, kernel, **fields)["verdict"] == "pass"
    assert checked(service, kernel, prove=PATIENT, **fields)["reason"] == "undefined"


@pytest.mark.parametrize("source, verdict", [("freeze i4 poison", "fail"), ("add i4 undef, 0", "pass")])
def test_undef_may_stand_for_undef_but_not_for_a_frozen_value(service, source, verdict):
    stores = "%z = zext i4 %u to i8; store i8 %z, ptr %p; ret i8 %a"
    result = checked(
        service,
        f"%u = add i4 undef, 0; {stores}",
        f"%u = {source}; {stores}",
        "i8 @(i8 %a, ptr %p)",
        args={"p": buffer("i8", 1, "out")},
    )
    assert result["verdict"] == verdict, result
