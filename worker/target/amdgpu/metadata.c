/* A code object's kernels, from its MessagePack metadata and their descriptors. */
#include "worker/target/amdgpu/elf_file.h"

#include <msgpack.h>
#include <string.h>

enum { DYNAMIC_STACK_PROPERTY = 1 << 11, MOST_KERNARG_BYTES = 1 << 24 };

G_STATIC_ASSERT(sizeof(struct code_descriptor) == 64);

/* All zeros if the map has no such field of that type. */
static msgpack_object_union field(msgpack_object map, const char *key, msgpack_object_type type) {
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++) {
        const msgpack_object_kv *pair = &map.via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR && pair->key.via.str.size == strlen(key) &&
            memcmp(pair->key.via.str.ptr, key, strlen(key)) == 0 && pair->val.type == type)
            return pair->val.via;
    }
    return (msgpack_object_union){.array = {0, NULL}};
}

static uint32_t number(msgpack_object map, const char *key) {
    return field(map, key, MSGPACK_OBJECT_POSITIVE_INTEGER).u64;
}

static char *text(struct arena *arena, msgpack_object map, const char *key) {
    msgpack_object_str string = field(map, key, MSGPACK_OBJECT_STR).str;
    return arena_printf(arena, "%.*s", (int)string.size, string.ptr ? string.ptr : "");
}

static bool read_arguments(struct code_kernel *kernel, struct arena *arena, msgpack_object map) {
    msgpack_object_array list = field(map, ".args", MSGPACK_OBJECT_ARRAY).array;
    struct code_argument *arguments = ARENA_NEW(arena, struct code_argument, list.size + 1);
    kernel->arguments = arguments;
    kernel->argument_count = list.size;
    for (uint32_t i = 0; i < list.size; i++) {
        arguments[i] = (struct code_argument){text(arena, list.ptr[i], ".value_kind"),
                                              number(list.ptr[i], ".offset"), number(list.ptr[i], ".size")};
        if (!span_fits(arguments[i].offset, arguments[i].size, kernel->descriptor.kernarg_bytes))
            return false;
        if (!g_str_has_prefix(arguments[i].kind, "hidden_"))
            kernel->explicit_count = i + 1;
    }
    return kernel->descriptor.kernarg_bytes <= MOST_KERNARG_BYTES;
}

static bool read_kernel(struct code_kernel *kernel, const struct code_object *object, struct arena *arena,
                        msgpack_object map) {
    const struct code_symbol *symbol = code_object_symbol(object, text(arena, map, ".symbol"));
    if (!symbol || symbol->size != sizeof kernel->descriptor)
        return false;
    memcpy(&kernel->descriptor, symbol->bytes, sizeof kernel->descriptor);
    kernel->name = text(arena, map, ".name");
    kernel->entry = symbol->address - CODE_OBJECT_ADDRESS + (uint64_t)kernel->descriptor.entry;
    kernel->resources = (struct code_resources){
        .vgprs = number(map, ".vgpr_count"),
        .agprs = number(map, ".agpr_count"),
        .sgprs = number(map, ".sgpr_count"),
        .lds_bytes = kernel->descriptor.lds_bytes,
        .scratch_bytes = kernel->descriptor.scratch_bytes,
        .wave_size = number(map, ".wavefront_size"),
        .most_work_items = number(map, ".max_flat_workgroup_size"),
        .dynamic_stack = kernel->descriptor.properties & DYNAMIC_STACK_PROPERTY,
    };
    msgpack_object_array block = field(map, ".reqd_workgroup_size", MSGPACK_OBJECT_ARRAY).array;
    for (uint32_t d = 0; d < MIN(block.size, 3); d++)
        kernel->resources.required_block[d] = block.ptr[d].via.u64;
    return read_arguments(kernel, arena, map);
}

static bool read_root(struct code_object *object, struct arena *arena, msgpack_object root) {
    char *gfx = strstr(text(arena, root, "amdhsa.target"), "gfx");
    if (!gfx)
        return false;
    gfx[strcspn(gfx, ":")] = '\0';
    object->gfx = gfx;
    msgpack_object_array kernels = field(root, "amdhsa.kernels", MSGPACK_OBJECT_ARRAY).array;
    object->kernels = ARENA_NEW(arena, struct code_kernel, kernels.size + 1);
    object->kernel_count = kernels.size;
    for (uint32_t i = 0; i < kernels.size; i++)
        if (!read_kernel(&object->kernels[i], object, arena, kernels.ptr[i]))
            return false;
    return true;
}

bool amdgpu_read_metadata(struct code_object *object, struct arena *arena, const void *bytes, size_t length,
                          struct problem *problem) {
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    bool read = msgpack_unpack_next(&unpacked, bytes, length, NULL) == MSGPACK_UNPACK_SUCCESS &&
                read_root(object, arena, unpacked.data);
    msgpack_unpacked_destroy(&unpacked);
    return read || amdgpu_elf_malformed(problem, "metadata");
}
