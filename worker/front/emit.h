/* Writing LLVM IR: the little that LLVM's builder leaves to do by hand. */
#pragma once

#include "schema/scalar.h"

#include <llvm-c/Core.h>

enum { CACHE_LINE = 64 };

struct emitter {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMValueRef function;
    LLVMBuilderRef builder;
};

static inline bool is_power_of_two(uint64_t number) {
    return !(number & (number - 1));
}

/* Of any one element of whole bytes, in a buffer with that alignment. */
static inline unsigned emit_alignment(struct scalar_type type, unsigned align) {
    unsigned bytes = type.bits / 8, own = bytes & -bytes;
    return own < align ? own : align;
}

/* Types. Where a function takes `lanes`, 0 means a scalar. */
LLVMTypeRef emit_type(const struct emitter *e, struct scalar_type type, unsigned lanes);
LLVMTypeRef emit_int_type(const struct emitter *e, unsigned bits, unsigned lanes);
unsigned emit_lanes_of(LLVMTypeRef type);
LLVMTypeRef emit_element_of(LLVMTypeRef type);

/* An integer constant, cut to the type's width, in every lane. */
LLVMValueRef emit_constant(LLVMTypeRef type, uint64_t value);
LLVMValueRef emit_i64(const struct emitter *e, uint64_t value);
LLVMValueRef emit_splat(const struct emitter *e, LLVMValueRef scalar, unsigned lanes);

LLVMValueRef emit_binary(const struct emitter *e, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef emit_with(const struct emitter *e, LLVMOpcode opcode, LLVMValueRef a, uint64_t number);
LLVMValueRef emit_compare(const struct emitter *e, LLVMIntPredicate predicate, LLVMValueRef a,
                          LLVMValueRef b);
LLVMValueRef emit_select(const struct emitter *e, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef emit_divide_up(const struct emitter *e, LLVMValueRef a, uint64_t divisor);

/* Zero-extends or truncates each lane. */
LLVMValueRef emit_resize(const struct emitter *e, LLVMValueRef value, unsigned bits);

/* `count` lanes from `first` on. Those past the vector's end are `filler`, a scalar constant (NULL: zero). */
LLVMValueRef emit_slice(const struct emitter *e, LLVMValueRef vector, unsigned first, unsigned count,
                        LLVMValueRef filler);

/* Calls "llvm.NAME". `types` are those that the intrinsic is overloaded on. */
LLVMValueRef emit_intrinsic(const struct emitter *e, const char *name, const LLVMTypeRef *types,
                            unsigned type_count, const LLVMValueRef *arguments, unsigned count);

/* The same, for one that is overloaded on its first argument's type or not at all: EMIT_CALL(e, "umin", a,
 * b). */
LLVMValueRef emit_call(const struct emitter *e, const char *name, const LLVMValueRef *arguments,
                       unsigned count);
#define EMIT_CALL(e, name, ...)                       \
    emit_call(e, name, (LLVMValueRef[]){__VA_ARGS__}, \
              sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef))

/* Memory is packed, and an index counts elements of whole bytes: a vector's index is that of its first lane.
 * An `align` of 0 is an element's own. */
LLVMValueRef emit_offset(const struct emitter *e, LLVMValueRef base, LLVMValueRef bytes);
LLVMValueRef emit_load(const struct emitter *e, LLVMTypeRef type, LLVMValueRef base, LLVMValueRef index,
                       unsigned align);
LLVMValueRef emit_store(const struct emitter *e, LLVMValueRef value, LLVMValueRef base, LLVMValueRef index,
                        unsigned align);

/* Loads the lanes that `mask` keeps, with zeros in the others; or stores those of `value`, if it is not NULL.
 */
LLVMValueRef emit_masked(const struct emitter *e, LLVMTypeRef type, LLVMValueRef address, unsigned align,
                         LLVMValueRef mask, LLVMValueRef value);

/* Says that a load gives neither undef nor poison, and returns it. The oracle tests that once, at the load.
 */
LLVMValueRef emit_defined(const struct emitter *e, LLVMValueRef load);

/* Asks for the cache line at this many bytes from `base`, which may be past its buffer. */
void emit_prefetch(const struct emitter *e, LLVMValueRef base, LLVMValueRef bytes);

/* An alloca in the entry block. */
LLVMValueRef emit_local(const struct emitter *e, LLVMTypeRef type);

/* An internal global of the module. */
LLVMValueRef emit_global(const struct emitter *e, const char *name, LLVMValueRef initial, unsigned space);

/* `index` is LLVMAttributeFunctionIndex, or a parameter's position plus one. */
void emit_attribute(const struct emitter *e, LLVMAttributeIndex index, const char *name, uint64_t value);
void emit_text_attribute(const struct emitter *e, const char *name, const char *value);

/* for (index = from; index < to; index += step), with signed indices that do not overflow:
 *
 *     struct loop loop = emit_loop(e, from, to, step);
 *     LLVMValueRef sum = emit_carry(e, &loop, zero);
 *     emit_carry_on(e, sum, ...);     last in the body, after any inner loop or branch
 *     emit_loop_end(e, &loop);        from here on, `sum` is the final value */
struct loop {
    LLVMValueRef index, step;
    LLVMBasicBlockRef before, head, after;
};

struct loop emit_loop(const struct emitter *e, LLVMValueRef from, LLVMValueRef to, LLVMValueRef step);
struct loop emit_count(const struct emitter *e, LLVMValueRef count); /* from 0, by 1 */
LLVMValueRef emit_carry(const struct emitter *e, const struct loop *loop, LLVMValueRef initial);
void emit_carry_on(const struct emitter *e, LLVMValueRef carried, LLVMValueRef next);

/* Returns the branch back, which is where a loop's metadata goes. */
LLVMValueRef emit_loop_end(const struct emitter *e, const struct loop *loop);

/* Keeps LLVM from unrolling or vectorising the loop that ends with this branch. */
void emit_keep_rolled(const struct emitter *e, LLVMValueRef branch);

/* emit_if, what is done if so, perhaps emit_else and what is done if not, emit_if_end, and any emit_merge. */
struct branch {
    LLVMBasicBlockRef next;    /* where the part that is being written does not go */
    LLVMBasicBlockRef ends[2]; /* of the way taken if so, and if not */
    bool has_else;
};

struct branch emit_if(const struct emitter *e, LLVMValueRef condition);
void emit_else(const struct emitter *e, struct branch *branch);
void emit_if_end(const struct emitter *e, struct branch *branch);
LLVMValueRef emit_merge(const struct emitter *e, const struct branch *branch, LLVMValueRef if_so,
                        LLVMValueRef if_not);
