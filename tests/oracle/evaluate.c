/* The oracle alone, for tests/e2e/oracle_pipe.py. Everything but the IR travels as 64-bit words.
 *
 * in:  role, way, inputs, bytes of IR; the IR, which defines @f; a column for each word of the parameters;
 *      a column of poison flags for each leaf
 * out: a column of endings; for each returned leaf its words, its unspecified bits, poison, and its bound */
#include "worker/oracle/oracle.h"
#include "worker/shape.h"

#include <err.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>

static void *receive(struct arena *arena, size_t bytes) {
    char *data = ARENA_NEW(arena, char, bytes + 1);
    if (fread(data, 1, bytes, stdin) != bytes)
        errx(1, "the input ends early");
    return data;
}

static struct leaves leaves_of(struct arena *arena, LLVMTargetDataRef data, LLVMTypeRef type) {
    struct shape shape;
    struct problem problem;
    if (!shape_of_type(arena, data, type, &default_limits, &shape, &problem))
        errx(1, "%s", problem.message);
    struct leaves leaves = {ARENA_NEW(arena, struct leaf, shape.count), shape.count, 0};
    for (uint32_t i = 0; i < shape.count; i++) {
        leaves.leaves[i] = (struct leaf){shape.leaves[i].type, leaves.words};
        leaves.words += scalar_words(shape.leaves[i].type);
    }
    return leaves;
}

static struct signature signature_of(struct arena *arena, LLVMTargetDataRef data, LLVMValueRef function) {
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    unsigned count = LLVMCountParams(function);
    LLVMTypeRef *types = ARENA_NEW(arena, LLVMTypeRef, count);
    LLVMGetParamTypes(type, types);
    struct signature signature = {
        ARENA_NEW(arena, struct parameter, count), (int)count,
        .inputs =
            leaves_of(arena, data, LLVMStructTypeInContext(LLVMGetTypeContext(type), types, count, false)),
        .returns = leaves_of(arena, data, LLVMGetReturnType(type))};
    for (uint32_t i = 0, first = 0; i < count; first += signature.parameters[i++].leaf_count)
        signature.parameters[i] = (struct parameter){"", -1, first, leaves_of(arena, data, types[i]).count};
    return signature;
}

#define SEND_COLUMN(words, meaning)              \
    for (size_t i = 0; i < (words) * count; i++) \
    fwrite_unlocked(&(uint64_t){meaning}, sizeof(uint64_t), 1, stdout)

static void send_evaluation(const struct evaluation *e, const struct leaves *returns, size_t count) {
    SEND_COLUMN(1, e->outcome.endings[i]);
    for (uint32_t index = 0; index < returns->count; index++) {
        size_t words = scalar_words(returns->leaves[index].type), first = returns->leaves[index].word * count;
        const struct slack *slacks = e->slacks ? e->slacks + index * count : NULL;
        SEND_COLUMN(words, e->outcome.words[first + i]);
        SEND_COLUMN(words, e->unknown ? e->unknown[first + i] : 0);
        SEND_COLUMN(1, e->poison && e->poison[index * count + i]);
        SEND_COLUMN(1, slacks && slacks[i].kind ? double_bits(slack_bound(&slacks[i])) : 0);
    }
    fflush(stdout);
}

static void answer(struct arena *arena, enum role role, uint32_t way, uint32_t count, size_t length) {
    LLVMContextRef context = arena_adopt(arena, LLVMContextCreate(), (GDestroyNotify)LLVMContextDispose);
    LLVMModuleRef module = NULL;
    char *message = NULL;
    if (LLVMParseIRInContext(context,
                             LLVMCreateMemoryBufferWithMemoryRange(receive(arena, length), length, "", true),
                             &module, &message))
        errx(1, "%s", message);
    LLVMValueRef function = LLVMGetNamedFunction(module, "f");
    LLVMTargetDataRef data = LLVMGetModuleDataLayout(module);
    struct signature signature = signature_of(arena, data, function);
    struct batch batch = {count, count,
                          .words = receive(arena, sizeof(uint64_t) * count * signature.inputs.words)};
    size_t flags = (size_t)count * signature.inputs.count;
    const uint64_t *poison = receive(arena, sizeof(uint64_t) * flags);
    batch.poison = ARENA_NEW(arena, uint8_t, flags);
    for (size_t i = 0; i < flags; i++)
        batch.poison[i] = poison[i];
    struct problem problem;
    struct oracle *oracle =
        oracle_new(&(struct oracle_subject){function, data, &signature, &default_limits, role,
                                            .poison_inputs = memchr(batch.poison, 1, flags)},
                   &problem);
    if (!oracle)
        errx(1, "%s", problem.message);
    send_evaluation(
        oracle_run(oracle, &batch, (struct oracle_options){.way = way, .step_limit = default_limits.steps}),
        &signature.returns, count);
    oracle_free(oracle);
}

int main(void) {
    for (uint64_t header[4]; fread(header, sizeof header, 1, stdin) == 1;) {
        struct arena *arena = arena_new();
        answer(arena, header[0], header[1], header[2], header[3]);
        arena_free(arena);
    }
    return 0;
}
