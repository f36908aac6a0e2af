/* Putting the runner's faults into words. */
#include "worker/runner/protocol.h"
#include "worker/target/cpu/cpu.h"

#include <inttypes.h>
#include <sys/wait.h>

static const struct {
    enum ending ending;
    const char *phrase;
} faults[FAULT_KIND_COUNT] = {
    [FAULT_ACCESS] = {ENDED_MEMORY, "an access"},
    [FAULT_STRAY_WRITE] = {ENDED_MEMORY, "a write"},
    [FAULT_INPUT_CHANGED] = {ENDED_MEMORY, "a write to an `in` buffer,"},
    [FAULT_PROTECTION] = {ENDED_MEMORY, "a protection fault (a misaligned vector access, or a wild pointer)"},
    [FAULT_STACK_OVERFLOW] = {ENDED_MEMORY, "a stack overflow"},
    [FAULT_STACK_SMASHED] = {ENDED_MEMORY, "a write past a local variable, found by the stack protector"},
    [FAULT_ILLEGAL] = {ENDED_TRAP, "a trap or an illegal instruction (SIGILL)"},
    [FAULT_ARITHMETIC] = {ENDED_TRAP, "a division by zero or one that overflows (SIGFPE)"},
    [FAULT_BREAKPOINT] = {ENDED_TRAP, "a breakpoint (SIGTRAP)"},
    [FAULT_ABORT] = {ENDED_TRAP, "a call of abort, or a failed assertion"},
    [FAULT_SYSTEM_CALL] = {ENDED_TRAP, "a forbidden system call"},
    [FAULT_HANG] = {ENDED_HANG, "no return"},
    [FAULT_DIED] = {ENDED_TRAP, "the end of the process that ran it"},
};

static char *describe_details(const struct fault *fault, const struct signature *signature,
                              const struct run *run, uint32_t input) {
    int status = (int)fault->detail;
    if (fault->buffer >= 0 && fault->buffer < signature->buffer_count)
        return g_strdup_printf(" at offset %" PRId64 " of %s, which has %" PRIu32 " bytes", fault->detail,
                               signature->buffers[fault->buffer].name,
                               run->batch->buffers[fault->buffer].sizes[input]);
    switch (fault->kind) {
    case FAULT_ACCESS:
        return g_strdup_printf(" to address 0x%" PRIx64 ", which is in no buffer or is read-only",
                               fault->detail);
    case FAULT_SYSTEM_CALL:
        return g_strdup_printf(" (number %" PRId64 ")", fault->detail);
    case FAULT_HANG:
        return g_strdup_printf(" after %.3g s of processor time", run->seconds);
    case FAULT_DIED:
        return WIFSIGNALED(status) ? g_strdup_printf(" (signal %d)", WTERMSIG(status))
                                   : g_strdup_printf(" (exit status %d)", WEXITSTATUS(status));
    default:
        return g_strdup("");
    }
}

void cpu_report_fault(struct arena *arena, const struct fault *fault, const struct signature *signature,
                      const struct run *run, uint32_t input) {
    g_autofree char *details = describe_details(fault, signature, run, input);
    run->outcome->endings[input] = faults[fault->kind].ending;
    run->outcome->why[input] = arena_printf(arena, "%s%s", faults[fault->kind].phrase, details);
}
