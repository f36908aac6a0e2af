/* Reads operands and modifiers from the disassembler's text. */
#include "worker/target/amdgpu/emulator/syntax.h"

#include "common/text.h"
#include "worker/target/amdgpu/emulator/numbers.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    uint16_t low, words;
} named_registers[] = {
    {"vcc", VCC, 2},
    {"vcc_lo", VCC, 1},
    {"vcc_hi", VCC + 1, 1},
    {"exec", EXEC, 2},
    {"exec_lo", EXEC, 1},
    {"exec_hi", EXEC + 1, 1},
    {"m0", M0, 1},
    {"null", ZERO, 0},
    {"off", ZERO, 0},
    {"flat_scratch", FLAT_SCRATCH, 2},
    {"flat_scratch_lo", FLAT_SCRATCH, 1},
    {"flat_scratch_hi", FLAT_SCRATCH + 1, 1},
    {"src_shared_base", SHARED_BASE, 2},
    {"src_private_base", PRIVATE_BASE, 2},
};

static bool cut_suffix(char *text, const char *suffix) {
    bool found = g_str_has_suffix(text, suffix);
    if (found)
        text[strlen(text) - strlen(suffix)] = '\0';
    return found;
}

/* Ends the token at the next space or comma outside brackets, and returns what follows. */
static char *cut_token(char *text, bool *comma) {
    int depth = 0;
    for (; *text && (depth > 0 || (*text != ' ' && *text != ',')); text++)
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    *comma = *text == ',';
    if (*text)
        *text++ = '\0';
    return text + strspn(text, " ");
}

void syntax_split(struct syntax *syntax, char *text) {
    bool is_operand = false;
    char *rest = cut_token(text, &is_operand);
    syntax->dpp = cut_suffix(text, "_dpp");
    syntax->sdwa = cut_suffix(text, "_sdwa");
    if (!cut_suffix(text, "_e32"))
        cut_suffix(text, "_e64");
    syntax->mnemonic = text;
    for (is_operand = true; *rest;) {
        unsigned *count = is_operand ? &syntax->operand_count : &syntax->modifier_count;
        if (*count == MOST_TOKENS) {
            syntax_refuse(syntax, "modifier", rest);
            return;
        }
        (is_operand ? syntax->operands : syntax->modifiers)[(*count)++] = rest;
        rest = cut_token(rest, &is_operand);
    }
}

void syntax_refuse(struct syntax *syntax, const char *kind, const char *name) {
    if (!syntax->instruction->refusal)
        syntax->instruction->refusal = arena_printf(syntax->emulator->arena, "the %s %s", kind, name);
}

const char *syntax_next(struct syntax *syntax) {
    return syntax->operands_taken < syntax->operand_count ? syntax->operands[syntax->operands_taken++] : "";
}

static unsigned words_of(const struct syntax *syntax, char type) {
    if (type == 'm' || type == 'c')
        return syntax->emulator->generation->lanes / 32;
    return g_ascii_isupper(type) ? 2 : 1;
}

static uint64_t inline_float(double value, char type) {
    if (g_ascii_isupper(type) && type != 'P') /* the hardware's 1/(2 pi) is not the nearest double */
        return value > 0.15 && value < 0.16 ? UINT64_C(0x3fc45f306dc9c882) : bits_f64(value);
    if (strchr("hrp", type))
        return to_half((float)value);
    return strchr("bq", type) ? bits_f32((float)value) >> 16 : bits_f32((float)value);
}

/* Returns the end of the number. */
static const char *read_constant(const char *text, char type, uint64_t *value) {
    char *end = NULL;
    *value = g_ascii_strtoull(text, &end, 0);
    if (*end == '.')
        *value = inline_float(g_ascii_strtod(text, &end), type);
    else if (type == 'k')
        *value = sign_extended(*value, 16);
    else if (g_str_has_prefix(text, "0x") && *value <= UINT32_MAX)
        *value = strchr("FX", type) ? *value << 32
                 : type == 'I'      ? (uint64_t)sign_extended(*value, 32)
                                    : *value;
    if (!g_ascii_isupper(type))
        *value &= type == 'm' ? UINT64_MAX : UINT32_MAX;
    return end;
}

