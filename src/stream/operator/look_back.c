/* look_back.c: lag, counter_diff, and aggregates over a frame that reaches a bounded way back.
 * Method: the batch operator runs over the earlier rows of the step's partitions, then the new rows.
 * Memory: for each partition, the rows that some function can still reach. If all go by time, a partition that
 *         falls silent is forgotten. */
#include "exec/expr_lists.h"
#include "function/window/window.h"
#include "stream/operator/held_rows.h"
#include "stream/operator/window.h"

enum { OUT_OF_REACH };

static bool is_lag(const expr *call) {
    const window_methods *methods = window_methods_of(call);
    return methods && methods->combine && !methods->pick && call->variant <= 0;
}

static bool has_bounded_frame(const expr *window) {
    const window_methods *methods = window_methods_of(window_call(window));
    window_frame shape = frame_of_window(window);
    if (methods && !methods->pick) return false;
    bool ends_in_time = shape.end == BOUND_PRECEDING || shape.end == BOUND_CURRENT_ROW;
    return ends_in_time && (shape.start == BOUND_PRECEDING || shape.start == BOUND_CURRENT_ROW);
}

status look_back_take(const operator_request *in, stream_window *op, size_t index, bool *taken) {
    expr *window = in->node->exprs.items[index], *start = window->args.items[WINDOW_START];
    const expr *call = window_call(window);
    expr_list *operands = &op->base.inputs[0].operands;
    window_frame shape = frame_of_window(window);
    reach needed = {.value = NOT_FOUND, .from_bound = NOT_FOUND};
    *taken = is_lag(call) || has_bounded_frame(window);
    if (!*taken) return OK;
    if (is_lag(call)) {
        needed.rows = (size_t)-call->variant;
        if (call->ignore_nulls) TRY(find_or_append_expr(in->scope, call->args.items[0], operands, &needed.value));
    } else if (shape.start == BOUND_PRECEDING && shape.kind == FRAME_ROWS) {
        needed.rows = (size_t)int64_max(0, -start->value.integer);
    } else if (shape.start == BOUND_PRECEDING) {
        TRY(find_or_append_expr(in->scope, start, operands, &needed.from_bound));
    }
    TRY(PUSH(in->scope, &op->reaches, needed));
    TRY(PUSH(in->scope, &op->replay->exprs, window));
    return PUSH(in->scope, &op->replay->made, in->node->made.items[index]);
}

status look_back_finish_plan(const operator_request *in, stream_window *op) {
    plan *replay = op->replay, *leaf;
    TRY(plan_leaf_create(in->scope, op->operands, &op->replayed, &leaf));
    TRY(plan_add_input(in->scope, replay, leaf));
    replay->keys = in->node->keys;
    replay->order = in->node->order;
    TRY(columns_append(in->scope, &replay->columns, op->operands));
    return columns_append(in->scope, &replay->columns, replay->made);
}

static held_rows *earlier_rows(const stream_window *op, uint32_t id) {
    return keyed_slot(op->base.keyed, EARLIER_ROWS_SLOT, id);
}

/* Gives the results of the new rows alone. */
static status replay_rows(const operator_step *in, stream_window *op, held_rows earlier, timed_batch_list added,
                          timed_batch_list *out) {
    timed_batch_list all = {0};
    TRY(held_rows_to_batches(in, op->base.inputs, earlier, &all));
    for (size_t i = 0; i < added.count; i++)
        TRY(PUSH(in->scope, &all, added.items[i]));
    TRY(flow_of_operands(in, all, op->operands, op->operands, &op->replayed->rows));
    flow *results;
    row_store store;
    TRY(open_for_step(in, op->replay, &results));
    TRY(store_collect(in->cx, in->scope, results, &store));
    *out = (timed_batch_list){0};
    for (size_t i = 0, to_skip = earlier.count; i < store.batches.count; i++) {
        timed_batch next = {store.batches.items[i]};
        size_t skipped = size_min(to_skip, next.rows.count);
        to_skip -= skipped;
        if (skipped == next.rows.count) continue;
        if (skipped) TRY(batch_slice(in->scope, &next.rows, skipped, next.rows.count - skipped, &next.rows));
        TRY(PUSH(in->scope, out, next));
    }
    return OK;
}

/* A walk back from a partition's last row. */
typedef struct walk {
    size_t *wanted;   /* for each reach: how many more rows */
    int64_t earliest; /* of the times that a bound reaches */
    bool is_over;     /* no earlier row is needed */
    held_rows kept;   /* latest first */
} walk;

/* A row of the step, or one that is held. */
typedef struct walked_row {
    const batch *rows;
    size_t row;
    held_row held;
} walked_row;

static datum operand_of(const walked_row *next, size_t column) {
    if (!next->rows) return next->held.values[column];
    const vector *values = &next->rows->columns[column];
    return type_is_nested(values->type) ? (datum){.is_null = vector_is_null(values, next->row)}
                                        : vector_scalar(values, next->row);
}

