/* Times a nest's candidates in the runner. The winner is then checked like any kernel. */
#include "common/json.h"
#include "worker/front/loops/plan.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_ROUNDS = 3,
    MOST_ROUNDS = 9,
    USUAL_SIZE = 4096,
    USUAL_WORK = 1 << 22,
    MOST_WORK = 1 << 27,
    MOST_BYTES = 64 << 20,
    SMALL_SIZE = 32
};

/* A later candidate must be this much faster, so that noise seldom changes the code. */
#define MARGIN 1.1
#define MOST_SECONDS 2.0

struct trial {
    const struct nest *nest;
    const struct target *target;
    uint64_t sizes[LOOPS_MOST_PARAMS];
    struct signature signature;
    struct batch batch;
    struct outcome outcome;
};

/* Halves a size that no array's shape depends on, such as a number of steps; or else the largest. */
static bool halve_a_size(struct trial *t) {
    double bytes = nest_bytes(t->nest, t->sizes);
    int largest = 0;
    for (int i = 0; i < t->nest->spec->param_count; i++) {
        uint64_t size = t->sizes[i];
        t->sizes[i] /= 2;
        if (size >= SMALL_SIZE && nest_bytes(t->nest, t->sizes) == bytes)
            return true;
        t->sizes[i] = size;
        largest = size > t->sizes[largest] ? i : largest;
    }
    return t->sizes[largest] /= 2;
}

/* The sizes that the request times, cut down to what can be tried quickly. False if none can. */
static bool choose_sizes(struct trial *t) {
    const struct nest *nest = t->nest;
    uint64_t usual = nest_even_size(nest, USUAL_SIZE, USUAL_WORK);
    for (int i = 0; i < nest->spec->param_count; i++) {
        const cJSON *given = json_member(t->target->job->request->timing_args, nest->spec->params[i]);
        double size = given && given->valuestring ? g_ascii_strtod(given->valuestring, NULL) : (double)usual;
        t->sizes[i] = (uint64_t)fmin(fmax(size, 0), 0x1p40);
    }
    while (nest_work(nest, t->sizes) > MOST_WORK ||
           nest_bytes(t->nest, t->sizes) > fmin(MOST_BYTES, (double)t->target->job->limits->buffer_bytes))
        if (!halve_a_size(t))
            return false;
    return true;
}

/* Ones keep floats away from subnormals, which are slow, and divisors away from zero. */
static void add_array(struct trial *t, int index) {
    static const uint64_t ones[] = {[SCALAR_INT] = 1,
                                    [SCALAR_HALF] = 0x3c00,
                                    [SCALAR_BFLOAT] = 0x3f80,
                                    [SCALAR_FLOAT] = 0x3f800000,
                                    [SCALAR_DOUBLE] = 0x3ff0000000000000};
    const struct generated *g = t->nest->g;
    int position = t->nest->spec->param_count + index;
    const struct generated_parameter *array = generated_parameter(g, position);
    bool packed = generated_is_packed(array);
    size_t each = packed ? 1 : array->type.bits / 8;
    uint32_t size = (uint32_t)ceil(nest_elements(t->nest, index, t->sizes) * array->type.bits / 8);
    uint8_t *bytes = g_malloc0(size + sizeof(uint64_t));
    memcpy(bytes, packed ? &(uint64_t){UINT64_MAX} : &ones[array->type.kind], each);
    for (size_t done = each; done < size; done *= 2)
        memcpy(bytes + done, bytes, MIN(done, size - done));
    t->signature.parameters[position] = (struct parameter){array->name, .buffer = index};
    t->signature.buffers[index] =
        (struct buffer){array->name, NULL, array->type, ACCESS_SCRATCH, sizeof(uint64_t), size};
    t->batch.buffers[index] =
        (struct buffer_column){bytes, size + sizeof(uint64_t), arena_copy(g->arena, &size, sizeof size)};
}

static void set_up(struct trial *t) {
    struct arena *arena = t->nest->g->arena;
    int params = t->nest->spec->param_count, arrays = t->nest->spec->array_count;
    t->signature = (struct signature){ARENA_NEW(arena, struct parameter, params + arrays), params + arrays,
                                      ARENA_NEW(arena, struct buffer, arrays), arrays,
                                      .inputs = {ARENA_NEW(arena, struct leaf, params), params, params}};
    t->batch = (struct batch){1, 1, t->sizes, ARENA_NEW(arena, uint8_t, params),
                              .buffers = ARENA_NEW(arena, struct buffer_column, arrays)};
    t->outcome = (struct outcome){ARENA_NEW(arena, uint8_t, 1), ARENA_NEW(arena, const char *, 1),
                                  .buffers = ARENA_NEW(arena, uint8_t *, arrays)};
    for (int i = 0; i < params; i++) {
        t->signature.parameters[i] = (struct parameter){t->nest->spec->params[i], -1, i, 1};
        t->signature.inputs.leaves[i] = (struct leaf){{SCALAR_INT, 64}, i};
    }
    for (int i = 0; i < arrays; i++)
        add_array(t, i);
}

