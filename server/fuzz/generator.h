/* Random LLVM IR that has no undefined behaviour, for testing compilers. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

/* A request that holds a random kernel against itself, for cJSON_Delete. The same seed gives the same
 * request on every target of a family. */
cJSON *fuzz_request(uint64_t seed, const char *target);
