/* The machine's memory: buffers, globals and allocas, each an object with exact bounds in every lane. */
#pragma once

#include "worker/oracle/machine.h"

enum trace { TRACE_WRITES, TRACE_UPDATES, TRACE_READS, TRACE_COUNT };

/* Which work-items have touched each granule of a shared object; races.c keeps it. */
struct shadow {
    uint64_t since; /* zero if the object is not watched */
    size_t bytes;
    uint32_t shift;
    uint64_t *traces[TRACE_COUNT];
};

void shadow_release(struct shadow *shadow);

struct object {
    const char *name;
    uint32_t serial;
    uint64_t address;
    uint32_t narrow_end;     /* where the room of the narrow objects up to this one ends */
    struct storage *storage; /* a buffer's belongs to the evaluation; any other's is `own` */
    struct storage own;
    size_t first_row; /* lane 0's */
    bool writable, is_constant;
    bool is_shared; /* by work-items: every lane has lane 0's row */
    bool is_local;  /* LDS: each workgroup has a copy */
    struct shadow shadow;
    struct lanes alive; /* where it may be written */
    uint64_t sizes[MOST_LANES];
};

static inline size_t object_lane_stride(const struct object *object) {
    return object->is_shared ? 0 : object->storage->stride;
}

static inline size_t object_row(const struct object *object, uint32_t lane) {
    return object->first_row * object->storage->stride + lane * object_lane_stride(object);
}

uint64_t object_hash(const struct object *object, uint32_t lane, uint64_t hash);

/* Makes `copy`, which is zeros or an earlier copy, a workgroup's undefined LDS. */
void object_start_local(struct machine *machine, struct object *copy, const struct object *model);
void object_free(struct object *copy);

/* Made on first use, as zeros. */
uint8_t *storage_plane(struct storage *storage, enum plane plane);
struct slack *storage_slacks(struct storage *storage);
/* Frees everything but the data. */
void storage_forget(struct storage *storage);

struct memory *memory_new(void);
void memory_free(struct memory *memory);

/* Sets up the buffers of inputs `first` onwards, and the globals, for one column. */
void memory_reset(struct machine *machine, const struct batch *batch, struct storage *buffers, uint32_t first,
                  uint32_t count);

/* Gives a wave an empty stack, and `objects` for the lender's buffers and statics. */
void memory_borrow(struct memory *memory, const struct memory *lender, struct object *const *objects);

/* Allocas made after a mark go when it is popped. */
uint32_t memory_mark(const struct memory *memory);
void memory_pop(struct memory *memory, uint32_t mark);

/* NULL if the origin has no object, or no longer. */
struct object *memory_object(const struct memory *memory, uint64_t origin);

/* Where layout 0 puts an object that is not narrow. */
uint64_t memory_usual_address(uint32_t serial, uint64_t align);

uint64_t memory_hash(const struct machine *machine, uint32_t lane);
uint64_t memory_writable_bytes(const struct memory *memory);

/* (): the address of the object with serial `constant`. */
extern const struct operation op_address;
/* (address): the origin of the object that it lies in or near. */
extern const struct operation op_origin;
/* (origin): SPACE_WORKGROUP for LDS, SPACE_PRIVATE for an alloca, else zero. */
extern const struct operation op_space;
/* (bytes) -> address, origin. `constant` is the alignment, `detail` the name. */
extern const struct operation op_alloca, op_narrow_alloca;
/* (origin): starts its lifetime if `constant`, else ends it. */
extern const struct operation op_lifetime;
/* () -> a mark; (mark): frees the allocas made since. */
extern const struct operation op_stack_save, op_stack_restore;
