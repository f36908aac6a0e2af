#include "worker/front/decode/data.h"

#include "worker/bits.h"

#include <inttypes.h>
#include <string.h>

#define NO_INDEX UINT64_MAX

enum { MOST_CODES_TRIED = 1 << 16, SPARE_BYTES = 8 };

/* A source value's bits: `low` of them from the bit `at` up, and `high` more from `next`, a row further on.
 */
struct field_place {
    uint64_t at, next;
    unsigned low, high;
};

INLINED struct field_place place_of(const struct decode_op *source, uint64_t index) {
    static const unsigned order[] = {0, 4, 2, 6, 1, 5, 3, 7};
    unsigned bits = decode_bits(source), power = __builtin_ctz(bits), width = source->bit_width;
    g_assert(bits <= 64 && width <= bits);
    if (source->kind == DECODE_LOAD)
        return (struct field_place){index * bits, .low = bits};
    uint64_t block = (index + source->offset) / DECODE_BLOCK;
    unsigned position = (index + source->offset) % DECODE_BLOCK,
             lane = position & ((DECODE_BLOCK >> power) - 1);
    unsigned start = (8 * order[(position % 128 - lane) / 16] + position / 128) * width,
             shift = start & (bits - 1);
    uint64_t word = (block * width + (start >> power)) * DECODE_BLOCK + (uint64_t)lane * bits;
    unsigned low = MIN(width, bits - shift);
    return (struct field_place){word + shift, word + DECODE_BLOCK, low, width - low};
}

INLINED uint64_t read_field(struct field_place place, const uint8_t *packed) {
    uint64_t value = place.low ? bits_read(packed, place.at, place.low) : 0;
    return place.high ? value | bits_read(packed, place.next, place.high) << place.low % 64 : value;
}

static void write_field(struct field_place place, uint8_t *packed, uint64_t value) {
    bits_write(packed, place.at, place.low, value);
    if (place.high)
        bits_write(packed, place.next, place.high, value >> place.low % 64);
}

static size_t count_up_to(const uint64_t *ascending, size_t count, uint64_t bound) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (ascending[middle] <= bound)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

INLINED uint64_t read_source(const struct decode_plan *plan, const uint8_t *packed, uint64_t index) {
    const struct decode_op *op = plan->ops;
    if (op->kind == DECODE_SEQUENCE)
        return op->base + index * op->multiplier;
    if (op->kind == DECODE_RUNEND)
        return op->values->decoded[count_up_to(op->ends->decoded, op->ends->count - 1, index + op->offset)];
    return read_field(place_of(op, index), packed);
}

static uint64_t alp_value(const struct decode_op *op, uint64_t integer) {
    double factors[2];
    uint64_t bits = 0;
    decode_alp_factors(op, factors);
    float narrow = (float)(int32_t)integer * (float)factors[0] * (float)factors[1];
    double wide = (double)(int64_t)integer * factors[0] * factors[1];
    memcpy(&bits, decode_bits(op) == 32 ? (void *)&narrow : (void *)&wide, decode_bits(op) / 8);
    return bits;
}

/* Takes a source value through the operations. Returns the dictionary that lacks its code, or NULL. */
static const struct decode_op *apply(const struct decode_plan *plan, uint64_t index, uint64_t *value) {
    for (const struct decode_op *op = plan->ops; op < plan->ops + plan->op_count; op++) {
        uint64_t x = op->kind == DECODE_DICT ? *value & low_bits(decode_bits(op - 1)) : *value;
        if (op->kind == DECODE_DICT && x >= op->values->count) {
            *value = x;
            return op;
        }
        x = op->kind == DECODE_DICT     ? op->values->decoded[x]
            : op->kind == DECODE_ALP    ? alp_value(op, x)
            : op->kind == DECODE_ZIGZAG ? (x & low_bits(decode_bits(op))) >> 1 ^ -(x & 1)
                                        : x + op->reference;
        size_t patch = count_up_to(op->patches.indices, op->patches.count, index);
        x = patch && op->patches.indices[patch - 1] == index ? op->patches.values[patch - 1] : x;
        x &= low_bits(decode_bits(op));
        *value = decode_keeps_sign(op) ? (uint64_t)sign_extend(x, decode_bits(op)) : x;
    }
    *value &= low_bits(plan->type->scalar.bits);
    return NULL;
}

