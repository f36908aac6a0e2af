"""Hand-written GPU kernels: launches, races, barriers, atomics and waves, in the oracle and the emulator."""

import hip
import pytest
from kernels import alone, buffer, pair, result_of


@pytest.fixture
def check(service, llvm):
    return lambda request: result_of(service, hip.compiled(request, llvm))


PARAMETERS = "u32 *out, const u32 *x, int n"
SUM = "u32 s = 0; EACH(i, n) s += x[i]; out[0] = s;"
COPY = "EACH(i, n) out[i] = x[i];"


def kernel(body, reference=None, out="n", grid="(n+127)/128", block=128, sizes=(1, 400), **fields):
    args = {"out": buffer("i32", out, "out"), "x": buffer("i32", "n"), "n": {"range": list(sizes)}}
    launch = {"grid": grid, "block": block, **fields.pop("launch", {})}
    args.update(fields.pop("args", {}))
    return hip.request(
        fields.pop("parameters", PARAMETERS), body, reference, args=args, launch=launch, **fields
    )


def whole(body, reference=None, size=128, **fields):
    """One full workgroup."""
    return kernel(body, reference, grid=1, block=size, sizes=(size, size), **fields)


def with_counter(body, reference=SUM, out=1, **fields):
    """With a zeroed counter `done`, and a word of `part` for each workgroup."""
    args = {"part": buffer("i32", 8, "scratch")}
    prelude = "static __device__ u32 done;"
    return kernel(
        body, reference, out, parameters=PARAMETERS + ", u32 *part", args=args, prelude=prelude, **fields
    )


def last_team(before, after, reference=SUM, part="part", **fields):
    return with_counter(
        f"""__shared__ u32 total, last;
        if (!tid) total = 0;
        sync();
        if (gid < n) add(&total, x[gid]);
        sync();
        if (!tid) {{ part[bid] = total; {before}; last = add(&done, 1) == teams - 1; }}
        sync();
        if (last) {{ {after};
            if (tid == 70) {{ u32 s = 0; EACH(i, teams) s += {part}[i]; out[0] = s; }} }}""",
        reference,
        **fields,
    )


def reverse(between, declaration="__shared__ u32 t[128]", **fields):
    body = f"{declaration}; t[tid] = x[tid]; {between}; out[tid] = t[127 - tid];"
    return whole(body, "EACH(i, n) out[i] = x[127 - i];", **fields)


def neighbour(between):
    body = f"__shared__ u32 t[128]; t[tid] = x[tid]; {between}; out[tid] = t[tid ^ 1];"
    return whole(body, "EACH(i, n) out[i] = x[i ^ 1];")


def hand_over(store, wait):
    return whole(
        f"""__shared__ u32 flag, word;
        if (!tid) flag = 0;
        sync();
        if (tid >= 64) {{ if (tid == 64) {{ word = x[0]; {store}; }} }}
        else {{ while (!{wait}); out[tid] = word; }}""",
        "EACH(i, 64) out[i] = x[0];",
    )


def floats(body, reference=None, out=1, **fields):
    args = {"out": buffer("f32", out, "inout"), "x": buffer("f32", "n")}
    return kernel(body, reference, parameters="float *out, const float *x, int n", args=args, **fields)


AGENT, GROUP = 'fence("agent")', 'fence("workgroup")'
TREE = """__shared__ u32 t[128]; u32 s = 0;
    for (int i = tid; i < n; i += 128) s += x[i];
    t[tid] = s;
    for (int d = 64; d; d /= 2) { %s; if (tid < d) t[tid] += t[tid + d]; }
    if (!tid) out[0] = t[0];"""
WAIT = "static __device__ __attribute__((noinline)) void wait() { sync(); }"
BYTES = {
    "parameters": "unsigned char *out, const u32 *x, int n",
    "args": {"out": buffer("i8", "n", "inout")},
}

