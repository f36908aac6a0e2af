#include "schema/loops.h"

#include "common/suggest.h"

#include <string.h>

/* Names and extents together make a buffer's `count`, and a formula is short. */
enum { MOST_NAME_BYTES = 16, MOST_EXTENT_BYTES = 48, MOST_NOTATION_BYTES = 8192 };

#define IDENTIFIER "[A-Za-z_][A-Za-z0-9_]*"

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_ANCHORED | G_REGEX_DOLLAR_ENDONLY, 0);
}

static bool is_param(const struct loops_spec *spec, const char *name) {
    for (int i = 0; i < spec->param_count; i++)
        if (strcmp(spec->params[i], name) == 0)
            return true;
    return false;
}

static bool check_new_name(struct reader *reader, const struct loops_spec *spec, const char *name) {
    if (strlen(name) > MOST_NAME_BYTES || !matches(IDENTIFIER "$", name))
        return refuse(reader, "invalid_value",
                      "a name has up to %d ASCII letters, digits and '_', and does not start with a digit",
                      MOST_NAME_BYTES);
    return (!is_param(spec, name) && strcmp(name, "return") != 0) ||
           refuse(reader, "invalid_value", "the name \"%s\" is taken", name);
}

static bool read_param(struct reader *reader, const cJSON *json, void *out) {
    struct loops_spec *spec = out;
    const char *name = "";
    if (!read_text(reader, json, &name) || !check_new_name(reader, spec, name))
        return false;
    spec->params[spec->param_count++] = name;
    return true;
}

static bool read_params(struct reader *reader, const cJSON *json, void *out) {
    return expect_array(reader, json, 0, LOOPS_MOST_PARAMS) &&
           read_children(reader, json, read_param, out, 0);
}

static bool read_extent(struct reader *reader, const cJSON *json, void *out) {
    struct loops_spec *spec = out;
    struct loops_array *array = &spec->arrays[spec->array_count];
    const struct formula *formula = NULL;
    if (!read_formula(reader, json, &formula))
        return false;
    if (strlen(formula->text) > MOST_EXTENT_BYTES || !matches("[\\w +*()-]+$", formula->text))
        return refuse(reader, "invalid_value",
                      "an extent is a sum of multiples of parameters, such as \"2*N+1\", of up to %d bytes",
                      MOST_EXTENT_BYTES);
    for (int i = 0; i < formula->name_count; i++)
        if (!is_param(spec, formula->names[i]))
            return refuse(reader, "invalid_value", "\"%s\" is not among `params`", formula->names[i]);
    array->shape[array->rank++] = formula->text;
    return true;
}

static bool read_shape(struct reader *reader, const cJSON *json, void *out) {
    return expect_array(reader, json, 0, LOOPS_MOST_RANK) && read_children(reader, json, read_extent, out, 0);
}

static bool read_array_type(struct reader *reader, const cJSON *json, void *out) {
    struct loops_spec *spec = out;
    return read_element_type(reader, json, &spec->arrays[spec->array_count].type);
}

static bool read_array(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {
        {"type", read_array_type, 0, true}, {"shape", read_shape, 0, true}, {0}};
    struct loops_spec *spec = out;
    if (!check_new_name(reader, spec, json->string) || !read_fields(reader, json, fields, spec))
        return false;
    spec->arrays[spec->array_count++].name = json->string;
    return true;
}

static bool read_arrays(struct reader *reader, const cJSON *json, void *out) {
    if (!expect_object(reader, json))
        return false;
    if (!json->child || cJSON_GetArraySize(json) > LOOPS_MOST_ARRAYS)
        return refuse(reader, "invalid_value", "expected 1 to %d arrays", LOOPS_MOST_ARRAYS);
    return read_children(reader, json, read_array, out, 0);
}

/* isl would ignore whatever follows the closing brace. */
static bool read_notation(struct reader *reader, const cJSON *json, void *out) {
    const char **text = out;
    return read_text(reader, json, text) &&
           ((strlen(*text) <= MOST_NOTATION_BYTES && matches("[^{}#]*\\{[^{}#]*\\}\\s*$", *text)) ||
            refuse(reader, "invalid_value",
                   "expected isl's notation, with one pair of braces, in up to %d bytes",
                   MOST_NOTATION_BYTES));
}

