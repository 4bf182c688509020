/* chunk_writer.c: writes version 1 pages, each with a checksum and of whole rows.
 * Method: a chunk starts with a dictionary, and starts again without one if its values prove too varied.
 *         Integers are then written as differences, which suits times and sequence numbers, and strings
 *         apart from their lengths, which would slow the compressor down with short matches. */
#include "format/parquet/chunk_writer.h"

#include "column/key_table.h"
#include "format/parquet/encode.h"
#include "format/parquet/extremes.h"
#include "format/parquet/shred.h"

#include <libdeflate.h>

enum {
    PAGE_ENTRIES = 1 << 15,
    PAGE_BYTES = 512 << 10,
    LARGEST_BATCH_BYTES = 64 << 20, /* a batch with more for one leaf is split, so that no page nears 2 GB */
    LARGEST_DICTIONARY_BYTES = 1 << 20,
    VALUES_TO_JUDGE_BY = 1 << 14,
};

typedef struct chunk_writer {
    encoding_space space;
    codec method;
    const written_leaf *leaf;
    written_chunk *chunk;
    extremes extremes;
    size_t row_count, value_count;
    bool lacks_page_limits;
    key_table *known; /* the dictionary's ids, if the chunk has one */
    text dictionary;  /* its entries, plain */
    size_t dictionary_count;
    str_list strings; /* its entries, if they are strings */

    /* The page so far. Levels are arrays of uint32_t; definitions are left out while all are the greatest. */
    size_t page_entries, page_rows, page_values;
    extremes page_extremes;
    text repetitions, definitions, lengths, values, encoded;
} chunk_writer;

static status append_page(ctx *cx, chunk_writer *writer, page_header header, const text *contents) {
    if (contents->failed) return ERR_OUT_OF_MEMORY;
    arena *scope = writer->space.scope;
    str body, heading;
    TRY(codec_compress(cx, writer->space.codecs, writer->method, (str){contents->data, contents->size}, scope, &body));
    header.present |= thrift_bit(CHECKSUM_ID);
    header.checksum = (int32_t)libdeflate_crc32(0, body.data, body.size);
    header.expanded_bytes = (int64_t)contents->size;
    header.stored_bytes = (int64_t)body.size;
    text written = {.scope = scope};
    thrift_write(&written, &page_header_shape, &header);
    TRY(text_finish(&written, &heading));
    written_chunk *chunk = writer->chunk;
    chunk->metadata.expanded_bytes += (int64_t)heading.size + header.expanded_bytes;
    chunk->metadata.stored_bytes += (int64_t)heading.size + header.stored_bytes;
    TRY(PUSH(scope, &chunk->blocks, heading));
    return PUSH(scope, &chunk->blocks, body);
}

static void write_levels(text *out, const text *levels, size_t count, uint32_t most) {
    if (most == 0) return;
    size_t start = out->size;
    uint32_t size;
    text_repeat(out, '\0', sizeof size);
    if (levels->size)
        encode_runs(out, (const uint32_t *)levels->data, count, bit_width(most));
    else
        encode_repeats(out, most, count, bit_width(most));
    size = (uint32_t)(out->size - start - sizeof size);
    if (!out->failed) memcpy(out->data + start, &size, sizeof size);
}

static void write_values(const chunk_writer *writer, text *out) {
    str values = {writer->values.data, writer->values.size};
    if (writer->known) {
        unsigned width = bit_width(size_max(writer->dictionary_count, 2) - 1);
        text_append_char(out, (char)width);
        encode_runs(out, (const uint32_t *)values.data, values.size / sizeof(uint32_t), width);
    } else if (writer->chunk->encoding == ENCODING_DELTA_INTEGERS) {
        size_t width = writer->leaf->physical == PHYSICAL_INT32 ? sizeof(int32_t) : sizeof(int64_t);
        encode_deltas(out, values.data, values.size / width, width);
    } else if (writer->chunk->encoding == ENCODING_DELTA_LENGTHS) {
        encode_deltas(out, writer->lengths.data, writer->page_values, sizeof(uint32_t));
        text_append(out, values);
    } else if (writer->leaf->physical == PHYSICAL_BOOLEAN) {
        encode_booleans(out, (const uint8_t *)values.data, values.size);
    } else {
        text_append(out, values);
    }
}

