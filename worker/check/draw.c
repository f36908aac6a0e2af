#include "worker/check/draw.h"

#include "worker/oracle/oracle.h"

#include <math.h>

enum { MIXED_STYLES = 3, FITTING_TRIES = 8 };

static void add_hint(struct drawing *drawing, LLVMValueRef number) {
    LLVMTypeRef type = LLVMTypeOf(number);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    LLVMBool loses = false;
    if (kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) > 64) {
        g_ptr_array_add(drawing->wide, number);
    } else if (kind == LLVMIntegerTypeKind) {
        uint64_t both[2] = {LLVMConstIntGetSExtValue(number), LLVMConstIntGetZExtValue(number)};
        g_array_append_vals(drawing->integers, both, both[0] == both[1] ? 1 : 2);
    } else if (kind != LLVMVectorTypeKind && kind != LLVMScalableVectorTypeKind) {
        double value = LLVMConstRealGetDouble(number, &loses);
        uint64_t whole = fabs(value) < 0x1p63 ? (int64_t)value : 0;
        g_array_append_val(drawing->floats, value);
        g_array_append_val(drawing->integers, whole);
    }
}

struct drawing *drawing_new(struct arena *arena, uint64_t seed, const GPtrArray *numbers) {
    struct drawing *drawing = ARENA_NEW(arena, struct drawing, 1);
    *drawing = (struct drawing){
        scramble(seed),
        arena_adopt(arena, g_array_new(FALSE, TRUE, sizeof(uint64_t)), (GDestroyNotify)g_array_unref),
        arena_adopt(arena, g_array_new(FALSE, TRUE, sizeof(double)), (GDestroyNotify)g_array_unref),
        arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref)};
    g_array_set_size(drawing->integers, 1);
    g_array_set_size(drawing->floats, 1);
    for (guint i = 0; i < numbers->len; i++)
        add_hint(drawing, numbers->pdata[i]);
    return drawing;
}

VECTORISED void draw_bytes(struct drawing *drawing, uint8_t *bytes, size_t size) {
    uint64_t counter = draw_bits(drawing);
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = scramble(counter += 0x9e3779b97f4a7c15);
        memcpy(bytes + at, &word, sizeof word);
    }
}

/* Each style turns 64 random bits, r, into a value; this takes a number below `end` from 16 of them. */
static inline uint64_t pick(uint64_t r, unsigned shift, uint64_t end) {
    return (r >> shift & 0xffff) * end >> 16;
}

static inline uint64_t negate_if(uint64_t value, uint64_t bit) {
    return (value ^ -(bit & 1)) + (bit & 1);
}

static inline uint64_t integer_edge(uint64_t r, unsigned width) {
    /* Half are about zero and the sign bit; the rest are about the narrower types' ends, or any power of two.
     */
    uint64_t kind = r >> 3 & 7, narrower = ((UINT64_C(8) << (r >> 6 & 3)) - (r >> 8 & 1)) & 63;
    uint64_t power = kind < 4 ? width - 1 : kind == 4 ? narrower : pick(r, 16, width);
    uint64_t base = kind < 2 ? 0 : UINT64_C(1) << power;
    return negate_if(base + (r >> 1 & 1) - (r >> 2 & 1), r);
}

static uint64_t integer_hint(const struct drawing *drawing, uint64_t r) {
    const uint64_t *hints = (uint64_t *)drawing->integers->data;
    uint64_t a = hints[pick(r, 16, drawing->integers->len)], b = hints[pick(r, 32, drawing->integers->len)];
    const uint64_t near[16] = {
        a,  a,     a,     a,     a,     a + 1,         a - 1,         -a,
        ~a, a + b, a - b, a ^ b, a * b, a << (b & 63), a * (r >> 56), UINT64_C(1) << (a & 63)};
    return near[r & 15];
}

static inline uint64_t integer_sparse(uint64_t r) {
    return (r & (r << 23 | r >> 41) & (r << 42 | r >> 22)) ^ -(r >> 7 & 1);
}

static uint64_t integer_pieces(uint64_t r, unsigned width) {
    static const uint8_t edges[8] = {0, 0, 1, 0x7f, 0x80, 0xff, 0xff, 0x81};
    static const char text[] = "aaabbcezAZ019 \n-_.,/@[`{\t\"\\%=<x"; /* its final zero too */
    if (width == 8)
        return (uint8_t)text[pick(r, 0, sizeof text)];
    uint64_t value = 0;
    for (unsigned shift = 0; shift < width; shift += 8)
        value |= (r >> shift & 0x18 ? edges[r >> shift & 7] : r * 0x9d >> shift & 0xff) << shift;
    return value;
}

