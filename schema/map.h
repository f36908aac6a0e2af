/* The `map` and `reduce` kinds, as a request describes them. */
#pragma once

#include "schema/expression.h"

enum { MAP_MOST_INPUTS = 16 };

struct map_input {
    const char *name;
    struct scalar_type type;
};

/* The value that leaves the other operand as it is. */
enum identity { IDENTITY_ZERO, IDENTITY_ONE, IDENTITY_ALL_ONES, IDENTITY_LEAST, IDENTITY_GREATEST };

struct map_spec {
    struct map_input inputs[MAP_MOST_INPUTS];
    int input_count;
    struct expression body;
    const struct operation *combine; /* NULL for a map */
    enum identity identity;
};

/* Each fills in a struct kernel_spec, whose `details` become a struct map_spec. */
read_function read_map;
read_function read_reduce;
