/* ipc_write.c: exported arrays as IPC messages, and those as a file. */
#include "format/arrow/ipc.h"
#include "format/arrow/ipc_file.h"
#include "format/arrow/ipc_format.h"
#include "format/options.h"

enum { FILE_BATCH_ROWS = 1 << 16 };

struct ipc_encoder {
    type row;
    arrow_style style;
    arrow_schema schema;
    arrow_layout layout;
    arrow_pool *pool;
};

typedef struct message_body {
    ctx *cx;
    arena *scope;
    ipc_compression compression;
    LIST(ipc_node) nodes;
    LIST(ipc_buffer) buffers;
    str_list pieces;
    size_t size;
} message_body;

static void destroy_encoder(void *object) {
    ipc_encoder *encoder = object;
    if (encoder->schema.release) encoder->schema.release(&encoder->schema);
    arrow_pool_release(encoder->pool);
}

status ipc_encoder_create(ctx *cx, arena *scope, field_list fields, arrow_style style, ipc_encoder **out) {
    ipc_encoder *encoder;
    TRY(NEW(scope, encoder, 1));
    TRY(arena_defer(scope, destroy_encoder, encoder));
    *encoder = (ipc_encoder){.row = type_struct(fields), .style = style};
    *out = encoder;
    TRY(allocated(encoder->pool = arrow_pool_create()));
    TRY(arrow_export_schema(encoder->row, style, &encoder->schema));
    return arrow_layout_parse(cx, scope, &encoder->schema, &encoder->layout);
}

static str padding_after(size_t size) {
    static const char zeros[IPC_ALIGNMENT];
    return (str){zeros, -size % IPC_ALIGNMENT};
}

static void put_prefix(text *out, size_t header_size) {
    int32_t prefix[] = {IPC_CONTINUATION, (int32_t)header_size};
    text_append(out, (str){(const char *)prefix, sizeof prefix});
}

/* Gives the link to the header proper. */
static size_t open_message(text *header, int kind, size_t body_size) {
    int64_t slots[MESSAGE_SLOTS] = {IPC_VERSION_5, kind, FLAT_LINK, (int64_t)body_size};
    return flat_slot(flat_put_table(header, FLAT_ROOT, slots, MESSAGE_SLOTS), MESSAGE_HEADER);
}

static status put_message(text *out, text *header, str_list body) {
    str finished;
    text_append(header, padding_after(header->size));
    TRY(text_finish(header, &finished));
    put_prefix(out, finished.size);
    text_append(out, finished);
    size_t size = 0;
    for (size_t i = 0; i < body.count; i++)
        size += body.items[i].size;
    char *next = text_extend(out, size);
    for (size_t i = 0; next && i < body.count; next += body.items[i++].size)
        memcpy(next, body.items[i].data, body.items[i].size);
    return out->failed ? ERR_OUT_OF_MEMORY : OK;
}

status ipc_write_schema(ctx *cx, const ipc_encoder *encoder, text *out) {
    text header = {.scope = &cx->scratch};
    ipc_schema_encode(&header, open_message(&header, HEADER_SCHEMA, 0), &encoder->schema);
    return put_message(out, &header, (str_list){0});
}

void ipc_write_end(text *out) {
    put_prefix(out, 0);
}

static status add_piece(message_body *body, str piece) {
    body->size += piece.size;
    return piece.size ? PUSH(body->scope, &body->pieces, piece) : OK;
}

static status add_buffer(message_body *body, str bytes) {
    size_t start = body->size;
    if (body->compression.method != CODEC_NONE && bytes.size) {
        int64_t *expanded_size;
        TRY(NEW(body->scope, expanded_size, 1));
        *expanded_size = (int64_t)bytes.size;
        TRY(add_piece(body, (str){(const char *)expanded_size, sizeof *expanded_size}));
        TRY(codec_compress(body->cx, body->compression.codecs, body->compression.method, bytes, body->scope, &bytes));
    }
    TRY(add_piece(body, bytes));
    TRY(PUSH(body->scope, &body->buffers, (ipc_buffer){start, body->size - start}));
    return add_piece(body, padding_after(body->size));
}

