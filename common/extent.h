/* Sizes and offsets. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t rounded_up(uint64_t number, uint64_t multiple) {
    return (number + multiple - 1) / multiple * multiple;
}

/* Sound for any numbers that a file may claim: nothing wraps. */
static inline bool span_fits(uint64_t offset, uint64_t size, uint64_t whole) {
    return offset <= whole && size <= whole - offset;
}
