/* One request on one target: front end, stages, checks, result. */
#include "worker/job.h"

#include "common/json.h"
#include "worker/check/check.h"
#include "worker/check/launch.h"
#include "worker/check/question.h"
#include "worker/check/reach.h"
#include "worker/check/report.h"
#include "worker/ir.h"
#include "worker/reduce/candidate.h"
#include "worker/reduce/restate.h"
#include "worker/reuse.h"

struct compilation {
    struct check check;
    const struct target *target;
    struct subject subject;
    struct compiled code;
    bool is_reused; /* an earlier job compiled it */
    /* Why the machine code cannot be run, which is the verdict if the IR stages find no fault. */
    struct problem no_machine_code;
    cJSON *unchecked;
};

static struct object module_text(const struct job *job, LLVMValueRef function) {
    char *text = arena_adopt(job->arena, LLVMPrintModuleToString(LLVMGetGlobalParent(function)),
                             (GDestroyNotify)LLVMDisposeMessage);
    return (struct object){.bytes = text, .length = strlen(text)};
}

static bool send_object(const struct job *job, const char *name, struct object object,
                        struct problem *problem) {
    return job_send_artifact(job, name, object.bytes, object.length, problem);
}

static bool gives_poison(const cJSON *value) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, value)
        if (gives_poison(item))
            return true;
    return g_strcmp0(cJSON_GetStringValue(value), "poison") == 0;
}

static struct oracle *open_oracle(const struct compilation *c, LLVMValueRef function, enum role role,
                                  struct problem *problem) {
    const struct job *job = c->check.job;
    struct oracle_subject subject = {function,
                                     c->target->data,
                                     &c->check.stages.interface->signature,
                                     job->limits,
                                     role,
                                     job->request->poison_inputs,
                                     launch_wave_size(c->target),
                                     function == c->code.optimized};
    for (int i = 0; i < job->request->case_count; i++)
        subject.poison_inputs |= gives_poison(job->request->cases[i].args);
    struct oracle *oracle = oracle_new(&subject, problem);
    return oracle ? arena_adopt(job->arena, oracle, (GDestroyNotify)oracle_free) : NULL;
}

/* A stage that the oracle cannot evaluate is left unchecked; the machine code still answers for it.
 * So is one that outgrew a limit that the submitted kernel kept. */
static bool add_stage(struct compilation *c, enum stage stage, LLVMValueRef function,
                      struct problem *problem) {
    struct stages *stages = &c->check.stages;
    if ((stages->oracles[stage] = open_oracle(c, function, ROLE_LATER, problem)))
        return true;
    if (stage == STAGE_KERNEL && problem->verdict != VERDICT_UNSUPPORTED)
        return false;
    if (!stages->any_unchecked)
        c->unchecked = cJSON_AddArrayToObject(c->check.result, "unchecked");
    stages->any_unchecked = true;
    cJSON_AddItemToArray(c->unchecked, cJSON_CreateString(stage_names[stage]));
    g_autofree char *why = g_utf8_make_valid(problem->message, -1);
    cJSON_AddStringToObject(json_member(c->check.result, "info"),
                            arena_printf(c->check.job->arena, "%s_unchecked_because", stage_names[stage]),
                            why);
    return true;
}

static void add_hash(cJSON *info, const char *name, const void *bytes, size_t length) {
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, length);
    cJSON_AddStringToObject(info, name, hash);
}

/* Two objects with the same interface hash can be called on the same inputs. */
static void add_hashes(const struct compilation *c, struct object object) {
    const struct signature *signature = &c->check.stages.interface->signature;
    cJSON *info = json_member(c->check.result, "info");
    char *type = LLVMPrintTypeToString(LLVMGlobalGetValueType(c->subject.kernel));
    g_autoptr(GString) text = g_string_new(type);
    LLVMDisposeMessage(type);
    g_string_append_printf(text, " %u %u %s", signature->inputs.words, signature->returns.words,
                           c->target->cpu);
    for (const struct buffer *buffer = signature->buffers;
         buffer < signature->buffers + signature->buffer_count; buffer++)
        g_string_append_printf(text, " %s %u %u", buffer->symbol ? buffer->symbol : "", buffer->element.bits,
                               buffer->access);
    add_hash(info, "code_hash", object.bytes, object.length);
    add_hash(info, "interface_hash", text->str, text->len);
}

