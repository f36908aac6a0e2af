#include "worker/check/compare.h"

static const struct signature *signature_of(const struct inputs *inputs) {
    return &inputs->interface->signature;
}

static uint8_t *row_of(const struct evaluation *evaluation, int buffer, enum plane plane, uint32_t input) {
    const struct storage *storage = &evaluation->buffers[buffer];
    return storage->planes[plane] ? storage->planes[plane] + input * storage->stride : NULL;
}

/* 64 bits of an output at a time. */
static uint64_t output_word(const struct inputs *inputs, const struct evaluation *evaluation,
                            struct output output, uint32_t input, enum plane plane, uint32_t word) {
    size_t capacity = inputs->batch.capacity;
    unsigned bits = bits_in_word(output.type.bits, word);
    if (output.buffer >= 0) {
        const uint8_t *row = row_of(evaluation, output.buffer, plane, input);
        return row ? bits_read(row, output.index * output.type.bits + word * 64, bits) : 0;
    }
    if (plane == PLANE_POISON)
        return evaluation->poison && evaluation->poison[output.index * capacity + input] ? low_bits(bits) : 0;
    const uint64_t *words = plane == PLANE_DATA ? evaluation->outcome.words : evaluation->unknown;
    return words ? words[(signature_of(inputs)->returns.leaves[output.index].word + word) * capacity + input]
                 : 0;
}

void output_read(const struct inputs *inputs, const struct evaluation *evaluation, struct output output,
                 uint32_t input, enum plane plane, mpz_t value) {
    uint32_t words = scalar_words(output.type);
    mp_limb_t *limbs = mpz_limbs_write(value, words);
    for (uint32_t word = 0; word < words; word++)
        limbs[word] = output_word(inputs, evaluation, output, input, plane, word);
    mpz_limbs_finish(value, words);
}

static uint64_t expected_word(const struct comparison *c, struct output output, uint32_t input,
                              enum plane plane) {
    return output_word(c->inputs, c->expected, output, input, plane, 0);
}

/* The reference's own bound for a float; zero if it is exact or has none. */
static double reference_bound(const struct comparison *c, struct output output, uint32_t input) {
    const struct slack *slack = NULL;
    if (output.buffer < 0 && c->expected->slacks) {
        slack = &c->expected->slacks[output.index * c->inputs->batch.capacity + input];
    } else if (output.buffer >= 0 && c->expected->buffers[output.buffer].slacks) {
        const struct storage *storage = &c->expected->buffers[output.buffer];
        slack = &storage->slacks[(input * storage->stride + output.index * output.type.bits / 8) / 2];
    }
    return slack && slack->kind == output.type.kind ? slack_bound(slack) : 0;
}

double output_allowance(const struct comparison *c, struct output output, uint32_t input) {
    const struct float_format *format = float_format_of(output.type);
    double value = float_to_double(format, expected_word(c, output, input, PLANE_DATA)),
           bound = reference_bound(c, output, input);
    if (!c->tolerance->given || !isfinite(value))
        return bound;
    return bound + c->tolerance->ulp * float_ulp(format, value) + c->tolerance->abs +
           c->tolerance->rel * fabs(value);
}

/* Past a power of two the ULP doubles, so a count of the floats in between can be the smaller measure. */
static bool within_places(const struct float_format *format, uint64_t a, uint64_t b, double places) {
    return !((a ^ b) & format->sign) && (double)(MAX(a, b) - MIN(a, b)) <= places;
}

static bool float_matches(const struct comparison *c, struct output output, uint32_t input, uint64_t got) {
    const struct float_format *format = float_format_of(output.type);
    uint64_t want = expected_word(c, output, input, PLANE_DATA),
             unknown = expected_word(c, output, input, PLANE_UNKNOWN);
    bool bits_match = !((want ^ got) & ~unknown);
    if (reference_bound(c, output, input) == 0) {
        if (float_is_surely_nan(format, want, unknown))
            return float_is_nan(format, got) && (bits_match || c->tolerance->given);
        if (bits_match || !c->tolerance->given)
            return bits_match;
        if (unknown & ~format->sign)
            return true; /* some value that it allows may be near enough */
        want = (want & ~unknown) | (got & unknown);
    }
    double wanted = float_to_double(format, want), given = float_to_double(format, got);
    if (!isfinite(wanted) || !isfinite(given))
        return wanted == given;
    return fabs(given - wanted) <= output_allowance(c, output, input) ||
           within_places(format, want, got, c->tolerance->ulp);
}

