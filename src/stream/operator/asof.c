#include "stream/operator/asof.h"

#include "exec/expr_lists.h"
#include "stream/operator/time_kernels.h"
#include "stream/operator/waiting_rows.h"

static status mark_null_keys(arena *scope, const stream_asof *op, const keyed_rows *rows, size_t index, vector *ids) {
    for (size_t key = 0; key < rows->key_columns.count; key++) {
        const vector *values = &rows->batches.items[index].rows.columns[rows->key_columns.items[key]];
        if (!values->nulls || op->base.node->null_safe.items[key]) continue;
        TRY(vector_allow_nulls(scope, ids));
        for (size_t row = 0; row < ids->count; row++)
            ids->nulls[row] |= vector_is_null(values, row);
    }
    return OK;
}

/* The join goes by ids, so that a key is hashed once. */
static status prepare_side(const operator_step *in, const stream_asof *op, size_t input, timed_batch_list batches,
                           asof_side *out) {
    *out = (asof_side){0};
    TRY(keyed_number(in, op->base.keyed, input, batches, &out->keyed));
    for (size_t i = 0; i < batches.count; i++) {
        batch rows = batches.items[i].rows;
        vector ids = {.type = type_of(TYPE_INT), .count = rows.count, .data = out->keyed.ids[i]};
        TRY(mark_null_keys(in->scope, op, &out->keyed, i, &ids));
        TRY(batch_concatenate_columns(in->scope, &rows, &(batch){rows.count, 1, &ids}, &rows));
        TRY(PUSH(in->scope, &out->batches, rows));
    }
    return OK;
}

/* Right rows that no left row needs yet are cheaper to keep as they are than under their keys. */
static int64_t right_limit(const ctx *cx, const stream_asof *op, timed_batch_list left) {
    const operator_input *inputs = op->base.inputs;
    int64_t needed = op->looks_ahead ? FINAL_WATERMARK : inputs[LEFT_INPUT].watermark;
    for (size_t i = 0; i < left.count; i++)
        needed = int64_max(needed, KERNELS(cx, time_kernels)->range(left.items[i].times, left.items[i].rows.count).max);
    return int64_min(needed, inputs[RIGHT_INPUT].watermark);
}

static status take_left(const operator_step *in, const stream_asof *op, timed_batch_list released, id_list *met,
                        asof_side *out) {
    held_rows unparked = {0};
    timed_batch_list all = {0};
    if (op->looks_ahead) TRY(unpark_rows(in, op, *met, met, &unparked));
    TRY(held_rows_to_batches(in, &op->base.inputs[LEFT_INPUT], unparked, &all));
    for (size_t i = 0; i < released.count; i++)
        TRY(PUSH(in->scope, &all, released.items[i]));
    TRY(prepare_side(in, op, LEFT_INPUT, all, out));
    return keyed_meet(in, op->base.keyed, &out->keyed, met);
}

static status recall_history(const operator_step *in, const stream_asof *op, const asof_side *left, id_list met,
                             batch_list *out) {
    held_rows candidates = {0};
    timed_batch_list earlier = {0};
    TRY(history_find_candidates(in, op, left, met, &candidates));
    TRY(held_rows_to_batches(in, &op->base.inputs[RIGHT_INPUT], candidates, &earlier));
    const held_row *next = candidates.items;
    for (size_t i = 0; i < earlier.count; i++) {
        batch rows = earlier.items[i].rows;
        vector ids;
        TRY(vector_new(in->scope, type_of(TYPE_INT), rows.count, &ids));
        for (size_t row = 0; row < rows.count; row++)
            ((uint32_t *)ids.data)[row] = (uint32_t)next++->rank;
        TRY(batch_concatenate_columns(in->scope, &rows, &(batch){rows.count, 1, &ids}, &rows));
        TRY(PUSH(in->scope, out, rows));
    }
    return OK;
}

static status join_sides(const operator_step *in, const stream_asof *op, const asof_side *left, const asof_side *right,
                         id_list met, flow **out) {
    if (left->batches.count == 0) return flow_of_batches(in, left->batches, out);
    if (is_one_slice(in->cx, op, left, right)) return join_one_slice(in, op, left, right, met, out);
    batch_list all = {0};
    TRY(recall_history(in, op, left, met, &all));
    for (size_t i = 0; i < right->batches.count; i++)
        TRY(PUSH(in->scope, &all, right->batches.items[i]));
    TRY(flow_of_batches(in, left->batches, &op->leaves[LEFT_INPUT]->rows));
    TRY(flow_of_batches(in, all, &op->leaves[RIGHT_INPUT]->rows));
    return open_for_step(in, op->join, out);
}

