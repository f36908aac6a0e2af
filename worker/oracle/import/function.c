/* One function: its parameters, its blocks in order, and the edges that set its phis and results. */
#include "worker/oracle/import/importer.h"
#include "worker/oracle/routine.h"

enum { UNREACHABLE = UINT32_MAX, EVERY_PART = (1 << PART_COUNT) - 1 };

/* A value that comes along the edge out of `block`. */
struct arrival {
    uint32_t block;
    struct value value;
};

struct body {
    struct importer *im;
    struct block_order order;
    GArray *returns;        /* of struct arrival */
    GHashTable *joins;      /* phi -> the struct value of its variables */
    uint32_t looping_until; /* where the latest outermost loop ends */
};

unsigned passed_parts(struct importer *im, struct scalar_type type) {
    unsigned parts = 1 << PART_BITS | 1 << PART_POISON |
                     (im->is_reference || guess_is_seen(im, GUESS_UNDEF) ? 1 << PART_UNKNOWN : 0);
    if (type.kind == SCALAR_POINTER)
        parts |= 1 << PART_ORIGIN;
    if (scalar_is_float(type) && guess_is_seen(im, GUESS_SLACK))
        parts |= ((1 << SLACK_WORDS) - 1) << PART_SLACK;
    return parts;
}

static void define(struct importer *im, LLVMValueRef name, struct value value) {
    g_hash_table_insert(im->values, name, arena_copy(im->arena, &value, sizeof value));
}

static term add_variable(struct importer *im, GArray *list, uint32_t width) {
    term variable = t_variable(&im->b, width);
    g_array_append_val(list, variable);
    return variable;
}

static struct value passed_parameter(struct importer *im, LLVMValueRef parameter) {
    struct value value = value_new(im, LLVMTypeOf(parameter));
    for (uint32_t i = 0; i < value.count; i++)
        for (enum part part = 0; part < PART_COUNT; part++)
            if (passed_parts(im, value.leaves[i].type) >> part & 1)
                value.at[i].parts[part] =
                    add_variable(im, im->b.function->parameters, value.at[i].parts[part].width);
    return value;
}

static struct value entry_parameter(struct importer *im, unsigned index) {
    const struct signature *signature = im->subject->signature;
    const struct parameter *parameter = &signature->parameters[index];
    const term *inputs = (term *)im->b.function->parameters->data;
    struct value value = value_new(im, LLVMTypeOf(LLVMGetParam(im->function, index)));
    if (parameter->buffer >= 0) {
        value.at[0] = pointer_to_static(im, parameter->buffer + 1, value.at[0].bits.width);
        im->program->buffer_is_narrow[parameter->buffer] = value.at[0].bits.width < 64;
        im->program->buffer_is_local[parameter->buffer] =
            starts_as_lds(im, LLVMGetParam(im->function, index));
        /* A returned struct's padding is nobody's promise. */
        if (im->is_reference && ir_attribute(im->function, index + 1, "sret")) {
            im->program->buffer_starts_unknown[parameter->buffer] = true;
            guess_see(im, GUESS_UNKNOWN_IN_MEMORY);
        }
    }
    for (uint32_t i = 0; i < parameter->leaf_count; i++) {
        value.at[i].bits = inputs[parameter->first_leaf + i];
        if (im->subject->poison_inputs)
            value.at[i].poison = inputs[signature->inputs.count + parameter->first_leaf + i];
    }
    return value;
}

static void import_parameters(struct importer *im, bool is_entry) {
    const struct leaves *inputs = &im->subject->signature->inputs;
    for (uint32_t i = 0; is_entry && i < inputs->count * (im->subject->poison_inputs ? 2 : 1); i++)
        add_variable(im, im->b.function->parameters, i < inputs->count ? inputs->leaves[i].type.bits : 1);
    for (unsigned i = 0; i < LLVMCountParams(im->function); i++) {
        LLVMValueRef parameter = LLVMGetParam(im->function, i);
        LLVMAttributeRef by_value = ir_attribute(im->function, i + 1, "byval"),
                         align = ir_attribute(im->function, i + 1, "align");
        struct value value = is_entry ? entry_parameter(im, i) : passed_parameter(im, parameter);
        im->b.source = parameter;
        if (by_value)
            value.at[0] = copy_by_value(im, value.at[0], LLVMGetTypeAttributeValue(by_value),
                                        align ? LLVMGetEnumAttributeValue(align) : 0);
        define(im, parameter, by_value ? value : keep_attributes(im, value, im->function, i + 1));
    }
}

