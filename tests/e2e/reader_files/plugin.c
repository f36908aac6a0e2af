/* A plugin with no passes, which compiles at once. test_check.py has a real one. */
#include <stdint.h>

struct plugin_info {
    uint32_t interface;
    const char *name, *version;
    void (*add_passes)(void *builder);
};

static void add_passes(void *builder) {
    (void)builder;
}

struct plugin_info llvmGetPassPluginInfo(void) {
    return (struct plugin_info){2, "empty", "1", add_passes};
}
