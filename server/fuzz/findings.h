/* The kernels of a run that did not pass: tells them apart, keeps them in a folder, and chooses which to
 * reduce. Each function that returns a string returns NULL, or what went wrong, for g_free. */
#pragma once

#include "server/cli/client/client.h"

struct findings;

/* `announce` gets a line, not yet plain, for each new finding and each reduction that fails. */
struct findings *findings_new(const char *folder, void (*announce)(const char *line));
void findings_free(struct findings *findings);

/* Takes in a task that has ended: a random kernel, or a reduction that findings_next_request asked for. */
char *findings_note(struct findings *findings, struct client *client, const struct task *task);

/* The request, for cJSON_Delete, of a reduction that is worth its time; or NULL. Once there are no more
 * kernels to test, the time is free. */
cJSON *findings_next_request(struct findings *findings, bool time_is_free);

/* Lines, not yet plain, for the end of a run. */
void findings_append(GString *text, const struct findings *findings);
