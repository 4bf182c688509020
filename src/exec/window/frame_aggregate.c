/* frame_aggregate.c: any aggregate over each row's frame.
 * Method: a frame is a front, in which each row's state covers all the rows after it, and a back that is one state.
 *         Rows join the back, and when the front is used up the back's rows become the next one. That is three merges
 *         a row, whatever the frame's width. Nothing is ever subtracted, so sums cannot drift.
 *         A function that can neither merge nor slide adds rows while the frame grows, and starts again when it moves.
 *         Where ends decrease, each frame is merged from a binary tree of states.
 */
#include "exec/window/frame_words.h"

/* Floating-point frames up to this width are added up afresh, in Spark's order and so with its rounding. */
enum { NARROW_FRAME_ROWS = 6 };

static status slice_rows(const window_rows *in, size_t start, size_t count, aggregate_rows *out) {
    size_t width = aggregate_operand_count(in->call);
    vector *operands;
    TRY(ALLOCATE(&in->cx->scratch, operands, width));
    for (size_t i = 0; i < width; i++)
        TRY(vector_slice(&in->cx->scratch, &in->operands[i], start, count, &operands[i]));
    *out = (aggregate_rows){.operands = operands, .count = count, .position = in->around.rows_before + start + 1};
    if (in->filtered_out) out->skipped = in->filtered_out + start;
    return OK;
}

/* `groups` is for all of the rows, or NULL. */
static status add_rows(const window_rows *in, arena *scope, void *states, const uint32_t *groups, size_t start,
                       size_t end) {
    for (; start < end; start += MAX_BATCH_ROWS) {
        arena_mark mark = arena_save(&in->cx->scratch);
        aggregate_rows rows;
        TRY(slice_rows(in, start, size_min(MAX_BATCH_ROWS, end - start), &rows));
        if (groups) rows.groups = groups + start;
        TRY(aggregate_update(&(aggregation){in->cx, scope, in->call}, states, rows));
        arena_rewind(&in->cx->scratch, mark);
    }
    return check_interrupt(in->cx);
}

status aggregate_partitions(const window_rows *in, void *known_state, result_writer *out) {
    arena *scratch = &in->cx->scratch, *scope;
    size_t partition_count = in->partitions.count - 1;
    uint32_t *groups;
    TRY(arena_children(scratch, 1, &scope));
    TRY(ALLOCATE(scratch, groups, in->count));
    for (size_t i = 0; i < partition_count; i++)
        for (size_t row = in->partitions.items[i]; row < in->partitions.items[i + 1]; row++)
            groups[row] = (uint32_t)i;
    void *states =
        known_state ? known_state : arena_new(scratch, partition_count, aggregate_methods_of(in->call)->state_size);
    TRY(allocated(states));
    if (!known_state) TRY(add_rows(in, scope, states, partition_count > 1 ? groups : NULL, 0, in->count));

    /* Kept first, so that all the rows of a partition share one copy of a long result. */
    vector results;
    TRY(aggregate_finish(&(aggregation){in->cx, scope, in->call}, states, NULL, partition_count, &results));
    TRY(vector_keep(out->holder, &results, &results));
    for (size_t start = 0; start < in->count; start += MAX_BATCH_ROWS) {
        size_t count = size_min(MAX_BATCH_ROWS, in->count - start);
        TRY(vector_take(out->holder->scope, &results, groups + start, count, &(out->next++)->columns[out->column]));
    }
    return OK;
}

status aggregate_singly(ctx *cx, arena *scope, const expr *call, aggregate_rows rows, void *states) {
    uint32_t *groups;
    TRY(ALLOCATE(&cx->scratch, groups, rows.count));
    for (size_t i = 0; i < rows.count; i++)
        groups[i] = (uint32_t)i;
    rows.groups = groups;
    memset(states, 0, rows.count * aggregate_methods_of(call)->state_size);
    return aggregate_update(&(aggregation){cx, scope, call, .borrows_strings = true}, states, rows);
}

typedef struct slider {
    const window_rows *in;
    aggregation context;
    size_t state_size;
    bool erratic;         /* some frame ends before the one before it */
    bool narrow, growing; /* a growing frame loses rows only when its partition ends */
    char *states;         /* of rows [first_held, end_held) */
    size_t first_held, end_held, capacity;
    size_t front_end, back_end; /* the back is rows [front_end, back_end) */
    char *back, *whole;
    void *own_slider;    /* of a function that slides by itself */
    arena *block_memory; /* for the results of one block */
} slider;

