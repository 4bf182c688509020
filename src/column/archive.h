/* archive.h: turns state in memory into bytes, and back. One function describes both directions, so they cannot differ.
 * The bytes go into checkpoints: numbers are little-endian, and what is archived must not change within a version. */
#pragma once

#include "column/datum.h"

typedef struct archive {
    arena *loads_into; /* NULL while saving */
    text saved;
    str unread;
    status outcome; /* the first failure is remembered, and later calls load nothing */
} archive;

void archive_bytes(archive *a, void *place, size_t size);
#define ARCHIVE(a, place) archive_bytes(a, &(place), sizeof(place))

/* Archives the count alone. A list that is loaded gets zeroed items, each of which must take at least a byte. */
void archive_list(archive *a, void *items_address, size_t *count, size_t *capacity, size_t item_size);
#define ARCHIVE_LIST(a, list) archive_list(a, &(list).items, &(list).count, &(list).capacity, sizeof *(list).items)

/* The items too, for a list of plain bytes. */
#define ARCHIVE_PLAIN_LIST(a, list)                                                                                    \
    (ARCHIVE_LIST(a, list), archive_bytes(a, (list).items, (list).count * sizeof *(list).items))

/* Zeroed room for what is about to be loaded. NULL, with the failure remembered, if there is none. */
void *archive_room(archive *a, size_t count, size_t size);

void archive_str(archive *a, str *value);
void archive_datum(archive *a, type t, datum *value);
void archive_datums(archive *a, type t, datum_list *values);
