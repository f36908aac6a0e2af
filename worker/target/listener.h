/* LLVM reports some errors only to the context's handler, and then claims success. */
#pragma once

#include "worker/ir.h"
#include "worker/target/target.h"

struct listener {
    const struct job *job;
    LLVMContextRef context;
    LLVMDiagnosticHandler earlier;
    void *earlier_data;
    struct problem *problem;
    bool heard_error;
};

/* Enters the phase. The first error until the end becomes the problem. */
void listener_begin(struct listener *listener, const struct target *target, enum phase phase,
                    LLVMModuleRef module, struct problem *problem);

/* Goes back to PHASE_CHECK. False if there was an error. */
bool listener_end(const struct listener *listener);
