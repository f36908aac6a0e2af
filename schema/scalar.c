#include "schema/scalar.h"

#include <glib.h>
#include <string.h>

enum { LLVM_MOST_INTEGER_BITS = 1 << 23 };

static const struct {
    const char *name, *llvm_name;
    struct scalar_type type;
} floats[] = {
    {"f16", "half", {SCALAR_HALF, 16}},
    {"bf16", "bfloat", {SCALAR_BFLOAT, 16}},
    {"f32", "float", {SCALAR_FLOAT, 32}},
    {"f64", "double", {SCALAR_DOUBLE, 64}},
};

bool scalar_from_name(const char *name, struct scalar_type *type) {
    for (size_t i = 0; i < G_N_ELEMENTS(floats); i++)
        if (strcmp(name, floats[i].name) == 0 || strcmp(name, floats[i].llvm_name) == 0) {
            *type = floats[i].type;
            return true;
        }
    guint64 bits = 0;
    if ((name[0] != 'i' && name[0] != 'u') ||
        !g_ascii_string_to_unsigned(name + 1, 10, 1, LLVM_MOST_INTEGER_BITS, &bits, NULL))
        return false;
    *type = (struct scalar_type){SCALAR_INT, bits};
    return true;
}
