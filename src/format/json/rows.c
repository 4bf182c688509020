/* rows.c: fills the columns that a query wants from a block's records. Other members are only validated.
 * Method: a batch starts as all NULL, and scalars are stored straight into its vectors. Where a record has an index,
 *         its members are found from that, and plainly spelt values need no scanning. */
#include "format/json/json.h"
#include "format/json/json_table.h"
#include "format/json/known_member.h"
#include "format/text/plain_number.h"
#include "value/utf8.h"

enum { MOST_BATCH_CELLS = 1 << 17, MOST_SHOWN_CHARACTERS = 60, FEWEST_KNOWN_POSITIONS = 256 };

typedef struct row_scan {
    json_scan base;
    field_list columns;
    string_set names;      /* numbered as the columns are */
    size_t corrupt_column; /* the one that gets the text of malformed records, or NOT_IN_SET */
} row_scan;

typedef struct column_builder {
    vector values; /* only its type, if that is nested */
    datum *nested;
} column_builder;

/* What an index last showed at one position in a record. */
typedef struct known_key {
    str key;
    size_t column;
} known_key;

typedef struct row_builder {
    record_walk base;
    const row_scan *scan;
    receiver *to;
    column_builder *columns;
    size_t count, capacity;
    arena_mark empty;

    /* For each position in a record. The last stands for all later ones too. */
    known_member *members;
    known_key *keys;
    size_t last_position;
} row_builder;

static void store_value(const row_builder *rows, size_t column, const datum *value) {
    column_builder *target = &rows->columns[column];
    if (target->nested)
        target->nested[rows->count] = *value;
    else
        vector_set_scalar(&target->values, rows->count, value);
}

static status start_column(arena *scope, type t, size_t capacity, column_builder *out) {
    capacity += CACHE_LINE; /* so that a row's cells do not all compete for one set of the cache */
    *out = (column_builder){.values.type = t};
    if (type_is_nested(t)) {
        TRY(ALLOCATE(scope, out->nested, capacity));
        for (size_t i = 0; i < capacity; i++)
            out->nested[i].is_null = true;
        return OK;
    }
    TRY(vector_new(scope, t, capacity, &out->values));
    TRY(ALLOCATE(scope, out->values.nulls, capacity));
    memset(out->values.nulls, 1, capacity);
    return OK;
}

static status start_batch(ctx *cx, row_builder *rows) {
    arena_rewind(&cx->scratch, rows->empty);
    rows->count = 0;
    for (size_t i = 0; i < rows->scan->columns.count; i++)
        TRY(start_column(&cx->scratch, rows->scan->columns.items[i].type, rows->capacity, &rows->columns[i]));
    return OK;
}

static status finish_column(arena *scope, const column_builder *built, size_t count, vector *out) {
    if (built->nested) return vector_from_datums(scope, built->values.type, built->nested, count, out);
    *out = built->values;
    out->count = count;
    if (!memchr(out->nulls, 1, count)) out->nulls = NULL;
    return OK;
}

static status emit_rows(ctx *cx, const row_builder *rows) {
    batch built;
    TRY(batch_new(&cx->scratch, rows->scan->columns.count, rows->count, &built));
    for (size_t i = 0; i < built.width; i++)
        TRY(finish_column(&cx->scratch, &rows->columns[i], rows->count, &built.columns[i]));
    return emit(cx, rows->to, &built);
}

static status drop_row(const row_builder *rows) {
    for (size_t i = 0; i < rows->scan->columns.count; i++)
        store_value(rows, i, &NULL_DATUM);
    return block_drop_record(rows->base.reader.cx, rows->base.block, rows->base.document);
}

