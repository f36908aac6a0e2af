/* isl's objects under GLib's cleanup, and the few operations on flat schedules that isl lacks.
 * A flat schedule maps the instances of every statement into one nameless space of times. */
#pragma once

#include "common/arena.h"

#include <isl/aff.h>
#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/map.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>
#include <stdbool.h>

// clang-format off
#define ISL_TYPES(X) \
    X(aff) X(ast_build) X(ast_expr) X(ast_node) X(ast_node_list) X(id) X(map) X(map_list) X(multi_aff) \
    X(pw_aff) X(pw_multi_aff) X(point) X(schedule) X(schedule_node) X(set) X(set_list) X(space) \
    X(union_map) X(union_set) X(val)
// clang-format on

#define X(type)                                                                      \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_##type, isl_##type##_free)                     \
    static inline void release_##type(void *object) {                                \
        isl_##type##_free(object);                                                   \
    }                                                                                \
    static inline isl_##type *keep_##type(struct arena *arena, isl_##type *object) { \
        return arena_adopt(arena, object, release_##type);                           \
    }
ISL_TYPES(X)
#undef X

#define ISL_COPY_CASE(type) , isl_##type * : isl_##type##_copy
#define ISL_KEEP_CASE(type) , isl_##type * : keep_##type

/* Most of isl's functions consume their arguments. Assay's own consume none, unless they say so. */
#define COPY(object) _Generic((object)ISL_TYPES(ISL_COPY_CASE))(object)

/* Gives an object to the arena. */
#define KEEP(arena, object) _Generic((object)ISL_TYPES(ISL_KEEP_CASE))(arena, object)

/* isl's predicates have a third answer, for an error, which must never count as yes. */
static inline bool surely(isl_bool answer) {
    return answer == isl_bool_true;
}

/* Consumes the value. Zero if it is no integer. */
int64_t value_take(isl_val *value);

int flat_width(isl_union_map *flat);

/* `count` dimensions of the times, from `first` on. */
isl_union_map *flat_slice(isl_union_map *flat, int first, int count);

/* Consumes a schedule whose times have names and lengths of their own. */
isl_union_map *flat_from(isl_union_map *schedule);

/* The times of the statement whose instances these are. */
isl_map *flat_times_of(isl_union_map *flat, isl_set *instances);

/* Those of the pairs whose instances have the same time. */
isl_union_map *flat_ties(isl_union_map *pairs, isl_union_map *flat);

/* Whether the two instances of every pair agree in this dimension. */
bool flat_is_parallel(isl_union_map *pairs, isl_union_map *flat, int dimension);

/* Those of the pairs whose first instance does not come strictly before the second. */
isl_union_map *flat_violations(isl_union_map *pairs, isl_union_map *flat);

/* The pairs whose instances are both in the set. */
isl_union_map *pairs_within(isl_union_map *pairs, isl_union_set *instances);
