/* Loads, stores and atomics, in every address space. */
#include "worker/target/amdgpu/emulator/numbers.h"
#include "worker/target/amdgpu/emulator/syntax.h"

#include <string.h>

enum memory_trait {
    STORES = 1 << 0,
    SIGNED = 1 << 1,
    LOW_HALF = 1 << 2, /* of the register; a load leaves the other half alone */
    HIGH_HALF = 1 << 3,
    PAIR = 1 << 4,
    STRIDE_64 = 1 << 5,
    TWO_VALUES = 1 << 6, /* an atomic's second value follows its first */
};

struct memory_row {
    const char *spellings;
    unsigned bytes, traits;
    atomic_meaning *atomic;
};

static unsigned words_in(unsigned bytes) {
    return (bytes + 3) / 4;
}

INLINED uint32_t read_at(uintptr_t place, size_t size) {
    uint32_t value = 0;
    memcpy(&value, (const void *)place, size);
    return value;
}

/* Each size has its own copy of the loop. */
INLINED void gather(uint32_t *restrict to, const uintptr_t *places, size_t offset, size_t size,
                    uint64_t lanes) {
    if (lanes == UINT64_MAX || lanes == UINT32_MAX) {
        EVERY_LANE(i, lanes == UINT64_MAX ? 64 : 32)
        to[i] = read_at(places[i] + offset, size);
    } else {
        FOR_EACH_LANE (lane, lanes)
            to[lane] = read_at(places[lane] + offset, size);
    }
}

INLINED void scatter(const uint32_t *from, const uintptr_t *places, size_t offset, size_t size,
                     unsigned shift, uint64_t lanes) {
    FOR_EACH_LANE (lane, lanes) {
        uint32_t value = from[lane] >> shift;
        memcpy((void *)(places[lane] + offset), &value, size);
    }
}

VECTORISED static void load_small(struct wave *wave, const struct memory_access *access,
                                  const uintptr_t *places, uint64_t lanes) {
    uint32_t *to = wave->v[access->result], *loaded = wave->results[0];
    if (access->bytes == 1)
        gather(loaded, places, 0, 1, lanes);
    else
        gather(loaded, places, 0, 2, lanes);
    const uint32_t sign = access->sign_extends ? 1U << (8 * access->bytes - 1) : 0, shift = access->shift;
    const uint32_t field = access->keeps_half ? 0xffffU << shift : UINT32_MAX, count = wave->lanes;
    EVERY_LANE(i, count) {
        uint32_t written = field & LANE_IN(lanes, i);
        to[i] = (((loaded[i] ^ sign) - sign) << shift & written) | (to[i] & ~written);
    }
}

static void load(struct wave *wave, const struct memory_access *access, unsigned part,
                 const uintptr_t *places, uint64_t lanes) {
    if (access->bytes < 4)
        load_small(wave, access, places, lanes);
    for (size_t w = 0, words = access->bytes / 4; w < words; w++)
        gather(wave->v[access->result + part * words + w], places, 4 * w, 4, lanes);
}

static void store(struct wave *wave, const struct memory_access *access, unsigned part,
                  const uintptr_t *places, uint64_t lanes) {
    if (access->bytes == 1)
        scatter(wave->v[access->data[part]], places, 0, 1, access->shift, lanes);
    else if (access->bytes == 2)
        scatter(wave->v[access->data[part]], places, 0, 2, access->shift, lanes);
    for (size_t w = 0, words = access->bytes / 4; w < words; w++)
        scatter(wave->v[access->data[part] + w], places, 4 * w, 4, 0, lanes);
}

static void update(struct wave *wave, const struct memory_access *access, const uintptr_t *places,
                   uint64_t lanes) {
    bool wide = access->bytes == 8;
    FOR_EACH_LANE (lane, lanes) {
        uint64_t old = 0, values[2];
        for (unsigned i = 0; i < 2; i++)
            values[i] = wave->v[access->data[i]][lane] |
                        (wide ? (uint64_t)wave->v[access->data[i] + 1][lane] << 32 : 0);
        memcpy(&old, (const void *)places[lane], access->bytes);
        uint64_t updated = access->atomic(old, values[0], values[1], 8 * access->bytes);
        memcpy((void *)places[lane], &updated, access->bytes);
        for (unsigned w = 0; access->returns && w <= wide; w++)
            wave->v[access->result + w][lane] = old >> 32 * w;
    }
}

