#include "server/manifest.h"

#include "schema/reader.h"

#include <fnmatch.h>
#include <string.h>

/* A few lines with globs can otherwise ask for any amount of memory. */
enum { MOST_MANIFEST_MIB = 256 };

static const char glob_marks[] = "*?[";

struct manifest {
    const struct tree *tree;
    const char *bare_name; /* NULL: a bare request is refused */
    const char *current;   /* the name of the job being read, for errors */
    GPtrArray *jobs;
    GHashTable *names, *sources, *listings;
    size_t bytes;
};

static bool is_glob(const char *path) {
    return strpbrk(path, glob_marks);
}

/* `**` stands for any number of folders. Only the latest one is ever retried, so time stays quadratic. */
static bool glob_matches(char **pattern, const char *path) {
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    char **part = parts, **retry_pattern = NULL, **retry_part = NULL;
    while (*part) {
        if (*pattern && strcmp(*pattern, "**") == 0) {
            retry_pattern = ++pattern;
            retry_part = part;
        } else if (*pattern && fnmatch(*pattern, *part, FNM_PERIOD) == 0) {
            pattern++;
            part++;
        } else if (retry_pattern && **retry_part != '.') {
            pattern = retry_pattern;
            part = ++retry_part;
        } else {
            return false;
        }
    }
    return !*pattern;
}

/* Gives the path in the form that a tree takes. */
static bool read_path(struct reader *reader, const cJSON *json, const char **path) {
    if (!read_text(reader, json, path))
        return false;
    if (strchr(*path, '\\'))
        return refuse(reader, "invalid_value", "write the path \"%s\" with / between folders", *path);
    g_auto(GStrv) parts = g_strsplit(*path, "/", -1);
    if (**path == '/' || g_strv_contains((const char *const *)parts, ".."))
        return refuse(reader, "invalid_value",
                      "the path \"%s\" must stay inside the folder, with no leading / and no ..", *path);
    *path = (char *)arena_adopt(reader->arena, g_canonicalize_filename(*path, "/"), g_free) + 1;
    return **path || refuse(reader, "invalid_value", "expected a file's path");
}

/* The path of the request's "kernel" or "reference"; NULL if it has none. */
static bool find_path(struct reader *reader, const cJSON *request, const char *role, const char **path) {
    const cJSON *spec = json_member(request, role), *json = json_member(spec, "path");
    size_t length = reader->path->len;
    *path = NULL;
    if (!json)
        return true;
    g_string_append_printf(reader->path, "/%s/path", role);
    if (json_member(spec, "source"))
        return refuse(reader, "invalid_value", "give \"path\" or \"source\", not both");
    if (!read_path(reader, json, path))
        return false;
    if (is_glob(*path) && strcmp(role, "kernel") != 0)
        return refuse(reader, "invalid_value", "only a kernel's path may be a glob");
    g_string_truncate(reader->path, length);
    return true;
}

const char *manifest_check_encoding(struct arena *arena, const char *text, size_t size) {
    const char *end = NULL;
    if (g_utf8_validate_len(text, size, &end))
        return NULL;
    size_t line = 1;
    for (; text < end; text++)
        line += *text == '\n';
    return arena_printf(arena, "the text is not UTF-8 in line %zu; save the file as UTF-8", line);
}

static bool check_source(struct reader *reader, const char *path, const char *text, size_t size) {
    static const char *const other_languages[] = {".c", ".cpp", ".hip", ".cl", ".cu", ".bc"};
    for (size_t i = 0; i < G_N_ELEMENTS(other_languages); i++)
        if (g_str_has_suffix(path, other_languages[i]))
            return refuse(reader, "invalid_value", "%s: a path names LLVM IR as text (.ll)", path);
    if (size > (size_t)reader->limits->source_bytes)
        return refuse_over_limit(reader, path, "source_bytes", reader->limits->source_bytes);
    const char *fault = manifest_check_encoding(reader->arena, text, size);
    return !fault || refuse(reader, "invalid_value", "%s: %s", path, fault);
}

