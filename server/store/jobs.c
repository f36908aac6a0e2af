#include "server/store/jobs.h"

#include "common/json.h"

#include <inttypes.h>

static uint64_t random_bits(void) {
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

struct job_record job_record_new(const struct request *request, const char *owner) {
    struct job_record job = {
        .owner = g_strdup(owner),
        .seed = request->has_seed ? request->seed : random_bits(),
        .submitted_at = now_in_milliseconds(),
        .part_count = MAX(request->llvm_count, 1) * request->target_count,
        .has_commit = request->name && request->commit,
    };
    job.parts = g_new(struct part, job.part_count);
    for (int i = 0; i < job.part_count; i++)
        job.parts[i] = (struct part){g_strdup(request->targets[i % request->target_count]),
                                     request->llvm_versions[i / request->target_count], false};
    /* An id starts with the time, so that inserts touch only the end of its index. */
    g_snprintf(job.id, sizeof job.id, "%011" PRIx64 "%013" PRIx64, job.submitted_at, random_bits() >> 12);
    return job;
}

void job_record_clear(struct job_record *job) {
    for (int i = 0; i < job->part_count; i++)
        g_free(job->parts[i].target);
    g_free(job->parts);
    g_free(job->owner);
}

struct outcome *outcome_new(const char *llvm, const char *machine, int64_t started_at) {
    struct arena *arena = arena_new();
    struct outcome *outcome = ARENA_NEW(arena, struct outcome, 1);
    *outcome = (struct outcome){
        .arena = arena,
        .llvm = arena_adopt(arena, g_strdup(llvm), g_free),
        .machine = arena_adopt(arena, g_strdup(machine), g_free),
        .started_at = started_at,
        .results = g_array_new(FALSE, FALSE, sizeof(struct result)),
        .artifacts = g_array_new(FALSE, FALSE, sizeof(struct artifact)),
    };
    arena_adopt(arena, outcome->results, (GDestroyNotify)g_array_unref);
    arena_adopt(arena, outcome->artifacts, (GDestroyNotify)g_array_unref);
    return outcome;
}

void outcome_add_result(struct outcome *outcome, int position, enum verdict verdict, cJSON *result) {
    if (outcome->llvm)
        json_set(result, "llvm", cJSON_CreateString(outcome->llvm));
    if (outcome->machine)
        json_set(result, "machine", cJSON_CreateString(outcome->machine));
    struct result entry = {position, verdict, arena_adopt(outcome->arena, json_print(result), g_free), NULL};
    g_autoptr(cJSON) counterexample = cJSON_DetachItemFromObjectCaseSensitive(result, "counterexample");
    g_autoptr(cJSON) cases = cJSON_DetachItemFromObjectCaseSensitive(result, "cases");
    if (counterexample || cases) {
        entry.detail = entry.summary;
        entry.summary = arena_adopt(outcome->arena, json_print(result), g_free);
    }
    g_array_append_val(outcome->results, entry);
}

struct job_tags job_tags_copy(const struct request *request) {
    return (struct job_tags){
        g_strdup(request->name),   g_strdup(request->repository),          g_strdup(request->commit),
        g_strdup(request->branch), cJSON_Duplicate(request->labels, true), request->baseline};
}

void job_tags_clear(struct job_tags *tags) {
    g_free(tags->name);
    g_free(tags->repository);
    g_free(tags->commit);
    g_free(tags->branch);
    cJSON_Delete(tags->labels);
}

void jobs_insert(struct db *db, const struct job_record *job, GBytes *request, const struct job_tags *tags) {
    g_autofree char *seed = g_strdup_printf("%" PRIu64, job->seed);
    db_run(
        db,
        "INSERT INTO jobs (seq, id, state, name, commit_id, branch, seed, submitted_at, repository, baseline,"
        " owner) VALUES (?, ?, 'queued', ?, ?, ?, ?, ?, ?, ?, ?)",
        "itttttitit", job->seq, job->id, tags->name, tags->commit, tags->branch, seed, job->submitted_at,
        tags->repository, (int64_t)tags->baseline, job->owner);
    db_run(db, "INSERT INTO requests VALUES (?, ?)", "ib", job->seq, request);
    for (int64_t i = 0; i < job->part_count; i++)
        db_run(db, "INSERT INTO results (job, position, target, wanted_llvm) VALUES (?, ?, ?, ?)", "iiti",
               job->seq, i, job->parts[i].target, (int64_t)job->parts[i].llvm);
    const cJSON *label = NULL;
    cJSON_ArrayForEach (label, tags->labels)
        db_run(db, "INSERT INTO labels VALUES (?, ?, ?)", "itt", job->seq, label->string, label->valuestring);
    db_run(db, "INSERT INTO submission_recorder VALUES (?)", "i", job->seq);
}

/* 0 unless the job is unfinished. */
static int64_t unfinished_seq(struct db *db, const char *id) {
    return db_integer(db, "SELECT seq FROM jobs WHERE id = ? AND +state = 'queued'", "t", id);
}

static void add_result(struct db *db, int64_t seq, const struct outcome *outcome,
                       const struct result *result) {
    int64_t position = result->position;
    g_assert(result->verdict < VERDICT_COUNT);
    if (!db_run(db,
                "UPDATE results SET verdict = ?, summary = ?, llvm = ?, machine = ?, started_at = ?"
                " WHERE job = ? AND position = ? AND verdict IS NULL",
                "ttttiii", verdict_names[result->verdict], result->summary, outcome->llvm, outcome->machine,
                outcome->started_at, seq, position))
        return;
    if (result->detail)
        db_run(db, "INSERT INTO result_details VALUES (?, ?, ?, ?)", "iiit", seq, position,
               (int64_t)strlen(result->detail), result->detail);
    for (guint i = 0; i < outcome->artifacts->len; i++) {
        const struct artifact *artifact = &g_array_index(outcome->artifacts, struct artifact, i);
        if (artifact->position == position)
            db_run(db, "INSERT OR REPLACE INTO artifacts VALUES (?, ?, ?, ?)", "iitb", seq, position,
                   artifact->name, artifact->body);
    }
}

/* False while a part lacks its result. */
static bool find_verdict(struct db *db, int64_t seq, enum verdict *worst) {
    bool is_whole = true;
    *worst = VERDICT_PASS;
    for (sqlite3_stmt *row = db_rows(db, "SELECT verdict FROM results WHERE job = ?", "i", seq);
         db_next(db, row);) {
        enum verdict verdict = VERDICT_PASS;
        is_whole &= verdict_from_name(db_column_text(row, 0), &verdict);
        *worst = MIN(*worst, verdict);
    }
    return is_whole;
}

static void end_job(struct db *db, int64_t seq, const char *state, const char *verdict) {
    db_run(db,
           "UPDATE jobs SET state = ?2, verdict = ?3, finished_at = ?4,"
           " started_at = (SELECT min(started_at) FROM results WHERE job = ?1) WHERE seq = ?1",
           "itti", seq, state, verdict, now_in_milliseconds());
    db_run(db, "INSERT INTO ending_recorder VALUES (?)", "i", seq);
}

bool jobs_add_outcome(struct db *db, const char *id, const struct outcome *outcome, enum verdict *verdict) {
    int64_t seq = unfinished_seq(db, id);
    for (guint i = 0; seq && i < outcome->results->len; i++)
        add_result(db, seq, outcome, &g_array_index(outcome->results, struct result, i));
    if (!seq || !find_verdict(db, seq, verdict))
        return false;
    end_job(db, seq, "done", verdict_names[*verdict]);
    return true;
}

bool jobs_cancel(struct db *db, const char *id) {
    int64_t seq = unfinished_seq(db, id);
    if (!seq)
        return false;
    /* Some parts may have been answered. */
    db_run(db, "DELETE FROM artifacts WHERE job = ?", "i", seq);
    db_run(db, "DELETE FROM result_details WHERE job = ?", "i", seq);
    db_run(db,
           "UPDATE results SET (verdict, summary, llvm, machine) = (NULL, NULL, NULL, NULL) WHERE job = ?",
           "i", seq);
    end_job(db, seq, "cancelled", NULL);
    return true;
}

static void load_parts(struct db *db, struct job_record *job) {
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct part));
    sqlite3_stmt *row = db_rows(
        db, "SELECT target, wanted_llvm, verdict IS NOT NULL FROM results WHERE job = ? ORDER BY position",
        "i", job->seq);
    while (db_next(db, row)) {
        struct part part = {g_strdup(db_column_text(row, 0)), sqlite3_column_int(row, 1),
                            sqlite3_column_int(row, 2)};
        g_array_append_val(parts, part);
    }
    job->part_count = (int)parts->len;
    job->parts = (struct part *)g_array_free(parts, FALSE);
}

