"""HIP kernels and plain C++ references as requests, with a few lines in place of HIP's headers."""

import functools
import subprocess

PRELUDE = """
#define __global__ extern "C" __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define PLAIN extern "C" __device__ __attribute__((used))
#define B(name) __builtin_amdgcn_##name
#define tid ((int)B(workitem_id_x)())
#define bid ((int)B(workgroup_id_x)())
#define threads ((int)B(workgroup_size_x)())
#define teams ((int)B(grid_size_x)() / threads)
#define gid (bid * threads + tid)
#define lane ((int)B(mbcnt_hi)(~0u, B(mbcnt_lo)(~0u, 0)))
#define fence(scope) B(fence)(__ATOMIC_SEQ_CST, scope)
#define sync() (fence("workgroup"), B(s_barrier)(), fence("workgroup"))
#define add(p, v) __hip_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define acquire(p) __hip_atomic_load(p, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)
#define release(p, v) __hip_atomic_store(p, v, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT)
#define EACH(i, n) for (int i = 0; i < (n); i++)
typedef unsigned u32;
"""


@functools.cache
def compile_hip(source, gpu, llvm):
    flags = "-x hip --cuda-device-only -nogpulib -nogpuinc -O1 -S -emit-llvm -fno-discard-value-names -o - -"
    command = [f"clang-{llvm}", f"--offload-arch={gpu}", *flags.split()]
    return subprocess.run(
        command, input=PRELUDE + source, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def request(parameters, kernel, reference=None, prelude="", gpu="gfx942", **fields):
    """`kernel` and `reference` are bodies. Without a reference, the kernel is its own."""
    source = f"{prelude}\n__global__ void k({parameters}) {{ {kernel} }}\n"
    if reference:
        source += f"PLAIN void plain({parameters}) {{ {reference} }}\n"
        fields["reference"] = {"kind": "llvm", "function": "plain"}
    kernel_spec = {"kind": "llvm", "hip": (source, gpu), "function": "k"}
    return {
        "kernel": kernel_spec,
        "targets": [f"amdgpu:{gpu}"],
        "trials": 16,
        "seed": "1",
        "timing": False,
        **fields,
    }


def compiled(unfinished, llvm):
    """Any request, with its HIP, if it has some, turned into the IR of that LLVM."""
    kernel = dict(unfinished["kernel"])
    if "hip" in kernel:
        kernel["source"] = compile_hip(*kernel.pop("hip"), llvm)
    return {**unfinished, "kernel": kernel}
