/* Inputs that the request gives, and what it expects of them. */
#include "common/json.h"
#include "schema/reader.h"
#include "worker/check/check.h"
#include "worker/check/kinds.h"
#include "worker/check/report.h"

#include <inttypes.h>

/* The scalars of a VALUE in order, however its arrays are nested. */
static void flatten(const cJSON *value, GPtrArray *scalars) {
    const cJSON *item = NULL;
    if (!cJSON_IsArray(value)) {
        g_ptr_array_add(scalars, (void *)value);
        return;
    }
    cJSON_ArrayForEach (item, value)
        flatten(item, scalars);
}

static bool is_poison(const cJSON *value) {
    return cJSON_IsString(value) && strcmp(value->valuestring, "poison") == 0;
}

/* Leaves of a batch-shaped array: `poison` points at the first one's flag. */
struct destination {
    const struct leaf *leaves;
    uint32_t count;
    uint64_t *words;
    uint8_t *poison;
    size_t capacity;
    uint32_t input;
};

static bool set_leaves(struct destination to, const cJSON *value, const char *path, struct problem *problem) {
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    NUMBER(number);
    flatten(value, scalars);
    if (scalars->len != to.count)
        return problem_set(problem, VERDICT_INVALID, "%s: it has %u values, but its type has %u", path,
                           scalars->len, to.count);
    for (uint32_t i = 0; i < to.count; i++) {
        to.poison[i * to.capacity] = is_poison(scalars->pdata[i]);
        if (is_poison(scalars->pdata[i]))
            continue;
        if (!number_from_json(scalars->pdata[i], to.leaves[i].type, number, path, problem))
            return false;
        spot_write(spot_of_leaf(to.words, to.capacity, &to.leaves[i], to.input), number);
    }
    return true;
}

/* How many elements a buffer's VALUE has, counting all that would fit in its bytes. */
static uint64_t given_count(const cJSON *value, struct scalar_type type) {
    const char *hex = json_member_text(value, "hex");
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    if (hex)
        return strlen(hex) / 2 * 8 / type.bits;
    flatten(value, scalars);
    return scalars->len;
}

/* `poison` is NULL where no element may be poison. */
static bool set_buffer(const struct inputs *inputs, int buffer, uint8_t *row, uint8_t *poison,
                       const cJSON *value, const char *path, struct problem *problem) {
    struct scalar_type type = inputs->interface->signature.buffers[buffer].element;
    uint64_t count = interface_count(inputs->interface, buffer, &inputs->batch, 0);
    size_t size = inputs->batch.buffers[buffer].sizes[0];
    const char *hex = json_member_text(value, "hex");
    if (hex ? strlen(hex) != 2 * size : given_count(value, type) != count)
        return problem_set(
            problem, VERDICT_INVALID, "%s: it has %" PRIu64 " %s, but its `count` calls for %" PRIu64, path,
            hex ? strlen(hex) / 2 : given_count(value, type), hex ? "bytes" : "elements", hex ? size : count);
    if (hex)
        hex_to_bytes(hex, size, row);
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    NUMBER(number);
    if (!hex)
        flatten(value, scalars);
    if (!hex && size && !poison)
        row[size - 1] = 0;
    for (guint i = 0; i < scalars->len; i++) {
        mpz_set_si(number, -1);
        bool free_element = poison && is_poison(scalars->pdata[i]);
        if (!free_element && !number_from_json(scalars->pdata[i], type, number, path, problem))
            return false;
        spot_write(spot_of_element(free_element ? poison : row, type, i), number);
    }
    return true;
}

bool check_set_scalars(struct inputs *inputs, uint32_t input, const cJSON *values, const char *path,
                       struct problem *problem) {
    const struct interface *interface = inputs->interface;
    const cJSON *value = NULL;
    /* A buffer's length stands for the size that it is, unless that is given too. */
    cJSON_ArrayForEach (value, values) {
        int buffer = interface_find_buffer(interface, value->string);
        const struct extent *count = buffer < 0 ? NULL : &interface->plans[buffer].count;
        if (count && count->formula && count->formula->name_count == 1 && count->formula->step_count == 1)
            *inputs_leaf(inputs, count->leaves[0], input).words =
                given_count(value, interface->signature.buffers[buffer].element) &
                low_bits(interface->domains[count->leaves[0]]->type.bits);
    }
    cJSON_ArrayForEach (value, values) {
        int index = interface_find_parameter(interface, value->string);
        if (interface_find_buffer(interface, value->string) >= 0)
            continue;
        if (index < 0)
            return interface_refuse_name(interface, path, value->string, problem);
        const struct parameter *parameter = &interface->signature.parameters[index];
        struct destination to = {
            interface->signature.inputs.leaves + parameter->first_leaf,
            parameter->leaf_count,
            inputs->batch.words,
            parameter->leaf_count ? batch_poison(&inputs->batch, parameter->first_leaf, input) : NULL,
            inputs->batch.capacity,
            input};
        g_autofree char *own_path = g_strdup_printf("%s/%s", path, value->string);
        if (!set_leaves(to, value, own_path, problem))
            return false;
    }
    return true;
}

