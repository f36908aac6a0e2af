"""The oracle's integer, vector and string operations, against the Language Reference's definitions."""

import functools
import itertools
import operator
import random

import numpy as np
import pytest
from oracle_pipe import IN_DOUBT, MEMORY, NORMAL, UNDEFINED, assert_all, widths

POISON, UB = "poison", "undefined"
SMALL = [1, 2, 3, 4, 5]
LARGE = [8, 31, 32, 33, 63, 64, 65, 128, 255]


def signed(value, w):
    return value - (value >> w - 1 << w)


def view(sign):
    return signed if sign == "s" else lambda value, w: value


def limits(sign, w):
    return (-(1 << w - 1), (1 << w - 1) - 1) if sign == "s" else (0, (1 << w) - 1)


def clamp(sign, value, w):
    low, high = limits(sign, w)
    return min(max(value, low), high)


def overflows(sign, function, w, a, b):
    exact = function(view(sign)(a, w), view(sign)(b, w))
    return clamp(sign, exact, w) != exact


def wrapping(function, flags):
    signs = [flag[1] for flag in flags.split()]
    return lambda w, a, b: POISON if any(overflows(s, function, w, a, b) for s in signs) else function(a, b)


def shift_left(flags):
    def meaning(w, a, b):
        return POISON if b >= w else wrapping(lambda x, _: x << b, flags)(w, a, b)

    return meaning


def shift_right(sign, exact):
    return lambda w, a, b: POISON if b >= w or (exact and a % (1 << b)) else view(sign)(a, w) >> b


def divide(sign, remainder, exact):
    def meaning(w, a, b):
        a, b = view(sign)(a, w), view(sign)(b, w)
        if b == 0 or (b == -1 and a == limits("s", w)[0]):
            return UB
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return a - quotient * b if remainder else POISON if exact and a % b else quotient

    return meaning


def viewed(sign, function):
    return lambda w, a, b: function(view(sign)(a, w), view(sign)(b, w))


def compare(predicate, same_sign):
    test = viewed(predicate[0], getattr(operator, predicate[-2:]))
    return lambda w, a, b: POISON if same_sign and (a ^ b) >> w - 1 else test(w, a, b)


def saturate(sign, function):
    return lambda w, a, b: clamp(sign, viewed(sign, function)(w, a, b), w)


def saturating_shift(sign):
    return lambda w, a, b: POISON if b >= w else clamp(sign, view(sign)(a, w) << b, w)


def unless(is_poison, meaning):
    return lambda w, a: POISON if is_poison(w, a) else meaning(w, a)


def call(name, count, result="T", extra=""):
    return f"%r = call {result} @llvm.{name}({', '.join('T %' + x for x in 'abc'[:count])}{extra})"


