/* lookahead.c: the sweep for NEAREST, where the last left rows of a slice may have their match in a later one.
 * Method:  such a row waits, in a list for its key. Each slice, in its turn, offers the first right row of each key to
 *          those that wait. A slice is complete once its rows have had an offer, or no later row could be near enough.
 * Memory:  the slices from the oldest incomplete one on.
 * Threads: the reader of an incomplete slice joins later ones meanwhile, and their own readers find that done. */
#include "exec/asof/sweep.h"

typedef struct waiter {
    struct waiter *previous, *next;
    const open_row *row;
    uint32_t key;
    bool waits;
    const running_slice *source; /* of the match, if that is in a later slice */
    rank match;
} waiter;

typedef struct held_slice {
    running_slice running;
    arena memory;
    LIST(waiter) waiters;
    size_t done_waiting; /* so many of the first */
    bool is_spent;
} held_slice;

typedef struct key_state {
    int64_t last_time; /* of the row that is carried */
    waiter *waiting;
} key_state;

typedef struct lookahead {
    held_slice *slices;
    size_t count;
    size_t begun, complete, freed; /* so many of the first slices; under the sweep's lock */
    LIST(key_state) keys;          /* used in turn */
    arena *key_memory;
    arena *idle; /* emptied arenas, whose blocks are still warm; under the lock */
    size_t idle_count;
} lookahead;

static void stop_waiting(lookahead *ahead, waiter *w) {
    *(w->previous ? &w->previous->next : &ahead->keys.items[w->key].waiting) = w->next;
    if (w->next) w->next->previous = w->previous;
    w->waits = false;
}

static void take_match(lookahead *ahead, waiter *w, const running_slice *source, rank match) {
    w->source = source;
    w->match = match;
    stop_waiting(ahead, w);
}

/* Where left rows are out of order, one may wait past the first right row of a later slice. It is joined anew there. */
typedef struct stragglers {
    LIST(waiter *) waiters;
    LIST(record) rows;
} stragglers;

static status join_stragglers(ctx *cx, lookahead *ahead, const running_slice *s, const stragglers *late) {
    slice again = s->rows;
    slice_result found;
    again.left = (piece_list){0};
    for (size_t start = 0; start < late->rows.count; start += MAX_BATCH_ROWS) {
        piece rows = {.count = size_min(MAX_BATCH_ROWS, late->rows.count - start), .records = late->rows.items + start};
        TRY(PUSH(&cx->scratch, &again.left, rows));
    }
    TRY(slice_join(cx, &again, &found));
    for (size_t i = 0; i < found.open.count; i++)
        found.matches[found.open.items[i].position] = 0;
    for (size_t i = 0; i < late->waiters.count; i++)
        if (found.matches[i]) take_match(ahead, late->waiters.items[i], s, found.matches[i]);
    return OK;
}

