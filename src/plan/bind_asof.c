/* bind_asof.c: MATCH_CONDITION: which operand is whose, which way it looks, and the one type that both take. */
#include "function/cast.h"
#include "function/coercion.h"
#include "function/temporal/temporal.h"
#include "plan/binder.h"
#include "plan/tolerance.h"

enum { USES_LEFT = 1, USES_RIGHT = 2 };

bool is_inequality(const ast_expr *node) {
    if (node->kind != AST_CALL || !node->is_syntax) return false;
    return str_is(node->name, "<") || str_is(node->name, "<=") || str_is(node->name, ">") || str_is(node->name, ">=");
}

static bool has_subquery(const ast_expr *node, size_t depth) {
    for (size_t i = 0; i < node->args.count && depth < MAX_SQL_DEPTH; i++)
        if (has_subquery(node->args.items[i], depth + 1)) return true;
    return node->query != NULL;
}

static unsigned sides_used(const expr *operand, const plan *join) {
    unsigned sides = expr_uses_any(operand, plan_input(join, 0)->columns) ? USES_LEFT : 0;
    return sides | (expr_uses_any(operand, plan_input(join, 1)->columns) ? USES_RIGHT : 0);
}

static bool uses_hidden_key(const expr *operand, const relation *input) {
    for (size_t i = 0; i < input->names.count; i++) {
        visible_column name = input->names.items[i];
        if (name.hidden && expr_uses_any(operand, (column_list){.items = &name.column, .count = 1})) return true;
    }
    return false;
}

static status fail_sides(binder *b, span at) {
    return fail(b->cx, ERR_ASOF_JOIN_MATCH_CONDITION_TABLE_REFERENCE, at,
                "One operand of MATCH_CONDITION must use only the left table, and the other only the right table.");
}

static status fail_expression(binder *b, span at) {
    return fail(b->cx, ERR_ASOF_JOIN_MATCH_CONDITION_INVALID_EXPRESSION, at,
                "MATCH_CONDITION cannot hold a subquery, or an aggregate, window, generator or random function.");
}

static bool is_plain(const expr *operand) {
    return expr_is_deterministic(operand) && !find_expr_kind(operand, EXPR_WINDOW) &&
           !find_function_kind(operand, FUNCTION_AGGREGATE) && !find_function_kind(operand, FUNCTION_GENERATOR);
}

static bool has_empty_struct(type t) {
    for (size_t i = 0; i < t.field_count; i++)
        if (has_empty_struct(type_child(t, i))) return true;
    return t.id == TYPE_STRUCT && t.field_count == 0;
}

/* Stricter than a plain comparison: text faces only numbers, and arrays are not widened. */
static bool can_face(type a, type b) {
    if (a.id == TYPE_VOID || b.id == TYPE_VOID) return true;
    if (a.id == TYPE_STRUCT && b.id == TYPE_STRUCT && a.field_count == b.field_count) {
        for (size_t i = 0; i < a.field_count; i++)
            if (!can_face(type_child(a, i), type_child(b, i))) return false;
        return true;
    }
    if (a.id == TYPE_ARRAY && b.id == TYPE_ARRAY && type_child(a, 0).id == TYPE_STRUCT)
        return can_face(type_child(a, 0), type_child(b, 0));
    if (type_is_nested(a) || type_is_nested(b)) return type_same_shape(a, b);
    if (a.id != TYPE_STRING && b.id == TYPE_STRING) return can_face(b, a);
    if (a.id == TYPE_STRING && (type_is_numeric(b) || type_is_ansi_interval(b))) return true;
    return a.id == b.id || (type_is_numeric(a) && type_is_numeric(b)) || (type_is_datetime(a) && type_is_datetime(b));
}

/* A nanosecond timestamp holds fewer years than the others, so the executor compares such pairs uncast. */
static bool mixes_timestamp_units(type a, type b) {
    return type_is_datetime(a) && type_is_datetime(b) && type_is_nanosecond(a) != type_is_nanosecond(b);
}

static status unify_operands(binder *b, expr **operands, bool measures, span at) {
    type first = operands[0]->type, second = operands[1]->type, shared;
    bool found;
    TRY(comparison_type(b->scope, first, second, b->cx->settings->ansi, &shared, &found));
    if (!found)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__BINARY_OP_DIFF_TYPES, at, "%s cannot be compared with %s.",
                    type_name(b->cx, first), type_name(b->cx, second));
    for (size_t i = 0; i < 2; i++) {
        type own = operands[i]->type, target = shared;
        if (!measures && mixes_timestamp_units(own, shared)) target.precision = MICROSECOND_DIGITS;
        TRY(cast_implicit(b->cx, b->scope, operands[i], target, &operands[i]));
    }
    return OK;
}

