/* Times the machine code, and the compiled reference beside it, on fresh inputs whose outputs are checked. */
#include "common/json.h"
#include "worker/check/check.h"
#include "worker/check/kinds.h"
#include "worker/check/report.h"

enum {
    BY_VALUE_INPUTS = 1024,
    INPUTS_WITH_BUFFERS = 16,
    USUAL_SIZE = 1024,
    USUAL_BYTES = 64 << 10,
    FEWEST_SAMPLES = 7,
    ROUNDS = 3,
    SCOUTING_INPUTS = 4, /* in the first round on given arguments, which may make a call very long */
    ROUND_NANOSECONDS = 50000000,
    ORACLE_STEPS = 1 << 18, /* past this the compiled reference checks the outputs */
    SLOW_MICROSECONDS = 2000000,
    PATIENT_MICROSECONDS = 8000000, /* for a size that was asked for */
    FIRST_PAIRS = 12,               /* of rounds against a baseline; the rest only if it may be faster */
    MOST_PAIRS = 48,
};

struct timing {
    struct check *check;
    struct stages *stages;
    struct executable *reference;
    struct inputs *inputs;
    const cJSON *given;
    enum style integers, floats;
    uint64_t size; /* of each size that is not given */
    uint32_t most_inputs;
    double longest;     /* call so far, in nanoseconds */
    GArray *samples[2]; /* of double: the kernel's and the reference's */
    const char *checked_against;
    bool styled; /* the trial runs are over */
};

static uint64_t nearest_member(const struct domain *domain, uint64_t wanted) {
    uint64_t best = domain_narrow_value(domain, 0), last = mpz_get_ui(domain->last);
    if (!domain->values) {
        int64_t low = mpz_get_si(domain->low);
        return low > (int64_t)wanted
                   ? best
                   : domain_narrow_value(domain, MIN((wanted - low) / domain_narrow_step(domain), last));
    }
    for (uint64_t i = 1; i <= last; i++) {
        uint64_t value = domain_narrow_value(domain, i);
        best = (value <= wanted && (value > best || best > wanted)) || (best > wanted && value < best) ? value
                                                                                                       : best;
    }
    return best;
}

static bool set_scalars(const struct timing *t, const cJSON *given, uint32_t count, struct problem *problem) {
    const struct interface *interface = t->stages->interface;
    t->inputs->batch.count = count;
    generate_scalars(t->check->generator, t->inputs, t->integers, t->floats);
    for (uint32_t input = 0; input < count; input++) {
        for (uint32_t leaf = 0; leaf < interface->signature.inputs.count; leaf++) {
            *batch_poison(&t->inputs->batch, leaf, input) = false;
            if (interface->sizes[leaf])
                *inputs_leaf(t->inputs, leaf, input).words =
                    nearest_member(interface->domains[leaf], t->size);
        }
        if (t->styled)
            kinds_set_usual(t->inputs, input);
        if (!check_set_scalars(t->inputs, input, given, "/timing/args", problem))
            return false;
    }
    return true;
}

static bool draw_inputs(const struct timing *t, const cJSON *given, struct problem *problem) {
    return set_scalars(t, given, 1, problem) &&
           set_scalars(
               t, given,
               MIN(t->most_inputs, inputs_that_fit(t->inputs, interface_total_bytes(t->stages->interface,
                                                                                    &t->inputs->batch, 0))),
               problem) &&
           generate_buffers(t->check->generator, t->inputs, t->integers, t->floats, problem);
}

static const struct evaluation *evaluate(const struct timing *t, uint64_t step_limit) {
    return oracle_run(t->stages->reference, &t->inputs->batch,
                      (struct oracle_options){.step_limit = step_limit});
}

static uint32_t count_endings(const struct timing *t, const struct evaluation *evaluation,
                              enum ending ending) {
    uint32_t count = 0;
    for (uint32_t input = 0; input < t->inputs->batch.count; input++)
        count += evaluation->outcome.endings[input] == ending;
    return count;
}

static struct comparison comparison_of(const struct timing *t, const struct evaluation *expected,
                                       const struct evaluation *actual) {
    return (struct comparison){t->inputs, &t->check->job->request->tolerance, expected, actual};
}

static void test_reference(struct timing *t, const struct inputs *inputs, const struct evaluation *expected) {
    struct problem problem;
    struct difference difference;
    if (!t->reference)
        return;
    struct comparison comparison = {inputs, &t->check->job->request->tolerance, expected,
                                    &t->reference->evaluation};
    if (!executable_run(t->reference, inputs, expected->outcome.endings,
                        stages_seconds_for(t->stages, expected->most_steps), NULL, &problem) ||
        compare_batch(&comparison, 0, &difference) != NO_INPUT)
        t->reference = NULL;
}

