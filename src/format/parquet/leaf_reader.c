/* leaf_reader.c: decodes the part of each page that a batch needs.
 * Method: a batch within one page is used where it lies; one that spans pages is put together from pieces.
 * Memory: the dictionary, and one page both as stored and expanded. */
#include "format/parquet/leaf_reader.h"

#include "format/parquet/convert.h"
#include "format/parquet/page_index.h"
#include "format/parquet/values.h"

enum { LOOKAHEAD_LEVELS = 1024, SKIPPED_ROWS = 1024 };

struct leaf_reader {
    const parquet_leaf *leaf;
    type target;
    page_reader pages;
    page page;
    value_decoder values;
    size_t rows_left, chunk_entries_left, page_entries_left;
    bool has_read_page;
    vector entries;      /* of the dictionary page */
    dictionary strings;  /* the same, for a string or binary target */
    uint32_t *lookahead; /* repetition levels: only the one after a row shows that it has ended */
    size_t next_level, level_count;
    uint64_t passed_dictionary; /* the offset of one that a skip has left unread; or 0 */
    bool has_sought;
    offset_index offsets; /* read for the first skip */
    size_t next_indexed;  /* no earlier page of those is still ahead */
    bool has_jumped;      /* so `chunk_entries_left` is only an upper bound */
};

/* A batch so far. The levels are arrays of uint32_t. */
typedef struct gathering {
    size_t rows_wanted, entry_count, value_count;
    text repetitions, definitions;
    uint8_t *nulls; /* for all the rows, once one may be NULL */
    LIST(vector) pieces;
    bool piece_is_in_page;
} gathering;

static status check(ctx *cx, const leaf_reader *reader, bool sound) {
    return sound ? OK : fail_leaf(cx, reader->leaf, "has pages that disagree with its count of rows or its nesting");
}

status leaf_reader_open(ctx *cx, const group_source *source, const parquet_leaf *leaf, type target, leaf_reader **out) {
    leaf_reader *reader;
    TRY(NEW(source->scope, reader, 1));
    *reader =
        (leaf_reader){.leaf = leaf,
                      .target = target,
                      .values = {.leaf = leaf, .previous.scope = source->scope},
                      .rows_left = (size_t)source->group->row_count,
                      .chunk_entries_left = (size_t)source->group->chunks.items[leaf->index].metadata.entry_count};
    if (leaf->max_repetition) TRY(ALLOCATE(source->scope, reader->lookahead, LOOKAHEAD_LEVELS));
    *out = reader;
    return pages_open(cx, source, leaf, &reader->pages);
}

static status load_dictionary(ctx *cx, leaf_reader *reader) {
    size_t count = reader->page.entry_count;
    if (count == 0) return OK;
    arena *scope = reader->pages.source->scope;
    const void *decoded;
    TRY(check(cx, reader, count / 8 <= reader->page.values.size));
    TRY(values_start(cx, &reader->values, ENCODING_PLAIN, reader->page.values));
    TRY(values_decode(cx, scope, &reader->values, count, &decoded));
    TRY(leaf_convert(cx, scope, reader->leaf, reader->target, decoded, count, &reader->entries));
    if (type_storage(reader->target) == STORE_BYTES)
        reader->strings = (dictionary){.serial = next_serial(cx), .count = count, .entries = reader->entries.data};
    return OK;
}

static status fetch_dictionary_if_needed(ctx *cx, leaf_reader *reader) {
    page_outline ahead;
    TRY(pages_look_ahead(cx, &reader->pages, &ahead));
    if (!ahead.needs_dictionary && ahead.entry_count > 0) return OK;
    uint64_t next = reader->pages.next;
    reader->pages.next = reader->passed_dictionary;
    reader->passed_dictionary = 0;
    TRY(pages_next(cx, &reader->pages, &reader->page));
    reader->pages.next = next;
    return load_dictionary(cx, reader);
}