static uint64_t integer_size(const struct drawing *drawing, const struct domain *domain, uint64_t r) {
    uint64_t last = mpz_get_ui(domain->last), step = mpz_get_ui(domain->step), kind = r & 15;
    uint64_t jitter = ((r >> 4 & 1) - (r >> 5 & 1)) * step;
    if (kind < 3)
        return domain_narrow_value(domain, MIN(pick(r, 16, 10), last));
    if (kind < 7)
        return (UINT64_C(2) << pick(r, 16, 10)) + jitter;
    if (kind < 9)
        return (1 + pick(r, 16, 12)) * (4 << pick(r, 32, 5)) + jitter;
    if (kind < 10)
        return integer_hint(drawing, r >> 8) & 0xffff;
    /* Each number of digits is as likely as any other, so a wide range is not all huge inputs. */
    uint64_t index = last == UINT64_MAX ? r >> 8 : (r >> 24) % (last + 1);
    if (kind < 15 && (kind < 13 || last > 4096))
        index >>= pick(r, 8, g_bit_storage(last));
    return domain_narrow_value(domain, kind == 15 && r >> 6 & 1 ? last : index);
}

#define MAP_ALL(expression)              \
    for (size_t i = 0; i < count; i++) { \
        uint64_t r = values[i];          \
        values[i] = (expression) & kept; \
    }                                    \
    break

VECTORISED static void style_integers(const struct drawing *drawing, const struct domain *domain,
                                      enum style style, uint64_t *restrict values, size_t count) {
    const unsigned width = domain->type.bits;
    const uint64_t kept = low_bits(width);
    switch (style) {
    case STYLE_EDGE:
        MAP_ALL(integer_edge(r, width));
    case STYLE_HINT:
        MAP_ALL(integer_hint(drawing, r));
    case STYLE_SMALL:
        MAP_ALL(pick(r, 0, 17) - 8);
    case STYLE_INDEX:
        MAP_ALL(pick(r, 0, width));
    case STYLE_POSITIVE:
        MAP_ALL(1 + (r >> (63 - pick(r, 0, MIN(width / 2, 12)))));
    case STYLE_NEGATIVE:
        MAP_ALL(~(r >> (63 - pick(r, 0, MIN(width / 2, 12)))));
    case STYLE_MODERATE:
        MAP_ALL(negate_if(r >> (63 - pick(r * 0x9d, 0, width)), r));
    case STYLE_SPARSE:
        MAP_ALL(integer_sparse(r));
    case STYLE_PIECES:
        MAP_ALL(integer_pieces(r, width));
    case STYLE_SIZE:
        MAP_ALL(integer_size(drawing, domain, r));
    default:
        MAP_ALL(r);
    }
}

/* A random mantissa under an exponent within `spread` of zero. */
static inline uint64_t float_moderate(const struct float_format *format, uint64_t r, uint64_t spread) {
    uint64_t exponent = format->max_exponent - spread + ((r >> 53 & 0x3ff) * 2 * spread >> 10);
    return exponent << (format->precision - 1) | (r & format->mantissa);
}

static uint64_t float_edge(const struct float_format *format, uint64_t r) {
    const uint64_t unit = format->mantissa + 1, one = format->max_exponent * unit,
                   infinity = format->exponent;
    const uint64_t payload = r >> 8 & format->mantissa,
                   power = pick(r, 16, 2 * format->max_exponent + 1) * unit;
    const uint64_t edges[] = {0,
                              0,
                              0,
                              1,
                              unit - 1,
                              unit,
                              payload,
                              one,
                              one,
                              one + 1,
                              one - 1,
                              one - unit,
                              one + unit,
                              power,
                              power | payload >> 3,
                              infinity - 1,
                              infinity - unit,
                              infinity,
                              infinity,
                              infinity | format->quiet,
                              infinity | format->quiet | payload,
                              infinity | payload >> 1 | 1};
    return edges[pick(r, 40, G_N_ELEMENTS(edges))] | (r & 1 ? format->sign : 0);
}

