#include "server/history/baselines.h"

#include "schema/protocol.h"

/* A commit is never its own baseline, or running it again would clear its slowdown. Code that was built for
 * another processor is none either: it may not run here, and says nothing about the commit. */
#define LATEST(source, condition)                                                                    \
    "(SELECT job FROM " source " CROSS JOIN jobs j ON seq = job WHERE " condition " AND b.name = ?3" \
    " AND target = ?4 AND processor = substr(?5, instr(?5, '(')) AND job < ?6 AND commit_id != ?7"   \
    " ORDER BY job DESC LIMIT 1)"
#define ON_ITS_BRANCH                                    \
    LATEST("baselines b INDEXED BY baselines_by_branch", \
           "?8 AND b.branch = (SELECT id FROM branches WHERE (repository, name) = (?1, ?2))")
#define ON_ANY_BRANCH LATEST("baselines b", "b.repository = ?1")

static bool send_one(struct db *db, int socket, const char *machine, int64_t seq,
                     const struct request *request, const char *target) {
    static const char sql[] = "SELECT json_object('target', r.target, 'job', id, 'commit', commit_id,"
                              " 'code_hash', summary ->> '$.info.code_hash', 'interface_hash', summary ->> "
                              "'$.info.interface_hash'),"
                              " body FROM jobs CROSS JOIN results r ON r.job = seq AND r.target = ?4"
                              " CROSS JOIN artifacts a ON (a.job, a.target, a.name) = (seq, ?4, 'kernel.o')"
                              " WHERE seq = coalesce(" ON_ITS_BRANCH ", " ON_ANY_BRANCH ")";
    sqlite3_stmt *row = db_rows(db, sql, "tttttiti", request->repository ? request->repository : "",
                                request->branch ? request->branch : "", request->name, target, machine, seq,
                                request->commit, (int64_t)request->baseline);
    if (!db_next(db, row))
        return true;
    g_autofree char *head = g_strdup(db_column_text(row, 0));
    g_autoptr(GBytes) object = db_column_bytes(row, 1);
    sqlite3_reset(row); /* before a write that may block, since an open statement holds up checkpoints */
    return frame_write(socket, FRAME_BASELINE, head, strlen(head) + 1, g_bytes_get_data(object, NULL),
                       g_bytes_get_size(object));
}

bool baselines_send(struct store *store, int socket, const char *machine, const struct job_record *job,
                    const struct limits *limits) {
    if (!job->has_commit)
        return true;
    /* The job's row may not be on disk yet, so its request is read again. */
    struct arena *arena = arena_new();
    struct refusal refusal;
    const struct request *request = request_read(arena, g_bytes_get_data(job->request, NULL),
                                                 g_bytes_get_size(job->request), limits, &refusal);
    struct db *db = store_borrow(store);
    bool sent = true;
    for (int i = 0; sent && request && request->timing && i < request->target_count; i++)
        sent = send_one(db, socket, machine, job->seq, request, request->targets[i]);
    store_return(store, db);
    arena_free(arena);
    return sent;
}
