/* scan.c: a table over some of a Delta table's files.
 * Method: a small file is one morsel, whose bounds come from the log, and is not opened unless it is read. Large files
 *         are opened together as one Parquet table, so that their row groups are read, and ruled out, one by one. */
#include "catalog/delta/log.h"
#include "catalog/row_changes.h"
#include "format/parquet/parquet.h"

/* Among very many files there is work for every thread anyway, and it is the opening that costs. */
enum { SMALL_FILE_ROWS = 1 << 17, MANY_FILES = 256, MODEST_FILE_BYTES = 64 << 20 };

#define NOT_OPENED SIZE_MAX

typedef struct file_table {
    table base;
    str folder;
    const delta_metadata *metadata;
    delta_file_list files;
    file_request request; /* for the columns that the files hold */
    index_list sources;   /* for each field, its place in that request and so in `opened`; or one of these: */
    const table *opened;
    index_list opened_files;
} file_table;

#define FROM_PARTITION SIZE_MAX
#define FROM_ROW_ID (SIZE_MAX - 1)

typedef struct file_morsel {
    morsel_origin origin;
    size_t opened_morsel; /* or NOT_OPENED */
} file_morsel;

typedef struct file_scan {
    flow base;
    const file_table *source;
    index_list fields;
    scan_request stored;
    size_t *stored_positions; /* for each column that is read from files, its place in `stored` */
    flow *opened;
    LIST(file_morsel) morsels;
    bounds *limits;          /* for each file and column; both ends of a partition column are its value */
    const uint8_t **deleted; /* for each opened file that has a deletion vector */
    const sieve *outer_sieve;
    sieve inner_sieve;
} file_scan;

typedef struct file_receiver {
    receiver base;
    const file_scan *scan;
    morsel_origin origin;
    const uint8_t *deleted;
    receiver *next;
} file_receiver;

static size_t column_source(const file_scan *scan, size_t column) {
    return scan->source->sources.items[scan->fields.items[column]];
}

static status build_column(ctx *cx, const file_receiver *self, const batch *rows, size_t column, vector *out) {
    const file_scan *scan = self->scan;
    type t = scan->source->base.fields.items[scan->fields.items[column]].type;
    size_t source = column_source(scan, column);
    if (source == FROM_PARTITION)
        return vector_constant(&cx->scratch, t, &scan->limits[self->origin.file * scan->fields.count + column].min,
                               rows->count, out);
    if (source != FROM_ROW_ID)
        return vector_retype(&cx->scratch, &rows->columns[scan->stored_positions[column]], t, out);
    return number_from(&cx->scratch, (int64_t)(self->origin.file << DELTA_ROW_BITS | self->origin.first_row),
                       rows->count, out);
}

static status drop_deleted(ctx *cx, const file_receiver *self, batch *rows) {
    uint32_t *kept;
    size_t count = 0;
    TRY(ALLOCATE(&cx->scratch, kept, rows->count));
    for (size_t i = 0, row = self->origin.first_row; i < rows->count; i++, row++) {
        kept[count] = (uint32_t)i;
        count += !(self->deleted[row / 8] >> row % 8 & 1);
    }
    return batch_take(&cx->scratch, rows, kept, count, rows);
}

static status fail_row_count(ctx *cx, const delta_file *data) {
    return fail_damaged(cx, data->uri, "the file does not have as many rows as the log says");
}

static status push_rows(ctx *cx, receiver *base, const batch *rows) {
    file_receiver *self = (file_receiver *)base;
    const delta_file *data = self->scan->source->files.items[self->origin.file];
    if (self->origin.first_row + rows->count > (uint64_t)data->row_count) return fail_row_count(cx, data);
    batch all;
    TRY(batch_new(&cx->scratch, self->scan->fields.count, rows->count, &all));
    for (size_t i = 0; i < all.width; i++)
        TRY(build_column(cx, self, rows, i, &all.columns[i]));
    if (self->deleted) TRY(drop_deleted(cx, self, &all));
    self->origin.first_row += rows->count;
    return emit(cx, self->next, &all);
}