/* The file's text, or NULL. */
static const char *load_source(struct reader *reader, struct manifest *manifest, const char *path) {
    char *text = g_hash_table_lookup(manifest->sources, path);
    if (text)
        return text;
    g_autofree char *error = NULL;
    g_autoptr(GBytes) bytes =
        manifest->tree->read(manifest->tree->context, path, reader->limits->source_bytes, &error);
    if (!bytes) {
        refuse(reader, "invalid_value", "cannot read %s: %s", path, error);
        return NULL;
    }
    size_t size = g_bytes_get_size(bytes);
    const char *data = size ? g_bytes_get_data(bytes, NULL) : "";
    if (!check_source(reader, path, data, size))
        return NULL;
    text = g_strndup(data, size);
    g_hash_table_insert(manifest->sources, g_strdup(path), text);
    return text;
}

static bool inline_source(struct reader *reader, struct manifest *manifest, cJSON *spec, const char *path) {
    const char *source = path ? load_source(reader, manifest, path) : NULL;
    if (source) {
        cJSON_DeleteItemFromObjectCaseSensitive(spec, "path");
        cJSON_AddStringToObject(spec, "source", source);
    }
    return source || !path;
}

static bool check_request(struct reader *reader, const char *text) {
    struct arena *scratch = arena_new();
    struct refusal refusal;
    bool sound = request_read(scratch, text, strlen(text), reader->limits, &refusal);
    if (!sound) {
        g_string_append(reader->path, refusal.path);
        refuse(reader, "invalid_value", "%s", refusal.message);
    }
    arena_free(scratch);
    return sound;
}

