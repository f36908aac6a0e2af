/* Resolves a vector instruction's operands and modifiers into one or two operations. */
#include "worker/target/amdgpu/emulator/vector.h"

#include <string.h>

struct builder {
    struct syntax *syntax;
    const struct vector_row *row;
    struct operation common;
    struct printed result, sources[3];
    char result_type, types[3];
    unsigned source_count, accumulator; /* a bit for the source that is the result's old value */
    uint32_t op_sel, op_sel_hi, neg_lo, neg_hi;
    bool result_high;
};

struct field {
    uint8_t shift, width;
};

static bool is_16_bit(char type) {
    return type && strchr("wshbr", type);
}

static enum number_format format_of(char type) {
    static const char letters[] = " hbfF";
    const char *at = type ? strchr(letters, type) : NULL;
    return at ? at - letters : FORMAT_BITS;
}

static bool has(const struct builder *builder, enum vector_trait trait) {
    return builder->row->traits & trait;
}

static void refuse_modifier(const struct builder *builder, const char *name) {
    syntax_refuse(builder->syntax, "modifier", name);
}

static void read_selectors(struct builder *builder) {
    struct syntax *syntax = builder->syntax;
    const char *op_sel = syntax_modifier(syntax, "op_sel");
    builder->op_sel = op_sel ? syntax_list(op_sel, 1) : 0;
    if (has(builder, PACKED | MIXED | DOT)) {
        builder->op_sel_hi = syntax_bits(syntax, "op_sel_hi", has(builder, MIXED) ? 0 : 7);
    } else if (op_sel && *builder->row->shape != 'm') {
        /* The last entry is for the result, if there is one more than there are sources. */
        unsigned last = strlen(op_sel) / 2 - 1;
        if (last > G_N_ELEMENTS(builder->sources)) {
            refuse_modifier(builder, "op_sel");
        } else if (last >= strcspn(strchr(builder->row->shape, '=') + 1, "m+")) {
            builder->result_high = builder->op_sel >> last & 1;
            builder->op_sel &= low_ones(last);
        }
    }
    if (has(builder, PACKED | DOT)) {
        builder->neg_lo = syntax_bits(syntax, "neg_lo", 0);
        builder->neg_hi = syntax_bits(syntax, "neg_hi", 0);
    }
}

static struct printed read_whole(const struct builder *builder, char type) {
    return syntax_operand(builder->syntax, has(builder, PACKED) && !is_16_bit(type) ? 'P' : type);
}

static void read_results(struct builder *builder) {
    struct syntax *syntax = builder->syntax;
    struct operation *common = &builder->common;
    common->mask_out = (struct operand){.low = SINK, .high = SINK};
    for (const char *type = builder->row->shape; *type != '='; type++) {
        if (*type == 'm') {
            common->writes_mask = true;
            if (!has(builder, WRITES_EXEC) || !syntax->emulator->generation->rdna)
                common->mask_out = syntax_scalar_result(syntax, 'm');
            continue;
        }
        builder->result_type = *type;
        builder->result = read_whole(builder, *type);
        builder->result_high |= builder->result.high_half || has(builder, HIGH_HALF);
        if (!builder->result.operand.vector)
            syntax_refuse(syntax, "result of", syntax->mnemonic);
    }
}

static void read_sources(struct builder *builder) {
    struct syntax *syntax = builder->syntax;
    builder->common.mask_in = (struct operand){.low = ZERO, .high = ZERO};
    for (const char *type = strchr(builder->row->shape, '=') + 1; *type; type++) {
        if (*type == 'm' || *type == 'c') {
            builder->common.mask_in =
                *type == 'm' ? syntax_scalar(syntax, 'm') : syntax_implied(syntax, VCC, 'c');
            continue;
        }
        unsigned i = builder->source_count++;
        if (*type == '+') {
            builder->accumulator = 1U << i;
            builder->types[i] = builder->result_type;
            builder->sources[i] = builder->result;
            builder->sources[i].high_half = builder->result_high;
        } else {
            builder->types[i] = has(builder, MIXED) && builder->op_sel_hi >> i & 1 ? 'h' : *type;
            builder->sources[i] = read_whole(builder, builder->types[i]);
        }
    }
}

