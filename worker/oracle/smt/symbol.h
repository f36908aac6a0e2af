/* Core terms for the solver: a Z3 bit vector, or a plain number for as long as it is one. */
#pragma once

#include "worker/oracle/core.h"

#include <z3.h>

struct symbol {
    Z3_ast ast; /* NULL: it is `number` */
    uint64_t number;
    uint32_t width; /* 0: no value at all */
};

/* The process's one context. Making it takes milliseconds, so a worker does that before it forks. */
Z3_context smt_context(void);

/* How many Z3 terms this file has made; callers bound their own growth by it. */
uint64_t symbols_made(void);

enum maker { MAKER_NONE, MAKER_REFERENCE, MAKER_STAGE };

/* Says whose terms are being made, so that it is known which of them both have. */
void symbols_set_maker(enum maker now);
unsigned symbol_makers(Z3_ast ast);

static inline struct symbol s_number(uint64_t number, uint32_t width) {
    return (struct symbol){NULL, number & low_bits(width), width};
}

static inline bool s_is(struct symbol x, uint64_t number) {
    return !x.ast && x.number == number;
}

struct symbol s_term(Z3_ast ast, uint32_t width);
struct symbol s_integer(const mpz_t value, uint32_t width);
struct symbol s_from_bool(Z3_ast formula);

/* The same name and width give the same variable. */
struct symbol s_variable(uint32_t width, const char *format, ...) G_GNUC_PRINTF(2, 3);

Z3_ast s_ast(struct symbol x);
Z3_ast s_bool(struct symbol bit);

/* `width` is the result's; a unary primitive ignores y. P_SELECT is s_select. */
struct symbol s_apply(enum primitive primitive, struct symbol x, struct symbol y, uint32_t width);
struct symbol s_binary(enum primitive primitive, struct symbol x, struct symbol y);
struct symbol s_with(enum primitive primitive, struct symbol x, uint64_t number);
struct symbol s_select(struct symbol condition, struct symbol then, struct symbol otherwise);
struct symbol s_resize(struct symbol x, uint32_t width);
struct symbol s_slice(struct symbol x, uint32_t low, uint32_t width);
struct symbol s_join(struct symbol high, struct symbol low); /* `low` may have no bits */
struct symbol s_join_all(const struct symbol *lowest_first, uint64_t count);

static inline struct symbol s_and(struct symbol x, struct symbol y) {
    return s_binary(P_AND, x, y);
}

static inline struct symbol s_or(struct symbol x, struct symbol y) {
    return s_binary(P_OR, x, y);
}

static inline struct symbol s_not(struct symbol bit) {
    return s_with(P_XOR, bit, 1);
}

static inline struct symbol s_without(struct symbol bits, struct symbol excused) {
    return s_binary(P_XOR, bits, s_and(bits, excused));
}

static inline struct symbol s_smear(struct symbol bit, uint32_t width) {
    return width == 1 ? bit : s_apply(P_SEXT, bit, bit, width);
}

static inline struct symbol s_is_nan(const struct float_format *format, struct symbol bits) {
    return s_with(P_UGT, s_with(P_AND, bits, format->sign - 1), format->exponent);
}

/* By Z3's rewriting of words, which costs little. */
struct symbol s_simplify(struct symbol x);
struct symbol s_multiply_out(struct symbol x);

/* With each of these variables (of Z3_ast) set to its value, or all to `choice`. */
struct symbol s_substitute(struct symbol x, const GArray *variables, const Z3_ast *values);
struct symbol s_choose(struct symbol x, const GArray *variables, uint64_t choice);

enum answer { ANSWER_NEVER, ANSWER_SOMETIMES, ANSWER_UNKNOWN };

/* Can the bit be set? `effort` is in Z3's resource units, some 5 million a second; 0 is no limit.
 * With `model`, a witness is left there; it lives as long as the process. */
enum answer smt_solve(struct symbol bit, unsigned effort, Z3_model *model);

void smt_read(Z3_model model, struct symbol x, mpz_t value);
