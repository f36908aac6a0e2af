/* Placing buffers so that a stray access shows: a guard on one side, canaries on both. */
#include "worker/runner/runner.h"

#include <string.h>

enum { GUARD_BYTES = 1 << 20, CANARY_BYTES = 128, CACHE_LINE_BYTES = 64 };

/* Room beside a buffer for its alignment, its canaries and the offset of a timed run. */
enum { SLACK_BYTES = 2 * PAGE_BYTES };

/* Enough for the widest gap that alignment leaves. Neighbours differ, so that a fill shows. */
static uint8_t canary[PAGE_BYTES];

bool buffers_reserve(struct code *code, const uint32_t *sizes, uint32_t count) {
    if (!canary[0])
        for (size_t i = 0; i < sizeof canary; i++)
            canary[i] = 0x81 + i * 37 % 113;
    for (uint32_t b = 0; b < code->slot_count; b++) {
        struct slot *slot = &code->slots[b];
        size_t largest = 0;
        for (size_t i = 0; i < count; i++)
            if (sizes[i * code->slot_count + b] > largest)
                largest = sizes[i * code->slot_count + b];
        if (slot->buffer.symbol || largest + SLACK_BYTES <= slot->area.size)
            continue;
        size_t size = rounded_up(largest + largest / 2 + SLACK_BYTES, PAGE_BYTES);
        uint8_t *start = pages_new(size, GUARD_BYTES);
        if (!start)
            return false;
        slot->area = (struct span){start, size};
    }
    return true;
}

static size_t offset_in_area(const struct slot *slot, uint32_t index, const struct run_order *order,
                             size_t size) {
    /* Timed buffers start on cache lines, away from the guards and at different places in their pages:
     * a masked access beside a guard is slow, and so are addresses that differ only above bit 11. */
    if (order->nanoseconds)
        return rounded_up(CANARY_BYTES + index % 8 * 7 * CACHE_LINE_BYTES, slot->buffer.align);
    return order->variant % 2 ? 0 : slot->area.size - rounded_up(size, slot->buffer.align);
}

/* The canaries before and after a parameter's buffer. */
static void find_margins(const struct slot *slot, struct span margins[2]) {
    uint8_t *end = slot->place.start + slot->place.size;
    size_t before = least(slot->place.start - slot->area.start, CANARY_BYTES);
    size_t reach = slot->buffer.align > CANARY_BYTES ? slot->buffer.align : CANARY_BYTES;
    margins[0] = (struct span){slot->place.start - before, before};
    margins[1] = (struct span){end, least(slot->area.start + slot->area.size - end, reach)};
}

/* An empty span may have no address. */
static void copy_bytes(uint8_t *to, const uint8_t *from, size_t size) {
    if (size)
        memcpy(to, from, size);
}

void buffers_set_up(struct code *code, const struct run_order *order, const uint32_t *sizes,
                    const uint8_t *contents, uint64_t *addresses) {
    for (uint32_t b = 0; b < code->slot_count; contents += sizes[b++]) {
        struct slot *slot = &code->slots[b];
        if (slot->buffer.symbol) {
            slot->place = (struct span){slot->symbol.start, least(slot->symbol.size, sizes[b])};
        } else {
            struct span margins[2];
            slot->place =
                (struct span){slot->area.start + offset_in_area(slot, b, order, sizes[b]), sizes[b]};
            find_margins(slot, margins);
            for (int side = 0; side < 2; side++)
                copy_bytes(margins[side].start, canary, margins[side].size);
        }
        copy_bytes(slot->place.start, contents, slot->place.size);
        addresses[b] = (uintptr_t)slot->place.start;
    }
}

static void require_unchanged(const struct code *code, uint32_t buffer, struct span span,
                              const uint8_t *original, enum fault_kind kind) {
    if (!span.size || !memcmp(span.start, original, span.size))
        return;
    size_t at = 0;
    while (span.start[at] == original[at])
        at++;
    guard_raise((struct fault){kind, (int32_t)buffer, span.start + at - code->slots[buffer].place.start});
}

uint8_t *buffers_collect(const struct code *code, const uint32_t *sizes, uint8_t *contents) {
    for (uint32_t b = 0; b < code->slot_count; contents += sizes[b++]) {
        const struct slot *slot = &code->slots[b];
        if (!slot->buffer.symbol) {
            struct span margins[2];
            find_margins(slot, margins);
            for (int side = 0; side < 2; side++)
                require_unchanged(code, b, margins[side], canary, FAULT_STRAY_WRITE);
        }
        if (slot->buffer.read_only)
            require_unchanged(code, b, slot->place, contents, FAULT_INPUT_CHANGED);
        else if (slot->buffer.copied_back)
            copy_bytes(contents, slot->place.start, slot->place.size);
    }
    return contents;
}

void buffers_locate(const struct code *code, struct fault *fault) {
    for (uint32_t b = 0; b < code->slot_count; b++) {
        const struct slot *slot = &code->slots[b];
        uintptr_t low = (uintptr_t)slot->area.start - GUARD_BYTES;
        if (slot->area.start && (uintptr_t)fault->detail - low < slot->area.size + 2 * GUARD_BYTES) {
            fault->buffer = (int32_t)b;
            fault->detail -= (intptr_t)slot->place.start;
            return;
        }
    }
}