static inline void *held_state(const slider *s, size_t row) {
    return s->states + (row - s->first_held) * s->state_size;
}

/* Makes room by dropping the states before `start`, and at least doubles the room whenever it moves any. */
static status make_room(slider *s, size_t start, size_t end) {
    if (start >= s->end_held) s->first_held = s->end_held = start;
    if (end - s->first_held <= s->capacity) return OK;
    char *states = s->states;
    if (2 * (end - start) > s->capacity) {
        s->capacity = size_min(3 * (end - start), s->in->count - start);
        TRY(allocated(states = arena_allocate(s->context.scope, s->capacity, s->state_size)));
    }
    if (s->end_held > start) memmove(states, held_state(s, start), (s->end_held - start) * s->state_size);
    s->states = states;
    s->first_held = start;
    return OK;
}

static status hold_rows(slider *s, size_t start, size_t end) {
    TRY(make_room(s, start, end));
    while (s->end_held < end) {
        arena_mark mark = arena_save(&s->in->cx->scratch);
        aggregate_rows rows;
        TRY(slice_rows(s->in, s->end_held, size_min(MAX_BATCH_ROWS, end - s->end_held), &rows));
        TRY(aggregate_singly(s->in->cx, s->context.scope, s->in->call, rows, held_state(s, s->end_held)));
        s->end_held += rows.count;
        arena_rewind(&s->in->cx->scratch, mark);
    }
    return OK;
}

/* The state of rows [start, end). */
static inline void *slide(slider *s, size_t start, size_t end) {
    void (*merge)(const aggregation *, void *, const void *) = aggregate_methods_of(s->in->call)->merge;
    if (start > s->front_end || s->narrow) {
        bool overlaps = start < s->back_end && !s->narrow;
        for (size_t row = s->back_end - 1; overlaps && row > start; row--)
            merge(&s->context, held_state(s, row - 1), held_state(s, row));
        s->front_end = s->back_end = overlaps ? s->back_end : start;
        memset(s->back, 0, s->state_size);
    }
    for (; s->back_end < end; s->back_end++)
        merge(&s->context, s->back, held_state(s, s->back_end));
    if (start == s->front_end) return s->back;
    memcpy(s->whole, held_state(s, start), s->state_size);
    merge(&s->context, s->whole, s->back);
    return s->whole;
}

static status slide_over_block(slider *s, size_t first, size_t count, datum *results) {
    const uint32_t *starts = s->in->frame_starts + first, *ends = s->in->frame_ends + first;
    const aggregate_methods *methods = aggregate_methods_of(s->in->call);
    TRY(hold_rows(s, s->growing ? size_max(starts[0], s->back_end) : starts[0], ends[count - 1]));
    for (size_t i = 0; i < count; i++) {
        void *state = slide(s, starts[i], ends[i]);
        if (s->in->later_state) {
            state = memmove(s->whole, state, s->state_size);
            methods->merge(&s->context, state, s->in->later_state);
        }
        TRY(methods->finish(&s->context, state, &results[i]));
    }
    return OK;
}

/* Node n covers nodes 2n and 2n + 1, and the rows are the nodes from in->count on. */
static status plant_tree(slider *s) {
    size_t count = s->in->count;
    TRY(allocated(s->states = arena_allocate(s->context.scope, 2 * count + 1, s->state_size)));
    char *nodes = s->states;
    s->states += count * s->state_size;
    s->capacity = count;
    TRY(hold_rows(s, 0, count));
    s->states = nodes;
    for (size_t node = count; node-- > 1;) {
        memcpy(held_state(s, node), held_state(s, 2 * node), s->state_size);
        aggregate_methods_of(s->in->call)->merge(&s->context, held_state(s, node), held_state(s, 2 * node + 1));
    }
    return OK;
}

static status merge_over_block(slider *s, size_t first, size_t count, datum *results) {
    const window_rows *in = s->in;
    const aggregate_methods *methods = aggregate_methods_of(in->call);
    if (first == 0) TRY(plant_tree(s));
    for (size_t i = 0; i < count; i++) {
        memset(s->whole, 0, s->state_size);
        size_t start = in->count + in->frame_starts[first + i], end = in->count + in->frame_ends[first + i];
        for (; start < end; start = (start + 1) / 2, end /= 2) {
            if (start % 2) methods->merge(&s->context, s->whole, held_state(s, start));
            if (end % 2) methods->merge(&s->context, s->whole, held_state(s, end - 1));
        }
        TRY(methods->finish(&s->context, s->whole, &results[i]));
    }
    return OK;
}