static status step_asof(const operator_step *in, stream_operator *self, flow **out) {
    stream_asof *op = (stream_asof *)self;
    const operator_input *inputs = self->inputs;
    timed_batch_list left_rows, right_rows;
    TRY(waiting_exchange(in, inputs[LEFT_INPUT].waiting, inputs[RIGHT_INPUT].watermark, &left_rows));
    int64_t limit = right_limit(in->cx, op, left_rows);
    TRY(waiting_exchange(in, inputs[RIGHT_INPUT].waiting, limit, &right_rows));
    asof_side left, right;
    id_list met = {0};
    TRY(prepare_side(in, op, RIGHT_INPUT, right_rows, &right));
    TRY(keyed_meet(in, self->keyed, &right.keyed, &met));
    TRY(take_left(in, op, left_rows, &met, &left));
    TRY(join_sides(in, op, &left, &right, met, out));
    TRY(history_add(in, op, &right, met));
    op->right_given_through = int64_max(op->right_given_through, limit);
    if (op->looks_ahead) TRY(park_open_matches(in, op, out));
    for (size_t i = 0; op->looks_ahead && i < met.count; i++)
        TRY(schedule_parked(in->cx, op, met.items[i]));
    self->watermark = int64_min(self->watermark, watermark_of_parked(op));
    return history_trim(in, op, met);
}

static void archive_key(archive *a, keyed_state *keyed, uint32_t id) {
    asof_key *key = keyed_slot(keyed, 0, id);
    archive_held_rows(a, &keyed->owner->inputs[RIGHT_INPUT], &key->history);
    archive_held_rows(a, &keyed->owner->inputs[LEFT_INPUT], &key->parked);
    stream_asof *op = (stream_asof *)keyed->owner;
    if (a->loads_into && key->history.count > 0)
        op->latest_restored = int64_max(op->latest_restored, key->history.items[key->history.count - 1].rank);
}

static status take_operands(const operator_request *in, stream_asof *op, size_t side, expr *time) {
    operator_input *input = &op->base.inputs[side];
    if (trace_event_time(input->from, time).kind != EVENT_TIME)
        return fail(in->cx, ERR_STREAMING_UNSUPPORTED_OPERATION, time->at,
                    "To join two streams, each side of MATCH_CONDITION must be the time of a WATERMARK clause, and "
                    "both must be TIMESTAMP or both TIMESTAMP_NTZ.");
    input->keeps_untimed = true;
    TRY(column_references(in->cx, in->scope, input->from->columns, &input->operands));
    TRY(operator_add_time(in->scope, input, time));
    return waiting_attach(in->scope, input);
}

static status attach_side(const operator_request *in, stream_asof *op, size_t side, expr_list *keys) {
    column_list columns = {0};
    column id = new_column(in->cx, STR("key"), type_of(TYPE_INT));
    TRY(operand_columns(in, &op->base.inputs[side], &columns));
    TRY(PUSH(in->scope, &columns, id));
    TRY(plan_leaf_create(in->scope, columns, &op->leaves[side], &op->join->inputs.items[side]));
    *keys = (expr_list){0};
    return in->node->keys.count ? column_references(in->cx, in->scope, (column_list){&id, 1}, keys) : OK;
}

static status plan_batch_join(const operator_request *in, stream_asof *op) {
    TRY(plan_detach(in->scope, in->node, &op->join));
    plan *join = op->join;
    TRY(attach_side(in, op, LEFT_INPUT, &join->keys));
    TRY(attach_side(in, op, RIGHT_INPUT, &join->right_keys));
    join->null_safe.count = join->keys.count;
    TRY(NEW(in->scope, join->null_safe.items, 1));
    if (!op->looks_ahead) return OK;
    join->join = JOIN_LEFT;
    join->columns = (column_list){0};
    TRY(columns_append(in->scope, &join->columns, plan_input(join, LEFT_INPUT)->columns));
    column right_time = plan_input(join, RIGHT_INPUT)->columns.items[op->base.inputs[RIGHT_INPUT].time_column];
    TRY(PUSH(in->scope, &join->columns, right_time));
    for (size_t i = 0; i < in->node->columns.count; i++)
        if (column_position(join->columns, in->node->columns.items[i].id) == NOT_FOUND)
            TRY(PUSH(in->scope, &join->columns, in->node->columns.items[i]));
    return OK;
}

status create_asof(const operator_request *in, stream_operator **out) {
    static const operator_methods methods = {.name = "asofJoin", .step = step_asof};
    const plan *node = in->node;
    const asof_match *match = &node->asof;
    stream_asof *op;
    TRY(NEW(in->scope, op, 1));
    operator_init(in, &methods, &op->base);
    TRY(take_operands(in, op, LEFT_INPUT, match->left_time));
    TRY(take_operands(in, op, RIGHT_INPUT, match->right_time));
    op->latest_restored = op->right_given_through = NO_WATERMARK;
    op->looks_back = !match->forward;
    op->looks_ahead = match->forward || match->nearest;
    op->closest_decides =
        !node->condition && !match->near_bound && !match->wall_clock && !(match->nearest && match->strict);
    op->tolerance = match->has_tolerance ? event_time_of(match->left_time->type, &match->tolerance) : UNLIMITED;
    op->left_filter = NOT_FOUND;
    if (match->left_filter && op->looks_ahead)
        TRY(find_or_append_expr(in->scope, match->left_filter, &op->base.inputs[LEFT_INPUT].operands,
                                &op->left_filter));
    keyed_layout layout = {.keys = node->keys, .archive = archive_key};
    TRY(PUSH(in->scope, &layout.slot_sizes, sizeof(asof_key)));
    TRY(keyed_attach(in, &op->base, layout));
    TRY(operator_add_operands(in->scope, &op->base.inputs[RIGHT_INPUT], node->right_keys,
                              &op->base.keyed->key_columns[RIGHT_INPUT]));
    *out = &op->base;
    return plan_batch_join(in, op);
}