static uint64_t float_hint(const struct drawing *drawing, const struct float_format *format, uint64_t r) {
    uint64_t integer = integer_hint(drawing, r);
    uint64_t bits =
        float_from_double(format, g_array_index(drawing->floats, double, pick(r, 48, drawing->floats->len)));
    if ((r >> 4 & 3) == 0)
        return r >> 6 & 1 ? integer : float_from_double(format, (double)(int64_t)integer);
    return ((r >> 7 & 7) == 0 ? bits ^ format->sign : bits) + (r >> 10 & r >> 11 & 1) -
           (r >> 12 & r >> 13 & 1);
}

static uint64_t float_near_whole(const struct float_format *format, uint64_t r) {
    double whole = r >> 1 & 1 ? (double)pick(r, 16, 300)
                              : (double)(UINT64_C(1) << pick(r, 16, 64)) * (1 + (r >> 8 & 1)) - (r >> 2 & 1);
    /* Fixed-point code scales by a power of two before it rounds. */
    double scale = (r >> 9 & 3) == 0 ? 2 << pick(r, 40, 16) : 1;
    uint64_t bits = float_from_double(format, (whole + (r >> 3 & 1 ? 0.5 : 0)) / scale);
    return (bits + (r >> 4 & r >> 5 & 1) - (r >> 6 & r >> 7 & 1)) | (r & 1 ? format->sign : 0);
}

VECTORISED static void style_floats(const struct drawing *drawing, const struct float_format format,
                                    enum style style, uint64_t *restrict values, size_t count) {
    const uint64_t kept = low_bits(format.bits), spread = format.max_exponent < 16 ? 3 : 8;
    switch (style) {
    case STYLE_EDGE:
        MAP_ALL(float_edge(&format, r));
    case STYLE_HINT:
        MAP_ALL(float_hint(drawing, &format, r));
    case STYLE_SMALL:
        MAP_ALL(float_from_double(&format, (double)((int)pick(r, 0, 17) - 8)));
    case STYLE_INDEX:
        MAP_ALL(float_from_double(&format, (double)(int64_t)(r >> 11) * 0x1p-53));
    case STYLE_POSITIVE:
        MAP_ALL(float_moderate(&format, r, 2));
    case STYLE_NEGATIVE:
        MAP_ALL(float_moderate(&format, r, 2) | format.sign);
    case STYLE_MODERATE:
        MAP_ALL(float_moderate(&format, r, spread) | (format.sign & -(r >> 63)));
    case STYLE_SPARSE:
        MAP_ALL(float_moderate(&format, r & (integer_sparse(r) | ~format.mantissa),
                               MIN(format.precision + 2, format.max_exponent)) |
                (format.sign & -(r >> 63)));
    case STYLE_PIECES:
        MAP_ALL(float_near_whole(&format, r));
    default:
        MAP_ALL(r);
    }
}

/* A member in place of a value that is none: one near an end, or one from anywhere. */
static uint64_t any_member(struct drawing *drawing, const struct domain *domain, enum style style) {
    uint64_t r = draw_bits(drawing), last = mpz_get_ui(domain->last);
    uint64_t near = MIN(r >> 8 & r >> 10 & 3, last),
             anywhere = last == UINT64_MAX ? draw_bits(drawing) : draw_below(drawing, last + 1);
    if (style == STYLE_SIZE)
        return domain_narrow_value(domain, anywhere >> pick(r, 16, g_bit_storage(last)));
    if (domain->values || r % 8 == 0 || (r % 8 > 2 && !scalar_is_float(domain->type)))
        return domain_narrow_value(domain, anywhere);
    if (r % 8 <= 2)
        return domain_narrow_value(domain, r & 1 ? near : last - near);
    const struct float_format *format = float_format_of(domain->type);
    double low = float_to_double(format, domain_narrow_value(domain, 0)),
           high = float_to_double(format, domain_narrow_value(domain, last));
    double share = (double)(r >> 11) * 0x1p-53;
    return isfinite(low) && isfinite(high)
               ? float_from_double(format, CLAMP(low * (1 - share) + high * share, low, high))
               : float_moderate(format, r, 4) | (r & 8 ? format->sign : 0);
}

