"""Asks the oracle directly, through tests/oracle/evaluate.c, and says which results an answer allows."""

import ctypes
import re
import subprocess
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

NORMAL, UNDEFINED, MEMORY, IN_DOUBT = 0, 2, 3, 7


@dataclass(frozen=True)
class Format:
    """An IEEE 754 binary format. Its numbers travel as bit patterns."""

    name: str
    bits: int
    precision: int

    def __str__(self):
        return self.name

    sign = property(lambda self: 1 << self.bits - 1)
    hidden = property(lambda self: 1 << self.precision - 1)
    infinity = property(lambda self: self.sign - self.hidden)
    nan = property(lambda self: self.infinity + self.hidden // 2)
    bias = property(lambda self: (1 << self.bits - self.precision - 1) - 1)

    def values(self, patterns):
        patterns = np.asarray(patterns, np.uint64)
        if self.name == "bfloat":
            return FLOAT.values(patterns << np.uint64(16))
        with np.errstate(invalid="ignore"):
            return patterns.astype(f"u{self.bits // 8}").view(f"f{self.bits // 8}").astype(float)

    def patterns(self, values):
        """Rounds doubles to nearest, ties to even."""
        values = np.asarray(values, float)
        with np.errstate(all="ignore"):
            if self.name != "bfloat":
                return values.astype(f"f{self.bits // 8}").view(f"u{self.bits // 8}").astype(np.uint64)
        step = np.ldexp(1.0, np.maximum(np.frexp(values)[1], 2 - self.bias) - self.precision)
        with np.errstate(all="ignore"):
            return FLOAT.patterns(np.rint(values / step) * step) >> np.uint64(16)

    def round(self, exact):
        """The pattern nearest to a Fraction or an integer, ties to even."""
        size = abs(Fraction(exact))
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - self.bias) if size else 1 - self.bias
        steps = round(size / Fraction(2) ** (exponent - self.precision + 1))
        return min((exponent + self.bias - 1) * self.hidden + steps, self.infinity) | self.sign * (exact < 0)

    def edges(self):
        one = self.bias * self.hidden
        sizes = [0, 1, 3, self.hidden - 1, self.hidden, self.hidden + 1, one - 1, one, one + 1]
        sizes += [self.infinity - 1, self.infinity, self.infinity + 1, self.nan, self.sign - 1]
        sizes += map(
            self.round, [0.5, 1.5, 2.5, 3, Fraction(1, 3), Fraction(1, 2 * self.hidden), self.hidden]
        )
        return sizes + [size | self.sign for size in sizes]


HALF, BFLOAT = Format("half", 16, 11), Format("bfloat", 16, 8)
FLOAT, DOUBLE = Format("float", 32, 24), Format("double", 64, 53)
FORMATS = {each.name: each for each in (HALF, BFLOAT, FLOAT, DOUBLE)}


def c_name(name, form):
    return name + "f" * (form == FLOAT)


def c_function(name, form, arity):
    """The C library's, over arrays of numbers."""
    function = getattr(ctypes.CDLL("libm.so.6"), c_name(name, form))
    function.restype = ctypes.c_float if form == FLOAT else ctypes.c_double
    function.argtypes = [function.restype] * arity
    return lambda *columns: np.array(list(map(function, *(column.tolist() for column in columns))))


def widths(types):
    """Of each scalar in a list of types."""
    found = re.findall(r"(?:<(\d+) x )?\b(i\d+|half|bfloat|float|double)\b", types)
    return [
        FORMATS[t].bits if t in FORMATS else int(t[1:]) for lanes, t in found for _ in range(int(lanes or 1))
    ]


@dataclass
class Column:
    """One returned scalar, for every input."""

    endings: np.ndarray
    bits: np.ndarray
    unknown: np.ndarray
    poison: np.ndarray
    bound: np.ndarray

    @property
    def defined(self):
        return (self.endings == NORMAL) & ~self.poison

    def allows(self, got, form=None):
        """For each input, whether the reference permits this result."""
        got = np.asarray(got, self.bits.dtype)
        same = (got ^ self.bits) & ~self.unknown == 0
        if form:
            want, have = form.values(self.bits), form.values(got)
            some_nan = np.isnan(want) & (
                self.unknown & np.uint64(form.sign - 1) == np.uint64(form.hidden - 1)
            )
            with np.errstate(all="ignore"):
                same = np.where(self.bound > 0, abs(have - want) <= self.bound, same)
            same &= ~some_nan | np.isnan(have)
        return same | ~self.defined


class Oracle:
    def __init__(self, build):
        self.process = subprocess.Popen(
            [build / "tests/evaluate"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def close(self):
        self.process.communicate()
        assert self.process.returncode == 0

    def read(self, count, bits=64):
        rows = [np.frombuffer(self.process.stdout.read(8 * count), np.uint64) for _ in range(0, bits, 64)]
        assert len(rows[-1]) == count, "the oracle stopped"
        return rows[0] if bits <= 64 else sum(row.astype(object) << 64 * i for i, row in enumerate(rows))

    def run(self, result, parameters, body, columns, poison=None, way=None, attributes="", prelude=""):
        """A Column for each scalar of %r. `body` has `;` between lines. With `way`, as a later stage."""
        lines = body.replace(";", "\n")
        heading = f"define {result} @f({parameters}) {attributes}"
        source = f"{prelude}\n{heading} {{\n{lines}\nret {result} %r\n}}".encode()
        count = len(columns[0])
        rows = [[way is not None, way or 0, count, len(source)]]
        for column, bits in zip(columns, widths(parameters), strict=True):
            rows += (
                [column]
                if bits <= 64
                else [[v >> low & 2**64 - 1 for v in column] for low in range(0, bits, 64)]
            )
        rows += list(poison) if poison else [np.zeros(count * len(columns))]
        header, *words = (np.asarray(row, np.uint64).tobytes() for row in rows)
        self.process.stdin.write(header + source + b"".join(words))
        self.process.stdin.flush()
        endings = self.read(count)
        return [
            Column(
                endings,
                self.read(count, bits),
                self.read(count, bits),
                self.read(count) != 0,
                self.read(count).view(float),
            )
            for bits in widths(result)
        ]


def assert_all(holds, what, *columns):
    """Shows the columns at the first input where it does not hold."""
    wrong = np.flatnonzero(~np.asarray(holds, bool))
    if len(wrong):
        at = [column[wrong[0]] for column in columns]
        shown = [
            hex(each)
            if isinstance(each, (int, np.integer))
            else each.tolist()
            if isinstance(each, np.ndarray)
            else each
            for each in at
        ]
        raise AssertionError(f"{what}: {len(wrong)} of {len(holds)} are wrong, first {shown}")
