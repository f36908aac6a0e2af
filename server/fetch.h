/* One HTTP call to another program, with libcurl. It follows no redirect. */
#pragma once

#include <curl/curl.h>
#include <glib.h>

struct fetch {
    const char *method, *url;
    const char *headers[3]; /* until NULL */
    const char *body;       /* JSON, or NULL */
    size_t most_bytes;      /* a longer answer ends the call with CURLE_WRITE_ERROR */
    const gint *stopping;   /* atomic, or NULL; once set, the call ends */

    GString *answer; /* the caller's, to which the answer is added */
    long status;     /* 0 if none came */
};

/* The handle keeps its connections, and the answer's headers, until the next call. */
CURLcode fetch(CURL *curl, struct fetch *call);