static bool build_case(struct check *check, struct inputs *one, const cJSON *args, const char *path,
                       struct problem *problem) {
    const struct interface *interface = one->interface;
    const cJSON *value = NULL;
    one->batch.count = 1;
    generate_scalars(check->generator, one, STYLE_COUNT, STYLE_COUNT);
    for (uint32_t leaf = 0; leaf < interface->signature.inputs.count; leaf++)
        *batch_poison(&one->batch, leaf, 0) = false;
    kinds_set_usual(one, 0);
    if (!check_set_scalars(one, 0, args, path, problem) ||
        !generate_buffers(check->generator, one, STYLE_COUNT, STYLE_COUNT, problem))
        return false;
    for (int i = 0; i < interface->signature.buffer_count; i++)
        if (interface->plans[i].contents == CONTENTS_GARBAGE)
            inputs_fill_usual_garbage(one, i, 0);
        else if (interface->plans[i].initial)
            memcpy(batch_row(&one->batch, i, 0), interface->plans[i].initial, one->batch.buffers[i].sizes[0]);
    kinds_fill(check->generator, one, 0, true);
    cJSON_ArrayForEach (value, args) {
        int buffer = interface_find_buffer(interface, value->string);
        g_autofree char *own_path = g_strdup_printf("%s/%s", path, value->string);
        if (buffer >= 0 &&
            !set_buffer(one, buffer, batch_row(&one->batch, buffer, 0), NULL, value, own_path, problem))
            return false;
    }
    return kinds_validate(one, 0, path, problem);
}

/* The reference's evaluation with the expected values in place of its own, so that they get its freedom.
 * Only poison is no excuse, wherever the expectation could have said "poison" itself. */
static bool build_expectation(struct arena *arena, const struct inputs *one, const cJSON *expect,
                              const char *path, struct evaluation *evaluation, struct problem *problem) {
    const struct signature *signature = &one->interface->signature;
    const cJSON *value = NULL;
    uint8_t *poison = evaluation->poison =
        evaluation->poison ? arena_copy(arena, evaluation->poison, signature->returns.count)
                           : ARENA_NEW(arena, uint8_t, signature->returns.count);
    evaluation->outcome.words =
        arena_copy(arena, evaluation->outcome.words, signature->returns.words * sizeof(uint64_t));
    evaluation->buffers =
        arena_copy(arena, evaluation->buffers, signature->buffer_count * sizeof(struct storage));
    cJSON_ArrayForEach (value, expect) {
        const char *own_path = arena_printf(arena, "%s/%s", path, value->string);
        int buffer = interface_find_buffer(one->interface, value->string);
        if (strcmp(value->string, "return") == 0) {
            struct destination to = {
                signature->returns.leaves, signature->returns.count, evaluation->outcome.words, poison, 1, 0};
            if (!set_leaves(to, value, own_path, problem))
                return false;
            continue;
        }
        if (buffer < 0 || !evaluation->outcome.buffers[buffer])
            return problem_set(problem, VERDICT_INVALID,
                               "%s: only `return` and `out` or `inout` buffers can be expected", own_path);
        struct storage *storage = &evaluation->buffers[buffer];
        for (enum plane plane = 0; plane < PLANE_COUNT; plane++)
            storage->planes[plane] =
                storage->planes[plane] && !(plane == PLANE_POISON && cJSON_IsArray(value))
                    ? arena_copy(arena, storage->planes[plane], storage->stride)
                    : ARENA_NEW(arena, uint8_t, storage->stride);
        if (!set_buffer(one, buffer, storage->planes[PLANE_DATA], storage->planes[PLANE_POISON], value,
                        own_path, problem))
            return false;
    }
    return true;
}

/* A returned value that differs from the expected one only where the reference says nothing at all. */
static bool misses_in_doubt(const struct comparison *c) {
    const struct leaves *returns = &c->inputs->interface->signature.returns;
    NUMBER(wanted);
    NUMBER(given);
    NUMBER(open);
    for (uint32_t leaf = 0; leaf < returns->count; leaf++) {
        struct output output = {-1, leaf, returns->leaves[leaf].type};
        output_read(c->inputs, c->expected, output, 0, PLANE_DATA, wanted);
        output_read(c->inputs, c->actual, output, 0, PLANE_DATA, given);
        output_read(c->inputs, c->expected, output, 0, PLANE_UNKNOWN, open);
        bool bounded = c->expected->slacks && c->expected->slacks[leaf].kind;
        if (mpz_popcount(open) == output.type.bits && !bounded && !c->expected->poison[leaf] &&
            mpz_cmp(wanted, given) != 0)
            return true;
    }
    return false;
}

