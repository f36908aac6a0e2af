#include "worker/reduce/pass_names.h"

#include <glib.h>

static const char *const irregular[][2] = {
    {"AggressiveInstCombinePass", "aggressive-instcombine"},
    {"CorrelatedValuePropagationPass", "correlated-propagation"},
    {"IndVarSimplifyPass", "indvars"},
    {"LoopFullUnrollPass", "loop-unroll-full"},
    {"LoopIdiomRecognizePass", "loop-idiom"},
    {"PostOrderFunctionAttrsPass", "function-attrs"},
    {"PromotePass", "mem2reg"},
};

char **pass_names_guess(const char *class_name) {
    for (size_t i = 0; i < G_N_ELEMENTS(irregular); i++)
        if (g_str_equal(class_name, irregular[i][0]))
            return g_strsplit(irregular[i][1], " ", -1);
    /* "SLPVectorizerPass" gives "SLP-Vectorizer". */
    g_autoptr(GRegex) joints = g_regex_new("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", 0, 0, NULL);
    g_autofree char *stem = g_strndup(
        class_name, strlen(class_name) - (g_str_has_suffix(class_name, "Pass") ? strlen("Pass") : 0));
    g_autofree char *hyphenated = g_regex_replace_literal(joints, stem, -1, 0, "-", 0, NULL);
    char *guesses[] = {g_ascii_strdown(stem, -1), g_ascii_strdown(hyphenated ?: stem, -1), NULL};
    return g_memdup2(guesses, sizeof guesses);
}