static void run_access(struct wave *wave, const struct instruction *instruction) {
    const struct memory_access *access = &instruction->access;
    uint64_t lanes = wave_exec(wave);
    uintptr_t places[2][MOST_LANES] __attribute__((aligned(64)));
    unsigned reached = 0, parts = lanes ? access->parts : 0;
    for (unsigned part = 0; part < parts; part++)
        if (!(reached = wave_locate(wave, access, part, lanes, places[part])))
            return;
    for (unsigned part = 0; part < parts; part++) {
        if (access->atomic)
            update(wave, access, places[part], lanes);
        else if (access->writes)
            store(wave, access, part, places[part], lanes);
        else
            load(wave, access, part, places[part], lanes);
    }
    wave_issue(wave, access->counted, access->returns ? reached : 0);
}

static void run_scalar_load(struct wave *wave, const struct instruction *instruction) {
    const struct memory_access *access = &instruction->access;
    uint64_t address =
        scalar_read(wave, &access->base) + scalar_read(wave, &access->scalar_offset) + access->offsets[0];
    const uint8_t *bytes = wave_locate_scalar(wave, address & ~UINT64_C(3), access->bytes);
    if (!bytes)
        return;
    memcpy(wave->s + access->result, bytes, access->bytes);
    wave_issue(wave, IN_SCALAR, IN_SCALAR);
}

static uint32_t half_sum(uint64_t a, uint64_t b) {
    return to_half(from_half(a & 0xffff) + from_half(b & 0xffff));
}

static uint32_t bfloat_sum(uint64_t a, uint64_t b) {
    return to_bfloat(from_bfloat(a & 0xffff) + from_bfloat(b & 0xffff));
}

#define ATOMIC(name, ...)                                                                  \
    static uint64_t name(uint64_t old G_GNUC_UNUSED, uint64_t a, uint64_t b G_GNUC_UNUSED, \
                         unsigned bits G_GNUC_UNUSED) {                                    \
        return __VA_ARGS__;                                                                \
    }
#define BELOW(x, y) (sign_extended(x, bits) < sign_extended(y, bits))

/* clang-format off */
ATOMIC(exchange,     a)
ATOMIC(store_if,     old == b ? a : old)
ATOMIC(if_store,     old == a ? b : old)
ATOMIC(add,          old + a)
ATOMIC(subtract,     old - a)
ATOMIC(subtract_rev, a - old)
ATOMIC(min_u,        MIN(old, a))
ATOMIC(max_u,        MAX(old, a))
ATOMIC(min_i,        BELOW(a, old) ? a : old)
ATOMIC(max_i,        BELOW(old, a) ? a : old)
ATOMIC(bit_and,      old & a)
ATOMIC(bit_or,       old | a)
ATOMIC(bit_xor,      old ^ a)
ATOMIC(mask_or,      (old & ~a) | b)
ATOMIC(increment,    old >= a ? 0 : old + 1)
ATOMIC(decrement,    old == 0 || old > a ? a : old - 1)
ATOMIC(sub_clamped,  old - MIN(old, a))
ATOMIC(add_f32,      bits_f32(as_f32(old) + as_f32(a)))
ATOMIC(add_flushing, bits_f32(flushed_f32(flushed_f32(as_f32(old)) + flushed_f32(as_f32(a)))))
ATOMIC(min_f32,      bits_f32(lesser_f32(as_f32(old), as_f32(a))))
ATOMIC(max_f32,      bits_f32(greater_f32(as_f32(old), as_f32(a))))
ATOMIC(add_f64,      bits_f64(as_f64(old) + as_f64(a)))
ATOMIC(min_f64,      bits_f64(lesser_f64(as_f64(old), as_f64(a))))
ATOMIC(max_f64,      bits_f64(greater_f64(as_f64(old), as_f64(a))))
ATOMIC(add_halves,   half_sum(old, a) | half_sum(old >> 16, a >> 16) << 16)
ATOMIC(add_bfloats,  bfloat_sum(old, a) | bfloat_sum(old >> 16, a >> 16) << 16)

