/* Typed expressions, as the generated kinds write them: a name, a number, or [OP, operands...]. */
#pragma once

#include "schema/operations.h"
#include "schema/reader.h"

enum term_kind { TERM_INPUT, TERM_NUMBER, TERM_OPERATION };

struct term {
    enum term_kind kind;
    struct scalar_type type; /* 0 bits only while a number waits for its neighbours */
    int input;               /* TERM_INPUT: the number that its name was given */
    const char *text;        /* TERM_NUMBER: as it was written */
    bool has_bits;           /* all numbers but decimal floats */
    uint64_t bits;
    const struct operation *operation;
    int operands[3];  /* earlier terms */
    const char *path; /* a JSON Pointer, for TERM_NUMBER and whatever else was read without a type */
};

/* Terms in the order of evaluation. The last one need not be the result. */
struct expression {
    const struct term *terms;
    int count, result;
};

static inline struct scalar_type expression_type(const struct expression *expression) {
    return expression->terms[expression->result].type;
}

/* What names mean while one expression is read. The reader's arena owns it. */
struct scope *scope_new(struct reader *reader);

/* False, and refused, if the name is taken or is no identifier. */
bool scope_add_input(struct reader *reader, struct scope *scope, const char *name, int input,
                     struct scalar_type type);

/* Gives a meaning to a string that is no known name and no number, such as "A[i,k]": it is asked once for
 * each spelling. It returns false after refusing. */
typedef bool scope_resolver(struct reader *reader, const char *text, void *context, int *input,
                            struct scalar_type *type);
void scope_set_resolver(struct scope *scope, scope_resolver *resolve, void *context);

/* Reads the members `let` (optional) and `body` of `object`, which is what the reader's path points at.
 * `type` is what the body must be, or NULL for anything. A scope serves one call. */
bool read_expression(struct reader *reader, const cJSON *object, struct scope *scope,
                     const struct scalar_type *type, struct expression *expression);

read_function read_element_type; /* struct scalar_type: i1 to i64, u8 to u64, f16, bf16, f32, f64 */
read_function read_later;        /* nothing: for a field that is read once the others are known */

/* "i8" or "f32", owned by the arena. */
const char *element_type_name(struct arena *arena, struct scalar_type type);
