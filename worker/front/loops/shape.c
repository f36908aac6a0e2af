/* How a box runs: which index goes along vectors, the register tile, and what is packed. */
#include "worker/front/loops/box.h"

#include <string.h>

/* More lanes would put a tile's edge beyond the sizes that the oracle can afford. */
enum { MOST_LANES = 16, MOST_PACKED = 4, MOST_TILED_TERMS = 32 };

/* Each costs a branch in every update, and a turn more of the loop that lags. */
enum { LAGGING_ROWS = 4 };

enum stride stride_of(const struct reference *reference, int index) {
    int rank = isl_multi_aff_size(reference->subscripts);
    for (int d = 0; d < rank; d++) {
        g_autoptr(isl_aff) subscript = isl_multi_aff_get_at(reference->subscripts, d);
        if (isl_aff_involves_dims(subscript, isl_dim_in, index, 1) == isl_bool_false)
            continue;
        return d == rank - 1 && isl_aff_dim(subscript, isl_dim_div) == 0 &&
                       value_take(isl_aff_get_coefficient_val(subscript, isl_dim_in, index)) == 1
                   ? STRIDE_UNIT
                   : STRIDE_OTHER;
    }
    return STRIDE_NONE;
}

bool reads_own_element(const struct statement *statement, int read) {
    return statement->reads[read].array == statement->write.array &&
           surely(
               isl_multi_aff_plain_is_equal(statement->reads[read].subscripts, statement->write.subscripts));
}

/* A named model's features are not known here. A wrong guess costs only speed. */
static bool has_wide_registers(const struct target *target) {
    return strstr(target->features, "+avx512f") ||
           g_regex_match_simple("x86-64-v4|znver[4-9]|avx512|cascadelake|icelake|rapids", target->cpu, 0, 0);
}

/* An integer division could trap in the lanes past a row's end. */
static unsigned lanes_for(const struct expression *body, unsigned register_bits) {
    static const char *const divisions[] = {"udiv", "sdiv", "urem", "srem", NULL};
    unsigned widest = 1;
    for (const struct term *term = body->terms; term < body->terms + body->count; term++) {
        if (!is_power_of_two(term->type.bits) ||
            (term->operation && g_strv_contains(divisions, term->operation->name)))
            return 0;
        widest = MAX(widest, term->type.bits);
    }
    return MIN(register_bits / widest, MOST_LANES);
}

/* Returns how many indices count the updates of one element. */
static int assign_roles(struct box *box) {
    const struct statement *s = box->statement;
    int updates = 0;
    box->row = box->column = box->update = box->lag = NO_INDEX;
    for (int d = 0; d < s->depth; d++) {
        enum stride stride = stride_of(&s->write, d);
        bool fixed = surely(isl_pw_aff_is_equal(box->bounds[2 * d], box->bounds[2 * d + 1]));
        box->roles[d] = fixed ? INDEX_FIXED : stride ? INDEX_OUTER : INDEX_UPDATE;
        updates += box->roles[d] == INDEX_UPDATE;
        if (box->roles[d] == INDEX_UPDATE)
            box->update = d;
        if (box->roles[d] == INDEX_OUTER && (box->column == NO_INDEX || stride == STRIDE_UNIT ||
                                             stride_of(&s->write, box->column) != STRIDE_UNIT))
            box->column = d;
    }
    if (box->column != NO_INDEX)
        box->roles[box->column] = INDEX_COLUMN;
    for (int d = 0; updates && s->spec->body.count <= MOST_TILED_TERMS && d < s->depth; d++)
        box->row = box->roles[d] == INDEX_OUTER ? d : box->row;
    if (box->row != NO_INDEX)
        box->roles[box->row] = INDEX_ROW;
    return updates;
}

/* False if a read can neither be loaded as a vector nor be packed. */
static bool choose_packing(struct box *box, bool may_pack) {
    const struct statement *s = box->statement;
    for (int i = 0; i < s->spec->read_count; i++) {
        enum stride stride = stride_of(&s->reads[i], box->column);
        if (may_pack && stride && !stride_of(&s->reads[i], box->row) &&
            __builtin_popcountll(box->packed) < MOST_PACKED)
            box->packed |= UINT64_C(1) << i;
        else if (stride == STRIDE_OTHER)
            return false;
    }
    return true;
}

static bool slides(const struct reference *reference, int row, int update) {
    for (int d = 0; d < isl_multi_aff_size(reference->subscripts); d++) {
        g_autoptr(isl_aff) subscript = isl_multi_aff_get_at(reference->subscripts, d);
        if (isl_aff_dim(subscript, isl_dim_div) != 0 ||
            value_take(isl_aff_get_coefficient_val(subscript, isl_dim_in, row)) !=
                value_take(isl_aff_get_coefficient_val(subscript, isl_dim_in, update)))
            return false;
    }
    return stride_of(reference, row);
}

