#include "server/forge/status.h"

#include <inttypes.h>
#include <string.h>

/* A cancelled job counts as an error: nothing was shown about it. */
static enum verdict verdict_of(const struct run_result *result) {
    enum verdict verdict = VERDICT_ERROR;
    if (result->verdict)
        verdict_from_name(result->verdict, &verdict);
    return verdict;
}

static const char *place_of(struct arena *arena, const struct run_result *result) {
    return arena_printf(arena, "%s on %s", result->name ? result->name : "a job", result->target);
}

void status_judge(const struct hook *hook, const GArray *results, struct arena *arena, struct run *run) {
    const struct run_result *worst = NULL, *slowest = NULL;
    unsigned passed = 0, slower = 0;
    for (guint i = 0; i < results->len; i++) {
        const struct run_result *result = &g_array_index(results, struct run_result, i);
        passed += verdict_of(result) == VERDICT_PASS;
        slower += result->slowdown > 0;
        if (!worst || verdict_of(result) < verdict_of(worst))
            worst = result;
        if (result->slowdown > (slowest ? slowest->slowdown : 0))
            slowest = result;
    }
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "%u of %u passed", passed, results->len);
    if (slowest)
        g_string_append_printf(text, ", %u slower", slower);
    enum verdict verdict = worst ? verdict_of(worst) : VERDICT_ERROR;
    if (worst && verdict != VERDICT_PASS)
        g_string_append_printf(text, "; %s: %s%s%s", place_of(arena, worst),
                               worst->verdict ? worst->verdict : "cancelled", worst->message ? ": " : "",
                               worst->message ? worst->message : "");
    else if (slowest)
        g_string_append_printf(text, "; %s takes %.2fx as long", place_of(arena, slowest), slowest->slowdown);
    run->description = arena_printf(arena, "%s", text->str);
    if (verdict <= VERDICT_FAIL || (slowest && hook->fail_on_slowdown))
        run->state = RUN_FAILURE;
    else
        run->state = verdict == VERDICT_PASS ? RUN_SUCCESS : RUN_ERROR;
}

/* One line of at most `most` characters. GitHub refuses those that take four bytes. */
static char *fit_description(const char *description, long most) {
    g_autofree char *valid = g_utf8_make_valid(description, -1);
    long length = g_utf8_strlen(valid, -1), kept = length > most ? most - 1 : length;
    GString *line = g_string_new("");
    for (const char *next = valid; kept > 0; kept--, next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        g_string_append_unichar(line, character > 0xffff             ? 0xfffd
                                      : g_unichar_iscntrl(character) ? ' '
                                                                     : character);
    }
    g_string_append(line, length > most ? "…" : "");
    return g_string_free(line, FALSE);
}

bool status_post(struct client *client, const char *public_url, const struct run *run) {
    const struct forge *forge = client->hook->forge;
    g_autofree char *route = client_route(client, "/statuses/$commit", "$commit", run->commit, NULL),
                    *repository = g_uri_escape_string(run->repository, "/", FALSE),
                    *page =
                        g_strconcat(public_url, "/commits/", run->commit, "?repository=", repository, NULL),
                    *description = fit_description(run->description, forge->description_characters);
    g_autoptr(cJSON) status = cJSON_CreateObject();
    cJSON_AddStringToObject(status, "state", forge->state_names[run->state]);
    cJSON_AddStringToObject(status, "context", "assay");
    cJSON_AddStringToObject(status, "description", description);
    cJSON_AddStringToObject(status, "target_url", page);
    if (forge->fork_ref) {
        g_autofree char *number = g_strdup_printf("%" PRId64, run->pull_request),
                        *fork_ref = client_route(client, forge->fork_ref, "$number", number, NULL);
        cJSON_AddStringToObject(status, "ref", run->base_branch ? fork_ref : run->branch);
    }
    return client_post(client, route, status, run->state == RUN_PENDING ? forge->repeated_status : NULL);
}
