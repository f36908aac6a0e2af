/* `undef` after the reference. A value that depends on it is a set, from which each use takes any member.
 *
 * ROLE_WARY marks in `unknown` every bit that might vary, so what it finds right is right. ROLE_LATER keeps
 * two true members, `bits` and `bits ^ unknown`, so what it finds wrong is wrong. */
#include "worker/oracle/import/importer.h"
#include "worker/oracle/machine.h"

enum { MOST_LANDMARKS = 64 };

#define FIRST_SWAP_SITE (UINT64_C(1) << 31)

static void note_undef(struct importer *im) {
    guess_see(im, GUESS_UNDEF);
    if (im->keeps_pairs)
        im->program->facts.makes_choices = im->program->facts.chooses_bits = true;
}

void note_undefined_memory(struct importer *im) {
    note_undef(im);
    guess_see(im, GUESS_UNKNOWN_IN_MEMORY);
}

struct scalar scalar_undef(struct importer *im, uint32_t width) {
    struct scalar x = scalar_of(im->is_reference ? t_zero(width) : new_choice(im, width));
    note_undef(im);
    x.unknown = t_ones(&im->b, width);
    return x;
}

void undef_note_landmark(struct importer *im, term compared) {
    uint64_t value = 0;
    if (t_is_constant(&im->b, compared, &value) && value && im->program->landmarks->len < MOST_LANDMARKS)
        g_array_append_val(im->program->landmarks, value);
}

struct scalar undef_member(struct importer *im, struct scalar x, bool second) {
    if (!im->keeps_pairs)
        return x;
    x.bits = second ? t_binary(&im->b, P_XOR, x.bits, x.unknown) : x.bits;
    x.unknown = t_zero(x.bits.width);
    return x;
}

/* All lanes swap together, since they may have come from one value. A pointer has only its first's origin. */
struct value undef_use(struct importer *im, struct value value) {
    struct builder *b = &im->b;
    term swaps = t_zero(1);
    for (uint32_t i = 0; im->keeps_pairs && i < value.count; i++)
        if (value.leaves[i].type.kind == SCALAR_POINTER)
            return value;
    for (uint32_t i = 0; im->keeps_pairs && i < value.count; i++) {
        if (t_is_zero(value.at[i].unknown))
            continue;
        if (t_is_zero(swaps)) {
            swaps = t_operation(b, (struct node){&op_swap, 1, .constant = FIRST_SWAP_SITE + im->swaps++});
            value.at = arena_copy(im->arena, value.at, value.count * sizeof *value.at);
        }
        value.at[i].bits = t_select(b, swaps, undef_member(im, value.at[i], true).bits, value.at[i].bits);
    }
    return value;
}

struct scalar undef_apply(struct importer *im, const struct rule *rule, const struct site *site,
                          const struct scalar *x) {
    struct builder *b = &im->b;
    struct scalar members[2][3] = {0};
    term varies = t_zero(1);
    for (int i = 0; i < rule->arity; i++) {
        varies = t_or(b, varies, t_any(b, x[i].unknown));
        for (int second = 0; second < 2; second++)
            members[second][i] = undef_member(im, x[i], second);
    }
    uint64_t sites = im->sites;
    struct scalar result = rule->lane(im, site, members[0]);
    if (t_is_zero(varies) || rule->lane == lane_freeze)
        return result;
    /* The second member makes the same choices as the first, or those would pass for undef. */
    im->sites = sites;
    struct scalar other = rule->lane(im, site, members[1]);
    term differing = t_binary(b, P_XOR, result.bits, undef_member(im, other, true).bits);
    bool computes_float = scalar_is_float(site->result) && !rule->own_poison;
    result.unknown = computes_float ? t_select(b, varies, differing, result.unknown) : differing;
    result.poison = t_or(b, result.poison, other.poison);
    return result;
}

void undef_forbid(struct importer *im, term varies, const char *if_shown, const char *if_suspected) {
    /* The C library's functions are not undefined on such bytes, though their IR here branches on them. */
    if (!im->keeps_pairs)
        end_if(im, varies, ENDED_IN_DOUBT, if_suspected);
    else if (LLVMGetGlobalParent(im->function) != im->library)
        end_if(im, varies, ENDED_UNDEFINED, if_shown);
}