/* True also if there is no machine code, since the IR stages can still be checked. */
static bool build_machine_code(struct compilation *c, struct problem *problem) {
    const struct signature *signature = &c->check.stages.interface->signature;
    const struct job *job = c->check.job;
    struct compiled *code = &c->code;
    if (job_terms(job).purpose == PURPOSE_TRY_PASSES)
        return !problem_set(&c->no_machine_code, VERDICT_INCONCLUSIVE, "no machine code was asked for");
    if (job_terms(job).candidate)
        candidate_send_modules(c->target, code->optimized, signature);
    if (job_terms(job).purpose != PURPOSE_TRY_OBJECT) {
        if (!c->is_reused &&
            !target_emit_assembly(c->target, code->optimized, &code->assembly, &c->no_machine_code))
            return true;
        if (!send_object(job, "kernel.s", code->assembly, problem))
            return false;
    }
    if (!c->is_reused &&
        !target_emit_object(c->target, code->optimized, signature, &code->object, &c->no_machine_code))
        return true;
    if (!send_object(job, "kernel.o", code->object, problem))
        return false;
    job_end_compiling(job, !c->is_reused);
    add_hashes(c, code->object);
    if (c->target->family->add_resources)
        c->target->family->add_resources(c->target, code->object, json_member(c->check.result, "info"));
    c->check.stages.executable = executable_load(c->target, code->object, signature, &c->no_machine_code);
    return true;
}

static bool optimize_kernel(struct compilation *c, struct object lowered, struct problem *problem) {
    const struct job *job = c->check.job;
    c->is_reused =
        reuse_take(c->target, c->subject.kernel, lowered, &c->check.stages.interface->signature, &c->code);
    if (c->is_reused) {
        cJSON_AddTrueToObject(c->subject.info, "precompiled");
    } else {
        check_rehearse_passes(&c->check, c->subject.kernel);
        if (!(c->code.optimized =
                  target_optimize_copy(c->target, c->subject.kernel, job->request->passes, problem)))
            return false;
        c->code.optimized_text = module_text(job, c->code.optimized);
    }
    return send_object(job, "optimized.ll", c->code.optimized_text, problem);
}

static struct interface *build_subject(struct compilation *c, struct problem *problem) {
    const struct job *job = c->check.job;
    if (!(c->check.stages.target = c->target = target_open(job, problem)))
        return NULL;
    cJSON_AddStringToObject(c->check.result, "executor", c->target->executor);
    c->subject.info = json_member(c->check.result, "info");
    if (!front_build(c->target, &c->subject, problem))
        return NULL;
    if (job_terms(job).candidate) {
        candidate_fit(job->arena, job_terms(job).candidate, c->subject.kernel);
        candidate_send_facts(c->target, c->subject.kernel);
    }
    return interface_build(c->target, &c->subject, problem);
}

static bool build_stages(struct compilation *c, struct problem *problem) {
    const struct job *job = c->check.job;
    struct stages *stages = &c->check.stages;
    if (!(stages->interface = build_subject(c, problem)))
        return false;
    struct object lowered = module_text(job, c->subject.kernel);
    if (!send_object(job, "lowered.ll", lowered, problem) ||
        !(stages->reference = open_oracle(c, c->subject.reference, ROLE_REFERENCE, problem)))
        return false;
    stages->separate_reference = c->subject.separate_reference;
    if (stages->separate_reference && !add_stage(c, STAGE_KERNEL, c->subject.submitted, problem))
        return false;
    if (c->subject.kernel != c->subject.submitted &&
        !add_stage(c, STAGE_LOWERING, c->subject.kernel, problem))
        return false;
    return optimize_kernel(c, lowered, problem) &&
           (!*job->request->passes || add_stage(c, STAGE_OPTIMIZER, c->code.optimized, problem)) &&
           build_machine_code(c, problem);
}

