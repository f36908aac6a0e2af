/* Turns a lane's address into host bytes, or into a fault. Most accesses put every lane inside one window of
 * memory, which one vectorised pass proves; the rest are checked lane by lane. */
#include "worker/target/amdgpu/emulator/machine.h"

#include <inttypes.h>
#include <string.h>

enum { NEARBY_BYTES = 1 << 20, SCRATCH_STEP = 64 };

/* A lane's address is its VGPRs plus `base`, cut to the width of its address space. */
struct addresses {
    const uint32_t *low, *high;
    uint64_t base, wrap;
};

struct window {
    uint8_t *bytes;
    uint64_t start, size, lane_stride;
};

/* One lane's access, within SPACE_GLOBAL, SPACE_SCRATCH or SPACE_LDS. */
struct touch {
    enum space space;
    uint64_t address;
    unsigned size, lane;
    bool writes;
};

INLINED uint64_t address_of(const struct addresses *addresses, size_t lane) {
    return ((addresses->low[lane] | (uint64_t)addresses->high[lane] << 32) + addresses->base) &
           addresses->wrap;
}

/* The last region that starts at or before an address, or NULL. `next` receives the one after it. */
static const struct emulator_region *region_at(const struct emulator *emulator, uint64_t address,
                                               const struct emulator_region **next) {
    const struct emulator_region *found = NULL;
    *next = NULL;
    if (address >= EMULATOR_RESERVED_ADDRESSES) {
        for (const struct emulator_region *r = emulator->own_regions;
             r < emulator->own_regions + emulator->own_region_count; r++)
            if (r->address <= address && (!found || r->address > found->address))
                found = r;
        return found;
    }
    const struct emulator_region *regions = (const struct emulator_region *)emulator->regions->data;
    size_t low = 0, high = emulator->regions->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    *next = low < emulator->regions->len ? &regions[low] : NULL;
    return low ? &regions[low - 1] : NULL;
}

static uint8_t *fault(struct wave *wave, const struct touch *touch, enum ending ending, int64_t offset,
                      const char *name, uint64_t size, const char *remark) {
    wave_fault(wave, ending, UINT64_C(1) << touch->lane,
               "%s %u bytes at offset %" PRId64 " of %s (%" PRIu64 " bytes%s)",
               touch->writes ? "writes" : "reads", touch->size, offset, name, size, remark);
    return NULL;
}

static uint8_t *stray(struct wave *wave, const struct touch *touch, const struct emulator_region *before,
                      const struct emulator_region *after) {
    uint64_t past =
        before ? touch->address - MIN(touch->address, before->address + before->size) : UINT64_MAX;
    uint64_t ahead = after ? after->address - touch->address : UINT64_MAX;
    const struct emulator_region *nearest = past <= ahead ? before : after;
    if (nearest && MIN(past, ahead) < NEARBY_BYTES)
        return fault(wave, touch, ENDED_MEMORY, (int64_t)(touch->address - nearest->address), nearest->name,
                     nearest->size, touch->writes && !nearest->writable ? ", read-only" : "");
    wave_fault(wave, ENDED_MEMORY, UINT64_C(1) << touch->lane,
               "%s %u bytes at 0x%" PRIx64 ", far from any buffer", touch->writes ? "writes" : "reads",
               touch->size, touch->address);
    return NULL;
}

static uint8_t *global_bytes(struct wave *wave, const struct touch *touch, uint32_t *widened) {
    const struct emulator_region *next = NULL, *region = region_at(wave->emulator, touch->address, &next);
    if (!region || (touch->writes && !region->writable))
        return stray(wave, touch, region, next);
    uint64_t offset = touch->address - region->address;
    if (span_fits(offset, touch->size, region->size))
        return (uint8_t *)region->bytes + offset;
    if (touch->writes || !span_fits(offset, touch->size, region->size + region->slack))
        return stray(wave, touch, region, next);
    emulator_garbage(wave->emulator, widened, 0, MOST_ACCESS_BYTES);
    if (offset < region->size)
        memcpy(widened, (uint8_t *)region->bytes + offset, region->size - offset);
    return (uint8_t *)widened;
}

