/* comparison.c: =, <=>, the inequalities and BETWEEN. */
#include "function/comparison.h"

#include "function/cast.h"
#include "function/coercion.h"
#include "function/evaluate.h"
#include "value/decimal.h"
#include "value/number.h"

status bind_require_order(binding *b, type t) {
    if (type_is_orderable(t)) return OK;
    return fail(b->cx, ERR_DATATYPE_MISMATCH__INVALID_ORDERING_TYPE, b->call->at,
                "Values of type %s cannot be compared.", type_name(b->cx, t));
}

static status count_nanoseconds(const invocation *in, vector *out) {
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    const int64_t *ticks = in->args[0].data;
    int128 *results = out->data;
    int64_t factor = type_is_nanosecond(in->args[0].type) ? 1 : 1000;
    for (size_t i = 0, count = in->count; i < count; i++)
        results[i] = (int128)ticks[i] * factor;
    return OK;
}

/* A date, a microsecond timestamp or a constant string may lie outside the years that nanoseconds reach. */
static status may_exceed_nanoseconds(binding *b, expr *operand, type to, bool *out) {
    *out = operand->type.id == TYPE_STRING ? expr_is_constant(operand)
                                           : type_is_datetime(operand->type) && !type_is_nanosecond(operand->type);
    if (!*out || !expr_is_constant(operand)) return OK;
    expr *cast;
    datum value;
    bool succeeded;
    TRY(cast_explicit(b->cx, b->scope, operand, to, CAST_TRY, operand->at, &cast));
    TRY(evaluate_constant_quietly(b->cx, b->scope, cast, &value, &succeeded));
    *out = !succeeded || value.is_null;
    return OK;
}

status bind_compared_arguments(binding *b, type shared) {
    TRY(bind_require_order(b, shared));
    bool needs_128_bits = false;
    for (size_t i = 0; i < b->call->args.count && type_is_nanosecond(shared) && !needs_128_bits; i++)
        TRY(may_exceed_nanoseconds(b, bind_arg(b, i), shared, &needs_128_bits));
    for (size_t i = 0; i < b->call->args.count; i++) {
        expr **argument = &b->call->args.items[i];
        bool stays_coarse = false;
        if (needs_128_bits) TRY(may_exceed_nanoseconds(b, *argument, shared, &stays_coarse));
        TRY(bind_cast_arg(b, i, stays_coarse ? type_of(shared.id) : shared));
        if (needs_128_bits) TRY(expr_call(b->cx, b->scope, "nanosecond_count", (*argument)->at, argument, *argument));
    }
    return OK;
}

/* Unlike bind_as, these take the replacement's column name, as Spark's rewrites do. */
static status become(binding *b, const expr *replacement) {
    *b->call = *replacement;
    return OK;
}

static status become_call(binding *b, const char *name, expr_list args) {
    expr *replacement;
    TRY(expr_call_list(b->cx, b->scope, name, b->call->at, args, &replacement));
    return become(b, replacement);
}

static bool is_present_literal(const expr *e) {
    return e->kind == EXPR_LITERAL && !e->value.is_null;
}

/* An integer is compared with the nearest whole number instead: n > 2.5 becomes n > 2. */
static status round_decimal_bound(binding *b, size_t side) {
    const expr *bound = bind_arg(b, side);
    unsigned outcomes = side == 1 ? (unsigned)b->call->variant : mirrored_outcomes((unsigned)b->call->variant);
    bool rounds_down = outcomes == WHEN_GREATER || outcomes == (WHEN_LESS | WHEN_EQUAL);
    int128 unscaled = bound->value.decimal;
    int128 outer = decimal_drop_digits(unscaled, bound->type.scale, unscaled < 0 ? ROUND_FLOOR : ROUND_CEILING);
    expr *literal;
    if (!integral_fits(type_of(TYPE_BIGINT), outer)) {
        datum always = {.integer = (outcomes & (outer < 0 ? WHEN_GREATER : WHEN_LESS)) != 0};
        TRY(expr_literal(b->cx, b->scope, type_of(TYPE_BOOLEAN), always, b->call->at, &literal));
        return become(b, literal);
    }
    datum whole = {.integer = (int64_t)decimal_drop_digits(unscaled, bound->type.scale,
                                                           rounds_down ? ROUND_FLOOR : ROUND_CEILING)};
    type other = bind_arg(b, 1 - side)->type;
    TRY(expr_literal(b->cx, b->scope, integral_fits(other, whole.integer) ? other : type_of(TYPE_BIGINT), whole,
                     bound->at, &literal));
    b->call->args.items[side] = literal;
    return become_call(b, b->call->function->name, b->call->args);
}

