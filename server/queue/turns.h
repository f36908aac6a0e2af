/* The order in which waiting parts are given out: owners take turns, and each one's oldest job goes first.
 * A worker that cannot run a part passes over all its like at once. The caller does the locking. */
#pragma once

#include "server/store/jobs.h"

struct turns;

/* One part's place in its line. The caller owns it, and keeps it while it waits. */
struct place {
    GList link;
    struct line *line; /* NULL unless it waits */
    struct job_record *job;
    int position;
};

static inline const struct part *place_part(const struct place *place) {
    return &place->job->parts[place->position];
}

struct turns *turns_new(void);
void turns_free(struct turns *turns); /* once nothing waits */

/* A part that comes back goes before the later jobs. */
void turns_add(struct turns *turns, struct place *place);
void turns_remove(struct turns *turns, struct place *place);

typedef bool turns_filter(void *context, const struct part *part);

/* The next part that the filter takes, or NULL. It stays in line, but its owner has had a turn. */
struct place *turns_next(struct turns *turns, turns_filter *takes, void *context);