def operations():
    """(result type, IR, meaning). T is the operands' type, and the meaning takes its width first."""
    for flags in ("", "nuw", "nsw", "nuw nsw"):
        for name in ("add", "sub", "mul"):
            yield "T", f"%r = {name} {flags} T %a, %b", wrapping(getattr(operator, name), flags)
        yield "T", f"%r = shl {flags} T %a, %b", shift_left(flags)
    for name, function in (("and", operator.and_), ("or", operator.or_), ("xor", operator.xor)):
        yield "T", f"%r = {name} T %a, %b", viewed("u", function)
    yield "T", "%r = or disjoint T %a, %b", lambda w, a, b: POISON if a & b else a | b
    for predicate in "eq ne ult ule ugt uge slt sle sgt sge".split():
        for flag in ("", "samesign"):
            yield "i1", f"%r = icmp {flag} {predicate} T %a, %b", compare(predicate, flag)
    for s in "us":
        for exact in ("", "exact"):
            yield "T", f"%r = {'l' if s == 'u' else 'a'}shr {exact} T %a, %b", shift_right(s, exact)
            yield "T", f"%r = {s}div {exact} T %a, %b", divide(s, False, exact)
        yield "T", f"%r = {s}rem T %a, %b", divide(s, True, False)
        yield "T", call(f"{s}min", 2), viewed(s, min)
        yield "T", call(f"{s}max", 2), viewed(s, max)
        yield "T", call(f"{s}shl.sat", 2), saturating_shift(s)
        for result in ("i2", "i70"):
            yield result, call(f"{s}cmp", 2, result), viewed(s, lambda a, b: (a > b) - (a < b))
        for name in ("add", "sub", "mul"):
            function = getattr(operator, name)
            pair = (
                call(f"{s}{name}.with.overflow", 2, "{T, i1}").replace("%r", "%p")
                + "; %r = extractvalue {T, i1} %p, "
            )
            yield "T", pair + "0", viewed(s, function)
            yield "i1", pair + "1", functools.partial(overflows, s, function)
            if name != "mul":
                yield "T", call(f"{s}{name}.sat", 2), saturate(s, function)
    yield "T", call("fshl", 3), lambda w, a, b, c: (a << w | b) << c % w >> w
    yield "T", call("fshr", 3), lambda w, a, b, c: (a << w | b) >> c % w
    yield "T", call("ctpop", 1), lambda w, a: bin(a).count("1")
    yield "T", call("bitreverse", 1), lambda w, a: int(f"{a:0{w}b}"[::-1], 2)
    for name, meaning, is_poison in (
        ("abs", lambda w, a: abs(signed(a, w)), lambda w, a: a == 1 << w - 1),
        ("ctlz", lambda w, a: w - a.bit_length(), lambda w, a: a == 0),
        ("cttz", lambda w, a: w - len(f"{a:0{w}b}".rstrip("0")), lambda w, a: a == 0),
    ):
        yield "T", call(name, 1, extra=", i1 false"), meaning
        yield "T", call(name, 1, extra=", i1 true"), unless(is_poison, meaning)


