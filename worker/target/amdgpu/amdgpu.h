/* The amdgpu:GFX targets. */
#pragma once

#include "worker/target/gpu/gpu.h"

extern const struct target_family amdgpu_family;

/* The emulator as a device. */
extern const struct gpu_device amdgpu_emulated;
