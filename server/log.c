#include "server/log.h"

#include "common/json.h"

#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_TEXT_BYTES = 600 };

static bool as_json;
static enum log_level least_level = LOG_LEVEL_WARNING;

void log_as_json(enum log_level least) {
    as_json = true;
    least_level = least;
}

static cJSON *start_line(const char *level, const char *event) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    cJSON *line = cJSON_CreateObject();
    cJSON_AddStringToObject(line, "time", time);
    cJSON_AddStringToObject(line, "level", level);
    cJSON_AddStringToObject(line, "event", event);
    return line;
}

static void add_text(cJSON *line, const char *name, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, MOST_TEXT_BYTES));
    cJSON_AddStringToObject(line, name, valid);
}

/* A pipe that nobody reads must not stop the service, so lines are dropped while it is full. */
static void write_line(cJSON *line) {
    static GMutex lock;
    static int64_t dropped;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (dropped)
        cJSON_AddNumberToObject(line, "lines_dropped", (double)dropped);
    g_autofree char *text = json_print(line);
    bool has_room = poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0;
    dropped = has_room && dprintf(STDERR_FILENO, "%s\n", text) > 0 ? 0 : dropped + 1;
}

void log_info(const char *event, ...) {
    if (least_level > LOG_LEVEL_INFO)
        return;
    g_autoptr(cJSON) line = start_line("info", event);
    va_list pairs;
    va_start(pairs, event);
    for (const char *name; (name = va_arg(pairs, const char *));) {
        const char *text = va_arg(pairs, const char *);
        if (text)
            add_text(line, name, text);
    }
    va_end(pairs);
    write_line(line);
}

void log_warning(const char *event, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!as_json) {
        warnx("%s", message);
        return;
    }
    g_autoptr(cJSON) line = start_line("warning", event);
    add_text(line, "message", message);
    write_line(line);
}
