#include "worker/front/rotate/algorithms.h"

static dag_ref input(struct dag *dag, enum dag_kind kind, int position, dag_ref diagonal) {
    return dag_make(dag, (struct dag_node){kind, {diagonal}, .number = position});
}

static dag_ref loop(struct dag *dag, enum dag_kind kind, dag_ref index, dag_ref first, dag_ref end,
                    dag_ref body, dag_ref extra) {
    return dag_make(dag, (struct dag_node){kind, {body, first, end, extra}, .number = index->number});
}

static dag_ref combine_with_rotated(struct dag *dag, const struct rotate_spec *spec, dag_ref a, dag_ref b,
                                    dag_ref shift) {
    return dag_make(dag, (struct dag_node){DAG_COMBINE,
                                           {a, dag_rotate(dag, b, shift)},
                                           .number = spec->combine == spec->multiply});
}

/* Each turn doubles the terms that are combined, and takes one more if the next bit of `steps` is set. */
static dag_ref log_step(struct dag *dag, const struct rotate_spec *spec, dag_ref v, int64_t period,
                        int64_t steps) {
    int64_t turns = (int64_t)g_bit_storage(steps) - 1;
    if (!turns || v->kind == DAG_ZERO)
        return v;
    dag_ref turn = dag_variable(dag), so_far = input(dag, DAG_CARRIED, (int)turn->number, NULL);
    dag_ref turns_left = dag_with(dag, DAG_PLUS, dag_with(dag, DAG_TIMES, turn, -1), turns - 1);
    dag_ref wanted = dag_apply(dag, DAG_HALVED, dag_number(dag, steps), turns_left);
    dag_ref shift = dag_with(dag, DAG_TIMES, dag_with(dag, DAG_HALVED, wanted, 1), period);
    dag_ref doubled = combine_with_rotated(dag, spec, so_far, so_far, shift);
    dag_ref one_more = combine_with_rotated(dag, spec, v, doubled, dag_number(dag, period));
    dag_ref next = dag_make(
        dag, (struct dag_node){DAG_IF, .in = {dag_with(dag, DAG_MODULO, wanted, 2), one_more, doubled}});
    return loop(dag, DAG_REPEAT, turn, dag_number(dag, 0), dag_number(dag, turns), next, v);
}

/* The steps that are needed. A group shares a giant step, and is made of runs of consecutive baby steps. */
enum { GIANTS, FIRST_RUNS, RUN_STARTS, RUN_ENDS, BABY_IS_USED, LISTS };

static void append(GArray *list, int64_t value) {
    g_array_append_val(list, value);
}

static void list_steps(struct arena *arena, const struct rotate_spec *spec, struct split split,
                       GArray *lists[LISTS]) {
    for (int i = 0; i < LISTS; i++)
        lists[i] =
            arena_adopt(arena, g_array_new(FALSE, TRUE, sizeof(int64_t)), (GDestroyNotify)g_array_unref);
    g_array_set_size(lists[BABY_IS_USED], split.size);
    for (int64_t step = 0, last_giant = -1; step < (int64_t)spec->steps; step++) {
        if (!step_is_needed(spec, step))
            continue;
        int64_t baby = split_baby(split, step), giant = step - baby;
        if (giant != last_giant) {
            append(lists[GIANTS], giant);
            append(lists[FIRST_RUNS], lists[RUN_STARTS]->len);
        }
        if (giant != last_giant || !step_is_needed(spec, step - 1)) {
            append(lists[RUN_STARTS], baby);
            append(lists[RUN_ENDS], baby);
        }
        g_array_index(lists[RUN_ENDS], int64_t, lists[RUN_ENDS]->len - 1)++;
        g_array_index(lists[BABY_IS_USED], int64_t, baby - split.first) = true;
        last_giant = giant;
    }
    append(lists[FIRST_RUNS], lists[RUN_STARTS]->len);
}

/* What a step's rotated ciphertext is multiplied by, rotated by `back` to make up for the giant step. */
typedef dag_ref factor_maker(struct dag *dag, const struct rotate_spec *spec, dag_ref step, dag_ref back);

