/* Enough of HIP for clang to compile device code without ROCm. `assay check` includes it in every .hip file.
 * Functions that are not exact call the device library by its usual names, which the worker resolves. */
#pragma once
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define ASSAY_DEVICE static __device__ __forceinline__

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Clang's wrapper for <new> needs these. */
extern "C" __device__ void *malloc(size_t);
extern "C" __device__ void free(void *);

/* Types */

struct dim3 {
    unsigned x, y, z;
    constexpr __host__ __device__ dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {
    }
};

#define ASSAY_VECTORS(name, T)                                         \
    struct alignas(2 * sizeof(T)) name##2 {                            \
        T x, y;                                                        \
    };                                                                 \
    struct name##3 {                                                   \
        T x, y, z;                                                     \
    };                                                                 \
    struct alignas(4 * sizeof(T)) name##4 {                            \
        T x, y, z, w;                                                  \
    };                                                                 \
    __host__ ASSAY_DEVICE name##2 make_##name##2(T x, T y) {           \
        return {x, y};                                                 \
    }                                                                  \
    __host__ ASSAY_DEVICE name##3 make_##name##3(T x, T y, T z) {      \
        return {x, y, z};                                              \
    }                                                                  \
    __host__ ASSAY_DEVICE name##4 make_##name##4(T x, T y, T z, T w) { \
        return {x, y, z, w};                                           \
    }
ASSAY_VECTORS(char, char)
ASSAY_VECTORS(uchar, unsigned char)
ASSAY_VECTORS(short, short)
ASSAY_VECTORS(ushort, unsigned short)
ASSAY_VECTORS(int, int)
ASSAY_VECTORS(uint, unsigned)
ASSAY_VECTORS(float, float)
ASSAY_VECTORS(double, double)

/* Where a work-item is */

#define ASSAY_AXIS(axis, value)                           \
    __declspec(property(get = get_##axis)) unsigned axis; \
    ASSAY_DEVICE unsigned get_##axis() {                  \
        return value(axis);                               \
    }
#define ASSAY_COORDINATES(name, value)                                 \
    struct assay_##name {                                              \
        ASSAY_AXIS(x, value) ASSAY_AXIS(y, value) ASSAY_AXIS(z, value) \
    };                                                                 \
    static constexpr __device__ assay_##name name {                    \
    }
#define ASSAY_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define ASSAY_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define ASSAY_BLOCK_SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()
#define ASSAY_BLOCKS(axis) (__builtin_amdgcn_grid_size_##axis() / ASSAY_BLOCK_SIZE(axis))
ASSAY_COORDINATES(threadIdx, ASSAY_THREAD);
ASSAY_COORDINATES(blockIdx, ASSAY_BLOCK);
ASSAY_COORDINATES(blockDim, ASSAY_BLOCK_SIZE);
ASSAY_COORDINATES(gridDim, ASSAY_BLOCKS);

#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
static constexpr int warpSize = 32;
#define ASSAY_BALLOT __builtin_amdgcn_ballot_w32
#else
static constexpr int warpSize = 64;
#define ASSAY_BALLOT __builtin_amdgcn_ballot_w64
#endif

ASSAY_DEVICE unsigned __lane_id() {
    unsigned low = __builtin_amdgcn_mbcnt_lo(~0U, 0);
    return warpSize == 32 ? low : __builtin_amdgcn_mbcnt_hi(~0U, low);
}

/* Barriers, votes and shuffles */

ASSAY_DEVICE void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
ASSAY_DEVICE void __threadfence_block() {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}
ASSAY_DEVICE void __threadfence() {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
}
ASSAY_DEVICE unsigned long long __ballot(int vote) {
    return ASSAY_BALLOT(vote != 0);
}
ASSAY_DEVICE int __any(int vote) {
    return __ballot(vote) != 0;
}
ASSAY_DEVICE int __all(int vote) {
    return __ballot(!vote) == 0;
}

