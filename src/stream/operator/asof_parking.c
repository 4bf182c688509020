/* asof_parking.c: left rows whose match a later right row could still change, in forward and nearest joins. */
#include "exec/operator.h"
#include "stream/operator/asof.h"

static status unpark_first(arena *scope, held_rows *parked, size_t count, held_rows *out) {
    TRY(held_rows_append(scope, out, *parked, 0, count));
    held_rows_drop_first(parked, count);
    return OK;
}

status unpark_rows(const operator_step *in, const stream_asof *op, id_list changed, id_list *met, held_rows *out) {
    keyed_state *keyed = op->base.keyed;
    int64_t watermark = op->base.inputs[RIGHT_INPUT].watermark;
    for (size_t i = 0; i < changed.count; i++) {
        held_rows *parked = &asof_key_of(op, changed.items[i])->parked;
        TRY(unpark_first(in->scope, parked, parked->count, out));
        deadlines_clear(&keyed->due[EARLIEST_PARKED_TIME], changed.items[i]);
    }
    for (uint32_t id; keyed_take_due(keyed, PARKED_ROW_IS_FINAL, watermark, &id);) {
        held_rows *parked = &asof_key_of(op, id)->parked;
        TRY(unpark_first(in->scope, parked, held_rows_count_through(*parked, watermark), out));
        TRY(keyed_meet_id(in->scope, keyed, id, met));
    }
    return OK;
}

/* A batch that the join gave. */
typedef struct joined_rows {
    const batch *rows;
    const vector *ids, *filter;
    const int64_t *times, *matched_times; /* NO_WATERMARK where there is none */
} joined_rows;

static bool can_match(const joined_rows *joined, size_t row) {
    if (joined->times[row] == NO_WATERMARK || vector_is_null(joined->ids, row)) return false;
    return !joined->filter || (!vector_is_null(joined->filter, row) && vector_scalar(joined->filter, row).integer);
}

/* The right watermark from which the row's match stands. */
static int64_t final_from(const stream_asof *op, const joined_rows *joined, size_t row) {
    if (!can_match(joined, row)) return NO_WATERMARK;
    int64_t time = joined->times[row], matched = joined->matched_times[row];
    held_rows history = asof_key_of(op, ((const uint32_t *)joined->ids->data)[row])->history;
    if (op->closest_decides && history.count && history.items[history.count - 1].rank > time) return NO_WATERMARK;
    int64_t out_of_reach = op->tolerance == UNLIMITED ? FINAL_WATERMARK : saturating_add(time, op->tolerance);
    if (matched == NO_WATERMARK) return out_of_reach;
    if (!op->looks_back || matched > time) return NO_WATERMARK;
    /* A later row must be nearer than the earlier one, whose time may have been rounded up. */
    const asof_match *match = &op->base.node->asof;
    bool is_rounded = type_is_nanosecond(match->left_time->type) || type_is_nanosecond(match->right_time->type);
    int64_t distance = saturating_add(time, -matched);
    return int64_min(out_of_reach, saturating_add(saturating_add(time, distance), is_rounded ? 1 : -1));
}

static status park_row(ctx *cx, const stream_asof *op, const joined_rows *joined, size_t row, int64_t until) {
    keyed_state *keyed = op->base.keyed;
    uint32_t id = ((const uint32_t *)joined->ids->data)[row];
    held_row parked = {until};
    TRY(hold_row(keyed_arena(cx, keyed), joined->rows, op->base.inputs[LEFT_INPUT].operands.count, row,
                 &parked.values));
    asof_key *key = asof_key_of(op, id);
    if (key->unsorted > 0 || (key->parked.count > 0 && until < key->parked.items[key->parked.count - 1].rank))
        key->unsorted++;
    TRY(PUSH(keyed_arena(cx, keyed), &key->parked, parked));
    int64_t earliest;
    if (deadlines_find(&keyed->due[EARLIEST_PARKED_TIME], id, &earliest) && earliest <= joined->times[row]) return OK;
    return keyed_set_deadline(cx, keyed, EARLIEST_PARKED_TIME, id, joined->times[row]);
}

static status read_joined(arena *scope, const stream_asof *op, const batch *rows, joined_rows *out) {
    const operator_input *left = &op->base.inputs[LEFT_INPUT];
    *out = (joined_rows){rows, &rows->columns[left->operands.count]};
    if (op->left_filter != NOT_FOUND) out->filter = &rows->columns[op->left_filter];
    TRY(event_times(scope, &rows->columns[left->time_column], &out->times));
    return event_times(scope, out->ids + 1, &out->matched_times);
}

static status keep_final_rows(const operator_step *in, const stream_asof *op, batch rows, batch_list *out) {
    const plan *node = op->base.node;
    joined_rows joined;
    uint32_t *final;
    size_t count = 0;
    TRY(read_joined(in->scope, op, &rows, &joined));
    TRY(ALLOCATE(in->scope, final, rows.count));
    for (uint32_t row = 0; row < rows.count; row++) {
        int64_t until = final_from(op, &joined, row);
        if (until > op->base.inputs[RIGHT_INPUT].watermark)
            TRY(park_row(in->cx, op, &joined, row, until));
        else if (node->join == JOIN_LEFT || joined.matched_times[row] != NO_WATERMARK)
            final[count++] = row;
    }
    if (count == 0) return OK;
    TRY(select_columns(in->cx, &rows, op->join->columns, node->columns, &rows));
    if (count < rows.count) TRY(batch_take(in->scope, &rows, final, count, &rows));
    return PUSH(in->scope, out, rows);
}

status park_open_matches(const operator_step *in, const stream_asof *op, flow **joined) {
    row_store all;
    batch_list final = {0};
    TRY(store_collect(in->cx, in->scope, *joined, &all));
    for (size_t i = 0; i < all.batches.count; i++) {
        TRY(keep_final_rows(in, op, all.batches.items[i], &final));
        TRY(check_interrupt(in->cx));
    }
    return flow_of_batches(in, final, joined);
}

status schedule_parked(ctx *cx, const stream_asof *op, uint32_t id) {
    keyed_state *keyed = op->base.keyed;
    asof_key *key = asof_key_of(op, id);
    held_rows parked = key->parked;
    if (key->unsorted > 0) TRY(held_rows_sort(cx, parked, parked.count - key->unsorted));
    key->unsorted = 0;
    if (parked.count) return keyed_set_deadline(cx, keyed, PARKED_ROW_IS_FINAL, id, parked.items[0].rank);
    deadlines_clear(&keyed->due[PARKED_ROW_IS_FINAL], id);
    deadlines_clear(&keyed->due[EARLIEST_PARKED_TIME], id);
    return OK;
}

int64_t watermark_of_parked(const stream_asof *op) {
    int64_t earliest = deadlines_earliest(&op->base.keyed->due[EARLIEST_PARKED_TIME]);
    if (earliest == INT64_MAX) return FINAL_WATERMARK;
    if (op->tolerance == UNLIMITED) return earliest - 1;
    /* A key's earliest time is out of date once some of its rows have left, but none stays past the tolerance. */
    return int64_max(earliest - 1, shift_watermark(op->base.inputs[RIGHT_INPUT].watermark, -op->tolerance));
}
