/* Questions about one input, in which only the reference's choices are left to the solver. */
#include "worker/check/question.h"
#include "worker/check/report.h"
#include "worker/ir.h"

enum { INPUTS_DRAWN = 32, WAYS_CONFIRMED = 4 * ORACLE_WAYS };

/* An output's bits and which of them are poison, and what the oracle made of it in each plane. */
struct pairing {
    struct symbol data, poison;
    struct symbol seen[PLANE_COUNT];
};

/* Gives the bits in which the two are at odds. */
typedef struct symbol pairing_rule(const struct pairing *pairing);

static struct symbol contradicts_oracle(const struct pairing *x) {
    return s_without(s_or(s_binary(P_XOR, x->data, x->seen[PLANE_DATA]), x->poison),
                     s_or(x->seen[PLANE_UNKNOWN], x->seen[PLANE_POISON]));
}

static struct symbol is_not_allowed(const struct pairing *x) {
    return s_without(s_or(s_binary(P_XOR, x->data, x->seen[PLANE_DATA]), x->seen[PLANE_POISON]), x->poison);
}

static struct symbol output_at_odds(const struct inputs *one, const struct evaluation *seen,
                                    struct output output, struct pairing pairing, pairing_rule *rule) {
    NUMBER(value);
    for (enum plane plane = 0; plane < PLANE_COUNT; plane++) {
        output_read(one, seen, output, 0, plane, value);
        pairing.seen[plane] = s_integer(value, output.type.bits);
    }
    return s_with(P_NE, rule(&pairing), 0);
}

/* The oracle gives a returned pointer a name in place of its address, so those are left out. */
static struct symbol outputs_at_odds(const struct question *q, const struct inputs *one,
                                     const struct evaluation *seen, pairing_rule *rule) {
    const struct signature *signature = &one->interface->signature;
    const struct behaviour *reference = &q->behaviours[REFERENCE_ITSELF];
    struct symbol any = s_number(0, 1);
    for (uint32_t i = 0; i < signature->returns.count; i++) {
        struct scalar_type type = signature->returns.leaves[i].type;
        struct pairing pairing = {reference->results[PLANE_DATA][i],
                                  .poison = s_smear(reference->results[PLANE_POISON][i], type.bits)};
        if (type.kind != SCALAR_POINTER)
            any = s_or(any, output_at_odds(one, seen, (struct output){-1, i, type}, pairing, rule));
    }
    for (int i = 0; i < signature->buffer_count; i++) {
        const struct symbolic_bytes *bytes = &reference->buffers[i];
        for (uint64_t at = 0; interface_compares(one->interface, i) && at < bytes->size; at++)
            any = s_or(any, output_at_odds(one, seen, (struct output){i, at, {SCALAR_INT, 8}},
                                           (struct pairing){bytes->planes[PLANE_DATA][at],
                                                            .poison = bytes->planes[PLANE_POISON][at]},
                                           rule));
    }
    return any;
}

static void pin(GArray *variables, GArray *values, struct symbol variable, struct spot spot) {
    NUMBER(value);
    spot_read(spot, value);
    Z3_ast number = s_ast(s_integer(value, variable.width));
    if (variable.ast) {
        g_array_append_val(variables, variable.ast);
        g_array_append_val(values, number);
    }
}

/* Whether the bit can be set on this input. Mostly rewriting tells, with no search. */
static enum answer solve_for(const struct question *q, const struct inputs *one, struct symbol bit) {
    const struct signature *signature = &one->interface->signature;
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(Z3_ast));
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(Z3_ast));
    for (uint32_t i = 0; i < signature->inputs.count; i++) {
        uint64_t poison = *batch_poison(&one->batch, i, 0);
        pin(variables, values, q->inputs.leaves[i], inputs_leaf(one, i, 0));
        pin(variables, values, q->inputs.poison[i], (struct spot){.words = &poison, .bits = 1});
    }
    for (int i = 0; i < signature->buffer_count; i++)
        for (guint index = 0; index < q->elements[i]->len; index++)
            pin(variables, values, g_array_index(q->elements[i], struct symbol, index),
                inputs_element(one, i, index, 0));
    return smt_solve(s_simplify(s_substitute(bit, variables, (Z3_ast *)values->data)), 0, NULL);
}

static const struct evaluation *run(const struct question *q, struct oracle *oracle, const struct inputs *one,
                                    uint32_t way) {
    return oracle_run(oracle, &one->batch,
                      (struct oracle_options){.way = way, .step_limit = q->check->stages.step_limit});
}

bool question_fits_oracle(const struct question *q) {
    struct check *check = q->check;
    g_autoptr(inputs_t) one = inputs_new(check->stages.interface, 1);

    struct problem problem;
    one->batch.count = 1;
    for (int drawn = 0; drawn < INPUTS_DRAWN; drawn++) {
        generate_scalars(check->generator, one, STYLE_COUNT, STYLE_COUNT);
        if (!generate_buffers(check->generator, one, STYLE_COUNT, STYLE_COUNT, &problem))
            return false;
        const struct evaluation *seen = run(q, check->stages.reference, one, 0);
        if (seen->outcome.endings[0] != ENDED_NORMALLY)
            continue;
        struct symbol fits = s_not(outputs_at_odds(q, one, seen, contradicts_oracle));
        return solve_for(q, one, s_and(q->defined, fits)) == ANSWER_SOMETIMES;
    }
    return smt_solve(q->defined, 0, NULL) == ANSWER_SOMETIMES;
}

