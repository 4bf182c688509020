/* ipc_table.c: the table over some Arrow files, and its flow: a morsel for each record batch. */
#include "format/arrow/ipc_file.h"
#include "format/arrow/ipc_reader.h"
#include "format/each_file.h"
#include "format/merge_schema.h"
#include "format/name_index.h"
#include "function/cast.h"

typedef struct arrow_file {
    str path;
    file_identity identity;
    ipc_reader reader;
    name_index names;
} arrow_file;

typedef struct batch_place {
    size_t file, index;
} batch_place;

typedef struct ipc_table {
    table base;
    arrow_file *files;
    LIST(batch_place) batches;
} ipc_table;

typedef struct ipc_scan {
    flow base;
    const ipc_table *source;
    index_list fields;
} ipc_scan;

/* One column of one file, on its way to the table's type. */
typedef struct conforming {
    ctx *cx;
    str path, column;
} conforming;

static status widen_scalars(ctx *cx, type to, vector *values) {
    conversion how = {values->type, to, CAST_ANSI, cx->settings->zone};
    datum *widened;
    TRY(ALLOCATE(&cx->scratch, widened, values->count));
    for (size_t i = 0; i < values->count; i++) {
        datum stored = vector_scalar(values, i);
        TRY(cast_datum(cx, &how, &stored, &widened[i]));
    }
    return vector_from_datums(&cx->scratch, to, widened, values->count, values);
}

/* Struct fields are matched by name, and are NULL where the file lacks them. */
static status conform(const conforming *how, type to, vector *values) {
    ctx *cx = how->cx;
    type from = values->type;
    if (type_equal(from, to)) return OK;
    if (from.id == TYPE_VOID) return vector_new_null(&cx->scratch, to, values->count, values);
    if (type_widens_to(from, to)) return widen_scalars(cx, to, values);
    if (from.id != to.id || !type_is_nested(to))
        return fail_file(cx, how->path, "its column `%.*s` holds %s where %s is expected", STR_ARGS(how->column),
                         type_name(cx, from), type_name(cx, to));
    name_index names;
    vector *children;
    TRY(vector_flatten(&cx->scratch, values, values));
    TRY(name_index_create(&cx->scratch, from, &names));
    TRY(NEW(&cx->scratch, children, to.field_count));
    for (size_t i = 0; i < to.field_count; i++) {
        size_t position = i;
        if (to.id == TYPE_STRUCT) TRY(name_index_find(cx, &names, to.fields[i].name, &position));
        children[i] = position == NO_FIELD ? (vector){.count = values->count} : values->children[position];
        TRY(conform(how, type_child(to, i), &children[i]));
        TRY(vector_flatten(&cx->scratch, &children[i], &children[i]));
    }
    values->type = to;
    values->children = children;
    return OK;
}

static const ipc_batch *batch_of(const flow *self, size_t morsel) {
    const ipc_table *source = ((const ipc_scan *)self)->source;
    batch_place place = source->batches.items[morsel];
    return &source->files[place.file].reader.batches.items[place.index];
}

static size_t morsel_rows(const flow *self, size_t morsel) {
    return batch_of(self, morsel)->row_count;
}

static morsel_origin locate(const flow *self, size_t morsel) {
    return (morsel_origin){((const ipc_scan *)self)->source->batches.items[morsel].file,
                           batch_of(self, morsel)->first_row};
}

