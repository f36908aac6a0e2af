/* Machine code in the real runner, with signatures built by hand. */
#include "tests/unit/rig.h"

#include <stdlib.h>

enum { CAPACITY = 40, STRIDE = 64, MOST_BUFFERS = 2 };

struct trial {
    struct rig *rig;
    struct signature signature;
    struct batch batch;
    struct outcome outcome;
    struct run run;
    struct object object;
    struct loaded_code *code;
};

static void trial_clear(struct trial *trial) {
    rig_free(trial->rig);
}

typedef struct trial Trial;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

/* Scalars such as "i8+f32*4+ptr". */
static void add_leaves(struct arena *arena, struct leaves *leaves, const char *text) {
    g_auto(GStrv) parts = g_strsplit(text, "+", -1);
    if (!leaves->leaves)
        leaves->leaves = ARENA_NEW(arena, struct leaf, 2 * default_limits.lanes);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) factors = g_strsplit(*part, "*", 2);
        struct scalar_type type = {SCALAR_POINTER, 64};
        g_assert_true(!strcmp(factors[0], "ptr") || scalar_from_name(factors[0], &type));
        for (long count = factors[1] ? strtol(factors[1], NULL, 10) : 1; count > 0; count--) {
            leaves->leaves[leaves->count++] = (struct leaf){type, leaves->words};
            leaves->words += scalar_words(type);
        }
    }
}

/* Each word is a parameter's scalars, "in" or "inout" for a buffer, or "@name" for a global. */
static struct signature make_signature(struct arena *arena, const char *parameters, const char *returns) {
    g_auto(GStrv) words = g_strsplit(parameters, " ", -1);
    struct signature signature = {.parameters = ARENA_NEW(arena, struct parameter, g_strv_length(words)),
                                  .buffers = ARENA_NEW(arena, struct buffer, MOST_BUFFERS)};
    for (char **word = words; *word; word++) {
        const char *name = arena_printf(arena, "%s", *word), *symbol = *name == '@' ? name + 1 : NULL;
        struct parameter parameter = {name, -1, signature.inputs.count, 0};
        if (symbol || g_str_has_prefix(name, "in")) {
            parameter.buffer = signature.buffer_count++;
            signature.buffers[parameter.buffer] = (struct buffer){
                name, symbol, {SCALAR_INT, 8}, strcmp(name, "in") ? ACCESS_INOUT : ACCESS_IN, 4, STRIDE};
        } else {
            add_leaves(arena, &signature.inputs, name);
            parameter.leaf_count = signature.inputs.count - parameter.first_leaf;
        }
        if (!symbol)
            signature.parameters[signature.parameter_count++] = parameter;
    }
    add_leaves(arena, &signature.returns, returns);
    return signature;
}

static void make_batch(struct trial *trial) {
    struct arena *arena = trial->rig->job.arena;
    trial->batch =
        (struct batch){.count = CAPACITY,
                       .capacity = CAPACITY,
                       .words = ARENA_NEW(arena, uint64_t, trial->signature.inputs.words *CAPACITY),
                       .buffers = ARENA_NEW(arena, struct buffer_column, MOST_BUFFERS)};
    trial->outcome =
        (struct outcome){ARENA_NEW(arena, uint8_t, CAPACITY), ARENA_NEW(arena, const char *, CAPACITY),
                         ARENA_NEW(arena, uint64_t, trial->signature.returns.words *CAPACITY),
                         ARENA_NEW(arena, uint8_t *, MOST_BUFFERS)};
    for (int b = 0; b < trial->signature.buffer_count; b++) {
        struct buffer_column *column = &trial->batch.buffers[b];
        *column = (struct buffer_column){arena_alloc(arena, CAPACITY, STRIDE), STRIDE,
                                         ARENA_NEW(arena, uint32_t, CAPACITY)};
        for (int i = 0; i < CAPACITY; i++) {
            column->sizes[i] = 8;
            column->bytes[i * STRIDE] = i;
        }
        if (trial->signature.buffers[b].access != ACCESS_IN)
            trial->outcome.buffers[b] = arena_alloc(arena, CAPACITY, STRIDE);
    }
    trial->run = (struct run){&trial->batch, &trial->outcome, 20, NULL, false};
}

