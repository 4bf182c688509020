/* ipc_index.c: finds the messages of an IPC stream by walking it, and those of a Feather file from its footer. */
#include "format/arrow/ipc_reader.h"

#include <stdlib.h>

typedef struct indexer {
    ctx *cx;
    arena *scope;
    ipc_source source;
    ipc_reader *reader;
    size_t sequence;
} indexer;

typedef struct ipc_message {
    flat_reader flat;
    int64_t kind; /* 0 at the end of a stream */
    ipc_buffer body;
} ipc_message;

static uint64_t source_size(ipc_source source) {
    return source.file ? source.file->size : source.bytes.size;
}

static status check_range(ctx *cx, ipc_source source, ipc_buffer range) {
    if (range.offset <= source_size(source) && range.size <= source_size(source) - range.offset) return OK;
    return fail_file(cx, source.path, "it is cut short, or is not Arrow data");
}

status ipc_source_read(ctx *cx, arena *scope, ipc_source source, ipc_buffer range, str *out) {
    TRY(check_range(cx, source, range));
    if (!source.file) return str_copy(scope, str_slice(source.bytes, range.offset, range.offset + range.size), out);
    char *bytes;
    TRY(ALLOCATE(scope, bytes, range.size));
    *out = (str){bytes, range.size};
    return file_read(cx, source.file, range.offset, range.size, bytes);
}

static status take_bytes(indexer *in, uint64_t *offset, uint64_t size, str *out) {
    TRY(ipc_source_read(in->cx, in->scope, in->source, (ipc_buffer){*offset, size}, out));
    *offset += size;
    return OK;
}

static status take_int32(indexer *in, uint64_t *offset, int64_t *out) {
    str bytes;
    TRY(take_bytes(in, offset, sizeof(int32_t), &bytes));
    *out = arrow_integer_at(bytes.data, 0, sizeof(int32_t), false);
    return OK;
}

static status fail_damaged(const indexer *in) {
    return fail_file(in->cx, in->source.path, "the header of an Arrow message is damaged");
}

static status take_message(indexer *in, uint64_t *offset, ipc_message *out) {
    *out = (ipc_message){0};
    int64_t size;
    TRY(check_interrupt(in->cx));
    TRY(take_int32(in, offset, &size));
    if (size == IPC_CONTINUATION) TRY(take_int32(in, offset, &size)); /* writers before 0.15 have none */
    if (size == 0) return OK;
    TRY(take_bytes(in, offset, (uint64_t)size, &out->flat.bytes));
    flat_object message = flat_root(&out->flat);
    int64_t version = flat_number(message, MESSAGE_VERSION, sizeof(int16_t), 0);
    out->kind = flat_number(message, MESSAGE_HEADER_KIND, 1, 0);
    out->body = (ipc_buffer){*offset, (uint64_t)flat_number(message, MESSAGE_BODY_SIZE, sizeof(int64_t), 0)};
    if (out->flat.damaged || out->kind == 0) return fail_damaged(in);
    if (version != IPC_VERSION_4 && version != IPC_VERSION_5)
        return fail_file(in->cx, in->source.path, "it has version %d of Arrow's metadata, not 4 or 5",
                         (int)version + 1);
    *offset += out->body.size;
    return check_range(in->cx, in->source, out->body);
}

static flat_object header_of(ipc_message *message) {
    return flat_child(flat_root(&message->flat), MESSAGE_HEADER);
}

static int compare_ids(const void *a, const void *b) {
    int64_t left = ((const ipc_dictionary *)a)->id, right = ((const ipc_dictionary *)b)->id;
    return (left > right) - (left < right);
}

ipc_dictionary *ipc_find_dictionary(const ipc_reader *reader, int64_t id) {
    if (reader->dictionaries.count == 0) return NULL;
    return bsearch(&(ipc_dictionary){.id = id}, reader->dictionaries.items, reader->dictionaries.count,
                   sizeof(ipc_dictionary), compare_ids);
}

static status list_dictionaries(indexer *in, const arrow_schema *schema, arrow_layout *layout) {
    if (schema->dictionary) {
        layout->dictionary_id = *(const int64_t *)schema->private_data;
        TRY(PUSH(in->scope, &in->reader->dictionaries, (ipc_dictionary){layout->dictionary_id, layout->children}));
        return list_dictionaries(in, schema->dictionary, layout->children);
    }
    for (size_t i = 0; i < layout->child_count; i++)
        TRY(list_dictionaries(in, schema->children[i], &layout->children[i]));
    return OK;
}

/* Fields may share a dictionary if they have one type, which also keeps a dictionary from containing itself. */
static status sort_dictionaries(indexer *in) {
    ipc_dictionary *all = in->reader->dictionaries.items;
    size_t count = in->reader->dictionaries.count, kept = 0;
    if (count) qsort(all, count, sizeof *all, compare_ids);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || all[i].id != all[kept - 1].id)
            all[kept++] = all[i];
        else if (!type_equal(all[i].values->type, all[kept - 1].values->type))
            return fail_file(in->cx, in->source.path, "fields of different types share a dictionary");
    }
    in->reader->dictionaries.count = kept;
    return OK;
}

static status add_schema(indexer *in, flat_object stored) {
    arrow_schema schema;
    arrow_layout *layout = &in->reader->layout;
    TRY(ipc_schema_decode(in->cx, in->scope, in->source.path, stored, &schema));
    TRY(arrow_layout_parse(in->cx, in->scope, &schema, layout));
    TRY(arrow_layout_fields(in->scope, layout, &in->reader->fields));
    TRY(list_dictionaries(in, &schema, layout));
    return sort_dictionaries(in);
}

