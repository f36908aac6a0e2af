/* Each harness is called by libFuzzer, or by replay.c. docs/parser-fuzzing.md says how to run them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* What a harness returns. libFuzzer makes no further inputs from one that is dropped. */
enum { INPUT_KEPT = 0, INPUT_DROPPED = -1 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* How many inputs the parser took without complaint, so that a test can tell that seeds get past its door. */
__attribute__((weak)) unsigned accepted_inputs;