/* Each of the page's distinct strings is compared once. */
static status measure_page_strings(ctx *cx, chunk_writer *writer) {
    bool *is_used;
    str *used;
    TRY(NEW(&cx->scratch, is_used, writer->strings.count));
    TRY(ALLOCATE(&cx->scratch, used, writer->strings.count));
    for (size_t i = 0; i < writer->page_values; i++)
        is_used[((const uint32_t *)writer->values.data)[i]] = true;
    size_t count = 0;
    for (size_t i = 0; i < writer->strings.count; i++) {
        used[count] = writer->strings.items[i];
        count += is_used[i];
    }
    extremes_add(cx, &writer->page_extremes, &(vector){.type = type_of(TYPE_BINARY), .count = count, .data = used});
    return OK;
}

static status index_page(chunk_writer *writer, int64_t offset) {
    arena *scope = writer->space.scope;
    written_chunk *chunk = writer->chunk;
    int64_t first_row = (int64_t)(writer->row_count - writer->page_rows);
    TRY(PUSH(scope, &chunk->offsets.pages,
             (page_location){0, offset, chunk->metadata.stored_bytes - offset, first_row}));
    chunk_statistics limits = {0};
    TRY(extremes_describe(scope, &writer->page_extremes, &limits));
    extremes_merge(&writer->extremes, &writer->page_extremes);
    writer->page_extremes = (extremes){.physical = writer->leaf->physical};
    writer->lacks_page_limits |= writer->page_values > 0 && !thrift_has(limits.present, MIN_ID);
    TRY(PUSH(scope, &chunk->limits.null_pages, writer->page_values == 0));
    TRY(PUSH(scope, &chunk->limits.null_counts, (int64_t)(writer->page_entries - writer->page_values)));
    TRY(PUSH(scope, &chunk->limits.mins, limits.min));
    return PUSH(scope, &chunk->limits.maxes, limits.max);
}

static status finish_page(ctx *cx, chunk_writer *writer) {
    size_t count = writer->page_entries;
    if (count == 0) return OK;
    if (writer->repetitions.failed || writer->definitions.failed || writer->values.failed) return ERR_OUT_OF_MEMORY;
    writer->encoded.size = 0;
    write_levels(&writer->encoded, &writer->repetitions, count, writer->leaf->max_repetition);
    write_levels(&writer->encoded, &writer->definitions, count, writer->leaf->max_definition);
    write_values(writer, &writer->encoded);
    if (writer->strings.count) TRY(measure_page_strings(cx, writer));
    page_contents contents = {.entry_count = (int64_t)count,
                              .encoding = writer->chunk->encoding,
                              .definition_encoding = ENCODING_RLE,
                              .repetition_encoding = ENCODING_RLE};
    page_header header = {thrift_bit(DATA_PAGE_ID), .kind = PAGE_DATA, .contents = contents};
    int64_t offset = writer->chunk->metadata.stored_bytes;
    TRY(append_page(cx, writer, header, &writer->encoded));
    TRY(index_page(writer, offset));
    writer->page_entries = writer->page_rows = writer->page_values = 0;
    writer->repetitions.size = writer->definitions.size = writer->lengths.size = writer->values.size = 0;
    return OK;
}

static str bytes_of(const uint32_t *numbers, size_t count) {
    return (str){(const char *)numbers, count * sizeof *numbers};
}

static void add_levels(chunk_writer *writer, const shredded *rows) {
    size_t before = writer->page_entries;
    writer->page_entries += rows->entry_count;
    if (rows->repetitions) text_append(&writer->repetitions, bytes_of(rows->repetitions, rows->entry_count));
    if (!rows->definitions && writer->definitions.size == 0) return;
    size_t fully_defined = rows->definitions ? before : writer->page_entries;
    for (size_t i = writer->definitions.size / sizeof(uint32_t); i < fully_defined; i++)
        text_append(&writer->definitions, bytes_of(&writer->leaf->max_definition, 1));
    if (rows->definitions) text_append(&writer->definitions, bytes_of(rows->definitions, rows->entry_count));
}

static size_t plain_size(const vector *values) {
    if (type_storage(values->type) != STORE_BYTES) return values->count * type_width(values->type);
    size_t size = values->count * sizeof(uint32_t);
    for (size_t i = 0; i < values->count; i++)
        size += vector_str(values, i).size;
    return size;
}

static status add_plain(ctx *cx, chunk_writer *writer, vector values, text *out) {
    TRY(vector_flatten(&cx->scratch, &values, &values));
    size_t size = plain_size(&values);
    char *next = text_extend(out, size);
    TRY(allocated(next));
    if (writer->leaf->physical != PHYSICAL_BYTES) {
        memcpy(next, values.data, size);
        return OK;
    }
    for (size_t i = 0; i < values.count; i++) {
        str value = ((const str *)values.data)[i];
        next = mempcpy(next, &(uint32_t){(uint32_t)value.size}, sizeof(uint32_t));
        if (value.size) next = mempcpy(next, value.data, value.size);
    }
    return OK;
}