static status add_children(message_body *body, const arrow_layout *parent_layout, const arrow_array *parent) {
    for (size_t i = 0; i < parent_layout->child_count; i++) {
        const arrow_layout *layout = &parent_layout->children[i];
        const arrow_array *array = parent->children[i];
        TRY(PUSH(body->scope, &body->nodes, (ipc_node){(uint64_t)array->length, (uint64_t)array->null_count}));
        for (size_t buffer = 0; buffer < (size_t)array->n_buffers; buffer++)
            TRY(add_buffer(body, (str){array->buffers[buffer], arrow_buffer_size(layout, array, buffer)}));
        TRY(add_children(body, layout, array));
    }
    return OK;
}

static status put_record_batch(message_body *body, const ipc_encoder *encoder, const arrow_array *rows, text *out) {
    TRY(add_children(body, &encoder->layout, rows));
    codec method = body->compression.method;
    text header = {.scope = body->scope};
    int64_t slots[] = {[BATCH_LENGTH] = rows->length, [BATCH_COMPRESSION] = method ? FLAT_LINK : FLAT_ABSENT};
    size_t stored = flat_put_table(&header, open_message(&header, HEADER_BATCH, body->size), slots, COUNT_OF(slots));
    str nodes = {(const char *)body->nodes.items, body->nodes.count * sizeof(ipc_node)};
    str buffers = {(const char *)body->buffers.items, body->buffers.count * sizeof(ipc_buffer)};
    flat_put_items(&header, flat_slot(stored, BATCH_NODES), nodes, sizeof(ipc_node));
    flat_put_items(&header, flat_slot(stored, BATCH_BUFFERS), buffers, sizeof(ipc_buffer));
    int64_t stored_method = method == CODEC_ZSTD ? IPC_ZSTD : IPC_LZ4_FRAME;
    if (method) flat_put_table(&header, flat_slot(stored, BATCH_COMPRESSION), &stored_method, 1);
    return put_message(out, &header, body->pieces);
}

status ipc_write_kept(ctx *cx, const ipc_encoder *encoder, batch_list kept, ipc_compression compression, text *out) {
    arrow_exporter exporter = {.pool = encoder->pool, .style = encoder->style};
    arrow_array rows;
    status outcome = arrow_export_rows(cx, &exporter, encoder->row, kept, &rows);
    arrow_exporter_close(&exporter);
    if (outcome == ERR_LIMIT_EXCEEDED)
        return fail(cx, outcome, NOWHERE, "A column of an Arrow record batch may hold %d bytes or elements.",
                    INT32_MAX);
    TRY(outcome);
    arena temporary = {.budget = cx->runtime->budget};
    outcome = put_record_batch(&(message_body){cx, &temporary, compression}, encoder, &rows, out);
    arena_free(&temporary);
    rows.release(&rows);
    return outcome;
}

status ipc_write_batch(ctx *cx, const ipc_encoder *encoder, const batch *rows, text *out) {
    batch kept;
    TRY(batch_keep(&(keeper){.scope = &cx->scratch}, rows, &kept));
    return ipc_write_kept(cx, encoder, (batch_list){&kept, 1}, (ipc_compression){0}, out);
}

typedef struct ipc_writer {
    file_writer base;
    arena *scope;
    new_file *target;
    ipc_encoder *encoder;
    codec method;
    bool is_stream; /* it has no footer */
    LIST(ipc_block) blocks;
} ipc_writer;

static status encode_part(ctx *cx, const file_writer *self, encoding_space space, const file_part *part, size_t piece,
                          void **out) {
    (void)piece;
    const ipc_writer *writer = (const ipc_writer *)self;
    text *message;
    TRY(NEW(space.scope, message, 1));
    message->scope = space.scope;
    *out = message;
    return ipc_write_kept(cx, writer->encoder, part->batches, (ipc_compression){writer->method, space.codecs}, message);
}

