#include "worker/front/loops/isl.h"

int64_t value_take(isl_val *value) {
    int64_t number = surely(isl_val_is_int(value)) ? isl_val_get_num_si(value) : 0;
    isl_val_free(value);
    return number;
}

int flat_width(isl_union_map *flat) {
    g_autoptr(isl_map_list) maps = isl_union_map_get_map_list(flat);
    int width = 0;
    for (int i = 0; i < isl_map_list_size(maps); i++) {
        g_autoptr(isl_map) map = isl_map_list_get_at(maps, i);
        width = MAX(width, isl_map_dim(map, isl_dim_out));
    }
    return width;
}

isl_union_map *flat_slice(isl_union_map *flat, int first, int count) {
    g_autoptr(isl_map_list) maps = isl_union_map_get_map_list(flat);
    isl_union_map *slice = isl_union_map_empty(isl_union_map_get_space(flat));
    for (int i = 0; i < isl_map_list_size(maps); i++) {
        isl_map *map = isl_map_list_get_at(maps, i);
        int width = isl_map_dim(map, isl_dim_out);
        map = isl_map_project_out(map, isl_dim_out, first + count, width - first - count);
        slice = isl_union_map_add_map(slice, isl_map_project_out(map, isl_dim_out, 0, first));
    }
    return slice;
}

/* Consumes the map, and gives its times zeros up to `width`. */
static isl_map *pad(isl_map *times, int width) {
    times = isl_map_reset_tuple_id(isl_map_flatten_range(times), isl_dim_out);
    for (int d = isl_map_dim(times, isl_dim_out); times && d < width; d++)
        times = isl_map_fix_si(isl_map_add_dims(times, isl_dim_out, 1), isl_dim_out, d, 0);
    return times;
}

isl_union_map *flat_from(isl_union_map *schedule) {
    g_autoptr(isl_map_list) maps = isl_union_map_get_map_list(schedule);
    isl_union_map *flat = isl_union_map_empty(isl_union_map_get_space(schedule));
    int width = flat_width(schedule);
    for (int i = 0; i < isl_map_list_size(maps); i++)
        flat = isl_union_map_add_map(flat, pad(isl_map_list_get_at(maps, i), width));
    isl_union_map_free(schedule);
    return flat;
}

isl_map *flat_times_of(isl_union_map *flat, isl_set *instances) {
    isl_space *space = isl_space_add_dims(isl_space_from_domain(isl_set_get_space(instances)), isl_dim_out,
                                          flat_width(flat));
    return isl_map_intersect_domain(isl_union_map_extract_map(flat, space), COPY(instances));
}

isl_union_map *flat_ties(isl_union_map *pairs, isl_union_map *flat) {
    return isl_union_map_intersect(COPY(pairs),
                                   isl_union_map_apply_range(COPY(flat), isl_union_map_reverse(COPY(flat))));
}

bool flat_is_parallel(isl_union_map *pairs, isl_union_map *flat, int dimension) {
    g_autoptr(isl_union_map) slice = flat_slice(flat, dimension, 1);
    g_autoptr(isl_union_map) apart = isl_union_map_lex_lt_union_map(COPY(slice), COPY(slice));
    apart = isl_union_map_union(apart, isl_union_map_lex_gt_union_map(COPY(slice), COPY(slice)));
    return surely(isl_union_map_is_disjoint(pairs, apart));
}

/* A flat schedule gives each instance one time, so what is not earlier is later or equal. */
isl_union_map *flat_violations(isl_union_map *pairs, isl_union_map *flat) {
    return isl_union_map_intersect(COPY(pairs), isl_union_map_lex_ge_union_map(COPY(flat), COPY(flat)));
}

isl_union_map *pairs_within(isl_union_map *pairs, isl_union_set *instances) {
    return isl_union_map_intersect_range(isl_union_map_intersect_domain(COPY(pairs), COPY(instances)),
                                         COPY(instances));
}
