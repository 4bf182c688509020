/* lines.h: what the formats with a record on each line share. */
#pragma once

#include "format/text/blocks.h"

/* Fills in all but the path. The data follows any byte-order mark, and `head` is its start, in scratch memory. */
MUST_USE status lines_open_file(ctx *cx, str encoding, text_file *lines, str *head);

/* The option `lineSep`. Here and below, an empty separator stands for any of LF, CR and CR LF. */
MUST_USE status lines_find_separator(ctx *cx, const file_request *request, str *separator);

/* The offset after the last line that is sure to be whole; 0 if there is none. */
size_t lines_end(str separator, str stretch);

typedef struct line_cursor {
    str separator, rest;
    bool has_returns;
} line_cursor;

line_cursor lines_of(str separator, str block);

/* The next line, without its separator. False at the end. */
bool lines_take(line_cursor *in, str *line);
