/* Runs a DAG's loops and conditions on index values alone. What is left of the vectors is the unrolled DAG;
 * and if nothing is merged on the way, it has a node for each operation that one evaluation does. */
#include "worker/front/rotate/dag.h"

struct result {
    dag_ref node;
    uint64_t time;
    dag_ref *entries; /* of a table, from its first index on */
};

struct expansion {
    struct dag *to;
    bool keeps_products;
    struct result *results;          /* by id: each node's latest */
    dag_ref indices[DAG_MOST_LOOPS]; /* NULL for a loop that stays */
    dag_ref carried[DAG_MOST_LOOPS];
    uint64_t turn_began[DAG_MOST_LOOPS], time;
    uint64_t zero_shifts;
};

static dag_ref expand(struct expansion *x, dag_ref node);

static dag_ref expand_loop(struct expansion *x, dag_ref loop) {
    int64_t first = expand(x, loop->in[1])->number, end = expand(x, loop->in[2])->number;
    dag_ref value =
        loop->kind == DAG_REPEAT ? expand(x, loop->in[3]) : dag_apply(x->to, DAG_ZERO, NULL, NULL);
    if (loop->kind == DAG_TABLE)
        x->results[loop->id].entries = ARENA_NEW(x->to->arena, dag_ref, end - first);
    for (int64_t index = first; index < end; index++) {
        x->indices[loop->number] = dag_number(x->to, index);
        x->carried[loop->number] = value;
        x->turn_began[loop->number] = ++x->time;
        if (loop->kind == DAG_SUM)
            value = dag_apply(x->to, DAG_ADD, value, expand(x, loop->in[0]));
        else if (loop->kind == DAG_REPEAT)
            value = expand(x, loop->in[0]);
        else if (expand(x, loop->in[3])->number)
            x->results[loop->id].entries[index - first] = expand(x, loop->in[0]);
    }
    return value;
}

static dag_ref expand_anew(struct expansion *x, dag_ref node) {
    if (node->kind == DAG_VARIABLE && x->indices[node->number])
        return x->indices[node->number];
    if (node->kind == DAG_CARRIED)
        return x->carried[node->number];
    if (node->kind == DAG_IF)
        return expand(x, node->in[expand(x, node->in[0])->number ? 1 : 2]);
    if (node->kind >= DAG_SUM && (node->rotates || !x->keeps_products))
        return expand_loop(x, node);
    struct dag_node copy = *node;
    for (int i = 0; i < DAG_OPERANDS && node->in[i]; i++)
        copy.in[i] = expand(x, node->in[i]);
    if (!node->in[0] || !copy.in[1])
        return dag_make(x->to, copy);
    if (node->kind == DAG_PICK && !x->keeps_products)
        return x->results[node->in[0]->id].entries[copy.in[1]->number - node->in[0]->in[1]->number];
    x->zero_shifts += node->kind == DAG_ROTATE && node->computed && dag_is_number(copy.in[1], 0);
    return dag_make(x->to, copy);
}

/* A shared node is worked out once for each value of the variables that it depends on. */
static dag_ref expand(struct expansion *x, dag_ref node) {
    struct result *result = &x->results[node->id];
    bool current = result->node;
    for (int loop = 0; loop < DAG_MOST_LOOPS; loop++)
        current &= !(node->variables >> loop & 1) || x->turn_began[loop] <= result->time;
    if (!current) {
        result->node = expand_anew(x, node);
        result->time = x->time;
    }
    return result->node;
}

dag_ref dag_unroll(struct dag *dag, dag_ref root, bool keeps_products) {
    struct expansion x = {dag, keeps_products, .results = ARENA_NEW(dag->arena, struct result, root->id + 1)};
    return expand(&x, root);
}

struct dag_cost dag_analyse(const struct dag *dag, dag_ref root) {
    struct arena *arena = arena_new();
    struct expansion x = {dag_new(arena, dag->slots, false),
                          .results = ARENA_NEW(arena, struct result, root->id + 1)};
    struct dag_cost cost = {.depth = expand(&x, root)->depth,
                            .keys = ARENA_NEW(dag->arena, bool, dag->slots)};
    cost.zero_shifts = x.zero_shifts;
    for (guint i = 0; i < x.to->nodes->len; i++) {
        dag_ref node = x.to->nodes->pdata[i];
        if (node->kind == DAG_ROTATE && node->secret) {
            cost.rotations++;
            cost.keys[node->in[1]->number] = true;
        }
    }
    arena_free(arena);
    return cost;
}
