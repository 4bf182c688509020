/* sorted.c: windows over rows in any order.
 * Method:  references are sorted, and only the operands are gathered. Results are then looked up in input order.
 * Threads: a task takes whole partitions, about a morsel of rows. */
#include "base/pacing.h"
#include "exec/window/frames.h"

typedef struct partition_run {
    size_t start, count;
    size_t first_result; /* its first batch of results */
} partition_run;

typedef struct sorted_windows {
    flow base;
    const windowing *all;
    bool is_in_order; /* one partition, which needed no sort */
    sorted_rows sorted;
    LIST(partition_run) runs;
    keeper *keepers; /* for each worker */
    batch_list result_batches;
    row_store results;
    row_ref **result_refs; /* for each stored batch, and each of its rows */
    size_t batches_per_morsel;
} sorted_windows;

static bool starts_partition(const sorted_windows *op, size_t row) {
    return op->sorted.equal_keys[row] < op->all->node->keys.count;
}

WIDE_LOOPS static status describe_rows(ctx *cx, const sorted_windows *op, partition_run run, window_rows *out) {
    uint8_t *starts_peers;
    TRY(ALLOCATE(&cx->scratch, starts_peers, run.count));
    *out = (window_rows){.cx = cx, .count = run.count, .starts_peers = starts_peers};
    const uint16_t *equal_keys = op->sorted.equal_keys + run.start;
    for (size_t row = 0, key_count = op->all->key_count; row < run.count; row++)
        starts_peers[row] = equal_keys[row] < key_count;
    if (op->all->block) out->around = op->all->block->around;
    starts_peers[0] = out->around.peers_before == 0;
    TRY(PUSH(&cx->scratch, &out->partitions, 0));
    for (size_t row = 1, key_count = op->all->node->keys.count; key_count && row < run.count; row++)
        if (equal_keys[row] < key_count) TRY(PUSH(&cx->scratch, &out->partitions, row));
    return PUSH(&cx->scratch, &out->partitions, run.count);
}

static status compute_ranks(const window_rows *in, result_writer *out) {
    vector ranks;
    TRY(vector_new(out->holder->scope, in->call->type, in->count, &ranks));
    window_methods_of(in->call)->compute(in, &ranks);
    ranks.stable = true;
    for (size_t start = 0; start < in->count; start += MAX_BATCH_ROWS) {
        vector block;
        TRY(vector_slice(&in->cx->scratch, &ranks, start, size_min(MAX_BATCH_ROWS, in->count - start), &block));
        TRY(write_results(out, &block));
    }
    return OK;
}

static status compute_picks(const window_rows *in, result_writer *out) {
    arena *scratch = &in->cx->scratch;
    const window_methods *methods = window_methods_of(in->call);
    batch operands = {in->count, in->call->args.count, (vector *)in->operands};
    uint32_t *picks;
    TRY(ALLOCATE(scratch, picks, in->count));
    TRY(methods->pick ? methods->pick(in, picks) : pick_by_offset(in, picks));
    for (size_t start = 0; start < in->count; start += MAX_BATCH_ROWS) {
        arena_mark mark = arena_save(scratch);
        size_t count = size_min(MAX_BATCH_ROWS, in->count - start);
        batch current, picked;
        vector block;
        TRY(batch_slice(scratch, &operands, start, count, &current));
        TRY(batch_new(scratch, operands.width, count, &picked));
        for (size_t i = 0; i < operands.width; i++)
            TRY(vector_take_or_null(scratch, &operands.columns[i], picks + start, count, &picked.columns[i]));
        picked_rows rows = {in->cx, in->call, count, picks + start, current.columns, picked.columns};
        TRY(methods->combine(&rows, &block));
        TRY(write_results(out, &block));
        arena_rewind(scratch, mark);
    }
    return OK;
}

