/* Calling code that may crash or never return, and living on. */
#include "worker/runner/runner.h"

#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

/* The guard is wide so that a big frame cannot step over it. */
enum { STACK_GUARD_BYTES = 256 << 20, SIGNAL_STACK_BYTES = 128 << 10 };

static struct span stack;
static jmp_buf escape;
static struct fault raised;
static double seconds_allowed;
static volatile sig_atomic_t guarding;

/* Counts calls, and is odd during one. */
static volatile uint64_t call_clock;

/* Keeps the runner's stack pointer in a register that the callee must preserve. */
void call_on_stack(const void *input, void *output, entry_function *entry, void *top);
__asm__(".pushsection .text\n"
        ".p2align 4\n"
        "call_on_stack:\n"
        "    push %rbp\n"
        "    mov %rsp, %rbp\n"
        "    mov %rcx, %rsp\n"
        "    call *%rdx\n"
        "    leave\n"
        "    ret\n"
        ".popsection");

_Noreturn void guard_raise(struct fault fault) {
    raised = fault;
    _longjmp(escape, 1);
}

static struct fault fault_of_signal(const siginfo_t *info) {
    uintptr_t address = (uintptr_t)info->si_addr;
    switch (info->si_signo) {
    case SIGILL:
        return (struct fault){FAULT_ILLEGAL, -1, 0};
    case SIGFPE:
        return (struct fault){FAULT_ARITHMETIC, -1, 0};
    case SIGTRAP:
        return (struct fault){FAULT_BREAKPOINT, -1, 0};
    case SIGSYS:
        return (struct fault){FAULT_SYSTEM_CALL, -1, info->si_syscall};
    default:
        if (info->si_code == SI_KERNEL)
            return (struct fault){FAULT_PROTECTION, -1, 0};
        if ((uintptr_t)stack.start - address <= STACK_GUARD_BYTES)
            return (struct fault){FAULT_STACK_OVERFLOW, -1, 0};
        return (struct fault){FAULT_ACCESS, -1, (int64_t)address};
    }
}

static void on_fault(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    if (!guarding)
        _Exit(EXIT_FAILURE);
    guard_raise(fault_of_signal(info));
}

/* A periodic tick looks for a call that is still the one it saw before, so that calls cost no timer. */
static void on_tick(int number) {
    static uint64_t seen_call;
    static double seen_at;
    (void)number;
    struct timespec clock;
    if (call_clock % 2 == 0 || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock))
        return;
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    if (seen_call != call_clock) {
        seen_call = call_clock;
        seen_at = now;
    } else if (now - seen_at >= seconds_allowed) {
        guard_raise((struct fault){FAULT_HANG, -1, 0});
    }
}

/* Handlers are left by longjmp, so they must not block their signal. */
bool guard_install(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    const int flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
    stack_t spare = {.ss_sp = pages_new(SIGNAL_STACK_BYTES, PAGE_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    struct sigaction fault = {.sa_sigaction = on_fault, .sa_flags = flags | SA_SIGINFO};
    struct sigaction tick = {.sa_handler = on_tick, .sa_flags = flags};
    bool installed = spare.ss_sp && !sigaltstack(&spare, NULL) && !sigaction(SIGPROF, &tick, NULL);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        installed = installed && !sigaction(faults[i], &fault, NULL);
    return installed;
}

bool guard_make_stack(size_t size) {
    size = rounded_up(size, PAGE_BYTES);
    stack = (struct span){pages_new(size, STACK_GUARD_BYTES), size};
    return stack.start;
}

static void allow_seconds(double seconds) {
    if (seconds == seconds_allowed)
        return;
    seconds_allowed = seconds;
    struct timeval period = {.tv_usec = (long)fmin(fmax(seconds / 8 * 1e6, 1e3), 1e5)};
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

struct fault guard_run(void (*work)(void *), void *context, double seconds) {
    allow_seconds(seconds);
    raised = (struct fault){FAULT_NONE, -1, 0};
    if (!_setjmp(escape)) {
        guarding = true;
        work(context);
    }
    guarding = false;
    call_clock += call_clock % 2;
    fesetenv(FE_DFL_ENV);
    return raised;
}

void guard_call(const struct code *code, const struct run_order *order, uint8_t *shared, uint32_t count) {
    volatile uint32_t *current = &((struct runner_control *)shared)->current;
    uint32_t first = *current;
    size_t input_bytes = order->input_bytes, output_bytes = order->output_bytes;
    const uint8_t *inputs = shared + order->inputs;
    uint8_t *outputs = shared + order->outputs, *top = stack.start + stack.size;
    entry_function *entry = code->entry;
    uint64_t clock = call_clock + 1;
    for (uint32_t i = first; i < first + count; i++, clock += 2) {
        *current = i;
        call_clock = clock;
        call_on_stack(inputs + i * input_bytes, outputs + i * output_bytes, entry, top);
    }
    call_clock = clock - 1;
}
