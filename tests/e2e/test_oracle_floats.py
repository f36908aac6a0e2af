"""The oracle's floats against exact fractions, numpy, mpmath and the C library."""

import itertools
import math
import operator
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from oracle_pipe import DOUBLE, FLOAT, FORMATS, assert_all, c_function, c_name

every_format = pytest.mark.parametrize("form", FORMATS.values(), ids=str)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def samples(form, count):
    """Edges, any bits, and moderate numbers with few or many digits."""
    noise = np.random.default_rng(count)
    moderate = np.ldexp(noise.uniform(-1, 1, count), noise.integers(-4, 12, count))
    anything = noise.integers(0, 2**form.bits, count, np.uint64)
    return np.concatenate(
        [
            np.array(form.edges(), np.uint64),
            anything,
            form.patterns(moderate),
            form.patterns(np.rint(moderate * 2) / 2),
        ]
    )


def unary_inputs(form):
    if form.bits == 16:
        return np.arange(1 << 16, dtype=np.uint64)
    powers = form.patterns(np.ldexp(1.0, np.arange(-150, 260)))
    ties = form.patterns(
        [
            1 + 2.0**-8,
            1 + 3 * 2.0**-8,
            1 + 2.0**-11,
            1 + 2.0**-24,
            65520,
            1.5 * 2.0**-24,
            2.0**128 - 2.0**103,
        ]
    )
    near = np.concatenate(
        [np.concatenate([powers, ties]) + np.uint64(step) for step in (0, 1)]
        + [powers[20:] - np.uint64(1), ties - np.uint64(1)]
    )
    return np.concatenate([samples(form, 2000), near, near | np.uint64(form.sign)])


def run(oracle, form, text, *columns, result=None, **options):
    parameters = ", ".join(f"{form} %{x}" for x in "abc"[: len(columns)])
    return oracle.run(
        str(result or form), parameters, f"%r = {text}".replace("T", form.name), columns, **options
    )


