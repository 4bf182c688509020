/* sort_flow.c: references are sorted, and the rows are gathered only as they are read.
 * Rows that do not fit in memory are first split by range, so that sorting each part in turn sorts them all. */
#include "exec/sort/sort_flow.h"

typedef struct sorted_flow {
    flow base;
    size_t width;
    row_store store;
    row_ref *refs;
    size_t morsel_rows;
} sorted_flow;

static status read_sorted(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const sorted_flow *sorted = (sorted_flow *)self;
    size_t end = size_min((morsel + 1) * sorted->morsel_rows, self->row_estimate);
    for (size_t start = morsel * sorted->morsel_rows; start < end; start += cx->settings->batch_rows) {
        arena_mark mark = arena_save(&cx->scratch);
        batch rows;
        TRY(store_gather_rows(cx, &sorted->store, sorted->width, sorted->refs + start,
                              size_min(cx->settings->batch_rows, end - start), &rows));
        TRY(emit_in_batches(cx, to, &rows));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status sort_store(execution *run, const sort_request *request, row_store store, flow **out) {
    sorted_flow *sorted;
    size_t count = size_min(store.row_count, request->limit), morsel_rows = run->cx->settings->morsel_rows;
    flow base = {.morsel_count = divide_up(count, morsel_rows), .row_estimate = count, .read = read_sorted};
    TRY(NEW(run->scope, sorted, 1));
    *sorted = (sorted_flow){base, request->width, store, .morsel_rows = morsel_rows};
    *out = &sorted->base;
    return sort_first_rows(run->cx, run->scope, &sorted->store, request->keys.items, request->keys.count,
                           request->limit, &sorted->refs);
}

typedef struct spilled_sort {
    spilling base;
    sort_request request;
    arena *holder; /* of the input, if that can be freed once it has been split */
} spilled_sort;

static status sort_part(execution *run, spilling *self, const spill_part *part, flow **inputs, flow **out) {
    (void)part;
    sort_request request = ((spilled_sort *)self)->request;
    row_store store;
    request.limit -= self->results.row_count;
    TRY(store_collect(run->cx, run->scope, inputs[0], &store));
    return sort_store(run, &request, store, out);
}

/* Tied rows are in order already, so any stretch of them can be sorted alone. */
static status pass_on_ties(execution *run, spilling *op, const pile *rows) {
    for (size_t first = 0, end; first < rows->chunks.count && op->results.row_count < op->most_rows; first = end) {
        end = spill_block_end(run->cx, rows, SORT_NEED, first);
        TRY(spill_run_part(run, op, &(spill_part){.sides[0] = pile_slice(rows, first, end)}));
    }
    return OK;
}

static status tackle_part(execution *run, spilling *self, const spill_part *part) {
    if (part->has_one_key) return pass_on_ties(run, self, part->sides);
    split_rule rule;
    spill_part *parts;
    arena *holder = ((spilled_sort *)self)->holder;
    TRY(spill_choose_ranges(run, self, part, self->keys, &rule));
    TRY(spill_divide(run, self, part, &rule, self->keys, &parts));
    if (holder) arena_free(holder);
    for (size_t i = 0; i < rule.part_count; i++)
        TRY(spill_conquer(run, self, &parts[i]));
    return OK;
}

static status sort_piles(execution *run, const sort_request *request, const pile *piles, size_t count, arena *holder,
                         pile *out) {
    spilled_sort op = {.request = *request, .holder = holder};
    op.base = (spilling){request->node, 1, {request->keys}, {SORT_NEED}, sort_part, tackle_part};
    op.base.most_rows = request->limit;
    TRY(spilling_start(run, &op.base));
    for (size_t i = 0; request->limit > 0 && i < count; i++)
        TRY(spill_conquer(run, &op.base, &(spill_part){.sides[0] = piles[i], .has_one_key = request->keys.count == 0}));
    if (holder) arena_free(holder);
    *out = op.base.results;
    return OK;
}

status sort_ranges(execution *run, const sort_request *request, const pile *ranges, size_t count, pile *out) {
    return sort_piles(run, request, ranges, count, NULL, out);
}

status sort_flow(execution *run, const sort_request *request, flow *rows, flow **out) {
    spool *held;
    TRY(spool_create(run, request->node, rows, SORT_NEED, spill_allowance(run->cx), &held));
    TRY(spool_fill(run->cx, held));
    if (!held->overflowed) {
        row_store store;
        TRY(spool_store(run, held, &store));
        return sort_store(run, request, store, out);
    }
    pile all;
    TRY(spool_pile(held->scope, held, &all));
    TRY(sort_piles(run, request, &all, 1, held->scope, &all));
    return pile_scan(run->scope, all, run->cx->settings->morsel_rows, false, out);
}
