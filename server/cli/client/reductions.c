/* Brings a reduced failure from the service into a folder. */
#include "server/cli/client/client.h"
#include "server/cli/folder.h"

static const char *const files[] = {"reduced.ll", "report.md"};

bool result_is_reduced(const cJSON *result) {
    return cJSON_IsNumber(json_member(json_member(result, "reduction"), "instructions"));
}

/* The name's parts come from a service, which must not choose where files go. */
char *finding_folder(const char *findings, const char *name, const cJSON *result) {
    g_autofree char *own = g_strdup_printf("%.100s-%.100s-llvm%d", name,
                                           json_member_text(result, "target") ?: "", result_llvm(result));
    g_strcanon(own, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
    return g_build_filename(findings ?: FINDINGS_FOLDER, own, NULL);
}

char *reduction_save(struct client *client, const cJSON *job, cJSON *result, const char *folder) {
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autofree char *path = g_build_filename(folder, files[i], NULL);
        char *error =
            client_get_artifact(client, job, result, files[i], text) ?: folder_write_file(path, text->str);
        if (error)
            return error;
    }
    g_autofree char *shown = g_utf8_make_valid(folder, -1);
    json_set(json_member(result, "reduction"), "folder", cJSON_CreateString(shown));
    return NULL;
}

char *reductions_save(struct client *client, const cJSON *job, const char *findings) {
    cJSON *result = NULL;
    cJSON_ArrayForEach (result, json_member(job, "results")) {
        if (!result_is_reduced(result))
            continue;
        g_autofree char *folder = finding_folder(findings, json_member_text(job, "id") ?: "", result);
        char *error = reduction_save(client, job, result, folder);
        if (error)
            return error;
    }
    return NULL;
}

void reduction_append(GString *text, const cJSON *result) {
    const cJSON *reduction = json_member(result, "reduction");
    const char *folder = json_member_text(reduction, "folder"),
               *command = json_member_text(reduction, "command");
    if (reduction && !result_is_reduced(result))
        g_string_append_printf(text, "not reduced: %s\n", json_member_text(reduction, "message") ?: "");
    if (!result_is_reduced(result))
        return;
    g_string_append_printf(text, "reduced from %.0f instructions to %.0f%s\n",
                           cJSON_GetNumberValue(json_member(reduction, "instructions_before")),
                           cJSON_GetNumberValue(json_member(reduction, "instructions")),
                           cJSON_IsFalse(json_member(reduction, "finished")) ? ", until time ran out" : "");
    if (folder)
        g_string_append_printf(text, "see %s/%s and %s\n", folder, files[1], files[0]);
    if (command)
        g_string_append_printf(text, "it shows in: %s\n", command);
}
