/* The reference for gemv_int4.hip. */
#include <stdint.h>

void gemv_int4(float *y, const uint8_t *w, const _Float16 *scales, const _Float16 *x, int rows, int cols) {
    /* The kernel may add in any order. Without this, it would have to round exactly as this loop does. */
#pragma clang fp reassociate(on)
    for (int row = 0; row < rows; row++) {
        float sum = 0;
        for (int col = 0; col < cols; col++) {
            int i = row * cols + col, weight = (w[i / 2] >> i % 2 * 4 & 15) - 8;
            sum += weight * (float)scales[i / 32] * (float)x[col];
        }
        y[row] = sum;
    }
}
