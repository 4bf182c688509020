/* index_left.c: indexes a small left side; the right streams by in any order, each row competing for its gap.
 * Memory:  the left side, a contender for each of its rows and each worker, and the right rows that have led.
 * Threads: each takes right morsels in walk order and has its own contenders; the best of each is taken at the end. */
#include "exec/asof/asof.h"

typedef struct entrant_pool {
    contender *best;    /* a tag is a row_ref into `leaders`, plus one */
    batch_list leaders; /* right rows that led a gap at the end of their batch */
    index_list steps;   /* for each of those batches, the place of its morsel in walk order */
    keeper holder;
    piece_view *view;
} entrant_pool;

typedef struct contest {
    asof_join *join;
    time_index index;
    entrant_pool *pools;
    bool both_ways; /* each gap has a second contender, for its first row */
} contest;

/* A contender's tag while its batch is being read; leaders get their lasting ones afterwards. */
static const uint32_t PROVISIONAL = NO_ROW - MAX_BATCH_ROWS;

static status keep_leaders(ctx *cx, const contest *all, size_t step, const block *right, const uint32_t *entries) {
    entrant_pool *pool = &all->pools[cx->worker];
    bool both_ways = all->both_ways;
    uint32_t *rows;
    size_t count = right->rows.count, leading = 0;
    TRY(ALLOCATE(&cx->scratch, rows, count));
    for (size_t i = 0; i < count; i++) {
        rows[leading] = (uint32_t)i;
        const contender *gap = &pool->best[(size_t)entries[i] << both_ways];
        bool is_last = (gap->tag == PROVISIONAL + i) & (all->index.tags[entries[i]] != 0);
        leading += is_last | (both_ways && gap[1].tag == PROVISIONAL + i && all->index.tags[entries[i] + 1]);
    }
    if (leading == 0) return OK;
    if (pool->leaders.count + 1 >= MAX_STORED_BATCHES) return ERR_LIMIT_EXCEEDED;
    for (size_t i = 0; i < leading; i++) {
        contender *gap = &pool->best[(size_t)entries[rows[i]] << both_ways];
        for (contender *held = gap; held <= gap + both_ways; held++)
            if (held->tag == PROVISIONAL + rows[i]) held->tag = ref_make(pool->leaders.count, i) + 1;
        if (is_forward(all->join)) rows[i] = (uint32_t)(count - 1 - rows[i]);
    }
    batch kept;
    TRY(batch_take(&cx->scratch, &right->payload, rows, leading, &kept));
    TRY(batch_keep(&pool->holder, &kept, &kept));
    TRY(PUSH(pool->holder.scope, &pool->steps, step));
    return PUSH(pool->holder.scope, &pool->leaders, kept);
}

static status enter_block(ctx *cx, const contest *all, size_t step, block right) {
    const asof_kernels *kernels = KERNELS(cx, asof_kernels);
    entrant_pool *pool = &all->pools[cx->worker];
    if (!pool->best) {
        pool->holder.scope = &all->join->arenas[cx->worker];
        TRY(contenders_create(pool->holder.scope, &all->index, all->both_ways, &pool->best));
        TRY(ALLOCATE(pool->holder.scope, pool->view, 1));
    }
    arena_mark mark = arena_save(&cx->scratch);
    uint32_t *entries;
    TRY(ALLOCATE(&cx->scratch, entries, right.rows.count));
    right.rows.first_tag = PROVISIONAL;
    piece_open(cx, &right.rows, pool->view);
    kernels->search(&all->index, pool->view->keys, pool->view->times, right.rows.count, -1, entries);
    kernels->compete(entries, pool->view, right.rows.count, &right.rows, all->both_ways, pool->best);
    TRY(keep_leaders(cx, all, step, &right, entries));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

static status enter_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    const contest *all = sink;
    block right;
    TRY(normalise(cx, &all->join->right, rows, NULL, &right));
    return enter_block(cx, all, morsel, right);
}

