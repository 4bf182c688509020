/* sweep.c: windows without a sort, for input in which each partition's rows are already in order.
 * Method:  the input is cut into slices. A first pass checks the order, and leaves in one slot for each partition what
 *          a slice hands on. Those slots are settled from slice to slice, and then any slice can be read on its own.
 * Memory:  a partition number for each row, and a slot for each partition and slice.
 * Threads: one slice each. Floating-point aggregates make their first pass in sequence, to round as one pass would. */
#include "exec/sort/sort_words.h"
#include "exec/window/slots.h"

enum { TRIAL_BATCHES = 16, MOST_SLICES = 64, ROWS_PER_SLOT = 8 };

/* The first and last order words of a partition in one slice. 0 is none, so rows with that word are not swept. */
typedef struct time_span {
    uint64_t first, last;
} time_span;

typedef struct sweep {
    flow base;
    const windowing *all;
    const slot_methods **methods; /* for each window column */
    bool minds_ties;
    size_t batch_count, batches_per_slice, slice_count;
    partition_numbers partitions;
    time_span *spans;         /* for each slice, and each partition */
    char **slots;             /* for each window column: each slice's slots as it starts */
    atomic_bool times_ascend; /* over the whole input, so no partition needs a check of its own */
    atomic_bool out_of_order;
} sweep;

static size_t column_count(const sweep *op) {
    return op->all->node->exprs.count;
}

static size_t slice_end(const sweep *op, size_t slice) {
    return size_min((slice + 1) * op->batches_per_slice, op->batch_count);
}

static size_t slice_bytes(const sweep *op, size_t column) {
    return op->partitions.count * op->methods[column]->slot_size(op->all->columns[column].call);
}

static char *slots_of(const sweep *op, size_t column, size_t slice) {
    return op->slots[column] + slice * slice_bytes(op, column);
}

static status advance(ctx *cx, const sweep *op, size_t column, size_t index, void *slots, vector *out) {
    const windowing *all = op->all;
    swept_batch rows = {all, &all->columns[column], index, all->store.batches.items[index].count,
                        op->partitions.of_batch[index]};
    return op->methods[column]->advance(cx, &rows, slots, out);
}

static status check_times(ctx *cx, void *job, size_t index) {
    sweep *op = job;
    bool ascending;
    TRY(check_ascending(cx, op->all, index, op->minds_ties, &ascending));
    if (!ascending) op->times_ascend = false;
    return ascending ? OK : STOP;
}

static inline bool breaks_order(uint64_t last, uint64_t word, bool minds_ties) {
    return (word < last) | (minds_ties & (word == last));
}

static status check_batch(ctx *cx, const sweep *op, size_t index, time_span *restrict spans, bool *in_order) {
    sort_column order = op->all->keys[op->all->key_count - 1];
    const vector *times = order_values(op->all, index);
    const uint32_t *partitions = op->partitions.of_batch[index];
    uint64_t *words;
    TRY(sort_words(&cx->scratch, times, order, 0, &words));
    bool broken = times->nulls && memchr(times->nulls, 1, times->count), minds_ties = op->minds_ties;
    for (size_t i = 0, count = times->count; i < count; i++) {
        time_span *seen = &spans[partitions[i]];
        if (!seen->last) {
            seen->first = words[i];
            broken |= !words[i];
        }
        broken |= breaks_order(seen->last, words[i], minds_ties);
        seen->last = words[i];
    }
    *in_order = !broken;
    return OK;
}

static bool needs_sequence(const sweep *op, size_t column) {
    const expr *call = op->all->columns[column].call;
    return !window_methods_of(call) && aggregate_rounds(call);
}

static status survey_slice(ctx *cx, void *job, size_t slice) {
    sweep *op = job;
    time_span *spans = memset(op->spans + slice * op->partitions.count, 0, op->partitions.count * sizeof *spans);
    bool hands_on = slice + 1 < op->slice_count;
    for (size_t column = 0; column < column_count(op); column++)
        memset(slots_of(op, column, (slice + 1) % op->slice_count), 0, slice_bytes(op, column));
    for (size_t index = slice * op->batches_per_slice; index < slice_end(op, slice); index++) {
        arena_mark mark = arena_save(&cx->scratch);
        bool in_order = op->times_ascend;
        if (!in_order) TRY(check_batch(cx, op, index, spans, &in_order));
        if (!in_order) op->out_of_order = true;
        if (op->out_of_order) return STOP;
        for (size_t column = 0; hands_on && column < column_count(op); column++)
            if (!needs_sequence(op, column)) TRY(advance(cx, op, column, index, slots_of(op, column, slice + 1), NULL));
        arena_rewind(&cx->scratch, mark);
        TRY(check_interrupt(cx));
    }
    return OK;
}

