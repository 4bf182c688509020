/* piece.h: the normal form that every as-of method works on.
 * Keys are small integers and times are int64_t. Direction and strictness are folded into the times, so the only
 * question left is: which right row of this key has the greatest time that is not above the left row's?
 * A forward join is its mirror image: times are complemented, and rows are walked last first. */
#pragma once

#include "column/row_store.h"

/* Rows that cannot match, because of a NULL or a filter, get a key that the other side never has. */
enum { DEAD_RIGHT_KEY, DEAD_LEFT_KEY, FIRST_KEY };

/* Names a right row: 0 is none, and among tied rows the greatest rank wins. */
typedef uint32_t rank;

/* A row that has been moved to a partition. A left row's tag is its position; a right row's is its rank. */
typedef struct record {
    int64_t time;
    uint32_t key, tag;
} record;

/* Up to MAX_BATCH_ROWS rows, as arrays or as records. */
typedef struct piece {
    size_t count;
    const int64_t *times;
    const uint32_t *keys;    /* absent when every row has FIRST_KEY */
    const uint32_t *key_map; /* when present, `keys` are dictionary indices into it */
    uint32_t map_size;
    uint32_t first_tag;     /* the rest follow consecutively */
    const int64_t *payload; /* if set: a column that matches will read, to prefetch while the cores are busy */
    const record *records;
    int64_t min, max;
    bool sorted;
} piece;

typedef LIST(piece) piece_list;

/* A piece spelt out. It points into the piece where it can, and into its own buffers otherwise. */
typedef struct piece_view {
    const int64_t *times;
    const uint32_t *keys, *tags;
    int64_t time_buffer[MAX_BATCH_ROWS];
    uint32_t key_buffer[MAX_BATCH_ROWS], tag_buffer[MAX_BATCH_ROWS];
} piece_view;

const uint32_t *piece_keys(ctx *cx, const piece *rows, uint32_t *buffer); /* not for records */
void piece_open(ctx *cx, const piece *rows, piece_view *view);
piece piece_part(const piece *whole, size_t start, size_t end); /* not for records, and not empty */
size_t pieces_row_count(piece_list pieces);

static inline uint32_t piece_key(const piece *rows, size_t row) { /* not for records */
    uint32_t key = rows->keys ? rows->keys[row] : FIRST_KEY;
    return rows->key_map ? rows->key_map[key] : key;
}

/* How many of the ascending `times` are at most `limit`. */
static inline size_t count_not_above(const int64_t *times, size_t count, int64_t limit) {
    size_t below = 0;
    while (count > 1) {
        size_t half = count / 2;
        below += times[below + half - 1] <= limit ? half : 0;
        count -= half;
    }
    return below + (count && times[below] <= limit);
}

static inline size_t count_below(const int64_t *times, size_t count, int64_t limit) {
    return limit == INT64_MIN ? 0 : count_not_above(times, count, limit - 1);
}
