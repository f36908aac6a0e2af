#include "server/forge/checkout.h"

#include <string.h>

/* Git's modes, in octal, less the permissions. */
enum kind { KIND_FOLDER = 004, KIND_FILE = 010, KIND_LINK = 012, KIND_SUBMODULE = 016 };

struct entry {
    enum kind kind;
    const char *id; /* of a folder's tree, where the forge lists by that */
    bool listed;    /* a folder's own entries are known */
};

struct checkout {
    struct arena *arena;
    struct client *client;
    const char *commit;
    GHashTable *entries; /* by path; the root's is "" */
};

static bool is_below(const char *path, const char *folder) {
    return *folder ? g_str_has_prefix(path, folder) && path[strlen(folder)] == '/' : *path != '\0';
}

static bool add_entry(struct checkout *checkout, const char *folder, const cJSON *json, bool listed) {
    const char *name = json_member_text(json, "path"), *mode = json_member_text(json, "mode"),
               *id = json_member_text(json, "sha");
    if (!name || !mode)
        return client_fail(checkout->client, "the forge's list of files has an entry without path or mode");
    bool is_whole = checkout->client->hook->forge->lists_whole_paths || !*folder;
    char *path = arena_printf(checkout->arena, "%s%s%s", is_whole ? "" : folder, is_whole ? "" : "/", name);
    struct entry *entry = g_hash_table_lookup(checkout->entries, path);
    if (!entry) {
        entry = ARENA_NEW(checkout->arena, struct entry, 1);
        entry->kind = g_ascii_strtoull(mode, NULL, 8) >> 12;
        entry->id = arena_printf(checkout->arena, "%s", id ? id : "");
        g_hash_table_insert(checkout->entries, path, entry);
    }
    entry->listed |= listed;
    return true;
}

static cJSON *get_page(struct checkout *checkout, const char *folder, bool deep, int page) {
    const struct forge *forge = checkout->client->hook->forge;
    const struct entry *entry = g_hash_table_lookup(checkout->entries, folder);
    g_autofree char *number = g_strdup_printf("%d", page),
                    *pattern = g_strconcat(forge->folder_route, deep ? forge->recursive_query : "", NULL),
                    *route = client_route(checkout->client, pattern, "$commit", checkout->commit, "$tree",
                                          entry->id, "$path", folder, "$page", number, NULL);
    return client_get_json(checkout->client, route);
}

/* Learns a folder's entries; if `deep`, at any depth. False with a fault, or if a deep list came cut short.
 */
static bool list_folder(struct checkout *checkout, const char *folder, bool deep) {
    const struct forge *forge = checkout->client->hook->forge;
    for (int page = 1, seen = 0;; page++) {
        g_autoptr(cJSON) answer = get_page(checkout, folder, deep, page);
        const cJSON *entries = json_at(answer, forge->entries_path), *entry = NULL;
        if (!answer)
            return false;
        if (!forge->page_size && cJSON_IsTrue(json_member(answer, "truncated")))
            return !deep && client_fail(checkout->client, "the forge cannot list a folder this large");
        if (!cJSON_IsArray(entries) && !cJSON_IsNull(entries))
            return client_fail(checkout->client,
                               "the forge's answer is no list of files; check the hook's api");
        cJSON_ArrayForEach (entry, entries)
            if (!add_entry(checkout, folder, entry, deep))
                return false;
        int count = cJSON_GetArraySize(entries);
        const cJSON *total = json_member(answer, "total_count");
        seen += count;
        if (!forge->page_size || !count || (total ? seen >= total->valuedouble : count < forge->page_size))
            break;
    }
    ((struct entry *)g_hash_table_lookup(checkout->entries, folder))->listed = true;
    return true;
}

/* Lists only the folders on the way, so a large repository costs no more than a small one. */
static const struct entry *find(struct checkout *checkout, const char *path) {
    const struct entry *entry = g_hash_table_lookup(checkout->entries, "");
    for (size_t end = 0; entry && path[end];) {
        g_autofree char *folder = g_strndup(path, end);
        if (entry->kind != KIND_FOLDER || (!entry->listed && !list_folder(checkout, folder, false)))
            return NULL;
        end += 1 + strcspn(path + end + 1, "/");
        g_autofree char *next = g_strndup(path, end);
        entry = g_hash_table_lookup(checkout->entries, next);
    }
    return entry;
}

/* The paths known so far below a folder: of folders that are not listed, or else of files and links. */
static GPtrArray *known_below(const struct checkout *checkout, const char *folder, bool unlisted) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, checkout->entries);
    for (void *path = NULL, *value = NULL; g_hash_table_iter_next(&entries, &path, &value);) {
        const struct entry *entry = value;
        bool wanted = unlisted ? entry->kind == KIND_FOLDER && !entry->listed
                               : entry->kind == KIND_FILE || entry->kind == KIND_LINK;
        if (wanted && is_below(path, folder))
            g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}

/* One call for all, unless that is too much for the forge: then this folder, and each that is in it. */
static void list_deeply(struct checkout *checkout, const char *folder) {
    if (list_folder(checkout, folder, true) || checkout->client->fault ||
        !list_folder(checkout, folder, false))
        return;
    g_autoptr(GPtrArray) folders = known_below(checkout, folder, true);
    for (guint i = 0; i < folders->len; i++)
        list_deeply(checkout, folders->pdata[i]);
}

static GPtrArray *list_files(void *context, const char *folder, char **error) {
    struct checkout *checkout = context;
    const struct entry *entry = find(checkout, folder);
    if (entry && entry->kind == KIND_FOLDER)
        list_deeply(checkout, folder);
    if (!checkout->client->fault)
        return known_below(checkout, folder, false);
    *error = g_strdup(checkout->client->fault);
    return NULL;
}

static GBytes *read_file(void *context, const char *path, size_t most G_GNUC_UNUSED, char **error) {
    struct checkout *checkout = context;
    struct client *client = checkout->client;
    const struct forge *forge = client->hook->forge;
    const struct entry *entry = find(checkout, path);
    if (!entry || entry->kind != KIND_FILE) {
        *error = g_strdup(!entry                     ? "the commit has no such file"
                          : entry->kind == KIND_LINK ? "it is a symbolic link; name the file itself"
                                                     : "it is a folder");
        return NULL;
    }
    g_autofree char *route =
        client_route(client, forge->file_route, "$commit", checkout->commit, "$path", path, NULL);
    GBytes *bytes = client_get(client, route, forge->accept_file, error);
    if (client->fault && !bytes)
        *error = g_strdup(client->fault);
    return bytes ? g_bytes_ref(bytes) : NULL;
}

const struct tree *checkout_open(struct arena *arena, struct client *client, const char *commit) {
    GHashTable *entries = g_hash_table_new(g_str_hash, g_str_equal);
    struct checkout checkout = {arena, client, commit,
                                arena_adopt(arena, entries, (GDestroyNotify)g_hash_table_unref)};
    struct entry root = {KIND_FOLDER, commit, false};
    g_hash_table_insert(entries, "", arena_copy(arena, &root, sizeof root));
    struct tree tree = {list_files, read_file, arena_copy(arena, &checkout, sizeof checkout)};
    return arena_copy(arena, &tree, sizeof tree);
}

bool checkout_has(const struct tree *tree, const char *path) {
    return find(tree->context, path);
}
