"""Loop nests: their meaning against NumPy, what is decided for all sizes, and the plans of `auto`."""

import copy
import json

import numpy as np
import pytest
from harness import ROOT
from test_maps import packed, signed

TARGETS = ["cpu", "amdgpu:gfx942", "amdgpu:gfx1100"]
BRIEF = {"trials": 300, "timing": False, "seed": "1"}


def example(name, **changes):
    return {**json.loads((ROOT / f"examples/loops/{name}.json").read_text())["kernel"], **changes}


def nest(params, shapes, *statements, element="i32", **more):
    return {
        "kind": "loops",
        "params": params.split(),
        "arrays": {name: {"type": element, "shape": shape.split()} for name, shape in shapes.items()},
        "statements": [dict(zip(("domain", "write", "body"), each)) for each in statements],
        **more,
    }


def results(service, kernel, **more):
    return service.check({"kernel": kernel, **BRIEF, **more})["results"]


def result(service, kernel, **more):
    [only] = results(service, kernel, **more)
    return only


def passes(service, kernel, **more):
    found = results(service, kernel, **more)
    for each in found:
        assert each["verdict"] == "pass" and "unchecked" not in each, each
    return found


def accumulate(total, left, right):
    """In the order of k, rounding each product and each sum."""
    for k in range(left.shape[1]):
        total += left[:, k, None] * right[k]


def chain(a, sizes):
    a["T"][:] = 0
    accumulate(a["T"], a["A"], a["B"])
    accumulate(a["D"], a["T"], a["C"])


def solve(a, sizes):
    for i in range(sizes["N"]):
        accumulate(a["X"][i, None], -a["L"][i, None, :i], a["X"])
        a["X"][i] /= a["L"][i, i]


def convolution(a, sizes):
    for p, q in np.ndindex(a["weights"].shape):
        a["out"] += a["image"][p:, q:][: sizes["H"], : sizes["W"]] * a["weights"][p, q]


def jacobi1d(a, sizes):
    for new, old in [(a["B"], a["A"]), (a["A"], a["B"])] * sizes["T"]:
        new[1:-1] = np.float32(0.33333) * (old[:-2] + old[1:-1] + old[2:])


def jacobi2d(a, sizes):
    for new, old in [(a["B"], a["A"]), (a["A"], a["B"])] * sizes["T"]:
        new[1:-1, 1:-1] = np.float32(0.2) * (
            old[1:-1, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:] + old[2:, 1:-1] + old[:-2, 1:-1]
        )


MODELS = {
    "gemm": (lambda a, _: accumulate(a["C"], a["A"], a["B"]), [7, 69, 13]),
    "transposed": (lambda a, _: accumulate(a["C"], a["A"], a["B"].T), [7, 69, 13]),
    "chain": (chain, [7, 17, 5, 19]),
    "solve": (solve, [51, 18]),
    "convolution": (convolution, [7, 67, 3]),
    "jacobi1d": (jacobi1d, [18, 45]),
    "jacobi2d": (jacobi2d, [3, 21]),
}


def test_every_example_has_a_model():
    assert {path.stem for path in (ROOT / "examples/loops").iterdir()} == set(MODELS)


@pytest.mark.parametrize("name", MODELS)
def test_an_example_gives_numpys_bits_on_every_target(service, name):
    kernel, (model, values) = example(name), MODELS[name]
    sizes, random = dict(zip(kernel["params"], values)), np.random.default_rng(1)
    arrays = {
        key: random.uniform(1, 2, [eval(extent, dict(sizes)) for extent in array["shape"]]).astype("<f4")
        for key, array in kernel["arrays"].items()
    }
    args = {**sizes, **{key: {"hex": array.tobytes().hex()} for key, array in arrays.items()}}
    model(arrays, sizes)
    for found in passes(service, kernel, targets=TARGETS, cases=[{"args": args}], trials=16):
        outputs = found["cases"][0]["outputs"]
        assert outputs and outputs == {key: {"hex": arrays[key].tobytes().hex()} for key in outputs}


