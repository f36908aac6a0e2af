#include "server/http/call.h"

#include "common/json.h"
#include "server/embedded.h"

#include <inttypes.h>

void call_reply_with(struct call *call, unsigned status, const char *type, struct MHD_Response *response) {
    g_clear_pointer(&call->response, MHD_destroy_response);
    call->status = status;
    call->response = response;
    call->response_bytes = 0;
    MHD_add_response_header(call->response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    /* Answers hold users' text, which a browser must not take for a page. */
    MHD_add_response_header(call->response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
}

void call_reply(struct call *call, unsigned status, const char *type, GBytes *body) {
    size_t length = 0;
    void *data = (void *)g_bytes_get_data(body, &length);
    call_reply_with(call, status, type,
                    MHD_create_response_from_buffer_with_free_callback_cls(
                        length, data, (GDestroyNotify)g_bytes_unref, body));
    call->response_bytes = length;
}

void call_reply_embedded(struct call *call, const char *path, const char *type) {
    GBytes *text = embedded_read(path);
    if (text)
        call_reply(call, 200, type, text);
    else
        call_fail(call, 404, "not_found", "there is no such document");
}

void call_reply_json(struct call *call, unsigned status, GBytes *body) {
    call_reply(call, status, "application/json", body);
}

void call_refuse(struct call *call, const struct refusal *refusal) {
    g_autofree char *message = g_utf8_make_valid(refusal->message, -1);
    g_autoptr(cJSON) answer = cJSON_CreateObject();
    cJSON *error = cJSON_AddObjectToObject(answer, "error");
    cJSON_AddStringToObject(error, "code", refusal->code);
    cJSON_AddStringToObject(error, "message", message);
    cJSON_AddStringToObject(error, "path", refusal->path);
    call_reply_json(call, refusal->status, json_print_bytes(answer));
}

void call_fail(struct call *call, unsigned status, const char *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    call_refuse(call, &(struct refusal){(int)status, code, message, ""});
}

void call_refuse_for_now(struct call *call, const char *what_is, const char *limit_name, int64_t limit) {
    call_fail(call, 429, "limit_exceeded", "%s at the limit %s (%" PRId64 ")", what_is, limit_name, limit);
    MHD_add_response_header(call->response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
}

void call_on_stored(void *context, int status) {
    struct call *call = context;
    call->write_status = status;
    call_resume(call);
}

bool call_was_stored(struct call *call) {
    if (call->write_status != SQLITE_OK)
        call_fail(call, call->write_status == SQLITE_FULL ? 507 : 500, "storage",
                  "the database cannot be written: %s", sqlite3_errstr(call->write_status));
    return call->write_status == SQLITE_OK;
}

bool call_was_read(struct call *call, int status) {
    if (status != SQLITE_OK)
        call_fail(call, 500, "storage", "the database cannot be read: %s", sqlite3_errstr(status));
    return status == SQLITE_OK;
}

const char *call_parameter(const struct call *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
}

const char *call_header(const struct call *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}