static status start_walk(arena *scope, const stream_window *op, const walked_row *last, walk *out) {
    TRY(ALLOCATE(scope, out->wanted, op->reaches.count));
    out->earliest = INT64_MAX;
    for (size_t i = 0; i < op->reaches.count; i++) {
        reach needed = op->reaches.items[i];
        out->wanted[i] = needed.rows;
        if (needed.from_bound == NOT_FOUND) continue;
        datum bound = operand_of(last, needed.from_bound);
        out->earliest = int64_min(out->earliest, event_time_of(op->operands.items[needed.from_bound].type, &bound));
    }
    return OK;
}

static status walk_past(const operator_step *in, const stream_window *op, walked_row next, walk *back) {
    if (!back->wanted) TRY(start_walk(in->scope, op, &next, back));
    bool is_needed = next.held.rank >= back->earliest;
    back->is_over = !is_needed;
    for (size_t i = 0; i < op->reaches.count; i++) {
        size_t value = op->reaches.items[i].value;
        bool counts = back->wanted[i] > 0 && (value == NOT_FOUND || !operand_of(&next, value).is_null);
        back->wanted[i] -= counts;
        is_needed |= counts;
        back->is_over &= back->wanted[i] == 0;
    }
    if (!is_needed) return OK;
    if (next.rows)
        TRY(hold_row(keyed_arena(in->cx, op->base.keyed), next.rows, op->operands.count, next.row, &next.held.values));
    return PUSH(in->scope, &back->kept, next.held);
}

static status finish_walk(const operator_step *in, const stream_window *op, walk *back, held_rows *held) {
    for (size_t i = held->count; i-- > 0 && !back->is_over;)
        TRY(walk_past(in, op, (walked_row){.held = held->items[i]}, back));
    held->count = 0;
    for (size_t i = back->kept.count; i-- > 0;)
        TRY(PUSH(keyed_arena(in->cx, op->base.keyed), held, back->kept.items[i]));
    return OK;
}

static bool forgets_partitions(const stream_window *op) {
    for (size_t i = 0; i < op->reaches.count; i++)
        if (op->reaches.items[i].rows > 0) return false;
    return op->running.count == 0;
}

/* Months and days differ in length, so a later row's frame may be longer than the last row's, but not twice as long. */
static status schedule_forgetting(ctx *cx, const stream_window *op, uint32_t id, const walk *back) {
    if (back->kept.count == 0) return keyed_set_deadline(cx, op->base.keyed, OUT_OF_REACH, id, NO_WATERMARK);
    int64_t last = back->kept.items[0].rank, length;
    if (__builtin_sub_overflow(saturating_add(last, 1), back->earliest, &length)) length = INT64_MAX;
    return keyed_set_deadline(cx, op->base.keyed, OUT_OF_REACH, id,
                              saturating_add(last, saturating_add(length, length)));
}

void look_back_forget(const stream_window *op) {
    int64_t watermark = op->base.inputs[0].watermark;
    /* Rows outlive the end of the input, which a restart may take up again. */
    for (uint32_t id; watermark != FINAL_WATERMARK && keyed_take_due(op->base.keyed, OUT_OF_REACH, watermark, &id);)
        keyed_remove(op->base.keyed, id);
}

static status keep_reachable(const operator_step *in, const stream_window *op, const keyed_rows *rows, id_list met) {
    walk *walks;
    const uint32_t *places = op->base.keyed->places;
    TRY(NEW(in->scope, walks, met.count));
    for (size_t i = rows->batches.count; i-- > 0;) {
        const timed_batch *added = &rows->batches.items[i];
        for (size_t row = added->rows.count; row-- > 0;) {
            walk *back = &walks[places[rows->ids[i][row]]];
            if (!back->is_over) TRY(walk_past(in, op, (walked_row){&added->rows, row, {added->times[row]}}, back));
        }
        TRY(check_interrupt(in->cx));
    }
    bool forgets = forgets_partitions(op);
    for (size_t i = 0; i < met.count; i++) {
        TRY(finish_walk(in, op, &walks[i], earlier_rows(op, met.items[i])));
        if (forgets) TRY(schedule_forgetting(in->cx, op, met.items[i], &walks[i]));
    }
    return OK;
}

status look_back(const operator_step *in, stream_window *op, const keyed_rows *rows, id_list met,
                 timed_batch_list *out) {
    held_rows earlier = {0};
    for (size_t i = 0; i < met.count; i++) {
        held_rows held = *earlier_rows(op, met.items[i]);
        TRY(held_rows_append(in->scope, &earlier, held, 0, held.count));
    }
    TRY(replay_rows(in, op, earlier, rows->batches, out));
    return keep_reachable(in, op, rows, met);
}
