#include "server/fetch.h"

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
        headers = curl_slist_append(headers, "Content-Type: application/json");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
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
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)CALL_SECONDS);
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
