#include "schema/scalar.h"
#include "server/cli/check/report.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_ARGUMENT_ITEMS = 16, LEAST_REPEATS = 5, MOST_COLUMNS = 8, COLUMNS_BEFORE = 2 };

/* A VALUE as a row of lanes: the scalars in it, or the elements of a buffer. */
struct lanes {
    size_t count, whole_count; /* a result holds only the start of a long buffer */
    GPtrArray *scalars;        /* of strings; NULL for a buffer */
    const char *hex;
    struct scalar_type type;
};

static void lanes_clear(struct lanes *lanes) {
    g_clear_pointer(&lanes->scalars, g_ptr_array_unref);
}

typedef struct lanes lanes_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lanes_t, lanes_clear)

static void flatten(const cJSON *value, GPtrArray *scalars) {
    if (cJSON_IsString(value))
        g_ptr_array_add(scalars, value->valuestring);
    for (const cJSON *part = value ? value->child : NULL; part; part = part->next)
        flatten(part, scalars);
}

static uint64_t whole_member(const cJSON *object, const char *name) {
    uint64_t number = 0;
    return json_whole_number(json_member(object, name), &number) ? number : 0;
}

static struct lanes lanes_of(const cJSON *value, struct scalar_type type) {
    struct lanes lanes = {.hex = json_member_text(value, "hex"), .type = type};
    if (lanes.hex) {
        lanes.count = strlen(lanes.hex) / 2 * 8 / type.bits;
        lanes.whole_count = MAX(lanes.count, whole_member(value, "whole_bytes") * 8 / type.bits);
        return lanes;
    }
    flatten(value, lanes.scalars = g_ptr_array_new());
    lanes.count = lanes.whole_count = lanes.scalars->len;
    return lanes;
}

/* Elements are little-endian, and packed from the lowest bit. */
static uint64_t element_bits(const struct lanes *lanes, size_t lane) {
    uint64_t bits = 0;
    for (size_t i = 0, bit = lane * lanes->type.bits; i < lanes->type.bits; i++, bit++)
        bits |= (uint64_t)((unsigned)g_ascii_xdigit_value(lanes->hex[bit / 4 ^ 1]) >> bit % 4 & 1) << i;
    return bits;
}

static bool lane_is_set(const struct lanes *mask, size_t lane) {
    if (lane >= mask->count)
        return false;
    return mask->scalars ? strcmp(mask->scalars->pdata[lane], "0x0") != 0 : element_bits(mask, lane) != 0;
}

/* With enough digits to tell it from its neighbours. A bfloat is the top half of a float. */
static char *float_text(struct scalar_type type, uint64_t bits) {
    union {
        uint64_t bits;
        _Float16 half;
        float narrow;
        double wide;
    } element = {type.kind == SCALAR_BFLOAT ? bits << 16 : bits};
    if (type.bits == 64)
        return g_strdup_printf("%.17g", element.wide);
    return g_strdup_printf("%.*g", type.bits == 32 ? 9 : 5,
                           type.kind == SCALAR_HALF ? (double)element.half : element.narrow);
}

static char *lane_text(const struct lanes *lanes, const struct lanes *poison, size_t lane) {
    if (poison && lane_is_set(poison, lane))
        return g_strdup("poison");
    if (lane >= lanes->count)
        return g_strdup("-");
    if (lanes->scalars)
        return g_strdup(lanes->scalars->pdata[lane]);
    uint64_t bits = element_bits(lanes, lane);
    if (!scalar_is_float(lanes->type))
        return g_strdup_printf("0x%" PRIx64, bits);
    return float_text(lanes->type, bits);
}

static const cJSON *first_difference_in(const cJSON *example, const char *name) {
    const cJSON *first = json_member(example, "first_difference");
    return g_strcmp0(json_member_text(first, "name"), name) == 0 ? first : NULL;
}

/* Where a kernel of a generated kind names its buffers' types. Packed data is bytes. */
static const char *declared_type(const cJSON *spec, const char *name) {
    const char *type = json_member_text(json_member(spec, "inputs"), name);
    type = type ?: json_member_text(json_member(json_member(spec, "arrays"), name), "type");
    return type || strcmp(name, "packed") == 0 ? type : json_member_text(spec, "type");
}

/* The request's type for a buffer, if the comparison used the same width; else plain bits. */
static struct scalar_type element_type(const cJSON *request, const cJSON *example, const char *name) {
    const char *given = json_member_text(json_member(json_member(request, "args"), name), "type");
    given = given ?: declared_type(json_member(request, "kernel"), name);
    given = given ?: declared_type(json_member(request, "reference"), name);
    uint64_t bits = whole_member(first_difference_in(example, name), "bits");
    struct scalar_type type;
    if (given && scalar_from_name(given, &type) && type.bits <= 64 && (!bits || bits == type.bits))
        return type;
    return (struct scalar_type){.kind = SCALAR_INT, .bits = bits && bits <= 64 ? bits : 8};
}

