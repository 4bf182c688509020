#include "format/codec.h"

#include "base/file.h"
#include "format/bytes.h"

#include <brotli/decode.h>
#include <endian.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>

enum { GZIP_LEVEL = 4, ZSTD_LEVEL = 3 };

WIDE_LOOPS void *codec_move_for_snappy(void *to, const void *from, size_t size) {
    enum { USUAL_BYTES = 64 };
    if (size != USUAL_BYTES) return memmove(to, from, size);
    char __attribute__((vector_size(USUAL_BYTES))) moved;
    memcpy(&moved, from, sizeof moved);
    return memcpy(to, &moved, sizeof moved);
}

struct codec_state {
    struct libdeflate_decompressor *inflater;
    ZSTD_DCtx *zstd_expander;
    LZ4F_dctx *lz4_expander;
    struct libdeflate_compressor *deflater;
    ZSTD_CCtx *zstd_compressor;
    arena working;
};

static void destroy_state(void *object) {
    codec_state *state = object;
    if (state->inflater) libdeflate_free_decompressor(state->inflater);
    if (state->deflater) libdeflate_free_compressor(state->deflater);
    arena_free(&state->working);
    ZSTD_freeCCtx(state->zstd_compressor);
    ZSTD_freeDCtx(state->zstd_expander);
    LZ4F_freeDecompressionContext(state->lz4_expander);
}

status codec_state_create(arena *scope, codec_state **out) {
    TRY(NEW(scope, *out, 1));
    (*out)->working.budget = scope->budget;
    return arena_defer(scope, destroy_state, *out);
}

size_t codec_most_expanded(codec method, size_t size) {
    switch (method) {
    case CODEC_NONE: return size;
    case CODEC_SNAPPY: return size * 22;  /* 64 bytes from a copy of 3 */
    case CODEC_GZIP: return size * 1032;  /* 258 bytes from 2 bits */
    case CODEC_ZSTD: return size * 32768; /* 128 KB from a block of 4 */
    case CODEC_BROTLI: return SIZE_MAX;
    default: return size * 255; /* each byte of an LZ4 length adds that many */
    }
}

static status prepare_to_expand(codec_state *state, codec method) {
    if (method == CODEC_GZIP && !state->inflater) return allocated(state->inflater = libdeflate_alloc_decompressor());
    if (method == CODEC_ZSTD && !state->zstd_expander) return allocated(state->zstd_expander = ZSTD_createDCtx());
    if (method == CODEC_LZ4_FRAME && !state->lz4_expander &&
        LZ4F_isError(LZ4F_createDecompressionContext(&state->lz4_expander, LZ4F_VERSION)))
        return ERR_OUT_OF_MEMORY;
    return OK;
}

/* A block may hold several gzip members, one after another. */
static bool expand_gzip(struct libdeflate_decompressor *inflater, str block, char *out, size_t size) {
    size_t done = 0;
    while (block.size) {
        size_t used, made;
        if (libdeflate_gzip_decompress_ex(inflater, block.data, block.size, out + done, size - done, &used, &made))
            return false;
        block = str_slice(block, used, block.size);
        done += made;
    }
    return done == size;
}

static bool expand_lz4_block(str block, char *out, size_t size) {
    return LZ4_decompress_safe(block.data, out, (int)block.size, (int)size) == (int)size;
}

static bool take_big_endian(str *from, size_t *out) {
    str bytes;
    uint32_t number;
    if (!take_bytes(from, sizeof number, &bytes)) return false;
    memcpy(&number, bytes.data, sizeof number);
    *out = be32toh(number);
    return true;
}

/* Each stretch has its expanded size, then as many blocks as make that up, each with its stored size. */
static bool expand_lz4_hadoop(str stored, char *out, size_t size) {
    size_t done = 0, left = 0, block_size;
    for (str block; stored.size;) {
        if (left == 0 && (!take_big_endian(&stored, &left) || left > size - done)) return false;
        if (left == 0) continue;
        if (!take_big_endian(&stored, &block_size) || !take_bytes(&stored, block_size, &block)) return false;
        int made = LZ4_decompress_safe(block.data, out + done, (int)block.size, (int)left);
        if (made < 0) return false;
        done += (size_t)made;
        left -= (size_t)made;
    }
    return done == size;
}

