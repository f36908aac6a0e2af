/* The importer reads LLVM's objects, expands each operation into core terms in one place, and
 * refuses what it does not know. Vectors and aggregates become lists of scalars. */
#pragma once

#include "worker/ir.h"
#include "worker/oracle/builder.h"
#include "worker/oracle/program.h"
#include "worker/shape.h"

#include <setjmp.h>

struct scalar {
    union {
        term parts[PART_COUNT];
        struct {
            term bits, poison, unknown, origin, slack[SLACK_WORDS];
        };
    };
};

struct value {
    struct scalar *at;
    const struct shape_leaf *leaves;
    uint32_t count;
};

/* Things about the whole program that are assumed false until seen, so that their terms fold away.
 * Seeing one after relying on its absence starts the import again. */
enum guess { GUESS_POISON_IN_MEMORY, GUESS_UNKNOWN_IN_MEMORY, GUESS_SLACK, GUESS_UNDEF };

struct guesses {
    unsigned seen, relied_on;
    GHashTable *varying; /* loop phi -> a bit for each enum part that changes from round to round */
    bool all_vary;
    bool stale;
};

struct importer {
    struct builder b;
    struct program *program;
    const struct oracle_subject *subject;
    struct arena *arena;
    bool is_reference;
    bool keeps_pairs; /* `unknown` is the way to a second value, not a bound: see undef.c */
    struct guesses *guesses;
    struct problem *problem;
    jmp_buf refusal;
    GHashTable *shapes;  /* by type */
    GHashTable *serials; /* by global or function */
    GHashTable *labels;  /* a number for each block whose address is taken */
    GPtrArray *sources;  /* the LLVM object of each static */
    LLVMModuleRef library;
    uint64_t sites, swaps; /* of choices, so far */
    uint64_t global_bytes;
    uint32_t dynamic_lds; /* its serial, once it has one */

    /* Of the function being imported. */
    LLVMValueRef function;
    GHashTable *values;
    uint32_t decisions_met;   /* the number of its next decision */
    uint32_t global_promises; /* ORIGIN_ bits that its `memory` attribute puts on globals */
    bool may_flush[SCALAR_DOUBLE + 1];
};

enum { FLAG_NUW = 1, FLAG_NSW = 2, FLAG_EXACT = 4, FLAG_DISJOINT = 8, FLAG_NNEG = 16, FLAG_SAMESIGN = 32 };

/* What a lane rule needs to know of the operation that it expands. */
struct site {
    LLVMValueRef instruction;
    int variant;
    const char *name; /* of a float function */
    unsigned flags;
    LLVMFastMathFlags math;
    struct scalar_type types[3], result;
    float ulps;     /* the error that an intrinsic has by its definition */
    uint32_t field; /* of a result that is a struct */
};

struct rule;

/* Expands one lane. The caller adds the operands' poison, unless the rule's row says `own_poison`. */
typedef struct scalar lane_rule(struct importer *im, const struct site *site, const struct scalar *x);
typedef struct value whole_rule(struct importer *im, LLVMValueRef instruction, const struct rule *rule);

struct rule {
    const char *name;
    lane_rule *lane;
    int arity, variant;
    whole_rule *whole;    /* NULL applies `lane` to each lane */
    const char *function; /* for float rules: the row of arithmetic.c */
    bool own_poison;
    const char *libc;
};