static const struct decode_op *first_dictionary(const struct decode_plan *plan) {
    const struct decode_op *op = plan->ops;
    while (op < plan->ops + plan->op_count && op->kind != DECODE_DICT)
        op++;
    return op;
}

static bool has_dictionary(const struct decode_plan *plan) {
    return first_dictionary(plan) < plan->ops + plan->op_count;
}

/* The source value that would give `value` to the first dictionary, or to the output, if any does. */
static uint64_t invert(const struct decode_plan *plan, uint64_t value) {
    for (const struct decode_op *op = first_dictionary(plan) - 1; op > plan->ops; op--)
        value = op->kind == DECODE_ZIGZAG ? value << 1 ^ -(value >> (decode_bits(op) - 1) & 1)
                                          : value - op->reference;
    return value & low_bits(plan->ops->kind == DECODE_LOAD ? decode_bits(plan->ops) : plan->ops->bit_width);
}

static bool refuse_code(const struct decode_plan *plan, const struct decode_op *op, uint64_t index,
                        uint64_t code, const char *path, struct problem *problem) {
    return problem_set(problem, VERDICT_INVALID,
                       "%s: value %" PRIu64 " has the code %" PRIu64
                       ", but the dictionary of %s/ops/%d has only %" PRIu64 " values",
                       path, index, code, plan->path, (int)(op - plan->ops), op->values->count);
}

/* Without going through the operations, for a long column's sake. */
static bool is_known_code(const struct settled_plan *settled, uint64_t source) {
    return settled->is_code && source < MOST_CODES_TRIED && settled->is_code[source];
}

bool decode_check_codes(const struct settled_plan *settled, const uint8_t *packed, uint64_t count,
                        const char *path, struct problem *problem) {
    const struct decode_plan *plan = &settled->plan;
    for (uint64_t index = 0, end = has_dictionary(plan) ? count : 0; index < end; index++) {
        uint64_t value = read_source(plan, packed, index);
        const struct decode_op *lacking = is_known_code(settled, value) ? NULL : apply(plan, index, &value);
        if (lacking)
            return refuse_code(plan, lacking, index, value, path, problem);
    }
    return true;
}

void decode_mend_codes(const struct settled_plan *settled, uint8_t *packed, uint64_t count, uint64_t seed) {
    const GArray *codes = settled->codes;
    const struct decode_op source = *settled->plan.ops;
    for (uint64_t index = 0, end = codes && codes->len ? count : 0; index < end; index++) {
        struct field_place place = place_of(&source, index);
        uint64_t value = read_field(place, packed);
        if (!is_known_code(settled, value) && apply(&settled->plan, index, &value))
            write_field(place, packed,
                        g_array_index(codes, uint64_t, (uint32_t)scramble(seed + index) % codes->len));
    }
}

static bool find_codes(struct arena *arena, struct settled_plan *settled, struct problem *problem) {
    const struct decode_plan *plan = &settled->plan;
    const struct decode_patches *patches = &plan->ops->patches;
    uint64_t count = first_dictionary(plan)->values->count;
    settled->codes =
        arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(uint64_t)), (GDestroyNotify)g_array_unref);
    settled->is_code = ARENA_NEW(arena, bool, MOST_CODES_TRIED);
    for (uint64_t code = 0; code < count && settled->codes->len < MOST_CODES_TRIED; code++) {
        uint64_t source = invert(plan, code), value = source;
        if (apply(plan, NO_INDEX, &value))
            continue;
        g_array_append_val(settled->codes, source);
        if (source < MOST_CODES_TRIED)
            settled->is_code[source] = true;
    }
    for (size_t i = 0; i < patches->count; i++) {
        uint64_t value = 0;
        const struct decode_op *lacking = apply(plan, patches->indices[i], &value);
        if (lacking)
            return refuse_code(plan, lacking, patches->indices[i], value,
                               arena_printf(arena, "%s/ops/0/patches", plan->path), problem);
    }
    return settled->codes->len || patches->count == plan->count ||
           problem_set(problem, VERDICT_INVALID,
                       "%s/ops: no value of the source gives a code in the dictionary", plan->path);
}