static uint32_t position_of(const struct body *body, LLVMBasicBlockRef block) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(body->order.positions, block)) - 1;
}

static struct edge *find_edge(const struct importer *im, uint32_t from, uint32_t to) {
    GArray *edges = im->b.function->blocks[from].edges;
    for (guint i = 0; i < edges->len; i++)
        if (g_array_index(edges, struct edge, i).target == to)
            return &g_array_index(edges, struct edge, i);
    return NULL;
}

/* A block's conditions exclude each other, so those for one target can be merged. */
static void add_edge(struct importer *im, uint32_t target, term condition) {
    struct edge *twin = find_edge(im, im->b.block, target);
    if (twin) {
        twin->condition = t_column(&im->b, t_or(&im->b, twin->condition, condition));
        return;
    }
    struct edge edge = {t_column(&im->b, condition), false, target,
                        builder_array(&im->b, sizeof(struct copy))};
    g_array_append_val(im->b.function->blocks[im->b.block].edges, edge);
}

static void add_default_edge(struct importer *im, uint32_t target) {
    GArray *edges = im->b.function->blocks[im->b.block].edges;
    const struct edge *twin = find_edge(im, im->b.block, target);
    if (twin)
        g_array_remove_index(edges, twin - (struct edge *)edges->data);
    struct edge edge = {t_zero(1), true, target, builder_array(&im->b, sizeof(struct copy))};
    g_array_append_val(edges, edge);
}

/* A way straight to `unreachable` is not there to be taken. */
static const char *way_to(LLVMValueRef terminator, unsigned successor, const char *name) {
    return LLVMIsAUnreachableInst(LLVMGetFirstInstruction(LLVMGetSuccessor(terminator, successor))) ? NULL
                                                                                                    : name;
}

static void import_branch(struct body *body, LLVMValueRef terminator) {
    struct importer *im = body->im;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(terminator);
    unsigned count = LLVMGetNumSuccessors(terminator);
    if (opcode == LLVMInvoke || (opcode == LLVMBr && count == 1)) {
        add_default_edge(im, position_of(body, LLVMGetSuccessor(terminator, 0)));
        return;
    }
    LLVMValueRef subject = opcode == LLVMBr ? LLVMGetCondition(terminator) : LLVMGetOperand(terminator, 0);
    term bits = require_definite(im, value_undef_as_poison(im, subject).at[0], "branches on poison or undef"),
         listed = t_zero(1);
    unsigned otherwise = opcode == LLVMBr ? 1 : opcode == LLVMSwitch ? 0 : count;
    for (unsigned i = 0; i < count; i++) {
        LLVMBasicBlockRef target = LLVMGetSuccessor(terminator, i);
        if (i == otherwise)
            continue;
        term label = opcode == LLVMBr       ? t_zero(1)
                     : opcode == LLVMSwitch ? value_of(im, ir_switch_case(terminator, i)).at[0].bits
                                            : t_number(&im->b, block_label(im, target), bits.width);
        term taken = opcode == LLVMBr ? bits : t_binary(&im->b, P_EQ, bits, label);
        undef_note_landmark(im, label);
        add_edge(im, position_of(body, target), taken);
        listed = t_or(&im->b, listed, taken);
        if (opcode == LLVMBr)
            note_decision(im, taken, way_to(terminator, 1, "the false edge"),
                          way_to(terminator, 0, "the true edge"));
        else
            note_decision(
                im, taken, NULL,
                way_to(terminator, i, arena_printf(im->arena, "case number %u", i + (opcode != LLVMSwitch))));
    }
    if (opcode == LLVMSwitch)
        note_decision(im, listed, way_to(terminator, 0, "the default"), NULL);
    if (otherwise < count)
        add_default_edge(im, position_of(body, LLVMGetSuccessor(terminator, otherwise)));
    else
        end_if(im, t_not(&im->b, listed), ENDED_UNDEFINED, "jumps to a label that is not listed");
}

