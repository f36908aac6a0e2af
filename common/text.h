#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Steps over the prefix, if the text starts with it. */
static inline bool skip_prefix(const char **text, const char *prefix) {
    size_t length = strlen(prefix);
    bool found = strncmp(*text, prefix, length) == 0;
    *text += found ? length : 0;
    return found;
}

/* A secret's file as an editor may save it: without its byte order mark, and the space around it. */
static inline char *text_trim_line(char *text) {
    skip_prefix((const char **)&text, BYTE_ORDER_MARK);
    return g_strstrip(text);
}
