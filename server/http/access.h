/* Who may call. A local service that has never had a token serves the programs on its machine, and the
 * dashboard's own pages. Any other asks for a token. */
#pragma once

#include "server/http/call.h"

/* Fills in the call's caller; or is false, with a reply. */
bool access_admit(struct call *call);