static bool expand(codec_state *state, codec method, str block, char *out, size_t size) {
    size_t made = size;
    switch (method) {
    case CODEC_NONE:
        if (size && block.size == size) memcpy(out, block.data, size);
        return block.size == size;
    case CODEC_SNAPPY: return snappy_uncompress(block.data, block.size, out, &made) == SNAPPY_OK && made == size;
    case CODEC_GZIP: return expand_gzip(state->inflater, block, out, size);
    case CODEC_ZSTD: return ZSTD_decompressDCtx(state->zstd_expander, out, size, block.data, block.size) == size;
    case CODEC_BROTLI:
        return BrotliDecoderDecompress(block.size, (const uint8_t *)block.data, &made, (uint8_t *)out) && made == size;
    case CODEC_LZ4_BLOCK: return expand_lz4_block(block, out, size);
    case CODEC_LZ4_HADOOP: return expand_lz4_hadoop(block, out, size) || expand_lz4_block(block, out, size);
    case CODEC_LZ4_FRAME:
        LZ4F_resetDecompressionContext(state->lz4_expander);
        return LZ4F_decompress(state->lz4_expander, out, &made, block.data, &block.size, NULL) == 0 && made == size;
    }
    return false;
}

status codec_expand(ctx *cx, codec_state *state, codec method, str path, str block, char *out, size_t size) {
    TRY(prepare_to_expand(state, method));
    return expand(state, method, block, out, size) ? OK : fail_file(cx, path, "its compressed data is damaged");
}

bool codec_find(str name, codec *out) {
    static const struct {
        const char *name;
        codec method;
    } names[] = {{"none", CODEC_NONE}, {"uncompressed", CODEC_NONE}, {"snappy", CODEC_SNAPPY},
                 {"gzip", CODEC_GZIP}, {"gz", CODEC_GZIP},           {"zstd", CODEC_ZSTD},
                 {"zst", CODEC_ZSTD},  {"lz4", CODEC_LZ4_BLOCK},     {"lz4_raw", CODEC_LZ4_BLOCK}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!str_is(name, names[i].name)) continue;
        *out = names[i].method;
        return true;
    }
    return false;
}

static size_t most_compressed(codec method, size_t size) {
    switch (method) {
    case CODEC_SNAPPY: return snappy_max_compressed_length(size);
    case CODEC_GZIP: return libdeflate_gzip_compress_bound(NULL, size);
    case CODEC_ZSTD: return ZSTD_compressBound(size);
    case CODEC_LZ4_FRAME: return LZ4F_compressFrameBound(size, NULL);
    default: return (size_t)LZ4_compressBound((int)size);
    }
}

/* Gives 0 if the library runs out of memory. */
static size_t compress_into(codec_state *state, codec method, str plain, char *out, size_t capacity) {
    size_t size = capacity;
    switch (method) {
    case CODEC_SNAPPY: return snappy_compress(plain.data, plain.size, out, &size) == SNAPPY_OK ? size : 0;
    case CODEC_GZIP:
        if (!state->deflater) state->deflater = libdeflate_alloc_compressor(GZIP_LEVEL);
        return state->deflater ? libdeflate_gzip_compress(state->deflater, plain.data, plain.size, out, capacity) : 0;
    case CODEC_ZSTD:
        if (!state->zstd_compressor) state->zstd_compressor = ZSTD_createCCtx();
        if (!state->zstd_compressor) return 0;
        size = ZSTD_compressCCtx(state->zstd_compressor, out, capacity, plain.data, plain.size, ZSTD_LEVEL);
        return ZSTD_isError(size) ? 0 : size;
    case CODEC_LZ4_FRAME:
        size = LZ4F_compressFrame(out, capacity, plain.data, plain.size, NULL);
        return LZ4F_isError(size) ? 0 : size;
    default: return (size_t)LZ4_compress_default(plain.data, out, (int)plain.size, (int)capacity);
    }
}

status codec_compress(ctx *cx, codec_state *state, codec method, str plain, arena *scope, str *out) {
    if (plain.size > MAX_BLOCK_BYTES)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A row that is written may take %d bytes.", MAX_BLOCK_BYTES);
    if (method == CODEC_NONE) return str_copy(scope, plain, out);
    arena_mark mark = arena_save(&state->working);
    size_t capacity = most_compressed(method, plain.size);
    char *space = arena_allocate(&state->working, capacity, 1);
    size_t size = space ? compress_into(state, method, plain, space, capacity) : 0;
    status outcome = size ? str_copy(scope, (str){space, size}, out) : ERR_OUT_OF_MEMORY;
    arena_rewind(&state->working, mark);
    return outcome;
}
