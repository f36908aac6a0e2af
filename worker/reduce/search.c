#include "worker/reduce/search.h"

#include "common/json.h"
#include "worker/reduce/pass_names.h"
#include "worker/reduce/restate.h"
#include "worker/reduce/tool.h"

#include <math.h>

enum {
    MOST_TRIALS = 1024,
    STEPS_FOR_TRIALS = 1 << 20, /* of the oracle, for all of a candidate's generated inputs */
    FEWEST_STEPS = 1 << 16,     /* that one input of a candidate is allowed */
    SLOWDOWN = 10,              /* over the whole kernel, after which a candidate is given up */
    READ_AT_A_GLANCE = 12,      /* instructions: not worth the thorough steps */
    LEAST_PATIENCE = 2 * G_USEC_PER_SEC,
};

struct search {
    struct bench bench;
    const cJSON *failure;
    int64_t deadline, tool_deadline, patience;
    bool in_optimizer, crashed;
    bool one_suspect;         /* the pipeline is the guilty pass, or is empty */
    struct attempt *smallest; /* that fails alike */
    cJSON *latest;            /* the request of the last that did, with its counterexample as the case */
    GHashTable *verdicts;     /* by a candidate's hash: llvm-reduce asks again, and needs the same answer */
};

static cJSON *with_source(const cJSON *request, const char *source) {
    cJSON *copy = cJSON_Duplicate(request, true);
    json_set(json_member(copy, "kernel"), "source", cJSON_CreateString(source));
    return copy;
}

static void follow_counterexample(cJSON *request, const cJSON *result) {
    const cJSON *arguments = json_member(json_member(result, "counterexample"), "args");
    if (arguments)
        restate_set_case(request, arguments);
}

/* Takes the attempt. */
static void adopt(struct search *search, struct attempt *attempt) {
    attempt_free(search->smallest);
    search->smallest = attempt;
}

static void move_on_from(struct search *search, const struct attempt *attempt) {
    cJSON_Delete(search->latest);
    search->latest = cJSON_Duplicate(attempt->request, true);
    follow_counterexample(search->latest, attempt->result);
}

/* Takes the request. A thorough check also shrinks the input, and blames a pass. NULL unless it fails alike.
 */
static struct attempt *check(struct search *search, cJSON *request, bool thorough, int64_t deadline) {
    const char *pass = json_member_text(search->failure, "pass");
    bool quick = !thorough && search->one_suspect;
    enum purpose purpose = search->in_optimizer          ? PURPOSE_TRY_PASSES
                           : search->crashed || thorough ? PURPOSE_TRY_ALL
                                                         : PURPOSE_TRY_OBJECT;
    g_autoptr(attempt_t) attempt = attempt_run(
        &search->bench, request,
        (struct errand){.purpose = purpose, .deadline = deadline, .first_failure_will_do = quick});
    /* A fault that shows in the kernel alone makes the better reproducer, and is not traded for another. */
    bool alike =
        attempt_fails_like(attempt, search->failure) &&
        (quick || !pass || result_says(attempt->result, "pass", pass)) &&
        (!search->smallest || attempt_needs_entry(search->smallest) || !attempt_needs_entry(attempt));
    return alike ? g_steal_pointer(&attempt) : NULL;
}

/* Takes the request, and goes on from it if it fails alike as a plain llvm kernel. */
static bool start_from(struct search *search, cJSON *request) {
    g_autoptr(attempt_t) restated = attempt_run(
        &search->bench, request, (struct errand){.purpose = PURPOSE_RESTATE, .deadline = search->deadline});
    cJSON *plain = json_member(restated->result, "request");
    struct attempt *attempt =
        cJSON_IsObject(plain) ? check(search, cJSON_Duplicate(plain, true), true, search->deadline) : NULL;
    if (attempt) {
        move_on_from(search, attempt);
        adopt(search, attempt);
    }
    return attempt;
}

static bool narrow_to(struct search *search, const char *artifact, const char *passes) {
    const char *source = artifacts_find(search->smallest->artifacts, artifact, NULL);
    if (!source)
        return false;
    cJSON *request = with_source(search->latest, source);
    json_set(request, "passes", cJSON_CreateString(passes));
    return start_from(search, request);
}

/* Starts as late as the fault allows: at the back end's input, or at the guilty pass's. */
static bool narrow(struct search *search) {
    if (!search->in_optimizer)
        return result_says(search->latest, "passes", "") || narrow_to(search, "optimized.ll", "");
    const char *pass = json_member_text(search->failure, "pass");
    g_auto(GStrv) names = pass ? pass_names_guess(pass) : NULL;
    for (char **name = names; name && *name; name++)
        if (narrow_to(search, "before-pass.ll", *name))
            return true;
    return !pass;
}

