/* The files that a driver may use. */
#include "worker/launcher/engine.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GRANTS = 256 };

static const struct grant usual[] = {
    {"/usr", GRANT_READ},
    {"/lib*", GRANT_READ},
    {"/opt/rocm*", GRANT_READ},
    {"/opt/amdgpu", GRANT_READ},
    {"/etc/ld.so.cache", GRANT_READ},
    {"/sys", GRANT_READ},
    {"/proc", GRANT_READ},
    {"/dev/urandom", GRANT_READ},
    {"/dev/null", GRANT_WRITE},
    {"/dev/nvidia*", GRANT_WRITE},
    {"/dev/kfd", GRANT_WRITE},
    {"/dev/dri/renderD*", GRANT_WRITE},
    {"/proc/self/task", GRANT_WRITE}, /* CUDA names its threads, and does not start if it cannot */
};

struct grants {
    struct grant list[MOST_GRANTS];
    size_t count;
};

static void add(struct grants *grants, const char *path, enum grant_use use) {
    if (grants->count < MOST_GRANTS)
        grants->list[grants->count++] = (struct grant){path, use};
}

/* The paths stay allocated: this runs once in a process. */
bool engine_confine(const struct filter *filter) {
    static struct grants grants;
    static glob_t found;
    static char *folders, *libraries[VENDOR_COUNT];
    for (size_t i = 0, seen = 0; i < sizeof usual / sizeof *usual; i++)
        for (glob(usual[i].path, i ? GLOB_APPEND : 0, NULL, &found); seen < found.gl_pathc; seen++)
            add(&grants, found.gl_pathv[seen], usual[i].use);
    folders = strdup(getenv("LD_LIBRARY_PATH") ?: "");
    for (char *rest = folders; rest;)
        add(&grants, strsep(&rest, ":"), GRANT_READ);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if ((libraries[vendor] = realpath(getenv(vendor_signs[vendor].variable) ?: "", NULL)))
            add(&grants, dirname(libraries[vendor]), GRANT_READ);
    return confine_with_grants(filter, grants.list, grants.count);
}
