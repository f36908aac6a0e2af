/* Float operations and library functions: one row each, with its exact value and what is known of it. */
#pragma once

#include "worker/oracle/core.h"
#include "worker/oracle/slack.h"

#include <llvm-c/Core.h>
#include <mpfr.h>

/* How a function responds to an operand that is known only within bounds. */
enum course {
    COURSE_MONOTONIC, /* on each side of zero, so the bounds' ends and zero give its extremes */
    COURSE_GENTLE,    /* its slope is never steeper than 1 */
    COURSE_JUMPY,     /* nothing can be said */
};

enum algebra { ALGEBRA_NONE, ALGEBRA_SUM, ALGEBRA_PRODUCT, ALGEBRA_QUOTIENT, ALGEBRA_PRODUCT_SUM };

struct float_call;

struct float_function {
    const char *name; /* of its intrinsic, and of its libm function for doubles */
    int arity;
    /* A float result is one of these, rounded. The first two are exact for doubles; with `precise`,
     * `unary` and `binary` serve only the narrower formats. */
    double (*unary)(double);
    double (*binary)(double, double);
    int (*precise_unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*precise_binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    /* Or the result's bits, whatever its type. */
    uint64_t (*special)(const struct float_call *call, const uint64_t *operands);
    column_loop *loops[2]; /* the same for whole columns of floats and of doubles, or NULL */
    int ulps;              /* the error allowed to a library */
    enum course course;
    enum algebra algebra;
    bool either_zero;      /* may order -0 and +0 either way */
    bool either_nan;       /* may or may not pass on a signalling NaN */
    bool quiets;           /* never returns a signalling NaN that it was given */
    bool tells_nans_apart; /* quiet from signalling */
    bool may_fuse;         /* fmuladd */
    bool estimable;        /* `afn` lets the hardware's estimate stand for it */
    bool loose_near_zero;  /* an approximation of it has an absolute error */
    bool repeated_product; /* powi */
};

/* One use of a function, on one scalar of each operand. */
struct float_call {
    const struct float_function *function;
    const struct float_format *formats[3];
    struct scalar_type result;
    uint64_t parameter; /* a predicate, a set of classes, or an integer's width */
    LLVMFastMathFlags flags;
    bool may_flush;    /* "denormal-fp-math" lets subnormals become zero */
    float stated_ulps; /* !fpmath */
};

/* NULL if there is none of that name. Instructions are named as in IR, and the functions that only
 * the importer uses begin with a dot. */
const struct float_function *float_function_named(const char *name, size_t length);

/* The result by IEEE 754, fused where it may be. A NaN result is some quiet NaN. */
uint64_t float_call_evaluate(const struct float_call *call, const uint64_t *operands);

/* fmuladd as two roundings. */
uint64_t float_call_evaluate_unfused(const struct float_call *call, const uint64_t *operands);

/* (operands) -> the result. `detail` is the struct float_call. */
extern const struct operation op_float;
/* (integer) -> a float; `detail` is its format, and `constant` says whether the integer is signed. */
extern const struct operation op_integer_to_float;
/* (double) -> its integer part, in more than 64 bits. */
extern const struct operation op_float_to_wide;
/* (result, operands) -> the result, with one of the NaNs allowed, chosen at site `constant`. */
extern const struct operation op_choose_nan;