static status turn_page(ctx *cx, leaf_reader *reader) {
    page *current = &reader->page;
    uint64_t start;
    if (reader->passed_dictionary) TRY(fetch_dictionary_if_needed(cx, reader));
    do {
        start = reader->pages.next;
        TRY(pages_next(cx, &reader->pages, current));
        if (current->is_dictionary) {
            if (reader->has_read_page)
                return fail_leaf(cx, reader->leaf, "has a dictionary that is not its first page");
            TRY(load_dictionary(cx, reader));
        }
        reader->has_read_page = true;
    } while (current->is_dictionary || current->entry_count == 0);
    TRY(check(cx, reader, current->entry_count <= reader->chunk_entries_left));
    reader->page_entries_left = current->entry_count;
    reader->chunk_entries_left -= current->entry_count;
    if (reader->has_jumped && start >= (uint64_t)reader->offsets.pages.items[reader->offsets.pages.count - 1].offset)
        reader->chunk_entries_left = 0;
    return values_start(cx, &reader->values, current->encoding, current->values);
}

static status decode_levels(ctx *cx, const leaf_reader *reader, run_decoder *levels, uint32_t most, uint32_t *out,
                            size_t count) {
    const unpack_kernels *kernels = KERNELS(cx, unpack_kernels);
    return check(cx, reader, runs_decode(kernels, levels, out, count) && kernels->largest(out, count) <= most);
}

/* Takes the page's entries up to the start of the first row that is not wanted. */
static status take_repetitions(ctx *cx, leaf_reader *reader, gathering *sofar, size_t *taken) {
    for (*taken = 0; *taken < reader->page_entries_left;) {
        if (reader->next_level == reader->level_count) {
            reader->next_level = 0;
            reader->level_count = size_min(LOOKAHEAD_LEVELS, reader->page_entries_left - *taken);
            TRY(decode_levels(cx, reader, &reader->page.repetitions, reader->leaf->max_repetition, reader->lookahead,
                              reader->level_count));
        }
        const uint32_t *levels = reader->lookahead + reader->next_level;
        size_t available = reader->level_count - reader->next_level, count = 0, wanted = sofar->rows_wanted;
        while (count < available && (wanted > 0 || levels[count] > 0))
            wanted -= levels[count++] == 0;
        text_append(&sofar->repetitions, (str){(const char *)levels, count * sizeof *levels});
        if (sofar->repetitions.failed) return ERR_OUT_OF_MEMORY;
        sofar->rows_wanted = wanted;
        reader->next_level += count;
        *taken += count;
        if (sofar->entry_count + *taken > MAX_ARRAY_ELEMENTS)
            return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "%.*s has lists of more than %d elements.",
                        STR_ARGS(reader->leaf->path), MAX_ARRAY_ELEMENTS);
        if (count < available) break;
    }
    return OK;
}

static status take_nulls(ctx *cx, leaf_reader *reader, gathering *sofar, size_t count, size_t *value_count) {
    *value_count = count;
    if (!sofar->nulls && runs_skip_repeats(&reader->page.definitions, 1, count)) return OK;
    if (!sofar->nulls) {
        TRY(ALLOCATE(&cx->scratch, sofar->nulls, sofar->entry_count + count + sofar->rows_wanted + FLAG_SLACK));
        memset(sofar->nulls, 0, sofar->entry_count);
    }
    uint8_t *nulls = sofar->nulls + sofar->entry_count;
    TRY(check(cx, reader, runs_flag_zeros(&reader->page.definitions, nulls, count)));
    *value_count -= KERNELS(cx, unpack_kernels)->count_flags(nulls, count);
    return OK;
}

/* Levels are written out only from the first entry that may lack a value. */
static status take_definitions(ctx *cx, leaf_reader *reader, gathering *sofar, size_t count, size_t *value_count) {
    uint32_t most = reader->leaf->max_definition;
    size_t written = sofar->definitions.size / sizeof most, unwritten = sofar->entry_count - written;
    *value_count = count;
    if (most == 0 || (written == 0 && runs_skip_repeats(&reader->page.definitions, most, count))) return OK;
    uint32_t *levels = (uint32_t *)text_extend(&sofar->definitions, (unwritten + count) * sizeof most);
    TRY(allocated(levels));
    for (size_t i = 0; i < unwritten; i++)
        *levels++ = most;
    TRY(decode_levels(cx, reader, &reader->page.definitions, most, levels, count));
    *value_count = KERNELS(cx, unpack_kernels)->count_from(levels, count, most);
    return OK;
}

