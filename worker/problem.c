#include "worker/problem.h"

bool problem_set(struct problem *problem, enum verdict verdict, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    problem->verdict = verdict;
    g_strlcpy(problem->message, text, sizeof problem->message);
    return false;
}
