/* writer.h: what the formats that write a line for each row share. */
#pragma once

#include "format/file_writer.h"

/* Embedded first in each format's own struct. */
typedef struct line_writer {
    file_writer base;
    new_file *target;
    codec method;
    size_t column_state_size; /* the bytes that `write_row` may keep for each column between rows; zeroed at first */

    /* Appends a row and its line feed. */
    status (*write_row)(ctx *cx, const struct line_writer *self, const batch *rows, size_t row, void *column_states,
                        text *out);
} line_writer;

/* Fills in the first three fields. The codec comes from the option `compression`, or else from the target's name. */
MUST_USE status line_writer_start(ctx *cx, const file_request *request, new_file *target, line_writer *writer);

MUST_USE status line_writer_write_heading(ctx *cx, const line_writer *writer, text *lines);
