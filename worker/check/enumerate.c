/* Every input in turn: the scalars count like an odometer, and under each of their readings so do
 * the buffers' elements. With poison_inputs, poison is one more digit. */
#include "worker/check/generate.h"
#include "worker/check/kinds.h"

static uint64_t times(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static bool may_be_poison(const struct generator *generator, uint32_t leaf) {
    return generator->poison_inputs && !generator->interface->sizes[leaf];
}

static uint64_t radix(const struct generator *generator, uint32_t leaf) {
    uint64_t size = domain_size(generator->interface->domains[leaf]);
    return size + (may_be_poison(generator, leaf) && size < UINT64_MAX);
}

static void write_member(const struct domain *domain, uint64_t index, struct spot spot) {
    if (spot.words && spot.bits <= 64) {
        *spot.words = domain_narrow_value(domain, index);
        return;
    }
    NUMBER(value);
    mpz_set_ui(value, index);
    domain_value(domain, value, value);
    spot_write(spot, value);
}

static void write_scalars(const struct generator *generator, struct inputs *inputs, uint32_t input,
                          const uint64_t *radices) {
    for (uint32_t leaf = 0; leaf < generator->interface->signature.inputs.count; leaf++) {
        bool poison = may_be_poison(generator, leaf) && generator->digits[leaf] == radices[leaf] - 1;
        *batch_poison(&inputs->batch, leaf, input) = poison;
        write_member(generator->interface->domains[leaf], poison ? 0 : generator->digits[leaf],
                     inputs_leaf(inputs, leaf, input));
    }
}

/* False when the odometer has gone all the way round. */
static bool advance(const struct generator *generator, const uint64_t *radices) {
    for (uint32_t leaf = 0; leaf < generator->interface->signature.inputs.count; leaf++) {
        if (++generator->digits[leaf] < radices[leaf])
            return true;
        generator->digits[leaf] = 0;
    }
    return false;
}

static uint64_t *list_radices(const struct generator *generator) {
    uint64_t *radices = g_new(uint64_t, generator->interface->signature.inputs.count + 1);
    for (uint32_t leaf = 0; leaf < generator->interface->signature.inputs.count; leaf++)
        radices[leaf] = radix(generator, leaf);
    return radices;
}

static uint64_t count_contents(const struct inputs *inputs, uint32_t input) {
    const struct interface *interface = inputs->interface;
    uint64_t product = 1;
    for (int i = 0; i < interface->signature.buffer_count; i++) {
        uint64_t size =
            interface->plans[i].contents == CONTENTS_GENERATED ? domain_size(interface->plans[i].domain) : 1;
        for (uint64_t left = size > 1 ? interface_count(interface, i, &inputs->batch, input) : 0;
             left && product < UINT64_MAX; left--)
            product = times(product, size);
    }
    return product;
}

uint64_t enumeration_size(struct generator *generator, uint64_t most) {
    const struct interface *interface = generator->interface;
    g_autofree uint64_t *radices = list_radices(generator);
    uint64_t scalars = 1, total = 0;
    for (uint32_t leaf = 0; leaf < interface->signature.inputs.count; leaf++)
        scalars = times(scalars, radices[leaf]);
    if (scalars > most || !interface->signature.buffer_count)
        return scalars;
    g_autoptr(inputs_t) one = inputs_new(interface, 1);
    do {
        write_scalars(generator, one, 0, radices);
        uint64_t contents = count_contents(one, 0);
        total += MIN(contents, most + 1);
    } while (total <= most && advance(generator, radices));
    memset(generator->digits, 0, interface->signature.inputs.count * sizeof *generator->digits);
    return total;
}

static void write_contents(struct inputs *inputs, uint32_t input, uint64_t number) {
    const struct interface *interface = inputs->interface;
    for (int i = 0; i < interface->signature.buffer_count; i++) {
        const struct buffer_plan *plan = &interface->plans[i];
        uint64_t size = domain_size(plan->domain),
                 count = interface_count(interface, i, &inputs->batch, input);
        for (uint64_t index = 0; plan->contents == CONTENTS_GENERATED && size > 1 && index < count;
             index++, number /= size)
            write_member(plan->domain, number % size, inputs_element(inputs, i, index, input));
    }
}

bool enumerate(struct generator *generator, struct inputs *inputs, uint32_t most, struct problem *problem) {
    const struct interface *interface = generator->interface;
    struct batch *batch = &inputs->batch;
    g_autofree uint64_t *radices = list_radices(generator);
    uint64_t numbers[BATCH_MOST_INPUTS] = {0}, largest = 0;
    bool has_buffers = interface->signature.buffer_count;
    batch->variant = generator->batches++;
    for (batch->count = 0; !generator->enumerated && batch->count < MIN(most, batch->capacity);
         batch->count++) {
        write_scalars(generator, inputs, batch->count, radices);
        if (has_buffers) {
            largest = MAX(largest, interface_total_bytes(interface, batch, batch->count));
            if (batch->count >= inputs_that_fit(inputs, largest))
                break;
            numbers[batch->count] = generator->contents++;
            if (generator->contents < count_contents(inputs, batch->count))
                continue;
            generator->contents = 0;
        }
        generator->enumerated = !advance(generator, radices);
    }
    if (!generate_buffers(generator, inputs, STYLE_UNIFORM, STYLE_UNIFORM, problem))
        return false;
    for (uint32_t input = 0; has_buffers && input < batch->count; input++) {
        write_contents(inputs, input, numbers[input]);
        if (!kinds_validate(inputs, input, NULL, NULL))
            kinds_fill(generator, inputs, input, false);
    }
    return true;
}
