/* Imports a function and everything that it reaches, again until no guess about it was wrong. */
#include "worker/oracle/import/importer.h"
#include "worker/oracle/routine.h"
#include "worker/target/target.h"

/* A chain of loop phis can need a round for each link, so after these all are assumed to vary. */
enum { HOPEFUL_ROUNDS = 4 };

static GHashTable *new_table(struct arena *arena) {
    return arena_adopt(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
}

static GPtrArray *new_list(struct arena *arena) {
    return arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

static void import_static(struct importer *im, LLVMValueRef source, struct static_object *object) {
    if (object->kind == STATIC_PACKET || object->kind == STATIC_HIDDEN_ARGUMENTS)
        return;
    object->name = arena_printf(im->arena, "@%s", ir_name(source));
    if (LLVMIsAGlobalVariable(source)) {
        import_global(im, source, object);
        return;
    }
    if (LLVMIsDeclaration(source))
        refuse_import(im, VERDICT_UNSUPPORTED, "%s has no body, so its address cannot be used", object->name);
    object->align = 1;
    object->function_type = LLVMGlobalGetValueType(source);
    object->convention = LLVMGetFunctionCallConv(source);
    object->function = import_function(im, source, false);
}

/* Each import may find more statics. */
static bool import_all(struct importer *im) {
    if (setjmp(im->refusal))
        return false;
    im->program->entry = import_function(im, im->subject->function, true);
    for (guint i = 0; i < im->sources->len; i++)
        import_static(im, im->sources->pdata[i], im->program->statics->pdata[i]);
    return true;
}

static struct program *import_once(const struct oracle_subject *subject, struct guesses *guesses,
                                   struct problem *problem) {
    const struct signature *signature = subject->signature;
    struct arena *arena = arena_new();
    struct program *program = ARENA_NEW(arena, struct program, 1);
    *program = (struct program){arena,
                                *subject,
                                .statics = new_list(arena),
                                .decisions = new_list(arena),
                                .buffer_aligns = ARENA_NEW(arena, uint32_t, signature->buffer_count),
                                .buffer_starts_unknown = ARENA_NEW(arena, bool, signature->buffer_count),
                                .buffer_is_narrow = ARENA_NEW(arena, bool, signature->buffer_count)};
    program->landmarks =
        arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(uint64_t)), (GDestroyNotify)g_array_unref);
    program->is_kernel = target_is_gpu_kernel(subject->function);
    program->buffer_is_local = ARENA_NEW(arena, bool, signature->buffer_count);
    for (int i = 0; i < signature->buffer_count; i++)
        program->buffer_aligns[i] = signature->buffers[i].align;
    struct importer im = {.program = program,
                          .subject = &program->subject,
                          .arena = arena,
                          .is_reference = subject->role == ROLE_REFERENCE,
                          .keeps_pairs = subject->role == ROLE_LATER,
                          .guesses = guesses,
                          .problem = problem,
                          .shapes = new_table(arena),
                          .serials = new_table(arena),
                          .labels = new_table(arena),
                          .sources = new_list(arena),
                          .values = new_table(arena)};
    if (import_all(&im))
        return program;
    arena_free(arena);
    return NULL;
}

struct program *program_import(const struct oracle_subject *subject, struct problem *problem) {
    g_autoptr(GHashTable) varying = g_hash_table_new(NULL, NULL);
    struct guesses guesses = {.varying = varying};
    struct program *program = NULL;
    for (int round = 1; (program = import_once(subject, &guesses, problem)) && guesses.stale; round++) {
        arena_free(program->arena);
        guesses =
            (struct guesses){.seen = guesses.seen, .varying = varying, .all_vary = round >= HOPEFUL_ROUNDS};
    }
    if (!program)
        return NULL;
    program->entry->routine = routine_schedule(program->arena, program->entry);
    for (guint i = 0; i < program->statics->len; i++) {
        const struct static_object *object = program->statics->pdata[i];
        if (object->function)
            object->function->routine = routine_schedule(program->arena, object->function);
    }
    return program;
}
