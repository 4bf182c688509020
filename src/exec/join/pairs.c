/* pairs.c: inner and outer joins. Pairs come out in the probe side's order, a bounded batch at a time. */
#include "exec/join/join.h"

status pairs_new(ctx *cx, const batch *rows, size_t capacity, pairs *out) {
    *out = (pairs){.rows = rows};
    TRY(ALLOCATE(&cx->scratch, out->probe_rows, capacity));
    return ALLOCATE(&cx->scratch, out->refs, capacity);
}

/* A build side of one row, as a scalar subquery is, gives constants. */
static status gather_build(ctx *cx, const hash_join *op, const pairs *found, column wanted, vector *out) {
    bool is_constant = op->build.store.row_count == 1 && !type_is_nested(wanted.type);
    for (size_t i = 0; is_constant && i < found->count; i++)
        is_constant = found->refs[i] != NO_ROW;
    size_t position = column_position(op->build.columns, wanted.id);
    if (!is_constant) return store_gather(cx, &op->build.store, position, wanted.type, found->refs, found->count, out);
    datum value = vector_scalar(&op->build.store.batches.items[0].columns[position], 0);
    return vector_constant(&cx->scratch, wanted.type, &value, found->count, out);
}

/* Where the probe side holds a column's values. In a matched pair an integer key is the same on both sides. */
static size_t probe_position(const hash_join *op, const pairs *found, column wanted) {
    const key_coder *coder = &op->index.coder;
    bool is_twin = found->rows && !op->pads_probe && op->wildcards.count == 0 && type_is_integral(wanted.type);
    for (size_t i = 0; is_twin && i < coder->keys.count; i++) {
        const expr *build = coder->keys.items[i].build, *probe = coder->keys.items[i].probe;
        if (build->kind == EXPR_COLUMN && build->column == wanted.id && probe->kind == EXPR_COLUMN)
            return column_position(op->probe_columns, probe->column);
    }
    return column_position(op->probe_columns, wanted.id);
}

status pairs_assemble(ctx *cx, const hash_join *op, const pairs *found, column_list wanted, batch *out) {
    TRY(batch_new(&cx->scratch, wanted.count, found->count, out));
    for (size_t i = 0; i < wanted.count; i++) {
        size_t position = probe_position(op, found, wanted.items[i]);
        vector *result = &out->columns[i];
        if (position == NOT_FOUND)
            TRY(gather_build(cx, op, found, wanted.items[i], result));
        else if (!found->rows)
            TRY(vector_new_null(&cx->scratch, wanted.items[i].type, found->count, result));
        else if (found->probe_rows)
            TRY(vector_take(&cx->scratch, &found->rows->columns[position], found->probe_rows, found->count, result));
        else
            *result = found->rows->columns[position];
    }
    return OK;
}

status pairs_keep_passing(ctx *cx, const hash_join *op, const expr *test, pairs *found) {
    if (!test || found->count == 0) return OK;
    arena_mark mark = arena_save(&cx->scratch);
    batch tested;
    uint32_t *passed;
    TRY(pairs_assemble(cx, op, found, op->tested_columns, &tested));
    frame input = frame_of(&tested, op->tested_columns);
    TRY(evaluate_filter(cx, test, &input, &passed, &found->count));
    for (size_t i = 0; i < found->count; i++) {
        found->probe_rows[i] = found->probe_rows[passed[i]];
        found->refs[i] = found->refs[passed[i]];
    }
    arena_rewind(&cx->scratch, mark);
    return check_interrupt(cx);
}

static status emit_pairs(ctx *cx, const hash_join *op, const pairs *found, receiver *to) {
    if (found->count == 0) return OK;
    for (size_t i = 0; op->matched && i < found->count; i++)
        if (found->refs[i] != NO_ROW) mark_matched(op, found->refs[i]);
    batch joined;
    TRY(pairs_assemble(cx, op, found, op->node->columns, &joined));
    return emit_in_batches(cx, to, &joined);
}

/* When no key has two rows, the probe side's columns pass through untouched unless rows drop out. */
static status push_single_matches(ctx *cx, const hash_join *op, const frame *input, receiver *to) {
    pairs found;
    TRY(pairs_new(cx, input->rows, input->count, &found));
    TRY(index_find_single(cx, &op->index, input, found.refs));
    size_t count = input->count;
    if (!op->pads_probe || op->index.condition) {
        count = 0;
        for (size_t i = 0, rows = input->count; i < rows; i++) {
            row_ref ref = found.refs[i];
            found.probe_rows[count] = (uint32_t)i;
            found.refs[count] = ref;
            count += ref != NO_ROW;
        }
    }
    found.count = count;
    TRY(pairs_keep_passing(cx, op, op->index.condition, &found));
    if (op->pads_probe && found.count < input->count) {
        for (size_t row = input->count, next = found.count; row-- > 0;)
            found.refs[row] = next > 0 && found.probe_rows[next - 1] == row ? found.refs[--next] : NO_ROW;
        found.count = input->count;
    }
    if (found.count == input->count) found.probe_rows = NULL;
    return emit_pairs(cx, op, &found, to);
}

/* How far a batch has got: rows before `unsettled` have come out, matched or padded, at least once. */
typedef struct progress {
    size_t row, unsettled;
} progress;

/* Puts the rows that have run out of candidates without a match in their places among the pairs. */
static status pad_unmatched(ctx *cx, const hash_join *op, progress *state, pairs *found) {
    pairs padded;
    TRY(pairs_new(cx, found->rows, found->count + found->rows->count, &padded));
    for (size_t i = 0; i <= found->count; i++) {
        size_t row = i < found->count ? found->probe_rows[i] : state->row;
        for (; state->unsettled < row; state->unsettled++) {
            padded.probe_rows[padded.count] = (uint32_t)state->unsettled;
            padded.refs[padded.count++] = NO_ROW;
        }
        if (i == found->count) break;
        if (op->node->at_most_one && state->unsettled > row) return fail_many_rows(cx, op->node);
        state->unsettled = row + 1;
        padded.probe_rows[padded.count] = (uint32_t)row;
        padded.refs[padded.count++] = found->refs[i];
    }
    *found = padded;
    return OK;
}

status push_pairs(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const hash_join *op = (hash_join *)self;
    frame input = frame_of(rows, op->probe_columns);
    if (!op->index.starts) return push_single_matches(cx, op, &input, to);
    candidates pending;
    TRY(index_find(cx, &op->index, &input, &pending));
    size_t capacity = cx->settings->batch_rows;
    for (progress state = {0}; state.row < rows->count;) {
        arena_mark mark = arena_save(&cx->scratch);
        pairs found;
        TRY(pairs_new(cx, rows, capacity, &found));
        while (state.row < rows->count && found.count < capacity) {
            if (!pending.second_limits) state.row = index_take_few(&op->index, &pending, state.row, capacity, &found);
            if (state.row == rows->count) break;
            size_t taken =
                index_take(&op->index, &pending, state.row, capacity - found.count, found.refs + found.count);
            for (size_t i = 0; i < taken; i++)
                found.probe_rows[found.count++] = (uint32_t)state.row;
            state.row += pending.next[state.row] == pending.end[state.row];
        }
        TRY(pairs_keep_passing(cx, op, pending.test, &found));
        if (op->pads_probe) TRY(pad_unmatched(cx, op, &state, &found));
        TRY(emit_pairs(cx, op, &found, to));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}