/* How many of the first `count` inputs have something to compare. */
static uint32_t count_useful(const struct timing *t, const struct inputs *inputs,
                             const struct evaluation *expected, uint32_t count) {
    uint8_t compared[BATCH_MOST_INPUTS];
    uint32_t useful = 0;
    compare_find_evidence(&(struct comparison){inputs, &t->check->job->request->tolerance, expected, NULL},
                          oracle_facts(t->stages->reference)->freedoms, compared);
    for (uint32_t input = 0; input < count; input++)
        useful += compared[input];
    return useful;
}

/* Finds the plainest style of input that the reference mostly defines, and sees on the way whether the
 * compiled reference agrees with the oracle. Floats stay moderate, since subnormals are slow. */
static bool choose_style(struct timing *t, struct problem *problem) {
    static const enum style styles[][2] = {{STYLE_UNIFORM, STYLE_MODERATE},
                                           {STYLE_POSITIVE, STYLE_POSITIVE},
                                           {STYLE_INDEX, STYLE_INDEX},
                                           {STYLE_SMALL, STYLE_SMALL},
                                           {STYLE_COUNT, STYLE_COUNT}};
    const struct check *check = t->check;
    for (t->size = USUAL_SIZE; t->size > 1; t->size /= 2)
        if (!set_scalars(t, NULL, 1, problem) ||
            interface_total_bytes(t->stages->interface, &t->inputs->batch, 0) <= USUAL_BYTES)
            break;
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        t->integers = styles[i][0];
        /* Small whole numbers sum exactly in any order, so the compiled reference can check a long sum. */
        t->floats =
            oracle_facts(t->stages->reference)->freedoms & FREEDOM_REGROUP && !i ? STYLE_SMALL : styles[i][1];
        /* The oracle has just spent long on such an input, of the only size there is. */
        if (!i && check->long_inputs && count_useful(t, check->long_inputs, check->expected, 1)) {
            test_reference(t, check->long_inputs, check->expected);
            break;
        }
        if (!draw_inputs(t, NULL, problem))
            return false;
        const struct evaluation *expected = evaluate(t, t->stages->step_limit);
        uint32_t count = t->inputs->batch.count;
        if (count_useful(t, t->inputs, expected, count) * 2 < count && i + 1 < G_N_ELEMENTS(styles))
            continue;
        test_reference(t, t->inputs, expected);
        break;
    }
    return true;
}

static bool run_timed(struct timing *t, int which, const uint8_t *endings, double seconds, bool counts,
                      struct problem *problem) {
    struct executable *executable = which ? t->reference : t->stages->executable;
    double nanoseconds[BY_VALUE_INPUTS];
    if (!executable_run(executable, t->inputs, endings, seconds, nanoseconds, problem))
        return false;
    counts &= executable->family == t->stages->target->family;
    for (uint32_t input = 0; input < t->inputs->batch.count; input++) {
        if (executable->evaluation.outcome.endings[input] != ENDED_NORMALLY)
            continue;
        t->longest = fmax(t->longest, nanoseconds[input]);
        if (counts)
            g_array_append_val(t->samples[which], nanoseconds[input]);
    }
    return true;
}

/* The kernel and the compiled reference differ on an input too long for the oracle's brief look: take a long
 * one. */
static bool settle_difference(struct timing *t, const struct finding *finding) {
    struct check *check = t->check;
    g_autoptr(inputs_t) one = inputs_new(t->stages->interface, 1);
    inputs_extract(one, t->inputs, finding->input);
    if (!check_batch(check, one, (struct examination){.ways = 1}))
        return false;
    bool finished = t->stages->limit.verdict == VERDICT_PASS;
    t->checked_against = finished ? "the oracle, for one input" : "nothing";
    if (finished || (oracle_facts(t->stages->reference)->freedoms && finding->difference.in_output))
        return true;
    report_verdict(check->result, VERDICT_INCONCLUSIVE,
                   "at the timed size the machine code and the compiled reference differ, and the oracle "
                   "meets its steps limit before it can say why");
    return false;
}