static status check_operands(binder *b, const clause *in, expr **operands, const plan *join, span at) {
    for (size_t i = 0; i < 2; i++)
        if (sides_used(operands[i], join) == (USES_LEFT | USES_RIGHT) || uses_hidden_key(operands[i], in->input))
            return fail_sides(b, operands[i]->at);
    for (size_t i = 0; i < 2; i++)
        if (!is_plain(operands[i])) return fail_expression(b, operands[i]->at);
    type first = operands[0]->type, second = operands[1]->type;
    if (type_is_orderable(first) && type_is_orderable(second) && !has_empty_struct(first) &&
        !has_empty_struct(second) && can_face(first, second))
        return OK;
    return fail(b->cx, ERR_ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE, at, "MATCH_CONDITION cannot order %s against %s.",
                type_name(b->cx, first), type_name(b->cx, second));
}

static bool builds_named_struct(const ast_expr *node) {
    return node->kind == AST_CALL && str_is(node->name, "named_struct");
}

/* Spark reads two named_struct calls as the tuples of their values, whatever names they give. */
static status bind_operand(binder *b, const clause *in, const ast_expr *comparison, size_t index, expr **out) {
    const ast_expr *written = comparison->args.items[index];
    if (!builds_named_struct(written) || !builds_named_struct(comparison->args.items[!index]))
        return bind_expression(b, in, written, out);
    ast_expr tuple = {.kind = AST_ROW, .at = written->at};
    for (size_t i = 1; i < written->args.count; i += 2)
        TRY(PUSH(b->scope, &tuple.args, written->args.items[i]));
    return bind_expression(b, in, &tuple, out);
}

status bind_offsets(binder *b, const ast_join *written, relation *left) {
    expr_list offsets = {0};
    expr *each;
    span at = written->offsets.items[0]->at;
    TRY(bind_items(b, &(clause){.input = left, .outer = b->outer}, written->offsets, &offsets));
    for (size_t i = 0; i < offsets.count; i++)
        if (!expr_is_constant(offsets.items[i]))
            return fail(b->cx, ERR_INVALID_ARGUMENT, offsets.items[i]->at, "Each of the OFFSETS must be a constant.");
    TRY(expr_call_list(b->cx, b->scope, "array", at, offsets, &each));
    TRY(expr_call(b->cx, b->scope, "explode", at, &each, each));
    str name = written->offset_name;
    return apply_generator(b, each, STR(""), (str_list){.items = &name, .count = 1}, left);
}

static status shift_by_offset(binder *b, const plan *join, expr **left_time) {
    expr *offset;
    TRY(expr_column(b->cx, b->scope, plan_input(join, 0)->made.items[0], (*left_time)->at, &offset));
    return expr_call(b->cx, b->scope, "+", (*left_time)->at, left_time, *left_time, offset);
}

static status bind_tolerance(binder *b, const clause *in, const ast_expr *written, asof_match *match) {
    expr *distance;
    TRY(bind_expression(b, in, written, &distance));
    return set_tolerance(b->cx, b->scope, distance, match);
}

status bind_match_condition(binder *b, const clause *in, const ast_join *written, plan *join) {
    const ast_expr *node = written->match_condition;
    bool measures = written->nearest || written->tolerance;
    if (!is_inequality(node))
        return fail(b->cx, ERR_ASOF_JOIN_MATCH_CONDITION_INVALID_OPERATOR, node->at,
                    "MATCH_CONDITION must be one comparison with >=, >, <= or <. Other conditions go in ON.");
    if (has_subquery(node, 0)) return fail_expression(b, node->at);
    expr *operands[2];
    for (size_t i = 0; i < 2; i++)
        TRY(bind_operand(b, in, node, i, &operands[i]));
    TRY(check_operands(b, in, operands, join, node->at));

    /* An operand without columns takes the side that it is written on. */
    bool first_is_right = sides_used(operands[0], join) == USES_RIGHT,
         second_is_left = sides_used(operands[1], join) == USES_LEFT;
    if (first_is_right != second_is_left) return fail_sides(b, node->at);
    if (written->offsets.count) TRY(shift_by_offset(b, join, &operands[first_is_right]));
    TRY(unify_operands(b, operands, measures, node->at));
    join->asof = (asof_match){
        .left_time = operands[first_is_right],
        .right_time = operands[!first_is_right],
        .forward = !written->nearest && (node->name.data[0] == '<') != first_is_right,
        .strict = node->name.size == 1,
        .nearest = written->nearest,
    };
    if (measures && !type_has_distance(operands[0]->type))
        return fail(b->cx, ERR_ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE, node->at,
                    "NEAREST and TOLERANCE measure between dates, times, intervals or numbers of up to 18 digits, "
                    "and not between values of %s.",
                    type_name(b->cx, operands[0]->type));
    return written->tolerance ? bind_tolerance(b, in, written->tolerance, &join->asof) : OK;
}
