/* grid.h: rows laid out as Spark's show() lays them out. Spark counts lengths in UTF-16 units, and so does this. */
#pragma once

#include "column/flow.h"

/* Whether show() spells every value of the type in printable ASCII, without a comma or a double quote. */
static inline bool is_spelt_plainly(type t) {
    return t.id != TYPE_STRING && t.id != TYPE_VARIANT && !type_is_nested(t);
}

enum { LEAST_COLUMN_WIDTH = 3 };

typedef struct cell {
    uint32_t size, width; /* in bytes, and in a terminal's columns */
} cell;

/* The cells of one batch, row by row. */
typedef struct cell_block {
    size_t row_count;
    cell *cells;
    str shown;          /* their texts, end to end */
    size_t *widths;     /* of the widest in each column */
    size_t extra_bytes; /* by which their sizes exceed their widths */
} cell_block;

typedef struct grid {
    size_t column_count;
    size_t truncate; /* the most characters of a value, or 0 for all */
    cell_block names;
    size_t *widths;
    size_t drawn_width; /* of a grid that is drawn as its rows come: that of its last heading; 0 while it is closed */
} grid;

MUST_USE status grid_create(ctx *cx, arena *scope, type row, size_t truncate, grid **out);

/* Any number of workers may spell batches at once. One thread then makes room in the grid for each block. */
MUST_USE status grid_spell(ctx *cx, arena *scope, const grid *table, const batch *rows, cell_block *out);
void grid_make_room(grid *table, const cell_block *block);

void grid_write_heading(text *out, const grid *table);
void grid_write_rows(text *out, const grid *table, const cell_block *block);
void grid_write_rule(text *out, const grid *table);
size_t grid_size_of_rows(const grid *table, const cell_block *block); /* in bytes, as they would be written */

/* For rows that come as a stream. The heading is repeated whenever a column has to widen. */
MUST_USE status grid_draw_morsels(ctx *cx, grid *table, flow *rows, size_t first, size_t end, text *out);
void grid_close(grid *table, text *out);
