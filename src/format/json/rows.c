/* rows.c: fills the columns that a query wants from a block's records. Other members are only validated. */
#include "format/json/json.h"
#include "format/json/json_table.h"
#include "format/json/known_member.h"
#include "value/utf8.h"

enum { MOST_BATCH_CELLS = 1 << 17, MOST_SHOWN_CHARACTERS = 60, KNOWN_POSITIONS = 256 };

typedef struct row_scan {
    json_scan base;
    field_list columns;
    string_set names;      /* numbered as the columns are */
    size_t corrupt_column; /* the one that gets the text of malformed records, or NOT_IN_SET */
} row_scan;

typedef struct row_builder {
    record_walk base;
    const row_scan *scan;
    receiver *to;
    datum *cells; /* `capacity` for each column in turn */
    size_t count, capacity;
    arena_mark empty;
    known_member known[KNOWN_POSITIONS]; /* the last stands for all later positions too */
} row_builder;

static datum *cell_of(const row_builder *rows, size_t column) {
    return &rows->cells[column * rows->capacity + rows->count];
}

static status emit_rows(ctx *cx, row_builder *rows) {
    field_list columns = rows->scan->columns;
    batch built;
    TRY(batch_new(&cx->scratch, columns.count, rows->count, &built));
    for (size_t i = 0; i < columns.count; i++)
        TRY(vector_from_datums(&cx->scratch, columns.items[i].type, &rows->cells[i * rows->capacity], rows->count,
                               &built.columns[i]));
    TRY(emit(cx, rows->to, &built));
    rows->count = 0;
    arena_rewind(&cx->scratch, rows->empty);
    return OK;
}

static void start_row(const row_builder *rows) {
    for (size_t i = 0; i < rows->scan->columns.count; i++)
        *cell_of(rows, i) = NULL_DATUM;
}

static status finish_row(row_builder *rows, bool is_malformed) {
    ctx *cx = rows->base.reader.cx;
    if (is_malformed && rows->base.source->drops_malformed)
        return block_drop_record(cx, rows->base.block, rows->base.document);
    if (is_malformed && rows->scan->corrupt_column != NOT_IN_SET) {
        datum *record = cell_of(rows, rows->scan->corrupt_column);
        record->is_null = false;
        TRY(utf8_repair(&cx->scratch, rows->base.document, &record->bytes));
    }
    return ++rows->count == rows->capacity ? emit_rows(cx, rows) : OK;
}

static status fail_misfit(const record_walk *walk) {
    const json_reader *reader = &walk->reader;
    str shown = str_slice(reader->misfit, 0, utf8_skip(reader->misfit, 0, MOST_SHOWN_CHARACTERS)), problem;
    TRY(str_format(&reader->cx->scratch, &problem,
                   "%.*s does not fit the type %s. Set `mode` to 'PERMISSIVE' to read such values as NULL, or to "
                   "'DROPMALFORMED' to leave out their rows",
                   STR_ARGS(shown), type_name(reader->cx, reader->misfit_type)));
    return json_fail_at(walk, shown.data, problem.data);
}

static status read_members(row_builder *rows, json_reader *reader) {
    const row_scan *scan = rows->scan;
    str key;
    json_open(&reader->in);
    for (size_t i = 0; next_known_member(&reader->in, &scan->names, &rows->known[i], &key);
         i += i + 1 < KNOWN_POSITIONS) {
        size_t column = rows->known[i].number;
        if (column == NOT_IN_SET || column == scan->corrupt_column)
            json_skip(&reader->in);
        else
            TRY(json_read_value(reader, scan->columns.items[column].type, cell_of(rows, column)));
    }
    return OK;
}

static status read_whole(const row_builder *rows, json_reader *reader) {
    const row_scan *scan = rows->scan;
    for (size_t i = 0; i < scan->columns.count; i++)
        if (i != scan->corrupt_column) return json_read_value(reader, scan->columns.items[i].type, cell_of(rows, i));
    json_skip(&reader->in);
    return OK;
}

static status take_row(record_walk *walk) {
    row_builder *rows = (row_builder *)walk;
    json_reader *reader = &walk->reader;
    reader->is_malformed = false;
    start_row(rows);
    TRY(walk->source->is_single_variant ? read_whole(rows, reader) : read_members(rows, reader));
    if (reader->in.failed) return OK;
    if (reader->is_malformed && walk->source->options.fails_fast) return fail_misfit(walk);
    return finish_row(rows, reader->is_malformed);
}

static status take_malformed(record_walk *walk) {
    start_row((row_builder *)walk);
    return finish_row((row_builder *)walk, true);
}

static status read_block(ctx *cx, const block_plan *self, text_block block, receiver *to) {
    const row_scan *scan = (const row_scan *)self;
    row_builder rows = {{scan->base.source, block, take_row, take_malformed}, scan, to};
    rows.capacity = size_min(cx->settings->batch_rows, MOST_BATCH_CELLS / size_max(1, scan->columns.count));
    TRY(ALLOCATE(&cx->scratch, rows.cells, rows.capacity * scan->columns.count));
    TRY(json_walk_start(cx, &rows.base));
    rows.empty = arena_save(&cx->scratch);
    TRY(json_walk_records(cx, &rows.base));
    return emit_rows(cx, &rows);
}

static status add_column(arena *scope, row_scan *scan, field column) {
    const json_options *options = &scan->base.source->options;
    if (json_is_corrupt_column(options, column) && !options->fails_fast) scan->corrupt_column = scan->columns.count;
    TRY(PUSH(scope, &scan->columns, column));
    return string_set_add(scope, &scan->names, column.name, &(size_t){0});
}

status json_scan_rows(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    row_scan *scan;
    TRY(NEW(scope, scan, 1));
    *scan = (row_scan){.base.source = (const json_table *)self, .corrupt_column = NOT_IN_SET};
    for (size_t i = 0; i < request->fields.count; i++)
        TRY(add_column(scope, scan, self->fields.items[request->fields.items[i]]));
    return json_scan_create(cx, scope, scan->base.source, read_block, &scan->base, out);
}
