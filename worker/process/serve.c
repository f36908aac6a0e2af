#include "worker/process/serve.h"

#include "worker/front/front.h"
#include "worker/oracle/smt/symbol.h"
#include "worker/target/amdgpu/emulator/emulator.h"

#include <llvm-c/Core.h>
#include <poll.h>
#include <string.h>

static const char rehearsed_source[] = "define i32 @f(i32 %a, i32 %b) {\n"
                                       "  %both = and i32 %a, %b\n"
                                       "  %one = xor i32 %a, %b\n"
                                       "  %half = lshr i32 %one, 1\n"
                                       "  %mean = add i32 %both, %half\n"
                                       "  %less = icmp ult i32 %a, %b\n"
                                       "  %r = select i1 %less, i32 %mean, i32 7\n"
                                       "  ret i32 %r\n"
                                       "}\n";

static bool is_quiet(int fd) {
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 0;
}

/* Stops early, with false, when there is something to read from `interruption`. */
static bool rehearse(const char *name, int interruption, struct problem *problem) {
    struct leaf leaves[] = {{{SCALAR_INT, 32}, 0}, {{SCALAR_INT, 32}, 1}};
    struct parameter parameters[] = {{"a", -1, 0, 1}, {"b", -1, 1, 1}};
    struct signature signature = {
        .parameters = parameters, .parameter_count = 2, .inputs = {leaves, 2, 2}, .returns = {leaves, 1, 1}};
    struct request request = {.kernel = {.kind = "llvm", .source = rehearsed_source},
                              .passes = "default<O3>"};
    struct job job = {.arena = arena_new(), .request = &request, .limits = &default_limits, .target = name};
    struct subject subject = {0};
    struct object object;
    const struct target *target = NULL;
    bool done = is_quiet(interruption) && (target = target_open(&job, problem)) &&
                front_build(target, &subject, problem) && is_quiet(interruption) &&
                target_optimize(target, LLVMGetGlobalParent(subject.kernel), request.passes, problem) &&
                is_quiet(interruption) &&
                target_emit_object(target, subject.kernel, &signature, &object, problem) &&
                is_quiet(interruption) && target_emit_assembly(target, subject.kernel, &object, problem);
    arena_free(job.arena);
    return done;
}

bool serve_warm_up(struct problem *problem) {
    /* These build tables that every job would otherwise build again: Z3's, the back ends' and the emulator's.
     */
    smt_context();
    smt_solve(s_with(P_ULT, s_with(P_MUL, s_variable(8, "warm"), 3), 7), 0, NULL);
    return rehearse("cpu", -1, problem) && rehearse("amdgpu:gfx942", -1, problem) &&
           rehearse("amdgpu:gfx1100", -1, problem) && emulator_knows("s_endpgm");
}

bool serve_job(struct job_link *link) {
    /* A forked process takes a page fault for each page of LLVM that it touches: better while it waits. */
    struct problem problem;
    rehearse("cpu", link->supervisor, &problem);

    struct frame frame;
    struct link_order order;
    if (!frame_read(link->supervisor, UINT32_MAX, &frame) || frame.length < sizeof order)
        return false;
    memcpy(&order, frame.payload, sizeof order);
    struct job job = {
        .arena = arena_new(), .limits = &order.job.limits, .seed = order.job.seed, .link = link};
    struct refusal refusal;
    struct request *request = request_read(job.arena, frame.payload + sizeof order,
                                           frame.length - sizeof order, job.limits, &refusal);
    if (!request)
        return false;
    job.request = request;
    link->terms = (struct job_terms){order.purpose, order.purpose >= PURPOSE_TRY_PASSES ? request : NULL,
                                     order.has_earlier_code};
    job.target = job.request->targets[order.target];
    /* It waits to be killed: taking down its memory now would hold up the answer. */
    return link_send_result(&job, job_run(&job)) &&
           poll(&(struct pollfd){link->supervisor, POLLIN, 0}, 1, -1) > 0;
}
