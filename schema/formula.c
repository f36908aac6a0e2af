#include "schema/formula.h"

#include <string.h>

/* Bounds the parser's recursion and the evaluator's stack. */
enum { MOST_BYTES = 512 };

enum { STEP_NUMBER = '#', STEP_NAME = '$', STEP_MIN = '<', STEP_MAX = '>' };

/* Steps are in postfix order. */
struct formula_step {
    char op;         /* a STEP_ constant, or one of + - * / % */
    int64_t operand; /* the number, or the name's index */
};

struct parser {
    struct arena *arena;
    struct formula *formula;
    const char *at, *expected;
};

static bool parse_sum(struct parser *parser);

static bool emit(struct parser *parser, char op, int64_t operand) {
    parser->formula->steps[parser->formula->step_count++] = (struct formula_step){op, operand};
    return true;
}

static bool fail(struct parser *parser, const char *expected) {
    parser->expected = expected;
    return false;
}

/* Takes the next character if it is in the set; else returns 0. */
static char take(struct parser *parser, const char *set) {
    while (g_ascii_isspace(*parser->at))
        parser->at++;
    return *parser->at && strchr(set, *parser->at) ? *parser->at++ : '\0';
}

static bool expect(struct parser *parser, const char *sign) {
    return take(parser, sign) || fail(parser, arena_printf(parser->arena, "'%s'", sign));
}

static bool emit_name(struct parser *parser, const char *name) {
    struct formula *formula = parser->formula;
    int index = 0;
    while (index < formula->name_count && strcmp(formula->names[index], name) != 0)
        index++;
    if (index == formula->name_count)
        formula->names[formula->name_count++] = name;
    return emit(parser, STEP_NAME, index);
}

/* factor = "-" factor | "(" sum ")" | number | [ "%" ] name | ( "min" | "max" ) "(" sum "," sum ")" */
static bool parse_factor(struct parser *parser) {
    if (take(parser, "-"))
        return emit(parser, STEP_NUMBER, 0) && parse_factor(parser) && emit(parser, '-', 0);
    if (take(parser, "("))
        return parse_sum(parser) && expect(parser, ")");
    bool marked = take(parser, "%");
    int length = (int)strspn(parser->at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.$");
    if (length == 0)
        return fail(parser, "a number or a name");
    const char *word = arena_printf(parser->arena, "%.*s", length, parser->at);
    bool is_number = !marked && g_ascii_isdigit(word[0]);
    gint64 number = 0;
    if (is_number && !g_ascii_string_to_signed(word, 10, 0, INT64_MAX, &number, NULL))
        return fail(parser, "a whole decimal number below 2^63");
    parser->at += length;
    if (is_number)
        return emit(parser, STEP_NUMBER, number);
    bool is_min = strcmp(word, "min") == 0;
    if (!marked && (is_min || strcmp(word, "max") == 0) && take(parser, "("))
        return parse_sum(parser) && expect(parser, ",") && parse_sum(parser) && expect(parser, ")") &&
               emit(parser, is_min ? STEP_MIN : STEP_MAX, 0);
    return emit_name(parser, word);
}

static bool parse_chain(struct parser *parser, const char *operators, bool (*operand)(struct parser *)) {
    bool sound = operand(parser);
    for (char op; sound && (op = take(parser, operators));)
        sound = operand(parser) && emit(parser, op, 0);
    return sound;
}

/* product = factor { ( "*" | "/" | "%" ) factor } */
static bool parse_product(struct parser *parser) {
    return parse_chain(parser, "*/%", parse_factor);
}

/* sum = product { ( "+" | "-" ) product } */
static bool parse_sum(struct parser *parser) {
    return parse_chain(parser, "+-", parse_product);
}

struct formula *formula_parse(struct arena *arena, const char *text, const char **message) {
    size_t length = strlen(text);
    if (length > MOST_BYTES) {
        *message = arena_printf(arena, "a formula has at most %d bytes", MOST_BYTES);
        return NULL;
    }
    struct formula *formula = ARENA_NEW(arena, struct formula, 1);
    formula->text = arena_copy(arena, text, length + 1);
    formula->names = ARENA_NEW(arena, const char *, length);
    formula->steps = ARENA_NEW(arena, struct formula_step, 2 * length); /* a negation takes two */
    struct parser parser = {arena, formula, text, "an operator"};
    if (parse_sum(&parser) && !*parser.at)
        return formula;
    *message = arena_printf(arena, "expected %s at character %td of \"%s\"", parser.expected,
                            parser.at - text + 1, text);
    return NULL;
}

static bool apply(char op, int64_t a, int64_t b, int64_t *result) {
    switch (op) {
    case '+':
        return !__builtin_add_overflow(a, b, result);
    case '-':
        return !__builtin_sub_overflow(a, b, result);
    case '*':
        return !__builtin_mul_overflow(a, b, result);
    case STEP_MIN:
    case STEP_MAX:
        *result = (a < b) == (op == STEP_MIN) ? a : b;
        return true;
    default:
        if (b == 0 || (a == INT64_MIN && b == -1))
            return false;
        *result = op == '/' ? a / b : a % b;
        return true;
    }
}

bool formula_evaluate(const struct formula *formula, const int64_t *values, int64_t *result) {
    int64_t below[MOST_BYTES], top = 0;
    int depth = 0;
    for (int i = 0; i < formula->step_count; i++) {
        struct formula_step step = formula->steps[i];
        if (step.op == STEP_NUMBER || step.op == STEP_NAME) {
            below[depth++] = top;
            top = step.op == STEP_NAME ? values[step.operand] : step.operand;
        } else {
            g_assert(depth > 0);
            if (!apply(step.op, below[--depth], top, &top))
                return false;
        }
    }
    *result = top;
    return true;
}