static struct generator *make_generator(const struct compilation *c) {
    const struct job *job = c->check.job;
    struct reach *reach = reach_new(job->arena);
    reach_add(reach, c->subject.reference);
    reach_add(reach, c->subject.kernel);
    /* The optimiser often solves for the input that a comparison wants. */
    reach_add(reach, c->code.optimized);
    return generator_new(c->check.stages.interface, drawing_new(job->arena, job->seed, reach->numbers),
                         job->request->poison_inputs);
}

/* The reference goes through the same passes, unless it is the very function that is timed. */
static struct executable *compile_reference(const struct compilation *c) {
    const struct signature *signature = &c->check.stages.interface->signature;
    const struct target *target = c->target;
    struct problem problem;
    struct object object;
    LLVMValueRef function = front_timed_reference(&c->subject, &target, &problem);
    if (function && function != c->subject.kernel)
        function = target_optimize_copy(target, function, c->check.job->request->passes, &problem);
    return function && target_emit_object(target, function, signature, &object, &problem)
               ? executable_load(target, object, signature, &problem)
               : NULL;
}

static void add_bound(const struct check *check) {
    static const char *const sources[] = {"fused or unfused products", "regrouping", "library functions",
                                          "approximations", "flushed subnormals"};
    const struct tolerance *tolerance = &check->job->request->tolerance;
    unsigned freedoms = oracle_facts(check->stages.reference)->freedoms;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (freedoms >> i & 1)
            g_string_append_printf(text, "%s %s", text->len ? "," : "the reference's own error bound, for",
                                   sources[i]);
    if (tolerance->given)
        g_string_append_printf(text, "%s%g ulp + %g + %g times the expected size", text->len ? "; plus " : "",
                               tolerance->ulp, tolerance->abs, tolerance->rel);
    cJSON_AddStringToObject(check->result, "bound", text->len ? text->str : "exact");
}

static void add_tally(const struct check *check) {
    const struct tally *tally = &check->tally;
    cJSON *trials = cJSON_AddObjectToObject(check->result, "trials");
    cJSON_AddNumberToObject(trials, "run", (double)tally->run);
    cJSON_AddNumberToObject(trials, "compared", (double)tally->compared);
    cJSON_AddNumberToObject(trials, "undefined", (double)tally->undefined);
    cJSON_AddNumberToObject(trials, "in_doubt", (double)tally->in_doubt);
    cJSON_AddNumberToObject(json_member(check->result, "info"), "reference_instructions",
                            (double)tally->instructions);
}

static bool run_timing(struct compilation *c) {
    struct check *check = &c->check;
    double spent[SPENT_COUNT];
    int64_t since = g_get_monotonic_time();
    memcpy(spent, check->stages.spent_ms, sizeof spent);
    /* A reference that LLVM cannot compile is no reason to doubt the kernel. */
    check_report_spent(check);
    cJSON *info = json_member(check->result, "info");
    cJSON_AddStringToObject(info, "not_timed_because",
                            "the job crashed or met a limit while preparing for it");
    job_keep_result(check->job, check->result);
    cJSON_DeleteItemFromObjectCaseSensitive(info, "not_timed_because");
    bool passed = check_timing(check, compile_reference(c));
    memcpy(check->stages.spent_ms, spent, sizeof spent);
    stages_spend(&check->stages, SPENT_TIMING, &since);
    return passed;
}

