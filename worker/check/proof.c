/* After sampling, the solver: first for inputs that take the branches which none took, then for a fault.
 *
 * Z3 cannot be interrupted in a process without threads. So each step first leaves the result as it would
 * stand if the step never ended, and the supervisor answers with that when the budget runs out. */
#include "common/json.h"
#include "worker/check/question.h"
#include "worker/check/report.h"
#include "worker/oracle/smt/size.h"
#include "worker/oracle/smt/sweep.h"

enum { MOST_LISTED = 20, MOST_STEERED = 16, STEERING_EFFORT = 150000, STEERING_SHARE = 3, FEW_GATES = 3000 };

/* Z3 does not get to the end of a circuit that has more, let alone solve it. */
#define GATES_PER_SECOND 150000

struct prover {
    struct check *check;
    struct question question;
    int64_t deadline;
    int steered;
    bool refines[STAGE_CODEGEN]; /* shown so far */
};

static bool is_hopeless(const struct prover *p, struct symbol question) {
    return (double)smt_gates(question) > GATES_PER_SECOND * p->check->job->request->prove_seconds;
}

static const struct oracle *oracle_at(const struct stages *stages, int index) {
    return index == REFERENCE_ITSELF ? stages->reference : stages->oracles[index];
}

void check_report_coverage(struct check *check, int steered) {
    const struct stages *stages = &check->stages;
    const struct oracle *oracle =
        stages->separate_reference ? stages->oracles[STAGE_KERNEL] : stages->reference;
    const GPtrArray *decisions = oracle ? oracle_program(oracle)->decisions : NULL;
    if (!decisions || !decisions->len)
        return;
    cJSON *coverage = cJSON_CreateObject(), *never = cJSON_CreateArray();
    int ways = 0, taken = 0;
    for (guint i = 0; i < decisions->len; i++) {
        const struct decision *decision = decisions->pdata[i];
        for (int way = 0; way < 2; way++) {
            if (!decision->names[way])
                continue;
            taken += decision->taken[way];
            if (++ways - taken > MOST_LISTED || decision->taken[way])
                continue;
            g_autofree char *text = report_at(decision->names[way], decision->source);
            g_autofree char *valid = g_utf8_make_valid(text, -1);
            cJSON_AddItemToArray(never, cJSON_CreateString(valid));
        }
    }
    cJSON_AddNumberToObject(coverage, "ways", ways);
    cJSON_AddNumberToObject(coverage, "taken", taken);
    cJSON_AddNumberToObject(coverage, "steered_inputs", steered);
    cJSON_AddItemToObject(coverage, "never_taken", never);
    json_set(check->result, "coverage", coverage);
}

static void say(const struct prover *p, const char *outcome) {
    json_set(p->check->result, "proof", cJSON_CreateString(outcome));
    check_report_coverage(p->check, p->steered);
}

static void say_not_proved(const struct prover *p, const char *why) {
    say(p, arena_printf(p->check->job->arena, "not proved: %s", why));
}

static void say_proved(const struct prover *p) {
    /* Every input on the machine code too is the stronger evidence. */
    if (g_strcmp0(json_member_text(p->check->result, "evidence"), "exhaustive") != 0) {
        report_verdict(p->check->result, VERDICT_PASS, NULL);
        cJSON_AddStringToObject(p->check->result, "evidence", "proved");
    }
    const struct signature *signature = &p->check->stages.interface->signature;
    bool could_overlap = p->check->stages.interface->has_pointers && signature->buffer_count > 1;
    say(p,
        arena_printf(
            p->check->job->arena,
            "every IR stage refines the reference for all inputs%s; the machine code was tested, not proved",
            could_overlap ? " whose buffers do not overlap" : ""));
}

/* A kernel that is its own reference must also keep to its memory, which its being the same does not show. */
static bool needs_no_solver(const struct question *q) {
    const struct stages *stages = &q->check->stages;
    return q->all_same && q->check->proof_would_do && !stages->any_unchecked &&
           (stages->separate_reference || !q->programs[REFERENCE_ITSELF]->facts.accesses_memory);
}

static void say_decided(const struct check *check) {
    cJSON_DeleteItemFromObjectCaseSensitive(check->result, "timing");
    cJSON_DeleteItemFromObjectCaseSensitive(check->result, "coverage");
    json_set(check->result, "proof",
             cJSON_CreateString("not proved: the solver found an input that decides the verdict"));
}

static void resume_budget(const struct prover *p) {
    if (needs_no_solver(&p->question))
        say_proved(p);
    else
        say_not_proved(p, "the solver ran out of time");
    check_report_spent(p->check);
    job_keep_result(p->check->job, p->check->result);
    job_give_up_after(p->check->job, MAX(p->deadline - g_get_monotonic_time(), 1));
}

/* An input that is too long for the reference says nothing, but one that only a later stage cannot finish
 * may be its fault. */