static size_t count_repeats(const struct lanes *lanes, size_t start) {
    size_t end = start + 1;
    while (end < lanes->count &&
           (lanes->scalars ? strcmp(lanes->scalars->pdata[end], lanes->scalars->pdata[start]) == 0
                           : element_bits(lanes, end) == element_bits(lanes, start)))
        end++;
    return end - start;
}

/* A shrunk input is mostly zeros, which would hide the few lanes that matter. */
static void append_argument(GString *text, const cJSON *value, struct scalar_type type) {
    g_auto(lanes_t) lanes = lanes_of(value, type);
    bool single = cJSON_IsString(value);
    size_t lane = 0;
    g_string_append_printf(text, "%s = %s", value->string, single ? "" : "[");
    for (int items = 0; lane < lanes.count && items < MOST_ARGUMENT_ITEMS; items++) {
        g_autofree char *shown = lane_text(&lanes, NULL, lane);
        size_t repeats = count_repeats(&lanes, lane);
        g_string_append_printf(text, "%s%s", lane ? ", " : "", shown);
        if (repeats >= LEAST_REPEATS)
            g_string_append_printf(text, " (%zu times)", repeats);
        lane += repeats >= LEAST_REPEATS ? repeats : 1;
    }
    if (lane < lanes.whole_count)
        g_string_append_printf(text, ", and %zu more", lanes.whole_count - lane);
    g_string_append(text, single ? "\n" : "]\n");
}

enum { ROW_INDEX, ROW_EXPECTED, ROW_ACTUAL, ROW_MARKS, ROW_COUNT };

static void append_column(GString *rows[ROW_COUNT], size_t lane, const char *expected, const char *actual,
                          char mark) {
    g_autofree char *index = g_strdup_printf("[%zu]", lane);
    int width = (int)MAX(strlen(index), MAX(strlen(expected), strlen(actual)));
    g_autofree char *marks = g_strnfill(width, mark);
    const char *cells[ROW_COUNT] = {index, expected, actual, marks};
    for (int row = 0; row < ROW_COUNT; row++)
        g_string_append_printf(rows[row], "  %-*s", width, cells[row]);
}

/* `^` marks a wrong lane, and `~` one that differs but may be within what the reference allows. */
static void append_output(GString *text, const cJSON *result, const char *name, struct scalar_type type) {
    const cJSON *example = json_member(result, "counterexample"), *first = first_difference_in(example, name);
#define LANES(part) g_auto(lanes_t) part = lanes_of(json_member(json_member(example, #part), name), type)
    LANES(expected);
    LANES(actual);
    LANES(expected_poison);
    LANES(actual_poison);
    LANES(unspecified);
#undef LANES
    bool exact = g_strcmp0(json_member_text(result, "bound"), "exact") == 0;
    uint64_t bits = whole_member(first, "bits");
    size_t wrong = whole_member(first, "index") * (expected.hex && bits > type.bits ? bits / type.bits : 1);
    if (first && wrong >= expected.count) {
        g_string_append_printf(text, "%s: the result holds only the first %zu lanes of %zu\n", name,
                               expected.count, expected.whole_count);
        return;
    }
    size_t start = wrong >= MOST_COLUMNS ? wrong - COLUMNS_BEFORE : 0;
    size_t end = MIN(expected.count, start + MOST_COLUMNS);
    GString *rows[ROW_COUNT] = {g_string_new("          "), g_string_new("  expected"),
                                g_string_new("  actual  "), g_string_new("          ")};
    for (size_t lane = start; lane < end; lane++) {
        g_autofree char *want = lane_text(&expected, &expected_poison, lane);
        g_autofree char *got = lane_text(&actual, &actual_poison, lane);
        bool differs = strcmp(want, got) != 0 && strcmp(want, "poison") != 0;
        bool sure =
            (differs && (strcmp(got, "poison") == 0 || (exact && !lane_is_set(&unspecified, lane)))) ||
            (first && lane == wrong && bits <= MAX(type.bits, expected.hex ? 0 : bits));
        append_column(rows, lane, want, got, sure ? '^' : differs ? '~' : ' ');
    }
    g_string_append(text, name);
    if (end - start < expected.count)
        g_string_append_printf(text, ", lanes %zu to %zu of %zu", start, end - 1, expected.whole_count);
    g_string_append(text, ":\n");
    for (int row = 0; row < ROW_COUNT; row++) {
        g_autofree char *line = g_strchomp(g_string_free(rows[row], FALSE));
        if (*line && (row != ROW_INDEX || expected.count > 1))
            g_string_append_printf(text, "%s\n", line);
    }
}

void counterexample_append(GString *text, const cJSON *request, const cJSON *result) {
    const cJSON *example = json_member(result, "counterexample"), *value = NULL;
    cJSON_ArrayForEach (value, json_member(example, "args"))
        if (value->string)
            append_argument(text, value, element_type(request, example, value->string));
    cJSON_ArrayForEach (value, json_member(example, "actual"))
        if (value->string && json_member(json_member(example, "expected"), value->string))
            append_output(text, result, value->string, element_type(request, example, value->string));
}
