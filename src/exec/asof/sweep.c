/* sweep.c: joins input that is in time order, or nearly, in one pass that streams both sides.
 * Method:    slices of time are joined on their own, starting empty. Then, in order, each settles its misses from
 *            the last rows that earlier slices passed on, and passes on its own.
 * Invariant: order only makes it fast. Any bounds give the right rows, and loaded rows are checked against theirs.
 * Memory:    a row for each key, and the few segments that the running slices touch.
 * Threads:   one slice each; a worker that would wait for a segment loads the next one instead. */
#include "exec/asof/sweep.h"

enum { KEYS_PER_ROW = 4 };

/* When keys far outnumber a slice's rows, the slice numbers its own, so that its tables stay small. */
typedef struct local_keys {
    uint32_t *of_global; /* all 0 between slices */
    size_t capacity;
} local_keys;

/* Rows that earlier slices have passed on must not be seen again: a better one may have been passed on with them. */
static status without_earlier_rows(ctx *cx, piece rows, int64_t from, piece *out) {
    if (rows.sorted) {
        *out = piece_part(&rows, count_not_above(rows.times, rows.count, from), rows.count);
        return OK;
    }
    uint32_t *keys;
    TRY(ALLOCATE(&cx->scratch, keys, rows.count));
    const uint32_t *given = piece_keys(cx, &rows, keys);
    for (size_t i = 0; i < rows.count; i++)
        keys[i] = rows.times[i] <= from ? DEAD_RIGHT_KEY : given[i];
    *out = rows;
    out->keys = keys;
    out->key_map = NULL;
    return OK;
}

static status gather_right(ctx *cx, sweep *op, running_slice *s, int64_t last_time) {
    size_t end = last_time > s->from ? right_segments_begun(&op->plan, last_time) : 0;
    for (size_t index = right_segments_ended(&op->plan, s->from); index < end; index++) {
        TRY(segment_acquire(cx, &op->right, index));
        block_list blocks = op->join->right.segments.items[index].blocks;
        for (const block *next = blocks.items; next < blocks.items + blocks.count; next++) {
            piece rows = next->rows;
            if (rows.max <= s->from || rows.min > last_time) continue;
            rows.first_tag = first_rank(op->join, s->right_batches.count, rows.count);
            if (rows.min <= s->from) TRY(without_earlier_rows(cx, rows, (int64_t)s->from, &rows));
            TRY(PUSH(&cx->scratch, &s->rows.right, rows));
            TRY(PUSH(&cx->scratch, &s->right_batches, next->payload));
        }
    }
    return OK;
}

static status gather_slice(ctx *cx, sweep *op, running_slice *s) {
    const planned_slice *planned = &op->plan.slices.items[s->number];
    block_list whole = {0};
    if (planned->parts) {
        TRY(segment_acquire(cx, &op->left, planned->segment));
        whole = op->join->left.segments.items[planned->segment].blocks;
    }
    slice_extent(planned, whole, &s->left, &s->from, &s->until);
    int64_t last_time = s->rows.until = (int64_t)s->until;
    s->rows.passes_on = true;
    for (size_t i = 0; i < s->left.count; i++) {
        if (s->left.items[i].dead) continue;
        last_time = int64_max(last_time, s->left.items[i].rows.max);
        TRY(PUSH(&cx->scratch, &s->rows.left, s->left.items[i].rows));
    }
    s->rows.nearest = nearest_ruler(op->join);
    s->rows.horizon = last_time;
    TRY(gather_right(cx, op, s, last_time));
    s->rows.key_count = key_count(op->join);
    return OK;
}

static status renumber_pieces(ctx *cx, uint32_t *of_global, running_slice *s, piece_list pieces) {
    for (piece *rows = pieces.items; rows < pieces.items + pieces.count; rows++) {
        uint32_t *keys, *globals = s->global_keys.items;
        size_t known = s->global_keys.count;
        TRY(ALLOCATE(&cx->scratch, keys, rows->count));
        const uint32_t *given = piece_keys(cx, rows, keys);
        for (size_t i = 0; i < rows->count; i++) {
            PREFETCH(&of_global[given[size_min(i + PREFETCH_ROWS, rows->count - 1)]]);
            uint32_t global = given[i], seen = of_global[global];
            globals[known] = global;
            of_global[global] = seen ? seen : (uint32_t)known + 1;
            known += !seen;
            keys[i] = of_global[global] - 1;
        }
        s->global_keys.count = known;
        rows->keys = keys;
        rows->key_map = NULL;
    }
    return OK;
}

static status use_local_keys(ctx *cx, sweep *op, running_slice *s) {
    size_t rows = pieces_row_count(s->rows.left) + pieces_row_count(s->rows.right);
    if (s->rows.key_count <= FIRST_KEY + 1 + KEYS_PER_ROW * rows) return OK;
    local_keys *mine = &op->locals[cx->worker];
    if (mine->capacity < s->rows.key_count) {
        mine->capacity = 2 * s->rows.key_count;
        TRY(NEW(&op->join->arenas[cx->worker], mine->of_global, mine->capacity));
    }
    TRY(ALLOCATE(&cx->scratch, s->global_keys.items, FIRST_KEY + 2 + rows));
    for (uint32_t key = 0; key <= FIRST_KEY; key++) {
        s->global_keys.items[s->global_keys.count++] = key;
        mine->of_global[key] = key + 1;
    }
    TRY(renumber_pieces(cx, mine->of_global, s, s->rows.left));
    TRY(renumber_pieces(cx, mine->of_global, s, s->rows.right));
    for (size_t i = 0; i < s->global_keys.count; i++)
        mine->of_global[s->global_keys.items[i]] = 0;
    s->rows.key_count = s->global_keys.count;
    return OK;
}

