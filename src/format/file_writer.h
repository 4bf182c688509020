/* file_writer.h: what a format provides so that write_file can feed it rows. */
#pragma once

#include "base/file.h"
#include "column/row_store.h"
#include "format/codec.h"
#include "format/table.h"

/* Consecutive rows that are encoded together: a row group, or a stretch of text. */
typedef struct file_part {
    batch_list batches; /* no vector is constant */
    size_t row_count;
} file_part;

MUST_USE status file_part_add(arena *scope, file_part *part, batch rows);

/* What one worker encodes with. */
typedef struct encoding_space {
    arena *scope; /* lasts until the piece has been appended */
    codec_state *codecs;
} encoding_space;

/* Embedded first in each format's own struct. */
typedef struct file_writer {
    size_t part_rows;       /* the least that a part should have */
    size_t pieces_per_part; /* encoded apart from each other */
    size_t part_weight;     /* optional: a part ends early once its strings and lists weigh this much */

    /* Optional. Sees the first rows before any is encoded, and may change the numbers above. */
    status (*begin)(ctx *cx, struct file_writer *self, batch_list first_rows);

    /* Called on many threads at once. */
    status (*encode)(ctx *cx, const struct file_writer *self, encoding_space space, const file_part *part, size_t piece,
                     void **out);

    /* Called for each part in order, on any one thread at a time, with what `encode` made of it. A writer without
     * pieces is called outside any task. Then comes `finish`, if there is one. */
    status (*append)(ctx *cx, struct file_writer *self, const file_part *part, void *const *pieces);
    status (*finish)(ctx *cx, struct file_writer *self);
} file_writer;

/* Checks the request's options and schema, and may write a heading. */
typedef status (*create_writer_fn)(ctx *cx, arena *scope, const file_request *request, new_file *target,
                                   file_writer **out);

/* Feeds it every row, in order. Holds a few parts for each thread, or at least a morsel. */
MUST_USE status file_writer_run(ctx *cx, arena *scope, file_writer *writer, flow *rows);

/* The same in steps, for rows that came from batch_keep. */
typedef struct file_feeder file_feeder;
MUST_USE status file_feeder_create(ctx *cx, arena *scope, file_writer *writer, file_feeder **out);
MUST_USE status file_feeder_write(ctx *cx, file_feeder *feeder, batch_list rows);
MUST_USE status file_feeder_finish(ctx *cx, file_feeder *feeder);

MUST_USE status fail_unwritable(ctx *cx, const file_request *request, field column, const char *format);
