#include "server/history/baselines.h"

/* A commit is never its own baseline, or running it again would clear its slowdown. Code that was built for
 * another processor is none either: it may not run here, and says nothing about the commit. */
#define LATEST(source, condition)                                                                      \
    "(SELECT job * 256 + position FROM " source " CROSS JOIN jobs j ON seq = job WHERE " condition     \
    " AND b.name = ?3 AND target = ?4 AND processor = substr(?5, instr(?5, '(')) AND wanted_llvm = ?9" \
    " AND job < ?6 AND commit_id != ?7 ORDER BY job DESC LIMIT 1)"
#define ON_ITS_BRANCH                                    \
    LATEST("baselines b INDEXED BY baselines_by_branch", \
           "?8 AND b.branch = (SELECT id FROM branches WHERE (repository, name) = (?1, ?2))")
#define ON_ANY_BRANCH LATEST("baselines b INDEXED BY baselines_by_repository", "b.repository = ?1")

GBytes *baselines_find(struct db *db, const char *machine, int64_t seq, const struct request *request,
                       const struct part *part) {
    static const char sql[] =
        "WITH found (point) AS MATERIALIZED (SELECT coalesce(" ON_ITS_BRANCH ", " ON_ANY_BRANCH "))"
        " SELECT json_object('target', r.target, 'job', id, 'commit', commit_id,"
        "  'code_hash', summary ->> '$.info.code_hash', 'interface_hash', summary ->> "
        "'$.info.interface_hash')"
        "  || char(0) || body"
        " FROM found CROSS JOIN jobs ON seq = point / 256"
        " CROSS JOIN results r ON r.job = seq AND r.position = point % 256"
        " CROSS JOIN artifacts a ON (a.job, a.position, a.name) = (seq, r.position, 'kernel.o')";
    return db_bytes(db, sql, "tttttitii", request->repository ? request->repository : "",
                    request->branch ? request->branch : "", request->name, part->target, machine, seq,
                    request->commit, (int64_t)request->baseline, (int64_t)part->llvm);
}