static bool fits_local(const struct touch *touch, uint32_t size) {
    return span_fits(touch->address, touch->size, touch->writes ? size : rounded_up(size, LDS_GRANULE));
}

static uint8_t *lds_bytes(struct wave *wave, const struct touch *touch) {
    const struct emulator *emulator = wave->emulator;
    if (!fits_local(touch, emulator->lds_bytes))
        return fault(wave, touch, ENDED_MEMORY, (int32_t)touch->address, "LDS", emulator->lds_bytes, "");
    return emulator->lds + touch->address;
}

/* Scratch gets its garbage as it is first reached, since a dynamic stack is large and mostly unused. */
static uint8_t *scratch_bytes(struct wave *wave, const struct touch *touch) {
    const struct emulator *emulator = wave->emulator;
    if (!fits_local(touch, emulator->scratch_bytes)) {
        bool overflow = emulator->launch.kernel->resources.dynamic_stack && touch->address <= INT32_MAX;
        return fault(wave, touch, overflow ? ENDED_AT_LIMIT : ENDED_MEMORY, (int32_t)touch->address,
                     "scratch", emulator->scratch_bytes, overflow ? ", the limit of the dynamic stack" : "");
    }
    uint32_t ready = wave->scratch_ready, wanted = rounded_up(touch->address + touch->size, SCRATCH_STEP);
    if (wanted > ready) {
        emulator_garbage(emulator, wave->scratch, ready, wanted - ready);
        for (size_t lane = 1; lane < wave->lanes; lane++)
            memcpy(wave->scratch + lane * emulator->scratch_stride + ready, wave->scratch + ready,
                   wanted - ready);
        wave->scratch_ready = wanted;
    }
    return wave->scratch + (size_t)touch->lane * emulator->scratch_stride + touch->address;
}

/* A flat address picks its memory before the instruction's offset is added. */
static struct touch touch_of(const struct memory_access *access, const struct addresses *addresses,
                             unsigned lane) {
    struct touch touch = {access->space, address_of(addresses, lane), access->bytes, lane, access->writes};
    if (access->space == SPACE_BUFFER)
        touch.space = SPACE_SCRATCH;
    if (access->space != SPACE_FLAT)
        return touch;
    uint64_t aperture = (uint64_t)addresses->high[lane] << 32;
    touch.space = aperture == SHARED_APERTURE    ? SPACE_LDS
                  : aperture == PRIVATE_APERTURE ? SPACE_SCRATCH
                                                 : SPACE_GLOBAL;
    touch.address -= touch.space == SPACE_GLOBAL ? 0 : aperture;
    return touch;
}

static struct window window_around(const struct wave *wave, const struct memory_access *access,
                                   const struct touch *touch) {
    const struct emulator *emulator = wave->emulator;
    if (touch->space == SPACE_GLOBAL) {
        const struct emulator_region *next = NULL, *region = region_at(emulator, touch->address, &next);
        if (!region || (touch->writes && !region->writable))
            return (struct window){0};
        return (struct window){region->bytes, region->address, region->size, 0};
    }
    struct window window = {emulator->lds, 0, emulator->lds_bytes, 0};
    if (touch->space == SPACE_SCRATCH)
        window = (struct window){wave->scratch, 0, MIN(wave->scratch_ready, emulator->scratch_bytes),
                                 emulator->scratch_stride};
    if (access->space == SPACE_FLAT) {
        uint64_t offset = MIN((uint32_t)access->offsets[0], window.size);
        window.start = (touch->space == SPACE_LDS ? SHARED_APERTURE : PRIVATE_APERTURE) + offset;
        window.bytes += offset;
        window.size -= offset;
    }
    return window;
}

/* Whether every one of `lanes` is inside the window, which has room for at least one access. */
VECTORISED static bool place_in_window(const struct addresses *given, const struct window *window,
                                       unsigned size, uint64_t lanes, uint32_t count, uintptr_t *places) {
    const struct addresses addresses = *given;
    const uint64_t start = window->start, last = window->size - size, bytes = (uintptr_t)window->bytes;
    const uint32_t stride = window->lane_stride;
    uint32_t outside = 0;
    EVERY_LANE(i, count) {
        uint64_t offset = address_of(&addresses, i) - start;
        outside |= (offset > last ? 1U : 0U) & LANE_IN(lanes, i);
        places[i] = bytes + offset + (uint32_t)i * stride;
    }
    return !outside;
}

