#include "worker/process/stock.h"

#include "schema/decode.h"

enum { MOST_SHELVES = 128 };

bool stock_serves(const struct request *request) {
    return g_str_equal(request->kernel.kind, "decode") &&
           ((const struct decode_spec *)request->kernel.details)->dynamic &&
           g_str_equal(request->passes, "default<O3>");
}

char *stock_order(const struct request *request, const char *target) {
    const struct decode_spec *spec = request->kernel.details;
    g_autoptr(cJSON) name = cJSON_CreateString(target);
    g_autofree char *quoted = json_print(name);
    return g_strdup_printf(
        "{\"kernel\": {\"kind\": \"decode\", \"dispatch\": \"dynamic\", \"sink\": \"%s\", "
        "\"type\": \"%s\", \"count\": 1, \"ops\": [{\"op\": \"load\", \"type\": \"%s\"}]}, "
        "\"targets\": [%s], \"trials\": 0, \"timing\": false}",
        decode_sink_names[spec->sink], spec->plan.type->name, spec->plan.type->name, quoted);
}

GHashTable *stock_shelf(const char *order) {
    static GHashTable *shelves;
    if (!shelves)
        shelves = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    GHashTable *shelf = g_hash_table_lookup(shelves, order);
    if (shelf)
        return shelf;
    if (g_hash_table_size(shelves) == MOST_SHELVES)
        g_hash_table_remove_all(shelves);
    shelf = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    g_hash_table_insert(shelves, g_strdup(order), shelf);
    return shelf;
}