static void keep_returned(struct importer *im, struct value result) {
    struct builder *b = &im->b;
    for (unsigned i = 0; i < LLVMCountParams(im->function); i++) {
        LLVMValueRef parameter = LLVMGetParam(im->function, i);
        if (!ir_attribute(im->function, i + 1, "returned") ||
            LLVMTypeOf(parameter) != LLVMTypeOf(LLVMGetOperand(b->source, 0)))
            continue;
        const struct scalar *given = value_of(im, parameter).at;
        for (const struct scalar *x = result.at; x < result.at + result.count; x++, given++) {
            term differing =
                t_and_not(b, t_binary(b, P_XOR, x->bits, given->bits), t_or(b, x->unknown, given->unknown));
            end_if(im, t_and_not(b, t_any(b, differing), t_or(b, x->poison, given->poison)), ENDED_UNDEFINED,
                   "returns another value than its `returned` parameter");
        }
    }
}

static void import_return(struct body *body, LLVMValueRef terminator) {
    struct importer *im = body->im;
    struct arrival arrival = {im->b.block, {0}};
    if (ir_attribute(im->function, LLVMAttributeFunctionIndex, "noreturn"))
        end_if(im, t_ones(&im->b, 1), ENDED_UNDEFINED, "returns, though it is noreturn");
    if (LLVMGetNumOperands(terminator)) {
        arrival.value = operand_with_attributes(im, terminator, 0, im->function, LLVMAttributeReturnIndex);
        keep_returned(im, arrival.value);
    }
    add_default_edge(im, EDGE_RETURNS);
    g_array_append_val(body->returns, arrival);
}

/* Sets the variables of `join` along an edge. Returns the parts in which the arrival differs from
 * the constants that the join assumed. */
static unsigned set_along_edge(struct importer *im, struct arrival arrival, uint32_t target,
                               struct value join) {
    struct builder *b = &im->b;
    GArray *copies = find_edge(im, arrival.block, target)->copies;
    unsigned differing = 0;
    b->block = arrival.block;
    for (uint32_t i = 0; i < join.count; i++)
        for (enum part part = 0; part < PART_COUNT; part++) {
            struct copy copy = {join.at[i].parts[part], arrival.value.at[i].parts[part]};
            if (t_same(b, copy.to, copy.from))
                continue;
            if (t_is_constant(b, copy.to, NULL)) {
                differing |= 1U << part;
                continue;
            }
            const struct node *source = function_node(b->function, copy.from.node);
            bool overwritten = source->op == &op_variable && source->block == target;
            copy.from = overwritten ? t_snapshot(b, copy.from) : t_column(b, copy.from);
            g_array_append_val(copies, copy);
        }
    return differing;
}

/* A part that every arrival brings as one constant stays that constant; the rest are variables. */
static struct value make_join(struct importer *im, LLVMTypeRef type, const GArray *arrivals,
                              unsigned varying) {
    struct value join = value_new(im, type);
    const struct arrival *all = (struct arrival *)arrivals->data;
    for (uint32_t i = 0; i < join.count; i++) {
        unsigned forced = (varying ? varying & passed_parts(im, join.leaves[i].type) : 0) | 1 << PART_BITS;
        for (enum part part = 0; part < PART_COUNT; part++) {
            term first = arrivals->len ? all[0].value.at[i].parts[part] : join.at[i].parts[part];
            bool fixed = !(forced >> part & 1) && t_is_constant(&im->b, first, NULL);
            for (guint k = 1; fixed && k < arrivals->len; k++)
                fixed = t_same(&im->b, first, all[k].value.at[i].parts[part]);
            join.at[i].parts[part] = fixed ? first : t_variable(&im->b, first.width);
        }
    }
    return join;
}