/* The other kinds' code is Assay's own, over sizes and contents that the solver knows nothing about. */
static bool is_users_ir(const struct request *request) {
    return strcmp(request->kernel.kind, "llvm") == 0 &&
           (!request->reference || strcmp(request->reference->kind, "llvm") == 0);
}

/* Once every input has been tried, only a choice that was never made can hide a fault. */
static bool wants_solver(const struct check *check, enum verdict verdict) {
    bool exhaustive = g_strcmp0(json_member_text(check->result, "evidence"), "exhaustive") == 0;
    return verdict >= VERDICT_INCONCLUSIVE && check->job->request->prove_seconds > 0 &&
           is_users_ir(check->job->request) &&
           (!exhaustive || stages_choose_bits(&check->stages) || question_judges_choices(check));
}

static void run_checks(struct compilation *c) {
    struct check *check = &c->check;
    struct stages *stages = &check->stages;
    check->generator = make_generator(c);
    add_bound(check);
    bool passed = check_cases(check) && check_trials(check);
    add_tally(check);
    enum verdict verdict = VERDICT_PASS;
    verdict_from_name(json_member_text(check->result, "verdict"), &verdict);
    if (verdict >= VERDICT_INCONCLUSIVE && is_users_ir(check->job->request))
        check_report_coverage(check, 0);
    if (!stages->executable) {
        if (verdict > VERDICT_FAIL)
            check_give_up(check, &c->no_machine_code);
        return;
    }
    if (c->target->family->add_info)
        c->target->family->add_info(stages->executable->code, json_member(check->result, "info"));
    if (passed && check->job->request->timing && strcmp(c->target->executor, "emulator") != 0 &&
        !run_timing(c))
        return;
    if (wants_solver(check, verdict))
        check_proof(check);
}

static void restate(struct compilation *c) {
    struct problem problem;
    struct interface *interface = build_subject(c, &problem);
    cJSON *request = interface ? restate_request(c->target, interface, &problem) : NULL;
    if (request)
        cJSON_AddItemToObject(c->check.result, "request", request);
    report_verdict(c->check.result, request ? VERDICT_PASS : problem.verdict,
                   request ? NULL : problem.message);
}

cJSON *job_run(const struct job *job) {
    g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);
    struct compilation c = {
        .check = {job, .stages = {.step_limit = job->limits->steps, .limit = {VERDICT_PASS, ""}},
                  .tally = {.distinct = distinct}, .result = cJSON_CreateObject()}};
    struct problem problem;
    int64_t since = g_get_monotonic_time();
    cJSON_AddStringToObject(c.check.result, "target", job->target);
    cJSON_AddObjectToObject(c.check.result, "info");
    if (job_terms(job).purpose == PURPOSE_RESTATE) {
        restate(&c);
        return c.check.result;
    }
    bool built = build_stages(&c, &problem);
    job_end_compiling(job, false);
    stages_spend(&c.check.stages, SPENT_COMPILE, &since);
    if (built)
        run_checks(&c);
    else
        check_give_up(&c.check, &problem);
    if (!built && problem.verdict == VERDICT_FAIL) {
        const struct refutation *refutation = &c.subject.refutation;
        cJSON_AddStringToObject(c.check.result, "stage",
                                stage_names[refutation->found ? STAGE_KERNEL : STAGE_OPTIMIZER]);
        cJSON_AddStringToObject(c.check.result, "reason",
                                reason_names[refutation->found ? refutation->reason : REASON_COMPILER_CRASH]);
        if (refutation->counterexample)
            cJSON_AddItemToObject(c.check.result, "counterexample", refutation->counterexample);
    }
    if (c.check.smallest &&
        g_strcmp0(json_member_text(c.check.result, "stage"), stage_names[STAGE_OPTIMIZER]) == 0)
        check_blame_pass(&c.check, c.subject.kernel);
    check_report_spent(&c.check);
    g_free(c.check.tally.first_skipped);
    return c.check.result;
}
