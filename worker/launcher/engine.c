/* Carries out a job's orders on a device. The job may have been subverted, so each is checked. */
#include "worker/launcher/engine.h"

#include "worker/launcher/driver.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    NOT_THE_DRIVERS = -1, /* an error of the launcher's own */
    JIT_ERROR_LOG = 5,
    JIT_ERROR_LOG_BYTES,
    USUAL_SHARED_BYTES = 48 << 10, /* CUDA gives more only when asked */
    LEAST_BALLAST_BYTES = 64 << 20,
};

enum { EVENT_START, EVENT_STOP, EVENT_COUNT };

struct allocation {
    uint64_t address, bytes;
};

struct module {
    void *handle;
    char *image; /* HIP goes on reading it */
    struct allocation memory;
};

struct device {
    struct driver driver;
    const struct device_facts *facts;
    bool present, entered;
    bool soiled; /* a job has had data where it cannot be wiped */
    void *events[EVENT_COUNT];
    struct allocation ballast;
    struct module modules[LAUNCHER_MOST_MODULES];
};

struct task {
    const struct launcher_order *order;
    struct launcher_reply *reply;
    struct device *device;
    const struct driver *driver;
    struct module *module;
    uint8_t *window;
    int turns;
};

static int enter(struct device *device) {
    int code = device->entered ? 0 : device->driver.dialect->enter(&device->driver);
    for (int i = 0; !device->entered && !code && i < EVENT_COUNT; i++)
        code = device->driver.create_event(&device->events[i], 0);
    device->entered = !code;
    return code;
}

/* A driver hands freed memory out again as it is. */
static int wipe_and_release(const struct driver *driver, struct allocation *memory) {
    if (!memory->bytes)
        return 0;
    int code = driver->fill(memory->address, 0, memory->bytes, NULL) ?: driver->synchronize();
    code = code ?: driver->release(memory->address);
    if (!code)
        *memory = (struct allocation){0};
    return code;
}

static int reserve_in(const struct driver *driver, struct allocation *memory, uint64_t bytes) {
    if (bytes <= memory->bytes)
        return 0;
    int code = wipe_and_release(driver, memory) ?: driver->allocate(&memory->address, bytes);
    if (!code)
        memory->bytes = bytes;
    /* It may have held an earlier job's code. */
    return code ?: driver->fill(memory->address, 0, bytes, NULL) ?: driver->synchronize();
}

static int unload(const struct driver *driver, struct module *module) {
    int code = module->handle ? driver->unload(module->handle) : 0;
    module->handle = NULL;
    free(module->image);
    module->image = NULL;
    return code;
}

static int begin(const struct task *task) {
    (void)task;
    return 0;
}

static int load(const struct task *task) {
    const struct driver *driver = task->driver;
    struct module *module = task->module;
    int code = unload(driver, module);
    if (code || !(module->image = calloc(task->order->bytes + 1, 1)))
        return code ?: NOT_THE_DRIVERS;
    memcpy(module->image, task->window, task->order->bytes);
    task->device->soiled |= task->order->has_data || task->order->stack_bytes;
    if (task->order->stack_bytes && driver->set_limit)
        code = driver->set_limit(LIMIT_STACK_BYTES, task->order->stack_bytes);
    int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES};
    void *values[] = {task->reply->message, (void *)(LAUNCHER_MESSAGE_BYTES - 128)};
    code = code
               ?: driver->load(&module->handle, module->image, driver->dialect->compiles ? 2 : 0, options,
                               values);
    if (code)
        module->handle = NULL;
    return code;
}

static int reserve(const struct task *task) {
    int code = reserve_in(task->driver, &task->module->memory, task->order->bytes);
    task->reply->address = task->module->memory.address;
    return code;
}

static int copy_in(const struct task *task) {
    return task->driver->copy_in(task->order->address, task->window, task->order->bytes);
}

static int copy_out(const struct task *task) {
    return task->driver->copy_out(task->window, task->order->address, task->order->bytes);
}

static char *name_at(const struct task *task, uint64_t offset) {
    return strndup((const char *)task->window + offset, LAUNCHER_WINDOW_BYTES - offset);
}

static int find_global(const struct task *task) {
    char *name = name_at(task, 0);
    struct launcher_reply *reply = task->reply;
    int code = task->driver->find_global(&reply->address, &reply->bytes, task->module->handle, name);
    free(name);
    if (code)
        reply->address = reply->bytes = 0;
    return code == DRIVER_NOT_FOUND ? 0 : code;
}

static int prepare_function(const struct task *task, void **function) {
    const struct driver *driver = task->driver;
    char *name = name_at(task, task->order->bytes);
    int shared = 0, local = 0, code = driver->find_function(function, task->module->handle, name);
    free(name);
    code = code ?: driver->get_attribute(&shared, FUNCTION_SHARED_BYTES, *function);
    code = code ?: driver->get_attribute(&local, FUNCTION_LOCAL_BYTES, *function);
    task->device->soiled |= shared || local || task->order->shared_bytes;
    if (!code && driver->set_attribute && (uint64_t)shared + task->order->shared_bytes > USUAL_SHARED_BYTES)
        code = driver->set_attribute(*function, FUNCTION_MOST_DYNAMIC_SHARED, (int)task->order->shared_bytes);
    return code;
}

/* While the device fills the ballast, the host queues the events and the kernel, so the host's own time
 * is not between the events. It also leaves none of the kernel's data in the cache. */
