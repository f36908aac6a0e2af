/* assay-runner. The first process only watches: a confined child serves the job, and is replaced if
 * the code that it runs destroys it. */
#include "worker/process/confine.h"
#include "worker/runner/runner.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct code *loaded;

/* The address space that this process was given, as by `ulimit -v`, and its part for the shared memory. */
static struct rlimit space;
static uint64_t window_bytes;

static bool send_reply(const struct runner_reply *reply) {
    return TEMP_FAILURE_RETRY(send(RUNNER_SOCKET_FD, reply, sizeof *reply, MSG_NOSIGNAL)) == sizeof *reply;
}

static bool apply_limits(const struct load_order *order) {
    static bool applied;
    rlim_t most = least(window_bytes + order->memory_bytes, space.rlim_cur);
    applied = applied || (setrlimit(RLIMIT_AS, &(struct rlimit){most, most}) == 0 &&
                          guard_make_stack(order->stack_bytes));
    return applied;
}

static void load(uint8_t *shared, const struct load_order *order, struct runner_reply *reply) {
    if (!apply_limits(order)) {
        refuse_for_memory(reply);
        return;
    }
    struct code *code = code_load(shared, order, reply);
    if (!code)
        return;
    code->next = loaded;
    loaded = code;
    reply->code = (uintptr_t)code;
}

static void run(uint8_t *shared, const struct run_order *order, struct runner_reply *reply) {
    struct code *code = loaded;
    while (code && (uintptr_t)code != order->code)
        code = code->next;
    if (code)
        code_run(code, shared, order, reply);
    else
        refuse(reply, REFUSED_ERROR, "the runner does not have this code");
}

static void serve(uint8_t *shared) {
    struct runner_order order;
    while (TEMP_FAILURE_RETRY(recv(RUNNER_SOCKET_FD, &order, sizeof order, 0)) == sizeof order) {
        struct runner_reply reply = {.serial = order.serial};
        if (order.shared_bytes > window_bytes)
            refuse_for_memory(&reply);
        else if (order.type == ORDER_LOAD)
            load(shared, &order.load, &reply);
        else
            run(shared, &order.run, &reply);
        if (!send_reply(&reply))
            return;
    }
}

/* Returns the child's wait status. */
static int serve_in_child(uint8_t *shared, const struct filter *filter) {
    pid_t watcher = getpid(), child = fork();
    if (child == 0) {
        if (!confine_to_parent(watcher) || !guard_install() || !confine(filter))
            _exit(EXIT_FAILURE);
        serve(shared);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        exit(EXIT_FAILURE);
    return status;
}

int main(void) {
    static struct filter filter;
    getrlimit(RLIMIT_AS, &space);
    window_bytes = least(RUNNER_WINDOW_BYTES, space.rlim_cur / 3);
    uint8_t *shared = mmap(NULL, window_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, RUNNER_MEMORY_FD, 0);
    if (shared == MAP_FAILED || pread(RUNNER_FILTER_FD, &filter, sizeof filter, 0) != sizeof filter) {
        fputs("assay-runner is started by assay-worker, and is of no use alone\n", stderr);
        return EXIT_FAILURE;
    }
    /* If the worker has gone already, so has the socket's other end. */
    confine_to_parent(getppid());
    close_range(0, RUNNER_SOCKET_FD - 1, 0);
    close_range(RUNNER_SOCKET_FD + 1, ~0U, 0);
    struct pollfd next_order = {.fd = RUNNER_SOCKET_FD, .events = POLLIN};
    for (;;) {
        struct runner_reply reply = {.fault = {FAULT_DIED, -1, serve_in_child(shared, &filter)}};
        if (!send_reply(&reply) || poll(&next_order, 1, -1) < 0 || (next_order.revents & POLLHUP))
            return EXIT_SUCCESS;
    }
}
