"""Seeded kernels for the benchmarks, each with the instructions that one call runs, phis aside."""

import random

BUFFER_ELEMENTS = 1024


def mixing(length, seed, first, second):
    """`length` instructions on i32 that end in %mixed. Each is used, and none loses what came before."""
    generator, lines, kept, other = random.Random(seed), [], first, second
    for step in range(length // 2):
        operation = generator.choice(["mul", "lshr", "shl", "and", "or"])
        constant = generator.randrange(1, 16) if "sh" in operation else generator.getrandbits(31) | 1
        result = "%mixed" if step == length // 2 - 1 else f"%v{step}"
        lines.append(f"%t{step} = {operation} i32 {other}, {constant}")
        lines.append(f"{result} = {generator.choice(['add', 'sub', 'xor'])} i32 {kept}, %t{step}")
        kept, other = other, result
    return "\n".join(lines)


def straight_line(length, seed, name="f"):
    body = mixing(length, seed, "%a", "%b")
    return f"define i32 @{name}(i32 %a, i32 %b) {{\n{body}\nret i32 %mixed\n}}\n", length + 1


def buffer_loop(seed):
    """out[i] = mix(in[i], out[i - 1]); with the request's `args`."""
    source = f"""
        define void @f(ptr %out, ptr %in) {{
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]
          %last = phi i32 [1, %entry], [%mixed, %loop]
          %from = getelementptr i32, ptr %in, i32 %i
          %x = load i32, ptr %from
          {mixing(4, seed, "%x", "%last")}
          %to = getelementptr i32, ptr %out, i32 %i
          store i32 %mixed, ptr %to
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, {BUFFER_ELEMENTS}
          br i1 %more, label %loop, label %done
        done:
          ret void
        }}"""
    args = {name: {"type": "i32", "count": BUFFER_ELEMENTS, "access": name} for name in ("in", "out")}
    return source, 11 * BUFFER_ELEMENTS + 2, args


def request(source, **fields):
    return {"kernel": {"kind": "llvm", "source": source}, "timing": False, "prove": False, **fields}