static status parse_batch(indexer *in, flat_object stored, ipc_buffer body, ipc_batch *out) {
    *out = (ipc_batch){.row_count = (size_t)flat_number(stored, BATCH_LENGTH, sizeof(int64_t), 0),
                       .first_row = in->reader->row_count,
                       .sequence = in->sequence++,
                       .body = body,
                       .nodes = flat_items(flat_child(stored, BATCH_NODES), sizeof(ipc_node)),
                       .buffers = flat_items(flat_child(stored, BATCH_BUFFERS), sizeof(ipc_buffer)),
                       .view_buffer_counts = flat_items(flat_child(stored, BATCH_VIEW_BUFFER_COUNTS), sizeof(int64_t))};
    flat_object compression = flat_child(stored, BATCH_COMPRESSION);
    int64_t method = flat_number(compression, 0, 1, IPC_LZ4_FRAME);
    if (compression.position) out->method = method == IPC_ZSTD ? CODEC_ZSTD : CODEC_LZ4_FRAME;
    ipc_node first = {out->row_count};
    if (out->nodes.size) memcpy(&first, out->nodes.data, sizeof first);
    bool is_sound = out->row_count < NO_ROW && first.length == out->row_count && (uint64_t)method <= IPC_ZSTD;
    return is_sound && !stored.from->damaged ? OK : fail_damaged(in);
}

static status add_message(indexer *in, ipc_message *message) {
    flat_object header = header_of(message);
    ipc_batch found;
    if (message->kind == HEADER_BATCH) {
        TRY(parse_batch(in, header, message->body, &found));
        in->reader->row_count += found.row_count;
        return found.row_count ? PUSH(in->scope, &in->reader->batches, found) : OK;
    }
    if (message->kind != HEADER_DICTIONARY) return fail_damaged(in);
    ipc_dictionary *known = ipc_find_dictionary(in->reader, flat_number(header, DICTIONARY_ID, sizeof(int64_t), 0));
    bool is_delta = flat_number(header, DICTIONARY_IS_DELTA, sizeof(bool), false);
    if (!known) return fail_damaged(in);
    TRY(parse_batch(in, flat_child(header, DICTIONARY_BATCH), message->body, &found));
    if (!is_delta || known->editions.count == 0) TRY(PUSH(in->scope, &known->editions, (ipc_edition){0}));
    return PUSH(in->scope, &known->editions.items[known->editions.count - 1].parts, found);
}

static status index_stream(indexer *in) {
    uint64_t offset = 0, size = source_size(in->source);
    ipc_message message;
    TRY(take_message(in, &offset, &message));
    if (message.kind != HEADER_SCHEMA) return fail_file(in->cx, in->source.path, "it starts with no Arrow schema");
    TRY(add_schema(in, header_of(&message)));
    while (offset < size) {
        TRY(take_message(in, &offset, &message));
        if (message.kind == 0) break;
        TRY(add_message(in, &message));
    }
    return offset == size ? OK : fail_file(in->cx, in->source.path, "more follows the end of its Arrow stream");
}

/* `*unclaimed` counts down the file's bytes, so that blocks cannot name the same ones over and over. */
static status add_blocks(indexer *in, str blocks, uint64_t *unclaimed) {
    for (size_t at = 0; at < blocks.size; at += sizeof(ipc_block)) {
        ipc_block block;
        ipc_message message;
        memcpy(&block, blocks.data + at, sizeof block);
        uint64_t end = block.offset;
        TRY(take_message(in, &end, &message));
        if (message.kind == 0 || __builtin_sub_overflow(*unclaimed, end - block.offset, unclaimed))
            return fail_damaged(in);
        TRY(add_message(in, &message));
    }
    return OK;
}

static status index_file(indexer *in) {
    uint64_t unclaimed = source_size(in->source), footer_end = unclaimed - strlen(IPC_MAGIC) - sizeof(int32_t);
    uint64_t offset = footer_end;
    int64_t footer_size;
    str magic;
    TRY(take_int32(in, &offset, &footer_size));
    TRY(take_bytes(in, &offset, strlen(IPC_MAGIC), &magic));
    if (!str_equal(magic, STR(IPC_MAGIC))) return fail_file(in->cx, in->source.path, "it is cut short");
    flat_reader flat = {0};
    offset = footer_end - (uint64_t)footer_size;
    TRY(take_bytes(in, &offset, (uint64_t)footer_size, &flat.bytes));
    flat_object footer = flat_root(&flat);
    str dictionaries = flat_items(flat_child(footer, FOOTER_DICTIONARIES), sizeof(ipc_block));
    str batches = flat_items(flat_child(footer, FOOTER_BATCHES), sizeof(ipc_block));
    TRY(add_schema(in, flat_child(footer, FOOTER_SCHEMA)));
    TRY(add_blocks(in, dictionaries, &unclaimed));
    return add_blocks(in, batches, &unclaimed);
}

status ipc_read_index(ctx *cx, arena *scope, ipc_source source, ipc_reader *out) {
    *out = (ipc_reader){0};
    indexer in = {cx, scope, source, out};
    str start;
    TRY(take_bytes(&in, &(uint64_t){0}, strlen(IPC_MAGIC), &start));
    if (memcmp(start.data, "FEA1", 4) == 0)
        return fail_file(cx, source.path, "it is a Feather file of version 1; save it as version 2");
    TRY(str_equal(start, STR(IPC_MAGIC)) ? index_file(&in) : index_stream(&in));
    return ipc_decode_dictionaries(cx, scope, source, out);
}
