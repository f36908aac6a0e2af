/* Steps one wave, and watches what it has not waited for. An access takes effect at once, but its result
 * counts as pending until an s_waitcnt proves that hardware would have delivered it. */
#include "worker/target/amdgpu/emulator/machine.h"

#include <inttypes.h>
#include <string.h>

static uint64_t address_in_object(const struct wave *wave) {
    return wave->emulator->code_offset + 4 * (uint64_t)wave->current->word;
}

void wave_fault(struct wave *wave, enum ending ending, uint64_t lanes, const char *format, ...) {
    const struct emulator *emulator = wave->emulator;
    struct emulator_report *report = emulator->report;
    const uint32_t *block = emulator->launch.block, *group = emulator->workgroup;
    uint32_t item = wave->first_item + (lanes ? __builtin_ctzll(lanes) : 0), *id = report->work_item;
    item = MIN(item, emulator->items - 1);
    id[0] = item % block[0];
    id[1] = item / block[0] % block[1];
    id[2] = item / block[0] / block[1];
    memcpy(report->workgroup, group, sizeof report->workgroup);

    char what[256];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    g_snprintf(report->why, sizeof report->why,
               "work-item (%u, %u, %u) of workgroup (%u, %u, %u) %s, in `%s` at 0x%" PRIx64, id[0], id[1],
               id[2], group[0], group[1], group[2], what, wave->current->text, address_in_object(wave));
    report->ending = ending;
    wave->state = WAVE_FAULTED;
}

void wave_refuse(struct wave *wave, const char *what) {
    struct emulator *emulator = wave->emulator;
    problem_set(emulator->problem, VERDICT_UNSUPPORTED,
                "the %s emulator does not know %s, in `%s` at 0x%" PRIx64, emulator->generation->gfx, what,
                wave->current->text, address_in_object(wave));
    emulator->refused = true;
    wave->state = WAVE_FAULTED;
}

void wave_overrun(struct wave *wave, const struct instruction *instruction G_GNUC_UNUSED) {
    wave_fault(wave, ENDED_UNDEFINED, wave_exec(wave), "runs past the end of the code");
}

void wave_jump(struct wave *wave, uint64_t address) {
    uint64_t offset = address - CODE_OBJECT_ADDRESS - wave->emulator->code_offset;
    if (offset % 4 || offset / 4 >= wave->emulator->code_words)
        wave_fault(wave, ENDED_UNDEFINED, wave_exec(wave), "jumps to 0x%" PRIx64 ", which is not code",
                   address);
    else
        wave->next = offset / 4;
}

void wave_issue(struct wave *wave, unsigned counted, unsigned awaited) {
    for (enum counter counter = 0; counter < COUNTERS; counter++)
        wave->issued[counter] += counted >> counter & 1;
    if (!awaited)
        return;
    if (wave->load_count == MOST_LOADS)
        memmove(wave->loads, wave->loads + 1, --wave->load_count * sizeof *wave->loads);
    struct pending_load *load = &wave->loads[wave->load_count++];
    load->instruction = wave->current;
    for (enum counter counter = 0; counter < COUNTERS; counter++)
        load->tickets[counter] = awaited >> counter & 1 ? wave->issued[counter] : 0;
    wave->awaited |= wave->current->loaded_summary;
}

void wave_wait(struct wave *wave, const struct instruction *instruction) {
    uint32_t kept = 0;
    wave->awaited = 0;
    for (uint32_t i = 0; i < wave->load_count; i++) {
        struct pending_load load = wave->loads[i];
        uint64_t pending = 0;
        for (enum counter counter = 0; counter < COUNTERS; counter++) {
            unsigned allowed = instruction->allowed[counter];
            if (allowed != UINT8_MAX && load.tickets[counter] + allowed <= wave->issued[counter])
                load.tickets[counter] = 0;
            pending |= load.tickets[counter];
        }
        if (pending) {
            wave->loads[kept++] = load;
            wave->awaited |= load.instruction->loaded_summary;
        }
    }
    wave->load_count = kept;
}

static bool overlap(struct span a, struct span b) {
    return MAX(a.first, b.first) < MIN(a.first + a.count, b.first + b.count);
}

static bool comes_too_early(const struct instruction *instruction, const struct instruction *load) {
    for (unsigned i = 0; i < instruction->span_count; i++)
        if (overlap(instruction->spans[i], load->loaded))
            return true;
    return !(instruction->ordered_with & load->ordered_with) && overlap(instruction->loaded, load->loaded);
}

static bool may_run(struct wave *wave, const struct instruction *instruction) {
    const struct emulator *emulator = wave->emulator;
    if (instruction->vgprs > emulator->vgprs || instruction->agprs > emulator->agprs) {
        wave_fault(wave, ENDED_UNDEFINED, wave_exec(wave),
                   "uses a register beyond the %u VGPRs and %u AGPRs that the kernel declares",
                   emulator->vgprs, emulator->agprs);
        return false;
    }
    for (uint32_t i = 0; i < wave->load_count; i++) {
        const struct instruction *load = wave->loads[i].instruction;
        if (instruction->summary & load->loaded_summary && comes_too_early(instruction, load)) {
            wave_fault(wave, ENDED_UNDEFINED, wave_exec(wave),
                       "uses a register before the s_waitcnt for `%s`", load->text);
            return false;
        }
    }
    return true;
}

void wave_run(struct wave *wave, uint64_t most) {
    struct emulator *emulator = wave->emulator;
    const struct instruction **code = emulator->code;
    const uint32_t vgprs = emulator->vgprs, agprs = emulator->agprs;
    uint64_t steps = 0;
    for (; steps < most && wave->state == WAVE_RUNNING; steps++) {
        const struct instruction *instruction = code[wave->next];
        if (G_UNLIKELY(!instruction))
            instruction = code[wave->next] = emulator_decode(emulator, wave->next);
        wave->current = instruction;
        wave->next += instruction->words;
        bool in_doubt = (instruction->summary & wave->awaited) | (instruction->vgprs > vgprs) |
                        (instruction->agprs > agprs);
        if (G_LIKELY(!in_doubt) || may_run(wave, instruction))
            instruction->run(wave, instruction);
    }
    wave->steps += steps;
    emulator->report->instructions += steps;
}