static status add_strings_apart(chunk_writer *writer, const vector *flat) {
    const str *strings = flat->data;
    size_t length_bytes = flat->count * sizeof(uint32_t);
    uint32_t *lengths = (uint32_t *)text_extend(&writer->lengths, length_bytes);
    char *next = text_extend(&writer->values, plain_size(flat) - length_bytes);
    if (writer->lengths.failed || writer->values.failed) return ERR_OUT_OF_MEMORY;
    for (size_t i = 0; i < flat->count; i++) {
        lengths[i] = (uint32_t)strings[i].size;
        if (strings[i].size) next = mempcpy(next, strings[i].data, strings[i].size);
    }
    return OK;
}

/* Gives STOP once the dictionary is not worth having. */
static status add_indices(ctx *cx, chunk_writer *writer, const vector *values) {
    uint32_t *ids = (uint32_t *)text_extend(&writer->values, values->count * sizeof *ids), *new_rows;
    TRY(allocated(ids));
    TRY(key_table_add(cx, writer->known, values, values->count, ids));
    size_t added = key_table_count(writer->known) - writer->dictionary_count;
    if (added == 0) return OK;
    TRY(find_first_rows(cx, ids, writer->dictionary_count, added, &new_rows));
    vector entries;
    TRY(vector_take(&cx->scratch, values, new_rows, added, &entries));
    if (writer->dictionary.size + plain_size(&entries) > LARGEST_DICTIONARY_BYTES) return STOP;
    writer->dictionary_count += added;
    bool is_mostly_distinct = writer->dictionary_count > writer->value_count / 16 * 15;
    if (is_mostly_distinct && writer->value_count >= VALUES_TO_JUDGE_BY) return STOP;
    for (size_t i = 0; writer->leaf->physical == PHYSICAL_BYTES && i < added; i++)
        TRY(PUSH(writer->dictionary.scope, &writer->strings, vector_str(&entries, i)));
    return add_plain(cx, writer, entries, &writer->dictionary);
}

static status add_values(ctx *cx, chunk_writer *writer, const vector *values) {
    for (size_t start = 0; start < values->count; start += MAX_BATCH_ROWS) {
        vector slice;
        TRY(vector_slice(&cx->scratch, values, start, size_min(MAX_BATCH_ROWS, values->count - start), &slice));
        writer->value_count += slice.count;
        writer->page_values += slice.count;
        if (!writer->known) TRY(vector_flatten(&cx->scratch, &slice, &slice));
        if (!writer->known || writer->leaf->physical != PHYSICAL_BYTES)
            extremes_add(cx, &writer->page_extremes, &slice);
        if (writer->known)
            TRY(add_indices(cx, writer, &slice));
        else if (writer->chunk->encoding == ENCODING_DELTA_LENGTHS)
            TRY(add_strings_apart(writer, &slice));
        else
            TRY(add_plain(cx, writer, slice, &writer->values));
    }
    return OK;
}

