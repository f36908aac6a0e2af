/* Reads a JSON document into structs by tables of fields, and says where it is wrong.
 * Every function that returns false has filled in the refusal. */
#pragma once

#include "common/json.h"
#include "schema/request.h"

struct reader {
    struct arena *arena;
    const struct limits *limits;
    struct refusal *refusal;
    GString *path; /* the JSON Pointer of what is being read */
};

/* Reads `json` into `out`, whose type each function names. */
typedef bool read_function(struct reader *reader, const cJSON *json, void *out);

/* A table of fields ends with a row that has no name. */
struct field {
    const char *name;
    read_function *read;
    size_t offset; /* of its `out` in the struct; 0 also hands a function the whole struct */
    bool required;
};

/* Parses the text and gives it to `read`. The tree belongs to the arena. */
bool read_document(struct arena *arena, const char *text, size_t length, const struct limits *limits,
                   struct refusal *refusal, read_function *read, void *out);

bool refuse(struct reader *reader, const char *code, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool refuse_over_limit(struct reader *reader, const char *what, const char *limit_name, int64_t limit);

/* Reads one member or element of what is being read. An element's `index` goes into the path. */
bool read_child(struct reader *reader, const cJSON *child, int index, read_function *read, void *out);

/* Reads every member or element, each `stride` bytes after the last. */
bool read_children(struct reader *reader, const cJSON *json, read_function *read, void *out, size_t stride);

bool read_fields(struct reader *reader, const cJSON *json, const struct field *fields, void *out);

bool expect_object(struct reader *reader, const cJSON *json);
bool expect_array(struct reader *reader, const cJSON *json, int least, int most);
bool read_whole(struct reader *reader, const cJSON *json, uint64_t least, uint64_t most, uint64_t *out);

/* Finds a string in a table of `count` rows, `stride` bytes apart, each of which starts with its name. */
bool read_choice(struct reader *reader, const cJSON *json, const char *what, const void *table, size_t count,
                 size_t stride, int *index);
#define READ_CHOICE(reader, json, what, table, index) \
    read_choice(reader, json, what, table, G_N_ELEMENTS(table), sizeof(*(table)), index)

read_function read_text;    /* const char * */
read_function read_flag;    /* bool */
read_function read_amount;  /* double, finite and not negative */
read_function read_formula; /* const struct formula *, from a whole number or a string */

/* VALUEs, in value.c. Each keeps a const cJSON *, unless `out` is NULL. */
read_function read_value;
read_function read_scalar_value;
read_function read_hex;          /* the string of a buffer's bytes */
read_function read_named_values; /* an object from name to VALUE */

/* The first `size` bytes of a string that read_hex took. */
void hex_to_bytes(const char *hex, size_t size, uint8_t *bytes);

/* Parts of a request that have files of their own. */
read_function read_kernel; /* struct kernel_spec */
read_function read_passes; /* const char * */
read_function read_args;   /* struct request */
read_function read_launch; /* struct launch_spec */
