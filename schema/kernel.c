/* A request's `kernel` and `reference`: one row for each kind. */
#include "common/text.h"
#include "schema/decode.h"
#include "schema/loops.h"
#include "schema/map.h"
#include "schema/reader.h"
#include "schema/rotate.h"

#include <string.h>

static bool read_source(struct reader *reader, const cJSON *json, void *out) {
    const char **source = out;
    if (!read_text(reader, json, source))
        return false;
    skip_prefix(source, BYTE_ORDER_MARK);
    return strlen(*source) <= (size_t)reader->limits->source_bytes ||
           refuse_over_limit(reader, "the source", "source_bytes", reader->limits->source_bytes);
}

static bool read_function_name(struct reader *reader, const cJSON *json, void *out) {
    const char **name = out;
    if (!read_text(reader, json, name))
        return false;
    *name += **name == '@';
    return **name || refuse(reader, "invalid_value", "expected a function's name");
}

static const struct field llvm_fields[] = {
    {"kind", read_text, offsetof(struct kernel_spec, kind), true},
    {"source", read_source, offsetof(struct kernel_spec, source), false},
    {"function", read_function_name, offsetof(struct kernel_spec, function), false},
    {0},
};

static bool read_llvm(struct reader *reader, const cJSON *json, void *out) {
    return read_fields(reader, json, llvm_fields, out);
}

static const struct kind {
    const char *name;
    read_function *read; /* into a struct kernel_spec */
} kinds[] = {
    {"llvm", read_llvm},
    {"map", read_map},
    {"reduce", read_reduce},
    {"decode", read_decode},
    {"rotate_reduce", read_rotate_reduce},
    {"matvec", read_matvec},
    {"matmul", read_matmul},
    {"loops", read_loops},
};

static bool read_kind(struct reader *reader, const cJSON *json, void *out) {
    return READ_CHOICE(reader, json, "kind", kinds, out);
}

bool read_kernel(struct reader *reader, const cJSON *json, void *out) {
    struct kernel_spec *kernel = out;
    kernel->json = json;
    /* Without a kind, the first kind's fields serve to say what is misspelt or missing. */
    int index = 0;
    const cJSON *kind = json_member(json, "kind");
    if (kind && !read_child(reader, kind, 0, read_kind, &index))
        return false;
    kernel->kind = kinds[index].name;
    return kinds[index].read(reader, json, kernel);
}
