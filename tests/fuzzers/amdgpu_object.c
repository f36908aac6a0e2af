/* An input is an AMD GPU object file: one to link and then load, or one that is linked already. */
#include "tests/fuzzers/fuzzer.h"
#include "worker/target/amdgpu/code_object.h"

/* Larger images are sound, but slow to make. */
enum { MOST_KEPT_BYTES = 1 << 20 };

/* msgpack asks for as much memory as an array claims to need, and copes with getting none. */
const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=2048";
}

static size_t image_bytes(const struct code_object *object) {
    const struct code_segment *end = object->segments + object->segment_count;
    return object->segment_count ? end[-1].offset + end[-1].size : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct arena *arena = arena_new();
    struct problem problem = {.message = ""};
    const void *linked = code_object_link(arena, bytes, length, &length, &problem);
    g_assert(linked || *problem.message);
    *problem.message = '\0';
    const struct code_object *object = code_object_load(arena, linked ? linked : bytes, length, &problem);
    g_assert(object || *problem.message);
    if (object) {
        accepted_inputs++;
        length = image_bytes(object);
        code_object_reset(object);
        for (uint32_t i = 0; i < object->kernel_count; i++)
            g_assert(code_object_kernel(object, object->kernels[i].name));
    }
    arena_free(arena);
    return length <= MOST_KEPT_BYTES ? INPUT_KEPT : INPUT_DROPPED;
}
