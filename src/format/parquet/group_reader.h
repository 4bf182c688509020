/* group_reader.h: some rows and columns of one row group, as batches. */
#pragma once

#include "format/parquet/page_index.h"

typedef struct group_request {
    const parquet_file *parquet;
    const row_group *group;
    row_range rows;
    field_list columns;
    const parquet_node *const *nodes; /* for each column; absent where the file lacks it */
    const bounds *const *limits;      /* likewise; absent where unknown */
    const sieve *condition;           /* optional */
    atomic_size_t *bytes_read;        /* optional */
} group_request;

/* What one thread at a time decodes with. It is kept from one row group to the next. */
typedef struct decoding_lane {
    arena *buffers, *passing; /* for the length of a row group, and of a column or a batch */
    codec_state *codecs;
} decoding_lane;

MUST_USE status lanes_create(arena *scope, size_t count, decoding_lane **out);

/* Given several lanes and enough columns, it decodes them in parallel. */
MUST_USE status read_row_group(ctx *cx, const group_request *request, const decoding_lane *lanes, size_t lane_count,
                               receiver *to);
