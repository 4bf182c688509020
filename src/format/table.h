/* table.h: anything that can be scanned: files, memory, a registered frame. */
#pragma once

#include "column/flow.h"
#include "sql/ast.h"

/* What a scan tells EXPLAIN ANALYZE, if it keeps count. */
typedef struct scan_meter {
    atomic_size_t bytes_read;
    size_t file_bytes;
} scan_meter;

typedef struct scan_request {
    index_list fields; /* the flow's columns, in order; none when only the row count matters */
    scan_meter *meter; /* optional */
} scan_request;

typedef struct morsel_origin {
    size_t file; /* among the paths that the table was opened with */
    size_t first_row;
} morsel_origin;

/* Keys to follow from a VARIANT field, and the type that what they lead to will be cast to. */
typedef struct variant_path {
    size_t field;
    str_list keys;
    type target;
} variant_path;

/* Embedded first in each kind's own struct. */
typedef struct table {
    field_list fields;
    str description; /* for EXPLAIN */
    size_t row_estimate;

    /* May be called many times. A flow that offers bounds gets its morsels pruned by the operators above it. */
    status (*scan)(ctx *cx, arena *scope, const struct table *self, const scan_request *request, flow **out);

    /* Optional. Gives the table with two more fields, or NULL if nothing would be gained. Each value at the path is in
     * one of them: in the first, of the target type, if it is stored so; or else in the second, a VARIANT. */
    status (*split_variant)(ctx *cx, arena *scope, const struct table *self, variant_path path,
                            const struct table **out);

    /* A reader of files has this, for the flows that `scan` gives. */
    morsel_origin (*locate)(const flow *scan, size_t morsel);
    bool numbers_rows; /* it knows `first_row` */
    bool has_no_nulls;
    bool ends_with_metadata; /* the last field is `_metadata`, which * leaves out */

    const struct stream_origin *stream; /* if set, rows come from there as they arrive, and not from `scan` */
    struct table_cache *cache;          /* if set, operators may leave there what they build from these rows */
} table;

typedef struct file_request {
    str format;          /* empty to go by the files' names and contents */
    option_list options; /* `path` among them */
    field_list schema;   /* empty to use the files' own */
    bool detect;         /* work out what the options leave open, rather than take Spark's defaults */
    bool with_metadata;
    bool has_many_paths; /* every option named `path` counts, not just the last */
    span at;
} file_request;

bool is_file_format(str name);
MUST_USE status open_files(ctx *cx, arena *scope, const file_request *request, table **out);

/* Replaces the file at the option `path` with `rows`, whose columns the request's schema names. */
MUST_USE status write_file(ctx *cx, arena *scope, const file_request *request, flow *rows);