static status read_whole_file(ctx *cx, arena *scope, file_receiver *link) {
    const file_table *source = link->scan->source;
    const delta_file *data = source->files.items[link->origin.file];
    if (data->deleted) TRY(deletion_vector_read(cx, scope, source->folder, data, &link->deleted));
    if (link->scan->stored.fields.count == 0) {
        for (size_t left = (size_t)data->row_count, step; left > 0; left -= step) {
            step = size_min(left, cx->settings->batch_rows);
            TRY(emit(cx, &link->base, &(batch){.count = step}));
        }
        return OK;
    }
    str path;
    table *parquet;
    flow *rows;
    TRY(delta_locate(cx, scope, source->folder, data->uri, &path));
    TRY(parquet_open(cx, scope, &source->request, (str_list){&path, 1}, &parquet));
    if (parquet->row_estimate != (size_t)data->row_count) return fail_row_count(cx, data);
    TRY(parquet->scan(cx, scope, parquet, &link->scan->stored, &rows));
    for (size_t morsel = 0; morsel < rows->morsel_count; morsel++)
        TRY(rows->read(cx, rows, morsel, &link->base));
    return OK;
}

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const file_scan *scan = (file_scan *)self;
    file_morsel place = scan->morsels.items[morsel];
    file_receiver link = {{push_rows}, scan, place.origin, scan->deleted[place.origin.file], to};
    if (place.opened_morsel != NOT_OPENED) return scan->opened->read(cx, scan->opened, place.opened_morsel, &link.base);
    arena scope = {.budget = cx->runtime->budget};
    status outcome = read_whole_file(cx, &scope, &link);
    arena_free(&scope);
    return outcome;
}

static size_t morsel_rows(const flow *self, size_t morsel) {
    const file_scan *scan = (const file_scan *)self;
    file_morsel place = scan->morsels.items[morsel];
    if (place.opened_morsel != NOT_OPENED) return scan->opened->most_rows(scan->opened, place.opened_morsel);
    return (size_t)scan->source->files.items[place.origin.file]->row_count;
}

static bool morsel_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const file_scan *scan = (const file_scan *)self;
    file_morsel place = scan->morsels.items[morsel];
    if (place.opened_morsel != NOT_OPENED && column_source(scan, column) < FROM_ROW_ID &&
        scan->opened->find_bounds(scan->opened, place.opened_morsel, scan->stored_positions[column], out))
        return true;
    *out = scan->limits[place.origin.file * scan->fields.count + column];
    return !out->min.is_null;
}

/* A description of the stored columns, seen as one of the scan's. */
typedef struct stored_view {
    flow base;
    const file_scan *scan;
    const flow *stored;
} stored_view;

static bool stored_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const stored_view *view = (const stored_view *)self;
    return column_source(view->scan, column) < FROM_ROW_ID &&
           view->stored->find_bounds(view->stored, morsel, view->scan->stored_positions[column], out);
}

static bool stored_may_pass(const sieve *self, const flow *described, size_t morsel) {
    const file_scan *scan = (const file_scan *)((const char *)self - offsetof(file_scan, inner_sieve));
    stored_view view = {{.find_bounds = stored_bounds}, scan, described};
    return scan->outer_sieve->may_pass(scan->outer_sieve, &view.base, morsel);
}

/* Ids and deletion vectors go by the count of the rows that have come, so with either no page may be left out. */
static status sift(arena *scope, flow *self, const sieve *by) {
    file_scan *scan = (file_scan *)self;
    bool counts_rows = false;
    for (size_t i = 0; i < scan->fields.count; i++)
        counts_rows |= column_source(scan, i) == FROM_ROW_ID;
    for (size_t i = 0; i < scan->source->files.count; i++)
        counts_rows |= scan->deleted[i] != NULL;
    if (counts_rows || !scan->opened->sift) return OK;
    scan->outer_sieve = by;
    scan->inner_sieve.may_pass = stored_may_pass;
    for (size_t i = 0; i < by->columns.count; i++)
        if (column_source(scan, by->columns.items[i]) < FROM_ROW_ID)
            TRY(PUSH(scope, &scan->inner_sieve.columns, scan->stored_positions[by->columns.items[i]]));
    return scan->opened->sift(scope, scan->opened, &scan->inner_sieve);
}

