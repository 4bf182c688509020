/* flatbuffer.h: as much of FlatBuffers as Arrow's metadata needs. */
#pragma once

#include "base/text.h"

/* A read outside the bytes gives zeros and sets `damaged`, so callers check once, after a run of reads. */
typedef struct flat_reader {
    str bytes;
    bool damaged;
} flat_reader;

/* A table or a vector. One that is absent has the position 0, and reads as empty. */
typedef struct flat_object {
    flat_reader *from;
    size_t position;
} flat_object;

flat_object flat_root(flat_reader *from);
int64_t flat_number(flat_object table, size_t slot, size_t width, int64_t otherwise);
flat_object flat_child(flat_object table, size_t slot);
str flat_items(flat_object vector, size_t item_size); /* the bytes of a string, or of a vector of structs */
size_t flat_table_count(flat_object vector);
flat_object flat_table_at(flat_object vector, size_t index);

/* Writing goes from the root down. A `link` is the position of an offset that is to point at the new object;
 * the root's is 0, and is the first thing written. */
#define FLAT_ABSENT INT64_MIN
enum { FLAT_ROOT = 0, FLAT_LINK = 0 /* the value of a slot that will hold a link */ };

/* Gives the table's position. Every slot takes eight bytes, so that no caller need know a number's width. */
size_t flat_put_table(text *out, size_t link, const int64_t *slots, size_t count);
void flat_put_items(text *out, size_t link, str bytes, size_t item_size);
size_t flat_put_links(text *out, size_t link, size_t count); /* gives the first; they are uint32_t */

static inline size_t flat_slot(size_t table, size_t slot) {
    return table + sizeof(int32_t) + slot * sizeof(int64_t);
}
