/* Every limit, by the name that sets it (`--limit NAME=VALUE`) and that a refusal quotes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ASSAY_LIMITS(X)                                                       \
    X(source_bytes, 4 << 20, "IR text of one kernel or reference")            \
    X(body_bytes, 32 << 20, "one HTTP request body")                          \
    X(transfer_bytes, 256 << 20, "all large HTTP bodies in flight together")  \
    X(json_values, 1 << 20, "JSON values in one request")                     \
    X(lanes, 4096, "lanes of a vector, or scalars in an aggregate value")     \
    X(terms, 4096, "names, numbers and operations in one expression")         \
    X(integer_bits, 4096, "width of an integer")                              \
    X(global_bytes, 16 << 20, "all globals of a module")                      \
    X(stack_bytes, 16 << 20, "live allocas of one input")                     \
    X(artifact_bytes, 16 << 20, "one stored artifact")                        \
    X(result_bytes, 64 << 20, "one target's result, as JSON")                 \
    X(call_depth, 1024, "nested calls")                                       \
    X(steps, 1 << 28, "IR instructions that the oracle runs for one input")   \
    X(isl_operations, 5 << 20, "isl's steps to analyse or schedule a nest")   \
    X(compile_seconds, 30, "parsing, optimising and emitting for one target") \
    X(compile_bytes, 2LL << 30, "memory to compile")                          \
    X(job_seconds, 120, "one job, all its targets on one worker")             \
    X(buffer_bytes, 1 << 30, "all buffers of one input")                      \
    X(reuse_bytes, 64 << 20, "compiled code that each worker keeps")          \
    X(queued_jobs, 10000, "jobs waiting for a worker")                        \
    X(token_jobs, 5000, "unfinished jobs of one token or hook")               \
    X(batch_jobs, 1000, "jobs in one batch")                                  \
    X(lease_seconds, 10, "silence that costs a remote worker its job")        \
    X(stop_seconds, 30, "waiting for running jobs after SIGTERM")

struct limits {
#define X(name, initial, meaning) int64_t name;
    ASSAY_LIMITS(X)
#undef X
};

extern const struct limits default_limits;

/* One row for each field of struct limits. */
struct limit_row {
    const char *name, *meaning;
    size_t offset;
};

#define X(name, initial, meaning) +1
enum { LIMIT_COUNT = 0 ASSAY_LIMITS(X) };
#undef X

extern const struct limit_row limit_rows[LIMIT_COUNT];

static inline int64_t limit_value(const struct limits *limits, const struct limit_row *row) {
    return *(const int64_t *)((const char *)limits + row->offset);
}

/* `setting` is NAME=VALUE, and VALUE a positive whole number, perhaps ending in K, M or G for powers of
 * 1,024. Returns NULL, or what is wrong, for g_free. */
char *limits_set(struct limits *limits, const char *setting);
