/* Each round tries a batch of edits of the best input, boldest first, and keeps the first that still fails.
 */
#include "worker/check/shrink.h"

enum { MOST_EDITS = 64, MOST_ROUNDS = 600, MOST_VALUES = 48, LEAVES = -1 };
#define MOST_WORK (UINT64_C(3) << 29)

/* Sets the scalars from `first` up to `end` of the leaves or of one buffer. */
struct edit {
    int sequence; /* LEAVES, or a buffer */
    uint64_t first, end;
    bool simplest; /* each to the simplest of its domain; else to `value` */
    mpz_t value;
    bool twins_too;  /* and every leaf that equalled the first */
    bool keeps_tail; /* buffers that get shorter lose their start */
    bool usual_garbage;
};

struct shrinker {
    struct stages *stages;
    const struct interface *interface;
    const struct finding *finding;
    struct inputs *best, *trials;
    struct edit edits[MOST_EDITS];
    uint32_t edit_count, rounds;
    uint64_t last_work;
    int64_t deadline; /* on a real GPU, where each fault costs a new context; else 0 */
};

static bool is_spent(const struct shrinker *s) {
    return s->rounds >= MOST_ROUNDS || s->stages->work > s->last_work ||
           (s->deadline && g_get_monotonic_time() > s->deadline);
}

static const struct domain *domain_at(const struct shrinker *s, int sequence, uint64_t index) {
    return sequence == LEAVES ? s->interface->domains[index] : s->interface->plans[sequence].domain;
}

static struct spot spot_at(const struct inputs *inputs, int sequence, uint64_t index, uint32_t input) {
    return sequence == LEAVES ? inputs_leaf(inputs, index, input)
                              : inputs_element(inputs, sequence, index, input);
}

static uint64_t length_of(const struct shrinker *s, int sequence) {
    if (sequence == LEAVES)
        return s->interface->signature.inputs.count;
    return s->interface->plans[sequence].contents == CONTENTS_GENERATED
               ? interface_count(s->interface, sequence, &s->best->batch, 0)
               : 0;
}

static bool is_simplest(const struct shrinker *s, int sequence, uint64_t index) {
    NUMBER(value);
    NUMBER(simplest);
    spot_read(spot_at(s->best, sequence, index, 0), value);
    domain_simplest(domain_at(s, sequence, index), simplest);
    return mpz_cmp(value, simplest) == 0 && !(sequence == LEAVES && *batch_poison(&s->best->batch, index, 0));
}

static void fill_simplest(const struct shrinker *s, int sequence, uint64_t first, uint64_t end,
                          uint32_t input) {
    const struct domain *known = NULL;
    NUMBER(value);
    for (uint64_t index = first; index < end; index++) {
        if (known != domain_at(s, sequence, index))
            domain_simplest(known = domain_at(s, sequence, index), value);
        if (sequence == LEAVES && s->interface->sizes[index])
            continue;
        if (sequence == LEAVES)
            *batch_poison(&s->trials->batch, index, input) = false;
        spot_write(spot_at(s->trials, sequence, index, input), value);
    }
    s->stages->work += 200 * (end - first);
}

static void apply(const struct shrinker *s, const struct edit *edit, uint32_t input) {
    if (edit->simplest) {
        fill_simplest(s, edit->sequence, edit->first, edit->end, input);
        return;
    }
    NUMBER(old);
    NUMBER(other);
    spot_read(spot_at(s->best, edit->sequence, edit->first, 0), old);
    spot_write(spot_at(s->trials, edit->sequence, edit->first, input), edit->value);
    for (uint32_t leaf = 0; edit->twins_too && leaf < length_of(s, LEAVES); leaf++) {
        const struct domain *domain = s->interface->domains[leaf];
        spot_read(inputs_leaf(s->best, leaf, 0), other);
        if (mpz_cmp(other, old) == 0 &&
            domain->type.bits == domain_at(s, edit->sequence, edit->first)->type.bits &&
            !s->interface->sizes[leaf] && domain_contains(domain, edit->value))
            spot_write(inputs_leaf(s->trials, leaf, input), edit->value);
    }
}

static void carry_buffer(const struct shrinker *s, const struct edit *edit, int buffer, uint32_t input) {
    struct batch *batch = &s->trials->batch;
    size_t size = batch->buffers[buffer].sizes[input], old_size = s->best->batch.buffers[buffer].sizes[0];
    size_t skipped =
        edit->keeps_tail && size < old_size && s->interface->signature.buffers[buffer].element.bits % 8 == 0
            ? old_size - size
            : 0;
    bool is_garbage = s->interface->plans[buffer].contents == CONTENTS_GARBAGE;
    memcpy(batch_row(batch, buffer, input),
           batch_row(&s->best->batch, buffer, 0) + (is_garbage ? 0 : skipped), MIN(size, old_size));
    if (is_garbage && (edit->usual_garbage || size > old_size))
        inputs_fill_usual_garbage(s->trials, buffer, input);
    else if (size > old_size)
        fill_simplest(s, buffer, length_of(s, buffer), interface_count(s->interface, buffer, batch, input),
                      input);
    s->stages->work += size;
}