static bool run_round(struct timing *t, bool counts) {
    struct problem problem;
    if (!draw_inputs(t, t->given, &problem))
        return check_give_up(t->check, &problem);
    bool by_oracle = strcmp(t->checked_against, "the oracle") == 0;
    const struct evaluation *expected =
        by_oracle ? evaluate(t, t->reference ? ORACLE_STEPS : t->stages->step_limit) : NULL;
    if (expected && count_endings(t, expected, ENDED_AT_LIMIT)) {
        t->checked_against = t->reference ? "the compiled reference" : "nothing";
        expected = NULL;
    }
    double seconds = expected ? stages_seconds_for(t->stages, t->stages->step_limit)
                              : (double)t->check->job->limits->job_seconds / 4;
    const uint8_t *endings = expected ? expected->outcome.endings : NULL;
    if (expected && !t->stages->separate_reference && count_endings(t, expected, ENDED_MEMORY))
        return check_batch(t->check, t->inputs, (struct examination){.ways = 1});
    if ((t->reference && !run_timed(t, 1, endings, seconds, counts, &problem)) ||
        !run_timed(t, 0, expected || !t->reference ? endings : t->reference->evaluation.outcome.endings,
                   seconds, counts, &problem))
        return check_give_up(t->check, &problem);
    if (!expected && strcmp(t->checked_against, "the compiled reference") != 0)
        return true;
    struct finding finding = {STAGE_CODEGEN,
                              .comparison = comparison_of(t, expected ? expected : &t->reference->evaluation,
                                                          &t->stages->executable->evaluation)};
    finding.input = compare_batch(&finding.comparison, 0, &finding.difference);
    if (finding.input == NO_INPUT)
        return true;
    return expected ? check_fail(t->check, &finding) : settle_difference(t, &finding);
}

static int by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double quantile(const GArray *sorted, double share) {
    return round(g_array_index(sorted, double, (guint)(share * (sorted->len - 1) + 0.5)) * 1000) / 1000;
}

/* One round's typical time. */
static double time_once(struct timing *t, struct executable *executable, const uint8_t *endings) {
    struct problem problem;
    double nanoseconds[BY_VALUE_INPUTS];
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
    if (!executable_run(executable, t->inputs, endings, (double)t->check->job->limits->job_seconds / 4,
                        nanoseconds, &problem))
        return NAN;
    for (uint32_t input = 0; input < t->inputs->batch.count; input++)
        if (executable->evaluation.outcome.endings[input] == ENDED_NORMALLY)
            g_array_append_val(times, nanoseconds[input]);
        else if (endings[input] == ENDED_NORMALLY)
            return NAN;
    g_array_sort(times, by_value);
    return times->len ? g_array_index(times, double, times->len / 2) : NAN;
}

/* The chance of `slower` or more out of `pairs`, were the two equally fast. */
static double sign_test(int slower, int pairs) {
    double chance = 0, term = ldexp(1, -pairs);
    for (int k = pairs; k >= slower; term = term * k / (pairs - k + 1), k--)
        chance += term;
    return chance;
}

/* Old and new code take turns on the last round's inputs, so that whatever else the machine is doing
 * slows both alike. They go new, old, old, new, and each is credited with its better time. */
static void compare_with_baseline(struct timing *t, struct executable *old, const cJSON *facts,
                                  cJSON *timing) {
    const double threshold = 1.05, significance = 0.001;
    struct executable *new = t->stages->executable;
    uint8_t endings[BY_VALUE_INPUTS];
    g_autoptr(GArray) ratios = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) old_times = g_array_new(FALSE, FALSE, sizeof(double));
    int64_t started = g_get_monotonic_time();
    int slower = 0;
    memcpy(endings, new->evaluation.outcome.endings, t->inputs->batch.count);
    while (ratios->len < FIRST_PAIRS || (ratios->len < MOST_PAIRS && quantile(ratios, 0.75) > threshold &&
                                         g_get_monotonic_time() - started < SLOW_MICROSECONDS)) {
        double times[4];
        for (int turn = 0; turn < 4; turn++)
            if (isnan(times[turn] = time_once(t, turn % 3 ? old : new, endings)))
                return;
        double old_time = fmin(times[1], times[2]),
               ratio = fmax(fmin(times[0], times[3]), 0.01) / fmax(old_time, 0.01);
        slower += ratio > 1;
        g_array_append_val(old_times, old_time);
        g_array_sort(g_array_append_val(ratios, ratio), by_value);
    }
    g_array_sort(old_times, by_value);
    double chance = sign_test(slower, (int)ratios->len);
    cJSON *comparison = cJSON_AddObjectToObject(timing, "comparison");
    cJSON_AddStringToObject(comparison, "job", json_member_text(facts, "job"));
    cJSON_AddStringToObject(comparison, "commit", json_member_text(facts, "commit"));
    cJSON_AddNumberToObject(comparison, "baseline_median_ns", quantile(old_times, 0.5));
    cJSON_AddNumberToObject(comparison, "ratio", quantile(ratios, 0.5));
    cJSON_AddNumberToObject(comparison, "p_value", chance);
    cJSON_AddBoolToObject(comparison, "slower", quantile(ratios, 0.5) > threshold && chance < significance);
}