/* Only the oracle, which has `where`, names such a pointer. */
static bool points_elsewhere(const struct comparison *c, struct output output, uint32_t input) {
    const struct signature *signature = signature_of(c->inputs);
    uint64_t want = expected_word(c, output, input, PLANE_DATA);
    for (int i = 0; c->actual->where && output.type.kind == SCALAR_POINTER && i < signature->buffer_count;
         i++)
        if (signature->buffers[i].symbol && want - buffer_pointer(i) <= signature->buffers[i].most_bytes)
            return !expected_word(c, output, input, PLANE_POISON) &&
                   output_word(c->inputs, c->actual, output, input, PLANE_DATA, 0) != want;
    return false;
}

static bool output_differs(const struct comparison *c, struct output output, uint32_t input,
                           struct difference *difference) {
    bool poisoned = false, wrong = points_elsewhere(c, output, input);
    /* Undef is more than any one value, or a range of them; but a pointer's open bits stand for its place. */
    bool firm =
        output.type.kind != SCALAR_POINTER &&
        (c->expected->only_frozen || (scalar_is_float(output.type) && reference_bound(c, output, input) > 0));
    for (uint32_t word = 0; word < scalar_words(output.type); word++) {
        uint64_t defined = ~output_word(c->inputs, c->expected, output, input, PLANE_POISON, word);
        uint64_t known = defined & ~output_word(c->inputs, c->expected, output, input, PLANE_UNKNOWN, word);
        uint64_t got = output_word(c->inputs, c->actual, output, input, PLANE_DATA, word);
        wrong |= (output_word(c->inputs, c->actual, output, input, PLANE_UNKNOWN, word) &
                  (firm ? defined : known)) != 0;
        poisoned |= (output_word(c->inputs, c->actual, output, input, PLANE_POISON, word) & defined) != 0;
        if (scalar_is_float(output.type) && !~defined)
            wrong |= !float_matches(c, output, input, got);
        else
            wrong |=
                ((output_word(c->inputs, c->expected, output, input, PLANE_DATA, word) ^ got) & known) != 0;
    }
    *difference = (struct difference){poisoned ? REASON_POISON : REASON_VALUE, true, output};
    return poisoned || wrong;
}

static uint64_t word_at(const uint8_t *row, size_t offset) {
    return row ? load_word(row + offset) : 0;
}

/* Floats with a bound, in a buffer of another type: the fields of a struct, say. */
static bool hidden_floats_differ(const struct comparison *c, int buffer, uint32_t input,
                                 struct difference *difference) {
    const struct storage *storage = &c->expected->buffers[buffer];
    for (size_t offset = 0; storage->slacks && offset < c->inputs->batch.buffers[buffer].sizes[input];
         offset += 2) {
        enum scalar_kind kind = storage->slacks[(input * storage->stride + offset) / 2].kind;
        struct scalar_type type = {kind, float_formats[kind].bits};
        if (kind && kind != signature_of(c->inputs)->buffers[buffer].element.kind &&
            offset * 8 % type.bits == 0 &&
            output_differs(c, (struct output){buffer, offset * 8 / type.bits, type}, input, difference))
            return true;
    }
    return false;
}

/* A tolerance is for floats, so a byte that lies in a struct's float is compared as part of that. */
static struct output element_at(const struct comparison *c, int buffer, uint64_t index) {
    struct scalar_type field;
    if (c->tolerance->given && interface_float_at(c->inputs->interface, buffer, index, &field))
        return (struct output){buffer, index * 8 / field.bits, field};
    return (struct output){buffer, index, signature_of(c->inputs)->buffers[buffer].element};
}

