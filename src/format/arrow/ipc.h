/* ipc.h: Arrow's IPC stream format, in memory. A stream is a schema message, record batch messages, and an end. */
#pragma once

#include "format/arrow/arrow.h"
#include "format/codec.h"

/* Read-only once made, so any number of threads may share one. */
typedef struct ipc_encoder ipc_encoder;

/* ARROW_EXACT is for our own stored state; other programs expect ARROW_AS_SPARK. It borrows `fields`. */
MUST_USE status ipc_encoder_create(ctx *cx, arena *scope, field_list fields, arrow_style style, ipc_encoder **out);

/* Each of these appends one message. They use cx->scratch, and leave rewinding it to the caller. */
MUST_USE status ipc_write_schema(ctx *cx, const ipc_encoder *encoder, text *out);
MUST_USE status ipc_write_batch(ctx *cx, const ipc_encoder *encoder, const batch *rows, text *out);
void ipc_write_end(text *out);

typedef struct ipc_compression {
    codec method; /* none, zstd or LZ4 frames; zeroed is none */
    codec_state *codecs;
} ipc_compression;

/* One message for any number of batches that came from batch_keep. */
MUST_USE status ipc_write_kept(ctx *cx, const ipc_encoder *encoder, batch_list kept, ipc_compression compression,
                               text *out);

typedef struct ipc_contents {
    field_list fields;
    batch_list batches; /* none is empty or has more than settings->batch_rows rows */
} ipc_contents;

/* Decodes a stream or a Feather file, distrusting all of it. The result is in `scope`, and shares nothing with
 * `bytes`. Errors call them `name`. */
MUST_USE status ipc_read_all(ctx *cx, arena *scope, str name, str bytes, ipc_contents *out);
