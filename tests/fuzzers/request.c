/* An input is an HTTP body. The worker reads what the server stored, so both must find the same request. */
#include "schema/request.h"
#include "common/json.h"
#include "tests/fuzzers/fuzzer.h"

#include <string.h>

static void read_again(struct arena *arena, const struct request *request) {
    struct refusal refusal;
    g_autofree char *stored = json_print(request->json);
    const struct request *again = request_read(arena, stored, strlen(stored), &default_limits, &refusal);
    g_assert(again);
    g_autofree char *stored_again = json_print(again->json);
    g_assert_cmpstr(stored, ==, stored_again);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct arena *arena = arena_new();
    struct refusal refusal = {0};
    const struct request *request =
        request_read(arena, (const char *)bytes, length, &default_limits, &refusal);
    if (request) {
        accepted_inputs++;
        read_again(arena, request);
    } else {
        g_assert(refusal.status / 100 == 4 && *refusal.code && *refusal.message);
        g_assert((!*refusal.path || *refusal.path == '/') && g_utf8_validate(refusal.path, -1, NULL));
    }
    arena_free(arena);
    return INPUT_KEPT;
}
