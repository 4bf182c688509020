/* frame_table.c: a table over the record batches of an Arrow stream. Morsels run across their boundaries. */
#include "format/arrow/import.h"
#include "format/table_cache.h"

typedef struct frame_table {
    table base;
    arrow_layout layout;
    size_t chunk_count;
    arrow_column *chunks;
    size_t *first_rows; /* of each chunk, then the row count */
} frame_table;

typedef struct frame_scan {
    flow base;
    const frame_table *frame;
    index_list fields;
    size_t rows_per_morsel;
} frame_scan;

static void release_frame(void *object) {
    arrow_frame *frame = object;
    for (size_t i = 0; i < frame->chunks.count; i++)
        if (frame->chunks.items[i].release) frame->chunks.items[i].release(&frame->chunks.items[i]);
    if (frame->schema.release) frame->schema.release(&frame->schema);
}

static status drain(arena *home, arrow_stream *stream, arrow_frame **out) {
    arrow_frame *frame;
    TRY(NEW(home, frame, 1));
    TRY(arena_defer(home, release_frame, frame));
    *out = frame;
    frame->failed = stream->get_schema(stream, &frame->schema) != 0;
    if (frame->failed) frame->schema.release = NULL;
    for (bool ended = frame->failed; !ended;) {
        TRY(PUSH(home, &frame->chunks, (arrow_array){0}));
        arrow_array *chunk = &frame->chunks.items[frame->chunks.count - 1];
        frame->failed = stream->get_next(stream, chunk) != 0;
        ended = frame->failed || !chunk->release;
        frame->chunks.count -= ended;
    }
    const char *words = frame->failed ? stream->get_last_error(stream) : NULL;
    return words ? str_copy(home, str_of(words), &frame->failure) : OK;
}

status arrow_frame_take(arena *home, arrow_stream *stream, arrow_frame **out) {
    status outcome = drain(home, stream, out);
    stream->release(stream);
    return outcome;
}

static size_t morsel_rows(const flow *self, size_t morsel) {
    const frame_scan *scan = (const frame_scan *)self;
    return size_min(scan->rows_per_morsel, self->row_estimate - morsel * scan->rows_per_morsel);
}

bool arrow_no_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    (void)self, (void)morsel, (void)column, (void)out;
    return false;
}

static size_t chunk_holding(const frame_table *frame, size_t row) {
    size_t low = 0;
    for (size_t high = frame->chunk_count; low + 1 < high;) {
        size_t middle = (low + high) / 2;
        if (frame->first_rows[middle] <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const frame_scan *scan = (frame_scan *)self;
    const frame_table *frame = scan->frame;
    batch rows;
    TRY(batch_new(&cx->scratch, scan->fields.count, 0, &rows));
    size_t row = morsel * scan->rows_per_morsel, end = row + morsel_rows(self, morsel);
    for (; row < end; row += rows.count) {
        size_t index = chunk_holding(frame, row);
        const arrow_column *chunk = &frame->chunks[index];
        size_t start = (size_t)chunk->array->offset + row - frame->first_rows[index];
        rows.count = size_min(cx->settings->batch_rows, size_min(end, frame->first_rows[index + 1]) - row);
        arena_mark mark = arena_save(&cx->scratch);
        for (size_t i = 0; i < rows.width; i++)
            TRY(arrow_column_read(cx, &cx->scratch, &chunk->children[scan->fields.items[i]], start, rows.count,
                                  &rows.columns[i]));
        TRY(emit_in_batches(cx, to, &rows));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    frame_scan *scan;
    TRY(NEW(scope, scan, 1));
    scan->frame = (const frame_table *)self;
    scan->fields = request->fields;
    scan->rows_per_morsel = cx->settings->morsel_rows;
    scan->base = (flow){.morsel_count = divide_up(self->row_estimate, scan->rows_per_morsel),
                        .row_estimate = self->row_estimate,
                        .read = read_morsel,
                        .most_rows = morsel_rows,
                        .find_bounds = arrow_no_bounds};
    *out = &scan->base;
    return OK;
}

status arrow_table_create(ctx *cx, arena *home, const arrow_frame *frame, str name, table **out) {
    if (frame->failed)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The Arrow stream failed: %.*s", STR_ARGS(frame->failure));
    frame_table *made;
    TRY(NEW(home, made, 1));
    TRY(arrow_layout_parse(cx, home, &frame->schema, &made->layout));
    if (made->layout.kind != LAYOUT_STRUCT && made->layout.kind != LAYOUT_VARIANT)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A view needs a stream of record batches, not of %s values.",
                    type_name(cx, made->layout.type));
    made->chunk_count = frame->chunks.count;
    TRY(NEW(home, made->chunks, made->chunk_count));
    TRY(NEW(home, made->first_rows, made->chunk_count + 1));
    for (size_t i = 0; i < made->chunk_count; i++) {
        const arrow_array *chunk = &frame->chunks.items[i];
        TRY(arrow_column_open(cx, home, &made->layout, chunk, i ? &made->chunks[i - 1] : NULL, &made->chunks[i]));
        made->first_rows[i + 1] = made->first_rows[i] + (size_t)chunk->length;
    }
    made->base = (table){.description = name, .row_estimate = made->first_rows[made->chunk_count], .scan = open_scan};
    TRY(arrow_layout_fields(home, &made->layout, &made->base.fields));
    TRY(table_cache_create(home, made->base.fields.count, &made->base.cache));
    *out = &made->base;
    return OK;
}
