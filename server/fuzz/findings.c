#include "server/fuzz/findings.h"

#include "common/arena.h"
#include "server/cli/folder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A seed gives any kernel again, so a common finding need not fill the disk. */
enum { MOST_SAVED_DUPLICATES = 100 };

/* Reductions may take this much time for each second of testing: the first for a kernel that may show
 * something new, the second for one that has all the operations of a known finding. */
static const double share_of_new = 1, share_of_likely_duplicates = 0.25;

struct finding {
    const char *title; /* what its duplicates have in common */
    const char *folder;
    char **operations; /* of its signature, or NULL */
    uint64_t kernels;
};

/* A failure that waits to be reduced. */
struct suspect {
    cJSON *request;
    struct finding *finding; /* NULL while it cannot be told from others, and then it is kept at */
    const char *path;
};

struct findings {
    struct arena *arena;
    const char *folder;
    void (*announce)(const char *line);
    GPtrArray *all;
    GHashTable *by_title;
    GPtrArray *waiting;   /* suspects, oldest first */
    GHashTable *reducing; /* suspects, by their request's name */
    uint64_t untold;      /* suspects without a finding */
    double testing_seconds, reducing_seconds;
};

struct findings *findings_new(const char *folder, void (*announce)(const char *line)) {
    struct arena *arena = arena_new();
    struct findings *findings = ARENA_NEW(arena, struct findings, 1);
    *findings = (struct findings){.arena = arena, .folder = folder ?: FINDINGS_FOLDER, .announce = announce};
    findings->all = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    findings->waiting = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    findings->by_title =
        arena_adopt(arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
    findings->reducing =
        arena_adopt(arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
    return findings;
}

void findings_free(struct findings *findings) {
    arena_free(findings->arena);
}

static const char *name_of(const cJSON *request) {
    return json_member_text(request, "name");
}

/* What a result shares with its duplicates, for g_free; NULL if only a reduction can tell. */
static char *title_of(const cJSON *result) {
    const cJSON *reduction = json_member(result, "reduction");
    if (result_verdict(result) != VERDICT_FAIL) {
        g_autoptr(GRegex) particulars = g_regex_new("(?s)\\n.*|[%@]?\\b\\d\\w*|`[^`]*`", 0, 0, NULL);
        g_autofree char *words = g_regex_replace_literal(
            particulars, json_member_text(result, "message") ?: "", -1, 0, "…", 0, NULL);
        return g_strdup_printf("%s: %s", verdict_names[result_verdict(result)], words);
    }
    g_autofree char *blame = result_blame(result);
    if (json_member(result, "pass"))
        return g_strconcat("fail: ", blame, NULL);
    const char *signature = json_member_text(reduction, "signature");
    return signature ? g_strconcat("fail: ", blame, ", with ", signature, NULL) : NULL;
}

static char *save_request(const char *path, const cJSON *request) {
    g_autofree char *text = json_print(request);
    return folder_write_file(path, text);
}

/* Gives the finding only if the kernel is its first. */
static char *file_under(struct findings *findings, const char *title, const cJSON *request,
                        const cJSON *result, struct finding **fresh) {
    struct arena *arena = findings->arena;
    struct finding *finding = g_hash_table_lookup(findings->by_title, title);
    *fresh = NULL;
    if (finding) {
        g_autofree char *path = g_strdup_printf("%s/duplicates/%s.json", finding->folder, name_of(request));
        return finding->kernels++ <= MOST_SAVED_DUPLICATES ? save_request(path, request) : NULL;
    }
    *fresh = finding = ARENA_NEW(arena, struct finding, 1);
    finding->title = arena_printf(arena, "%s", title);
    finding->folder = arena_adopt(arena, finding_folder(findings->folder, name_of(request), result), g_free);
    finding->kernels = 1;
    g_ptr_array_add(findings->all, finding);
    g_hash_table_insert(findings->by_title, (char *)finding->title, finding);
    findings->announce(arena_printf(arena, "%s: %s", finding->folder, title));
    return save_request(arena_printf(arena, "%s/request.json", finding->folder), request);
}

static char *note_kernel(struct findings *findings, const cJSON *request, const cJSON *result) {
    g_autofree char *title = title_of(result);
    struct finding *finding = NULL;
    char *error = title ? file_under(findings, title, request, result, &finding) : NULL;
    if (error || result_verdict(result) != VERDICT_FAIL || (title && !finding))
        return error;
    struct suspect *suspect = ARENA_NEW(findings->arena, struct suspect, 1);
    suspect->request =
        arena_adopt(findings->arena, cJSON_Duplicate(request, true), (GDestroyNotify)cJSON_Delete);
    suspect->finding = finding;
    g_ptr_array_add(findings->waiting, suspect);
    if (finding)
        return NULL;
    g_autofree char *unreduced = g_build_filename(findings->folder, "unreduced", NULL);
    g_autofree char *stem = finding_folder(unreduced, name_of(request), result);
    suspect->path = arena_printf(findings->arena, "%s.json", stem);
    findings->untold++;
    return save_request(suspect->path, request);
}

/* A suspect's file goes only once it is kept elsewhere. */
static char *identify(struct findings *findings, struct suspect *suspect, const cJSON *result) {
    g_autofree char *title = title_of(result), *unreduced = g_path_get_dirname(suspect->path);
    char *error = file_under(findings, title, suspect->request, result, &suspect->finding);
    if (error)
        return error;
    findings->untold--;
    remove(suspect->path);
    remove(unreduced); /* if it is empty */
    const char *signature = json_member_text(json_member(result, "reduction"), "signature");
    if (suspect->finding && signature)
        suspect->finding->operations =
            arena_adopt(findings->arena, g_strsplit(signature, " ", -1), (GDestroyNotify)g_strfreev);
    return NULL;
}

static char *note_reduction(struct findings *findings, struct client *client, struct suspect *suspect,
                            const cJSON *job, cJSON *result) {
    if (!result_is_reduced(result)) {
        const char *reason = json_member_text(json_member(result, "reduction"), "message");
        g_autofree char *line =
            g_strdup_printf("%s: not reduced: %s", suspect->path ?: suspect->finding->folder,
                            reason ?: json_member_text(result, "message") ?: "it passed this time");
        findings->announce(line);
        return NULL;
    }
    char *error = suspect->finding ? NULL : identify(findings, suspect, result);
    if (error || !suspect->finding)
        return error;
    return reduction_save(client, job, result, suspect->finding->folder);
}

char *findings_note(struct findings *findings, struct client *client, const struct task *task) {
    cJSON *result = cJSON_GetArrayItem(json_member(task->job, "results"), 0);
    bool is_reduction = json_member(task->request, "reduce");
    *(is_reduction ? &findings->reducing_seconds : &findings->testing_seconds) += task->seconds;
    if (is_reduction)
        return note_reduction(findings, client, g_hash_table_lookup(findings->reducing, task->name),
                              task->job, result);
    return result_verdict(result) == VERDICT_PASS ? NULL : note_kernel(findings, task->request, result);
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[strlen(word)]))
            return true;
    return false;
}

