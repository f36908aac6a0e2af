/* Every limit, by the name that sets it (`--limit NAME=VALUE`) and that a refusal quotes. */
#pragma once

#include <stdint.h>

#define ASSAY_LIMITS(X)                                                       \
    X(source_bytes, 4 << 20, "IR text of one kernel or reference")            \
    X(body_bytes, 32 << 20, "one HTTP request body")                          \
    X(lanes, 4096, "lanes of a vector, or scalars in an aggregate value")     \
    X(integer_bits, 4096, "width of an integer")                              \
    X(global_bytes, 16 << 20, "all globals of a module")                      \
    X(stack_bytes, 16 << 20, "live allocas of one input")                     \
    X(artifact_bytes, 16 << 20, "one stored artifact")                        \
    X(call_depth, 1024, "nested calls")                                       \
    X(steps, 1 << 28, "IR instructions that the oracle runs for one input")   \
    X(compile_seconds, 30, "parsing, optimising and emitting for one target") \
    X(compile_bytes, 2LL << 30, "memory to compile")                          \
    X(job_seconds, 120, "one job, all its targets together")                  \
    X(buffer_bytes, 1 << 30, "all buffers of one input")                      \
    X(queued_jobs, 10000, "jobs waiting for a worker")

struct limits {
#define X(name, initial, meaning) int64_t name;
    ASSAY_LIMITS(X)
#undef X
};

extern const struct limits default_limits;
