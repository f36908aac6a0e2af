#include "worker/check/generate.h"

#include "worker/check/kinds.h"

/* Inputs next to each other share a mood: one style for everything, one for each parameter, or none. */
enum { MOOD_INPUTS = 32, FIRST_MOOD_INPUTS = 4, SHORT_BUFFER = 4 };

/* The stride is a prime above that many, so it reaches each combination, and mixes small with large. */
enum { MOST_SWEPT = 4225, SWEEP_STRIDE = 1000003 };

/* A longer buffer repeats these. They are whole bytes, and a prime number of times that, which no stride is.
 */
enum { STYLED_ELEMENTS = 8 * 8191 };

struct ranked {
    uint64_t bytes;
    uint32_t input;
};

/* The other kinds name their own sizes. */
static uint32_t count_size_combinations(const struct interface *interface) {
    uint64_t product = !interface->generated[0];
    for (uint32_t leaf = 0; leaf < interface->signature.inputs.count && product <= MOST_SWEPT; leaf++)
        product *= interface->sizes[leaf] ? MIN(domain_size(interface->domains[leaf]), MOST_SWEPT + 1) : 1;
    return product > 1 && product <= MOST_SWEPT ? product : 0;
}

struct generator *generator_new(const struct interface *interface, struct drawing *drawing,
                                bool poison_inputs) {
    struct arena *arena = interface->arena;
    struct generator *generator = ARENA_NEW(arena, struct generator, 1);
    *generator = (struct generator){interface, drawing, poison_inputs,
                                    .digits = ARENA_NEW(arena, uint64_t, interface->signature.inputs.count)};
    if (interface->signature.buffer_count) {
        generator->ahead = arena_adopt(arena, inputs_new(interface, inputs_capacity(interface)),
                                       (GDestroyNotify)inputs_free);
        generator->ranking = ARENA_NEW(arena, struct ranked, generator->ahead->batch.capacity);
        generator->unswept = generator->size_combinations = count_size_combinations(interface);
    }
    return generator;
}

/* STYLE_COUNT leaves the choice to each parameter. */
static enum style draw_mood(struct drawing *drawing) {
    static const enum style moods[] = {STYLE_UNIFORM, STYLE_UNIFORM, STYLE_MIXED, STYLE_MIXED,    STYLE_MIXED,
                                       STYLE_EDGE,    STYLE_HINT,    STYLE_SMALL, STYLE_MODERATE, STYLE_COUNT,
                                       STYLE_COUNT,   STYLE_COUNT,   STYLE_COUNT, STYLE_COUNT};
    uint64_t index = draw_below(drawing, G_N_ELEMENTS(moods) + 2);
    return index < G_N_ELEMENTS(moods) ? moods[index] : draw_below(drawing, STYLE_MIXED);
}

static enum style own_style(struct drawing *drawing, enum style mood) {
    return mood == STYLE_COUNT ? draw_below(drawing, STYLE_COUNT) : mood;
}

static enum style insisted(enum style style, enum style otherwise) {
    return style == STYLE_COUNT ? otherwise : style;
}

static void draw_leaf(struct generator *generator, struct inputs *inputs, uint32_t leaf, enum style style,
                      uint32_t first, uint32_t count) {
    const struct domain *domain = generator->interface->domains[leaf];
    if (domain->type.bits <= 64) {
        draw_narrow(generator->drawing, domain, generator->interface->sizes[leaf] ? STYLE_SIZE : style,
                    inputs_leaf(inputs, leaf, first).words, count);
        return;
    }
    NUMBER(value);
    for (uint32_t input = first; input < first + count; input++) {
        draw_wide(generator->drawing, domain, style, value);
        spot_write(inputs_leaf(inputs, leaf, input), value);
    }
}

/* Values are drawn in bulk, so a long vector is drawn along its lanes and anything else along the inputs. */
static void draw_parameter(struct generator *generator, struct inputs *inputs,
                           const struct parameter *parameter, const enum style styles[2], uint32_t first,
                           uint32_t count) {
    struct domain *const *domains = generator->interface->domains;
    for (uint32_t leaf = parameter->first_leaf, end = leaf + parameter->leaf_count, lanes = 0; leaf < end;
         leaf += lanes) {
        const struct domain *domain = domains[leaf];
        enum style style = styles[scalar_is_float(domain->type)];
        for (lanes = 1; lanes < DRAW_MOST && leaf + lanes < end && domains[leaf + lanes] == domain;)
            lanes++;
        bool along_lanes = lanes > count && domain->type.bits <= 64;
        for (uint32_t lane = 0; !along_lanes && lane < lanes; lane++)
            draw_leaf(generator, inputs, leaf + lane, style, first, count);
        for (uint32_t input = first; along_lanes && input < first + count; input++) {
            uint64_t values[DRAW_MOST], *words = inputs_leaf(inputs, leaf, input).words;
            draw_narrow(generator->drawing, domain, style, values, lanes);
            for (size_t lane = 0; lane < lanes; lane++)
                words[lane * inputs->batch.capacity] = values[lane];
        }
    }
}

