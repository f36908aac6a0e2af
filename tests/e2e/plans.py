"""Decode plans with known values: each is made by encoding them, a lane's bit stream at a time."""

import struct
from dataclasses import dataclass

ORDER = [0, 4, 2, 6, 1, 5, 3, 7]


def bits_of(type_):
    return int(type_[1:])


def raw(values, type_):
    return b"".join((v % 2 ** bits_of(type_)).to_bytes(bits_of(type_) // 8, "little") for v in values).hex()


def signed(value, type_):
    bits = bits_of(type_)
    return value - (value >> bits - 1 << bits) if type_[0] == "i" else value


def to_float(value, type_):
    return struct.unpack("<f" if type_ == "f32" else "<d", bytes.fromhex(raw([value], type_)))[0]


def from_float(number, type_):
    return int.from_bytes(struct.pack("<f" if type_ == "f32" else "<d", number), "little")


def pack(values, type_, width):
    bits, words = bits_of(type_), []
    for first in range(0, len(values), 1024):
        block = values[first:][:1024] + [0] * 1024
        streams = [
            sum(block[128 * (row % 8) + 16 * ORDER[row // 8] + lane] << row * width for row in range(bits))
            for lane in range(1024 // bits)
        ]
        words += [stream >> k * bits for k in range(width) for stream in streams]
    return raw(words, type_)


@dataclass
class Column:
    """A plan, and its values as bit patterns. `wider` is what a wider type makes of them."""

    ops: list
    packed: str
    values: list
    type: str

    def wider(self):
        return (
            self.values if self.ops[-1]["op"] == "bitunpack" else [signed(v, self.type) for v in self.values]
        )

    def then(self, op, type_, values, /, **fields):
        values = [value % 2 ** bits_of(type_) for value in values]
        return Column([*self.ops, {"op": op, "type": type_, **fields}], self.packed, values, type_)

    def cast(self, type_):
        return Column(self.ops, self.packed, [v % 2 ** bits_of(type_) for v in self.wider()], type_)

    def plus(self, reference, type_=None):
        values = [value + reference for value in self.wider()]
        return self.then("for", type_ or self.type, values, reference=str(reference))

    def zigzag(self, type_):
        return self.then("zigzag", type_, [v >> 1 ^ -(v & 1) for v in self.cast(type_).values])

    def alp(self, type_, e, f):
        def rounded(number):
            return to_float(from_float(number, type_), type_)

        integers = [signed(v, f"i{type_[1:]}") for v in self.cast(type_).values]
        values = [
            from_float(rounded(rounded(n) * 10.0**f) * rounded(float(f"1e-{e}")), type_) for n in integers
        ]
        return self.then("alp", type_, values, e=e, f=f)

    def look_up(self, table):
        return self.then(
            "dict", table.type, [table.values[code] for code in self.values], values=table.plan()
        )

    def patched(self, patches):
        indices = sorted(patches)
        listed = {"indices": indices, "values_hex": raw([patches[i] for i in indices], self.type)}
        values = [patches.get(index, value) for index, value in enumerate(self.values)]
        return Column([*self.ops[:-1], {**self.ops[-1], "patches": listed}], self.packed, values, self.type)

    def plan(self):
        return {"type": self.type, "count": len(self.values), "ops": self.ops, "packed_hex": self.packed}

    def kernel(self, **fields):
        return {"kind": "decode", **self.plan(), **fields}


def source(op, type_, values, packed="", /, **fields):
    return Column([], packed, [], type_).then(op, type_, values, **fields)


def bitpacked(values, type_, width, offset=0):
    packed = pack([2**width - 1] * offset + values, type_, width)
    return source("bitunpack", type_, values, packed, bit_width=width, offset=offset)


def loaded(values, type_):
    return source("load", type_, values, raw(values, type_))


def sequence(count, type_, base, multiplier):
    values = [base + index * multiplier for index in range(count)]
    return source("sequence", type_, values, base=str(base), multiplier=str(multiplier))


def runs(count, ends, values, offset=0):
    column = [values.values[sum(end <= i + offset for end in ends.values[:-1])] for i in range(count)]
    return source("runend", values.type, column, ends=ends.plan(), values=values.plan(), offset=offset)
