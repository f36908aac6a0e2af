/* Runs a vector instruction: gathers its sources into columns, applies the meaning, and merges the result. */
#include "worker/target/amdgpu/emulator/vector.h"

#include <string.h>

INLINED bool flushes(uint32_t mode, enum number_format format, bool result) {
    uint32_t keeps = format == FORMAT_F32 ? MODE_KEEPS_F32_INPUTS : MODE_KEEPS_OTHER_INPUTS;
    return format != FORMAT_BITS && format != FORMAT_BF16 && !(mode & keeps << result);
}

static void flush(enum number_format format, uint32_t *words, uint32_t count) {
    for (size_t i = 0; i < count; i++) {
        if (format == FORMAT_F64)
            PUT_F64(words, i, flushed_f64(GET_F64(words, i)));
        else
            PUT_F32(words, i,
                    format == FORMAT_F32 ? flushed_f32(GET_F32(words, i)) : flushed_half(GET_F32(words, i)));
    }
}

VECTORISED static void edit_source(const struct source *source, const uint32_t *from, uint32_t *to,
                                   uint32_t count) {
    const uint32_t above = 32 - source->shift - source->width, spare = 32 - source->width,
                   flip = source->flip;
    const uint32_t keep = source->keep & (source->sign_extends ? UINT32_MAX : UINT32_MAX >> spare);
    if (source->wide) {
        EVERY_LANE(i, count)
        to[i] = from[i];
        from += MOST_LANES;
        to += MOST_LANES;
    }
    EVERY_LANE(i, count)
    to[i] = ((uint32_t)((int32_t)(from[i] << above) >> spare) & keep) ^ flip;
    if (source->format == FORMAT_F16) {
        EVERY_LANE(i, count)
        PUT_F32(to, i, from_half(to[i]));
    } else if (source->format == FORMAT_BF16) {
        EVERY_LANE(i, count)
        PUT_F32(to, i, from_bfloat(to[i]));
    }
}

INLINED const uint32_t *fetch_source(struct wave *wave, const struct source *source, uint32_t *temporary) {
    if (source->from.vector)
        return wave->v[source->from.low];
    uint64_t value = scalar_read(wave, &source->from);
    for (size_t i = 0; i < MOST_LANES; i++)
        temporary[i] = value;
    if (source->wide)
        for (size_t i = 0; i < MOST_LANES; i++)
            temporary[MOST_LANES + i] = value >> 32;
    return temporary;
}

INLINED const uint32_t *edited_source(const struct wave *wave, const struct source *source,
                                      const uint32_t *words, uint32_t *temporary) {
    if (!source->edited)
        return words;
    edit_source(source, words, temporary, wave->lanes);
    return temporary;
}

INLINED void merge(uint32_t *to, const uint32_t *from, uint64_t lanes, uint32_t count) {
    EVERY_LANE(i, count)
    to[i] = (from[i] & LANE_IN(lanes, i)) | (to[i] & ~LANE_IN(lanes, i));
}

INLINED void clamp(enum number_format format, uint32_t *words, uint32_t count) {
    if (format == FORMAT_F64) {
        for (size_t i = 0; i < count; i++)
            PUT_F64(words, i, GET_F64(words, i) > 0 ? MIN(GET_F64(words, i), 1) : 0);
    } else {
        EVERY_LANE(i, count)
        PUT_F32(words, i, GET_F32(words, i) > 0 ? MIN(GET_F32(words, i), 1) : 0);
    }
}

/* Turns what a meaning gave into the bits that its register is to hold. */
INLINED void edit_result(const struct wave *wave, const struct result *result, uint32_t *words) {
    const uint32_t count = wave->lanes, shift = result->shift, field = result->field, kept = result->kept;
    if (result->clamps)
        clamp(result->format, words, count);
    if (result->format == FORMAT_F16) {
        const uint32_t if_denormal = flushes(wave->mode, FORMAT_F16, true) ? 0x8000 : 0xffff;
        EVERY_LANE(i, count) {
            uint32_t half = to_half(GET_F32(words, i));
            words[i] = half & 0x7c00 ? half : half & if_denormal;
        }
    } else if (result->format == FORMAT_BF16) {
        EVERY_LANE(i, count)
        words[i] = to_bfloat(GET_F32(words, i));
    }
    const uint32_t *old = wave->v[result->to];
    const uint32_t sign = result->sign_fills ? field & ~(field >> 1) : 0;
    EVERY_LANE(i, count) {
        uint32_t placed = words[i] << shift & field;
        words[i] = placed | -(placed & sign) | (old[i] & kept);
    }
}

VECTORISED static void commit(struct wave *wave, const struct result *result, uint32_t *words,
                              uint64_t lanes) {
    if (result->edited)
        edit_result(wave, result, words);
    for (size_t w = 0; w < result->words; w++)
        merge(wave->v[result->to + w], words + w * MOST_LANES, lanes, wave->lanes);
}

