/* kinds.h: the openers of the sources in this folder, and what those that read files share. */
#pragma once

#include "format/options.h"
#include "stream/source.h"

MUST_USE status delta_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out);
MUST_USE status feed_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out);
MUST_USE status folder_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out);
MUST_USE status rate_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out);
MUST_USE status standard_input_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out);

/* How to open each new file: with the stream's columns, and going on past bad records if there is a sink for them. */
MUST_USE status file_request_for_stream(arena *scope, const source_request *request, file_request *out);

/* The most for one step. A step always gets one whole file. */
typedef struct take_limits {
    int64_t files, bytes;
} take_limits;

MUST_USE status take_limits_read(ctx *cx, const source_request *request, take_limits *out);

/* Counts a file against what is left, unless it does not fit. */
static inline bool take_admits(take_limits *left, size_t taken, int64_t bytes) {
    if (taken > 0 && (left->files == 0 || bytes > left->bytes)) return false;
    left->files--;
    left->bytes -= bytes;
    return true;
}
