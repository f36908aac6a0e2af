/* A job for tests of the front end and the targets, with a real runner and no supervisor. */
#pragma once

#include "worker/front/front.h"
#include "worker/ir.h"
#include "worker/process/spawn.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

struct rig {
    struct request request;
    struct job job;
    struct job_link link;
    struct runner_process runner;
    struct target *target;
    struct subject subject;
    struct problem problem;
};

static inline struct rig *rig_new(const char *target, const char *source) {
    struct arena *arena = arena_new();
    struct rig *rig = ARENA_NEW(arena, struct rig, 1);
    g_autofree char *runner = program_path("..", "assay-runner");
    g_assert_true(runner_spawn(runner, &rig->runner));
    rig->link = LINK_NEW(-1, rig->runner.socket, rig->runner.memory);
    rig->request = (struct request){.kernel = {.kind = "llvm", .source = source}, .passes = "default<O3>"};
    rig->job = (struct job){arena, &rig->request, &default_limits, target, 0, &rig->link};
    rig->target = target_open(&rig->job, &rig->problem);
    return rig;
}

/* The runner must end by itself when its socket closes. */
static inline void rig_free(struct rig *rig) {
    close(rig->runner.socket);
    close(rig->runner.memory);
    g_assert_cmpint(waitpid(rig->runner.pid, NULL, 0), ==, rig->runner.pid);
    arena_free(rig->job.arena);
}

typedef struct rig Rig;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

static inline bool rig_build(struct rig *rig) {
    return front_build(rig->target, &rig->subject, &rig->problem);
}

static inline void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        g_error("\"%s\" is not in \"%s\"", part, text);
}

static inline void assert_done(const struct rig *rig, bool done) {
    if (!done)
        g_error("%s", rig->problem.message);
}

static inline void assert_refused(const struct rig *rig, bool done, enum verdict verdict, const char *part) {
    g_assert_false(done);
    assert_contains(rig->problem.message, part);
    g_assert_cmpstr(verdict_names[rig->problem.verdict], ==, verdict_names[verdict]);
}
