/* Linking and loading code objects, whole and damaged. */
#include "tests/unit/amdgpu_compile.h"

#include <elf.h>

static const char sample[] =
    "@table = addrspace(4) constant [3 x i32] [i32 1, i32 2, i32 3]\n"
    "@third = addrspace(1) global ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @table, i32 2)\n"
    "@shared = common addrspace(1) global [100 x i64] zeroinitializer, align 64\n"
    "@lds = addrspace(3) global [10 x i32] poison\n"
    "define amdgpu_kernel void @k(i8 %small, ptr addrspace(1) %data) {\n"
    "  store volatile i8 %small, ptr addrspace(3) @lds\n"
    "  store ptr addrspace(1) @shared, ptr addrspace(1) %data\n"
    "  ret void\n"
    "}\n";

static void test_any_gfx(void) {
    struct arena *arena = arena_new();
    struct code_object *object = load_for_gpu(arena, "gfx1030", sample);
    g_assert_cmpstr(object->gfx, ==, "gfx1030");
    const struct code_kernel *kernel = code_object_kernel(object, "k");
    g_assert_cmpuint(kernel->resources.lds_bytes, ==, 40);
    g_assert_cmpuint(kernel->resources.wave_size, ==, 32);
    g_assert_true(kernel->resources.vgprs > 0 && kernel->resources.sgprs > 0);
    g_assert_cmpuint(kernel->explicit_count, ==, 2);
    g_assert_cmpuint(kernel->arguments[1].offset, ==, 8);
    g_assert_cmpstr(kernel->arguments[1].kind, ==, "global_buffer");
    g_assert_cmphex(CODE_OBJECT_ADDRESS + kernel->entry, ==, code_object_symbol(object, "k")->address);
    g_assert_null(code_object_kernel(object, "table"));

    uint64_t third = code_object_symbol(object, "table")->address + 8;
    g_assert_cmpmem(code_object_symbol(object, "third")->bytes, 8, &third, 8);
    g_assert_cmpuint(code_object_symbol(object, "shared")->size, ==, 800);
    g_assert_cmpuint(code_object_symbol(object, "shared")->address % 64, ==, 0);

    struct problem problem;
    g_assert_null(emulator_new(arena, object, &problem));
    g_assert_cmpint(problem.verdict, ==, VERDICT_UNSUPPORTED);
    assert_mentions(problem.message, "gfx1030");
    arena_free(arena);
}

/* What a GPU runtime's loader looks for. */
static void test_segments(void) {
    struct arena *arena = arena_new();
    struct problem problem;
    size_t length = 0;
    const uint8_t *relocatable = compile_for_gpu(arena, "gfx942", sample, &length);
    const uint8_t *linked = code_object_link(arena, relocatable, length, &length, &problem);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)linked, *original = (const Elf64_Ehdr *)relocatable;
    g_assert_cmpuint(header->e_type, ==, ET_DYN);
    g_assert_cmphex(header->e_flags, ==, original->e_flags);
    g_assert_cmpmem(header->e_ident, EI_NIDENT, original->e_ident, EI_NIDENT);
    unsigned types = 0, permissions = 0;
    for (const Elf64_Phdr *first = (const Elf64_Phdr *)(linked + header->e_phoff), *s = first;
         s < first + header->e_phnum; s++) {
        g_assert_cmpuint(s->p_offset + s->p_filesz, <=, length);
        g_assert_cmpuint(s->p_offset % s->p_align, ==, s->p_vaddr % s->p_align);
        types |= 1U << s->p_type;
        permissions |= s->p_type == PT_LOAD ? 1U << s->p_flags : 0;
    }
    g_assert_cmphex(types, ==, 1 << PT_PHDR | 1 << PT_LOAD | 1 << PT_DYNAMIC | 1 << PT_NOTE);
    g_assert_cmphex(permissions, ==, 1 << PF_R | 1 << (PF_R | PF_X) | 1 << (PF_R | PF_W));
    arena_free(arena);
}

static void test_undefined_symbol(void) {
    struct arena *arena = arena_new();
    struct problem problem;
    size_t length = 0;
    const uint8_t *bytes =
        compile_for_gpu(arena, "gfx942",
                        "declare void @absent()\n"
                        "define amdgpu_kernel void @k() {\n  call void @absent()\n  ret void\n}\n",
                        &length);
    g_assert_null(code_object_link(arena, bytes, length, &length, &problem));
    g_assert_cmpint(problem.verdict, ==, VERDICT_UNSUPPORTED);
    assert_mentions(problem.message, "`absent`");
    arena_free(arena);
}

static bool accepts(const uint8_t *bytes, size_t length, bool is_linked) {
    struct arena *arena = arena_new();
    struct problem problem = {.message = ""};
    const void *file = is_linked ? bytes : code_object_link(arena, bytes, length, &length, &problem);
    bool accepted = file && code_object_load(arena, file, length, &problem);
    g_assert_true(accepted || *problem.message);
    arena_free(arena);
    return accepted;
}

/* Under AddressSanitizer this also shows that no damage leads outside the file. */
static void damage(const uint8_t *whole, size_t length, bool is_linked) {
    g_autofree uint8_t *bytes = g_memdup2(whole, length);
    g_assert_true(accepts(bytes, length, is_linked));
    for (size_t cut = 1; cut < length; cut += 61) {
        g_autofree uint8_t *start = g_memdup2(whole, cut);
        g_assert_false(accepts(start, cut, is_linked));
    }
    size_t refused = 0;
    for (size_t at = 0; at < length; at++) {
        /* The upper bytes of a 32-bit size are left alone: they only ask for a lot of memory. */
        if (at % 8 == 2 || at % 8 == 3)
            continue;
        bytes[at] ^= 0xc0;
        refused += !accepts(bytes, length, is_linked);
        bytes[at] ^= 0xc0;
    }
    g_assert_cmpuint(refused, >, 100);
}

static void test_damage(void) {
    struct arena *arena = arena_new();
    struct problem problem;
    size_t length = 0;
    const uint8_t *bytes = compile_for_gpu(arena, "gfx942", sample, &length);
    damage(bytes, length, false);
    bytes = code_object_link(arena, bytes, length, &length, &problem);
    damage(bytes, length, true);
    arena_free(arena);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/amdgpu/code-object/any-gfx", test_any_gfx);
    g_test_add_func("/amdgpu/code-object/segments", test_segments);
    g_test_add_func("/amdgpu/code-object/undefined-symbol", test_undefined_symbol);
    g_test_add_func("/amdgpu/code-object/damage", test_damage);
    return g_test_run();
}