static status prepare_handover(ctx *cx, const sweep *op, const running_slice *s, handover *out) {
    uint32_t *keys;
    row_ref *refs;
    row_store right;
    size_t count = 0;
    TRY(ALLOCATE(&cx->scratch, keys, s->rows.key_count));
    TRY(ALLOCATE(&cx->scratch, refs, s->rows.key_count));
    KERNELS(cx, asof_kernels)->ranks_to_refs(s->found.latest, s->rows.key_count, mirror_mask(op->join), refs);
    for (uint32_t key = FIRST_KEY; key < s->rows.key_count; key++) {
        keys[count] = global_key(s, key);
        refs[count] = refs[key];
        count += refs[key] != NO_ROW;
    }
    TRY(store_create(cx, &cx->scratch, s->right_batches, &right));
    return handover_prepare(cx, op->join, &right, keys, refs, count, out);
}

static bool any_zero(const rank *matches, size_t count) {
    unsigned found = 0;
    for (size_t i = 0; i < count; i++)
        found |= matches[i] == 0;
    return found;
}

static status list_misses(ctx *cx, const running_slice *s, miss_list *out) {
    TRY(ALLOCATE(&cx->scratch, out->items, pieces_row_count(s->rows.left) + 1));
    rank *matches = s->found.matches;
    for (const piece *rows = s->rows.left.items; rows < s->rows.left.items + s->rows.left.count;
         matches += rows++->count) {
        if (!any_zero(matches, rows->count)) continue;
        size_t first = out->count, count = first;
        for (size_t i = 0; i < rows->count; i++) {
            out->items[count].match = &matches[i];
            count += matches[i] == 0;
        }
        for (miss *found = out->items + first; found < out->items + count; found++)
            found->key = global_key(s, piece_key(rows, (size_t)(found->match - matches)));
        out->count = count;
    }
    return OK;
}

static status await_turn(ctx *cx, sweep *op, size_t number) {
    status outcome = OK;
    pthread_mutex_lock(&op->place.lock);
    while (op->turn != number && outcome == OK)
        outcome = meeting_wait(cx, &op->place);
    pthread_mutex_unlock(&op->place.lock);
    return outcome;
}

void sweep_pass_turn(sweep *op, const running_slice *s) {
    const planned_slice *planned = &op->plan.slices.items[s->number];
    op->turn++;
    segments_retire(&op->right, right_segments_ended(&op->plan, s->until));
    if (planned->part + 1 == planned->parts) segments_retire(&op->left, planned->segment + 1);
    pthread_cond_broadcast(&op->place.changed);
}

status sweep_match(ctx *cx, sweep *op, running_slice *s) {
    handover passed_on;
    miss_list misses = {0};
    TRY(gather_slice(cx, op, s));
    TRY(use_local_keys(cx, op, s));
    TRY(slice_join(cx, &s->rows, &s->found));
    for (size_t i = 0; i < s->found.open.count; i++) /* one that lacks a row before it is a miss */
        s->found.matches[s->found.open.items[i].position] = (rank)s->found.open.items[i].found.before.tag;
    TRY(prepare_handover(cx, op, s, &passed_on));
    TRY(list_misses(cx, s, &misses));
    TRY(await_turn(cx, op, s->number));
    TRY(carry_settle(cx, &op->carried, misses, s->number, &s->right_batches));
    return carry_update(&op->carried, &passed_on);
}

status sweep_emit(ctx *cx, const sweep *op, const running_slice *s, receiver *to) {
    static const rank no_matches[MAX_BATCH_ROWS] = {0};
    row_store right;
    TRY(store_create(cx, &cx->scratch, s->right_batches, &right));
    bool forward = is_forward(op->join);
    const rank *next = s->found.matches + (forward ? pieces_row_count(s->rows.left) : 0);
    for (size_t i = 0; i < s->left.count; i++) {
        const block *left = &s->left.items[forward ? s->left.count - 1 - i : i];
        size_t matched = left->dead ? 0 : left->rows.count;
        if (forward) next -= matched;
        TRY(emit_matches(cx, op->join, left, left->dead ? no_matches : next, &right, to));
        if (!forward) next += matched;
    }
    return OK;
}

static status read_slice(ctx *cx, flow *self, size_t morsel, receiver *to) {
    sweep *op = (sweep *)self;
    running_slice s = {.number = self->backwards ? self->morsel_count - 1 - morsel : morsel};
    arena_mark mark = arena_save(&cx->scratch);
    TRY(sweep_match(cx, op, &s));
    pthread_mutex_lock(&op->place.lock);
    sweep_pass_turn(op, &s);
    pthread_mutex_unlock(&op->place.lock);
    TRY(sweep_emit(cx, op, &s, to));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

status open_sweep(asof_join *join, flow **out) {
    arena *scope = join->run->scope;
    sweep *op;
    TRY(NEW(scope, op, 1));
    op->join = join;
    TRY(sweep_plan_create(join, &op->plan));
    TRY(meeting_init(scope, &op->place));
    TRY(segment_cache_init(&op->left, &join->left, &op->place));
    TRY(segment_cache_init(&op->right, &join->right, &op->place));
    op->left.ahead = &op->right;
    op->right.wanted_end = right_segments_begun(&op->plan, op->plan.last_left);
    TRY(carry_init(&op->carried, join));
    TRY(NEW(scope, op->locals, join->run->cx->settings->threads));
    op->base = (flow){.morsel_count = op->plan.slices.count,
                      .row_estimate = join->left.row_count,
                      .backwards = is_forward(join),
                      .read = read_slice};
    *out = &op->base;
    return join->node->asof.nearest ? lookahead_attach(op) : OK;
}
