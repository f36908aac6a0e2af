#include "worker/front/loops/write.h"

#include "worker/front/expression.h"
#include "worker/front/loops/box.h"
#include "worker/front/plain.h"
#include "worker/lower/elements.h"

#include <string.h>

struct writer *writer_new(const struct nest *nest) {
    struct arena *arena = nest->g->arena;
    struct writer *w = ARENA_NEW(arena, struct writer, 1);
    *w = (struct writer){
        nest, &nest->g->emitter,
        .values = arena_adopt(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref)};
    for (int i = 0; i < nest->spec->param_count; i++) {
        g_autoptr(isl_id) id = isl_space_get_dim_id(nest->params, isl_dim_param, i);
        g_hash_table_insert(w->values, id, generated_parameter(nest->g, i)->value);
    }
    return w;
}

isl_ast_node *tree_of(const struct nest *nest, isl_union_map *flat) {
    g_autoptr(isl_ast_build) build =
        isl_ast_build_from_context(isl_set_universe(isl_union_map_get_space(flat)));
    return KEEP(nest->g->arena, isl_ast_build_node_from_schedule_map(build, COPY(flat)));
}

/* The divisor is positive. */
static LLVMValueRef divide_down(const struct emitter *e, LLVMValueRef a, LLVMValueRef divisor) {
    LLVMValueRef below = emit_compare(e, LLVMIntSLT, emit_binary(e, LLVMSRem, a, divisor), emit_i64(e, 0));
    return emit_binary(e, LLVMSub, emit_binary(e, LLVMSDiv, a, divisor), emit_resize(e, below, 64));
}

static LLVMValueRef truth_of(const struct emitter *e, LLVMValueRef value) {
    return emit_compare(e, LLVMIntNE, value, emit_i64(e, 0));
}

/* Truth values are the numbers 0 and 1. */
static LLVMValueRef combine(const struct emitter *e, enum isl_ast_expr_op_type type, LLVMValueRef a,
                            LLVMValueRef b) {
    static const struct {
        LLVMValueRef (*build)(LLVMBuilderRef, LLVMValueRef, LLVMValueRef, const char *);
        const char *intrinsic;
        unsigned predicate;
    } ways[] = {
        [isl_ast_expr_op_and] = {.build = LLVMBuildAnd},
        [isl_ast_expr_op_and_then] = {.build = LLVMBuildAnd},
        [isl_ast_expr_op_or] = {.build = LLVMBuildOr},
        [isl_ast_expr_op_or_else] = {.build = LLVMBuildOr},
        [isl_ast_expr_op_max] = {.intrinsic = "smax"},
        [isl_ast_expr_op_min] = {.intrinsic = "smin"},
        [isl_ast_expr_op_add] = {.build = LLVMBuildNSWAdd},
        [isl_ast_expr_op_sub] = {.build = LLVMBuildNSWSub},
        [isl_ast_expr_op_mul] = {.build = LLVMBuildNSWMul},
        [isl_ast_expr_op_div] = {.build = LLVMBuildSDiv},
        [isl_ast_expr_op_pdiv_q] = {.build = LLVMBuildSDiv},
        [isl_ast_expr_op_pdiv_r] = {.build = LLVMBuildSRem},
        [isl_ast_expr_op_zdiv_r] = {.build = LLVMBuildSRem},
        [isl_ast_expr_op_eq] = {.predicate = LLVMIntEQ},
        [isl_ast_expr_op_le] = {.predicate = LLVMIntSLE},
        [isl_ast_expr_op_lt] = {.predicate = LLVMIntSLT},
        [isl_ast_expr_op_ge] = {.predicate = LLVMIntSGE},
        [isl_ast_expr_op_gt] = {.predicate = LLVMIntSGT},
    };
    if (type == isl_ast_expr_op_fdiv_q)
        return divide_down(e, a, b);
    if (ways[type].build)
        return ways[type].build(e->builder, a, b, "");
    return ways[type].intrinsic ? EMIT_CALL(e, ways[type].intrinsic, a, b)
                                : emit_resize(e, emit_compare(e, ways[type].predicate, a, b), 64);
}

static LLVMValueRef take_expression(const struct writer *w, isl_ast_expr *taken);

static LLVMValueRef operand(const struct writer *w, isl_ast_expr *expression, int position) {
    return take_expression(w, isl_ast_expr_op_get_arg(expression, position));
}