/* A register that an index moves out of the kernel's allocation is v0 to read, and nothing to write. */
static void add_index(const struct wave *wave, struct operation *operation, unsigned indexed,
                      uint32_t index) {
    uint64_t limit = wave->emulator->vgprs;
    for (unsigned i = 0; i < operation->source_count; i++) {
        struct source *source = &operation->sources[i];
        uint64_t moved = (uint64_t)source->from.low + index;
        if (indexed >> i & 1 && source->from.vector)
            source->from.low = moved + source->wide < limit ? moved : 0;
    }
    struct result *result = &operation->result;
    if (indexed & INDEXED_RESULT && (uint64_t)result->to + index + result->words > limit)
        result->words = 0;
    else if (indexed & INDEXED_RESULT)
        result->to += index;
}

/* Returns the flags; narrows `lanes` to those that DPP lets it write. */
static uint64_t compute_carefully(struct wave *wave, const struct operation *operation,
                                  const struct routing *routing, uint32_t *result, uint64_t *lanes) {
    struct lanes in = {
        {NULL}, result, scalar_read(wave, &operation->mask_in), wave->lanes, operation->immediate};
    for (unsigned i = 0; i < operation->source_count; i++) {
        const struct source *source = &operation->sources[i];
        uint32_t *temporary = wave->temporaries[i];
        const uint32_t *words = fetch_source(wave, source, temporary);
        if (routing && i == 0) {
            for (size_t w = 0; w <= source->wide; w++)
                *lanes = routing_apply(routing, wave, words + w * MOST_LANES, temporary + w * MOST_LANES);
            words = temporary;
        }
        words = edited_source(wave, source, words, temporary);
        if (flushes(wave->mode, source->format, false)) {
            words = memmove(temporary, words, (1 + source->wide) * sizeof(column));
            flush(source->format, temporary, wave->lanes);
        }
        in.sources[i] = words;
    }
    uint64_t flags = operation->meaning(&in);
    if (operation->result.format != FORMAT_F16 && flushes(wave->mode, operation->result.format, true))
        flush(operation->result.format, result, wave->lanes);
    return flags;
}

/* Handles everything, including what is rare: DPP, indexing, v_cmpx and other floating-point modes. */
static void run_carefully(struct wave *wave, const struct instruction *instruction) {
    struct vector_instruction vector = instruction->vector;
    uint64_t lanes = wave_exec(wave), flags = 0;
    for (unsigned n = 0; n < vector.count; n++) {
        struct operation *operation = &vector.operations[n];
        if (operation->uses_floats && (wave->mode | MODE_DENORMALS) != MODE_USUAL) {
            wave_refuse(wave, "a floating-point mode other than IEEE with rounding to nearest");
            return;
        }
        if (vector.indexed | wave->indexed)
            add_index(wave, operation, vector.indexed | wave->indexed,
                      wave->s[M0] & (wave->indexed ? 0xff : ~0U));
        flags = compute_carefully(wave, operation, vector.routing, wave->results[n], &lanes);
    }
    for (unsigned n = 0; n < vector.count; n++)
        commit(wave, &vector.operations[n].result, wave->results[n], lanes);
    scalar_write(wave, &vector.operations[0].mask_out, flags & lanes);
    if (vector.writes_exec)
        wave_set_pair(wave, EXEC, (wave_pair(wave, EXEC) & ~wave->all_lanes) | (flags & lanes));
    wave->emulator->approximate |= vector.approximate;
}

INLINED uint64_t compute(struct wave *wave, const struct operation *operation, uint32_t *result) {
    struct lanes in;
    in.result = result;
    in.mask = scalar_read(wave, &operation->mask_in);
    in.count = wave->lanes;
    in.immediate = operation->immediate;
    for (unsigned i = 0; i < operation->source_count; i++) {
        const struct source *source = &operation->sources[i];
        uint32_t *temporary = wave->temporaries[i];
        in.sources[i] = edited_source(wave, source, fetch_source(wave, source, temporary), temporary);
    }
    return operation->meaning(&in);
}

VECTORISED static void run_quickly(struct wave *wave, const struct instruction *instruction) {
    const struct vector_instruction *vector = &instruction->vector;
    const struct operation *first = vector->operations, *last = first + vector->count - 1;
    if (G_UNLIKELY(wave->indexed ||
                   (wave->mode != MODE_USUAL && (first->uses_floats || last->uses_floats)))) {
        run_carefully(wave, instruction);
        return;
    }
    const uint64_t lanes = wave_exec(wave);
    const bool in_place = lanes == wave->all_lanes && !last->result.edited;
    if (first != last)
        compute(wave, first, wave->results[0]);
    uint64_t flags = compute(wave, last, in_place ? wave->v[last->result.to] : wave->results[1]);
    if (first != last)
        commit(wave, &first->result, wave->results[0], lanes);
    if (!in_place)
        commit(wave, &last->result, wave->results[1], lanes);
    if (last->writes_mask)
        scalar_write(wave, &last->mask_out, flags & lanes);
    wave->emulator->approximate |= vector->approximate;
}

instruction_run *vector_runner(const struct vector_instruction *vector) {
    return vector->routing || vector->indexed || vector->writes_exec ? run_carefully : run_quickly;
}