static struct loaded_code *load_current(const struct trial *t) {
    const struct target *target = t->target;
    struct problem problem;
    struct object object;
    LLVMValueRef function = generated_write(t->nest->g, true, &problem);
    bool built =
        function && target_adopt(target, function, &problem) &&
        target_optimize(target, LLVMGetGlobalParent(function), target->job->request->passes, &problem) &&
        LLVMGetNamedFunction(t->nest->g->emitter.module, t->nest->g->kind->name) == function &&
        target_emit_object(target, function, &t->signature, &object, &problem);
    return built ? target->family->load(target, object, &t->signature, &problem) : NULL;
}

/* Infinite if the code overruns or fails. */
static double time_once(struct trial *t, struct loaded_code *code, double seconds) {
    const struct target_family *family = t->target->family;
    struct problem problem;
    double nanoseconds = 0;
    struct run run = {&t->batch, &t->outcome, seconds, .nanoseconds = &nanoseconds};
    t->outcome.endings[0] = ENDED_NORMALLY;
    bool ran = family->start(code, &run, &problem) && family->finish(code, &run, &problem);
    return ran && t->outcome.endings[0] == ENDED_NORMALLY ? nanoseconds : INFINITY;
}

static void report(const struct trial *t, const GPtrArray *plans, const double *times) {
    cJSON *tuning = cJSON_AddObjectToObject(t->nest->g->info, "tuning");
    cJSON *args = cJSON_AddObjectToObject(tuning, "args"), *best = cJSON_AddObjectToObject(tuning, "best_ns");
    for (int i = 0; i < t->nest->spec->param_count; i++)
        cJSON_AddNumberToObject(args, t->nest->spec->params[i], (double)t->sizes[i]);
    for (guint i = 0; i < plans->len; i++)
        cJSON_AddItemToObject(best, ((const struct plan *)plans->pdata[i])->name,
                              isfinite(times[i]) ? cJSON_CreateNumber(round(times[i])) : cJSON_CreateNull());
}

/* They take turns, so that a busy moment slows all alike. One slow time may be an interruption, so a
 * candidate drops out only when it is stopped for using far more processor time than the best. */
static guint race(struct trial *t, struct loaded_code **codes, guint count, double *times) {
    const double far_behind = 4, least_seconds = 0.05, short_run_ns = 2e6;
    guint best = 0;
    for (guint i = 0; i < count; i++)
        times[i] = INFINITY;
    for (int round = 0; round < (times[best] < short_run_ns ? MOST_ROUNDS : FEWEST_ROUNDS); round++)
        for (guint i = 0; i < count; i++) {
            if (round &&
                (isinf(times[i]) || (round >= FEWEST_ROUNDS && times[i] > far_behind * short_run_ns)))
                continue;
            double seconds = fmin(least_seconds + far_behind * times[best] / 1e9, MOST_SECONDS);
            times[i] = fmin(times[i], time_once(t, codes[i], seconds));
            best = times[i] < times[best] ? i : best;
        }
    guint chosen = 0;
    while (times[chosen] > MARGIN * times[best])
        chosen++;
    return chosen;
}

void plan_tune(const struct nest *nest, const GPtrArray *plans, const struct plan **current) {
    struct trial *t = ARENA_NEW(nest->g->arena, struct trial, 1);
    struct loaded_code **codes = ARENA_NEW(nest->g->arena, struct loaded_code *, plans->len);
    double *times = ARENA_NEW(nest->g->arena, double, plans->len);
    *t = (struct trial){nest, .target = nest->g->target};
    *current = plans->pdata[0];
    if (plans->len == 1 || t->target->cannot_run || !choose_sizes(t))
        return;
    set_up(t);
    /* A candidate that does not compile is kept, so that the check says why. */
    bool loaded = true;
    for (guint i = 0; loaded && i < plans->len; i++) {
        *current = plans->pdata[i];
        loaded = (codes[i] = load_current(t));
    }
    if (loaded) {
        *current = plans->pdata[race(t, codes, plans->len, times)];
        report(t, plans, times);
    }
    for (int i = 0; i < nest->spec->array_count; i++)
        g_free(t->batch.buffers[i].bytes);
}
