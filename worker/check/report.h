/* Inputs, outputs and findings as JSON and as sentences. */
#pragma once

#include "worker/check/stages.h"

extern const char *const report_stage_subjects[STAGE_COUNT];

/* " for a = 0x1, n = 0x2", or nothing if there are no scalars. For g_free. */
char *report_scalars(const struct inputs *inputs, uint32_t input);

/* All that a case needs to repeat the input. */
cJSON *report_arguments(const struct inputs *inputs, uint32_t input);

cJSON *report_outputs(const struct inputs *inputs, const struct evaluation *evaluation, uint32_t input);

/* The phrase, then the instruction or parameter and its function. For g_free. */
char *report_at(const char *why, LLVMValueRef where);

/* Why an input ended abnormally: the phrase, and the instruction if it is known. For g_free. */
char *report_ending(const struct evaluation *evaluation, uint32_t input);

/* Sets a result's verdict, stage, reason, message and counterexample. */
void report_finding(cJSON *result, const struct finding *finding);

/* Sets a result's verdict and message, and removes what belonged to an earlier one. */
void report_verdict(cJSON *result, enum verdict verdict, const char *message);

/* The same, with more words around its message. */
void report_finding_with(cJSON *result, const struct finding *finding, const char *before, const char *after);