static bool is_likely_duplicate(const struct findings *findings, const struct suspect *suspect) {
    const char *source = json_member_text(json_member(suspect->request, "kernel"), "source");
    for (guint i = 0; !suspect->finding && i < findings->all->len; i++) {
        char **operation = ((const struct finding *)findings->all->pdata[i])->operations;
        while (operation && *operation && has_word(source, *operation))
            operation++;
        if (operation && !*operation)
            return true;
    }
    return false;
}

cJSON *findings_next_request(struct findings *findings, bool time_is_free) {
    guint chosen = 0;
    while (chosen < findings->waiting->len && is_likely_duplicate(findings, findings->waiting->pdata[chosen]))
        chosen++;
    bool may_be_new = chosen < findings->waiting->len;
    double share = may_be_new ? share_of_new : share_of_likely_duplicates;
    bool affordable = findings->reducing_seconds <= share * findings->testing_seconds;
    if (!findings->waiting->len || !(affordable || (may_be_new && time_is_free)))
        return NULL;
    struct suspect *suspect = g_ptr_array_steal_index(findings->waiting, may_be_new ? chosen : 0);
    g_hash_table_insert(findings->reducing, (char *)name_of(suspect->request), suspect);
    cJSON *request = cJSON_Duplicate(suspect->request, true);
    cJSON_AddTrueToObject(request, "reduce");
    return request;
}

void findings_append(GString *text, const struct findings *findings) {
    for (guint i = 0; i < findings->all->len; i++) {
        const struct finding *finding = findings->all->pdata[i];
        g_string_append_printf(text, "%6" PRIu64 "  %s: %s\n", finding->kernels, finding->folder,
                               finding->title);
    }
    if (findings->untold)
        g_string_append_printf(
            text, "%6" PRIu64 "  %s/unreduced: failures for `assay check --reduce` to tell apart\n",
            findings->untold, findings->folder);
}
