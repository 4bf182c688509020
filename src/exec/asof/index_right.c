/* index_right.c: indexes the right side, and searches it as the left streams by.
 * Memory: the right side. This is the only method that can walk past a right row that fails a residual. */
#include "exec/asof/asof.h"

typedef struct probe {
    stage base;
    asof_join *join;
    right_index right;
    const second_axes *axes;
} probe;

static status find_nearest(ctx *cx, const candidates *before, rank *restrict matches) {
    const time_index *index = before->index;
    const piece *left = &before->left->rows;
    bool is_real = before->join->measure.is_real;
    candidates after = *before;
    after.looks_ahead = true;
    TRY(ALLOCATE(&cx->scratch, after.entries, left->count));
    for (size_t i = 0; i < left->count; i++)
        after.entries[i] = before->entries[i] + 1;
    if (before->join->node->asof.strict)
        TRY(search_before(cx, index, before->keys, left->times, left->count, before->entries));
    TRY(apply_residual(cx, before));
    TRY(apply_residual(cx, &after));
    for (size_t i = 0, count = left->count; i < count; i++) {
        neighbours found = {entry_at(index, before->entries[i]), entry_at(index, after.entries[i])};
        matches[i] = nearer_of(is_real, left->times[i], found);
    }
    return OK;
}

static status search_block(ctx *cx, const void *state, const block *left, const rank **out) {
    const probe *op = state;
    const asof_kernels *kernels = KERNELS(cx, asof_kernels);
    size_t count = left->rows.count;
    uint32_t *key_buffer, *entries;
    rank *matches;
    TRY(ALLOCATE(&cx->scratch, key_buffer, count));
    TRY(ALLOCATE(&cx->scratch, entries, count));
    TRY(ALLOCATE(&cx->scratch, matches, count));
    const uint32_t *keys = piece_keys(cx, &left->rows, key_buffer);
    kernels->search(&op->right.index, keys, left->rows.times, count, 0, entries);
    candidates found = {op->join, &op->right.index, &op->right.store, left, keys, entries, op->axes};
    *out = matches;
    if (op->join->node->asof.nearest) return find_nearest(cx, &found, matches);
    TRY(apply_residual(cx, &found));
    kernels->map_keys(entries, count, op->right.index.tags, matches);
    return OK;
}

static status probe_batch(ctx *cx, stage *self, const batch *rows, receiver *to) {
    probe *op = (probe *)self;
    block left;
    const rank *matches;
    TRY(normalise(cx, &op->join->left, rows, NULL, &left));
    TRY(search_block(cx, op, &left, &matches));
    return emit_matches(cx, op->join, &left, matches, &op->right.store, to);
}

status index_right_side(asof_join *join, right_index *out) {
    TRY(side_collect(&join->right));
    TRY(side_store(&join->right, &out->store));
    return side_index(&join->right, join->run->scope, &out->index);
}

status open_index_right(asof_join *join, flow **out) {
    arena *scope = join->run->scope;
    probe *op;
    TRY(NEW(scope, op, 1));
    op->join = join;
    if (join->kept)
        op->right = *join->kept;
    else
        TRY(index_right_side(join, &op->right));
    indexed_rows right = {&op->right.index, &op->right.store, join->right.payload, mirror_mask(join)};
    TRY(axes_build(join->run, join->node, join->residual, &right, &op->axes));
    if (join->left.collected) return open_matched(join, &op->right.store, search_block, op, out);
    stage_init(&op->base, join->left.input, probe_batch);
    *out = &op->base.base;
    return OK;
}
