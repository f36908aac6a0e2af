/* Generated inputs: how many to try, and whether they add up to a pass. */
#include "worker/check/check.h"
#include "worker/check/report.h"
#include "worker/front/generated.h"

#include <inttypes.h>

enum {
    USUAL_TRIALS = 65536,
    FEWEST_WITH_BUFFERS = 1024,
    ENOUGH = 256,         /* distinct inputs with compared bits */
    EXHAUSTIVE = 1 << 20, /* a space this small is covered without being asked */
    FIRST_BATCH = 256,    /* most faults show at once */
    INPUTS_TRIED_EVERY_WAY = 2048,
    WORK_PER_BYTE = 2,
    ENOUGH_TERMS = 1 << 24, /* in all the inputs of code whose course does not depend on them */
    FEWEST_LONG_INPUTS = 2,
};

/* The oracle's effort after which default trials stop, if there is evidence enough: it does some
 * 4 billion units a second. Counting work, not time, keeps a seed's inputs the same everywhere. */
#define WORK_WITH_BUFFERS (UINT64_C(1) << 27)
#define WORK_AT_MOST (UINT64_C(1) << 33)
#define WORK_FOR_EVIDENCE (4 * WORK_AT_MOST)

static void note_skipped(struct tally *tally, const struct inputs *inputs, const struct evaluation *expected,
                         uint32_t input) {
    g_autofree char *ending = expected->outcome.endings[input] == ENDED_NORMALLY
                                  ? g_strdup("leaves its whole result poison or unspecified")
                                  : report_ending(expected, input);
    g_autofree char *arguments = report_scalars(inputs, input);
    tally->first_skipped = g_strdup_printf("the reference %s%s%s", ending, *arguments ? "," : "", arguments);
}

static void add_to_tally(struct check *check, const struct comparison *comparison) {
    struct tally *tally = &check->tally;
    const struct inputs *inputs = comparison->inputs;
    const uint8_t *endings = comparison->expected->outcome.endings;
    const uint32_t count = inputs->batch.count;
    bool inexact = comparison->tolerance->given || oracle_facts(check->stages.reference)->freedoms;
    uint8_t compared[BATCH_MOST_INPUTS];
    uint32_t with_bits = 0, normal = 0, in_doubt = 0, left_out = 0;
    compare_find_evidence(comparison, oracle_facts(check->stages.reference)->freedoms, compared);
    for (uint32_t input = 0; input < count; input++) {
        with_bits += compared[input];
        normal += endings[input] == ENDED_NORMALLY;
        in_doubt += (endings[input] == ENDED_IN_DOUBT) | (endings[input] == ENDED_UNTOLD);
        left_out += (endings[input] == ENDED_NOT_RUN) | (endings[input] == ENDED_AT_LIMIT);
    }
    tally->run += count - left_out;
    tally->compared += with_bits;
    tally->in_doubt += in_doubt;
    tally->left_out += left_out;
    tally->undefined += count - normal - in_doubt - left_out;
    tally->instructions += comparison->expected->instructions;
    if (with_bits < count && !tally->first_skipped)
        note_skipped(tally, inputs, comparison->expected, (uint8_t *)memchr(compared, 0, count) - compared);
    for (uint32_t input = 0; input < count && g_hash_table_size(tally->distinct) < ENOUGH; input++)
        if (compared[input])
            g_hash_table_add(tally->distinct, GSIZE_TO_POINTER(inputs_hash(inputs, input)));
    for (uint32_t input = 0; inexact && input < count && tally->zeros[ZEROS_WOULD_FAIL] < ENOUGH; input++)
        if (compared[input])
            tally->zeros[compare_zeros(comparison, input)]++;
    check->stages.work +=
        WORK_PER_BYTE * sizeof(uint64_t) * inputs->interface->signature.inputs.words * count;
    for (int i = 0; i < inputs->interface->signature.buffer_count; i++)
        for (uint32_t input = 0; input < count; input++)
            check->stages.work += WORK_PER_BYTE * (uint64_t)inputs->batch.buffers[i].sizes[input];
}