static void draw_any(struct drawing *drawing, const struct domain *domain, enum style style, uint64_t *out,
                     size_t count) {
    draw_bytes(drawing, (uint8_t *)out, count * sizeof *out);
    if (scalar_is_float(domain->type))
        style_floats(drawing, *float_format_of(domain->type), style, out, count);
    else
        style_integers(drawing, domain, style, out, count);
}

VECTORISED static void blend(uint64_t *restrict out, const uint64_t *restrict other, uint64_t chosen,
                             size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = (chosen * (2 * i + 1)) >> 61 < 3 ? other[i] : out[i];
}

void draw_narrow(struct drawing *drawing, const struct domain *domain, enum style style, uint64_t *out,
                 size_t count) {
    draw_any(drawing, domain, style, out, count);
    for (int i = 0; style == STYLE_MIXED && i < MIXED_STYLES; i++) {
        uint64_t other[DRAW_MOST];
        draw_any(drawing, domain, i == 1 ? STYLE_EDGE : draw_below(drawing, STYLE_MIXED), other, count);
        blend(out, other, draw_bits(drawing), count);
    }
    for (size_t i = 0; (!domain->whole || domain->excluded_classes) && i < count; i++) {
        if (domain->values) {
            out[i] = any_member(drawing, domain, STYLE_UNIFORM);
            continue;
        }
        for (int tries = 0; tries < FITTING_TRIES && !domain_narrow_contains(domain, out[i]); tries++)
            out[i] = any_member(drawing, domain, style);
    }
}

static void draw_wide_uniform(struct drawing *drawing, uint32_t bits, mpz_t out) {
    uint32_t words = (bits + 63) / 64;
    draw_bytes(drawing, (uint8_t *)mpz_limbs_write(out, words), words * sizeof(mp_limb_t));
    mpz_limbs_finish(out, words);
    mpz_fdiv_r_2exp(out, out, bits);
}

void draw_wide(struct drawing *drawing, const struct domain *domain, enum style style, mpz_t out) {
    const uint32_t bits = domain->type.bits, words = scalar_words(domain->type);
    mp_limb_t one = 1, most = UINT64_MAX;
    const struct domain word = {
        {SCALAR_INT, 64}, .whole = true, .step = MPZ_ROINIT_N(&one, 1), .last = MPZ_ROINIT_N(&most, 1)};
    uint64_t r = draw_bits(drawing), narrow = 0;
    style = style == STYLE_MIXED ? draw_below(drawing, STYLE_MIXED) : style;
    draw_any(drawing, &word, style, &narrow, 1);
    mpz_set_si(out, (int64_t)narrow);
    if (style == STYLE_UNIFORM || style == STYLE_MODERATE) {
        draw_wide_uniform(drawing, style == STYLE_UNIFORM ? bits : 1 + draw_below(drawing, bits), out);
    } else if (style == STYLE_INDEX) {
        mpz_set_ui(out, draw_below(drawing, bits));
    } else if (style == STYLE_HINT && drawing->wide->len && r & 16) {
        oracle_integer_constant(drawing->wide->pdata[draw_below(drawing, drawing->wide->len)], out);
    } else if (style == STYLE_EDGE && r & 48) {
        mpz_ui_pow_ui(out, 2, r & 32 ? bits - 1 : draw_below(drawing, bits));
    } else if (style == STYLE_SPARSE || style == STYLE_PIECES) {
        mp_limb_t *limbs = mpz_limbs_write(out, words);
        for (uint32_t i = 0; i < words; i++)
            draw_any(drawing, &word, style == STYLE_SPARSE ? style : STYLE_EDGE, &limbs[i], 1);
        mpz_limbs_finish(out, words);
    }
    if (style == STYLE_EDGE || style == STYLE_HINT) {
        mpz_add_ui(out, out, r >> 1 & 1);
        mpz_sub_ui(out, out, r >> 2 & 1);
    }
    if ((style == STYLE_EDGE || style == STYLE_MODERATE) && r & 1)
        mpz_neg(out, out);
    mpz_fdiv_r_2exp(out, out, bits);
    if (domain->whole || (!domain->values && domain_contains(domain, out)))
        return;
    NUMBER(index);
    mpz_add_ui(out, domain->last, 1);
    draw_wide_uniform(drawing, bits + 8, index);
    mpz_mod(index, index, out);
    if (r >> 8 & r >> 9 & 1)
        mpz_mul_ui(index, domain->last, r >> 10 & 1);
    domain_value(domain, index, out);
}
