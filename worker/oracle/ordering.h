/* What gives order between work-items: fences, atomics and barriers. */
#pragma once

#include "worker/oracle/dispatch.h"

enum { FENCE_ACQUIRES = SCOPE_COUNT, FENCE_RELEASES = 2 * SCOPE_COUNT };

/* (): `constant` is a scope, with the FENCE_ bits. */
extern const struct operation op_fence;
/* (): waits for the workgroup, and acquires what its work-items have released to it. */
extern const struct operation op_barrier;
/* (): orders the running lanes among themselves. */
extern const struct operation op_wave_barrier;

/* `traits` are those of access.h. */
void ordering_note_atomic(struct wave *wave, uint32_t lane, const struct object *object, uint64_t address,
                          uint32_t traits, bool writes);

/* What a work-item would learn from an acquiring fence, by way of atomics of exactly this scope. */
uint32_t ordering_heard(const struct wave *wave, const struct viewpoint *view, enum scope scope);

/* Ends the launch, since a running lane that missed a barrier now does `what`. */
void ordering_report_absent(struct wave *wave, const struct step *step, const char *what);