/* Makes one value equal to another, next to it, or its opposite. */
static void relate(struct drawing *drawing, const struct domain *domain, struct spot to, struct spot from) {
    uint64_t kind = draw_below(drawing, 8);
    if (domain->type.bits > 64) {
        NUMBER(value);
        spot_read(from, value);
        if (domain_contains(domain, value))
            spot_write(to, value);
        return;
    }
    uint64_t value = *from.words,
             opposite = scalar_is_float(domain->type) ? value ^ float_format_of(domain->type)->sign : -value;
    value = (uint64_t[]){value, value, value, value, value + 1, value - 1, opposite, ~value}[kind] &
            low_bits(to.bits);
    if (domain->whole || domain_narrow_contains(domain, value))
        *to.words = value;
}

static bool same_type(struct scalar_type a, struct scalar_type b) {
    return a.kind == b.kind && a.bits == b.bits;
}

/* Relates two parameters lane by lane, or, if they are the same one, each lane to the first. */
static void relate_parameters(struct generator *generator, struct inputs *inputs, uint32_t input) {
    const struct signature *signature = &generator->interface->signature;
    const struct parameter *to =
        &signature->parameters[draw_below(generator->drawing, signature->parameter_count)];
    const struct parameter *from =
        &signature->parameters[draw_below(generator->drawing, signature->parameter_count)];
    bool all_alike = draw_bits(generator->drawing) & 1;
    uint64_t before = generator->drawing->state;
    for (uint32_t i = to == from; from->leaf_count && i < to->leaf_count; i++) {
        uint32_t leaf = to->first_leaf + i,
                 source = from->first_leaf + (to == from ? 0 : i % from->leaf_count);
        generator->drawing->state = all_alike ? before : generator->drawing->state;
        if (same_type(signature->inputs.leaves[leaf].type, signature->inputs.leaves[source].type) &&
            !generator->interface->sizes[leaf])
            relate(generator->drawing, generator->interface->domains[leaf], inputs_leaf(inputs, leaf, input),
                   inputs_leaf(inputs, source, input));
    }
}

void generate_scalars(struct generator *generator, struct inputs *inputs, enum style integers,
                      enum style floats) {
    const struct signature *signature = &generator->interface->signature;
    struct drawing *drawing = generator->drawing;
    struct batch *batch = &inputs->batch;
    bool usual = integers == STYLE_COUNT && floats == STYLE_COUNT;
    uint32_t together = batch->count >= 16 * MOOD_INPUTS  ? MOOD_INPUTS
                        : batch->count >= 2 * MOOD_INPUTS ? FIRST_MOOD_INPUTS
                                                          : 1;
    batch->variant = generator->batches++;
    for (uint32_t first = 0; first < batch->count; first += together) {
        enum style mood = draw_mood(drawing);
        for (const struct parameter *parameter = signature->parameters;
             parameter < signature->parameters + signature->parameter_count; parameter++) {
            enum style style = own_style(drawing, mood);
            const enum style styles[2] = {insisted(integers, style), insisted(floats, style)};
            draw_parameter(generator, inputs, parameter, styles, first, MIN(together, batch->count - first));
        }
    }
    for (uint32_t input = 3; usual && signature->inputs.count > 1 && input < batch->count; input += 7)
        relate_parameters(generator, inputs, input);
    if (!generator->poison_inputs || !signature->inputs.count)
        return;
    memset(batch->poison, 0, (size_t)signature->inputs.count * batch->capacity);
    for (uint32_t made = 0; usual && made < batch->count / 3; made++) {
        uint32_t leaf = draw_below(drawing, signature->inputs.count);
        *batch_poison(batch, leaf, draw_below(drawing, batch->count)) = !generator->interface->sizes[leaf];
    }
}

VECTORISED static void pack(uint8_t *restrict row, const uint64_t *restrict values, uint64_t first,
                            size_t count, unsigned bits) {
#define PACK(type)                     \
    for (size_t i = 0; i < count; i++) \
    memcpy(row + (first + i) * sizeof(type), &(type){(type)values[i]}, sizeof(type))
    if (bits == 8)
        PACK(uint8_t);
    else if (bits == 16)
        PACK(uint16_t);
    else if (bits == 32)
        PACK(uint32_t);
    else
        for (size_t i = 0; i < count; i++)
            bits_write(row, (first + i) * bits, bits, values[i]);
}

