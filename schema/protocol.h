/* What the server and a worker say to each other: frames over a stream socket.
 *
 *   worker: HELLO
 *   server: JOB, then perhaps CANCEL      (a CANCEL that finds no job running is ignored)
 *   worker: for each target in order, its ARTIFACTs and one RESULT; then DONE
 *
 * After a CANCEL the remaining RESULTs may be missing, but DONE always comes.
 * A worker exits, with all that it started, when the socket closes. */
#pragma once

#include "common/arena.h"
#include "schema/limits.h"

#include <stdbool.h>
#include <stdint.h>

/* The server starts `assay-worker` without arguments, with the socket on this descriptor. */
enum { WORKER_SOCKET_FD = 3 };

/* Each worker's own open description of one file, which it holds an flock on while it times a kernel. */
enum { WORKER_TIMING_LOCK_FD = 4 };

/* A service and a remote worker must agree on this. Raise the first term when a frame changes. */
enum { PROTOCOL_VERSION = 1000 + LIMIT_COUNT };

enum frame_type {
    /* JSON: {"llvm": "22.1.8", "machine": TEXT, "targets": [{"target", "executor", "model"}]} */
    FRAME_HELLO = 1,
    FRAME_JOB,      /* struct job_order, then the request's text */
    FRAME_CANCEL,   /* empty */
    FRAME_ARTIFACT, /* target, NUL, name, NUL, bytes */
    FRAME_RESULT,   /* JSON: one entry of a job's `results` */
    FRAME_DONE,     /* empty */
    /* Before a JOB, at most one for each target: the code to time the new code against.
     * JSON {"target", "job", "commit", "code_hash", "interface_hash"}, NUL, its kernel.o */
    FRAME_BASELINE,
};

struct frame_header {
    uint32_t type, length;
};

struct job_order {
    uint64_t seed;
    struct limits limits;
};

struct frame {
    enum frame_type type;
    uint32_t length;
    char *payload; /* followed by a NUL; the reader's caller frees it with g_free */
};

/* Blocking. The payload is `head` followed by `body`; either may be empty. False if the peer is gone. */
bool frame_write(int fd, enum frame_type type, const void *head, size_t head_length, const void *body,
                 size_t body_length);

/* Blocking. False at the end of the stream, or for a payload longer than `most`; the frame then has
 * no payload, but keeps the type and length that were announced. */
bool frame_read(int fd, size_t most, struct frame *frame);

/* For a stream that is passed on as a whole. The payload may be cut short, or missing. */
void frame_append(GString *stream, struct frame_header header, const void *payload, size_t length);

/* Blocking. Sends such a stream. False if the peer is gone. */
bool frames_write(int fd, GBytes *stream);
