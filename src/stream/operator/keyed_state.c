#include "stream/operator/keyed_state.h"

enum {
    SLACK_PER_BATCH_ROW = 2048, /* garbage below this many bytes for each row of a batch is not worth a copy */
    TELLING_KEYS = 1024,        /* the bytes of fewer are mostly overhead, and say little of what more keys will take */
    BATCHES_PER_TASK = 16,
};

static size_t key_width(const keyed_state *state) {
    return state->layout.keys.count;
}

static type key_type(const keyed_state *state, size_t index) {
    return state->layout.keys.items[index]->type;
}

static size_t held_bytes(const keyed_state *state) {
    size_t total = state->numbers ? key_table_bytes(state->numbers) : 0;
    for (size_t i = 0; i < state->arena_count; i++)
        total += arena_bytes(&state->arenas[i]);
    return total;
}

static status start_afresh(ctx *cx, keyed_state *state) {
    for (size_t i = 0; i < state->arena_count; i++)
        arena_free(&state->arenas[i]);
    *state = (keyed_state){state->layout, state->owner,       {state->key_columns[0], state->key_columns[1]},
                           state->arenas, state->arena_count, .visit = 1};
    arena *home = state->arenas;
    type *types;
    TRY(NEW(home, state->slots, state->layout.slot_sizes.count));
    TRY(ALLOCATE(home, types, key_width(state)));
    for (size_t i = 0; i < key_width(state); i++)
        types[i] = key_type(state, i);
    return key_table_create(cx, home, types, key_width(state), KEYS_SHARED, &state->numbers);
}

status keyed_attach(const operator_request *in, stream_operator *op, keyed_layout layout) {
    TRY(NEW(in->scope, op->keyed, 1));
    keyed_state *state = op->keyed;
    *state = (keyed_state){.layout = layout, .owner = op, .arena_count = in->cx->settings->threads};
    TRY(operator_add_operands(in->scope, op->inputs, layout.keys, state->key_columns));
    TRY(arena_children(in->scope, state->arena_count, &state->arenas));
    return start_afresh(in->cx, state);
}

static status widen(keyed_state *state, void *array_address, size_t item_size, size_t capacity) {
    void *narrow, *wide = arena_new(state->arenas, capacity, item_size);
    TRY(allocated(wide));
    memcpy(&narrow, array_address, sizeof narrow);
    if (state->capacity) memcpy(wide, narrow, state->capacity * item_size);
    memcpy(array_address, &wide, sizeof wide);
    return OK;
}

static status make_room(keyed_state *state) {
    size_t needed = key_table_count(state->numbers);
    if (needed <= state->capacity) return OK;
    size_t capacity = size_max(needed, 2 * state->capacity);
    for (size_t i = 0; i < state->layout.slot_sizes.count; i++)
        TRY(widen(state, &state->slots[i], state->layout.slot_sizes.items[i], capacity));
    TRY(widen(state, &state->keys, sizeof(datum *), capacity));
    TRY(widen(state, &state->visits, sizeof *state->visits, capacity));
    TRY(widen(state, &state->places, sizeof *state->places, capacity));
    state->capacity = capacity;
    return OK;
}

static status pick_keys(arena *scope, const keyed_rows *rows, size_t batch_index, vector **out) {
    TRY(ALLOCATE(scope, *out, rows->key_columns.count));
    for (size_t i = 0; i < rows->key_columns.count; i++)
        (*out)[i] = rows->batches.items[batch_index].rows.columns[rows->key_columns.items[i]];
    return OK;
}

typedef struct numbering {
    keyed_state *state;
    const keyed_rows *rows;
    size_t per_task;
} numbering;

static status number_batches(ctx *cx, void *job, size_t task) {
    const numbering *all = job;
    const keyed_rows *rows = all->rows;
    size_t first = task * all->per_task;
    for (size_t i = first; i < size_min(first + all->per_task, rows->batches.count); i++) {
        vector *keys;
        TRY(pick_keys(&cx->scratch, rows, i, &keys));
        TRY(key_table_add(cx, all->state->numbers, keys, rows->batches.items[i].rows.count, rows->ids[i]));
    }
    return OK;
}

bool is_worth_threads(const ctx *cx, timed_batch_list batches) {
    return timed_row_count(batches) >= cx->settings->morsel_rows / 2;
}