static bool slices_follow_each_other(const sweep *op) {
    time_span *so_far = op->spans;
    for (size_t slice = 1; slice < op->slice_count; slice++) {
        const time_span *next = op->spans + slice * op->partitions.count;
        for (size_t i = 0; i < op->partitions.count; i++) {
            if (!next[i].last) continue;
            if (breaks_order(so_far[i].last, next[i].first, op->minds_ties)) return false;
            so_far[i].last = next[i].last;
        }
    }
    return true;
}

static status settle_column(ctx *cx, void *job, size_t column) {
    const sweep *op = job;
    for (size_t slice = 1; slice < op->slice_count; slice++) {
        char *slots = slots_of(op, column, slice), *earlier = slots_of(op, column, slice - 1);
        op->methods[column]->settle(cx, op->all->columns[column].call, slots, earlier, op->partitions.count);
        if (!needs_sequence(op, column)) continue;
        for (size_t index = (slice - 1) * op->batches_per_slice; index < slice_end(op, slice - 1); index++) {
            arena_mark mark = arena_save(&cx->scratch);
            TRY(advance(cx, op, column, index, slots, NULL));
            arena_rewind(&cx->scratch, mark);
            TRY(check_interrupt(cx));
        }
    }
    return OK;
}

/* Makes the first pass over so many batches. Slices do not depend on the thread count, since what reads them may. */
static status survey(ctx *cx, arena *scope, sweep *op, size_t batch_count) {
    size_t row_count = 0;
    for (size_t i = 0; i < batch_count; i++)
        row_count += op->all->store.batches.items[i].count;
    op->batch_count = batch_count;
    op->times_ascend = true;
    TRY(number_partitions(cx, scope, op->all, batch_count, &op->partitions));
    TRY(parallel_for(cx, batch_count, check_times, op));
    size_t slice_rows = size_max(cx->settings->morsel_rows, ROWS_PER_SLOT * op->partitions.count);
    op->batches_per_slice = divide_up(batch_count, size_min(divide_up(row_count, slice_rows), MOST_SLICES));
    op->slice_count = divide_up(batch_count, op->batches_per_slice);
    TRY(ALLOCATE(scope, op->spans, op->slice_count * op->partitions.count));
    TRY(ALLOCATE(scope, op->slots, column_count(op)));
    for (size_t column = 0; column < column_count(op); column++)
        TRY(ALLOCATE(scope, op->slots[column], op->slice_count * slice_bytes(op, column)));
    TRY(parallel_for(cx, op->slice_count, survey_slice, op));
    op->out_of_order = op->out_of_order || !slices_follow_each_other(op);
    return OK;
}

static status read_slice(ctx *cx, flow *self, size_t slice, receiver *to) {
    const sweep *op = (sweep *)self;
    for (size_t index = slice * op->batches_per_slice; index < slice_end(op, slice); index++) {
        arena_mark mark = arena_save(&cx->scratch);
        vector *results;
        TRY(ALLOCATE(&cx->scratch, results, column_count(op)));
        for (size_t column = 0; column < column_count(op); column++)
            TRY(advance(cx, op, column, index, slots_of(op, column, slice), &results[column]));
        TRY(emit_windowed(cx, op->all, index, results, to));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

/* Disorder nearly always shows early, so a few batches are tried before all of them. */
static status try_sweep(ctx *cx, arena *scope, sweep *op) {
    size_t batch_count = op->all->store.batches.count;
    if (batch_count > TRIAL_BATCHES) TRY(survey(cx, scope, op, TRIAL_BATCHES));
    if (!op->out_of_order) TRY(survey(cx, scope, op, batch_count));
    return op->out_of_order ? OK : parallel_for(cx, column_count(op), settle_column, op);
}

status sweep_windows(execution *run, const windowing *all, flow **out) {
    *out = NULL;
    if (!is_ordered_by_code(all)) return OK;
    sweep *op;
    TRY(NEW(run->scope, op, 1));
    op->all = all;
    TRY(ALLOCATE(run->scope, op->methods, column_count(op)));
    for (size_t column = 0; column < column_count(op); column++) {
        op->methods[column] = find_slot_methods(&all->columns[column], &op->minds_ties);
        if (!op->methods[column]) return OK;
    }
    arena *scope;
    TRY(arena_children(run->scope, 1, &scope));
    TRY(try_sweep(run->cx, scope, op));
    if (op->out_of_order) {
        arena_free(scope);
        return OK;
    }
    op->base = (flow){.morsel_count = op->slice_count, .row_estimate = all->store.row_count, .read = read_slice};
    *out = &op->base;
    return OK;
}
