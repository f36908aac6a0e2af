/* What the request reader yields. Its refusals are tested over HTTP, in tests/e2e/test_requests.py. */
#include "schema/request.h"

#include <string.h>

static struct arena *arena;

/* Single quotes stand for double ones. */
static const struct request *read_quoted(const char *quoted) {
    char *text = g_strdelimit(arena_printf(arena, "%s", quoted), "'", '"');
    struct refusal refusal = {0};
    const struct request *request = request_read(arena, text, strlen(text), &default_limits, &refusal);
    g_assert_cmpstr(refusal.message, ==, NULL);
    return request;
}

static void test_defaults(void) {
    const struct request *r = read_quoted("{'kernel': {'kind': 'llvm', 'source': '\\ufeffIR'}}");
    g_assert_cmpstr(r->kernel.source, ==, "IR");
    g_assert_cmpstr(r->passes, ==, "default<O3>");
    g_assert_true(r->target_count == 1 && strcmp(r->targets[0], "cpu") == 0);
    g_assert_true(r->trials == -1 && r->timing && r->prove_seconds == 0.3);
    g_assert_false(r->reference || r->has_seed || r->tolerance.given || r->lower_subbyte || r->poison_inputs);
}

static void test_every_field(void) {
    const struct request *r = read_quoted(
        "{'name': 'n', 'commit': 'c', 'branch': 'b', 'labels': {'k': 'v'}, 'passes': '', 'trials': 0,"
        " 'kernel': {'kind': 'llvm', 'source': 'IR', 'function': '@tgt'},"
        " 'reference': {'kind': 'llvm', 'function': 'src'}, 'lowerings': ['subbyte'],"
        " 'targets': ['gfx942', 'sm_90', 'cpu:x86-64-v3'], 'seed': 18446744073709551615,"
        " 'args': {'n': {'range': [-1, 9007199254740993], 'multiple_of': 4, 'values': [1]},"
        "          'p': {'type': 'bf16', 'count': '2*n', 'access': 'out', 'fill': '0x1', 'align': 64}},"
        " 'cases': [{}, {'args': {'p': {'hex': '00ff'}}, 'expect': {'return': [1, 'poison']}}],"
        " 'tolerance': {'rel': 0.5, 'abs': 2}, 'prove': false, 'poison_inputs': true,"
        " 'launch': {'grid': ['n', 2], 'block': 64, 'mode': 'big_jump', 'compute_units': 304},"
        " 'timing': {'args': {'n': 8}}}");
    g_assert_cmpstr(arena_printf(arena, "%s %s %s %s %s %s %s %s %s", r->name, r->commit, r->branch,
                                 r->labels->child->string, r->kernel.function, r->reference->function,
                                 r->targets[0], r->targets[1], r->targets[2]),
                    ==, "n c b k tgt src amdgpu:gfx942 nvptx:sm_90 cpu:x86-64-v3");
    g_assert_true(!*r->passes && r->trials == 0 && r->has_seed && r->seed == UINT64_MAX && r->lower_subbyte);
    const struct arg_spec *n = &r->args[0], *p = &r->args[1];
    g_assert_cmpstr(n->high->valuestring, ==, "9007199254740993");
    g_assert_true(r->arg_count == 2 && n->multiple_of == 4 && n->values && !n->has_type && !n->has_access);
    g_assert_true(p->type.kind == SCALAR_BFLOAT && p->access == ACCESS_OUT && p->align == 64 && p->fill);
    g_assert_cmpstr(p->count->names[0], ==, "n");
    g_assert_true(r->case_count == 2 && !r->cases[0].args && r->cases[1].args && r->cases[1].expect);
    g_assert_true(r->tolerance.given && r->tolerance.rel == 0.5 && r->tolerance.abs == 2);
    g_assert_true(r->prove_seconds == 0 && r->poison_inputs && r->timing && r->timing_args);
    g_assert_true(r->launch.grid[1] && !r->launch.grid[2] && r->launch.block[0] && !r->launch.block[1]);
    g_assert_true(r->launch.mode == LAUNCH_BIG_JUMP && r->launch.compute_units == 304);
}

/* The first name is 7 and the second 3. */
static const char *evaluate(const char *text) {
    const char *message = NULL;
    const struct formula *formula = formula_parse(arena, text, &message);
    int64_t result = 0;
    if (!formula)
        return message;
    if (!formula_evaluate(formula, (int64_t[]){7, 3}, &result))
        return "undefined";
    return arena_printf(arena, "%" G_GINT64_FORMAT, result);
}

static void test_formulas(void) {
    static const char *const rows[][2] = {
        {"rows*(%1+1)/2", "14"},
        {" n - m - 1 ", "3"},
        {"n%4 + %n % %m", "4"},
        {"1+2*-n", "-13"},
        {"min(n, m)*10 + max(n, m)", "37"},
        {"min + 1", "8"},
        {"n/(m-3)", "undefined"},
        {"9223372036854775807+1", "undefined"},
        {"(-9223372036854775807-1)/-1", "undefined"},
        {"", "expected a number or a name at character 1 of \"\""},
        {"(n", "expected ')' at character 3 of \"(n\""},
        {"n m", "expected an operator at character 3 of \"n m\""},
        {"1.5", "expected a whole decimal number below 2^63 at character 1 of \"1.5\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpstr(evaluate(rows[i][0]), ==, rows[i][1]);
    g_autofree char *signs = g_strnfill(511, '-');
    g_assert_cmpstr(evaluate(arena_printf(arena, "%sn", signs)), ==, "-7");
    g_assert_cmpstr(evaluate(arena_printf(arena, "-%sn", signs)), ==, "a formula has at most 512 bytes");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    arena = arena_new();
    g_test_add_func("/request/defaults", test_defaults);
    g_test_add_func("/request/every-field", test_every_field);
    g_test_add_func("/request/formulas", test_formulas);
    int status = g_test_run();
    arena_free(arena);
    return status;
}