/* gfx90a's descriptor for scratch holds the wave's offset; like the scalar offset, it counts all lanes'
 * bytes. */
static bool add_buffer_base(struct wave *wave, const struct memory_access *access,
                            struct addresses *addresses) {
    uint64_t base = wave_pair(wave, access->descriptor);
    if (base >> 48 != SCRATCH_SWIZZLE || wave->s[access->descriptor + 3] != SCRATCH_FORMAT) {
        wave_refuse(wave, "a buffer descriptor other than the one for scratch");
        return false;
    }
    uint64_t offset =
        base - SCRATCH_BACKING - SCRATCH_WAVE_OFFSET + scalar_read(wave, &access->scalar_offset);
    addresses->base += (int32_t)offset / (int32_t)wave->lanes;
    return true;
}

static bool can_reach(struct wave *wave, const struct memory_access *access, const struct touch *touch) {
    if (access->space != SPACE_FLAT || touch->space != SPACE_SCRATCH ||
        !wave->emulator->generation->buffer_scratch ||
        wave_pair(wave, FLAT_SCRATCH) == SCRATCH_BACKING + SCRATCH_WAVE_OFFSET)
        return true;
    wave_fault(wave, ENDED_MEMORY, UINT64_C(1) << touch->lane,
               "reaches scratch without setting up flat_scratch");
    return false;
}

static unsigned counter_for(const struct touch *touch) {
    return touch->space == SPACE_LDS ? IN_LDS : IN_VM;
}

static uint8_t *lane_bytes(struct wave *wave, const struct memory_access *access, const struct touch *touch) {
    if (access->atomic && touch->address % touch->size) {
        wave_fault(wave, ENDED_MEMORY, UINT64_C(1) << touch->lane,
                   "makes a misaligned atomic access at 0x%" PRIx64, touch->address);
        return NULL;
    }
    if (touch->space == SPACE_GLOBAL)
        return global_bytes(wave, touch, wave->emulator->widened[touch->lane]);
    if (!can_reach(wave, access, touch))
        return NULL;
    return touch->space == SPACE_LDS ? lds_bytes(wave, touch) : scratch_bytes(wave, touch);
}

unsigned wave_locate(struct wave *wave, const struct memory_access *access, unsigned part, uint64_t lanes,
                     uintptr_t places[MOST_LANES]) {
    static const column zeros;
    struct addresses addresses = {
        .low = access->address_words > 0 ? wave->v[access->address] : zeros,
        .high = access->address_words > 1 ? wave->v[access->address + 1] : zeros,
        .base = scalar_read(wave, &access->base) + access->offsets[part],
        .wrap = access->space == SPACE_GLOBAL || access->space == SPACE_FLAT ? UINT64_MAX : UINT32_MAX,
    };

    if (access->space == SPACE_BUFFER && !add_buffer_base(wave, access, &addresses))
        return 0;
    struct touch first = touch_of(access, &addresses, __builtin_ctzll(lanes));
    if (!can_reach(wave, access, &first))
        return 0;
    struct window window = window_around(wave, access, &first);
    if (!access->atomic && window.size >= access->bytes &&
        place_in_window(&addresses, &window, access->bytes, lanes, wave->lanes, places))
        return counter_for(&first);

    unsigned counters = 0;
    FOR_EACH_LANE (lane, lanes) {
        struct touch touch = touch_of(access, &addresses, lane);
        places[lane] = (uintptr_t)lane_bytes(wave, access, &touch);
        if (!places[lane])
            return 0;
        counters |= counter_for(&touch);
    }
    return counters;
}

const uint8_t *wave_locate_scalar(struct wave *wave, uint64_t address, unsigned size) {
    uint64_t exec = wave_exec(wave);
    struct touch touch = {SPACE_GLOBAL, address, size, exec ? __builtin_ctzll(exec) : 0, false};
    return global_bytes(wave, &touch, wave->emulator->widened[0]);
}
