#include "worker/check/stages.h"

#include "worker/check/kinds.h"
#include "worker/check/report.h"

#include <math.h>

/* Machine code is never this much slower than one IR instruction, libm and wide division included. */
#define SECONDS_PER_STEP 1e-6

void stages_spend(struct stages *stages, enum spent what, int64_t *since) {
    int64_t now = g_get_monotonic_time();
    stages->spent_ms[what] += (double)(now - *since) / 1000;
    *since = now;
}

bool stages_choose_bits(const struct stages *stages) {
    for (enum stage stage = 0; stage < STAGE_CODEGEN; stage++)
        if (stages->oracles[stage] && oracle_facts(stages->oracles[stage])->chooses_bits)
            return true;
    return false;
}

double stages_seconds_for(const struct stages *stages, uint64_t steps) {
    return (stages->any_unchecked ? 3 : 0.5) + MIN((double)steps * SECONDS_PER_STEP, 20);
}

static void note_untold(struct stages *stages, const char *who, const char *why, const struct inputs *inputs,
                        uint32_t input) {
    if (stages->limit.verdict != VERDICT_PASS)
        return;
    g_autofree char *arguments = report_scalars(inputs, input);
    problem_set(&stages->limit, VERDICT_INCONCLUSIVE, "Assay cannot tell: %s %s%s%s", who, why,
                *arguments ? "," : "", arguments);
    stages->work_at_limit = stages->work;
}

/* An input that met a limit is neither right nor wrong. The search goes on, more cheaply, since a
 * fault found elsewhere is the better answer. */
static void note_limits(struct stages *stages, const char *who, const struct inputs *inputs,
                        const struct evaluation *evaluation) {
    enum { STEPS_AFTER_A_LIMIT = 1 << 14 };
    const uint8_t *ending = memchr(evaluation->outcome.endings, ENDED_AT_LIMIT, inputs->batch.count);
    stages->work += evaluation->work;
    const uint8_t *untold = memchr(evaluation->outcome.endings, ENDED_UNTOLD, inputs->batch.count);
    if (untold)
        note_untold(stages, who, evaluation->outcome.why[untold - evaluation->outcome.endings], inputs,
                    untold - evaluation->outcome.endings);
    if (!ending || stages->limit.verdict != VERDICT_PASS)
        return;
    uint32_t input = ending - evaluation->outcome.endings;
    if (inputs_change_state(inputs, input))
        note_untold(stages, who,
                    "runs far longer than the reference once other code has changed a global; make that "
                    "constant, or give it a `range` in `args`",
                    inputs, input);
    g_autofree char *arguments = report_scalars(inputs, input);
    if (stages->limit.verdict == VERDICT_PASS)
        problem_set(&stages->limit, VERDICT_ERROR, "%s %s%s; a `range` in `args` can keep inputs within it",
                    who, evaluation->outcome.why[input], arguments);
    stages->work_at_limit = stages->work;
    stages->step_limit = MIN(stages->step_limit, STEPS_AFTER_A_LIMIT);
}

/* Nothing says which values other code may leave in a global, so one that the reference cannot bear is not
 * held against it. */
static void excuse_changed_state(const struct inputs *inputs, const struct outcome *outcome) {
    for (uint32_t input = 0; inputs->interface->has_state && input < inputs->batch.count; input++) {
        enum ending ending = outcome->endings[input];
        if ((ending == ENDED_MEMORY || ending == ENDED_RACE || ending == ENDED_AT_LIMIT) &&
            inputs_change_state(inputs, input))
            outcome->endings[input] = ending == ENDED_AT_LIMIT ? ENDED_IN_DOUBT : ENDED_UNDEFINED;
    }
}

const struct evaluation *stages_run_reference(struct stages *stages, const struct inputs *inputs,
                                              uint32_t layout) {
    enum { STEPS_ON_CHANGED_STATE = 1 << 18 };
    int64_t since = g_get_monotonic_time();
    uint8_t endings[BATCH_MOST_INPUTS];
    struct oracle_options options = {kinds_leave_out(inputs, endings), .layout = layout,
                                     .step_limit = stages->step_limit};
    bool all_changed = inputs->interface->has_state;
    for (uint32_t input = 0; all_changed && input < inputs->batch.count; input++)
        all_changed = inputs_change_state(inputs, input);
    options.step_limit = all_changed ? MIN(options.step_limit, STEPS_ON_CHANGED_STATE) : options.step_limit;
    const struct evaluation *expected = oracle_run(stages->reference, &inputs->batch, options);
    excuse_changed_state(inputs, &expected->outcome);
    note_limits(stages, "the reference", inputs, expected);
    stages_spend(stages, SPENT_ORACLE, &since);
    return expected;
}

