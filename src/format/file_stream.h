/* file_stream.h: a file's bytes from start to end, expanded on the way if it is gzip, zstd or LZ4. */
#pragma once

#include "base/file.h"
#include "format/codec.h"

/* For one thread at a time. */
typedef struct file_stream file_stream;

/* Goes by the file's first bytes. */
MUST_USE status file_stream_open(ctx *cx, arena *scope, const file *source, file_stream **out);
bool file_stream_is_compressed(const file_stream *stream);

/* Fails if the file is compressed in some other way, which leaves its bytes as they are. */
MUST_USE status file_stream_refuse_unread(ctx *cx, const file_stream *stream);

/* `*size` is less than `capacity` only at the end. A file that is cut short or damaged is an error. */
MUST_USE status file_stream_read(ctx *cx, file_stream *stream, char *out, size_t capacity, size_t *size);