static LLVMValueRef take_expression(const struct writer *w, isl_ast_expr *taken) {
    g_autoptr(isl_ast_expr) expression = taken;
    if (isl_ast_expr_get_type(expression) == isl_ast_expr_id) {
        g_autoptr(isl_id) id = isl_ast_expr_id_get_id(expression);
        return g_hash_table_lookup(w->values, id);
    }
    if (isl_ast_expr_get_type(expression) != isl_ast_expr_op)
        return emit_i64(w->e, value_take(isl_ast_expr_int_get_val(expression)));
    enum isl_ast_expr_op_type type = isl_ast_expr_op_get_type(expression);
    LLVMValueRef value = operand(w, expression, 0);
    if (type == isl_ast_expr_op_minus)
        return LLVMBuildNSWNeg(w->e->builder, value, "");
    if (type == isl_ast_expr_op_cond || type == isl_ast_expr_op_select) {
        LLVMValueRef if_so = operand(w, expression, 1), if_not = operand(w, expression, 2);
        return emit_select(w->e, truth_of(w->e, value), if_so, if_not);
    }
    for (int i = 1; i < isl_ast_expr_op_get_n_arg(expression); i++)
        value = combine(w->e, type, value, operand(w, expression, i));
    return value;
}

LLVMValueRef write_function(struct writer *w, isl_pw_aff *function) {
    g_autoptr(isl_ast_build) build = isl_ast_build_from_context(isl_set_universe(COPY(w->nest->params)));
    return take_expression(w, isl_ast_build_expr_from_pw_aff(build, COPY(function)));
}

/* Rounded down, which is what a function's inner divisions need. Subscripts themselves are whole. */
static LLVMValueRef write_affine(const struct writer *w, isl_aff *function, const LLVMValueRef *indices) {
    static const enum isl_dim_type types[] = {isl_dim_param, isl_dim_in, isl_dim_div};
    const struct emitter *e = w->e;
    g_autoptr(isl_val) denominator = isl_aff_get_denominator_val(function);
    int64_t divisor = value_take(COPY(denominator));
    LLVMValueRef sum =
        emit_i64(e, value_take(isl_val_mul(isl_aff_get_constant_val(function), COPY(denominator))));
    for (size_t t = 0; t < G_N_ELEMENTS(types); t++)
        for (int i = 0; i < isl_aff_dim(function, types[t]); i++) {
            int64_t factor = value_take(
                isl_val_mul(isl_aff_get_coefficient_val(function, types[t], i), COPY(denominator)));
            if (!factor)
                continue;
            g_autoptr(isl_aff) division = types[t] == isl_dim_div ? isl_aff_get_div(function, i) : NULL;
            LLVMValueRef term = division                 ? write_affine(w, division, indices)
                                : types[t] == isl_dim_in ? indices[i]
                                                         : generated_parameter(w->nest->g, i)->value;
            term = factor == 1 ? term : LLVMBuildNSWMul(e->builder, term, emit_i64(e, factor), "");
            sum = LLVMIsNull(sum) ? term : LLVMBuildNSWAdd(e->builder, term, sum, "");
        }
    return divisor == 1 ? sum : divide_down(e, sum, emit_i64(e, divisor));
}

LLVMValueRef write_offset(const struct writer *w, const struct reference *reference,
                          const LLVMValueRef *indices) {
    LLVMValueRef offset = emit_i64(w->e, 0);
    for (int d = 0; d < w->nest->spec->arrays[reference->array].rank; d++) {
        g_autoptr(isl_aff) subscript = isl_multi_aff_get_at(reference->subscripts, d);
        if (d)
            offset = LLVMBuildNSWMul(w->e->builder, offset,
                                     write_affine(w, w->nest->extents[reference->array][d], indices), "");
        LLVMValueRef value = write_affine(w, subscript, indices);
        offset = d ? LLVMBuildNSWAdd(w->e->builder, offset, value, "") : value;
    }
    return offset;
}

LLVMValueRef write_load(const struct writer *w, const struct reference *reference,
                        const LLVMValueRef *indices) {
    const struct generated_parameter *buffer = buffer_of(w->nest, reference);
    LLVMValueRef offset = write_offset(w, reference, indices);
    return w->is_plain ? plain_load(w->e, buffer, offset)
                       : element_load(w->e, buffer->type, buffer->value, offset, buffer->align);
}

void write_store(const struct writer *w, const struct reference *reference, const LLVMValueRef *indices,
                 LLVMValueRef value) {
    const struct generated_parameter *buffer = buffer_of(w->nest, reference);
    LLVMValueRef offset = write_offset(w, reference, indices);
    if (w->is_plain)
        plain_store(w->e, buffer, offset, value);
    else
        element_store(w->e, buffer->type, buffer->value, offset, buffer->align, value);
}

static isl_id *callee_of(isl_ast_expr *call) {
    g_autoptr(isl_ast_expr) callee = isl_ast_expr_op_get_arg(call, 0);
    return isl_ast_expr_id_get_id(callee);
}

static void write_instance(const struct writer *w, const struct statement *statement,
                           const LLVMValueRef *indices) {
    LLVMValueRef inputs[LOOPS_MOST_READS];
    for (int i = 0; i < statement->spec->read_count; i++)
        inputs[i] = write_load(w, &statement->reads[i], indices);
    write_store(w, &statement->write, indices, emit_expression(w->e, &statement->spec->body, inputs, 0));
}