static bool run_witness(struct check *check, const struct inputs *one) {
    struct stages *stages = &check->stages;
    uint64_t left_out = check->tally.left_out, step_limit = stages->step_limit;
    stages->limit.verdict = VERDICT_PASS;
    if (!check_batch(check, one, (struct examination){.ways = 4 * ORACLE_WAYS}))
        return false;
    stages->step_limit = step_limit;
    return stages->limit.verdict == VERDICT_PASS || check->tally.left_out > left_out ||
           check_give_up(check, &stages->limit);
}

/* Running the witness, and shrinking it if it fails, is not the solver's time. Meanwhile no verdict stands.
 */
static bool try_witness(struct prover *p, Z3_model witness, bool is_fault) {
    struct check *check = p->check;
    g_autoptr(inputs_t) one = inputs_new(check->stages.interface, 1);
    cJSON *timing = cJSON_DetachItemFromObjectCaseSensitive(check->result, "timing");
    struct problem problem;
    int64_t paused = g_get_monotonic_time();
    job_give_up_after(check->job, 0);
    job_keep_result(check->job, NULL);
    say_decided(check);
    bool right = question_read(&p->question, witness, one, &problem) ? run_witness(check, one)
                                                                     : check_give_up(check, &problem);
    if (right) {
        cJSON_AddItemToObject(check->result, "timing", g_steal_pointer(&timing));
        p->deadline += g_get_monotonic_time() - paused;
        resume_budget(p);
    }
    cJSON_Delete(timing);
    if (!right || !is_fault || !question_refutes_choices(&p->question, one))
        return right;
    say_decided(check);
    return false;
}

static bool has_untaken_way(const struct stages *stages) {
    for (int index = 0; index < STAGE_COUNT; index++) {
        const GPtrArray *decisions =
            oracle_at(stages, index) ? oracle_program(oracle_at(stages, index))->decisions : NULL;
        for (guint i = 0; decisions && i < 2 * decisions->len; i++)
            if (decision_is_untaken(decisions->pdata[i / 2], i % 2))
                return true;
    }
    return false;
}

/* Asks for an input that takes any of the ways that none has, until there is no such input. */
static bool steer(struct prover *p, int64_t until) {
    const struct question *q = &p->question;
    Z3_ast asked = NULL;
    while (p->steered < MOST_STEERED && g_get_monotonic_time() < until) {
        struct symbol wanted = s_number(0, 1);
        Z3_model witness = NULL;
        for (int index = 0; index < STAGE_COUNT; index++) {
            const GPtrArray *decisions =
                q->programs[index] ? oracle_program(oracle_at(&p->check->stages, index))->decisions : NULL;
            for (guint i = 0; decisions && i < 2 * MIN(decisions->len, q->programs[index]->decisions->len);
                 i++)
                if (decision_is_untaken(decisions->pdata[i / 2], i % 2))
                    wanted = s_or(wanted, q->behaviours[index].decisions[i / 2][i % 2]);
        }
        /* The same question again means that the last witness rested on an abstraction. */
        if (wanted.ast == asked || is_hopeless(p, s_and(q->defined, wanted)) ||
            smt_solve(s_and(q->defined, wanted), STEERING_EFFORT, &witness) != ANSWER_SOMETIMES)
            return true;
        asked = wanted.ast;
        p->steered++;
        if (!try_witness(p, witness, false))
            return false;
    }
    return true;
}

/* Why "no fault found" would fall short of "there is none"; or NULL. */
static const char *shortfall(const struct question *q) {
    if (!q->check->proof_would_do)
        return "the machine code has shown nothing";
    if (q->check->stages.any_unchecked)
        return "a stage is unchecked";
    if (q->sizes_fixed)
        return "the sizes of its buffers vary";
    for (int i = 0; i < STAGE_COUNT; i++) {
        if (q->programs[i] && q->programs[i]->facts.inspects_addresses)
            return "it looks at addresses";
        if (q->programs[i] && !s_is(q->behaviours[i].cut_off, 0))
            return "a loop does not unroll completely, or an alloca of variable size is used too far";
    }
    for (enum stage stage = 0; stage < STAGE_CODEGEN; stage++) {
        struct symbol open = question_open_bits(q, stage);
        Z3_model witness = NULL;
        if (!s_is(open, 0) && smt_solve(open, 0, &witness) != ANSWER_NEVER)
            return "the reference and a stage both leave bits of an output undef, perhaps not in the same "
                   "way";
    }
    return question_fits_oracle(q) ? NULL : "the solver's model of the reference disagrees with the oracle";
}

enum search { SEARCH_CLEAN, SEARCH_OPEN, SEARCH_ENDED };

