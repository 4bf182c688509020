/* bind_window_join.c: WINDOW JOIN: its range of time, and what it computes over the right rows in that range. */
#include "function/cast.h"
#include "function/coercion.h"
#include "plan/binder.h"
#include "plan/optimise.h"
#include "plan/window_join.h"

static status fail_shape(binder *b, span at) {
    return fail(b->cx, ERR_ASOF_JOIN_MATCH_CONDITION_INVALID_OPERATOR, at,
                "The MATCH_CONDITION of a WINDOW JOIN puts one value of the right table between two of the left, as in "
                "q.ts BETWEEN t.opened AND t.closed, or q.ts >= t.opened AND q.ts < t.closed.");
}

static status bind_side_operand(binder *b, const clause *in, const ast_expr *node, expr **out) {
    TRY(bind_expression(b, in, node, out));
    TRY(require_scalar(b, *out, "MATCH_CONDITION"));
    if (expr_is_deterministic(*out) && !find_expr_kind(*out, EXPR_SUBQUERY)) return OK;
    return fail(b->cx, ERR_ASOF_JOIN_MATCH_CONDITION_INVALID_EXPRESSION, node->at,
                "MATCH_CONDITION cannot hold a subquery or a random function.");
}

static status bind_bound(binder *b, const clause *in, const ast_expr *node, const plan *join, band *window) {
    if (!is_inequality(node)) return fail_shape(b, node->at);
    expr *first, *second;
    TRY(bind_side_operand(b, in, node->args.items[0], &first));
    TRY(bind_side_operand(b, in, node->args.items[1], &second));
    return band_take(window, node->name, first, second, plan_input(join, 1)) ? OK : fail_shape(b, node->at);
}

static status bind_band(binder *b, const clause *in, const ast_expr *node, const plan *join, band *out) {
    if (is_syntax_call(node, "between") && node->args.count == 3) {
        TRY(bind_side_operand(b, in, node->args.items[0], &out->time));
        TRY(bind_side_operand(b, in, node->args.items[1], &out->low));
        return bind_side_operand(b, in, node->args.items[2], &out->high);
    }
    if (!is_syntax_call(node, "and") || node->args.count != 2) return fail_shape(b, node->at);
    TRY(bind_bound(b, in, node->args.items[0], join, out));
    return bind_bound(b, in, node->args.items[1], join, out);
}

static status unify_band(binder *b, band *window, span at) {
    expr **operands[] = {&window->time, &window->low, &window->high};
    type shared = window->time->type;
    bool found = true;
    for (size_t i = 1; i < COUNT_OF(operands) && found; i++)
        TRY(comparison_type(b->scope, shared, (*operands[i])->type, b->cx->settings->ansi, &shared, &found));
    if (!found || !type_has_order_code(shared))
        return fail(
            b->cx, ERR_ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE, at,
            "A window is of dates, times, intervals or numbers of up to 18 digits, not of %s between %s and %s.",
            type_name(b->cx, window->time->type), type_name(b->cx, window->low->type),
            type_name(b->cx, window->high->type));
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        TRY(cast_implicit(b->cx, b->scope, *operands[i], shared, operands[i]));
    return OK;
}

static status bind_window(binder *b, const clause *in, const ast_join *written, plan *join) {
    span at = written->match_condition->at;
    band window = {0};
    TRY(bind_band(b, in, written->match_condition, join, &window));
    if (!band_fits(&window, plan_input(join, 0), plan_input(join, 1))) return fail_shape(b, at);
    TRY(unify_band(b, &window, at));
    TRY(window_join_start(b->scope, join, window));
    join->asof.prevailing = written->prevailing;
    TRY(split_join_condition(b->cx, b->scope, join));
    if (!join->condition) return OK;
    return fail(b->cx, ERR_UNSUPPORTED_EXPR_FOR_OPERATOR, join->condition->at,
                "The ON of a WINDOW JOIN takes equalities between the tables, and conditions on one of them.");
}

typedef struct aggregate_reader {
    binder *b;
    plan *join;
} aggregate_reader;

static status read_aggregate(void *state, expr *e, expr **replacement) {
    const aggregate_reader *reader = state;
    binder *b = reader->b;
    column_list right = plan_input(reader->join, 1)->columns;
    if (e->kind == EXPR_COLUMN && column_position(right, e->column) != NOT_FOUND)
        return fail(b->cx, ERR_MISSING_AGGREGATION, e->at,
                    "`%.*s` is of the right table, so it must be inside an aggregate.", STR_ARGS(e->name));
    if (e->kind != EXPR_CALL || e->function->kind != FUNCTION_AGGREGATE) return OK;
    if (e->distinct)
        return fail(b->cx, ERR_DISTINCT_WINDOW_FUNCTION_UNSUPPORTED, e->at,
                    "An aggregate of a WINDOW JOIN cannot be DISTINCT. size(collect_set(x)) counts distinct values.");
    if (!expr_uses_only(e, right))
        return fail(b->cx, ERR_UNSUPPORTED_EXPR_FOR_OPERATOR, e->at,
                    "An aggregate of a WINDOW JOIN reads only the right table. Use the left one outside it, as in "
                    "avg(q.bid) - t.price.");
    return window_join_add(b->cx, b->scope, reader->join, e, replacement);
}

static status bind_results(binder *b, const clause *in, ast_expr_list written, plan *join, expr_list *out) {
    TRY(bind_items(b, in, written, out));
    for (size_t i = 0; i < out->count; i++) {
        expr *item = out->items[i], *result;
        if (find_expr_kind(item, EXPR_SUBQUERY) || find_expr_kind(item, EXPR_WINDOW) ||
            find_function_kind(item, FUNCTION_GENERATOR))
            return fail(b->cx, ERR_UNSUPPORTED_EXPR_FOR_OPERATOR, item->at,
                        "AGGREGATE cannot hold a subquery, or a window or generator function.");
        TRY(expr_rewrite(b->scope, item, read_aggregate, &(aggregate_reader){b, join}, &result));
        TRY(expr_renamed(b->scope, result, item->name, &out->items[i]));
    }
    return OK;
}

status bind_window_join(binder *b, const clause *in, const ast_query *query, const relation *left, relation *out) {
    plan *join = out->plan;
    expr_list results = {0};
    str qualifier =
        query->right->kind == QUERY_ALIAS && query->right->name.count ? query->right->name.items[0] : STR("");
    TRY(bind_window(b, in, &query->join, join));
    TRY(bind_results(b, &(clause){.input = in->input, .outer = b->outer}, query->join.aggregates, join, &results));
    *out = (relation){.plan = join};
    TRY(relation_append_names(b, out, left));
    TRY(plan_keep(b->cx, b->scope, plan_input(join, 0)->columns, &out->plan));
    for (size_t i = 0; i < results.count; i++) {
        visible_column name = {.qualifier = qualifier};
        TRY(plan_define(b->cx, b->scope, out->plan, results.items[i], &name.column));
        TRY(PUSH(b->scope, &out->names, name));
    }
    return OK;
}