def casts(w):
    for to in SMALL + LARGE:
        if to > w:
            yield f"i{to}", f"%r = zext T %a to i{to}", lambda w, a: a
            yield f"i{to}", f"%r = zext nneg T %a to i{to}", lambda w, a: POISON if signed(a, w) < 0 else a
            yield f"i{to}", f"%r = sext T %a to i{to}", lambda w, a: signed(a, w)
        for flags in ("", "nuw", "nsw", "nuw nsw") if to < w else ():
            yield f"i{to}", f"%r = trunc {flags} T %a to i{to}", lambda w, a, to=to, flags=flags: (
                POISON
                if any(clamp(f[1], view(f[1])(a, w), to) != view(f[1])(a, w) for f in flags.split())
                else a
            )
    if w % 16 == 0:
        yield "T", call("bswap", 1), lambda w, a: int.from_bytes(a.to_bytes(w // 8, "big"), "little")
    for low, high in ((1, 0), (0, 1), (-3, 2), (3, -3)) if w > 2 else ():
        text = f"%r = call range(T {low}, {high}) T @llvm.umax(T %a, T %a)"
        yield "T", text, lambda w, a, low=low, high=high: a if (a - low) % 2**w < (
            high - low
        ) % 2**w else POISON


@pytest.fixture(scope="module")
def rows(llvm):
    """The operations at a width, as (result type, parameters, IR, meaning). LLVM 19 has no samesign."""

    def at(w):
        for result, body, meaning in (*operations(), *casts(w)):
            parameters = ", ".join(f"i{w} %{x}" for x in "abc" if f"%{x}" in body)
            if llvm > 19 or "samesign" not in body:
                yield result.replace("T", f"i{w}"), parameters, body.replace("T", f"i{w}"), meaning

    return at


def interesting(w):
    if w in SMALL:
        return list(range(1 << w))
    half, noise = 1 << w // 2, random.Random(w)
    values = [0, 1, 2, 3, w - 1, w, half - 1, half, 2 * half, 1 << w - 2, (1 << w - 1) - 1, 1 << w - 1]
    values += [noise.getrandbits(w), noise.getrandbits(w - w // 2), 1 << 64, 1 << 32]
    return sorted({sign * value % (1 << w) for value in values for sign in (1, -1)})


def outcomes(column):
    assert not column.unknown[column.defined].any()
    rows = zip(column.endings.tolist(), column.poison.tolist(), column.bits.tolist())
    return [{NORMAL: POISON if poison else bits, UNDEFINED: UB}[ending] for ending, poison, bits in rows]


def expected(meaning, w, result, inputs):
    modulus = 1 << widths(result)[0]
    return [e if isinstance(e, str) else e % modulus for e in (meaning(w, *each) for each in inputs)]


def assert_same(got, want, what, inputs):
    assert_all(list(map(operator.eq, got, want)), what, inputs, got, want)


@pytest.mark.parametrize("w", SMALL + LARGE)
def test_values(oracle, rows, w):
    for result, parameters, body, meaning in rows(w):
        inputs = list(itertools.product(interesting(w), repeat=parameters.count("%")))
        want = expected(meaning, w, result, inputs)
        for way in (None, 1) if w < 4 else (None,):
            (column,) = oracle.run(result, parameters, body, list(zip(*inputs)), way=way)
            assert_same(outcomes(column), want, body, inputs)


@pytest.mark.parametrize("w", [1, 3, 32, 64, 65])
def test_constant_operands(oracle, rows, w):
    """The builder folds and simplifies these, and they run through loops of their own."""
    values, noise = interesting(w), random.Random(w)
    for result, parameters, body, meaning in rows(w):
        count = parameters.count("%")
        for constant, fixed in itertools.product(
            {0, 1, 2**w - 1, noise.choice(values)}, [*"abc"[:count], "abc"]
        ):
            inputs = [[constant if x in fixed else value for x in "abc"[:count]] for value in values]
            text = functools.reduce(lambda text, x: text.replace(f"%{x}", str(constant)), fixed, body)
            (column,) = oracle.run(result, parameters, text, list(zip(*inputs)))
            assert_same(outcomes(column), expected(meaning, w, result, inputs), text, inputs)


@pytest.mark.parametrize("w", [2, 65])
def test_poison_operands(oracle, rows, w):
    for result, parameters, body, _ in rows(w):
        count = parameters.count("%")
        inputs = list(itertools.product([0, 1, 2**w - 1], repeat=count))
        for which in range(count):
            flags = [[i == which] * len(inputs) for i in range(count)]
            divisors = [0, 2**w - 1] if "= s" in body else [0]
            divides = "div" in body or "rem" in body
            want = [UB if divides and (which == 1 or each[1] in divisors) else POISON for each in inputs]
            (column,) = oracle.run(result, parameters, body, list(zip(*inputs)), poison=flags)
            assert_same(outcomes(column), want, body, inputs)


def partly_open(w, noise):
    """(bits, mask, every value that they stand for)"""
    if w in SMALL:
        pairs = [(bits, mask) for mask in range(1 << w) for bits in range(1 << w) if not bits & mask]
    else:
        masks = [0, 1, 1 << w - 1, 1 << w // 2 | 2]
        pairs = [(bits & ~mask, mask) for mask in masks for bits in noise.sample(interesting(w), 4)]
    for bits, mask in pairs:
        ones = [(0, 1 << i) for i in range(w) if mask >> i & 1]
        yield bits, mask, [bits + sum(choice) for choice in itertools.product(*ones)]


def with_open_bits(w, names, body):
    """Parameters and IR in which the bits of %a under the mask %ma are unspecified, and so on."""
    parameters = ", ".join(f"i{w} %k{x}, i{w} %m{x}" for x in names)
    lines = [
        f"%f{x} = freeze i{w} poison; %o{x} = and i{w} %f{x}, %m{x}; %{x} = xor i{w} %k{x}, %o{x}"
        for x in names
    ]
    return parameters, ";".join([*lines, body])


@pytest.mark.parametrize("w", [1, 2, 3, 65])
def test_every_choice_of_unspecified_bits_is_allowed(oracle, rows, w):
    operands = list(partly_open(w, random.Random(w)))
    select = (
        f"%t = trunc i{w} %c to i1; %r = select i1 %t, i{w} %a, i{w} %b",
        lambda w, a, b, c: a if c & 1 else b,
    )
    for result, parameters, body, meaning in [*rows(w), *[(f"i{w}", "%%%", *select)] * (w > 1)]:
        names = "abc"[: parameters.count("%")]
        inputs = list(itertools.product(operands, repeat=len(names)))
        columns = [[each[i][part] for each in inputs] for i in range(len(names)) for part in (0, 1)]
        (column,) = oracle.run(result, *with_open_bits(w, names, body), columns)
        for i, each in enumerate(inputs):
            possible = set(expected(meaning, w, result, itertools.product(*(x[2] for x in each))))
            where = body, [x[:2] for x in each], possible
            if column.endings[i] != NORMAL:
                assert column.endings[i] == IN_DOUBT or UB in possible, where
            elif column.poison[i]:
                assert UB not in possible, where
            else:
                bits, unknown = int(column.bits[i]), int(column.unknown[i])
                assert all(not isinstance(p, str) and not (p ^ bits) & ~unknown for p in possible), where
            assert any(x[1] for x in each) or not (column.unknown[i] and column.defined[i]), where


def reduction(function, sign="u"):
    return lambda a, b, i: [
        POISON if POISON in a else functools.reduce(function, [view(sign)(x, 3) for x in a])
    ]


def regrouped(lanes, width):
    """Lane 0 has the lowest bits."""
    bits = [POISON if lane == POISON else lane >> i & 1 for lane in lanes for i in range(3)]
    groups = [bits[i:][:width] for i in range(0, len(bits), width)]
    return [POISON if POISON in group else sum(bit << i for i, bit in enumerate(group)) for group in groups]


def first_set(a, b, i):
    return [next((POISON if x == POISON else n for n, x in enumerate(a) if x != 0), 4)]


V = "<4 x i3>"
REDUCTIONS = dict(
    add=operator.add, mul=operator.mul, xor=operator.xor, umin=min, umax=max, smin=min, smax=max
)
VECTOR_OPERATIONS = [
    *[
        ("i3", f"call i3 @llvm.vector.reduce.{name}({V} %a)", reduction(function, name[0]))
        for name, function in {**REDUCTIONS, "and": operator.and_, "or": operator.or_}.items()
    ],
    ("i3", f"extractelement {V} %a, i3 %i", lambda a, b, i: [a[i] if i in range(4) else POISON]),
    (
        V,
        f"insertelement {V} %a, i3 5, i3 %i",
        lambda a, b, i: [*a[:i], 5, *a[i:][1:]] if i in range(4) else [POISON] * 4,
    ),
    (V, f"insertelement {V} %a, i3 5, i64 4", lambda a, b, i: [POISON] * 4),
    (
        "<3 x i3>",
        f"shufflevector {V} %a, {V} %b, <3 x i32> <i32 7, i32 poison, i32 1>",
        lambda a, b, i: [b[3], POISON, a[1]],
    ),
    (
        V,
        f"select <4 x i1> <i1 1, i1 0, i1 poison, i1 1>, {V} %a, {V} %b",
        lambda a, b, i: [a[0], b[1], POISON, a[3]],
    ),
    ("i12", f"bitcast {V} %a to i12", lambda a, b, i: regrouped(a, 12)),
    ("<3 x i4>", f"bitcast {V} %a to <3 x i4>", lambda a, b, i: regrouped(a, 4)),
    ("<6 x i2>", f"bitcast {V} %a to <6 x i2>", lambda a, b, i: regrouped(a, 2)),
    (V, f"call {V} @llvm.vector.reverse({V} %a)", lambda a, b, i: a[::-1]),
    (V, f"call {V} @llvm.vector.splice.v4i3({V} %a, {V} %b, i32 1)", lambda a, b, i: a[1:] + b[:1]),
    (V, f"call {V} @llvm.vector.splice.v4i3({V} %a, {V} %b, i32 -1)", lambda a, b, i: a[3:] + b[:3]),
    ("<2 x i3>", f"call <2 x i3> @llvm.vector.extract({V} %a, i64 2)", lambda a, b, i: a[2:]),
    (
        V,
        f"call {V} @llvm.vector.insert({V} %a, <2 x i3> <i3 1, i3 2>, i64 2)",
        lambda a, b, i: [*a[:2], 1, 2],
    ),
    (
        "<8 x i3>",
        f"call <8 x i3> @llvm.vector.interleave2.v8i3({V} %a, {V} %b)",
        lambda a, b, i: sum(zip(a, b), ()),
    ),
    (
        "{<2 x i3>, <2 x i3>}",
        f"call {{<2 x i3>, <2 x i3>}} @llvm.vector.deinterleave2.v4i3({V} %a)",
        lambda a, b, i: a[::2] + a[1::2],
    ),
    (
        "<4 x i1>",
        "call <4 x i1> @llvm.get.active.lane.mask(i3 %i, i3 3)",
        lambda a, b, i: [i if i == POISON else i + n < 3 for n in range(4)],
    ),
    ("i8", f"call i8 @llvm.experimental.cttz.elts({V} %a, i1 false)", first_set),
]


@pytest.mark.parametrize(
    "result, text, meaning", VECTOR_OPERATIONS, ids=[row[1] for row in VECTOR_OPERATIONS]
)
def test_vectors(oracle, result, text, meaning):
    noise = random.Random(0)
    inputs = [noise.choices([0, 0, *range(8), POISON], k=9) for _ in range(500)]
    columns = [[0 if x == POISON else x for x in column] for column in zip(*inputs)]
    flags = [[x == POISON for x in column] for column in zip(*inputs)]
    got = oracle.run(result, f"{V} %a, {V} %b, i3 %i", f"%r = {text}", columns, poison=flags)
    modulus = 1 << widths(result)[0]
    want = [tuple(x if x == POISON else x % modulus for x in meaning(e[:4], e[4:8], e[8])) for e in inputs]
    assert_same(list(zip(*map(outcomes, got))), want, text, inputs)


def string(data, most=None):
    """Up to the first zero, or `most` bytes. Running off the end is a ValueError."""
    return data[: data.index(0)] if most is None or most > len(data) else data[:most].split(b"\0")[0]


def first(data, count):
    if count > len(data):
        raise ValueError
    return data[:count]


def order(a, b, count, stops):
    for i in range(count):
        x, y = first(a, i + 1)[i], first(b, i + 1)[i]
        if x != y or (stops and x == 0):
            return (x > y) - (x < y)
    return 0


def put(target, at, data, returned):
    first(target, at + len(data))
    target[at : at + len(data)] = data  # noqa: E203
    return returned


def span(a, b, inside):
    members = string(b)
    return [x != 0 and (x in members) == inside for x in a].index(False)


def find_in_string(a, b, c, n):
    return a.index(c) if c in a.split(b"\0")[0] else (string(a) + b"\0").find(c)


# A pointer is given as its offset in %a, and null as -1.
STRING_FUNCTIONS = {
    "i64 @strlen(ptr %a)": lambda a, b, c, n: len(string(a)),
    "i64 @strnlen(ptr %a, i64 %n)": lambda a, b, c, n: len(string(a, n)),
    "ptr @memchr(ptr %a, i32 %c, i64 %n)": lambda a, b, c, n: a.index(c) if n > 4 else a[:n].find(c),
    "ptr @memrchr(ptr %a, i32 %c, i64 %n)": lambda a, b, c, n: first(a, n).rfind(c),
    "ptr @strchr(ptr %a, i32 %c)": find_in_string,
    "ptr @strrchr(ptr %a, i32 %c)": lambda a, b, c, n: (string(a) + b"\0").rfind(c),
    "i32 @strcmp(ptr %a, ptr %b)": lambda a, b, c, n: order(a, b, 9, True),
    "i32 @strncmp(ptr %a, ptr %b, i64 %n)": lambda a, b, c, n: order(a, b, n, True),
    "i32 @memcmp(ptr %a, ptr %b, i64 %n)": lambda a, b, c, n: order(first(a, n), first(b, n), n, False),
    "ptr @strcpy(ptr %a, ptr %b)": lambda a, b, c, n: put(a, 0, string(b) + b"\0", 0),
    "ptr @stpcpy(ptr %a, ptr %b)": lambda a, b, c, n: put(a, 0, string(b) + b"\0", len(string(b))),
    "ptr @strcat(ptr %a, ptr %b)": lambda a, b, c, n: put(a, len(string(a)), string(b) + b"\0", 0),
    "ptr @strncpy(ptr %a, ptr %b, i64 %n)": lambda a, b, c, n: put(a, 0, string(b, n).ljust(n, b"\0"), 0),
    "ptr @strncat(ptr %a, ptr %b, i64 %n)": lambda a, b, c, n: put(
        a, len(string(a)), string(b, n) + b"\0", 0
    ),
    "ptr @strstr(ptr %a, ptr %b)": lambda a, b, c, n: string(a).find(string(b)),
    "i64 @strspn(ptr %a, ptr %b)": lambda a, b, c, n: span(a, b, True),
    "i64 @strcspn(ptr %a, ptr %b)": lambda a, b, c, n: span(a, b, False),
    "ptr @strpbrk(ptr %a, ptr %b)": lambda a, b, c, n: i if a[i := span(a, b, False)] else -1,
    "ptr @memcpy(ptr %a, ptr %b, i64 %n)": lambda a, b, c, n: put(a, 0, first(b, n), 0),
    "ptr @memmove(ptr %a, ptr %a1, i64 %n)": lambda a, b, c, n: put(a, 0, first(a[1:], n), 0),
    "ptr @mempcpy(ptr %a, ptr %b, i64 %n)": lambda a, b, c, n: put(a, 0, first(b, n), n),
    "ptr @memset(ptr %a, i32 %c, i64 %n)": lambda a, b, c, n: put(a, 0, bytes([c] * n), 0),
}
AS_NUMBER = {
    "i64": "%v = add i64 %got, 0",
    "i32": "%p = icmp sgt i32 %got, 0; %m = icmp slt i32 %got, 0; %z = zext i1 %p to i64;"
    "%v = select i1 %m, i64 -1, i64 %z",
    "ptr": "%p = ptrtoint ptr %got to i64; %q = ptrtoint ptr %a to i64; %d = sub i64 %p, %q;"
    "%z = icmp eq ptr %got, null; %v = select i1 %z, i64 -1, i64 %d",
}


@pytest.mark.parametrize("text", STRING_FUNCTIONS)
def test_string_functions(oracle, text):
    noise = random.Random(0)
    texts = [bytes(each) for each in itertools.product(b"\0a\xe9", repeat=4)]
    inputs = [
        (a, b, noise.choice([0, 0x61, 0x1E9, 0xFFFFFFE9]), noise.randrange(6)) for a in texts for b in texts
    ]
    body = f"""%a = alloca i32; %b = alloca i32; store i32 %x, ptr %a; store i32 %y, ptr %b
        %a1 = getelementptr i8, ptr %a, i64 1; %got = call {text}
        {AS_NUMBER[text[:3]]}; %after = load i32, ptr %a
        %s = insertvalue {{i64, i32}} poison, i64 %v, 0; %r = insertvalue {{i64, i32}} %s, i32 %after, 1"""
    columns = [
        [int.from_bytes(v, "little") if i < 2 else v for v in column] for i, column in enumerate(zip(*inputs))
    ]
    value, after = oracle.run(
        "{i64, i32}", "i32 %x, i32 %y, i32 %c, i64 %n", body, columns, prelude=f"declare {text}"
    )

    def meaning(a, b, c, n):
        try:
            return STRING_FUNCTIONS[text](a := bytearray(a), b, c % 256, n), int.from_bytes(a, "little")
        except ValueError:
            return UB

    assert not (value.unknown | after.unknown | value.poison | after.poison)[value.endings == NORMAL].any()
    rows = zip(value.endings.tolist(), value.bits.view(np.int64).tolist(), after.bits.tolist())
    got = [{NORMAL: (number, data), MEMORY: UB, UNDEFINED: UB}[ending] for ending, number, data in rows]
    assert_same(got, [meaning(*each) for each in inputs], text, inputs)
