#include "server/store/jobs.h"

#include "common/json.h"

#include <inttypes.h>

struct outcome *outcome_new(const char *llvm, const char *machine) {
    struct arena *arena = arena_new();
    struct outcome *outcome = ARENA_NEW(arena, struct outcome, 1);
    *outcome = (struct outcome){
        .arena = arena,
        .llvm = arena_printf(arena, "%s", llvm),
        .machine = arena_printf(arena, "%s", machine),
        .started_at = now_in_milliseconds(),
        .results = g_array_new(FALSE, FALSE, sizeof(struct result)),
        .artifacts = g_array_new(FALSE, FALSE, sizeof(struct artifact)),
    };
    arena_adopt(arena, outcome->results, (GDestroyNotify)g_array_unref);
    arena_adopt(arena, outcome->artifacts, (GDestroyNotify)g_array_unref);
    return outcome;
}

void outcome_add_result(struct outcome *outcome, enum verdict verdict, cJSON *result) {
    struct result entry = {verdict, arena_adopt(outcome->arena, json_print(result), g_free), NULL};
    g_autoptr(cJSON) counterexample = cJSON_DetachItemFromObjectCaseSensitive(result, "counterexample");
    g_autoptr(cJSON) cases = cJSON_DetachItemFromObjectCaseSensitive(result, "cases");
    if (counterexample || cases) {
        entry.detail = entry.summary;
        entry.summary = arena_adopt(outcome->arena, json_print(result), g_free);
    }
    g_array_append_val(outcome->results, entry);
}

enum verdict outcome_verdict(const struct outcome *outcome) {
    enum verdict verdict = VERDICT_PASS;
    for (guint i = 0; i < outcome->results->len; i++)
        verdict = MIN(verdict, g_array_index(outcome->results, struct result, i).verdict);
    return verdict;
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

void jobs_insert(struct db *db, const struct job_record *job, const struct job_tags *tags) {
    g_autofree char *seed = g_strdup_printf("%" PRIu64, job->seed);
    db_run(
        db,
        "INSERT INTO jobs (seq, id, state, name, commit_id, branch, seed, submitted_at, repository, baseline)"
        " VALUES (?, ?, 'queued', ?, ?, ?, ?, ?, ?, ?)",
        "itttttiti", job->seq, job->id, tags->name, tags->commit, tags->branch, seed, job->submitted_at,
        tags->repository, (int64_t)tags->baseline);
    db_run(db, "INSERT INTO requests VALUES (?, ?)", "ib", job->seq, job->request);
    for (int64_t i = 0; job->targets[i]; i++)
        db_run(db, "INSERT INTO results (job, position, target) VALUES (?, ?, ?)", "iit", job->seq, i,
               job->targets[i]);
    const cJSON *label = NULL;
    cJSON_ArrayForEach (label, tags->labels)
        db_run(db, "INSERT INTO labels VALUES (?, ?, ?)", "itt", job->seq, label->string, label->valuestring);
    db_run(db, "INSERT INTO submission_recorder VALUES (?)", "i", job->seq);
}

static void record_ending(struct db *db, const char *id) {
    db_run(db, "INSERT INTO ending_recorder SELECT seq FROM jobs WHERE id = ?", "t", id);
}

bool jobs_finish(struct db *db, const struct job_record *job, const struct outcome *outcome) {
    if (!db_run(db,
                "UPDATE jobs SET state = 'done', verdict = ?, llvm = ?, machine = ?, started_at = ?,"
                " finished_at = ? WHERE id = ? AND state = 'queued'",
                "tttiit", verdict_names[outcome_verdict(outcome)], outcome->llvm, outcome->machine,
                outcome->started_at, now_in_milliseconds(), job->id))
        return false;
    for (int64_t i = 0; i < outcome->results->len; i++) {
        const struct result *result = &g_array_index(outcome->results, struct result, i);
        g_assert(result->verdict < VERDICT_COUNT);
        db_run(db, "UPDATE results SET verdict = ?, summary = ? WHERE job = ? AND position = ?", "ttii",
               verdict_names[result->verdict], result->summary, job->seq, i);
        if (result->detail)
            db_run(db, "INSERT INTO result_details VALUES (?, ?, ?)", "iit", job->seq, i, result->detail);
    }
    for (guint i = 0; i < outcome->artifacts->len; i++) {
        const struct artifact *artifact = &g_array_index(outcome->artifacts, struct artifact, i);
        db_run(db, "INSERT OR REPLACE INTO artifacts VALUES (?, ?, ?, ?)", "ittb", job->seq, artifact->target,
               artifact->name, artifact->body);
    }
    record_ending(db, job->id);
    return true;
}

bool jobs_cancel(struct db *db, const char *id) {
    if (!db_run(db, "UPDATE jobs SET state = 'cancelled', finished_at = ? WHERE id = ? AND state = 'queued'",
                "it", now_in_milliseconds(), id))
        return false;
    record_ending(db, id);
    return true;
}

bool jobs_load_next(struct db *db, int64_t seq, struct job_record *job) {
    sqlite3_stmt *row = db_rows(db,
                                "SELECT seq, id, seed, submitted_at, body, (SELECT group_concat(target, ' ')"
                                "  FROM (SELECT target FROM results WHERE job = seq ORDER BY position)),"
                                " name IS NOT NULL AND commit_id IS NOT NULL"
                                " FROM jobs JOIN requests ON job = seq"
                                " WHERE state = 'queued' AND seq > ? ORDER BY seq LIMIT 1",
                                "i", seq);
    if (!db_next(db, row))
        return false;
    job->seq = sqlite3_column_int64(row, 0);
    g_strlcpy(job->id, db_column_text(row, 1), sizeof job->id);
    job->seed = g_ascii_strtoull(db_column_text(row, 2), NULL, 10);
    job->submitted_at = sqlite3_column_int64(row, 3);
    job->request = db_column_bytes(row, 4);
    job->targets = g_strsplit(db_column_text(row, 5), " ", -1);
    job->has_commit = sqlite3_column_int(row, 6);
    sqlite3_reset(row);
    return true;
}

void job_record_clear(struct job_record *job) {
    g_bytes_unref(job->request);
    g_strfreev(job->targets);
}

bool jobs_is_unfinished(struct db *db, const char *id) {
    return db_integer(db, "SELECT state = 'queued' FROM jobs WHERE id = ?", "t", id);
}

int64_t jobs_count_unfinished(struct db *db) {
    return db_integer(db, "SELECT count(*) FROM jobs WHERE state = 'queued'", "");
}

int64_t jobs_last_seq(struct db *db) {
    return db_integer(db, "SELECT max(seq) FROM jobs", "");
}
