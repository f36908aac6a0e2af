/* The workers that the service knows of, and which of them should run what. Any thread may call these. */
#pragma once

#include "common/json.h"

struct roster;

/* What one kind of worker can do. The roster owns it. */
struct card;

/* Better workers may yet turn up. So until `opens_at` none suits anything, and until `settles_at` nothing is
 * left to a worker that does not list it, or to none. Both are monotonic. */
struct roster *roster_new(int64_t opens_at, int64_t settles_at);
void roster_free(struct roster *roster);

/* `only`, unless NULL, is a JSON array of the only targets that it takes. A job that names no LLVM gets
 * the default worker's, or without one, the newest. */
struct card *roster_join(struct roster *roster, const cJSON *hello, const cJSON *only, bool is_default);
void roster_update(struct roster *roster, struct card *card, const cJSON *hello);
void roster_leave(struct roster *roster, struct card *card);

/* Whether no worker is better for this target and major version (0: any). For no card: whether none can. */
bool roster_suits(struct roster *roster, const struct card *card, int llvm, const char *target);

/* What GET /v1/targets shows. */
GBytes *roster_describe(struct roster *roster);

/* For a card that is never updated. A lane is a name that all equally good workers share; for g_free. */
char *card_lane(const struct card *card, const char *target);
cJSON *card_lanes(const struct card *card);
const cJSON *card_hello(const struct card *card);
