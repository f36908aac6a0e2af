/* The service's log, on standard error. */
#pragma once

#include <glib.h>

enum log_level { LOG_LEVEL_INFO, LOG_LEVEL_WARNING };

/* From now on, writes JSON lines. Until then there are only warnings, as plain text. */
void log_as_json(enum log_level least);

/* The event's name, then pairs of a name and its text, up to NULL. A text that is NULL is left out. */
void log_info(const char *event, ...) G_GNUC_NULL_TERMINATED;

void log_warning(const char *event, const char *format, ...) G_GNUC_PRINTF(2, 3);
