/* aggregate.c: GROUP BY on a stream, with the aggregate functions' own states.
 * Memory:  a state for each group. A group whose key holds an event time goes when the watermark reaches that.
 * Threads: each takes the rows of its share of the keys. */
#include "function/aggregate/aggregate.h"
#include "exec/operator.h"
#include "stream/operator/keyed_state.h"

enum { CLOSING };

typedef struct stream_aggregate {
    stream_operator base;
    output_mode mode;
    column_list operands, made;
    uint64_t rows_seen;
    id_list changed; /* in this step */
} stream_aggregate;

typedef struct update_job {
    const stream_aggregate *op;
    keyed_rows rows;
} update_job;

static status keep_share(ctx *cx, share mine, frame *input, aggregate_rows *rows) {
    uint32_t *positions, *groups;
    size_t count = 0;
    TRY(ALLOCATE(&cx->scratch, positions, rows->count));
    TRY(ALLOCATE(&cx->scratch, groups, rows->count));
    for (uint32_t i = 0; i < rows->count; i++) {
        positions[count] = i;
        groups[count] = rows->groups[i];
        count += is_in_share(mine, rows->groups[i]);
    }
    frame whole = *input;
    rows->groups = groups;
    rows->count = count;
    return frame_narrow(cx, &whole, positions, count, input);
}

static status update_calls(ctx *cx, const stream_operator *op, frame input, aggregate_rows rows) {
    for (size_t i = 0; i < op->node->exprs.count; i++) {
        const expr *call = op->node->exprs.items[i];
        aggregate_rows own = rows;
        TRY(aggregate_read_operands(cx, call, input, &own));
        if (own.count == 0) continue;
        TRY(aggregate_update(&(aggregation){cx, keyed_arena(cx, op->keyed), call}, op->keyed->slots[i], own));
    }
    return OK;
}

static status update_share(ctx *cx, void *argument, share mine) {
    const update_job *job = argument;
    uint64_t position = job->op->rows_seen + 1;
    for (size_t i = 0; i < job->rows.batches.count; i++) {
        const batch *operands = &job->rows.batches.items[i].rows;
        frame input = frame_of(operands, job->op->operands);
        aggregate_rows rows = {.count = operands->count, .groups = job->rows.ids[i], .position = position};
        arena_mark mark = arena_save(&cx->scratch);
        if (mine.count > 1) TRY(keep_share(cx, mine, &input, &rows));
        if (rows.count) TRY(update_calls(cx, &job->op->base, input, rows));
        arena_rewind(&cx->scratch, mark);
        position += operands->count;
    }
    return check_interrupt(cx);
}

/* A group without a time is complete only when the input ends. */
static status admit_closing_groups(ctx *cx, keyed_state *groups, const keyed_rows *rows) {
    for (size_t i = 0; i < rows->batches.count; i++) {
        const timed_batch *next = &rows->batches.items[i];
        for (size_t row = 0; row < next->rows.count; row++) {
            uint32_t id = rows->ids[i][row];
            if (groups->keys[id]) continue;
            int64_t time = next->times[row] == NO_WATERMARK ? FINAL_WATERMARK : next->times[row];
            TRY(keyed_admit(cx, groups, rows, i, row));
            TRY(keyed_set_deadline(cx, groups, CLOSING, id, time));
        }
        TRY(check_interrupt(cx));
    }
    return OK;
}

static status absorb_rows(const operator_step *in, stream_operator *self) {
    stream_aggregate *op = (stream_aggregate *)self;
    update_job job = {op};
    TRY(keyed_number(in, self->keyed, 0, self->inputs[0].batches, &job.rows));
    if (self->inputs[0].has_time) TRY(admit_closing_groups(in->cx, self->keyed, &job.rows));
    if (op->mode != OUTPUT_APPEND) TRY(keyed_meet(in, self->keyed, &job.rows, &op->changed));
    TRY(spread_over_keys(in->cx, job.rows.batches, update_share, &job));
    op->rows_seen += timed_row_count(job.rows.batches);
    return OK;
}

static status finish_groups(const operator_step *in, const stream_aggregate *op, id_list ids, batch_list *out) {
    ctx *cx = in->cx;
    const plan *node = op->base.node;
    arena_mark mark = arena_save(&cx->scratch);
    batch keys, rows;
    TRY(keyed_keys(&cx->scratch, op->base.keyed, ids.items, ids.count, &keys));
    TRY(batch_new(&cx->scratch, node->exprs.count, ids.count, &rows));
    for (size_t i = 0; i < rows.width; i++)
        TRY(aggregate_finish(&(aggregation){cx, &cx->scratch, node->exprs.items[i]}, op->base.keyed->slots[i],
                             ids.items, ids.count, &rows.columns[i]));
    TRY(batch_concatenate_columns(&cx->scratch, &keys, &rows, &rows));
    TRY(select_columns(cx, &rows, op->made, node->columns, &rows));
    TRY(batch_keep(&(keeper){in->scope}, &rows, &rows));
    arena_rewind(&cx->scratch, mark);
    TRY(PUSH(in->scope, out, rows));
    return check_interrupt(cx);
}