/* An atomic works on 8 bytes if its mnemonic ends in 64 or x2, and otherwise on 4. */
static const struct memory_row rows[] = {
    {"s_load_{dword,b32}", 4},
    {"s_load_{dwordx2,b64}", 8},
    {"s_load_{dwordx4,b128}", 16},
    {"s_load_{dwordx8,b256}", 32},
    {"s_load_{dwordx16,b512}", 64},

    {"@_load_{ubyte,u8} ds_{read,load}_u8",                            1},
    {"@_load_{sbyte,i8} ds_{read,load}_i8",                            1, SIGNED},
    {"@_load_{ushort,u16} ds_{read,load}_u16",                         2},
    {"@_load_{sshort,i16} ds_{read,load}_i16",                         2, SIGNED},
    {"@_load_{dword,b32} ds_{read,load}_b32",                          4},
    {"@_load_{dwordx2,b64} ds_{read,load}_b64",                        8},
    {"@_load_{dwordx3,b96} ds_{read,load}_b96",                        12},
    {"@_load_{dwordx4,b128} ds_{read,load}_b128",                      16},
    {"@_load_d16_u8 ds_load_u8_d16",                                   1, LOW_HALF},
    {"@_load_d16_i8 ds_load_i8_d16",                                   1, LOW_HALF | SIGNED},
    {"@_load_d16_b16 ds_load_u16_d16",                                 2, LOW_HALF},
    {"@_load_d16_hi_u8 ds_load_u8_d16_hi",                             1, HIGH_HALF},
    {"@_load_d16_hi_i8 ds_load_i8_d16_hi",                             1, HIGH_HALF | SIGNED},
    {"@_load_d16_hi_b16 ds_load_u16_d16_hi",                           2, HIGH_HALF},
    {"ds_{read2,load_2addr}_b32",                                      4, PAIR},
    {"ds_{read2,load_2addr}_b64",                                      8, PAIR},
    {"ds_{read2st64,load_2addr_stride64}_b32",                         4, PAIR | STRIDE_64},
    {"ds_{read2st64,load_2addr_stride64}_b64",                         8, PAIR | STRIDE_64},

    {"@_store_{byte,b8} ds_{write,store}_b8",                          1, STORES | LOW_HALF},
    {"@_store_{short,b16} ds_{write,store}_b16",                       2, STORES | LOW_HALF},
    {"@_store_{byte_d16_hi,d16_hi_b8} ds_{write,store}_b8_d16_hi",     1, STORES | HIGH_HALF},
    {"@_store_{short_d16_hi,d16_hi_b16} ds_{write,store}_b16_d16_hi",  2, STORES | HIGH_HALF},
    {"@_store_{dword,b32} ds_{write,store}_b32",                       4, STORES},
    {"@_store_{dwordx2,b64} ds_{write,store}_b64",                     8, STORES},
    {"@_store_{dwordx3,b96} ds_{write,store}_b96",                     12, STORES},
    {"@_store_{dwordx4,b128} ds_{write,store}_b128",                   16, STORES},
    {"ds_{write2,store_2addr}_b32",                                    4, STORES | PAIR},
    {"ds_{write2,store_2addr}_b64",                                    8, STORES | PAIR},
    {"ds_{write2st64,store_2addr_stride64}_b32",                       4, STORES | PAIR | STRIDE_64},
    {"ds_{write2st64,store_2addr_stride64}_b64",                       8, STORES | PAIR | STRIDE_64},

    {"{global,flat}_atomic_swap{,_x2,_b32,_b64} ds_{wr,store}xchg_rtn_b{32,64}",      0, 0, exchange},
    {"{global,flat}_atomic_cmpswap{,_x2,_b32,_b64} ds_cmpstore{,_rtn}_b{32,64}",      0, TWO_VALUES, store_if},
    {"ds_cmpst{,_rtn}_b{32,64}",                                                      0, TWO_VALUES, if_store},
    {"ds_mskor{,_rtn}_b{32,64}",                                                      0, TWO_VALUES, mask_or},
    {"{global,flat}_atomic_add{,_x2,_u32,_u64} ds_add{,_rtn}_u{32,64}",               0, 0, add},
    {"{global,flat}_atomic_sub{,_x2,_u32,_u64} ds_sub{,_rtn}_u{32,64}",               0, 0, subtract},
    {"ds_rsub{,_rtn}_u{32,64}",                                                       0, 0, subtract_rev},
    {"{global,flat}_atomic_{umin,umin_x2,min_u32,min_u64} ds_min{,_rtn}_u{32,64}",    0, 0, min_u},
    {"{global,flat}_atomic_{umax,umax_x2,max_u32,max_u64} ds_max{,_rtn}_u{32,64}",    0, 0, max_u},
    {"{global,flat}_atomic_{smin,smin_x2,min_i32,min_i64} ds_min{,_rtn}_i{32,64}",    0, 0, min_i},
    {"{global,flat}_atomic_{smax,smax_x2,max_i32,max_i64} ds_max{,_rtn}_i{32,64}",    0, 0, max_i},
    {"{global,flat}_atomic_and{,_x2,_b32,_b64} ds_and{,_rtn}_b{32,64}",               0, 0, bit_and},
    {"{global,flat}_atomic_or{,_x2,_b32,_b64} ds_or{,_rtn}_b{32,64}",                 0, 0, bit_or},
    {"{global,flat}_atomic_xor{,_x2,_b32,_b64} ds_xor{,_rtn}_b{32,64}",               0, 0, bit_xor},
    {"{global,flat}_atomic_inc{,_x2,_u32,_u64} ds_inc{,_rtn}_u{32,64}",               0, 0, increment},
    {"{global,flat}_atomic_dec{,_x2,_u32,_u64} ds_dec{,_rtn}_u{32,64}",               0, 0, decrement},
    {"global_atomic_csub_u32",                                                        0, 0, sub_clamped},
    {"{global,flat}_atomic_add_f32 ds_add{,_rtn}_f32",                                0, 0, add_f32},
    {"{global,flat}_atomic_min_f32 ds_min{,_rtn}_f32",                                0, 0, min_f32},
    {"{global,flat}_atomic_max_f32 ds_max{,_rtn}_f32",                                0, 0, max_f32},
    {"{global,flat}_atomic_add_f64 ds_add{,_rtn}_f64",                                0, 0, add_f64},
    {"{global,flat}_atomic_min_f64 ds_min{,_rtn}_f64",                                0, 0, min_f64},
    {"{global,flat}_atomic_max_f64 ds_max{,_rtn}_f64",                                0, 0, max_f64},
    {"{global,flat}_atomic_pk_add_f16 ds_pk_add{,_rtn}_f16",                          0, 0, add_halves},
    {"{global,flat}_atomic_pk_add_bf16 ds_pk_add{,_rtn}_bf16",                        0, 0, add_bfloats},
};
/* clang-format on */

