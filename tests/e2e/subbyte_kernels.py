"""LLVM IR for each operation that the sub-byte lowering knows, for tests and benchmarks."""

BINARY = "and or xor add sub mul shl lshr ashr".split()
INTRINSICS = "umin umax smin smax uadd.sat usub.sat sadd.sat ssub.sat".split()
COMPARISONS = [f"icmp.{name}" for name in "eq ne ugt uge ult ule sgt sge slt sle".split()]
REDUCTIONS = [f"reduce.{name}" for name in "add mul and or xor umin umax smin smax".split()]


def operations(width):
    extensions = [f"{kind}.{to}" for kind in ("zext", "sext") for to in (2, 4, 8, 32) if to > width]
    truncations = [f"trunc.{to}" for to in (1, 2) if to < width] + ["narrow.8", "narrow.32"]
    return (
        BINARY + INTRINSICS + COMPARISONS + ["select", "abs", "ctpop"] + extensions + truncations + REDUCTIONS
    )


def operation(name, width, lanes):
    """The types of %a and %b, the type of %r, and the lines that compute it."""

    def vector(bits):
        return f"<{lanes} x i{bits}>"

    own = vector(width)
    kind, _, detail = name.partition(".")
    if name in BINARY:
        return own, own, f"%r = {name} {own} %a, %b"
    if kind == "icmp":
        return own, vector(1), f"%r = icmp {detail} {own} %a, %b"
    if kind == "select":
        return (
            own,
            own,
            f"%c = icmp sgt {own} %b, %a\n%r = select {vector(1)} %c, {own} %a, {own} splat (i{width} 1)",
        )
    if kind in ("zext", "sext", "trunc"):
        return own, vector(detail), f"%r = {kind} {own} %a to {vector(detail)}"
    if kind == "narrow":
        return vector(detail), own, f"%r = trunc {vector(detail)} %a to {own}"
    if kind == "reduce":
        return own, f"i{width}", f"%r = call i{width} @llvm.vector.reduce.{detail}.v{lanes}i{width}({own} %a)"
    rest = {"abs": ", i1 false", "ctpop": ""}.get(name, f", {own} %b")
    return own, own, f"%r = call {own} @llvm.{name}.v{lanes}i{width}({own} %a{rest})"


def bits_of(llvm_type):
    lanes, _, width = llvm_type.strip("<>").rpartition("i")
    return int(lanes.removesuffix(" x ") or 1) * int(width)


def by_value(name, width, lanes):
    takes, gives, lines = operation(name, width, lanes)
    return f"define {gives} @f({takes} %a, {takes} %b) {{\n{lines}\nret {gives} %r\n}}\n"


def in_memory(name, width, lanes):
    """The source of f(pa, pb, out), and its `args`."""
    takes, gives, lines = operation(name, width, lanes)
    source = f"""define void @f(ptr noalias %pa, ptr noalias %pb, ptr noalias %out) {{
        %a = load {takes}, ptr %pa, align 64
        %b = load {takes}, ptr %pb, align 64
        {lines}
        store {gives} %r, ptr %out, align 64
        ret void
    }}"""

    def buffer(llvm_type, access):
        element = llvm_type.strip("<>").split()[-1]
        return {"type": element, "count": bits_of(llvm_type) // bits_of(element), "access": access}

    return source, {"pa": buffer(takes, "in"), "pb": buffer(takes, "in"), "out": buffer(gives, "out")}


def every_pair(name, width, lanes):
    """f(first, step): lane j has the operands that first + j * step encodes. Over all inputs, each lane meets
    every pair of operands beside every pair in the next lane."""
    takes, gives, lines = operation(name, width, lanes)
    pair, pairs = f"i{2 * width}", f"<{lanes} x i32>"
    numbers = ", ".join(f"i32 {lane}" for lane in range(lanes))

    def splat(scalar):
        return f"""%{scalar}32 = zext {pair} %{scalar} to i32
        %{scalar}1 = insertelement {pairs} poison, i32 %{scalar}32, i32 0
        %{scalar}s = shufflevector {pairs} %{scalar}1, {pairs} poison, {pairs} zeroinitializer"""

    def through_memory(operand, source):
        return f"""%{operand}0 = {"bitcast" if takes == pairs else "trunc"} {pairs} %{source} to {takes}
        %p{operand} = alloca {takes}
        store {takes} %{operand}0, ptr %p{operand}
        %{operand} = load {takes}, ptr %p{operand}"""

    return f"""define {gives} @f({pair} %first, {pair} %step) {{
        {splat("first")}
        {splat("step")}
        %offsets = mul {pairs} %steps, <{numbers}>
        %low = add {pairs} %firsts, %offsets
        %high = lshr {pairs} %low, splat (i32 {width})
        {through_memory("a", "low")}
        {through_memory("b", "high")}
        {lines}
        ret {gives} %r
    }}"""
