/* One row for each operation, or idiom that back ends look for, with the guards that keep it defined.
 *
 * A recipe is IR in which `;` ends a line, `{x|y}` is a choice, `[]` are braces,
 * %0 to %9 are temporaries, and the last line
 * gives the result. `$` and a capital is a type, `$` and a small letter is a value:
 *
 *   T  the type at hand       a b c  operands      k  a constant     s  a shift amount     w  its width
 *   B  i1 in each lane        p      an operand    $(N)  N in every lane of T
 *   E  one lane of T          e      an operand    l  the number of lanes    m  a shuffle mask
 *   U  another integer type   u      an operand
 *   W  twice as wide          I  an integer as wide    J  i32 in each lane, j a small one
 *   x  like a, but no NaN     y  like b, but no NaN    i  an i32
 */
#include "server/fuzz/writer.h"

enum {
    FLOATS = 1,      /* else integers */
    VECTORS = 2,     /* only */
    CPU = 4,         /* only: a GPU has no library to call */
    WHOLE_PAIRS = 8, /* of bytes */
    SEVERAL_BITS = 16,
    NARROW = 32, /* at most 32 bits */
    ONE_WORD = 64,
    NO_BFLOAT = 128, /* Known fault: amdgpu-bfloat-fma. */
};

struct recipe {
    int weight;
    unsigned needs;
    char result;
    const char *text;
};

#define INTEGER_TEST "icmp {eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge} $T "
#define FLOAT_TEST "fcmp {oeq|one|olt|ole|ogt|oge|ord|ueq|une|ult|ule|ugt|uge|uno} $T "
#define WIDENED(extend) "%0 = " extend " $T $a to $W; %1 = " extend " $T $b to $W; "
#define HIGH_HALF "%2 = mul $W %0, %1; %3 = zext $T $w to $W; %4 = lshr $W %2, %3; trunc $W %4 to $T"
#define AVERAGE                                                                                            \
    "%2 = add $W %0, %1; %3 = zext $T $(1) to $W; %4 = add $W %2, %3; %5 = lshr $W {%2|%4}, %3; trunc $W " \
    "%5 to $T"
#define IF_WITHIN(low, high, convert)                                                         \
    "%0 = fcmp ogt $T $a, $(" low "); %1 = fcmp olt $T $a, $(" high "); %2 = and $B %0, %1; " \
    "%3 = select $B %2, $T $a, $T $(1.0); " convert " $T %3 to $J"
#define OVERFLOW(test)                                                                                     \
    "%0 = call [$T, $B] @llvm.{u|s}{add|sub|mul}.with.overflow($T $a, $T $b); %1 = extractvalue [$T, $B] " \
    "%0, 0; "                                                                                              \
    "%2 = extractvalue [$T, $B] %0, 1; " test

