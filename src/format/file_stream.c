#include "format/file_stream.h"

#include <limits.h>
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

enum { INPUT_BYTES = 256 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct file_stream {
    const file *source;
    codec method;
    const char *unread_method; /* the name of a compression that is not read, if the file has one */
    uint64_t offset;           /* of the first byte not yet read from the file */
    char *buffer;
    str input;         /* the part of `buffer` not yet expanded */
    bool inside_frame; /* the file must not end here */
    z_stream gzip;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
};

/* What one call to a library did. */
typedef struct progress {
    size_t used, made;
    bool frame_ended, damaged;
} progress;

enum { MAGIC_BYTES = 10 };

/* Hadoop's own framings have no magic bytes, so they are known by their extensions. */
static const char *unread_compression(str path, const char start[MAGIC_BYTES]) {
    if (memcmp(start, "BZh", 3) == 0 && memcmp(start + 4, "1AY&SY", 6) == 0) return "bzip2";
    if (memcmp(start, "\3757zXZ", 6) == 0) return "xz";
    if (memcmp(start, "PK\3\4", 4) == 0) return "ZIP, as Excel's workbooks are";
    str extension = path_take_extension(&path);
    if (str_is(extension, "snappy")) return "Snappy";
    if (str_is(extension, "deflate")) return "Deflate";
    return str_is(extension, "lz4") ? "LZ4 in Hadoop's framing" : NULL;
}

static status find_codec(ctx *cx, const file *source, file_stream *stream) {
    codec method = CODEC_NONE;
    char start[MAGIC_BYTES] = {0};
    TRY(file_read(cx, source, 0, size_min(sizeof start, source->size), start));
    if (memcmp(start, "\x1f\x8b\x08", 3) == 0) method = CODEC_GZIP;
    if (memcmp(start, "\x28\xb5\x2f\xfd", 4) == 0) method = CODEC_ZSTD;
    if (memcmp(start, "\x50\x2a\x4d\x18", 4) == 0) method = CODEC_ZSTD; /* a frame to skip, which pzstd starts with */
    if (memcmp(start, "\x04\x22\x4d\x18", 4) == 0) method = CODEC_LZ4_FRAME;
    stream->method = method;
    if (method == CODEC_NONE && source->size) stream->unread_method = unread_compression(source->path, start);
    return OK;
}

status file_stream_refuse_unread(ctx *cx, const file_stream *stream) {
    if (!stream->unread_method) return OK;
    return fail_file(cx, stream->source->path, "it is compressed with %s. Only gzip, zstd and LZ4 frames are read",
                     stream->unread_method);
}

bool file_stream_is_compressed(const file_stream *stream) {
    return stream->method != CODEC_NONE;
}

static void close_stream(void *object) {
    file_stream *stream = object;
    inflateEnd(&stream->gzip);
    ZSTD_freeDCtx(stream->zstd);
    LZ4F_freeDecompressionContext(stream->lz4);
}

static bool start_library(file_stream *stream) {
    if (stream->method == CODEC_GZIP) return inflateInit2(&stream->gzip, GZIP_WINDOW_BITS) == Z_OK;
    if (stream->method == CODEC_LZ4_FRAME)
        return !LZ4F_isError(LZ4F_createDecompressionContext(&stream->lz4, LZ4F_VERSION));
    stream->zstd = ZSTD_createDCtx();
    return stream->zstd != NULL;
}

status file_stream_open(ctx *cx, arena *scope, const file *source, file_stream **out) {
    file_stream *stream;
    TRY(NEW(scope, stream, 1));
    *out = stream;
    stream->source = source;
    TRY(find_codec(cx, source, stream));
    if (stream->method == CODEC_NONE) return OK;
    TRY(ALLOCATE(scope, stream->buffer, INPUT_BYTES));
    TRY(arena_defer(scope, close_stream, stream));
    return start_library(stream) ? OK : ERR_OUT_OF_MEMORY;
}

static status read_stored(ctx *cx, file_stream *stream, char *out, size_t capacity, size_t *size) {
    *size = size_min(capacity, stream->source->size - stream->offset);
    TRY(file_read(cx, stream->source, stream->offset, *size, out));
    stream->offset += *size;
    return OK;
}

static progress step_gzip(z_stream *gzip, str input, char *out, size_t capacity) {
    capacity = size_min(capacity, UINT_MAX);
    gzip->next_in = (Bytef *)input.data;
    gzip->avail_in = (uInt)input.size;
    gzip->next_out = (Bytef *)out;
    gzip->avail_out = (uInt)capacity;
    int outcome = inflate(gzip, Z_NO_FLUSH);
    progress step = {.used = input.size - gzip->avail_in,
                     .made = capacity - gzip->avail_out,
                     .frame_ended = outcome == Z_STREAM_END,
                     .damaged = outcome != Z_OK && outcome != Z_STREAM_END && outcome != Z_BUF_ERROR};
    if (step.frame_ended) inflateReset(gzip);
    return step;
}

static progress step_once(file_stream *stream, char *out, size_t capacity) {
    if (stream->method == CODEC_GZIP) return step_gzip(&stream->gzip, stream->input, out, capacity);
    if (stream->method == CODEC_ZSTD) {
        ZSTD_inBuffer from = {stream->input.data, stream->input.size, 0};
        ZSTD_outBuffer to = {out, capacity, 0};
        size_t wanted = ZSTD_decompressStream(stream->zstd, &to, &from);
        return (progress){from.pos, to.pos, wanted == 0, ZSTD_isError(wanted)};
    }
    size_t used = stream->input.size;
    size_t wanted = LZ4F_decompress(stream->lz4, out, &capacity, stream->input.data, &used, NULL);
    return (progress){used, capacity, wanted == 0, LZ4F_isError(wanted)};
}

status file_stream_read(ctx *cx, file_stream *stream, char *out, size_t capacity, size_t *size) {
    if (stream->method == CODEC_NONE) return read_stored(cx, stream, out, capacity, size);
    for (*size = 0; *size < capacity;) {
        if (stream->input.size == 0) {
            TRY(check_interrupt(cx));
            stream->input.data = stream->buffer;
            TRY(read_stored(cx, stream, stream->buffer, INPUT_BYTES, &stream->input.size));
            if (stream->input.size == 0 && !stream->inside_frame) break;
        }
        progress step = step_once(stream, out + *size, capacity - *size);
        if (step.damaged) return fail_file(cx, stream->source->path, "its compressed data is damaged");
        if (!step.used && !step.made && !step.frame_ended) return fail_file(cx, stream->source->path, "it ends early");
        stream->input = str_slice(stream->input, step.used, stream->input.size);
        stream->inside_frame = !step.frame_ended;
        *size += step.made;
    }
    return OK;
}