/* An input that is wrong for two opposite choices of the reference's is likelier to be wrong for all. */
static enum answer ask(const struct prover *p, struct symbol fault, Z3_model *witness) {
    const GArray *choices = p->question.behaviours[REFERENCE_ITSELF].choices;
    enum answer answer = smt_solve(fault, 0, witness);
    if (answer == ANSWER_SOMETIMES && question_judges_choices(p->check))
        smt_solve(s_and(s_choose(fault, choices, 0), s_choose(fault, choices, ~UINT64_C(0))), 0, witness);
    return answer;
}

/* A question that is not small is swept. If it is still too large, it is asked in outline. */
static enum search search_stage(struct prover *p, struct symbol whole, const char **why) {
    Z3_model witness = NULL;
    struct symbol swept = smt_gates(whole) > FEW_GATES ? smt_sweep(whole) : whole;
    struct symbol fault = is_hopeless(p, swept) ? s_simplify(swept) : swept;
    bool outlined = is_hopeless(p, fault);
    fault = outlined ? s_simplify(smt_outline(whole)) : fault;
    enum answer answer = outlined && is_hopeless(p, fault) ? ANSWER_UNKNOWN : ask(p, fault, &witness);
    *why = outlined                   ? "it is too large for the time that `prove` allows"
           : answer == ANSWER_UNKNOWN ? "the solver gave up"
                                      : "the stages differ within what the reference or the tolerance "
                                        "allows, or in a function that the solver does not know";
    if (answer == ANSWER_SOMETIMES && !try_witness(p, witness, true))
        return SEARCH_ENDED;
    return answer == ANSWER_NEVER ? SEARCH_CLEAN : SEARCH_OPEN;
}

static enum search search_for_fault(struct prover *p, const char **why) {
    Z3_ast refuted = NULL;
    for (enum stage stage = 0; stage < STAGE_CODEGEN; stage++) {
        struct symbol fault = p->refines[stage] ? s_number(0, 1) : question_fault(&p->question, stage);
        enum search search = s_is(fault, 0) || (fault.ast && fault.ast == refuted)
                                 ? SEARCH_CLEAN
                                 : search_stage(p, fault, why);
        if (search != SEARCH_CLEAN)
            return search;
        p->refines[stage] = true;
        refuted = fault.ast ? fault.ast : refuted;
    }
    return SEARCH_CLEAN;
}

static bool sharpens(const struct question *q) {
    for (int i = 0; i < STAGE_COUNT; i++)
        if (q->programs[i] && q->behaviours[i].sharpens)
            return true;
    return false;
}

/* With each meaning of the reference's fmuladd, and then with floats bit by bit. */
static enum search search_again(struct prover *p, struct problem *problem, const char **why) {
    struct question *q = &p->question;
    enum search search = SEARCH_OPEN;
    for (enum fusing fusing = FUSING_NEVER; search == SEARCH_OPEN && fusing <= FUSING_COUNT; fusing++) {
        struct encoding encoding = {fusing == FUSING_COUNT, fusing % FUSING_COUNT};
        if (!(encoding.exact_floats ? sharpens(q) : q->behaviours[REFERENCE_ITSELF].may_fuse))
            continue;
        if (!question_encode(q, encoding, problem))
            break;
        search = search_for_fault(p, why);
    }
    return search;
}

static void solve(struct prover *p, int64_t budget) {
    struct question *q = &p->question;
    struct problem problem;
    const char *why = problem.message;
    enum search search = SEARCH_OPEN;
    resume_budget(p);
    bool encoded = question_make_inputs(q, &problem);
    if (encoded && q->sizes_fixed && !has_untaken_way(&p->check->stages)) {
        why = shortfall(q);
    } else if (encoded && question_encode(q, (struct encoding){0}, &problem)) {
        search = steer(p, g_get_monotonic_time() + budget / STEERING_SHARE) ? search_for_fault(p, &why)
                                                                            : SEARCH_ENDED;
        search = search == SEARCH_OPEN ? search_again(p, &problem, &why) : search;
    }
    if (search == SEARCH_ENDED)
        return;
    if (needs_no_solver(q) || (search == SEARCH_CLEAN && !(why = shortfall(q))))
        say_proved(p);
    else
        say_not_proved(p, why);
}

static void prove(struct prover *p, int64_t budget) {
    struct problem problem;
    if (!question_open(&p->question, p->check, &problem))
        say_not_proved(p, problem.message);
    else if (needs_no_solver(&p->question) && !has_untaken_way(&p->check->stages))
        say_proved(p);
    else
        solve(p, budget);
}

void check_proof(struct check *check) {
    int64_t budget = (int64_t)(check->job->request->prove_seconds * G_USEC_PER_SEC),
            since = g_get_monotonic_time();
    struct prover p = {check, .deadline = since + budget};
    prove(&p, budget);
    job_give_up_after(check->job, 0);
    stages_spend(&check->stages, SPENT_PROOF, &since);
}