// clang-format off
static const struct recipe exact[] = {
    {14, 0, 'T', "{add|sub|mul|and|or|xor} $T $a, $b"},
    {3, 0, 'T', "%0 = {add|mul|and|or|xor} $T $a, $b; {add|sub|and|or|xor} $T %0, $c"},
    {2, 0, 'T', "%0 = xor $T $b, $(-1); %1 = {and|or|xor} $T $a, %0; %2 = and $T $b, $c; {or|xor} $T %1, %2"},
    {4, 0, 'T', "{shl|lshr|ashr} $T $a, $s"},
    {3, 0, 'T', "%0 = {shl|lshr|ashr} $T $a, $s; {and|or|add|sub} $T %0, {$k|$b}"},
    {2, 0, 'T', "%0 = shl $T $a, $s; {lshr|ashr} $T %0, $s"},
    {4, 0, 'T', "%0 = {urem $T $b, $w|and $T $b, $s}; {shl|lshr|ashr} $T $a, %0"},
    {1, 0, 'T', "%0 = urem $T $b, $w; %1 = shl $T $(1), %0; %2 = add $T %1, $(-1); {and|or|xor} $T $a, {%1|%2}"},
    {2, 0, 'T', "%0 = icmp eq $T $b, $(0); %1 = select $B %0, $T $(1), $T $b; {udiv|urem} $T $a, %1"},
    {2, SEVERAL_BITS, 'T', "%0 = add $T $b, $(1); %1 = icmp ule $T %0, $(1); %2 = select $B %1, $T $(1), $T $b; "
                           "{sdiv|srem} $T $a, %2"},
    {1, SEVERAL_BITS, 'T', "{udiv|urem|sdiv|srem} $T $a, {$(3)|$(4)|$(5)|$(7)|$(-6)|$(10)|$(-8)}"},
    {1, SEVERAL_BITS, 'T', "%0 = lshr $T $a, $(2); %1 = lshr $T $b, $(2); {add nuw|add nsw|add nuw nsw|sub nsw} $T %0, %1"},
    {1, 0, 'T', "%0 = and $T $a, $k; %1 = xor $T $k, $(-1); %2 = and $T $b, %1; or disjoint $T %0, %2"},
    {1, SEVERAL_BITS | ONE_WORD, 'T', "%0 = shl $T $a, $(2); {lshr|ashr|udiv|sdiv} exact $T %0, {$(1)|$(2)}"},
    {2, NARROW, 'T', WIDENED("zext") HIGH_HALF},
    {1, SEVERAL_BITS, 'T', WIDENED("sext") HIGH_HALF},
    {1, NARROW, 'T', WIDENED("{zext|sext}") AVERAGE},
    {2, NARROW, 'W', WIDENED("{zext|sext}") "{mul|add|sub} $W %0, %1"},
    {3, 0, 'B', INTEGER_TEST "$a, $b"},
    {6, 0, 'T', "%0 = " INTEGER_TEST "$a, $b; select $B %0, $T {$a|$c|$k}, $T {$b|$c}"},
    {2, 0, 'T', "select $B $p, $T $a, $T $b"},
    {4, 0, 'T', "call $T @llvm.{umin|umax|smin|smax}($T $a, $T $b)"},
    {1, 0, 'T', "%0 = call $T @llvm.{u|s}max($T $a, $T $b); call $T @llvm.{u|s}min($T %0, $T $c)"},
    {4, 0, 'T', "call $T @llvm.{u|s}{add|sub}.sat($T $a, $T $b)"},
    {1, 0, 'T', "%0 = urem $T $b, $w; call $T @llvm.{u|s}shl.sat($T $a, $T %0)"},
    {3, 0, 'T', OVERFLOW("select $B %2, $T $c, $T %1")},
    {3, ONE_WORD, 'T', "call $T @llvm.{fshl|fshr}($T $a, $T {$a|$b}, $T $c)"},
    {1, 0, 'T', "call $T @llvm.{fshl|fshr}($T $a, $T {$a|$b}, $T $s)"},
    {3, 0, 'T', "call $T @llvm.{abs|ctlz|cttz}($T $a, i1 false)"},
    {2, 0, 'T', "call $T @llvm.{ctpop|bitreverse}($T $a)"},
    {2, WHOLE_PAIRS, 'T', "call $T @llvm.bswap($T $a)"},
    {1, 0, 'J', "call $J @llvm.{ucmp|scmp}($T $a, $T $b)"},
    {1, 0, 'T', "freeze $T $a"},
    {4, VECTORS, 'T', "shufflevector $T $a, $T $b, $m"},
    {2, VECTORS, 'E', "%0 = urem i32 $i, $l; extractelement $T $a, i32 %0"},
    {2, VECTORS, 'T', "%0 = urem i32 $i, $l; insertelement $T $a, $E $e, i32 {%0|0|1}"},

    {16, FLOATS, 'T', "{fadd|fsub|fmul} $T $a, $b"},
    {2, FLOATS, 'T', "fdiv $T $a, $b"},
    {1, FLOATS | CPU, 'T', "frem $T $a, $b"},
    {3, FLOATS | NO_BFLOAT, 'T', "call $T @llvm.fma($T $a, $T $b, $T $c)"},
    {4, FLOATS, 'T', "%0 = call $T @llvm.fabs($T $a); %1 = fneg $T {%0|$a}; {fadd|fmul|fsub} $T $b, {%0|%1}"},
    {2, FLOATS, 'T', "call $T @llvm.copysign($T $a, $T $y)"},
    {1, FLOATS, 'T', "call $T @llvm.sqrt($T $a)"},
    {4, FLOATS, 'T', "call $T @llvm.{floor|ceil|trunc|round|roundeven|rint|nearbyint}($T $a)"},
    {3, FLOATS, 'T', "call $T @llvm.{minimum|maximum}($T $a, $T $b)"},
    /* Adding zero settles the sign of a zero, which these leave open. */
    {3, FLOATS, 'T', "%0 = call $T @llvm.{minnum|maxnum}($T {$a|$x}, $T $y); fadd $T %0, $(0.0)"},
    {1, FLOATS, 'T', "call $T @llvm.ldexp($T $a, $J $j)"},
    {3, FLOATS, 'B', FLOAT_TEST "$a, $b"},
    /* Known fault: amdgpu-select-unordered-equal. */
    {6, FLOATS, 'T', "%0 = fcmp {oeq|olt|ole|ogt|oge|ord|une|ult|ule|ugt|uge|uno} $T $a, $b; "
                     "select $B %0, $T {$a|$c|$k}, $T {$b|$c}"},
    {2, FLOATS, 'B', "call $B @llvm.is.fpclass($T $a, i32 {3|516|96|144|264|504|60|960|519|240|8|783})"},
    {3, FLOATS, 'U', "call $U @llvm.{fptosi|fptoui}.sat($T $a)"},
    {2, FLOATS, 'J', IF_WITHIN("-32768.0", "32768.0", "fptosi")},
    {1, FLOATS, 'J', IF_WITHIN("-1.0", "32768.0", "fptoui")},
    {3, FLOATS, 'T', "{sitofp|uitofp} $U $u to $T"},
    {1, FLOATS, 'I', "bitcast $T $x to $I"},
    {3, FLOATS | VECTORS, 'T', "shufflevector $T $a, $T $b, $m"},
    {1, FLOATS | VECTORS, 'E', "%0 = urem i32 $i, $l; extractelement $T $a, i32 %0"},
    {1, FLOATS | VECTORS, 'T', "%0 = urem i32 $i, $l; insertelement $T $a, $E $e, i32 {%0|0|1}"},
    {1, FLOATS | VECTORS, 'E', "call $E @llvm.vector.reduce.{fadd|fmul}($E $e, $T $a)"},
    {1, FLOATS | VECTORS, 'E', "call $E @llvm.vector.reduce.{fminimum|fmaximum}($T $a)"},
};

