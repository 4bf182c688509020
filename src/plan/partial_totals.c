#include "plan/partial_totals.h"

#include "function/aggregate/pick_word.h"
#include "function/function.h"

static bool is_extreme(const expr *call) {
    return call->function == &pick_word_by_value || expr_calls(call, "min") || expr_calls(call, "max");
}

static bool is_mean(const expr *call) {
    return (expr_calls(call, "avg") || expr_calls(call, "mean")) && call->type.id == TYPE_DOUBLE;
}

/* Without ANSI mode a DECIMAL sum that overflows is NULL, which the second step would pass over. */
static bool is_sum(const expr *call) {
    return expr_calls(call, "sum") && (call->ansi || call->type.id != TYPE_DECIMAL);
}

bool can_combine_partials(const expr *call) {
    if (call->distinct || call->args.count == 0) return false;
    return is_extreme(call) || is_mean(call) || is_sum(call) || expr_calls(call, "count");
}

static status add_total(const two_steps *job, expr *call, expr **out) {
    column total;
    TRY(plan_define(job->cx, job->scope, job->second, call, &total));
    return expr_column(job->cx, job->scope, total, call->at, out);
}

/* For a function whose result over some rows can stand for those rows. */
static status repeat_over_partials(two_steps *job, const expr *call, expr **out) {
    expr *again;
    TRY(expr_clone(job->scope, call, &again));
    again->filter = NULL;
    TRY(job->add_partial(job, call, &again->args.items[0]));
    return add_total(job, again, out);
}

static status add_up_counts(two_steps *job, const expr *call, expr **out) {
    expr *count, *zero;
    TRY(job->add_partial(job, call, &count));
    TRY(expr_call(job->cx, job->scope, "sum", call->at, &count, count));
    TRY(add_total(job, count, &count));
    TRY(expr_literal(job->cx, job->scope, type_of(TYPE_BIGINT), (datum){.integer = 0}, NOWHERE, &zero));
    return expr_call(job->cx, job->scope, "coalesce", call->at, out, count, zero);
}

static status combine_mean(two_steps *job, const expr *call, expr **out) {
    expr *sum, *count;
    TRY(expr_call(job->cx, job->scope, "sum", call->at, &sum, call->args.items[0]));
    TRY(expr_call(job->cx, job->scope, "count", call->at, &count, call->args.items[0]));
    sum->filter = count->filter = call->filter;
    TRY(repeat_over_partials(job, sum, &sum));
    TRY(add_up_counts(job, count, &count));
    return expr_call(job->cx, job->scope, "try_divide", call->at, out, sum, count);
}

static status combine(two_steps *job, const expr *call, expr **out) {
    if (is_mean(call)) return combine_mean(job, call, out);
    return expr_calls(call, "count") ? add_up_counts(job, call, out) : repeat_over_partials(job, call, out);
}

status combine_partials(two_steps *job, const plan *original, expr_list keys, plan *rows, plan **out) {
    TRY(plan_aggregate(job->scope, &rows));
    job->second = rows;
    rows->at = original->at;
    rows->keys = keys;
    rows->key_columns = original->key_columns;
    TRY(columns_append(job->scope, &rows->columns, original->key_columns));

    TRY(plan_keep(job->cx, job->scope, (column_list){0}, &rows));
    for (size_t i = 0; i < original->columns.count; i++) {
        column next = original->columns.items[i];
        size_t position = column_position(original->made, next.id);
        expr *value;
        TRY(position == NOT_FOUND ? expr_column(job->cx, job->scope, next, NOWHERE, &value)
                                  : combine(job, original->exprs.items[position], &value));
        TRY(plan_define_as(job->scope, rows, value, next));
    }
    *out = rows;
    return OK;
}