static void draw_elements(struct generator *generator, struct inputs *inputs, int buffer, uint32_t input,
                          enum style style, uint64_t first, uint64_t end) {
    const struct domain *domain = generator->interface->plans[buffer].domain;
    if (domain->type.bits > 64) {
        NUMBER(value);
        for (; first < end; first++) {
            draw_wide(generator->drawing, domain, style, value);
            spot_write(inputs_element(inputs, buffer, first, input), value);
        }
    }
    for (uint64_t values[DRAW_MOST]; first < end; first += DRAW_MOST) {
        draw_narrow(generator->drawing, domain, style, values, MIN(DRAW_MOST, end - first));
        pack(batch_row(&inputs->batch, buffer, input), values, first, MIN(DRAW_MOST, end - first),
             domain->type.bits);
    }
}

/* Makes packed elements all like the first, or gives them all its ones, or all its zeros. Reducing many
 * independent ones by `and`, `or` or `mul` nearly always gives the same. */
static void align_packed(uint8_t *row, size_t size, unsigned bits, uint64_t kind) {
    uint8_t first = (row[0] & low_bits(bits)) * (UINT8_MAX / low_bits(bits));
    for (size_t i = 0; i < size; i++)
        row[i] = kind == 5 ? row[i] | first : kind == 6 ? row[i] & first : first;
}

/* Now and then a buffer starts like an earlier one, or is all one value, or has one odd element;
 * and bytes end as a string does. */
static void disturb(struct generator *generator, struct inputs *inputs, int buffer, uint32_t input,
                    uint64_t count) {
    const struct interface *interface = generator->interface;
    const struct domain *domain = interface->plans[buffer].domain;
    struct drawing *drawing = generator->drawing;
    uint8_t *row = batch_row(&inputs->batch, buffer, input);
    size_t size = inputs->batch.buffers[buffer].sizes[input], each = domain->type.bits / 8;
    uint64_t kind = draw_below(drawing, 16),
             at = draw_bits(drawing) & 1 ? draw_below(drawing, count) : count - 1;
    int other = (int)draw_below(drawing, buffer + 1);
    if (kind < 4 && other != buffer && domain->whole &&
        interface->plans[other].contents == CONTENTS_GENERATED)
        memcpy(row, batch_row(&inputs->batch, other, input),
               MIN(size, inputs->batch.buffers[other].sizes[input]));
    for (size_t done = each; kind == 4 && domain->type.bits % 8 == 0 && done < size; done *= 2)
        memcpy(row + done, row, MIN(done, size - done));
    if (domain->type.bits < 8 && 8 % domain->type.bits == 0 &&
        (kind == 4 || (domain->whole && (kind == 5 || kind == 6))))
        align_packed(row, size, domain->type.bits, kind);
    if (kind >= 2 && kind < 7 && draw_bits(drawing) % 4)
        draw_elements(generator, inputs, buffer, input, draw_bits(drawing) & 1 ? STYLE_EDGE : STYLE_HINT, at,
                      at + 1);
    if (domain->type.bits == 8 && count > SHORT_BUFFER && draw_bits(drawing) % 3 == 0 &&
        domain_narrow_contains(domain, 0))
        row[at] = 0;
}

static void fill_buffer(struct generator *generator, struct inputs *inputs, int buffer, uint32_t input,
                        enum style style, bool usual) {
    const struct buffer_plan *plan = &generator->interface->plans[buffer];
    uint8_t *row = batch_row(&inputs->batch, buffer, input);
    size_t size = inputs->batch.buffers[buffer].sizes[input];
    /* A whole batch has its globals changed or not, since that decides how long it may run. */
    if (plan->contents == CONTENTS_INITIAL || (plan->initial && (!usual || inputs->batch.variant % 2 == 0))) {
        memcpy(row, plan->initial, size);
        return;
    }
    bool plain = plan->contents == CONTENTS_GARBAGE ||
                 (style == STYLE_UNIFORM && plan->domain->whole && !plan->domain->excluded_classes);
    uint64_t count = interface_count(generator->interface, buffer, &inputs->batch, input);
    if (plain || plan->domain->type.bits % 8)
        draw_bytes(generator->drawing, row, size);
    if (!plain)
        draw_elements(generator, inputs, buffer, input, style, 0, MIN(count, STYLED_ELEMENTS));
    for (size_t done = STYLED_ELEMENTS / 8 * (size_t)plan->domain->type.bits; !plain && done < size;
         done *= 2)
        memcpy(row + done, row, MIN(done, size - done));
    if (usual && count && plan->contents == CONTENTS_GENERATED)
        disturb(generator, inputs, buffer, input, count);
    if (plan->initial && size && memcmp(row, plan->initial, size) == 0)
        row[0] ^= 1;
}

