/* The launch planner against the grids that AMD's runtime is known to choose. */
#include "worker/lower/grid.h"

static const struct row {
    enum grid_form form;
    uint64_t trips;
    uint32_t block, limit, num_teams, units, wave, bytes;
    struct grid grid;
} rows[] = {
    {GRID_NO_LOOP, 10, 256, 0, 0, 104, 64, 8, {1, 32}},
    {GRID_NO_LOOP, 3, 256, 0, 0, 104, 64, 8, {1, 32}},
    {GRID_NO_LOOP, 10, 64, 64, 0, 104, 64, 8, {1, 64}},
    {GRID_NO_LOOP, 10, 100, 100, 0, 104, 64, 8, {1, 100}},
    {GRID_NO_LOOP, 10, 128, 128, 0, 104, 64, 8, {1, 128}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 0, 104, 64, 8, {313, 32}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 0, 79, 64, 8, {313, 32}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 0, 78, 64, 8, {157, 64}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 0, 40, 64, 8, {157, 64}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 0, 39, 64, 8, {79, 128}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 0, 20, 64, 8, {79, 128}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 0, 19, 64, 8, {40, 256}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 0, 16, 64, 8, {40, 256}},
    {GRID_BIG_JUMP, 2500, 1024, 0, 0, 20, 64, 8, {79, 32}},
    {GRID_BIG_JUMP, 2500, 1024, 0, 0, 19, 64, 8, {40, 64}},
    {GRID_BIG_JUMP, 2500, 1024, 0, 0, 16, 64, 8, {40, 64}},
    {GRID_BIG_JUMP, 10000, 1024, 128, 5, 104, 64, 8, {5, 128}},
    {GRID_BIG_JUMP, 10000, 1024, 512, 20, 104, 64, 8, {20, 512}},
    {GRID_BIG_JUMP, 10000, 1024, 1024, 7, 104, 64, 8, {7, 1024}},
    {GRID_BIG_JUMP, 10000, 1024, 0, 20, 104, 64, 8, {20, 1024}},
    {GRID_BIG_JUMP, 10000, 1024, 768, 20, 104, 64, 8, {20, 768}},
    {GRID_BIG_JUMP, 2500, 1024, 64, 20, 104, 64, 8, {20, 64}},
    {GRID_REDUCTION, 1000, 512, 0, 0, 104, 64, 8, {32, 32}},
    {GRID_REDUCTION, 1000, 128, 0, 0, 104, 64, 8, {32, 32}},
    {GRID_REDUCTION, 1000, 64, 64, 0, 104, 64, 8, {16, 64}},
    {GRID_REDUCTION, 1000, 128, 128, 0, 104, 64, 8, {8, 128}},
    {GRID_REDUCTION, 1000, 256, 256, 0, 104, 64, 8, {4, 256}},
    {GRID_REDUCTION, 500, 512, 0, 0, 104, 64, 8, {16, 32}},
    {GRID_REDUCTION, 500, 128, 128, 0, 104, 64, 8, {4, 128}},
    {GRID_REDUCTION, 1000000, 1024, 0, 1, 104, 64, 8, {1, 1024}},
    {GRID_REDUCTION, 1000000, 1024, 0, 5, 104, 64, 8, {5, 1024}},
    {GRID_REDUCTION, 1000000, 1024, 0, 10, 104, 64, 8, {10, 1024}},
    {GRID_REDUCTION, 1000000, 1024, 0, 40, 104, 64, 8, {40, 1024}},
    {GRID_BIG_JUMP, 65536, 256, 0, 20, 104, 64, 8, {20, 256}},
    {GRID_NO_LOOP, 13312, 256, 0, 0, 104, 64, 8, {416, 32}},
    {GRID_NO_LOOP, 13313, 256, 0, 0, 104, 64, 8, {209, 64}},
    {GRID_NO_LOOP, 53248, 256, 0, 0, 104, 64, 8, {416, 128}},
    {GRID_NO_LOOP, 53249, 256, 0, 0, 104, 64, 8, {209, 256}},
    {GRID_NO_LOOP, 1000000, 256, 0, 0, 104, 64, 8, {3907, 256}},
    {GRID_BIG_JUMP, 1 << 30, 256, 0, 0, 104, 64, 8, {1048576, 256}},
    {GRID_REDUCTION, 52736, 512, 0, 0, 104, 64, 8, {412, 128}},
    {GRID_REDUCTION, 52737, 512, 0, 0, 104, 64, 8, {104, 512}},
    {GRID_REDUCTION, 1000000, 512, 0, 0, 104, 64, 8, {208, 512}},
    {GRID_REDUCTION, 1000000, 512, 0, 0, 104, 64, 40, {104, 512}},
    {GRID_REDUCTION, 1000000, 512, 0, 0, 304, 64, 8, {608, 512}},
    {GRID_REDUCTION, 1000000, 512, 0, 0, 96, 32, 8, {96, 512}},
    {GRID_SPMD, 1000000, 256, 0, 0, 104, 64, 8, {416, 256}},
    {GRID_NO_LOOP, 0, 256, 0, 0, 104, 64, 8, {1, 256}},
    {GRID_BIG_JUMP, 0, 256, 0, 0, 104, 64, 8, {1, 256}},
    {GRID_REDUCTION, 0, 512, 0, 0, 104, 64, 8, {208, 512}},
    {GRID_SPMD, 0, 256, 0, 0, 104, 64, 8, {416, 256}},
};

