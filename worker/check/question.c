#include "worker/check/question.h"

#include "worker/oracle/same.h"

enum { MOST_BYTES = 4096, FIXED_SIZE = 5 };

static struct symbol in_domain(const struct domain *domain, struct symbol x) {
    if (domain->whole)
        return s_number(1, 1);
    if (domain->values) {
        struct symbol any = s_number(0, 1);
        for (uint64_t i = 0; i < domain_size(domain); i++)
            any = s_or(any, s_binary(P_EQ, x, s_integer(domain->values[i], x.width)));
        return any;
    }
    if (scalar_is_float(domain->type))
        x = s_binary(P_XOR, x,
                     s_select(s_with(P_SLT, x, 0), s_number(~UINT64_C(0), x.width),
                              s_number(float_format_of(domain->type)->sign, x.width)));
    NUMBER(span);
    mpz_mul(span, domain->last, domain->step);
    struct symbol distance = s_binary(P_SUB, x, s_integer(domain->low, x.width));
    struct symbol within = s_not(s_binary(P_UGT, distance, s_integer(span, x.width)));
    if (mpz_cmp_ui(domain->step, 1) == 0 || !mpz_sgn(span))
        return within;
    return s_and(within, s_with(P_EQ, s_binary(P_UREM, distance, s_integer(domain->step, x.width)), 0));
}

/* The elements make the bytes, so that a load of one is its variable again. */
static struct symbolic_bytes make_buffer(struct question *q, const struct inputs *sized, int index) {
    const struct interface *interface = sized->interface;
    const struct buffer_plan *plan = &interface->plans[index];
    struct symbolic_bytes bytes = {.size = interface_bytes(interface, index, &sized->batch, 0)};
    uint32_t bits = plan->domain->type.bits;
    uint64_t count = interface_count(interface, index, &sized->batch, 0), element = 0;
    struct symbol pending = {0};
    q->elements[index] = arena_adopt(interface->arena, g_array_new(FALSE, FALSE, sizeof pending),
                                     (GDestroyNotify)g_array_unref);
    struct symbol *data = bytes.planes[PLANE_DATA] = ARENA_NEW(interface->arena, struct symbol, bytes.size);
    for (uint64_t i = 0; i < bytes.size; i++) {
        for (; pending.width < 8; element++) {
            struct symbol next = s_variable(bits, "buffer.%d.%" G_GUINT64_FORMAT, index, element);
            if (element < count && plan->contents == CONTENTS_GENERATED)
                q->inputs.allowed = s_and(q->inputs.allowed, in_domain(plan->domain, next));
            g_array_append_val(q->elements[index], next);
            pending = s_join(next, pending);
        }
        data[i] = plan->contents == CONTENTS_INITIAL ? s_number(plan->initial[i], 8) : s_slice(pending, 0, 8);
        pending = pending.width > 8 ? s_slice(pending, 8, pending.width - 8) : (struct symbol){0};
    }
    return bytes;
}

bool question_make_inputs(struct question *q, struct problem *problem) {
    smt_context();
    const struct interface *interface = q->check->stages.interface;
    const struct signature *signature = &interface->signature;
    struct symbol *leaves = ARENA_NEW(interface->arena, struct symbol, signature->inputs.count);
    struct symbol *poison = ARENA_NEW(interface->arena, struct symbol, signature->inputs.count);
    struct symbolic_bytes *buffers =
        ARENA_NEW(interface->arena, struct symbolic_bytes, signature->buffer_count);
    g_autoptr(inputs_t) sized = inputs_new(interface, 1);
    q->elements = ARENA_NEW(interface->arena, GArray *, signature->buffer_count);
    q->inputs = (struct symbolic_inputs){leaves, poison, buffers, s_number(1, 1)};
    for (uint32_t i = 0; i < signature->inputs.count; i++) {
        const struct domain *domain = interface->domains[i];
        poison[i] = q->check->job->request->poison_inputs && !interface->sizes[i]
                        ? s_variable(1, "poison.%u", i)
                        : s_number(0, 1);
        if (interface->sizes[i]) {
            leaves[i] = s_number(*inputs_leaf(sized, i, 0).words =
                                     domain_narrow_value(domain, MIN(FIXED_SIZE, domain_size(domain) - 1)),
                                 domain->type.bits);
            q->sizes_fixed |= domain_size(domain) > 1;
        } else {
            leaves[i] = s_variable(domain->type.bits, "leaf.%u", i);
            q->inputs.allowed = s_and(q->inputs.allowed, in_domain(domain, leaves[i]));
        }
    }
    if (interface_total_bytes(interface, &sized->batch, 0) > MOST_BYTES)
        return problem_set(problem, VERDICT_UNSUPPORTED, "its buffers have over 4 KiB");
    for (int i = 0; i < signature->buffer_count; i++)
        buffers[i] = make_buffer(q, sized, i);
    return true;
}

