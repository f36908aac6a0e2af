#include "worker/oracle/builder.h"

#include "worker/oracle/routine.h"

const struct operation op_constant = {0}, op_variable = {.has_effect = true};

struct shared_node {
    struct node node;
    uint32_t index;
};

static guint hash_node(gconstpointer key) {
    const struct node *node = key;
    uint64_t hash = (uintptr_t)node->op + node->constant * 31 + node->block;
    for (uint32_t i = 0; i < node->input_count; i++)
        hash = hash * 1000003 + node->inputs[i].node + (node->inputs[i].word << 20);
    return (guint)scramble(hash);
}

static gboolean equal_nodes(gconstpointer left, gconstpointer right) {
    const struct node *x = left, *y = right;
    return x->op == y->op && x->width == y->width && x->block == y->block && x->constant == y->constant &&
           x->has_constant == y->has_constant && x->detail == y->detail && x->input_count == y->input_count &&
           (!x->input_count || memcmp(x->inputs, y->inputs, x->input_count * sizeof(term)) == 0);
}

GArray *builder_array(struct builder *b, size_t element_size) {
    return arena_adopt(b->arena, g_array_new(FALSE, TRUE, element_size), (GDestroyNotify)g_array_unref);
}

void builder_start(struct builder *b, struct arena *arena, uint32_t block_count) {
    *b = (struct builder){.arena = arena, .function = ARENA_NEW(arena, struct function, 1)};
    b->shared =
        arena_adopt(arena, g_hash_table_new(hash_node, equal_nodes), (GDestroyNotify)g_hash_table_unref);
    struct function *function = b->function;
    function->nodes = g_array_set_size(builder_array(b, sizeof(struct node)), 1);
    function_node(function, 0)->op = &op_constant;
    function->parameters = builder_array(b, sizeof(term));
    function->results = builder_array(b, sizeof(term));
    function->block_count = block_count;
    function->blocks = ARENA_NEW(arena, struct block, block_count);
    for (uint32_t i = 0; i < block_count; i++)
        function->blocks[i] = (struct block){.nodes = builder_array(b, sizeof(uint32_t)),
                                             .edges = builder_array(b, sizeof(struct edge)),
                                             .closes = builder_array(b, sizeof(uint32_t))};
}

static term add_node(struct builder *b, struct node node) {
    node.block = b->block;
    node.source = b->source;
    const struct shared_node *twin = node.op->has_effect ? NULL : g_hash_table_lookup(b->shared, &node);
    if (twin)
        return (term){twin->index, 0, node.width};
    uint32_t index = b->function->nodes->len;
    node.inputs = arena_copy(b->arena, node.inputs, node.input_count * sizeof(term));
    g_array_append_val(b->function->nodes, node);
    if (node.op != &op_constant && node.op != &op_variable)
        g_array_append_val(b->function->blocks[b->block].nodes, index);
    if (!node.op->has_effect)
        g_hash_table_add(b->shared, arena_copy(b->arena, &(struct shared_node){node, index}, sizeof *twin));
    return (term){index, 0, node.width};
}

term t_words(struct builder *b, const uint64_t *words, uint32_t width) {
    uint32_t count = width_words(width);
    if (count == 1)
        return t_number(b, words[0], width);
    uint64_t *kept = arena_copy(b->arena, words, count * sizeof *words);
    kept[count - 1] &= low_bits(bits_in_word(width, count - 1));
    if (mpn_zero_p(kept, count))
        return t_zero(width);
    return add_node(b, (struct node){&op_constant, width, .constant = kept[0], .detail = kept});
}

term t_number(struct builder *b, uint64_t value, uint32_t width) {
    value &= low_bits(width);
    if (!value)
        return t_zero(width);
    /* A constant without `detail` is zero past its first word. */
    return t_part(add_node(b, (struct node){&op_constant, 64, .constant = value}), 0, width);
}

term t_ones(struct builder *b, uint32_t width) {
    return t_sign_resize(b, t_number(b, ~UINT64_C(0), MIN(width, 64)), width);
}