/* A frame that starts with the partition has its nth value once it reaches that row. */
static status repeat_nth_value(const window_rows *in, const block_column *known, bool ends_unbounded,
                               result_writer *out) {
    for (size_t start = 0; start < in->count; start += MAX_BATCH_ROWS) {
        arena_mark mark = arena_save(&in->cx->scratch);
        size_t count = size_min(MAX_BATCH_ROWS, in->count - start);
        datum *values;
        vector block;
        TRY(ALLOCATE(&in->cx->scratch, values, count));
        for (size_t i = 0; i < count; i++) {
            size_t end = ends_unbounded ? SIZE_MAX : in->around.rows_before + in->frame_ends[start + i];
            values[i] = known->nth_row < end ? known->nth_value : NULL_DATUM;
        }
        TRY(vector_from_datums(&in->cx->scratch, in->call->type, values, count, &block));
        TRY(write_results(out, &block));
        arena_rewind(&in->cx->scratch, mark);
    }
    return OK;
}

static status compute_column(const windowing *all, const window_column *column, const row_ref *refs, window_rows rows,
                             result_writer *out) {
    row_choice choice = {refs, rows.count};
    vector *operands;
    TRY(read_operands(rows.cx, all, column, choice, &operands));
    TRY(read_filter(rows.cx, all, column, choice, &rows.filtered_out));
    rows.call = column->call;
    rows.operands = operands;
    const window_methods *methods = window_methods_of(column->call);
    window_frame shape = frame_of_window(column->window);
    const block_column *known = all->block ? &all->block->columns[out->column] : NULL;
    void *state = known ? known->state : NULL;
    bool starts_unbounded = shape.start == BOUND_UNBOUNDED_PRECEDING;
    if (!methods && frame_is_whole_partition(shape)) return aggregate_partitions(&rows, state, out);
    *(starts_unbounded ? &rows.earlier_state : &rows.later_state) = state;
    if (!methods || methods->frame == TAKES_ANY_FRAME) TRY(find_frames(all, column, refs, &rows));
    if (!methods) return aggregate_frames(&rows, rows.count, out);
    if (known && methods->pick && starts_unbounded)
        return repeat_nth_value(&rows, known, shape.end == BOUND_UNBOUNDED_FOLLOWING, out);
    return methods->compute ? compute_ranks(&rows, out) : compute_picks(&rows, out);
}

static status compute_run(ctx *cx, void *job, size_t task) {
    const sorted_windows *op = job;
    partition_run run = op->runs.items[task];
    const row_ref *refs = op->sorted.refs + run.start;
    window_rows rows;
    TRY(describe_rows(cx, op, run, &rows));
    for (size_t i = 0; i < op->all->node->exprs.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        result_writer out = {&op->keepers[cx->worker], &op->result_batches.items[run.first_result], i};
        TRY(compute_column(op->all, &op->all->columns[i], refs, rows, &out));
        arena_rewind(&cx->scratch, mark);
        TRY(check_interrupt(cx));
    }
    for (size_t i = 0; !op->is_in_order && i < run.count; i++) {
        op->result_refs[ref_batch(refs[i])][ref_row(refs[i])] = ref_make(run.first_result, 0) + (row_ref)i;
        TRY(check_interrupt_at(cx, i));
    }
    return OK;
}

static status plan_runs(ctx *cx, arena *scope, sorted_windows *op) {
    size_t total = op->all->store.row_count;
    for (size_t start = 0, end; start < total; start = end) {
        end = op->all->node->keys.count ? size_min(start + cx->settings->morsel_rows, total) : total;
        while (end < total && !starts_partition(op, end))
            end++;
        TRY(PUSH(scope, &op->runs, (partition_run){start, end - start, op->result_batches.count}));
        for (size_t row = start; row < end; row += MAX_BATCH_ROWS) {
            batch block;
            TRY(batch_new(scope, op->all->node->exprs.count, size_min(MAX_BATCH_ROWS, end - row), &block));
            TRY(PUSH(scope, &op->result_batches, block));
        }
    }
    return OK;
}

