/* A row holds the bits of one block of jobs, less the zero words at both ends: a byte pair that counts the
 * words left out at the start, low byte first, then the words that remain. */
#include "server/store/sets.h"

#include <string.h>

enum { BLOCK_WORDS = 2048, BLOCK_JOBS = 64 * BLOCK_WORDS, WORD_BYTES = 8, HEAD_BYTES = 2 };

/* Zero outside the words from `first` up to `end`. */
struct block {
    size_t first, end;
    uint64_t words[BLOCK_WORDS]; /* little-endian */
};

static void block_read(struct block *block, const uint8_t *bytes, size_t length) {
    memset(block->words, 0, sizeof block->words);
    block->first = BLOCK_WORDS;
    block->end = 0;
    if (length <= HEAD_BYTES)
        return;
    block->first = MIN(bytes[0] | bytes[1] << 8, BLOCK_WORDS - 1);
    block->end = MIN(block->first + (length - HEAD_BYTES) / WORD_BYTES, BLOCK_WORDS);
    memcpy(block->words + block->first, bytes + HEAD_BYTES, (block->end - block->first) * WORD_BYTES);
}

static void with_job(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **values) {
    struct block block;
    const uint8_t *before = sqlite3_value_blob(values[0]);
    block_read(&block, before, sqlite3_value_bytes(values[0]));
    size_t bit = (uint64_t)sqlite3_value_int64(values[1]) % BLOCK_JOBS, word = bit / 64;
    block.words[word] |= GUINT64_TO_LE(UINT64_C(1) << bit % 64);
    size_t first = MIN(block.first, word), length = (MAX(block.end, word + 1) - first) * WORD_BYTES;
    uint8_t after[HEAD_BYTES + sizeof block.words] = {first & 255, first >> 8};
    memcpy(after + HEAD_BYTES, block.words + first, length);
    sqlite3_result_blob64(context, after, HEAD_BYTES + length, SQLITE_TRANSIENT); /* NOLINT: SQLite's cast */
}

static void block_of(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **values) {
    sqlite3_result_int64(context, sqlite3_value_int64(values[0]) / BLOCK_JOBS);
}

void sets_define_functions(struct db *db) {
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    sqlite3_create_function(db->handle, "with_job", 2, flags, NULL, with_job, NULL, NULL);
    sqlite3_create_function(db->handle, "block_of", 1, flags, NULL, block_of, NULL, NULL);
}

/* Reads the term's last block up to `number`, and returns which that is; -1 if it has none. */
static int64_t seek_block(struct db *db, const char *term, int64_t number, struct block *block) {
    sqlite3_stmt *row = db_rows(
        db, "SELECT block, bits FROM job_sets WHERE term = ? AND block <= ? ORDER BY block DESC LIMIT 1",
        "ti", term, number);
    if (!db_next(db, row))
        return -1;
    int64_t found = sqlite3_column_int64(row, 0);
    const uint8_t *bytes = sqlite3_column_blob(row, 1);
    block_read(block, bytes, sqlite3_column_bytes(row, 1));
    sqlite3_reset(row);
    return found;
}

/* Says whether any bit is left. */
static bool narrow(uint64_t *restrict common, const uint64_t *restrict words) {
    uint64_t any = 0;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        any |= common[i] &= words[i];
    return any;
}

/* Returns `number`, with the bits common to all terms there; or an earlier block that is worth trying. */
static int64_t intersect_block(struct db *db, GPtrArray *terms, int64_t number, uint64_t *common) {
    memset(common, 255, (size_t)BLOCK_WORDS * WORD_BYTES);
    for (guint i = 0; i < terms->len; i++) {
        struct block block;
        int64_t found = seek_block(db, terms->pdata[i], number, &block);
        if (found < 0)
            return -1;
        if (found == number && narrow(common, block.words))
            continue;
        /* The term that ruled this block out is likely to rule out the next. */
        g_ptr_array_insert(terms, 0, g_ptr_array_steal_index(terms, i));
        return MIN(found, number - 1);
    }
    return number;
}

void sets_intersect(struct db *db, GPtrArray *terms, int64_t newest, int64_t oldest, job_visitor *visit,
                    void *context) {
    uint64_t common[BLOCK_WORDS];
    for (int64_t seq = newest; seq >= oldest;) {
        int64_t number = seq / BLOCK_JOBS, found = intersect_block(db, terms, number, common);
        if (found < number)
            seq = (found + 1) * BLOCK_JOBS - 1;
        for (; seq >= MAX(oldest, number * BLOCK_JOBS); seq--) {
            uint64_t word = GUINT64_FROM_LE(common[seq % BLOCK_JOBS / 64]);
            if (!word)
                seq -= seq % 64;
            else if (word >> (seq & 63) & 1 && !visit(context, seq))
                return;
        }
    }
}