static dag_ref baby_giant(struct dag *dag, const struct rotate_spec *spec, struct split split, dag_ref v,
                          factor_maker *factor) {
    GArray *lists[LISTS];
    list_steps(dag->arena, spec, split, lists);
    if (!lists[GIANTS]->len)
        return dag_apply(dag, DAG_ZERO, NULL, NULL);
    int64_t period = (int64_t)spec->period;
    dag_ref entry = dag_variable(dag), group = dag_variable(dag), run = dag_variable(dag),
            baby = dag_variable(dag);
    dag_ref babies =
        loop(dag, DAG_TABLE, entry, dag_number(dag, split.first), dag_number(dag, split.first + split.size),
             dag_rotate(dag, v, dag_with(dag, DAG_TIMES, entry, period)),
             dag_lookup(dag, lists[BABY_IS_USED], dag_with(dag, DAG_PLUS, entry, -split.first)));
    dag_ref giant = dag_lookup(dag, lists[GIANTS], group);
    dag_ref weight =
        factor(dag, spec, dag_apply(dag, DAG_PLUS, giant, baby), dag_with(dag, DAG_TIMES, giant, -period));
    dag_ref product = dag_apply(dag, DAG_PRODUCT, weight, dag_apply(dag, DAG_PICK, babies, baby));
    dag_ref of_run = loop(dag, DAG_SUM, baby, dag_lookup(dag, lists[RUN_STARTS], run),
                          dag_lookup(dag, lists[RUN_ENDS], run), product, NULL);
    dag_ref of_group =
        loop(dag, DAG_SUM, run, dag_lookup(dag, lists[FIRST_RUNS], group),
             dag_lookup(dag, lists[FIRST_RUNS], dag_with(dag, DAG_PLUS, group, 1)), of_run, NULL);
    return loop(dag, DAG_SUM, group, dag_number(dag, 0), dag_number(dag, lists[GIANTS]->len),
                dag_rotate(dag, of_group, dag_with(dag, DAG_TIMES, giant, period)), NULL);
}

static dag_ref diagonal(struct dag *dag, const struct rotate_spec *spec, dag_ref step, dag_ref back) {
    return dag_rotate(dag, input(dag, DAG_PLAINTEXT, spec->form == ROTATE_REDUCE, step), back);
}

int64_t unit_multiple(int64_t factor, int64_t modulus) {
    int64_t multiple = 0;
    while (multiple % modulus != 1 % modulus)
        multiple += factor;
    return multiple;
}

/* The second matrix moves along the inner size as far as the first does, and along no other size. */
static dag_ref second_matrix(struct dag *dag, const struct rotate_spec *spec, dag_ref step, dag_ref back) {
    int64_t others = (int64_t)(spec->batch * spec->cols), inner = (int64_t)spec->inner;
    int64_t each = (int64_t)spec->period * unit_multiple(others, inner) % (others * inner);
    dag_ref shift = dag_apply(dag, DAG_PLUS, dag_with(dag, DAG_TIMES, step, each), back);
    return dag_rotate(dag, input(dag, spec->plaintexts ? DAG_PLAINTEXT : DAG_CIPHERTEXT, 1, NULL),
                      dag_with(dag, DAG_MODULO, shift, others * inner));
}

dag_ref algorithm_build(struct dag *dag, const struct rotate_spec *spec, struct split split) {
    dag_ref v = input(dag, DAG_CIPHERTEXT, spec->form == ROTATE_MATVEC, NULL);
    if (spec->form == ROTATE_MATMUL)
        return baby_giant(dag, spec, split, v, second_matrix);
    if (!spec->plaintexts)
        return log_step(dag, spec, v, (int64_t)spec->period, (int64_t)spec->steps);
    dag_ref sum = baby_giant(dag, spec, split, v, diagonal);
    /* A squat matrix leaves each row's sum in several parts. */
    return spec->padded_cols > spec->padded_rows ? log_step(dag, spec, sum, (int64_t)spec->padded_rows,
                                                            (int64_t)(spec->padded_cols / spec->padded_rows))
                                                 : sum;
}
