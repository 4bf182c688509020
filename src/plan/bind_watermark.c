/* bind_watermark.c: WATERMARK, and DROP DUPLICATES, which may depend on one. */
#include "plan/binder.h"
#include "plan/event_time.h"
#include "value/calendar.h"

enum { DAYS_IN_LONGEST_MONTH = 31 };

static status bind_delay(binder *b, const ast_expr *node, int64_t *out) {
    type t;
    datum value;
    TRY(bind_constant(b, node, &t, &value));
    calendar_interval delay = value.interval;
    if (t.id == TYPE_YEAR_MONTH) delay = (calendar_interval){.months = (int32_t)value.integer};
    if (t.id == TYPE_DAY_TIME) delay = (calendar_interval){.microseconds = value.integer};
    if (t.id != TYPE_YEAR_MONTH && t.id != TYPE_DAY_TIME && t.id != TYPE_INTERVAL)
        return fail(b->cx, ERR_INVALID_ARGUMENT, node->at, "A watermark's delay must be an interval.");
    int128 micros = ((int128)delay.months * DAYS_IN_LONGEST_MONTH + delay.days) * MICROS_PER_DAY + delay.microseconds;
    if (micros < 0) return fail(b->cx, ERR_INVALID_ARGUMENT, node->at, "A watermark's delay cannot be negative.");
    *out = micros > INT64_MAX ? INT64_MAX : (int64_t)micros;
    return OK;
}

/* A time that is given a name becomes the relation's first column. */
static status bind_event_time(binder *b, const ast_expr *node, relation *input, expr **out) {
    TRY(bind_expression(b, &(clause){.input = input}, node, out));
    TRY(require_scalar(b, *out, "WATERMARK"));
    if (node->aliases.count == 0 && (*out)->kind == EXPR_COLUMN) return OK;
    if (node->aliases.count == 0 && node->kind != AST_NAME)
        return fail(b->cx, ERR_REQUIRES_EXPLICIT_NAME_IN_WATERMARK_CLAUSE, node->at,
                    "A computed event time needs a name: write AS and one after it.");
    column defined;
    TRY(lift_subqueries(b, out, &input->plan));
    TRY(plan_extend(b->cx, b->scope, *out, &input->plan, &defined));
    defined.name = node->aliases.count ? node->aliases.items[0] : node->parts.items[node->parts.count - 1];
    TRY(PUSH(b->scope, &input->names, (visible_column){0}));
    memmove(input->names.items + 1, input->names.items, (input->names.count - 1) * sizeof *input->names.items);
    input->names.items[0] = (visible_column){.column = defined};
    return expr_column(b->cx, b->scope, defined, node->at, out);
}

status bind_watermark(binder *b, const ast_query *query, relation *out) {
    expr *time;
    int64_t delay;
    TRY(bind_query(b, query->input, out));
    TRY(bind_event_time(b, query->args.items[0], out, &time));
    TRY(bind_delay(b, query->args.items[1], &delay));
    if (!plan_is_stream(out->plan)) return OK;
    if (!type_is_timestamp(time->type))
        return fail(b->cx, ERR_EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE, time->at,
                    "An event time must be a timestamp, but `%.*s` is %s.", STR_ARGS(time->name),
                    type_name(b->cx, time->type));
    TRY(plan_new(b->scope, PLAN_WATERMARK, out->plan, NULL, &out->plan));
    out->plan->at = query->at;
    out->plan->delay = delay;
    return PUSH(b->scope, &out->plan->keys, time);
}

/* The time is kept as the node's order, so that it stays among the input's columns. */
static status forget_within_watermark(binder *b, plan *node, span at) {
    const plan *input = plan_input(node, 0);
    for (size_t i = 0; i < input->columns.count; i++) {
        if (trace_event_column(input, input->columns.items[i].id).kind != EVENT_TIME) continue;
        expr *time;
        TRY(expr_column(b->cx, b->scope, input->columns.items[i], at, &time));
        node->within_watermark = true;
        return PUSH(b->scope, &node->order, (sort_key){time});
    }
    return fail(b->cx, ERR__LEGACY_ERROR_TEMP_3102, at,
                "Dropping duplicates within the watermark needs a stream that has a WATERMARK.");
}

static status keep_first_value(binder *b, plan *node, const position_index *key_index, column *kept) {
    expr *value;
    TRY(expr_column(b->cx, b->scope, *kept, node->at, &value));
    size_t key = position_among(node->keys, key_index, value);
    if (key != NOT_FOUND) {
        kept->id = node->key_columns.items[key].id;
        return OK;
    }
    TRY(expr_call(b->cx, b->scope, "first", node->at, &value, value));
    *kept = new_column(b->cx, kept->name, kept->type);
    return plan_define_as(b->scope, node, value, *kept);
}

status bind_deduplicate(binder *b, const ast_query *query, relation *out) {
    expr_list keys = {0};
    TRY(bind_query(b, query->input, out));
    TRY(bind_listed_or_all(b, out, query->args, &keys));
    for (size_t i = 0; i < keys.count; i++) {
        TRY(require_scalar(b, keys.items[i], "DROP DUPLICATES"));
        TRY(lift_subqueries(b, &keys.items[i], &out->plan));
    }
    TRY(plan_aggregate(b->scope, &out->plan));
    plan *node = out->plan;
    node->at = query->at;
    node->is_implied = true;
    for (size_t i = 0; i < keys.count; i++)
        TRY(plan_group_by(b->cx, b->scope, node, keys.items[i], &(column){0}));
    TRY(require_comparable_rows(b, node->key_columns, query->at));
    position_index key_index = {0};
    TRY(index_exprs(b->scope, keys, &key_index));
    for (size_t i = 0; i < out->names.count; i++)
        TRY(keep_first_value(b, node, &key_index, &out->names.items[i].column));
    return query->within_watermark ? forget_within_watermark(b, node, query->at) : OK;
}
