#include "worker/process/launcher.h"

#include "worker/process/descriptors.h"
#include "worker/process/filters.h"
#include "worker/process/spawn.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GREETING_PATIENCE_MS = 30000 };

/* The launcher sees only the variables that steer a driver: others may hold secrets. */
static const char variables[] = "^(LD_LIBRARY_PATH=|ASSAY_(HIP|CUDA)_LIBRARY=|(CUDA|HIP|HSA|ROCM|ROCR)_)";

static struct launcher_greeting greeting;
static uint8_t *window; /* NULL on a host without a device */
static int window_file = -1, channel = -1;
static pid_t pid;

static bool spawn(void) {
    static int filter = -1;
    g_autofree char *path = program_path("", "assay-launcher");
    g_autoptr(GPtrArray) environment = g_ptr_array_new_null_terminated(1, NULL, true);
    for (char **variable = environ; *variable; variable++)
        if (g_regex_match_simple(variables, *variable, 0, 0))
            g_ptr_array_add(environment, *variable);
    int pair[2];
    if (!filter_keep_in_file(filter_for_launcher, &filter) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
        return false;
    bool spawned =
        program_spawn(path, (int[]){pair[1], window_file, filter}, (char **)environment->pdata, &pid);
    if (!spawned)
        g_printerr("assay-worker: cannot start %s: %s\n", path, g_strerror(errno));
    close(pair[1]);
    channel = pair[0];
    return spawned;
}

void launcher_stop(void) {
    if (pid > 0 && kill(-pid, SIGKILL) == 0)
        while (TEMP_FAILURE_RETRY(waitpid(-pid, NULL, 0)) > 0)
            continue;
    if (channel >= 0)
        close(channel);
    pid = channel = -1;
}

static bool has_sign_of_gpu(void) {
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if (vendor_is_wanted(vendor))
            return true;
    return false;
}

void launcher_start(void) {
    if (!has_sign_of_gpu())
        return;
    bool greeted = (window_file = memfd_create("assay-launcher", MFD_CLOEXEC)) >= 0 && spawn() &&
                   poll(&(struct pollfd){channel, POLLIN, 0}, 1, GREETING_PATIENCE_MS) == 1 &&
                   recv(channel, &greeting, sizeof greeting, 0) == sizeof greeting;
    bool any = false;
    for (struct device_facts *device = greeting.devices; device < greeting.devices + VENDOR_COUNT; device++) {
        if (!greeted)
            *device = (struct device_facts){.name = "the launcher did not start"};
        if (!*device->model && *device->name)
            g_printerr("assay-worker: a GPU cannot be used: %s\n", device->name);
        any |= *device->model != '\0';
    }
    if (any)
        window = mmap(NULL, LAUNCHER_WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, window_file, 0);
    if (!any || window == MAP_FAILED) {
        window = NULL;
        launcher_stop();
    }
}

const struct device_facts *launcher_device(enum vendor vendor) {
    return &greeting.devices[vendor];
}

cJSON *launcher_list(void) {
    cJSON *list = cJSON_CreateArray();
    for (struct device_facts *device = greeting.devices; device < greeting.devices + VENDOR_COUNT; device++) {
        if (!*device->model)
            continue;
        cJSON *entry = cJSON_CreateObject();
        g_autofree char *name = g_utf8_make_valid(device->name, -1);
        cJSON_AddStringToObject(entry, "model", device->model);
        cJSON_AddStringToObject(entry, "name", name);
        cJSON_AddNumberToObject(entry, "compute_units", device->compute_units);
        cJSON_AddNumberToObject(entry, "wave_size", device->wave_size);
        cJSON_AddItemToArray(list, entry);
    }
    return list;
}

uint8_t *launcher_window(void) {
    return window;
}

int launcher_connect(void) {
    int pair[2];
    if (!window || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
        return -1;
    /* It has been killed, or is stuck. If another cannot start, the job finds its socket closed. */
    if (!descriptors_send(channel, &pair[1], 1)) {
        launcher_stop();
        if (spawn())
            descriptors_send(channel, &pair[1], 1);
    }
    close(pair[1]);
    return pair[0];
}