bool question_open(struct question *q, struct check *check, struct problem *problem) {
    const struct stages *stages = &check->stages;
    struct oracle_subject subject = oracle_program(stages->reference)->subject;
    *q = (struct question){.check = check, .all_same = true};
    if (target_is_gpu_kernel(stages->interface->kernel) || target_is_gpu_kernel(stages->interface->reference))
        return problem_set(problem, VERDICT_UNSUPPORTED,
                           "the solver does not model a GPU kernel's work-items");
    subject.role = ROLE_LATER;
    struct program *reference = program_import(&subject, problem);
    if (!reference)
        return false;
    arena_adopt(check->job->arena, reference->arena, (GDestroyNotify)arena_free);
    q->programs[REFERENCE_ITSELF] = reference;
    for (enum stage stage = 0; stage < STAGE_CODEGEN; stage++) {
        struct oracle *oracle = stages->oracles[stage];
        if (oracle && !programs_are_same(reference, oracle_program(oracle))) {
            q->programs[stage] = oracle_program(oracle_wary(oracle));
            q->all_same = false;
        }
    }
    return true;
}

bool question_encode(struct question *q, struct encoding encoding, struct problem *problem) {
    bool encoded = true;
    for (int i = STAGE_COUNT; encoded && i-- > 0; encoding.fusing = FUSING_OPEN) {
        symbols_set_maker(i == REFERENCE_ITSELF ? MAKER_REFERENCE : MAKER_STAGE);
        encoded = !q->programs[i] || smt_encode(q->check->job->arena, q->programs[i], &q->inputs, encoding,
                                                &q->behaviours[i], problem);
    }
    symbols_set_maker(MAKER_NONE);
    if (!encoded)
        return false;
    const struct behaviour *reference = &q->behaviours[REFERENCE_ITSELF];
    q->defined = s_and(q->inputs.allowed, s_not(s_or(reference->ended, reference->cut_off)));
    return true;
}

/* An output that is one NaN or another as the reference's choices go is free in the bits that they change. */
static struct symbol differs(const struct behaviour *reference, struct scalar_type type, struct symbol want,
                             struct symbol got) {
    struct symbol unequal = s_binary(P_NE, want, got);
    if (!scalar_is_float(type) || !want.ast || !reference->nan_choices->len || s_is(unequal, 0))
        return unequal;
    const struct float_format *format = float_format_of(type);
    struct symbol one = s_choose(want, reference->nan_choices, 0),
                  other = s_choose(want, reference->nan_choices, ~UINT64_C(0));
    struct symbol all_nans =
        s_and(s_and(s_is_nan(format, one), s_is_nan(format, other)), s_is_nan(format, got));
    struct symbol strays = s_and(s_binary(P_XOR, got, one), s_binary(P_XOR, got, other));
    return s_and(unequal, s_not(s_and(all_nans, s_with(P_EQ, strays, 0))));
}

/* The bits of `later` that neither of the others has. Where they are one term, that leaves nothing to solve.
 */
static struct symbol exceeds(struct symbol later, struct symbol reference, struct symbol excused) {
    return s_with(P_NE, s_without(s_without(later, reference), excused), 0);
}

static struct symbol buffer_fault(const struct behaviour *reference, const struct behaviour *later,
                                  const struct buffer *buffer, int index) {
    struct scalar_type type =
        scalar_is_float(buffer->element) ? buffer->element : (struct scalar_type){SCALAR_INT, 8};
    struct symbol fault = s_number(0, 1), want[PLANE_COUNT], got[PLANE_COUNT];
    for (uint64_t at = 0, each = type.bits / 8; at < reference->buffers[index].size; at += each) {
        for (enum plane plane = 0; plane < PLANE_COUNT; plane++) {
            want[plane] = s_join_all(reference->buffers[index].planes[plane] + at, each);
            got[plane] = s_join_all(later->buffers[index].planes[plane] + at, each);
        }
        fault = s_or(fault, differs(reference, type, s_without(want[PLANE_DATA], want[PLANE_POISON]),
                                    s_without(got[PLANE_DATA], want[PLANE_POISON])));
        for (enum plane plane = PLANE_UNKNOWN; plane < PLANE_COUNT; plane++)
            fault = s_or(fault, exceeds(got[plane], want[plane], want[PLANE_POISON]));
    }
    return fault;
}

