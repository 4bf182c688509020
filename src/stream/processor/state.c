/* state.c: a processor's reads and writes of its values, lists, maps and timers. */
#include "stream/processor/processor.h"

#include <endian.h>

enum { NUMBER_BYTES = sizeof(uint16_t), ORDERED_BYTES = NUMBER_BYTES + sizeof(int64_t) };

/* A state's number and an integer, as bytes that sort as they do. */
typedef struct ordered_key {
    char bytes[ORDERED_BYTES];
} ordered_key;

static ordered_key make_key(uint16_t number, int64_t integer) {
    ordered_key key;
    uint16_t first = htobe16(number);
    uint64_t rest = htobe64((uint64_t)integer ^ (uint64_t)INT64_MIN);
    memcpy(key.bytes, &first, sizeof first);
    memcpy(key.bytes + NUMBER_BYTES, &rest, sizeof rest);
    return key;
}

static str whole_key(const ordered_key *key) {
    return (str){key->bytes, ORDERED_BYTES};
}

static str state_prefix(const ordered_key *key) {
    return (str){key->bytes, NUMBER_BYTES};
}

static int64_t integer_in(const entry *one) {
    uint64_t stored = 0;
    if (one->key_size >= ORDERED_BYTES) memcpy(&stored, one->bytes + NUMBER_BYTES, sizeof stored);
    return (int64_t)(be64toh(stored) ^ (uint64_t)INT64_MIN);
}

bool next_time(entry *root, uint16_t number, const entry **place, int64_t *time) {
    ordered_key start = make_key(number, 0);
    str prefix = state_prefix(&start);
    *place = *place ? entries_next(root, prefix, entry_key(*place)) : entries_first(root, prefix);
    if (*place) *time = integer_in(*place);
    return *place;
}

static void discard(processor_instance *self, const entry *one) {
    self->freed_bytes += entry_bytes(one);
    entries_remove(self->entries, entry_key(one));
}

/* In scratch memory: the key under which the index of expiries has an entry. */
static status index_key(processor_instance *self, const entry *one, str *out) {
    ordered_key start = make_key(EXPIRIES, one->expiry);
    text key = {.scope = &self->cx->scratch};
    text_append(&key, whole_key(&start));
    text_append(&key, entry_key(one));
    return text_finish(&key, out);
}

static void discard_expiry(processor_instance *self, const entry *one) {
    if (one->expiry == 0) return;
    arena_mark mark = arena_save(&self->cx->scratch);
    str key;
    const entry *indexed = instance_note(self, index_key(self, one, &key)) ? entries_find(*self->entries, key) : NULL;
    if (indexed) discard(self, indexed);
    arena_rewind(&self->cx->scratch, mark);
}

void clear_state(processor_instance *self, uint16_t number) {
    ordered_key start = make_key(number, 0);
    for (const entry *one; (one = entries_first(*self->entries, state_prefix(&start)));) {
        discard_expiry(self, one);
        discard(self, one);
    }
}

void remove_expired(processor_instance *self) {
    int64_t expiry;
    for (const entry *indexed = NULL; next_time(*self->entries, EXPIRIES, &indexed, &expiry) && expiry <= self->op->now;
         indexed = NULL) {
        str key = str_slice(entry_key(indexed), size_min(ORDERED_BYTES, indexed->key_size), indexed->key_size);
        const entry *one = entries_find(*self->entries, key);
        discard(self, indexed);
        if (one) discard(self, one);
    }
}

static status put_entry(processor_instance *self, str key, str value, entry **out) {
    return entries_put(keyed_arena(self->cx, self->op->base.keyed), self->entries, key, value, out);
}

static status import_state_row(const declared_state *state, type t, const hitherto_value *given, datum *out) {
    ctx *cx = state->owner->cx;
    return import_row(cx, &cx->scratch, (field){state->record.name, t}, given, out);
}

static status check_key(const declared_state *state, const hitherto_value *key, bool is_needed) {
    bool is_map = state->record.kind == HITHERTO_MAP_STATE;
    if (key ? is_map : !(is_map && is_needed)) return OK;
    return fail(state->owner->cx, ERR_INVALID_ARGUMENT, NOWHERE, "The state `%.*s` %s.", STR_ARGS(state->record.name),
                is_map ? "is a map, and needs a key" : "is not a map, and takes no key");
}