static bool load(struct trial *trial) {
    struct rig *rig = trial->rig;
    return (trial->code =
                rig->target->family->load(rig->target, trial->object, &trial->signature, &rig->problem));
}

/* The kernel is @f, and no passes run. */
static bool prepare(struct trial *trial, const char *source, const char *parameters, const char *returns) {
    struct rig *rig = trial->rig = rig_new("cpu", source);
    rig->request.kernel.function = "f";
    trial->signature = make_signature(rig->job.arena, parameters, returns);
    make_batch(trial);
    assert_done(rig, rig_build(rig));
    return target_emit_object(rig->target, rig->subject.kernel, &trial->signature, &trial->object,
                              &rig->problem) &&
           load(trial);
}

static void must_prepare(struct trial *trial, const char *source, const char *parameters,
                         const char *returns) {
    bool prepared = prepare(trial, source, parameters, returns);
    assert_done(trial->rig, prepared);
}

static void run(struct trial *trial) {
    const struct target_family *family = trial->rig->target->family;
    assert_done(trial->rig, family->start(trial->code, &trial->run, &trial->rig->problem) &&
                                family->finish(trial->code, &trial->run, &trial->rig->problem));
}

static void run_cleanly(struct trial *trial) {
    memset(trial->outcome.endings, ENDED_NORMALLY, CAPACITY);
    run(trial);
    for (uint32_t i = 0; i < trial->batch.count; i++)
        if (trial->outcome.endings[i] != ENDED_NORMALLY)
            g_error("input %u: %s", i, trial->outcome.why[i]);
}

static void test_every_shape_passes_through(void) {
    static const struct {
        const char *type, *leaves, *convention, *attribute;
    } rows[] = {
        {"i1", "i1", "", "zeroext"},
        {"i8", "i8", "", "signext"},
        {"i24", "i24", "fastcc", "inreg"},
        {"i65", "i65", "", ""},
        {"i4096", "i4096", "", ""},
        {"half", "half", "", ""},
        {"bfloat", "bfloat", "", ""},
        {"<3 x i4>", "i4*3", "", ""},
        {"<37 x i1>", "i1*37", "", ""},
        {"<3 x i100>", "i100*3", "", ""},
        {"<5 x half>", "half*5", "", ""},
        {"<3 x bfloat>", "bfloat*3", "", ""},
        {"<16 x float>", "float*16", "", ""},
        {"<2 x ptr>", "ptr*2", "", ""},
        {"<4096 x i8>", "i8*4096", "", ""},
        {"[300 x i16]", "i16*300", "", ""},
        {"{i8, {}, [2 x {i3, double}], [0 x i8], <2 x i16>, [2 x ptr]}", "i8+i3+double+i3+double+i16*2+ptr*2",
         "win64cc", ""},
    };
    for (size_t r = 0; r < G_N_ELEMENTS(rows); r++) {
        g_autofree char *source = g_strdup_printf(
            "define internal %s %s @f(i16 %%unused, %s %s %%x) \"min-legal-vector-width\"=\"0\" "
            "\"prefer-vector-width\"=\"256\" {\n ret %s %%x\n}",
            rows[r].convention, rows[r].type, rows[r].type, rows[r].attribute, rows[r].type);
        g_autofree char *parameters = g_strconcat("i16 ", rows[r].leaves, NULL);
        g_test_message("%s", rows[r].type);
        g_auto(Trial) trial;
        must_prepare(&trial, source, parameters, rows[r].leaves);
        const struct leaves *returns = &trial.signature.returns;
        uint64_t *given = trial.batch.words + CAPACITY, *word = given;
        for (const struct leaf *leaf = returns->leaves; leaf < returns->leaves + returns->count; leaf++)
            for (int bits = (int)leaf->type.bits; bits > 0; bits -= 64)
                for (int i = 0; i < CAPACITY; i++)
                    *word++ = (uint64_t)g_test_rand_int() * 0x9e3779b97f4a7c15 >> (64 - MIN(bits, 64));
        run_cleanly(&trial);
        size_t bytes = returns->words * CAPACITY * sizeof *given;
        g_assert_cmpmem(trial.outcome.words, bytes, given, bytes);
    }
}

#define F(body) "define i64 @f(i64 %x) " body "\n ret i64 %r\n}\n"
#define COUNT_IN(global) " %v = load i64, ptr " global "\n %r = add i64 %v, %x\n store i64 %r, ptr " global

