/* spill_file.c
 * Format:  for each vector, a header, its NULL flags if it has any, its data, and then its children. Strings are their
 *          lengths and then their bytes, and 64-bit integers leave out the high bytes that they all share. Every piece
 *          starts at a multiple of 16 bytes. Only the process that wrote a file can reach it, so the types stay in
 *          memory and there is nothing to version or to verify.
 * Threads: each worker appends to a temporary file of its own, since writers of one file would take turns. */
#include "exec/spill/spill_file.h"

#include "base/temporary_file.h"
#include "exec/spill/spill_dictionary.h"

enum { MOST_LANES = 16, ALIGNMENT = 16, LARGEST_BUFFER_BYTES = 256 << 10, BUFFERS_IN_BUDGET = 256 };

typedef struct spill_lane {
    spill_file *owner;
    pthread_mutex_t lock;
    temporary_file file;
    char *buffer; /* only between a write and the next flush */
    size_t buffered;
} spill_lane;

struct spill_file {
    arena *scope; /* guarded by `lock` */
    pthread_mutex_t lock;
    atomic_bool knows_columns;
    size_t width;
    type *types;
    spill_dictionary **dictionaries; /* for each column of strings */
    atomic_size_t *meter;
    size_t buffer_bytes, lane_count;
    spill_lane *lanes;
};

typedef struct vector_header {
    uint64_t count;
    bool has_nulls, has_dictionary;
    uint8_t word_bytes; /* of 64-bit data: how many of the low bytes are stored */
    uint8_t unused[5];
} vector_header;

static void drop_buffer(spill_lane *lane) {
    memory_free(lane->owner->scope->budget, lane->buffer, lane->owner->buffer_bytes);
    lane->buffer = NULL;
}

static void close_lanes(void *object) {
    spill_file *file = object;
    for (spill_lane *lane = file->lanes; lane < file->lanes + file->lane_count; lane++) {
        drop_buffer(lane);
        temporary_file_close(&lane->file);
        pthread_mutex_destroy(&lane->lock);
    }
    pthread_mutex_destroy(&file->lock);
}

status spill_file_create(ctx *cx, arena *scope, atomic_size_t *meter, spill_file **out) {
    spill_file *file;
    TRY(NEW(scope, file, 1));
    file->meter = meter;
    file->buffer_bytes = size_min(LARGEST_BUFFER_BYTES, memory_limit(scope->budget) / BUFFERS_IN_BUDGET);
    file->lane_count = size_min(cx->settings->threads, MOST_LANES);
    TRY(arena_children(scope, 1, &file->scope));
    TRY(NEW(scope, file->lanes, file->lane_count));
    pthread_mutex_init(&file->lock, NULL);
    for (size_t i = 0; i < file->lane_count; i++) {
        file->lanes[i].owner = file;
        pthread_mutex_init(&file->lanes[i].lock, NULL);
    }
    *out = file;
    return arena_defer(scope, close_lanes, file);
}

static status describe_columns(ctx *cx, spill_file *file, const batch *rows) {
    file->width = rows->width;
    TRY(ALLOCATE(file->scope, file->types, rows->width));
    TRY(NEW(file->scope, file->dictionaries, rows->width));
    for (size_t i = 0; i < rows->width; i++) {
        TRY(type_copy(file->scope, rows->columns[i].type, &file->types[i]));
        if (type_storage(file->types[i]) != STORE_BYTES) continue;
        TRY(NEW(file->scope, file->dictionaries[i], 1));
        TRY(spill_dictionary_init(cx, file->scope, file->dictionaries[i]));
    }
    file->knows_columns = true;
    return OK;
}

status spill_share_dictionaries(ctx *cx, spill_file *file, const batch *rows, batch *out) {
    if (!file->knows_columns) {
        pthread_mutex_lock(&file->lock);
        status outcome = file->knows_columns ? OK : describe_columns(cx, file, rows);
        pthread_mutex_unlock(&file->lock);
        TRY(outcome);
    }
    batch shared;
    TRY(batch_new(&cx->scratch, rows->width, rows->count, &shared));
    for (size_t i = 0; i < rows->width; i++) {
        shared.columns[i] = rows->columns[i];
        if (rows->columns[i].form == FORM_DICTIONARY)
            TRY(spill_dictionary_adopt(cx, file->dictionaries[i], &rows->columns[i], &shared.columns[i]));
    }
    *out = shared;
    return OK;
}

static status empty_buffer(ctx *cx, spill_lane *lane) {
    str bytes = {lane->buffer, lane->buffered};
    lane->buffered = 0;
    return bytes.size ? temporary_file_append(cx, &lane->file, bytes) : OK;
}