bool check_batch(struct check *check, const struct inputs *inputs, struct examination examination) {
    struct finding finding;
    struct problem problem;
    const struct evaluation *expected = stages_run_reference(&check->stages, inputs, 0);
    check->expected = expected;
    add_to_tally(check, &(struct comparison){inputs, &check->job->request->tolerance, expected, NULL});
    enum examined examined =
        stages_examine(&check->stages, inputs, expected, examination, &finding, &problem);
    if (examined == EXAMINED_PROBLEM)
        return check_give_up(check, &problem);
    return examined == EXAMINED_RIGHT || check_fail(check, &finding);
}

/* 0 unless every function is Assay's own, and takes the same course on every input. */
static uint64_t fixed_terms(const struct stages *stages) {
    const struct generated *kernel = stages->interface->generated[0],
                           *reference = stages->interface->generated[stages->separate_reference];
    return kernel && reference ? MIN(kernel->fixed_terms, reference->fixed_terms) : 0;
}

static uint64_t evidence_needed(const struct check *check) {
    const struct request *request = check->job->request;
    uint64_t terms = fixed_terms(&check->stages);
    if (request->trials < 0 && terms)
        return CLAMP((ENOUGH_TERMS + terms - 1) / terms, FEWEST_LONG_INPUTS, ENOUGH);
    if (request->trials < 0 || request->trials >= ENOUGH)
        return ENOUGH;
    return MAX((request->trials + 1) / 2, 1);
}

static bool has_no_outputs(const struct check *check) {
    const struct signature *signature = &check->stages.interface->signature;
    return !signature->returns.count && !signature->buffer_count;
}

/* How many more inputs to draw. Past what was asked, only as many as evidence still needs. */
static uint64_t trials_wanted(const struct check *check, uint64_t drawn) {
    const struct request *request = check->job->request;
    uint64_t work = check->stages.work, needed = evidence_needed(check),
             distinct = g_hash_table_size(check->tally.distinct);
    bool limited = check->stages.limit.verdict != VERDICT_PASS;
    if (request->trials >= 0 && drawn < (uint64_t)request->trials && !limited)
        return request->trials - drawn;
    if (request->trials == 0 || drawn >= USUAL_TRIALS ||
        (limited && work > check->stages.work_at_limit + 4 * WORK_WITH_BUFFERS))
        return 0;
    if (distinct < needed && !has_no_outputs(check) && work < WORK_FOR_EVIDENCE)
        return request->trials < 0 ? USUAL_TRIALS - drawn
                                   : MIN(MAX(needed - distinct, drawn / 4), USUAL_TRIALS - drawn);
    uint64_t with_buffers = check->generator->unswept ? 4 * WORK_WITH_BUFFERS : WORK_WITH_BUFFERS;
    bool enough = work > WORK_AT_MOST / 4 || (check->stages.interface->has_pointers &&
                                              drawn >= FEWEST_WITH_BUFFERS && work > with_buffers);
    return request->trials >= 0 || enough ? 0 : USUAL_TRIALS - drawn;
}

