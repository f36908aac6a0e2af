/* A plan's data on the host: checking what is given, and making up what is not. No verdict rests on this. */
#pragma once

#include "schema/decode.h"
#include "worker/problem.h"

/* A plan whose nested plans all have their bytes and their values. */
struct settled_plan {
    struct decode_plan plan;
    bool made_up;  /* some nested plan came without data */
    GArray *codes; /* of uint64_t: source values that every dictionary takes; NULL if any will do */
    bool *is_code; /* by source value, for the small ones among those */
};

/* `invalid` if the data is wrong, or if no data could be right. */
bool decode_settle(struct arena *arena, const struct decode_plan *plan, uint64_t seed,
                   struct settled_plan *settled, struct problem *problem);

/* Below, `packed` has 8 bytes to spare. */

/* Whether the first `count` values have only codes that their dictionaries hold. */
bool decode_check_codes(const struct settled_plan *settled, const uint8_t *packed, uint64_t count,
                        const char *path, struct problem *problem);

/* Replaces the source values that would fail that check. */
void decode_mend_codes(const struct settled_plan *settled, uint8_t *packed, uint64_t count, uint64_t seed);
