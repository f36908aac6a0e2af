/* How an entry point finds one input and leaves its result: as a record of each.
 *
 * An input record starts with a 64-bit address for each buffer. Then come the leaves in order, each
 * in a container of 1, 2, 4, 8 or 8k bytes, aligned to its size or to 8. So the lanes of a vector
 * are adjacent. A record's size is a multiple of 8. */
#pragma once

#include "worker/batch.h"

#include <llvm-c/Core.h>

struct record {
    const struct leaves *leaves;
    uint32_t *offsets; /* of each leaf */
    size_t bytes;
};

struct records {
    struct record input, output;
};

struct records records_lay_out(struct arena *arena, const struct signature *signature);

uint32_t record_container_bytes(struct scalar_type type);

/* Record i is for input chosen[i]. The buffers' addresses are left to the executor. */
void records_pack(const struct records *records, const struct batch *batch, const uint16_t *chosen,
                  uint32_t count, uint8_t *inputs);

/* Fills outcome->words. The addresses in `inputs` turn returned pointers into buffer_pointer's form. */
void records_unpack(const struct records *records, const struct signature *signature,
                    const struct batch *batch, const uint16_t *chosen, uint32_t count, const uint8_t *inputs,
                    const uint8_t *outputs, struct outcome *outcome);

/* Builds the loads from an input record, a call that is never inlined, and the stores to an output
 * record. The two pointers may be in any address space. Returns the call. In entry.c. */
LLVMValueRef records_build_call(const struct records *records, const struct signature *signature,
                                LLVMBuilderRef builder, LLVMValueRef kernel, LLVMValueRef input,
                                LLVMValueRef output);
