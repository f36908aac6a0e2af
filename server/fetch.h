/* One HTTP call to another program, with libcurl. It follows no redirect. */
#pragma once

#include <curl/curl.h>
#include <glib.h>

struct fetch {
    const char *method, *url;
    const char *headers[3]; /* until NULL */
    const char *token;      /* sent as a bearer's, or NULL */
    const char *ca_file;    /* the authorities to trust in place of the system's, or NULL */
    const char *body;       /* JSON, or NULL */
    size_t body_length;     /* unless 0, the body is this many bytes of anything */
    long seconds;           /* for the whole call; 0: two minutes */
    size_t most_bytes;      /* a longer answer ends the call with CURLE_WRITE_ERROR */
    const gint *stopping;   /* atomic, or NULL; once set, the call ends */

    GString *answer; /* the caller's, to which the answer is added */
    long status;     /* 0 if none came */
};

/* The handle keeps its connections, and the answer's headers, until the next call. */
CURLcode fetch(CURL *curl, struct fetch *call);

/* The token in the file or, without one, in ASSAY_TOKEN, for g_free. NULL if there is none; or if there is an
 * error, also for g_free. */
char *fetch_read_token(const char *path, char **error);
