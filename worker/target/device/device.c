#include "worker/target/device/device.h"

#include "worker/process/link.h"
#include "worker/target/device/faults.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 4 << 20,
    BLOCK_BYTES = 2 << 20,  /* drivers map memory in these */
    STACK_BYTES = 16 << 10, /* a driver sets this aside for every work-item that the device can hold */
};

/* One work-item is much slower than a processor, and other programs may have the device meanwhile. */
#define SLOWER_THAN_A_PROCESSOR 2

struct device_link {
    int socket;
    uint32_t module_count;
    uint32_t context; /* counts from 1, and up each time the context is lost */
};

struct variable {
    uint64_t address, bytes;
    void *initial;
};

struct gpu_module {
    const struct target *target;
    struct device_link *link;
    struct object object;
    struct device_image image;
    uint32_t number;
    uint32_t context; /* that has it, with the rest of these */
    bool has_run;
    uint64_t address, reserved;
    GArray *variables;
    uint64_t launches;
};

void device_take(struct target *target, enum vendor vendor, const struct gpu_device *device) {
    target->executor = "device";
    target->device = device;
    target->cannot_run = NULL;
    target->compute_units = launcher_device(vendor)->compute_units;
    target->wave_size = launcher_device(vendor)->wave_size;
}

static struct launcher_reply ask(const struct gpu_module *module, struct launcher_order *order) {
    struct launcher_reply reply;
    order->vendor = module->image.vendor;
    order->module = module->number;
    if (TEMP_FAILURE_RETRY(send(module->link->socket, order, sizeof *order, MSG_NOSIGNAL)) < 0 ||
        TEMP_FAILURE_RETRY(recv(module->link->socket, &reply, sizeof reply, 0)) != sizeof reply)
        reply = (struct launcher_reply){LAUNCHER_REFUSED, .message = "the launcher is gone"};
    reply.message[sizeof reply.message - 1] = '\0';
    module->link->context += reply.status > LAUNCHER_REFUSED;
    return reply;
}

static bool demand(const struct gpu_module *module, struct launcher_order order, struct launcher_reply *reply,
                   struct problem *problem) {
    *reply = ask(module, &order);
    return !reply->status || device_complain(&order, reply, problem);
}

static bool show(size_t offset, const void *bytes, size_t length, struct problem *problem) {
    if (offset + length >= LAUNCHER_WINDOW_BYTES)
        return problem_set(problem, VERDICT_ERROR, "the code is over the launcher's limit of %d MiB",
                           LAUNCHER_WINDOW_BYTES >> 20);
    memcpy(launcher_window() + offset, bytes, length);
    return true;
}

static bool copy(const struct gpu_module *module, enum launcher_verb verb, uint64_t address, uint8_t *host,
                 size_t bytes, struct problem *problem) {
    struct launcher_reply reply;
    for (size_t done = 0, chunk = 0; (chunk = MIN(bytes - done, CHUNK_BYTES)); done += chunk) {
        if (verb == LAUNCHER_COPY_IN)
            memcpy(launcher_window(), host + done, chunk);
        if (!demand(module, (struct launcher_order){verb, .address = address + done, .bytes = chunk}, &reply,
                    problem))
            return false;
        if (verb == LAUNCHER_COPY_OUT)
            memcpy(host + done, launcher_window(), chunk);
    }
    return true;
}

bool device_copy_in(struct gpu_module *module, uint64_t to, const void *from, size_t bytes,
                    struct problem *problem) {
    return copy(module, LAUNCHER_COPY_IN, to, (uint8_t *)from, bytes, problem);
}

bool device_copy_out(struct gpu_module *module, void *to, uint64_t from, size_t bytes,
                     struct problem *problem) {
    return copy(module, LAUNCHER_COPY_OUT, from, to, bytes, problem);
}

static bool look_up(const struct gpu_module *module, const char *name, uint64_t *address, uint64_t *size,
                    struct problem *problem) {
    struct launcher_reply reply = {0};
    bool answered = show(0, name, strlen(name) + 1, problem) &&
                    demand(module, (struct launcher_order){.verb = LAUNCHER_FIND_GLOBAL}, &reply, problem);
    *address = reply.address;
    *size = reply.bytes;
    return answered;
}

static void forget_variable(void *variable) {
    g_free(((struct variable *)variable)->initial);
}

/* They are read from the device, since they may hold its addresses. */
static bool remember_variables(struct gpu_module *module, struct problem *problem) {
    g_array_set_size(module->variables, 0);
    for (const char *const *name = module->image.variables; name && *name; name++) {
        struct variable variable;
        if (!look_up(module, *name, &variable.address, &variable.bytes, problem))
            return false;
        variable.initial = g_malloc(variable.bytes);
        g_array_append_val(module->variables, variable);
        if (!device_copy_out(module, variable.initial, variable.address, variable.bytes, problem))
            return false;
    }
    return true;
}

static bool upload(struct gpu_module *module, struct problem *problem) {
    struct launcher_reply reply;
    struct launcher_order order = {LAUNCHER_LOAD, .bytes = module->object.length,
                                   .stack_bytes = module->image.dynamic_stack ? STACK_BYTES : 0,
                                   .has_data = module->image.has_data};
    module->has_run = false;
    return show(0, module->object.bytes, order.bytes, problem) && demand(module, order, &reply, problem) &&
           remember_variables(module, problem);
}