/* The emulator rounds some instructions better than hardware need, or the other way. A float that is only a
 * few places off after one of them may be right on a card, so it is noted and the search goes on. */
static bool may_be_approximation(struct stages *stages, const struct finding *finding) {
    enum { PLACES = 4 };
    const struct target_family *family = stages->target->family;
    const struct comparison *comparison = &finding->comparison;
    struct output output = finding->difference.output;
    if (finding->stage != STAGE_CODEGEN || !family->approximation || !finding->difference.in_output ||
        !scalar_is_float(output.type))
        return false;
    const char *instruction = family->approximation(stages->executable->code);
    const struct float_format *format = float_format_of(output.type);
    double values[2];
    for (int i = 0; i < 2; i++) {
        NUMBER(bits);
        output_read(comparison->inputs, i ? comparison->actual : comparison->expected, output, finding->input,
                    PLANE_DATA, bits);
        values[i] = float_to_double(format, mpz_get_ui(bits));
    }
    double gap = fabs(values[0] - values[1]);
    if (!instruction || !isfinite(gap) || gap == 0 ||
        gap > output_allowance(comparison, output, finding->input) + PLACES * float_ulp(format, values[0]))
        return false;
    g_autofree char *arguments = report_scalars(comparison->inputs, finding->input);
    if (stages->limit.verdict == VERDICT_PASS)
        problem_set(&stages->limit, VERDICT_INCONCLUSIVE,
                    "the machine code gives %.17g for %.17g%s%s; it ran %s, whose last bits may differ on "
                    "hardware, so only a card can tell. A `tolerance` can allow the difference",
                    values[1], values[0], *arguments ? "," : "", arguments, instruction);
    return true;
}

static bool find(struct stages *stages, struct finding *finding, enum stage stage,
                 const struct evaluation *actual, const struct finding *like) {
    finding->stage = stage;
    finding->way = NULL;
    finding->comparison.actual = actual;
    finding->input = compare_batch(&finding->comparison, 0, &finding->difference);
    while (finding->input != NO_INPUT && ((like && like->difference.reason != ANY_REASON &&
                                           finding->difference.reason != like->difference.reason) ||
                                          may_be_approximation(stages, finding)))
        finding->input = compare_batch(&finding->comparison, finding->input + 1, &finding->difference);
    return finding->input != NO_INPUT;
}

/* Being its own reference does not excuse a kernel that leaves its buffers, or races. */
static bool find_own_fault(struct finding *finding, const struct inputs *inputs) {
    const struct evaluation *expected = finding->comparison.expected;
    const uint8_t *overrun = memchr(expected->outcome.endings, ENDED_MEMORY, inputs->batch.count);
    const uint8_t *ending =
        overrun ? overrun : memchr(expected->outcome.endings, ENDED_RACE, inputs->batch.count);
    if (!ending)
        return false;
    finding->stage = STAGE_KERNEL;
    finding->way = NULL;
    finding->input = ending - expected->outcome.endings;
    finding->difference = (struct difference){.reason = overrun ? REASON_MEMORY : REASON_RACE};
    finding->comparison.actual = expected;
    return true;
}

/* What the IR stages have left of a batch for the machine code. */
struct survivors {
    uint8_t endings[BATCH_MOST_INPUTS];
    uint64_t steps; /* the most that any took */
};

/* One of the inputs that `impatient` left unfinished goes first. If that meets the limit, the rest need not.
 */
static const struct evaluation *run_to_the_limit(struct stages *stages, struct oracle *oracle,
                                                 const struct inputs *inputs, struct oracle_options options,
                                                 const struct evaluation *impatient) {
    const uint8_t *endings = impatient->outcome.endings;
    size_t first = (const uint8_t *)memchr(endings, ENDED_AT_LIMIT, inputs->batch.count) - endings;
    uint8_t only[BATCH_MOST_INPUTS];
    memset(only, ENDED_NOT_RUN, sizeof only);
    only[first] = ENDED_NORMALLY;
    stages->work += impatient->work;
    options.step_limit = stages->step_limit;
    const struct evaluation *alone = oracle_run(
        oracle, &inputs->batch, (struct oracle_options){only, options.way, .step_limit = options.step_limit});
    if (inputs->batch.count == 1 || alone->outcome.endings[first] != ENDED_NORMALLY)
        return alone;
    stages->work += alone->work;
    return oracle_run(oracle, &inputs->batch, options);
}

/* Whether an oracle differs, or for a wary one, may. It first gets only a multiple of the reference's steps,
 * so that an input which never ends does not delay a fault that another shows. */
