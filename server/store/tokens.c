#include "server/store/tokens.h"

#include "server/store/jobs.h"
#include "server/store/views.h"

#include <gnutls/crypto.h>

enum { SECRET_BYTES = 32 };

const char *const role_names[ROLE_COUNT] = {"read", "submit", "worker", "admin"};

/* A secret is 256 random bits, so it needs neither a salt nor a slow hash. */
static char *hash_of(const char *secret) {
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
}

char *tokens_create(struct db *db, const struct token *token) {
    uint8_t bytes[SECRET_BYTES];
    char hex[2 * SECRET_BYTES + 1];
    if (gnutls_rnd(GNUTLS_RND_KEY, bytes, sizeof bytes) ||
        gnutls_hex_encode(&(gnutls_datum_t){bytes, sizeof bytes}, hex, &(size_t){sizeof hex}))
        g_error("the system gives no random bytes");
    g_autofree char *secret = g_strconcat("assay_", hex, NULL), *hash = hash_of(secret);
    bool is_new =
        db_run(db,
               "INSERT INTO tokens (hash, name, role, most_jobs, created_at)"
               " VALUES (?, ?, ?, nullif(?, 0), ?) ON CONFLICT DO NOTHING",
               "tttii", hash, token->name, role_names[token->role], token->most_jobs, now_in_milliseconds());
    return is_new ? g_steal_pointer(&secret) : NULL;
}

bool tokens_revoke(struct db *db, const char *name) {
    return db_run(db, "UPDATE tokens SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL", "it",
                  now_in_milliseconds(), name);
}

bool tokens_find(struct db *db, const char *secret, struct arena *arena, struct token *token) {
    g_autofree char *hash = hash_of(secret);
    sqlite3_stmt *row = db_rows(
        db, "SELECT name, role, most_jobs FROM tokens WHERE hash = ? AND revoked_at IS NULL", "t", hash);
    if (!db_next(db, row))
        return false;
    *token = (struct token){arena_printf(arena, "%s", db_column_text(row, 0)), ROLE_READ,
                            sqlite3_column_int64(row, 2)};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (g_str_equal(db_column_text(row, 1), role_names[role]))
            token->role = role;
    sqlite3_reset(row);
    return true;
}

bool tokens_were_made(struct db *db) {
    return db_integer(db, "SELECT EXISTS (SELECT 1 FROM tokens)", "");
}

sqlite3_stmt *tokens_list(struct db *db) {
    return db_rows(db,
                   "SELECT name, role, coalesce(most_jobs, 'default'), " SQL_TIME(
                       "created_at") " FROM tokens"
                                     " WHERE revoked_at IS NULL ORDER BY name",
                   "");
}
