#include "worker/process/cache.h"

#include "common/json.h"
#include "worker/process/artifacts.h"

enum { BYTES_AROUND_AN_ENTRY = 1024 };

/* Fields that matter only after compiling. Any other, also one that is added later, is part of the key. */
static const char *const unseen[] = {"name",     "targets",    "llvm",   "reduce",    "trials",
                                     "seed",     "cases",      "prove",  "tolerance", "labels",
                                     "baseline", "repository", "commit", "branch",    NULL};

struct entry {
    GList place; /* in `by_use` */
    char *key;
    GPtrArray *artifacts;
    int64_t bytes;
};

static GHashTable *entries;
static GQueue by_use; /* the latest first */
static int64_t total_bytes;

static void hash_text(GChecksum *hash, const char *text) {
    g_checksum_update(hash, (const guchar *)text, (gssize)strlen(text) + 1);
}

char *cache_key(const cJSON *request, const char *target, const struct limits *limits) {
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(hash, (const guchar *)limits, sizeof *limits);
    hash_text(hash, target);
    const cJSON *field = NULL;
    cJSON_ArrayForEach (field, request) {
        if (g_strv_contains(unseen, field->string))
            continue;
        g_autofree char *value = json_print(field);
        hash_text(hash, field->string);
        hash_text(hash, value);
    }
    return g_strdup(g_checksum_get_string(hash));
}

static void entry_free(void *pointer) {
    struct entry *entry = pointer;
    g_queue_unlink(&by_use, &entry->place);
    total_bytes -= entry->bytes;
    g_ptr_array_unref(entry->artifacts);
    g_free(entry->key);
    g_free(entry);
}

const GPtrArray *cache_find(const char *key) {
    struct entry *entry = entries ? g_hash_table_lookup(entries, key) : NULL;
    if (!entry)
        return NULL;
    g_queue_unlink(&by_use, &entry->place);
    g_queue_push_head_link(&by_use, &entry->place);
    return entry->artifacts;
}

void cache_keep(const char *key, const GPtrArray *artifacts, guint count, int64_t most_bytes) {
    int64_t bytes = BYTES_AROUND_AN_ENTRY;
    for (guint i = 0; i < count; i++)
        bytes += (int64_t)g_bytes_get_size(artifacts->pdata[i]);
    if (!count || bytes > most_bytes)
        return;
    if (!entries)
        entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free);
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){{.data = entry}, g_strdup(key), artifacts_new(), bytes};
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(entry->artifacts, g_bytes_ref(artifacts->pdata[i]));
    g_queue_push_head_link(&by_use, &entry->place);
    total_bytes += bytes;
    g_hash_table_replace(entries, entry->key, entry);
    while (total_bytes > most_bytes)
        g_hash_table_remove(entries, ((struct entry *)g_queue_peek_tail(&by_use))->key);
}