/* Tries `count` edits. Returns which of them is now applied to the best input, or NO_INPUT. */
static uint32_t try_together(struct shrinker *s, const struct edit *edits, uint32_t count) {
    struct batch *batch = &s->trials->batch;
    struct problem problem;
    struct finding found;
    s->rounds++;
    batch->count = count;
    batch->variant = s->best->batch.variant;
    for (uint32_t input = 0; input < count; input++) {
        inputs_copy_scalars(s->trials, input, s->best, 0);
        if (edits[input].sequence == LEAVES)
            apply(s, &edits[input], input);
    }
    if (!inputs_size_buffers(s->trials, &problem))
        return NO_INPUT;
    for (uint32_t input = 0; input < count; input++) {
        for (int buffer = 0; buffer < s->interface->signature.buffer_count; buffer++)
            carry_buffer(s, &edits[input], buffer, input);
        if (edits[input].sequence != LEAVES)
            apply(s, &edits[input], input);
    }
    const struct evaluation *expected = stages_run_reference(s->stages, s->trials, 0);
    if (stages_examine(s->stages, s->trials, expected, (struct examination){ORACLE_WAYS, .like = s->finding},
                       &found, &problem) != EXAMINED_WRONG)
        return NO_INPUT;
    inputs_extract(s->best, s->trials, found.input);
    return found.input;
}

/* Tries the edits that have been proposed, and forgets them. Returns the one that was kept, or NULL. */
static const struct edit *try_edits(struct shrinker *s) {
    uint32_t count = s->edit_count,
             together = inputs_that_fit(s->trials, interface_total_bytes(s->interface, &s->best->batch, 0));
    s->edit_count = 0;
    for (uint32_t first = 0; first < count && !is_spent(s); first += together) {
        uint32_t kept = try_together(s, s->edits + first, MIN(together, count - first));
        if (kept != NO_INPUT)
            return &s->edits[first + kept];
    }
    return NULL;
}

static struct edit *propose(struct shrinker *s, int sequence, uint64_t first, uint64_t end) {
    struct edit *edit = &s->edits[s->edit_count++];
    edit->sequence = sequence;
    edit->first = first;
    edit->end = end;
    edit->simplest = true;
    edit->twins_too = edit->keeps_tail = edit->usual_garbage = false;
    return edit;
}

/* Shorter to write and easier to reason about is cheaper. */
static void cost_of(const struct domain *domain, const mpz_t value, mpz_t cost) {
    if (scalar_is_float(domain->type)) {
        const struct float_format *format = float_format_of(domain->type);
        uint64_t bits = mpz_get_ui(value), mantissa = bits & format->mantissa;
        int digits = mantissa ? format->precision - __builtin_ctzll(mantissa) : 0;
        int exponent =
            abs((int)((bits & format->exponent) >> (format->precision - 1)) - format->max_exponent);
        mpz_set_ui(cost, (bits & ~format->sign ? 2 + 8 * digits + 2 * exponent : 0) + (bits >= format->sign));
        return;
    }
    mpz_cdiv_r_2exp(cost, value, domain->type.bits);
    mpz_mul_si(cost, cost, -2);
    mpz_add_ui(cost, cost, 1);
    if (!mpz_sgn(value) || mpz_cmp(value, cost) < 0)
        mpz_set(cost, value);
}

static void float_candidate(const struct float_format *format, uint64_t bits, int rank, mpz_t out) {
    double value = float_to_double(format, bits);
    uint64_t one = float_from_double(format, 1),
             halfway = ((bits & format->exponent) + one) / 2 & format->exponent;
    const double numbers[] = {0, 1, -1, 2, 0.5, 3, fabs(value), trunc(value), value / 2, value * 2};
    int kept = rank - (int)G_N_ELEMENTS(numbers) - 1;
    if (kept < -1)
        mpz_set_ui(out, float_from_double(format, numbers[rank]));
    else
        mpz_set_ui(out, kept < 0 ? (bits & ~format->exponent) | halfway
                                 : bits & ~(format->mantissa >> MIN(kept * kept / 4 + kept, 63)));
}

/* Small numbers, then ever less of the way towards zero, then without its low bits or one high bit. */
static void integer_candidate(const struct domain *domain, const mpz_t value, int rank, mpz_t out) {
    static const int small[] = {0, 1, 2, -1, 3, 4, -2, 8};
    enum { SMALL = G_N_ELEMENTS(small), STEPS = 10 };
    NUMBER(number);
    mpz_set(number, value);
    if (mpz_tstbit(value, domain->type.bits - 1) && rank % 2)
        mpz_cdiv_r_2exp(number, value, domain->type.bits);
    size_t length = mpz_sizeinbase(number, 2);
    if (rank < SMALL) {
        mpz_set_si(out, small[rank]);
    } else if (rank < SMALL + 4) {
        (rank < SMALL + 2 ? mpz_tdiv_q_2exp : mpz_tdiv_r_2exp)(out, number, length / 2);
    } else if (rank < SMALL + 4 + STEPS) {
        int step = rank - SMALL - 4;
        mpz_tdiv_q_2exp(out, number, MIN(1 + step / 2 * MAX(length / 5, 1), length - 1));
        mpz_tdiv_q(out, out, domain->step);
        mpz_mul(out, out, domain->step);
        mpz_sub(out, number, out);
    } else {
        int step = rank - SMALL - 4 - STEPS;
        mpz_set(out, value);
        if (step < 4) {
            mpz_tdiv_r_2exp(number, value, length * (4 - step) / 5);
            mpz_sub(out, value, number);
        } else if (step < 9) {
            mpz_clrbit(out, length - 1 - MIN((size_t)step - 4, length - 1));
        } else {
            mpz_sub(out, value, domain->step);
        }
    }
    mpz_fdiv_r_2exp(out, out, domain->type.bits);
}

