#include "worker/target/device/faults.h"

#include <string.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY, INVALID_CONFIGURATION = 9, OUT_OF_RESOURCES = 701 };

/* CUDA gives an error. HIP's runtime mostly prints one of these phrases and aborts. */
static const struct {
    int code;
    const char *phrase;
    enum ending ending;
    const char *why;
} faults[] = {
    {700, "Memory access fault", ENDED_MEMORY, "an access to an illegal address"},
    {716, NULL, ENDED_MEMORY, "a misaligned access"},
    {717, "MEMORY_APERTURE_VIOLATION", ENDED_MEMORY, "an access outside its address space"},
    {714, NULL, ENDED_MEMORY, "a stack error"},
    {710, NULL, ENDED_TRAP, "a failed assertion"},
    {715, "ILLEGAL_INSTRUCTION", ENDED_TRAP, "a trap or an illegal instruction"},
    {718, NULL, ENDED_TRAP, "a jump to an invalid address"},
    {719, "HSA_STATUS_ERROR_EXCEPTION", ENDED_TRAP, "a trap or another exception"},
};

bool device_blame_kernel(const struct launcher_order *order, const struct launcher_reply *reply,
                         struct gpu_report *report) {
    if (reply->status == LAUNCHER_HUNG) {
        report->ending = ENDED_HANG;
        g_snprintf(report->why, sizeof report->why, "no end after %.3g s on the device", order->seconds);
    }
    for (size_t i = 0; !report->ending && i < G_N_ELEMENTS(faults); i++) {
        if (reply->status == LAUNCHER_DIED
                ? faults[i].phrase && strstr(reply->message, faults[i].phrase)
                : reply->status == LAUNCHER_FAULTED && reply->code == faults[i].code) {
            report->ending = faults[i].ending;
            g_snprintf(report->why, sizeof report->why, "%s on the device", faults[i].why);
        }
    }
    return report->ending;
}

bool device_complain(const struct launcher_order *order, const struct launcher_reply *reply,
                     struct problem *problem) {
    g_autofree char *words = g_strstrip(g_utf8_make_valid(reply->message, -1));
    bool refused = reply->status == LAUNCHER_REFUSED && reply->code && reply->code != OUT_OF_MEMORY;
    if (reply->status == LAUNCHER_DIED)
        return problem_set(problem, VERDICT_ERROR, "the GPU's driver crashed%s%s", *words ? ": " : "", words);
    if (refused && order->verb == LAUNCHER_LOAD)
        return problem_set(problem, VERDICT_UNSUPPORTED, "the GPU's driver rejects the code: %s", words);
    if (refused && order->verb == LAUNCHER_LAUNCH &&
        (reply->code == INVALID_VALUE || reply->code == INVALID_CONFIGURATION ||
         reply->code == OUT_OF_RESOURCES))
        return problem_set(problem, VERDICT_INVALID,
                           "/launch: the device refuses %u x %u x %u workgroups of %u x %u x %u work-items "
                           "with %u shared bytes: %s",
                           order->grid[0], order->grid[1], order->grid[2], order->block[0], order->block[1],
                           order->block[2], order->shared_bytes, words);
    return problem_set(problem, VERDICT_ERROR, "the GPU cannot be used: %s", words);
}