static void test_linking(void) {
    static const struct {
        const char *source;
        uint64_t at_nine;
    } rows[] = {
        {F("{ %w = zext i64 %x to i128\n %h = shl i128 %w, 70\n %q = udiv i128 %h, %w\n %s = lshr i128 %q, "
           "68\n"
           " %r = trunc i128 %s to i64"),
         4},
        {"declare dso_local double @cbrt(double)\n@p = constant ptr @cbrt\n" F(
             "{ %d = uitofp i64 %x to double\n %g = load volatile ptr, ptr @p\n %c = call double %g(double "
             "%d)\n"
             " %b = fptrunc double %c to bfloat\n %r = fptoui bfloat %b to i64"),
         2},
        {"@g = global i64 5\n" F("{" COUNT_IN("@g")), 14},
        {"@g = common global i64 0\n" F("{" COUNT_IN("@g")), 9},
        {"@g = internal global i64 0, align 16384\n" F("{" COUNT_IN("@g")), 9},
        {"$g = comdat any\n@g = linkonce_odr global i64 1, comdat, code_model \"large\"\n" F(
             "{" COUNT_IN("@g")),
         10},
        {"@g = thread_local global i64 2\n" F(
             "{ %p = call ptr @llvm.threadlocal.address.p0(ptr @g)\n" COUNT_IN("%p")),
         11},
        {"@g = extern_weak global i64\n" F("{ %r = ptrtoint ptr @g to i64"), 0},
        {"define available_externally i64 @h() {\n ret i64 3\n}\ndeclare void @puts()\n"
         "define void @main() {\n call void @puts()\n ret void\n}\n" F("{ %r = call i64 @h()"),
         3},
        {F("sspreq uwtable { %a = alloca [16000000 x i8]\n store volatile i64 %x, ptr %a\n %r = load "
           "volatile i64, ptr %a"),
         9},
    };
    for (size_t r = 0; r < G_N_ELEMENTS(rows); r++) {
        g_auto(Trial) trial;
        must_prepare(&trial, rows[r].source, "i64", "i64");
        for (int i = 0; i < CAPACITY; i++)
            trial.batch.words[i] = 9;
        run_cleanly(&trial);
        g_assert_cmpuint(trial.outcome.words[CAPACITY - 1], ==, rows[r].at_nine);
    }
}

static void test_refusals(void) {
    static const struct {
        const char *source, *message;
    } rows[] = {
        {"declare i64 @getpid()\n" F("{ %r = call i64 @getpid()"), "@getpid"},
        {F("{ %r = call i64 asm \"movq $$f, $0\", \"=r\"()"), "R_X86_64_32S"},
        {F("{ %r = call i64 asm \"nonsense\", \"=r\"()"), "nonsense"},
    };
    for (size_t r = 0; r < G_N_ELEMENTS(rows); r++) {
        g_auto(Trial) trial;
        bool prepared = prepare(&trial, rows[r].source, "i64", "i64");
        assert_refused(trial.rig, prepared, VERDICT_UNSUPPORTED, rows[r].message);
    }
}

/* Each is loaded or refused; a crash of the runner would be an `error`. */
static void test_damaged_objects(void) {
    g_auto(Trial) trial;
    must_prepare(&trial, "@g = global i64 5\n" F("{" COUNT_IN("@g")), "i64", "i64");
    struct object sound = trial.object;
    int refused = 0;
    for (size_t at = 0; at < sound.length; at += 4) {
        g_autofree uint8_t *bytes = g_memdup2(sound.bytes, sound.length);
        bytes[at] ^= 0x55;
        bytes[at + 1] ^= 0x80;
        trial.object.bytes = bytes;
        if (load(&trial))
            continue;
        refused++;
        if (trial.rig->problem.verdict != VERDICT_UNSUPPORTED)
            assert_contains(trial.rig->problem.message, "global_bytes");
    }
    g_assert_cmpint(refused, >, 10);
}

#define ASM(text) "call void asm sideeffect \"" text "\", \"\"()"

