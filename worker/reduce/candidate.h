/* In a job process: what a reduction's candidate needs beyond an ordinary check. All that the supervisor is
 * to know goes out as artifacts before compiling, which may crash. */
#pragma once

#include "worker/target/target.h"

/* JSON: the counts of `instructions`, the `signature`, `llvm`'s version, the `pipeline`, and `options` for
 * the target. */
#define CANDIDATE_FACTS "facts.json"

/* What the back end is given: the kernel alone, and with Assay's entry points that call it. */
#define CANDIDATE_ALONE "alone.ll"
#define CANDIDATE_CALLED "called.ll"

/* Takes from `args` and from the case what the kernel no longer has. */
void candidate_fit(struct arena *arena, struct request *request, LLVMValueRef kernel);

void candidate_send_facts(const struct target *target, LLVMValueRef kernel);

void candidate_send_modules(const struct target *target, LLVMValueRef optimized,
                            const struct signature *signature);