RIGHT = {
    "copy": lambda: kernel("if (gid < n) out[gid] = x[gid];", COPY, sizes=(0, 400)),
    "copy_as_its_own_reference": lambda: kernel("if (gid < n) out[gid] = x[gid];"),
    "grid_stride": lambda: kernel(
        "for (int i = gid; i < n; i += teams * threads) out[i] = x[i];", COPY, grid=2, block=37
    ),
    "three_dimensions": lambda: kernel(
        "int plane = B(workgroup_id_y)() * 3 + B(workitem_id_z)();"
        "int i = (plane * B(workgroup_size_y)() + B(workitem_id_y)()) * 8 + tid;"
        "if (i < n) out[i] = x[i];",
        COPY,
        grid=[1, 4],
        block=[8, 5, 3],
    ),
    "adjacent_bytes": lambda: kernel("if (gid < n) out[gid] = x[gid];", COPY, **BYTES),
    "barrier": lambda: reverse("sync()"),
    "barrier_in_waves_of_32": lambda: reverse("sync()", gpu="gfx1100"),
    "barrier_in_a_callee": lambda: reverse("wait()", prelude=WAIT),
    "barrier_after_waitcnt": lambda: reverse("B(s_waitcnt)(0); B(s_barrier)()"),
    "dynamic_lds": lambda: reverse("sync()", "extern __shared__ u32 t[]", launch={"shared_bytes": "4*n"}),
    "wave_barrier": lambda: neighbour("B(wave_barrier)()"),
    "tree": lambda: kernel(TREE % "sync()", SUM, 1, grid=1),
    "tree_as_its_own_reference": lambda: kernel(TREE % "sync()", None, 1, grid=1),
    "largest_workgroup": lambda: whole(
        "__shared__ u32 t[1024]; t[tid] = x[tid]; sync(); out[1023 - tid] = t[1023 - tid];", COPY, 1024
    ),
    "early_return": lambda: kernel(
        "__shared__ u32 t[128]; if (gid >= n) return; t[tid] = x[gid]; sync(); out[gid] = t[0];",
        "EACH(i, n) out[i] = x[i & ~127];",
    ),
    "private_arrays": lambda: kernel(
        "u32 a[9]; EACH(i, 9) a[i] = i * gid; sync(); if (gid < n) out[gid] = a[x[gid] % 9];",
        "EACH(i, n) out[i] = x[i] % 9 * i;",
    ),
    "histogram": lambda: kernel(
        "if (gid < n) add(&out[x[gid] % 5], 1);",
        "EACH(i, n) out[x[i] % 5]++;",
        args={"out": buffer("i32", 5, "inout")},
    ),
    "float_atomics_as_their_own_reference": lambda: floats("if (gid < n) add(out, x[gid]);", trials=64),
    "last_team": lambda: last_team(AGENT, AGENT),
    "last_team_as_its_own_reference": lambda: last_team(AGENT, AGENT, None),
    "last_team_reading_volatile": lambda: last_team(AGENT, "", part="((volatile u32 *)part)"),
    "flag_between_waves": lambda: hand_over("release(&flag, 1)", "acquire(&flag)"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_kernels_pass(check, name):
    result = check(RIGHT[name]())
    assert (result["verdict"], result.get("unchecked")) == ("pass", None), result


RACE, BARRIER = "has a race on offset", "not all work-items reach"
WRONG = {
    "equal_stores": (
        lambda: kernel("out[0] = n;", out=1),
        "race",
        "offset 0 of out: work-item 0 of workgroup 0 writes",
    ),
    "two_workgroups": (
        lambda: kernel("if (!tid) out[0] = n;", out=1),
        "race",
        "work-item 0 of workgroup 1 writes",
    ),
    "one_byte": (lambda: kernel("if (gid < n) out[gid / 2] |= 1 << gid % 2;", **BYTES), "race", RACE),
    "no_barrier": (lambda: reverse(""), "race", RACE),
    "barrier_without_fence": (lambda: reverse("B(s_barrier)()"), "race", RACE),
    "fence_without_barrier": (lambda: reverse(GROUP), "race", RACE),
    "wave_barrier_between_waves": (lambda: reverse("B(wave_barrier)()"), "race", RACE),
    "lock_step": (lambda: neighbour(""), "race", RACE),
    "tree_short_of_barriers": (lambda: kernel(TREE % "if (d > 8) sync()", SUM, 1, grid=1), "race", RACE),
    "overwrite_while_read": (
        lambda: whole(
            "__shared__ u32 t; if (!tid) t = x[0]; sync(); out[tid] = t;"
            "if (tid == 127) t = 0; sync(); out[tid] += t;"
        ),
        "race",
        "reads it and work-item 127",
    ),
    "barrier_between_workgroups": (
        lambda: with_counter(
            "if (!tid) part[bid] = bid; sync(); if (gid == 1) out[0] = part[teams - 1];", None
        ),
        "race",
        RACE,
    ),
    "atomic_after_unordered_start": (
        lambda: whole("__shared__ u32 s; if (!tid) s = 0; add(&s, x[tid]); sync(); out[tid] = s;"),
        "race",
        "updates it",
    ),
    "narrow_atomics": (
        lambda: kernel(
            "__hip_atomic_fetch_add(out, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);", out=1
        ),
        "race",
        "whose scope",
    ),
    "last_team_without_release": (lambda: last_team("", AGENT), "race", "of part"),
    "last_team_without_acquire": (lambda: last_team(AGENT, ""), "race", "of part"),
    "last_team_with_narrow_fences": (lambda: last_team(GROUP, GROUP), "race", "of part"),
    "relaxed_flag": (lambda: hand_over("add(&flag, 1)", "acquire(&flag)"), "race", RACE),
    "barrier_in_some_lanes": (
        lambda: whole("if (tid < 9) sync(); out[tid] = x[tid];", COPY),
        "race",
        BARRIER,
    ),
    "barriers_counted_by_lane": (
        lambda: whole("EACH(i, tid % 2 + 1) { out[tid] = i; sync(); } sync();"),
        "race",
        BARRIER,
    ),
    "barriers_by_wave": (
        lambda: whole("out[tid] = 1; if (tid < 64) { sync(); out[tid] += x[0]; } sync();"),
        "race",
        "at another barrier",
    ),
    "past_dynamic_lds": (
        lambda: reverse("sync()", "extern __shared__ u32 t[]", launch={"shared_bytes": 508}),
        "memory",
        "which has 508, in work-item 127 of workgroup 0",
    ),
    "lds_of_another_workgroup": (
        lambda: kernel(
            "__shared__ u32 t[2]; if (!gid) t[n & 1] = 0; sync(); if (gid < n) out[gid] = x[gid] + t[n & 1];",
            COPY,
        ),
        "value",
        "out",
    ),
    "flag_never_set": (lambda: hand_over("release(&flag, 0)", "acquire(&flag)"), "hang", "waits for ever"),
}


@pytest.mark.parametrize("name", WRONG)
def test_wrong_kernels_fail(check, name):
    make, reason, phrase = WRONG[name]
    result = check(make())
    assert (result["verdict"], result.get("stage"), result.get("reason")) == (
        "fail",
        "kernel",
        reason,
    ), result
    assert phrase in result["message"]


UNTOLD = {
    "slots_from_a_counter": (
        lambda: with_counter("if (gid < n) out[add(&done, 1)] = x[gid];", None, "n"),
        "the order of its atomics",
    ),
    "last_exchange": (
        lambda: kernel("if (gid < n) release(out, x[gid]);", out=1),
        "the order of its atomics",
    ),
    "lock_within_a_wave": (
        lambda: with_counter(
            "while (__hip_atomic_exchange(&done, 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT));"
            "out[0] = 1; release(&done, 0);",
            "out[0] = 1;",
        ),
        "some lanes of a wave",
    ),
    "wait_for_all_workgroups": (
        lambda: with_counter(
            'if (tid) return; part[bid] = 1; fence("agent"); add(&done, 1); while (acquire(&done) < teams);'
            "if (!bid) out[0] = part[teams - 1];",
            "out[0] = 1;",
        ),
        "the machine code may wait for another workgroup",
    ),
}


@pytest.mark.parametrize("name", UNTOLD)
def test_what_depends_on_scheduling_is_inconclusive(check, name):
    make, phrase = UNTOLD[name]
    result = check(make())
    assert result["verdict"] == "inconclusive" and phrase in result["message"], result


def test_an_atomic_float_sum_is_held_to_a_plain_reference(check):
    wrong = floats("if (gid < n - 1) add(out, x[gid]);", "EACH(i, n) *out += x[i];", tolerance={"rel": 1e-3})
    assert check(wrong)["reason"] == "value"


# The oracle and the emulator are written apart, so each checks the other.
ACROSS = {
    "gfx942": [
        *(
            f"B(update_dpp)(w, v, {control}, 15, 15, 0)"
            for control in (0x1B, 0x103, 0x115, 0x127, 0x130, 0x134)
        ),
        *(
            f"B(update_dpp)(w, v, {control}, 13, 7, 1)"
            for control in (0x113, 0x138, 0x13C, 0x140, 0x141, 0x153)
        ),
        "B(update_dpp)(w, v, 0x142, 10, 15, 0)",
        "B(update_dpp)(w, v, 0x143, 12, 15, 0)",
        "B(ballot_w64)(v & 1) >> lane",
        "B(uicmp)(v, w, 36) >> 20",
        "B(fcmpf)(v, w, 4) >> 20",
        "B(udot4)(v, w, v, 1) ^ B(sdot4)(v, w, w, 1) ^ B(sdot4)(v, v, w, 0)",
        "B(udot8)(v, w, v, 1) ^ B(sdot8)(v, w, w, 1) ^ B(sdot8)(v, v, w, 0)",
    ],
    "gfx1100": [
        "B(update_dpp)(w, v, 0x165, 15, 15, 0)",
        "B(mov_dpp8)(v, 0x53977)",
        "B(permlane16)(w, v, 0x31415926, 0x5358979f, 0, 0)",
        "B(permlanex16)(w, v, 0x31415926, 0x5358979f, 0, 1)",
        "B(ballot_w32)(v & 1)",
    ],
}
EVERYWHERE = [
    "B(ds_bpermute)(w, v)",
    "B(ds_permute)(w, v)",
    "B(ds_swizzle)(v, 0x80e1) + 3 * B(ds_swizzle)(v, 0x145b)",
    "B(readfirstlane)(v)",
    "B(readlane)(v, B(readfirstlane)(lane))",
    "B(mbcnt_hi)(w, B(mbcnt_lo)(v, 5))",
    "B(ubfe)(v, w, w >> 8) + 3 * B(sbfe)(v, w, w >> 8)",
    "B(alignbyte)(v, w, w >> 9)",
    "B(perm)(v, w, w & 0x0f0f0f1f)",
]


@pytest.mark.parametrize("gpu", ACROSS)
@pytest.mark.parametrize("guard", ["1", "x[tid] % 5"])
def test_the_oracle_and_the_emulator_agree_across_lanes(check, gpu, guard):
    calls = ACROSS[gpu] + EVERYWHERE
    stores = "".join(f"out[{i} * 100 + tid] = {call};" for i, call in enumerate(calls))
    body = f"u32 v = x[tid], w = x[99 - tid] * 77; if ({guard}) {{ {stores} }}"
    result = check(whole(body, size=100, out=100 * len(calls), gpu=gpu, trials=64))
    assert (result["verdict"], result.get("unchecked")) == ("pass", None), result


@pytest.mark.parametrize(
    "call", ["rcpf(v)", "rsqf(v)", "sqrtf(v)", "exp2f(v)", "logf(v)", "fractf(v)", "fmed3f(v, x[0], 1)"]
)
def test_estimates_are_within_their_bounds(check, call):
    body = f"if (gid < n) {{ float v = x[gid]; out[gid] = __builtin_amdgcn_{call}; }}"
    result = check(floats(body, out="n", trials=64))
    assert (result["verdict"], result.get("unchecked")) == ("pass", None), result


INTRINSICS = [
    "%r = call i32 @llvm.amdgcn.writelane(i32 7, i32 9, i32 %v)",
    "%r = call i32 @llvm.amdgcn.mov.dpp(i32 %v, i32 275, i32 15, i32 15, i1 true)",
    "%r = call i32 @llvm.amdgcn.wave.reduce.umin(i32 %v, i32 0)",
    "%r = call i32 @llvm.amdgcn.wave.reduce.umax(i32 %v, i32 0)",
    "%m = call i64 @llvm.amdgcn.ballot.i64(i1 %odd); %s = lshr i64 %m, 1"
    "; %b = call i1 @llvm.amdgcn.inverse.ballot(i64 %s); %r = zext i1 %b to i32",
    "%r = call i32 @llvm.amdgcn.mul.u24(i32 %v, i32 %v)",
    "%r = call i32 @llvm.amdgcn.mul.i24(i32 %v, i32 -77777)",
    "%r = call i32 @llvm.amdgcn.mulhi.u24(i32 %v, i32 %v)",
    "%r = call i32 @llvm.amdgcn.mulhi.i24(i32 %v, i32 -77777)",
    "%r = call i32 @llvm.amdgcn.sffbh(i32 %v)",
    "%r = call i32 @llvm.amdgcn.frexp.exp(float %f)",
    "%g = call float @llvm.amdgcn.frexp.mant(float %f); %r = bitcast float %g to i32",
    "%b = call i1 @llvm.amdgcn.class(float %f, i32 297); %r = zext i1 %b to i32",
    "%q = select i1 %odd, ptr %x, ptr addrspacecast (ptr addrspace(3) @t to ptr)"
    "; %b = call i1 @llvm.amdgcn.is.shared(ptr %q); %r = zext i1 %b to i32",
    "%a = alloca i32, addrspace(5); %c = addrspacecast ptr addrspace(5) %a to ptr"
    "; %q = select i1 %odd, ptr %x, ptr %c; %b = call i1 @llvm.amdgcn.is.private(ptr %q)"
    "; %r = zext i1 %b to i32",
]


@pytest.mark.parametrize("body", INTRINSICS)
def test_the_oracle_and_the_emulator_agree_on_intrinsics(check, llvm, body):
    if llvm == 19 and "is.private" in body:
        pytest.skip("its back end casts this private pointer to a flat one with the shared aperture")
    request = alone(
        "amdgpu_kernel void @(ptr %x)",
        "%i = call i32 @llvm.amdgcn.workitem.id.x(); %p = getelementptr i32, ptr %x, i32 %i"
        "; %v = load i32, ptr %p; %f = bitcast i32 %v to float; %odd = trunc i32 %v to i1"
        f"; {body}; store i32 %r, ptr %p; ret void",
        "@t = internal addrspace(3) global i32 undef",
        args={"x": buffer("i32", 70, "inout")},
        launch={"grid": 1, "block": 70},
    )
    result = check({**request, "targets": ["gfx942"], "trials": 64})
    assert (result["verdict"], result.get("unchecked")) == ("pass", None), result


def test_cases_report_their_launch(check):
    cases = [{"args": {"n": n}} for n in (0, 129, 100_000)]
    result = check(kernel("if (gid < n) out[gid] = x[gid];", COPY, cases=cases))
    assert result["verdict"] == "pass"
    assert [case["launch"] for case in result["cases"]] == [{"teams": t, "threads": 128} for t in (0, 2, 782)]


@pytest.mark.parametrize(
    "launch, verdict, phrase",
    [
        ({}, "invalid", "/launch/grid: a GPU kernel needs"),
        ({"grid": 1}, "invalid", "/launch/block: a GPU kernel needs"),
        ({"grid": "m", "block": 1}, "invalid", "/launch/grid: no parameter is named `m`"),
        ({"grid": 1, "block": [64, 32]}, "invalid", "/launch/block: it has 2048 work-items"),
        ({"grid": 1 << 30, "block": 64}, "invalid", "/launch/grid: the kernel takes at most"),
        ({"grid": 1 << 20, "block": 256}, "error", "steps limit"),
    ],
)
def test_launches_that_cannot_be(check, launch, verdict, phrase):
    result = check({**kernel("if (gid < n) out[gid] = x[gid];", COPY), "launch": launch})
    assert result["verdict"] == verdict and phrase in result["message"], result


def test_a_launch_keeps_to_the_kernels_attributes(check):
    request = alone(
        'amdgpu_kernel void @() "amdgpu-flat-work-group-size"="1,64"', "ret void", targets=["gfx942"]
    )
    result = check({**request, "launch": {"grid": 1, "block": 65}})
    assert result["verdict"] == "invalid" and "from 1 to 64" in result["message"]


NARROW = {
    "through_memory_and_integers": (
        "ret i32 %v",
        "%a = alloca [4 x i32], addrspace(5); %h = alloca ptr addrspace(5), addrspace(5)"
        "; %i = ptrtoint ptr addrspace(5) %a to i32; %j = add i32 %i, 8"
        "; %p = inttoptr i32 %j to ptr addrspace(5)"
        "; store volatile ptr addrspace(5) %p, ptr addrspace(5) %h"
        "; %q = load volatile ptr addrspace(5), ptr addrspace(5) %h"
        "; %f = addrspacecast ptr addrspace(5) %q to ptr"
        "; store i32 %v, ptr %f; %e = getelementptr inbounds i32, ptr addrspace(5) %a, i64 2"
        "; %r = load i32, ptr addrspace(5) %e; ret i32 %r",
    ),
    "in_an_initial_value": (
        "ret i32 -1",
        "%p = load volatile ptr addrspace(5), ptr addrspace(1) @none"
        "; %r = ptrtoint ptr addrspace(5) %p to i32; ret i32 %r",
        "@none = internal addrspace(1) global ptr addrspace(5) addrspacecast (ptr null to ptr addrspace(5))",
    ),
    "null_is_all_ones": (
        "%c = icmp eq i32 %v, 0; %r = select i1 %c, i32 -1, i32 %v; ret i32 %r",
        "%w = zext i32 %v to i64; %f = inttoptr i64 %w to ptr; %p = addrspacecast ptr %f to ptr addrspace(5)"
        "; %r = ptrtoint ptr addrspace(5) %p to i32; ret i32 %r",
    ),
}


@pytest.mark.parametrize("name", NARROW)
def test_pointers_of_32_bits(check, name):
    result = check(pair("i32 @(i32 %v)", *NARROW[name], targets=["gfx942"], trials=512))
    assert (result["verdict"], result.get("unchecked")) == ("pass", None), result


def swap(convention, parameter, index, between, prelude="", **fields):
    """Each of 64 work-items hands its element to the one at the other end, through the LDS at %t."""
    body = (
        f"%i = call i32 @llvm.{index}(); %j = xor i32 %i, 63; %p = getelementptr i32, ptr %x, i32 %i"
        "; %v = load i32, ptr %p; %a = getelementptr i32, ptr addrspace(3) %t, i32 %i"
        f"; store i32 %v, ptr addrspace(3) %a; {between}; %b = getelementptr i32, ptr addrspace(3) %t, i32 %j"
        "; %w = load i32, ptr addrspace(3) %b; store i32 %w, ptr %p; ret void"
    )
    args = {"x": buffer("i32", 64, "inout"), **({"t": buffer("i32", 64, "scratch")} if parameter else {})}
    return alone(
        f"{convention} void @(ptr %x{parameter})",
        body if parameter else body.replace("%t", "@t"),
        prelude,
        args=args,
        launch={"grid": 1, "block": 64},
        trials=16,
        **fields,
    )


@pytest.mark.parametrize(
    "between, verdict", [("call void @llvm.amdgcn.wave.barrier()", "pass"), ("", "fail")]
)
def test_lds_as_a_parameter(check, between, verdict):
    request = swap(
        "amdgpu_kernel", ", ptr addrspace(3) %t", "amdgcn.workitem.id.x", between, targets=["gfx942"]
    )
    assert check(request)["verdict"] == verdict


def fault_on_nvidia(check, request):
    """Without a device a kernel is `unsupported`, but only once the oracle has found nothing wrong."""
    result = check({**request, "targets": ["nvptx:sm_80"]})
    assert "unchecked" not in result and "reference_instructions" in result["info"], result
    return result.get("reason")


@pytest.mark.parametrize(
    "between, reason",
    [("call void @llvm.nvvm.barrier0()", None), ("call void @llvm.nvvm.bar.warp.sync(i32 -1)", "race")],
)
def test_nvidia_barriers(check, between, reason):
    prelude = "@t = internal addrspace(3) global [64 x i32] undef\ndeclare void @llvm.nvvm.barrier0()"
    assert (
        fault_on_nvidia(check, swap("ptx_kernel", "", "nvvm.read.ptx.sreg.tid.x", between, prelude)) == reason
    )


@pytest.mark.parametrize(
    "call, meaning, reason",
    [
        ("shfl.sync.bfly.i32(i32 -1, i32 %i, i32 5, i32 31)", "%r = xor i32 %i, 5", None),
        ("shfl.sync.bfly.i32(i32 -1, i32 %i, i32 5, i32 31)", "%r = xor i32 %i, 4", "value"),
        ("shfl.sync.idx.i32(i32 -1, i32 %i, i32 0, i32 6175)", "%r = and i32 %i, -8", None),
        ("shfl.sync.down.i32(i32 -1, i32 %i, i32 16, i32 31)", "%r = or i32 %i, 16", None),
        ("shfl.sync.up.i32(i32 -1, i32 %i, i32 16, i32 0)", "%r = and i32 %i, -17", None),
        ("vote.ballot.sync(i32 -1, i1 %odd)", "%r = add i32 0, 2863311530", None),
    ],
)
def test_nvidia_warps(check, call, meaning, reason):
    body = (
        "%%i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x(); %%odd = trunc i32 %%i to i1; %s"
        "; %%p = getelementptr i32, ptr %%out, i32 %%i; store i32 %%r, ptr %%p; ret void"
    )
    fields = {"args": {"out": buffer("i32", 64, "out")}, "launch": {"grid": 1, "block": 64}}
    request = pair(
        "ptx_kernel void @(ptr %out)", body % meaning, body % f"%r = call i32 @llvm.nvvm.{call}", **fields
    )
    assert fault_on_nvidia(check, request) == reason
