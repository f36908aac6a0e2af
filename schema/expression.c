#include "schema/expression.h"

#include "common/suggest.h"

#include <math.h>
#include <string.h>

enum { MOST_ELEMENT_BITS = 64 };

#define X(name, arity, takes, form, code) {name, arity, takes, form},
const struct operation operations[] = {EXPRESSION_OPERATIONS(X)};
#undef X

static const struct {
    const char *name;
    double overflow; /* the least size that rounds to infinity */
} floats[] = {[SCALAR_HALF] = {"f16", 0x1.ffep15},
              [SCALAR_BFLOAT] = {"bf16", 0x1.ffp127},
              [SCALAR_FLOAT] = {"f32", 0x1.ffffffp127},
              [SCALAR_DOUBLE] = {"f64", INFINITY}};

static const struct scalar_type truth = {SCALAR_INT, 1};

struct scope {
    GArray *terms;
    GHashTable *names; /* to a term's index */
    scope_resolver *resolve;
    void *context;
    int last; /* the term of what was read last */
};

const struct operation *operation_named(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (strcmp(operations[i].name, name) == 0)
            return &operations[i];
    return NULL;
}

const char *element_type_name(struct arena *arena, struct scalar_type type) {
    return scalar_is_float(type) ? floats[type.kind].name : arena_printf(arena, "i%u", type.bits);
}

bool read_element_type(struct reader *reader, const cJSON *json, void *out) {
    struct scalar_type *type = out;
    return (cJSON_IsString(json) && scalar_from_name(json->valuestring, type) &&
            type->bits <= MOST_ELEMENT_BITS) ||
           refuse(reader, "invalid_value", "expected a type: i1 to i64, f16, bf16, f32 or f64");
}

bool read_later(G_GNUC_UNUSED struct reader *reader, G_GNUC_UNUSED const cJSON *json,
                G_GNUC_UNUSED void *out) {
    return true;
}

struct scope *scope_new(struct reader *reader) {
    struct scope *scope = ARENA_NEW(reader->arena, struct scope, 1);
    scope->terms = arena_adopt(reader->arena, g_array_new(FALSE, FALSE, sizeof(struct term)),
                               (GDestroyNotify)g_array_unref);
    scope->names = arena_adopt(reader->arena, g_hash_table_new(g_str_hash, g_str_equal),
                               (GDestroyNotify)g_hash_table_unref);
    return scope;
}

void scope_set_resolver(struct scope *scope, scope_resolver *resolve, void *context) {
    scope->resolve = resolve;
    scope->context = context;
}

static struct term *term_at(const struct scope *scope, int index) {
    return &g_array_index(scope->terms, struct term, index);
}

static bool add_term(struct reader *reader, struct scope *scope, struct term term) {
    if (scope->terms->len >= reader->limits->terms)
        return refuse_over_limit(reader, "the size of the expression", "terms", reader->limits->terms);
    term.path = term.type.bits ? NULL : arena_printf(reader->arena, "%s", reader->path->str);
    scope->last = (int)scope->terms->len;
    g_array_append_val(scope->terms, term);
    return true;
}