/* As in sampling, the reference is held to its memory only while globals have their initial values. */
static struct symbol has_initial_state(const struct question *q) {
    const struct interface *interface = q->check->stages.interface;
    struct symbol all = s_number(1, 1);
    for (int i = 0; i < interface->signature.buffer_count; i++)
        for (uint64_t at = 0; interface->plans[i].initial && at < q->inputs.buffers[i].size; at++)
            all = s_and(all, s_with(P_EQ, q->inputs.buffers[i].planes[PLANE_DATA][at],
                                    interface->plans[i].initial[at]));
    return all;
}

struct symbol question_fault(const struct question *q, enum stage stage) {
    const struct signature *signature = &q->check->stages.interface->signature;
    const struct behaviour *reference = &q->behaviours[REFERENCE_ITSELF], *later = &q->behaviours[stage];
    if (!q->programs[stage])
        return stage == STAGE_KERNEL && !q->check->stages.separate_reference
                   ? s_and(s_and(q->inputs.allowed, has_initial_state(q)), reference->overran)
                   : s_number(0, 1);
    /* Terms are shared, so a stage with the reference's own core IR leaves nothing here to solve. */
    struct symbol fault = s_number(0, 1);
    for (uint32_t i = 0; i < signature->returns.count; i++) {
        struct symbol *const *want = reference->results, *const *got = later->results;
        struct symbol wrong =
            differs(reference, signature->returns.leaves[i].type, want[PLANE_DATA][i], got[PLANE_DATA][i]);
        for (enum plane plane = PLANE_UNKNOWN; plane < PLANE_COUNT; plane++)
            wrong = s_or(wrong, exceeds(got[plane][i], want[plane][i], s_number(0, got[plane][i].width)));
        fault = s_or(fault, s_and(s_not(want[PLANE_POISON][i]), wrong));
    }
    for (int i = 0; i < signature->buffer_count; i++)
        if (interface_compares(q->check->stages.interface, i))
            fault = s_or(fault, buffer_fault(reference, later, &signature->buffers[i], i));
    fault = s_and(fault, s_not(later->cut_off));
    return s_and(q->defined,
                 s_is(s_binary(P_NE, later->ended, reference->ended), 0) ? fault : s_or(fault, later->ended));
}

/* Whether both leave some of these bits unspecified, and the reference does not make them poison. */
static struct symbol both_open(struct symbol want, struct symbol got, struct symbol poison) {
    return s_with(P_NE, s_without(s_and(want, got), poison), 0);
}

struct symbol question_open_bits(const struct question *q, enum stage stage) {
    const struct interface *interface = q->check->stages.interface;
    const struct behaviour *reference = &q->behaviours[REFERENCE_ITSELF], *later = &q->behaviours[stage];
    struct symbol any = s_number(0, 1);
    for (uint32_t i = 0; q->programs[stage] && i < interface->signature.returns.count; i++) {
        struct symbol got = later->results[PLANE_UNKNOWN][i];
        any = s_or(any, s_and(s_not(reference->results[PLANE_POISON][i]),
                              both_open(reference->results[PLANE_UNKNOWN][i], got, s_number(0, got.width))));
    }
    for (int i = 0; q->programs[stage] && i < interface->signature.buffer_count; i++) {
        struct symbol *const *want = reference->buffers[i].planes;
        for (uint64_t at = 0; interface_compares(interface, i) && at < reference->buffers[i].size; at++)
            any = s_or(any, both_open(want[PLANE_UNKNOWN][at], later->buffers[i].planes[PLANE_UNKNOWN][at],
                                      want[PLANE_POISON][at]));
    }
    return s_and(q->defined, any);
}

bool question_read(const struct question *q, Z3_model witness, struct inputs *one, struct problem *problem) {
    const struct signature *signature = &one->interface->signature;
    NUMBER(value);
    one->batch.count = 1;
    for (uint32_t i = 0; i < signature->inputs.count; i++) {
        smt_read(witness, q->inputs.leaves[i], value);
        spot_write(inputs_leaf(one, i, 0), value);
        smt_read(witness, q->inputs.poison[i], value);
        *batch_poison(&one->batch, i, 0) = mpz_sgn(value);
    }
    if (!inputs_size_buffers(one, problem))
        return false;
    for (int i = 0; i < signature->buffer_count; i++)
        for (uint64_t at = 0; at < q->inputs.buffers[i].size; at++) {
            smt_read(witness, q->inputs.buffers[i].planes[PLANE_DATA][at], value);
            batch_row(&one->batch, i, 0)[at] = mpz_get_ui(value);
        }
    return true;
}
