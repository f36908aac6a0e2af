/* What the parts of the encoder share. */
#pragma once

#include "worker/oracle/routine.h"
#include "worker/oracle/smt/encode.h"

#include <setjmp.h>

struct encoder {
    struct arena *arena;
    const struct program *program;
    const struct symbolic_inputs *inputs;
    struct behaviour *behaviour;
    struct encoding encoding;
    struct symbol *slots; /* a value wider than a word is whole in its first slot */
    struct symbol guard;  /* the inputs that reach this step, if they have not ended */
    GPtrArray *objects;   /* by serial, less one */
    GHashTable *visits;   /* of each site that chooses */
    uint32_t depth;
    uint64_t steps, last_symbol;
    struct problem *problem;
    jmp_buf refusal;
};

typedef void step_encoder(struct encoder *e, const struct step *step);

G_NORETURN void encoder_refuse(struct encoder *e, const char *why);
struct symbol encoder_input(const struct encoder *e, const struct step *step, uint32_t index);
void encoder_end_if(struct encoder *e, struct symbol condition, enum ending ending);

/* A fresh variable each time that the site is reached. */
struct symbol encoder_choice(struct encoder *e, const char *kind, uint64_t site, uint32_t width);

/* memory.c */
void encoder_create_objects(struct encoder *e);
void encoder_free_allocas(struct encoder *e, guint first);
step_encoder encode_address, encode_origin, encode_alloca, encode_lifetime, encode_check_access, encode_read,
    encode_write, encode_fill, encode_copy, encode_strays;

/* floats.c */
step_encoder encode_float, encode_integer_to_float, encode_nan_choice;