static status add_rows(ctx *cx, chunk_writer *writer, const vector *column, size_t start, size_t count) {
    TRY(check_interrupt(cx));
    arena_mark mark = arena_save(&cx->scratch);
    vector slice;
    shredded rows;
    TRY(vector_slice(&cx->scratch, column, start, count, &slice));
    TRY(shred(cx, writer->leaf, &slice, &rows));
    if (count > 1 && rows.entry_count + (writer->known ? 0 : plain_size(&rows.values)) > LARGEST_BATCH_BYTES) {
        arena_rewind(&cx->scratch, mark);
        TRY(add_rows(cx, writer, column, start, count / 2));
        return add_rows(cx, writer, column, start + count / 2, count - count / 2);
    }
    writer->chunk->metadata.entry_count += (int64_t)rows.entry_count;
    writer->row_count += count;
    writer->page_rows += count;
    add_levels(writer, &rows);
    TRY(add_values(cx, writer, &rows.values));
    if (writer->page_entries >= PAGE_ENTRIES || writer->values.size >= PAGE_BYTES) TRY(finish_page(cx, writer));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

/* It is written last, when it is whole, but must be stored first. */
static status prepend_dictionary(ctx *cx, chunk_writer *writer) {
    written_chunk *chunk = writer->chunk;
    str_list data_blocks = chunk->blocks;
    int64_t data_bytes = chunk->metadata.stored_bytes;
    chunk->blocks = (str_list){0};
    page_contents contents = {.entry_count = (int64_t)writer->dictionary_count, .encoding = ENCODING_PLAIN};
    page_header header = {thrift_bit(DICTIONARY_PAGE_ID), .kind = PAGE_DICTIONARY, .contents = contents};
    TRY(append_page(cx, writer, header, &writer->dictionary));
    chunk->metadata.data_offset = chunk->metadata.stored_bytes - data_bytes;
    for (size_t i = 0; i < data_blocks.count; i++)
        TRY(PUSH(writer->space.scope, &chunk->blocks, data_blocks.items[i]));
    return OK;
}

/* Gives STOP if a dictionary was asked for and is of no use. */
static status write_pages(ctx *cx, chunk_writer writer, const file_part *part, int64_t encoding, arena *buffers) {
    written_chunk *chunk = writer.chunk;
    *chunk = (written_chunk){.encoding = encoding};
    writer.repetitions = writer.definitions = writer.lengths = writer.values = (text){buffers};
    writer.dictionary = writer.encoded = (text){buffers};
    if (encoding == ENCODING_RLE_DICTIONARY) {
        type key = type_of(writer.leaf->physical == PHYSICAL_BYTES ? TYPE_BINARY : TYPE_BIGINT);
        if (writer.leaf->physical == PHYSICAL_INT32 || writer.leaf->physical == PHYSICAL_FLOAT) key = type_of(TYPE_INT);
        TRY(key_table_create(cx, buffers, &key, 1, KEYS_PRIVATE, &writer.known));
    }
    for (size_t i = 0; i < part->batches.count; i++) {
        const batch *rows = &part->batches.items[i];
        TRY(add_rows(cx, &writer, &rows->columns[writer.leaf->column], 0, rows->count));
    }
    if (writer.known && writer.dictionary_count == writer.value_count) return STOP;
    TRY(finish_page(cx, &writer));
    if (writer.known) TRY(prepend_dictionary(cx, &writer));
    if (writer.lacks_page_limits) chunk->limits = (column_index){0};
    chunk_statistics *statistics = &chunk->metadata.statistics;
    statistics->present = thrift_bit(NULL_COUNT_ID);
    statistics->null_count = chunk->metadata.entry_count - (int64_t)writer.value_count;
    return extremes_describe(writer.space.scope, &writer.extremes, statistics);
}

/* Sorted integers that seldom repeat are smaller as differences, which also need no hashing. Goes by the first batch.
 */
static status climbs_steadily(ctx *cx, const written_leaf *leaf, const file_part *part, bool *out) {
    *out = false;
    if (part->batches.count == 0) return OK;
    const vector *column = &part->batches.items[0].columns[leaf->column];
    if (!type_is_integral(column->type) && !type_is_datetime(column->type)) return OK;
    const int64_t *values;
    size_t rises = 0;
    TRY(vector_as_int64(&cx->scratch, column, &values));
    for (size_t i = 1; i < column->count; i++) {
        if (vector_is_null(column, i) || vector_is_null(column, i - 1) || values[i] < values[i - 1]) return OK;
        rises += values[i] > values[i - 1];
    }
    *out = rises >= MAX_BATCH_ROWS / 8;
    return OK;
}

status chunk_write(ctx *cx, encoding_space space, codec method, const written_leaf *leaf, const file_part *part,
                   written_chunk *out) {
    physical_type physical = leaf->physical;
    chunk_writer writer = {.space = space, .method = method, .leaf = leaf, .chunk = out, .extremes.physical = physical};
    writer.page_extremes = writer.extremes;
    arena *buffers;
    TRY(arena_children(&cx->scratch, 1, &buffers));
    bool climbs;
    TRY(climbs_steadily(cx, leaf, part, &climbs));
    if (physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_FIXED_BYTES && !climbs) {
        arena_mark mark = arena_save(space.scope);
        status outcome = write_pages(cx, writer, part, ENCODING_RLE_DICTIONARY, buffers);
        if (outcome != STOP) return outcome;
        arena_rewind(space.scope, mark);
        arena_rewind(buffers, (arena_mark){0});
    }
    if (physical == PHYSICAL_BYTES) return write_pages(cx, writer, part, ENCODING_DELTA_LENGTHS, buffers);
    bool is_integer = physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    return write_pages(cx, writer, part, is_integer ? ENCODING_DELTA_INTEGERS : ENCODING_PLAIN, buffers);
}