static status rebuild_over_block(slider *s, size_t first, size_t count, datum *results) {
    const window_rows *in = s->in;
    for (size_t i = 0; i < count; i++) {
        size_t start = in->frame_starts[first + i], end = in->frame_ends[first + i];
        if (i > 0 && start == s->front_end && end == s->back_end) {
            results[i] = results[i - 1];
            continue;
        }
        if (start > s->front_end || end < s->back_end) {
            arena_rewind(s->context.scope, (arena_mark){0});
            memset(s->back, 0, s->state_size);
            s->front_end = s->back_end = start;
        }
        TRY(add_rows(in, s->context.scope, s->back, NULL, s->back_end, end));
        s->back_end = end;
        arena_mark mark = arena_save(&in->cx->scratch);
        TRY(aggregate_methods_of(in->call)->finish(&s->context, s->back, &results[i]));
        TRY(datum_copy(s->block_memory, in->call->type, &results[i], &results[i]));
        arena_rewind(&in->cx->scratch, mark);
    }
    return OK;
}

static status compute_block(slider *s, size_t first, size_t count, datum *results) {
    const window_rows *in = s->in;
    const aggregate_methods *methods = aggregate_methods_of(in->call);
    if (methods->merge) return (s->erratic ? merge_over_block : slide_over_block)(s, first, count, results);
    if (!methods->slide || s->erratic) return rebuild_over_block(s, first, count, results);
    if (first == 0) {
        aggregate_rows rows;
        TRY(slice_rows(in, 0, in->count, &rows));
        TRY(methods->start_sliding(&s->context, &rows, &s->own_slider));
    }
    for (size_t i = 0; i < count; i++)
        TRY(methods->slide(&s->context, s->own_slider, in->frame_starts[first + i], in->frame_ends[first + i],
                           &results[i]));
    return OK;
}

WIDE_LOOPS static void classify_frames(slider *s, size_t frame_count) {
    const uint32_t *starts = s->in->frame_starts, *ends = s->in->frame_ends;
    unsigned any_erratic = 0, any_moving = 0, any_wide = frame_count && ends[0] - starts[0] > NARROW_FRAME_ROWS;
    for (size_t row = 1; row < frame_count; row++) {
        any_erratic |= ends[row] < ends[row - 1];
        any_wide |= ends[row] - starts[row] > NARROW_FRAME_ROWS;
        any_moving |= (starts[row] != starts[row - 1]) & (starts[row] < ends[row - 1]);
    }
    s->erratic = any_erratic;
    s->growing = !any_moving;
    s->narrow = any_moving && !any_wide && aggregate_rounds(s->in->call);
}

status aggregate_frames(const window_rows *in, size_t frame_count, result_writer *out) {
    arena *scratch = &in->cx->scratch, *arenas;
    const aggregate_methods *methods = aggregate_methods_of(in->call);
    TRY(arena_children(scratch, 2, &arenas));
    slider s = {.in = in, .context = {in->cx, &arenas[0], in->call}, .state_size = methods->state_size};
    s.block_memory = &arenas[1];
    TRY(NEW(scratch, s.back, s.state_size));
    TRY(NEW(scratch, s.whole, s.state_size));
    if (in->earlier_state) memcpy(s.back, in->earlier_state, s.state_size);
    classify_frames(&s, frame_count);
    bool done = false;
    if (!s.erratic && !s.narrow && !in->earlier_state && !in->later_state)
        TRY(try_sliding_words(in, frame_count, out, &done));
    for (size_t first = 0; !done && first < frame_count; first += MAX_BATCH_ROWS) {
        size_t count = size_min(MAX_BATCH_ROWS, frame_count - first);
        arena_mark mark = arena_save(scratch);
        datum *results;
        vector block;
        TRY(NEW(scratch, results, count));
        TRY(compute_block(&s, first, count, results));
        TRY(vector_from_datums(scratch, in->call->type, results, count, &block));
        TRY(write_results(out, &block));
        arena_rewind(s.block_memory, (arena_mark){0});
        arena_rewind(scratch, mark);
        TRY(check_interrupt(in->cx));
    }
    return OK;
}
