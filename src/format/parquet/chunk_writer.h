/* chunk_writer.h: encodes one leaf of one row group, in memory. */
#pragma once

#include "format/parquet/layout.h"

typedef struct written_chunk {
    str_list blocks; /* its bytes */
    int64_t encoding;
    chunk_metadata metadata; /* the counts, the sizes and the statistics; data_offset is from the chunk's start */
    offset_index offsets;    /* from the first data page */
    column_index limits;     /* without pages if some page has no limits */
} written_chunk;

MUST_USE status chunk_write(ctx *cx, encoding_space space, codec method, const written_leaf *leaf,
                            const file_part *part, written_chunk *out);