static bool same_fact(const cJSON *facts, const cJSON *info, const char *name) {
    return g_strcmp0(json_member_text(facts, name), json_member_text(info, name)) == 0;
}

/* The same code cannot have become slower, and code that is called differently cannot be compared. */
static struct executable *load_baseline(const struct check *check, struct baseline baseline) {
    const cJSON *info = json_member(check->result, "info");
    struct problem problem;
    if (!baseline.facts || same_fact(baseline.facts, info, "code_hash") ||
        !same_fact(baseline.facts, info, "interface_hash"))
        return NULL;
    struct object old = check->stages.executable->object;
    old.bytes = baseline.object;
    old.length = baseline.length;
    return executable_load(check->stages.target, old, &check->stages.interface->signature, &problem);
}

static void report_timing(const struct timing *t) {
    const struct signature *signature = &t->stages->interface->signature;
    cJSON *timing = cJSON_AddObjectToObject(t->check->result, "timing");
    g_array_sort(t->samples[0], by_value);
    g_array_sort(t->samples[1], by_value);
    cJSON_AddNumberToObject(timing, "median_ns", quantile(t->samples[0], 0.5));
    cJSON_AddNumberToObject(timing, "spread_ns",
                            round((quantile(t->samples[0], 0.75) - quantile(t->samples[0], 0.25)) * 100) /
                                100);
    cJSON_AddNumberToObject(timing, "samples", t->samples[0]->len);
    cJSON *arguments = t->given ? cJSON_Duplicate(t->given, true) : cJSON_CreateObject();
    for (const struct parameter *parameter = signature->parameters;
         parameter < signature->parameters + signature->parameter_count; parameter++)
        if (parameter->leaf_count && t->stages->interface->sizes[parameter->first_leaf] &&
            !json_member(arguments, parameter->name))
            cJSON_AddNumberToObject(arguments, parameter->name,
                                    (double)*inputs_leaf(t->inputs, parameter->first_leaf, 0).words);
    cJSON_AddItemToObject(timing, "args", arguments);
    if (t->samples[1]->len)
        cJSON_AddNumberToObject(timing, "reference_median_ns", quantile(t->samples[1], 0.5));
    cJSON_AddStringToObject(timing, "checked_against", t->checked_against);
}

bool check_timing(struct check *check, struct executable *reference) {
    const struct interface *interface = check->stages.interface;
    const cJSON *value = NULL;
    struct problem problem;
    g_autoptr(inputs_t) inputs = inputs_new(
        interface, interface->signature.buffer_count ? INPUTS_WITH_BUFFERS
                                                     : MIN(BY_VALUE_INPUTS, inputs_capacity(interface)));
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(double)),
                      others = g_array_new(FALSE, FALSE, sizeof(double));
    struct timing t = {check,
                       &check->stages,
                       reference,
                       inputs,
                       check->job->request->timing_args,
                       .most_inputs = BY_VALUE_INPUTS,
                       .samples = {own, others},
                       .checked_against = "the oracle"};
    cJSON_ArrayForEach (value, t.given)
        if (interface_find_buffer(interface, value->string) >= 0) {
            problem_set(&problem, VERDICT_INVALID,
                        "/timing/args/%s: buffers are drawn fresh for each run; give their sizes",
                        value->string);
            return check_give_up(check, &problem);
        }
    if (!(t.styled = choose_style(&t, &problem)))
        return check_give_up(check, &problem);
    struct baseline baseline = job_await_timing(check->job);
    job_keep_result(check->job, NULL);
    /* The first round only warms the caches. */
    int64_t started = g_get_monotonic_time();
    for (int round = 0; round < ROUNDS || (own->len < FEWEST_SAMPLES && round < 4 * FEWEST_SAMPLES);
         round++) {
        int64_t allowed = t.given && own->len < FEWEST_SAMPLES ? PATIENT_MICROSECONDS : SLOW_MICROSECONDS;
        if (own->len && g_get_monotonic_time() - started > allowed)
            break;
        if (t.given)
            t.most_inputs =
                round ? (uint32_t)CLAMP(ROUND_NANOSECONDS / (t.longest + 1), SCOUTING_INPUTS, BY_VALUE_INPUTS)
                      : SCOUTING_INPUTS;
        if (!run_round(&t, round > 0))
            return false;
    }
    if (!own->len)
        return true;
    report_timing(&t);
    struct executable *old = load_baseline(check, baseline);
    if (old) {
        job_keep_result(check->job, check->result);
        compare_with_baseline(&t, old, baseline.facts, json_member(check->result, "timing"));
    }
    return true;
}
