/* Bearer tokens. Only their hashes are stored. */
#pragma once

#include "common/arena.h"
#include "server/store/db.h"

enum role { ROLE_READ, ROLE_SUBMIT, ROLE_WORKER, ROLE_ADMIN, ROLE_COUNT };

extern const char *const role_names[ROLE_COUNT];

struct token {
    const char *name;
    enum role role;
    int64_t most_jobs; /* unfinished at once; 0: the limit token_jobs */
};

/* The secret, for g_free; NULL if a token has that name already. */
char *tokens_create(struct db *db, const struct token *token);

/* False if there is none of that name. */
bool tokens_revoke(struct db *db, const char *name);

/* The arena owns the name. */
bool tokens_find(struct db *db, const char *secret, struct arena *arena, struct token *token);

/* Revoked ones count, so that revoking the last one does not open the service. */
bool tokens_were_made(struct db *db);

/* Rows of name, role, most jobs and when it was made. */
sqlite3_stmt *tokens_list(struct db *db);