static void touch(struct syntax *syntax, const struct printed *printed) {
    struct instruction *instruction = syntax->instruction;
    unsigned low = printed->operand.low, end = low + printed->words;
    if (instruction->span_count == MOST_SPANS) {
        syntax_refuse(syntax, "operands of", syntax->mnemonic);
        return;
    }
    instruction->spans[instruction->span_count++] =
        (struct span){2 * (low + (printed->operand.vector ? SCALAR_REGISTERS : 0)), 2 * printed->words};
    if (printed->operand.vector && low >= FIRST_AGPR)
        instruction->agprs = MAX(instruction->agprs, end - FIRST_AGPR);
    else if (printed->operand.vector)
        instruction->vgprs = MAX(instruction->vgprs, end);
}

void syntax_only_half(struct syntax *syntax, bool high) {
    struct span *span = &syntax->instruction->spans[syntax->instruction->span_count - 1];
    *span = (struct span){(span->first & ~1) + high, 1};
}

void syntax_loaded(struct syntax *syntax, unsigned ordered_with) {
    struct instruction *instruction = syntax->instruction;
    instruction->loaded = instruction->spans[--instruction->span_count];
    instruction->ordered_with = ordered_with;
}

/* Returns the end of the name, or NULL. */
static const char *read_register(const char *text, struct printed *printed) {
    size_t length = strcspn(text, "|)");
    if ((*text != 's' && *text != 'v' && *text != 'a') || (text[1] != '[' && !g_ascii_isdigit(text[1]))) {
        for (size_t i = 0; i < G_N_ELEMENTS(named_registers); i++) {
            if (strlen(named_registers[i].name) != length ||
                strncmp(text, named_registers[i].name, length) != 0)
                continue;
            printed->operand.low = named_registers[i].low;
            printed->words = named_registers[i].words;
            return text + length;
        }
        return NULL;
    }
    char *end = NULL;
    bool range = text[1] == '[';
    unsigned long first = strtoul(text + 1 + range, &end, 10),
                  last = range && *end == ':' ? strtoul(end + 1, &end, 10) : first;
    if ((range && *end != ']') || last < first || last >= (*text == 's' ? NUMBERED_SGPRS : FIRST_AGPR))
        return NULL;
    printed->operand.vector = *text != 's';
    printed->operand.low = first + (*text == 'a' ? FIRST_AGPR : 0);
    printed->words = last - first + 1;
    return end + range;
}

static bool is_number(const char *text) {
    return g_ascii_isdigit(text[*text == '-']);
}

struct printed syntax_operand(struct syntax *syntax, char type) {
    const char *whole = syntax_next(syntax), *text = whole;
    const struct printed nothing = {.operand = {.low = ZERO, .high = ZERO}};
    struct printed printed = nothing;
    printed.sign_extended = skip_prefix(&text, "sext(");
    printed.negated = skip_prefix(&text, "neg(") || (!is_number(text) && skip_prefix(&text, "-"));
    printed.absolute = skip_prefix(&text, "|");
    skip_prefix(&text, "lit(");
    text = is_number(text) ? read_constant(text, type, &printed.operand.constant)
                           : read_register(text, &printed);
    printed.high_half = text && skip_prefix(&text, ".h");
    bool is_half = printed.high_half || (text && skip_prefix(&text, ".l"));
    bool wide = words_of(syntax, type) == 2;
    if (!text || text[strspn(text, "|)")] || (wide && printed.words == 1)) {
        syntax_refuse(syntax, "operand", whole);
        printed = nothing;
    }
    if (wide && printed.words)
        printed.operand.high = printed.operand.low + 1;
    touch(syntax, &printed);
    if (is_half)
        syntax_only_half(syntax, printed.high_half);
    return printed;
}

