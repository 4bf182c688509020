/* row_changes.h: applies what a DELETE, UPDATE or MERGE has worked out to the rows of a table.
 * Updated rows keep their places, and inserted ones come last. */
#pragma once

#include "column/row_store.h"
#include "format/table.h"
#include "sql/table_statement.h"

#define ROW_ID_FIELD ((field){STR("_row_id"), type_of(TYPE_BIGINT)})

/* The columns of a flow of changes. The id is NULL for a new row, and otherwise made as a Delta scan makes it, where
 * a table in memory is one file. The clause is NO_CLAUSE for a match that changes nothing. */
enum { CHANGE_ROW_ID, CHANGE_CLAUSE, CHANGE_FIRST_VALUE };
enum { NO_CLAUSE = -1 };

typedef struct change_clause {
    row_action action;
    bool *assigns; /* for each of the table's columns */
} change_clause;

/* What a flow of changes means. */
typedef struct change_layout {
    field_list columns;
    size_t *value_positions; /* for each column that any clause assigns, where the flow has its new values; else 0 */
    LIST(change_clause) clauses;
    bool allows_repeats; /* otherwise two changes to one row are an error */
} change_layout;

typedef struct file_changes {
    row_ref *refs; /* of the change to each of the first `row_count` rows, or NO_ROW */
    size_t row_count;
    size_t counts[ROW_ACTIONS];
} file_changes;

typedef struct row_changes {
    change_layout layout;
    row_store rows;
    file_changes *files;
    LIST(row_ref) inserted;
    size_t counts[ROW_ACTIONS];
} row_changes;

/* Finds the place of each change. They must be all of those to any file that has one. */
MUST_USE status row_changes_index(ctx *cx, arena *scope, change_layout layout, size_t file_count, row_store rows,
                                  row_changes *out);

/* `old_rows` has the table's columns and then ids, of the files at the positions `files`. */
MUST_USE status row_changes_apply(arena *scope, const row_changes *changes, index_list files, flow *old_rows,
                                  flow **out);

MUST_USE status scan_whole(ctx *cx, arena *scope, const table *source, flow **out); /* every field */

/* BIGINTs that count up. */
MUST_USE status number_from(arena *scope, int64_t first, size_t count, vector *out);
