/* survey.c
 * Memory: for each boundary between chunks, a few counts, and a state for each aggregate with an unbounded frame. */
#include "exec/window/survey.h"

#include "exec/window/frames.h"

/* The place before a chunk, or after the last. */
typedef struct boundary {
    size_t rows_before, groups_before;
    size_t group_start, group_end; /* of the peers that lie across it; both `rows_before` if none do */
} boundary;

typedef struct column_survey {
    char *states; /* for each boundary: of the rows before it or, if the frame's start is bounded, after it */
    block_column whole;
    size_t candidates; /* of nth_value, so far */
} column_survey;

struct partition_survey {
    const windowing *all;
    arena *scope;
    boundary *boundaries;
    size_t chunk_count;
    column_survey *columns;
    bool minds_peers;
    size_t group_start; /* of the latest row's peers */
    size_t unclosed;    /* the first boundary whose group_end is not known */
};

static bool starts_unbounded(const window_column *column) {
    return frame_of_window(column->window).start == BOUND_UNBOUNDED_PRECEDING;
}

static bool ends_unbounded(const window_column *column) {
    return frame_of_window(column->window).end == BOUND_UNBOUNDED_FOLLOWING;
}

bool can_be_summarised(const window_column *column) {
    const window_methods *methods = window_methods_of(column->call);
    if (methods) return methods->pick && starts_unbounded(column);
    if (starts_unbounded(column) && ends_unbounded(column)) return true;
    return aggregate_methods_of(column->call)->merge && (starts_unbounded(column) || ends_unbounded(column));
}

status rows_are_peers(ctx *cx, const windowing *all, const batch *a, size_t a_row, const batch *b, size_t b_row,
                      bool *out) {
    *out = true;
    for (size_t i = all->node->keys.count; i < all->key_count && *out; i++) {
        size_t column = all->keys[i].column;
        datum first, second;
        TRY(vector_get(&cx->scratch, &a->columns[column], a_row, &first));
        TRY(vector_get(&cx->scratch, &b->columns[column], b_row, &second));
        *out = datum_compare(a->columns[column].type, &first, &second) == 0;
    }
    return OK;
}

static void close_group(partition_survey *survey, size_t through_boundary, size_t end) {
    for (; survey->unclosed <= through_boundary; survey->unclosed++) {
        boundary *across = &survey->boundaries[survey->unclosed];
        across->group_start = across->rows_before == end ? end : survey->group_start;
        across->group_end = end;
    }
    survey->group_start = end;
}

static status survey_peers(ctx *cx, partition_survey *survey, const pile *source, size_t index, const batch *rows) {
    boundary *before = &survey->boundaries[index], *after = before + 1;
    batch earlier = *rows;
    if (index > 0) TRY(chunk_read(cx, source->chunks.items[index - 1], &earlier));
    after->groups_before = before->groups_before;
    for (size_t row = 0; row < rows->count; row++) {
        bool is_peer = false;
        if (row > 0) TRY(rows_are_peers(cx, survey->all, rows, row - 1, rows, row, &is_peer));
        if (row == 0 && index > 0) TRY(rows_are_peers(cx, survey->all, &earlier, earlier.count - 1, rows, 0, &is_peer));
        if (!is_peer) close_group(survey, index, before->rows_before + row);
        after->groups_before += !is_peer;
    }
    return OK;
}

static status find_nth(arena *scope, const expr *call, const vector *values, size_t first_row, column_survey *out) {
    for (size_t row = 0; row < values->count && out->whole.nth_row == SIZE_MAX; row++) {
        if (call->ignore_nulls && vector_is_null(values, row)) continue;
        if (++out->candidates < (size_t)call->variant) continue;
        out->whole.nth_row = first_row + row;
        TRY(vector_get(scope, values, row, &out->whole.nth_value));
        TRY(datum_copy(scope, values->type, &out->whole.nth_value, &out->whole.nth_value));
    }
    return OK;
}

/* A running sum of floating-point numbers is added up row by row, to round as it does in memory. */
static status extend_running_state(const aggregation *in, aggregate_rows rows, const void *earlier, void *out) {
    const aggregate_methods *methods = aggregate_methods_of(in->call);
    if (!aggregate_rounds(in->call)) {
        TRY(aggregate_update(in, out, rows));
        methods->merge(in, out, earlier);
        return OK;
    }
    char *singles;
    TRY(ALLOCATE(&in->cx->scratch, singles, rows.count * methods->state_size));
    TRY(aggregate_singly(in->cx, in->scope, in->call, rows, singles));
    memcpy(out, earlier, methods->state_size);
    for (size_t i = 0; i < rows.count; i++)
        methods->merge(in, out, singles + i * methods->state_size);
    return OK;
}

