/* output.c: from matches to output rows. The right side's columns are fetched here, last, and only for matches. */
#include "exec/asof/asof.h"

status test_pairs(ctx *cx, const asof_join *join, const expr *condition, const batch *left, const uint32_t *left_rows,
                  const row_store *right, const row_ref *refs, size_t count, uint8_t **holds) {
    column_list used = {0};
    batch pairs;
    TRY(expr_collect_columns(&cx->scratch, condition, &used));
    TRY(batch_new(&cx->scratch, used.count, count, &pairs));
    for (size_t i = 0; i < used.count; i++) {
        column wanted = used.items[i];
        size_t position = column_position(join->left.payload, wanted.id);
        if (position != NOT_FOUND)
            TRY(vector_take(&cx->scratch, &left->columns[position], left_rows, count, &pairs.columns[i]));
        else
            TRY(store_gather(cx, right, column_position(join->right.payload, wanted.id), wanted.type, refs, count,
                             &pairs.columns[i]));
    }
    frame input = frame_of(&pairs, used);
    uint32_t *passed;
    size_t passed_count;
    TRY(evaluate_filter(cx, condition, &input, &passed, &passed_count));
    TRY(NEW(&cx->scratch, *holds, count));
    for (size_t i = 0; i < passed_count; i++)
        (*holds)[passed[i]] = 1;
    return OK;
}

typedef struct matched_rows {
    uint32_t *left_rows;
    row_ref *refs;
    size_t count;
} matched_rows;

static status list_matched(ctx *cx, const row_ref *refs, size_t count, matched_rows *out) {
    matched_rows found = {0};
    TRY(ALLOCATE(&cx->scratch, found.left_rows, count));
    TRY(ALLOCATE(&cx->scratch, found.refs, count));
    for (size_t i = 0; i < count; i++) {
        found.left_rows[found.count] = (uint32_t)i;
        found.refs[found.count] = refs[i];
        found.count += refs[i] != NO_ROW;
    }
    *out = found;
    return OK;
}

static status drop_distant(ctx *cx, const asof_join *join, const batch *left, const row_store *right, row_ref *refs) {
    matched_rows matched;
    uint8_t *is_near;
    TRY(list_matched(cx, refs, left->count, &matched));
    TRY(test_pairs(cx, join, join->node->asof.far_bound, left, matched.left_rows, right, matched.refs, matched.count,
                   &is_near));
    for (size_t i = 0; i < matched.count; i++)
        refs[matched.left_rows[i]] = is_near[i] ? matched.refs[i] : NO_ROW;
    return OK;
}

static status apply_tolerance(ctx *cx, const asof_join *join, const piece *left, const row_store *right,
                              row_ref *restrict refs) {
    vector matched;
    const int64_t *codes, *times = left->times;
    size_t count = left->count;
    TRY(store_gather(cx, right, join->right.time_in_payload, join->right_time, refs, count, &matched));
    if (matched.form == FORM_CONSTANT) return OK;
    TRY(vector_order_codes(&cx->scratch, &matched, &codes));
    if (is_forward(join) || moves_left_times(join)) {
        int64_t *restrict original;
        uint64_t tick = moves_left_times(join);
        TRY(ALLOCATE(&cx->scratch, original, count));
        for (size_t i = 0; i < count; i++)
            original[i] =
                (int64_t)(is_forward(join) ? ~((uint64_t)times[count - 1 - i] + tick) : (uint64_t)times[i] + tick);
        times = original;
    }
    KERNELS(cx, asof_kernels)->drop_too_far(&join->measure, times, codes, count, refs);
    return OK;
}

static bool any_unmatched(const row_ref *refs, size_t count) {
    unsigned found = 0;
    for (size_t i = 0; i < count; i++)
        found |= refs[i] == NO_ROW;
    return found;
}

static status emit_pairs(ctx *cx, const asof_join *join, const batch *left, const row_ref *refs, const row_store *right,
                         receiver *to) {
    column_list wanted = join->node->columns;
    batch kept = *left, joined;
    if (join->node->join == JOIN_INNER && any_unmatched(refs, left->count)) {
        matched_rows matched;
        TRY(list_matched(cx, refs, left->count, &matched));
        TRY(batch_take(&cx->scratch, left, matched.left_rows, matched.count, &kept));
        refs = matched.refs;
    }
    TRY(batch_new(&cx->scratch, wanted.count, kept.count, &joined));
    for (size_t i = 0; i < wanted.count; i++) {
        column next = wanted.items[i];
        size_t position = column_position(join->left.payload, next.id);
        if (position != NOT_FOUND)
            joined.columns[i] = kept.columns[position];
        else
            TRY(store_gather(cx, right, column_position(join->right.payload, next.id), next.type, refs, kept.count,
                             &joined.columns[i]));
    }
    return emit(cx, to, &joined);
}

status emit_matches(ctx *cx, const asof_join *join, const block *left, const rank *matches, const row_store *right,
                    receiver *to) {
    arena_mark mark = arena_save(&cx->scratch);
    size_t count = left->rows.count;
    row_ref *refs;
    TRY(ALLOCATE(&cx->scratch, refs, count));
    if (is_forward(join)) {
        rank *restrict in_input_order;
        TRY(ALLOCATE(&cx->scratch, in_input_order, count));
        for (size_t i = 0; i < count; i++)
            in_input_order[i] = matches[count - 1 - i];
        matches = in_input_order;
    }
    KERNELS(cx, asof_kernels)->ranks_to_refs(matches, count, mirror_mask(join), refs);
    if (enforces_tolerance(join)) TRY(apply_tolerance(cx, join, &left->rows, right, refs));
    if (join->node->asof.far_bound) TRY(drop_distant(cx, join, &left->payload, right, refs));
    TRY(emit_pairs(cx, join, &left->payload, refs, right, to));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

typedef struct matched_flow {
    flow base;
    const asof_join *join;
    row_store right;
    match_finder find;
    const void *state;
} matched_flow;

static status read_matched(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const matched_flow *op = (matched_flow *)self;
    bool forward = is_forward(op->join);
    block_list blocks = op->join->left.segments.items[forward ? self->morsel_count - 1 - morsel : morsel].blocks;
    for (size_t i = 0; i < blocks.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        const block *left = &blocks.items[forward ? blocks.count - 1 - i : i];
        const rank *matches;
        TRY(op->find(cx, op->state, left, &matches));
        TRY(emit_matches(cx, op->join, left, matches, &op->right, to));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status open_matched(asof_join *join, const row_store *right, match_finder find, const void *state, flow **out) {
    matched_flow *op;
    TRY(NEW(join->run->scope, op, 1));
    flow base = {.morsel_count = join->left.segments.count, .row_estimate = join->left.row_count, .read = read_matched};
    *op = (matched_flow){base, join, *right, find, state};
    *out = &op->base;
    return OK;
}

status find_by_position(ctx *cx, const void *all_matches, const block *left, const rank **matches) {
    (void)cx;
    *matches = (const rank *)all_matches + left->rows.first_tag;
    return OK;
}