/* Only the outermost of the updates' loops can lag without changing their order. */
static void choose_lag(struct box *box) {
    const struct statement *s = box->statement;
    int first = 0;
    while (box->roles[first] != INDEX_UPDATE)
        first++;
    for (int i = 0; i < s->spec->read_count; i++)
        if (stride_of(&s->reads[i], box->column) && slides(&s->reads[i], box->row, first)) {
            box->sliding |= UINT64_C(1) << i;
            box->lag = first;
            box->rows = LAGGING_ROWS;
        }
}

static bool has_whole_lanes(const struct nest *nest, const struct box *box,
                            const struct reference *reference) {
    return !stride_of(reference, box->column) || !generated_is_packed(buffer_of(nest, reference));
}

/* A vector of packed elements could start in the middle of a byte. */
static bool fits_vectors(const struct nest *nest, const struct box *box) {
    const struct statement *s = box->statement;
    bool fits = stride_of(&s->write, box->column) == STRIDE_UNIT && has_whole_lanes(nest, box, &s->write);
    for (int i = 0; i < s->spec->read_count; i++)
        fits &= has_whole_lanes(nest, box, &s->reads[i]);
    return fits;
}

void box_shape(const struct nest *nest, struct box *box) {
    const struct statement *s = box->statement;
    bool wide = has_wide_registers(nest->g->target);
    int updates = assign_roles(box);
    box->rows = box->columns = 1;
    if (box->column == NO_INDEX)
        return;
    box->lanes = lanes_for(&s->spec->body, wide ? 512 : 256);
    if (!box->lanes || !fits_vectors(nest, box) || !choose_packing(box, updates == 1 && box->row != NO_INDEX))
        box->packed = box->lanes = 0;
    if (!updates || s->spec->body.count > MOST_TILED_TERMS)
        return;
    /* Three quarters of the registers hold the tile. A single row needs only enough chains to hide latency.
     */
    if (box->row == NO_INDEX) {
        box->columns = box->lanes ? 4 : BOX_MOST_COLUMNS;
    } else {
        box->rows = box->lanes ? BOX_MOST_ROWS : 4;
        box->columns = box->lanes && wide ? 4 : 2;
        if (box->lanes && !box->packed)
            choose_lag(box);
    }
}

static char *bound_text(isl_ast_expr *call, int position) {
    return expression_take_text(isl_ast_expr_op_get_arg(call, 1 + position));
}

static void describe(const struct nest *nest, const struct box *box, GString *text) {
    const struct statement *s = box->statement;
    if (!box->lanes && box->columns == 1)
        return;
    g_string_append_printf(text, "// at once: %d of %s", box_width(box),
                           nest_index_name(nest, s, box->column));
    if (box->lanes)
        g_string_append_printf(text, " in vectors of %u", box->lanes);
    if (box->row != NO_INDEX)
        g_string_append_printf(text, ", by %d of %s", box->rows, nest_index_name(nest, s, box->row));
    for (int i = 0; i < s->spec->read_count; i++)
        if (box->packed >> i & 1)
            g_string_append_printf(text, "; %s is packed for up to %d of %s",
                                   nest->spec->arrays[s->reads[i].array].name, BOX_MOST_CHUNK,
                                   nest_index_name(nest, s, box->update));
    if (box->sliding)
        g_string_append(text, "; the rows share their loads");
    g_string_append_c(text, '\n');
}

char *box_to_text(const struct nest *nest, const struct box *box, isl_ast_expr *call) {
    const struct statement *s = box->statement;
    GString *text = g_string_new(NULL);
    int indent = 0;
    describe(nest, box, text);
    for (enum index_role role = INDEX_OUTER; role <= INDEX_UPDATE; role++)
        for (int d = 0; d < s->depth; d++) {
            if (box->roles[d] != role)
                continue;
            g_autofree char *first = bound_text(call, 2 * d), *last = bound_text(call, 2 * d + 1);
            const char *name = nest_index_name(nest, s, d);
            g_string_append_printf(text, "%*sfor (long %s = %s; %s <= %s; %s += 1)\n", indent, "", name,
                                   first, name, last, name);
            indent += 2;
        }
    g_string_append_printf(text, "%*s%s(", indent, "", s->name);
    for (int d = 0; d < s->depth; d++) {
        g_autofree char *only = bound_text(call, 2 * d);
        g_string_append_printf(text, "%s%s", d ? ", " : "",
                               box->roles[d] == INDEX_FIXED ? only : nest_index_name(nest, s, d));
    }
    return g_string_free(g_string_append(text, ");"), FALSE);
}
