"""Buries a small kernel in live instructions, which disguise its arguments and scramble its result."""

import random
import re
from collections.abc import Callable
from typing import Any

WORD = 2**32 - 1
ODD = 0x6B  # a product next to the kernel keeps its operations from merging with the rubble's
TYPE = r"<\d+ x \w+>|\w+"
FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
MIXERS: dict[str, Callable[[int, int], int]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "xor": lambda a, b: a ^ b,
}


def lanes_and_bits(kind: str) -> tuple[int, int]:
    *lanes, scalar = kind.strip("<>").split(" x ")
    return int(lanes[0]) if lanes else 1, FLOAT_BITS.get(scalar) or int(scalar[1:])


class Rubble:
    """A chain of 32-bit values from two keys. Each feeds the next, and its value is known."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.keys = {f"key{i}": self.random.getrandbits(32) for i in range(2)}
        self.chain = [(f"%{name}", value) for name, value in self.keys.items()]
        self.lines: list[str] = []
        self.count = 0

    def write(self, text: str) -> str:
        self.count += 1
        self.lines.append(f"  %rubble{self.count} = {text}")
        return f"%rubble{self.count}"

    def grow(self, count: int) -> None:
        for _ in range(count):
            (last, a), (other, b) = self.chain[-1], self.random.choice(self.chain[-6:-1])
            name, odd = self.random.choice([*MIXERS, "mul"]), self.random.getrandbits(31) | 1
            value = MIXERS[name](a, b) if name in MIXERS else a * odd
            text = f"{name} i32 {last}, {other if name in MIXERS else odd}"
            self.chain.append((self.write(text), value & WORD))

    def cast(self, value: str, kind: str, other: str) -> str:
        return value if kind == other else self.write(f"bitcast {kind} {value} to {other}")

    def last_as(self, bits: int) -> str:
        last = self.chain[-1][0]
        return last if bits == 32 else self.write(f"{'zext' if bits > 32 else 'trunc'} i32 {last} to i{bits}")

    def scramble(self, value: str, kind: str, operations: list[str]) -> str:
        """No two values give the same result."""
        lanes, bits = lanes_and_bits(kind)
        whole = f"i{lanes * bits}"
        value = self.cast(value, kind, whole)
        for name in operations:
            self.grow(0 if name == "mul" else 2)
            value = self.write(
                f"{name} {whole} {value}, {ODD if name == 'mul' else self.last_as(lanes * bits)}"
            )
        return self.cast(value, whole, kind)

    def take(self) -> str:
        text, self.lines = "".join(line + "\n" for line in self.lines), []
        return text


def disguised(value: Any, kind: str, mask: int, steps: list[str]) -> Any:
    lanes, bits = lanes_and_bits(kind)
    raw = sum(
        int(lane, 16) << i * bits for i, lane in enumerate(value if isinstance(value, list) else [value])
    )
    for step in reversed(steps):
        raw = {"xor": raw ^ mask, "sub": raw + mask, "mul": raw * pow(ODD, -1, 2 ** (lanes * bits))}[step]
    masked = [hex(raw >> i * bits & 2**bits - 1) for i in range(lanes)]
    return masked if isinstance(value, list) else masked[0]


def bury(source: str, arguments: dict[str, Any], count: int, seed: int = 1) -> tuple[str, dict[str, Any]]:
    """The kernel among `count` or more instructions, and the arguments that then reach it as these did."""
    rubble = Rubble(seed)
    header = re.search(r"@kernel\((.*)\) \{\n(\w+:\n)?", source)
    assert header
    body, arguments = source[header.end() :], dict(arguments)
    rubble.grow(count // 3)
    for kind, name in re.findall(rf"({TYPE})(?: noalias)? %(\w+)", header[1]):
        if kind != "ptr":
            steps = rubble.random.sample([rubble.random.choice(["xor", "sub"]), "mul"], 2)
            body = re.sub(rf"%{name}(?![\w.])", rubble.scramble(f"%{name}", kind, steps), body)
            arguments[name] = disguised(arguments[name], kind, rubble.chain[-1][1], steps)
    rubble.grow(count // 3)
    result = re.search(rf"  ret ({TYPE}) (%\w+)", body) or re.search(rf"  store ({TYPE}) (%\w+)", body)
    assert result
    start = source[: header.end()].replace(header[1], header[1] + ", i32 %key0, i32 %key1") + rubble.take()
    mixers = rubble.random.choices(list(MIXERS), k=max(count - rubble.count, 0) // 3 + 1)
    value = rubble.scramble(result[2], result[1], ["mul", *mixers])
    end = rubble.take() + result[0].replace(result[2], value) + body[result.end() :]
    return start + body[: result.start()] + end, {**arguments, **{k: hex(v) for k, v in rubble.keys.items()}}