status keyed_number(const operator_step *in, keyed_state *state, size_t input, timed_batch_list batches,
                    keyed_rows *out) {
    uint32_t *next;
    *out = (keyed_rows){batches, state->key_columns[input]};
    TRY(ALLOCATE(in->scope, out->ids, batches.count));
    TRY(ALLOCATE(in->scope, next, timed_row_count(batches)));
    for (size_t i = 0; i < batches.count; next += batches.items[i++].rows.count)
        out->ids[i] = next;
    numbering all = {state, out, is_worth_threads(in->cx, batches) ? BATCHES_PER_TASK : batches.count + 1};
    TRY(parallel_for(in->cx, divide_up(batches.count, all.per_task), number_batches, &all));
    for (size_t i = 0; state->copy && i < batches.count; i++)
        for (size_t row = 0; row < batches.items[i].rows.count; row++)
            keyed_before_change(state, out->ids[i][row]);
    return make_room(state);
}

static status copy_key(ctx *cx, keyed_state *state, const vector *keys, size_t row, uint32_t id) {
    datum *values;
    TRY(ALLOCATE(keyed_arena(cx, state), values, key_width(state)));
    for (size_t i = 0; i < key_width(state); i++) {
        TRY(vector_get(&cx->scratch, &keys[i], row, &values[i]));
        TRY(datum_copy(keyed_arena(cx, state), keys[i].type, &values[i], &values[i]));
        if (type_is_floating(keys[i].type)) values[i].real += 0.0; /* the key of 0.0 and -0.0 shows as 0.0 */
    }
    state->keys[id] = values;
    state->live_count++;
    return OK;
}

