/* How much work sizes mean, and which sizes show the edges of tiles. */
#include "worker/front/loops/nest.h"

#include <math.h>
#include <string.h>

/* In statement instances. The second is for an edge that cannot be reached more cheaply. */
enum { USUAL_PROBE_WORK = 1 << 15, MOST_PROBE_WORK = 1 << 20 };

/* The first passes the loops that LLVM vectorises and unrolls. */
enum { USUAL_EDGE = 128, FARTHEST_EDGE = 1 << 15 };

static isl_pw_aff *zero_elsewhere(isl_pw_aff *function) {
    isl_set *rest = isl_set_complement(isl_pw_aff_domain(COPY(function)));
    isl_val *zero = function ? isl_val_zero(isl_pw_aff_get_ctx(function)) : NULL;
    return isl_pw_aff_coalesce(isl_pw_aff_union_add(function, isl_pw_aff_val_on_domain(rest, zero)));
}

struct span span_of(const struct nest *nest, isl_set *set, int dimension) {
    isl_pw_aff *first = isl_set_dim_min(COPY(set), dimension);
    isl_pw_aff *count = isl_pw_aff_add_constant_val(
        isl_pw_aff_sub(isl_set_dim_max(COPY(set), dimension), COPY(first)), isl_val_one(nest->ctx));
    return (struct span){KEEP(nest->g->arena, zero_elsewhere(first)),
                         KEEP(nest->g->arena, zero_elsewhere(count))};
}

static isl_point *point_of(const struct nest *nest, const uint64_t *sizes) {
    isl_point *point = isl_point_zero(COPY(nest->params));
    for (int i = 0; i < nest->spec->param_count; i++)
        point = isl_point_set_coordinate_val(point, isl_dim_param, i,
                                             isl_val_int_from_si(nest->ctx, (long)sizes[i]));
    return point;
}

double nest_value_at(const struct nest *nest, isl_pw_aff *function, const uint64_t *sizes) {
    g_autoptr(isl_val) value = isl_pw_aff_eval(COPY(function), point_of(nest, sizes));
    return surely(isl_val_is_int(value)) ? isl_val_get_d(value) : INFINITY;
}

double nest_elements(const struct nest *nest, int array, const uint64_t *sizes) {
    double count = 1;
    for (int d = 0; d < nest->spec->arrays[array].rank; d++) {
        g_autoptr(isl_pw_aff) extent = isl_pw_aff_from_aff(COPY(nest->extents[array][d]));
        count *= fmax(nest_value_at(nest, extent, sizes), 0);
    }
    return count;
}

double nest_bytes(const struct nest *nest, const uint64_t *sizes) {
    double bytes = 0;
    for (int i = 0; i < nest->spec->array_count; i++)
        bytes += nest_elements(nest, i, sizes) * nest->spec->arrays[i].type.bits / 8;
    return bytes;
}

double nest_work(const struct nest *nest, const uint64_t *sizes) {
    enum { BYTES_PER_INSTANCE = 32 };
    double total = nest_bytes(nest, sizes) / BYTES_PER_INSTANCE;
    FOR_EACH_STATEMENT (s, nest) {
        double instances = 1;
        for (int d = 0; d < s->depth; d++)
            instances *= nest_value_at(nest, s->spans[d].count, sizes);
        total += instances;
    }
    return total;
}

static void set_all(uint64_t *sizes, uint64_t size) {
    for (int i = 0; i < LOOPS_MOST_PARAMS; i++)
        sizes[i] = size;
}

uint64_t nest_even_size(const struct nest *nest, uint64_t most, double work) {
    uint64_t sizes[LOOPS_MOST_PARAMS], size = most;
    for (set_all(sizes, size); size > 1 && nest_work(nest, sizes) > work; set_all(sizes, size))
        size -= size / 8 + 1;
    return size;
}

static gboolean same_sizes(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, LOOPS_MOST_PARAMS * sizeof(uint64_t)) == 0;
}

void nest_add_probes(const struct nest *nest, uint64_t edge, GPtrArray *probes) {
    static const uint64_t others[] = {67, 35, 19, 13, 7, 5, 3};
    for (int p = 0; p < nest->spec->param_count; p++) {
        uint64_t *sizes = ARENA_NEW(nest->g->arena, uint64_t, LOOPS_MOST_PARAMS);
        double work = INFINITY;
        for (size_t i = 0; i < G_N_ELEMENTS(others) && work > USUAL_PROBE_WORK; i++) {
            set_all(sizes, others[i]);
            sizes[p] = edge + 5;
            work = nest_work(nest, sizes);
        }
        if (work <= MOST_PROBE_WORK && !g_ptr_array_find_with_equal_func(probes, sizes, same_sizes, NULL))
            g_ptr_array_add(probes, sizes);
    }
}

bool nest_probes_cross(const struct nest *nest, const GPtrArray *probes, isl_union_map *flat, int dimension) {
    g_autoptr(isl_union_set) values = isl_union_map_range(flat_slice(flat, dimension, 1));
    /* Without parameters, every input has the one size that there is. */
    bool crossed = !nest->spec->param_count;
    for (guint i = 0; !crossed && i < probes->len; i++) {
        g_autoptr(isl_union_set) seen = isl_union_set_intersect_params(
            COPY(values), isl_set_from_point(point_of(nest, probes->pdata[i])));
        g_autoptr(isl_union_map) steps = isl_union_set_lex_lt_union_set(COPY(seen), COPY(seen));
        crossed = isl_union_map_is_empty(steps) == isl_bool_false;
    }
    return crossed;
}

bool nest_probes_exceed(const struct nest *nest, const GPtrArray *probes, struct span span, int count) {
    bool exceeded = !nest->spec->param_count;
    for (guint i = 0; !exceeded && i < probes->len; i++)
        exceeded = nest_value_at(nest, span.count, probes->pdata[i]) > count;
    return exceeded;
}

void nest_probe_schedule(const struct nest *nest, isl_union_map *flat, GPtrArray *probes) {
    nest_add_probes(nest, USUAL_EDGE, probes);
    for (int d = 0; nest->spec->schedule && d < flat_width(flat); d++) {
        gint known = (gint)probes->len;
        for (uint64_t edge = 2 * USUAL_EDGE;
             edge <= FARTHEST_EDGE && !nest_probes_cross(nest, probes, flat, d); edge *= 2) {
            g_ptr_array_set_size(probes, known);
            if (edge < FARTHEST_EDGE)
                nest_add_probes(nest, edge, probes);
        }
    }
}