bool generate_buffers(struct generator *generator, struct inputs *inputs, enum style integers,
                      enum style floats, struct problem *problem) {
    /* A long sum of arbitrary floats is NaN, which says little. */
    static const enum style tame[] = {STYLE_SMALL,    STYLE_SMALL,    STYLE_INDEX,
                                      STYLE_POSITIVE, STYLE_NEGATIVE, STYLE_MODERATE};
    const struct signature *signature = &generator->interface->signature;
    struct drawing *drawing = generator->drawing;
    if (!inputs_size_buffers(inputs, problem))
        return false;
    for (uint32_t input = 0; signature->buffer_count && input < inputs->batch.count; input++) {
        enum style mood = draw_mood(drawing);
        enum style float_mood = draw_bits(drawing) & 1 ? tame[draw_below(drawing, G_N_ELEMENTS(tame))] : mood;
        for (int i = 0; i < signature->buffer_count; i++) {
            struct scalar_type type = signature->buffers[i].element;
            enum style style = insisted(scalar_is_float(type) ? floats : integers,
                                        own_style(drawing, scalar_is_float(type) ? float_mood : mood));
            fill_buffer(generator, inputs, i, input, style, integers == STYLE_COUNT && floats == STYLE_COUNT);
        }
        kinds_fill(generator, inputs, input, false);
    }
    return true;
}

/* Every other input takes the next sizes in turn, for the fault that needs one size and no other. */
static void sweep_sizes(struct generator *generator, struct inputs *inputs) {
    const struct interface *interface = generator->interface;
    for (uint32_t input = 0; input < inputs->batch.count && generator->unswept; input += 2) {
        uint64_t number = (uint64_t)--generator->unswept * SWEEP_STRIDE % generator->size_combinations;
        for (uint32_t leaf = 0; leaf < interface->signature.inputs.count; leaf++) {
            const struct domain *domain = interface->domains[leaf];
            if (!interface->sizes[leaf])
                continue;
            *inputs_leaf(inputs, leaf, input).words =
                domain_narrow_value(domain, number % domain_size(domain));
            number /= domain_size(domain);
        }
    }
}

static int by_size(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes > b->bytes) - (a->bytes < b->bytes)
                                : (int)a->input - (int)b->input;
}

bool generate_random(struct generator *generator, struct inputs *inputs, uint32_t most,
                     struct problem *problem) {
    struct inputs *ahead = generator->ahead;
    struct batch *batch = &inputs->batch;
    if (!ahead) {
        batch->count = MIN(most, batch->capacity);
        generate_scalars(generator, inputs, STYLE_COUNT, STYLE_COUNT);
        return true;
    }
    /* Marked sizes follow the first round, in which most faults show on smaller inputs. Each is tried
     * once, so on floats among which a lost term cannot hide. */
    if (ahead->batch.count && generator->handed_out == ahead->batch.count &&
        kinds_next_marks(generator, inputs, most))
        return generate_buffers(generator, inputs, STYLE_COUNT, STYLE_POSITIVE, problem);
    if (generator->handed_out == ahead->batch.count) {
        bool is_first = !ahead->batch.count;
        ahead->batch.count = MIN(most, ahead->batch.capacity);
        generator->handed_out = 0;
        generate_scalars(generator, ahead, STYLE_COUNT, STYLE_COUNT);
        if (!is_first)
            sweep_sizes(generator, ahead);
        for (uint32_t i = 0; i < ahead->batch.count; i++)
            generator->ranking[i] =
                (struct ranked){interface_total_bytes(generator->interface, &ahead->batch, i), i};
        qsort(generator->ranking, ahead->batch.count, sizeof *generator->ranking, by_size);
    }
    batch->variant = ahead->batch.variant++;
    for (batch->count = 0; generator->handed_out < ahead->batch.count && batch->count < most;
         batch->count++) {
        const struct ranked *next = &generator->ranking[generator->handed_out];
        if (batch->count >= inputs_that_fit(inputs, next->bytes))
            break;
        inputs_copy_scalars(inputs, batch->count, ahead, next->input);
        generator->handed_out++;
    }
    return generate_buffers(generator, inputs, STYLE_COUNT, STYLE_COUNT, problem);
}
