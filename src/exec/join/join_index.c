/* join_index.c: the build side's rows, grouped by key.
 * Invariant: within a key, rows keep their input order until a range term sorts them, at any thread count.
 * Threads:   batches are numbered in parallel; each thread then groups its own share of the ids. */
#include "exec/join/join.h"

enum { FEW_CANDIDATES = 8 };

typedef struct building {
    join_index *index;
    uint32_t *ids; /* of each row */
    size_t id_count, share_count;
    atomic_size_t keyed_rows;
} building;

static status keep_null_rows(ctx *cx, expr_list nullable, const frame *rows, uint32_t *ids) {
    batch values;
    TRY(evaluate_list(cx, nullable, rows, &values));
    for (size_t row = 0; row < rows->count; row++) {
        bool has_null = false;
        for (size_t i = 0; i < values.width; i++)
            has_null |= vector_is_null(&values.columns[i], row);
        if (!has_null) ids[row] = NO_ROW;
    }
    return OK;
}

static status number_batch(ctx *cx, void *job, size_t task) {
    building *all = job;
    join_index *index = all->index;
    frame rows = build_frame(index->side, task);
    uint32_t *ids = all->ids + index->side->first_rows[task];
    TRY(coder_add(cx, &index->coder, &rows, index->side->first_rows[task], ids));
    TRY(ranges_code_batch(cx, index, task, ids));
    if (index->only_null_rows) TRY(keep_null_rows(cx, index->nullable, &rows, ids));
    size_t keyed = 0;
    for (size_t i = 0; i < rows.count; i++)
        keyed += ids[i] != NO_ROW;
    all->keyed_rows += keyed;
    return OK;
}

/* Rows of one key race for its slot, which is harmless: the caller then either wants any one, or starts again. */
static status place_batch(ctx *cx, void *job, size_t task) {
    (void)cx;
    const building *all = job;
    const build_side *side = all->index->side;
    const uint32_t *ids = all->ids + side->first_rows[task];
    row_ref *refs = all->index->refs;
    for (size_t i = 0, count = side->store.batches.items[task].count; i < count; i++)
        if (ids[i] != NO_ROW) __atomic_store_n(&refs[ids[i]], ref_make(task, i), __ATOMIC_RELAXED);
    return OK;
}

static status try_one_row_for_each_key(ctx *cx, arena *scope, building *all, bool *done) {
    join_index *index = all->index;
    *done = index->only_existence && !index->condition;
    if (!*done && (index->ranges.term_count || all->keyed_rows > all->id_count)) return OK;
    TRY(ALLOCATE(scope, index->refs, all->id_count + 1));
    memset(index->refs, 0xFF, (all->id_count + 1) * sizeof *index->refs);
    TRY(parallel_for(cx, index->side->store.batches.count, place_batch, all));
    size_t filled = 0;
    for (size_t id = 0; id < all->id_count; id++)
        filled += index->refs[id] != NO_ROW;
    *done |= filled == all->keyed_rows;
    return OK;
}

/* Counts the rows of each id in a share, or once `refs` is there, puts them in their places. */
static status group_share(ctx *cx, void *job, size_t share) {
    const building *all = job;
    const build_side *side = all->index->side;
    uint32_t first = (uint32_t)(all->id_count * share / all->share_count);
    uint32_t width = (uint32_t)(all->id_count * (share + 1) / all->share_count) - first;
    uint32_t *starts = all->index->starts, *own;
    row_ref *refs = all->index->refs;
    TRY(ALLOCATE(&cx->scratch, own, MAX_BATCH_ROWS));
    for (size_t batch_index = 0; batch_index < side->store.batches.count; batch_index++) {
        const uint32_t *ids = all->ids + side->first_rows[batch_index];
        size_t count = 0;
        for (size_t i = 0, rows = side->store.batches.items[batch_index].count; i < rows; i++) {
            own[count] = (uint32_t)i;
            count += ids[i] - first < width;
        }
        for (size_t i = 0; i < count && !refs; i++)
            starts[ids[own[i]] + 2]++;
        for (size_t i = 0; i < count && refs; i++)
            refs[starts[ids[own[i]] + 1]++] = ref_make(batch_index, own[i]);
        TRY(check_interrupt(cx));
    }
    return OK;
}