static struct grid_rule rule_of(const struct row *row) {
    return (struct grid_rule){row->form,  row->units,     row->wave, row->block,
                              row->limit, row->num_teams, row->bytes};
}

static void test_known_grids(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct grid_rule rule = rule_of(&rows[i]);
        struct grid grid = grid_plan(&rule, rows[i].trips);
        g_test_message("row %zu", i);
        g_assert_cmpuint(grid.teams, ==, rows[i].grid.teams);
        g_assert_cmpuint(grid.threads, ==, rows[i].grid.threads);
    }
}

/* Teams change size at the thresholds and nowhere else, and every grid does its job. */
static void test_every_trip_count(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct grid_rule rule = rule_of(&rows[i]);
        uint64_t thresholds[GRID_MOST_THRESHOLDS];
        int count = grid_thresholds(&rule, thresholds);
        for (uint64_t trips = 1; trips < 2 * grid_full_trips(&rule); trips++) {
            struct grid grid = grid_plan(&rule, trips);
            bool listed = false;
            for (int k = 0; k < count; k++)
                listed |= thresholds[k] == trips;
            g_assert_true(listed || grid.threads == grid_plan(&rule, trips + 1).threads);
            g_assert_true(rule.form != GRID_NO_LOOP || (uint64_t)grid.teams * grid.threads >= trips);
            g_assert_true(rule.form != GRID_REDUCTION || grid.teams <= grid_most_reduction_teams(&rule));
        }
    }
}

static void test_a_no_loop_grid_must_cover(void) {
    struct grid_rule rule = {GRID_NO_LOOP, 104, 64, 256, .thread_limit = 64, .num_teams = 2};
    struct launch launch;
    struct problem problem;
    g_assert_true(grid_launch(&rule, 128, &launch, &problem));
    g_assert_false(grid_launch(&rule, 129, &launch, &problem));
    g_assert_cmpint(problem.verdict, ==, VERDICT_INVALID);
    rule.num_teams = 0;
    g_assert_false(grid_launch(&rule, UINT64_C(1) << 32, &launch, &problem));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/grid/known", test_known_grids);
    g_test_add_func("/grid/every-trip-count", test_every_trip_count);
    g_test_add_func("/grid/no-loop-covers", test_a_no_loop_grid_must_cover);
    return g_test_run();
}