static void refuse_last_operand(struct syntax *syntax) {
    syntax_refuse(syntax, "operand",
                  syntax->operands_taken ? syntax->operands[syntax->operands_taken - 1] : "");
}

static struct printed bare_operand(struct syntax *syntax, char type, bool vector) {
    struct printed printed = syntax_operand(syntax, type);
    if (printed.negated || printed.absolute || printed.sign_extended || printed.operand.vector != vector)
        refuse_last_operand(syntax);
    return printed;
}

struct operand syntax_scalar(struct syntax *syntax, char type) {
    return bare_operand(syntax, type, false).operand;
}

struct operand syntax_scalar_result(struct syntax *syntax, char type) {
    struct operand operand = syntax_scalar(syntax, type);
    if (operand.low >= SHARED_BASE && operand.low != ZERO)
        refuse_last_operand(syntax);
    return (struct operand){.low = operand.low == ZERO ? SINK : operand.low,
                            .high = operand.high == ZERO ? SINK : operand.high};
}

uint16_t syntax_vgprs(struct syntax *syntax, unsigned words) {
    struct printed printed = bare_operand(syntax, 'u', true);
    if (printed.words != words)
        refuse_last_operand(syntax);
    return printed.operand.low;
}

struct operand syntax_implied(struct syntax *syntax, enum scalar_register low, char type) {
    unsigned words = words_of(syntax, type);
    struct printed printed = {.operand = {.low = low, .high = words == 2 ? low + 1 : ZERO}, .words = words};
    touch(syntax, &printed);
    return printed.operand;
}

const char *syntax_modifier(struct syntax *syntax, const char *name) {
    for (unsigned i = 0; i < syntax->modifier_count; i++) {
        const char *text = syntax->modifiers[i];
        if (skip_prefix(&text, name) && (!*text || skip_prefix(&text, ":"))) {
            syntax->modifiers[i] = syntax->modifiers[--syntax->modifier_count];
            return text;
        }
    }
    return NULL;
}

int64_t syntax_number(struct syntax *syntax, const char *name, int64_t otherwise) {
    const char *text = syntax_modifier(syntax, name);
    if (text && !is_number(text))
        syntax_refuse(syntax, "modifier", name);
    return text ? g_ascii_strtoll(text, NULL, 0) : otherwise;
}

uint32_t syntax_list(const char *text, unsigned bits) {
    uint32_t list = 0;
    for (unsigned at = 0; *text && at < 32; text++) {
        if (g_ascii_isdigit(*text)) {
            list |= (uint32_t)(*text - '0') << at;
            at += bits;
        }
    }
    return list;
}

uint32_t syntax_bits(struct syntax *syntax, const char *name, uint32_t otherwise) {
    const char *text = syntax_modifier(syntax, name);
    return text ? syntax_list(text, 1) : otherwise;
}

void syntax_ignore_rest(struct syntax *syntax) {
    syntax->operands_taken = syntax->operand_count;
    syntax->modifier_count = 0;
}

void syntax_plain(struct syntax *syntax, const char *shape) {
    struct plain_instruction *plain = &syntax->instruction->plain;
    const struct operand nothing = {.low = ZERO, .high = ZERO};
    plain->sources[0] = plain->sources[1] = plain->sources[2] = nothing;
    plain->result = (struct operand){.low = SINK, .high = SINK};
    if (*shape == 'v')
        plain->result.low = syntax_vgprs(syntax, 1);
    else if (*shape != '=')
        plain->result = syntax_scalar_result(syntax, *shape);
    struct operand *source = plain->sources;
    for (const char *type = strchr(shape, '=') + 1; *type; type++, source++) {
        if (*type == 'v')
            source->low = syntax_vgprs(syntax, 1);
        else if (*type == 'c')
            *source = syntax_implied(syntax, VCC, 'c');
        else if (*type == '+')
            *source = (struct operand){.low = plain->result.low == SINK ? ZERO : plain->result.low,
                                       .high = plain->result.high == SINK ? ZERO : plain->result.high};
        else
            *source = syntax_scalar(syntax, *type);
    }
}