struct settling {
    struct arena *arena;
    GRand *random;
    bool made_up;
    struct problem *problem;
};

/* Run ends are spread over `span` positions, where that is not 0. */
static const uint8_t *make_up(struct settling *s, const struct settled_plan *settled, uint64_t span) {
    const struct decode_plan *plan = &settled->plan;
    uint64_t bytes = decode_packed_bytes(plan, plan->count);
    uint8_t *packed = ARENA_NEW(s->arena, uint8_t, bytes + SPARE_BYTES);
    s->made_up |= bytes > 0;
    for (uint64_t i = 0; i < bytes; i++)
        packed[i] = g_rand_int(s->random);
    for (uint64_t i = 0; span && bytes && i < plan->count; i++) {
        double share = ((double)i + g_rand_double(s->random)) / (double)plan->count;
        write_field(place_of(plan->ops, i), packed,
                    invert(plan, i + 1 < plan->count ? (uint64_t)(share * (double)span) : span));
    }
    decode_mend_codes(settled, packed, plan->count, g_rand_int(s->random));
    return packed;
}

static bool settle(struct settling *s, const struct decode_plan *plan, struct settled_plan *settled);

static bool settle_nested(struct settling *s, const struct decode_plan **nested, uint64_t span) {
    struct settled_plan *settled = ARENA_NEW(s->arena, struct settled_plan, 1);
    struct decode_plan *plan = &settled->plan;
    if (!settle(s, *nested, settled))
        return false;
    bool given = plan->packed;
    uint64_t *decoded = ARENA_NEW(s->arena, uint64_t, plan->count);
    plan->packed = given ? plan->packed : make_up(s, settled, span);
    plan->decoded = decoded;
    *nested = plan;
    for (uint64_t i = 0; i < plan->count; i++) {
        decoded[i] = read_source(plan, plan->packed, i);
        apply(plan, i, &decoded[i]);
        if (span && i && decoded[i] < decoded[i - 1])
            return problem_set(
                s->problem, VERDICT_INVALID,
                "%s: run ends must ascend, but end %" PRIu64 " is %" PRIu64 " after %" PRIu64 "%s",
                plan->path, i, decoded[i], decoded[i - 1],
                given ? "" : "; without `packed_hex`, the plan must be able to hold every position");
    }
    return true;
}

static bool settle(struct settling *s, const struct decode_plan *plan, struct settled_plan *settled) {
    *settled = (struct settled_plan){.plan = *plan};
    struct decode_op *ops = settled->plan.ops = arena_copy(s->arena, plan->ops, plan->op_count * sizeof *ops);
    for (struct decode_op *op = ops; op < ops + plan->op_count; op++)
        if ((op->ends && !settle_nested(s, &op->ends, MAX(plan->count + op->offset, 1))) ||
            (op->values && !settle_nested(s, &op->values, 0)))
            return false;
    plan = &settled->plan;
    bool reads_data = decode_packed_bytes(plan, 1);
    if (plan->packed) {
        uint64_t bytes = decode_packed_bytes(plan, plan->count);
        settled->plan.packed = memcpy(ARENA_NEW(s->arena, uint8_t, bytes + SPARE_BYTES), plan->packed, bytes);
    }
    if ((plan->packed || !reads_data) &&
        !decode_check_codes(settled, plan->packed, plan->count,
                            arena_printf(s->arena, "%s/%s", plan->path, reads_data ? "packed_hex" : "ops/0"),
                            s->problem))
        return false;
    return !reads_data || !has_dictionary(plan) || find_codes(s->arena, settled, s->problem);
}

bool decode_settle(struct arena *arena, const struct decode_plan *plan, uint64_t seed,
                   struct settled_plan *settled, struct problem *problem) {
    g_autoptr(GRand) random = g_rand_new_with_seed_array((guint32[]){seed, seed >> 32}, 2);
    struct settling settling = {arena, random, false, problem};
    bool sound = settle(&settling, plan, settled);
    settled->made_up = settling.made_up;
    return sound;
}