static bool has_undef_lane(LLVMValueRef value) {
    bool has = LLVMIsUndef(value) && !LLVMIsPoison(value);
    bool has_parts = LLVMIsAConstant(value) && !LLVMIsAGlobalValue(value);
    for (int i = 0; has_parts && i < LLVMGetNumOperands(value); i++)
        has |= has_undef_lane(LLVMGetOperand(value, i));
    return has;
}

/* A shuffle may use a lane twice. */
static bool is_used_once(LLVMValueRef instruction) {
    for (LLVMUseRef use; !LLVMIsAFreezeInst(instruction) && (use = LLVMGetFirstUse(instruction));
         instruction = LLVMGetUser(use))
        if (LLVMGetNextUse(use) || LLVMIsAShuffleVectorInst(instruction))
            return false;
    return !LLVMIsAShuffleVectorInst(instruction);
}

/* Such a function has one value for each undef, as if it were frozen. */
static bool uses_each_undef_once(const struct program *reference) {
    enum { MOST_UNDEFS = 64 };
    int undefs = 0;
    bool once = !reference->facts.accesses_memory;
    for (uint32_t i = 0; i < reference->entry->block_count; i++)
        once &= !reference->entry->blocks[i].in_loop;
    /* Only unreachable code can use itself without a loop. */
    once &= reference->entry->block_count == LLVMCountBasicBlocks(reference->subject.function);
    FOR_EACH_BLOCK (block, reference->subject.function)
        FOR_EACH_INSTRUCTION (instruction, block)
            for (int i = 0; once && i < LLVMGetNumOperands(instruction); i++)
                once = !has_undef_lane(LLVMGetOperand(instruction, i)) ||
                       (++undefs <= MOST_UNDEFS && is_used_once(instruction));
    return once && undefs;
}

/* The encoding makes each choice once, which is all that `freeze` allows but less than most else does. */
bool question_judges_choices(const struct check *check) {
    const struct program *reference = oracle_program(check->stages.reference);
    bool judges = !reference->facts.freedoms && !reference->facts.inspects_addresses &&
                  !reference->statics->len && !check->job->request->tolerance.given;
    for (int i = 0; i < reference->subject.signature->buffer_count; i++)
        judges &= !reference->buffer_starts_unknown[i];
    return judges &&
           (reference->facts.has_undef ? uses_each_undef_once(reference) : reference->facts.freezes);
}

static bool no_choice_allows(const struct question *q, const struct inputs *one,
                             const struct evaluation *actual) {
    struct symbol allows = s_not(q->defined);
    if (actual->outcome.endings[0] == ENDED_NORMALLY)
        allows = s_or(allows, s_not(outputs_at_odds(q, one, actual, is_not_allowed)));
    return solve_for(q, one, allows) == ANSWER_NEVER;
}

/* The oracle runs the reference with several choices. All must differ, and the last is the one shown. */
static bool differs_every_way(const struct question *q, struct oracle *chooser, struct finding *finding,
                              struct evaluation *chosen) {
    finding->comparison.expected = chosen;
    for (uint32_t way = WAYS_CONFIRMED; way-- > 0;) {
        *chosen = *run(q, chooser, finding->comparison.inputs, way);
        /* An undef's second member is not this choice's. */
        chosen->unknown = oracle_facts(chooser)->meets_undef ? NULL : chosen->unknown;
        if (compare_batch(&finding->comparison, 0, &finding->difference) == NO_INPUT)
            return false;
    }
    return true;
}

bool question_refutes_choices(const struct question *q, const struct inputs *one) {
    struct check *check = q->check;
    struct problem problem;
    if (!question_judges_choices(check) || q->behaviours[REFERENCE_ITSELF].computes_floats)
        return false;
    /* The encoding may miss the undefined behaviour that undef gives. */
    if (oracle_facts(check->stages.reference)->has_undef &&
        run(q, check->stages.reference, one, 0)->outcome.endings[0] != ENDED_NORMALLY)
        return false;
    struct oracle *chooser = oracle_new(&q->programs[REFERENCE_ITSELF]->subject, &problem);
    bool refuted = false;
    for (enum stage stage = 0; chooser && !refuted && stage < STAGE_CODEGEN; stage++)
        for (uint32_t way = 0; check->stages.oracles[stage] && !refuted && way < ORACLE_WAYS; way++) {
            struct finding finding = {stage, .comparison = {one, &check->job->request->tolerance, NULL,
                                                            run(q, check->stages.oracles[stage], one, way)}};
            struct evaluation chosen;
            refuted = differs_every_way(q, chooser, &finding, &chosen) &&
                      no_choice_allows(q, one, finding.comparison.actual);
            if (refuted)
                report_finding_with(check->result, &finding, "",
                                    "; no other choice of the reference's allows it either");
        }
    oracle_free(chooser);
    return refuted;
}