static status offer_first_rows(ctx *cx, lookahead *ahead, const running_slice *s) {
    arena_mark mark = arena_save(&cx->scratch);
    stragglers late = {0};
    for (uint32_t key = FIRST_KEY; key < s->rows.key_count; key++) {
        contender first = s->found.edges[key].after;
        for (waiter *w = first.tag ? ahead->keys.items[global_key(s, key)].waiting : NULL; w; w = w->next) {
            if (first.time <= w->row->time) {
                TRY(PUSH(&cx->scratch, &late.waiters, w));
                TRY(PUSH(&cx->scratch, &late.rows, (record){w->row->time, key}));
            } else if (after_wins(s->rows.nearest->is_real, w->row->time, (neighbours){w->row->found.before, first})) {
                take_match(ahead, w, s, (rank)first.tag);
            } else {
                stop_waiting(ahead, w);
            }
        }
    }
    if (late.rows.count) TRY(join_stragglers(cx, ahead, s, &late));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

/* By now an open row's match is the row before it, if any slice had one. */
static status settle_open_rows(ctx *cx, lookahead *ahead, held_slice *held) {
    const running_slice *s = &held->running;
    TRY(ALLOCATE(&cx->scratch, held->waiters.items, s->found.open.count));
    for (size_t i = 0; i < s->found.open.count; i++) {
        open_row *row = &s->found.open.items[i];
        rank *match = &s->found.matches[row->position];
        key_state *key = &ahead->keys.items[global_key(s, row->key)];
        if (!row->found.before.tag) row->found.before = (contender){key->last_time, *match};
        *match = nearer_of(s->rows.nearest->is_real, row->time, row->found);
        if (row->found.after.tag || is_past_hope(s->rows.nearest, row->found.before, row->time, s->rows.horizon))
            continue;
        waiter *w = &held->waiters.items[held->waiters.count++];
        *w = (waiter){.next = key->waiting, .row = row, .key = global_key(s, row->key), .waits = true};
        if (w->next) w->next->previous = w;
        key->waiting = w;
    }
    for (uint32_t key = FIRST_KEY; key < s->rows.key_count; key++)
        if (s->found.latest[key]) ahead->keys.items[global_key(s, key)].last_time = s->found.edges[key].before.time;
    return OK;
}

static bool has_finished_waiting(lookahead *ahead, held_slice *held, const running_slice *latest) {
    bool is_last = latest->number + 1 == ahead->count;
    for (; held->done_waiting < held->waiters.count; held->done_waiting++) {
        waiter *w = &held->waiters.items[held->done_waiting];
        if (!w->waits) continue;
        if (!is_last && !is_past_hope(latest->rows.nearest, w->row->found.before, w->row->time, latest->rows.until))
            return false;
        stop_waiting(ahead, w);
    }
    return true;
}

static status match_slice(ctx *cx, sweep *op, held_slice *held) {
    lookahead *ahead = op->ahead;
    running_slice *s = &held->running;
    TRY(sweep_match(cx, op, s));
    while (ahead->keys.count < key_count(op->join))
        TRY(PUSH(ahead->key_memory, &ahead->keys, (key_state){0}));
    TRY(offer_first_rows(cx, ahead, s));
    return settle_open_rows(cx, ahead, held);
}

static void swap_arenas(arena *a, arena *b) {
    arena first = *a;
    *a = *b;
    *b = first;
}

/* What a slice puts in scratch memory, and the segments that it holds through that, must outlast this call. */
static status advance(ctx *cx, sweep *op, held_slice *held) {
    lookahead *ahead = op->ahead;
    swap_arenas(&cx->scratch, &held->memory);
    status outcome = match_slice(cx, op, held);
    swap_arenas(&cx->scratch, &held->memory);
    TRY(outcome);
    size_t complete = ahead->complete;
    while (complete <= held->running.number && has_finished_waiting(ahead, &ahead->slices[complete], &held->running))
        complete++;
    pthread_mutex_lock(&op->place.lock);
    ahead->complete = complete;
    sweep_pass_turn(op, &held->running);
    pthread_mutex_unlock(&op->place.lock);
    return OK;
}

/* Called, and returns, with the lock held. Slices go in order, since earlier ones have matches in later ones. */
static void free_spent(ctx *cx, sweep *op) {
    lookahead *ahead = op->ahead;
    while (ahead->freed < ahead->complete && ahead->slices[ahead->freed].is_spent) {
        arena *spent = &ahead->slices[ahead->freed++].memory;
        bool is_wanted = ahead->idle_count < cx->settings->threads;
        pthread_mutex_unlock(&op->place.lock);
        arena_rewind(spent, (arena_mark){0});
        if (!is_wanted) arena_free(spent);
        pthread_mutex_lock(&op->place.lock);
        if (is_wanted) swap_arenas(spent, &ahead->idle[ahead->idle_count++]);
    }
}

/* Called, and returns, with the lock held. */
static status await_complete(ctx *cx, sweep *op, size_t number) {
    lookahead *ahead = op->ahead;
    while (ahead->complete <= number) {
        if (ahead->begun == ahead->count) {
            TRY(meeting_wait(cx, &op->place));
            continue;
        }
        held_slice *next = &ahead->slices[ahead->begun++];
        if (ahead->idle_count) swap_arenas(&next->memory, &ahead->idle[--ahead->idle_count]);
        pthread_mutex_unlock(&op->place.lock);
        status outcome = advance(cx, op, next);
        pthread_mutex_lock(&op->place.lock);
        TRY(outcome);
        free_spent(cx, op);
    }
    return OK;
}

/* Adds to the slice's batches those of later slices that hold its matches. */
static status adopt_matches(ctx *cx, const held_slice *held, running_slice *s) {
    index_list starts = {0}; /* for each later slice, where its batches begin, plus one */
    s->right_batches.capacity = s->right_batches.count;
    for (size_t i = 0; i < held->waiters.count; i++) {
        const waiter *w = &held->waiters.items[i];
        if (!w->source) continue;
        size_t distance = w->source->number - s->number;
        while (starts.count <= distance)
            TRY(PUSH(&cx->scratch, &starts, 0));
        if (!starts.items[distance]) {
            starts.items[distance] = s->right_batches.count + 1;
            for (size_t added = 0; added < w->source->right_batches.count; added++)
                TRY(PUSH(&cx->scratch, &s->right_batches, w->source->right_batches.items[added]));
        }
        s->found.matches[w->row->position] = ref_make(starts.items[distance] - 1, 0) + w->match;
    }
    return OK;
}

static status read_complete_slice(ctx *cx, flow *self, size_t morsel, receiver *to) {
    sweep *op = (sweep *)self;
    held_slice *held = &op->ahead->slices[morsel];
    if (op->plan.slices.items[morsel].parts == 0) return OK;
    pthread_mutex_lock(&op->place.lock);
    status outcome = await_complete(cx, op, morsel);
    pthread_mutex_unlock(&op->place.lock);
    TRY(outcome);
    arena_mark mark = arena_save(&cx->scratch);
    running_slice s = held->running;
    TRY(adopt_matches(cx, held, &s));
    TRY(sweep_emit(cx, op, &s, to));
    arena_rewind(&cx->scratch, mark);
    pthread_mutex_lock(&op->place.lock);
    held->is_spent = true;
    free_spent(cx, op);
    pthread_mutex_unlock(&op->place.lock);
    return OK;
}

static void free_slices(void *object) {
    lookahead *ahead = object;
    for (size_t i = 0; i < ahead->count; i++)
        arena_free(&ahead->slices[i].memory);
}

status lookahead_attach(sweep *op) {
    execution *run = op->join->run;
    TRY(NEW(run->scope, op->ahead, 1));
    lookahead *ahead = op->ahead;
    ahead->count = op->plan.slices.count;
    TRY(arena_children(run->scope, 1, &ahead->key_memory));
    TRY(arena_children(run->scope, 2 * run->cx->settings->threads, &ahead->idle));
    TRY(ALLOCATE(run->scope, ahead->slices, ahead->count));
    for (size_t i = 0; i < ahead->count; i++)
        ahead->slices[i] = (held_slice){
            .running.number = i, .memory.budget = run->scope->budget, .is_spent = op->plan.slices.items[i].parts == 0};
    op->base.read = read_complete_slice;
    return arena_defer(run->scope, free_slices, ahead);
}