/* Asks twice, since the driver may have died while it waited for work. */
static bool begin(const struct gpu_module *module, struct problem *problem) {
    struct launcher_reply reply;
    struct launcher_order order = {.verb = LAUNCHER_BEGIN};
    return !ask(module, &order).status || demand(module, order, &reply, problem);
}

static bool make_resident(struct gpu_module *module, struct problem *problem) {
    if (module->context == module->link->context)
        return true;
    module->reserved = 0;
    if (!begin(module, problem) || !upload(module, problem))
        return false;
    module->context = module->link->context;
    return true;
}

struct gpu_module *device_load(const struct target *target, struct object object, struct device_image image,
                               struct problem *problem) {
    const struct job *job = target->job;
    if (!job->link->device) {
        job->link->device = ARENA_NEW(job->arena, struct device_link, 1);
        *job->link->device = (struct device_link){job->link->launcher, 0, 1};
    }
    struct gpu_module *module = ARENA_NEW(job->arena, struct gpu_module, 1);
    *module = (struct gpu_module){target,
                                  job->link->device,
                                  object,
                                  image,
                                  job->link->device->module_count++,
                                  .variables = arena_adopt(job->arena,
                                                           g_array_new(false, false, sizeof(struct variable)),
                                                           (GDestroyNotify)g_array_unref)};
    g_array_set_clear_func(module->variables, forget_variable);
    if (!begin(module, problem))
        return NULL;
    /* A driver may compile what it loads. */
    job_enter_phase(job, PHASE_EMIT);
    bool loaded = make_resident(module, problem);
    job_enter_phase(job, PHASE_CHECK);
    return loaded ? module : NULL;
}

bool device_reserve(struct gpu_module *module, size_t bytes, uint64_t *address, struct problem *problem) {
    struct launcher_reply reply;
    if (!make_resident(module, problem))
        return false;
    if (!module->reserved || bytes > module->reserved) {
        bytes = (bytes + bytes / 8) / BLOCK_BYTES * BLOCK_BYTES + BLOCK_BYTES;
        module->reserved = 0;
        if (!demand(module, (struct launcher_order){LAUNCHER_RESERVE, .bytes = bytes}, &reply, problem))
            return false;
        module->address = reply.address;
        module->reserved = bytes;
    }
    *address = module->address;
    return true;
}

bool device_reset_globals(struct gpu_module *module, struct problem *problem) {
    if (!make_resident(module, problem))
        return false;
    if (module->has_run && module->image.reset_by_loading)
        return upload(module, problem);
    for (guint i = 0; module->has_run && i < module->variables->len; i++) {
        const struct variable *variable = &g_array_index(module->variables, struct variable, i);
        if (!device_copy_in(module, variable->address, variable->initial, variable->bytes, problem))
            return false;
    }
    return true;
}

bool device_find_global(struct gpu_module *module, const char *name, uint64_t *address, uint64_t *size,
                        struct problem *problem) {
    g_autofree char *renamed = module->image.rename ? module->image.rename(name) : NULL;
    return make_resident(module, problem) &&
           look_up(module, renamed ? renamed : name, address, size, problem);
}

bool device_launch(struct gpu_module *module, const struct gpu_launch *launch, struct gpu_report *report,
                   struct problem *problem) {
    struct launcher_order order = {LAUNCHER_LAUNCH, .bytes = launch->argument_bytes,
                                   .shared_bytes = launch->shape.shared_bytes, .timed = launch->timed,
                                   .seconds = launch->seconds * SLOWER_THAN_A_PROCESSOR};
    memcpy(order.grid, launch->shape.grid, sizeof order.grid);
    memcpy(order.block, launch->shape.block, sizeof order.block);
    if (!show(0, launch->arguments, order.bytes, problem) ||
        !show(order.bytes, launch->kernel, strlen(launch->kernel) + 1, problem))
        return false;
    struct launcher_reply reply = ask(module, &order);
    module->has_run = true;
    module->launches++;
    report->nanoseconds = reply.nanoseconds;
    if (reply.status && !device_blame_kernel(&order, &reply, report))
        return device_complain(&order, &reply, problem);
    /* Running out of stack looks like any other bad access. */
    if (report->ending == ENDED_MEMORY && module->image.dynamic_stack) {
        report->ending = ENDED_AT_LIMIT;
        g_snprintf(report->why, sizeof report->why,
                   "faults, perhaps at the limit of a work-item's stack (%d KiB)", STACK_BYTES >> 10);
    }
    return true;
}

void device_add_info(const struct gpu_module *module, cJSON *info) {
    g_autofree char *name = g_utf8_make_valid(launcher_device(module->image.vendor)->name, -1);
    cJSON_AddStringToObject(info, "device", name);
    cJSON_AddNumberToObject(info, "launches", (double)module->launches);
    if (module->target->job->request->timing && module->context == module->link->context)
        device_add_overhead(module->target, info);
}

const char *device_approximation(const struct gpu_module *module) {
    return module->image.approximate;
}
