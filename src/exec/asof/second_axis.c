#include "exec/asof/second_axis.h"

#include "exec/join/join.h"

enum { ENTRIES_PER_TASK = 1 << 16 };

typedef struct axis {
    range_term term;
    least_tree back, ahead; /* the first has the entries last first */
} axis;

struct second_axes {
    axis axes[MOST_AXES];
    size_t count;
    uint32_t last_entry; /* the guard after the last run */
};

typedef struct coding {
    const indexed_rows *right;
    const range_term *term;
    int64_t **of_batch, *back, *ahead;
} coding;

static status code_batch(ctx *cx, void *job, size_t index) {
    const coding *all = job;
    frame rows = frame_of(&all->right->store->batches.items[index], all->right->columns);
    const uint8_t *nulls;
    bool failed;
    TRY(range_term_codes(cx, all->term, true, &rows, all->of_batch[index], &nulls, &failed));
    for (size_t i = 0; nulls && i < rows.count; i++)
        if (nulls[i]) all->of_batch[index][i] = INT64_MAX;
    return OK;
}

/* Guards get the least code, so every leap stops at one. */
static status arrange_codes(ctx *cx, void *job, size_t task) {
    (void)cx;
    const coding *all = job;
    const time_index *index = all->right->index;
    size_t end = size_min(index->entry_count + 1, (task + 1) * ENTRIES_PER_TASK);
    for (size_t entry = task * ENTRIES_PER_TASK; entry < end; entry++) {
        row_ref ref = (index->tags[entry] - 1) ^ all->right->mirror_mask;
        int64_t code = index->tags[entry] ? all->of_batch[ref_batch(ref)][ref_row(ref)] : INT64_MIN;
        all->back[index->entry_count - entry] = code;
        if (all->ahead) all->ahead[entry] = code;
    }
    return OK;
}

static status build_axis(execution *run, const indexed_rows *right, bool both_ways, axis *out) {
    batch_list batches = right->store->batches;
    size_t count = right->index->entry_count + 1;
    coding all = {right, &out->term};
    arena *temporary;
    TRY(arena_children(run->scope, 1, &temporary));
    TRY(ALLOCATE(temporary, all.of_batch, batches.count));
    for (size_t i = 0; i < batches.count; i++)
        TRY(ALLOCATE(temporary, all.of_batch[i], batches.items[i].count));
    TRY(parallel_for(run->cx, batches.count, code_batch, &all));
    TRY(ALLOCATE(run->scope, all.back, count));
    if (both_ways) TRY(ALLOCATE(run->scope, all.ahead, count));
    TRY(parallel_for(run->cx, divide_up(count, ENTRIES_PER_TASK), arrange_codes, &all));
    arena_free(temporary);
    if (both_ways) TRY(least_tree_build(run->scope, all.ahead, count, &out->ahead));
    return least_tree_build(run->scope, all.back, count, &out->back);
}

status axes_build(execution *run, const plan *join, const expr *residual, const indexed_rows *right,
                  const second_axes **out) {
    join_index chosen = {.condition = residual};
    *out = NULL;
    if (residual) TRY(ranges_choose(run->cx, run->scope, join, false, &chosen));
    if (chosen.ranges.term_count == 0) return OK;
    second_axes *all;
    TRY(NEW(run->scope, all, 1));
    all->count = size_min(MOST_AXES, chosen.ranges.term_count);
    all->last_entry = (uint32_t)right->index->entry_count;
    for (size_t i = 0; i < all->count; i++) {
        all->axes[i].term = chosen.ranges.terms[i];
        TRY(build_axis(run, right, join->asof.nearest, &all->axes[i]));
    }
    *out = all;
    return OK;
}

status axes_find_limits(ctx *cx, const second_axes *axes, const batch *left, column_list columns, axis_limits *out) {
    frame rows = frame_of(left, columns);
    for (size_t i = 0; i < axes->count; i++) {
        const range_term *term = &axes->axes[i].term;
        int64_t *limits;
        const uint8_t *nulls;
        bool failed;
        TRY(ALLOCATE(&cx->scratch, limits, rows.count));
        TRY(range_term_codes(cx, term, false, &rows, limits, &nulls, &failed));
        for (size_t row = 0; row < rows.count && !failed; row++) {
            if (__builtin_add_overflow(limits[row], term->slack, &limits[row]))
                limits[row] = term->slack > 0 ? INT64_MAX : INT64_MIN;
            if (nulls && nulls[row]) limits[row] = INT64_MIN;
        }
        out->of_row[i] = limits;
    }
    return OK;
}

uint32_t axes_skip(const second_axes *axes, const axis_limits *limits, size_t row, uint32_t entry, bool looks_ahead) {
    uint32_t position = looks_ahead ? entry : axes->last_entry - entry;
    for (size_t i = 0, agreeing = 0; agreeing < axes->count; i = i + 1 < axes->count ? i + 1 : 0) {
        const least_tree *tree = looks_ahead ? &axes->axes[i].ahead : &axes->axes[i].back;
        uint32_t next = least_tree_skip(tree, position, axes->last_entry, limits->of_row[i][row]);
        agreeing = next == position ? agreeing + 1 : 1;
        position = next;
    }
    return looks_ahead ? position : axes->last_entry - position;
}
