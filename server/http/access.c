#include "server/http/access.h"

#include "server/http/loopback.h"
#include "server/http/routes.h"

#include <string.h>

static enum MHD_Result find_proxy_header(void *found, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                                         const char *value G_GNUC_UNUSED) {
    static const char *const starts[] = {"Forwarded", "X-Forwarded-", "X-Real-IP", "Via"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_ascii_strncasecmp(name, starts[i], strlen(starts[i])) == 0)
            *(const char **)found = name;
    return MHD_YES;
}

/* Any web page can make a browser post to loopback, but not forge Host or Origin. A proxy that was set up for
 * webhooks may rewrite Host, but most then say whom they speak for. */
bool access_admit(struct call *call, const char *method, const char *path) {
    if (strcmp(method, "POST") == 0 && g_str_has_prefix(path, HOOKS_PATH))
        return true;
    const char *host = call_header(call, MHD_HTTP_HEADER_HOST),
               *origin = call_header(call, MHD_HTTP_HEADER_ORIGIN), *proxy_header = NULL;
    MHD_get_connection_values(call->connection, MHD_HEADER_KIND, find_proxy_header, (void *)&proxy_header);
    if (host && !loopback_is_host(host))
        call_fail(call, 403, "foreign_host", "the Host header must name a loopback address or localhost");
    else if (proxy_header)
        call_fail(call, 403, "proxied",
                  "only webhooks may come through a proxy, and the header %.40s shows one", proxy_header);
    else if (origin &&
             (!host || g_ascii_strcasecmp(origin, arena_printf(call->arena, "http://%s", host)) != 0))
        call_fail(call, 403, "foreign_origin", "requests from pages of another origin are refused");
    return !call->response;
}
