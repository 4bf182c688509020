/* writer.c: puts a Parquet file together: each part becomes a row group, whose chunks are encoded in parallel. */
#include "format/options.h"
#include "format/parquet/chunk_writer.h"
#include "format/parquet/parquet.h"
#include "format/parquet/spark_notes.h"
#include "format/parquet/variant_split.h"
#include "value/number.h"

enum { ROW_GROUP_ROWS = 1 << 19, MOST_SPLIT_BYTES = 256 << 20 };
enum { LEAST_INDEXED_ROWS = 1 << 15 }; /* a smaller group seldom has a second page for an index to skip */

/* Leaves that are encoded together: all those of a column with a shredded variant, or else just one. */
typedef struct leaf_run {
    size_t first, count;
    bool is_shredded;
} leaf_run;

typedef struct parquet_writer {
    file_writer base;
    arena *scope;
    new_file *target;
    file_request request;
    parquet_layout layout;
    LIST(leaf_run) pieces;
    int64_t compression;
    codec method;
    file_metadata footer;
    text column_indexes, offset_indexes; /* chunks hold places within these until the end */
} parquet_writer;

static bool has_shredded_variant(const parquet_layout *layout, size_t column) {
    for (size_t i = 0; i < layout->sites.count; i++)
        if (layout->sites.items[i].column == column) return true;
    return false;
}

static status begin(ctx *cx, file_writer *self, batch_list first_rows) {
    parquet_writer *writer = (parquet_writer *)self;
    const parquet_layout *layout = &writer->layout;
    TRY(parquet_plan_layout(cx, writer->scope, &writer->request, first_rows, &writer->layout));
    writer->pieces.count = 0;
    for (size_t i = 0; i < layout->leaves.count; i++) {
        size_t column = layout->leaves.items[i].column;
        bool is_shredded = has_shredded_variant(layout, column);
        if (!is_shredded || i == 0 || layout->leaves.items[i - 1].column != column)
            TRY(PUSH(writer->scope, &writer->pieces, (leaf_run){.first = i, .is_shredded = is_shredded}));
        size_t width = ++writer->pieces.items[writer->pieces.count - 1].count;
        if (is_shredded)
            self->part_rows = size_min(self->part_rows, divide_up(MOST_SPLIT_BYTES, width * sizeof(datum)));
    }
    self->pieces_per_part = writer->pieces.count;
    return OK;
}

static status split_variants(ctx *cx, arena *scope, const parquet_layout *layout, size_t column, file_part *part) {
    batch_list whole = part->batches;
    part->batches = (batch_list){0};
    for (size_t i = 0; i < whole.count; i++) {
        batch rows;
        TRY(batch_new(scope, whole.items[i].width, whole.items[i].count, &rows));
        memcpy(rows.columns, whole.items[i].columns, rows.width * sizeof *rows.columns);
        for (size_t j = 0; j < layout->sites.count; j++)
            if (layout->sites.items[j].column == column)
                TRY(variant_split(cx, scope, &layout->sites.items[j], &rows.columns[column]));
        TRY(PUSH(scope, &part->batches, rows));
    }
    return OK;
}

