#include "format/parquet/pages.h"

#include "format/bytes.h"

#include <libdeflate.h>

enum {
    HEADER_GUESS_BYTES = 256, /* read with each page, so that the next header seldom needs a call of its own */
    LEAST_READ_BYTES = 4096,
    UNCOUNTED_HEADER_BYTES = 100, /* parquet-mr before 1.2.9 left the dictionary's header out of a chunk's size */
    VALUE_ALIGNMENT = 16,
};

static status check(ctx *cx, const page_reader *pages, bool sound) {
    return sound ? OK : fail_leaf(cx, pages->leaf, "has a damaged or missing page");
}

static status find_codec(ctx *cx, page_reader *pages, int64_t compression) {
    if ((uint64_t)compression >= COMPRESSION_COUNT || compression == COMPRESSION_LZO)
        return fail_leaf(cx, pages->leaf, "is compressed with LZO or an unknown codec");
    pages->method = parquet_codecs[compression];
    return OK;
}

status pages_open(ctx *cx, const group_source *source, const parquet_leaf *leaf, page_reader *out) {
    *out = (page_reader){.source = source, .leaf = leaf};
    const column_chunk *chunk = &source->group->chunks.items[leaf->index];
    if (thrift_has(chunk->present, ENCRYPTION_ID)) return fail_leaf(cx, leaf, "is encrypted");
    if (chunk->other_file.size) return fail_leaf(cx, leaf, "is kept in another file");
    const chunk_metadata *facts = &chunk->metadata;
    bool dictionary_leads = facts->dictionary_offset > 0 && facts->dictionary_offset < facts->data_offset;
    uint64_t limit = source->parquet->footer_offset;
    out->next = (uint64_t)(dictionary_leads ? facts->dictionary_offset : facts->data_offset);
    TRY(check(cx, out, out->next <= limit && (uint64_t)facts->stored_bytes <= limit - out->next));
    out->end = size_min(limit, out->next + (uint64_t)facts->stored_bytes + UNCOUNTED_HEADER_BYTES);
    return find_codec(cx, out, facts->compression);
}

/* Room for `size` bytes, of which the first `aligned_size` end on a boundary. A page ends with its values, so
 * that aligns them too, however many bytes of levels come first, and they can be used where they lie. */
static status reserve(arena *scope, page_buffer *buffer, size_t size, size_t aligned_size, char **out) {
    if (buffer->capacity < size + VALUE_ALIGNMENT) {
        buffer->capacity = size + VALUE_ALIGNMENT + buffer->capacity / 2;
        TRY(ALLOCATE(scope, buffer->data, buffer->capacity));
    }
    *out = buffer->data + -aligned_size % VALUE_ALIGNMENT;
    return OK;
}

/* Gives `size` or more of the chunk's next bytes, without passing them. */
static status peek(ctx *cx, page_reader *pages, size_t size, str *out) {
    TRY(check(cx, pages, size <= pages->end - pages->next));
    bool is_in_window =
        pages->next >= pages->window_offset && pages->next + size <= pages->window_offset + pages->window.size;
    if (!pages->window.data || !is_in_window) {
        size_t wanted = size_min(size_max(size + HEADER_GUESS_BYTES, LEAST_READ_BYTES), pages->end - pages->next);
        char *bytes;
        TRY(reserve(pages->source->scope, &pages->stored, wanted, size, &bytes));
        TRY(file_read(cx, pages->source->opened, pages->next, wanted, bytes));
        if (pages->source->bytes_read) *pages->source->bytes_read += wanted;
        pages->window = (str){bytes, wanted};
        pages->window_offset = pages->next;
    }
    *out = str_slice(pages->window, pages->next - pages->window_offset, pages->window.size);
    return OK;
}

/* A header does not say how long it is, so a failure may only mean that more bytes are needed. */
static status read_header(ctx *cx, page_reader *pages, page_header *out) {
    size_t left = pages->end - pages->next;
    for (size_t size = 1;;) {
        str bytes;
        TRY(peek(cx, pages, size, &bytes));
        str rest = bytes;
        if (thrift_read(&cx->scratch, &rest, &page_header_shape, out) == OK) {
            pages->next += bytes.size - rest.size;
            return OK;
        }
        TRY(check(cx, pages, bytes.size < size_min(left, MAX_PAGE_HEADER_BYTES)));
        size = size_min(left, bytes.size * 4);
    }
}

static status read_body(ctx *cx, page_reader *pages, const page_header *header, str *out) {
    TRY(check(cx, pages, header->stored_bytes >= 0 && header->expanded_bytes >= 0));
    TRY(peek(cx, pages, (size_t)header->stored_bytes, out));
    out->size = (size_t)header->stored_bytes;
    pages->next += out->size;
    if (thrift_has(header->present, CHECKSUM_ID) &&
        libdeflate_crc32(0, out->data, out->size) != (uint32_t)header->checksum)
        return fail_leaf(cx, pages->leaf, "has a page that does not match its checksum");
    return OK;
}