/* Only the elements in words that are not plainly equal get a closer look. */
static bool buffer_differs(const struct comparison *c, int buffer, uint32_t input,
                           struct difference *difference) {
    struct scalar_type type = signature_of(c->inputs)->buffers[buffer].element;
    size_t size = c->inputs->batch.buffers[buffer].sizes[input];
    const uint8_t *want = row_of(c->expected, buffer, PLANE_DATA, input),
                  *got = row_of(c->actual, buffer, PLANE_DATA, input);
    const uint8_t *poison = row_of(c->actual, buffer, PLANE_POISON, input),
                  *undef = row_of(c->actual, buffer, PLANE_UNKNOWN, input),
                  *free_bits = row_of(c->expected, buffer, PLANE_POISON, input);
    if (!poison && !undef && memcmp(want, got, size) == 0)
        return false;
    uint64_t count = interface_count(c->inputs->interface, buffer, &c->inputs->batch, input);
    for (size_t offset = 0; offset < size; offset += 8) {
        uint64_t suspect = ((load_word(want + offset) ^ load_word(got + offset)) | word_at(poison, offset) |
                            word_at(undef, offset)) &
                           ~word_at(free_bits, offset) & low_bits(8 * MIN(8, size - offset));
        for (uint64_t index = offset * 8 / type.bits;
             suspect && index < count && index * type.bits < offset * 8 + 64; index++)
            if (output_differs(c, element_at(c, buffer, index), input, difference))
                return true;
    }
    for (uint64_t bit = count * type.bits; bit < size * 8; bit++)
        if (output_differs(c, (struct output){buffer, bit, {SCALAR_INT, 1}}, input, difference))
            return true;
    return hidden_floats_differ(c, buffer, input, difference);
}

/* Marks the inputs whose returned leaf is not plainly equal. */
VECTORISED static void mark_suspects(const struct comparison *c, uint32_t index, uint8_t *restrict suspects) {
    static const uint8_t none[BATCH_MOST_INPUTS];
    const struct leaf *leaf = &signature_of(c->inputs)->returns.leaves[index];
    const size_t capacity = c->inputs->batch.capacity, count = c->inputs->batch.count;
    const uint8_t *free_leaf = c->expected->poison ? c->expected->poison + index * capacity : none;
    const uint8_t *poison = c->actual->poison ? c->actual->poison + index * capacity : none;
    for (size_t word = leaf->word; word < leaf->word + scalar_words(leaf->type); word++) {
        const uint64_t *want = c->expected->outcome.words + word * capacity,
                       *got = c->actual->outcome.words + word * capacity;
        for (size_t input = 0; input < count; input++)
            suspects[input] |= ((want[input] != got[input]) | poison[input]) & ~free_leaf[input];
        for (size_t input = 0; c->actual->unknown && input < count; input++)
            suspects[input] |= c->actual->unknown[word * capacity + input] != 0;
    }
}

static bool input_differs(const struct comparison *c, uint32_t input, bool suspect,
                          struct difference *difference) {
    static const enum reason reasons[] = {[ENDED_UNDEFINED] = REASON_UNDEFINED,
                                          [ENDED_MEMORY] = REASON_MEMORY,
                                          [ENDED_TRAP] = REASON_TRAP,
                                          [ENDED_HANG] = REASON_HANG,
                                          [ENDED_RACE] = REASON_RACE};
    const struct signature *signature = signature_of(c->inputs);
    enum ending ending = c->actual->outcome.endings[input];
    if (ending != ENDED_NORMALLY) {
        if (ending < ENDED_UNDEFINED || ending > ENDED_RACE)
            return false;
        *difference = (struct difference){.reason = reasons[ending]};
        return true;
    }
    for (uint32_t leaf = 0; suspect && leaf < signature->returns.count; leaf++)
        if (output_differs(c, (struct output){-1, leaf, signature->returns.leaves[leaf].type}, input,
                           difference))
            return true;
    for (int buffer = 0; buffer < signature->buffer_count; buffer++)
        if (interface_compares(c->inputs->interface, buffer) && buffer_differs(c, buffer, input, difference))
            return true;
    return false;
}