static bool conclude(struct check *check, bool covered) {
    const struct tally *tally = &check->tally;
    uint64_t needed = evidence_needed(check), distinct = g_hash_table_size(tally->distinct);
    struct problem problem;
    covered &= !tally->in_doubt && !tally->left_out;
    if (check->stages.limit.verdict != VERDICT_PASS)
        return check_give_up(check, &check->stages.limit);
    if (!covered && distinct < needed && check->stages.work >= WORK_FOR_EVIDENCE &&
        tally->compared * 2 > tally->run) {
        problem_set(&problem, VERDICT_ERROR,
                    "the limit on the oracle's effort allows only %" PRIu64 " of the %" PRIu64
                    " inputs that a pass needs; ask for smaller inputs in `args`, or for fewer in `trials`",
                    distinct, needed);
        return check_give_up(check, &problem);
    }
    if (distinct < (covered ? 1 : needed)) {
        bool silent = has_no_outputs(check) && tally->run > tally->undefined + tally->in_doubt;
        check->proof_would_do = distinct || silent;
        problem_set(&problem, VERDICT_INCONCLUSIVE,
                    "only %" PRIu64 " distinct inputs of %" PRIu64 " had anything to compare%s%s", distinct,
                    tally->run, silent || tally->first_skipped ? ": " : "",
                    silent                 ? "the function has no outputs"
                    : tally->first_skipped ? tally->first_skipped
                                           : "");
        return check_give_up(check, &problem);
    }
    if (tally->zeros[ZEROS_WOULD_FAIL] < MIN(needed, tally->zeros[ZEROS_WOULD_PASS]) &&
        tally->zeros[ZEROS_WOULD_FAIL] * 8 < tally->zeros[ZEROS_WOULD_PASS]) {
        problem_set(&problem, VERDICT_INCONCLUSIVE,
                    "the tolerance is so wide that zeros would meet it on %" PRIu64 " of %" PRIu64 " inputs",
                    tally->zeros[ZEROS_WOULD_PASS],
                    tally->zeros[ZEROS_WOULD_PASS] + tally->zeros[ZEROS_WOULD_FAIL]);
        return check_give_up(check, &problem);
    }
    check->proof_would_do = true;
    report_verdict(check->result, VERDICT_PASS, NULL);
    cJSON_AddStringToObject(check->result, "evidence",
                            covered && !check->stages.interface->sizes_assumed ? "exhaustive" : "sampled");
    return true;
}

/* Every input in turn. A space too dear for default trials is left to sampling; false sets no verdict then.
 */
static bool run_all(struct check *check, struct inputs *inputs, bool *covered) {
    struct problem problem;
    for (uint64_t drawn = 0; !check->generator->enumerated; drawn += inputs->batch.count) {
        bool dear = check->job->request->trials < 0 && check->stages.work > 2 * WORK_AT_MOST;
        if (dear || check->stages.limit.verdict != VERDICT_PASS) {
            check->stages.work = 0;
            return true;
        }
        int64_t since = g_get_monotonic_time();
        if (!enumerate(check->generator, inputs, drawn ? BATCH_MOST_INPUTS : FIRST_BATCH, &problem))
            return check_give_up(check, &problem);
        stages_spend(&check->stages, SPENT_INPUTS, &since);
        uint32_t ways = drawn < FIRST_BATCH                  ? 4 * ORACLE_WAYS
                        : stages_choose_bits(&check->stages) ? ORACLE_WAYS
                                                             : 2;
        if (!check_batch(check, inputs, (struct examination){ways, .overlap = drawn > 0}))
            return false;
    }
    *covered = true;
    return true;
}

static bool run_samples(struct check *check, struct inputs *inputs, uint64_t most) {
    struct problem problem;
    for (uint64_t drawn = 0, wanted = 0; drawn < most && (wanted = trials_wanted(check, drawn));
         drawn += inputs->batch.count) {
        int64_t since = g_get_monotonic_time();
        if (!generate_random(check->generator, inputs, MIN(wanted, drawn ? BATCH_MOST_INPUTS : FIRST_BATCH),
                             &problem))
            return check_give_up(check, &problem);
        stages_spend(&check->stages, SPENT_INPUTS, &since);
        bool every_way =
            drawn < (stages_choose_bits(&check->stages) ? INPUTS_TRIED_EVERY_WAY : FIRST_BATCH) &&
            check->stages.work < WORK_WITH_BUFFERS;
        if (!check_batch(check, inputs,
                         (struct examination){every_way ? ORACLE_WAYS : 0, .overlap = drawn > 0}))
            return false;
    }
    return true;
}

/* With so few inputs, their styles cannot be left to chance. On every other one a misplaced term shows: its
 * integers are uniform, and its floats sum exactly. The rest have the edge values. */
