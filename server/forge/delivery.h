/* What a forge posts to a hook. */
#pragma once

#include "server/forge/hook.h"

/* Whether `proof`, the value of the forge's proof_header, shows that the sender knows the secret.
 * Its time does not depend on how much of the proof is right. */
bool delivery_is_authentic(const struct hook *hook, const char *proof, const char *body, size_t length);

struct delivery {
    const struct hook *hook;
    const char *event;
    const char *ignored; /* why it asks for no run; or NULL, and */
    struct run run;      /* with strings that point into the payload */
};

read_function read_delivery; /* struct delivery, with its hook and event set */