uint32_t compare_batch(const struct comparison *c, uint32_t first, struct difference *difference) {
    const struct signature *signature = signature_of(c->inputs);
    const uint8_t *expected = c->expected->outcome.endings, *actual = c->actual->outcome.endings;
    const uint32_t count = c->inputs->batch.count;
    const bool has_buffers = signature->buffer_count;
    uint8_t suspects[BATCH_MOST_INPUTS];
    memset(suspects, 0, count);
    for (uint32_t leaf = 0; leaf < signature->returns.count; leaf++)
        mark_suspects(c, leaf, suspects);
    for (uint32_t input = first; input < count; input++)
        if ((expected[input] == ENDED_NORMALLY) & (suspects[input] | actual[input] | has_buffers ? 1 : 0) &&
            input_differs(c, input, suspects[input], difference))
            return input;
    return NO_INPUT;
}

/* In rising order. Bytes that the reference left alone say nothing of floats that it could not bound. */
enum saying { SAYS_NOTHING, SAYS_UNCHANGED, SAYS_UNBOUNDED, SAYS_SOMETHING };

static enum saying buffer_says(const struct comparison *c, int buffer, uint32_t input, bool inexact) {
    const struct storage *storage = &c->expected->buffers[buffer];
    const uint8_t *data = row_of(c->expected, buffer, PLANE_DATA, input),
                  *before = batch_row(&c->inputs->batch, buffer, input),
                  *unknown = row_of(c->expected, buffer, PLANE_UNKNOWN, input),
                  *poison = row_of(c->expected, buffer, PLANE_POISON, input);
    enum saying most = SAYS_NOTHING;
    for (size_t offset = 0; offset < c->inputs->batch.buffers[buffer].sizes[input]; offset++) {
        uint8_t dead = poison ? poison[offset] : 0, open = dead | (unknown ? unknown[offset] : 0);
        if ((open != 0xff && (!inexact || data[offset] != before[offset])) ||
            (storage->slacks && storage->slacks[(input * storage->stride + offset) / 2].kind && !dead))
            return SAYS_SOMETHING;
        most = MAX(most, open != 0xff ? SAYS_UNCHANGED : dead || !inexact ? SAYS_NOTHING : SAYS_UNBOUNDED);
    }
    return most;
}

/* For an input whose returned value says nothing. */
static bool buffers_say_something(const struct comparison *c, uint32_t input, bool inexact) {
    const struct signature *signature = signature_of(c->inputs);
    enum saying most = SAYS_NOTHING;
    for (uint32_t leaf = 0; inexact && leaf < signature->returns.count; leaf++)
        if (!expected_word(c, (struct output){-1, leaf, signature->returns.leaves[leaf].type}, input,
                           PLANE_POISON))
            most = SAYS_UNBOUNDED;
    for (int buffer = 0; buffer < signature->buffer_count && most != SAYS_SOMETHING; buffer++) {
        enum saying saying = interface_compares(c->inputs->interface, buffer)
                                 ? buffer_says(c, buffer, input, inexact)
                                 : SAYS_NOTHING;
        most = MAX(most, saying);
    }
    return most == SAYS_SOMETHING || most == SAYS_UNCHANGED;
}

VECTORISED static void find_leaf_evidence(const struct comparison *c, uint32_t index,
                                          uint8_t *restrict compared) {
    const struct leaf *leaf = &signature_of(c->inputs)->returns.leaves[index];
    const size_t capacity = c->inputs->batch.capacity, count = c->inputs->batch.count;
    const uint8_t *poison = c->expected->poison ? c->expected->poison + index * capacity : NULL;
    const uint64_t *unknown = c->expected->unknown ? c->expected->unknown + leaf->word * capacity : NULL;
    const struct slack *slacks = c->expected->slacks ? c->expected->slacks + index * capacity : NULL;
    const uint64_t all = low_bits(leaf->type.bits);
    for (size_t input = 0; input < count; input++)
        compared[input] |= (poison ? !poison[input] : 1) & (unknown ? unknown[input] != all : 1);
    for (size_t input = 0; slacks && input < count; input++)
        compared[input] |= slacks[input].kind && !(poison && poison[input]);
}

