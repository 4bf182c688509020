/* window_join.c: for each left row, aggregates over the right rows of its key within a range of time.
 * Method:  both sides are indexed by key and time, the left by the start of its window. In that order the windows
 *          slide along the right index, and are aggregated as a window function's frames are.
 * Memory:  the columns used, the results, and about 20 bytes for each right row and 40 for each left row.
 * Threads: each takes a stretch of windows that is long beside what it shares with the next, however wide they are. */
#include "exec/asof/asof.h"
#include "exec/window/frames.h"

enum { ROWS_PER_SHARED_ROW = 4 };

/* Windows are numbered as the entries of the left index are. A guard's is empty, so number 0 serves dead rows. */
typedef struct window_join {
    flow base;
    asof_join *join;
    right_index right;
    time_index left;
    int64_t *end_times;        /* by tag */
    const uint8_t **endless;   /* for each left block: the rows whose end is NULL, if there are any */
    uint32_t *starts, *ends;   /* of each window, among the right entries */
    uint32_t *reach;           /* the greatest end in each batch of windows */
    index_list stretch_starts; /* in batches */
    row_ref *result_of;        /* by tag */
    keeper *keepers;
    batch_list result_batches;
    row_store results;
} window_join;

static status find_end_times(ctx *cx, void *job, size_t index) {
    window_join *op = job;
    const block *left = &op->join->left.blocks.items[index];
    frame rows = frame_of(&left->payload, op->join->left.payload);
    vector values;
    const int64_t *codes;
    TRY(evaluate_flat(cx, op->join->node->asof.window_end, &rows, &values));
    TRY(vector_order_codes(&cx->scratch, &values, &codes));
    int64_t *ends = memcpy(op->end_times + left->rows.first_tag, codes, rows.count * sizeof *codes);
    memset(op->result_of + left->rows.first_tag, 0, rows.count * sizeof *op->result_of);
    if (!values.nulls || !memchr(values.nulls, 1, rows.count)) return OK;
    uint8_t *nulls;
    TRY(ALLOCATE(&op->join->arenas[cx->worker], nulls, rows.count));
    op->endless[index] = memcpy(nulls, values.nulls, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        if (nulls[i]) ends[i] = INT64_MIN;
    return OK;
}

static void list_keys(const time_index *index, size_t first, size_t count, uint32_t *restrict keys) {
    uint32_t key = 0;
    for (uint32_t past = (uint32_t)index->key_count; key + 1 < past;) {
        uint32_t middle = key + (past - key) / 2;
        *(guard_entry(index, middle) <= first ? &key : &past) = middle;
    }
    keys[0] = key;
    for (size_t i = 1; i < count; i++)
        keys[i] = key += index->tags[first + i] == 0;
}

/* Guards' windows lie where their keys' right rows begin, so that starts never decrease. */
static status find_windows(ctx *cx, void *job, size_t task) {
    window_join *op = job;
    const asof_match *match = &op->join->node->asof;
    const time_index *right = &op->right.index;
    size_t first = task * MAX_BATCH_ROWS, count = size_min(MAX_BATCH_ROWS, op->left.entry_count - first);
    const uint32_t *tags = op->left.tags + first;
    const int64_t *start_times = op->left.times + first;
    uint32_t *starts = op->starts + first, *ends = op->ends + first, *keys, reach = 0;
    int64_t *end_times;
    TRY(ALLOCATE(&cx->scratch, keys, count));
    TRY(ALLOCATE(&cx->scratch, end_times, count));
    list_keys(&op->left, first, count, keys);
    for (size_t i = 0; i < count; i++) {
        PREFETCH(&op->end_times[tags[size_min(i + PREFETCH_ROWS, count - 1)]]);
        end_times[i] = op->end_times[tags[i]];
    }
    TRY((match->excludes_start ? search_through : search_before)(cx, right, keys, start_times, count, starts));
    TRY((match->excludes_end ? search_before : search_through)(cx, right, keys, end_times, count, ends));
    for (size_t i = 0; i < count; i++) {
        uint32_t before = tags[i] ? starts[i] : guard_entry(right, keys[i]);
        bool starts_on_row = right->tags[before + 1] && right->times[before + 1] == start_times[i];
        bool takes_prevailing = match->prevailing && right->tags[before] && !starts_on_row;
        starts[i] = before + !takes_prevailing;
        ends[i] = tags[i] && end_times[i] >= start_times[i] ? (uint32_t)size_max(starts[i], ends[i] + 1) : starts[i];
        reach = (uint32_t)size_max(reach, ends[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (tags[i]) op->result_of[tags[i]] = (row_ref)(first + i);
    op->reach[task] = reach;
    return OK;
}

static status plan_stretches(arena *scope, window_join *op) {
    size_t batches = op->result_batches.count, begun = 0, reach = 0;
    for (size_t i = 0; i < batches; i++) {
        size_t start = op->starts[i * MAX_BATCH_ROWS];
        if (reach <= start || (reach - start) * ROWS_PER_SHARED_ROW <= start - begun) {
            TRY(PUSH(scope, &op->stretch_starts, i));
            begun = start;
        }
        reach = size_max(reach, op->reach[i]);
    }
    return PUSH(scope, &op->stretch_starts, batches);
}

/* The right rows that some window of a stretch takes in. */
typedef struct covered_rows {
    row_ref *refs;
    size_t count;
    vector *columns; /* of the right payload, gathered when first needed */
} covered_rows;

/* Renumbers the windows' starts and ends to count among those rows. */
static status cover_windows(ctx *cx, const window_join *op, size_t first, size_t count, covered_rows *out) {
    uint32_t *starts = op->starts + first, *ends = op->ends + first, covered = 0, skipped = 0;
    LIST(list_range) runs = {0};
    for (size_t i = 0; i < count; i++) {
        if (starts[i] > covered) {
            skipped += starts[i] - covered;
            covered = starts[i];
            TRY(PUSH(&cx->scratch, &runs, (list_range){covered, 0}));
        }
        covered = (uint32_t)size_max(covered, ends[i]);
        runs.items[runs.count - 1].count = covered - runs.items[runs.count - 1].start;
        starts[i] -= skipped;
        ends[i] -= skipped;
    }
    TRY(ALLOCATE(&cx->scratch, out->refs, covered - skipped));
    for (const list_range *run = runs.items; run < runs.items + runs.count; out->count += run++->count)
        for (size_t i = 0; i < run->count; i++)
            out->refs[out->count + i] = op->right.index.tags[run->start + i] - 1;
    return NEW(&cx->scratch, out->columns, op->join->right.payload.count);
}

/* Operands are columns or constants. */
static status read_covered(ctx *cx, const window_join *op, const covered_rows *rows, const expr *e, vector *out) {
    if (e->kind != EXPR_COLUMN) {
        datum value;
        TRY(evaluate_constant(cx, &cx->scratch, e, &value));
        return vector_constant(&cx->scratch, e->type, &value, rows->count, out);
    }
    size_t position = column_position(op->join->right.payload, e->column);
    vector *values = &rows->columns[position];
    if (!values->data) TRY(store_gather(cx, &op->right.store, position, e->type, rows->refs, rows->count, values));
    *out = *values;
    return OK;
}

static status read_call(const window_join *op, const covered_rows *rows, window_rows *out) {
    ctx *cx = out->cx;
    vector *operands, passes;
    TRY(ALLOCATE(&cx->scratch, operands, aggregate_operand_count(out->call)));
    for (size_t i = 0; i < aggregate_operand_count(out->call); i++)
        TRY(read_covered(cx, op, rows, *expr_child(out->call, i), &operands[i]));
    out->operands = operands;
    if (!out->call->filter) return OK;
    TRY(read_covered(cx, op, rows, out->call->filter, &passes));
    return reject_unless(cx, &passes, &out->filtered_out);
}

static status aggregate_stretch(ctx *cx, void *job, size_t task) {
    const window_join *op = job;
    expr_list calls = op->join->node->exprs;
    size_t first_batch = op->stretch_starts.items[task], first = first_batch * MAX_BATCH_ROWS;
    size_t count = size_min(op->left.entry_count, op->stretch_starts.items[task + 1] * MAX_BATCH_ROWS) - first;
    covered_rows rows = {0};
    TRY(cover_windows(cx, op, first, count, &rows));
    for (size_t i = 0; i < calls.count; i++) {
        window_rows framed = {.cx = cx,
                              .call = calls.items[i],
                              .count = rows.count,
                              .frame_starts = op->starts + first,
                              .frame_ends = op->ends + first};
        TRY(read_call(op, &rows, &framed));
        arena_mark mark = arena_save(&cx->scratch);
        result_writer out = {&op->keepers[cx->worker], &op->result_batches.items[first_batch], i};
        TRY(aggregate_frames(&framed, count, &out));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status prepare_results(execution *run, window_join *op) {
    size_t count = op->left.entry_count;
    TRY(NEW(run->scope, op->keepers, run->cx->settings->threads));
    for (size_t i = 0; i < run->cx->settings->threads; i++)
        op->keepers[i].scope = &op->join->arenas[i];
    for (size_t first = 0; first < count; first += MAX_BATCH_ROWS) {
        batch results;
        TRY(batch_new(run->scope, op->join->node->exprs.count, size_min(MAX_BATCH_ROWS, count - first), &results));
        TRY(PUSH(run->scope, &op->result_batches, results));
    }
    return OK;
}

static status aggregate_windows(execution *run, arena *temporary, window_join *op) {
    side *left = &op->join->left;
    for (size_t i = 0; i < left->blocks.count; i++)
        left->blocks.items[i].rows.first_tag++; /* a tag of 0 is a guard's */
    TRY(ALLOCATE(run->scope, op->result_of, 1 + left->row_count));
    TRY(NEW(run->scope, op->endless, left->blocks.count));
    TRY(ALLOCATE(temporary, op->end_times, 1 + left->row_count));
    op->end_times[0] = INT64_MIN;
    TRY(side_index(&op->join->right, temporary, &op->right.index));
    TRY(side_index(left, temporary, &op->left));
    TRY(parallel_for(run->cx, left->blocks.count, find_end_times, op));
    TRY(prepare_results(run, op));
    TRY(ALLOCATE(temporary, op->starts, op->left.entry_count));
    TRY(ALLOCATE(temporary, op->ends, op->left.entry_count));
    TRY(ALLOCATE(temporary, op->reach, op->result_batches.count));
    TRY(parallel_for(run->cx, op->result_batches.count, find_windows, op));
    TRY(plan_stretches(temporary, op));
    TRY(parallel_for(run->cx, op->stretch_starts.count - 1, aggregate_stretch, op));
    return store_create(run->cx, run->scope, op->result_batches, &op->results);
}

static status emit_block(ctx *cx, const window_join *op, const block *left, receiver *to) {
    const plan *node = op->join->node;
    const uint8_t *endless = op->endless[left - op->join->left.blocks.items];
    row_ref *refs = op->result_of + left->rows.first_tag;
    for (size_t i = 0; endless && i < left->rows.count; i++)
        if (endless[i]) refs[i] = 0;
    batch joined;
    TRY(batch_new(&cx->scratch, node->columns.count, left->rows.count, &joined));
    for (size_t i = 0; i < joined.width; i++) {
        column wanted = node->columns.items[i];
        size_t position = column_position(node->made, wanted.id);
        if (position == NOT_FOUND)
            joined.columns[i] = left->payload.columns[column_position(op->join->left.payload, wanted.id)];
        else
            TRY(store_gather(cx, &op->results, position, wanted.type, refs, joined.count, &joined.columns[i]));
    }
    return emit(cx, to, &joined);
}

static status read_windows(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const window_join *op = (window_join *)self;
    block_list blocks = op->join->left.segments.items[morsel].blocks;
    for (size_t i = 0; i < blocks.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(emit_block(cx, op, &blocks.items[i], to));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status open_window_join(execution *run, const plan *node, flow **out) {
    window_join *op;
    arena *temporary;
    TRY(NEW(run->scope, op, 1));
    TRY(asof_join_create(run, node, &op->join));
    asof_join *join = op->join;
    for (size_t i = 0; i < node->exprs.count; i++)
        TRY(expr_collect_columns(run->scope, node->exprs.items[i], &join->tested));
    TRY(expr_collect_columns(run->scope, node->asof.window_end, &join->tested));
    TRY(asof_open_side(join, &join->left));
    TRY(asof_open_side(join, &join->right));
    if (join->left.input->endless || join->right.input->endless)
        return fail_unsupported(run->cx, node->at, "WINDOW JOIN on streams");
    TRY(side_collect(&join->left));
    TRY(side_collect(&join->right));
    TRY(side_store(&join->right, &op->right.store));
    TRY(arena_children(run->scope, 1, &temporary));
    TRY(aggregate_windows(run, temporary, op));
    arena_free(temporary);
    op->base =
        (flow){.morsel_count = join->left.segments.count, .row_estimate = join->left.row_count, .read = read_windows};
    *out = &op->base;
    return OK;
}
