#include "worker/check/numbers.h"

#include <math.h>

void spot_read(struct spot spot, mpz_t value) {
    uint32_t count = (spot.bits + 63) / 64;
    mp_limb_t *limbs = mpz_limbs_write(value, count);
    for (uint32_t word = 0; word < count; word++)
        limbs[word] = spot.words
                          ? spot.words[word * spot.stride]
                          : bits_read(spot.bytes, spot.position + word * 64, bits_in_word(spot.bits, word));
    mpz_limbs_finish(value, count);
}

void spot_write(struct spot spot, const mpz_t value) {
    NUMBER(bits);
    mpz_fdiv_r_2exp(bits, value, spot.bits);
    for (uint32_t word = 0; word * 64 < spot.bits; word++)
        if (spot.words)
            spot.words[word * spot.stride] = mpz_getlimbn(bits, word);
        else
            bits_write(spot.bytes, spot.position + word * 64, bits_in_word(spot.bits, word),
                       mpz_getlimbn(bits, word));
}

static bool read_float(const char *text, struct scalar_type type, mpz_t value) {
    char *end = NULL;
    double number = type.kind == SCALAR_FLOAT ? strtof(text, &end) : strtod(text, &end);
    uint64_t bits = float_from_double(float_format_of(type), number);
    mpz_set_ui(value, bits);
    bool overflows = isinf(float_to_double(float_format_of(type), bits)) && strpbrk(text, "0123456789");
    return end != text && !*end && !overflows;
}

static bool read_integer(const char *text, mpz_t value) {
    char *end = NULL;
    if (mpz_set_str(value, text + (*text == '+'), 10) == 0)
        return true;
    /* 1e6 and 2.0 are whole numbers too, while a double holds them exactly. */
    double number = strtod(text, &end);
    if (end == text || *end || number != floor(number) || !(fabs(number) <= 0x1p53))
        return false;
    mpz_set_d(value, number);
    return true;
}

bool number_from_json(const cJSON *json, struct scalar_type type, mpz_t value, const char *path,
                      struct problem *problem) {
    const char *text = json->valuestring;
    if (!text)
        return problem_set(problem, VERDICT_INVALID, "%s: a single number is needed here", path);
    bool is_pattern = g_ascii_strncasecmp(text, "0x", 2) == 0;
    bool read = is_pattern              ? mpz_set_str(value, text + 2, 16) == 0
                : scalar_is_float(type) ? read_float(text, type, value)
                                        : read_integer(text, value);
    NUMBER(above);
    mpz_fdiv_q_2exp(above, value, type.bits - (mpz_sgn(value) < 0));
    if (read && (mpz_sgn(above) == 0 || mpz_cmp_si(above, -1) == 0))
        return true;
    return problem_set(problem, VERDICT_INVALID, "%s: %.80s is no value of a %u-bit %s", path, text,
                       type.bits, scalar_is_float(type) ? "float" : "integer");
}

char *number_to_hex(const mpz_t value) {
    char *text = g_malloc(mpz_sizeinbase(value, 16) + 4);
    mpz_get_str(stpcpy(text, "0x"), 16, value);
    return text;
}

char *number_explain(const mpz_t value, struct scalar_type type) {
    g_autofree char *hex = number_to_hex(value);
    uint64_t bits = mpz_get_ui(value);
    if (scalar_is_float(type))
        return g_strdup_printf("%s (%.*g)", hex, type.bits == 64 ? 17 : 9,
                               float_to_double(float_format_of(type), bits));
    if (type.bits > 64 || type.kind == SCALAR_POINTER || bits < 10)
        return g_strdup_printf("%.200s", hex);
    return g_strdup_printf("%s (%" G_GINT64_FORMAT ")", hex, sign_extend(bits, type.bits));
}
