#include "worker/process/stock.h"

#include "schema/decode.h"

cJSON *stock_order(const struct request *request, const char *target) {
    const struct decode_spec *spec = request->kernel.details;
    if (!g_str_equal(request->kernel.kind, "decode") || !spec->dynamic ||
        !g_str_equal(request->passes, "default<O3>"))
        return NULL;
    g_autofree char *text =
        g_strdup_printf("{\"kernel\": {\"kind\": \"decode\", \"dispatch\": \"dynamic\", \"sink\": \"%s\", "
                        "\"type\": \"%s\", \"count\": 1, \"ops\": [{\"op\": \"load\", \"type\": \"%s\"}]}, "
                        "\"trials\": 0, \"timing\": false}",
                        decode_sink_names[spec->sink], spec->plan.type->name, spec->plan.type->name);
    cJSON *order = cJSON_Parse(text);
    cJSON_AddItemToObject(order, "targets", cJSON_CreateStringArray(&target, 1));
    return order;
}