#define REGROUPED " reassoc nsz $T "
static const struct recipe inexact[] = {
    {2, FLOATS, 'T', "call $T @llvm.fmuladd($T $a, $T $b, $T $c)"},
    {2, FLOATS, 'T', "%0 = fmul contract $T $a, $b; %1 = fmul contract $T $c, $k; {fadd|fsub} contract $T %0, {$c|%1}"},
    {3, FLOATS, 'T', "%0 = {fadd|fsub|fmul}" REGROUPED "$a, {$b|$k}; %1 = {fadd|fsub|fmul}" REGROUPED "%0, {$c|$k}; "
                     "{fadd|fsub|fmul}" REGROUPED "%1, {$a|$b|%0}"},
    {2, FLOATS, 'T', "%0 = {fadd|fmul|fdiv} fast $T $a, $b; {fadd|fsub|fmul|fdiv} fast $T %0, {$a|$c|$k}"},
    {1, FLOATS, 'T', "fdiv {arcp|afn} $T $a, $b"},
    {1, FLOATS | VECTORS, 'E', "call reassoc $E @llvm.vector.reduce.fadd($E $e, $T $a)"},
    {2, FLOATS | CPU, 'T', "call $T @llvm.{sin|cos|exp|exp2|log|log2|log10}($T $a)"},
    {1, FLOATS | CPU, 'T', "call $T @llvm.pow($T $a, $T $b)"},
};
// clang-format on

struct expansion {
    struct type type, other;
    const char *temporary;
    const char *values['z' + 1]; /* a letter stands for one value throughout */
};

static bool suits(const struct writer *w, const struct recipe *recipe, struct type type) {
    unsigned has = (type.lanes > 1 ? VECTORS : 0) | (w->on_cpu ? CPU : 0) |
                   (type.bits % 16 ? 0 : WHOLE_PAIRS) | (type.bits >= 5 ? SEVERAL_BITS : 0) |
                   (type.bits <= 32 ? NARROW : 0) | (type.bits <= 64 ? ONE_WORD : 0) |
                   (type.kind != SCALAR_BFLOAT ? NO_BFLOAT : 0);
    return (recipe->needs & ~has) == (type.kind == SCALAR_INT ? 0 : FLOATS);
}

static struct type type_for(const struct expansion *x, char letter) {
    uint32_t lanes = x->type.lanes;
    switch (letter) {
    case 'B':
    case 'p':
        return integer_type(1, lanes);
    case 'E':
    case 'e':
        return with_lanes(x->type, 1);
    case 'U':
    case 'u':
        return x->other;
    case 'J':
    case 'j':
        return integer_type(32, lanes);
    case 'W':
        return integer_type(2 * x->type.bits, lanes);
    case 'I':
        return integer_type(x->type.bits, lanes);
    case 'i':
        return integer_type(32, 1);
    default:
        return x->type;
    }
}

static const char *number(struct writer *w, struct type type, uint32_t value) {
    return splat(w, type, arena_printf(w->arena, "%u", value));
}

