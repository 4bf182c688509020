#include "stream/operator/ordering.h"

#include "exec/expr_lists.h"
#include "stream/operator/waiting_rows.h"

bool is_event_time_order(const plan *input, sort_key_list order) {
    return order.count > 0 && !order.items[0].descending &&
           trace_event_time(input, order.items[0].key).kind == EVENT_TIME;
}

status ordering_attach(arena *scope, operator_input *input, sort_key_list order, sort_column_list *out) {
    for (size_t i = 0; i < order.count; i++) {
        sort_column key;
        TRY(store_sort_key(scope, order.items[i], &input->operands, &key));
        TRY(PUSH(scope, out, key));
    }
    TRY(operator_add_time(scope, input, order.items[0].key));
    return waiting_attach(scope, input);
}

status release_in_order(const operator_step *in, const operator_input *input, sort_column_list keys,
                        ordered_batches *out) {
    timed_batch_list released;
    batch_list batches = {0};
    *out = (ordered_batches){0};
    TRY(waiting_exchange(in, input->waiting, input->watermark, &released));
    if (released.count == 0) return OK;
    for (size_t i = 0; i < released.count; i++)
        TRY(PUSH(in->scope, &batches, released.items[i].rows));
    row_store store;
    sorted_rows sorted;
    TRY(store_create(in->cx, in->scope, batches, &store));
    TRY(sort_rows_and_find_ties(in->cx, in->scope, &store, keys.items, keys.count, &sorted));
    size_t batch_rows = in->cx->settings->batch_rows;
    for (size_t first = 0; first < store.row_count; first += batch_rows) {
        timed_batch next;
        ref_list refs = {sorted.refs + first, size_min(batch_rows, store.row_count - first)};
        TRY(gather_operands(in->cx, input, &store, refs, &next));
        TRY(PUSH(in->scope, &out->batches, next));
        TRY(check_interrupt(in->cx));
    }
    out->row_count = store.row_count;
    out->equal_keys = sorted.equal_keys;
    return OK;
}

typedef struct ordering {
    stream_operator base;
    sort_column_list keys;
    column_list operands;
} ordering;

static status step_ordering(const operator_step *in, stream_operator *self, flow **out) {
    const ordering *op = (ordering *)self;
    ordered_batches rows;
    TRY(release_in_order(in, self->inputs, op->keys, &rows));
    return flow_of_operands(in, rows.batches, op->operands, self->node->columns, out);
}

status create_ordering(const operator_request *in, stream_operator **out) {
    static const operator_methods methods = {.name = "order", .step = step_ordering};
    if (!is_event_time_order(plan_input(in->node, 0), in->node->order))
        return fail(in->cx, ERR__LEGACY_ERROR_TEMP_3102, in->node->order.items[0].key->at,
                    "A stream can only be put in ascending order of a time that has a WATERMARK. "
                    "In complete mode, an aggregate can be put in any order.");
    ordering *op;
    TRY(NEW(in->scope, op, 1));
    operator_init(in, &methods, &op->base);
    TRY(column_references(in->cx, in->scope, in->node->columns, &op->base.inputs[0].operands));
    TRY(ordering_attach(in->scope, op->base.inputs, in->node->order, &op->keys));
    *out = &op->base;
    return operand_columns(in, op->base.inputs, &op->operands);
}