SQUARE = "0 <= i < N and 0 <= j < N"
CUBE = f"{SQUARE} and 0 <= k < N"
PRODUCT = (f"{{ S[i,j,k] : {CUBE} }}", "C[i,j]", ["add", "C[i,j]", ["mul", "A[i,k]", "A[k,j]"]])
AWKWARD = {
    "a dot product": nest("N", {"a": "N", "s": ""}, ("{ S[i] : 0 <= i < N }", "s[]", ["add", "s[]", "a[i]"])),
    "a matrix times a vector": nest(
        "N",
        {"A": "N N", "x": "N", "y": "N"},
        (f"{{ S[i,j] : {SQUARE} }}", "y[i]", ["add", "y[i]", ["mul", "A[i,j]", "x[j]"]]),
    ),
    "a transposition in place": nest("N", {"A": "N N"}, (f"{{ S[i,j] : {SQUARE} }}", "A[i,j]", "A[j,i]")),
    "shortest paths, which read their own element under another name": nest(
        "N",
        {"D": "N N"},
        (f"{{ S[k,i,j] : {CUBE} }}", "D[i,j]", ["umin", "D[i,j]", ["add", "D[i,k]", "D[k,j]"]]),
    ),
    "a sweep in place": nest(
        "T N",
        {"A": "N"},
        ("{ S[t,i] : 0 <= t < T and 0 < i < N-1 }", "A[i]", ["xor", ["add", "A[i-1]", "A[i]"], "A[i+1]"]),
    ),
    "a product of polynomials": nest(
        "N",
        {"a": "N", "c": "2*N"},
        (f"{{ S[i,j] : {SQUARE} }}", "c[i+j]", ["sub", ["mul", "a[i]", "a[j]"], "c[i+j]"]),
    ),
    "updates that run backwards": nest(
        "N",
        {"A": "N N", "C": "N N"},
        (PRODUCT[0], "C[i,j]", ["add", ["mul", "C[i,j]", 3], "A[k,j]"]),
        order="{ S[i,j,k] -> [i,j,-k] }",
    ),
    "strides and rounding down": nest(
        "N",
        {"a": "N", "b": "2*N+1"},
        ("{ S[i] : -N <= i < N and i mod 3 = 1 }", "b[i+N]", "a[floor((i+N)/2)]"),
    ),
    "a triangle": nest(
        "N", {"A": "N N", "C": "N N"}, (f"{{ S[i,j,k] : {CUBE} and j <= i }}", *PRODUCT[1:]), element="i64"
    ),
    "a division, which must not see lanes past the end": nest(
        "N", {"a": "N", "b": "N"}, ("{ S[i] : 0 <= i < N }", "b[i]", ["udiv", "b[i]", "a[i]"])
    ),
    "a sliding window with fewer updates than a tile has rows": nest(
        "N",
        {"A": "N+2 N+1", "C": "N N"},
        (
            f"{{ S[i,j,k] : {SQUARE} and 1 <= k < 3 }}",
            "C[i,j]",
            ["sub", ["mul", "A[i+k,j]", "A[i,k-1]"], "C[i,j]"],
        ),
    ),
    "three-byte elements": nest("N", {"A": "N N", "C": "N N"}, PRODUCT, element="i24"),
    "no parameters": nest(
        "", {"a": "40", "b": "40"}, ("{ S[i] : 0 <= i < 37 }", "b[i+3]", ["add", "a[i]", 1]), element="i8"
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_nest_keeps_its_meaning(service, name):
    passes(service, AWKWARD[name], targets=TARGETS[:2])


def test_a_narrower_processor_gets_a_narrower_tile(service):
    [found] = results(service, example("gemm"), targets=["cpu:x86-64-v2"])
    assert found["verdict"] == "pass" and "16 of j in vectors of 8, by 6 of i" in found["info"]["code"], found


def test_info_shows_the_dependences_the_candidates_and_the_code(service):
    [found] = passes(service, example("solve"), timing={"args": {"N": 150, "M": 70}})
    info = found["info"]
    assert "D[i, j] -> S[" in info["dependences"]["flow"] and set(info["dependences"]) == {
        "flow",
        "anti",
        "output",
    }
    times = info["tuning"]["best_ns"]
    assert info["tuning"]["args"] == {"N": 150, "M": 70} and set(times) == {"tiled", "vectorized", "original"}
    assert times[info["plan"]] <= 1.1 * min(filter(None, times.values())) + 1
    assert "for (long " in info["code"] and "D(" in info["code"]
    # The schedule that it reports is one that a request can give.
    passes(service, example("solve", schedule=info["schedule"]), trials=16)


def test_sizes_cross_the_edge_of_a_packed_panel(service):
    kernel = example("gemm")
    # The reference is wrong only in the second strip of columns, and past the first full panel.
    for wrong in "j < 64", "k < 256":
        reference = copy.deepcopy(kernel)
        reference["statements"][0]["domain"] = kernel["statements"][0]["domain"].replace(
            "}", f"and {wrong} }}"
        )
        found = result(service, kernel, reference=reference, trials=400)
        assert (found["verdict"], found["stage"], found["reason"]) == ("fail", "kernel", "value"), found


def test_sizes_cross_the_edge_of_a_requests_own_tile(service):
    kernel = line(schedule="{ S[i] -> [floor(i/3000),i] }")
    found = result(service, kernel, reference=line("{ S[i] : 0 <= i < N and i < 3000 }"))
    assert found["verdict"] == "fail" and int(found["counterexample"]["args"]["N"], 16) > 3000, found


def test_sequential_loops_become_launches(service):
    def launch_of(name, **sizes):
        [found] = passes(service, example(name), targets=["gfx942"], cases=[{"args": sizes}], trials=16)
        return found["cases"][0]["launch"]

    assert launch_of("gemm", M=10, N=10, K=3) == {"teams": 4, "threads": 32}
    assert launch_of("jacobi1d", T=3, N=66) == {"teams": 2, "threads": 32, "launches": 6}


def test_a_grid_too_small_for_the_loops_strides_over_them(service):
    passes(
        service,
        example("jacobi2d"),
        targets=["gfx1100"],
        launch={"num_teams": 2, "thread_limit": 5},
        trials=32,
    )


FUSED = "{ S[t,i] -> [t,i,0]; U[t,i] -> [t,i+%d,1] }"


@pytest.mark.parametrize(
    "name, schedule",
    [
        ("gemm", "original"),
        ("gemm", "[K,N] -> { S[i,j,k] -> [k,N-j,i] }"),
        ("gemm", "{ S[i,j,k] -> [floor(i/4),floor(k/4),floor(j/4),i,k,j] }"),
        ("gemm", "{ S[i,j,k] -> [k] }"),
        ("jacobi1d", FUSED % 1),
    ],
)
def test_a_legal_schedule_passes(service, name, schedule):
    passes(service, example(name, schedule=schedule), targets=TARGETS[:2], trials=64)


@pytest.mark.parametrize(
    "name, schedule, sizes, instances",
    [
        ("gemm", "{ S[i,j,k] -> [i,j,-k] }", [1, 1, 2], ["S[0,0,0]", "S[0,0,1]"]),
        ("gemm", "{ S[i,j,k] -> [i,j] }", [1, 1, 2], ["S[0,0,0]", "S[0,0,1]"]),
        ("gemm", "{ S[i,j,k] -> [i,j,k mod 100000] }", [1, 1, 100001], ["S[0,0,0]", "S[0,0,100000]"]),
        ("jacobi1d", FUSED % 0, [1, 4], ["S[0,2]", "U[0,1]"]),
        ("jacobi1d", "{ S[t,i] -> [t]; U[t,i] -> [t,0,0] }", [1, 3], ["S[0,1]", "U[0,1]"]),
    ],
)
def test_an_illegal_schedule_has_its_smallest_witness(service, name, schedule, sizes, instances):
    kernel = example(name, schedule=schedule)
    found = result(service, kernel)
    assert (found["verdict"], found["stage"], found["reason"]) == ("fail", "kernel", "schedule"), found
    assert found["counterexample"] == {
        "args": dict(zip(kernel["params"], map(hex, sizes))),
        "instances": instances,
    }


def test_bounds_are_decided_for_all_sizes_that_args_allow(service):
    kernel = nest("N", {"a": "N", "b": "5000"}, ("{ S[i] : 0 <= i < N }", "a[i]", "b[i]"))
    found = result(service, kernel)
    assert (found["verdict"], found["stage"], found["reason"]) == ("fail", "kernel", "memory")
    assert found["counterexample"] == {
        "args": {"N": hex(5001)},
        "instances": ["S[5000]"],
        "element": "b[5000]",
    }
    passes(service, kernel, args={"N": {"range": [0, 50]}})


def test_a_subscript_may_not_spill_into_the_next_row(service):
    found = result(service, nest("N", {"A": "N+1 N"}, (f"{{ S[i,j] : {SQUARE} }}", "A[i,j+1]", 0)))
    assert found["counterexample"] == {"args": {"N": "0x1"}, "instances": ["S[0,0]"], "element": "A[0,1]"}


def test_a_nest_that_needs_an_element_is_not_run_on_empty_arrays(service):
    passes(service, nest("N", {"a": "N"}, ("{ S[] }", "a[0]", ["add", "a[N-1]", 1])))


def line(domain="{ S[i] : 0 <= i < N }", write="a[i]", body="a[0]", shape="N", **more):
    return nest("N", {"a": shape}, (domain, write, body), **more)


@pytest.mark.parametrize(
    "kernel, message",
    [
        (line("{ S[i] : i >= 0 }"), "/kernel/statements/0/domain: an index lacks"),
        (line("[Q] -> { S[i] : 0 <= i < Q }"), "`Q` is not among `params`"),
        (line("{ S[i] : 0 <= i*i < N }"), "/kernel/statements/0/domain: expected one named set"),
        (line(write="a[i*N]"), "/kernel/statements/0/write: `a[i*N]` is not affine"),
        (line(body="a[i/2]"), "write floor(i/2)"),
        (line(body="a[i,0]"), "needs 1 subscripts"),
        (line(shape="N*N"), "/kernel/arrays/a/shape/0"),
        (line(order="{ S[i] -> [0] }"), "/kernel/order: S[0] and S[1] have the same time"),
        (line(schedule="{ S[i] -> [i] : i < 5 }"), "/kernel/schedule: it gives some instances of S no time"),
        (line(schedule="{ S[i] -> [t] : i <= t <= i+1 }"), "several times"),
    ],
)
def test_an_ill_formed_nest_is_invalid(service, kernel, message):
    found = result(service, kernel)
    assert found["verdict"] == "invalid" and message in found["message"], found


@pytest.mark.parametrize(
    "kernel, path",
    [
        (line("{ S[i] : 0 <= i < N } and i > 3"), "/kernel/statements/0/domain"),
        (line(body="b[i]"), "/kernel/statements/0/body"),
        (line(write="a[i] : i > 0"), "/kernel/statements/0/write"),
        (line(shape="M"), "/kernel/arrays/a/shape/0"),
        (line(schedule="fastest"), "/kernel/schedule"),
    ],
)
def test_a_malformed_nest_is_refused(service, kernel, path):
    answer = service.call("POST", "/v1/jobs", {"kernel": kernel})
    assert answer.status // 100 == 4 and answer.error["path"] == path, answer.body


@pytest.mark.parametrize("operations", [50, 3000, 8000])
def test_running_out_of_isls_quota_is_an_error(start_service, operations):
    found = result(start_service("--limit", f"isl_operations={operations}"), example("jacobi2d"))
    assert found["verdict"] == "error" and "isl_operations" in found["message"], found


def with_types(kernel, **types):
    for name, element in types.items():
        kernel["arrays"][name]["type"] = element
    return kernel


def test_packed_weights_are_read_on_a_grid(service):
    body = ["add", "y[i]", ["mul", ["sext", "i32", "W[i,k]"], "x[k]"]]
    statement = ("{ S[i,k] : 0 <= i < M and 0 <= k < K }", "y[i]", body)
    kernel = with_types(nest("M K", {"W": "M K", "x": "K", "y": "M"}, statement), W="i4")
    weights, x = np.arange(15).reshape(5, 3), np.array([1, 20, 300])
    args = {"M": 5, "K": 3, "W": packed(weights.ravel().tolist(), 4), "x": x.tolist(), "y": [0] * 5}
    y = packed([int(value) % 2**32 for value in np.vectorize(signed)(weights, 4) @ x], 32)
    for each in passes(service, kernel, targets=TARGETS[:2], cases=[{"args": args}], trials=32):
        assert each["cases"][0]["outputs"] == {"y": y}
    assert "as its grid" in each["info"]["code"]


@pytest.mark.parametrize("bits", [1, 4, 13, 61])
def test_a_packed_element_is_written_without_its_neighbours(service, bits):
    statement = ("{ S[i] : 0 <= 2i < N }", "A[2i]", ["xor", "A[2i]", "B[i]"])
    kernel, top = nest("N", {"A": "N", "B": "N"}, statement, element=f"i{bits}"), 2**bits - 1
    args = {"N": 5, "A": packed([top] * 5, bits), "B": packed([1, top, 0, 0, 0], bits)}
    for each in passes(service, kernel, targets=TARGETS[:2], cases=[{"args": args}], trials=32):
        assert each["cases"][0]["outputs"] == {"A": packed([top - 1, top, 0, top, top], bits)}


def test_a_poison_packed_element_leaves_its_neighbours_compared(service):
    def shifts(*more):
        update = ["and", ["shl", "A[2i]", "B[k]"], "B[k]"]
        first = ("{ S[i,k] : 0 <= i < N and 0 <= k < 3 }", "A[2i]", update)
        return nest("N", {"A": "2*N", "B": "3"}, first, *more, element="i4")

    passes(service, shifts(), trials=64)
    flips = shifts(("{ T[i] : 0 <= i < N }", "A[2i+1]", ["xor", "A[2i+1]", 1]))
    found = result(service, flips, reference=shifts(), args={"B": {"range": [4, 15]}})
    assert (found["verdict"], found["stage"]) == ("fail", "kernel")