static void write_call(struct writer *w, isl_ast_node *node) {
    g_autoptr(isl_ast_expr) call = isl_ast_node_user_get_expr(node);
    g_autoptr(isl_id) callee = callee_of(call);
    LLVMValueRef arguments[2 * NEST_MOST_DEPTH] = {0};
    for (int i = 1; i < isl_ast_expr_op_get_n_arg(call); i++)
        arguments[i - 1] = operand(w, call, i);
    if (isl_id_get_user(callee)) {
        write_box(w, isl_id_get_user(callee), arguments);
        return;
    }
    FOR_EACH_STATEMENT (s, w->nest)
        if (strcmp(s->name, isl_id_get_name(callee)) == 0)
            write_instance(w, s, arguments);
}

/* isl's conditions compare the iterator, on the left, with one bound. */
static void write_for(struct writer *w, isl_ast_node *node) {
    g_autoptr(isl_ast_expr) iterator = isl_ast_node_for_get_iterator(node),
                            condition = isl_ast_node_for_get_cond(node);
    g_autoptr(isl_id) id = isl_ast_expr_id_get_id(iterator);
    g_autoptr(isl_ast_node) body = isl_ast_node_for_get_body(node);
    LLVMValueRef from = take_expression(w, isl_ast_node_for_get_init(node)), to = operand(w, condition, 1);
    if (isl_ast_expr_op_get_type(condition) == isl_ast_expr_op_le)
        to = LLVMBuildNSWAdd(w->e->builder, to, emit_i64(w->e, 1), "");
    struct loop loop = emit_loop(w->e, from, to, take_expression(w, isl_ast_node_for_get_inc(node)));
    g_hash_table_insert(w->values, id, loop.index);
    write_tree(w, body);
    LLVMValueRef back = emit_loop_end(w->e, &loop);
    if (w->keep_rolled)
        emit_keep_rolled(w->e, back);
}

static void write_if(struct writer *w, isl_ast_node *node) {
    g_autoptr(isl_ast_node) if_so = isl_ast_node_if_get_then_node(node);
    struct branch branch = emit_if(w->e, truth_of(w->e, take_expression(w, isl_ast_node_if_get_cond(node))));
    write_tree(w, if_so);
    if (surely(isl_ast_node_if_has_else_node(node))) {
        g_autoptr(isl_ast_node) if_not = isl_ast_node_if_get_else_node(node);
        emit_else(w->e, &branch);
        write_tree(w, if_not);
    }
    emit_if_end(w->e, &branch);
}

static void write_block(struct writer *w, isl_ast_node *node) {
    g_autoptr(isl_ast_node_list) children = isl_ast_node_block_get_children(node);
    for (int i = 0; i < isl_ast_node_list_size(children); i++) {
        g_autoptr(isl_ast_node) child = isl_ast_node_list_get_at(children, i);
        write_tree(w, child);
    }
}

void write_tree(struct writer *w, isl_ast_node *node) {
    static void (*const writers[])(struct writer *, isl_ast_node *) = {[isl_ast_node_for] = write_for,
                                                                       [isl_ast_node_if] = write_if,
                                                                       [isl_ast_node_block] = write_block,
                                                                       [isl_ast_node_user] = write_call};
    writers[isl_ast_node_get_type(node)](w, node);
}

char *expression_take_text(isl_ast_expr *expression) {
    g_autofree char *text = isl_ast_expr_to_C_str(expression);
    isl_ast_expr_free(expression);
    return g_strdup_printf(text && strchr(text, '?') ? "(%s)" : "%s", text ?: "");
}

static isl_printer *print_call(isl_printer *printer, isl_ast_print_options *options, isl_ast_node *node,
                               void *nest) {
    g_autoptr(isl_ast_expr) call = isl_ast_node_user_get_expr(node);
    g_autoptr(isl_id) callee = callee_of(call);
    g_autofree char *plain = isl_ast_expr_to_C_str(call);
    g_autofree char *text = isl_id_get_user(callee) ? box_to_text(nest, isl_id_get_user(callee), call)
                                                    : g_strconcat(plain, ";", NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        printer = isl_printer_end_line(isl_printer_print_str(isl_printer_start_line(printer), *line));
    isl_ast_print_options_free(options);
    return printer;
}

void print_tree(const struct nest *nest, isl_ast_node *node, int indent, GString *text) {
    isl_printer *printer = isl_printer_set_output_format(isl_printer_to_str(nest->ctx), ISL_FORMAT_C);
    isl_ast_print_options *options = isl_ast_print_options_set_print_user(
        isl_ast_print_options_alloc(nest->ctx), print_call, (void *)nest);
    printer = isl_ast_node_print(node, isl_printer_set_indent(printer, indent), options);
    g_autofree char *printed = isl_printer_get_str(printer);
    g_string_append(text, printed ?: "");
    isl_printer_free(printer);
}
