#include "exec/spill/pile.h"

static size_t string_bytes(const vector *flat) {
    const str *strings = flat->data;
    size_t total = 0;
    for (size_t i = 0; i < flat->count; i++)
        total += strings[i].size;
    return total;
}

/* Rows may share elements, or use few of them; each is taken to be of the average size. */
static size_t child_bytes(const vector *flat) {
    size_t total = 0, used = 0;
    for (size_t i = 0; i < flat->type.field_count; i++)
        total += vector_bytes(&flat->children[i]);
    if (flat->type.id == TYPE_STRUCT || flat->children[0].count == 0) return total;
    for (size_t row = 0; row < flat->count; row++)
        used += ((const list_range *)flat->data)[row].count;
    return used * divide_up(total, flat->children[0].count);
}

size_t vector_bytes(const vector *values) {
    if (values->form == FORM_CONSTANT) {
        vector one = *values;
        one.form = FORM_FLAT;
        one.count = 1;
        return values->count * vector_bytes(&one);
    }
    size_t width = values->form == FORM_DICTIONARY ? sizeof(uint32_t) : type_width(values->type);
    size_t bytes = values->count * (width + (values->nulls != NULL));
    if (type_is_nested(values->type)) return bytes + child_bytes(values);
    return values->form == FORM_FLAT && type_storage(values->type) == STORE_BYTES ? bytes + string_bytes(values)
                                                                                  : bytes;
}

size_t batch_bytes(const batch *rows) {
    size_t total = rows->width * sizeof(vector);
    for (size_t i = 0; i < rows->width; i++)
        total += vector_bytes(&rows->columns[i]);
    return total;
}

status pile_add(arena *scope, pile *rows, chunk added, size_t bytes) {
    rows->row_count += added.count;
    rows->bytes += bytes;
    return PUSH(scope, &rows->chunks, added);
}

status pile_of_batches(arena *scope, batch_list batches, pile *out) {
    *out = (pile){0};
    for (const batch *next = batches.items; next < batches.items + batches.count; next++)
        TRY(pile_add(scope, out, (chunk){.rows = next, .count = next->count}, 0));
    return OK;
}

status pile_append(arena *scope, pile *rows, const pile *more) {
    for (size_t i = 0; i < more->chunks.count; i++)
        TRY(pile_add(scope, rows, more->chunks.items[i], 0));
    rows->bytes += more->bytes;
    return OK;
}

status pile_write(ctx *cx, arena *scope, pile *rows, spill_file *file, const batch *added) {
    batch shared;
    chunk written;
    TRY(spill_share_dictionaries(cx, file, added, &shared));
    TRY(spill_write(cx, file, &shared, &written));
    return pile_add(scope, rows, written, batch_bytes(&shared));
}

pile pile_slice(const pile *rows, size_t first, size_t end) {
    if (first == end) return (pile){0};
    pile part = {.chunks = {.items = rows->chunks.items + first, .count = end - first}};
    for (size_t i = first; i < end; i++)
        part.row_count += rows->chunks.items[i].count;
    part.bytes = (size_t)((uint128)rows->bytes * part.row_count / rows->row_count);
    return part;
}

status pile_emit(ctx *cx, const pile *rows, receiver *to) {
    for (size_t i = 0; i < rows->chunks.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        batch next;
        TRY(chunk_read(cx, rows->chunks.items[i], &next));
        TRY(emit(cx, to, &next));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status batch_add_numbers(ctx *cx, const batch *rows, uint64_t first, batch *out) {
    vector numbers;
    TRY(vector_new(&cx->scratch, type_of(TYPE_BIGINT), rows->count, &numbers));
    uint64_t *restrict values = numbers.data;
    for (size_t i = 0, count = rows->count; i < count; i++)
        values[i] = first + i;
    return batch_concatenate_columns(&cx->scratch, rows, &(batch){rows->count, 1, &numbers}, out);
}

/* The chunk that holds a morsel's first row, and the number of that chunk's own first row. */
typedef struct morsel_start {
    size_t chunk, row;
} morsel_start;

typedef struct pile_flow {
    flow base;
    pile rows;
    size_t first, end, morsel_rows;
    bool numbered;
    morsel_start *starts;
} pile_flow;

static status read_pile(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const pile_flow *scan = (pile_flow *)self;
    size_t first = scan->first + morsel * scan->morsel_rows,
           end = first + size_min(scan->morsel_rows, scan->end - first);
    for (morsel_start at = scan->starts[morsel]; at.row < end; at.row += scan->rows.chunks.items[at.chunk++].count) {
        arena_mark mark = arena_save(&cx->scratch);
        batch rows;
        TRY(chunk_read(cx, scan->rows.chunks.items[at.chunk], &rows));
        size_t from = size_max(first, at.row), count = size_min(end, at.row + rows.count) - from;
        if (count < rows.count) TRY(batch_slice(&cx->scratch, &rows, from - at.row, count, &rows));
        if (scan->numbered) TRY(batch_add_numbers(cx, &rows, from, &rows));
        TRY(emit_in_batches(cx, to, &rows));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status pile_scan_rows(arena *scope, pile rows, size_t first, size_t end, size_t morsel_rows, flow **out) {
    pile_flow *scan;
    flow base = {.morsel_count = divide_up(end - first, morsel_rows), .row_estimate = end - first, .read = read_pile};
    TRY(NEW(scope, scan, 1));
    *scan = (pile_flow){base, rows, first, end, morsel_rows};
    TRY(ALLOCATE(scope, scan->starts, base.morsel_count));
    morsel_start at = {0};
    for (size_t morsel = 0; morsel < base.morsel_count; morsel++) {
        while (at.row + rows.chunks.items[at.chunk].count <= first + morsel * morsel_rows)
            at.row += rows.chunks.items[at.chunk++].count;
        scan->starts[morsel] = at;
    }
    *out = &scan->base;
    return OK;
}

status pile_scan(arena *scope, pile rows, size_t morsel_rows, bool numbered, flow **out) {
    TRY(pile_scan_rows(scope, rows, 0, rows.row_count, morsel_rows, out));
    ((pile_flow *)*out)->numbered = numbered;
    return OK;
}
