#include "worker/lower/grid.h"

#include "worker/check/launch.h"

#include <inttypes.h>
#include <string.h>

enum {
    FEWEST_THREADS = 32, /* even where a wave has 64 */
    TEAMS_PER_UNIT = 4,
    REDUCTION_WAVES_PER_UNIT = 16,
    SMALL_REDUCTION_BYTES = 32,
    MOST_BIG_JUMP_TEAMS = 1 << 20,
    USUAL_BLOCK = 256,
    REDUCTION_BLOCK = 512,
    USUAL_UNITS = 64,
};

/* The compute units of a common card of each model. */
static const struct {
    const char *model;
    uint32_t units;
} cards[] = {{"gfx90a", 104}, {"gfx942", 304}, {"gfx950", 256}, {"gfx1100", 96},
             {"gfx1201", 64}, {"sm_70", 80},   {"sm_75", 40},   {"sm_80", 108},
             {"sm_86", 84},   {"sm_89", 128},  {"sm_90", 132},  {"sm_100", 148}};

static uint32_t usual_units(const char *model) {
    for (size_t i = 0; i < G_N_ELEMENTS(cards); i++)
        if (g_str_has_prefix(model, cards[i].model))
            return cards[i].units;
    return USUAL_UNITS;
}

bool grid_rule_for(const struct target *target, enum grid_form form, struct grid_rule *rule,
                   struct problem *problem) {
    const struct launch_spec *spec = &target->job->request->launch;
    uint32_t block = form == GRID_REDUCTION ? REDUCTION_BLOCK : USUAL_BLOCK;
    if (spec->grid[0] || spec->block[0] || spec->shared_bytes)
        return problem_set(problem, VERDICT_INVALID,
                           "/launch: `grid`, `block` and `shared_bytes` are for hand-written kernels; "
                           "`num_teams` and `thread_limit` steer the planner");
    if (spec->block_size > MOST_WORKGROUP_ITEMS)
        return problem_set(problem, VERDICT_INVALID, "/launch/block_size: a team has at most %d threads",
                           MOST_WORKGROUP_ITEMS);
    *rule = (struct grid_rule){form,
                               spec->compute_units ?: target->compute_units ?: usual_units(target->cpu),
                               launch_wave_size(target),
                               spec->block_size ? spec->block_size : block,
                               spec->thread_limit,
                               spec->num_teams,
                               sizeof(uint64_t)};
    return true;
}

static uint64_t divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

static uint32_t most_threads(const struct grid_rule *rule) {
    return rule->thread_limit ? MIN(rule->block, rule->thread_limit) : rule->block;
}

static uint64_t usual_teams(const struct grid_rule *rule) {
    return (uint64_t)TEAMS_PER_UNIT * rule->compute_units;
}

uint64_t grid_full_trips(const struct grid_rule *rule) {
    return usual_teams(rule) * most_threads(rule);
}

/* A short loop gets fewer threads a team, so that more compute units have a team. */
static uint32_t spread_threads(const struct grid_rule *rule, uint64_t trips) {
    uint32_t most = most_threads(rule), threads = FEWEST_THREADS;
    if (rule->thread_limit || !trips)
        return most;
    while (threads < most && threads * usual_teams(rule) < trips)
        threads *= 2;
    return MIN(threads, most);
}

static uint64_t reduction_teams(const struct grid_rule *rule) {
    uint64_t each = REDUCTION_WAVES_PER_UNIT / divide_up(most_threads(rule), rule->wave);
    return rule->compute_units * (rule->reduced_bytes > SMALL_REDUCTION_BYTES ? 1 : MAX(each, 1));
}

uint64_t grid_most_reduction_teams(const struct grid_rule *rule) {
    return rule->num_teams ? rule->num_teams : MAX(reduction_teams(rule), usual_teams(rule));
}

static struct grid within_device(uint64_t teams, uint32_t threads) {
    return (struct grid){MIN(teams, MIN(UINT32_MAX / threads, INT32_MAX)), threads};
}

struct grid grid_plan(const struct grid_rule *rule, uint64_t trips) {
    uint32_t threads = most_threads(rule);
    uint64_t teams = trips ? divide_up(trips, threads) : UINT64_MAX;
    if (rule->num_teams)
        return within_device(rule->num_teams, threads);
    if (rule->form == GRID_REDUCTION && teams >= rule->compute_units)
        return within_device(MIN(teams, reduction_teams(rule)), threads);
    threads = spread_threads(rule, trips);
    teams = divide_up(trips, threads);
    if (rule->form == GRID_NO_LOOP)
        return within_device(MAX(teams, 1), threads);
    if (rule->form == GRID_BIG_JUMP)
        return within_device(CLAMP(teams, 1, MOST_BIG_JUMP_TEAMS), threads);
    return within_device(trips ? MIN(teams, usual_teams(rule)) : usual_teams(rule), threads);
}

bool grid_launch(const struct grid_rule *rule, uint64_t trips, struct launch *launch,
                 struct problem *problem) {
    struct grid grid = grid_plan(rule, trips);
    uint64_t covered = (uint64_t)grid.teams * grid.threads;
    *launch = (struct launch){{grid.teams, 1, 1}, {grid.threads, 1, 1}, 0, 0};
    return rule->form != GRID_NO_LOOP || trips <= covered ||
           problem_set(problem, VERDICT_INVALID,
                       "/launch: a no-loop kernel of %u teams with %u threads covers %" PRIu64
                       " iterations, not %" PRIu64
                       "; raise or drop `num_teams`, use `big_jump`, or give the size a smaller `range`",
                       grid.teams, grid.threads, covered, trips);
}

int grid_thresholds(const struct grid_rule *rule, uint64_t thresholds[GRID_MOST_THRESHOLDS]) {
    uint64_t most = most_threads(rule);
    int count = 0;
    if (rule->num_teams) {
        thresholds[count++] = rule->num_teams * most - (rule->form == GRID_NO_LOOP);
        return count;
    }
    for (uint64_t threads = FEWEST_THREADS; threads < most; threads *= 2) {
        uint64_t trips = threads * usual_teams(rule);
        if (grid_plan(rule, trips).threads != grid_plan(rule, trips + 1).threads)
            thresholds[count++] = trips;
    }
    if (rule->form == GRID_REDUCTION) {
        thresholds[count++] = (rule->compute_units - 1) * most;
        thresholds[count++] = reduction_teams(rule) * most;
    }
    return count;
}

void grid_describe(const struct grid_rule *rule, cJSON *info) {
    static const char *const forms[] = {"no_loop", "big_jump", "reduction", "spmd"};
    cJSON *planner = cJSON_AddObjectToObject(info, "planner");
    cJSON_AddStringToObject(planner, "mode", forms[rule->form]);
    cJSON_AddNumberToObject(planner, "compute_units", rule->compute_units);
    cJSON_AddNumberToObject(planner, "wave", rule->wave);
    cJSON_AddNumberToObject(planner, "block_size", rule->block);
}
