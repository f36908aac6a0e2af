/* A job's side of its supervisor, its runner and the launcher. */
#pragma once

#include "schema/protocol.h"
#include "worker/job.h"

struct job_link {
    int supervisor; /* -1 for a job without one, as in a unit test */
    int runner_socket, runner_memory;
    enum phase phase;
    struct runner *runner; /* made by the first load of CPU code */
    int launcher;
    struct device_link *device; /* made by the first load on a real GPU */
    struct job_terms terms;
};

/* The supervisor sends one LINK_ORDER; the job sends the others, and LINK_RESULT last. */
enum link_frame {
    LINK_ORDER = 100, /* struct link_order, then the request's text */
    LINK_PHASE,       /* uint32_t */
    LINK_ARTIFACT,    /* name, NUL, bytes */
    LINK_KEPT,        /* JSON, or nothing to take it back */
    LINK_LOG,         /* empty; the supervisor answers with another, holding the log */
    LINK_EARLIER,     /* a name; the supervisor answers with another, holding that artifact */
    LINK_COMPILED,    /* bool: the artifacts so far are new code, which other jobs may use */
    LINK_DEADLINE,    /* int64_t microseconds */
    LINK_RESULT,      /* JSON */
    LINK_TIMING, /* empty; the supervisor answers with another, holding a FRAME_BASELINE's payload or nothing
                  */
};

struct link_order {
    struct job_order job;
    int target; /* an index into the request's targets */
    enum purpose purpose;
    bool has_earlier_code;
};

bool link_send_result(const struct job *job, const cJSON *result);

/* A job starts in PHASE_CHECK. */
#define LINK_NEW(supervisor_fd, socket_fd, memory_fd) \
    (struct job_link){supervisor_fd, socket_fd, memory_fd, PHASE_CHECK, .launcher = -1}
