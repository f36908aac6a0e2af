#include "worker/oracle/memory.h"

#include "worker/shape.h"

/* A size that depends on the input is mostly absurd; such an input is left out rather than paid for. */
enum { VARIABLE_ALLOCA_BYTES = 1 << 18, MOST_OBJECTS = 1 << 16, NARROW_GAP = 1024 };

struct memory {
    GPtrArray *objects; /* a stack; those past `count` are kept to be used again */
    uint32_t count;
    uint32_t fixed_count; /* buffers and statics */
    uint32_t borrowed;    /* all of those, or none */
    GHashTable *allocas;  /* by serial */
    uint32_t last_serial;
    uint64_t stack_bytes, writable_bytes; /* for the lane that has most */
    uint64_t layout;
};

uint8_t *storage_plane(struct storage *storage, enum plane plane) {
    if (!storage->planes[plane])
        storage->planes[plane] = g_malloc0_n(storage->rows, storage->stride);
    return storage->planes[plane];
}

struct slack *storage_slacks(struct storage *storage) {
    if (!storage->slacks)
        storage->slacks = g_new0(struct slack, storage->rows * storage->stride / 2);
    return storage->slacks;
}

void storage_forget(struct storage *storage) {
    g_clear_pointer(&storage->planes[PLANE_UNKNOWN], g_free);
    g_clear_pointer(&storage->planes[PLANE_POISON], g_free);
    g_clear_pointer(&storage->slacks, g_free);
}

void shadow_release(struct shadow *shadow) {
    for (enum trace trace = 0; trace < TRACE_COUNT; trace++)
        g_free(shadow->traces[trace]);
}

static void object_release(struct object *object) {
    storage_forget(&object->own);
    g_free(object->own.planes[PLANE_DATA]);
    shadow_release(&object->shadow);
}

void object_free(struct object *copy) {
    object_release(copy);
    g_free(copy);
}

struct memory *memory_new(void) {
    struct memory *memory = g_new0(struct memory, 1);
    memory->objects = g_ptr_array_new_with_free_func(g_free);
    memory->allocas = g_hash_table_new(NULL, NULL);
    return memory;
}

void memory_free(struct memory *memory) {
    memory_pop(memory, memory->borrowed);
    for (uint32_t i = 0; i < memory->borrowed; i++)
        memory->objects->pdata[i] = NULL;
    g_ptr_array_unref(memory->objects);
    g_hash_table_unref(memory->allocas);
    g_free(memory);
}

void memory_borrow(struct memory *memory, const struct memory *lender, struct object *const *objects) {
    memory_pop(memory, memory->borrowed);
    memory->count = memory->fixed_count = memory->borrowed = memory->last_serial = lender->fixed_count;
    memory->layout = lender->layout;
    if (memory->objects->len < memory->count)
        g_ptr_array_set_size(memory->objects, (int)memory->count);
    for (uint32_t i = 0; i < memory->count; i++)
        memory->objects->pdata[i] = objects[i];
}

uint32_t memory_mark(const struct memory *memory) {
    return memory->count;
}

void memory_pop(struct memory *memory, uint32_t mark) {
    while (memory->count > mark) {
        struct object *object = memory->objects->pdata[--memory->count];
        if (memory->count >= memory->fixed_count) {
            g_hash_table_remove(memory->allocas, GUINT_TO_POINTER(object->serial));
            memory->stack_bytes -= object->own.stride;
            memory->writable_bytes -= object->own.stride;
        }
        object_release(object);
    }
}

struct object *memory_object(const struct memory *memory, uint64_t origin) {
    uint32_t serial = origin & ORIGIN_SERIAL;
    if (serial - 1 < memory->fixed_count)
        return memory->objects->pdata[serial - 1];
    return g_hash_table_lookup(memory->allocas, GUINT_TO_POINTER(serial));
}

/* An address is a tag, the serial, and 32 bits with the object near their middle, all varied by the
 * layout. Layout 0 gives an object its alignment and no more, so that assuming more shows;
 * layout 1 gives it all there is. */
static uint64_t address_high(uint64_t layout) {
    return (scramble(layout) >> 34 | UINT64_C(1) << 30) << 32;
}

static uint64_t place(uint64_t layout, uint32_t serial, uint64_t align) {
    uint64_t scattered = layout == 1 ? 0 : scramble(layout << 32 | serial) >> 35;
    uint64_t low = (UINT64_C(1) << 30 | scattered) & -align;
    return (address_high(layout) ^ (uint64_t)serial << 32) | low | (layout ? 0 : align);
}

uint64_t memory_usual_address(uint32_t serial, uint64_t align) {
    return place(0, serial, align);
}

