/* asof_budget.c: keeps the as-of join within the memory limit, from outside.
 * Unless both sides are sure to fit, each is read through a spool. A method that streams a side never notices. One
 * that would read a side whole first fills its spool, and if that overflows the join is dropped for one that spills. */
#include "exec/asof/asof.h"
#include "exec/asof/asof_spill.h"

typedef struct forecast {
    double cost;
    bool is_sure;
} forecast;

/* A string that is only a key is held once, however many rows have it. */
static void forecast_side(const plan *node, size_t side, const flow *rows, forecast *out) {
    column_list columns = plan_input(node, side)->columns;
    size_t row_bytes = INDEX_NEED.row_bytes + likely_row_bytes(columns),
           row_count = rows->most_rows ? 0 : rows->row_estimate;
    for (const column *next = columns.items; next < columns.items + columns.count; next++) {
        bool is_held = column_position(node->columns, next->id) != NOT_FOUND || node->condition;
        out->is_sure &= has_fixed_width(next->type) || !is_held;
    }
    for (size_t morsel = 0; rows->most_rows && morsel < rows->morsel_count; morsel++)
        row_count += rows->most_rows(rows, morsel);
    out->is_sure &= rows->most_rows != NULL;
    out->cost += (double)row_count * (double)row_bytes;
}

static status fill_beside(ctx *cx, spool *held, const spool *other) {
    held->allowance -= size_min(held->allowance, other->cost);
    TRY(spool_fill_memory(cx, held));
    return held->overflowed ? STOP : OK;
}

status side_reserve(side *s) {
    const asof_join *join = s->join;
    if (!s->held) return OK;
    for (size_t morsel = 0; !s->is_left && morsel < s->input->morsel_count; morsel++)
        s->held->taken[morsel] |= right_morsel_is_useless(join, morsel);
    return fill_beside(join->run->cx, s->held, s->is_left ? join->right.held : join->left.held);
}

/* Gives STOP if it does not fit. */
static status try_in_memory(execution *run, const plan *node, spool **held, bool is_likely_to_fit, flow **out) {
    flow *inputs[] = {&held[0]->base, &held[1]->base};
    /* Ranking operands, and a NEAREST sweep, hold rows without collecting a side. */
    if (type_has_order_code(node->asof.left_time->type) && (!node->asof.nearest || is_likely_to_fit))
        return asof_open_flows(run, node, (asof_inputs){inputs, held}, out);
    TRY(fill_beside(run->cx, held[0], held[1]));
    TRY(fill_beside(run->cx, held[1], held[0]));
    return asof_in_memory(run, node, inputs, out);
}

static status open_too_large(execution *run, const plan *node, spool **held, flow **out) {
    if (!type_has_order_code(node->asof.left_time->type)) return spill_asof(run, node, held, out);
    held[1]->allowance = spill_allowance(run->cx);
    TRY(spool_fill_memory(run->cx, held[1]));
    if (held[1]->overflowed || held[1]->cost > held[1]->allowance) return spill_asof(run, node, held, out);
    return asof_streaming_left(run, node, (flow *[]){&held[0]->base, &held[1]->base}, out);
}

status asof_within_budget(execution *run, const plan *node, flow **inputs, flow **out) {
    size_t allowance = spill_allowance(run->cx);
    forecast need = {.is_sure = true};
    for (size_t side = 0; side < 2; side++)
        forecast_side(node, side, inputs[side], &need);
    bool is_likely_to_fit = need.cost <= (double)allowance;
    if (inputs[0]->endless || (is_likely_to_fit && need.is_sure)) return asof_in_memory(run, node, inputs, out);
    spool *held[2];
    execution attempt;
    for (size_t side = 0; side < 2; side++)
        TRY(spool_create(run, node, inputs[side], PARTITION_NEED, allowance, &held[side]));
    TRY(execution_nest(run, &attempt));
    status outcome = try_in_memory(&attempt, node, held, is_likely_to_fit, out);
    if (outcome != STOP) return outcome;
    arena_free(attempt.scope);
    return open_too_large(run, node, held, out);
}

status asof_in_memory(execution *run, const plan *node, flow **inputs, flow **out) {
    return asof_open_flows(run, node, (asof_inputs){inputs}, out);
}

status asof_streaming_left(execution *run, const plan *node, flow **inputs, flow **out) {
    return asof_open_flows(run, node, (asof_inputs){inputs, .streams_left = true}, out);
}