static bool is_literal_of(const expr *e, int64_t number) {
    if (!is_present_literal(e)) return false;
    if (e->type.id == TYPE_DECIMAL) return e->value.decimal == number * decimal_power_of_ten(e->type.scale);
    return type_is_floating(e->type) ? e->value.real == (double)number : e->value.integer == number;
}

/* With ANSI mode off, true equals 1 and false equals 0. */
static status equate_boolean(binding *b, size_t side) {
    expr *truth = bind_arg(b, side), *number = bind_arg(b, 1 - side), *matches = truth, *present;
    if (!is_literal_of(number, 0) && !is_literal_of(number, 1)) return bind_compared_arguments(b, number->type);
    if (is_literal_of(number, 0)) TRY(expr_call(b->cx, b->scope, "not", b->call->at, &matches, truth));
    if (b->call->function->flags & FN_STRICT) return become(b, matches);
    TRY(expr_call(b->cx, b->scope, "isnotnull", b->call->at, &present, truth));
    return become_call(b, "and", EXPR_LIST(present, matches));
}

static status bind_comparison(binding *b) {
    bool is_equality = b->call->variant == WHEN_EQUAL;
    type types[2];
    for (size_t side = 0; side < 2; side++) {
        const expr *operand = bind_arg(b, side);
        type other = bind_arg(b, 1 - side)->type;
        if (!is_equality && operand->type.id == TYPE_DECIMAL && is_present_literal(operand) && type_is_integral(other))
            return round_decimal_bound(b, side);
        if (is_equality && !b->call->ansi && operand->type.id == TYPE_BOOLEAN && type_is_numeric(other))
            return equate_boolean(b, side);
        bool faces_decimal = other.id == TYPE_DECIMAL && type_is_integral(operand->type);
        types[side] = faces_decimal ? decimal_type_of_operand(operand) : operand->type;
    }
    type shared;
    bool found;
    TRY(comparison_type(b->scope, types[0], types[1], b->call->ansi, &shared, &found));
    if (found) return bind_compared_arguments(b, shared);
    return fail(b->cx, ERR_DATATYPE_MISMATCH__BINARY_OP_DIFF_TYPES, b->call->at, "%s cannot be compared with %s.",
                type_name(b->cx, types[0]), type_name(b->cx, types[1]));
}

static status bind_double_equal(binding *b) {
    return become_call(b, "=", b->call->args);
}

static status bind_not_equal(binding *b) {
    expr *equal;
    TRY(expr_call_list(b->cx, b->scope, "=", b->call->at, b->call->args, &equal));
    return become_call(b, "not", EXPR_LIST(equal));
}

static status expand_between(binding *b, expr **args, expr **out) {
    expr *above, *below;
    TRY(expr_call(b->cx, b->scope, ">=", b->call->at, &above, args[0], args[1]));
    TRY(expr_call(b->cx, b->scope, "<=", b->call->at, &below, args[0], args[2]));
    return expr_call(b->cx, b->scope, "and", b->call->at, out, above, below);
}

static status bind_between(binding *b) {
    return bind_expansion(b, expand_between);
}

static status bind_equal_null(binding *b) {
    return bind_as_call(b, "<=>", b->call->args);
}

static size_t list_size(const vector *list, size_t row) {
    return ((const list_range *)list->data)[list->form == FORM_CONSTANT ? 0 : row].count;
}

