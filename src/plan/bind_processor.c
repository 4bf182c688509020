/* bind_processor.c: the view of what a stateful processor emits. */
#include "function/cast.h"
#include "plan/binder.h"
#include "plan/event_time.h"
#include "plan/optimise.h"
#include "plan/processor.h"
#include "sql/parse.h"

status check_processor_type(ctx *cx, type t) {
    if (!type_contains(t, TYPE_VARIANT) && !type_contains(t, TYPE_INTERVAL)) return OK;
    return fail_unsupported(cx, NOWHERE, "VARIANT and calendar INTERVAL values in a stateful processor");
}

static status processor_row_type(binder *b, expr_list values, type *out) {
    TRY(row_type_of(b, values, out));
    return check_processor_type(b->cx, *out);
}

static status bind_keys(binder *b, const relation *input, str_list names, expr_list *out) {
    column_list compared = {0};
    for (size_t i = 0; i < names.count; i++) {
        ast_expr name = {.kind = AST_NAME, .parts = {&names.items[i], 1}};
        expr *key;
        TRY(bind_expression(b, &(clause){.input = input}, &name, &key));
        TRY(PUSH(b->scope, out, key));
        TRY(PUSH(b->scope, &compared, (column){.name = key->name, .type = key->type}));
    }
    return require_comparable_rows(b, compared, NOWHERE);
}

static status bind_initial_state(binder *b, stateful_processor *bound) {
    ast_statement written;
    relation rows;
    expr_list selected = {0}, values = {0};
    TRY(sql_parse_statement(b->cx, b->scope, bound->initial_sql, &written));
    if (written.kind == STATEMENT_QUERY) TRY(bind_query(b, written.query, &rows));
    if (written.kind != STATEMENT_QUERY || plan_is_stream(rows.plan))
        return fail(b->cx, ERR_INVALID_ARGUMENT, written.at, "The initial state must be a query that reads no stream.");
    TRY(bind_keys(b, &rows, bound->keys, &selected));
    for (size_t i = 0; i < selected.count; i++)
        TRY(cast_implicit(b->cx, b->scope, selected.items[i], type_child(bound->key, i), &selected.items[i]));
    TRY(relation_exprs(b, &rows, &values));
    TRY(processor_row_type(b, values, &bound->initial_row));
    for (size_t i = 0; i < values.count; i++)
        TRY(PUSH(b->scope, &selected, values.items[i]));
    TRY(plan_project(b->cx, b->scope, selected, &rows.plan));
    TRY(optimise(b->cx, b->scope, &rows.plan));
    bound->initial = rows.plan;
    return OK;
}

static status find_output_time(binder *b, stateful_processor *bound) {
    type output = bound->output;
    for (size_t i = 0; i < output.field_count; i++)
        if (names_match(b, bound->event_time_name, output.fields[i].name)) bound->event_time_field = i;
    if (bound->event_time_field == NOT_FOUND)
        return fail(b->cx, ERR_UNRESOLVED_COLUMN__WITHOUT_SUGGESTION, NOWHERE,
                    "The output has no column `%.*s` to be its event time.", STR_ARGS(bound->event_time_name));
    if (type_is_timestamp(type_child(output, bound->event_time_field))) return OK;
    return fail(b->cx, ERR_EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE, NOWHERE, "The event time `%.*s` must be a timestamp.",
                STR_ARGS(bound->event_time_name));
}

static status bind_time_mode(binder *b, plan *node, stateful_processor *bound) {
    bound->event_time_field = NOT_FOUND;
    if (bound->event_time_name.size) {
        TRY(find_output_time(b, bound));
        bound->time_mode = HITHERTO_EVENT_TIME;
    }
    if (bound->time_mode != HITHERTO_EVENT_TIME) return OK;
    for (size_t i = 0; i < node->exprs.count; i++) {
        event_time time = trace_event_time(plan_input(node, 0), node->exprs.items[i]);
        node->delay = time.delay;
        if (time.kind == EVENT_TIME || time.kind == EVENT_WINDOW) return OK;
    }
    return fail(b->cx,
                bound->event_time_name.size ? ERR_CANNOT_ASSIGN_EVENT_TIME_COLUMN_WITHOUT_WATERMARK
                                            : ERR_UNSUPPORTED_STREAMING_OPERATOR_WITHOUT_WATERMARK,
                NOWHERE, "A processor in event time needs a column with a WATERMARK in its input.");
}

status bind_processor(binder *b, const stateful_processor *defined, relation *out) {
    if (!plan_is_stream(out->plan))
        return fail_unsupported(b->cx, NOWHERE, "a stateful processor over a query that reads no STREAM");
    stateful_processor *bound;
    plan *node;
    TRY(ALLOCATE(b->scope, bound, 1));
    *bound = *defined;
    TRY(plan_new(b->scope, PLAN_PROCESS, out->plan, NULL, &node));
    node->processor = bound;
    TRY(bind_keys(b, out, bound->keys, &node->keys));
    TRY(relation_exprs(b, out, &node->exprs));
    TRY(processor_row_type(b, node->keys, &bound->key));
    TRY(processor_row_type(b, node->exprs, &bound->input));
    TRY(bind_time_mode(b, node, bound));
    bound->initial_row = type_of(TYPE_STRUCT);
    if (bound->initial_sql.size) TRY(bind_initial_state(b, bound));
    for (const field *one = bound->output.fields; one < bound->output.fields + bound->output.field_count; one++)
        TRY(PUSH(b->scope, &node->made, new_column(b->cx, one->name, one->type)));
    node->columns = (column_list){0};
    TRY(columns_append(b->scope, &node->columns, node->made));
    return relation_of(b, node, STR(""), out);
}