static status append_part(ctx *cx, file_writer *self, const file_part *part, void *const *pieces) {
    (void)part;
    ipc_writer *writer = (ipc_writer *)self;
    const text *message = pieces[0];
    uint32_t header_size = (uint32_t)(2 * sizeof(int32_t)) + (uint32_t)arrow_integer_at(message->data, 1, 4, true);
    ipc_block block = {writer->target->size, header_size, .body_size = message->size - header_size};
    TRY(PUSH(writer->scope, &writer->blocks, block));
    return file_append(cx, writer->target, (str){message->data, message->size});
}

static status append_text(ctx *cx, new_file *target, text *built) {
    str bytes;
    TRY(text_finish(built, &bytes));
    return file_append(cx, target, bytes);
}

static status finish_file(ctx *cx, file_writer *self) {
    const ipc_writer *writer = (ipc_writer *)self;
    text end = {.scope = writer->scope}, footer = {.scope = writer->scope};
    ipc_write_end(&end);
    TRY(append_text(cx, writer->target, &end));
    if (writer->is_stream) return OK;
    size_t stored = flat_put_table(&footer, FLAT_ROOT, (int64_t[FOOTER_SLOTS]){IPC_VERSION_5}, FOOTER_SLOTS);
    str blocks = {(const char *)writer->blocks.items, writer->blocks.count * sizeof(ipc_block)};
    ipc_schema_encode(&footer, flat_slot(stored, FOOTER_SCHEMA), &writer->encoder->schema);
    flat_put_items(&footer, flat_slot(stored, FOOTER_DICTIONARIES), STR(""), sizeof(ipc_block));
    flat_put_items(&footer, flat_slot(stored, FOOTER_BATCHES), blocks, sizeof(ipc_block));
    text_append(&footer, padding_after(footer.size));
    text_append(&footer, (str){(const char *)&(uint32_t){(uint32_t)footer.size}, sizeof(uint32_t)});
    text_append_word(&footer, IPC_MAGIC);
    return append_text(cx, writer->target, &footer);
}

static status read_options(ctx *cx, const file_request *request, ipc_writer *writer) {
    TRY(options_refuse_others(cx, request, (const char *const[]){"path", "format", "compression", "stream", NULL}));
    str name = STR("none"), path = writer->target->path;
    option_find(request, "compression", &name);
    if (!codec_find(name, &writer->method) || writer->method == CODEC_SNAPPY || writer->method == CODEC_GZIP)
        return fail_option(cx, request, "compression", "zstd, lz4 or none");
    if (writer->method == CODEC_LZ4_BLOCK) writer->method = CODEC_LZ4_FRAME;
    writer->is_stream = str_is(path_take_extension(&path), "arrows");
    return option_boolean(cx, request, "stream", &writer->is_stream);
}

status ipc_create_writer(ctx *cx, arena *scope, const file_request *request, new_file *target, file_writer **out) {
    ipc_writer *writer;
    TRY(NEW(scope, writer, 1));
    writer->base = (file_writer){.part_rows = FILE_BATCH_ROWS,
                                 .pieces_per_part = 1,
                                 .encode = encode_part,
                                 .append = append_part,
                                 .finish = finish_file};
    writer->scope = scope;
    writer->target = target;
    *out = &writer->base;
    TRY(read_options(cx, request, writer));
    TRY(ipc_encoder_create(cx, scope, request->schema, ARROW_AS_SPARK, &writer->encoder));
    text start = {.scope = scope};
    if (!writer->is_stream) text_append(&start, STR(IPC_MAGIC "\0\0"));
    TRY(ipc_write_schema(cx, writer->encoder, &start));
    return append_text(cx, target, &start);
}