/* 32 bits have no room for a serial, so narrow objects lie one after another, with gaps. */
static void make_narrow(const struct memory *memory, struct object *object, uint64_t size, uint32_t align) {
    uint64_t scattered =
        memory->layout > 1 ? scramble(memory->layout << 32 | object->serial) % NARROW_GAP : 0;
    uint64_t step = memory->layout == 1 ? MAX(align, NARROW_GAP) : memory->layout ? align : 2 * align;
    uint32_t low =
        ((object->narrow_end + NARROW_GAP + scattered + step) & -step) | (memory->layout ? 0 : align);
    object->address = NARROW_BASE | low;
    object->narrow_end = low + size + NARROW_GAP;
}

static uint32_t narrow_serial(const struct memory *memory, uint32_t low) {
    uint32_t first = 0;
    for (uint32_t end = memory->count; first < end;) {
        uint32_t middle = (first + end) / 2;
        if (((const struct object *)memory->objects->pdata[middle])->narrow_end > low)
            end = middle;
        else
            first = middle + 1;
    }
    return low && first < memory->count ? ((const struct object *)memory->objects->pdata[first])->serial : 0;
}

static struct object *push_object(struct memory *memory, const char *name, uint32_t serial, uint32_t align) {
    if (memory->count == memory->objects->len)
        g_ptr_array_add(memory->objects, g_new0(struct object, 1));
    struct object *object = memory->objects->pdata[memory->count++];
    memset(object, 0, offsetof(struct object, sizes));
    memset(&object->alive, 0xff, sizeof object->alive);
    object->name = name;
    object->serial = serial;
    object->address = place(memory->layout, serial, align);
    object->storage = &object->own;
    if (memory->count > 1)
        object->narrow_end = ((const struct object *)memory->objects->pdata[memory->count - 2])->narrow_end;
    return object;
}

static size_t stride_for(uint64_t size) {
    return (size + 7) / 8 * 8 + 8;
}

/* Makes a lane's bytes uninitialised: unspecified, and after the reference a choice too. */
static void make_undefined(struct machine *machine, struct object *object, uint32_t lane) {
    size_t row = object_row(object, lane), size = object->sizes[lane];
    uint8_t *data = storage_plane(object->storage, PLANE_DATA) + row;
    machine->work += size / 4;
    if (object->storage->planes[PLANE_POISON])
        memset(object->storage->planes[PLANE_POISON] + row, 0, size);
    if (object->storage->slacks)
        memset(object->storage->slacks + row / 2, 0, (size + 1) / 2 * sizeof(struct slack));
    memset(storage_plane(object->storage, PLANE_UNKNOWN) + row, 0xff, size);
    if (machine->program->subject.role == ROLE_REFERENCE) {
        memset(data, 0, size);
        return;
    }
    uint64_t pattern = machine_choice(machine, lane, (uint64_t)object->serial << 40);
    for (size_t at = 0; at < size; at += 8)
        memcpy(data + at, &pattern, 8);
}

void object_start_local(struct machine *machine, struct object *copy, const struct object *model) {
    struct storage own = copy->own;
    struct shadow shadow = copy->shadow;
    if (own.stride < stride_for(model->sizes[0])) {
        storage_forget(&own);
        g_free(own.planes[PLANE_DATA]);
        own = (struct storage){.stride = stride_for(model->sizes[0]), .rows = 1};
    }
    *copy = *model;
    copy->own = own;
    copy->storage = &copy->own;
    copy->first_row = 0;
    copy->shadow = shadow;
    copy->writable = true;
    make_undefined(machine, copy, 0);
}

static void fill_static(struct machine *machine, struct object *object, const struct static_object *source) {
    const struct memory *memory = machine->memory;
    struct storage *storage = &object->own;
    size_t stride = stride_for(source->size);
    storage_forget(storage);
    storage->stride = stride;
    storage->rows = source->writable && !object->is_shared ? machine->width : 1;
    uint8_t *data = memset(storage_plane(storage, PLANE_DATA), 0, stride);
    for (int plane = 0; plane < PLANE_COUNT; plane++)
        if (source->planes[plane])
            memcpy(storage_plane(storage, plane), source->planes[plane], source->size);
    for (guint i = 0; source->relocations && i < source->relocations->len; i++) {
        const struct relocation *at = &g_array_index(source->relocations, struct relocation, i);
        bits_write(data, at->offset * 8, at->bits,
                   load_word(data + at->offset) + memory_object(memory, at->serial)->address);
    }
    for (int plane = 0; plane < PLANE_COUNT; plane++)
        for (size_t row = 1; storage->planes[plane] && row < storage->rows; row++)
            memcpy(storage->planes[plane] + row * stride, storage->planes[plane], stride);
    machine->work += storage->rows * stride / 8;
    storage->stride = source->writable ? stride : 0;
}

