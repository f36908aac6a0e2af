#pragma once

#include "worker/front/generated.h"

extern const struct kind loops_kind;
