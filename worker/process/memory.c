#include "worker/process/memory.h"

#include <glib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CHECK_COPIES = 12 }; /* of an input's buffers, with their poison, that checking may hold */

struct memory_use memory_of(pid_t pid) {
    enum { RESIDENT = 1, SHARED, DATA = 5, FIELDS };
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid), *text = NULL;
    int64_t bytes[FIELDS] = {0};
    if (g_file_get_contents(path, &text, NULL, NULL)) {
        char *next = text;
        for (int i = 0; i < FIELDS; i++)
            bytes[i] = g_ascii_strtoll(next, &next, 10) * getpagesize();
    }
    return (struct memory_use){bytes[RESIDENT] - bytes[SHARED], bytes[DATA]};
}

bool memory_cap_job(pid_t job, struct memory_use use, const struct limits *limits) {
    double checked =
        (double)limits->buffer_bytes + (double)limits->global_bytes + (double)limits->stack_bytes;
    rlim_t most = (rlim_t)MIN((double)limits->compile_bytes + CHECK_COPIES * checked + (1 << 30), 0x1p60);
    const struct {
        __rlimit_resource_t resource;
        rlim_t most;
    } caps[] = {{RLIMIT_DATA, use.mapped + most}, {RLIMIT_FSIZE, most}};
    for (size_t i = 0; i < G_N_ELEMENTS(caps); i++) {
        struct rlimit limit;
        if (prlimit(job, caps[i].resource, NULL, &limit))
            return false;
        limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, caps[i].most);
        if (prlimit(job, caps[i].resource, &limit, NULL))
            return false;
    }
    return true;
}
