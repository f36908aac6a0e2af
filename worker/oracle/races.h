/* Finds accesses of two work-items that touch the same bytes without order, one of them writing. */
#pragma once

#include "worker/oracle/dispatch.h"

/* Starts an object's record afresh. */
void races_watch(const struct dispatch *dispatch, struct object *object);

/* Checks and records what op_check_access has just allowed these lanes. */
void races_note(struct wave *wave, const struct step *step, struct object *object, uint64_t lanes,
                const uint64_t *addresses, const uint64_t *bytes);
