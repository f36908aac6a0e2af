"""The amdgpu targets: plain functions, IR that was made for a CPU, and hand-written kernels."""

import subprocess

import pytest
from kernels import alone, buffer, loop, pair, result_of

GFX942 = ["amdgpu:gfx942"]
BOTH = ["amdgpu:gfx942", "amdgpu:gfx1100"]
X86 = ["-x", "c", "--target=x86_64-linux-gnu"]
AMD_C = ["-x", "c", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib"]
OPENCL = ["-x", "cl", "-cl-std=CL1.2", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib"]


@pytest.fixture(scope="module")
def clang(llvm):
    def spec(source, *flags, function="f"):
        command = [f"clang-{llvm}", "-S", "-emit-llvm", "-fno-discard-value-names", "-o-", *flags, "-"]
        text = subprocess.run(command, input=source, text=True, check=True, stdout=subprocess.PIPE).stdout
        return {"kind": "llvm", "source": text, "function": function}

    return spec


def assert_passes(service, request, targets=BOTH):
    job = service.check({"targets": targets, **request})
    for result in job["results"]:
        assert result["verdict"] == "pass" and "unchecked" not in result, str(result)
    return job


def test_a_plain_function_reports_its_resources_and_its_runs(service):
    request = alone("i32 @(i32 %a, i32 %b)", "%q = udiv i32 %a, %b; ret i32 %q", trials=1000)
    job = assert_passes(service, request, ["amdgpu:gfx90a", *BOTH])
    assert [result["info"]["wave_size"] for result in job["results"]] == [64, 64, 32]
    result = job["results"][1]
    info = result["info"]
    assert result["executor"] == "emulator" and "timing" not in result
    assert info["vgprs"] > 0 and info["sgprs"] > 0 and info["agprs"] == info["lds_bytes"] == 0
    assert info["instructions_executed"] > info["instructions_per_input"] * result["trials"]["compared"] > 0
    assert info["uniform_inputs"] >= 64
    assert any(name.startswith("v_rcp") for name in info["approximate_instructions"])
    elf = service.artifact(job, "amdgpu:gfx942", "kernel.o")
    assert (elf[:4], elf[16], elf[18]) == (b"\x7fELF", 3, 224)  # a shared object, for AMDGPU


def test_another_gfx_compiles_but_does_not_run(service):
    result = result_of(service, alone("i8 @(i8 %a)", "ret i8 %a", targets=["amdgpu:gfx1030"]))
    assert result["verdict"] == "unsupported" and "gfx1030" in result["message"]
    assert result["info"]["wave_size"] == 32 and result["info"]["vgprs"] > 0


@pytest.mark.parametrize("model", ["gfx999", "gfx9"])
def test_a_gfx_that_llvm_lacks_is_refused(service, model):
    result = result_of(service, alone("i8 @(i8 %a)", "ret i8 %a", targets=[f"amdgpu:{model}"]))
    assert result["verdict"] == "unsupported" and f"no AMD GPU named `{model}`" in result["message"]


def against_identity(kernel, **fields):
    """What the oracle cannot evaluate, such as assembly, stands for wrong machine code."""
    return pair("i32 @(i32 %a)", "ret i32 %a", kernel, targets=GFX942, **fields)


def test_a_fault_of_uniform_code_is_found_shrunk_and_reproduced(service):
    # A kernel has no return address, so this is wrong only where it is inlined.
    body = (
        "%p = call ptr @llvm.returnaddress(i32 0); %inlined = icmp eq ptr %p, null"
        "; %big = icmp ugt i32 %a, 1000; %wrong = and i1 %inlined, %big"
        "; %r = select i1 %wrong, i32 0, i32 %a; ret i32 %r"
    )
    request = against_identity(body, prelude="declare ptr @llvm.returnaddress(i32)", passes="")
    result = result_of(service, request)
    assert (result["verdict"], result["stage"]) == ("fail", "codegen"), result
    assert "with uniform arguments" in result["message"]
    assert int(result["counterexample"]["args"]["a"], 16) > 1000
    again = result_of(
        service, {**request, "trials": 0, "cases": [{"args": result["counterexample"]["args"]}]}
    )
    assert again["verdict"] == "fail" and "with uniform arguments" in again["message"]


def test_the_uniform_copy_uses_scalar_instructions(service, llvm, tmp_path):
    body = "%w = sext i8 %a to i32; %x = zext i16 %b to i32; %m = mul i32 %w, %c"
    body += "; %r = xor i32 %m, %x; ret i32 %r"
    job = assert_passes(service, alone("i32 @(i8 %a, i16 %b, i32 %c)", body, trials=256), GFX942)
    (tmp_path / "k.o").write_bytes(service.artifact(job, GFX942[0], "kernel.o"))

    def code(symbol):
        command = [f"llvm-objdump-{llvm}", f"--disassemble-symbols={symbol}", tmp_path / "k.o"]
        return subprocess.run(command, text=True, check=True, stdout=subprocess.PIPE).stdout

    assert "s_mul_i32" in code("assay_uniform_entry") and "s_xor_b32" in code("assay_uniform_entry")
    assert "v_mul_lo_u32" in code("tgt") and "s_swappc_b64" in code("assay_entry")


@pytest.mark.parametrize(
    "fault, reason",
    [
        ('call void asm sideeffect "s_trap 2", ""()', "trap"),
        ('call void asm sideeffect "global_store_dword $0, $1, off", "v,v"(i64 64, i32 %a)', "memory"),
    ],
)
def test_a_fault_belongs_to_its_input(service, fault, reason):
    body = f"%c = icmp eq i32 %a, 77; br i1 %c, label %t, label %x; t:; {fault}; br label %x; x:; ret i32 %a"
    result = result_of(service, against_identity(body))
    assert (result["verdict"], result["reason"]) == ("fail", reason), result
    assert result["counterexample"]["args"] == {"a": "0x4d"}
    assert result["message"].startswith("the machine code ends with a fault: work-item")


def test_an_endless_loop_is_a_hang_of_its_input(service, sanitized):
    if sanitized:
        pytest.skip("a hang takes a fixed count of instructions, which is close to job_seconds here")
    body = (
        'e:; br label %h; h:; %b = call i32 asm sideeffect "", "=v,0"(i32 %a); %c = icmp eq i32 %b, 77'
        "; br i1 %c, label %h, label %x; x:; ret i32 %a"
    )
    result = result_of(service, against_identity(body, args={"a": {"range": [0, 100]}}))
    assert (result["verdict"], result["reason"]) == ("fail", "hang"), result
    assert result["counterexample"]["args"] == {"a": "0x4d"}


def test_a_global_that_the_kernel_ignores_keeps_each_inputs_value(service):
    reference = "%v = load i32, ptr @g; store i32 %v, ptr @g; ret i32 %a"
    assert_passes(
        service, pair("i32 @(i32 %a)", reference, "ret i32 %a", "@g = external global i32", trials=256)
    )


def test_slow_code_is_no_hang(service):
    body = "%w = zext i32 %i to i256; %d = or i256 %w, 1; %q = udiv i256 %a, %d; %t = xor i256 %q, %s"
    request = alone("i256 @(i256 %a, i32 %n)", loop(body, "i256", "ret i256 %s"), trials=2)
    assert_passes(service, {**request, "args": {"n": {"values": [300]}}}, GFX942)


@pytest.mark.parametrize("offset, verdict", [(8, "pass"), (9, "fail")])
def test_bounds_are_exact(service, offset, verdict):
    load = f'call i32 asm sideeffect "flat_load_dword $0, $1 offset:{offset}\\0As_waitcnt 0", "=&v,v"(ptr %p)'
    request = pair(
        "i32 @(ptr %p)", "%r = load i32, ptr %p; ret i32 %r", f"{load}; %r = load i32, ptr %p; ret i32 %r"
    )
    result = result_of(
        service, {**request, "targets": GFX942, "args": {"p": buffer("i32", 3)}, "trials": 256}
    )
    assert result["verdict"] == verdict, result
    assert verdict == "pass" or "offset 9 of p (12 bytes" in result["message"]


@pytest.mark.parametrize("factor, verdict", [("0x3FF0000020000000", "inconclusive"), ("1.5", "fail")])
def test_a_small_difference_after_an_approximate_instruction_is_no_failure(service, factor, verdict):
    body = (
        '%e = call float asm "v_rcp_f32 $0, $1", "=v,v"(float %a); '
        f"%r = fmul float %e, {factor}; ret float %r"
    )
    request = pair("float @(float %a)", "%r = fdiv float 1.0, %a; ret float %r", body, trials=500)
    result = result_of(service, {**request, "targets": GFX942, "args": {"a": {"range": [1, 100]}}})
    assert result["verdict"] == verdict, result
    assert verdict == "fail" or "v_rcp_f32" in result["message"]


C_PROGRAMS = {
    "locals": "int f(unsigned a, int b) { int t[16] = {1, 2, 3}; t[a & 15] = b; return t[b & 15]; }",
    "globals": """unsigned total = 5; static unsigned calls; static _Thread_local unsigned last = 3;
        static const char *const words[] = {"one", "two"};
        int f(unsigned a) { total += a + ++calls; last ^= a; return words[a & 1][a % 3] + total + last; }""",
    "structs": """struct s { unsigned v[6]; };
        __attribute__((noinline)) static unsigned spoil(struct s x, unsigned i) { return x.v[i % 6] *= 3; }
        static unsigned bump(struct s x, unsigned i) { return ++x.v[i % 6]; }
        struct s f(struct s x, unsigned i) { x.v[0] = spoil(x, i) + bump(x, i); return x; }""",
    "recursion": "unsigned f(unsigned char n) { return n % 8 ? f(n - 1) * f(n / 8 * 8) + n : 2; }",
}


@pytest.mark.parametrize(
    "flags", [[*X86, "-O0"], [*X86, "-O2", "-fstack-protector-all", "-fno-pic"]], ids=["O0", "O2"]
)
@pytest.mark.parametrize("passes", ["", "default<O3>"])
@pytest.mark.parametrize("name", C_PROGRAMS)
def test_c_for_x86_runs_on_a_gpu(service, clang, name, passes, flags):
    assert_passes(service, {"kernel": clang(C_PROGRAMS[name], *flags), "passes": passes, "trials": 256})


def test_an_array_of_variable_size(service, clang, llvm):
    if llvm < 20:
        pytest.skip("the back end needs the same size in every lane")
    source = """int f(unsigned char a, unsigned b) { unsigned n = a % 7 + 1, t[n];
        for (unsigned i = 0; i < n; i++) t[i] = b + i; return t[b % n]; }"""
    assert_passes(service, {"kernel": clang(source, *X86, "-O0"), "trials": 256})


def test_structs_on_the_stack_of_the_gpu_abi(service, clang):
    source = "struct s { unsigned v[40]; }; struct s f(struct s x, unsigned i) { x.v[i % 40]++; return x; }"
    request = {"kernel": clang(source, *AMD_C, "-O1"), "reference": clang(source, *X86, "-O1")}
    assert_passes(service, {**request, "trials": 256})


UNARY = (
    "exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
)
LIBRARY = [
    *(("float", name + "f", 1) for name in (UNARY + " cbrt erf sqrt round rint").split()),
    *(("float", name + "f", 2) for name in "pow atan2 hypot fdim fmin".split()),
    *(("double", name, 1) for name in "exp exp2 log sqrt".split()),
]


def library_call(kind, name, arity):
    parameters = ", ".join(f"{kind} %{letter}" for letter in "ab"[:arity])
    body = f"%r = call {kind} @{name}({parameters}); ret {kind} %r"
    return alone(f"{kind} @({parameters})", body, f"declare {kind} @{name}({parameters})", trials=8192)


@pytest.mark.parametrize("kind, name, arity", LIBRARY)
def test_the_c_library_is_within_its_bounds(service, kind, name, arity):
    assert_passes(service, library_call(kind, name, arity), GFX942)


def test_a_missing_library_function_is_named(service):
    result = result_of(service, {**library_call("double", "tgamma", 1), "targets": GFX942})
    assert result["verdict"] == "unsupported" and "tgamma" in result["message"]


BUILTINS = [
    ("int", "int", "clamp(a, -5, 9) + hadd(a, b) / 2",
     "(a < -5 ? -5 : a > 9 ? 9 : a) + (int)(((long)a + b) >> 1) / 2"),
    ("uint", "uint", "min(a, b) ^ mul_hi(a, b)", "(a < b ? a : b) ^ (ulong)a * b >> 32"),
    ("uint", "int", "abs_diff(a, b) + mul_hi(a, b) + abs(a)",
     "__builtin_labs((long)a - b) + ((long)a * b >> 32) + __builtin_labs(a)"),
    ("uint", "uint", "rotate(a, b) + clz(a) + popcount(b)",
     "__builtin_rotateleft32(a, b) + (a ? __builtin_clz(a) : 32) + __builtin_popcount(b)"),
    ("int", "uchar", "add_sat(a, b) - rhadd(a, b)", "(a + b > 255 ? 255 : a + b) - (a + b + 1) / 2"),
    ("int", "int", "convert_uchar_sat(a) + convert_short_sat(b)",
     "(a < 0 ? 0 : a > 255 ? 255 : a) + (b < -32768 ? -32768 : b > 32767 ? 32767 : b)"),
    ("long", "ulong", "convert_long_sat(a) ^ convert_uint_sat(b)",
     "(a >> 63 ? ~0ul >> 1 : a) ^ (b >> 32 ? ~0u : b)"),
    ("int", "float", "convert_char_sat_rtn(a)",
     "a != a ? 0 : a < -128 ? -128 : a > 127 ? 127 : __builtin_floorf(a)"),
    ("float", "uint", "convert_float2((uint2)(a, b)).y", "b"),
    ("int", "float", "isnan((float2)(a, b)).y + 2 * isinf(a)",
     "-(b != b) + 2 * (__builtin_fabsf(a) == 1 / 0.f)"),
    ("int", "int", "select((int2)1, (int2)2, (int2)(a, b)).y + select(4, 8, a)",
     "(b < 0 ? 2 : 1) + (a ? 8 : 4)"),
    ("float", "float", "native_exp((float4)(a, b, a, b)).w", "__builtin_expf(b)"),
    ("float", "float", "tanh(a)", "__builtin_tanhf(a)"),
]  # fmt: skip
TYPES = "typedef unsigned char uchar; typedef unsigned uint; typedef unsigned long ulong;"


@pytest.mark.parametrize("result, kind, builtin, plain", BUILTINS, ids=[row[2] for row in BUILTINS])
def test_opencl_builtins_mean_what_c_says(service, clang, result, kind, builtin, plain):
    head = f"{result} f({kind} a, {kind} b)"
    request = {
        "kernel": clang(f"{head} {{ return {builtin}; }}", *OPENCL, "-O1"),
        "reference": clang(f"{TYPES} {head} {{ return {plain}; }}", *AMD_C, "-O1"),
    }
    assert_passes(service, {**request, "trials": 4096}, GFX942)


def test_ocml_and_ockl_have_bodies(service):
    prelude = (
        "declare float @__ocml_sin_f32(float) declare float @sinf(float) declare i32 @__ockl_clz_u32(i32)"
    )
    kernel = "%s = call float @__ocml_sin_f32(float %a); ret float %s"
    assert_passes(
        service, pair("float @(float %a)", kernel.replace("__ocml_sin_f32", "sinf"), kernel, prelude)
    )
    plain = "%r = call i32 @llvm.ctlz.i32(i32 %a, i1 0); ret i32 %r"
    assert_passes(
        service, pair("i32 @(i32 %a)", plain, "%r = call i32 @__ockl_clz_u32(i32 %a); ret i32 %r", prelude)
    )


HISTOGRAM = """kernel void f(global uint *bins, global const uchar *x, int n) {
    local uint own[4];
    if (get_local_id(0) < 4) own[get_local_id(0)] = 0;
    BARRIER;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&own[x[i] & 3]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) < 4) atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}"""


@pytest.mark.parametrize("barrier, verdict", [("barrier(CLK_LOCAL_MEM_FENCE)", "pass"), ("", "fail")])
def test_an_opencl_kernel_with_lds_and_atomics(service, clang, barrier, verdict):
    plain = "void f(uint *bins, const uchar *x, int n) { for (int i = 0; i < n; i++) bins[x[i] & 3]++; }"
    request = {
        "kernel": clang(HISTOGRAM.replace("BARRIER", barrier), *OPENCL, "-O2"),
        "reference": clang(TYPES + plain, *X86, "-O1"),
        "args": {"bins": buffer("i32", 4, "inout"), "x": buffer("i8", "n"), "n": {"range": [0, 700]}},
        "launch": {"grid": 2, "block": 128},
    }
    for result in service.check({**request, "targets": BOTH, "trials": 32})["results"]:
        assert result["verdict"] == verdict and "unchecked" not in result, str(result)
        assert result["info"]["lds_bytes"] == 16


def test_kernel_arguments_of_every_kind(service, clang, llvm):
    types = "typedef struct { char c; long l; } pair; typedef short four __attribute__((ext_vector_type(4)));"
    kernel = """kernel void f(uchar k, global ulong *out, four v, pair p, global const ulong *x) {
        size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
        vstore2(vload2(i, x) + (ulong)p.l + (ulong)(k + v.z + p.c), i, out); }"""
    plain = """void f(uchar k, ulong *out, four v, const pair *p, const ulong *x) {
        for (int i = 0; i < 48; i++) out[i] = x[i] + p->l + (k + v.z + p->c); }"""
    request = {
        "kernel": clang(types + kernel, *OPENCL, "-O2"),
        "reference": clang(TYPES + types + plain, *AMD_C, "-O1"),
        "args": {"out": buffer("i64", 48, "out"), "x": buffer("i64", 48)},
        "launch": {"grid": [2, 2], "block": [3, 2]},
    }
    if llvm < 22:  # its clang passes the struct as a value, which pairs with no C parameter
        del request["reference"]
    assert_passes(service, {**request, "trials": 64})


def test_local_pointers_get_lds_of_their_own(service, clang):
    kernel = """kernel void f(global int *x, local int *t, local char *u) { local int s[8];
        int i = get_local_id(0), g = get_global_id(0); s[i] = i; u[i] = 1; t[i] = x[g];
        barrier(CLK_LOCAL_MEM_FENCE); x[g] = t[7 - i] ^ (s[7 - i] + u[7 - i]); }"""
    request = {
        "kernel": clang(kernel, *OPENCL, "-O2"),
        "args": {
            "x": buffer("i32", 16, "inout"),
            "t": buffer("i32", 8, "scratch"),
            "u": buffer("i8", 8, "scratch"),
        },
        "cases": [{"args": {"x": [0] * 16}, "expect": {"x": [8, 7, 6, 5, 4, 3, 2, 1] * 2}}],
    }
    assert_passes(service, {**request, "launch": {"grid": 2, "block": 8}, "trials": 16})


REVERSE = """%i = call i32 @llvm.amdgcn.workitem.id.x(); %at = getelementptr i32, ptr addrspace(1) %x, i32 %i
    %v = load i32, ptr addrspace(1) %at; %to = getelementptr i32, ptr addrspace(3) @tile, i32 %i
    store i32 %v, ptr addrspace(3) %to; fence syncscope("workgroup") release
    call void @llvm.amdgcn.s.barrier(); fence syncscope("workgroup") acquire; %j = sub i32 99, %i
    %from = getelementptr i32, ptr addrspace(3) @tile, i32 %j; %w = load i32, ptr addrspace(3) %from
    store i32 %w, ptr addrspace(1) %at; ret void"""


@pytest.mark.parametrize("shared_bytes, verdict", [(400, "pass"), (396, "fail")])
def test_dynamic_lds_has_the_size_of_the_launch(service, shared_bytes, verdict):
    prelude = "@tile = external addrspace(3) global [0 x i32]"
    request = alone("amdgpu_kernel void @(ptr addrspace(1) %x)", REVERSE, prelude, targets=GFX942, trials=16)
    request["args"] = {"x": buffer("i32", 100, "inout")}
    request["cases"] = [{"args": {"x": list(range(100))}, "expect": {"x": list(range(99, -1, -1))}}]
    result = result_of(
        service, {**request, "launch": {"grid": 1, "block": 100, "shared_bytes": shared_bytes}}
    )
    assert result["verdict"] == verdict, result