/* The start of the keys of a state's entries, and for a map with `key` given, the whole of one. */
static status locate(const declared_state *state, const hitherto_value *key, datum *imported, str *out) {
    ordered_key start = make_key(state->number, 0);
    text written = {.scope = &state->owner->cx->scratch};
    text_append(&written, state_prefix(&start));
    if (key) {
        TRY(import_state_row(state, state->key, key, imported));
        datum_write_key(&written, state->key, imported);
    }
    return text_finish(&written, out);
}

static status find_first(const declared_state *state, const hitherto_value *key, bool needs_key, entry **out) {
    ctx *cx = state->owner->cx;
    arena_mark mark = arena_save(&cx->scratch);
    datum imported;
    str prefix;
    TRY(check_key(state, key, needs_key));
    TRY(locate(state, key, &imported, &prefix));
    *out = entries_first(*state->owner->entries, prefix);
    arena_rewind(&cx->scratch, mark);
    return OK;
}

/* A map's entry holds the user's key before its value. `out` has room for both. */
static status read_entry(const declared_state *state, const entry *one, hitherto_value *out) {
    archive a = {.loads_into = state->read, .unread = entry_value(one)};
    bool has_key = state->record.kind == HITHERTO_MAP_STATE;
    datum key = {0}, value = {0};
    if (has_key) archive_datum(&a, state->key, &key);
    archive_datum(&a, state->value, &value);
    TRY(archive_finish_loading(state->owner->cx, &a));
    if (has_key) TRY(export_value(state->read, state->key, &key, out++));
    return export_value(state->read, state->value, &value, out);
}

static status read_value(const declared_state *state, const hitherto_value *key, const hitherto_value **out) {
    entry *found;
    hitherto_value *parts;
    TRY(find_first(state, key, true, &found));
    if (!found) return OK;
    arena_rewind(state->read, (arena_mark){0});
    TRY(ALLOCATE(state->read, parts, 2));
    *out = &parts[key != NULL];
    return read_entry(state, found, parts);
}

typedef LIST(hitherto_value) value_list;

static status finish_items(arena *scope, value_list items, const hitherto_value **out) {
    hitherto_value *all;
    TRY(ALLOCATE(scope, all, 1));
    *all = (hitherto_value){HITHERTO_ITEMS, .items = items.items, .size = items.count};
    *out = all;
    return OK;
}

static status read_items(const declared_state *state, const hitherto_value **out) {
    ordered_key start = make_key(state->number, 0);
    str prefix = state_prefix(&start);
    entry *root = *state->owner->entries;
    value_list items = {0};
    arena_rewind(state->read, (arena_mark){0});
    for (const entry *one = entries_first(root, prefix); one; one = entries_next(root, prefix, entry_key(one))) {
        hitherto_value parts[2];
        TRY(read_entry(state, one, parts));
        TRY(PUSH(state->read, &items, parts[0]));
        if (state->record.kind == HITHERTO_MAP_STATE) TRY(PUSH(state->read, &items, parts[1]));
    }
    return finish_items(state->read, items, out);
}

static status renew_expiry(const declared_state *state, entry *one) {
    processor_instance *self = state->owner;
    one->expiry = state->ttl ? saturating_add(self->op->now, state->ttl) : 0;
    if (one->expiry == 0) return OK;
    str key;
    TRY(index_key(self, one, &key));
    return put_entry(self, key, (str){0}, &one);
}

static status write_value(const declared_state *state, const hitherto_value *key, const hitherto_value *value) {
    processor_instance *self = state->owner;
    arena_mark mark = arena_save(&self->cx->scratch);
    datum imported_key, imported;
    str place, bytes;
    TRY(check_key(state, key, true));
    TRY(locate(state, key, &imported_key, &place));
    TRY(import_state_row(state, state->value, value, &imported));
    archive a = {.saved.scope = &self->cx->scratch};
    if (key) archive_datum(&a, state->key, &imported_key);
    archive_datum(&a, state->value, &imported);
    TRY(a.outcome);
    TRY(text_finish(&a.saved, &bytes));
    ordered_key appended;
    if (state->record.kind == HITHERTO_LIST_STATE) {
        const entry *last = entries_last(*self->entries, place);
        appended = make_key(state->number, last ? integer_in(last) + 1 : 0);
        place = whole_key(&appended);
    }
    entry *one = entries_find(*self->entries, place);
    if (one) discard_expiry(self, one);
    TRY(put_entry(self, place, bytes, &one));
    TRY(renew_expiry(state, one));
    arena_rewind(&self->cx->scratch, mark);
    return OK;
}