/* values.c */
G_NORETURN void refuse_import(struct importer *im, enum verdict verdict, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
G_NORETURN void refuse_value(struct importer *im, const char *what, LLVMValueRef value);
bool guess_is_seen(struct importer *im, enum guess guess);
void guess_see(struct importer *im, enum guess guess);
const struct shape *shape_of(struct importer *im, LLVMTypeRef type);
struct value value_new(struct importer *im, LLVMTypeRef type); /* all zeros */
struct value value_of(struct importer *im, LLVMValueRef value);
struct value operand_value(struct importer *im, LLVMValueRef user, unsigned index);
/* For a use where the constant undef has the same effect as poison. */
struct value value_undef_as_poison(struct importer *im, LLVMValueRef value);
struct scalar operand_scalar(struct importer *im, LLVMValueRef user, unsigned index);
struct scalar scalar_of(term bits);
struct scalar scalar_poison(struct importer *im, uint32_t width);
struct scalar scalar_select(struct importer *im, term condition, struct scalar then, struct scalar otherwise);
/* The same bits but for `open`, which are unspecified in the reference and chosen later. */
struct scalar scalar_leave_open(struct importer *im, struct scalar x, term open);
term new_choice(struct importer *im, uint32_t width);
term smear(struct importer *im, term bit, uint32_t width);
/* For a result that any unspecified bit may spoil. With pairs it is zero, since that would be a guess. */
term any_unknown(struct importer *im, const struct scalar *x, int count);
/* A result that any unspecified bit of its operands could change entirely. */
struct scalar scalar_made_from(struct importer *im, term bits, const struct scalar *x, int count);
void end_if(struct importer *im, term condition, enum ending ending, const char *why);
/* Has the current instruction's choice between two ways counted. The lanes of one select count as one. */
void note_decision(struct importer *im, term condition, const char *if_false, const char *if_true);
/* The bits of a value that decides where control or an access goes. */
term require_definite(struct importer *im, struct scalar x, const char *if_poison);
/* `width` bits from `offset` of pieces laid end to end, all but the last of one width; zero past them. */
term bit_slice(struct importer *im, const term *pieces, uint32_t count, uint64_t offset, uint32_t width);

/* undef.c */
void note_undefined_memory(struct importer *im);
struct scalar scalar_undef(struct importer *im, uint32_t width);
void undef_note_landmark(struct importer *im, term compared);
/* One of a pair, as a definite value. Without pairs, `x` as it is. */
struct scalar undef_member(struct importer *im, struct scalar x, bool second);
/* The value as one use sees it: its two members in either order. */
struct value undef_use(struct importer *im, struct value value);
/* A lane rule on both members. */
struct scalar undef_apply(struct importer *im, const struct rule *rule, const struct site *site,
                          const struct scalar *x);
/* Ends the inputs on which a value that must be well defined is not, or may not be. */
void undef_forbid(struct importer *im, term varies, const char *if_shown, const char *if_suspected);

/* rules.c */
LLVMOpcode opcode_of(LLVMValueRef operation);
struct value import_operation(struct importer *im, LLVMValueRef operation);
const struct rule *rule_for_callee(struct importer *im, LLVMValueRef callee);
struct value apply_rule(struct importer *im, LLVMValueRef instruction, const struct rule *rule);
struct site site_of(LLVMValueRef instruction, const struct rule *rule);
struct scalar apply_lane(struct importer *im, const struct rule *rule, const struct site *site,
                         const struct scalar *x);

/* constants.c */
struct value import_constant(struct importer *im, LLVMValueRef constant);
term import_integer(struct importer *im, const mpz_t value, uint32_t width);
uint64_t block_label(struct importer *im, LLVMBasicBlockRef block);

/* statics.c */
uint32_t static_serial(struct importer *im, LLVMValueRef global);
/* Whether a kernel's parameter or a global is LDS, which then starts undefined in each workgroup. */
bool starts_as_lds(struct importer *im, LLVMValueRef pointer);
void import_global(struct importer *im, LLVMValueRef global, struct static_object *object);
uint32_t global_alignment(LLVMTargetDataRef data, LLVMValueRef global);

/* function.c and order.c */
struct function *import_function(struct importer *im, LLVMValueRef function, bool is_entry);
/* A function that does one instruction, with its operands as parameters. */
struct function *import_alone(struct importer *im, LLVMValueRef instruction, whole_rule *import);
/* A bit for each enum part that a scalar has when it crosses a call. */
unsigned passed_parts(struct importer *im, struct scalar_type type);

struct block_order {
    LLVMBasicBlockRef *blocks; /* the reachable ones */
    uint32_t *loop_ends;       /* for a loop's head, one past its last block; else 0 */
    uint32_t count;
    GHashTable *positions; /* block -> 1 + its index */
};

struct block_order order_blocks(struct arena *arena, LLVMValueRef function);

/* promises.c: attributes and metadata */
struct value keep_attributes(struct importer *im, struct value value, LLVMValueRef holder,
                             LLVMAttributeIndex index);
struct value operand_with_attributes(struct importer *im, LLVMValueRef user, unsigned operand,
                                     LLVMValueRef holder, LLVMAttributeIndex index);
struct value keep_metadata(struct importer *im, struct value value, LLVMValueRef instruction);
/* The ORIGIN_ bits that a function's or a call's `memory` attribute puts on its globals. */
uint32_t promises_on_globals(LLVMValueRef holder);
whole_rule import_assume;

/* integers.c */
enum { SIGNED = 1, SUBTRACTS = 2, MULTIPLIES = 4, GREATER = 2, RIGHT = 2 };
lane_rule lane_arithmetic, lane_divide, lane_logic, lane_shift, lane_icmp, lane_trunc, lane_extend,
    lane_select, lane_freeze, lane_abs, lane_extreme, lane_count_bits, lane_reverse, lane_swap_bytes,
    lane_funnel, lane_with_overflow, lane_saturate, lane_saturating_shift, lane_three_way, lane_same;
struct scalar integer_compare(struct importer *im, LLVMIntPredicate predicate, struct scalar x,
                              struct scalar y);

/* floating.c */
enum { SIGN_FLIP, SIGN_CLEAR, SIGN_COPY, SATURATES = 2 };
lane_rule lane_float, lane_fcmp, lane_sign, lane_to_integer, lane_round_to_integer, lane_from_integer,
    lane_is_class, lane_frexp, lane_modf, lane_sincos;
/* The named row of arithmetic.c. Only poison from the site's own flags is in the result. */
struct scalar call_float_function(struct importer *im, const struct site *site, const char *name,
                                  struct scalar_type type, uint64_t parameter, const struct scalar *given);
struct scalar keep_fast_math(struct importer *im, struct scalar x, struct scalar_type type,
                             LLVMFastMathFlags flags);
term may_be_in_classes(struct importer *im, struct scalar x, struct scalar_type type, unsigned classes);
/* Whether more of a float is unspecified than its sign, a NaN's payload or a rounding explains. */
term has_open_digits(struct importer *im, struct scalar x, struct scalar_type type);

/* vectors.c */
whole_rule import_bitcast, import_extract_element, import_insert_element, import_shuffle,
    import_extract_value, import_insert_value, import_reduce, import_rearrange, import_lane_mask,
    import_first_lane;
enum {
    LANES_REVERSE,
    LANES_EXTRACT,
    LANES_INSERT,
    LANES_INTERLEAVE,
    LANES_DEINTERLEAVE,
    LANES_SPLICE,
    LANES_SPLICE_RIGHT,
    LANES_STEP
};

/* pointers.c */
lane_rule lane_to_pointer, lane_from_pointer, lane_mask_pointer, lane_cast_space;
whole_rule import_element_pointer, import_alloca, import_lifetime, import_stack_save, import_stack_restore;
uint32_t pointer_bits(const struct importer *im, LLVMValueRef pointer);
/* A pointer's bits as one of the machine's 64-bit addresses. */
term address_of(struct importer *im, struct scalar pointer);
struct scalar pointer_to_static(struct importer *im, uint32_t serial, uint32_t width);
struct scalar pointer_plus(struct importer *im, struct scalar pointer, term offset);
struct scalar allocate(struct importer *im, term bytes, uint32_t align, uint32_t width, const char *name);

/* accesses.c */
enum { MASKED_CONTIGUOUS, MASKED_SCATTERED, MASKED_PACKED };
whole_rule import_load, import_store, import_atomic_update, import_compare_exchange, import_masked_load,
    import_masked_store, import_memset, import_memcpy;
void check_promised_bytes(struct importer *im, struct scalar pointer, term excused, term bytes);
struct scalar copy_by_value(struct importer *im, struct scalar pointer, LLVMTypeRef type, uint32_t align);

/* calls.c */
whole_rule import_call, import_load_relative, import_nothing, import_trap, import_open_result;
/* An instruction that work-items do one after another where its pointer operand is the same. */
struct value call_in_turn(struct importer *im, LLVMValueRef instruction, unsigned pointer,
                          whole_rule *import);

/* work_items.c */
whole_rule import_fence,
    import_access; /* a load, a store or an atomic update, with the order that it gives */
uint32_t access_traits(struct importer *im, LLVMValueRef access);