static uint64_t lane_end(const spill_lane *lane) {
    return lane->file.size + lane->buffered;
}

static inline status put_bytes(ctx *cx, spill_lane *lane, const void *data, size_t size) {
    if (size > lane->owner->buffer_bytes - lane->buffered) TRY(empty_buffer(cx, lane));
    if (size > lane->owner->buffer_bytes) return temporary_file_append(cx, &lane->file, (str){data, size});
    if (size) memcpy(lane->buffer + lane->buffered, data, size);
    lane->buffered += size;
    return OK;
}

static status put_padding(ctx *cx, spill_lane *lane) {
    static const char zeros[ALIGNMENT] = {0};
    return put_bytes(cx, lane, zeros, -lane_end(lane) % ALIGNMENT);
}

static status put_piece(ctx *cx, spill_lane *lane, const void *data, size_t size) {
    TRY(put_bytes(cx, lane, data, size));
    return put_padding(cx, lane);
}

static status put_indices(ctx *cx, spill_lane *lane, const vector *values) {
    uint16_t *restrict narrow;
    const uint32_t *indices = values->data;
    TRY(ALLOCATE(&cx->scratch, narrow, values->count));
    for (size_t i = 0, count = values->count; i < count; i++)
        narrow[i] = (uint16_t)indices[i];
    return put_piece(cx, lane, narrow, values->count * sizeof *narrow);
}

static status put_strings(ctx *cx, spill_lane *lane, const vector *values) {
    const str *strings = values->data;
    uint32_t *sizes;
    TRY(ALLOCATE(&cx->scratch, sizes, values->count));
    for (size_t i = 0; i < values->count; i++)
        sizes[i] = vector_is_null(values, i) ? 0 : (uint32_t)strings[i].size;
    TRY(put_piece(cx, lane, sizes, values->count * sizeof *sizes));
    for (size_t i = 0; i < values->count; i++)
        TRY(put_bytes(cx, lane, strings[i].data, sizes[i]));
    return put_padding(cx, lane);
}

static uint8_t count_varying_bytes(const uint64_t *words, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= words[i] ^ words[0];
    return (uint8_t)divide_up(bit_width(varying), 8);
}

/* The first word whole, then the low bytes of each. Stores overlap, which little-endian order makes harmless. */
static status put_words(ctx *cx, spill_lane *lane, const uint64_t *words, size_t count, size_t width) {
    char *restrict packed;
    TRY(ALLOCATE(&cx->scratch, packed, count * width + 2 * sizeof *words));
    memcpy(packed, words, sizeof *words);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(packed + sizeof *words + i * width, &words[i], sizeof *words);
    return put_piece(cx, lane, packed, sizeof *words + count * width);
}

static status put_vector(ctx *cx, spill_lane *lane, const vector *values) {
    vector_header header = {values->count, values->nulls && memchr(values->nulls, 1, values->count),
                            values->form == FORM_DICTIONARY, sizeof(uint64_t)};
    if (values->count && type_storage(values->type) == STORE_INT64)
        header.word_bytes = count_varying_bytes(values->data, values->count);
    TRY(put_piece(cx, lane, &header, sizeof header));
    if (header.has_nulls) TRY(put_piece(cx, lane, values->nulls, values->count));
    if (header.has_dictionary) return put_indices(cx, lane, values);
    if (type_storage(values->type) == STORE_BYTES) return put_strings(cx, lane, values);
    if (header.word_bytes < sizeof(uint64_t))
        return put_words(cx, lane, values->data, values->count, header.word_bytes);
    TRY(put_piece(cx, lane, values->data, values->count * type_width(values->type)));
    for (size_t i = 0; type_is_nested(values->type) && i < values->type.field_count; i++)
        TRY(put_vector(cx, lane, &values->children[i]));
    return OK;
}

static status put_batch(ctx *cx, spill_lane *lane, const batch *rows, chunk *out) {
    spill_file *file = lane->owner;
    if (!lane->buffer) TRY(allocated(lane->buffer = memory_allocate(file->scope->budget, file->buffer_bytes)));
    uint64_t start = lane_end(lane);
    if (rows->width == 0) TRY(put_piece(cx, lane, &(vector_header){0}, sizeof(vector_header)));
    for (size_t i = 0; i < rows->width; i++)
        TRY(put_vector(cx, lane, &rows->columns[i]));
    *out = (chunk){.lane = lane, .offset = start, .size = lane_end(lane) - start, .count = rows->count};
    if (file->meter) *file->meter += out->size;
    return OK;
}

