#include "exec/window/slots.h"

#include "exec/window/frames.h"

enum { DEEPEST_LAG = 16 };

static row_choice whole_batch(const swept_batch *rows) {
    return whole_rows(&rows->all->store.batches.items[rows->index]);
}

/* For lag and counter_diff, a slot holds the latest rows that count, newest first, each as its reference plus 1. */

static size_t lag_depth(const expr *call) {
    return (size_t)-call->variant;
}

static size_t recent_rows_size(const expr *call) {
    return lag_depth(call) * sizeof(row_ref);
}

/* The values are about to be read in no order, so they are fetched into the cache meanwhile. */
static inline void remember_rows(const swept_batch *rows, size_t depth, const uint8_t *ignored, const vector *values,
                                 row_ref *restrict slots, row_ref *restrict picks) {
    const char *data = values->data;
    size_t width = values->form == FORM_FLAT ? type_width(values->type) : 0;
    const uint32_t *partitions = rows->partitions;
    row_ref first = ref_make(rows->index, 0) + 1;
    for (size_t i = 0, count = rows->count; i < count; i++) {
        row_ref *recent = slots + partitions[i] * depth;
        if (picks) {
            picks[i] = recent[depth - 1] - 1;
            __builtin_prefetch(data + i * width);
        }
        if (ignored && ignored[i]) continue;
        for (size_t age = depth - 1; age > 0; age--)
            recent[age] = recent[age - 1];
        recent[0] = first + (row_ref)i;
    }
}

static status advance_recent_rows(ctx *cx, const swept_batch *rows, void *slots, vector *out) {
    const expr *call = rows->column->call;
    vector *current, *picked, values = {0};
    row_ref *picks = NULL;
    TRY(read_operands(cx, rows->all, rows->column, whole_batch(rows), &current));
    if (call->ignore_nulls && current->nulls) TRY(vector_flatten(&cx->scratch, current, &values));
    if (out) TRY(ALLOCATE(&cx->scratch, picks, rows->count));
    /* Many picks fall within this batch, which is far quicker fetched in order. */
    size_t bytes = out && current->form == FORM_FLAT ? rows->count * type_width(current->type) : 0;
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        PREFETCH((const char *)current->data + at);
    if (lag_depth(call) == 1)
        remember_rows(rows, 1, values.nulls, current, slots, picks);
    else
        remember_rows(rows, lag_depth(call), values.nulls, current, slots, picks);
    if (!out) return OK;
    TRY(read_operands(cx, rows->all, rows->column, (row_choice){picks, rows->count}, &picked));
    return window_methods_of(call)->combine(&(picked_rows){cx, call, rows->count, picks, current, picked}, out);
}

static void settle_recent_rows(ctx *cx, const expr *call, void *slots, const void *earlier, size_t count) {
    (void)cx;
    size_t depth = lag_depth(call);
    for (size_t start = 0; start < count * depth; start += depth) {
        row_ref *recent = (row_ref *)slots + start;
        const row_ref *older = (const row_ref *)earlier + start;
        for (size_t age = 0; age < depth; age++)
            if (!recent[age]) recent[age] = *older++;
    }
}

/* For row_number and ranks, it holds how many rows there have been. */

static size_t row_count_size(const expr *call) {
    (void)call;
    return sizeof(uint32_t);
}

static status advance_row_counts(ctx *cx, const swept_batch *rows, void *slots, vector *out) {
    vector numbers;
    TRY(vector_new(&cx->scratch, rows->column->call->type, rows->count, &numbers));
    uint32_t *restrict counts = slots, *restrict results = numbers.data;
    for (size_t i = 0; i < rows->count; i++)
        results[i] = ++counts[rows->partitions[i]];
    if (out) *out = numbers;
    return OK;
}

static void settle_row_counts(ctx *cx, const expr *call, void *slots, const void *earlier, size_t count) {
    (void)cx;
    (void)call;
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)slots)[i] += ((const uint32_t *)earlier)[i];
}

/* For a running aggregate, it is the state. */

static size_t running_state_size(const expr *call) {
    return aggregate_methods_of(call)->state_size;
}

static status advance_states(ctx *cx, const swept_batch *rows, void *slots, vector *out) {
    const expr *call = rows->column->call;
    const aggregate_methods *methods = aggregate_methods_of(call);
    aggregation context = {cx, &cx->scratch, call, .borrows_strings = true};
    aggregate_rows input;
    TRY(read_aggregate_rows(cx, rows->all, rows->column, rows->index, &input));
    input.groups = rows->partitions;
    if (!out) return aggregate_update(&context, slots, input);

    char *singles;
    datum *results;
    TRY(ALLOCATE(&cx->scratch, singles, rows->count * methods->state_size));
    TRY(NEW(&cx->scratch, results, rows->count));
    TRY(aggregate_singly(cx, &cx->scratch, call, input, singles));
    for (size_t i = 0; i < rows->count; i++) {
        void *state = (char *)slots + rows->partitions[i] * methods->state_size;
        methods->merge(&context, state, singles + i * methods->state_size);
        TRY(methods->finish(&context, state, &results[i]));
    }
    return vector_from_datums(&cx->scratch, call->type, results, rows->count, out);
}

static void settle_states(ctx *cx, const expr *call, void *slots, const void *earlier, size_t count) {
    for (size_t i = 0; i < count; i++)
        aggregate_methods_of(call)->merge(&(aggregation){cx, NULL, call}, aggregate_state(call, slots, i),
                                          aggregate_state(call, (void *)earlier, i));
}

/* States must not point into scratch memory, which nested values would. */
static bool can_run(const window_column *column) {
    window_frame shape = frame_of_window(column->window);
    for (size_t i = 0; i < column->operand_count; i++)
        if (type_is_nested(column->operands[i].value->type)) return false;
    return shape.start == BOUND_UNBOUNDED_PRECEDING && shape.end == BOUND_CURRENT_ROW &&
           aggregate_methods_of(column->call)->merge;
}

const slot_methods *find_slot_methods(const window_column *column, bool *minds_ties) {
    static const slot_methods recent_rows = {recent_rows_size, advance_recent_rows, settle_recent_rows};
    static const slot_methods row_counts = {row_count_size, advance_row_counts, settle_row_counts};
    static const slot_methods running_states = {running_state_size, advance_states, settle_states};
    const expr *call = column->call;
    const window_methods *methods = window_methods_of(call);
    if (!methods) {
        *minds_ties |= frame_of_window(column->window).kind == FRAME_RANGE;
        return can_run(column) ? &running_states : NULL;
    }
    if (methods->counts_rows) {
        *minds_ties |= call->variant != NUMBER_ROWS;
        return &row_counts;
    }
    bool looks_back = methods->combine && !methods->pick && call->variant < 0;
    return looks_back && lag_depth(call) <= DEEPEST_LAG ? &recent_rows : NULL;
}