static status take_values(ctx *cx, leaf_reader *reader, size_t count, vector *out) {
    const void *decoded;
    TRY(values_decode(cx, &cx->scratch, &reader->values, count, &decoded));
    if (!values_are_indices(&reader->values))
        return leaf_convert(cx, &cx->scratch, reader->leaf, reader->target, decoded, count, out);
    if (KERNELS(cx, unpack_kernels)->largest(decoded, count) >= reader->entries.count)
        return fail_leaf(cx, reader->leaf, "has an index beyond its dictionary");
    if (!reader->strings.count) return vector_take(&cx->scratch, &reader->entries, decoded, count, out);
    *out = (vector){.type = reader->target,
                    .form = FORM_DICTIONARY,
                    .count = count,
                    .data = (void *)decoded,
                    .dictionary = &reader->strings};
    return OK;
}

static status take_from_page(ctx *cx, leaf_reader *reader, gathering *sofar) {
    size_t count = size_min(sofar->rows_wanted, reader->page_entries_left), value_count;
    if (reader->leaf->max_repetition)
        TRY(take_repetitions(cx, reader, sofar, &count));
    else
        sofar->rows_wanted -= count;
    if (count == 0) return OK;
    bool is_flat = reader->leaf->max_definition == 1 && reader->leaf->max_repetition == 0;
    TRY((is_flat ? take_nulls : take_definitions)(cx, reader, sofar, count, &value_count));
    reader->page_entries_left -= count;
    sofar->entry_count += count;
    sofar->value_count += value_count;
    if (value_count == 0) return OK;
    vector piece;
    TRY(take_values(cx, reader, value_count, &piece));
    sofar->piece_is_in_page = !values_are_indices(&reader->values);
    return PUSH(&cx->scratch, &sofar->pieces, piece);
}

static status join_pieces(ctx *cx, const leaf_reader *reader, const gathering *sofar, vector *out) {
    size_t dictionaries = 0, count = sofar->pieces.count;
    if (count == 0) return vector_new(&cx->scratch, reader->target, 0, out);
    *out = sofar->pieces.items[0];
    if (count == 1) return OK;
    for (size_t i = 0; i < count; i++)
        dictionaries += sofar->pieces.items[i].form == FORM_DICTIONARY;
    if (dictionaries < count) *out = (vector){.type = reader->target};
    size_t width = dictionaries < count ? type_width(reader->target) : sizeof(uint32_t);
    char *next = out->data = arena_allocate(&cx->scratch, sofar->value_count, width);
    TRY(allocated(next));
    out->count = sofar->value_count;
    for (size_t i = 0; i < count; i++) {
        vector piece = sofar->pieces.items[i];
        if (dictionaries < count) TRY(vector_flatten(&cx->scratch, &piece, &piece));
        next = mempcpy(next, piece.data, piece.count * width);
    }
    return OK;
}

/* A list may go on in the next page, though all the rows have started. */
static bool needs_next_page(const leaf_reader *reader, const gathering *sofar) {
    return reader->page_entries_left == 0 && reader->chunk_entries_left > 0 &&
           (sofar->rows_wanted > 0 || reader->leaf->max_repetition > 0);
}

