#include "column/flow.h"

status emit(ctx *cx, receiver *to, const batch *rows) {
    if (rows->count == 0) return OK;
    TRY(check_interrupt(cx));
    arena_mark mark = arena_save(&cx->scratch);
    status outcome = to->push(cx, to, rows);
    arena_rewind(&cx->scratch, mark);
    return outcome;
}

/* Long strings and lists travel a few rows at a time, which bounds scratch memory and the wait for Ctrl-C. */
static size_t rows_in_light_batch(const batch *rows) {
    enum { HEAVIEST_COLUMN_BYTES = 8 << 20 };
    size_t heaviest = 1;
    for (size_t i = 0; i < rows->width; i++)
        heaviest = size_max(heaviest, vector_weight(&rows->columns[i]));
    return divide_up(rows->count, divide_up(heaviest, HEAVIEST_COLUMN_BYTES));
}

status emit_in_batches(ctx *cx, receiver *to, const batch *rows) {
    size_t step = size_min(cx->settings->batch_rows, rows_in_light_batch(rows));
    if (rows->count <= step) return emit(cx, to, rows);
    for (size_t start = 0; start < rows->count; start += step) {
        arena_mark mark = arena_save(&cx->scratch);
        batch part;
        TRY(batch_slice(&cx->scratch, rows, start, size_min(step, rows->count - start), &part));
        TRY(emit(cx, to, &part));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

typedef struct sink_receiver {
    receiver base;
    sink_fn consume;
    void *sink;
    size_t morsel;
} sink_receiver;

static status push_to_sink(ctx *cx, receiver *self, const batch *rows) {
    sink_receiver *end = (sink_receiver *)self;
    return end->consume(cx, end->sink, end->morsel, rows);
}

status flow_read_morsel(ctx *cx, flow *source, size_t morsel, sink_fn consume, void *sink) {
    sink_receiver end = {{push_to_sink}, consume, sink, morsel};
    arena_mark mark = arena_save(&cx->scratch);
    size_t outer_morsel = cx->morsel;
    cx->morsel = morsel;
    status outcome = source->read(cx, source, morsel, &end.base);
    cx->morsel = outer_morsel;
    arena_rewind(&cx->scratch, mark);
    return outcome;
}

typedef struct run {
    flow *source;
    size_t first, end;
    sink_fn consume;
    void *sink;
} run;

static status run_morsel(ctx *cx, void *job, size_t task) {
    const run *range = job;
    bool backwards = range->source->backwards;
    size_t morsel = backwards ? range->end - 1 - task : range->first + task;
    status outcome = flow_read_morsel(cx, range->source, morsel, range->consume, range->sink);
    /* Going backwards, the morsels still to start hold the earlier rows, which are the wanted ones. */
    return outcome == STOP && backwards ? OK : outcome;
}

status flow_run_range(ctx *cx, flow *source, size_t first, size_t end, sink_fn consume, void *sink) {
    run range = {source, first, end, consume, sink};
    return parallel_for(cx, end - first, run_morsel, &range);
}

status flow_run(ctx *cx, flow *source, sink_fn consume, void *sink) {
    return flow_run_range(cx, source, 0, source->morsel_count, consume, sink);
}

status cuts_add_batch(const ctx *cx, arena *scope, morsel_cuts *cuts, size_t row_count) {
    if (cuts->batch_count == 0 || cuts->rows_in_morsel >= cx->settings->morsel_rows) {
        TRY(PUSH(scope, &cuts->starts, cuts->batch_count));
        cuts->morsel_count++;
        cuts->rows_in_morsel = 0;
    }
    cuts->batch_count++;
    cuts->rows_in_morsel += row_count;
    return OK;
}

status cuts_finish(arena *scope, morsel_cuts *cuts) {
    return PUSH(scope, &cuts->starts, cuts->batch_count);
}