/* Without keys, no rows still make one group. */
static status list_all_groups(const operator_step *in, keyed_state *groups, id_list *out) {
    if (groups->layout.keys.count == 0) {
        keyed_rows one;
        TRY(keyed_number(in, groups, 0, (timed_batch_list){&(timed_batch){.rows.count = 1}, 1}, &one));
        TRY(keyed_admit(in->cx, groups, &one, 0, 0));
    }
    for (uint32_t id = 0; id < groups->capacity; id++)
        if (groups->keys[id]) TRY(PUSH(in->scope, out, id));
    return OK;
}

static status step_aggregate(const operator_step *in, stream_operator *self, flow **out) {
    stream_aggregate *op = (stream_aggregate *)self;
    int64_t watermark = self->inputs[0].watermark;
    id_list closed = {0}, shown = {0};
    /* Groups that have already been shown outlive the end of the input, which a restart may take up again. */
    bool closes = op->mode == OUTPUT_APPEND || watermark != FINAL_WATERMARK;
    for (uint32_t id; closes && keyed_take_due(self->keyed, CLOSING, watermark, &id);)
        TRY(PUSH(in->scope, &closed, id));
    if (op->mode == OUTPUT_COMPLETE)
        TRY(list_all_groups(in, self->keyed, &shown));
    else
        shown = op->mode == OUTPUT_APPEND ? closed : op->changed;
    op->changed = (id_list){0};

    batch_list results = {0};
    size_t batch_rows = in->cx->settings->batch_rows;
    for (size_t first = 0; first < shown.count; first += batch_rows)
        TRY(finish_groups(in, op, (id_list){shown.items + first, size_min(batch_rows, shown.count - first)}, &results));
    for (size_t i = 0; i < closed.count; i++)
        keyed_remove(self->keyed, closed.items[i]);
    return flow_of_batches(in, results, out);
}

static void archive_group(archive *a, keyed_state *groups, uint32_t id) {
    expr_list calls = groups->owner->node->exprs;
    for (size_t i = 0; i < calls.count; i++)
        aggregate_methods_of(calls.items[i])->archive(a, calls.items[i], keyed_slot(groups, i, id));
}

static void archive_aggregate(archive *a, stream_operator *self) {
    ARCHIVE(a, ((stream_aggregate *)self)->rows_seen);
}

status require_streamable_aggregate(ctx *cx, const expr *call) {
    if (call->distinct)
        return fail(
            cx, ERR__LEGACY_ERROR_TEMP_3102, call->at,
            "An aggregate of a stream cannot be DISTINCT. Use approx_count_distinct, or DROP DUPLICATES first.");
    if (aggregate_methods_of(call)->archive) return OK;
    return fail(cx, ERR_STREAMING_UNSUPPORTED_OPERATION, call->at, "%s cannot run on a stream.", call->function->name);
}

static status choose_time(const operator_request *in, operator_input *input) {
    expr *time = NULL;
    if (in->options.mode != OUTPUT_COMPLETE) TRY(find_event_time(in, input->from, in->node->keys, &time));
    input->keeps_untimed = true;
    if (time) return operator_add_time(in->scope, input, time);
    if (in->options.mode != OUTPUT_APPEND) return OK;
    return fail(in->cx, ERR_STREAMING_OUTPUT_MODE__UNSUPPORTED_OPERATION, in->node->at,
                "In append mode a group must end: group by a window of a time that has a WATERMARK, or use update or "
                "complete mode.");
}

status create_aggregate(const operator_request *in, stream_operator **out) {
    static const operator_methods methods = {"aggregate", absorb_rows, step_aggregate, archive_aggregate};
    const plan *node = in->node;
    stream_aggregate *op;
    TRY(NEW(in->scope, op, 1));
    operator_init(in, &methods, &op->base);
    op->mode = in->options.mode;
    keyed_layout layout = {.keys = node->keys, .archive = archive_group};
    for (size_t i = 0; i < node->exprs.count; i++) {
        const expr *call = node->exprs.items[i];
        TRY(require_streamable_aggregate(in->cx, call));
        TRY(expr_collect_columns(in->scope, call, &op->operands));
        TRY(PUSH(in->scope, &layout.slot_sizes, aggregate_methods_of(call)->state_size));
    }
    TRY(column_references(in->cx, in->scope, op->operands, &op->base.inputs[0].operands));
    TRY(keyed_attach(in, &op->base, layout));
    TRY(columns_append(in->scope, &op->made, node->key_columns));
    TRY(columns_append(in->scope, &op->made, node->made));
    *out = &op->base;
    return choose_time(in, op->base.inputs);
}
