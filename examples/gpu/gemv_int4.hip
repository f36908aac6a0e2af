// y = W x, where W has 4-bit weights, offset by 8, with a scale for each group of 32. One wave takes a row.
// gemv_int4.c is its reference, and docs/cli.md has the command that checks them.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

constexpr int WORDS_IN_GROUP = 4;

__global__ void gemv_int4(float *__restrict__ y, const uint32_t *__restrict__ w,
                          const __half *__restrict__ scales, const __half2 *__restrict__ x, int rows,
                          int cols) {
    int row = blockIdx.x * (blockDim.x / warpSize) + threadIdx.x / warpSize;
    int lane = threadIdx.x % warpSize, words = cols / 8;
    if (row >= rows)
        return;
    float sum = 0;
    for (int word = lane; word < words; word += warpSize) {
        uint32_t packed = w[row * words + word];
        float part = 0;
#pragma unroll
        for (int k = 0; k < 4; k++, packed >>= 8) {
            float2 pair = __half22float2(x[word * 4 + k]);
            part += (int(packed & 15) - 8) * pair.x + (int(packed >> 4 & 15) - 8) * pair.y;
        }
        sum += __half2float(scales[(row * words + word) / WORDS_IN_GROUP]) * part;
    }
    for (int step = warpSize / 2; step > 0; step /= 2)
        sum += __shfl_down(sum, step);
    if (lane == 0)
        y[row] = sum;
}