def assert_exactly(column, form, want, what, *inputs):
    """Every bit of a number; of a NaN, that it is one, of any sign and payload."""
    want = np.asarray(want, np.uint64)
    is_nan = np.isnan(form.values(want))
    open_nan = np.isnan(form.values(column.bits)) & (
        column.unknown | np.uint64(form.hidden // 2) == np.uint64(form.sign + form.hidden - 1)
    )
    right = np.where(is_nan, open_nan, (column.bits == want) & (column.unknown == 0))
    assert_all(right & column.defined & (column.bound == 0), what, *inputs, column.bits, column.unknown, want)


def away_from_zero(x):
    return np.copysign(np.trunc(abs(x)) + (abs(x) - np.trunc(abs(x)) >= 0.5), x)


ROUNDINGS = dict(floor=np.floor, ceil=np.ceil, trunc=np.trunc, round=away_from_zero, rint=np.rint)


@every_format
def test_unary(oracle, form):
    a = unary_inputs(form)
    x = form.values(a)
    for name, meaning in dict(
        ROUNDINGS, roundeven=np.rint, nearbyint=np.rint, sqrt=np.sqrt, canonicalize=np.positive
    ).items():
        assert_exactly(
            *run(oracle, form, f"call T @llvm.{name}(T %a)", a), form, form.patterns(meaning(x)), name, a
        )
    sign = np.uint64(form.sign)
    for text, want in {
        "fneg T %a": a ^ sign,
        "call T @llvm.fabs(T %a)": a & ~sign,
        "call T @llvm.copysign(T %a, T -2.0)": a | sign,
    }.items():
        (column,) = run(oracle, form, text, a)
        assert_all((column.bits == want) & (column.unknown == 0), text, a)
    fraction, exponent = run(oracle, form, "call {T, i32} @llvm.frexp(T %a)", a, result=f"{{{form}, i32}}")
    assert_exactly(fraction, form, form.patterns(np.frexp(x)[0]), "frexp", a)
    assert_all(
        np.where(
            np.isfinite(x), exponent.bits == np.frexp(x)[1].astype(np.uint32), exponent.unknown == 2**32 - 1
        ),
        "frexp",
        a,
    )
    for power in (-(2**31), -1080, -140, -20, -1, 3, 130, 2100, 2**31 - 1):
        assert_exactly(
            *run(oracle, form, f"call T @llvm.ldexp(T %a, i32 {power})", a),
            form,
            form.patterns(np.ldexp(x, power)),
            f"ldexp {power}",
            a,
        )


@every_format
def test_classes(oracle, form):
    a = unary_inputs(form)
    x, least = form.values(a), form.values([form.hidden])[0]
    quiet = a & np.uint64(form.hidden // 2) != 0
    sizes = [np.isinf(x), np.isfinite(x) & (abs(x) >= least), (x != 0) & (abs(x) < least), x == 0]
    classes = [
        np.isnan(x) & ~quiet,
        np.isnan(x) & quiet,
        *(s & np.signbit(x) for s in sizes),
        *(s & ~np.signbit(x) for s in sizes[::-1]),
    ]
    for bit, want in enumerate(classes):
        (column,) = run(oracle, form, f"call i1 @llvm.is.fpclass(T %a, i32 {1 << bit})", a, result="i1")
        assert_all((column.bits == want) & (column.unknown == 0), f"class {bit}", a)


@every_format
def test_conversions_between_formats(oracle, form):
    a = unary_inputs(form)
    for to in (to for to in FORMATS.values() if to.bits != form.bits):
        text = f"{'fpext' if to.bits > form.bits else 'fptrunc'} T %a to {to}"
        assert_exactly(*run(oracle, form, text, a, result=to), to, to.patterns(form.values(a)), text, a)


@every_format
@pytest.mark.parametrize("w", [1, 5, 32, 64, 65, 200])
def test_to_integers(oracle, form, w):
    a = unary_inputs(form)
    x = form.values(a)
    whole = np.array([int(v) for v in np.nan_to_num(x).tolist()], object)
    for sign, low, high in (("s", -(2 ** (w - 1)), 2 ** (w - 1) - 1), ("u", 0, 2**w - 1)):
        fits = np.isfinite(x) & (whole >= low) & (whole <= high)
        want = np.minimum(np.maximum(whole, low), high) % 2**w
        (plain,) = run(oracle, form, f"fpto{sign}i T %a to i{w}", a, result=f"i{w}")
        assert_all(
            (plain.poison == ~fits) & (plain.poison | (plain.bits.astype(object) == want)), f"fpto{sign}i", a
        )
        (saturated,) = run(oracle, form, f"call i{w} @llvm.fpto{sign}i.sat(T %a)", a, result=f"i{w}")
        assert_all(
            (saturated.bits.astype(object) == want) & saturated.defined & (saturated.unknown == 0),
            f"fpto{sign}i.sat",
            a,
        )
    for name in ("round", "rint") if w in (32, 64) else ():
        rounded = ROUNDINGS[name](x)
        fits = (rounded >= -(2.0 ** (w - 1))) & (rounded < 2.0 ** (w - 1))
        (column,) = run(oracle, form, f"call i{w} @llvm.l{name}(T %a)", a, result=f"i{w}")
        right = (column.bits == rounded.astype(f"i{w // 8}").view(f"u{w // 8}")) & (column.unknown == 0)
        assert_all(np.where(fits, right, column.unknown == np.uint64(2**w - 1)) & column.defined, name, a)


@every_format
@pytest.mark.parametrize("w", [1, 9, 32, 64, 65, 128, 1100])
def test_from_integers(oracle, form, w):
    """Around the halfway points, where rounding twice would show."""
    noise = random.Random(w)
    tops = {*range(w - 3, w + 1), *(noise.randrange(w + 1) for _ in range(12)), 16, 54, 64, 65, 1024}
    leads = [2 * form.hidden + 1, 2 * form.hidden + 3, 4 * form.hidden - 1, 2 * form.hidden]
    sizes = [
        (lead << max(top, 0) >> form.precision + 1) + step
        for top in tops
        for lead in leads
        for step in (-1, 0, 1)
    ]
    a = list(range(2**w)) if w < 10 else [sign * size % 2**w for size in [0, *sizes] for sign in (1, -1)]
    for text in ("sitofp", "uitofp", "uitofp nneg"):
        want = [form.round(v - (v >> w - 1 << w) if text == "sitofp" else v) for v in a]
        (column,) = oracle.run(form.name, f"i{w} %a", f"%r = {text} i{w} %a to {form}", [a])
        assert column.poison.tolist() == ["nneg" in text and v >> w - 1 == 1 for v in a]
        assert_all(
            (column.bits == np.array(want, np.uint64)) & (column.unknown == 0), text, a, column.bits, want
        )


def tuples(form, arity):
    """All pairs of edges, then random operands, then nearly equal ones."""
    noise, pool = np.random.default_rng(arity), samples(form, 400)
    edges = np.array(list(itertools.product(form.edges(), repeat=2)), np.uint64).T
    close = pool ^ noise.integers(0, 4, len(pool), np.uint64)
    a, b = np.concatenate([edges[0], pool, pool]), np.concatenate([edges[1], noise.permutation(pool), close])
    if arity == 2:
        return a, b
    cancelling = form.patterns(-form.values(a) * form.values(b))
    return np.tile(a, 2), np.tile(b, 2), np.concatenate([noise.choice(pool[:100], len(a)), cancelling])


def rounded_once(form, exact, rough, columns):
    """`rough`, on doubles, decides what fractions cannot: infinities, NaN and the sign of an exact zero."""
    values = [form.values(column) for column in columns]
    want = form.patterns(rough(*values)).tolist()
    for i, operands in enumerate(zip(*(v.tolist() for v in values))):
        try:
            result = exact(*map(Fraction, operands))
        except (ValueError, OverflowError, ZeroDivisionError):
            continue
        want[i] = form.round(result) if result else want[i]
    return want


def rough_fma(a, b, c):
    return a.astype(np.longdouble) * b + c


ARITHMETIC = {
    "fadd T %a, %b": (operator.add, np.add),
    "fsub T %a, %b": (operator.sub, np.subtract),
    "fmul T %a, %b": (operator.mul, np.multiply),
    "fdiv T %a, %b": (operator.truediv, np.divide),
    "frem T %a, %b": (lambda a, b: a - math.trunc(a / b) * b, np.fmod),
    "call T @llvm.fma(T %a, T %b, T %c)": (lambda a, b, c: a * b + c, rough_fma),
}


@every_format
@pytest.mark.parametrize("text", ARITHMETIC)
def test_arithmetic(oracle, form, text):
    columns = tuples(form, text.count("%"))
    (reference,) = run(oracle, form, text, *columns)
    assert_exactly(reference, form, rounded_once(form, *ARITHMETIC[text], columns), text, *columns)
    for way in range(4):
        (later,) = run(oracle, form, text, *columns, way=way)
        assert_all(reference.allows(later.bits, form), f"way {way}", *columns, later.bits)
    for flag, test in (("nnan", np.isnan), ("ninf", np.isinf)):
        (flagged,) = run(oracle, form, text.replace(" ", f" {flag} ", 1), *columns)
        assert_all(
            flagged.poison == np.any([test(form.values(c)) for c in (*columns, reference.bits)], 0),
            flag,
            *columns,
        )


@every_format
def test_comparisons(oracle, form):
    a, b = tuples(form, 2)
    x, y = form.values(a), form.values(b)
    unordered = np.isnan(x) | np.isnan(y)
    meanings = {"ord": ~unordered, "uno": unordered, "true": a == a, "false": a != a}
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)(x, y)
        meanings |= {"o" + name: holds & ~unordered, "u" + name: holds | unordered}
    for name, want in meanings.items():
        (column,) = run(oracle, form, f"fcmp {name} T %a, %b", a, b, result="i1")
        assert_all((column.bits == want) & (column.unknown == 0), name, a, b)


@every_format
@pytest.mark.parametrize("which", ["min", "max"])
def test_extremes(oracle, form, which):
    a, b = tuples(form, 2)
    x, y = form.values(a), form.values(b)
    first = (x < y) | ((x == y) & np.signbit(x))
    chosen = np.where(first == (which == "min"), a, b)
    nan = np.full_like(a, form.nan)
    (column,) = run(oracle, form, f"call T @llvm.{which}imum(T %a, T %b)", a, b)
    assert_exactly(column, form, np.where(np.isnan(x) | np.isnan(y), nan, chosen), which, a, b)

    number = np.where(
        np.isnan(x) & np.isnan(y), nan, np.where(np.isnan(x), b, np.where(np.isnan(y), a, chosen))
    )
    signals = np.any([np.isnan(form.values(v)) & (v & np.uint64(form.hidden // 2) == 0) for v in (a, b)], 0)
    (column,) = run(oracle, form, f"call T @llvm.{which}num(T %a, T %b)", a, b)
    for allowed in (
        number,
        np.where(signals, nan, number),
        np.where(x == y, a, number),
        np.where(x == y, b, number),
    ):
        assert_all(column.allows(allowed, form), which, a, b, allowed)
    assert_all(
        (column.unknown == 0) | signals | np.isnan(form.values(number)) | ((x == y) & (a != b)), which, a, b
    )


LIBRARY = {
    **{
        name: getattr(mpmath, name)
        for name in "acos acosh asin asinh atan atanh cos cosh erf erfc exp expm1".split()
    },
    **{name: getattr(mpmath, name) for name in "log log10 log1p sin sinh tan tanh atan2 hypot".split()},
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "log2": lambda x: mpmath.log(x, 2),
    "tgamma": mpmath.gamma,
    "lgamma": lambda x: mpmath.loggamma(x).real,
    "pow": mpmath.power,
}
EXACT_LIBRARY = "nextafter fdim fmod remainder logb fmin fmax".split()
TWO_OPERANDS = "nextafter atan2 hypot pow fdim fmod remainder fmin fmax".split()


def run_library(oracle, form, name):
    columns = tuples(form, 2) if name in TWO_OPERANDS else [samples(form, 300)]
    call = f"{form} @{c_name(name, form)}({', '.join(f'{form} %{x}' for x in 'ab'[: len(columns)])})"
    (column,) = run(oracle, form, f"call {call}", *columns, prelude=f"declare {call}")
    assert column.defined.all()
    return columns, column


@pytest.mark.parametrize("form", [FLOAT, DOUBLE], ids=str)
@pytest.mark.parametrize("name", LIBRARY)
def test_library_functions_are_right_to_the_last_place(oracle, form, name):
    columns, column = run_library(oracle, form, name)
    checked = 0
    for i in range(0, len(column.bits), len(column.bits) // 150):
        operands = [float(form.values(c[i])) for c in columns]
        if not all(0 < abs(x) < 1e4 for x in operands):
            continue
        try:
            with mpmath.workprec(120):
                exact = LIBRARY[name](*map(mpmath.mpf, operands))
        except ValueError:
            continue
        if isinstance(exact, mpmath.mpf) and 2.0**-1000 < abs(exact) < 2.0**form.bias:
            want = form.round(
                int(mpmath.sign(exact)) * Fraction(int(exact.man)) * Fraction(2) ** int(exact.exp)
            )
            assert abs(int(column.bits[i]) - want) <= (form == FLOAT), operands
            gap = np.diff(form.values([want & ~form.sign, (want & ~form.sign) + 1]))[0]
            assert 0 < column.bound[i] <= 16 * gap, operands
            checked += 1
    assert checked >= 10


@pytest.mark.parametrize("form", [FLOAT, DOUBLE], ids=str)
@pytest.mark.parametrize("name", [*LIBRARY, *EXACT_LIBRARY])
def test_the_c_library_is_within_the_bounds(oracle, form, name):
    columns, column = run_library(oracle, form, name)
    got = form.patterns(c_function(name, form, len(columns))(*map(form.values, columns)))
    got[np.isnan(form.values(got))] = form.nan
    assert_all(column.allows(got, form), name, *columns, got, column.bits, column.bound)
