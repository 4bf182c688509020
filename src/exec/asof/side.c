/* side.c: reads a side of the join, a morsel at a time or whole, and keeps what is known of its order. */
#include "exec/asof/asof.h"

enum { MOST_WANTED_KEYS = 1 << 12 };

typedef struct morsel_reader {
    side *side;
    keeper *holder;
    block_list *blocks;
    batch_list *first_keys; /* where to keep the first key column, if anywhere */
} morsel_reader;

static status add_block(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    (void)morsel;
    const morsel_reader *reader = sink;
    block next;
    TRY(normalise(cx, reader->side, rows, reader->holder, &next));
    if (reader->first_keys && reader->first_keys->count * MAX_BATCH_ROWS <= MOST_WANTED_KEYS) {
        batch key = {rows->count, 1, &rows->columns[reader->side->payload.count + 1]};
        TRY(batch_keep(reader->holder, &key, &key));
        TRY(PUSH(reader->holder->scope, reader->first_keys, key));
    }
    return next.dead && !reader->side->is_left ? OK : PUSH(reader->holder->scope, reader->blocks, next);
}

static status read_blocks(ctx *cx, morsel_reader *reader, size_t morsel) {
    TRY(flow_read_morsel(cx, reader->side->input, morsel, add_block, reader));
    block_list blocks = *reader->blocks;
    for (size_t i = 0; is_forward(reader->side->join) && i < blocks.count / 2; i++) {
        block first = blocks.items[i];
        blocks.items[i] = blocks.items[blocks.count - 1 - i];
        blocks.items[blocks.count - 1 - i] = first;
    }
    return OK;
}

status side_read_morsel(ctx *cx, side *s, size_t morsel, keeper *holder, block_list *out) {
    return read_blocks(cx, &(morsel_reader){s, holder, out, NULL}, morsel);
}

static size_t morsel_in_walk_order(const side *s, size_t step) {
    return is_forward(s->join) ? s->input->morsel_count - 1 - step : step;
}

static bool may_hold_wanted_key(const asof_join *join, size_t morsel) {
    const flow *input = join->right.input;
    bounds range;
    if (!join->left.lists_keys || !input->find_bounds(input, morsel, join->right.payload.count + 1, &range))
        return true;
    type t = join->node->keys.items[0]->type;
    for (size_t i = 0; i < join->left.wanted_keys.count; i++) {
        const datum *key = &join->left.wanted_keys.items[i];
        if (key->is_null ? join->node->null_safe.items[0]
                         : datum_compare(t, key, &range.min) >= 0 && datum_compare(t, key, &range.max) <= 0)
            return true;
    }
    return false;
}

segment side_extent(const side *s) {
    segment whole = {.min = INT64_MAX, .max = INT64_MIN};
    for (size_t i = 0; i < s->segments.count; i++) {
        whole.min = int64_min(whole.min, s->segments.items[i].min);
        whole.max = int64_max(whole.max, s->segments.items[i].max);
    }
    return whole;
}

static bool may_be_within_reach(const asof_join *join, size_t morsel) {
    int64_t min, max;
    if (join->node->kind == PLAN_WINDOW_JOIN || !side_time_bounds(&join->right, morsel, &min, &max)) return true;
    segment left = side_extent(&join->left);
    if (min > left.max) return join->node->asof.nearest && !is_too_far(&join->measure, left.max, min);
    return max >= left.min || !is_too_far(&join->measure, max, left.min);
}

bool right_morsel_is_useless(const asof_join *join, size_t morsel) {
    const flow *input = join->right.input;
    if (!input->find_bounds) return false;
    if (input->most_rows(input, morsel) == 0) return true;
    return join->left.collected && (!may_be_within_reach(join, morsel) || !may_hold_wanted_key(join, morsel));
}

status side_find_segments(side *s) {
    s->segments = (segment_list){0};
    s->has_segments = s->input->find_bounds != NULL;
    for (size_t step = 0; step < s->input->morsel_count && s->has_segments; step++) {
        segment next = {.morsel = morsel_in_walk_order(s, step)};
        next.most_rows = s->input->most_rows(s->input, next.morsel);
        if (next.most_rows == 0 || (!s->is_left && right_morsel_is_useless(s->join, next.morsel))) continue;
        s->has_segments = side_time_bounds(s, next.morsel, &next.min, &next.max);
        TRY(PUSH(s->join->run->scope, &s->segments, next));
    }
    return OK;
}

bool side_is_ordered(const side *s) {
    int64_t later_min = INT64_MAX;
    for (size_t i = s->segments.count; s->has_segments && i > 2; i--) {
        later_min = int64_min(later_min, s->segments.items[i - 1].min);
        if (s->segments.items[i - 3].max > later_min) return false;
    }
    return s->has_segments;
}

static status cut_block(side *s, const block *whole, size_t start, size_t end, block *out) {
    *out = *whole;
    if (end - start == whole->rows.count) return OK;
    out->rows = piece_part(&whole->rows, start, end);
    KERNELS(s->join->run->cx, asof_kernels)->survey(&out->rows);
    size_t first_row = is_forward(s->join) ? whole->rows.count - end : start;
    return batch_slice(s->join->run->scope, &whole->payload, first_row, end - start, &out->payload);
}