/* A phi's arrivals from earlier blocks, or from the others. */
static GArray *list_arrivals(struct body *body, LLVMValueRef phi, uint32_t position, bool earlier) {
    struct importer *im = body->im;
    GArray *arrivals = builder_array(&im->b, sizeof(struct arrival));
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        uint32_t from = position_of(body, LLVMGetIncomingBlock(phi, i));
        if (from == UNREACHABLE || (from < position) != earlier || !find_edge(im, from, position))
            continue;
        im->b.block = from;
        struct arrival arrival = {from, value_of(im, LLVMGetIncomingValue(phi, i))};
        g_array_append_val(arrivals, arrival);
    }
    im->b.block = position;
    return arrivals;
}

static struct value import_phi(struct body *body, LLVMValueRef phi) {
    struct importer *im = body->im;
    uint32_t position = im->b.block;
    const GArray *arrivals = list_arrivals(body, phi, position, true);
    unsigned varying = GPOINTER_TO_UINT(g_hash_table_lookup(im->guesses->varying, phi));
    struct value join =
        make_join(im, LLVMTypeOf(phi), arrivals, im->guesses->all_vary ? EVERY_PART : varying);
    for (guint i = 0; i < arrivals->len; i++)
        set_along_edge(im, g_array_index(arrivals, struct arrival, i), position, join);
    im->b.block = position;
    g_hash_table_insert(body->joins, phi, arena_copy(im->arena, &join, sizeof join));
    struct value value = value_new(im, LLVMTypeOf(phi));
    LLVMFastMathFlags flags = LLVMCanValueUseFastMathFlags(phi) ? LLVMGetFastMathFlags(phi) : 0;
    for (uint32_t i = 0; i < value.count; i++)
        value.at[i] = keep_fast_math(im, join.at[i], join.leaves[i].type, flags);
    return value;
}

static void close_loop(struct body *body, uint32_t head) {
    struct importer *im = body->im;
    for (LLVMValueRef phi = LLVMGetFirstInstruction(body->order.blocks[head]); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi)) {
        const GArray *arrivals = list_arrivals(body, phi, head, false);
        unsigned differing = 0;
        for (guint i = 0; i < arrivals->len; i++)
            differing |= set_along_edge(im, g_array_index(arrivals, struct arrival, i), head,
                                        *(struct value *)g_hash_table_lookup(body->joins, phi));
        im->guesses->stale |= differing != 0;
        differing |= GPOINTER_TO_UINT(g_hash_table_lookup(im->guesses->varying, phi));
        g_hash_table_insert(im->guesses->varying, phi, GUINT_TO_POINTER(differing));
    }
    for (uint32_t i = head; i < body->order.loop_ends[head]; i++)
        im->b.function->blocks[i].in_loop = true;
    g_array_append_val(im->b.function->blocks[body->order.loop_ends[head] - 1].closes, head);
}

static void import_block(struct body *body, uint32_t position) {
    struct importer *im = body->im;
    im->b.block = position;
    body->looping_until = MAX(body->looping_until, body->order.loop_ends[position]);
    /* A wave goes round few times, and most of its blocks not at all. */
    im->b.hoists_constants = position < body->looping_until && !im->program->is_kernel;
    FOR_EACH_INSTRUCTION (instruction, body->order.blocks[position]) {
        LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
        im->b.source = instruction;
        im->b.function->blocks[position].weight += opcode != LLVMPHI;
        if (opcode == LLVMPHI)
            define(im, instruction, import_phi(body, instruction));
        else if (opcode == LLVMRet)
            import_return(body, instruction);
        else if (opcode == LLVMUnreachable)
            end_if(im, t_ones(&im->b, 1), ENDED_UNDEFINED, "reaches unreachable");
        else if (opcode != LLVMBr && opcode != LLVMSwitch && opcode != LLVMIndirectBr)
            define(im, instruction, import_operation(im, instruction));
        if (opcode == LLVMBr || opcode == LLVMSwitch || opcode == LLVMIndirectBr || opcode == LLVMInvoke)
            import_branch(body, instruction);
    }
}

