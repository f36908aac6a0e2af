#include "server/history/history.h"
#include "server/history/points.h"
#include "server/http/parameters.h"
#include "server/http/routes.h"
#include "server/store/store.h"

#include <string.h>

enum { UNPAGED = INT32_MAX, CSV_PAGE = 500, CSV_BLOCK_BYTES = 64 << 10 };

/* Whatever the route does not take was refused before, so it is NULL here. */
static struct history_query read_names(const struct call *call) {
    return (struct history_query){
        .repository = parameter_given(call, "repository"),
        .branch = parameter_given(call, "branch"),
        .name = parameter_given(call, "name"),
        .machine = parameter_given(call, "machine"),
        .llvm = parameter_given(call, "llvm"),
        .before = INT64_MAX,
        .limit = UNPAGED,
    };
}

static void answer(struct call *call, GBytes *(*ask)(struct db *, const struct history_query *), bool paged) {
    struct history_query query = read_names(call);
    if (parameter_read_target(call, &query.target) && parameter_read_cursor(call, &query.before) &&
        (!paged || parameter_read_limit(call, &query.limit)))
        call_reply_json(call, 200, ask(call->db, &query));
}

static bool require(struct call *call, const char *name) {
    if (!parameter_given(call, name))
        call_fail(call, 400, "invalid_parameter", "the query parameter \"%s\" is required", name);
    return !call->response;
}

void get_branches(struct call *call) {
    answer(call, history_branches, true);
}

void get_commits(struct call *call) {
    answer(call, history_commits, true);
}

void get_series(struct call *call) {
    answer(call, history_series, true);
}

void get_summary(struct call *call) {
    answer(call, history_summary, false);
}

void get_changes(struct call *call) {
    if (require(call, "name"))
        answer(call, history_changes, false);
}

void get_matrix(struct call *call) {
    struct history_query query = read_names(call);
    if (parameter_read_target(call, &query.target) && parameter_read_limit(call, &query.limit))
        call_reply_json(call, 200, history_matrix(call->db, &query, parameter_given(call, "cursor")));
}

void get_comparison(struct call *call) {
    struct history_query query = read_names(call);
    if (require(call, "head"))
        call_reply_json(
            call, 200,
            history_compare(call->db, &query, parameter_given(call, "base"), parameter_given(call, "head")));
}

/* A CSV file of any length, made a page at a time as the client takes it. It lives in the call's arena. */
struct export {
    struct store *store;
    struct history_query query; /* `before` is 0 after the last page */
    int64_t left;
    GString *text;
    size_t sent;
};

static bool next_page(struct export *export) {
    struct db *db = store_borrow(export->store);
    export->query.limit = MIN(export->left, CSV_PAGE);
    export->left -= export->query.limit;
    export->query.before = history_append_csv(db, &export->query, g_string_truncate(export->text, 0));
    export->sent = 0;
    return store_return(export->store, db) == SQLITE_OK;
}

static ssize_t read_export(void *data, uint64_t position G_GNUC_UNUSED, char *block, size_t room) {
    struct export *export = data;
    if (export->sent == export->text->len && export->query.before && export->left && !next_page(export))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t length = MIN(room, export->text->len - export->sent);
    memcpy(block, export->text->str + export->sent, length);
    export->sent += length;
    return length ? (ssize_t)length : MHD_CONTENT_READER_END_OF_STREAM;
}

static void free_text(void *text) {
    g_string_free(text, TRUE);
}

void export_series(struct call *call) {
    struct export *export = ARENA_NEW(call->arena, struct export, 1);
    *export = (struct export){call->service->store, read_names(call), INT64_MAX,
                              arena_adopt(call->arena, g_string_new(""), free_text), 0};
    if (!parameter_read_target(call, &export->query.target) ||
        (parameter_given(call, "limit") && !parameter_read_limit(call, &export->left)))
        return;
    point_append_csv_header(export->text);
    call_reply_with(
        call, 200, "text/csv; charset=utf-8",
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CSV_BLOCK_BYTES, read_export, export, NULL));
    MHD_add_response_header(call->response, MHD_HTTP_HEADER_CONTENT_DISPOSITION,
                            "attachment; filename=\"assay-history.csv\"");
}