static status expand_into(ctx *cx, page_reader *pages, page_buffer *buffer, size_t size, str *bytes) {
    TRY(check(cx, pages, size <= codec_most_expanded(pages->method, bytes->size)));
    char *space;
    TRY(reserve(pages->source->scope, buffer, size, size, &space));
    if (size) TRY(codec_expand(cx, pages->source->codecs, pages->method, pages->leaf->path, *bytes, space, size));
    *bytes = (str){space, size};
    return OK;
}

static status expand(ctx *cx, page_reader *pages, size_t size, str *bytes) {
    if (pages->method == CODEC_NONE) return check(cx, pages, size == bytes->size);
    return expand_into(cx, pages, &pages->expanded, size, bytes);
}

static status take_levels(ctx *cx, page_reader *pages, int64_t encoding, page_buffer *spare, page *from,
                          run_decoder *levels) {
    if (levels->width == 0) return OK;
    if (encoding != ENCODING_BIT_PACKED)
        return check(cx, pages, encoding == ENCODING_RLE && take_sized(&from->values, &levels->input));
    char *space;
    TRY(reserve(pages->source->scope, spare, from->values.size, 0, &space));
    return check(cx, pages, runs_from_bit_packed(&from->values, levels->width, from->entry_count, space, levels));
}

static status open_data_page(ctx *cx, page_reader *pages, const page_header *header, page *out) {
    TRY(expand(cx, pages, (size_t)header->expanded_bytes, &out->values));
    TRY(take_levels(cx, pages, header->contents.repetition_encoding, &pages->repacked[0], out, &out->repetitions));
    return take_levels(cx, pages, header->contents.definition_encoding, &pages->repacked[1], out, &out->definitions);
}

/* Version 2 keeps its levels apart from the compressed bytes. */
static status open_data_page_v2(ctx *cx, page_reader *pages, const page_header *header, page *out) {
    const page_contents *contents = &header->contents;
    int64_t value_bytes = header->expanded_bytes - contents->repetition_bytes - contents->definition_bytes;
    bool has_levels = take_bytes(&out->values, (uint64_t)contents->repetition_bytes, &out->repetitions.input) &&
                      take_bytes(&out->values, (uint64_t)contents->definition_bytes, &out->definitions.input);
    TRY(check(cx, pages, has_levels && value_bytes >= 0));
    if (thrift_has(contents->present, IS_COMPRESSED_ID) && !contents->is_compressed) return OK;
    return expand(cx, pages, (size_t)value_bytes, &out->values);
}

status pages_look_ahead(ctx *cx, page_reader *pages, page_outline *out) {
    uint64_t start = pages->next;
    page_header header;
    TRY(read_header(cx, pages, &header));
    TRY(check(cx, pages,
              (uint64_t)header.stored_bytes <= pages->end - pages->next && header.contents.entry_count >= 0));
    *out = (page_outline){.is_dictionary = header.kind == PAGE_DICTIONARY,
                          .end = pages->next + (uint64_t)header.stored_bytes};
    if (header.kind == PAGE_DATA || header.kind == PAGE_DATA_V2) {
        out->entry_count = (size_t)header.contents.entry_count;
        out->needs_dictionary = is_dictionary_encoding(header.contents.encoding);
    }
    pages->next = start;
    return OK;
}

status pages_next(ctx *cx, page_reader *pages, page *out) {
    page_header header;
    str body;
    do {
        TRY(read_header(cx, pages, &header));
        TRY(read_body(cx, pages, &header, &body));
    } while (header.kind == PAGE_INDEX);
    TRY(check(cx, pages, header.contents.entry_count >= 0));
    *out = (page){.is_dictionary = header.kind == PAGE_DICTIONARY,
                  .entry_count = (size_t)header.contents.entry_count,
                  .encoding = header.contents.encoding,
                  .repetitions.width = bit_width(pages->leaf->max_repetition),
                  .definitions.width = bit_width(pages->leaf->max_definition),
                  .values = body};
    if (header.kind == PAGE_DATA && thrift_has(header.present, DATA_PAGE_ID))
        return open_data_page(cx, pages, &header, out);
    if (header.kind == PAGE_DATA_V2 && thrift_has(header.present, DATA_PAGE_V2_ID))
        return open_data_page_v2(cx, pages, &header, out);
    TRY(check(cx, pages, out->is_dictionary && thrift_has(header.present, DICTIONARY_PAGE_ID)));
    TRY(check(cx, pages, out->encoding == ENCODING_PLAIN || out->encoding == ENCODING_PLAIN_DICTIONARY));
    return expand_into(cx, pages, &(page_buffer){0}, (size_t)header.expanded_bytes, &out->values);
}