static status enter_morsel(ctx *cx, void *job, size_t step) {
    contest *all = job;
    side *right = &all->join->right;
    block_list blocks = {0};
    if (right->collected) {
        blocks = right->segments.items[step].blocks;
    } else {
        size_t morsel = is_forward(all->join) ? right->input->morsel_count - 1 - step : step;
        if (right_morsel_is_useless(all->join, morsel)) return OK;
        if (!is_forward(all->join)) return flow_read_morsel(cx, right->input, morsel, enter_batch, all);
        /* A morsel arrives first batch first, so it must be held to be walked the other way. */
        keeper holder = {0};
        TRY(arena_children(&cx->scratch, 1, &holder.scope));
        TRY(side_read_morsel(cx, right, morsel, &holder, &blocks));
    }
    for (size_t i = 0; i < blocks.count; i++)
        TRY(enter_block(cx, all, step, blocks.items[i]));
    return OK;
}

static size_t step_of(const entrant_pool *pool, contender leader) {
    return pool->steps.items[ref_batch((row_ref)leader.tag - 1)];
}

/* Puts all workers' leaders in one store, and picks the best for each gap. */
static status merge_pools(const contest *all, row_store *store, contender **out) {
    execution *run = all->join->run;
    batch_list leaders = {0};
    size_t *steps, count = all->index.entry_count << all->both_ways;
    TRY(contenders_create(run->scope, &all->index, all->both_ways, out));
    TRY(NEW(run->scope, steps, count));
    for (const entrant_pool *pool = all->pools; pool < all->pools + run->cx->settings->threads; pool++) {
        for (size_t place = 0; pool->best && place < count; place++) {
            contender mine = pool->best[place], *best = &(*out)[place];
            bool wants_first = place & all->both_ways;
            if (!mine.tag || !all->index.tags[(place >> all->both_ways) + wants_first]) continue;
            bool is_later = mine.time == best->time ? step_of(pool, mine) >= steps[place] : mine.time > best->time;
            if (best->tag && is_later == wants_first) continue;
            steps[place] = step_of(pool, mine);
            *best = (contender){mine.time, rank_of(all->join, ref_make(leaders.count, 0) + (row_ref)mine.tag - 1)};
        }
        for (size_t i = 0; i < pool->leaders.count; i++)
            TRY(PUSH(run->scope, &leaders, pool->leaders.items[i]));
    }
    return store_create(run->cx, run->scope, leaders, store);
}

static status find_left_index(asof_join *owner, const slice *rows, time_index *out) {
    execution *run = owner->run;
    if (!owner->left_index) {
        arena_mark mark = arena_save(&run->cx->scratch);
        TRY(NEW(run->scope, owner->left_index, 1));
        TRY(index_left_rows(run->cx, run->scope, rows, owner->left_index));
        arena_rewind(&run->cx->scratch, mark);
    }
    *out = *owner->left_index;
    return OK;
}

status open_index_left(asof_join *join, flow **out) {
    execution *run = join->run;
    side *right = &join->right;
    TRY(side_collect(&join->left));
    /* A flow without bounds may have to be read in its own direction. */
    if (!right->input->find_bounds && right->input->backwards != is_forward(join)) TRY(side_collect(right));
    contest all = {.join = join, .both_ways = join->node->asof.nearest};
    slice left = {.key_count = key_count(join), .nearest = nearest_ruler(join)};
    TRY(side_pieces(&join->left, &left.left));
    TRY(find_left_index(join->left_keeper, &left, &all.index));
    TRY(NEW(run->scope, all.pools, run->cx->settings->threads));
    TRY(parallel_for(run->cx, right->collected ? right->segments.count : right->input->morsel_count, enter_morsel,
                     &all));

    row_store leaders;
    contender *best;
    rank *by_tag;
    TRY(merge_pools(&all, &leaders, &best));
    TRY(ALLOCATE(run->scope, by_tag, 1 + join->left.row_count));
    if (all.both_ways)
        award_nearest(&left, &all.index, (neighbours *)best, &(slice_result){.matches = by_tag + 1});
    else
        award_matches(&all.index, best, by_tag);
    return open_matched(join, &leaders, find_by_position, by_tag + 1, out);
}