/* An SDWA selector, or the whole register. */
static struct field read_field(const struct builder *builder, const char *name) {
    const char *text = syntax_modifier(builder->syntax, name);
    if (!text || g_str_equal(text, "DWORD"))
        return (struct field){0, 32};
    uint8_t width = g_str_has_prefix(text, "BYTE_") ? 8 : 16;
    return (struct field){width * syntax_list(text, 2) % 32, width};
}

static struct source make_source(const struct builder *builder, unsigned i, bool high, bool negated) {
    const struct printed *printed = &builder->sources[i];
    char type = builder->types[i];
    struct source source = {
        .from = printed->operand, .format = format_of(type), .wide = g_ascii_isupper(type)};
    struct field field = {0, 32};
    if (i < 2 && builder->syntax->sdwa && !(builder->accumulator >> i & 1))
        field = read_field(builder, i ? "src1_sel" : "src0_sel");
    source.sign_extends = printed->sign_extended;
    source.keep = is_16_bit(type) && type != 's' ? 0xffff : UINT32_MAX;
    if (is_16_bit(type) && field.width >= 16) {
        field = (struct field){high || printed->high_half ? 16 : field.shift, 16};
        source.sign_extends = type == 's';
    } else if (has(builder, PACKED)) {
        source.from = (struct operand){.constant = (uint32_t)(printed->operand.constant >> 32 * high),
                                       .low = high ? printed->operand.high : printed->operand.low,
                                       .high = ZERO,
                                       .vector = printed->operand.vector};
    } else if ((high || printed->high_half) && !has(builder, MIXED)) {
        refuse_modifier(builder, "op_sel");
    }
    source.shift = field.shift;
    source.width = field.width;

    uint32_t sign = is_16_bit(type) ? 0x8000 : 0x80000000;
    source.keep &= printed->absolute ? ~sign : UINT32_MAX;
    source.flip = printed->negated != negated ? sign : 0;
    if ((printed->absolute || source.flip) && !strchr("fFhbxXr", type))
        refuse_modifier(builder, "neg or abs");
    source.edited = field.width < 32 || printed->absolute || source.flip;
    return source;
}

static struct result make_result(const struct builder *builder, bool high, bool keeps_half) {
    char type = builder->result_type;
    struct result result = builder->common.result;
    result.to = builder->result.operand.low;
    result.words = !type ? 0 : g_ascii_isupper(type) ? 2 : 1;
    result.format = format_of(type);
    result.field = UINT32_MAX;
    if (is_16_bit(type)) {
        result.shift = high ? 16 : 0;
        result.field = 0xffffU << result.shift;
        result.kept = keeps_half ? ~result.field : 0;
    } else if (has(builder, PACKED)) {
        result.to += high;
    } else if (high) {
        refuse_modifier(builder, "op_sel");
    }
    if (builder->syntax->sdwa && type) {
        struct field field = read_field(builder, "dst_sel");
        const char *unused = syntax_modifier(builder->syntax, "dst_unused");
        uint32_t selected = low_ones(field.width) << field.shift;
        result.shift = field.shift;
        result.field = selected & result.field << field.shift;
        result.kept = g_strcmp0(unused, "UNUSED_PRESERVE") == 0 ? ~selected : 0;
        result.sign_fills = g_strcmp0(unused, "UNUSED_SEXT") == 0 && field.width < 32;
    }
    result.edited = result.field != UINT32_MAX || result.clamps;
    return result;
}

static struct operation *add_operation(const struct builder *builder, bool high, bool keeps_half) {
    struct vector_instruction *vector = &builder->syntax->instruction->vector;
    if (vector->count == G_N_ELEMENTS(vector->operations)) {
        syntax_refuse(builder->syntax, "pairing of", builder->syntax->mnemonic);
        vector->count--;
    }
    struct operation *operation = &vector->operations[vector->count++];
    *operation = builder->common;
    operation->result = make_result(builder, high, keeps_half);
    return operation;
}

