/* The nvptx:SM targets. */
#pragma once

#include "worker/target/gpu/gpu.h"

extern const struct target_family nvptx_family;
