/* The intrinsics of GPUs: one table for each file, ending in a row without a name. */
#pragma once

#include "worker/oracle/import/importer.h"

/* The first two need a GPU kernel around them. */
extern const struct rule work_item_rules[], cross_lane_rules[], amdgcn_rules[];

static inline uint64_t immediate(LLVMValueRef call, unsigned operand) {
    return LLVMConstIntGetZExtValue(LLVMGetOperand(call, operand));
}