static void add_sources(const struct builder *builder, struct operation *operation, uint32_t highs,
                        uint32_t negated) {
    operation->source_count = builder->source_count;
    for (unsigned i = 0; i < builder->source_count; i++)
        operation->sources[i] = make_source(builder, i, highs >> i & 1, negated >> i & 1);
}

static void add_operations(struct builder *builder) {
    bool keeps = has(builder, KEEPS_HALF) || builder->syntax->emulator->generation->rdna;
    if (has(builder, PACKS)) {
        for (unsigned i = 0; i < 2; i++) {
            struct operation *operation = add_operation(builder, i, true);
            operation->source_count = 1;
            operation->sources[0] = make_source(builder, i, builder->op_sel >> i & 1, false);
        }
    } else if (has(builder, PACKED)) {
        add_sources(builder, add_operation(builder, false, true), builder->op_sel, builder->neg_lo);
        add_sources(builder, add_operation(builder, true, true), builder->op_sel_hi, builder->neg_hi);
    } else {
        add_sources(builder, add_operation(builder, builder->result_high, keeps),
                    has(builder, DOT) ? 0 : builder->op_sel & ~builder->accumulator, 0);
    }
    if (has(builder, SWAPS)) {
        struct printed first = builder->result;
        builder->result = builder->sources[0];
        builder->sources[0] = first;
        add_sources(builder, add_operation(builder, builder->result.high_half, true), 0, 0);
    }
}

static void read_meaning(struct builder *builder) {
    struct syntax *syntax = builder->syntax;
    struct operation *common = &builder->common;
    common->meaning = builder->row->meaning;
    common->uses_floats = strpbrk(builder->row->shape, "hbfF");
    common->immediate = has(builder, TRUTH_TABLE) ? syntax_number(syntax, "bitop3", 0) : syntax->variant;
    if (has(builder, DOT))
        common->immediate = builder->op_sel << DOT_OP_SEL | builder->op_sel_hi << DOT_OP_SEL_HI |
                            builder->neg_lo << DOT_NEG_LO | builder->neg_hi << DOT_NEG_HI;
    if (builder->row->clamped && syntax_modifier(syntax, "clamp"))
        common->meaning = builder->row->clamped;
    else if (format_of(builder->result_type) != FORMAT_BITS)
        common->result.clamps = syntax_modifier(syntax, "clamp");
}

/* The mnemonic's bit among those that the emulator has met. */
static uint32_t approximate_bit(struct syntax *syntax) {
    const char **names = syntax->emulator->approximate_names;
    unsigned i = 0;
    while (names[i] && !g_str_equal(names[i], syntax->mnemonic))
        i++;
    g_assert(i + 1 < EMULATOR_MOST_APPROXIMATE);
    if (!names[i])
        names[i] = arena_printf(syntax->emulator->arena, "%s", syntax->mnemonic);
    return 1U << i;
}

void vector_build(struct syntax *syntax, const void *row) {
    struct builder builder = {.syntax = syntax, .row = row};
    struct vector_instruction *vector = &syntax->instruction->vector;
    read_selectors(&builder);
    read_results(&builder);
    read_sources(&builder);
    read_meaning(&builder);
    add_operations(&builder);
    if (syntax->dpp)
        vector->routing = routing_build(syntax);
    if (syntax->dpp && (vector->count > 1 || !builder.sources[0].operand.vector))
        refuse_modifier(&builder, "dpp");
    if (has(&builder, APPROXIMATE))
        vector->approximate |= approximate_bit(syntax);
    vector->writes_exec = has(&builder, WRITES_EXEC);
    vector->indexed = (has(&builder, M0_SOURCE) ? 1 : 0) | (has(&builder, M0_RESULT) ? INDEXED_RESULT : 0);
    if (vector->indexed)
        syntax_implied(syntax, M0, 'u');
    syntax->instruction->run = vector_runner(vector);
}
