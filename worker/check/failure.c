/* From a difference to a verdict: is it real, how small can it get, and which stage is the first to blame? */
#include "worker/check/check.h"
#include "worker/check/report.h"
#include "worker/check/shrink.h"
#include "worker/oracle/program.h"

enum { LAYOUTS_TRIED = 12, WAYS_FOR_BLAME = 16, LONG_RUN = 1 << 20 };

bool check_give_up(struct check *check, const struct problem *problem) {
    report_verdict(check->result, problem->verdict, problem->message);
    return false;
}

/* Where its objects lie is not the reference's to say, so such a result cannot be held against anything. */
static bool depends_on_addresses(struct stages *stages, const struct inputs *one) {
    const struct evaluation *usual = stages_run_reference(stages, one, 0);
    uint64_t digest = compare_digest(one, usual, 0);
    uint32_t layouts = usual->most_steps > LONG_RUN ? 2 : LAYOUTS_TRIED;
    for (uint32_t layout = 1; oracle_facts(stages->reference)->sees_addresses && layout <= layouts; layout++)
        if (compare_digest(one, stages_run_reference(stages, one, layout), 0) != digest)
            return true;
    return false;
}

/* Where buffers lie is the caller's choice, so a kernel must be right with them where the oracle put them.
 * That holds if the reference has no objects of its own. */
static bool shares_addresses(const struct stages *stages, enum stage stage) {
    if (stage != STAGE_KERNEL)
        return false;
    const struct program *reference = oracle_program(stages->reference),
                         *kernel = oracle_program(stages->oracles[stage]);
    bool shares = !reference->statics->len && !reference->facts.has_undef && !reference->is_kernel;
    for (int i = 0; i < stages->interface->signature.buffer_count; i++)
        shares &= reference->buffer_aligns[i] == kernel->buffer_aligns[i] &&
                  !reference->buffer_is_narrow[i] && !kernel->buffer_is_narrow[i];
    return shares;
}

bool check_fail(struct check *check, const struct finding *finding) {
    struct stages *stages = &check->stages;
    struct finding first = *finding, last;
    struct problem problem;
    struct inputs *best = check->smallest =
        arena_adopt(check->job->arena, inputs_new(stages->interface, 1), (GDestroyNotify)inputs_free);
    double spent[SPENT_COUNT];
    int64_t since = g_get_monotonic_time();
    memcpy(spent, stages->spent_ms, sizeof spent);
    inputs_extract(best, first.comparison.inputs, first.input);
    report_finding(check->result, &first);
    uint64_t steps = MAX(first.comparison.expected->most_steps, first.comparison.actual->most_steps);
    bool own_fault = first.comparison.actual == first.comparison.expected;
    /* A smaller input that runs far longer is no improvement. */
    stages->step_limit = MIN(4 * steps + LONG_RUN / 16, (uint64_t)check->job->limits->steps);
    stages->limit.verdict = VERDICT_ERROR;
    bool by_address = !own_fault && depends_on_addresses(stages, best);
    if (by_address && !shares_addresses(stages, first.stage)) {
        report_verdict(check->result, VERDICT_INCONCLUSIVE,
                       "the reference's result depends on where its objects lie in memory");
        return false;
    }
    job_keep_result(check->job, check->result);
    /* Each further try of machine code that hangs would cost its whole allowance, so only the IR is asked. */
    struct executable *executable = stages->executable;
    if (first.stage == STAGE_CODEGEN && first.difference.reason == REASON_HANG)
        stages->executable = NULL;
    else
        shrink(stages, best, &first);
    const struct evaluation *expected = stages_run_reference(stages, best, 0);
    struct examination thorough = {.ways = steps > LONG_RUN ? ORACLE_WAYS : WAYS_FOR_BLAME};
    if (stages_examine(stages, best, expected, thorough, &last, &problem) == EXAMINED_WRONG)
        report_finding_with(check->result, &last, "",
                            by_address ? ", with the buffers at the addresses that the oracle gave them"
                                       : "");
    stages->executable = executable;
    memcpy(stages->spent_ms, spent, sizeof spent);
    stages_spend(stages, SPENT_SHRINK, &since);
    return false;
}
