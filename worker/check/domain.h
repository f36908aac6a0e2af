/* The values that a scalar input may take: a list, or every `step`th key from `low`. An integer's key
 * is itself; a float's is its place in numeric order. */
#pragma once

#include "worker/check/numbers.h"

struct domain {
    struct scalar_type type;
    bool whole;     /* every value of the type */
    bool is_signed; /* its range starts below zero */
    bool stated;    /* the request gave its range or its values */
    mpz_t low, step;
    mpz_t last; /* how many values there are, less one */
    mpz_t *values;
    unsigned excluded_classes; /* floats that the reference takes for poison; they stay in the count */
};

/* Every value of the type. The arena owns it. */
struct domain *domain_new(struct arena *arena, struct scalar_type type);

/* From `low` to `high`, both included; integers may be negative, and floats are bit patterns. */
void domain_set_range(struct domain *domain, const mpz_t low, const mpz_t high);

/* Applies an entry's range, multiple_of, values or fill. */
bool domain_restrict(struct arena *arena, struct domain *domain, const struct arg_spec *spec,
                     struct problem *problem);

/* UINT64_MAX if there are that many or more. */
uint64_t domain_size(const struct domain *domain);

void domain_value(const struct domain *domain, const mpz_t index, mpz_t value);
bool domain_contains(const struct domain *domain, const mpz_t value);

/* The member nearest to zero. */
void domain_simplest(const struct domain *domain, mpz_t value);

/* For types of up to 64 bits. */
uint64_t domain_narrow_value(const struct domain *domain, uint64_t index);
uint64_t domain_narrow_step(const struct domain *domain);
uint64_t domain_narrow_end(const struct domain *domain, bool greatest); /* of integers */
bool domain_narrow_contains(const struct domain *domain, uint64_t value);