static bool shrink_value(struct shrinker *s, int sequence, uint64_t index) {
    const struct domain *domain = domain_at(s, sequence, index);
    bool is_size = sequence == LEAVES && s->interface->sizes[index], progress = false;
    NUMBER(value);
    NUMBER(candidate);
    NUMBER(cost);
    NUMBER(lower);
    do {
        spot_read(spot_at(s->best, sequence, index, 0), value);
        cost_of(domain, value, cost);
        for (int rank = -1; rank < MOST_EDITS / 2 && s->edit_count + 2 <= MOST_EDITS; rank++) {
            if (rank < 0)
                domain_simplest(domain, candidate);
            else if (scalar_is_float(domain->type))
                float_candidate(float_format_of(domain->type), mpz_get_ui(value), rank, candidate);
            else
                integer_candidate(domain, value, rank, candidate);
            cost_of(domain, candidate, lower);
            for (int also = 0; mpz_cmp(lower, cost) < 0 && domain_contains(domain, candidate) &&
                               also <= (sequence == LEAVES);
                 also++) {
                struct edit *edit = propose(s, sequence, index, index + 1);
                edit->simplest = false;
                edit->keeps_tail = also && is_size;
                edit->twins_too = also && !is_size;
                mpz_set(edit->value, candidate);
            }
        }
    } while (try_edits(s) && (progress = true));
    return progress;
}

static bool has_anything_to_simplify(const struct shrinker *s, int sequence, uint64_t first, uint64_t end) {
    for (uint64_t index = first; index < end; index++, s->stages->work += 200)
        if (!(sequence == LEAVES && s->interface->sizes[index]) && !is_simplest(s, sequence, index))
            return true;
    return false;
}

static void simplify_stretches(struct shrinker *s, int sequence) {
    uint64_t length = length_of(s, sequence);
    for (uint64_t stretch = length; stretch && !is_spent(s); stretch = stretch == 1 ? 0 : (stretch + 1) / 2)
        for (uint64_t first = 0; first < length && !is_spent(s);) {
            for (; first < length && s->edit_count < MOST_EDITS; first += stretch)
                if (has_anything_to_simplify(s, sequence, first, MIN(first + stretch, length)))
                    propose(s, sequence, first, MIN(first + stretch, length));
            const struct edit *kept = try_edits(s);
            first = kept ? kept->end : first;
        }
}

static bool shrink_values(struct shrinker *s, int sequence, bool sizes) {
    bool progress = false;
    for (uint64_t index = 0, tried = 0; index < length_of(s, sequence) && tried < MOST_VALUES && !is_spent(s);
         index++, s->stages->work += 200)
        if ((sequence == LEAVES && s->interface->sizes[index]) == sizes && !is_simplest(s, sequence, index)) {
            progress |= shrink_value(s, sequence, index);
            tried++;
        }
    return progress;
}

void shrink(struct stages *stages, struct inputs *best, const struct finding *finding) {
    const struct interface *interface = stages->interface;
    g_autoptr(inputs_t) trials = inputs_new(interface, MOST_EDITS);
    struct shrinker s = {stages, interface, finding, best, trials, .last_work = stages->work + MOST_WORK};
    if (finding->stage == STAGE_CODEGEN && g_str_equal(stages->target->executor, "device"))
        s.deadline = g_get_monotonic_time() + G_GINT64_CONSTANT(5) * G_USEC_PER_SEC;
    for (int i = 0; i < MOST_EDITS; i++)
        mpz_init(s.edits[i].value);
    for (bool progress = true; progress && !is_spent(&s);) {
        progress = shrink_values(&s, LEAVES, true);
        for (int sequence = LEAVES; sequence < interface->signature.buffer_count; sequence++)
            simplify_stretches(&s, sequence);
        progress |= shrink_values(&s, LEAVES, true);
        for (int sequence = LEAVES; sequence < interface->signature.buffer_count; sequence++)
            progress |= shrink_values(&s, sequence, false);
    }
    s.rounds = 0;
    s.last_work = UINT64_MAX;
    propose(&s, LEAVES, 0, 0)->usual_garbage = true;
    try_edits(&s);
    for (int i = 0; i < MOST_EDITS; i++)
        mpz_clear(s.edits[i].value);
}
