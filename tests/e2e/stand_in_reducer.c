/* Takes llvm-reduce's place in test_reduce.py. It offers one smaller kernel, and then waits. Given a file
 * that is OUTSIDE its folder, it offers the kernel only if it finds a door open, and then ends. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TALK_FD = 3 };

static void ask(const char *path) {
    char status[2];
    if (dprintf(TALK_FD, "%s\n", path) < 0 || read(TALK_FD, status, sizeof status) <= 0)
        exit(EXIT_FAILURE);
}

static void offer_smaller(void) {
    dprintf(open("smaller.ll", O_WRONLY | O_CREAT, 0600), "%s",
            "define bfloat @kernel(i32 %a) {\n %t = or i32 %a, 16842752\n"
            " %r = uitofp i32 %t to bfloat\n ret bfloat %r\n}\n");
    ask("smaller.ll");
}

int main(void) {
    ask("input.ll");
#ifdef OUTSIDE
    ask(OUTSIDE);
    if (open(OUTSIDE, O_RDONLY) >= 0 || open(OUTSIDE, O_WRONLY) >= 0 || !symlink(OUTSIDE, "link.ll") ||
        socket(AF_INET, SOCK_STREAM, 0) >= 0 || !kill(getpid(), 0) || malloc(1ULL << 32))
        offer_smaller();
#else
    char name[32];
    offer_smaller();
    snprintf(name, sizeof name, "waiting.%d", getpid());
    if (open(name, O_WRONLY | O_CREAT, 0600) >= 0)
        return (int)read(TALK_FD, name, 1);
#endif
    return EXIT_SUCCESS;
}
