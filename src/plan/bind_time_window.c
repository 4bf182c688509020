/* bind_time_window.c: window() and session_window(). A SELECT has at most one, which gives its rows a start and an end.
 * Method: the window stands for a struct of those columns, so grouping by it hashes plain timestamps.
 *         Sliding windows cross the rows with a range. Sessions come from running maxima in time order. */
#include "format/range.h"
#include "function/temporal/windows.h"
#include "plan/binder.h"
#include "plan/event_time.h"
#include "sql/parse.h"

struct time_window {
    expr *call;
    column start, end; /* only a session has its end in a column */
    expr *value;
};

static bool is_session(const time_window *window) {
    return expr_calls(window->call, "session_window");
}

static const ast_expr *find_call(ast_expr_list nodes) {
    for (size_t i = 0; i < nodes.count; i++) {
        const ast_expr *node = nodes.items[i], *found = find_call(node->args);
        if (!found && node->over) found = find_call(node->over->partition);
        if (found) return found;
        if (node->kind == AST_CALL && (str_is(node->name, "window") || str_is(node->name, "session_window")))
            return node;
    }
    return NULL;
}

status find_time_window(binder *b, const ast_select *select, clause *in) {
    const ast_expr *node = find_call(select->group_by);
    if (!node) node = find_call(select->items);
    if (!node) return OK;
    expr *value;
    TRY(NEW(b->scope, in->time_window, 1));
    TRY(bind_expression(b, in, node, &value));
    return PUSH(b->scope, &in->group_keys, value); /* where names are looked up last */
}

static status add_micros(binder *b, expr *time, expr *micros, expr **out) {
    return expr_call(b->cx, b->scope, "add_units", time->at, out, micros, time);
}

static status adopt_call(binder *b, time_window *window, expr *call) {
    for (size_t i = 0; i < call->args.count; i++)
        TRY(require_scalar(b, call->args.items[i], call->function->name));
    type t = call->args.items[TIME_WINDOW_TIME]->type;
    *window = (time_window){call, new_column(b->cx, STR("start"), t), new_column(b->cx, STR("end"), t)};
    expr *start, *end;
    TRY(expr_column(b->cx, b->scope, window->start, call->at, &start));
    if (is_session(window))
        TRY(expr_column(b->cx, b->scope, window->end, call->at, &end));
    else
        TRY(add_micros(b, start, call->args.items[TIME_WINDOW_DURATION], &end));
    TRY(expr_renamed(b->scope, end, STR("end"), &end));
    end->is_aliased = true;
    return expr_call(b->cx, b->scope, "struct", call->at, &window->value, start, end);
}

status bind_time_window_call(binder *b, const clause *in, expr *call, expr **out) {
    time_window *window = in->time_window;
    if (!window) return fail_unsupported(b->cx, call->at, "a time window outside the select list and GROUP BY");
    if (!window->call) TRY(adopt_call(b, window, call));
    if (!expr_equal(window->call, call))
        return fail(b->cx, ERR__LEGACY_ERROR_TEMP_1039, call->at, "A SELECT can have only one time window.");
    return expr_renamed(b->scope, window->value, str_of(call->function->name), out);
}

static status define_column(binder *b, expr *value, column defined, plan **node) {
    TRY(plan_keep(b->cx, b->scope, (*node)->columns, node));
    return plan_define_as(b->scope, *node, value, defined);
}

/* Computes `value` once, and leaves a reference in its place. */
static status store(binder *b, expr **value, plan **node) {
    column stored;
    TRY(lift_subqueries(b, value, node));
    TRY(plan_extend(b->cx, b->scope, *value, node, &stored));
    return expr_column(b->cx, b->scope, stored, (*value)->at, value);
}

static status keep_earlier(binder *b, expr *earlier, expr *later, plan **node) {
    expr *condition;
    TRY(expr_call(b->cx, b->scope, "<", earlier->at, &condition, earlier, later));
    return plan_filter(b->scope, condition, node);
}

/* Repeats each row for the windows that start 0, 1, 2... slides before its last one, while they still hold it. */
static status plan_slides(binder *b, const expr *call, expr *time, expr **start, plan **node) {
    expr *duration = call->args.items[TIME_WINDOW_DURATION], *back, *end;
    int64_t slide = call->args.items[TIME_WINDOW_SLIDE]->value.integer;
    table *distances;
    relation steps;
    TRY(range_table_create(b->scope, 0, -duration->value.integer, -slide, &distances));
    TRY(bind_scan(b, distances, STR(""), &steps));
    TRY(expr_column(b->cx, b->scope, steps.plan->columns.items[0], call->at, &back));
    TRY(store(b, start, node));
    TRY(plan_join(b->scope, JOIN_INNER, node, steps.plan));
    TRY(add_micros(b, *start, back, start));
    if (duration->value.integer % slide == 0) return OK;
    TRY(add_micros(b, *start, duration, &end));
    return keep_earlier(b, time, end, node);
}

