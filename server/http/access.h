/* Who may call. There are no accounts, so only programs on this machine, and the dashboard's own pages. */
#pragma once

#include "server/http/call.h"

/* False, with a reply, for anyone else. A webhook's delivery carries its own proof, which its route checks.
 */
bool access_admit(struct call *call, const char *method, const char *path);