/* Gives the stored column for each of the scan's, or NULL where the file lacks it. */
static status load_columns(ctx *cx, const ipc_scan *scan, batch_place place, const arrow_column **out) {
    const arrow_file *stored = &scan->source->files[place.file];
    size_t *positions;
    bool *wanted;
    TRY(NEW(&cx->scratch, positions, scan->fields.count));
    TRY(NEW(&cx->scratch, wanted, stored->reader.fields.count));
    for (size_t i = 0; i < scan->fields.count; i++) {
        TRY(name_index_find(cx, &stored->names, scan->source->base.fields.items[scan->fields.items[i]].name,
                            &positions[i]));
        if (positions[i] != NO_FIELD) wanted[positions[i]] = true;
    }
    file *opened;
    arrow_column *columns;
    TRY(file_reopen(cx, &cx->scratch, stored->path, stored->identity, &opened));
    TRY(ipc_load_batch(cx, &cx->scratch, (ipc_source){stored->path, opened}, &stored->reader, place.index, wanted,
                       &columns));
    for (size_t i = 0; i < scan->fields.count; i++)
        out[i] = positions[i] == NO_FIELD ? NULL : &columns[positions[i]];
    return OK;
}

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const ipc_scan *scan = (ipc_scan *)self;
    batch_place place = scan->source->batches.items[morsel];
    const arrow_column **columns;
    batch rows;
    TRY(NEW(&cx->scratch, columns, scan->fields.count));
    TRY(load_columns(cx, scan, place, columns));
    TRY(batch_new(&cx->scratch, scan->fields.count, 0, &rows));
    for (size_t row = 0, end = morsel_rows(self, morsel); row < end; row += rows.count) {
        arena_mark mark = arena_save(&cx->scratch);
        rows.count = size_min(cx->settings->batch_rows, end - row);
        for (size_t i = 0; i < rows.width; i++) {
            field wanted = scan->source->base.fields.items[scan->fields.items[i]];
            if (columns[i])
                TRY(arrow_column_read(cx, &cx->scratch, columns[i], row, rows.count, &rows.columns[i]));
            else
                TRY(vector_new_null(&cx->scratch, wanted.type, rows.count, &rows.columns[i]));
            TRY(conform(&(conforming){cx, scan->source->files[place.file].path, wanted.name}, wanted.type,
                        &rows.columns[i]));
        }
        TRY(emit_in_batches(cx, to, &rows));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    (void)cx;
    ipc_scan *scan;
    TRY(NEW(scope, scan, 1));
    scan->source = (const ipc_table *)self;
    scan->fields = request->fields;
    scan->base = (flow){.morsel_count = scan->source->batches.count,
                        .row_estimate = self->row_estimate,
                        .read = read_morsel,
                        .most_rows = morsel_rows,
                        .find_bounds = arrow_no_bounds};
    *out = &scan->base;
    return OK;
}

/* Leaves the file closed, so that a table may have more files than a process may hold open. */
static status index_file(ctx *cx, arena *scope, void *files, size_t index) {
    arrow_file *out = (arrow_file *)files + index;
    file *opened;
    TRY(file_open(cx, &cx->scratch, out->path, &opened));
    out->identity = opened->identity;
    TRY(ipc_read_index(cx, scope, (ipc_source){out->path, opened}, &out->reader));
    TRY(name_index_create(scope, type_struct(out->reader.fields), &out->names));
    return refuse_duplicate_names(cx, out->reader.fields, NOWHERE);
}

status ipc_open_table(ctx *cx, arena *scope, const file_request *request, str_list paths, table **out) {
    ipc_table *source;
    type *rows;
    TRY(NEW(scope, source, 1));
    TRY(NEW(scope, source->files, paths.count));
    TRY(NEW(scope, rows, paths.count));
    source->base = (table){.scan = open_scan, .locate = locate, .numbers_rows = true};
    *out = &source->base;
    for (size_t i = 0; i < paths.count; i++)
        source->files[i].path = paths.items[i];
    TRY(for_each_file(cx, scope, paths.count, index_file, source->files));
    for (size_t i = 0; i < paths.count; i++) {
        const ipc_reader *reader = &source->files[i].reader;
        rows[i] = type_struct(reader->fields);
        source->base.row_estimate += reader->row_count;
        for (size_t j = 0; j < reader->batches.count; j++)
            TRY(PUSH(scope, &source->batches, (batch_place){i, j}));
    }
    return choose_columns(cx, scope, request, paths, rows, &source->base.fields);
}
