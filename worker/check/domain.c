#include "worker/check/domain.h"

#include "worker/oracle/oracle.h"

static void domain_clear(void *pointer) {
    struct domain *domain = pointer;
    mpz_clears(domain->low, domain->step, domain->last, NULL);
}

struct domain *domain_new(struct arena *arena, struct scalar_type type) {
    struct domain *domain = ARENA_NEW(arena, struct domain, 1);
    *domain = (struct domain){type, .whole = true};
    mpz_inits(domain->low, domain->last, NULL);
    mpz_init_set_ui(domain->step, 1);
    mpz_setbit(domain->last, type.bits);
    mpz_sub_ui(domain->last, domain->last, 1);
    return arena_adopt(arena, domain, domain_clear);
}

static uint64_t key_of(struct scalar_type type, uint64_t bits) {
    if (!scalar_is_float(type))
        return bits;
    uint64_t sign = float_format_of(type)->sign;
    return bits & sign ? ~bits & low_bits(type.bits) : bits | sign;
}

static uint64_t bits_of(struct scalar_type type, uint64_t key) {
    if (!scalar_is_float(type))
        return key;
    uint64_t sign = float_format_of(type)->sign;
    return key & sign ? key ^ sign : ~key & low_bits(type.bits);
}

void domain_set_range(struct domain *domain, const mpz_t low, const mpz_t high) {
    mpz_set(domain->low, low);
    mpz_set(domain->last, high);
    if (scalar_is_float(domain->type)) {
        mpz_set_ui(domain->low, key_of(domain->type, mpz_get_ui(low)));
        mpz_set_ui(domain->last, key_of(domain->type, mpz_get_ui(high)));
    }
    mpz_sub(domain->last, domain->last, domain->low);
    domain->is_signed = mpz_sgn(domain->low) < 0;
    domain->whole = false;
}

/* Keeps those of the values that are in the domain so far, if `narrowed`. */
static bool set_values(struct arena *arena, struct domain *domain, bool narrowed, const cJSON *first,
                       int count, const char *path, struct problem *problem) {
    mpz_t *values = ARENA_NEW(arena, mpz_t, count);
    NUMBER(value);
    int kept = 0;
    for (const cJSON *item = first; count-- > 0; item = item->next) {
        if (!number_from_json(item, domain->type, value, path, problem))
            return false;
        domain->is_signed |= mpz_sgn(value) < 0;
        mpz_fdiv_r_2exp(value, value, domain->type.bits);
        /* The arena owns the limbs, and GMP only reads them. */
        if (!narrowed || domain_contains(domain, value))
            mpz_roinit_n(values[kept++],
                         arena_copy(arena, mpz_limbs_read(value), mpz_size(value) * sizeof(mp_limb_t)),
                         mpz_size(value));
    }
    domain->values = values;
    domain->whole = false;
    mpz_set_si(domain->last, kept - 1);
    return true;
}

static void keep_multiples(struct domain *domain, uint64_t multiple) {
    NUMBER(high);
    mpz_add(high, domain->low, domain->last);
    mpz_cdiv_q_ui(domain->low, domain->low, multiple);
    mpz_fdiv_q_ui(high, high, multiple);
    mpz_sub(domain->last, high, domain->low);
    mpz_mul_ui(domain->low, domain->low, multiple);
    mpz_set_ui(domain->step, multiple);
    domain->whole = false;
}

/* The whole type, signed if any of the values is negative: that decides what is a multiple. */
static void span_values(struct domain *domain, const cJSON *values) {
    const cJSON *item = NULL;
    mpz_set_ui(domain->low, 0);
    mpz_ui_pow_ui(domain->last, 2, domain->type.bits);
    cJSON_ArrayForEach (item, values)
        if (item->valuestring && *item->valuestring == '-')
            mpz_divexact_ui(domain->low, domain->last, 2);
    mpz_neg(domain->low, domain->low);
    mpz_sub_ui(domain->last, domain->last, 1);
}

