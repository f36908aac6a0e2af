/* A size without a range is kept small, but code may change course far above that. So a few inputs also get
 * sizes around the constants that the reference and the kernel compare with. */
#include "worker/check/check.h"
#include "worker/check/reach.h"
#include "worker/ir.h"

enum {
    MOST_THRESHOLDS = 4,
    HIGHEST_THRESHOLD = 1 << 16,
    MOST_BYTES = 4 << 20, /* of one input */
    MOST_INPUTS = 32,
    SIZES_IN_A_BATCH = 1 << 18, /* summed over its inputs */
    MOST_STEPS = 1 << 22,       /* code that takes more than linear time is given up on */
};

#define MOST_WORK (UINT64_C(1) << 29)

static bool is_comparison(LLVMValueRef instruction) {
    LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
    return LLVMIsAICmpInst(instruction) ||
           (callee && (g_pattern_match_simple("llvm.?min.*", ir_name(callee)) ||
                       g_pattern_match_simple("llvm.?max.*", ir_name(callee))));
}

/* The least constant above `floor` that the function compares with, if it is below `least`; else that. */
static uint64_t least_compared(LLVMValueRef function, uint64_t floor, uint64_t least) {
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            for (int i = 0; i < 2 && is_comparison(instruction); i++) {
                LLVMValueRef constant = LLVMIsAConstantInt(LLVMGetOperand(instruction, i));
                bool fits = constant && LLVMGetIntTypeWidth(LLVMTypeOf(constant)) <= 64;
                uint64_t value = fits ? LLVMConstIntGetZExtValue(constant) : 0;
                least = value > floor && value < least ? value : least;
            }
    return least;
}

/* 0 if there is none. */
static uint64_t next_threshold(const struct reach *reach, uint64_t floor) {
    uint64_t least = HIGHEST_THRESHOLD + 1;
    for (guint i = 0; i < reach->functions->len; i++)
        least = least_compared(reach->functions->pdata[i], floor, least);
    return least > HIGHEST_THRESHOLD ? 0 : least;
}

/* The first size of the domain that is at least `size`, or its last. */
static uint64_t size_from(const struct domain *domain, uint64_t size) {
    uint64_t first = domain_narrow_value(domain, 0), step = domain_narrow_step(domain);
    return domain_narrow_value(domain,
                               MIN((MAX(size, first) - first + step - 1) / step, mpz_get_ui(domain->last)));
}

/* The other sizes stay tiny. False if the buffers would be too large. */
static bool set_sizes(struct inputs *inputs, uint32_t large_leaf, uint64_t threshold) {
    const struct interface *interface = inputs->interface;
    for (uint32_t input = 0; input < inputs->batch.count; input++) {
        const uint64_t around[] = {threshold + 1, 2 * threshold + 1, threshold, threshold - 1};
        for (uint32_t leaf = 0; leaf < interface->signature.inputs.count; leaf++)
            if (interface->sizes[leaf])
                *inputs_leaf(inputs, leaf, input).words =
                    size_from(interface->domains[leaf],
                              leaf == large_leaf ? around[input % G_N_ELEMENTS(around)] : 1 + input % 3);
        if (interface_total_bytes(interface, &inputs->batch, input) > MOST_BYTES)
            return false;
    }
    return true;
}

static bool try_threshold(struct check *check, struct inputs *inputs, uint32_t leaf, uint64_t threshold) {
    /* Long sums overflow soonest on integers with their high bits set. */
    static const enum style styles[][2] = {{STYLE_COUNT, STYLE_COUNT}, {STYLE_NEGATIVE, STYLE_POSITIVE}};
    struct problem problem;
    for (size_t i = 0; i < G_N_ELEMENTS(styles) && check->stages.limit.verdict == VERDICT_PASS; i++) {
        inputs->batch.count = MIN(SIZES_IN_A_BATCH / threshold, MOST_INPUTS);
        generate_scalars(check->generator, inputs, STYLE_COUNT, STYLE_COUNT);
        if (!set_sizes(inputs, leaf, threshold) ||
            !generate_buffers(check->generator, inputs, styles[i][0], styles[i][1], &problem))
            return true;
        if (!check_batch(check, inputs, (struct examination){0}))
            return false;
    }
    return true;
}

/* Its domain stays wide after a failure, which lies in it. */
static bool try_leaf(struct check *check, const struct reach *reach, uint32_t leaf, uint64_t most_work) {
    const struct interface *interface = check->stages.interface;
    struct domain *domain = interface->domains[leaf];
    g_autoptr(inputs_t) inputs = inputs_new(interface, MOST_INPUTS);
    uint64_t assumed_last = mpz_get_ui(domain->last), threshold = domain_narrow_end(domain, true) - 1;
    mpz_set_ui(domain->last, interface->own_lasts[leaf]);
    for (int tried = 0; tried < MOST_THRESHOLDS && check->stages.work < most_work &&
                        (threshold = next_threshold(reach, threshold + !!tried));
         tried++)
        if (!try_threshold(check, inputs, leaf, threshold))
            return false;
    mpz_set_ui(domain->last, assumed_last);
    return true;
}

bool check_thresholds(struct check *check) {
    struct stages *stages = &check->stages;
    const struct interface *interface = stages->interface;
    if (!interface->sizes_assumed || interface->generated[0] || stages->limit.verdict != VERDICT_PASS)
        return true;
    struct reach *reach = reach_new(check->job->arena);
    reach_add(reach, interface->reference);
    reach_add(reach, interface->kernel);
    uint64_t step_limit = stages->step_limit, most_work = stages->work + MOST_WORK;
    stages->step_limit = MIN(step_limit, MOST_STEPS);
    for (uint32_t leaf = 0; leaf < interface->signature.inputs.count; leaf++)
        if (interface->own_lasts[leaf] && !try_leaf(check, reach, leaf, most_work))
            return false;
    /* Nobody asked for these inputs, so a limit that they meet is no verdict. */
    stages->step_limit = step_limit;
    stages->limit.verdict = VERDICT_PASS;
    return true;
}