static void create_fixed_objects(struct machine *machine) {
    const struct program *program = machine->program;
    const struct signature *signature = program->subject.signature;
    struct memory *memory = machine->memory;
    memory_pop(memory, 0);
    memory->layout = machine->options.layout;
    memory->fixed_count = signature->buffer_count + program->statics->len;
    for (int i = 0; i < signature->buffer_count; i++) {
        const struct buffer *buffer = &signature->buffers[i];
        struct object *object = push_object(memory, buffer->name, i + 1, program->buffer_aligns[i]);
        object->writable = buffer->access != ACCESS_IN;
        object->is_shared = program->is_kernel;
        object->is_local = program->buffer_is_local[i];
        if (program->buffer_is_narrow[i])
            make_narrow(memory, object, buffer->most_bytes, program->buffer_aligns[i]);
    }
    for (guint i = 0; i < program->statics->len; i++) {
        const struct static_object *source = program->statics->pdata[i];
        struct object *object = push_object(memory, source->name, memory->count + 1, source->align);
        object->writable = source->writable;
        object->is_constant = !source->writable;
        object->is_shared = program->is_kernel;
        object->is_local = source->kind == STATIC_LDS || source->kind == STATIC_DYNAMIC_LDS;
        if (source->is_narrow)
            make_narrow(memory, object, source->size, source->align);
        for (uint32_t lane = 0; lane < MOST_LANES; lane++)
            object->sizes[lane] = source->size;
    }
}

void memory_reset(struct machine *machine, const struct batch *batch, struct storage *buffers, uint32_t first,
                  uint32_t count) {
    const struct program *program = machine->program;
    struct memory *memory = machine->memory;
    uint32_t buffer_count = program->subject.signature->buffer_count;
    bool fresh = !memory->count || memory->layout != machine->options.layout;
    if (fresh)
        create_fixed_objects(machine);
    memory->last_serial = memory->fixed_count;
    memory->writable_bytes = 0;
    for (uint32_t i = 0; i < memory->fixed_count; i++) {
        struct object *object = memory->objects->pdata[i];
        if (i < buffer_count) {
            object->storage = &buffers[i];
            object->first_row = first;
            for (uint32_t lane = 0; lane < count; lane++) {
                object->sizes[lane] = batch->buffers[i].sizes[first + lane];
                if (program->buffer_starts_unknown[i])
                    make_undefined(machine, object, lane);
            }
        } else if (!object->is_local && (fresh || object->writable)) {
            fill_static(machine, object, program->statics->pdata[i - buffer_count]);
        }
        memory->writable_bytes += object->writable && !object->is_shared ? object->storage->stride : 0;
    }
}

uint64_t memory_writable_bytes(const struct memory *memory) {
    return memory->writable_bytes;
}

uint64_t object_hash(const struct object *object, uint32_t lane, uint64_t hash) {
    for (int plane = 0; object->writable && plane < PLANE_COUNT; plane++)
        if (object->storage->planes[plane])
            hash = hash_bytes(hash, object->storage->planes[plane] + object_row(object, lane),
                              object->sizes[lane]);
    return hash;
}

uint64_t memory_hash(const struct machine *machine, uint32_t lane) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < machine->memory->count; i++) {
        const struct object *object = machine->memory->objects->pdata[i];
        if (!object->is_shared && lanes_have(&object->alive, lane))
            hash = object_hash(object, lane, hash);
    }
    return hash;
}

static void run_address(struct machine *machine, const struct step *step) {
    lanes_fill(&machine->running, step_output(machine, step, 0),
               memory_object(machine->memory, step->constant)->address);
}

static void run_origin(struct machine *machine, const struct step *step) {
    const uint64_t *addresses = step_input(machine, step, 0);
    uint64_t *out = step_output(machine, step, 0), high = address_high(machine->memory->layout);
    FOR_EACH_LANE (lane, machine->running) {
        uint64_t serial = (addresses[lane] ^ high) >> 32;
        if (addresses[lane] >> 32 == NARROW_BASE >> 32)
            serial = narrow_serial(machine->memory, addresses[lane]);
        out[lane] = serial <= ORIGIN_SERIAL ? serial : 0;
    }
}

static void run_space(struct machine *machine, const struct step *step) {
    FOR_EACH_LANE (lane, machine->running) {
        const struct object *object = memory_object(machine->memory, step_input(machine, step, 0)[lane]);
        bool is_alloca = object && object->serial > machine->memory->fixed_count;
        step_output(machine, step, 0)[lane] = is_alloca                    ? SPACE_PRIVATE
                                              : object && object->is_local ? SPACE_WORKGROUP
                                                                           : 0;
    }
}

/* Serials are not used again until they run out, so a pointer that outlives its alloca finds nothing. */
static uint32_t next_serial(struct memory *memory) {
    do
        memory->last_serial = memory->last_serial % ORIGIN_SERIAL + 1;
    while (memory_object(memory, memory->last_serial));
    return memory->last_serial;
}

