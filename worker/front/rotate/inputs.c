/* What the kernels take for granted: zero diagonals are zero, and residues are below the modulus. */
#include "worker/bits.h"
#include "worker/front/rotate/rotate.h"

#include <inttypes.h>

static int diagonals_position(const struct rotate_spec *spec) {
    return spec->form == ROTATE_REDUCE;
}

/* Visits the elements of the zero diagonals, and zeroes them if it `clears`. Otherwise it returns the first
 * that is not zero, with its diagonal; or -1. */
static int64_t sweep_zeros(const struct rotate_spec *spec, uint8_t *bytes, bool clears, uint64_t *step) {
    bool is_matrix = spec->form == ROTATE_MATVEC;
    uint64_t rows = is_matrix ? spec->rows : spec->steps, cols = is_matrix ? spec->cols : spec->slots;
    unsigned bits = spec->type.bits, magnitude_bits = bits - scalar_is_float(spec->type);
    g_assert(magnitude_bits <= 64);
    for (uint64_t row = 0, index = 0; spec->zero && row < rows; row++) {
        *step = is_matrix ? floor_modulo(-(int64_t)row, (int64_t)spec->steps) : (int64_t)row;
        for (uint64_t col = 0; col < cols; col++, index++) {
            if (spec->zero[*step] && clears)
                bits_write(bytes, index * bits, bits, 0);
            else if (spec->zero[*step] && bits_read(bytes, index * bits, magnitude_bits))
                return (int64_t)index;
            if (is_matrix && ++*step == spec->steps)
                *step = 0;
        }
    }
    return -1;
}

static bool are_residues(const struct generated *g, const struct sample *sample, int position,
                         struct problem *problem) {
    const struct rotate_spec *spec = g->details;
    const struct generated_parameter *buffer = generated_parameter(g, position);
    unsigned bits = spec->type.bits;
    g_assert(bits <= 64);
    for (uint64_t index = 0; index < rotate_input_count(spec, position); index++)
        if (bits_read(sample->buffers[position], index * bits, bits) >= spec->modulus)
            return problem_set(problem, VERDICT_INVALID,
                               "%s: element %" PRIu64 " is not below the modulus %" PRIu64, buffer->name,
                               index, spec->modulus);
    return true;
}

/* An entry of `args` can cut a buffer short, which the oracle then reports. */
static bool are_whole(const struct generated *g, const struct sample *sample) {
    const struct rotate_spec *spec = g->details;
    for (int i = 0; i + 1 < (int)g->parameters->len; i++)
        if (sample->sizes[i] * 8 < rotate_input_count(spec, i) * spec->type.bits)
            return false;
    return true;
}

void rotate_fill(const struct generated *g, const struct sample *sample) {
    if (are_whole(g, sample))
        sweep_zeros(g->details, sample->buffers[diagonals_position(g->details)], true, &(uint64_t){0});
}

bool rotate_validate(const struct generated *g, const struct sample *sample, struct problem *problem) {
    const struct rotate_spec *spec = g->details;
    int position = diagonals_position(spec);
    uint64_t step = 0;
    if (!are_whole(g, sample))
        return true;
    for (int i = 0; spec->modulus && i + 1 < (int)g->parameters->len; i++)
        if (!are_residues(g, sample, i, problem))
            return false;
    int64_t index = sweep_zeros(spec, sample->buffers[position], false, &step);
    return index < 0 || problem_set(problem, VERDICT_INVALID,
                                    "%s: element %" PRId64 " is not zero, but its diagonal, %" PRIu64
                                    ", is in `zero_diagonals`",
                                    generated_parameter(g, position)->name, index, step);
}
