"""Small changes to one line of LLVM IR, of the kinds that slips in a pass or a lowering make."""

import re

FLAGS = r"(?: (?:nuw|nsw|exact|disjoint|nneg|samesign))*"
FAMILIES = ["add sub mul", "and or xor", "shl lshr ashr", "udiv sdiv", "urem srem", "fadd fsub fmul fdiv"]
FAMILIES += ["zext sext", "uitofp sitofp"]
PREDICATES = ["eq ne", "ult ule slt", "ugt uge sgt", "slt sle", "sgt sge"]
INTRINSICS = ["umin umax smin smax", "uadd usub", "sadd ssub", "fshl fshr", "add or xor"]
NUMBER = re.compile(r"(?<!align)(?<!addrspace)[ (](-?\d+)(?=[,)>\]]|$)")
OPERAND = r"%[\w.]+|-?\d+"


def spliced(whole, start, end, part):
    return whole[:start] + part + whole[end:]


def relatives(line, before, after, families):
    for names in map(str.split, families):
        if found := re.search(f"{before}({'|'.join(names)}){after}", line):
            for name in set(names) - {found[1]}:
                yield spliced(line, found.start(1), found.end(), name)


def mutants_of_line(line):
    yield from relatives(line, " = ", f"{FLAGS}(?= )", FAMILIES)
    yield from relatives(line, f"icmp{FLAGS} ", "(?= )", PREDICATES)
    yield from relatives(line, r"@llvm\.(?:vector\.reduce\.)?", r"(?=\.)", INTRINSICS)
    for found in list(NUMBER.finditer(line))[:4]:
        value = int(found[1])
        for other in (value + 1, value - 1, value ^ 1 << abs(value).bit_length() // 2):
            yield spliced(line, *found.span(1), str(other))
    yield re.sub(r" = (add|sub|mul|shl) (?=[i<])", r" = \1 nsw ", line)
    yield re.sub(
        rf"( = (?:f?sub|shl|[al]shr|[fsu]div|icmp(?! eq| ne)) .*) ({OPERAND}), ({OPERAND})$",
        r"\1 \3, \2",
        line,
    )
    yield re.sub(r"( = select [^,]*), ([^,]*), ([^,]*)$", r"\1, \3, \2", line)
    yield re.sub(r"^\s*store .*", "", line)


def body_of(lines, function):
    first = next(i for i, line in enumerate(lines) if re.match(rf"define .*@{function}\(", line))
    return range(first + 1, lines.index("}", first))


def mutants(source, function):
    """Each mutant of one function: what changed, and the whole module."""
    lines = source.splitlines()
    for index in body_of(lines, function):
        line = lines[index].split(", !")[0]
        for changed in sorted(set(mutants_of_line(line)) - {line}):
            what = f"`{line.strip():.120}` to `{changed.strip():.120}`"
            yield what, "\n".join(spliced(lines, index, index + 1, [changed]))


def hidden_from_oracle(source, function):
    """The oracle cannot evaluate inline assembly, so with an empty piece only the machine code is checked."""
    lines = source.splitlines()
    index = next(i for i in body_of(lines, function) if lines[i].lstrip().startswith("ret "))
    return "\n".join([*lines[:index], 'call void asm sideeffect "", ""()', *lines[index:]])