template <typename T> ASSAY_DEVICE T assay_from_lane(T value, int lane) {
    static_assert(sizeof value <= 8, "a shuffle moves at most 64 bits");
    int words[2] = {};
    __builtin_memcpy(words, &value, sizeof value);
    words[0] = __builtin_amdgcn_ds_bpermute(lane * 4, words[0]);
    if (sizeof value > 4)
        words[1] = __builtin_amdgcn_ds_bpermute(lane * 4, words[1]);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
}
template <typename T> ASSAY_DEVICE T __shfl(T value, int lane, int width = warpSize) {
    return assay_from_lane(value, (__lane_id() & -width) + (lane & (width - 1)));
}
template <typename T> ASSAY_DEVICE T __shfl_up(T value, unsigned delta, int width = warpSize) {
    unsigned self = __lane_id();
    return assay_from_lane(value, (self & (width - 1)) < delta ? self : self - delta);
}
template <typename T> ASSAY_DEVICE T __shfl_down(T value, unsigned delta, int width = warpSize) {
    unsigned self = __lane_id();
    return assay_from_lane(value, (self & (width - 1)) + delta >= (unsigned)width ? self : self + delta);
}
template <typename T> ASSAY_DEVICE T __shfl_xor(T value, int mask, int width = warpSize) {
    int self = __lane_id(), other = self ^ mask;
    return assay_from_lane(value, other >= ((self + width) & -width) ? self : other);
}

/* Atomics */

template <typename T> struct assay_same {
    typedef T type;
};
#define ASSAY_ATOMIC(name, builtin)                                                             \
    template <typename T> ASSAY_DEVICE T name(T *address, typename assay_same<T>::type value) { \
        return builtin(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);             \
    }
ASSAY_ATOMIC(atomicAdd, __hip_atomic_fetch_add)
ASSAY_ATOMIC(atomicSub, __hip_atomic_fetch_sub)
ASSAY_ATOMIC(atomicMin, __hip_atomic_fetch_min)
ASSAY_ATOMIC(atomicMax, __hip_atomic_fetch_max)
ASSAY_ATOMIC(atomicAnd, __hip_atomic_fetch_and)
ASSAY_ATOMIC(atomicOr, __hip_atomic_fetch_or)
ASSAY_ATOMIC(atomicXor, __hip_atomic_fetch_xor)
ASSAY_ATOMIC(atomicExch, __hip_atomic_exchange)
template <typename T>
ASSAY_DEVICE T atomicCAS(T *address, typename assay_same<T>::type old, typename assay_same<T>::type value) {
    __hip_atomic_compare_exchange_strong(address, &old, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                         __HIP_MEMORY_SCOPE_AGENT);
    return old;
}

/* Mathematics */

#define ASSAY_UNARY(name, narrow, wide)   \
    ASSAY_DEVICE float name##f(float x) { \
        return narrow(x);                 \
    }                                     \
    ASSAY_DEVICE float name(float x) {    \
        return narrow(x);                 \
    }                                     \
    ASSAY_DEVICE double name(double x) {  \
        return wide(x);                   \
    }
#define ASSAY_BINARY(name, narrow, wide)           \
    ASSAY_DEVICE float name##f(float x, float y) { \
        return narrow(x, y);                       \
    }                                              \
    ASSAY_DEVICE float name(float x, float y) {    \
        return narrow(x, y);                       \
    }                                              \
    ASSAY_DEVICE double name(double x, double y) { \
        return wide(x, y);                         \
    }
