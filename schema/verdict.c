#include "schema/verdict.h"

#include <string.h>

const char *const verdict_names[VERDICT_COUNT] = {"invalid",     "fail",         "error",
                                                  "unsupported", "inconclusive", "pass"};
const char *const stage_names[STAGE_COUNT] = {"kernel", "lowering", "optimizer", "codegen"};
const char *const reason_names[REASON_COUNT] = {"value", "poison", "undefined", "memory",        "trap",
                                                "hang",  "race",   "schedule",  "compiler_crash"};

bool verdict_from_name(const char *name, enum verdict *verdict) {
    for (int i = 0; name && i < VERDICT_COUNT; i++)
        if (strcmp(name, verdict_names[i]) == 0) {
            *verdict = i;
            return true;
        }
    return false;
}
