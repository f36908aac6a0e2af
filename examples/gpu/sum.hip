// One workgroup adds up an array: within each wave by shuffles, then across waves through shared memory.
// sum.c is its reference.
#include <hip/hip_runtime.h>

__global__ void sum(unsigned *out, const unsigned *in, int n) {
    __shared__ unsigned of_wave[32];
    unsigned total = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        total += in[i];
    for (int step = warpSize / 2; step > 0; step /= 2)
        total += __shfl_down(total, step);
    if (threadIdx.x % warpSize == 0)
        of_wave[threadIdx.x / warpSize] = total;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (unsigned wave = 1; wave < blockDim.x / warpSize; wave++)
            total += of_wave[wave];
        *out = total;
    }
}
