/* pages.h: one column chunk's pages, read, checked and expanded one at a time into buffers that are reused. */
#pragma once

#include "format/codec.h"
#include "format/parquet/footer.h"
#include "format/parquet/runs.h"

/* What the readers of one row group share. */
typedef struct group_source {
    const parquet_file *parquet;
    const row_group *group;
    const file *opened;
    codec_state *codecs;
    arena *scope;              /* lasts until the row group ends; not the scratch arena */
    atomic_size_t *bytes_read; /* optional */
} group_source;

typedef struct page_buffer {
    char *data;
    size_t capacity;
} page_buffer;

typedef struct page_reader {
    const group_source *source;
    const parquet_leaf *leaf;
    codec method;
    uint64_t next, end; /* offsets in the file */
    str window;         /* the bytes last read from the file, in `stored` */
    uint64_t window_offset;
    page_buffer stored, expanded, repacked[2];
} page_reader;

/* A data page is valid until the next is read; a dictionary page as long as the source's arena. */
typedef struct page {
    bool is_dictionary;
    size_t entry_count; /* of levels, which NULLs and empty lists have too */
    int64_t encoding;
    run_decoder repetitions, definitions;
    str values;
} page;

MUST_USE status pages_open(ctx *cx, const group_source *source, const parquet_leaf *leaf, page_reader *out);

/* Fails if there is none left. */
MUST_USE status pages_next(ctx *cx, page_reader *pages, page *out);

/* What the header alone says of the next page, which stays the next. */
typedef struct page_outline {
    bool is_dictionary, needs_dictionary;
    size_t entry_count; /* 0 unless it is a data page */
    uint64_t end;
} page_outline;

MUST_USE status pages_look_ahead(ctx *cx, page_reader *pages, page_outline *out);
