/* assay-launcher. The first process opens no driver: it passes each job's orders to an engine, and replaces
 * the engine when a kernel faults or hangs, when the driver crashes, or when a job goes in mid-order. */
#include "worker/launcher/engine.h"
#include "worker/process/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct engine {
    pid_t pid; /* 0 for none */
    int socket, log;
    bool greeted;
};

static struct filter filter;
static uint8_t *window;
/* The spare keeps the driver initialised, which can take seconds, while the other is replaced. */
static struct engine current, spare;
static pid_t dying;

static _Noreturn void become_engine(pid_t parent, int socket, int log) {
    if (!confine_to_parent(parent) || dup2(socket, STDIN_FILENO) < 0 || dup2(log, STDOUT_FILENO) < 0 ||
        dup2(log, STDERR_FILENO) < 0 || close_range(STDERR_FILENO + 1, ~0U, 0))
        _exit(EXIT_FAILURE);
    int turns = open("/proc/self/exe", O_RDONLY);
    if (turns < 0 || !engine_confine(&filter))
        perror("the launcher cannot be confined");
    else
        engine_serve(STDIN_FILENO, window, turns);
    _exit(EXIT_SUCCESS);
}

/* Without an engine, each order is answered as if one had died. */
static struct engine start_engine(void) {
    int pair[2] = {-1, -1}, log = memfd_create("log", 0);
    pid_t parent = getpid(), pid = log < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) ? -1 : fork();
    if (pid == 0)
        become_engine(parent, pair[1], log);
    close(pair[1]);
    return (struct engine){pid, pair[0], log, false};
}

static void replace_engine(void) {
    if (dying > 0)
        TEMP_FAILURE_RETRY(waitpid(dying, NULL, 0));
    if ((dying = current.pid) > 0)
        kill(dying, SIGKILL);
    close(current.socket);
    close(current.log);
    current = spare.pid ? spare : start_engine();
    spare = start_engine();
}

static void read_last_words(char *text, size_t room) {
    off_t end = lseek(current.log, 0, SEEK_END), most = (off_t)room - 1;
    ssize_t got = pread(current.log, text, most, MAX(end - most, 0));
    text[MAX(got, 0)] = '\0';
}

/* False if the engine has died, or if `listener` hangs up first. */
static bool hear_engine(int listener, void *packet, size_t length) {
    struct pollfd fds[] = {{current.socket, POLLIN, 0}, {listener, 0, 0}};
    return current.pid > 0 && TEMP_FAILURE_RETRY(poll(fds, 2, -1)) > 0 && fds[0].revents &&
           recv(current.socket, packet, length, 0) == (ssize_t)length;
}

static bool hear_greeting(int listener, struct launcher_greeting *greeting) {
    return current.greeted || (current.greeted = hear_engine(listener, greeting, sizeof *greeting));
}

static struct launcher_reply ask_engine(int listener, const struct launcher_order *order) {
    struct launcher_greeting greeting;
    struct launcher_reply reply;
    if (!hear_greeting(listener, &greeting) || send(current.socket, order, sizeof *order, MSG_NOSIGNAL) < 0 ||
        !hear_engine(listener, &reply, sizeof reply)) {
        reply = (struct launcher_reply){.status = LAUNCHER_DIED};
        read_last_words(reply.message, sizeof reply.message);
    }
    if (reply.status > LAUNCHER_REFUSED)
        replace_engine();
    return reply;
}

static void clear_window(void) {
    if (ftruncate(LAUNCHER_WINDOW_FD, 0) || ftruncate(LAUNCHER_WINDOW_FD, LAUNCHER_WINDOW_BYTES))
        exit(EXIT_FAILURE);
}

static void serve_job(int job) {
    struct launcher_order order;
    bool used = false;
    while (TEMP_FAILURE_RETRY(recv(job, &order, sizeof order, 0)) == sizeof order) {
        if (!spare.pid)
            spare = start_engine();
        used = true;
        struct launcher_reply reply = ask_engine(job, &order);
        send(job, &reply, sizeof reply, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    /* While the job's process lives, it can see the window. */
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){job, 0, 0}, 1, -1));
    close(job);
    if (!used)
        return;
    clear_window();
    /* The next job should not have to wait for a context. */
    ask_engine(LAUNCHER_SOCKET_FD, &(struct launcher_order){.verb = LAUNCHER_END});
    ask_engine(LAUNCHER_SOCKET_FD, &(struct launcher_order){LAUNCHER_BEGIN, .vendor = order.vendor});
}

int main(void) {
    window = mmap(NULL, LAUNCHER_WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, LAUNCHER_WINDOW_FD, 0);
    if (window == MAP_FAILED || pread(LAUNCHER_FILTER_FD, &filter, sizeof filter, 0) != sizeof filter) {
        fputs("assay-launcher is started by assay-worker, and is of no use alone\n", stderr);
        return EXIT_FAILURE;
    }
    confine_to_parent(getppid());
    close_range(LAUNCHER_FILTER_FD, ~0U, 0);
    clear_window();
    /* CUDA would otherwise keep each job's code on disk. */
    setenv("CUDA_CACHE_DISABLE", "1", true);
    struct launcher_greeting greeting;
    current = start_engine();
    if (!hear_greeting(LAUNCHER_SOCKET_FD, &greeting)) {
        char words[LAUNCHER_MESSAGE_BYTES];
        read_last_words(words, sizeof words);
        fprintf(stderr, "assay-launcher: the GPU's driver did not start: %s\n", words);
        return EXIT_FAILURE;
    }
    send(LAUNCHER_SOCKET_FD, &greeting, sizeof greeting, MSG_NOSIGNAL);
    for (int job; descriptors_receive(LAUNCHER_SOCKET_FD, &job, 1) == 1;)
        serve_job(job);
    return EXIT_SUCCESS;
}
