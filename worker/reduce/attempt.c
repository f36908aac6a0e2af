#include "worker/reduce/attempt.h"

#include "common/json.h"
#include "worker/reduce/candidate.h"

#include <string.h>

cJSON *result_parse(const char *text) {
    struct json_error error;
    return text ? json_parse(text, strlen(text), (size_t)default_limits.result_bytes / 32, &error) : NULL;
}

bool result_says(const cJSON *result, const char *field, const char *text) {
    return g_strcmp0(json_member_text(result, field), text) == 0;
}

struct attempt *attempt_run(const struct bench *bench, cJSON *request, struct errand terms) {
    json_set(request, "targets", cJSON_CreateStringArray(&bench->target, 1));
    json_set(request, "trials", cJSON_CreateNumber((double)bench->trials));
    json_set(request, "prove", cJSON_CreateFalse());
    if (terms.purpose != PURPOSE_RESTATE) /* the timing's sizes may decide what a kind generates */
        json_set(request, "timing", cJSON_CreateFalse());
    g_autofree char *text = json_print(request);
    terms.text = text;
    terms.length = strlen(text);
    terms.target = bench->target;
    terms.limits = &bench->limits;
    int64_t began = g_get_monotonic_time();
    g_auto(answer_t) answer = watch_errand(bench->task, &terms);
    struct attempt *attempt = g_new(struct attempt, 1);
    *attempt = (struct attempt){request, result_parse(answer.result),
                                result_parse(artifacts_find(answer.artifacts, CANDIDATE_FACTS, NULL)),
                                g_ptr_array_ref(answer.artifacts), g_get_monotonic_time() - began};
    return attempt;
}

void attempt_free(struct attempt *attempt) {
    if (!attempt)
        return;
    cJSON_Delete(attempt->request);
    cJSON_Delete(attempt->result);
    cJSON_Delete(attempt->facts);
    g_ptr_array_unref(attempt->artifacts);
    g_free(attempt);
}

int attempt_instructions(const struct attempt *attempt) {
    return json_member(attempt->facts, "instructions")->valueint;
}

bool attempt_needs_entry(const struct attempt *attempt) {
    if (!result_says(attempt->result, "stage", stage_names[STAGE_CODEGEN]))
        return false;
    if (result_says(attempt->result, "reason", reason_names[REASON_COMPILER_CRASH]))
        return artifacts_find(attempt->artifacts, "kernel.s", NULL);
    return g_str_has_prefix(json_member_text(attempt->result, "message"),
                            "the machine code, run with uniform");
}

/* The first line of the message, without the numbers that change from one kernel or process to the next. */
static char *crash_words(const cJSON *result) {
    const char *message = json_member_text(result, "message") ?: "";
    g_autoptr(GRegex) numbers = g_regex_new("0x[0-9a-f]+|[0-9]+", 0, 0, NULL);
    return g_regex_replace_literal(numbers, message, (gssize)strcspn(message, "\n"), 0, "", 0, NULL);
}

/* The process that sent them has read a stranger's IR. */
static bool is_whole(const struct attempt *attempt) {
    static const char *const texts[] = {"signature", "llvm", "pipeline", "options"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (!json_member_text(attempt->facts, texts[i]))
            return false;
    return json_member(attempt->facts, "instructions") && json_member_text(attempt->result, "message") &&
           json_member_text(json_member(attempt->request, "kernel"), "source");
}

bool attempt_fails_like(const struct attempt *attempt, const cJSON *failure) {
    static const char *const alike[] = {"verdict", "stage", "reason"};
    for (size_t i = 0; i < G_N_ELEMENTS(alike); i++)
        if (!result_says(attempt->result, alike[i], json_member_text(failure, alike[i])))
            return false;
    if (!result_says(failure, "reason", reason_names[REASON_COMPILER_CRASH]))
        return is_whole(attempt);
    g_autofree char *words = crash_words(attempt->result), *wanted = crash_words(failure);
    return is_whole(attempt) && g_strcmp0(words, wanted) == 0;
}