#define ASSAY_EXACT(ARITY, name) ARITY(name, __builtin_##name##f, __builtin_##name)
#define ASSAY_LIBRARY(name)                                                          \
    extern "C" __device__ __attribute__((const)) float __ocml_##name##_f32(float);   \
    extern "C" __device__ __attribute__((const)) double __ocml_##name##_f64(double); \
    ASSAY_UNARY(name, __ocml_##name##_f32, __ocml_##name##_f64)
ASSAY_EXACT(ASSAY_UNARY, sqrt)
ASSAY_EXACT(ASSAY_UNARY, fabs)
ASSAY_EXACT(ASSAY_UNARY, floor)
ASSAY_EXACT(ASSAY_UNARY, ceil)
ASSAY_EXACT(ASSAY_UNARY, trunc)
ASSAY_EXACT(ASSAY_UNARY, round)
ASSAY_EXACT(ASSAY_UNARY, rint)
ASSAY_EXACT(ASSAY_BINARY, fmin)
ASSAY_EXACT(ASSAY_BINARY, fmax)
ASSAY_EXACT(ASSAY_BINARY, copysign)
ASSAY_LIBRARY(exp)
ASSAY_LIBRARY(exp2)
ASSAY_LIBRARY(expm1)
ASSAY_LIBRARY(log)
ASSAY_LIBRARY(log2)
ASSAY_LIBRARY(log10)
ASSAY_LIBRARY(log1p)
ASSAY_LIBRARY(sin)
ASSAY_LIBRARY(cos)
ASSAY_LIBRARY(tan)
ASSAY_LIBRARY(tanh)
ASSAY_LIBRARY(erf)
ASSAY_LIBRARY(rsqrt)
extern "C" __device__ __attribute__((const)) float __ocml_pow_f32(float, float);
extern "C" __device__ __attribute__((const)) double __ocml_pow_f64(double, double);
ASSAY_BINARY(pow, __ocml_pow_f32, __ocml_pow_f64)
ASSAY_DEVICE float fmaf(float x, float y, float z) {
    return __builtin_fmaf(x, y, z);
}
ASSAY_DEVICE float fma(float x, float y, float z) {
    return __builtin_fmaf(x, y, z);
}
ASSAY_DEVICE double fma(double x, double y, double z) {
    return __builtin_fma(x, y, z);
}

#define ASSAY_CHOICE(name)                                                                           \
    template <typename A, typename B> __host__ ASSAY_DEVICE auto name(A a, B b) -> decltype(a + b) { \
        return __builtin_elementwise_##name(decltype(a + b)(a), decltype(a + b)(b));                 \
    }
ASSAY_CHOICE(min)
ASSAY_CHOICE(max)
ASSAY_DEVICE int abs(int x) {
    return __builtin_abs(x);
}
ASSAY_DEVICE int __popc(unsigned x) {
    return __builtin_popcount(x);
}
ASSAY_DEVICE int __popcll(unsigned long long x) {
    return __builtin_popcountll(x);
}
ASSAY_DEVICE int __clz(int x) {
    return __builtin_clzg((unsigned)x, 32);
}
ASSAY_DEVICE int __ffs(int x) {
    return __builtin_ffs(x);
}
ASSAY_DEVICE unsigned __brev(unsigned x) {
    return __builtin_bitreverse32(x);
}
ASSAY_DEVICE unsigned __umulhi(unsigned x, unsigned y) {
    return (unsigned long long)x * y >> 32;
}
ASSAY_DEVICE int __float_as_int(float x) {
    return __builtin_bit_cast(int, x);
}
ASSAY_DEVICE unsigned __float_as_uint(float x) {
    return __builtin_bit_cast(unsigned, x);
}
ASSAY_DEVICE float __int_as_float(int x) {
    return __builtin_bit_cast(float, x);
}
ASSAY_DEVICE float __uint_as_float(unsigned x) {
    return __builtin_bit_cast(float, x);
}
template <typename T> ASSAY_DEVICE T __ldg(const T *address) {
    return *address;
}

/* Host code is parsed but never compiled, so declarations are enough. */

enum hipError_t { hipSuccess };
enum hipMemcpyKind {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault
};
typedef struct ihipStream_t *hipStream_t;
extern "C" hipError_t __hipPushCallConfiguration(dim3, dim3, size_t = 0, hipStream_t = 0);
extern "C" hipError_t hipConfigureCall(dim3, dim3, size_t = 0, hipStream_t = 0);
template <typename T> hipError_t hipMalloc(T **, size_t);
hipError_t hipFree(void *), hipMemset(void *, int, size_t),
    hipMemcpy(void *, const void *, size_t, hipMemcpyKind);
hipError_t hipDeviceSynchronize(), hipStreamSynchronize(hipStream_t), hipGetLastError(), hipSetDevice(int);
const char *hipGetErrorString(hipError_t);
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) \
    kernel<<<grid, block, shared, stream>>>(__VA_ARGS__)
