#include "server/http/parameters.h"

enum { DEFAULT_PAGE = 50, LARGEST_PAGE = 1000 };

const char *parameter_given(const struct call *call, const char *name) {
    const char *text = call_parameter(call, name);
    return text && *text ? text : NULL;
}

bool parameter_refuse(struct call *call, const char *name, const char *expected) {
    call_fail(call, 400, "invalid_parameter", "the query parameter \"%s\" takes %s", name, expected);
    return false;
}

bool parameter_read_target(struct call *call, const char **target) {
    const char *text = parameter_given(call, "target");
    *target = text ? arena_adopt(call->arena, target_full_name(text), g_free) : NULL;
    return !text || *target || parameter_refuse(call, "target", "cpu, cpu:MODEL, amdgpu:GFX or nvptx:SM");
}

static bool read_number(struct call *call, const char *name, int64_t most, const char *expected,
                        int64_t *number) {
    const char *text = parameter_given(call, name);
    return !text || g_ascii_string_to_signed(text, 10, 1, most, number, NULL) ||
           parameter_refuse(call, name, expected);
}

bool parameter_read_limit(struct call *call, int64_t *limit) {
    *limit = DEFAULT_PAGE;
    return read_number(call, "limit", LARGEST_PAGE, "a whole number from 1 to 1000", limit);
}

bool parameter_read_cursor(struct call *call, int64_t *before) {
    *before = INT64_MAX;
    return read_number(call, "cursor", INT64_MAX, "the \"next\" of an earlier page", before);
}