static void run_alloca(struct machine *machine, const struct step *step) {
    struct memory *memory = machine->memory;
    const uint64_t *sizes = step_input(machine, step, 0);
    bool variable = step->node->inputs[0].width == 64; /* the importer narrows a fixed size */
    uint64_t limit = machine->program->subject.limits->stack_bytes, most = 0;
    bool reference = machine->program->subject.role == ROLE_REFERENCE;
    FOR_EACH_LANE (lane, machine->running) {
        if (variable && reference && sizes[lane] > VARIABLE_ALLOCA_BYTES)
            machine_end(machine, lanes_only(lane), ENDED_IN_DOUBT, "may overflow the stack", step);
        else if (sizes[lane] > limit || memory->stack_bytes + sizes[lane] > limit ||
                 memory->count > MOST_OBJECTS)
            machine_end(machine, lanes_only(lane), ENDED_AT_LIMIT, "allocates past the stack_bytes limit",
                        step);
        else
            most = MAX(most, sizes[lane]);
    }
    if (!lanes_any(machine->running))
        return;
    struct object *object = push_object(memory, step->node->detail, next_serial(memory), step->constant);
    g_hash_table_insert(memory->allocas, GUINT_TO_POINTER(object->serial), object);
    if (step->node->op == &op_narrow_alloca)
        make_narrow(memory, object, most, step->constant);
    object->writable = true;
    object->alive = machine->running;
    object->first_row = -(size_t)machine->span.first;
    object->own =
        (struct storage){.stride = stride_for(most), .rows = machine->span.end - machine->span.first};
    machine->work += variable ? object->own.rows * object->own.stride : 0;
    memory->stack_bytes += object->own.stride;
    memory->writable_bytes += object->own.stride;
    memset(object->sizes, 0, sizeof object->sizes);
    FOR_EACH_LANE (lane, machine->running) {
        object->sizes[lane] = sizes[lane];
        make_undefined(machine, object, lane);
    }
    lanes_fill(&machine->running, step_output(machine, step, 0), object->address);
    lanes_fill(&machine->running, step_output(machine, step, 1), object->serial);
}

/* Outside its lifetime an alloca reads as poison, and may not be written. */
static void end_lifetime(struct object *object, uint32_t lane) {
    if (!lanes_have(&object->alive, lane))
        return;
    object->alive = lanes_without(object->alive, lanes_only(lane));
    memset(storage_plane(object->storage, PLANE_POISON) + object_row(object, lane), 0xff,
           object->sizes[lane]);
}

static void run_lifetime(struct machine *machine, const struct step *step) {
    const uint64_t *origins = step_input(machine, step, 0);
    struct object *object = NULL;
    FOR_EACH_LANE (lane, machine->running) {
        uint32_t serial = origins[lane] & ORIGIN_SERIAL;
        if (!object || object->serial != serial)
            object = g_hash_table_lookup(machine->memory->allocas, GUINT_TO_POINTER(serial));
        if (!object || !object->sizes[lane])
            continue;
        if (step->constant) {
            lanes_add(&object->alive, lane);
            make_undefined(machine, object, lane);
        } else {
            end_lifetime(object, lane);
        }
    }
}

static void run_stack_save(struct machine *machine, const struct step *step) {
    lanes_fill(&machine->running, step_output(machine, step, 0), machine->memory->count);
}

/* Lanes elsewhere in the function may still use an alloca, so it goes only once no lane has it. */
static void run_stack_restore(struct machine *machine, const struct step *step) {
    struct memory *memory = machine->memory;
    const uint64_t *marks = step_input(machine, step, 0);
    uint64_t lowest = memory->count;
    FOR_EACH_LANE (lane, machine->running) {
        uint64_t mark = MAX(marks[lane], memory->fixed_count);
        lowest = MIN(lowest, mark);
        for (; mark < memory->count; mark++) {
            struct object *object = memory->objects->pdata[mark];
            object->alive = lanes_without(object->alive, lanes_only(lane));
            object->sizes[lane] = 0;
        }
    }
    while (memory->count > lowest) {
        const struct object *top = memory->objects->pdata[memory->count - 1];
        if (!mpn_zero_p(top->sizes, MOST_LANES))
            break;
        memory_pop(memory, memory->count - 1);
    }
}

const struct operation op_address = {.run = run_address};
const struct operation op_origin = {.run = run_origin};
const struct operation op_space = {.run = run_space};
const struct operation op_alloca = {.run = run_alloca, .has_effect = true};
const struct operation op_narrow_alloca = {.run = run_alloca, .has_effect = true};
const struct operation op_lifetime = {.run = run_lifetime, .has_effect = true};
const struct operation op_stack_save = {.run = run_stack_save, .has_effect = true};
const struct operation op_stack_restore = {.run = run_stack_restore, .has_effect = true};