term t_sign_bit(struct builder *b, uint32_t width) {
    return t_with(b, P_SHL, t_number(b, 1, width), width - 1);
}

term t_variable(struct builder *b, uint32_t width) {
    return add_node(b, (struct node){&op_variable, .width = width});
}

static const struct node *constant_node(const struct builder *b, term t) {
    const struct node *node = function_node(b->function, t.node);
    return node->op == &op_constant ? node : NULL;
}

bool t_is_constant(const struct builder *b, term t, uint64_t *value) {
    const struct node *node = constant_node(b, t);
    if (!node || node->detail)
        return false;
    if (value)
        *value = node->constant;
    return true;
}

bool t_same(const struct builder *b, term x, term y) {
    uint64_t left = 0, right = 0;
    return (x.node == y.node && x.word == y.word) ||
           (t_is_constant(b, x, &left) && t_is_constant(b, y, &right) && left == right);
}

static void constant_words(const struct builder *b, term t, uint64_t *words) {
    const struct node *node = constant_node(b, t);
    memset(words, 0, width_words(t.width) * sizeof *words);
    words[0] = node->constant;
    if (node->detail)
        memcpy(words, node->detail, width_words(t.width) * sizeof *words);
}

term t_column(struct builder *b, term t) {
    const struct node *node = constant_node(b, t);
    if (!node || (t_is_zero(t) && t.width <= 64))
        return t;
    struct node splat = {&op_splat, width_words(t.width) * 64, .constant = node->constant,
                         .detail = node->detail};
    uint32_t block = b->block;
    b->block = b->hoists_constants ? 0 : block;
    term column = add_node(b, splat);
    b->block = block;
    return t_part(column, 0, t.width);
}

term t_operation(struct builder *b, struct node node) {
    g_autofree term *inputs = g_new(term, node.input_count);
    for (uint32_t i = 0; i < node.input_count; i++)
        inputs[i] = t_column(b, node.inputs[i]);
    node.inputs = inputs;
    return add_node(b, node);
}

term t_snapshot(struct builder *b, term t) {
    return t_operation(b, (struct node){&primitives[P_COPY], t.width, INPUTS(t)});
}

/* Evaluates a primitive whose operands are all constants, with the code that would run it. */
static term fold(struct builder *b, const struct node *node) {
    uint32_t room = width_words(MAX(node->width, node->inputs[0].width));
    bool wide = room > 1;
    room = MAX(room, LANE_GROUP);
    g_autofree uint64_t *words = g_new0(uint64_t, 4 * room);
    const uint64_t *operands[3] = {words + room, words + 2 * room, words + 3 * room};
    for (uint32_t i = 0; i < node->input_count; i++)
        constant_words(b, node->inputs[i], words + (i + 1) * room);
    if (wide)
        primitive_evaluate_wide(node, words, operands, 1);
    else
        node->op->loop(words, operands[0], operands[1], operands[2], LANE_GROUP,
                       &(struct step){.width = node->inputs[0].width, .out_width = node->width});
    return t_words(b, words, node->width);
}

static term add_primitive(struct builder *b, struct node node) {
    bool all_constant = true;
    for (uint32_t i = 0; i < node.input_count; i++)
        all_constant &= constant_node(b, node.inputs[i]) != NULL;
    if (all_constant)
        return fold(b, &node);
    if (node.input_count == 2 && node.op->constant_loop && node.inputs[0].width <= 64 &&
        t_is_constant(b, node.inputs[1], &node.constant)) {
        node.has_constant = true;
        node.input_count = 1;
    }
    return t_operation(b, node);
}

term t_unary(struct builder *b, enum primitive primitive, term x) {
    return add_primitive(b, (struct node){&primitives[primitive], x.width, INPUTS(x)});
}

#define IN(primitive) (UINT64_C(1) << P_##primitive)

