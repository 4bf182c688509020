/* blocks.h: a parallel scan of files of text, for any format that can say where its records end. */
#pragma once

#include "format/table.h"
#include "format/text/stream.h"

typedef struct text_file {
    str path;
    file_identity identity;  /* when its start was looked at */
    uint64_t expected_bytes; /* of text; a guess if the file is compressed */
    bool is_compressed;
    size_t row_estimate;
    size_t data_start; /* the bytes of text before the first record of data */
} text_file;

/* Whole records. The bytes may be read ARENA_READ_SLACK past their end. */
typedef struct text_block {
    const text_file *file;
    str text;
    uint64_t offset; /* in the file's text */
    bool is_last;
    size_t first_line; /* from 1, for text that is in no file; otherwise 0 */
} text_block;

/* Embedded first in each format's own struct. */
typedef struct block_plan {
    LIST(const text_file *) files;
    str encoding;
    size_t block_bytes;
    bool split_compressed;     /* into many morsels; otherwise each such file is one */
    bool needs_last_line_feed; /* a file that lacks it is given one */
    const char *long_record_hint;

    /* How much of a stretch that starts with a record may be cut off as a block; 0 to have more read first. */
    size_t (*records_end)(const ctx *cx, const struct block_plan *self, text_block stretch);

    /* Called on many threads at once, and never with an empty block. */
    status (*read)(ctx *cx, const struct block_plan *self, text_block block, receiver *to);
} block_plan;

/* Sets the sizes that suit a query's scan of the plan's files. */
void block_plan_choose_sizes(const ctx *cx, block_plan *plan);

MUST_USE status block_scan_create(arena *scope, const block_plan *plan, flow **out); /* borrows the plan */
morsel_origin block_scan_locate(const flow *self, size_t morsel);
size_t block_scan_morsels_within(const flow *self, uint64_t bytes); /* how many it takes to cover that much text */

/* NULL for a flow of any other kind. */
const block_plan *block_scan_plan(const flow *self);

/* Where a byte of the block is, for messages. */
MUST_USE status block_position(ctx *cx, text_block block, str encoding, const char *byte, text_position *out);

/* Under DROPMALFORMED, a reader calls this with each record that it leaves out. */
static inline status block_drop_record(ctx *cx, text_block block, str record) {
    return cx->runtime->drop_record ? cx->runtime->drop_record(cx, block.file->path, record) : OK;
}

/* What was seen of the start of a file's text. */
typedef struct text_sample {
    size_t head_bytes;
    bool is_whole;
    size_t records, record_bytes;
} text_sample;

/* Sets all but `path` and `data_start`. */
void text_file_describe(const text_stream *stream, text_sample seen, text_file *out);

static inline size_t byte_order_mark_size(str start) {
    return start.size >= 3 && memcmp(start.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
