#include "plan/event_time.h"

#include "plan/processor.h"

static const event_time NONE = {NOT_EVENT_TIME};

bool plan_is_stream(const plan *root) {
    if (root->kind == PLAN_SCAN) return root->table->stream;
    if (root->shared) return root->shared->is_stream;
    for (size_t i = 0; i < root->inputs.count; i++)
        if (plan_is_stream(plan_input(root, i))) return true;
    return false;
}

bool would_stop_clock(const expr *e, const plan *input) {
    return expr_reads_clock(e) && !plan_is_stream(input);
}

/* `found` as another kind, if it is of the one that is needed. */
static event_time convert(event_time found, event_time_kind needed, event_time_kind result) {
    return found.kind == needed ? (event_time){result, found.delay} : NONE;
}

event_time trace_event_time(const plan *input, const expr *value) {
    if (value->kind == EXPR_COLUMN) return trace_event_column(input, value->column);
    if (value->kind != EXPR_CALL || value->args.count == 0) return NONE;
    const expr *first = value->args.items[0], *last = value->args.items[value->args.count - 1];
    if (expr_calls(value, "cast") && value->type.id == first->type.id && type_is_nanosecond(value->type))
        return value->type.precision >= first->type.precision ? trace_event_time(input, first) : NONE;
    if (expr_calls(value, "last_window_start"))
        return convert(trace_event_time(input, first), EVENT_TIME, EVENT_WINDOW_START);
    /* A constant is added to a window's start to give its end, and a column to give the starts of earlier windows. */
    if (expr_calls(value, "add_units"))
        return convert(trace_event_time(input, last), EVENT_WINDOW_START,
                       first->kind == EXPR_LITERAL ? EVENT_TIME : EVENT_WINDOW_START);
    if (expr_calls(value, "struct") && value->args.count == 2 && str_is(value->type.fields[1].name, "end"))
        return convert(trace_event_time(input, last), EVENT_TIME, EVENT_WINDOW);
    if (expr_calls(value, "get_field") && value->variant == 1)
        return convert(trace_event_time(input, first), EVENT_WINDOW, EVENT_TIME);
    if (!expr_calls(value, "window_time")) return NONE;
    event_time moment = convert(trace_event_time(input, first), EVENT_WINDOW, EVENT_TIME);
    moment.lag = 1;
    return moment;
}

static event_time trace_union(const plan *node, size_t position) {
    event_time all = NONE;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const plan *input = plan_input(node, i);
        event_time one = trace_event_column(input, input->columns.items[position].id);
        if (i > 0 && one.kind != all.kind) return NONE;
        all = (event_time){one.kind, int64_max(all.delay, one.delay), int64_max(all.lag, one.lag)};
    }
    return all;
}

static event_time trace_aggregate(const plan *node, column_id id) {
    size_t key = column_position(node->key_columns, id), call = column_position(node->made, id);
    if (key != NOT_FOUND) return trace_event_time(plan_input(node, 0), node->keys.items[key]);
    /* Dropping duplicates hands on a group's first row as it is. */
    if (!node->is_implied || call == NOT_FOUND || node->exprs.items[call]->args.count == 0) return NONE;
    return trace_event_time(plan_input(node, 0), node->exprs.items[call]->args.items[0]);
}

event_time trace_event_column(const plan *node, column_id id) {
    size_t position = column_position(node->made, id);
    switch (node->kind) {
    case PLAN_WATERMARK: return node->keys.items[0]->column == id ? (event_time){EVENT_TIME, node->delay} : NONE;
    case PLAN_SESSIONS:
        if (node->keys.items[SESSION_END]->column == id)
            return trace_event_time(plan_input(node, 0), node->keys.items[SESSION_START]);
        return NONE;
    case PLAN_PROJECT: return trace_event_time(plan_input(node, 0), node->exprs.items[position]);
    case PLAN_AGGREGATE: return trace_aggregate(node, id);
    case PLAN_UNION: return trace_union(node, position);
    case PLAN_PROCESS:
        return position == node->processor->event_time_field ? (event_time){EVENT_TIME, node->delay} : NONE;
    default: break;
    }
    /* The row that an as-of join matches may be of any age. */
    size_t vouched = node->kind == PLAN_ASOF ? 1 : node->inputs.count;
    for (size_t i = 0; i < vouched && position == NOT_FOUND; i++)
        if (column_position(plan_input(node, i)->columns, id) != NOT_FOUND)
            return trace_event_column(plan_input(node, i), id);
    return NONE;
}