/* SGPRs that must all be real ones, since they are used in place. */
static uint16_t read_sgprs(struct syntax *syntax, unsigned words) {
    struct printed printed = syntax_operand(syntax, 'u');
    if (printed.operand.vector || printed.words != words || printed.operand.low + words > SHARED_BASE) {
        syntax_refuse(syntax, "operands of", syntax->mnemonic);
        return 0;
    }
    return printed.operand.low;
}

static void build_scalar_load(struct syntax *syntax, struct memory_access *access) {
    access->result = read_sgprs(syntax, access->bytes / 4);
    syntax_loaded(syntax, 0);
    access->base = syntax_scalar(syntax, 'U');
    access->scalar_offset = syntax_scalar(syntax, 'u');
    access->offsets[0] = (int32_t)(access->scalar_offset.constant + syntax_number(syntax, "offset", 0));
    access->scalar_offset.constant = 0;
    syntax->instruction->run = run_scalar_load;
}

static unsigned counters_of(const struct syntax *syntax, const struct memory_access *access) {
    unsigned memory = access->returns || !syntax->emulator->generation->rdna ? IN_VM : 0;
    return access->space == SPACE_LDS ? IN_LDS : access->space == SPACE_FLAT ? IN_LDS | memory : memory;
}

static uint16_t read_values(struct syntax *syntax, const struct memory_row *row, unsigned words) {
    uint16_t first = syntax_vgprs(syntax, words);
    if (row->traits & (LOW_HALF | HIGH_HALF))
        syntax_only_half(syntax, row->traits & HIGH_HALF);
    return first;
}

