/* codec.h: compressed blocks whose expanded size is known, as in Parquet. file_stream.h has whole files. */
#pragma once

#include "base/context.h"

typedef enum codec {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP,
    CODEC_ZSTD,
    CODEC_BROTLI,
    CODEC_LZ4_BLOCK,
    CODEC_LZ4_HADOOP, /* blocks with their sizes in front; old writers put a bare block under this name */
    CODEC_LZ4_FRAME,
} codec;

/* One thread's working memory for the codecs, kept from block to block. */
typedef struct codec_state codec_state;

MUST_USE status codec_state_create(arena *scope, codec_state **out);

/* No sound block of `size` bytes expands to more, so a file that claims otherwise gets no memory. */
size_t codec_most_expanded(codec method, size_t size);

/* Fails, naming `path`, unless `block` expands to exactly `size` bytes. Both sizes are below 2 GB. */
MUST_USE status codec_expand(ctx *cx, codec_state *state, codec method, str path, str block, char *out, size_t size);

/* memmove, for Snappy alone to call: see cmake/snappy.cmake. */
void *codec_move_for_snappy(void *to, const void *from, size_t size);

/* Knows the names, and the file extensions, of the codecs that can compress. */
bool codec_find(str name, codec *out);

/* The result is in `scope`. */
MUST_USE status codec_compress(ctx *cx, codec_state *state, codec method, str plain, arena *scope, str *out);
