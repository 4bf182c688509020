/* read_ipc.c: a result as Arrow IPC streams of one record batch each, encoded in parallel. */
#include "api/host.h"
#include "api/reader.h"
#include "format/arrow/ipc.h"

#include <stdlib.h>

enum { PIECE_BYTES = 4 << 20 };

typedef struct ipc_worker {
    arena *held; /* the batches that the next piece will be made of */
    keeper holder;
    batch_list batches;
    size_t row_count;
    size_t piece_rows; /* how many should make PIECE_BYTES, going by the last piece */
} ipc_worker;

struct piece_reader {
    reader base;
    ipc_encoder *encoder;
    ipc_worker *workers;
    arena scope;
    ipc_piece empty;
    bool has_given;
};

static status encode(ctx *cx, arena *scope, const ipc_encoder *encoder, batch_list batches, ipc_piece *out) {
    text stream = {.scope = scope};
    TRY(ipc_write_schema(cx, encoder, &stream));
    out->batch_start = stream.size;
    TRY(ipc_write_kept(cx, encoder, batches, (ipc_compression){0}, &stream));
    out->batch_end = stream.size;
    ipc_write_end(&stream);
    return text_finish(&stream, &out->stream);
}

static status start_workers(ctx *cx, reader *base) {
    piece_reader *self = (piece_reader *)base;
    arena *arenas;
    TRY(NEW(&base->scope, self->workers, cx->settings->threads));
    TRY(arena_children(&base->scope, cx->settings->threads, &arenas));
    for (size_t i = 0; i < cx->settings->threads; i++)
        self->workers[i] = (ipc_worker){.held = &arenas[i], .holder.scope = &arenas[i], .piece_rows = MAX_BATCH_ROWS};
    return OK;
}

static status flush(ctx *cx, const piece_reader *self, ipc_worker *worker, morsel_output *out) {
    ipc_piece *made;
    TRY(NEW(out->scope, made, 1));
    TRY(encode(cx, out->scope, self->encoder, worker->batches, made));
    made->row_count = worker->row_count;
    arena_rewind(worker->held, (arena_mark){0});
    *worker = (ipc_worker){.held = worker->held,
                           .holder.scope = worker->held,
                           .piece_rows = made->row_count * PIECE_BYTES / made->stream.size};
    return PUSH(out->scope, &out->pieces, (piece){.encoded = made});
}

static status convert(ctx *cx, reader *base, const batch *rows, morsel_output *out) {
    piece_reader *self = (piece_reader *)base;
    ipc_worker *worker = &self->workers[cx->worker];
    if (worker->row_count && (!rows || worker->row_count >= worker->piece_rows)) TRY(flush(cx, self, worker, out));
    if (!rows) return OK;
    batch kept;
    TRY(batch_keep(&worker->holder, rows, &kept));
    worker->row_count += rows->count;
    return PUSH(worker->held, &worker->batches, kept);
}

static status create_encoder(ctx *cx, arena *scope, void *argument) {
    (void)scope;
    piece_reader *self = argument;
    type row = self->base.result->row;
    field_list fields = {(field *)row.fields, row.field_count};
    TRY(ipc_encoder_create(cx, &self->scope, fields, ARROW_AS_SPARK, &self->encoder));
    return encode(cx, &self->scope, self->encoder, (batch_list){0}, &self->empty);
}

hitherto_error *piece_reader_open(hitherto_result *result, piece_reader **out) {
    piece_reader *self = *out = calloc(1, sizeof *self);
    if (!self) return error_export(ERR_OUT_OF_MEMORY, NULL, NULL);
    self->base = (reader){.convert = convert, .start = start_workers};
    self->scope.budget = result->scope.budget;
    reader_open(&self->base, result);
    return api_call(result->connection, &result->options, create_encoder, self);
}

hitherto_error *piece_reader_next(piece_reader *self, const ipc_piece **out) {
    hitherto_error *failure = reader_fill(&self->base);
    const piece *next = failure ? NULL : reader_take(&self->base);
    *out = next ? next->encoded : NULL;
    if (!failure && !next && !self->has_given) *out = &self->empty;
    self->has_given = true;
    return failure;
}

void piece_reader_close(piece_reader *self) {
    if (!self) return;
    arena_free(&self->scope);
    reader_close(&self->base);
    free(self);
}