static void import_results(struct body *body, LLVMTypeRef type, bool is_entry) {
    struct importer *im = body->im;
    struct value join = make_join(im, type, body->returns, is_entry ? 1 << PART_ORIGIN : EVERY_PART);
    if (is_entry)
        im->program->returned = ARENA_NEW(im->arena, unsigned, join.count);
    for (uint32_t i = 0; i < join.count; i++)
        for (enum part part = 0; part < PART_COUNT; part++) {
            term *result = &join.at[i].parts[part];
            if (t_is_zero(*result))
                continue;
            if (t_is_constant(&im->b, *result, NULL))
                *result = t_variable(&im->b, result->width);
            g_array_append_val(im->b.function->results, *result);
            if (is_entry)
                im->program->returned[i] |= 1U << part;
        }
    for (guint i = 0; i < body->returns->len; i++)
        set_along_edge(im, g_array_index(body->returns, struct arrival, i), EDGE_RETURNS, join);
}

struct function *import_alone(struct importer *im, LLVMValueRef instruction, whole_rule *import) {
    struct builder outer = im->b;
    GHashTable *outer_values = im->values;
    im->values = arena_adopt(im->arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    builder_start(&im->b, im->arena, 1);
    im->b.source = instruction;
    struct function *function = im->b.function;
    struct body body = {im, .returns = builder_array(&im->b, sizeof(struct arrival))};
    function->blocks[0].weight = 1;
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        define(im, LLVMGetOperand(instruction, i), passed_parameter(im, LLVMGetOperand(instruction, i)));
    struct arrival arrival = {0, import(im, instruction, NULL)};
    add_default_edge(im, EDGE_RETURNS);
    g_array_append_val(body.returns, arrival);
    import_results(&body, LLVMTypeOf(instruction), false);
    function->routine = routine_schedule(im->arena, function);
    im->b = outer;
    im->values = outer_values;
    return function;
}

static bool flushes(LLVMValueRef function, const char *key, bool otherwise) {
    LLVMAttributeRef mode =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
    unsigned length = 0;
    if (!mode)
        return otherwise;
    const char *text = LLVMGetStringAttributeValue(mode, &length);
    return strncmp(text, "ieee,ieee", length) != 0;
}

struct function *import_function(struct importer *im, LLVMValueRef function, bool is_entry) {
    struct body body = {
        im, order_blocks(im->arena, function),
        .joins = arena_adopt(im->arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref)};
    builder_start(&im->b, im->arena, body.order.count);
    body.returns = builder_array(&im->b, sizeof(struct arrival));
    im->function = function;
    /* An entry that calls itself is imported twice, but has its decisions once. */
    im->decisions_met = function == im->subject->function ? 0 : im->program->decisions->len;
    im->global_promises = promises_on_globals(function);
    for (int kind = SCALAR_HALF; kind <= SCALAR_DOUBLE; kind++)
        im->may_flush[kind] = flushes(function, "denormal-fp-math", false);
    im->may_flush[SCALAR_FLOAT] = flushes(function, "denormal-fp-math-f32", im->may_flush[SCALAR_FLOAT]);
    if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
        refuse_import(im, VERDICT_UNSUPPORTED, "@%s takes variable arguments, which are not supported",
                      ir_name(function));
    import_parameters(im, is_entry);
    for (uint32_t i = 0; i < body.order.count; i++)
        import_block(&body, i);
    for (uint32_t i = body.order.count; i-- > 0;)
        if (body.order.loop_ends[i])
            close_loop(&body, i);
    import_results(&body, LLVMGetReturnType(LLVMGlobalGetValueType(function)), is_entry);
    return im->b.function;
}
