/* From a request's text to isl's objects. */
#include "worker/front/loops/nest.h"

#include <inttypes.h>
#include <isl/options.h>
#include <string.h>

bool nest_sound(const struct nest *nest, struct problem *problem) {
    enum isl_error error = isl_ctx_last_error(nest->ctx);
    /* isl reports the quota when it next allocates, whatever followed from it meanwhile. */
    isl_val *probe = isl_val_zero(nest->ctx);
    isl_val_free(probe);
    if (!probe || error == isl_error_quota)
        return problem_set(problem, VERDICT_ERROR,
                           "analysing the loop nest is over the limit isl_operations (%" PRId64 ")",
                           nest->g->target->job->limits->isl_operations);
    return error == isl_error_none ||
           problem_set(problem, VERDICT_ERROR, "isl failed: %s", isl_ctx_last_error_msg(nest->ctx));
}

void nest_renew(const struct nest *nest) {
    isl_ctx_reset_error(nest->ctx);
    isl_ctx_reset_operations(nest->ctx);
}

/* Always false. The input is blamed only if isl had the operations to judge it. */
G_GNUC_PRINTF(4, 5)
static bool refuse_at(const struct nest *nest, struct problem *problem, const char *path, const char *format,
                      ...) {
    isl_ctx_reset_error(nest->ctx);
    if (!nest_sound(nest, problem))
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return problem_set(problem, VERDICT_INVALID, "/%s/%s: %s", nest->g->role, path, message);
}

/* Text that lists no parameters may use them all. */
static const char *with_params(const struct nest *nest, const char *text) {
    g_autoptr(GString) list = g_string_new(NULL);
    if (text[strspn(text, " \t\r\n")] != '{')
        return text;
    for (int i = 0; i < nest->spec->param_count; i++)
        g_string_append_printf(list, "%s%s", i ? "," : "", nest->spec->params[i]);
    return arena_printf(nest->g->arena, "[%s] -> %s", list->str, text);
}

/* Consumes the space, which is aligned with the nest's parameters, so any stranger comes last. */
static bool knows_params(const struct nest *nest, isl_space *aligned, const char *path,
                         struct problem *problem) {
    g_autoptr(isl_space) space = aligned;
    int known = nest->spec->param_count;
    return isl_space_dim(space, isl_dim_param) <= known ||
           refuse_at(nest, problem, path, "`%.100s` is not among `params`",
                     isl_space_get_dim_name(space, isl_dim_param, known));
}

static bool read_array(struct nest *nest, int index, struct problem *problem) {
    const struct loops_array *array = &nest->spec->arrays[index];
    struct arena *arena = nest->g->arena;
    for (int d = 0; d < array->rank; d++) {
        const char *text = with_params(nest, arena_printf(arena, "{ [(%s)] }", array->shape[d]));
        if (!(nest->extents[index][d] = KEEP(arena, isl_aff_read_from_str(nest->ctx, text))))
            return refuse_at(nest, problem, arena_printf(arena, "arrays/%s/shape/%d", array->name, d),
                             "`%s` is not affine in the parameters, or isl reserves one's name",
                             array->shape[d]);
    }
    return true;
}

const char *nest_index_name(const struct nest *nest, const struct statement *statement, int dimension) {
    return isl_set_get_dim_name(statement->domain, isl_dim_set, dimension)
               ?: arena_printf(nest->g->arena, "_%d", dimension);
}

static bool read_reference(struct nest *nest, const struct statement *statement,
                           const struct loops_access *access, const char *path, struct reference *reference,
                           struct problem *problem) {
    struct arena *arena = nest->g->arena;
    const struct loops_array *array = &nest->spec->arrays[access->array];
    g_autoptr(GString) text = g_string_new("{ [");
    for (int d = 0; d < statement->depth; d++)
        g_string_append_printf(text, "%s%s", d ? "," : "", nest_index_name(nest, statement, d));
    g_string_append_printf(text, "] -> %s }", strchr(access->text, '['));
    isl_multi_aff *subscripts = isl_multi_aff_read_from_str(nest->ctx, with_params(nest, text->str));
    subscripts = isl_multi_aff_set_tuple_name(subscripts, isl_dim_in, statement->name);
    subscripts = KEEP(arena, isl_multi_aff_set_tuple_name(subscripts, isl_dim_out, array->name));
    bool affine = subscripts;
    for (int d = 0; affine && d < isl_multi_aff_size(subscripts); d++) {
        g_autoptr(isl_aff) subscript = isl_multi_aff_get_at(subscripts, d);
        affine = value_take(isl_aff_get_denominator_val(subscript)) == 1;
    }
    if (!affine)
        return refuse_at(nest, problem, path,
                         "`%.200s` is not affine in the statement's indices and the parameters "
                         "(to divide, write floor(i/2))",
                         access->text);
    if (isl_multi_aff_size(subscripts) != array->rank)
        return refuse_at(nest, problem, path, "`%.200s` needs %d subscripts", access->text, array->rank);
    *reference =
        (struct reference){access->array, subscripts,
                           KEEP(arena, isl_map_intersect_domain(isl_map_from_multi_aff(COPY(subscripts)),
                                                                COPY(statement->domain)))};
    return true;
}