static status encode(ctx *cx, const file_writer *self, encoding_space space, const file_part *part, size_t piece,
                     void **out) {
    const parquet_writer *writer = (const parquet_writer *)self;
    leaf_run run = writer->pieces.items[piece];
    const written_leaf *leaves = &writer->layout.leaves.items[run.first];
    written_chunk *chunks;
    TRY(NEW(space.scope, chunks, run.count));
    *out = chunks;
    file_part stored = *part;
    arena *split;
    TRY(arena_children(&cx->scratch, 1, &split));
    if (run.is_shredded) TRY(split_variants(cx, split, &writer->layout, leaves->column, &stored));
    for (size_t i = 0; i < run.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(chunk_write(cx, space, writer->method, &leaves[i], &stored, &chunks[i]));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

/* Completes the chunk's metadata for its place at the end of the file, in memory that lasts until the footer. */
static status describe_chunk(const parquet_writer *writer, const written_leaf *leaf, const written_chunk *chunk,
                             chunk_metadata *out) {
    *out = chunk->metadata;
    out->present = thrift_bit(STATISTICS_ID);
    out->physical = leaf->physical;
    out->path = leaf->names;
    out->compression = writer->compression;
    out->dictionary_offset = (int64_t)writer->target->size;
    out->data_offset += out->dictionary_offset;
    TRY(PUSH(writer->scope, &out->encodings, ENCODING_RLE));
    TRY(PUSH(writer->scope, &out->encodings, chunk->encoding));
    if (chunk->encoding == ENCODING_RLE_DICTIONARY) {
        out->present |= thrift_bit(DICTIONARY_OFFSET_ID);
        TRY(PUSH(writer->scope, &out->encodings, ENCODING_PLAIN));
    }
    TRY(str_copy(writer->scope, out->statistics.min, &out->statistics.min));
    return str_copy(writer->scope, out->statistics.max, &out->statistics.max);
}

static index_place add_index(text *indexes, const thrift_shape *shape, const void *index) {
    size_t start = indexes->size;
    thrift_write(indexes, shape, index);
    return (index_place){(int64_t)start, (int64_t)(indexes->size - start)};
}

static void index_chunk(parquet_writer *writer, written_chunk *chunk, column_chunk *described) {
    for (size_t i = 0; i < chunk->offsets.pages.count; i++)
        chunk->offsets.pages.items[i].offset += described->metadata.data_offset;
    described->present |= thrift_bit(OFFSET_INDEX_ID) | thrift_bit(OFFSET_INDEX_SIZE_ID);
    described->offset_index = add_index(&writer->offset_indexes, &offset_index_shape, &chunk->offsets);
    if (chunk->limits.mins.count == 0) return;
    chunk->limits.present = thrift_bit(NULL_COUNTS_ID);
    described->present |= thrift_bit(COLUMN_INDEX_ID) | thrift_bit(COLUMN_INDEX_SIZE_ID);
    described->column_index = add_index(&writer->column_indexes, &column_index_shape, &chunk->limits);
}

static status append(ctx *cx, file_writer *self, const file_part *part, void *const *pieces) {
    parquet_writer *writer = (parquet_writer *)self;
    row_group group = {.row_count = (int64_t)part->row_count, .chunks.count = writer->layout.leaves.count};
    TRY(NEW(writer->scope, group.chunks.items, group.chunks.count));
    const leaf_run *runs = writer->pieces.items;
    for (size_t i = 0, piece = 0; i < group.chunks.count; i++) {
        if (i == runs[piece].first + runs[piece].count) piece++;
        written_chunk *chunk = (written_chunk *)pieces[piece] + (i - runs[piece].first);
        column_chunk *described = &group.chunks.items[i];
        described->present = thrift_bit(CHUNK_METADATA_ID);
        TRY(describe_chunk(writer, &writer->layout.leaves.items[i], chunk, &described->metadata));
        if (part->row_count > LEAST_INDEXED_ROWS) index_chunk(writer, chunk, described);
        TRY(file_append_all(cx, writer->target, chunk->blocks));
        group.expanded_bytes += chunk->metadata.expanded_bytes;
    }
    writer->footer.row_count += group.row_count;
    return PUSH(writer->scope, &writer->footer.row_groups, group);
}

static status append_indexes(ctx *cx, parquet_writer *writer) {
    str indexes[2];
    TRY(text_finish(&writer->column_indexes, &indexes[0]));
    TRY(text_finish(&writer->offset_indexes, &indexes[1]));
    for (size_t i = 0; i < writer->footer.row_groups.count; i++) {
        const row_group *group = &writer->footer.row_groups.items[i];
        for (size_t j = 0; j < group->chunks.count; j++) {
            group->chunks.items[j].column_index.offset += (int64_t)writer->target->size;
            group->chunks.items[j].offset_index.offset += (int64_t)(writer->target->size + indexes[0].size);
        }
    }
    return file_append_all(cx, writer->target, (str_list){indexes, COUNT_OF(indexes)});
}

static status finish(ctx *cx, file_writer *self) {
    parquet_writer *writer = (parquet_writer *)self;
    TRY(append_indexes(cx, writer));
    writer->footer.schema = writer->layout.elements;
    for (size_t i = 0; i < writer->layout.leaves.count; i++)
        TRY(PUSH(writer->scope, &writer->footer.column_orders, (parquet_choice){thrift_bit(TYPE_ORDER_ID)}));
    text footer = {.scope = &cx->scratch};
    thrift_write(&footer, &file_metadata_shape, &writer->footer);
    if (footer.size > INT32_MAX) return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A Parquet footer may take 2 GB.");
    uint32_t size = (uint32_t)footer.size;
    text_append(&footer, (str){(const char *)&size, sizeof size});
    text_append_word(&footer, PARQUET_MAGIC);
    str bytes;
    TRY(text_finish(&footer, &bytes));
    return file_append(cx, writer->target, bytes);
}

static status read_options(ctx *cx, const file_request *request, parquet_writer *writer) {
    static const char *const known[] = {"path", "format", "compression", "rowGroupRows", NULL};
    TRY(options_refuse_others(cx, request, known));
    str written = STR("snappy");
    option_find(request, "compression", &written);
    if (!codec_find(written, &writer->method))
        return fail(cx, ERR_CODEC_NOT_AVAILABLE__WITH_AVAILABLE_CODECS_SUGGESTION, request->at,
                    "Parquet can be compressed with snappy, zstd, gzip or lz4, or none.");
    while (parquet_codecs[writer->compression] != writer->method)
        writer->compression++;
    int64_t rows = ROW_GROUP_ROWS;
    if (option_find(request, "rowGroupRows", &written) &&
        (!number_parse_integer(written, &rows) || rows < 1 || rows > INT32_MAX))
        return fail_option(cx, request, "rowGroupRows", "a positive INT");
    writer->base.part_rows = (size_t)rows;
    return OK;
}

status parquet_create_writer(ctx *cx, arena *scope, const file_request *request, new_file *target, file_writer **out) {
    parquet_writer *writer;
    TRY(NEW(scope, writer, 1));
    *writer = (parquet_writer){
        .base = {.begin = begin, .encode = encode, .append = append, .finish = finish}, scope, target, *request};
    writer->column_indexes.scope = writer->offset_indexes.scope = scope;
    TRY(read_options(cx, request, writer));
    TRY(begin(cx, &writer->base, (batch_list){0})); /* refuses what cannot be written before any row is read */
    writer->footer = (file_metadata){
        .present = thrift_bit(WRITER_ID) | thrift_bit(COLUMN_ORDERS_ID), .version = 2, .writer = STR("hitherto")};
    TRY(spark_notes_add(scope, request->schema, &writer->footer));
    *out = &writer->base;
    return file_append(cx, target, STR(PARQUET_MAGIC));
}
