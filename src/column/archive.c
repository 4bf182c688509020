#include "column/archive.h"

static bool is_loading(const archive *a) {
    return a->loads_into;
}

static bool has_left(archive *a, size_t size) {
    if (a->outcome == OK && size > a->unread.size) a->outcome = ERR_STREAMING_CHECKPOINT_DAMAGED;
    return a->outcome == OK;
}

void archive_bytes(archive *a, void *place, size_t size) {
    if (size == 0) return;
    if (!is_loading(a)) {
        text_append(&a->saved, (str){place, size});
    } else if (has_left(a, size)) {
        memcpy(place, a->unread.data, size);
        a->unread = str_slice(a->unread, size, a->unread.size);
    }
}

void *archive_room(archive *a, size_t count, size_t size) {
    void *room = a->outcome == OK ? arena_new(a->loads_into, count, size) : NULL;
    if (!room && a->outcome == OK) a->outcome = ERR_OUT_OF_MEMORY;
    return room;
}

/* When loading, gives room for `per_count` times that many items, or else a count of 0. */
static void *archive_count(archive *a, size_t *count, size_t per_count, size_t item_size) {
    uint32_t stored = (uint32_t)*count;
    if (stored != *count) a->outcome = ERR_LIMIT_EXCEEDED;
    ARCHIVE(a, stored);
    if (!is_loading(a)) return NULL;
    void *items = stored && has_left(a, stored) ? archive_room(a, stored * per_count, item_size) : NULL;
    *count = items ? stored : 0;
    return items;
}

void archive_list(archive *a, void *items_address, size_t *count, size_t *capacity, size_t item_size) {
    void *items = archive_count(a, count, 1, item_size);
    if (!is_loading(a)) return;
    memcpy(items_address, &items, sizeof items);
    *capacity = *count;
}

void archive_str(archive *a, str *value) {
    char *room = archive_count(a, &value->size, 1, 1);
    if (is_loading(a)) value->data = room;
    archive_bytes(a, (char *)value->data, value->size);
}

static void archive_items(archive *a, type t, datum *value) {
    size_t per_entry = t.id == TYPE_MAP ? 2 : 1;
    datum *room = archive_count(a, &value->count, per_entry, sizeof *room);
    if (is_loading(a)) value->items = room;
    if (t.id == TYPE_STRUCT && value->count != t.field_count && a->outcome == OK)
        a->outcome = ERR_STREAMING_CHECKPOINT_DAMAGED;
    for (size_t i = 0; i < value->count * per_entry && a->outcome == OK; i++)
        archive_datum(a, type_child(t, t.id == TYPE_STRUCT ? i : i / value->count), &value->items[i]);
}

void archive_datum(archive *a, type t, datum *value) {
    uint8_t is_null = value->is_null;
    ARCHIVE(a, is_null);
    if (is_loading(a)) value->is_null = is_null;
    if (is_null) return;
    if (type_is_nested(t))
        archive_items(a, t, value);
    else if (type_storage(t) == STORE_BYTES)
        archive_str(a, &value->bytes);
    else if (t.id == TYPE_DECIMAL)
        ARCHIVE(a, value->decimal);
    else if (t.id == TYPE_INTERVAL)
        ARCHIVE(a, value->interval);
    else
        ARCHIVE(a, value->integer);
}

void archive_datums(archive *a, type t, datum_list *values) {
    ARCHIVE_LIST(a, *values);
    for (size_t i = 0; i < values->count && a->outcome == OK; i++)
        archive_datum(a, t, &values->items[i]);
}