static const char *new_value(struct writer *w, const struct expansion *x, char letter) {
    struct type type = type_for(x, letter);
    switch (letter) {
    case 'a':
    case 'p':
    case 'u':
    case 'i':
        return variable(w, type);
    case 'j':
        return convert(
            w, (struct value){.type = integer_type(8, type.lanes), variable(w, integer_type(8, type.lanes))},
            type);
    case 'x':
    case 'y':
        return without_nan(w, type, variable(w, type));
    case 'k':
        return any_constant(w, type);
    case 's':
        return number(w, type, below(w, type.bits));
    case 'w':
        return number(w, type, type.bits);
    case 'l':
        return number(w, integer_type(32, 1), type.lanes);
    case 'm':
        return any_shuffle_mask(w, type.lanes, 2 * type.lanes);
    default:
        return operand(w, type);
    }
}

/* Appends what the text stands for. The code for its operands goes straight into the function. */
static void expand(struct writer *w, struct expansion *x, const char *text, GString *out) {
    for (const char *at = text; *at; at++) {
        if (*at == '{' || (*at == '$' && at[1] == '(')) {
            bool is_choice = *at == '{';
            at += is_choice ? 1 : 2;
            g_autofree char *inside = g_strndup(at, strcspn(at, is_choice ? "}" : ")"));
            g_auto(GStrv) choices = g_strsplit(inside, "|", 0);
            at += strlen(inside);
            if (is_choice)
                expand(w, x, choices[below(w, g_strv_length(choices))], out);
            else
                g_string_append(out, splat(w, x->type, inside));
        } else if (*at == '$' && g_ascii_isupper(at[1])) {
            g_string_append(out, type_text(w, type_for(x, *++at)));
        } else if (*at == '$') {
            const char **value = &x->values[(unsigned char)*++at];
            g_string_append(out, *value ? *value : (*value = new_value(w, x, *at)));
        } else if (*at == '%') {
            g_string_append(out, x->temporary);
        } else {
            g_string_append_c(out, *at == '[' ? '{' : *at == ']' ? '}' : *at);
        }
    }
}

static struct value follow_any(struct writer *w, const struct recipe *recipes, size_t count,
                               struct expansion x) {
    struct type type = x.type;
    const struct recipe *chosen = NULL;
    for (uint32_t i = 0, total = 0; i < count; i++)
        if (suits(w, &recipes[i], type) && below(w, total += recipes[i].weight) < (uint32_t)recipes[i].weight)
            chosen = &recipes[i];
    g_assert(chosen);
    struct type other = any_element(w, false);
    x.other = integer_type(MIN(other.bits, convertible_bits(type)), type.lanes);
    x.other.bits -= !can_be_extended(w, x.other);
    x.temporary = arena_printf(w->arena, "%s.", new_name(w, "%t"));
    g_autoptr(GString) text = g_string_new(NULL);
    expand(w, &x, chosen->text, text);
    g_auto(GStrv) lines = g_strsplit(text->str, "; ", 0);
    char **line = lines;
    for (; line[1]; line++)
        write_line(w, "%s", *line);
    return (struct value){type_for(&x, chosen->result), write_value(w, "%s", *line), false};
}

void write_operation(struct writer *w) {
    struct value value = follow_any(w, exact, G_N_ELEMENTS(exact), (struct expansion){.type = any_type(w)});
    offer(w, value.type, value.text);
}

/* Its operands are moderate, since near overflow no bound holds. */
struct value write_inexact(struct writer *w) {
    struct type element =
        one_in(w, 2) ? (struct type){SCALAR_FLOAT, 32, 1} : (struct type){SCALAR_DOUBLE, 64, 1};
    struct expansion x = {.type = with_lanes(element, one_in(w, 2) ? 1 : 2U << below(w, 2))};
    const char *name = type_text(w, x.type), *tenth = splat(w, x.type, "0x3FB99999A0000000");
    for (int letter = 'a'; letter <= 'c'; letter++) {
        struct type small = integer_type(6, x.type.lanes);
        const char *odd =
            write_value(w, "or %s %s, %s", type_text(w, small), variable(w, small), number(w, small, 1));
        const char *whole = write_value(w, "uitofp %s %s to %s", type_text(w, small), odd, name);
        x.values[letter] = write_value(w, "fmul %s %s, %s", name, whole, tenth);
    }
    x.values['k'] = splat(w, x.type, "-3.0");
    x.values['e'] = "1.0";
    return follow_any(w, inexact, G_N_ELEMENTS(inexact), x);
}
