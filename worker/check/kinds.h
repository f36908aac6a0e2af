/* What generated kinds say about their inputs: default `args`, sizes worth trying, and valid contents. */
#pragma once

#include "worker/check/generate.h"

/* `specs` has the request's entry for each parameter, or NULL. The kinds' defaults fill what it leaves out.
 */
bool kinds_complete_args(struct interface *interface, const struct arg_spec **specs, struct problem *problem);

/* Once the sizes are bounded: the buffers that the kinds fill themselves, and what their usual sizes imply.
 */
bool kinds_finish(struct interface *interface, struct problem *problem);

/* Gives sizes the values that they have in a case or a timing that leaves them out. */
void kinds_set_usual(struct inputs *inputs, uint32_t input);

/* Fills a batch with the scalars of the next few marked sizes. False if none are left. */
bool kinds_next_marks(struct generator *generator, struct inputs *inputs, uint32_t most);

/* Makes one input's generated buffers valid. */
void kinds_fill(struct generator *generator, struct inputs *inputs, uint32_t input, bool is_case);

/* False for an input that a kind does not take. Unless `problem` is NULL, it says why, under `path`. */
bool kinds_validate(const struct inputs *inputs, uint32_t input, const char *path, struct problem *problem);

/* NULL if the kinds take every input. Otherwise `endings`, in which the others are ENDED_NOT_RUN. */
const uint8_t *kinds_leave_out(const struct inputs *inputs, uint8_t *endings);