static bool add_job(struct reader *reader, struct manifest *manifest, const cJSON *json, const char *name,
                    const char *kernel_path, const char *reference_path) {
    manifest->current = name;
    if (!g_hash_table_add(manifest->names, (char *)name))
        return refuse(reader, "invalid_value",
                      "an earlier job has the same name; give each its own \"name\"");
    if (manifest->jobs->len >= reader->limits->queued_jobs)
        return refuse_over_limit(reader, "the number of jobs", "queued_jobs", reader->limits->queued_jobs);
    g_autoptr(cJSON) request = cJSON_Duplicate(json, true);
    json_set(request, "name", cJSON_CreateString(name));
    if (!inline_source(reader, manifest, json_member(request, "kernel"), kernel_path) ||
        !inline_source(reader, manifest, json_member(request, "reference"), reference_path))
        return false;
    struct manifest_job *job = ARENA_NEW(reader->arena, struct manifest_job, 1);
    *job = (struct manifest_job){name, arena_adopt(reader->arena, json_print(request), g_free),
                                 arena_adopt(reader->arena, g_strdup(kernel_path), g_free)};
    g_ptr_array_add(manifest->jobs, job);
    if ((manifest->bytes += strlen(job->request)) > (size_t)MOST_MANIFEST_MIB << 20)
        return refuse(reader, "limit_exceeded", "the jobs together are over a manifest's limit of %d MiB",
                      MOST_MANIFEST_MIB);
    return check_request(reader, job->request);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *tree_list_sorted(const struct tree *tree, const char *folder, char **error) {
    GPtrArray *files = tree->list(tree->context, folder, error);
    if (files)
        g_ptr_array_sort(files, compare_paths);
    return files;
}

/* The sorted files below the folder in which the glob starts, or NULL. */
static GPtrArray *list_candidates(struct reader *reader, struct manifest *manifest, const char *glob) {
    const char *slash = memrchr(glob, '/', strcspn(glob, glob_marks));
    char *folder = arena_printf(reader->arena, "%.*s", slash ? (int)(slash - glob) : 0, glob);
    GPtrArray *files = g_hash_table_lookup(manifest->listings, folder);
    if (files)
        return files;
    g_autofree char *error = NULL;
    if (!(files = tree_list_sorted(manifest->tree, folder, &error))) {
        refuse(reader, "invalid_value", "cannot list the files for %s: %s", glob, error);
        return NULL;
    }
    g_hash_table_insert(manifest->listings, folder, files);
    return files;
}

static const char *name_by_kernel(struct arena *arena, const cJSON *request, const char *path) {
    const char *function = json_member_text(json_member(request, "kernel"), "function");
    return function ? arena_printf(arena, "%s @%s", path, function + (*function == '@')) : path;
}

static bool add_glob_jobs(struct reader *reader, struct manifest *manifest, const cJSON *json,
                          const char *glob, const char *reference_path) {
    const char *given = json_member_text(json, "name");
    const GPtrArray *files = list_candidates(reader, manifest, glob);
    if (!files)
        return false;
    g_auto(GStrv) pattern = g_strsplit(glob, "/", -1);
    guint before = manifest->jobs->len;
    for (guint i = 0; i < files->len; i++) {
        if (!glob_matches(pattern, files->pdata[i]))
            continue;
        const char *shown = arena_adopt(reader->arena, g_utf8_make_valid(files->pdata[i], -1), g_free);
        const char *name = given ? arena_printf(reader->arena, "%s: %s", given, shown)
                                 : name_by_kernel(reader->arena, json, shown);
        if (!add_job(reader, manifest, json, name, files->pdata[i], reference_path))
            return false;
    }
    return manifest->jobs->len > before || refuse(reader, "invalid_value", "no file matches %s", glob);
}

static bool read_job(struct reader *reader, const cJSON *json, struct manifest *manifest,
                     const char *last_resort) {
    const cJSON *given = json_member(json, "name");
    const char *name = NULL, *kernel_path = NULL, *reference_path = NULL;
    manifest->current = NULL;
    if (!expect_object(reader, json) || (given && !read_child(reader, given, 0, read_text, &name)))
        return false;
    manifest->current = name;
    if (!find_path(reader, json, "kernel", &kernel_path) ||
        !find_path(reader, json, "reference", &reference_path))
        return false;
    if (kernel_path && is_glob(kernel_path))
        return add_glob_jobs(reader, manifest, json, kernel_path, reference_path);
    if (!name)
        name = kernel_path ? name_by_kernel(reader->arena, json, kernel_path) : last_resort;
    return add_job(reader, manifest, json, name, kernel_path, reference_path);
}

static bool read_listed_job(struct reader *reader, const cJSON *json, void *out) {
    /* The JSON Pointer ends in the job's index, which no glob before it can shift. */
    long index = strtol(strrchr(reader->path->str, '/') + 1, NULL, 10);
    return read_job(reader, json, out, arena_printf(reader->arena, "job %ld", index + 1));
}

static bool read_jobs(struct reader *reader, const cJSON *json, void *out) {
    bool sound =
        expect_array(reader, json, 1, INT_MAX) && read_children(reader, json, read_listed_job, out, 0);
    if (sound)
        ((struct manifest *)out)->current = NULL;
    return sound;
}

static bool read_manifest(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {{"jobs", read_jobs, 0, true}, {0}};
    struct manifest *manifest = out;
    if (manifest->bare_name && !json_member(json, "jobs"))
        return read_job(reader, json, manifest, arena_printf(reader->arena, "%s", manifest->bare_name));
    return read_fields(reader, json, fields, manifest);
}

GPtrArray *manifest_read_loosely(struct arena *arena, const char *text, size_t length, const char *name,
                                 const struct tree *tree, const struct limits *limits, char **error) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) listings =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    GPtrArray *jobs = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    struct manifest manifest = {tree, name, NULL, jobs, names, sources, listings, 0};
    struct refusal refusal;
    if (read_document(arena, text, length, limits, &refusal, read_manifest, &manifest))
        return jobs;
    GString *message = g_string_new(NULL);
    if (manifest.current && g_strcmp0(manifest.current, name) != 0)
        g_string_append_printf(message, "job \"%s\": ", manifest.current);
    g_string_append_printf(message, "%s%s%s", refusal.path, *refusal.path ? ": " : "", refusal.message);
    *error = g_utf8_make_valid(message->str, -1);
    g_string_free(message, TRUE);
    return NULL;
}

GPtrArray *manifest_read(struct arena *arena, const char *text, size_t length, const struct tree *tree,
                         const struct limits *limits, char **error) {
    return manifest_read_loosely(arena, text, length, NULL, tree, limits, error);
}
