/* Bourdoncle's weak topological order: each loop is contiguous and begins with its head, whether or
 * not the function is reducible. */
#include "worker/oracle/import/importer.h"

enum { PLACED = UINT32_MAX };

struct ordering {
    GHashTable *numbers; /* block -> depth-first number; absent before its visit */
    GPtrArray *stack;
    uint32_t last_number;
    LLVMBasicBlockRef *blocks; /* filled from the end */
    uint32_t *loop_ends;
    uint32_t first;
};

static uint32_t number_of(const struct ordering *o, LLVMBasicBlockRef block) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(o->numbers, block));
}

/* Nothing that the oracle runs can throw, so an invoke has only its normal successor. */
static unsigned successor_count(LLVMValueRef terminator) {
    return LLVMIsAInvokeInst(terminator) ? 1 : LLVMGetNumSuccessors(terminator);
}

/* Returns the lowest number that the block reaches among those still on the stack. */
static uint32_t visit(struct ordering *o, LLVMBasicBlockRef block) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    uint32_t own = ++o->last_number, lowest = PLACED;
    g_hash_table_insert(o->numbers, block, GUINT_TO_POINTER(own));
    g_ptr_array_add(o->stack, block);
    for (unsigned i = successor_count(terminator); i-- > 0;) {
        LLVMBasicBlockRef next = LLVMGetSuccessor(terminator, i);
        uint32_t reached = number_of(o, next) ? number_of(o, next) : visit(o, next);
        lowest = MIN(lowest, reached);
    }
    if (lowest < own)
        return lowest;
    for (LLVMBasicBlockRef inner; (inner = g_ptr_array_steal_index(o->stack, o->stack->len - 1)) != block;)
        g_hash_table_remove(o->numbers, inner);
    g_hash_table_insert(o->numbers, block, GUINT_TO_POINTER(PLACED));
    uint32_t end = o->first;
    for (unsigned i = successor_count(terminator); i-- > 0;)
        if (!number_of(o, LLVMGetSuccessor(terminator, i)))
            visit(o, LLVMGetSuccessor(terminator, i));
    o->blocks[--o->first] = block;
    o->loop_ends[o->first] = lowest == own ? end : 0;
    return PLACED;
}

struct block_order order_blocks(struct arena *arena, LLVMValueRef function) {
    uint32_t all = LLVMCountBasicBlocks(function);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    GHashTable *numbers =
        arena_adopt(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    struct ordering o = {
        numbers, stack, 0, ARENA_NEW(arena, LLVMBasicBlockRef, all), ARENA_NEW(arena, uint32_t, all), all};
    visit(&o, LLVMGetEntryBasicBlock(function));
    struct block_order order = {o.blocks + o.first, o.loop_ends + o.first, all - o.first, numbers};
    for (uint32_t i = 0; i < order.count; i++) {
        g_hash_table_insert(numbers, order.blocks[i], GUINT_TO_POINTER(i + 1));
        order.loop_ends[i] -= order.loop_ends[i] ? o.first : 0;
    }
    return order;
}