bool jobs_load_next(struct db *db, int64_t seq, struct job_record *job) {
    sqlite3_stmt *row =
        db_rows(db,
                "SELECT seq, id, seed, submitted_at, owner, name IS NOT NULL AND commit_id IS NOT NULL"
                " FROM jobs WHERE state = 'queued' AND seq > ? ORDER BY seq LIMIT 1",
                "i", seq);
    if (!db_next(db, row))
        return false;
    job->seq = sqlite3_column_int64(row, 0);
    g_strlcpy(job->id, db_column_text(row, 1), sizeof job->id);
    job->seed = g_ascii_strtoull(db_column_text(row, 2), NULL, 10);
    job->submitted_at = sqlite3_column_int64(row, 3);
    job->owner = g_strdup(db_column_text(row, 4));
    job->has_commit = sqlite3_column_int(row, 5);
    sqlite3_reset(row);
    load_parts(db, job);
    return true;
}

bool jobs_is_unfinished(struct db *db, const char *id) {
    return unfinished_seq(db, id);
}

bool jobs_is_anothers(struct db *db, const char *id, const char *owner) {
    return db_integer(db, "SELECT owner != ? FROM jobs WHERE id = ?", "tt", owner, id);
}

int64_t jobs_last_seq(struct db *db) {
    return db_integer(db, "SELECT max(seq) FROM jobs", "");
}

bool jobs_claim_key(struct db *db, const struct keyed_submission *submission) {
    return db_run(db, "INSERT INTO keyed_submissions VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", "tttii",
                  submission->owner, submission->key, submission->fingerprint, submission->first_job,
                  submission->count);
}

const char **jobs_find_key(struct db *db, const struct keyed_submission *submission, struct arena *arena,
                           bool *same) {
    sqlite3_stmt *row =
        db_rows(db,
                "SELECT id, fingerprint = ?, job_count FROM keyed_submissions k CROSS JOIN jobs"
                " ON seq >= first_job AND seq < first_job + job_count"
                " WHERE k.owner = ? AND key = ? ORDER BY seq",
                "ttt", submission->fingerprint, submission->owner, submission->key);
    const char **ids = NULL;
    for (int i = 0; db_next(db, row); i++) {
        if (!ids)
            ids = ARENA_NEW(arena, const char *, sqlite3_column_int(row, 2) + 1);
        ids[i] = arena_printf(arena, "%s", db_column_text(row, 0));
        *same = sqlite3_column_int(row, 1);
    }
    return ids;
}
