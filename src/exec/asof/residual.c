/* residual.c: the parts of ON that depend on both rows, tested on many left rows' candidates at a time.
 * A near bound is found by bisection. Anything else walks outward from the closest row, until a far bound fails,
 * and leaps over the rows that a second inequality rules out. */
#include "exec/asof/asof.h"

/* Pairs under test: a left row, in walk order, with an entry of the index. */
typedef struct trial {
    size_t count;
    uint32_t rows[MAX_BATCH_ROWS], entries[MAX_BATCH_ROWS];
    axis_limits limits;
} trial;

static uint32_t input_row(const candidates *found, uint32_t row) {
    return is_forward(found->join) ? (uint32_t)found->left->rows.count - 1 - row : row;
}

static status test_trial(ctx *cx, const candidates *found, const expr *condition, const trial *pairs, uint8_t **holds) {
    const asof_kernels *kernels = KERNELS(cx, asof_kernels);
    uint32_t *left_rows;
    rank *ranks;
    row_ref *refs;
    TRY(ALLOCATE(&cx->scratch, left_rows, pairs->count));
    TRY(ALLOCATE(&cx->scratch, ranks, pairs->count));
    TRY(ALLOCATE(&cx->scratch, refs, pairs->count));
    for (size_t i = 0; i < pairs->count; i++)
        left_rows[i] = input_row(found, pairs->rows[i]);
    kernels->map_keys(pairs->entries, pairs->count, found->index->tags, ranks);
    kernels->ranks_to_refs(ranks, pairs->count, mirror_mask(found->join), refs);
    TRY(check_interrupt(cx));
    return test_pairs(cx, found->join, condition, &found->left->payload, left_rows, found->right, refs, pairs->count,
                      holds);
}

/* The answer for a row lies from low[row], which passes or is the guard, to entries[row]. */
static status bisect_near_bound(ctx *cx, const candidates *found, trial *pairs) {
    size_t count = found->left->rows.count;
    uint32_t *low, *high = found->entries;
    TRY(ALLOCATE(&cx->scratch, low, count));
    for (size_t row = 0; row < count; row++)
        low[row] = guard_entry(found->index, found->keys[row]);
    for (;;) {
        pairs->count = 0;
        for (size_t row = 0; row < count; row++) {
            pairs->rows[pairs->count] = (uint32_t)row;
            pairs->entries[pairs->count] = high[row] - (high[row] - low[row]) / 2;
            pairs->count += low[row] < high[row];
        }
        if (pairs->count == 0) return OK;
        arena_mark mark = arena_save(&cx->scratch);
        uint8_t *holds;
        TRY(test_trial(cx, found, found->join->near_bound, pairs, &holds));
        for (size_t i = 0; i < pairs->count; i++) {
            if (holds[i])
                low[pairs->rows[i]] = pairs->entries[i];
            else
                high[pairs->rows[i]] = pairs->entries[i] - 1;
        }
        arena_rewind(&cx->scratch, mark);
    }
}

static bool farther_is_hopeless(const candidates *found, uint32_t distant_entry) {
    int64_t time = found->index->times[distant_entry];
    return !found->join->crosses_clock_change || !clock_changes_near(found->join, time, time);
}

/* The first entry, from this one outward, that is worth a test; or a guard. */
static uint32_t next_candidate(const candidates *found, const trial *pairs, uint32_t row, uint32_t entry) {
    if (found->axes) entry = axes_skip(found->axes, &pairs->limits, input_row(found, row), entry, found->looks_ahead);
    bool is_hopeless = is_too_far(&found->join->measure, found->left->rows.times[row], found->index->times[entry]);
    return is_hopeless ? guard_entry(found->index, found->keys[row]) : entry;
}

/* Tests the next `reach` entries of each open row, and keeps the rows that are still open. */
static status walk_step(ctx *cx, const candidates *found, trial *pairs, size_t reach, uint32_t *open,
                        size_t *open_count) {
    const plan *node = found->join->node;
    const uint32_t *tags = found->index->tags, outward = found->looks_ahead ? 1 : UINT32_MAX;
    pairs->count = 0;
    for (size_t i = 0; i < *open_count; i++) {
        uint32_t entry = found->entries[open[i]];
        for (size_t step = 1; tags[entry]; step++) {
            pairs->rows[pairs->count] = open[i];
            pairs->entries[pairs->count++] = entry;
            if (step == reach) break;
            entry = next_candidate(found, pairs, open[i], entry + outward);
        }
    }
    uint8_t *holds, *is_near = NULL;
    TRY(test_trial(cx, found, found->join->residual, pairs, &holds));
    if (node->asof.far_bound) TRY(test_trial(cx, found, node->asof.far_bound, pairs, &is_near));
    *open_count = 0;
    for (size_t i = 0; i < pairs->count;) {
        uint32_t row = pairs->rows[i], *entry = &found->entries[row];
        bool settled = false;
        for (; i < pairs->count && pairs->rows[i] == row; i++) {
            if (settled) continue;
            *entry = pairs->entries[i];
            /* A row that stops on a distant entry loses it on the way out, like any other. */
            settled = holds[i] || (is_near && !is_near[i] && farther_is_hopeless(found, *entry));
        }
        if (!settled) *entry = next_candidate(found, pairs, row, *entry + outward);
        if (!settled && tags[*entry]) open[(*open_count)++] = row;
    }
    return OK;
}

static status walk_outward(ctx *cx, const candidates *found, trial *pairs) {
    uint32_t *open;
    size_t open_count = 0;
    TRY(ALLOCATE(&cx->scratch, open, found->left->rows.count));
    if (found->axes)
        TRY(axes_find_limits(cx, found->axes, &found->left->payload, found->join->left.payload, &pairs->limits));
    for (uint32_t row = 0; row < found->left->rows.count; row++) {
        found->entries[row] = next_candidate(found, pairs, row, found->entries[row]);
        if (found->index->tags[found->entries[row]]) open[open_count++] = row;
    }
    for (size_t reach = 1; open_count > 0; reach *= 2) {
        arena_mark mark = arena_save(&cx->scratch);
        reach = size_min(reach, MAX_BATCH_ROWS / open_count);
        TRY(walk_step(cx, found, pairs, reach, open, &open_count));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status apply_residual(ctx *cx, const candidates *found) {
    const asof_join *join = found->join;
    if (!join->near_bound && !join->residual) return OK;
    trial *pairs;
    TRY(ALLOCATE(&cx->scratch, pairs, 1));
    if (join->near_bound) TRY(bisect_near_bound(cx, found, pairs));
    return join->residual ? walk_outward(cx, found, pairs) : OK;
}
