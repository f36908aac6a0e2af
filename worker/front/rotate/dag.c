#include "worker/front/rotate/dag.h"

#include <string.h>

static guint hash_node(const void *key) {
    dag_ref node = key;
    guint hash = (guint)node->number * 31 + node->kind;
    for (int i = 0; i < DAG_OPERANDS && node->in[i]; i++)
        hash = hash * 1000003 + node->in[i]->id;
    return hash;
}

static gboolean same_node(const void *left, const void *right) {
    dag_ref a = left, b = right;
    return a->kind == b->kind && a->number == b->number && a->list == b->list &&
           memcmp(a->in, b->in, sizeof a->in) == 0;
}

struct dag *dag_new(struct arena *arena, int64_t slots, bool shares) {
    struct dag *dag = ARENA_NEW(arena, struct dag, 1);
    *dag = (struct dag){arena, slots,
                        .nodes = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref)};
    if (shares)
        dag->shared =
            arena_adopt(arena, g_hash_table_new(hash_node, same_node), (GDestroyNotify)g_hash_table_unref);
    return dag;
}

static int64_t calculate(dag_ref node) {
    int64_t a = node->in[0]->number;
    if (node->kind == DAG_LOOKUP)
        return node->list[a];
    int64_t b = node->in[1]->number;
    return node->kind == DAG_PLUS     ? a + b
           : node->kind == DAG_TIMES  ? a * b
           : node->kind == DAG_HALVED ? a >> b
                                      : floor_modulo(a, b);
}

/* Something simpler with the same value, or NULL. */
static dag_ref fold(struct dag *dag, dag_ref node) {
    dag_ref a = node->in[0], b = node->in[1];
    if (node->kind >= DAG_PLUS && node->kind <= DAG_LOOKUP && !node->variables)
        return dag_number(dag, calculate(node));
    switch (node->kind) {
    case DAG_PLUS:
    case DAG_ROTATE:
        return dag_is_number(b, 0) ? a : NULL;
    case DAG_TIMES:
        return dag_is_number(b, 0) ? b : dag_is_number(b, 1) ? a : NULL;
    case DAG_ADD:
        return a->kind == DAG_ZERO ? b : NULL;
    default:
        return NULL;
    }
}

static void derive_facts(struct dag_node *node) {
    bool is_variable = node->kind == DAG_VARIABLE || node->kind == DAG_CARRIED;
    node->variables = is_variable ? 1U << node->number : 0;
    node->secret = node->kind == DAG_CIPHERTEXT || node->kind == DAG_CARRIED;
    node->computed = node->kind == DAG_PRODUCT || node->kind == DAG_COMBINE;
    node->rotates = false;
    node->depth = 0;
    for (int i = 0; i < DAG_OPERANDS && node->in[i]; i++) {
        dag_ref operand = node->in[i];
        node->variables |= operand->variables;
        node->secret |= operand->secret;
        node->computed |= operand->computed;
        node->rotates |= operand->rotates && node->kind != DAG_TABLE;
        node->depth = MAX(node->depth, operand->depth);
    }
    node->rotates |= node->kind == DAG_ROTATE && node->secret;
    node->depth += node->kind == DAG_PRODUCT || (node->kind == DAG_COMBINE && node->number);
    if (node->kind >= DAG_SUM)
        node->variables &= ~(1U << node->number);
}

dag_ref dag_make(struct dag *dag, struct dag_node node) {
    derive_facts(&node);
    dag_ref known = fold(dag, &node);
    if (known || (dag->shared && (known = g_hash_table_lookup(dag->shared, &node))))
        return known;
    node.id = dag->nodes->len;
    struct dag_node *made = arena_copy(dag->arena, &node, sizeof node);
    g_ptr_array_add(dag->nodes, made);
    if (dag->shared)
        g_hash_table_add(dag->shared, made);
    return made;
}

dag_ref dag_number(struct dag *dag, int64_t number) {
    return dag_make(dag, (struct dag_node){DAG_NUMBER, .number = number});
}

dag_ref dag_apply(struct dag *dag, enum dag_kind kind, dag_ref a, dag_ref b) {
    return dag_make(dag, (struct dag_node){kind, .in = {a, b}});
}

dag_ref dag_with(struct dag *dag, enum dag_kind kind, dag_ref a, int64_t number) {
    return dag_apply(dag, kind, a, dag_number(dag, number));
}

dag_ref dag_rotate(struct dag *dag, dag_ref vector, dag_ref shift) {
    return dag_apply(dag, DAG_ROTATE, vector, dag_with(dag, DAG_MODULO, shift, dag->slots));
}

dag_ref dag_variable(struct dag *dag) {
    g_assert(dag->loop_count < DAG_MOST_LOOPS);
    return dag_make(dag, (struct dag_node){DAG_VARIABLE, .number = dag->loop_count++});
}

dag_ref dag_lookup(struct dag *dag, const GArray *list, dag_ref index) {
    const int64_t *values = &g_array_index(list, int64_t, 0);
    int64_t spacing = list->len > 1 ? values[1] - values[0] : 0;
    for (guint i = 2; i < list->len; i++)
        if (values[i] - values[i - 1] != spacing)
            return dag_make(
                dag, (struct dag_node){DAG_LOOKUP,
                                       {index},
                                       list->len,
                                       .list = arena_copy(dag->arena, values, list->len * sizeof *values)});
    return dag_with(dag, DAG_PLUS, dag_with(dag, DAG_TIMES, index, spacing), values[0]);
}