static bool draw_long_inputs(struct check *check, struct inputs *inputs, uint64_t drawn,
                             struct problem *problem) {
    static const enum style styles[][2] = {{STYLE_UNIFORM, STYLE_SMALL}, {STYLE_MIXED, STYLE_MODERATE}};
    g_autoptr(inputs_t) one = inputs_new(inputs->interface, 1);
    int64_t since = g_get_monotonic_time();
    one->batch.count = 1;
    inputs->batch.variant = check->generator->batches++;
    if (!inputs_size_buffers(inputs, problem))
        return false;
    for (uint32_t input = 0; input < inputs->batch.count; input++) {
        const enum style *style = styles[(drawn + input) % G_N_ELEMENTS(styles)];
        if (!generate_buffers(check->generator, one, style[0], style[1], problem))
            return false;
        for (int i = 0; i < inputs->interface->signature.buffer_count; i++)
            memcpy(batch_row(&inputs->batch, i, input), batch_row(&one->batch, i, 0),
                   one->batch.buffers[i].sizes[0]);
    }
    stages_spend(&check->stages, SPENT_INPUTS, &since);
    return true;
}

/* The oracle runs a few inputs side by side for the price of one. */
static bool run_long_inputs(struct check *check, struct inputs *inputs) {
    enum { SIDE_BY_SIDE = 8, MOST_BYTES = 256 << 20 };
    uint64_t needed = evidence_needed(check),
             bytes = interface_total_bytes(inputs->interface, &inputs->batch, 0);
    struct problem problem;
    inputs->batch.count = CLAMP(MOST_BYTES / (bytes + 1), 1, MIN(needed, SIDE_BY_SIDE));
    for (uint64_t drawn = 0; drawn < 2 * needed && check->stages.limit.verdict == VERDICT_PASS &&
                             (drawn < needed || g_hash_table_size(check->tally.distinct) < needed);
         drawn += inputs->batch.count) {
        if (!draw_long_inputs(check, inputs, drawn, &problem))
            return check_give_up(check, &problem);
        if (!check_batch(check, inputs, (struct examination){0}))
            return false;
        check->long_inputs = drawn % 2 ? NULL : inputs;
    }
    if (!conclude(check, false))
        return false;
    cJSON_AddStringToObject(check->result, "message",
                            arena_printf(check->job->arena,
                                         "%u inputs stand for the usual %d: each has %" PRIu64
                                         " terms, and no branch or address depends on their values",
                                         g_hash_table_size(check->tally.distinct), ENOUGH,
                                         fixed_terms(&check->stages)));
    return true;
}

static bool has_garbage(const struct interface *interface) {
    for (int i = 0; i < interface->signature.buffer_count; i++)
        if (interface->plans[i].contents == CONTENTS_GARBAGE)
            return true;
    return false;
}

bool check_trials(struct check *check) {
    const struct request *request = check->job->request;
    const struct interface *interface = check->stages.interface;
    g_autoptr(inputs_t) inputs = inputs_new(interface, inputs_capacity(interface));
    uint64_t affordable = request->trials < 0 ? EXHAUSTIVE : (uint64_t)request->trials;
    uint64_t space = enumeration_size(check->generator, affordable);
    bool covered = false;
    if (request->trials < 0 && space > affordable && evidence_needed(check) < ENOUGH)
        return run_long_inputs(
            check, arena_adopt(check->job->arena, g_steal_pointer(&inputs), (GDestroyNotify)inputs_free));
    if (space <= affordable && !run_all(check, inputs, &covered))
        return false;
    /* In a tiny space, an output that is never written could match its garbage by luck. */
    uint64_t samples = !covered ? UINT64_MAX : space < ENOUGH && has_garbage(interface) ? FIRST_BATCH : 0;
    return run_samples(check, inputs, samples) && (request->trials >= 0 || check_thresholds(check)) &&
           conclude(check, covered);
}

void check_report_spent(const struct check *check) {
    static const char *const names[SPENT_COUNT] = {"compile", "inputs", "oracle", "run",
                                                   "shrink",  "timing", "proof"};
    cJSON_DeleteItemFromObjectCaseSensitive(check->result, "spent_ms");
    cJSON *spent = cJSON_AddObjectToObject(check->result, "spent_ms");
    for (enum spent what = 0; what < SPENT_COUNT; what++)
        if (what <= SPENT_RUN || check->stages.spent_ms[what] > 0)
            cJSON_AddNumberToObject(spent, names[what], round(check->stages.spent_ms[what] * 1000) / 1000);
}
