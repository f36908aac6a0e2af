/* The state of the emulated GPU. */
#pragma once

#include "worker/target/amdgpu/elf_file.h"
#include "worker/target/amdgpu/emulator/emulator.h"
#include "worker/target/amdgpu/emulator/instruction.h"

#define KERNARG_ADDRESS UINT64_C(0x0000b00000010000)
#define PACKET_ADDRESS UINT64_C(0x0000b00000000000)
#define SCRATCH_BACKING                                                                 \
    UINT64_C(0x0000c000fffff000) /* adding the wave's offset carries into the high word \
                                  */
#define SHARED_APERTURE UINT64_C(0x0001000000000000)
#define PRIVATE_APERTURE UINT64_C(0x0002000000000000)

enum {
    MOST_WAVES = 32,
    MOST_LOADS = 128, /* more than the hardware's counters can hold */
    MOST_ACCESS_BYTES = 64,
    LDS_GRANULE = 16, /* a widened load from LDS or scratch may read on to a multiple of this */
    SCRATCH_WAVE_OFFSET = 0x40000,
    /* The upper words of gfx90a's scratch buffer descriptor: no bound, lanes interleaved. */
    SCRATCH_SWIZZLE = 1 << 15,
    SCRATCH_FORMAT = 0x00ea4fac,
};

/* The MODE register. */
enum {
    MODE_KEEPS_F32_INPUTS = 1 << 4, /* the next bit up is for results */
    MODE_KEEPS_OTHER_INPUTS = 1 << 6,
    MODE_DENORMALS = 0xf0,
    MODE_USUAL = 0x3f0, /* round to nearest, keep denormals, DX10 clamp, IEEE */
};

struct generation {
    const char *gfx;
    unsigned lanes, lds_bytes;
    bool rdna;             /* keeps the other half of a 16-bit result; stores have their own counter */
    bool buffer_scratch;   /* the kernel sets up its own access to scratch */
    bool flushing_atomics; /* adding f32 in global memory flushes denormals */
};

/* A load whose s_waitcnt has not come. */
struct pending_load {
    const struct instruction *instruction;
    uint64_t tickets[COUNTERS]; /* its place in each queue that it still waits on; else 0 */
};

enum wave_state { WAVE_RUNNING, WAVE_AT_BARRIER, WAVE_ENDED, WAVE_FAULTED };

struct wave {
    column v[VECTOR_REGISTERS];
    uint32_t temporaries[3][2 * MOST_LANES], results[2][2 * MOST_LANES];
    uint32_t s[SCALAR_REGISTERS];
    struct emulator *emulator;
    const struct instruction *current;
    uint32_t next; /* in words from the start of the code */
    enum wave_state state;
    bool scc;
    uint8_t indexed; /* by s_set_gpr_idx_on: a bit for each source, then INDEXED_RESULT */
    uint32_t mode, lanes, first_item;
    uint64_t all_lanes, steps;

    uint64_t issued[COUNTERS], awaited; /* `awaited` is the summary of every pending load's registers */
    uint32_t load_count;
    struct pending_load loads[MOST_LOADS];

    uint8_t *scratch; /* each lane's bytes, emulator->scratch_stride apart */
    size_t scratch_capacity;
    uint32_t scratch_ready; /* how many of each lane's bytes hold garbage or data so far */
};

struct emulator {
    struct arena *arena;
    const struct code_object *object;
    const struct generation *generation;
    void *disassembler;
    uint64_t code_offset;
    uint32_t code_words;
    const struct instruction **code; /* for each word, and one past the end */
    const char *approximate_names[EMULATOR_MOST_APPROXIMATE];

    GArray *regions; /* the caller's, by address */
    GByteArray *kernarg;
    uint8_t packet[64];
    struct emulator_region own_regions[CODE_OBJECT_MOST_SEGMENTS + 2];
    uint32_t own_region_count;
    uint8_t *lds;
    uint32_t widened[MOST_LANES][MOST_ACCESS_BYTES / 4]; /* what loads that reach into slack read */
    struct wave *waves[MOST_WAVES];

    /* Of the launch in progress. */
    struct emulator_launch launch;
    struct emulator_report *report;
    struct problem *problem;
    bool refused;
    uint32_t workgroup[3], items, vgprs, agprs, lds_bytes, scratch_bytes, scratch_stride, approximate;
    uint32_t scalar_garbage[SCALAR_REGISTERS];
    uint32_t item_ids[MOST_WAVES * 32]; /* what v0 starts as */
};

#define FOR_EACH_LANE(lane, mask) \
    for (uint64_t left_ = (mask), lane; left_ && (lane = __builtin_ctzll(left_), true); left_ &= left_ - 1)

static inline uint64_t wave_pair(const struct wave *wave, unsigned low) {
    return wave->s[low] | (uint64_t)wave->s[low + 1] << 32;
}

static inline void wave_set_pair(struct wave *wave, unsigned low, uint64_t value) {
    wave->s[low] = value;
    wave->s[low + 1] = value >> 32;
}

static inline uint64_t wave_exec(const struct wave *wave) {
    return wave_pair(wave, EXEC) & wave->all_lanes;
}

static inline uint64_t scalar_read(const struct wave *wave, const struct operand *operand) {
    return operand->constant | wave->s[operand->low] | (uint64_t)wave->s[operand->high] << 32;
}

static inline void scalar_write(struct wave *wave, const struct operand *operand, uint64_t value) {
    wave->s[operand->low] = value;
    wave->s[operand->high] = value >> 32;
}

/* wave.c */

/* Runs until the wave stops running or has taken `most` more steps. */
void wave_run(struct wave *wave, uint64_t most);
void wave_jump(struct wave *wave, uint64_t address);
void wave_overrun(struct wave *wave, const struct instruction *instruction);
/* Both end the launch. A fault is laid to the first of `lanes`. */
void wave_fault(struct wave *wave, enum ending ending, uint64_t lanes, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void wave_refuse(struct wave *wave, const char *what);
/* Counts the current instruction in a set of counters, and holds its result back until `awaited` ones pass.
 */
void wave_issue(struct wave *wave, unsigned counted, unsigned awaited);
void wave_wait(struct wave *wave, const struct instruction *instruction);

/* start.c */

/* Checks the launch and sets up all that its waves share. */
bool emulator_prepare(struct emulator *emulator);
void wave_start(struct emulator *emulator, struct wave *wave, uint32_t first_item);
/* `offset` and `size` are multiples of 4. */
void emulator_garbage(const struct emulator *emulator, void *base, size_t offset, size_t size);

/* addresses.c */

/* Finds the host bytes that each of `lanes`, not all inactive, reaches in one part of an access. Returns the
 * counters of the memories reached, or 0 after a fault. */
unsigned wave_locate(struct wave *wave, const struct memory_access *access, unsigned part, uint64_t lanes,
                     uintptr_t places[MOST_LANES]);
/* The same for a scalar load. NULL after a fault. */
const uint8_t *wave_locate_scalar(struct wave *wave, uint64_t address, unsigned size);

/* decode.c */

/* Never NULL: what is not known becomes an instruction that refuses to run. */
const struct instruction *emulator_decode(struct emulator *emulator, uint32_t word);
/* Fills in an instruction from the disassembler's text, which is cut up, and from its first word. */
void emulator_read(struct emulator *emulator, struct instruction *instruction, char *text, uint32_t encoding);
