#include "worker/reduce/reduce.h"

#include "common/json.h"
#include "worker/reduce/reproducer.h"
#include "worker/reduce/search.h"

#include <inttypes.h>
#include <string.h>

static const char *const reasons_not_to[STAGE_COUNT] = {
    [STAGE_KERNEL] =
        "the fault is in the kernel as submitted, not in LLVM; nearly any cut would make it wrong "
        "in a new way, so a smaller kernel would not show the same fault",
    [STAGE_LOWERING] =
        "the fault is in Assay's own lowering, so opt and llc cannot show it; please report it "
        "to Assay, with the request",
};

static bool hand_over(const struct reduction *reduction, const cJSON *result, const struct limits *limits,
                      GPtrArray *artifacts, cJSON *summary, struct problem *problem) {
    const struct attempt *smallest = reduction->smallest;
    g_autofree char *module = reproducer_module(smallest),
                    *command = reproducer_command(smallest, "reduced.ll"),
                    *report = reproducer_report(smallest, json_member_text(result, "pass"));
    if (MAX(strlen(module), strlen(report)) > (size_t)limits->artifact_bytes)
        return problem_set(problem, VERDICT_ERROR,
                           "the report is over the limit artifact_bytes (%" PRId64 ")",
                           limits->artifact_bytes);
    artifacts_add_text(artifacts, "reduced.ll", module);
    artifacts_add_text(artifacts, "report.md", report);
    cJSON_AddNumberToObject(summary, "instructions_before", reduction->instructions_before);
    cJSON_AddNumberToObject(summary, "instructions", attempt_instructions(smallest));
    cJSON_AddStringToObject(summary, "command", command);
    cJSON_AddBoolToObject(summary, "finished", reduction->finished);
    cJSON_AddStringToObject(summary, "signature", json_member_text(smallest->facts, "signature"));
    return true;
}

static bool is_reducible(const cJSON *result, struct problem *problem) {
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (result_says(result, "stage", stage_names[stage]))
            return !reasons_not_to[stage] || problem_set(problem, VERDICT_ERROR, "%s", reasons_not_to[stage]);
    return problem_set(problem, VERDICT_ERROR, "the failure has no stage");
}

static void reduce_failure(struct task *task, const struct request *request, const char *target,
                           cJSON *result, struct answer *answer, int64_t deadline) {
    struct problem problem;
    struct reduction reduction = {0};
    cJSON *summary = cJSON_CreateObject();
    if (!is_reducible(result, &problem) ||
        !search_smallest(task, request, target, result, deadline, &reduction, &problem) ||
        !hand_over(&reduction, result, &task->order.limits, answer->artifacts, summary, &problem))
        cJSON_AddStringToObject(summary, "message", problem.message);
    attempt_free(reduction.smallest);
    json_set(result, "reduction", summary);
    g_autofree char *printed = json_print(result), *text = g_utf8_make_valid(printed, -1);
    /* The server would refuse a longer one, verdict and all. */
    if (strlen(text) <= (size_t)task->order.limits.result_bytes) {
        g_free(answer->result);
        answer->result = g_steal_pointer(&text);
    }
}

static cJSON *failure_of(const struct answer *answer) {
    g_autoptr(cJSON) result = result_parse(answer->result);
    return result_says(result, "verdict", verdict_names[VERDICT_FAIL]) ? g_steal_pointer(&result) : NULL;
}

void reduce_failures(struct task *task, const struct request *request, struct answer *answers) {
    int left = 0;
    for (int i = 0; i < request->target_count; i++) {
        g_autoptr(cJSON) failure = failure_of(&answers[i]);
        left += failure != NULL;
    }
    for (int i = 0; left && i < request->target_count && !task->cancelled; i++) {
        g_autoptr(cJSON) failure = failure_of(&answers[i]);
        int64_t now = g_get_monotonic_time();
        if (failure)
            reduce_failure(task, request, request->targets[i], failure, &answers[i],
                           now + (task->deadline - now) / left--);
    }
}
