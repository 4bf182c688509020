/* running.c: row numbers, ranks, and aggregates from the start of the partition to the current row. */
#include "function/aggregate/aggregate.h"
#include "function/evaluate.h"
#include "function/window/window.h"
#include "stream/operator/window.h"

typedef struct ranks {
    int64_t rows, with_gaps, dense;
    uint64_t last_peers; /* the position where the last row's run of ties began */
} ranks;

bool can_run(const expr *window) {
    const window_methods *methods = window_methods_of(window_call(window));
    window_frame shape = frame_of_window(window);
    return methods ? methods->counts_rows : shape.start == BOUND_UNBOUNDED_PRECEDING && shape.end == BOUND_CURRENT_ROW;
}

size_t running_slot_size(const expr *window) {
    const expr *call = window_call(window);
    return window_methods_of(call) ? sizeof(ranks) : aggregate_methods_of(call)->state_size;
}

void archive_running(archive *a, const expr *window, void *slot) {
    const expr *call = window_call(window);
    if (window_methods_of(call))
        archive_bytes(a, slot, sizeof(ranks));
    else
        aggregate_methods_of(call)->archive(a, call, slot);
}

/* Goes through the step's rows in order. */
typedef struct cursor {
    size_t batch, row, index;
    aggregate_rows operands; /* of the batch, for the cursor that adds rows */
} cursor;

typedef struct runner {
    const operator_step *step;
    const stream_window *op;
    const keyed_rows *rows;
    const ordered_batches *ordered;
    const expr *window, *call;
    size_t slot;
    cursor ahead;
    uint64_t peers;
} runner;

static void move_on(const runner *job, cursor *at) {
    at->index++;
    if (++at->row < job->rows->batches.items[at->batch].rows.count) return;
    at->batch++;
    at->row = 0;
}

static void *slot_at(const runner *job, const cursor *at) {
    return keyed_slot(job->op->base.keyed, job->slot, job->rows->ids[at->batch][at->row]);
}

static bool ties_with_earlier(const runner *job, size_t index) {
    return index > 0 && index < job->ordered->row_count && job->ordered->equal_keys[index] == job->op->order.count;
}

static status next_rank(runner *job, const cursor *at, datum *out) {
    ranks *so_far = slot_at(job, at);
    if (!ties_with_earlier(job, at->index)) job->peers = job->op->rows_seen + at->index + 1;
    so_far->rows++;
    if (so_far->last_peers != job->peers) *so_far = (ranks){so_far->rows, so_far->rows, so_far->dense + 1, job->peers};
    const int64_t by_variant[] = {
        [NUMBER_ROWS] = so_far->rows, [RANK_WITH_GAPS] = so_far->with_gaps, [RANK_DENSELY] = so_far->dense};
    out->integer = by_variant[job->call->variant];
    if (out->integer <= INT32_MAX) return OK;
    return fail(job->step->cx, ERR_ARITHMETIC_OVERFLOW, job->call->at,
                "%s has passed the greatest INT. count(*) over the same window is a BIGINT.",
                job->call->function->name);
}

static status read_operands(runner *job) {
    ctx *cx = job->step->cx;
    frame input = frame_of(&job->rows->batches.items[job->ahead.batch].rows, job->op->operands);
    aggregate_rows *out = &job->ahead.operands;
    vector *operands;
    TRY(ALLOCATE(&cx->scratch, operands, aggregate_operand_count(job->call)));
    for (size_t i = 0; i < aggregate_operand_count(job->call); i++)
        TRY(evaluate(cx, *expr_child(job->call, i), &input, &operands[i]));
    *out = (aggregate_rows){.operands = operands};
    if (!job->call->filter) return OK;
    uint32_t *passed;
    uint8_t *skipped;
    size_t count;
    TRY(evaluate_filter(cx, job->call->filter, &input, &passed, &count));
    TRY(ALLOCATE(&cx->scratch, skipped, input.count));
    memset(skipped, 1, input.count);
    for (size_t i = 0; i < count; i++)
        skipped[passed[i]] = 0;
    out->skipped = skipped;
    return OK;
}

static status add_next_row(runner *job) {
    ctx *cx = job->step->cx;
    cursor *at = &job->ahead;
    if (at->row == 0) TRY(read_operands(job));
    if (!is_skipped(&at->operands, at->row)) {
        arena_mark mark = arena_save(&cx->scratch);
        batch one = {.width = aggregate_operand_count(job->call), .columns = (vector *)at->operands.operands};
        TRY(batch_slice(&cx->scratch, &one, at->row, 1, &one));
        aggregate_rows row = {one.columns, 1, .position = job->op->rows_seen + at->index + 1};
        TRY(aggregate_update(&(aggregation){cx, keyed_arena(cx, job->op->base.keyed), job->call}, slot_at(job, at),
                             row));
        arena_rewind(&cx->scratch, mark);
    }
    move_on(job, at);
    return OK;
}

/* A RANGE frame takes in the rows that tie with the current one. */
static status next_aggregate(runner *job, const cursor *at, datum *out) {
    ctx *cx = job->step->cx;
    bool takes_ties = frame_of_window(job->window).kind == FRAME_RANGE;
    while (job->ahead.index <= at->index || (takes_ties && ties_with_earlier(job, job->ahead.index)))
        TRY(add_next_row(job));
    arena_mark mark = arena_save(&cx->scratch);
    datum result = {0};
    TRY(aggregate_methods_of(job->call)->finish(&(aggregation){cx, &cx->scratch, job->call}, slot_at(job, at),
                                                &result));
    TRY(datum_copy(job->step->scope, job->call->type, &result, out));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

status add_running_column(const operator_step *in, const stream_window *op, size_t index, const keyed_rows *rows,
                          const ordered_batches *ordered, timed_batch_list batches) {
    const expr *window = op->running.items[index];
    runner job = {in, op, rows, ordered, window, window_call(window), FIRST_RUNNING_SLOT + index};
    bool is_rank = window_methods_of(job.call);
    cursor at = {0};
    datum *results;
    TRY(NEW(in->scope, results, size_min(ordered->row_count, MAX_BATCH_ROWS)));
    for (size_t i = 0; i < batches.count; i++) {
        batch *extended = &batches.items[i].rows;
        for (size_t row = 0; row < extended->count; row++, move_on(&job, &at))
            TRY(is_rank ? next_rank(&job, &at, &results[row]) : next_aggregate(&job, &at, &results[row]));
        vector column;
        TRY(vector_from_datums(in->scope, job.call->type, results, extended->count, &column));
        TRY(batch_concatenate_columns(in->scope, extended, &(batch){extended->count, 1, &column}, extended));
        TRY(check_interrupt(in->cx));
    }
    return OK;
}