WIDE_LOOPS static void count_from(row_ref first, size_t count, row_ref *out) {
    for (row_ref i = 0; i < (row_ref)count; i++)
        out[i] = first + i;
}

WIDE_LOOPS static void mark_ties(const int64_t *codes, size_t count, uint16_t *restrict equal_keys) {
    for (size_t i = 1; i < count; i++)
        equal_keys[i] = codes[i] == codes[i - 1];
}

/* Stands in for the sort. */
static status list_in_order(ctx *cx, arena *scope, const windowing *all, sorted_rows *out) {
    TRY(ALLOCATE(scope, out->refs, all->store.row_count));
    TRY(ALLOCATE(scope, out->equal_keys, all->store.row_count));
    int64_t last = 0;
    for (size_t i = 0, start = 0; i < all->store.batches.count; start += all->store.batches.items[i++].count) {
        arena_mark mark = arena_save(&cx->scratch);
        const vector *times = order_values(all, i);
        const int64_t *codes;
        TRY(vector_order_codes(&cx->scratch, times, &codes));
        count_from(ref_make(i, 0), times->count, out->refs + start);
        out->equal_keys[start] = i > 0 && codes[0] == last;
        mark_ties(codes, times->count, out->equal_keys + start);
        last = codes[times->count - 1];
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status allocate_results(ctx *cx, arena *scope, sorted_windows *op) {
    const row_store *store = &op->all->store;
    row_ref *refs;
    TRY(ALLOCATE(scope, refs, store->row_count));
    TRY(ALLOCATE(scope, op->result_refs, store->batches.count));
    if (op->is_in_order) count_from(0, store->row_count, refs);
    for (size_t i = 0; i < store->batches.count; refs += store->batches.items[i++].count)
        op->result_refs[i] = refs;
    return keepers_create(cx, scope, &op->keepers);
}

static status read_in_input_order(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const sorted_windows *op = (sorted_windows *)self;
    column_list made = op->all->node->made;
    batch_list stored = op->all->store.batches;
    size_t first = morsel * op->batches_per_morsel;
    for (size_t index = first; index < size_min(first + op->batches_per_morsel, stored.count); index++) {
        const window_block *block = op->all->block;
        if (block && (index < block->first_wanted || index >= block->end_wanted)) continue;
        arena_mark mark = arena_save(&cx->scratch);
        vector *results;
        TRY(ALLOCATE(&cx->scratch, results, made.count));
        for (size_t i = 0; i < made.count; i++)
            TRY(store_gather(cx, &op->results, i, made.items[i].type, op->result_refs[index], stored.items[index].count,
                             &results[i]));
        TRY(emit_windowed(cx, op->all, index, results, to));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status sort_windows(execution *run, const windowing *all, flow **out) {
    ctx *cx = run->cx;
    sorted_windows *op;
    arena *sorting;
    TRY(NEW(run->scope, op, 1));
    op->all = all;
    TRY(arena_children(run->scope, 1, &sorting));
    op->is_in_order = all->block && all->block->ascends;
    if (op->is_in_order)
        TRY(list_in_order(cx, sorting, all, &op->sorted));
    else
        TRY(sort_rows_and_find_ties(cx, sorting, &all->store, all->keys, all->key_count, &op->sorted));
    TRY(plan_runs(cx, run->scope, op));
    TRY(allocate_results(cx, run->scope, op));
    TRY(parallel_for(cx, op->runs.count, compute_run, op));
    arena_free(sorting);
    TRY(store_create(cx, run->scope, op->result_batches, &op->results));
    op->batches_per_morsel = divide_up(cx->settings->morsel_rows, cx->settings->batch_rows);
    op->base = (flow){.morsel_count = divide_up(all->store.batches.count, op->batches_per_morsel),
                      .row_estimate = all->store.row_count,
                      .read = read_in_input_order};
    *out = &op->base;
    return OK;
}
