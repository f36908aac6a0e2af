#include "server/forge/steps.h"

#include "server/forge/plan.h"
#include "server/forge/status.h"
#include "server/log.h"
#include "server/manifest.h"
#include "server/queue/queue.h"

enum {
    LOCAL_RETRY_MILLISECONDS = 1000, /* for a full queue or disk */
    LONGEST_BACKOFF_SECONDS = 300,
    UNTIMED_LIMIT_SECONDS = 60, /* GitHub's advice for a rate limit that names no time */
    MOST_ATTEMPTS = 300,        /* about a day */
};

/* One step of one run, and the write that ends it. */
struct turn {
    struct write write;
    struct stepper *stepper;
    struct arena *arena;
    struct run run;
    const GPtrArray *requests; /* to store with the run */
    int64_t pause_until;
    int64_t ticket; /* of the request being submitted */
    GAsyncQueue *written;
    int status;
};

static void on_stored(void *context, int status) {
    struct turn *turn = context;
    turn->status = status;
    g_async_queue_push(turn->written, turn);
}

static void on_written(struct write *write, int status) {
    on_stored(write, status);
}

static bool await_write(struct turn *turn) {
    g_async_queue_pop(turn->written);
    return turn->status == SQLITE_OK;
}

static bool write_and_wait(struct turn *turn, void (*apply)(struct write *write, struct db *db)) {
    turn->write = (struct write){apply, on_written};
    store_write(turn->stepper->service->store, &turn->write);
    return await_write(turn);
}

static void apply_turn(struct write *write, struct db *db) {
    const struct turn *turn = (struct turn *)write;
    runs_update(db, &turn->run);
    for (guint i = 0; turn->requests && i < turn->requests->len; i++)
        runs_add_request(db, turn->run.seq, turn->requests->pdata[i]);
    if (turn->pause_until)
        runs_pause(db, turn->run.hook, turn->pause_until);
}

/* Each step returns the one that comes next. That is ignored if the client has a fault. */

static enum run_step end_early(struct turn *turn, enum run_state state, const char *why) {
    turn->run.state = state;
    turn->run.description = why;
    return STEP_REPORT;
}

static enum run_step open_commit(struct turn *turn) {
    struct run *run = &turn->run;
    if (plan_exists(turn->arena, turn->stepper->client, run)) {
        run->description = "Checking the kernels";
        return STEP_ANNOUNCE;
    }
    if (!turn->stepper->client->fault) {
        run->state = RUN_SKIPPED;
        run->description = run->base_branch ? "The base commit has no " MANIFEST_FILE : "No " MANIFEST_FILE;
    }
    return STEP_DONE;
}

static enum run_step post(struct turn *turn) {
    status_post(turn->stepper->client, turn->stepper->public_url, &turn->run);
    return turn->run.step + 1;
}

static enum run_step read_manifest(struct turn *turn) {
    g_autofree char *error = NULL;
    const GPtrArray *requests = plan_requests(turn->arena, turn->stepper->client, &turn->run, &error);
    if (turn->stepper->client->fault)
        return STEP_READ;
    if (!requests)
        return end_early(turn, RUN_FAILURE, arena_printf(turn->arena, MANIFEST_FILE ": %s", error));
    turn->requests = requests;
    return STEP_SUBMIT;
}

static enum run_step again_soon(struct turn *turn) {
    turn->run.due_at = now_in_milliseconds() + LOCAL_RETRY_MILLISECONDS;
    return turn->run.step;
}

static bool link_job(void *context, struct db *db, int64_t job_seq) {
    runs_set_job(db, ((struct turn *)context)->ticket, job_seq);
    return true;
}

/* STEP_JUDGE once the job is on disk. */
static enum run_step submit_request(struct turn *turn, struct arena *scratch, GBytes *bytes) {
    const struct service *service = turn->stepper->service;
    size_t length = 0;
    const char *text = g_bytes_get_data(bytes, &length);
    struct refusal refusal;
    const struct request *request = request_read(scratch, text, length, &service->limits, &refusal);
    if (!request)
        return end_early(turn, RUN_FAILURE,
                         arena_printf(turn->arena, "%s: %s", refusal.path, refusal.message));
    struct submission *submission =
        submission_new(arena_printf(scratch, "hook:%s", turn->run.hook), service->limits.token_jobs);
    submission_add(submission, request, bytes);
    return queue_submit(service->queue, submission, link_job, on_stored, turn) == ADMITTED &&
                   await_write(turn)
               ? STEP_JUDGE
               : again_soon(turn);
}