status leaf_reader_next(ctx *cx, leaf_reader *reader, size_t row_count, leaf_rows *out) {
    gathering sofar = {.rows_wanted = row_count, .repetitions.scope = &cx->scratch, .definitions.scope = &cx->scratch};
    TRY(take_from_page(cx, reader, &sofar));
    while (needs_next_page(reader, &sofar)) {
        if (sofar.piece_is_in_page) {
            vector *last = &sofar.pieces.items[sofar.pieces.count - 1];
            TRY(vector_copy(&cx->scratch, last, last));
            sofar.piece_is_in_page = false;
        }
        TRY(turn_page(cx, reader));
        TRY(take_from_page(cx, reader, &sofar));
    }
    *out = (leaf_rows){.entry_count = sofar.entry_count};
    if (reader->leaf->max_repetition) out->repetitions = (const uint32_t *)sofar.repetitions.data;
    if (sofar.value_count < sofar.entry_count) {
        out->definitions = (const uint32_t *)sofar.definitions.data;
        out->nulls = sofar.nulls;
    }
    reader->rows_left -= row_count;
    TRY(check(cx, reader, sofar.rows_wanted == 0 && (!out->repetitions || out->repetitions[0] == 0)));
    TRY(check(cx, reader, reader->rows_left > 0 || reader->page_entries_left + reader->chunk_entries_left == 0));
    return join_pieces(cx, reader, &sofar, &out->values);
}

/* Moves to the start of the last page that starts no later than `wanted`, if that is ahead. */
static status jump_toward(ctx *cx, leaf_reader *reader, size_t wanted) {
    size_t row_count = (size_t)reader->pages.source->group->row_count;
    const page_location *pages = reader->offsets.pages.items, *found = NULL;
    while (reader->next_indexed < reader->offsets.pages.count &&
           (size_t)pages[reader->next_indexed].first_row <= wanted)
        found = &pages[reader->next_indexed++];
    if (!found || (size_t)found->first_row <= row_count - reader->rows_left) return OK;
    TRY(check(cx, reader,
              (uint64_t)found->offset >= reader->pages.next && (uint64_t)found->offset < reader->pages.end));
    reader->pages.next = (uint64_t)found->offset;
    reader->rows_left = row_count - (size_t)found->first_row;
    reader->page_entries_left = reader->next_level = reader->level_count = 0;
    reader->has_read_page = reader->has_jumped = true;
    return OK;
}

static status pass_dictionary(ctx *cx, leaf_reader *reader) {
    page_outline ahead;
    TRY(pages_look_ahead(cx, &reader->pages, &ahead));
    if (!ahead.is_dictionary) return OK;
    TRY(check(cx, reader, reader->pages.next > 0));
    reader->passed_dictionary = reader->pages.next;
    reader->pages.next = ahead.end;
    reader->has_read_page = true;
    return OK;
}

/* Outside lists an entry is a row, so headers are enough to pass pages by. */
static status pass_pages(ctx *cx, leaf_reader *reader, size_t rows_after) {
    while (reader->page_entries_left == 0 && reader->rows_left > rows_after) {
        page_outline ahead;
        TRY(pages_look_ahead(cx, &reader->pages, &ahead));
        if (ahead.is_dictionary || ahead.entry_count > reader->rows_left - rows_after) break;
        TRY(check(cx, reader, ahead.entry_count <= reader->chunk_entries_left));
        reader->pages.next = ahead.end;
        reader->rows_left -= ahead.entry_count;
        reader->chunk_entries_left -= ahead.entry_count;
        reader->has_read_page = true;
    }
    return OK;
}

static status skip_some_rows(ctx *cx, leaf_reader *reader, size_t rows_after) {
    size_t count = SKIPPED_ROWS;
    if (reader->leaf->max_repetition == 0) {
        TRY(pass_pages(cx, reader, rows_after));
        if (reader->page_entries_left) count = size_min(count, reader->page_entries_left);
    }
    count = size_min(count, reader->rows_left - rows_after);
    return count ? leaf_reader_next(cx, reader, count, &(leaf_rows){0}) : OK;
}

status leaf_reader_skip(ctx *cx, leaf_reader *reader, size_t row_count) {
    const group_source *source = reader->pages.source;
    size_t rows_after = reader->rows_left - row_count;
    if (!reader->has_sought) TRY(read_offset_index(cx, source, reader->leaf, &reader->offsets));
    reader->has_sought = true;
    if (!reader->has_read_page) TRY(pass_dictionary(cx, reader));
    TRY(jump_toward(cx, reader, (size_t)source->group->row_count - rows_after));
    while (reader->rows_left > rows_after) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(skip_some_rows(cx, reader, rows_after));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}
