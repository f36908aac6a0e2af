/* What happens before what, among the work-items of one launch.
 *
 * What a work-item knows is a number: that of a fact, which stands for itself and all its ancestors.
 * Zero knows nothing. Passing knowledge on costs one new fact, however many work-items it is about,
 * where a vector clock would be copied; the price is a search when two work-items do meet. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A work-item's number is its wave's times this, plus its lane. */
enum { WAVE_MOST_LANES = 64 };

struct history *history_new(void);
void history_free(struct history *history);
void history_clear(struct history *history);

/* `known`, and all that these lanes of a wave did up to `time`. */
uint32_t history_add(struct history *history, uint32_t known, uint32_t wave, uint64_t lanes, uint64_t time);
uint32_t history_join(struct history *history, uint32_t one, uint32_t other);

bool history_includes(struct history *history, uint32_t known, uint32_t item, uint64_t time);

/* The facts made or searched since it was last asked. */
uint64_t history_take_effort(struct history *history);