static enum run_step submit_requests(struct turn *turn) {
    struct store *store = turn->stepper->service->store;
    enum run_step next = STEP_JUDGE;
    while (next == STEP_JUDGE) {
        struct db *db = store_borrow(store);
        g_autoptr(GBytes) bytes = runs_next_request(db, turn->run.seq, &turn->ticket);
        if (store_return(store, db) != SQLITE_OK || g_atomic_int_get(turn->stepper->client->stopping))
            return again_soon(turn);
        if (!bytes)
            break;
        struct arena *scratch = arena_new();
        next = submit_request(turn, scratch, bytes);
        arena_free(scratch);
    }
    return next;
}

static enum run_step judge(struct turn *turn) {
    struct store *store = turn->stepper->service->store;
    struct db *db = store_borrow(store);
    const GArray *results = runs_results(db, &turn->run, turn->arena);
    if (store_return(store, db) != SQLITE_OK)
        return again_soon(turn);
    status_judge(turn->stepper->client->hook, results, turn->arena, &turn->run);
    return STEP_REPORT;
}

static enum run_step (*const steps[STEP_DONE])(struct turn *turn) = {
    [STEP_OPEN] = open_commit,       [STEP_ANNOUNCE] = post, [STEP_READ] = read_manifest,
    [STEP_SUBMIT] = submit_requests, [STEP_JUDGE] = judge,   [STEP_REPORT] = post,
};

/* Even a refusal may pass: a forge's copies lag, and a token can be given more rights. */
static enum run_step back_off(struct turn *turn) {
    const struct client *client = turn->stepper->client;
    struct run *run = &turn->run;
    log_warning("forge", "hook %s, commit %.12s: %s", run->hook, run->commit, client->fault);
    run->error = arena_printf(turn->arena, "%s", client->fault);
    int64_t seconds = client->rate_limited && !client->wait_seconds ? UNTIMED_LIMIT_SECONDS : 1;
    seconds = MIN(seconds << MIN(run->attempts, 16), LONGEST_BACKOFF_SECONDS);
    run->due_at = now_in_milliseconds() + 1000 * MAX(seconds, client->wait_seconds);
    if (client->rate_limited)
        turn->pause_until = run->due_at;
    if (++run->attempts < MOST_ATTEMPTS)
        return run->step;
    return run->step == STEP_REPORT ? STEP_DONE : end_early(turn, RUN_ERROR, run->error);
}

static void take_turn(struct turn *turn) {
    struct stepper *stepper = turn->stepper;
    struct run *run = &turn->run;
    bool fetches = run->step == STEP_OPEN || run->step == STEP_READ;
    if (fetches && stepper->fetched_for != run->seq) {
        client_forget(stepper->client);
        stepper->fetched_for = run->seq;
    }
    client_clear_fault(stepper->client);
    run->error = NULL;
    enum run_step next = steps[run->step](turn);
    if (stepper->client->fault && g_atomic_int_get(stepper->client->stopping) &&
        !stepper->client->rate_limited)
        return;
    if (stepper->client->fault)
        next = back_off(turn);
    if (next != run->step)
        run->attempts = run->due_at = 0;
    if (next > STEP_READ && stepper->fetched_for == run->seq)
        client_forget(stepper->client);
    run->step = next;
    /* Taking the step again would post its status again. */
    while (!write_and_wait(turn, apply_turn) && !g_atomic_int_get(stepper->client->stopping))
        g_usleep(LOCAL_RETRY_MILLISECONDS * 1000L);
}

static void apply_begin(struct write *write, struct db *db) {
    runs_end_backoff(db, ((struct turn *)write)->stepper->client->hook->name);
}

void stepper_begin(struct stepper *stepper) {
    g_autoptr(GAsyncQueue) written = g_async_queue_new();
    write_and_wait(&(struct turn){.stepper = stepper, .written = written}, apply_begin);
}

int64_t stepper_step(struct stepper *stepper) {
    g_autoptr(GAsyncQueue) written = g_async_queue_new();
    struct turn turn = {.stepper = stepper, .arena = arena_new(), .written = written};
    struct db *db = store_borrow(stepper->service->store);
    bool found = runs_load_next(db, stepper->client->hook->name, turn.arena, &turn.run);
    int64_t now = now_in_milliseconds(), due = found ? turn.run.due_at : INT64_MAX;
    if (store_return(stepper->service->store, db) != SQLITE_OK)
        due = now + LOCAL_RETRY_MILLISECONDS;
    if (due <= now)
        take_turn(&turn);
    arena_free(turn.arena);
    return due;
}