status side_cut_segments(side *s, size_t rows_each) {
    arena *scope = s->join->run->scope;
    block_list blocks = {0};
    for (const block *whole = s->blocks.items; whole < s->blocks.items + s->blocks.count; whole++) {
        for (size_t start = 0; start < whole->rows.count; start += rows_each) {
            block part;
            TRY(cut_block(s, whole, start, size_min(whole->rows.count, start + rows_each), &part));
            TRY(PUSH(scope, &blocks, part));
        }
    }
    s->blocks = blocks;
    s->segments = (segment_list){0};
    s->has_segments = true;
    s->row_count = 0;
    for (size_t i = 0; i < blocks.count; i++) {
        block *next = &blocks.items[i];
        if (i == 0 || s->segments.items[s->segments.count - 1].most_rows >= rows_each)
            TRY(PUSH(scope, &s->segments, (segment){.min = INT64_MAX, .max = INT64_MIN, .blocks.items = next}));
        segment *current = &s->segments.items[s->segments.count - 1];
        current->blocks.count++;
        current->most_rows += next->rows.count;
        next->rows.first_tag = s->is_left ? (uint32_t)s->row_count : first_rank(s->join, i, next->rows.count);
        s->row_count += next->rows.count;
        if (next->dead) continue;
        current->min = int64_min(current->min, next->rows.min);
        current->max = int64_max(current->max, next->rows.max);
    }
    if (blocks.count <= MAX_STORED_BATCHES) return OK;
    return fail(s->join->run->cx, ERR_LIMIT_EXCEEDED, s->join->node->at,
                "This ASOF JOIN would hold more than %d batches of rows.", MAX_STORED_BATCHES);
}

typedef struct collection {
    side *side;
    keeper *keepers;
    block_list *blocks;     /* of each morsel */
    batch_list *first_keys; /* likewise, for a left side whose keys can rule out right morsels */
} collection;

static status collect_morsel(ctx *cx, void *job, size_t task) {
    const collection *all = job;
    side *s = all->side;
    size_t morsel = s->input->backwards ? s->input->morsel_count - 1 - task : task;
    if (!s->is_left && right_morsel_is_useless(s->join, morsel)) return OK;
    morsel_reader reader = {s, &all->keepers[cx->worker], &all->blocks[morsel],
                            all->first_keys ? &all->first_keys[morsel] : NULL};
    return read_blocks(cx, &reader, morsel);
}

static status list_wanted_keys(side *s, const batch_list *first_keys) {
    arena *scope = s->join->run->scope;
    for (size_t morsel = 0; morsel < s->input->morsel_count; morsel++) {
        for (size_t i = 0; i < first_keys[morsel].count; i++) {
            const vector *keys = first_keys[morsel].items[i].columns;
            for (size_t row = 0; row < keys->count; row++)
                TRY(PUSH(scope, &s->wanted_keys, vector_scalar(keys, row)));
        }
    }
    s->lists_keys = s->wanted_keys.count == s->row_count;
    return OK;
}

status side_collect(side *s) {
    if (s->collected) return OK;
    TRY(side_reserve(s));
    execution *run = s->join->run;
    const expr_list *keys = &s->join->node->keys;
    size_t morsels = s->input->morsel_count;
    collection all = {.side = s};
    TRY(NEW(run->scope, all.keepers, run->cx->settings->threads));
    for (size_t i = 0; i < run->cx->settings->threads; i++)
        all.keepers[i].scope = &s->join->arenas[i];
    TRY(NEW(run->scope, all.blocks, morsels));
    if (s->is_left && s->row_count <= MOST_WANTED_KEYS && keys->count && !type_is_nested(keys->items[0]->type))
        TRY(NEW(run->scope, all.first_keys, morsels));
    TRY(parallel_for(run->cx, morsels, collect_morsel, &all));
    for (size_t step = 0; step < morsels; step++) {
        block_list found = all.blocks[morsel_in_walk_order(s, step)];
        for (size_t i = 0; i < found.count; i++)
            TRY(PUSH(run->scope, &s->blocks, found.items[i]));
    }
    s->collected = true;
    TRY(side_cut_segments(s, run->cx->settings->morsel_rows));
    return all.first_keys && s->row_count <= MOST_WANTED_KEYS ? list_wanted_keys(s, all.first_keys) : OK;
}

status side_pieces(side *s, piece_list *out) {
    *out = (piece_list){0};
    for (size_t i = 0; i < s->blocks.count; i++)
        TRY(PUSH(s->join->run->scope, out, s->blocks.items[i].rows));
    return OK;
}

status side_store(side *s, row_store *out) {
    execution *run = s->join->run;
    batch_list batches = {0};
    for (size_t i = 0; i < s->blocks.count; i++)
        TRY(PUSH(run->scope, &batches, s->blocks.items[i].payload));
    return store_create(run->cx, run->scope, batches, out);
}
