#include "format/text/stream.h"

#include "value/charset.h"
#include "value/utf8.h"

enum { PIECE_BYTES = 32 << 10 };

struct text_stream {
    file *source;
    file_stream *bytes;
    str encoding;
    charset_converter *converter; /* absent for UTF-8 */
    char *piece;
    str unconverted; /* the start of a character that the last piece cut short */
    text converted;
    size_t delivered; /* of `converted` */
};

status text_stream_open(ctx *cx, arena *scope, str path, str encoding, text_stream **out) {
    text_stream *stream;
    TRY(NEW(scope, stream, 1));
    *out = stream;
    stream->encoding = encoding;
    stream->converted.scope = scope;
    TRY(file_open(cx, scope, path, &stream->source));
    TRY(file_stream_open(cx, scope, stream->source, &stream->bytes));
    TRY(file_stream_refuse_unread(cx, stream->bytes));
    if (encoding.size == 0 || str_is(encoding, "UTF-8")) return OK;
    TRY(charset_open(scope, encoding.data, "UTF-8", &stream->converter));
    if (!stream->converter)
        return fail(cx, ERR_INVALID_PARAMETER_VALUE__CHARSET, NOWHERE, "There is no encoding called '%s'.",
                    encoding.data);
    return ALLOCATE(scope, stream->piece, PIECE_BYTES);
}

const file *text_stream_file(const text_stream *stream) {
    return stream->source;
}

bool text_stream_is_compressed(const text_stream *stream) {
    return file_stream_is_compressed(stream->bytes);
}

static status convert_piece(ctx *cx, text_stream *stream, bool *ended) {
    size_t kept = stream->unconverted.size, size;
    if (kept) memmove(stream->piece, stream->unconverted.data, kept);
    TRY(file_stream_read(cx, stream->bytes, stream->piece + kept, PIECE_BYTES - kept, &size));
    *ended = size == 0;
    stream->unconverted = (str){stream->piece, kept + size};
    stream->converted.size = stream->delivered = 0;
    charset_outcome outcome = charset_convert(stream->converter, &stream->unconverted, &stream->converted);
    if (stream->converted.failed) return ERR_OUT_OF_MEMORY;
    if (outcome == CHARSET_DONE || (outcome == CHARSET_CUT_SHORT && !*ended)) return OK;
    return fail_file(cx, stream->source->path, "its text is not in the `encoding` %s", stream->encoding.data);
}

status text_stream_read(ctx *cx, text_stream *stream, char *out, size_t capacity, size_t *size) {
    if (!stream->converter) return file_stream_read(cx, stream->bytes, out, capacity, size);
    *size = 0;
    for (bool ended = false; *size < capacity && !ended;) {
        if (stream->delivered == stream->converted.size) TRY(convert_piece(cx, stream, &ended));
        size_t taken = size_min(capacity - *size, stream->converted.size - stream->delivered);
        if (taken) memcpy(out + *size, stream->converted.data + stream->delivered, taken);
        stream->delivered += taken;
        *size += taken;
    }
    return OK;
}

void text_position_advance(text_position *position, str passed, char previous) {
    for (size_t i = 0; i < passed.size; previous = passed.data[i++]) {
        char c = passed.data[i];
        position->line += c == '\r' || (c == '\n' && previous != '\r');
        position->column += !utf8_is_continuation(c);
        if (c == '\r' || c == '\n') position->column = 1;
    }
}

status text_position_at(ctx *cx, str path, str encoding, uint64_t offset, text_position *out) {
    text_stream *stream;
    char *piece, previous = 0;
    TRY(text_stream_open(cx, &cx->scratch, path, encoding, &stream));
    TRY(ALLOCATE(&cx->scratch, piece, PIECE_BYTES));
    *out = (text_position){1, 1};
    for (size_t size = 1; offset > 0 && size > 0; offset -= size) {
        TRY(check_interrupt(cx));
        TRY(text_stream_read(cx, stream, piece, size_min(PIECE_BYTES, offset), &size));
        text_position_advance(out, (str){piece, size}, previous);
        if (size) previous = piece[size - 1];
    }
    return OK;
}

status text_line_at(ctx *cx, str path, str encoding, uint64_t offset, size_t *line) {
    text_position found;
    TRY(text_position_at(cx, path, encoding, offset, &found));
    *line = found.line;
    return OK;
}
