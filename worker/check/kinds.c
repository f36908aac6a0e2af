#include "worker/check/kinds.h"

#include "worker/front/generated.h"

struct mark {
    uint64_t value;
    uint32_t leaf;
    bool chosen;             /* the request chose the size's values, so the mark must be among them */
    const struct mark *also; /* of another size, in the same input */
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

static struct mark mark_of(const struct interface *interface, int position, uint64_t value,
                           const struct arg_spec *given) {
    return (struct mark){value, interface->signature.parameters[position].first_leaf,
                         chooses_values(given) || (given && given->multiple_of), NULL};
}

static void add_marks(struct interface *interface, int position, const GArray *values,
                      const struct arg_spec *given) {
    for (guint i = 0; i < values->len; i++) {
        struct mark mark = mark_of(interface, position, g_array_index(values, uint64_t, i), given);
        g_array_append_val(interface->marks, mark);
    }
}

static void add_joint_marks(struct interface *interface, const GPtrArray *sets,
                            const struct arg_spec *const *given) {
    for (guint i = 0; i < sets->len; i++) {
        const GArray *values = sets->pdata[i];
        struct mark *marks = ARENA_NEW(interface->arena, struct mark, values->len);
        for (guint p = 0; p < values->len; p++) {
            marks[p] = mark_of(interface, (int)p, g_array_index(values, uint64_t, p), given[p]);
            marks[p].also = p + 1 < values->len ? &marks[p + 1] : NULL;
        }
        g_array_append_vals(interface->marks, marks, MIN(values->len, 1));
    }
}

static bool is_allowed(const struct interface *interface, const struct mark *mark) {
    return !mark || ((!mark->chosen || domain_narrow_contains(interface->domains[mark->leaf], mark->value)) &&
                     is_allowed(interface, mark->also));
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
    if (interface->generated[0])
        add_joint_marks(interface, interface->generated[0]->joint_marks, specs);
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

/* The kernel's kind speaks for a parameter before the reference's. */
static const struct generated_parameter *parameter_at(const struct interface *interface, int position) {
    const struct generated *g = interface->generated[0] ? interface->generated[0] : interface->generated[1];
    return g ? generated_parameter(g, position) : NULL;
}

bool kinds_finish(struct interface *interface, struct problem *problem) {
    for (int i = 0; i < interface->signature.parameter_count && parameter_at(interface, i); i++) {
        const struct generated_parameter *own = parameter_at(interface, i);
        const struct parameter *parameter = &interface->signature.parameters[i];
        if (own->has_usual && parameter->leaf_count)
            interface->sizes_assumed |=
                own->arg.values ||
                !domain_narrow_contains(interface->domains[parameter->first_leaf], own->usual);
        if (!own->contents)
            continue;
        struct buffer_plan *plan = &interface->plans[parameter->buffer];
        if (plan->count.formula != own->arg.count || plan->domain->type.bits != own->type.bits)
            return problem_set(problem, VERDICT_INVALID, "/args/%s: Assay fills this buffer itself",
                               own->name);
        plan->contents = CONTENTS_INITIAL;
        plan->initial = own->contents;
    }
    return true;
}

void kinds_set_usual(struct inputs *inputs, uint32_t input) {
    const struct signature *signature = &inputs->interface->signature;
    for (int i = 0; i < signature->parameter_count; i++) {
        const struct generated_parameter *own = parameter_at(inputs->interface, i);
        if (own && own->has_usual)
            *inputs_leaf(inputs, signature->parameters[i].first_leaf, input).words = own->usual;
    }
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
        if (is_allowed(interface, mark))
            taken[count++] = mark;
    }
    if (!count)
        return false;
    inputs->batch.count = count;
    generate_scalars(generator, inputs, STYLE_COUNT, STYLE_COUNT);
    for (uint32_t input = 0; input < count; input++)
        for (const struct mark *mark = taken[input]; mark; mark = mark->also)
            *inputs_leaf(inputs, mark->leaf, input).words = mark->value;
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
