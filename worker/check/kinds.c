#include "worker/check/kinds.h"

#include "worker/front/generated.h"

struct mark {
    uint64_t value;
    uint32_t leaf;
    bool chosen; /* the request chose the size's values, so the mark must be among them */
};

static bool chooses_values(const struct arg_spec *spec) {
    return spec && (spec->low || spec->values || spec->fill);
}

static const struct arg_spec *with_defaults(struct arena *arena, const struct arg_spec *given,
                                            const struct arg_spec *defaults) {
    if (!given)
        return defaults;
    struct arg_spec *spec = arena_copy(arena, given, sizeof *given);
    if (!chooses_values(given)) {
        spec->low = defaults->low;
        spec->high = defaults->high;
        spec->values = defaults->values;
        spec->fill = defaults->fill;
    }
    spec->multiple_of = given->multiple_of ? given->multiple_of : defaults->multiple_of;
    spec->type = given->has_type ? given->type : defaults->type;
    spec->has_type |= defaults->has_type;
    spec->access = given->has_access ? given->access : defaults->access;
    spec->has_access |= defaults->has_access;
    spec->count = given->count ? given->count : defaults->count;
    spec->align = given->align ? given->align : defaults->align;
    return spec;
}

static int by_value(const void *left, const void *right) {
    const struct mark *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

static void add_marks(struct interface *interface, int position, const GArray *values,
                      const struct arg_spec *given) {
    for (guint i = 0; i < values->len; i++) {
        struct mark mark = {g_array_index(values, uint64_t, i),
                            interface->signature.parameters[position].first_leaf,
                            chooses_values(given) || (given && given->multiple_of)};
        g_array_append_val(interface->marks, mark);
    }
}

static bool same_elements(const struct interface *interface, int position, struct problem *problem) {
    if (!interface->generated[0] || !interface->generated[1])
        return true;
    const struct generated_parameter *own = generated_parameter(interface->generated[0], position),
                                     *other = generated_parameter(interface->generated[1], position);
    return (own->type.kind == other->type.kind && own->type.bits == other->type.bits) ||
           problem_set(problem, VERDICT_INVALID,
                       "`%s` has one type in the kernel and another in the reference", own->name);
}

bool kinds_complete_args(struct interface *interface, const struct arg_spec **specs,
                         struct problem *problem) {
    interface->marks = arena_adopt(interface->arena, g_array_new(FALSE, FALSE, sizeof(struct mark)),
                                   (GDestroyNotify)g_array_unref);
    for (int i = 0; i < interface->signature.parameter_count; i++) {
        const struct arg_spec *given = specs[i];
        if (!same_elements(interface, i, problem))
            return false;
        for (size_t role = 0; role < SUBJECT_ROLES; role++) {
            if (!interface->generated[role])
                continue;
            const struct generated_parameter *parameter = generated_parameter(interface->generated[role], i);
            specs[i] = with_defaults(interface->arena, specs[i], &parameter->arg);
            add_marks(interface, i, parameter->marks, given);
        }
    }
    g_array_sort(interface->marks, by_value);
    return true;
}

/* The inputs of a column loop together, so a batch takes only marks of about one size. */
bool kinds_next_marks(struct generator *generator, struct inputs *inputs, uint32_t most) {
    enum { TOGETHER = 4 };
    const struct interface *interface = generator->interface;
    const struct mark *taken[TOGETHER];
    uint32_t count = 0;
    for (; generator->marks_done < interface->marks->len && count < MIN(most, TOGETHER);
         generator->marks_done++) {
        const struct mark *mark = &g_array_index(interface->marks, struct mark, generator->marks_done);
        if (count && mark->value / 2 > taken[0]->value)
            break;
        if (!mark->chosen || domain_narrow_contains(interface->domains[mark->leaf], mark->value))
            taken[count++] = mark;
    }
    if (!count)
        return false;
    inputs->batch.count = count;
    generate_scalars(generator, inputs, STYLE_COUNT, STYLE_COUNT);
    for (uint32_t input = 0; input < count; input++)
        *inputs_leaf(inputs, taken[input]->leaf, input).words = taken[input]->value;
    return true;
}

/* Shows one input to a kind: to `validate` if there is a `problem` to set, else to `fill`. */
static bool show(const struct generated *g, const struct inputs *inputs, uint32_t input, struct sample sample,
                 struct problem *problem) {
    const struct signature *signature = &inputs->interface->signature;
    g_autofree uint64_t *scalars = g_new0(uint64_t, signature->parameter_count);
    g_autofree uint8_t **buffers = g_new0(uint8_t *, signature->parameter_count);
    g_autofree size_t *sizes = g_new0(size_t, signature->parameter_count);
    for (int i = 0; i < signature->parameter_count; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        if (parameter->buffer < 0) {
            scalars[i] = *inputs_leaf(inputs, parameter->first_leaf, input).words;
            continue;
        }
        buffers[i] = batch_row(&inputs->batch, parameter->buffer, input);
        sizes[i] = inputs->batch.buffers[parameter->buffer].sizes[input];
    }
    sample = (struct sample){scalars, buffers, sizes, sample.seed, sample.is_case};
    if (problem)
        return g->kind->validate(g, &sample, problem);
    g->kind->fill(g, &sample);
    return true;
}

void kinds_fill(struct generator *generator, struct inputs *inputs, uint32_t input, bool is_case) {
    for (size_t role = 0; role < SUBJECT_ROLES; role++) {
        const struct generated *g = inputs->interface->generated[role];
        if (g && g->kind->fill)
            show(g, inputs, input, (struct sample){.seed = draw_bits(generator->drawing), .is_case = is_case},
                 NULL);
    }
}

static bool validates(const struct generated *g) {
    return g && g->kind->validate;
}

bool kinds_validate(const struct inputs *inputs, uint32_t input, const char *path, struct problem *problem) {
    for (size_t role = 0; role < SUBJECT_ROLES; role++) {
        const struct generated *g = inputs->interface->generated[role];
        struct problem found;
        if (validates(g) && !show(g, inputs, input, (struct sample){0}, &found))
            return problem && problem_set(problem, found.verdict, "%s/%s", path, found.message);
    }
    return true;
}

const uint8_t *kinds_leave_out(const struct inputs *inputs, uint8_t *endings) {
    if (!validates(inputs->interface->generated[0]) && !validates(inputs->interface->generated[1]))
        return NULL;
    for (uint32_t input = 0; input < inputs->batch.count; input++)
        endings[input] = kinds_validate(inputs, input, NULL, NULL) ? ENDED_NORMALLY : ENDED_NOT_RUN;
    return endings;
}
