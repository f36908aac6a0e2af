/* The `cpu` family: x86-64 code, run by assay-runner on this host. */
#pragma once

#include "worker/target/target.h"

extern const struct target_family cpu_family;

/* model.c */

bool cpu_describe(struct target *target, const char *model, struct problem *problem);

/* As cpu_describe, for a named model, on a host with these features: "+sse2,-avx,...". */
bool cpu_describe_model(struct target *target, const char *model, const char *host_features,
                        struct problem *problem);

/* native.c */

struct loaded_code *cpu_load(const struct target *target, struct object object,
                             const struct signature *signature, struct problem *problem);
bool cpu_start(struct loaded_code *code, const struct run *run, struct problem *problem);
bool cpu_finish(struct loaded_code *code, const struct run *run, struct problem *problem);

/* fault.c */

struct fault;

/* Sets the ending of one input, and says why. */
void cpu_report_fault(struct arena *arena, const struct fault *fault, const struct signature *signature,
                      const struct run *run, uint32_t input);
