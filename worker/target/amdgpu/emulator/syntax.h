/* One instruction as the disassembler prints it, on its way to a struct instruction.
 *
 * A row's shape lists its printed operands, results before `=` and sources after, one letter each:
 *
 *     u  32 bits             U  64 bits          I  64 bits, whose literal is sign-extended
 *     w  unsigned 16 bits    s  signed 16 bits   k  signed 16-bit immediate
 *     f  f32                 F  f64              h  f16                 b  bf16
 *     x, X, r  the bits of an f32, f64 or f16: abs and neg apply, but denormals are never flushed
 *     p, q     a pair of f16 or of bf16, as 32 bits       P  a pair of 32-bit values
 *     m  a lane mask         c  vcc, not printed     +  the result's old value, not printed
 */
#pragma once

#include "worker/target/amdgpu/emulator/machine.h"

enum { MOST_TOKENS = 12 };

struct syntax {
    struct emulator *emulator;
    struct instruction *instruction;
    uint32_t encoding; /* its first word */
    const char *mnemonic;
    uint32_t variant; /* what the `*` or `@` of its spelling stood for */
    bool sdwa, dpp;
    char *operands[MOST_TOKENS], *modifiers[MOST_TOKENS];
    unsigned operand_count, operands_taken, modifier_count;
};

/* An operand with what was printed around it. */
struct printed {
    struct operand operand;
    unsigned words; /* 0 for a constant, `off` and `null` */
    bool negated, absolute, sign_extended, high_half;
};

/* Each row starts with its spellings, separated by spaces. In one, `*` stands for each condition of a
 * comparison, `@` for each of global, flat, scratch and buffer, and `{a,b}` for each choice. */
struct instruction_table {
    const void *rows;
    size_t count, row_size;
    void (*build)(struct syntax *syntax, const void *row);
};
#define INSTRUCTION_TABLE(name, rows, build) \
    const struct instruction_table name = {rows, G_N_ELEMENTS(rows), sizeof *(rows), build}

extern const struct instruction_table amdgpu_scalar_table, amdgpu_control_table, amdgpu_cross_lane_table,
    amdgpu_memory_table, amdgpu_integer_table, amdgpu_float_table;

/* Cuts the text up in place. */
void syntax_split(struct syntax *syntax, char *text);

/* Makes the instruction refuse to run. The first reason given stands, and building may carry on. */
void syntax_refuse(struct syntax *syntax, const char *kind, const char *name);

/* The next operand's text, or "". */
const char *syntax_next(struct syntax *syntax);

/* The next operand, of a type from a shape; its registers count as touched. */
struct printed syntax_operand(struct syntax *syntax, char type);
/* The same, for one that must be a scalar, or a scalar register that is written, or `words` VGPRs. */
struct operand syntax_scalar(struct syntax *syntax, char type);
struct operand syntax_scalar_result(struct syntax *syntax, char type);
uint16_t syntax_vgprs(struct syntax *syntax, unsigned words);
/* A scalar register that is not printed. */
struct operand syntax_implied(struct syntax *syntax, enum scalar_register low, char type);

/* Narrows the operand just taken to its low or high half. */
void syntax_only_half(struct syntax *syntax, bool high);
/* Makes the operand just taken the one that arrives later, in order with loads of some counters. */
void syntax_loaded(struct syntax *syntax, unsigned ordered_with);

/* Takes a modifier and returns what follows its colon, or NULL. One that is never taken is refused. */
const char *syntax_modifier(struct syntax *syntax, const char *name);
int64_t syntax_number(struct syntax *syntax, const char *name, int64_t otherwise);
/* A list such as [1,0,1], with `bits` for each entry and the first entry lowest. */
uint32_t syntax_list(const char *text, unsigned bits);
uint32_t syntax_bits(struct syntax *syntax, const char *name, uint32_t otherwise);
/* Accepts whatever is left, for an instruction that has no effect on values. */
void syntax_ignore_rest(struct syntax *syntax);

/* Fills a plain_instruction's operands from a shape in which `v` is a VGPR. */
void syntax_plain(struct syntax *syntax, const char *shape);