static bool name_last_term(struct reader *reader, struct scope *scope, const char *name) {
    if (!*name || g_ascii_isdigit(*name) || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")])
        return refuse(reader, "invalid_value",
                      "a name has ASCII letters, digits and '_', and does not start with a digit");
    return g_hash_table_insert(scope->names, (char *)name, GINT_TO_POINTER(scope->last)) ||
           refuse(reader, "invalid_value", "the name \"%.100s\" is taken", name);
}

bool scope_add_input(struct reader *reader, struct scope *scope, const char *name, int input,
                     struct scalar_type type) {
    return add_term(reader, scope, (struct term){TERM_INPUT, type, .input = input}) &&
           name_last_term(reader, scope, name);
}

static bool parse_number(struct term *term) {
    uint64_t all = UINT64_MAX >> (64 - term->type.bits);
    guint64 bits = 0;
    gint64 negative = 0;
    char *end = NULL;
    bool is_pattern = g_str_has_prefix(term->text, "0x");
    term->has_bits = is_pattern || !scalar_is_float(term->type);
    if (!term->has_bits)
        return g_regex_match_simple("^-?[0-9]+(\\.[0-9]+)?([eE][+-]?[0-9]+)?\\z", term->text, 0, 0) &&
               fabs(g_ascii_strtod(term->text, &end)) < floats[term->type.kind].overflow;
    bool fits = *term->text == '-'
                    ? g_ascii_string_to_signed(term->text, 10, -(gint64)(all >> 1) - 1, 0, &negative, NULL)
                    : g_ascii_string_to_unsigned(term->text + (is_pattern ? 2 : 0), is_pattern ? 16 : 10, 0,
                                                 all, &bits, NULL);
    term->bits = (bits | (uint64_t)negative) & all;
    return fits;
}

static bool check_class(struct reader *reader, const struct operation *operation, struct scalar_type type) {
    return operation->takes == TAKES_ANY || scalar_is_float(type) == (operation->takes == TAKES_FLOATS) ||
           refuse(reader, "invalid_value", "\"%s\" takes %s, not %s", operation->name,
                  scalar_is_float(type) ? "integers" : "floats", element_type_name(reader->arena, type));
}

/* Gives a term the type of its neighbours, or checks that it has it. */
static bool settle(struct reader *reader, struct scope *scope, int index, struct scalar_type type) {
    struct term *term = term_at(scope, index);
    if (term->type.bits)
        return (term->type.kind == type.kind && term->type.bits == type.bits) ||
               refuse(reader, "invalid_value", "there is an %s where an %s is needed",
                      element_type_name(reader->arena, term->type), element_type_name(reader->arena, type));
    term->type = type;
    bool sound = term->kind == TERM_OPERATION
                     ? check_class(reader, term->operation, type)
                     : parse_number(term) || refuse(reader, "invalid_value", "%.80s is no value of type %s",
                                                    term->text, element_type_name(reader->arena, type));
    if (!sound) {
        reader->refusal->path = term->path;
        return false;
    }
    for (int i = term->operation && term->operation->form == FORM_SELECT;
         term->operation && i < term->operation->arity; i++)
        if (!settle(reader, scope, term->operands[i], type))
            return false;
    return true;
}

static bool require_type(struct reader *reader, struct scalar_type type) {
    return type.bits ||
           refuse(reader, "invalid_value", "nothing here has a type; give a number one, as in [\"i8\", 1]");
}

static bool read_name(struct reader *reader, const char *name, struct scope *scope) {
    gpointer found = NULL;
    if (g_hash_table_lookup_extended(scope->names, name, NULL, &found)) {
        scope->last = GPOINTER_TO_INT(found);
        return true;
    }
    if (!scope->resolve) {
        guint count = 0;
        g_autofree gpointer *known = g_hash_table_get_keys_as_array(scope->names, &count);
        g_autofree char *help = suggest_name("name", name, known, count, sizeof *known);
        return refuse(reader, "invalid_value", "%s", help);
    }
    struct term term = {.kind = TERM_INPUT};
    return scope->resolve(reader, name, scope->context, &term.input, &term.type) &&
           add_term(reader, scope, term) &&
           g_hash_table_insert(scope->names, (char *)name, GINT_TO_POINTER(scope->last));
}

static bool check_cast(struct reader *reader, const struct operation *operation, struct scalar_type from,
                       struct scalar_type to) {
    bool alike = scalar_is_float(from) == scalar_is_float(to);
    bool sound = operation->form == FORM_WIDEN     ? alike && to.bits > from.bits
                 : operation->form == FORM_NARROW  ? alike && to.bits < from.bits
                 : operation->form == FORM_BITCAST ? to.bits == from.bits
                                                   : !alike;
    return sound || refuse(reader, "invalid_value", "\"%s\" cannot turn an %s into an %s", operation->name,
                           element_type_name(reader->arena, from), element_type_name(reader->arena, to));
}

/* An operation on numbers alone stays without a type, if its result has that of its operands. */
static bool type_operation(struct reader *reader, struct scope *scope, struct term *term) {
    const struct operation *operation = term->operation;
    bool compares = operation->form == FORM_ICMP || operation->form == FORM_FCMP,
         casts = operation->form >= FORM_WIDEN;
    int first = operation->form == FORM_SELECT;
    struct scalar_type type = {0};
    if (first && !settle(reader, scope, term->operands[0], truth))
        return false;
    for (int i = first; i < operation->arity && !type.bits; i++)
        type = term_at(scope, term->operands[i])->type;
    if (!type.bits)
        return (!compares && !casts) || require_type(reader, type);
    if (!check_class(reader, operation, type))
        return false;
    for (int i = first; i < operation->arity; i++)
        if (!settle(reader, scope, term->operands[i], type))
            return false;
    if (casts)
        return check_cast(reader, operation, type, term->type);
    term->type = compares ? truth : type;
    return true;
}

static read_function read_term;

static bool read_operation_name(struct reader *reader, const cJSON *json, void *out) {
    int index = 0;
    if (!READ_CHOICE(reader, json, "operation", operations, &index))
        return false;
    *(const struct operation **)out = &operations[index];
    return true;
}

static bool read_operation(struct reader *reader, const cJSON *json, struct scope *scope) {
    struct term term = {.kind = TERM_OPERATION};
    const cJSON *item = json->child;
    if (cJSON_IsString(item) && scalar_from_name(item->valuestring, &term.type))
        return expect_array(reader, json, 2, 2) &&
               read_child(reader, item, 0, read_element_type, &term.type) &&
               read_child(reader, item->next, 1, read_term, scope) &&
               settle(reader, scope, scope->last, term.type);
    if (!read_child(reader, item, 0, read_operation_name, &term.operation))
        return false;
    int arity = term.operation->arity, first = term.operation->form >= FORM_WIDEN ? 2 : 1;
    if (cJSON_GetArraySize(json) != first + arity)
        return refuse(reader, "invalid_value", "\"%s\" takes %s%d operand%s", term.operation->name,
                      first == 2 ? "a type and " : "", arity, arity == 1 ? "" : "s");
    if (first == 2 && !read_child(reader, item = item->next, 1, read_element_type, &term.type))
        return false;
    for (int i = 0; i < arity; i++) {
        if (!read_child(reader, item = item->next, first + i, read_term, scope))
            return false;
        term.operands[i] = scope->last;
    }
    return type_operation(reader, scope, &term) && add_term(reader, scope, term);
}

static bool read_term(struct reader *reader, const cJSON *json, void *out) {
    const char *text = json->valuestring;
    if (cJSON_IsArray(json) && json->child)
        return read_operation(reader, json, out);
    if (!text)
        return refuse(reader, "invalid_value", "expected a name, a number or [OPERATION, operands...]");
    if (g_ascii_isdigit(*text) || *text == '-')
        return add_term(reader, out, (struct term){TERM_NUMBER, .text = text});
    return read_name(reader, text, out);
}

static bool read_typed_term(struct reader *reader, const cJSON *json, void *out) {
    struct scope *scope = out;
    return read_term(reader, json, scope) && require_type(reader, term_at(scope, scope->last)->type);
}

static bool read_new_name(struct reader *reader, const cJSON *json, void *out) {
    const char *name = "";
    return read_text(reader, json, &name) && name_last_term(reader, out, name);
}

static bool read_binding(struct reader *reader, const cJSON *json, void *out) {
    return expect_array(reader, json, 2, 2) &&
           read_child(reader, json->child->next, 1, read_typed_term, out) &&
           read_child(reader, json->child, 0, read_new_name, out);
}

static bool read_let(struct reader *reader, const cJSON *json, void *out) {
    return expect_array(reader, json, 0, INT_MAX) && read_children(reader, json, read_binding, out, 0);
}

struct body {
    struct scope *scope;
    const struct scalar_type *type;
};

static bool read_body(struct reader *reader, const cJSON *json, void *out) {
    const struct body *body = out;
    if (!body->type)
        return read_typed_term(reader, json, body->scope);
    return read_term(reader, json, body->scope) &&
           settle(reader, body->scope, body->scope->last, *body->type);
}

bool read_expression(struct reader *reader, const cJSON *object, struct scope *scope,
                     const struct scalar_type *type, struct expression *expression) {
    const cJSON *let = json_member(object, "let");
    if ((let && !read_child(reader, let, 0, read_let, scope)) ||
        !read_child(reader, json_member(object, "body"), 0, read_body, &(struct body){scope, type}))
        return false;
    *expression = (struct expression){term_at(scope, 0), (int)scope->terms->len, scope->last};
    return true;
}