static status compare_by_rows(ctx *cx, unsigned outcomes, const vector *a, const vector *b, uint8_t *truth) {
    bool sizes_must_match = outcomes == WHEN_EQUAL && a->type.id == TYPE_ARRAY;
    for (size_t row = 0; row < a->count; row++) {
        truth[row] = false;
        if (sizes_must_match && list_size(a, row) != list_size(b, row)) continue;
        arena_mark mark = arena_save(&cx->scratch);
        datum first, second;
        TRY(vector_get(&cx->scratch, a, row, &first));
        TRY(vector_get(&cx->scratch, b, row, &second));
        int order = datum_compare(a->type, &first, &second);
        unsigned unequal = order < 0 ? WHEN_LESS : WHEN_GREATER;
        truth[row] = (outcomes & (order ? unequal : WHEN_EQUAL)) != 0;
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status compare_vectors(ctx *cx, unsigned outcomes, const vector *a, const vector *b, uint8_t *truth) {
    storage layout = type_storage(a->type);
    if (layout > STORE_BYTES) return compare_by_rows(cx, outcomes, a, b, truth);
    bool swaps = a->form == FORM_CONSTANT;
    vector first = swaps ? *b : *a, second = swaps ? *a : *b;
    TRY(vector_flatten(&cx->scratch, &first, &first));
    if (second.form == FORM_DICTIONARY) TRY(vector_flatten(&cx->scratch, &second, &second));
    compare_kernel compare = KERNELS(cx, comparison_kernels)->compare[layout];
    compare(swaps ? mirrored_outcomes(outcomes) : outcomes, first.data, kernel_input_of(&second), first.count, truth);
    return OK;
}

static status compare_batch(const invocation *in, vector *out) {
    const vector a = in->args[0], b = in->args[1];
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    uint8_t *truth = out->data;
    TRY(compare_vectors(in->cx, (unsigned)in->call->variant, &a, &b, truth));
    if ((in->call->function->flags & FN_STRICT) || (!a.nulls && !b.nulls)) return OK;
    for (size_t row = 0; row < a.count; row++) {
        bool a_is_null = vector_is_null(&a, row), b_is_null = vector_is_null(&b, row);
        truth[row] = (a_is_null == b_is_null) & (a_is_null | truth[row]);
    }
    return OK;
}

#define COMPARISON(symbol, outcomes, more_flags)                                                                       \
    .name = (symbol), .signature = "(a ANY, b ANY) -> BOOLEAN", .variant = (outcomes),                                 \
    .flags = FN_INFIX | FN_NEVER_FAILS | FN_ANY_FORM | (more_flags), .bind = bind_comparison, .batch = compare_batch

const function comparison_functions[] = {
    {COMPARISON("=", WHEN_EQUAL, FN_STRICT), .doc = "Whether the two are equal.", .example = "1 = 1", .result = "true"},
    {COMPARISON("<=>", WHEN_EQUAL, 0), .doc = "Like =, but NULL equals NULL.", .example = "1 <=> NULL",
     .result = "false"},
    {COMPARISON("<", WHEN_LESS, FN_STRICT), .doc = "Whether a is less than b.", .example = "1 < 2", .result = "true"},
    {COMPARISON("<=", WHEN_LESS | WHEN_EQUAL, FN_STRICT), .doc = "Whether a is at most b.", .example = "2 <= 2",
     .result = "true"},
    {COMPARISON(">", WHEN_GREATER, FN_STRICT), .doc = "Whether a is greater than b.", .example = "1 > 2",
     .result = "false"},
    {COMPARISON(">=", WHEN_GREATER | WHEN_EQUAL, FN_STRICT), .doc = "Whether a is at least b.", .example = "1 >= 2",
     .result = "false"},
    {.name = "==",
     .signature = "(a ANY, b ANY) -> BOOLEAN",
     .bind = bind_double_equal,
     .doc = "The same as =.",
     .example = "1 == 2",
     .result = "false"},
    {.name = "!=",
     .signature = "(a ANY, b ANY) -> BOOLEAN",
     .bind = bind_not_equal,
     .doc = "Whether the two differ.",
     .example = "1 != 2",
     .result = "true"},
    {.name = "equal_null",
     .signature = "(a ANY, b ANY) -> BOOLEAN",
     .bind = bind_equal_null,
     .doc = "The same as a <=> b.",
     .example = "equal_null(NULL, NULL)",
     .result = "true"},
    {.name = "between",
     .signature = "(input ANY, lower ANY, upper ANY) -> BOOLEAN",
     .bind = bind_between,
     .doc = "Whether the input is at least lower and at most upper.",
     .example = "2 BETWEEN 1 AND 3",
     .result = "true"},
    {.name = "nanosecond_count",
     .signature = "(time DATETIME) -> DECIMAL(22,0)",
     .flags = FN_STRICT | FN_NEVER_FAILS | FN_INTERNAL,
     .batch = count_nanoseconds},
    {0},
};
