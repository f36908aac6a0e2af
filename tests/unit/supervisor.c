/* The supervisor and the confinement, around a job_run that misbehaves as its request's name says. */
#include "worker/process/supervisor.h"
#include "tests/unit/rig.h"
#include "worker/process/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static int server_end;
static char *own_file;

static cJSON *result_of(const struct job *job, enum verdict verdict, const char *message) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "target", job->target);
    cJSON_AddStringToObject(result, "verdict", verdict_names[verdict]);
    cJSON_AddStringToObject(result, "message", message);
    return result;
}

static cJSON *compile(const struct job *job) {
    struct problem problem = {VERDICT_PASS, "compiled"};
    struct subject subject = {0};
    struct object text;
    const struct target *target = target_open(job, &problem);
    if (target && front_build(target, &subject, &problem) &&
        target_emit_assembly(target, subject.kernel, &text, &problem))
        job_send_artifact(job, "kernel.s", text.bytes, text.length, &problem);
    return result_of(job, problem.verdict, problem.message);
}

static bool denied(long returned) {
    return returned < 0 && errno == EPERM;
}

/* A job has its link, its log twice, and its runner's socket and memory. */
static cJSON *try_the_doors(const struct job *job) {
    int open_descriptors = 0;
    for (int fd = 0; fd < 64; fd++) {
        struct pollfd probe = {fd, 0, 0};
        open_descriptors += poll(&probe, 1, 0) >= 0 && !(probe.revents & POLLNVAL);
    }
    bool shut = denied(open(own_file, O_RDONLY)) && denied(unlink(own_file)) &&
                denied(socket(AF_INET, SOCK_STREAM, 0)) && denied(syscall(SYS_fork)) &&
                denied(kill(getpid(), 0)) && denied(execl(own_file, own_file, NULL)) &&
                denied((long)mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    return result_of(job, VERDICT_PASS,
                     arena_printf(job->arena, "%s, %d open", shut ? "shut" : "ajar", open_descriptors));
}

static int recurse(volatile int depth) {
    return depth < 0 ? 0 : recurse(depth + 1) * depth + depth;
}

static void misbehave(const char *deed, const char *words) {
    if (!strcmp(deed, "abort")) {
        g_printerr("%s\n", words);
        abort();
    }
    if (!strcmp(deed, "trap"))
        __builtin_trap();
    if (!strcmp(deed, "recurse"))
        g_printerr("%d", recurse(0));
    for (int i = 0; !strcmp(deed, "grow") && i < 200; i++)
        explicit_bzero(g_malloc(1 << 20), 1 << 20);
    if (!strcmp(deed, "gulp"))
        explicit_bzero(g_malloc(1ULL << 36), 1);
    poll(NULL, 0, -1);
}

/* The name is "compile", "doors" or "PHASE DEED [keep]"; the source is what an abort says first. */
cJSON *job_run(const struct job *job) {
    g_auto(GStrv) words = g_strsplit(job->request->name, " ", -1);
    if (!words[1])
        return strcmp(words[0], "doors") ? compile(job) : try_the_doors(job);
    if (words[2])
        job_keep_result(job, result_of(job, VERDICT_FAIL, "kept \xff"));
    job_enter_phase(job, words[0][0] - '0');
    misbehave(words[1], job->request->kernel.source);
    return NULL;
}

static void submit(const char *name, const char *source, const char *targets, const struct limits *limits) {
    g_autofree char *escaped = g_strescape(source, NULL);
    g_autofree char *text = g_strdup_printf(
        "{\"name\": \"%s\", \"kernel\": {\"kind\": \"llvm\", \"source\": \"%s\"}, \"targets\": [%s]}", name,
        escaped, targets);
    struct job_order order = {1, *limits};
    g_assert_true(frame_write(server_end, FRAME_JOB, &order, sizeof order, text, strlen(text)));
}

/* All that comes before DONE: a line for each result, and for each artifact's target and name. */
static char *transcript(void) {
    GString *text = g_string_new(NULL);
    for (enum frame_type type = 0; type != FRAME_DONE;) {
        struct frame frame;
        g_assert_true(frame_read(server_end, 1 << 20, &frame));
        type = frame.type;
        if (type == FRAME_ARTIFACT)
            g_string_append_printf(text, "%s/%s\n", frame.payload, frame.payload + strlen(frame.payload) + 1);
        else if (type == FRAME_RESULT)
            g_string_append_printf(text, "%s\n", frame.payload);
        g_free(frame.payload);
    }
    g_assert_true(g_utf8_validate(text->str, -1, NULL));
    g_strdelimit(text->str, "\"", '\'');
    return g_string_free(text, FALSE);
}

static void expect(const char *name, const char *source, const struct limits *limits, const char *part) {
    submit(name, source, "\"cpu\"", limits);
    g_autofree char *text = transcript();
    assert_contains(text, part);
}

static const char empty_kernel[] = "define void @f() {\n ret void\n}\n";

static void test_targets_in_order(void) {
    submit("compile", empty_kernel, "\"cpu:x86-64\", \"cpu\"", &default_limits);
    g_autofree char *text = transcript();
    g_assert_cmpstr(text, ==,
                    "cpu:x86-64/kernel.s\n{'target':'cpu:x86-64','verdict':'pass','message':'compiled'}\n"
                    "cpu/kernel.s\n{'target':'cpu','verdict':'pass','message':'compiled'}\n");
}

static void test_deaths(void) {
    static const struct {
        const char *name, *source, *result;
    } rows[] = {
        {"0 trap", "x", "'invalid','message':'LLVM gave up reading the IR: Illegal instruction'"},
        {"1 abort", "noise\nLLVM ERROR: broken",
         "'fail','stage':'optimizer','reason':'compiler_crash',"
         "'message':'LLVM crashed while optimising: LLVM ERROR: broken'"},
        {"2 trap", "x", "'fail','stage':'codegen','reason':'compiler_crash'"},
        {"2 abort", "LLVM ERROR: Cannot select: t1", "'unsupported'"},
        {"3 abort", "LLVM ERROR: Cannot select: t1",
         "'error','message':'Assay crashed while checking (Aborted)"},
        {"0 recurse", "x", "'error','message':'over the stack limit"},
        {"1 gulp", "x", "'error','message':'over the limit compile_bytes"},
        {"2 trap keep", "x", "'fail','message':'kept \xef\xbf\xbd'"},
        {"compile",
         "define i32 @f(i32 %x) {\n %r = call i32 @llvm.amdgcn.mbcnt.lo(i32 %x, i32 0)\n ret i32 %r\n}",
         "'unsupported','message':'LLVM cannot compile this"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        expect(rows[i].name, rows[i].source, &default_limits, rows[i].result);
}

static void test_limits(void) {
    struct limits limits = default_limits;
    limits.compile_bytes = 64 << 20;
    expect("1 grow", "x", &limits, "over the limit compile_bytes (67108864) while optimising");
    limits.compile_seconds = 1;
    expect("2 wait", "x", &limits, "over the limit compile_seconds (1) while generating code");
    limits.artifact_bytes = 10;
    expect("compile", empty_kernel, &limits, "over the limit artifact_bytes (10)");
    limits.job_seconds = 1;
    submit("3 grow", "x", "\"cpu\", \"cpu:x86-64\"", &limits);
    g_autofree char *text = transcript();
    assert_contains(text, "'cpu','verdict':'error','message':'over the limit job_seconds (1)");
    assert_contains(text, "'cpu:x86-64','verdict':'error','message':'over the limit job_seconds (1)");
}

static void test_cancel(void) {
    submit("3 wait", "x", "\"cpu\", \"cpu:x86-64\"", &default_limits);
    for (int i = 0; i < 2; i++)
        g_assert_true(frame_write(server_end, FRAME_CANCEL, NULL, 0, NULL, 0));
    g_autofree char *text = transcript();
    g_assert_cmpstr(text, ==, "");
    expect("compile", empty_kernel, &default_limits, "'pass'");
}

static void test_confinement(void) {
    expect("doors", "x", &default_limits, "shut, 5 open");
    g_autofree char *source =
        g_strdup_printf("module asm \".incbin \\22%s\\22\"\n%s", own_file, empty_kernel);
    expect("compile", source, &default_limits, "'unsupported','message':'assembly cannot read files here");
}

static _Noreturn void be_worker(int socket) {
    struct problem problem;
    g_autofree char *runner = program_path("..", "assay-runner");
    close(server_end);
    bool served = serve_warm_up(&problem) && crews_start(runner, serve_job) && supervise(socket);
    crews_stop();
    _exit(served ? EXIT_SUCCESS : EXIT_FAILURE);
}

int main(int argc, char **argv) {
    int pair[2], status = -1;
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), ==, 0);
    server_end = pair[0];
    close(g_file_open_tmp(NULL, &own_file, NULL));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t worker = fork();
    if (worker == 0)
        be_worker(pair[1]);
    close(pair[1]);

    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/supervisor/targets-in-order", test_targets_in_order);
    g_test_add_func("/supervisor/deaths", test_deaths);
    g_test_add_func("/supervisor/limits", test_limits);
    g_test_add_func("/supervisor/cancel", test_cancel);
    g_test_add_func("/supervisor/confinement", test_confinement);
    int failed = g_test_run();

    /* When the socket closes in mid-job, the worker ends and leaves no process behind. */
    submit("3 wait", "x", "\"cpu\"", &default_limits);
    close(server_end);
    g_assert_cmpint(waitpid(worker, &status, 0), ==, worker);
    g_assert_cmpint(status, ==, 0);
    g_assert_cmpint(waitpid(-1, NULL, WNOHANG), ==, -1);
    g_assert_cmpint(unlink(own_file), ==, 0);
    return failed;
}