static status survey_column(ctx *cx, const partition_survey *survey, size_t position, size_t index, const batch *rows) {
    const window_column *column = &survey->all->columns[position];
    column_survey *found = &survey->columns[position];
    size_t first_row = survey->boundaries[index].rows_before;
    vector *operands;
    TRY(read_operands(cx, survey->all, column, whole_rows(rows), &operands));
    if (window_methods_of(column->call)) return find_nth(survey->scope, column->call, operands, first_row, found);
    aggregation context = {cx, survey->scope, column->call};
    aggregate_rows input = {operands, rows->count, .position = first_row + 1};
    TRY(read_filter(cx, survey->all, column, whole_rows(rows), &input.skipped));
    if (!found->states) return aggregate_update(&context, found->whole.state, input);
    void *state = aggregate_state(column->call, found->states, index);
    if (!starts_unbounded(column)) return aggregate_update(&context, state, input);
    return extend_running_state(&context, input, state, aggregate_state(column->call, state, 1));
}

static status start_column(partition_survey *survey, const window_column *column, column_survey *out) {
    const window_methods *methods = window_methods_of(column->call);
    out->whole.nth_row = SIZE_MAX;
    if (methods) {
        survey->minds_peers |= methods->compute && !(methods->counts_rows && column->call->variant == NUMBER_ROWS);
        return OK;
    }
    if (!can_be_summarised(column)) return OK;
    size_t size = aggregate_methods_of(column->call)->state_size;
    if (starts_unbounded(column) && ends_unbounded(column))
        return allocated(out->whole.state = arena_new(survey->scope, 1, size));
    return allocated(out->states = arena_new(survey->scope, survey->chunk_count + 1, size));
}

static void finish_column(ctx *cx, const partition_survey *survey, const window_column *column, char *states) {
    const expr *call = column->call;
    for (size_t i = survey->chunk_count; states && !starts_unbounded(column) && i-- > 0;)
        aggregate_methods_of(call)->merge(&(aggregation){cx, NULL, call}, aggregate_state(call, states, i),
                                          aggregate_state(call, states, i + 1));
}

static status survey_chunk(ctx *cx, partition_survey *survey, const pile *source, size_t index) {
    const windowing *all = survey->all;
    arena_mark mark = arena_save(&cx->scratch);
    batch rows;
    TRY(chunk_read(cx, source->chunks.items[index], &rows));
    if (survey->minds_peers) TRY(survey_peers(cx, survey, source, index, &rows));
    for (size_t i = 0; i < all->node->exprs.count; i++)
        if (can_be_summarised(&all->columns[i])) TRY(survey_column(cx, survey, i, index, &rows));
    arena_rewind(&cx->scratch, mark);
    return check_interrupt(cx);
}

status survey_partition(execution *run, const windowing *all, const pile *rows, partition_survey **out) {
    size_t column_count = all->node->exprs.count;
    partition_survey *survey;
    TRY(NEW(run->scope, survey, 1));
    *survey = (partition_survey){all, run->scope, .chunk_count = rows->chunks.count};
    TRY(NEW(run->scope, survey->boundaries, survey->chunk_count + 1));
    TRY(NEW(run->scope, survey->columns, column_count));
    for (size_t i = 0, row = 0; i < survey->chunk_count; i++) {
        row += rows->chunks.items[i].count;
        survey->boundaries[i + 1] = (boundary){.rows_before = row, .group_start = row, .group_end = row};
    }
    bool reads_rows = false;
    for (size_t i = 0; i < column_count; i++) {
        TRY(start_column(survey, &all->columns[i], &survey->columns[i]));
        reads_rows |= survey->minds_peers || can_be_summarised(&all->columns[i]);
    }
    for (size_t i = 0; reads_rows && i < survey->chunk_count; i++)
        TRY(survey_chunk(run->cx, survey, rows, i));
    if (survey->minds_peers) close_group(survey, survey->chunk_count, rows->row_count);
    for (size_t i = 0; i < column_count; i++)
        finish_column(run->cx, survey, &all->columns[i], survey->columns[i].states);
    *out = survey;
    return OK;
}

status describe_block(arena *scope, const partition_survey *survey, size_t first, size_t end, window_block *out) {
    const boundary *before = &survey->boundaries[first], *after = &survey->boundaries[end];
    out->around = (window_surroundings){
        .rows_before = before->rows_before,
        .rows_after = survey->boundaries[survey->chunk_count].rows_before - after->rows_before,
        .peers_before = before->rows_before - before->group_start,
        .peers_after = after->group_end - after->rows_before,
        .groups_before = before->groups_before,
    };
    TRY(ALLOCATE(scope, out->columns, survey->all->node->exprs.count));
    for (size_t i = 0; i < survey->all->node->exprs.count; i++) {
        const window_column *column = &survey->all->columns[i];
        const column_survey *found = &survey->columns[i];
        out->columns[i] = found->whole;
        if (!found->states) continue;
        out->columns[i].state = aggregate_state(column->call, found->states, starts_unbounded(column) ? first : end);
    }
    return OK;
}