static int start_timing(const struct task *task) {
    const struct driver *driver = task->driver;
    struct device *device = task->device;
    int code =
        reserve_in(driver, &device->ballast, MAX(2ULL * device->facts->cache_bytes, LEAST_BALLAST_BYTES));
    code = code ?: driver->fill(device->ballast.address, 0, device->ballast.bytes, NULL);
    return code ?: driver->record_event(device->events[EVENT_START], NULL);
}

static int read_timing(const struct task *task) {
    void *const *events = task->device->events;
    float milliseconds = 0;
    int code = task->driver->elapsed(&milliseconds, events[EVENT_START], events[EVENT_STOP]);
    task->reply->nanoseconds = milliseconds * 1e6;
    return code;
}

static double now(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
}

/* Neither driver has a wait with a time limit. Most kernels end before the first nap. */
static int await_kernel(const struct task *task) {
    void *stop = task->device->events[EVENT_STOP];
    int code = task->driver->record_event(stop, NULL) ?: DRIVER_NOT_READY;
    double started = now(), waited = 0;
    while (code == DRIVER_NOT_READY && waited <= task->order->seconds) {
        if (waited > 200e-6)
            usleep((useconds_t)MIN(waited * 1e6 / 8, 2000));
        waited = now() - started;
        code = task->driver->query_event(stop);
    }
    if (code)
        task->reply->status = code == DRIVER_NOT_READY ? LAUNCHER_HUNG : LAUNCHER_FAULTED;
    return code;
}

static int launch(const struct task *task) {
    const struct launcher_order *order = task->order;
    size_t length = order->bytes;
    void *function = NULL;
    void *extra[] = {(void *)1, task->window, (void *)2, &length, task->driver->dialect->extra_end};
    int code = prepare_function(task, &function);
    if (code || TEMP_FAILURE_RETRY(flock(task->turns, LOCK_EX)))
        return code ?: NOT_THE_DRIVERS;
    code = order->timed ? start_timing(task) : 0;
    code = code
               ?: task->driver->launch(function, order->grid[0], order->grid[1], order->grid[2],
                                       order->block[0], order->block[1], order->block[2], order->shared_bytes,
                                       NULL, NULL, length ? extra : NULL);
    code = code ?: await_kernel(task);
    /* A kernel that hangs has the device until this process is gone. */
    if (task->reply->status != LAUNCHER_HUNG)
        flock(task->turns, LOCK_UN);
    return code || !order->timed ? code : read_timing(task);
}

static bool forget_job(struct device *device) {
    for (struct module *module = device->modules; module < device->modules + LAUNCHER_MOST_MODULES; module++)
        if (wipe_and_release(&device->driver, &module->memory) || unload(&device->driver, module))
            return false;
    return !wipe_and_release(&device->driver, &device->ballast) && !device->soiled;
}

static const struct {
    int (*act)(const struct task *task);
    bool uses_window, needs_module;
} verbs[LAUNCHER_END] = {
    [LAUNCHER_BEGIN] = {begin, false, false},     [LAUNCHER_LOAD] = {load, true, false},
    [LAUNCHER_RESERVE] = {reserve, false, true},  [LAUNCHER_COPY_IN] = {copy_in, true, true},
    [LAUNCHER_COPY_OUT] = {copy_out, true, true}, [LAUNCHER_FIND_GLOBAL] = {find_global, true, true},
    [LAUNCHER_LAUNCH] = {launch, true, true},
};

static bool is_sound(const struct launcher_order *order, const struct device *devices) {
    return order->verb < LAUNCHER_END && order->vendor < VENDOR_COUNT && devices[order->vendor].present &&
           order->module < LAUNCHER_MOST_MODULES &&
           (!verbs[order->verb].uses_window || order->bytes < LAUNCHER_WINDOW_BYTES) &&
           (!verbs[order->verb].needs_module || devices[order->vendor].modules[order->module].handle);
}

/* The error's own words go before any log that the driver has left in the message. */
static void explain(const struct driver *driver, int code, struct launcher_reply *reply) {
    char log[LAUNCHER_MESSAGE_BYTES];
    memcpy(log, reply->message, sizeof log);
    const char *words = code == NOT_THE_DRIVERS ? strerror(errno) : driver->dialect->explain(driver, code);
    snprintf(reply->message, sizeof reply->message, "%.100s%s%.640s", words ?: "an unknown error",
             *log ? ": " : "", log);
    reply->code = MAX(code, 0);
    reply->status = reply->status ?: LAUNCHER_REFUSED;
}

void engine_serve(int socket, uint8_t *window, int turns) {
    static struct device devices[VENDOR_COUNT];
    static struct launcher_greeting greeting;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        devices[vendor].facts = &greeting.devices[vendor];
        devices[vendor].present = driver_open(vendor, &devices[vendor].driver, &greeting.devices[vendor]);
    }
    send(socket, &greeting, sizeof greeting, MSG_NOSIGNAL);
    struct launcher_order order;
    while (TEMP_FAILURE_RETRY(recv(socket, &order, sizeof order, 0)) == sizeof order) {
        struct launcher_reply reply = {0};
        if (order.verb == LAUNCHER_END) {
            for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
                reply.status = forget_job(&devices[vendor]) ? reply.status : LAUNCHER_SPENT;
        } else if (!is_sound(&order, devices)) {
            reply = (struct launcher_reply){LAUNCHER_REFUSED, .message = "no such device or module is there"};
        } else {
            struct device *device = &devices[order.vendor];
            struct task task = {&order, &reply, device, &device->driver, &device->modules[order.module],
                                window, turns};
            int code = enter(device) ?: verbs[order.verb].act(&task);
            if (code)
                explain(&device->driver, code, &reply);
        }
        send(socket, &reply, sizeof reply, MSG_NOSIGNAL);
    }
}
