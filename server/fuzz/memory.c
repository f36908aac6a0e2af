/* Allocas, globals, and accesses to them and to buffers that always stay inside. */
#include "server/fuzz/writer.h"

static void add_region(struct writer *w, const char *pointer, bool writable) {
    g_array_append_vals(w->regions, &(struct region){pointer, writable}, 1);
}

static const struct region *any_region(struct writer *w) {
    return &g_array_index(w->regions, struct region, below(w, w->regions->len));
}

static void add_global(struct writer *w, bool writable) {
    const char *name = new_name(w, "@g");
    g_string_append_printf(w->module, "%s = internal %s [%d x i32] [", name, writable ? "global" : "constant",
                           REGION_BYTES / 4);
    for (int i = 0; i < REGION_BYTES / 4; i++)
        g_string_append_printf(w->module, "%si32 %s", i ? ", " : "", any_constant(w, integer_type(32, 1)));
    g_string_append_printf(w->module, "], align %d\n\n", REGION_ALIGN);
    add_region(w, name, writable);
}

static void add_alloca(struct writer *w) {
    const char *pointer = write_value(w, "alloca [%d x i32], align %d", REGION_BYTES / 4, REGION_ALIGN);
    if (w->regions->len && one_in(w, 2))
        write_line(w, "call void @llvm.memcpy(ptr align 16 %s, ptr align 16 %s, i64 %d, i1 false)", pointer,
                   any_region(w)->pointer, REGION_BYTES);
    else
        write_line(w, "call void @llvm.memset(ptr align 16 %s, i8 %s, i64 %d, i1 false)", pointer,
                   operand(w, integer_type(8, 1)), REGION_BYTES);
    add_region(w, pointer, true);
}

void add_regions(struct writer *w) {
    if (one_in(w, 6))
        add_global(w, one_in(w, 3));
    if (one_in(w, 5))
        add_alloca(w);
}

/* A multiple of `align` in the first half of a region, so that half a region fits behind it. */
static const char *any_place(struct writer *w, const char *region, uint32_t align) {
    uint32_t places = REGION_BYTES / 2 / align;
    struct type type = integer_type(one_in(w, 2) ? 32 : 64, 1);
    const char *index = one_in(w, 3)
                            ? arena_printf(w->arena, "%u", below(w, places))
                            : write_value(w, "and i%u %s, %u", type.bits, variable(w, type), places - 1);
    return write_value(w, "getelementptr %s[%u x i8], ptr %s, i%u %s", one_in(w, 2) ? "inbounds " : "", align,
                       region, type.bits, index);
}

static void write_atomic(struct writer *w, const char *region) {
    static const char *const updates[] = {"xchg", "add", "sub",  "and",  "or",        "xor",      "nand",
                                          "max",  "min", "umax", "umin", "uinc_wrap", "udec_wrap"};
    static const uint32_t widths[] = {8, 16, 32, 32, 32, 64, 64};
    struct type type = integer_type(PICK(w, widths), 1);
    const char *place = any_place(w, region, type.bits / 8), *value = operand(w, type);
    if (!one_in(w, 4)) {
        offer(w, type,
              write_value(w, "atomicrmw %s ptr %s, i%u %s monotonic", PICK(w, updates), place, type.bits,
                          value));
        return;
    }
    const char *pair = write_value(w, "cmpxchg ptr %s, i%u %s, i%u %s seq_cst monotonic", place, type.bits,
                                   operand(w, type), type.bits, value);
    offer(w, type, write_value(w, "extractvalue {i%u, i1} %s, 0", type.bits, pair));
}

static void write_move(struct writer *w, const char *region) {
    const char *to = any_place(w, region, 1), *from = any_place(w, any_region(w)->pointer, 4);
    const char *length = one_in(w, 2) ? arena_printf(w->arena, "%u", below(w, REGION_BYTES / 2))
                                      : write_value(w, "and i32 %s, 15", variable(w, integer_type(32, 1)));
    write_line(w, "call void @llvm.memmove(ptr %s, ptr %s, i32 %s, i1 false)", to, from, length);
}

/* Known faults: amdgpu-select-of-loaded-pair, amdgpu-load-of-five-halves. */
static bool meets_fault_when_loaded(const char *region, struct type type) {
    return (*region == '@' && type.kind == SCALAR_INT && type.bits == 16 && type.lanes == 2) ||
           (type.kind == SCALAR_HALF && type.lanes == 5);
}

static void write_load_or_store(struct writer *w, const char *region, bool stores) {
    struct type type = any_type(w);
    /* Bits past the end of a value would be left unspecified, and a GPU cannot store lanes of one bit. */
    if (type.bits * type.lanes % 8 || (type.bits == 1 && !w->on_cpu) ||
        type.bits * type.lanes > REGION_BYTES / 2 * 8)
        type = integer_type(8U << below(w, 4), 1);
    if (!w->on_cpu && !stores && meets_fault_when_loaded(region, type))
        type = integer_type(32, 1);
    uint32_t align = 1U << below(w, 5);
    const char *place = any_place(w, region, align), *name = type_text(w, type);
    const char *value = stores ? without_nan(w, type, variable(w, type)) : any_constant(w, type);
    if (type.lanes > 1 && type.lanes <= 4 && type.bits % 8 == 0 && !(type.bits & (type.bits - 1)) &&
        one_in(w, 4)) {
        const char *mask = variable(w, integer_type(1, type.lanes));
        const char *suffix = arena_printf(w->arena, "v%u%s%u.p0", type.lanes,
                                          type.kind == SCALAR_INT      ? "i"
                                          : type.kind == SCALAR_BFLOAT ? "bf"
                                                                       : "f",
                                          type.bits);
        if (stores)
            write_line(w, "call void @llvm.masked.store.%s(%s %s, ptr %s, i32 %u, <%u x i1> %s)", suffix,
                       name, value, place, align, type.lanes, mask);
        else
            offer(w, type,
                  write_value(w, "call %s @llvm.masked.load.%s(ptr %s, i32 %u, <%u x i1> %s, %s %s)", name,
                              suffix, place, align, type.lanes, mask, name, value));
    } else if (stores) {
        write_line(w, "store %s %s, ptr %s, align %u", name, value, place, align);
    } else {
        offer(w, type, write_value(w, "load %s, ptr %s, align %u", name, place, align));
    }
}

void write_access(struct writer *w) {
    struct region region = *any_region(w), other = *any_region(w);
    if (region.pointer != other.pointer && one_in(w, 4))
        region = (struct region){write_value(w, "select i1 %s, ptr %s, ptr %s",
                                             variable(w, integer_type(1, 1)), region.pointer, other.pointer),
                                 region.writable && other.writable};
    if (region.writable && one_in(w, 10))
        write_atomic(w, region.pointer);
    else if (region.writable && one_in(w, 12))
        write_move(w, region.pointer);
    else
        write_load_or_store(w, region.pointer, region.writable && one_in(w, 2));
}
