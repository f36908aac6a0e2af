#include "server/fetch.h"

#include "common/text.h"

#include <string.h>

enum { CONNECT_SECONDS = 15, CALL_SECONDS = 120 };

static size_t on_bytes(char *bytes, size_t size G_GNUC_UNUSED, size_t count, void *data) {
    struct fetch *call = data;
    if (count > call->most_bytes - call->answer->len)
        return 0;
    g_string_append_len(call->answer, bytes, (gssize)count);
    return count;
}

static int on_progress(void *data, curl_off_t to_get G_GNUC_UNUSED, curl_off_t got G_GNUC_UNUSED,
                       curl_off_t to_send G_GNUC_UNUSED, curl_off_t sent G_GNUC_UNUSED) {
    const struct fetch *call = data;
    return call->stopping && g_atomic_int_get(call->stopping);
}

CURLcode fetch(CURL *curl, struct fetch *call) {
    struct curl_slist *headers = NULL;
    for (const char *const *header = call->headers; *header; header++)
        headers = curl_slist_append(headers, *header);
    curl_easy_reset(curl);
    if (call->body) {
        headers = curl_slist_append(headers, call->body_length ? "Content-Type: application/octet-stream"
                                                               : "Content-Type: application/json");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                         (curl_off_t)(call->body_length ? call->body_length : strlen(call->body)));
    }
    if (call->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, call->token);
    }
    if (call->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, call->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    /* Without TLS, a proxy from the environment would see tokens and kernels; and its loopback is not ours.
     */
    if (!g_str_has_prefix(call->url, "https:"))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_URL, call->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "assay");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, call->seconds ? call->seconds : (long)CALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, call);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &call->status);
    curl_slist_free_all(headers);
    return code;
}

char *fetch_read_token(const char *path, char **error) {
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = path ? NULL : g_strdup(g_getenv("ASSAY_TOKEN"));
    if (path && !g_file_get_contents(path, &text, NULL, &failure))
        *error = g_strdup(failure->message);
    if (!text || (!path && !*text))
        return NULL;
    const char *token = text_trim_line(text);
    /* It goes into a header. */
    if (*token && !token[strspn(token, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-")])
        return g_strdup(token);
    *error = g_strdup_printf("%s should hold a token from `assay token create`, in ASCII, and nothing else",
                             path ? path : "ASSAY_TOKEN");
    return NULL;
}
