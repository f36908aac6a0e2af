"""The sub-byte lowering, held against the oracle's reading of the IR as it was written."""

import re

import pytest
import subbyte_kernels as kernels

WIDTHS = [1, 2, 4]
GPUS = ["amdgpu:gfx942", "amdgpu:gfx1100"]


def lowered(source, **fields):
    request = {"kernel": {"kind": "llvm", "source": source}, "lowerings": ["subbyte"]}
    return {**request, "timing": False, "prove": False, "seed": "1", **fields}


def check_all(service, requests):
    """The finished jobs by name. Each has passed with every stage checked."""
    started = {name: service.submit(request) for name, request in requests.items()}
    jobs = {name: service.job(job, wait=120) for name, job in started.items()}
    results = [(name, result) for name, job in jobs.items() for result in job["results"]]
    assert [
        (n, r["target"], r.get("message")) for n, r in results if r["verdict"] != "pass" or "unchecked" in r
    ] == []
    return jobs


def lane_code(text):
    """The instructions that compute on vectors of i2 or i4."""
    return [line for line in text.decode().splitlines() if re.search(r"<\d+ x i[24]>", line)]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("bits", [32, 36], ids=["whole", "padded"])
def test_every_lane_meets_every_pair_beside_every_pair(service, width, bits):
    names = kernels.operations(width)
    jobs = check_all(
        service, {name: lowered(kernels.every_pair(name, width, bits // width)) for name in names}
    )
    assert {job["results"][0]["evidence"] for job in jobs.values()} == {"exhaustive"}
    for name, job in jobs.items():
        text = service.artifact(job, "cpu", "lowered.ll").decode()
        assert "%r =" not in text or name.startswith("narrow") and width == 1, name


@pytest.mark.parametrize("width", [2, 4])
def test_a_chain_from_load_to_store_is_still_packed_after_the_optimiser(service, width):
    requests = {}
    for name in kernels.operations(width):
        source, args = kernels.in_memory(name, width, 256 // width)
        requests[name] = lowered(source, args=args, trials=256, targets=["cpu:x86-64-v2"])
    for name, job in check_all(service, requests).items():
        assert lane_code(service.artifact(job, "cpu:x86-64-v2", "optimized.ll")) == [], name
        assembly = service.artifact(job, "cpu:x86-64-v2", "kernel.s").decode()
        assert len(re.findall(r"pinsr|pextr", assembly)) <= 2, name


@pytest.mark.parametrize("width, lanes", [(1, 13), (2, 5), (4, 3), (4, 18), (3, 5), (5, 8)])
def test_odd_shapes_on_every_target(service, width, lanes):
    requests = {}
    for name in ("sub", "ashr", "icmp.slt", "sext.8", "reduce.smin"):
        source, args = kernels.in_memory(name, width, lanes)
        requests[name] = lowered(source, args=args, trials=256, targets=["cpu", *GPUS])
    check_all(service, requests)


HOLE = """define <4 x i4> @f(<4 x i4> %a, <4 x i4> %b) {
    %holed = shufflevector <4 x i4> %a, <4 x i4> %b, <4 x i32> <i32 0, i32 poison, i32 6, i32 3>
    %r = add <4 x i4> %holed, %b
    ret <4 x i4> %r
}"""

POISON_IN_MEMORY = """define <8 x i4> @f(i32 %bits, i8 %amount) {
    %p = alloca i32
    store i32 %bits, ptr %p
    %byte = shl i8 1, %amount
    store i8 %byte, ptr %p
    %a = load <8 x i4>, ptr %p
    %r = mul <8 x i4> %a, %a
    ret <8 x i4> %r
}"""

POISON_CHOICE = """define <4 x i4> @f(<4 x i4> %a, <4 x i4> %b, i1 %c) {
    %either = select i1 %c, <4 x i4> %a, <4 x i4> <i4 1, i4 poison, i4 undef, i4 7>
    %r = select <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i4> %either, <4 x i4> %b
    ret <4 x i4> %r
}"""

CASTS = """define <3 x i8> @f(<3 x i8> %bytes, <12 x i2> %b) {
    %a = bitcast <3 x i8> %bytes to <6 x i4>
    %twice = add <6 x i4> %a, %a
    %pairs = bitcast <6 x i4> %twice to <12 x i2>
    %sum = sub <12 x i2> %pairs, %b
    %r = bitcast <12 x i2> %sum to <3 x i8>
    ret <3 x i8> %r
}"""

LOOP = """define void @f(ptr %in, ptr %out, i8 %way) {
entry:
    switch i8 %way, label %loop [i8 0, label %done
                                 i8 1, label %done]
done:
    %last = phi <16 x i4> [splat (i4 3), %entry], [splat (i4 3), %entry], [%next, %loop]
    store <16 x i4> %last, ptr %out, align 1
    ret void
loop:
    %i = phi i64 [0, %entry], [%after, %loop]
    %sum = phi <16 x i4> [zeroinitializer, %entry], [%next, %loop]
    %p = getelementptr i64, ptr %in, i64 %i
    %a = load <16 x i4>, ptr %p, align 1
    %next = call <16 x i4> @llvm.sadd.sat.v16i4(<16 x i4> %sum, <16 x i4> %a)
    %after = add i64 %i, 1
    %more = icmp ult i64 %after, 5
    br i1 %more, label %loop, label %done
}"""


def test_a_poison_lane_leaves_its_neighbours_alone(service):
    sources = {"hole": HOLE, "choice": POISON_CHOICE, "casts": CASTS}
    sources |= {name: kernels.by_value(name, 4, 7) for name in ("add", "shl", "icmp.ult", "select")}
    check_all(
        service, {name: lowered(source, poison_inputs=True, trials=4096) for name, source in sources.items()}
    )


def test_a_poison_byte_in_memory_leaves_the_others_alone(service):
    # LLVM's own SROA would spread the poison over the whole word.
    check_all(service, {"memory": lowered(POISON_IN_MEMORY, passes="", trials=1024)})


def test_a_loop_carries_its_vector_packed(service):
    args = {
        "in": {"type": "i4", "count": 80, "access": "in"},
        "out": {"type": "i4", "count": 16, "access": "out"},
    }
    job = check_all(service, {"loop": lowered(LOOP, args=args, trials=512)})["loop"]
    assert lane_code(service.artifact(job, "cpu", "optimized.ll")) == []


def test_a_fault_of_the_kernel_is_not_blamed_on_the_lowering(service):
    reference = {"kind": "llvm", "source": kernels.by_value("add", 4, 5)}
    result = service.check(lowered(kernels.by_value("sub", 4, 5), reference=reference))["results"][0]
    assert (result["verdict"], result["stage"], result["reason"]) == ("fail", "kernel", "value")


def test_a_vector_over_the_limit_is_refused_by_its_name(service):
    source = "define void @f(ptr %p) {\nstore <2000000000 x i4> zeroinitializer, ptr %p\nret void\n}"
    result = service.check(lowered(source, args={"p": {"type": "i8", "count": 1}}))["results"][0]
    assert result["verdict"] == "error" and "lanes" in result["message"]
