/* A job's results, as the commands read them. */
#include "server/cli/client/client.h"

void task_settle(struct task *task, enum verdict verdict, const char *message) {
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "verdict", verdict_names[verdict]);
    cJSON_AddStringToObject(result, "message", valid);
    task->job = cJSON_CreateObject();
    cJSON_AddStringToObject(task->job, "name", task->name);
    cJSON_AddStringToObject(task->job, "verdict", verdict_names[verdict]);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(task->job, "results"), result);
}

enum verdict result_verdict(const cJSON *result) {
    enum verdict verdict = VERDICT_ERROR;
    verdict_from_name(json_member_text(result, "verdict"), &verdict);
    return verdict;
}

int result_llvm(const cJSON *result) {
    return (int)g_ascii_strtoull(json_member_text(result, "llvm") ?: "", NULL, 10);
}

bool job_compares_versions(const cJSON *job) {
    const cJSON *results = json_member(job, "results"), *result = NULL;
    cJSON_ArrayForEach (result, results)
        if (result_llvm(result) != result_llvm(results->child))
            return true;
    return false;
}

char *result_blame(const cJSON *result) {
    const char *pass = json_member_text(result, "pass");
    return g_strdup_printf("stage %s, reason %s%s%s", json_member_text(result, "stage") ?: "",
                           json_member_text(result, "reason") ?: "", pass ? ", in " : "", pass ?: "");
}
