/* standard_input.h: the process's standard input, which a server's clients may not reach. */
#pragma once

#include "base/context.h"

MUST_USE status standard_input_open(ctx *cx, int *descriptor);

/* Reads what has arrived, without waiting. */
MUST_USE status standard_input_read(ctx *cx, char *out, size_t capacity, size_t *size, bool *ended);

/* Gives the start of what is yet to be read, and leaves it unread. It waits for so many lines, or for the end. */
MUST_USE status standard_input_peek(ctx *cx, arena *scope, size_t lines, str *out, bool *is_whole);

/* Gives bytes a path until `scope` ends, for the readers that look at the top of a file. */
MUST_USE status file_of_bytes(ctx *cx, arena *scope, str bytes, str *path);
