"""Whatever a compiler may make of a float expression must be among the results that the reference allows.

An expression is a parameter's name, or (operation, operands...). Here it is rewritten as its flags permit
and evaluated with numpy."""

import itertools
import random

import numpy as np
import pytest
from oracle_pipe import DOUBLE, FLOAT, HALF, assert_all, c_function

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
formats = pytest.mark.parametrize("form", [HALF, FLOAT, DOUBLE], ids=str)
ROUNDS = 8
NAMES = "abcde"
BINARY = {"fadd": np.add, "fsub": np.subtract, "fmul": np.multiply, "fdiv": np.divide}

# What may follow an inexact %x without flags of its own: the result's type, IR and meaning.
USES = [
    ("T", "%r = fneg T %x", lambda x, e: -x),
    ("T", "%r = fadd T %x, %e", np.add),
    ("T", "%r = fmul T %x, %x", lambda x, e: x * x),
    ("T", "%r = fdiv T %e, %x", lambda x, e: e / x),
    ("T", "%r = frem T %x, %e", np.fmod),
    ("T", "%r = call T @llvm.sqrt(T %x)", lambda x, e: np.sqrt(x)),
    ("T", "%r = call T @llvm.floor(T %x)", lambda x, e: np.floor(x)),
    ("T", "%r = call T @llvm.fabs(T %x)", lambda x, e: abs(x)),
    ("T", "%r = call T @llvm.copysign(T 3.0, T %x)", lambda x, e: np.copysign(x.dtype.type(3), x)),
    ("T", "%r = call T @llvm.copysign(T %x, T %e)", np.copysign),
    ("T", "%r = call T @llvm.maximum(T %x, T 1.0)", lambda x, e: np.maximum(x, x.dtype.type(1))),
    ("T", "%r = call T @llvm.exp(T %x)", lambda x, e: np.exp(x.astype(np.longdouble)).astype(x.dtype)),
    ("T", "%r = call T @llvm.cos(T %x)", lambda x, e: np.cos(x.astype(np.longdouble)).astype(x.dtype)),
    ("T", "%t = fcmp olt T %x, %e; %r = select i1 %t, T %x, T %e", lambda x, e: np.where(x < e, x, e)),
    (
        "T",
        "%t = fcmp ule T %x, %e; %n = fdiv T 0.0, 0.0; %r = select i1 %t, T %n, T 0x7FF0000000000000",
        lambda x, e: np.where(x > e, np.inf, np.nan).astype(x.dtype),
    ),
    (
        "T",
        "%y = fsub T %e, %x; %z = fmul T %y, %x; %r = call T @llvm.ceil(T %z)",
        lambda x, e: np.ceil((e - x) * x),
    ),
    (
        "T",
        "%y = call T @llvm.fmuladd(T %x, T %x, T %e); %z = fmul T %y, %e; %r = fsub T %z, %x",
        lambda x, e: (x * x + e) * e - x,
    ),
    (
        "T",
        "%y = call T @llvm.fmuladd(T %x, T %e, T %e); %r = call T @llvm.fmuladd(T %y, T %x, T %y)",
        lambda x, e: (x * e + e) * x + (x * e + e),
    ),
    ("i1", "%r = fcmp oeq T %x, %e", np.equal),
    ("i1", "%r = fcmp ugt T %x, 0.0", lambda x, e: ~(x <= 0)),
    ("i1", "%r = fcmp uno T %x, %x", lambda x, e: np.isnan(x)),
    (
        "i1",
        "%r = call i1 @llvm.is.fpclass(T %x, i32 144)",
        lambda x, e: (x != 0) & (abs(x) < np.finfo(x.dtype).tiny),
    ),
    (
        "i8",
        "%r = call i8 @llvm.fptoui.sat(T %x)",
        lambda x, e: np.nan_to_num(x).clip(0, 255).astype(np.uint8),
    ),
]


