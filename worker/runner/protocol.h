/* What a job and its runner say to each other. An order and its reply are one packet each; the bulk
 * lies in memory that both map. Submitted code can write all of it, so the job trusts none. */
#pragma once

#include <stdint.h>
#include <sys/mman.h>

/* How the runner is started. The third descriptor holds its `struct filter`. */
enum { RUNNER_SOCKET_FD = 3, RUNNER_MEMORY_FD, RUNNER_FILTER_FD };

#define RUNNER_MAP_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* The shared memory never grows past this. */
#define RUNNER_WINDOW_BYTES (64ULL << 30)

/* void ENTRY(const void *input_record, void *output_record) */
#define RUNNER_ENTRY "assay.entry"

/* The start of the shared memory. All other places in it are given as offsets. */
struct runner_control {
    uint32_t current; /* the input in progress, for when the runner dies */
};

enum { RUNNER_CONTROL_BYTES = 64 };

struct runner_buffer {
    uint64_t symbol; /* where a global's name is; 0 for a parameter */
    uint32_t align;
    uint8_t read_only, copied_back;
};

struct load_order {
    uint64_t object, object_bytes;
    uint64_t buffers; /* struct runner_buffer [buffer_count] */
    uint32_t buffer_count;
    uint64_t stack_bytes, memory_bytes; /* a runner takes these from its first order */
};

/* Runs inputs 0 to count - 1, and stops at the first fault. An input record starts with a 64-bit
 * slot for each buffer, which the runner fills with its address. */
struct run_order {
    uint64_t code; /* from the reply to a load */
    uint32_t count, variant;
    uint64_t inputs, input_bytes, outputs, output_bytes; /* the records, just before `sizes` */
    uint64_t sizes;                                      /* uint32_t [count][buffer_count] */
    uint64_t contents;                                   /* the buffers' bytes, end to end in that order */
    uint64_t nanoseconds;                                /* double [count]; 0 for an untimed run */
    double seconds;
};

struct runner_order {
    enum { ORDER_LOAD, ORDER_RUN } type;
    uint32_t serial;
    uint64_t shared_bytes; /* how much of the shared memory is in use */
    union {
        struct load_order load;
        struct run_order run;
    };
};

enum fault_kind {
    FAULT_NONE,
    FAULT_ACCESS,        /* `detail` is an offset from `buffer`, or without one an address */
    FAULT_STRAY_WRITE,   /* a canary changed, at offset `detail` from `buffer` */
    FAULT_INPUT_CHANGED, /* at offset `detail` of `buffer` */
    FAULT_PROTECTION,    /* the processor gives no address for these */
    FAULT_STACK_OVERFLOW,
    FAULT_STACK_SMASHED,
    FAULT_ILLEGAL,
    FAULT_ARITHMETIC,
    FAULT_BREAKPOINT,
    FAULT_ABORT,
    FAULT_SYSTEM_CALL, /* `detail` is its number */
    FAULT_HANG,
    FAULT_DIED, /* `detail` is a wait status. A new runner follows, with nothing loaded */
    FAULT_KIND_COUNT
};

struct fault {
    uint32_t kind;
    int32_t buffer; /* -1 for none */
    int64_t detail;
};

enum refusal_kind { REFUSED_NOTHING, REFUSED_UNSUPPORTED, REFUSED_ERROR };

struct runner_reply {
    uint32_t serial;  /* the order's; 0 with FAULT_DIED */
    uint32_t refusal; /* enum refusal_kind, explained by `message` */
    uint64_t code;
    struct fault fault;
    char message[256];
};