static bool may_use(const declared_state *state) {
    return state && instance_allows(state->owner, PHASE_HANDLING, "use a state");
}

bool hitherto_state_has(hitherto_state *shown, const hitherto_value *key) {
    const declared_state *state = (declared_state *)shown;
    entry *found;
    return may_use(state) && instance_note(state->owner, find_first(state, key, false, &found)) && found;
}

const hitherto_value *hitherto_state_get(hitherto_state *shown, const hitherto_value *key) {
    const declared_state *state = (declared_state *)shown;
    const hitherto_value *value = NULL;
    return may_use(state) && instance_note(state->owner, read_value(state, key, &value)) ? value : NULL;
}

const hitherto_value *hitherto_state_items(hitherto_state *shown) {
    const declared_state *state = (declared_state *)shown;
    const hitherto_value *items = NULL;
    return may_use(state) && instance_note(state->owner, read_items(state, &items)) ? items : NULL;
}

bool hitherto_state_put(hitherto_state *shown, const hitherto_value *key, const hitherto_value *value) {
    const declared_state *state = (declared_state *)shown;
    return may_use(state) && instance_note(state->owner, write_value(state, key, value));
}

bool hitherto_state_remove(hitherto_state *shown, const hitherto_value *key) {
    const declared_state *state = (declared_state *)shown;
    entry *found;
    if (!may_use(state) || !instance_note(state->owner, find_first(state, key, false, &found))) return false;
    if (!key) {
        clear_state(state->owner, state->number);
    } else if (found) {
        discard_expiry(state->owner, found);
        discard(state->owner, found);
    }
    return state->owner->outcome == OK;
}

static bool may_use_timers(processor_instance *self) {
    if (!instance_allows(self, PHASE_HANDLING, "use timers")) return false;
    if (self->op->defined->time_mode != HITHERTO_NO_TIME) return true;
    return instance_note(self, fail(self->cx, ERR_STATEFUL_PROCESSOR_CANNOT_PERFORM_OPERATION_WITH_INVALID_TIME_MODE,
                                    NOWHERE, "Timers need the time mode EventTime or ProcessingTime."));
}

bool has_timer(const processor_instance *self, int64_t expiry) {
    ordered_key key = make_key(TIMERS, expiry);
    return entries_find(*self->entries, whole_key(&key));
}

void remove_timer(processor_instance *self, int64_t expiry) {
    ordered_key key = make_key(TIMERS, expiry);
    const entry *timer = entries_find(*self->entries, whole_key(&key));
    if (timer) discard(self, timer);
}

bool hitherto_register_timer(hitherto_handle *handle, int64_t expiry) {
    processor_instance *self = (processor_instance *)handle;
    ordered_key key = make_key(TIMERS, expiry);
    entry *timer;
    return may_use_timers(self) && instance_note(self, put_entry(self, whole_key(&key), (str){0}, &timer));
}

bool hitherto_delete_timer(hitherto_handle *handle, int64_t expiry) {
    processor_instance *self = (processor_instance *)handle;
    if (!may_use_timers(self)) return false;
    remove_timer(self, expiry);
    return true;
}

static status read_timers(processor_instance *self, const hitherto_value **out) {
    value_list times = {0};
    int64_t time;
    arena_rewind(self->timers_read, (arena_mark){0});
    for (const entry *timer = NULL; next_time(*self->entries, TIMERS, &timer, &time);)
        TRY(PUSH(self->timers_read, &times, (hitherto_value){HITHERTO_INTEGER, .integer = time}));
    return finish_items(self->timers_read, times, out);
}

const hitherto_value *hitherto_list_timers(hitherto_handle *handle) {
    processor_instance *self = (processor_instance *)handle;
    const hitherto_value *times = NULL;
    return may_use_timers(self) && instance_note(self, read_timers(self, &times)) ? times : NULL;
}