static bool differs(struct stages *stages, struct oracle *oracle, uint32_t way, const struct finding *like,
                    struct finding *finding, struct survivors *left) {
    enum { PATIENCE = 64, FEW_STEPS = 1 << 18 };
    const struct inputs *inputs = finding->comparison.inputs;
    struct oracle_options options = {
        left->endings, way,
        .step_limit =
            MIN(stages->step_limit, PATIENCE * finding->comparison.expected->most_steps + FEW_STEPS)};
    const struct evaluation *actual = oracle_run(oracle, &inputs->batch, options);
    bool found = find(stages, finding, finding->stage, actual, like);
    const uint8_t *unfinished = memchr(actual->outcome.endings, ENDED_AT_LIMIT, inputs->batch.count);
    if (!found && options.step_limit < stages->step_limit && unfinished &&
        !inputs_change_state(inputs, unfinished - actual->outcome.endings)) {
        actual = run_to_the_limit(stages, oracle, inputs, options, actual);
        found = find(stages, finding, finding->stage, actual, like);
    }
    if (found) {
        stages->work += actual->work;
        return true;
    }
    note_limits(stages, report_stage_subjects[finding->stage], inputs, actual);
    const uint8_t *doubt = memchr(actual->outcome.endings, ENDED_IN_DOUBT, inputs->batch.count);
    if (doubt) {
        finding->input = doubt - actual->outcome.endings;
        return true;
    }
    memcpy(left->endings, actual->outcome.endings, inputs->batch.count);
    left->steps = MAX(left->steps, actual->most_steps);
    return false;
}

/* A wary oracle's suspicion is a fault only if some choice of undef's values shows it. */
static bool confirm(struct stages *stages, struct examination examination, struct finding *finding,
                    struct survivors *left) {
    enum { MOST_WAYS = 64, MOST_WORK = 1 << 24 };
    uint32_t suspect = finding->input;
    uint64_t last_work = stages->work + MOST_WORK;
    for (uint32_t way = 0;
         way < MAX(examination.ways, ORACLE_WAYS) || (way < MOST_WAYS && stages->work < last_work); way++)
        if (differs(stages, stages->oracles[finding->stage], way, examination.like, finding, left))
            return true;
    note_untold(
        stages, report_stage_subjects[finding->stage],
        "computes with undef, and is right for the values of it that were tried but perhaps not for all",
        finding->comparison.inputs, suspect);
    memset(left->endings, ENDED_NOT_RUN, sizeof left->endings);
    return false;
}

static bool find_in_stage(struct stages *stages, struct examination examination, struct finding *finding,
                          struct survivors *left) {
    struct oracle *exact = stages->oracles[finding->stage], *wary = oracle_wary(exact);
    uint32_t ways = oracle_facts(wary)->makes_choices ? examination.ways : 1;
    for (uint32_t i = 0; i < MAX(ways, 1); i++) {
        uint32_t way = ways ? i : finding->comparison.inputs->batch.variant % ORACLE_WAYS;
        if (differs(stages, wary, way, wary == exact ? examination.like : NULL, finding, left))
            return wary == exact || confirm(stages, examination, finding, left);
    }
    return false;
}

static bool find_in_ir(struct stages *stages, struct examination examination, struct finding *finding,
                       struct survivors *left) {
    for (enum stage stage = 0; stage < STAGE_CODEGEN; stage++) {
        finding->stage = stage;
        if (stages->oracles[stage] && (!examination.like || examination.like->stage == stage) &&
            find_in_stage(stages, examination, finding, left))
            return true;
    }
    return false;
}

/* The second way is dearer, so a large batch sends only a sample there, unless a failure is being followed.
 */
static enum examined examine_second_way(struct stages *stages, const struct inputs *inputs, uint8_t *endings,
                                        double seconds, struct examination examination,
                                        struct finding *finding, struct problem *problem) {
    enum { FEWEST_SAMPLED = 64, WIDEST_STRIDE = 61 };
    const struct target_family *family = stages->target->family;
    struct executable *executable = stages->executable;
    const char *way = family->second_way ? family->second_way(executable->code) : NULL;
    if (!way || examination.nanoseconds)
        return EXAMINED_RIGHT;
    uint32_t count = inputs->batch.count,
             stride = examination.like ? 1 : CLAMP(count / FEWEST_SAMPLED | 1, 1, WIDEST_STRIDE);
    for (uint32_t input = 0, next = inputs->batch.variant % stride; input < count; input++) {
        endings[input] = input == next ? endings[input] : ENDED_NOT_RUN;
        next += input == next ? stride : 0;
    }
    executable->second_way = true;
    bool ran = executable_run(executable, inputs, endings, seconds, NULL, problem);
    executable->second_way = false;
    if (!ran)
        return EXAMINED_PROBLEM;
    note_limits(stages, report_stage_subjects[STAGE_CODEGEN], inputs, &executable->evaluation);
    bool wrong = find(stages, finding, STAGE_CODEGEN, &executable->evaluation, examination.like);
    finding->way = way;
    return wrong ? EXAMINED_WRONG : EXAMINED_RIGHT;
}