void compare_find_evidence(const struct comparison *c, bool inexact, uint8_t *restrict compared) {
    const struct signature *signature = signature_of(c->inputs);
    const uint8_t *endings = c->expected->outcome.endings;
    const size_t count = c->inputs->batch.count;
    memset(compared, 0, count);
    for (uint32_t leaf = 0; leaf < signature->returns.count && memchr(compared, 0, count); leaf++)
        find_leaf_evidence(c, leaf, compared);
    for (uint32_t input = 0; signature->buffer_count && input < count; input++)
        compared[input] =
            compared[input] || (endings[input] == ENDED_NORMALLY && buffers_say_something(c, input, inexact));
    for (size_t input = 0; input < count; input++)
        compared[input] &= endings[input] == ENDED_NORMALLY;
}

static enum zeros judge_zero(const struct comparison *c, struct output output, uint32_t input) {
    if (!scalar_is_float(output.type) || expected_word(c, output, input, PLANE_POISON))
        return ZEROS_BESIDE_THE_POINT;
    double value = float_to_double(float_format_of(output.type), expected_word(c, output, input, PLANE_DATA));
    if (value == 0 || !isfinite(value))
        return ZEROS_BESIDE_THE_POINT;
    return float_matches(c, output, input, 0) ? ZEROS_WOULD_PASS : ZEROS_WOULD_FAIL;
}

enum zeros compare_zeros(const struct comparison *c, uint32_t input) {
    const struct signature *signature = signature_of(c->inputs);
    enum zeros strongest = ZEROS_BESIDE_THE_POINT;
    for (int buffer = -1; buffer < signature->buffer_count; buffer++) {
        if (buffer >= 0 && (!interface_compares(c->inputs->interface, buffer) ||
                            !scalar_is_float(signature->buffers[buffer].element)))
            continue;
        uint64_t count = buffer < 0 ? signature->returns.count
                                    : interface_count(c->inputs->interface, buffer, &c->inputs->batch, input);
        for (uint64_t index = 0; index < count && strongest != ZEROS_WOULD_FAIL; index++) {
            struct output output = {buffer, index,
                                    buffer < 0 ? signature->returns.leaves[index].type
                                               : signature->buffers[buffer].element};
            /* What the reference left as it found it says nothing about the tolerance. */
            bool untouched =
                buffer >= 0 && expected_word(c, output, input, PLANE_DATA) ==
                                   bits_read(batch_row(&c->inputs->batch, buffer, input),
                                             index * output.type.bits, bits_in_word(output.type.bits, 0));
            enum zeros zeros = untouched ? ZEROS_BESIDE_THE_POINT : judge_zero(c, output, input);
            strongest = MAX(strongest, zeros);
        }
    }
    return strongest;
}

uint64_t compare_digest(const struct inputs *inputs, const struct evaluation *evaluation, uint32_t input) {
    const struct signature *signature = signature_of(inputs);
    uint64_t hash = evaluation->outcome.endings[input];
    for (int buffer = -1;
         evaluation->outcome.endings[input] == ENDED_NORMALLY && buffer < signature->buffer_count; buffer++) {
        uint64_t count = buffer < 0 ? signature->returns.count
                         : interface_compares(inputs->interface, buffer)
                             ? inputs->batch.buffers[buffer].sizes[input]
                             : 0;
        for (uint64_t index = 0; index < count; index++) {
            struct output output = {buffer, index,
                                    buffer < 0 ? signature->returns.leaves[index].type
                                               : (struct scalar_type){SCALAR_INT, 8}};
            for (uint32_t word = 0; word < scalar_words(output.type); word++) {
                uint64_t open = output_word(inputs, evaluation, output, input, PLANE_UNKNOWN, word) |
                                output_word(inputs, evaluation, output, input, PLANE_POISON, word);
                hash = scramble(hash ^
                                (output_word(inputs, evaluation, output, input, PLANE_DATA, word) & ~open)) +
                       open;
            }
        }
    }
    return hash;
}