static morsel_origin locate(const flow *self, size_t morsel) {
    return ((const file_scan *)self)->morsels.items[morsel].origin;
}

static status list_morsels(ctx *cx, arena *scope, file_scan *scan) {
    const file_table *source = scan->source;
    TRY(NEW(scope, scan->deleted, source->files.count));
    for (size_t file_index = 0, rank = 0, morsel = 0; file_index < source->files.count; file_index++) {
        const delta_file *data = source->files.items[file_index];
        if (rank == source->opened_files.count || source->opened_files.items[rank] != file_index) {
            if (data->row_count) TRY(PUSH(scope, &scan->morsels, (file_morsel){{file_index}, NOT_OPENED}));
            continue;
        }
        if (data->deleted) TRY(deletion_vector_read(cx, scope, source->folder, data, &scan->deleted[file_index]));
        for (; morsel < scan->opened->morsel_count; morsel++) {
            morsel_origin origin = source->opened->locate(scan->opened, morsel);
            if (origin.file != rank) break;
            TRY(PUSH(scope, &scan->morsels, (file_morsel){{file_index, origin.first_row}, morsel}));
        }
        rank++;
    }
    return OK;
}

/* The columns of a scan that a file's statistics may describe. */
typedef struct described_columns {
    string_set names;
    LIST(type) types;
    size_t *numbers; /* for each of the scan's columns; NOT_IN_SET if it is not among them */
    bounds *found;
} described_columns;

static status list_described(arena *scope, const file_scan *scan, described_columns *out) {
    const delta_metadata *metadata = scan->source->metadata;
    TRY(ALLOCATE(scope, out->numbers, scan->fields.count));
    for (size_t i = 0; i < scan->fields.count; i++) {
        out->numbers[i] = NOT_IN_SET;
        if (scan->fields.items[i] >= metadata->stored.count || column_source(scan, i) == FROM_PARTITION) continue;
        field stored = metadata->stored.items[scan->fields.items[i]];
        TRY(string_set_add(scope, &out->names, stored.name, &out->numbers[i]));
        if (out->numbers[i] == out->types.count) TRY(PUSH(scope, &out->types, stored.type));
    }
    return ALLOCATE(scope, out->found, out->types.count);
}

static status find_limits(ctx *cx, arena *scope, file_scan *scan) {
    const file_table *source = scan->source;
    described_columns described = {0};
    TRY(list_described(scope, scan, &described));
    TRY(ALLOCATE(scope, scan->limits, source->files.count * scan->fields.count));
    bounds *next = scan->limits;
    for (size_t i = 0; i < source->files.count; i++) {
        const delta_file *data = source->files.items[i];
        if (described.types.count)
            TRY(statistics_read(scope, data->statistics, &described.names, described.types.items, described.found));
        for (size_t column = 0; column < scan->fields.count; column++, next++) {
            size_t number = described.numbers[column];
            *next = number == NOT_IN_SET ? (bounds){NULL_DATUM, NULL_DATUM} : described.found[number];
            if (number != NOT_IN_SET && described.types.items[number].id == TYPE_VARIANT)
                TRY(variant_bounds_read(cx, scope, data, described.names.members.items[number], next));
            if (column_source(scan, column) != FROM_PARTITION) continue;
            TRY(partition_value_read(cx, scope, data, source->metadata->stored.items[scan->fields.items[column]],
                                     &next->min));
            next->max = next->min;
        }
    }
    return OK;
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    file_scan *scan;
    TRY(NEW(scope, scan, 1));
    *scan = (file_scan){.source = (const file_table *)self, .fields = request->fields, .stored.meter = request->meter};
    TRY(NEW(scope, scan->stored_positions, request->fields.count));
    for (size_t i = 0; i < request->fields.count; i++) {
        scan->stored_positions[i] = scan->stored.fields.count;
        if (column_source(scan, i) < FROM_ROW_ID) TRY(PUSH(scope, &scan->stored.fields, column_source(scan, i)));
    }
    const table *opened = scan->source->opened;
    TRY(opened->scan(cx, scope, opened, &scan->stored, &scan->opened));
    TRY(list_morsels(cx, scope, scan));
    TRY(find_limits(cx, scope, scan));
    scan->base = (flow){.morsel_count = scan->morsels.count,
                        .row_estimate = self->row_estimate,
                        .read = read_morsel,
                        .most_rows = morsel_rows,
                        .find_bounds = morsel_bounds,
                        .sift = sift};
    *out = &scan->base;
    return OK;
}