status spill_write(ctx *cx, spill_file *file, const batch *rows, chunk *out) {
    arena_mark mark = arena_save(&cx->scratch);
    batch plain;
    TRY(spill_share_dictionaries(cx, file, rows, &plain));
    for (vector *values = plain.columns; values < plain.columns + plain.width; values++) {
        /* A copy leaves out the elements that no row refers to. */
        if (type_is_nested(values->type)) TRY(vector_copy(&cx->scratch, values, values));
        if (values->form == FORM_CONSTANT) TRY(vector_flatten(&cx->scratch, values, values));
    }
    spill_lane *lane = &file->lanes[cx->worker % file->lane_count];
    pthread_mutex_lock(&lane->lock);
    status outcome = put_batch(cx, lane, &plain, out);
    pthread_mutex_unlock(&lane->lock);
    arena_rewind(&cx->scratch, mark);
    return outcome;
}

status spill_flush(ctx *cx, spill_file *file) {
    for (spill_lane *lane = file->lanes; lane < file->lanes + file->lane_count; lane++) {
        TRY(empty_buffer(cx, lane));
        drop_buffer(lane);
    }
    return OK;
}

static status close_lane(ctx *cx, void *file, size_t task) {
    (void)cx;
    temporary_file_close(&((spill_file *)file)->lanes[task].file);
    return OK;
}

status spill_file_discard(ctx *cx, spill_file *file) {
    return parallel_for(cx, file->lane_count, close_lane, file);
}

static void *take_piece(char **next, size_t size) {
    void *start = *next;
    *next += divide_up(size, ALIGNMENT) * ALIGNMENT;
    return start;
}

static status take_indices(arena *scope, char **next, spill_dictionary *shared, vector *out) {
    const uint16_t *narrow = take_piece(next, out->count * sizeof *narrow);
    uint32_t *restrict indices;
    dictionary *entries;
    TRY(ALLOCATE(scope, indices, out->count));
    TRY(ALLOCATE(scope, entries, 1));
    for (size_t i = 0, count = out->count; i < count; i++)
        indices[i] = narrow[i];
    *entries = spill_dictionary_snapshot(shared);
    out->form = FORM_DICTIONARY;
    out->data = indices;
    out->dictionary = entries;
    return OK;
}

static status take_strings(arena *scope, char **next, vector *out) {
    const uint32_t *sizes = take_piece(next, out->count * sizeof *sizes);
    str *strings;
    size_t total = 0;
    TRY(ALLOCATE(scope, strings, out->count));
    for (size_t i = 0; i < out->count; total += sizes[i++])
        strings[i] = (str){*next + total, sizes[i]};
    take_piece(next, total);
    out->data = strings;
    return OK;
}

static status take_words(arena *scope, char **next, size_t width, vector *out) {
    uint64_t *restrict words, shared, low = ((uint64_t)1 << 8 * width) - 1;
    const char *packed = take_piece(next, sizeof shared + out->count * width);
    TRY(ALLOCATE(scope, words, out->count));
    memcpy(&shared, packed, sizeof shared);
    shared &= ~low;
#pragma GCC unroll 4
    for (size_t i = 0, count = out->count; i < count; i++) {
        uint64_t word;
        memcpy(&word, packed + sizeof shared + i * width, sizeof word);
        words[i] = (word & low) | shared;
    }
    out->data = words;
    return OK;
}

static status take_vector(arena *scope, char **next, type t, spill_dictionary *shared, vector *out) {
    const vector_header *header = take_piece(next, sizeof *header);
    *out = (vector){.type = t, .count = header->count};
    if (header->has_nulls) out->nulls = take_piece(next, out->count);
    if (header->has_dictionary) return take_indices(scope, next, shared, out);
    if (type_storage(t) == STORE_BYTES) return take_strings(scope, next, out);
    if (header->word_bytes < sizeof(uint64_t)) return take_words(scope, next, header->word_bytes, out);
    out->data = take_piece(next, out->count * type_width(t));
    if (!type_is_nested(t)) return OK;
    TRY(NEW(scope, out->children, t.field_count));
    for (size_t i = 0; i < t.field_count; i++)
        TRY(take_vector(scope, next, type_child(t, i), NULL, &out->children[i]));
    return OK;
}

status chunk_read(ctx *cx, chunk source, batch *out) {
    if (source.size == 0) return batch_lend(&cx->scratch, source.rows, out);
    const spill_file *file = source.lane->owner;
    char *next;
    TRY(ALLOCATE(&cx->scratch, next, source.size));
    TRY(temporary_file_read(cx, &source.lane->file, source.offset, source.size, next));
    TRY(batch_new(&cx->scratch, file->width, source.count, out));
    for (size_t i = 0; i < file->width; i++)
        TRY(take_vector(&cx->scratch, &next, file->types[i], file->dictionaries[i], &out->columns[i]));
    return OK;
}