static status group_rows(ctx *cx, arena *scope, building *all) {
    join_index *index = all->index;
    size_t useful_shares = divide_up(index->side->store.row_count + 1, cx->settings->morsel_rows);
    all->share_count = size_min(cx->settings->threads, useful_shares);
    index->refs = NULL;
    TRY(NEW(scope, index->starts, all->id_count + 2));
    TRY(parallel_for(cx, all->share_count, group_share, all));
    for (size_t i = 2; i < all->id_count + 2; i++)
        index->starts[i] += index->starts[i - 1];
    TRY(ALLOCATE(scope, index->refs, all->keyed_rows));
    return parallel_for(cx, all->share_count, group_share, all);
}

status index_build(ctx *cx, arena *scope, join_index *index) {
    const build_side *side = index->side;
    building all = {.index = index};
    arena *temporary;
    bool done;
    TRY(arena_children(scope, 1, &temporary));
    TRY(coder_prepare(cx, scope, side, &index->coder));
    TRY(ALLOCATE(temporary, all.ids, side->store.row_count));
    for (size_t i = 0; i < index->ranges.term_count; i++)
        TRY(ALLOCATE(temporary, index->ranges.codes[i], side->store.row_count));
    TRY(parallel_for(cx, side->store.batches.count, number_batch, &all));
    all.id_count = coder_id_count(&index->coder);
    TRY(try_one_row_for_each_key(cx, scope, &all, &done));
    if (!done) TRY(group_rows(cx, scope, &all));
    if (index->ranges.term_count) TRY(ranges_sort(cx, scope, temporary, index, all.ids));
    arena_free(temporary);
    return OK;
}

status index_find_single(ctx *cx, const join_index *index, const frame *rows, row_ref *out) {
    TRY(coder_find(cx, &index->coder, rows, out));
    uint32_t spare = (uint32_t)coder_id_count(&index->coder); /* the slot that is always empty */
    const row_ref *refs = index->refs;
    for (size_t i = 0, count = rows->count; i < count; i++)
        out[i] = refs[out[i] < spare ? out[i] : spare];
    return OK;
}

status index_find(ctx *cx, const join_index *index, const frame *rows, candidates *out) {
    *out = (candidates){.test = index->ranges.is_loose ? index->condition : index->residual};
    TRY(ALLOCATE(&cx->scratch, out->next, rows->count));
    TRY(ALLOCATE(&cx->scratch, out->end, rows->count));
    TRY(coder_find(cx, &index->coder, rows, out->next));
    uint32_t *next = out->next, *end = out->end, spare = (uint32_t)coder_id_count(&index->coder);
    const uint32_t *starts = index->starts;
    size_t count = rows->count;
    for (size_t i = 0; i < count; i++)
        next[i] = next[i] < spare ? next[i] : spare;
    for (size_t i = 0; !starts && i < count; i++)
        end[i] = next[i] + (index->refs[next[i]] != NO_ROW);
    for (size_t i = 0; starts && i < count; i++) {
        PREFETCH(&starts[next[size_min(i + PREFETCH_ROWS, count - 1)]]);
        end[i] = starts[next[i] + 1];
        next[i] = starts[next[i]];
    }
    return index->ranges.term_count ? ranges_narrow(cx, index, rows, out) : OK;
}

size_t index_take_few(const join_index *index, const candidates *from, size_t row, size_t room, pairs *out) {
    size_t count = out->count, row_count = out->rows->count;
    const uint32_t *next = from->next, *end = from->end;
    uint32_t *restrict probe_rows = out->probe_rows;
    for (; row < row_count && count + FEW_CANDIDATES <= room && end[row] - next[row] <= FEW_CANDIDATES; row++) {
        PREFETCH(&index->refs[next[size_min(row + PREFETCH_ROWS, row_count - 1)]]);
        memcpy(out->refs + count, index->refs + next[row], FEW_CANDIDATES * sizeof(row_ref));
        for (size_t i = 0; i < FEW_CANDIDATES; i++)
            probe_rows[count + i] = (uint32_t)row;
        count += end[row] - next[row];
    }
    out->count = count;
    return row;
}

size_t index_take(const join_index *index, candidates *from, size_t row, size_t room, row_ref *out) {
    uint32_t position = from->next[row], end = from->end[row];
    size_t count = 0;
    while (position < end && count < room) {
        out[count++] = index->refs[position++];
        if (from->second_limits)
            position = least_tree_skip(&index->ranges.second_codes, position, end, from->second_limits[row]);
    }
    from->next[row] = position;
    return count;
}
