/* writer.c: each part is formatted, and compressed, on its own: gzip and zstd both allow such pieces end to end. */
#include "format/text/writer.h"

#include "format/options.h"

enum { PART_ROWS = 1 << 15, PART_BYTES = 4 << 20, BLOCK_BYTES = 512 << 10 };

static status finish_block(ctx *cx, const line_writer *writer, encoding_space space, text *lines, str_list *blocks) {
    if (lines->failed) return ERR_OUT_OF_MEMORY;
    if (lines->size == 0) return OK;
    str block;
    TRY(codec_compress(cx, space.codecs, writer->method, (str){lines->data, lines->size}, space.scope, &block));
    lines->size = 0;
    return PUSH(space.scope, blocks, block);
}

static status encode(ctx *cx, const file_writer *self, encoding_space space, const file_part *part, size_t piece,
                     void **out) {
    (void)piece;
    const line_writer *writer = (const line_writer *)self;
    str_list *blocks;
    TRY(NEW(space.scope, blocks, 1));
    *out = blocks;
    text lines = {.scope = &cx->scratch};
    char *column_states;
    TRY(NEW(&cx->scratch, column_states, part->batches.items[0].width * writer->column_state_size));
    for (size_t i = 0; i < part->batches.count; i++) {
        const batch *rows = &part->batches.items[i];
        TRY(check_interrupt(cx));
        for (size_t row = 0; row < rows->count; row++) {
            TRY(writer->write_row(cx, writer, rows, row, column_states, &lines));
            if (lines.size >= BLOCK_BYTES) TRY(finish_block(cx, writer, space, &lines, blocks));
        }
    }
    return finish_block(cx, writer, space, &lines, blocks);
}

static status append(ctx *cx, file_writer *self, const file_part *part, void *const *pieces) {
    (void)part;
    return file_append_all(cx, ((line_writer *)self)->target, *(const str_list *)pieces[0]);
}

/* An empty file is no gzip or zstd file. */
static status finish(ctx *cx, file_writer *self) {
    const line_writer *writer = (line_writer *)self;
    if (writer->target->size > 0 || writer->method == CODEC_NONE) return OK;
    codec_state *codecs;
    str block;
    TRY(codec_state_create(&cx->scratch, &codecs));
    TRY(codec_compress(cx, codecs, writer->method, STR(""), &cx->scratch, &block));
    return file_append(cx, writer->target, block);
}

static status choose_codec(ctx *cx, const file_request *request, str path, codec *out) {
    str name = path_take_extension(&path);
    bool is_given = option_find(request, "compression", &name);
    *out = CODEC_NONE;
    bool is_known = codec_find(name, out) || !is_given;
    if (is_known && (*out == CODEC_NONE || *out == CODEC_GZIP || *out == CODEC_ZSTD)) return OK;
    return fail(cx, ERR_CODEC_NOT_AVAILABLE__WITH_AVAILABLE_CODECS_SUGGESTION, request->at,
                "Text can be compressed with gzip or zstd, or none.");
}

status line_writer_start(ctx *cx, const file_request *request, new_file *target, line_writer *writer) {
    writer->base = (file_writer){.part_rows = PART_ROWS,
                                 .pieces_per_part = 1,
                                 .part_weight = PART_BYTES,
                                 .encode = encode,
                                 .append = append,
                                 .finish = finish};
    writer->target = target;
    return choose_codec(cx, request, target->path, &writer->method);
}

status line_writer_write_heading(ctx *cx, const line_writer *writer, text *lines) {
    encoding_space space = {&cx->scratch};
    str_list blocks = {0};
    TRY(codec_state_create(&cx->scratch, &space.codecs));
    TRY(finish_block(cx, writer, space, lines, &blocks));
    return file_append_all(cx, writer->target, blocks);
}