static void note_unchecked(struct check *check, int index, const char *why) {
    if (check->stages.limit.verdict == VERDICT_PASS)
        problem_set(&check->stages.limit, VERDICT_INCONCLUSIVE, "/cases/%d/expect cannot be checked: %s",
                    index, why);
}

/* Every stage has agreed with the reference by now, so a difference is the kernel's as it was written. */
static bool meets_expectation(struct check *check, const struct inputs *one, int index,
                              const struct evaluation *expected) {
    struct evaluation wanted = *expected;
    struct problem problem;
    struct arena *arena = check->job->arena;
    const char *path = arena_printf(arena, "/cases/%d/expect", index);
    if (!build_expectation(arena, one, check->job->request->cases[index].expect, path, &wanted, &problem))
        return check_give_up(check, &problem);
    struct finding finding = {STAGE_KERNEL, .comparison = {one, &check->job->request->tolerance, &wanted,
                                                           &check->stages.executable->evaluation}};
    if (compare_batch(&finding.comparison, 0, &finding.difference) == NO_INPUT) {
        if (json_member(check->job->request->cases[index].expect, "return") &&
            misses_in_doubt(&finding.comparison))
            note_unchecked(
                check, index,
                "the machine code returns something else, where the reference leaves the value unspecified");
        return true;
    }
    NUMBER(poison);
    if (finding.difference.in_output && !check->stages.separate_reference)
        output_read(one, expected, finding.difference.output, 0, PLANE_POISON, poison);
    if (mpz_sgn(poison))
        finding.difference.reason = REASON_POISON;
    report_finding_with(check->result, &finding, arena_printf(arena, "%s: ", path), "");
    return false;
}

static void add_outputs(struct check *check, const struct inputs *one, const struct evaluation *expected,
                        cJSON *entry) {
    struct stages *stages = &check->stages;
    struct executable *executable = stages->executable;
    const struct evaluation *shown = expected;
    struct problem problem;
    if (expected->outcome.endings[0] == ENDED_NORMALLY) {
        if (!executable || !stages_can_run(stages, one, 0) ||
            !executable_run(executable, one, NULL, stages_seconds_for(stages, expected->most_steps), NULL,
                            &problem))
            return;
        shown = &executable->evaluation;
    }
    if (shown->outcome.endings[0] == ENDED_NORMALLY) {
        cJSON_AddItemToObject(entry, "outputs", report_outputs(one, shown, 0));
        return;
    }
    g_autofree char *ending = report_ending(shown, 0);
    g_autofree char *sentence =
        g_strdup_printf("%s %s", shown == expected ? "the reference" : "the machine code", ending);
    g_autofree char *valid = g_utf8_make_valid(sentence, -1);
    cJSON_AddStringToObject(entry, "skipped", valid);
}

/* Returns how many ways the case is worth trying. */
static uint32_t add_launch(const struct launch *launch, cJSON *entry) {
    enum { MANY_WORK_ITEMS = 1 << 16 };
    if (!launch)
        return 4 * ORACLE_WAYS;
    double teams = (double)launch_teams(launch), threads = launch_threads(launch);
    cJSON *json = cJSON_AddObjectToObject(entry, "launch");
    cJSON_AddNumberToObject(json, "teams", teams);
    cJSON_AddNumberToObject(json, "threads", threads);
    if (launch->repeats)
        cJSON_AddNumberToObject(json, "launches", launch->repeats + 1);
    return teams * threads > MANY_WORK_ITEMS ? 2 : 4 * ORACLE_WAYS;
}

bool check_cases(struct check *check) {
    const struct request *request = check->job->request;
    g_autoptr(inputs_t) one = inputs_new(check->stages.interface, 1);
    cJSON *entries = request->case_count ? cJSON_AddArrayToObject(check->result, "cases") : NULL;
    struct problem problem;
    bool right = true;
    for (int i = 0; i < request->case_count; i++) {
        g_autofree char *path = g_strdup_printf("/cases/%d/args", i);
        if (!build_case(check, one, request->cases[i].args, path, &problem))
            return check_give_up(check, &problem);
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddItemToArray(entries, entry);
        if (cJSON_GetArraySize(request->cases[i].args) < one->interface->signature.parameter_count)
            cJSON_AddItemToObject(entry, "args", report_arguments(one, 0));
        struct examination examination = {.ways = add_launch(one->batch.launches, entry)};
        right = right && check_batch(check, one, examination);
        if (!right && g_strcmp0(json_member_text(check->result, "reason"), reason_names[REASON_HANG]) == 0)
            continue;
        const struct evaluation *expected = stages_run_reference(&check->stages, one, 0);
        add_outputs(check, one, expected, entry);
        if (right && request->cases[i].expect && json_member(entry, "outputs"))
            right = meets_expectation(check, one, i, expected);
        else if (right && request->cases[i].expect && json_member(entry, "skipped"))
            note_unchecked(check, i, json_member_text(entry, "skipped"));
    }
    return right;
}