static status plan_fixed_windows(binder *b, const time_window *window, expr *time, plan **node) {
    expr **args = window->call->args.items, *has_time, *start;
    TRY(expr_call(b->cx, b->scope, "isnotnull", time->at, &has_time, time));
    TRY(plan_filter(b->scope, has_time, node));
    TRY(expr_call(b->cx, b->scope, "last_window_start", window->call->at, &start, time, args[TIME_WINDOW_SLIDE],
                  args[TIME_WINDOW_OFFSET]));
    if (!expr_equal(args[TIME_WINDOW_SLIDE], args[TIME_WINDOW_DURATION]))
        TRY(plan_slides(b, window->call, time, &start, node));
    return define_column(b, start, window->start, node);
}

/* Computes a window function of the columns `a` and `b`, apart for each value of the keys. */
static status compute_over(binder *b, str sql, expr_list operands, expr_list keys, plan **node, expr **out) {
    const str names[] = {STR("a"), STR("b")};
    relation input = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        TRY(PUSH(b->scope, &input.names,
                 (visible_column){.column = {operands.items[i]->column, names[i], operands.items[i]->type}}));
    ast_expr *written;
    TRY(sql_parse_expression(b->cx, b->scope, sql, &written));
    TRY(bind_expression(b, &(clause){.input = &input}, written, out));
    for (size_t i = 0; i < keys.count; i++)
        TRY(PUSH(b->scope, &(*out)->args, keys.items[i]));
    return lift_windows(b, (slot_list){.items = &out, .count = 1}, node);
}

/* A row opens a session unless some earlier row's gap reaches it. */
static status merge_sessions(binder *b, expr_list keys, expr **start, expr **end, plan **node) {
    expr *reach;
    TRY(compute_over(b, STR("max(b) OVER (ORDER BY a ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"),
                     EXPR_LIST(*start, *end), keys, node, &reach));
    TRY(compute_over(b, STR("max(CASE WHEN a <= b THEN NULL ELSE a END) OVER (ORDER BY a)"), EXPR_LIST(*start, reach),
                     keys, node, start));
    return compute_over(b, STR("max(b) OVER (ORDER BY a)"), EXPR_LIST(*start, *end), keys, node, end);
}

/* A stream's rows wait in an operator of their own until their session is over. */
static status merge_stream_sessions(binder *b, const time_window *window, expr_list other_keys, plan **node) {
    TRY(plan_new(b->scope, PLAN_SESSIONS, *node, NULL, node));
    plan *sessions = *node;
    sessions->at = window->call->at;
    for (size_t i = 0; i < SESSION_BOUNDS; i++)
        TRY(PUSH(b->scope, &sessions->keys, window->value->args.items[i]));
    for (size_t i = 0; i < other_keys.count; i++)
        TRY(PUSH(b->scope, &sessions->keys, other_keys.items[i]));
    return OK;
}

static status plan_sessions(binder *b, const time_window *window, const grouping *groups, expr *time, plan **node) {
    expr *start = time, *end;
    TRY(expr_call(b->cx, b->scope, "+", window->call->at, &end, time, window->call->args.items[SESSION_WINDOW_GAP]));
    TRY(store(b, &end, node));
    TRY(keep_earlier(b, start, end, node));
    column bounds[] = {window->start, window->end};
    expr_list other_keys = {0};
    for (size_t i = 0; i < groups->keys.count; i++)
        if (!expr_uses_any(groups->keys.items[i], (column_list){.items = bounds, .count = COUNT_OF(bounds)}))
            TRY(PUSH(b->scope, &other_keys, groups->keys.items[i]));
    bool merges = other_keys.count < groups->keys.count, is_stream = plan_is_stream(*node);
    if (merges && groups->sets.count > 0)
        return fail_unsupported(b->cx, window->call->at, "session_window in grouping sets");
    for (size_t i = 0; merges && i < other_keys.count; i++)
        TRY(lift_subqueries(b, &other_keys.items[i], node));
    if (merges && !is_stream) TRY(merge_sessions(b, other_keys, &start, &end, node));
    TRY(define_column(b, start, window->start, node));
    TRY(plan_define_as(b->scope, *node, end, window->end));
    return merges && is_stream ? merge_stream_sessions(b, window, other_keys, node) : OK;
}

/* A fixed window's end follows from its start, but on a stream it says when the group is complete. */
static status group_by_bounds(binder *b, const time_window *window, const plan *input, grouping *groups) {
    size_t position = position_among(groups->keys, &(position_index){0}, window->value);
    if (position == NOT_FOUND || groups->sets.count > 0) return OK;
    groups->keys.items[position] = window->value->args.items[0];
    return is_session(window) || plan_is_stream(input) ? PUSH(b->scope, &groups->keys, window->value->args.items[1])
                                                       : OK;
}

status plan_time_window(binder *b, const time_window *window, grouping *groups, plan **node) {
    if (!window) return OK;
    expr *time = window->call->args.items[TIME_WINDOW_TIME];
    TRY(store(b, &time, node));
    TRY(is_session(window) ? plan_sessions(b, window, groups, time, node) : plan_fixed_windows(b, window, time, node));
    return group_by_bounds(b, window, *node, groups);
}