/* The emulator runs one workgroup at a time, so there one that waits for another never ends.
 * NULL where that cannot matter. */
static const struct oracle_facts *facts_on_waiting(const struct stages *stages, const struct inputs *inputs,
                                                   uint32_t input) {
    static const struct oracle_facts unknown = {.may_wait = true};
    if (!inputs->batch.launches || launch_teams(&inputs->batch.launches[input]) < 2 ||
        strcmp(stages->target->executor, "emulator") != 0)
        return NULL;
    struct oracle *kernel = stages->separate_reference ? stages->oracles[STAGE_KERNEL] : stages->reference;
    return kernel ? oracle_facts(oracle_wary(kernel)) : &unknown;
}

bool stages_can_run(const struct stages *stages, const struct inputs *inputs, uint32_t input) {
    const struct oracle_facts *facts = facts_on_waiting(stages, inputs, input);
    return !facts || !facts->has_waited;
}

static void excuse_waiting(const struct stages *stages, const struct inputs *inputs,
                           struct outcome *outcome) {
    for (uint32_t input = 0; inputs->batch.launches && input < inputs->batch.count; input++) {
        const struct oracle_facts *facts = facts_on_waiting(stages, inputs, input);
        enum ending ending = outcome->endings[input];
        if (facts &&
            ((facts->may_wait && ending == ENDED_HANG) || (facts->has_waited && ending == ENDED_NOT_RUN))) {
            outcome->endings[input] = ENDED_UNTOLD;
            outcome->why[input] = "may wait for another workgroup, and the emulator runs one at a time";
        }
    }
}

enum examined stages_examine(struct stages *stages, const struct inputs *inputs,
                             const struct evaluation *expected, struct examination examination,
                             struct finding *finding, struct problem *problem) {
    bool wants_machine =
        stages->executable && (!examination.like || examination.like->stage == STAGE_CODEGEN);
    bool started = wants_machine && examination.overlap && !inputs->batch.launches;
    struct executable *executable = stages->executable;
    struct survivors left;
    uint8_t *endings = left.endings;
    left.steps = expected->most_steps;
    int64_t since = g_get_monotonic_time();
    finding->comparison =
        (struct comparison){inputs, &stages->target->job->request->tolerance, expected, NULL};
    if (!stages->separate_reference && (!examination.like || examination.like->stage == STAGE_KERNEL) &&
        find_own_fault(finding, inputs))
        return EXAMINED_WRONG;
    memcpy(endings, expected->outcome.endings, inputs->batch.count);
    if (started && !executable_start(executable, inputs, endings, stages_seconds_for(stages, left.steps),
                                     examination.nanoseconds, problem))
        return EXAMINED_PROBLEM;
    stages_spend(stages, SPENT_RUN, &since);
    bool wrong = find_in_ir(stages, examination, finding, &left);
    stages_spend(stages, SPENT_ORACLE, &since);
    bool ran = started && stages->target->family->finish(executable->code, &executable->run, problem);
    if (wrong || !wants_machine || (started && !ran))
        return wrong ? EXAMINED_WRONG : wants_machine ? EXAMINED_PROBLEM : EXAMINED_RIGHT;
    for (uint32_t input = 0; inputs->batch.launches && input < inputs->batch.count; input++)
        endings[input] = stages_can_run(stages, inputs, input) ? endings[input] : ENDED_NOT_RUN;
    /* An early start could not know how long the kernel takes, as opposed to the reference. */
    if ((!ran || memchr(executable->evaluation.outcome.endings, ENDED_HANG, inputs->batch.count)) &&
        !executable_run(executable, inputs, endings, stages_seconds_for(stages, left.steps),
                        examination.nanoseconds, problem))
        return EXAMINED_PROBLEM;
    excuse_waiting(stages, inputs, &executable->evaluation.outcome);
    note_limits(stages, report_stage_subjects[STAGE_CODEGEN], inputs, &executable->evaluation);
    enum examined examined =
        find(stages, finding, STAGE_CODEGEN, &executable->evaluation, examination.like)
            ? EXAMINED_WRONG
            : examine_second_way(stages, inputs, endings, stages_seconds_for(stages, left.steps), examination,
                                 finding, problem);
    stages_spend(stages, SPENT_RUN, &since);
    return examined;
}