static void test_faults(void) {
    static const struct {
        const char *deed;
        enum ending ending;
        const char *why;
    } rows[] = {
        {"call void @llvm.trap()", ENDED_TRAP, "SIGILL"},
        {"call void @llvm.debugtrap()", ENDED_TRAP, "SIGTRAP"},
        {"call void @abort()", ENDED_TRAP, "abort"},
        {ASM("xor %ecx, %ecx; div %ecx"), ENDED_TRAP, "SIGFPE"},
        {"store volatile i8 0, ptr inttoptr (i64 16 to ptr)", ENDED_MEMORY, "address 0x10,"},
        {"store volatile i8 0, ptr @f", ENDED_MEMORY, "read-only"},
        {ASM("1: call 1b"), ENDED_MEMORY, "stack overflow"},
        {ASM("push $$0x7f80; ldmxcsr (%rsp); xor %esp, %esp; std; 1: jmp 1b"), ENDED_HANG, "0.05 s"},
        {ASM("mov $$39, %eax; syscall"), ENDED_TRAP, "system call (number 39)"},
        {ASM("mov $$231, %eax; mov $$7, %edi; syscall"), ENDED_TRAP, "exit status 7"},
    };
    for (size_t r = 0; r < G_N_ELEMENTS(rows); r++) {
        g_autofree char *source =
            g_strdup_printf("declare void @abort()\ndefine float @f(i32 %%x) {\n %%c = icmp eq i32 %%x, 7\n"
                            " br i1 %%c, label %%bad, label %%good\nbad:\n %s\n br label %%good\n"
                            "good:\n %%r = uitofp i32 %%x to float\n ret float %%r\n}",
                            rows[r].deed);
        g_auto(Trial) trial;
        must_prepare(&trial, source, "i32", "float");
        if (rows[r].ending == ENDED_HANG)
            trial.run.seconds = 0.05;
        for (int round = 0; round < 2; round++) {
            memset(trial.outcome.endings, ENDED_NORMALLY, CAPACITY);
            trial.batch.words[0] = UINT32_MAX;
            trial.batch.words[1] = trial.batch.words[3] = 7;
            trial.outcome.endings[1] = ENDED_UNDEFINED;
            run(&trial);
            uint8_t expected[] = {ENDED_NORMALLY, ENDED_UNDEFINED, ENDED_NORMALLY, rows[r].ending,
                                  ENDED_NOT_RUN};
            g_assert_cmpmem(trial.outcome.endings, sizeof expected, expected, sizeof expected);
            assert_contains(trial.outcome.why[3], rows[r].why);
            g_assert_cmphex(trial.outcome.words[0], ==, 0x4f800000); /* rounded to nearest */
        }
    }
}

static const char copy_one_byte[] =
    "define ptr @f(ptr %in, ptr %out, i8 %from, i8 %to, i1 %back) {\n"
    " %p = getelementptr i8, ptr %in, i8 %from\n %v = load i8, ptr %p\n"
    " %w = add i8 %v, 1\n %base = select i1 %back, ptr %in, ptr %out\n"
    " %q = getelementptr i8, ptr %base, i8 %to\n store i8 %w, ptr %q\n ret ptr %q\n}";

static void test_buffers(void) {
    static const struct {
        uint32_t variant, size;
        uint8_t from, to, back;
        const char *why;
    } rows[] = {
        {0, 8, 0, 7, 0, NULL},
        {1, 8, 0, 7, 0, NULL},
        {0, 8, 8, 0, 0, "an access at offset 8 of in, which has 8 bytes"},
        {1, 8, -1, 0, 0, "an access at offset -1 of in,"},
        {0, 0, 0, 0, 0, "an access at offset 0 of inout, which has 0 bytes"},
        {0, 5, 0, 6, 0, "a write at offset 6 of inout"},
        {0, 8, 0, -3, 0, "a write at offset -3 of inout"},
        {1, 8, 0, 100, 0, "a write at offset 100 of inout"},
        {0, 8, 0, 2, 1, "a write to an `in` buffer, at offset 2"},
    };
    g_auto(Trial) trial;
    must_prepare(&trial, copy_one_byte, "in inout i8 i8 i1", "ptr");
    for (size_t r = 0; r < G_N_ELEMENTS(rows); r++) {
        enum { INPUT = 5 };
        memset(trial.outcome.endings, ENDED_NORMALLY, CAPACITY);
        trial.outcome.endings[1] = ENDED_NOT_RUN;
        trial.batch.variant = rows[r].variant;
        trial.batch.buffers[1].sizes[INPUT] = rows[r].size;
        trial.batch.words[INPUT] = rows[r].from;
        trial.batch.words[CAPACITY + INPUT] = rows[r].to;
        trial.batch.words[2 * CAPACITY + INPUT] = rows[r].back;
        run(&trial);
        g_assert_cmpint(trial.outcome.endings[INPUT], ==, rows[r].why ? ENDED_MEMORY : ENDED_NORMALLY);
        if (rows[r].why) {
            assert_contains(trial.outcome.why[INPUT], rows[r].why);
            continue;
        }
        g_assert_cmpmem(trial.outcome.buffers[1] + INPUT * STRIDE, 8, "\5\0\0\0\0\0\0\6", 8);
        g_assert_cmphex(trial.outcome.words[INPUT], ==, buffer_pointer(1) + 7);
    }
}