def inputs(form, count=1500):
    """Each input has all its operands of one style, so that they meet."""
    noise, shape = np.random.default_rng(1), (len(NAMES), count // 6)
    unit = noise.uniform(-2, 2, shape)
    styles = [
        unit,
        noise.integers(-6, 7, shape),
        np.sign(unit) * (1 + np.ldexp(noise.integers(0, 4, shape), 1 - form.precision)),
        np.ldexp(unit, noise.integers(-form.bias - form.precision, form.bias, shape)),
        np.ldexp(
            unit, noise.choice([0, 1 - form.bias, -form.bias // 2, form.bias // 2, form.bias - 1], shape)
        ),
        form.values(noise.choice(np.array(form.edges(), np.uint64), shape)),
    ]
    values = np.concatenate(styles, 1)
    return np.where(np.isnan(values), np.nan, values).astype(f"f{form.bits // 8}")


def any_expression(noise, size, operations):
    if size == 1:
        return noise.choice(NAMES[:4])
    left = noise.randrange(1, size)
    return (
        noise.choice(operations),
        any_expression(noise, left, operations),
        any_expression(noise, size - left, operations),
    )


def as_ir(expression, flags, lines):
    if isinstance(expression, str):
        return "%" + expression
    operands = [as_ir(operand, flags, lines) for operand in expression[1:]]
    lines.append(f"%t{len(lines)} = {expression[0]} {flags} T {operands[0]}, {operands[1]}")
    return f"%t{len(lines) - 1}"


def evaluate(expression, values, settle=lambda x: x):
    if isinstance(expression, str):
        return values[NAMES.index(expression)] if expression in NAMES else np.full_like(values[0], expression)
    operands = [settle(evaluate(operand, values, settle)) for operand in expression[1:]]
    if expression[0] == "fma":
        fma = c_function("fma", FLOAT if values.dtype == np.float32 else DOUBLE, 3)
        return fma(*operands).astype(values.dtype)
    return settle(BINARY[expression[0]](*operands))


def negated(x):
    return "fmul", "-1", x


def regroupings(e):
    match e:
        case ("fadd" | "fmul" as op, x, y):
            yield op, y, x
        case ("fsub", x, y):
            yield "fadd", x, negated(y)
    match e:
        case ("fadd" | "fmul" as op, (inner, x, y), z) if inner == op:
            yield op, x, (op, y, z)
        case ("fmul" | "fdiv" as op, ("fadd" | "fsub" as inner, x, y), z):
            yield inner, (op, x, z), (op, y, z)
        case ("fadd" | "fsub" as op, ("fmul", x, y), ("fmul", z, w)) if x == z:
            yield "fmul", x, (op, y, w)
        case ("fmul", ("fdiv", x, y), z):
            yield "fdiv", ("fmul", x, z), y
        case ("fdiv", ("fdiv", x, y), z):
            yield "fdiv", x, ("fmul", y, z)


def contractions(e):
    match e:
        case ("fadd" | "fsub" as op, ("fmul", x, y), z):
            yield "fma", x, y, z if op == "fadd" else negated(z)
    match e:
        case ("fadd" | "fsub" as op, z, ("fmul", x, y)):
            yield "fma", x if op == "fadd" else negated(x), y, z


def reciprocals(e):
    match e:
        case ("fdiv", x, y) if x != "1":
            yield "fmul", x, ("fdiv", "1", y)
    match e:
        case ("fdiv", x, ("fdiv", y, z)):
            yield "fmul", x, ("fdiv", z, y)


def rewritten(noise, expression, rules):
    if isinstance(expression, str):
        return expression
    expression = expression[0], *(rewritten(noise, operand, rules) for operand in expression[1:])
    return noise.choice([expression, *(other for rule in rules for other in rule(expression))])


def assert_allowed(oracle, form, expression, flags, results, uses, attributes=""):
    """Returns the reference's answer for the expression itself."""
    values, lines = inputs(form), []
    last = as_ir(expression, flags, lines)
    parameters = ", ".join(f"{form} %{name}" for name in NAMES)
    columns = [form.patterns(row) for row in values]
    for result, text, meaning in [*uses, ("T", "%r = bitcast T %x to T", lambda x, e: x)]:
        body = ";".join([*lines, text.replace("%x", last)]).replace("T", form.name)
        (column,) = oracle.run(
            result.replace("T", form.name), parameters, body, columns, attributes=attributes
        )
        for how, x in results:
            got = meaning(x, values[-1])
            got = form.patterns(got) if result == "T" else got
            holds = column.allows(got, form if result == "T" else None)
            assert_all(holds, f"{body} as {how}", values.T, x, got, column.bits, column.unknown, column.bound)
    return column


def assert_tight(form, column):
    """On ordinary numbers the bound must still tell right from wrong."""
    ordinary = slice(len(column.bits) // 6)
    wrong = form.patterns(form.values(column.bits) * 1.25)
    assert column.allows(wrong, form)[ordinary].mean() < 0.5


@formats
@pytest.mark.parametrize(
    "flags, rules, operations",
    [
        ("reassoc nsz", [regroupings], ["fadd", "fsub"]),
        ("reassoc nsz", [regroupings], ["fadd", "fsub", "fmul"]),
        ("reassoc nsz arcp", [regroupings, reciprocals], list(BINARY)),
        ("fast", [regroupings, reciprocals, contractions], list(BINARY)),
        ("contract", [contractions], ["fadd", "fsub", "fmul", "fmul"]),
        ("arcp", [reciprocals], ["fadd", "fmul", "fdiv", "fdiv"]),
    ],
    ids=["sums", "products", "quotients", "fast", "contract", "arcp"],
)
def test_rewrites(oracle, form, flags, rules, operations):
    noise, values = random.Random(flags), inputs(form)
    for _ in range(ROUNDS):
        expression = any_expression(noise, noise.randrange(2, 6), operations)
        variants = set()
        for _ in range(3):
            variants.update(
                itertools.accumulate(range(4), lambda e, _: rewritten(noise, e, rules), initial=expression)
            )
        results = [(variant, evaluate(variant, values)) for variant in sorted(variants, key=str)]
        assert_allowed(oracle, form, expression, flags, results, noise.sample(USES, 3))
    example = operations[0], (operations[-1], "a", "b"), "c"
    assert_tight(form, assert_allowed(oracle, form, example, flags, [], []))


@formats
@pytest.mark.parametrize("mode", ["preserve-sign", "positive-zero", "nsz"])
def test_flushed_subnormals_and_free_zeros(oracle, form, mode):
    noise, coins, values = random.Random(mode), np.random.default_rng(0), inputs(form)

    def settle(x):
        heads = coins.random(len(x)) < 0.6
        if mode == "nsz":
            return np.where(heads & (x == 0), -x, x)
        return np.where(
            heads & (x != 0) & (abs(x) < np.finfo(x.dtype).tiny), x * 0 if mode == "preserve-sign" else 0, x
        )

    flags, attributes = ("nsz", "") if mode == "nsz" else ("", f'"denormal-fp-math"="{mode},{mode}"')
    for _ in range(ROUNDS):
        expression = any_expression(noise, noise.randrange(2, 5), list(BINARY))
        results = [(mode, evaluate(expression, values, settle)) for _ in range(4)]
        assert_allowed(oracle, form, expression, flags, results, noise.sample(USES, 3), attributes)
    assert_tight(form, assert_allowed(oracle, form, ("fmul", "a", "b"), flags, [], [], attributes))


@formats
def test_unspecified_bits_of_an_operand(oracle, form):
    a, e = (np.array(column, np.uint64) for column in zip(*itertools.product(form.edges(), repeat=2)))
    e[np.isnan(form.values(e))] = form.nan
    dtype, integer = f"f{form.bits // 8}", f"i{form.bits}"
    for mask, (result, text, meaning) in itertools.product(
        [form.sign, 1, form.hidden // 2, form.hidden], USES
    ):
        body = f"%f = freeze {integer} poison; %o = and {integer} %f, {mask}; %k = xor {integer} %a, %o;"
        body = f"{body} %x = bitcast {integer} %k to T; {text}".replace("T", form.name)
        (column,) = oracle.run(result.replace("T", form.name), f"{integer} %a, {form} %e", body, [a, e])
        for choice in (a, a ^ np.uint64(mask)):
            got = meaning(*(v.astype(f"u{form.bits // 8}").view(dtype) for v in (choice, e)))
            got = got.view(f"u{form.bits // 8}") if result == "T" else got
            assert_all(
                column.allows(got, form if result == "T" else None),
                body,
                choice,
                e,
                got,
                column.bits,
                column.unknown,
            )