static bool read_domain(struct nest *nest, struct statement *statement, const char *path,
                        struct problem *problem) {
    isl_set *domain = isl_set_read_from_str(nest->ctx, with_params(nest, statement->spec->domain));
    statement->domain = domain = KEEP(nest->g->arena, isl_set_align_params(domain, COPY(nest->params)));
    if (!domain || surely(isl_set_is_params(domain)) || surely(isl_set_is_wrapping(domain)) ||
        !(statement->name = isl_set_get_tuple_name(domain)))
        return refuse_at(
            nest, problem, path,
            "expected one named set with affine constraints, such as [N] -> { S[i] : 0 <= i < N }");
    if (!knows_params(nest, isl_set_get_space(domain), path, problem))
        return false;
    for (const struct statement *other = nest->statements; other < statement; other++)
        if (strcmp(other->name, statement->name) == 0)
            return refuse_at(nest, problem, path, "another statement is named `%.100s`", other->name);
    if ((statement->depth = isl_set_dim(domain, isl_dim_set)) > NEST_MOST_DEPTH)
        return refuse_at(nest, problem, path, "a statement has at most %d indices", NEST_MOST_DEPTH);
    return surely(isl_set_is_bounded(domain)) ||
           refuse_at(nest, problem, path, "an index lacks a lower or an upper bound");
}

static bool read_statement(struct nest *nest, int index, struct problem *problem) {
    struct arena *arena = nest->g->arena;
    struct statement *statement = &nest->statements[index];
    const struct loops_statement *spec = statement->spec = &nest->spec->statements[index];
    const char *path = arena_printf(arena, "statements/%d", index);
    if (!read_domain(nest, statement, arena_printf(arena, "%s/domain", path), problem) ||
        !read_reference(nest, statement, &spec->write, arena_printf(arena, "%s/write", path),
                        &statement->write, problem))
        return false;
    for (int i = 0; i < spec->read_count; i++)
        if (!read_reference(nest, statement, &spec->reads[i], arena_printf(arena, "%s/body", path),
                            &statement->reads[i], problem))
            return false;
    for (int d = 0; d < statement->depth; d++)
        statement->spans[d] = span_of(nest, statement->domain, d);
    return true;
}

static void unite_statements(struct nest *nest) {
    isl_union_map *reads = isl_union_map_empty(COPY(nest->params)), *writes = COPY(reads),
                  *order = COPY(reads);
    FOR_EACH_STATEMENT (s, nest) {
        isl_map *time = isl_map_insert_dims(isl_set_identity(COPY(s->domain)), isl_dim_out, 0, 1);
        order =
            isl_union_map_add_map(order, isl_map_fix_si(time, isl_dim_out, 0, (int)(s - nest->statements)));
        writes = isl_union_map_add_map(writes, COPY(s->write.elements));
        for (int i = 0; i < s->spec->read_count; i++)
            reads = isl_union_map_add_map(reads, COPY(s->reads[i].elements));
    }
    nest->reads = KEEP(nest->g->arena, reads);
    nest->writes = KEEP(nest->g->arena, writes);
    nest->order = KEEP(nest->g->arena, flat_from(order));
    nest->domain = KEEP(nest->g->arena, isl_union_map_domain(COPY(writes)));
}

static bool read_times(struct nest *nest, const char *text, const char *path, isl_union_map **flat,
                       struct problem *problem) {
    g_autoptr(isl_union_map) given = isl_union_map_align_params(
        isl_union_map_read_from_str(nest->ctx, with_params(nest, text)), COPY(nest->params));
    if (!given)
        return refuse_at(nest, problem, path, "expected an affine map, such as { S[i,j] -> [j,i] }");
    if (!knows_params(nest, isl_union_map_get_space(given), path, problem))
        return false;
    *flat = KEEP(nest->g->arena, flat_from(isl_union_map_intersect_domain(COPY(given), COPY(nest->domain))));
    FOR_EACH_STATEMENT (s, nest) {
        g_autoptr(isl_map) times = flat_times_of(*flat, s->domain);
        g_autoptr(isl_set) timed = isl_map_domain(COPY(times));
        if (!surely(isl_set_is_subset(s->domain, timed)))
            return refuse_at(nest, problem, path, "it gives some instances of %.100s no time", s->name);
        if (!surely(isl_map_is_single_valued(times)))
            return refuse_at(nest, problem, path, "it gives some instances of %.100s several times", s->name);
    }
    return true;
}

static void open_context(struct nest *nest) {
    const struct loops_spec *spec = nest->spec;
    nest->ctx = arena_adopt(nest->g->arena, isl_ctx_alloc(), (GDestroyNotify)isl_ctx_free);
    isl_options_set_on_error(nest->ctx, ISL_ON_ERROR_CONTINUE);
    isl_options_set_ast_iterator_type(nest->ctx, "long");
    isl_space *params = isl_space_params_alloc(nest->ctx, spec->param_count);
    for (int i = 0; i < spec->param_count; i++)
        params = isl_space_set_dim_name(params, isl_dim_param, i, spec->params[i]);
    nest->params = KEEP(nest->g->arena, params);
    isl_ctx_set_max_operations(nest->ctx, nest->g->target->job->limits->isl_operations);
}

bool nest_read(struct nest *nest, struct generated *g, struct problem *problem) {
    const struct loops_spec *spec = g->details;
    *nest =
        (struct nest){g, spec, .statements = ARENA_NEW(g->arena, struct statement, spec->statement_count)};
    open_context(nest);
    for (int i = 0; i < spec->array_count; i++)
        if (!read_array(nest, i, problem))
            return false;
    for (int i = 0; i < spec->statement_count; i++)
        if (!read_statement(nest, i, problem))
            return false;
    unite_statements(nest);
    if (spec->order && !read_times(nest, spec->order, "order", &nest->order, problem))
        return false;
    nest->schedule = nest->order;
    return (!spec->schedule || !g->is_kernel ||
            read_times(nest, spec->schedule, "schedule", &nest->schedule, problem)) &&
           nest_sound(nest, problem);
}
