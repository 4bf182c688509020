/* feed.h: a stream of frames that a program pushes.
 * Method:  a log of parcels, which each reading source walks at its own pace. A parcel goes once all have passed it.
 *          While nothing reads, parcels stay for the first query that does.
 * Threads: any. A push needs no turn at the connection. */
#pragma once

#include "format/arrow/arrow.h"
#include "format/stream_origin.h"

typedef struct feed feed;

/* The feed and its table last until `scope` ends, which must be after its queries have. */
MUST_USE status feed_table_create(ctx *cx, arena *scope, str name, field_list fields, table **out);

/* A push that waits for room gives up once `*count` is no longer `seen`. */
typedef struct interruption {
    const atomic_size_t *count;
    size_t seen;
} interruption;

/* Reads and releases the stream, even on failure. Its arrays are not copied. */
MUST_USE status feed_push(feed *self, arrow_stream *frame, interruption watched, error *failure);

void feed_close(feed *self);