/* The identities that let absent poison and absent unspecified bits cost nothing. */
static bool simplify(struct builder *b, enum primitive primitive, term x, term y, term *result) {
    static const uint64_t zero_is_neutral =
        IN(ADD) | IN(SUB) | IN(OR) | IN(XOR) | IN(SHL) | IN(LSHR) | IN(ASHR);
    static const uint64_t zero_absorbs =
        IN(AND) | IN(MUL) | IN(ULT) | IN(SADD_WRAPS) | IN(SSUB_WRAPS) | IN(UMUL_WRAPS) | IN(SMUL_WRAPS);
    uint64_t self = UINT64_C(1) << primitive, constant = 0;
    bool known = x.width <= 64 && t_is_constant(b, y, &constant);
    bool ones = known && constant == low_bits(x.width);
    if ((t_is_zero(y) && self & zero_is_neutral) || (ones && self & IN(AND)) ||
        (constant == 1 && self & IN(MUL)) || (t_same(b, x, y) && self & (IN(AND) | IN(OR))))
        *result = x;
    else if ((t_is_zero(y) && self & zero_absorbs) ||
             (t_is_zero(x) && self & (IN(SHL) | IN(LSHR) | IN(ASHR))) || (t_same(b, x, y) && self & IN(XOR)))
        *result = t_zero(primitives[primitive].is_test ? 1 : x.width);
    else if (ones && self & IN(OR))
        *result = y;
    else
        return false;
    return true;
}

term t_binary(struct builder *b, enum primitive primitive, term x, term y) {
    const struct operation *op = &primitives[primitive];
    term result;
    g_assert(x.width == y.width);
    if (op->commutes && !t_is_zero(y) && (t_is_zero(x) || (constant_node(b, x) && !constant_node(b, y))))
        return t_binary(b, primitive, y, x);
    if (simplify(b, primitive, x, y, &result))
        return result;
    uint64_t divisor = 0;
    if ((primitive == P_UDIV || primitive == P_UREM) && t_is_constant(b, y, &divisor) && divisor &&
        !(divisor & (divisor - 1)))
        return primitive == P_UDIV ? t_with(b, P_LSHR, x, __builtin_ctzll(divisor))
                                   : t_with(b, P_AND, x, divisor - 1);
    return add_primitive(b, (struct node){op, op->is_test ? 1 : x.width, INPUTS(x, y)});
}

term t_with(struct builder *b, enum primitive primitive, term x, uint64_t constant) {
    return t_binary(b, primitive, x, t_number(b, constant, x.width));
}

term t_select(struct builder *b, term condition, term then, term otherwise) {
    uint64_t constant = 0;
    if (t_is_constant(b, condition, &constant))
        return constant ? then : otherwise;
    if (t_same(b, then, otherwise))
        return then;
    return add_primitive(
        b, (struct node){&primitives[P_SELECT], then.width, INPUTS(then, otherwise, condition)});
}

term t_resize(struct builder *b, term x, uint32_t width) {
    if (t_is_zero(x) || (width >= x.width && width_words(width) == width_words(x.width)))
        return t_part(x, 0, width);
    if (width <= 64 && x.width > 64 && !constant_node(b, x))
        return t_resize(b, t_part(x, 0, 64), width);
    return add_primitive(b, (struct node){&primitives[P_COPY], width, INPUTS(x)});
}

term t_sign_resize(struct builder *b, term x, uint32_t width) {
    if (width <= x.width || t_is_zero(x))
        return t_resize(b, x, width);
    return add_primitive(b, (struct node){&primitives[P_SEXT], width, INPUTS(x)});
}

term t_not(struct builder *b, term x) {
    return t_binary(b, P_XOR, x, t_ones(b, x.width));
}

term t_any(struct builder *b, term x) {
    if (t_is_zero(x))
        return t_zero(1);
    return x.width == 1 ? x : t_with(b, P_NE, x, 0);
}

term t_is_negative(struct builder *b, term x) {
    return t_with(b, P_SLT, x, 0);
}