bool domain_restrict(struct arena *arena, struct domain *domain, const struct arg_spec *spec,
                     struct problem *problem) {
    const char *path = arena_printf(arena, "/args/%s", spec->key);
    domain->stated = spec->fill || spec->values || spec->low;
    if (spec->low) {
        NUMBER(low);
        NUMBER(high);
        if (!number_from_json(spec->low, domain->type, low, path, problem) ||
            !number_from_json(spec->high, domain->type, high, path, problem))
            return false;
        domain_set_range(domain, low, high);
        if (domain->is_signed && mpz_sgn(high) > 0 && mpz_sizeinbase(high, 2) >= domain->type.bits)
            return problem_set(problem, VERDICT_INVALID,
                               "%s/range: it starts below zero, so its end must fit a signed i%u", path,
                               domain->type.bits);
    }
    if (spec->multiple_of && scalar_is_float(domain->type))
        return problem_set(problem, VERDICT_INVALID, "%s/multiple_of: it is for integers", path);
    if (spec->multiple_of && spec->values && !spec->low)
        span_values(domain, spec->values);
    if (spec->multiple_of)
        keep_multiples(domain, spec->multiple_of);
    if ((spec->fill || spec->values) && mpz_sgn(domain->last) >= 0 &&
        !set_values(arena, domain, spec->low || spec->multiple_of,
                    spec->fill ? spec->fill : spec->values->child,
                    spec->fill ? 1 : cJSON_GetArraySize(spec->values), path, problem))
        return false;
    return mpz_sgn(domain->last) >= 0 || problem_set(problem, VERDICT_INVALID, "%s: no value meets it", path);
}

uint64_t domain_size(const struct domain *domain) {
    return mpz_cmp_ui(domain->last, UINT64_MAX) < 0 ? mpz_get_ui(domain->last) + 1 : UINT64_MAX;
}

static uint64_t narrow_low(const struct domain *domain) {
    return mpz_sgn(domain->low) < 0 ? -mpz_get_ui(domain->low) : mpz_get_ui(domain->low);
}

uint64_t domain_narrow_value(const struct domain *domain, uint64_t index) {
    if (domain->values)
        return mpz_get_ui(domain->values[index]);
    return bits_of(domain->type,
                   (narrow_low(domain) + index * mpz_get_ui(domain->step)) & low_bits(domain->type.bits));
}

uint64_t domain_narrow_step(const struct domain *domain) {
    return mpz_get_ui(domain->step);
}

uint64_t domain_narrow_end(const struct domain *domain, bool greatest) {
    uint64_t last = mpz_get_ui(domain->last), end = domain_narrow_value(domain, greatest ? last : 0);
    uint64_t sign = domain->is_signed ? UINT64_C(1) << (domain->type.bits - 1) : 0;
    for (uint64_t i = 0; domain->values && i <= last; i++) {
        uint64_t value = domain_narrow_value(domain, i);
        end = ((value ^ sign) > (end ^ sign)) == greatest ? value : end;
    }
    return end;
}

bool domain_narrow_contains(const struct domain *domain, uint64_t value) {
    uint64_t last = mpz_get_ui(domain->last), step = mpz_get_ui(domain->step);
    if (domain->values) {
        for (uint64_t i = 0; i <= last; i++)
            if (mpz_get_ui(domain->values[i]) == value)
                return true;
        return false;
    }
    uint64_t distance = (key_of(domain->type, value) - narrow_low(domain)) & low_bits(domain->type.bits);
    if (domain->excluded_classes &&
        oracle_float_class(float_format_of(domain->type), value) & domain->excluded_classes)
        return false;
    return step == 1 ? distance <= last : distance % step == 0 && distance / step <= last;
}

void domain_value(const struct domain *domain, const mpz_t index, mpz_t value) {
    if (domain->type.bits <= 64) {
        mpz_set_ui(value, domain_narrow_value(domain, mpz_get_ui(index)));
    } else if (domain->values) {
        mpz_set(value, domain->values[mpz_get_ui(index)]);
    } else {
        mpz_mul(value, index, domain->step);
        mpz_add(value, value, domain->low);
        mpz_fdiv_r_2exp(value, value, domain->type.bits);
    }
}

bool domain_contains(const struct domain *domain, const mpz_t value) {
    if (domain->type.bits <= 64)
        return domain_narrow_contains(domain, mpz_get_ui(value));
    for (uint64_t i = 0; domain->values && i <= mpz_get_ui(domain->last); i++)
        if (mpz_cmp(domain->values[i], value) == 0)
            return true;
    NUMBER(distance);
    mpz_sub(distance, value, domain->low);
    mpz_fdiv_r_2exp(distance, distance, domain->type.bits);
    return !domain->values && mpz_fdiv_q_ui(distance, distance, mpz_get_ui(domain->step)) == 0 &&
           mpz_cmp(distance, domain->last) <= 0;
}

void domain_simplest(const struct domain *domain, mpz_t value) {
    mpz_set_ui(value, 0);
    if (domain_contains(domain, value))
        return;
    bool all_negative =
        !domain->values &&
        (scalar_is_float(domain->type) ? !(mpz_get_ui(domain->low) & float_format_of(domain->type)->sign)
                                       : domain->is_signed);
    domain_value(domain, all_negative ? domain->last : value, value);
    if (domain->excluded_classes && !domain_contains(domain, value))
        mpz_set_ui(value, float_from_double(float_format_of(domain->type), 1));
}
