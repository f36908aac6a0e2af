"""The rotate_reduce, matvec and matmul kinds: their answers against Python's, costs and refusals."""

import functools
import operator
import random
import re
import struct
import subprocess

import pytest
from test_maps import EVERYWHERE, REQUEST, packed, passing, results, signed

PRIME = 2**61 - 1
TYPES = [("i1", 0), ("i5", 0), ("u8", 0), ("i16", 0), ("i24", 0), ("i32", 0), ("i61", 0), ("i64", 0)]
TYPES += [
    ("i12", 3329),
    ("u8", 256),
    ("i32", 2**30 - 35),
    ("i32", 2**32 - 5),
    ("i64", 65537),
    ("i64", PRIME),
]
OPERATIONS = {
    "add": operator.add,
    "mul": operator.mul,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def rotate_reduce(slots, steps, **more):
    return {"kind": "rotate_reduce", "type": "i32", "slots": slots, "steps": steps, **more}


def matvec(rows, cols, **more):
    return {"kind": "matvec", "type": "i32", "rows": rows, "cols": cols, **more}


def matmul(rows, inner, cols, **more):
    return {"kind": "matmul", "type": "i32", "rows": rows, "inner": inner, "cols": cols, **more}


def all_but(count, *kept):
    return sorted(set(range(count)) - {step % count for step in kept})


def some_zeros(generator, count):
    share = generator.choice([0, 0.3, 0.8])
    return [step for step in range(count) if generator.random() < share]


def draw_log_step(generator, kernel, draw):
    slots = generator.choice([1, 2, 7, 16, 33, 100])
    steps, period = generator.randint(1, slots), generator.randint(1, slots)
    op = generator.choice(["add", "mul"] if "modulus" in kernel else list(OPERATIONS))
    kernel.update(kind="rotate_reduce", slots=slots, steps=steps, period=period, op=op)
    v = draw(slots)
    if kernel["type"][0] == "i" and "modulus" not in kernel:
        v = [signed(value, int(kernel["type"][1:])) for value in v]
    terms = [[v[(s + d * period) % slots] for d in range(steps)] for s in range(slots)]
    return {"v": v}, [functools.reduce(OPERATIONS[op], row) for row in terms]


def draw_baby_giant(generator, kernel, draw):
    slots = generator.choice([1, 5, 16, 30, 97])
    steps, period = generator.choice([slots, generator.randint(1, slots)]), generator.randint(
        1, min(slots, 4)
    )
    zeros = some_zeros(generator, steps)
    kernel.update(
        kind="rotate_reduce", slots=slots, steps=steps, period=period, plaintexts=True, zero_diagonals=zeros
    )
    v, p = draw(slots), [[0] * slots if d in zeros else draw(slots) for d in range(steps)]
    out = [sum(p[d][s] * v[(s + d * period) % slots] for d in range(steps)) for s in range(slots)]
    return {"v": v, "p": sum(p, [])}, out


def draw_matvec(generator, kernel, draw):
    shapes = [
        (1, 9, 1),
        (6, 6, 6),
        (3, 21, 3),
        (12, 4, 4),
        (5, 11, 8),
        (13, 3, 4),
        (70, 70, 70),
        (66, 67, 128),
    ]
    rows, cols, diagonals = generator.choice(shapes)
    zeros = some_zeros(generator, diagonals)
    kernel.update(kind="matvec", rows=rows, cols=cols, zero_diagonals=zeros)
    a = [
        [0 if (c - r) % diagonals in zeros else value for c, value in enumerate(draw(cols))]
        for r in range(rows)
    ]
    x = draw(cols)
    return {"a": sum(a, []), "x": x}, [sum(map(operator.mul, row, x)) for row in a]


def draw_matmul(generator, kernel, draw):
    h, m, n, p = generator.choice(
        [(1, 2, 3, 5), (1, 4, 9, 1), (1, 7, 10, 9), (3, 2, 7, 5), (1, 1, 1, 1), (2, 5, 11, 3)]
    )
    slots = generator.choice([h * m * n * p, h * (m * n + n * p + m * p)])
    kernel.update(
        kind="matmul", batch=h, rows=m, inner=n, cols=p, slots=slots, plaintexts=generator.random() < 0.3
    )
    a, b = draw(h * m * n), draw(h * n * p)
    places = [(z, i, j) for z in range(h) for i in range(m) for j in range(p)]
    return {"a": a, "b": b}, [
        sum(a[(z * m + i) * n + k] * b[(z * n + k) * p + j] for k in range(n)) for z, i, j in places
    ]


DRAWS = [draw_log_step, draw_baby_giant, draw_matvec, draw_matmul]


def drawn(seed, type_name, modulus):
    """A kernel, a case for it, and the output that the definition gives."""
    generator, bits = random.Random(seed), int(type_name[1:])
    kernel, size = {"type": type_name, **({"modulus": str(modulus)} if modulus else {})}, modulus or 2**bits
    args, out = DRAWS[seed % len(DRAWS)](
        generator, kernel, lambda n: [generator.randrange(size) for _ in range(n)]
    )
    case = {"args": {name: packed(values, bits) for name, values in args.items()}}
    return kernel, case, packed([value % size for value in out], bits)


@pytest.mark.parametrize("seed", range(len(DRAWS) * len(TYPES)))
def test_rolled_and_unrolled_give_what_the_definition_does(service, seed):
    kernel, case, out = drawn(seed, *TYPES[seed // len(DRAWS)])
    targets, costs = ["cpu", EVERYWHERE[1 + seed % 3 % 2]], []
    for unroll in (False, True):
        for result in passing(service, {**kernel, "unroll": unroll}, targets=targets, cases=[case], trials=4):
            assert result["cases"][0]["outputs"] == {"out": out}
        costs.append(result["info"])
    for same in ("rotation_keys", "multiplicative_depth"):
        assert costs[0][same] == costs[1][same]
    assert len(costs[1]["rotation_keys"]) <= costs[1]["rotations"] <= costs[0]["rotations"]


def executed_shifts(llvm, ir, kind, parameters):
    """Runs the code that Assay wrote, with each rotation of a ciphertext printing its shift."""
    trace = r"\g<0>\n  call void (ptr, ...) @printf(ptr @format, i64 \1)"
    buffers = "".join(f"@b{i} = global [65536 x i64] zeroinitializer\n" for i in range(parameters))
    program = f"""{re.sub(r"%rotation[0-9]* = add i64 [^,]+, (.+)", trace, ir)}{buffers}
        @format = constant [5 x i8] c"%ld\\0A\\00"
        declare void @printf(ptr, ...)
        define i32 @main() {{
          call void @{kind}({", ".join(f"ptr @b{i}" for i in range(parameters))})
          ret i32 0
        }}"""
    printed = subprocess.run(
        [f"lli-{llvm}", "-O0"], input=program, text=True, capture_output=True, check=True
    )
    return sorted({int(line) for line in printed.stdout.split()} - {0})


# These types take a matvec's products singly, so that each has a shift of its own in the trace.
@pytest.mark.parametrize("seed", range(100, 124))
def test_the_reported_keys_are_the_shifts_that_run(service, llvm, seed):
    kernel, case, _ = drawn(seed, *[("i24", 0), ("i64", PRIME), ("i61", 0)][seed % 3])
    for unroll in (False, True):
        job = service.check(
            {"kernel": {**kernel, "unroll": unroll}, "trials": 1, "passes": "", "timing": False}
        )
        ir = service.artifact(job, "cpu", "lowered.ll").decode()
        assert job["results"][0]["info"]["rotation_keys"] == executed_shifts(
            llvm, ir, kernel["kind"], len(case["args"]) + 1
        )


def cost(service, kernel):
    return results(service, kernel, trials=0, passes="")[0]["info"]


# The counts in HEIR's tests, which include the giant step by zero.
@pytest.mark.parametrize(
    "kernel, count",
    [
        *(
            (matvec(n, n), count)
            for n, count in [(2, 2), (4, 3), (256, 31), (512, 45), (1024, 63), (4096, 127)]
        ),
        (matvec(100, 100), 19),
        (matvec(4, 8), 4),
        (matvec(8, 4), 5),
        (matmul(123, 124, 125), 146),
        (matmul(11, 124, 5, batch=3), 146),
        (matmul(123, 124, 125, plaintexts=True), 22),
    ],
)
def test_no_kernel_rotates_more_than_heirs(service, kernel, count):
    for unroll in (False, True):
        info = cost(service, {**kernel, "unroll": unroll})
        assert 0 < info["rotations"] <= info["rotations_with_zero_shifts"] <= count


WINDOW = [32 * row + col for row in (-1, 0, 1) for col in (-1, 0, 1)]


@pytest.mark.parametrize(
    "kernel, keys, rotations, depth",
    [
        (rotate_reduce(8, 8), [1, 2, 4], 3, 0),
        (rotate_reduce(8, 4, period=2), [2, 4], 2, 0),
        (rotate_reduce(8, 6), [1, 3], 3, 0),
        (rotate_reduce(8, 4, period=4), [4], 1, 0),
        (rotate_reduce(16, 7, op="mul"), [1, 3], 4, 4),
        (rotate_reduce(8, 5, plaintexts=True), [1, 2, 3], 3, 1),
        (rotate_reduce(8, 2, plaintexts=True, zero_diagonals=[0, 1]), [], 0, 0),
        (rotate_reduce(16, 16, plaintexts=True, zero_diagonals=all_but(16, -1, 0, 1)), [1, 15], 2, 1),
        (matvec(1024, 1024, zero_diagonals=all_but(1024, *WINDOW)), [1, 32, 992, 1023], 4, 1),
    ],
)
@pytest.mark.parametrize("unroll", [False, True])
def test_costs_worked_out_by_hand(service, kernel, keys, rotations, depth, unroll):
    info = cost(service, {**kernel, "unroll": unroll})
    assert (info["rotation_keys"], info["rotations"], info["multiplicative_depth"]) == (
        keys,
        rotations,
        depth,
    )


def test_only_the_unrolled_form_has_constant_shifts(service):
    for unroll in (False, True):
        job = service.check({"kernel": matvec(9, 27, unroll=unroll), "trials": 0})
        shifts = re.findall(
            r"%rotation\d* = add i64 [^,]+, (.+)", service.artifact(job, "cpu", "lowered.ll").decode()
        )
        assert shifts and all(shift.isdigit() for shift in shifts) == unroll


@pytest.mark.parametrize(
    "kernel",
    [
        rotate_reduce(12, 7, type="f32"),
        rotate_reduce(12, 5, type="f64", op="mul", unroll=False),
        rotate_reduce(9, 6, type="f16", op="min"),
        rotate_reduce(8, 8, type="bf16", plaintexts=True, zero_diagonals=[1, 2, 6]),
        matvec(5, 11, type="f32", unroll=False, zero_diagonals=[3]),
        matmul(2, 3, 5, type="f64"),
    ],
)
def test_floats_pass_under_the_regrouping_bound(service, llvm, kernel):
    if llvm == 19 and kernel.get("op") == "min":
        pytest.skip("with AVX-512 its back end gets llvm.minimum.v8f16(-0, NaN) wrong")
    for result in passing(service, kernel, targets=EVERYWHERE, trials=300):
        assert result["bound"] == "exact" if kernel.get("op") == "min" else "regrouping" in result["bound"]


@pytest.mark.parametrize(
    "kernel",
    [
        matvec(16, 64, slots=128),
        matvec(64, 16, type="f32"),
        matvec(144, 144, type="u8"),
        matvec(15, 30, modulus=65537),
    ],
)
def test_a_dense_row_may_start_at_its_first_column(service, kernel):
    passing(service, {**kernel, "unroll": False}, trials=4)


def test_a_float_matvec_gives_the_product(service):
    [result] = passing(
        service, matvec(2, 4, type="f32"), cases=[{"args": {"a": [*range(1, 9)], "x": [1, 2, 3, 4]}}]
    )
    assert result["cases"][0]["outputs"] == {"out": {"hex": struct.pack("<2f", 30, 70).hex()}}


@pytest.mark.parametrize("more", [{"type": "i64"}, {"modulus": 65537}, {"type": "f32", "unroll": False}])
def test_long_plaintexts_are_taken_one_after_another(service, more):
    passing(
        service, rotate_reduce(301, 70, period=3, plaintexts=True, zero_diagonals=[0, 9], **more), trials=16
    )


@pytest.mark.parametrize("seed", range(len(DRAWS)))
def test_each_kind_compiles_for_nvidia(service, seed):
    kernel = drawn(seed, "i64", PRIME)[0]
    job = service.check({"kernel": kernel, "targets": ["nvptx:sm_90"], "trials": 4, "timing": False})
    [result] = job["results"]
    assert result["verdict"] in ("pass", "unsupported") and "unchecked" not in result
    assert f".entry {kernel['kind']}(" in service.artifact(job, "nvptx:sm_90", "kernel.s").decode()


def test_scratch_too_large_for_lds_is_global(service):
    passing(service, rotate_reduce(3000, 11, type="i64", unroll=False), targets=EVERYWHERE, trials=2)


def test_halving_six_steps_fails_against_the_definition(service):
    def step(to, of, shift):
        lanes = ", ".join(f"i32 {(s + shift) % 8}" for s in range(8))
        return f"""%r{to} = shufflevector <8 x i32> %{of}, <8 x i32> poison, <8 x i32> <{lanes}>
            %{to} = add <8 x i32> %{of}, %r{to}"""

    source = f"""define void @f(ptr %v, ptr %out) {{
        %a = load <8 x i32>, ptr %v, align 4
        {step("b", "a", 3)}
        {step("c", "b", 1)}
        store <8 x i32> %c, ptr %out, align 4
        ret void }}"""
    [result] = results(service, {"kind": "llvm", "source": source}, reference=rotate_reduce(8, 6))
    assert (result["verdict"], result["stage"]) == ("fail", "kernel")


def test_long_inputs_stand_for_more_only_by_default(service):
    [result] = passing(service, matvec(512, 512))
    assert 64 <= result["trials"]["compared"] < 256 and "each has 262144 terms" in result["message"]
    [result] = passing(service, matvec(256, 256))
    assert result["trials"]["compared"] >= 256 and "message" not in result


def test_long_inputs_show_one_term_too_few(service):
    [result] = results(service, rotate_reduce(600, 599), reference=rotate_reduce(600, 600))
    assert (result["verdict"], result["stage"]) == ("fail", "kernel")


@pytest.mark.parametrize(
    "kernel, args, message",
    [
        (
            rotate_reduce(2, 2, plaintexts=True, zero_diagonals=[1]),
            {"p": [1, 2, 0, 4]},
            "p: element 3 is not zero",
        ),
        (
            matvec(2, 2, zero_diagonals=[1]),
            {"a": [1, 0, 3, 4]},
            "a: element 2 is not zero, but its diagonal, 1,",
        ),
        (rotate_reduce(2, 2, modulus=17), {"v": [16, 17]}, "v: element 1 is not below the modulus 17"),
    ],
)
def test_a_case_that_breaks_a_promise_is_invalid(service, kernel, args, message):
    [result] = results(service, kernel, cases=[{"args": args}])
    assert result["verdict"] == "invalid" and f"/cases/0/args/{message}" in result["message"]


def test_a_definition_too_long_for_the_oracle_still_has_its_cost(service):
    [result] = results(service, rotate_reduce(65536, 65536))
    assert (result["verdict"], result["info"]["rotations"]) == ("error", 16) and "steps limit" in result[
        "message"
    ]


@pytest.mark.parametrize(
    "kernel, path, message",
    [
        (rotate_reduce(8, 9), "/steps", "1 to 8"),
        (rotate_reduce(8, 2, period=9), "/period", "1 to 8"),
        (rotate_reduce(8, 2, op="mul", plaintexts=True), "/op", '"add"'),
        (rotate_reduce(8, 2, op="xor", type="f32"), "/op", "cannot combine f32"),
        (rotate_reduce(8, 2, op="min", modulus=7), "/op", "residues"),
        (rotate_reduce(8, 2, zero_diagonals=[0]), "/zero_diagonals", "plaintexts"),
        (rotate_reduce(8, 2, type="i8", modulus=257), "/modulus", "2 to 256"),
        (rotate_reduce(8, 2, type="f32", modulus=7), "/modulus", "integer"),
        (rotate_reduce(8, 2, type="i64", modulus=str(2**61)), "/modulus", str(PRIME)),
        (matvec(2, 8, zero_diagonals=[0, 2]), "/zero_diagonals/1", "0 to 1"),
        (matvec(5, 11, slots=24), "/slots", "multiple of 16"),
        (matmul(2, 3, 4), "", "share a factor"),
        (matmul(3, 4, 5, slots=46), "/slots", "60 slots or at least 47"),
    ],
)
def test_refusals_say_where(service, kernel, path, message):
    REQUEST.validate({"kernel": kernel})
    error = service.call("POST", "/v1/jobs", {"kernel": kernel}).error
    assert error["path"] == f"/kernel{path}" and message in error["message"]
