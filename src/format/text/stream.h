/* stream.h: a file's text as UTF-8, expanded and converted as it is read. */
#pragma once

#include "format/file_stream.h"

typedef struct text_stream text_stream;

/* `encoding` is NUL-terminated, or empty for UTF-8, which is passed on unchecked. */
MUST_USE status text_stream_open(ctx *cx, arena *scope, str path, str encoding, text_stream **out);
const file *text_stream_file(const text_stream *stream);
bool text_stream_is_compressed(const text_stream *stream);

/* `*size` is less than `capacity` only at the end. */
MUST_USE status text_stream_read(ctx *cx, text_stream *stream, char *out, size_t capacity, size_t *size);

/* Both count from 1. Columns count characters. */
typedef struct text_position {
    size_t line, column;
} text_position;

/* Moves past some text. `previous` is the byte before it. */
void text_position_advance(text_position *position, str passed, char previous);

/* These read the file again to find a byte of its text. They are meant for messages. */
MUST_USE status text_position_at(ctx *cx, str path, str encoding, uint64_t offset, text_position *out);
MUST_USE status text_line_at(ctx *cx, str path, str encoding, uint64_t offset, size_t *line);
