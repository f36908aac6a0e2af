/* An input is read as both kinds of expression: a formula such as `2*n`, and a kernel's `let` and `body`. */
#include "schema/expression.h"
#include "tests/fuzzers/fuzzer.h"

#include <string.h>

static void try_formula(struct arena *arena, const char *text) {
    static const int64_t edges[] = {0, 1, -1, INT64_MIN, INT64_MAX};
    const char *message = NULL;
    const struct formula *formula = formula_parse(arena, text, &message);
    g_assert(formula || *message);
    if (!formula)
        return;
    accepted_inputs++;
    int64_t *values = ARENA_NEW(arena, int64_t, formula->name_count), result = 0;
    for (size_t first = 0; first < G_N_ELEMENTS(edges); first++) {
        for (int i = 0; i < formula->name_count; i++)
            values[i] = edges[(first + i) % G_N_ELEMENTS(edges)];
        formula_evaluate(formula, values, &result);
    }
}

/* A name that spells a type is an input of that type, and any other is an f32. */
static bool resolve(G_GNUC_UNUSED struct reader *reader, const char *text, G_GNUC_UNUSED void *context,
                    int *input, struct scalar_type *type) {
    *input = 0;
    if (!scalar_from_name(text, type) || type->bits > 64)
        *type = (struct scalar_type){SCALAR_FLOAT, 32};
    return true;
}

static bool read_kernel_body(struct reader *reader, const cJSON *json, void *out) {
    struct scope *scope = scope_new(reader);
    scope_set_resolver(scope, resolve, NULL);
    return (json_member(json, "body") || refuse(reader, "missing_field", "no body")) &&
           read_expression(reader, json, scope, NULL, out);
}

/* What the code generators take for granted. */
static void check_terms(const struct expression *expression) {
    g_assert(expression->result < expression->count);
    for (int t = 0; t < expression->count; t++) {
        const struct term *term = &expression->terms[t];
        g_assert(term->type.bits >= 1 && term->type.bits <= 64);
        g_assert(!term->has_bits || term->bits <= UINT64_MAX >> (64 - term->type.bits));
        if (term->kind != TERM_OPERATION)
            continue;
        const struct term *last = &expression->terms[term->operands[term->operation->arity - 1]];
        for (int i = 0; i < term->operation->arity; i++) {
            const struct term *operand = &expression->terms[term->operands[i]];
            bool is_condition = i == 0 && term->operation->form == FORM_SELECT;
            g_assert(operand < term && operand->type.bits == (is_condition ? 1 : last->type.bits));
            g_assert(operand->type.kind == (is_condition ? SCALAR_INT : last->type.kind));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct arena *arena = arena_new();
    struct refusal refusal;
    struct expression expression;
    g_autofree char *text = g_strndup((const char *)bytes, length);
    try_formula(arena, text);
    if (read_document(arena, (const char *)bytes, length, &default_limits, &refusal, read_kernel_body,
                      &expression)) {
        accepted_inputs++;
        check_terms(&expression);
    }
    arena_free(arena);
    return INPUT_KEPT;
}
