"""For each limit, a request that takes a given amount of it."""

import json

from kernels import alone, buffer

QUICK = {"trials": 256, "seed": "1"}


def source_bytes(size):
    """Many small functions, as a compiler leaves them."""
    request = alone("i8 @(i8 %a)", "ret i8 %a", **QUICK)
    other = "define i32 @f{:07}(i32 %a) {{\n  %b = mul i32 %a, %a\n  %c = xor i32 %b, 5\n  ret i32 %c\n}}\n"
    count = (size - len(request["kernel"]["source"])) // len(other.format(0))
    source = request["kernel"]["source"] + "".join(other.format(number) for number in range(count))
    request["kernel"]["source"] = source.ljust(size)
    return request


def body_bytes(size):
    """The buffer of one case."""
    count = size // 2 - 512
    request = last_byte(count, trials=0, cases=[{"args": {"p": {"hex": "5a" * count}}}])
    return json.dumps(request).ljust(size)


def lanes(count):
    vector = f"<{count} x i32>"
    return alone(
        f"{vector} @({vector} %a, {vector} %b)", f"%r = add {vector} %a, %b; ret {vector} %r", **QUICK
    )


def integer_bits(bits):
    return alone(f"i{bits} @(i{bits} %a, i{bits} %b)", f"%r = add i{bits} %a, %b; ret i{bits} %r", **QUICK)


def global_bytes(size):
    body = f"%j = urem i64 %i, {size}; %p = getelementptr i8, ptr @g, i64 %j"
    body += "; %r = load volatile i8, ptr %p; store volatile i8 1, ptr %p; ret i8 %r"
    return alone("i8 @(i64 %i)", body, f"@g = internal global [{size} x i8] zeroinitializer", **QUICK)


def artifact_bytes(size):
    """An object file of just under that size."""
    filling = f'module asm ".pushsection .rodata\\0A.fill {size - 2048}, 1, 7\\0A.popsection"'
    return alone("i8 @(i8 %a)", "ret i8 %a", filling, **QUICK)


def call_depth(depth):
    body = (
        "%c = icmp eq i32 %n, 0; br i1 %c, label %z, label %r; z:; ret i32 %a; r:; %m = sub i32 %n, 1"
        "; %b = call i32 @tgt(i32 %m, i32 %a); %d = udiv i32 %b, 3; %e = xor i32 %d, %a; ret i32 %e"
    )
    return alone("i32 @(i32 %n, i32 %a)", body, args={"n": {"values": [depth]}}, **QUICK)


def last_byte(count, **fields):
    body = f"%q = getelementptr i8, ptr %p, i64 {count - 1}; %r = load i8, ptr %q; ret i8 %r"
    return alone("i8 @(ptr %p)", body, args={"p": buffer("i8", count)}, **fields)


def buffer_bytes(size):
    return last_byte(size, trials=2, seed="1")


# The design's defaults.
LIMITS = {
    source_bytes: 4 << 20,
    body_bytes: 32 << 20,
    lanes: 4096,
    integer_bits: 4096,
    global_bytes: 16 << 20,
    artifact_bytes: 16 << 20,
    call_depth: 1024,
    buffer_bytes: 1 << 30,
}
