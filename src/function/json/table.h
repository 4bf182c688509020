/* table.h: what the binder puts in the `detail` of a call to json_table. */
#pragma once

#include "function/function.h"
#include "value/json/path.h"

typedef enum json_column_kind { COLUMN_VALUE, COLUMN_EXISTS, COLUMN_ORDINALITY } json_column_kind;

/* ON EMPTY or ON ERROR. */
typedef struct json_fallback {
    bool fails;
    datum value;
} json_fallback;

typedef struct json_column {
    json_column_kind kind;
    const struct json_level *level;
    size_t node;      /* in its level's tree */
    column raw;       /* what the document gives: text, whether the path exists, or the row's number */
    expr *conversion; /* of `raw` */
    json_fallback on_empty, on_error;
} json_column;

/* The table's own path and columns, or those of one NESTED PATH. */
typedef struct json_level {
    json_path path; /* in the table's own, only the last step may be [*] */
    path_tree tree;
    size_t first_cell; /* in a row; it has one for its item's number, then one for each node */
    index_list columns;
    LIST(struct json_level *) nested;
} json_level;

typedef struct json_table {
    json_level top;
    LIST(json_column) columns;
    size_t cell_count;
    bool fails_on_bad_document;
} json_table;
