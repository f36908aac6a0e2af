#include "common/json.h"

#include <string.h>

static cJSON *parse(const char *text, struct json_error *error) {
    g_autofree char *unterminated = g_memdup2(text, MAX(strlen(text), 1));
    return json_parse(unterminated, strlen(text), 1000, error);
}

static void test_round_trips(void) {
    static const char *const texts[][2] = {
        {"[9007199254740993, 0.30000000000000004, -0, 1E+999]",
         "[9007199254740993,0.30000000000000004,-0,1E+999]"},
        {"\xef\xbb\xbf {\r\n\"é\": \"\\ud83d\\ude00\\n\", \"É\": [{}, []]}\r\n",
         "{\"é\":\"😀\\n\",\"É\":[{},[]]}"},
        {"[true, false, null, \"\\\\u0000\", {\"\": \"\"}]", "[true,false,null,\"\\\\u0000\",{\"\":\"\"}]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct json_error error;
        g_autoptr(cJSON) json = parse(texts[i][0], &error);
        g_assert_nonnull(json);
        g_autofree char *printed = json_print(json);
        g_assert_cmpstr(printed, ==, texts[i][1]);
    }
}

static void test_refusals(void) {
    static const char *const texts[][2] = {
        {"", "1:1 the text ends too soon"},
        {"{\"a\": \"b", "1:9 the text ends too soon"},
        {"{} junk", "1:4 more text follows the value"},
        {"truex", "1:5 more text follows the value"},
        {"[01]", "1:3 malformed number"},
        {"[1.]", "1:4 malformed number"},
        {"[-.5]", "1:3 malformed number"},
        {"[1e+]", "1:5 malformed number"},
        {"[1,]", "1:4 no comma may follow the last element"},
        {"[None]", "1:2 expected a value"},
        {"[-Infinity]", "1:3 JSON has no NaN or Infinity; a float's bits are written as \"0x...\""},
        {"[1 2]", "1:4 expected ',' or ']'"},
        {"{\"a\" 1}", "1:6 expected ':'"},
        {"{\"a\": 1,}", "1:9 no comma may follow the last element"},
        {"{a: 1}", "1:2 expected a quoted key"},
        {"{'a': 1}", "1:2 a string needs double quotes"},
        {"[1 // one\n]", "1:4 JSON has no comments"},
        {"{\"k\": 1,\n \"\\u006b\": 2}", "2:2 duplicate key"},
        {"\"é\\u0000\"", "1:3 a string may not hold \\u0000"},
        {"\"\\uZZZZ\"", "1:2 malformed escape"},
        {"\"\\x\"", "1:2 malformed escape"},
        {"[\"\\ud83d\"]", "1:2 this string holds half of a surrogate pair"},
        {"\"a\nb\"", "1:3 a line break or control character in a string must be escaped"},
        {"\n\"caf\xe9\"", "2:5 the text is not UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct json_error error;
        g_assert_null(parse(texts[i][0], &error));
        g_autofree char *said = g_strdup_printf("%zu:%zu %s", error.line, error.column, error.message);
        g_assert_cmpstr(said, ==, texts[i][1]);
    }
}

static void test_bounds(void) {
    struct json_error error;
    g_autofree char *deep = g_strnfill(100000, '[');
    g_assert_null(parse(deep, &error));
    g_assert_cmpuint(error.column, ==, JSON_MOST_DEPTH + 1);
    g_autoptr(cJSON) three = json_parse("[1,2]", 5, 3, &error);
    g_assert_nonnull(three);
    g_assert_null(json_parse("[1,2]", 5, 2, &error));
    g_assert_true(error.too_many_values);
}

static void test_whole_numbers(void) {
    struct json_error error;
    g_autoptr(cJSON) json = parse("[[18446744073709551615, 1e6],"
                                  " [18446744073709551616, 9007199254740993.0, 1.5, -1, 1e999, \"1\"]]",
                                  &error);
    uint64_t number = 0;
    g_assert_true(json_whole_number(json->child->child, &number) && number == UINT64_MAX);
    g_assert_true(json_whole_number(json->child->child->next, &number) && number == 1000000);
    for (const cJSON *inexact = json->child->next->child; inexact; inexact = inexact->next)
        g_assert_false(json_whole_number(inexact, &number));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/json/round-trips", test_round_trips);
    g_test_add_func("/json/refusals", test_refusals);
    g_test_add_func("/json/bounds", test_bounds);
    g_test_add_func("/json/whole-numbers", test_whole_numbers);
    return g_test_run();
}
