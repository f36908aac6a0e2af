#include "server/http/parameters.h"

enum { DEFAULT_PAGE = 50, LARGEST_PAGE = 1000, LONGEST_WAIT_SECONDS = 600 };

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

bool parameter_read_llvm(struct call *call, int64_t *llvm) {
    *llvm = 0;
    return read_number(call, "llvm", 999, "a major version, such as 22", llvm);
}

bool parameter_read_wait(struct call *call) {
    const char *text = parameter_given(call, "wait");
    char *end = NULL;
    double seconds = text ? g_ascii_strtod(text, &end) : 0;
    if (text && (!g_ascii_isdigit(*text) || *end))
        return parameter_refuse(call, "wait", "a number of seconds");
    call->deadline = g_get_monotonic_time() + (int64_t)(MIN(seconds, LONGEST_WAIT_SECONDS) * G_USEC_PER_SEC);
    return true;
}