static bool read_schedule(struct reader *reader, const cJSON *json, void *out) {
    static const char *const names[] = {"original", "auto"};
    struct loops_spec *spec = out;
    int index = 0;
    if (cJSON_IsString(json) && strchr(json->valuestring, '{'))
        return read_notation(reader, json, &spec->schedule);
    if (!READ_CHOICE(reader, json, "schedule", names, &index))
        return false;
    spec->automatic = index;
    return true;
}

static bool parse_access(struct reader *reader, const struct loops_spec *spec, const char *text,
                         struct loops_access *access) {
    if (strlen(text) > MOST_NOTATION_BYTES || !matches(IDENTIFIER "\\[[\\w\\s,+*/%()'-]*\\]$", text))
        return refuse(reader, "invalid_value", "expected an array's element, such as \"A[i,k+1]\"");
    g_autofree char *name = g_strndup(text, strcspn(text, "["));
    for (*access = (struct loops_access){text, 0}; access->array < spec->array_count; access->array++)
        if (strcmp(spec->arrays[access->array].name, name) == 0)
            return true;
    g_autofree char *help =
        suggest_name("array", name, spec->arrays, spec->array_count, sizeof *spec->arrays);
    return refuse(reader, "invalid_value", "%s", help);
}

static bool resolve_read(struct reader *reader, const char *text, void *context, int *input,
                         struct scalar_type *type) {
    const struct loops_spec *spec = context;
    struct loops_statement *statement = &spec->statements[spec->statement_count];
    if (statement->read_count == LOOPS_MOST_READS)
        return refuse(reader, "invalid_value", "a statement reads at most %d elements", LOOPS_MOST_READS);
    *input = statement->read_count++;
    if (!parse_access(reader, spec, text, &statement->reads[*input]))
        return false;
    *type = spec->arrays[statement->reads[*input].array].type;
    return true;
}

static bool read_write(struct reader *reader, const cJSON *json, void *out) {
    const struct loops_spec *spec = out;
    const char *text = "";
    return read_text(reader, json, &text) &&
           parse_access(reader, spec, text, &spec->statements[spec->statement_count].write);
}

static bool read_statement(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {
        {"domain", read_notation, offsetof(struct loops_statement, domain), true},
        {"write", read_later, 0, true},
        {"let", read_later, 0, false},
        {"body", read_later, 0, true},
        {0}};
    struct loops_spec *spec = out;
    struct loops_statement *statement = &spec->statements[spec->statement_count];
    struct scope *scope = scope_new(reader);
    scope_set_resolver(scope, resolve_read, spec);
    bool sound =
        read_fields(reader, json, fields, statement) &&
        read_child(reader, json_member(json, "write"), 0, read_write, spec) &&
        read_expression(reader, json, scope, &spec->arrays[statement->write.array].type, &statement->body);
    spec->statement_count++;
    return sound;
}

static bool read_statements(struct reader *reader, const cJSON *json, void *out) {
    struct loops_spec *spec = out;
    if (!expect_array(reader, json, 1, LOOPS_MOST_STATEMENTS))
        return false;
    spec->statements = ARENA_NEW(reader->arena, struct loops_statement, cJSON_GetArraySize(json));
    return read_children(reader, json, read_statement, spec, 0);
}

bool read_loops(struct reader *reader, const cJSON *json, void *out) {
    static const struct field fields[] = {{"kind", read_later, 0, true},
                                          {"params", read_params, 0, false},
                                          {"arrays", read_later, 0, true},
                                          {"statements", read_later, 0, true},
                                          {"order", read_notation, offsetof(struct loops_spec, order), false},
                                          {"schedule", read_schedule, 0, false},
                                          {0}};
    struct loops_spec *spec = ARENA_NEW(reader->arena, struct loops_spec, 1);
    ((struct kernel_spec *)out)->details = spec;
    spec->automatic = true;
    bool sound = read_fields(reader, json, fields, spec) &&
                 read_child(reader, json_member(json, "arrays"), 0, read_arrays, spec) &&
                 read_child(reader, json_member(json, "statements"), 0, read_statements, spec);
    spec->automatic &= !spec->schedule;
    return sound;
}