/* A candidate may loop for ever, or be slow to compile; none needs much more than the whole kernel did. */
static void set_budgets(struct search *search) {
    const struct attempt *whole = search->smallest;
    double steps =
        cJSON_GetNumberValue(json_member(json_member(whole->result, "info"), "reference_instructions"));
    double inputs = cJSON_GetNumberValue(json_member(json_member(whole->result, "trials"), "run"));
    if (steps >= 1 && inputs >= 1) {
        search->bench.trials = (int64_t)fmin(STEPS_FOR_TRIALS * inputs / steps, MOST_TRIALS);
        search->bench.limits.steps =
            (int64_t)fmin(SLOWDOWN * steps + FEWEST_STEPS, (double)search->bench.limits.steps);
    }
    search->patience = MAX(SLOWDOWN * whole->took, LEAST_PATIENCE);
    search->tool_deadline = search->deadline - 2 * whole->took;
}

static bool is_interesting(const char *source, void *data) {
    struct search *search = data;
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, source, -1);
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(search->verdicts, hash, NULL, &known)) {
        g_free(hash);
        return known;
    }
    struct attempt *attempt = check(search, with_source(search->latest, source), false,
                                    MIN(g_get_monotonic_time() + search->patience, search->tool_deadline));
    bool alike = attempt;
    g_hash_table_insert(search->verdicts, hash, GINT_TO_POINTER(alike));
    if (alike)
        move_on_from(search, attempt);
    if (alike && attempt_instructions(attempt) <= attempt_instructions(search->smallest))
        adopt(search, attempt);
    else
        attempt_free(attempt);
    return alike;
}

/* llvm-reduce can crash on what it made itself, so it starts again for as long as it gets further. */
static bool run_tool(struct search *search, const char *program, bool thorough) {
    for (int before = INT_MAX; attempt_instructions(search->smallest) < before;) {
        before = attempt_instructions(search->smallest);
        move_on_from(search, search->smallest);
        g_autofree char *source = g_strdup(json_member_text(json_member(search->latest, "kernel"), "source"));
        if (tool_run(search->bench.task, &(struct tool_order){program, source, thorough,
                                                              search->tool_deadline, is_interesting, search}))
            return true;
    }
    return false;
}

static bool search_with(struct search *search, const struct request *request, const char *program,
                        struct reduction *reduction, struct problem *problem) {
    cJSON *first = cJSON_Duplicate(request->json, true);
    cJSON_DeleteItemFromObjectCaseSensitive(first, "cases");
    follow_counterexample(first, search->failure);
    if (!start_from(search, first))
        return problem_set(
            problem, VERDICT_ERROR, "%s",
            g_get_monotonic_time() >= search->deadline
                ? "the limit job_seconds left no time for it"
                : "the lowered IR does not fail alike as an llvm kernel that is launched once and "
                  "is its own reference");
    reduction->instructions_before = attempt_instructions(search->smallest);
    search->one_suspect = narrow(search);
    set_budgets(search);
    reduction->finished = run_tool(search, program, false);
    if (reduction->finished && attempt_instructions(search->smallest) > READ_AT_A_GLANCE)
        reduction->finished = run_tool(search, program, true);
    if (!g_hash_table_size(search->verdicts) && g_get_monotonic_time() < search->tool_deadline)
        return problem_set(problem, VERDICT_ERROR, "%s did not start, or could not read the IR", program);
    move_on_from(search, search->smallest);
    struct attempt *last = check(search, g_steal_pointer(&search->latest), true, search->deadline);
    if (last)
        adopt(search, last);
    reduction->smallest = g_steal_pointer(&search->smallest);
    return true;
}

bool search_smallest(struct task *task, const struct request *request, const char *target,
                     const cJSON *failure, int64_t deadline, struct reduction *reduction,
                     struct problem *problem) {
    g_autofree char *program = g_find_program_in_path(TOOL_NAME);
    if (!program)
        return problem_set(problem, VERDICT_ERROR, TOOL_NAME " is not installed where the worker runs");
    g_autoptr(GHashTable) verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool crashed = result_says(failure, "reason", reason_names[REASON_COMPILER_CRASH]);
    struct search search = {{task, target, task->order.limits, crashed ? 0 : MOST_TRIALS},
                            failure,
                            deadline,
                            .in_optimizer = result_says(failure, "stage", stage_names[STAGE_OPTIMIZER]),
                            .crashed = crashed,
                            .verdicts = verdicts};
    /* Lowered IR is longer than what was submitted. */
    search.bench.limits.source_bytes =
        MAX(search.bench.limits.source_bytes, search.bench.limits.artifact_bytes);
    bool found = search_with(&search, request, program, reduction, problem);
    attempt_free(search.smallest);
    cJSON_Delete(search.latest);
    return found;
}
