#include "server/http/access.h"

#include "server/http/listener.h"

#include <string.h>

/* For each need, the roles that meet it. */
static const unsigned roles_for[] = {
    [NEEDS_READ] = 1 << ROLE_READ | 1 << ROLE_SUBMIT | 1 << ROLE_ADMIN,
    [NEEDS_SUBMIT] = 1 << ROLE_SUBMIT | 1 << ROLE_ADMIN,
    [NEEDS_WORKER] = 1 << ROLE_WORKER | 1 << ROLE_ADMIN,
};

static enum MHD_Result find_proxy_header(void *found, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                                         const char *value G_GNUC_UNUSED) {
    static const char *const starts[] = {"Forwarded", "X-Forwarded-", "X-Real-IP", "Via"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_ascii_strncasecmp(name, starts[i], strlen(starts[i])) == 0)
            *(const char **)found = name;
    return MHD_YES;
}

/* Any web page can make a browser post to loopback, but not forge Host. A proxy that was set up for webhooks
 * may rewrite Host, but most then say whom they speak for. */
static bool admit_local(struct call *call) {
    const char *host = call_header(call, MHD_HTTP_HEADER_HOST), *proxy_header = NULL;
    MHD_get_connection_values(call->connection, MHD_HEADER_KIND, find_proxy_header, (void *)&proxy_header);
    call->caller = (struct token){"", ROLE_ADMIN, INT64_MAX};
    if (host && !host_is_loopback(host))
        call_fail(call, 403, "foreign_host",
                  "without tokens, the Host header must name a loopback address or localhost");
    else if (proxy_header)
        call_fail(call, 403, "proxied",
                  "without tokens, only webhooks may come through a proxy, and the header %.40s shows one",
                  proxy_header);
    else
        return true;
    return false;
}

/* A browser sends the token as a password. For g_free; NULL if there is none. */
static char *presented_token(const struct call *call) {
    static const char bearer[] = "Bearer ";
    const char *header = call_header(call, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header && g_ascii_strncasecmp(header, bearer, strlen(bearer)) == 0)
        return g_strstrip(g_strdup(header + strlen(bearer)));
    char *password = NULL;
    MHD_free(MHD_basic_auth_get_username_password(call->connection, &password));
    char *token = password ? g_strstrip(g_strdup(password)) : NULL;
    MHD_free(password);
    return token;
}

static bool admit_token(struct call *call, struct db *db) {
    g_autofree char *secret = presented_token(call);
    struct token *caller = &call->caller;
    if (!secret || !tokens_find(db, secret, call->arena, caller)) {
        call_fail(call, 401, "unauthorized", "%s",
                  secret
                      ? "the token is unknown or revoked"
                      : "this service needs a token: send \"Authorization: Bearer TOKEN\", or in a browser, "
                        "give it as the password");
        MHD_add_response_header(call->response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"Assay\"");
        MHD_add_response_header(call->response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"Assay\"");
        return false;
    }
    if (!caller->most_jobs)
        caller->most_jobs = call->service->limits.token_jobs;
    bool may = roles_for[call->need] >> caller->role & 1;
    if (!may)
        call_fail(call, 403, "forbidden", "the token \"%s\" has the role %s, which does not allow this",
                  caller->name, role_names[caller->role]);
    return may;
}

/* A browser sends a password that it knows along with any page's request, but it cannot forge Origin. */
static bool admit_origin(struct call *call) {
    const char *host = call_header(call, MHD_HTTP_HEADER_HOST),
               *origin = call_header(call, MHD_HTTP_HEADER_ORIGIN);
    const char *scheme_end = origin ? strstr(origin, "://") : NULL, *public_url = call->service->public_url;
    bool is_own = !origin || (public_url && g_ascii_strcasecmp(origin, public_url) == 0) ||
                  (host && scheme_end && g_ascii_strcasecmp(scheme_end + strlen("://"), host) == 0);
    if (!is_own)
        call_fail(call, 403, "foreign_origin", "requests from pages of another origin are refused");
    return is_own;
}

bool access_admit(struct call *call) {
    if (call->need == NEEDS_NOTHING)
        return true;
    struct db *db = store_borrow(call->service->store);
    bool admitted =
        call->service->is_local && !tokens_were_made(db) ? admit_local(call) : admit_token(call, db);
    return call_was_read(call, store_return(call->service->store, db)) && admitted && admit_origin(call);
}