static status finish_row(row_builder *rows, bool is_malformed) {
    ctx *cx = rows->base.reader.cx;
    if (is_malformed && rows->base.source->drops_malformed) return drop_row(rows);
    if (is_malformed && rows->scan->corrupt_column != NOT_IN_SET) {
        datum record = {0};
        TRY(utf8_repair(&cx->scratch, rows->base.document, &record.bytes));
        store_value(rows, rows->scan->corrupt_column, &record);
    }
    if (++rows->count < rows->capacity) return OK;
    TRY(emit_rows(cx, rows));
    return start_batch(cx, rows);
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

static status read_cell(const row_builder *rows, json_reader *reader, size_t column) {
    datum value;
    TRY(json_read_value(reader, rows->columns[column].values.type, &value));
    store_value(rows, column, &value);
    return OK;
}

static status read_members(const row_builder *rows, json_reader *reader) {
    const row_scan *scan = rows->scan;
    str key;
    json_open(&reader->in);
    for (size_t i = 0; next_known_member(&reader->in, &scan->names, &rows->members[i], &key);
         i += i < rows->last_position) {
        size_t column = rows->members[i].number;
        if (column == NOT_IN_SET || column == scan->corrupt_column)
            json_skip(&reader->in);
        else
            TRY(read_cell(rows, reader, column));
    }
    return OK;
}

/* Takes a scalar that the index has validated. False leaves it to json_read_value. */
static inline bool store_plain(const json_index *index, str spelling, const vector *values, size_t row) {
    plain_number number;
    bool is_null = spelling.data[0] == 'n';
    if (type_is_nested(values->type) || values->type.id == TYPE_VARIANT) return false;
    values->nulls[row] = is_null;
    if (is_null) return true;
    switch (values->type.id) {
    case TYPE_STRING:
        if (spelling.data[0] != '"' || (index->has_escapes && memchr(spelling.data, '\\', spelling.size))) return false;
        ((str *)values->data)[row] = (str){spelling.data + 1, spelling.size - 2};
        return true;
    case TYPE_BIGINT:
        if (!read_plain(spelling, 0, &number)) return false;
        ((int64_t *)values->data)[row] = plain_integer(number);
        return true;
    case TYPE_DOUBLE: return read_plain(spelling, '.', &number) && plain_double(number, (double *)values->data + row);
    default: return false;
    }
}

static inline size_t column_of_key(const row_scan *scan, known_key *known, str key) {
    if (is_same_padded_key(key, known->key)) return known->column;
    size_t column = string_set_find(&scan->names, key);
    *known = (known_key){key, column == scan->corrupt_column ? NOT_IN_SET : column};
    return known->column;
}

static status read_indexed_members(const row_builder *rows, json_reader *reader) {
    json_cursor *in = &reader->in;
    const json_index index = *in->index; /* a copy, which no store can alias */
    const json_mark *mark = json_mark_at(in, in->next), *closer = closer_of(&index, mark);
    known_key *known = rows->keys, *last_known = known + rows->last_position;
    in->depth++;
    for (size_t row = rows->count; mark + 1 < closer;
         mark = past_value_after(&index, mark), known += known < last_known) {
        size_t column = column_of_key(rows->scan, known, key_after(&index, mark++));
        if (column == NOT_IN_SET) continue;
        if (!mark_opens(mark[1]) &&
            store_plain(&index, spelling_after(&index, mark), &rows->columns[column].values, row))
            continue;
        in->next = mark_place(&index, *mark) + 1;
        in->mark = mark + 1;
        TRY(read_cell(rows, reader, column));
        if (in->failed) return OK;
    }
    in->next = mark_place(&index, *closer) + 1;
    in->mark = closer + 1;
    in->depth--;
    return OK;
}

static status read_record(const row_builder *rows, json_reader *reader) {
    const row_scan *scan = rows->scan;
    if (!scan->base.source->is_single_variant)
        return reader->in.index ? read_indexed_members(rows, reader) : read_members(rows, reader);
    for (size_t i = 0; i < scan->columns.count; i++)
        if (i != scan->corrupt_column) return read_cell(rows, reader, i);
    json_skip(&reader->in);
    return OK;
}

static status take_row(record_walk *walk) {
    row_builder *rows = (row_builder *)walk;
    json_reader *reader = &walk->reader;
    reader->is_malformed = false;
    TRY(read_record(rows, reader));
    if (reader->in.failed) return OK;
    if (reader->is_malformed && walk->source->options.fails_fast) return fail_misfit(walk);
    return finish_row(rows, reader->is_malformed);
}

static status take_malformed(record_walk *walk) {
    return finish_row((row_builder *)walk, true);
}

static status create_known_positions(arena *scope, row_builder *rows) {
    size_t count = size_max(FEWEST_KNOWN_POSITIONS, rows->base.source->base.fields.count);
    rows->last_position = count - 1;
    TRY(NEW(scope, rows->members, count));
    TRY(ALLOCATE(scope, rows->keys, count));
    for (size_t i = 0; i < count; i++)
        rows->keys[i].key.size = SIZE_MAX; /* which no key matches */
    return OK;
}

static status read_block(ctx *cx, const block_plan *self, text_block block, receiver *to) {
    const row_scan *scan = (const row_scan *)self;
    row_builder rows = {{scan->base.source, block, take_row, take_malformed}, scan, to};
    rows.capacity = size_min(cx->settings->batch_rows, MOST_BATCH_CELLS / size_max(1, scan->columns.count));
    rows.capacity = size_min(rows.capacity, block.text.size);
    TRY(ALLOCATE(&cx->scratch, rows.columns, scan->columns.count));
    TRY(create_known_positions(&cx->scratch, &rows));
    TRY(json_walk_start(cx, &rows.base));
    rows.empty = arena_save(&cx->scratch);
    TRY(start_batch(cx, &rows));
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