static void read_data(struct syntax *syntax, const struct memory_row *row, struct memory_access *access) {
    unsigned words = words_in(access->bytes);
    bool two = row->traits & (TWO_VALUES | PAIR), joined = two && access->space != SPACE_LDS;
    access->data[0] = read_values(syntax, row, joined ? 2 * words : words);
    access->data[1] = joined ? access->data[0] + words : two ? syntax_vgprs(syntax, words) : access->data[0];
}

static void read_address(struct syntax *syntax, struct memory_access *access) {
    struct printed address = syntax_operand(syntax, 'u');
    access->address = address.operand.vector ? address.operand.low : 0;
    access->address_words = address.operand.vector ? address.words : 0;
}

static void read_base(struct syntax *syntax, struct memory_access *access) {
    access->base = (struct operand){.low = ZERO, .high = ZERO};
    if (access->space == SPACE_GLOBAL || access->space == SPACE_SCRATCH)
        access->base = syntax_scalar(syntax, access->space == SPACE_GLOBAL ? 'U' : 'u');
    if (access->space == SPACE_BUFFER) {
        access->descriptor = read_sgprs(syntax, 4);
        access->scalar_offset = syntax_scalar(syntax, 'u');
        syntax_modifier(syntax, "offen");
    }
}

static void read_offsets(struct syntax *syntax, const struct memory_row *row, struct memory_access *access) {
    int64_t unit = row->traits & STRIDE_64 ? 64 * row->bytes : row->bytes;
    access->offsets[0] =
        row->traits & PAIR ? unit * syntax_number(syntax, "offset0", 0) : syntax_number(syntax, "offset", 0);
    access->offsets[1] = row->traits & PAIR ? unit * syntax_number(syntax, "offset1", 0) : 0;
}

/* They choose among caches, which change no value here. Returns whether one asks for an atomic's old value.
 */
static bool read_cache_policy(struct syntax *syntax) {
    static const char *const others[] = {"sc1", "nt", "slc", "dlc", "scc"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        syntax_modifier(syntax, others[i]);
    return syntax_modifier(syntax, "sc0") || syntax_modifier(syntax, "glc");
}

static void describe(struct syntax *syntax, const struct memory_row *row, struct memory_access *access) {
    const char *name = syntax->mnemonic;
    bool wants_old = read_cache_policy(syntax) || strstr(name, "_rtn");
    bool wide = g_str_has_suffix(name, "64") || g_str_has_suffix(name, "x2");
    *access = (struct memory_access){
        .space = *name == 'd'   ? SPACE_LDS
                 : *name == 'f' ? SPACE_FLAT
                                : syntax->variant,
        .bytes = row->bytes ? row->bytes
                 : wide     ? 8
                            : 4,
        .parts = row->traits & PAIR ? 2 : 1,
        .shift = row->traits & HIGH_HALF ? 16 : 0,
        .writes = row->atomic || row->traits & STORES,
        .returns = row->atomic ? wants_old : !(row->traits & STORES),
        .sign_extends = row->traits & SIGNED,
        .keeps_half = row->traits & (LOW_HALF | HIGH_HALF),
        .atomic = row->atomic,
    };
    access->counted = counters_of(syntax, access);
    if (row->atomic == add_f32 && access->space != SPACE_LDS &&
        syntax->emulator->generation->flushing_atomics)
        access->atomic = add_flushing;
}

static void build(struct syntax *syntax, const void *any_row) {
    const struct memory_row *row = any_row;
    struct memory_access *access = &syntax->instruction->access;
    describe(syntax, row, access);
    if (g_str_has_prefix(syntax->mnemonic, "s_")) {
        build_scalar_load(syntax, access);
        return;
    }
    if (access->returns) {
        access->result = read_values(syntax, row, access->parts * words_in(access->bytes));
        syntax_loaded(syntax, access->counted);
    }
    if (access->writes && access->space == SPACE_BUFFER)
        read_data(syntax, row, access);
    read_address(syntax, access);
    if (access->writes && access->space != SPACE_BUFFER)
        read_data(syntax, row, access);
    read_base(syntax, access);
    read_offsets(syntax, row, access);
    syntax->instruction->run = run_access;
}

INSTRUCTION_TABLE(amdgpu_memory_table, rows, build);
