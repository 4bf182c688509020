#include "stream/operator/window.h"

#include "function/window/window.h"
#include "stream/operator/held_rows.h"

static status add_results(const operator_step *in, stream_window *op, const ordered_batches *ordered,
                          timed_batch_list *out) {
    keyed_rows rows;
    id_list met = {0};
    TRY(keyed_number(in, op->base.keyed, 0, ordered->batches, &rows));
    TRY(keyed_meet(in, op->base.keyed, &rows, &met));
    *out = ordered->batches;
    if (op->reaches.count) TRY(look_back(in, op, &rows, met, out));
    for (size_t i = 0; i < op->running.count; i++)
        TRY(add_running_column(in, op, i, &rows, ordered, *out));
    op->rows_seen += ordered->row_count;
    return OK;
}

static status step_window(const operator_step *in, stream_operator *self, flow **out) {
    stream_window *op = (stream_window *)self;
    ordered_batches ordered;
    timed_batch_list results = {0};
    TRY(release_in_order(in, self->inputs, op->order, &ordered));
    if (ordered.row_count > 0) TRY(add_results(in, op, &ordered, &results));
    look_back_forget(op);
    return flow_of_operands(in, results, op->made, self->node->columns, out);
}

static void archive_partition(archive *a, keyed_state *keyed, uint32_t id) {
    const stream_window *op = (stream_window *)keyed->owner;
    archive_held_rows(a, op->base.inputs, keyed_slot(keyed, EARLIER_ROWS_SLOT, id));
    for (size_t i = 0; i < op->running.count; i++)
        archive_running(a, op->running.items[i], keyed_slot(keyed, FIRST_RUNNING_SLOT + i, id));
}

static void archive_window(archive *a, stream_operator *self) {
    ARCHIVE(a, ((stream_window *)self)->rows_seen);
}

static status take_function(const operator_request *in, stream_window *op, size_t index, keyed_layout *layout,
                            column_list *running_columns) {
    expr *window = in->node->exprs.items[index];
    const expr *call = window_call(window);
    bool looks_back;
    TRY(look_back_take(in, op, index, &looks_back));
    if (looks_back) return OK;
    if (!can_run(window))
        return fail(in->cx, ERR_NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING, window->at,
                    "On a stream a window function cannot read later rows, and a frame that has no start must end at "
                    "the current row.");
    if (!window_methods_of(call)) TRY(require_streamable_aggregate(in->cx, call));
    TRY(PUSH(in->scope, &op->running, window));
    TRY(PUSH(in->scope, running_columns, in->node->made.items[index]));
    return PUSH(in->scope, &layout->slot_sizes, running_slot_size(window));
}

status create_window(const operator_request *in, stream_operator **out) {
    static const operator_methods methods = {.name = "window", .step = step_window, .archive = archive_window};
    const plan *node = in->node;
    if (!is_event_time_order(plan_input(node, 0), node->order))
        return fail(in->cx, ERR_NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING, node->exprs.items[0]->at,
                    "On a stream a window must be in ascending order of a time that has a WATERMARK.");
    stream_window *op;
    TRY(NEW(in->scope, op, 1));
    operator_init(in, &methods, &op->base);
    operator_input *input = op->base.inputs;
    keyed_layout layout = {.keys = node->keys, .archive = archive_partition};
    column_list running_columns = {0};
    TRY(column_references(in->cx, in->scope, input->from->columns, &input->operands));
    TRY(PUSH(in->scope, &layout.slot_sizes, sizeof(held_rows)));
    TRY(plan_new(in->scope, PLAN_WINDOW, NULL, NULL, &op->replay));
    for (size_t i = 0; i < node->exprs.count; i++)
        TRY(take_function(in, op, i, &layout, &running_columns));
    TRY(keyed_attach(in, &op->base, layout));
    TRY(ordering_attach(in->scope, input, node->order, &op->order));
    TRY(operand_columns(in, input, &op->operands));
    TRY(look_back_finish_plan(in, op));
    TRY(columns_append(in->scope, &op->made, op->replay->columns));
    *out = &op->base;
    return columns_append(in->scope, &op->made, running_columns);
}
