/* csv_table.h: what the parts of the CSV reader share.
 * Opening looks at the top of each file (layout.c), names the columns (open.c) and types them (infer.c).
 * A scan cuts the text into blocks of whole records (scan.c), splits those into cells (rows.c), and converts the
 * cells of the wanted columns (convert.c). */
#pragma once

#include "format/text/blocks.h"
#include "function/csv/cell.h"

typedef struct csv_file {
    text_file base;
    csv_dialect dialect;
    size_t width;
    str_list first_row; /* the table's, after any titles */
    size_t first_row_end;
    bool has_header;   /* which is that row */
    size_t *positions; /* of each of the table's fields among a record's cells, or NOT_IN_FILE */
} csv_file;

#define NOT_IN_FILE SIZE_MAX

typedef struct csv_table {
    table base;
    csv_options options;
    LIST(csv_file) files;
    csv_column *columns;  /* one for each field */
    size_t corrupt_field; /* the one that gets the text of malformed records, or NOT_IN_FILE */
} csv_table;

/* Fills in all but the path and `positions`. `schema` is the user's, if there is one. */
MUST_USE status csv_find_layout(ctx *cx, arena *scope, const csv_options *options, field_list schema, csv_file *file);

/* Sets the columns' types, unless the user gave them, and under detection how their values are spelt. */
MUST_USE status csv_infer_columns(ctx *cx, arena *scope, csv_table *source, bool has_schema);

typedef struct csv_scan_plan {
    block_plan base;
    const csv_table *source;
    index_list fields;
} csv_scan_plan;

/* `block_bytes` is 0 to go by the settings. */
MUST_USE status csv_scan_create(ctx *cx, arena *scope, const csv_table *source, index_list fields, size_t block_bytes,
                                flow **out);
MUST_USE status csv_read_block(ctx *cx, const block_plan *blocks, text_block block, receiver *to);