status keyed_admit(ctx *cx, keyed_state *state, const keyed_rows *rows, size_t batch_index, size_t row) {
    uint32_t id = rows->ids[batch_index][row];
    if (state->keys[id]) return OK;
    arena_mark mark = arena_save(&cx->scratch);
    vector *keys;
    TRY(pick_keys(&cx->scratch, rows, batch_index, &keys));
    TRY(copy_key(cx, state, keys, row, id));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

static status list_as_met(arena *scope, keyed_state *state, uint32_t id, id_list *met) {
    state->places[id] = (uint32_t)met->count;
    return PUSH(scope, met, id);
}

status keyed_meet_id(arena *scope, keyed_state *state, uint32_t id, id_list *met) {
    if (state->visits[id] == state->visit) return OK;
    state->visits[id] = state->visit;
    return list_as_met(scope, state, id, met);
}

/* Whether a row is its key's first is too hard to predict for a branch. */
static size_t find_first_visits(keyed_state *state, const uint32_t *ids, size_t count, uint32_t *rows) {
    uint32_t *visits = state->visits, visit = state->visit;
    size_t found = 0;
    for (uint32_t row = 0; row < count; row++) {
        rows[found] = row;
        found += visits[ids[row]] != visit;
        visits[ids[row]] = visit;
    }
    return found;
}

status keyed_meet(const operator_step *in, keyed_state *state, const keyed_rows *rows, id_list *met) {
    uint32_t firsts[MAX_BATCH_ROWS];
    for (size_t i = 0; i < rows->batches.count; i++) {
        size_t count = find_first_visits(state, rows->ids[i], rows->batches.items[i].rows.count, firsts);
        for (size_t j = 0; j < count; j++) {
            uint32_t id = rows->ids[i][firsts[j]];
            if (!state->keys[id]) TRY(keyed_admit(in->cx, state, rows, i, firsts[j]));
            TRY(list_as_met(in->scope, state, id, met));
        }
        TRY(check_interrupt(in->cx));
    }
    return OK;
}

void keyed_remove(keyed_state *state, uint32_t id) {
    for (size_t i = 0; i < state->layout.slot_sizes.count; i++)
        memset(keyed_slot(state, i, id), 0, state->layout.slot_sizes.items[i]);
    for (size_t kind = 0; kind < DEADLINE_KINDS; kind++)
        deadlines_clear(&state->due[kind], id);
    state->live_count -= state->keys[id] != NULL;
    state->keys[id] = NULL;
    state->visits[id] = 0;
}

status keyed_set_deadline(ctx *cx, keyed_state *state, size_t kind, uint32_t id, int64_t time) {
    return deadlines_set(keyed_arena(cx, state), &state->due[kind], id, time);
}

bool keyed_take_due(keyed_state *state, size_t kind, int64_t limit, uint32_t *id) {
    deadlines *due = &state->due[kind];
    if (due->heap.count && deadlines_earliest(due) <= limit) keyed_before_change(state, due->heap.items[0].id);
    return deadlines_take_due(due, limit, id);
}

status keyed_keys(arena *scope, const keyed_state *state, const uint32_t *ids, size_t count, batch *out) {
    datum *values;
    TRY(ALLOCATE(scope, values, count));
    TRY(batch_new(scope, key_width(state), count, out));
    for (size_t column = 0; column < out->width; column++) {
        for (size_t i = 0; i < count; i++)
            values[i] = state->keys[ids[i]][column];
        TRY(vector_from_datums(scope, key_type(state, column), values, count, &out->columns[column]));
    }
    return OK;
}

static status restore_keys(ctx *cx, keyed_state *state, const batch *rows) {
    uint32_t *ids;
    TRY(ALLOCATE(&cx->scratch, ids, rows->count));
    TRY(key_table_add(cx, state->numbers, rows->columns, rows->count, ids));
    TRY(make_room(state));
    for (size_t row = 0; row < rows->count; row++) {
        archive a = {.loads_into = keyed_arena(cx, state), .unread = vector_str(&rows->columns[rows->width - 1], row)};
        if (state->keys[ids[row]]) return fail_damaged_state(cx);
        TRY(copy_key(cx, state, rows->columns, row, ids[row]));
        keyed_archive(&a, state, ids[row]);
        TRY(archive_finish_loading(cx, &a));
    }
    return check_interrupt(cx);
}

status keyed_restore(ctx *cx, keyed_state *state, const state_table *saved) {
    TRY(start_afresh(cx, state));
    for (size_t i = 0; i < saved->batches.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(restore_keys(cx, state, &saved->batches.items[i]));
        arena_rewind(&cx->scratch, mark);
    }
    state->tidy_bytes = held_bytes(state);
    state->tidy_keys = state->live_count;
    return OK;
}

void keyed_start_visit(keyed_state *state) {
    if (++state->visit > 0) return;
    state->visit = 1;
    if (state->capacity) memset(state->visits, 0, state->capacity * sizeof *state->visits);
}

static size_t estimate_live_bytes(const keyed_state *state) {
    if (state->live_count < state->tidy_keys) return state->tidy_bytes / state->tidy_keys * state->live_count;
    size_t bytes_per_key = state->tidy_bytes / size_max(state->tidy_keys, TELLING_KEYS);
    return state->tidy_bytes + bytes_per_key * (state->live_count - state->tidy_keys);
}

status keyed_tidy(ctx *cx, keyed_state *state) {
    size_t slack = SLACK_PER_BATCH_ROW * cx->settings->batch_rows;
    bool is_wasteful = held_bytes(state) > 3 * estimate_live_bytes(state) + slack;
    keyed_start_visit(state);
    if (!is_wasteful || state->copy) return OK;
    arena copy = {.budget = state->arenas->budget};
    state_table_list saved = {0};
    bool is_whole;
    status outcome = keyed_start_saving(state, &copy, &saved);
    if (outcome == OK) outcome = keyed_save_more(cx, state, SIZE_MAX, &is_whole);
    if (outcome == OK) outcome = keyed_restore(cx, state, saved.items);
    arena_free(&copy);
    return outcome;
}

void keyed_report(const keyed_state *state, operator_report *out) {
    out->state_rows += state->live_count;
    out->state_bytes += held_bytes(state);
}

typedef struct spread {
    share_fn work;
    void *job;
    size_t count;
} spread;

static status run_share(ctx *cx, void *job, size_t task) {
    const spread *all = job;
    return all->work(cx, all->job, (share){task, all->count});
}

status spread_over_keys(ctx *cx, timed_batch_list batches, share_fn work, void *job) {
    size_t count = is_worth_threads(cx, batches) ? (size_t)1 << (bit_width(cx->settings->threads) - 1) : 1;
    return parallel_for(cx, count, run_share, &(spread){work, job, count});
}
