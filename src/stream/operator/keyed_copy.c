/* keyed_copy.c: saves keyed state while the query goes on.
 * Invariant: a key that is not marked as passed is as it was when the copy began, and nothing moves until the end. */
#include "stream/operator/keyed_state.h"

enum { SAVED_BATCH_KEYS = 1024 };

typedef struct saved_key {
    const datum *values; /* the state's own, which never change */
    size_t end;          /* of its bytes */
} saved_key;

typedef struct keyed_copy {
    arena *scope;
    state_table_list *tables;
    size_t table;
    uint8_t *passed; /* for each id that there was */
    size_t id_count, next_id;

    /* The keys that are in no batch yet. */
    arena *pending;
    LIST(saved_key) keys;
    archive bytes;
} keyed_copy;

/* A saved key is a row of its values, and last the bytes of its deadlines and slots. */

static void archive_deadline(archive *a, deadlines *due, uint32_t id) {
    int64_t time = 0;
    uint8_t has_deadline = deadlines_find(due, id, &time);
    ARCHIVE(a, has_deadline);
    if (!has_deadline) return;
    ARCHIVE(a, time);
    if (a->loads_into && a->outcome == OK) a->outcome = deadlines_set(a->loads_into, due, id, time);
}

void keyed_archive(archive *a, keyed_state *state, uint32_t id) {
    for (size_t kind = 0; kind < DEADLINE_KINDS; kind++)
        archive_deadline(a, &state->due[kind], id);
    if (state->layout.archive) state->layout.archive(a, state, id);
}

status keyed_start_saving(keyed_state *state, arena *scope, state_table_list *out) {
    state_table saved = {0};
    for (size_t i = 0; i < state->layout.keys.count; i++)
        TRY(state_table_add_field(scope, &saved, state->layout.keys.items[i]->type));
    TRY(state_table_add_field(scope, &saved, type_of(TYPE_BINARY)));
    keyed_copy *copy;
    TRY(NEW(scope, copy, 1));
    *copy = (keyed_copy){scope, out, out->count, .id_count = state->capacity};
    TRY(NEW(scope, copy->passed, copy->id_count));
    TRY(arena_children(scope, 1, &copy->pending));
    copy->bytes.saved.scope = copy->pending;
    TRY(PUSH(scope, out, saved));
    state->copy = copy;
    return OK;
}

static str saved_bytes(const keyed_copy *copy, size_t index) {
    size_t start = index > 0 ? copy->keys.items[index - 1].end : 0;
    return (str){copy->bytes.saved.data + start, copy->keys.items[index].end - start};
}

static status build_batch(const keyed_copy *copy, field_list fields, batch *out) {
    size_t count = copy->keys.count, key_width = fields.count - 1;
    const saved_key *keys = copy->keys.items;
    datum *values;
    TRY(ALLOCATE(copy->pending, values, count));
    TRY(batch_new(copy->pending, fields.count, count, out));
    for (size_t column = 0; column < fields.count; column++) {
        for (size_t i = 0; i < count; i++)
            values[i] = column < key_width ? keys[i].values[column] : (datum){.bytes = saved_bytes(copy, i)};
        TRY(vector_from_datums(copy->pending, fields.items[column].type, values, count, &out->columns[column]));
    }
    return OK;
}

static status flush(keyed_copy *copy) {
    TRY(copy->bytes.outcome);
    if (copy->bytes.saved.failed) return ERR_OUT_OF_MEMORY;
    if (copy->keys.count == 0) return OK;
    state_table *saved = &copy->tables->items[copy->table];
    batch rows;
    TRY(build_batch(copy, saved->fields, &rows));
    TRY(batch_keep(&(keeper){copy->scope}, &rows, &rows));
    arena_rewind(copy->pending, (arena_mark){0});
    memset(&copy->keys, 0, sizeof copy->keys);
    copy->bytes.saved = (text){.scope = copy->pending};
    return PUSH(copy->scope, &saved->batches, rows);
}

void keyed_before_change(keyed_state *state, uint32_t id) {
    keyed_copy *copy = state->copy;
    if (!copy || id >= copy->id_count || copy->passed[id]) return;
    copy->passed[id] = 1;
    if (!state->keys[id] || copy->bytes.outcome != OK) return;
    keyed_archive(&copy->bytes, state, id);
    status outcome = PUSH(copy->pending, &copy->keys, (saved_key){state->keys[id], copy->bytes.saved.size});
    if (outcome == OK && copy->keys.count == SAVED_BATCH_KEYS) outcome = flush(copy);
    if (outcome != OK) copy->bytes.outcome = outcome;
}

status keyed_save_more(ctx *cx, keyed_state *state, size_t most_keys, bool *is_whole) {
    keyed_copy *copy = state->copy;
    *is_whole = true;
    if (!copy) return OK;
    for (size_t end = copy->next_id + size_min(most_keys, copy->id_count - copy->next_id); copy->next_id < end;) {
        keyed_before_change(state, (uint32_t)copy->next_id++);
        if (copy->next_id % SAVED_BATCH_KEYS == 0) TRY(check_interrupt(cx));
    }
    *is_whole = copy->next_id == copy->id_count;
    if (!*is_whole) return copy->bytes.outcome;
    state->copy = NULL;
    return flush(copy);
}