static void test_buffers_grow(void) {
    enum { BYTES = 40 << 20 };
    g_auto(Trial) trial;
    must_prepare(
        &trial,
        "define void @f(ptr %p, i64 %n) {\n call void @llvm.memset.p0.i64(ptr %p, i8 9, i64 %n, i1 0)\n"
        " ret void\n}",
        "inout i64", "");
    run_cleanly(&trial);
    g_autofree uint8_t *before = g_malloc0(BYTES + 8), *after = g_malloc0(BYTES + 8);
    trial.batch.count = 1;
    trial.batch.buffers[0].bytes = before;
    trial.batch.buffers[0].sizes[0] = BYTES;
    trial.batch.words[0] = BYTES - 1;
    trial.outcome.buffers[0] = after;
    run_cleanly(&trial);
    memset(before, 9, BYTES - 1);
    g_assert_cmpmem(after, BYTES, before, BYTES);
}

static void test_globals_as_buffers(void) {
    static const struct {
        const char *source;
        uint8_t afterwards;
    } rows[] = {
        {"@g = global i64 77\n" F("{" COUNT_IN("@g")), 103},
        {"@g = external global [0 x i64]\n" F("{" COUNT_IN("@g")), 103},
        {"@g = private constant i64 77\n" F("{" COUNT_IN("@g")), 103},
        {F("{ %r = add i64 %x, 3"), 3},
    };
    for (size_t r = 0; r < G_N_ELEMENTS(rows); r++) {
        g_auto(Trial) trial;
        must_prepare(&trial, rows[r].source, "i64 @g", "i64");
        trial.batch.words[3] = 100;
        run_cleanly(&trial);
        g_assert_cmpuint(trial.outcome.words[3], ==, 103);
        g_assert_cmpuint(trial.outcome.buffers[0][3 * STRIDE], ==, rows[r].afterwards);
    }
}

static void test_structs_in_memory(void) {
    g_auto(Trial) trial;
    must_prepare(
        &trial,
        "define void @f(ptr sret(i64) %out, ptr byval(i64) %in) {\n %v = load i64, ptr %in\n"
        " store volatile i64 -1, ptr %in\n %w = shl i64 %v, 1\n store i64 %w, ptr %out\n ret void\n}",
        "inout in", "");
    double nanoseconds[CAPACITY];
    memset(nanoseconds, 0xff, sizeof nanoseconds);
    trial.run.nanoseconds = nanoseconds;
    run_cleanly(&trial);
    for (int i = 0; i < CAPACITY; i++) {
        g_assert_cmpuint(trial.outcome.buffers[0][i * STRIDE], ==, 2 * i);
        g_assert_cmpfloat(nanoseconds[i], >=, 0);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/native/shapes", test_every_shape_passes_through);
    g_test_add_func("/native/linking", test_linking);
    g_test_add_func("/native/refusals", test_refusals);
    g_test_add_func("/native/damaged-objects", test_damaged_objects);
    g_test_add_func("/native/faults", test_faults);
    g_test_add_func("/native/buffers", test_buffers);
    g_test_add_func("/native/buffers-grow", test_buffers_grow);
    g_test_add_func("/native/globals-as-buffers", test_globals_as_buffers);
    g_test_add_func("/native/structs-in-memory", test_structs_in_memory);
    return g_test_run();
}
