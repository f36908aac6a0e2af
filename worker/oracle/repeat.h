/* Finds loops that never end: a lane that comes back to a loop's head in a state that it had there
 * before. The state is noted after 2, 4, 8... rounds (Brent's method), so watching costs little. */
#pragma once

#include "worker/oracle/machine.h"

struct repeat_watch {
    uint64_t visits;
    struct repeat_note *note;
};

/* Call when the running lanes jump back to `block`. Returns those that repeat themselves. Of a
 * work-item's memory, only the private part counts. */
struct lanes repeat_watch_visit(struct repeat_watch *watch, struct machine *machine,
                                const struct routine *routine, uint32_t block);
void repeat_watch_release(struct repeat_watch *watch);