static bool opens_when_read(const file_table *source, const delta_file *data) {
    if (data->row_count == DELTA_UNKNOWN_ROWS) return false;
    return data->row_count <= SMALL_FILE_ROWS || (source->files.count >= MANY_FILES && data->size <= MODEST_FILE_BYTES);
}

static status open_large_files(ctx *cx, arena *scope, file_table *source, bool opens_all) {
    str_list paths = {0};
    table *opened;
    source->opened_files = (index_list){0};
    source->base.row_estimate = 0;
    for (size_t i = 0; i < source->files.count; i++) {
        const delta_file *data = source->files.items[i];
        if (!opens_all && opens_when_read(source, data)) {
            source->base.row_estimate += (size_t)data->row_count;
            continue;
        }
        str path;
        TRY(delta_locate(cx, scope, source->folder, data->uri, &path));
        TRY(PUSH(scope, &paths, path));
        TRY(PUSH(scope, &source->opened_files, i));
    }
    TRY(parquet_open(cx, scope, &source->request, paths, &opened));
    source->opened = opened;
    source->base.row_estimate += opened->row_estimate;
    return OK;
}

static status add_field(arena *scope, file_table *source, field added, size_t origin) {
    TRY(PUSH(scope, &source->base.fields, added));
    return PUSH(scope, &source->sources, origin);
}

/* The bounds of shredded paths are in the files' footers, so every file is opened. */
static status split_variant(ctx *cx, arena *scope, const table *self, variant_path path, const table **out) {
    file_table *wider;
    const table *split = NULL;
    TRY(NEW(scope, wider, 1));
    *wider = *(const file_table *)self;
    *out = NULL;
    if (wider->opened_files.count < wider->files.count) TRY(open_large_files(cx, scope, wider, true));
    path.field = wider->sources.items[path.field];
    TRY(wider->opened->split_variant(cx, scope, wider->opened, path, &split));
    if (!split) return OK;
    wider->sources.capacity = wider->base.fields.capacity = self->fields.count; /* so that they are copied to grow */
    for (size_t i = wider->opened->fields.count; i < split->fields.count; i++)
        TRY(add_field(scope, wider, split->fields.items[i], i));
    wider->opened = split;
    *out = &wider->base;
    return OK;
}

status delta_scan(ctx *cx, arena *scope, const delta_table *source, delta_file_list files, row_numbering numbering,
                  table **out) {
    TRY(delta_require(cx, source, NOWHERE));
    const delta_metadata *metadata = source->metadata;
    file_table *made;
    TRY(NEW(scope, made, 1));
    *made = (file_table){{.scan = open_scan, .locate = locate}, source->folder, metadata, files};
    if (protocol_may_shred(&source->state->contents.protocol)) made->base.split_variant = split_variant;
    for (size_t i = 0; i < metadata->columns.count; i++) {
        bool is_partition = is_partition_column(metadata, i);
        TRY(add_field(scope, made, metadata->columns.items[i],
                      is_partition ? FROM_PARTITION : made->request.schema.count));
        if (!is_partition) TRY(PUSH(scope, &made->request.schema, metadata->stored.items[i]));
    }
    if (made->request.schema.count == 0) return fail_damaged(cx, source->folder, "every column is a partition column");
    if (numbering == WITH_ROW_IDS) TRY(add_field(scope, made, ROW_ID_FIELD, FROM_ROW_ID));
    TRY(open_large_files(cx, scope, made, false));
    *out = &made->base;
    return str_format(scope, &made->base.description, "delta %s", source->folder.data);
}
