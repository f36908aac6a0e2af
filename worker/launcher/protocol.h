/* What a job and the launcher say to each other. An order and its one reply are a packet each; the bulk
 * lies at the start of a window that both map. The launcher has no GLib, and so neither has this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* How the launcher is started. On its socket it sends a struct launcher_greeting, and then receives one
 * descriptor for each job. The third descriptor holds its `struct filter`. */
enum { LAUNCHER_SOCKET_FD = 3, LAUNCHER_WINDOW_FD, LAUNCHER_FILTER_FD };

enum { LAUNCHER_WINDOW_BYTES = 64 << 20, LAUNCHER_MOST_MODULES = 256, LAUNCHER_MESSAGE_BYTES = 768 };

enum vendor { VENDOR_AMD, VENDOR_NVIDIA, VENDOR_COUNT };

static const struct {
    const char *node;     /* exists on a host with the vendor's kernel driver */
    const char *variable; /* names the library to use, whether or not the node exists; if empty, none */
} vendor_signs[VENDOR_COUNT] = {{"/dev/kfd", "ASSAY_HIP_LIBRARY"}, {"/dev/nvidiactl", "ASSAY_CUDA_LIBRARY"}};

static inline bool vendor_is_wanted(enum vendor vendor) {
    const char *library = getenv(vendor_signs[vendor].variable);
    return library ? *library != '\0' : access(vendor_signs[vendor].node, F_OK) == 0;
}

struct device_facts {
    char model[32]; /* such as "gfx942" or "sm_90"; empty without a device */
    char name[256]; /* without a device, why there is none; empty if none was looked for */
    uint32_t compute_units, wave_size, cache_bytes;
};

struct launcher_greeting {
    struct device_facts devices[VENDOR_COUNT];
};

enum launcher_verb {
    LAUNCHER_BEGIN, /* until its reply, the window may be an earlier job's */
    LAUNCHER_LOAD,  /* the image is in the window. Loading a module again resets its globals */
    LAUNCHER_RESERVE,
    LAUNCHER_COPY_IN,
    LAUNCHER_COPY_OUT,
    LAUNCHER_FIND_GLOBAL, /* its name is in the window */
    LAUNCHER_LAUNCH,      /* the arguments are in the window, and then the kernel's name */
    LAUNCHER_END,         /* not the job's to send: it has gone */
};

struct launcher_order {
    uint32_t verb, vendor, module; /* the job numbers its modules */
    uint64_t address, bytes;
    uint32_t stack_bytes; /* of a load: for each work-item, if the driver cannot work that out */
    uint32_t has_data;    /* of a load: it has globals, constant or not */
    uint32_t grid[3], block[3], shared_bytes, timed;
    double seconds;
};

enum launcher_status {
    LAUNCHER_DONE,
    LAUNCHER_REFUSED, /* by the driver, with `code`, or by the launcher, with none */
    /* After each of these the context is gone, with all modules and memory. */
    LAUNCHER_FAULTED, /* the kernel ended with `code` */
    LAUNCHER_HUNG,
    LAUNCHER_DIED,  /* the message is the end of the driver's log */
    LAUNCHER_SPENT, /* the job has left something that cannot be wiped */
};

struct launcher_reply {
    uint32_t status;
    int32_t code; /* HIP and CUDA number their errors alike */
    uint64_t address, bytes;
    double nanoseconds;
    char message[LAUNCHER_MESSAGE_BYTES];
};
