/* The words of a result. */
#pragma once

#include <stdbool.h>

/* In order of precedence: a job's verdict is the lowest of its targets'. */
enum verdict {
    VERDICT_INVALID,
    VERDICT_FAIL,
    VERDICT_ERROR,
    VERDICT_UNSUPPORTED,
    VERDICT_INCONCLUSIVE,
    VERDICT_PASS,
    VERDICT_COUNT
};

enum stage { STAGE_KERNEL, STAGE_LOWERING, STAGE_OPTIMIZER, STAGE_CODEGEN, STAGE_COUNT };

enum reason {
    REASON_VALUE,
    REASON_POISON,
    REASON_UNDEFINED,
    REASON_MEMORY,
    REASON_TRAP,
    REASON_HANG,
    REASON_RACE,
    REASON_SCHEDULE,
    REASON_COMPILER_CRASH,
    REASON_COUNT
};

extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const stage_names[STAGE_COUNT];
extern const char *const reason_names[REASON_COUNT];

bool verdict_from_name(const char *name, enum verdict *verdict);
