#include "format/file_columns.h"

#include "base/file.h"
#include "base/percent.h"

typedef struct column_source {
    enum { FROM_CONTENTS, FROM_PARTITION, FROM_METADATA } kind;
    size_t index; /* among the inner columns, or the partitions */
} column_source;

typedef LIST(column_source) source_list;

typedef struct file_table {
    table base;
    const table *inner;
    str_list paths;
    partition_list partitions;
    source_list sources;
} file_table;

typedef struct file_scan {
    flow base;
    const file_table *files;
    flow *inner;
    source_list sources;
    bool wants_metadata;
    const sieve *outer_sieve; /* optional */
    sieve inner_sieve;        /* the same, in terms of the inner flow's columns */
} file_scan;

enum { FILE_PATH, FILE_NAME, FILE_SIZE, BLOCK_START, BLOCK_LENGTH, MODIFICATION_TIME, ROW_INDEX, METADATA_FIELDS };

#define NAMED(word)                                                                                                    \
    { word, sizeof(word) - 1 }
static const field metadata_fields[] = {
    [FILE_PATH] = {NAMED("file_path"), {TYPE_STRING}},
    [FILE_NAME] = {NAMED("file_name"), {TYPE_STRING}},
    [FILE_SIZE] = {NAMED("file_size"), {TYPE_BIGINT}},
    [BLOCK_START] = {NAMED("file_block_start"), {TYPE_BIGINT}},
    [BLOCK_LENGTH] = {NAMED("file_block_length"), {TYPE_BIGINT}},
    [MODIFICATION_TIME] = {NAMED("file_modification_time"), {TYPE_TIMESTAMP, MICROSECOND_DIGITS}},
    [ROW_INDEX] = {NAMED("row_index"), {TYPE_BIGINT}},
};

typedef struct file_receiver {
    receiver base;
    const file_scan *scan;
    morsel_origin origin;
    datum metadata[METADATA_FIELDS];
    receiver *next;
} file_receiver;

static type metadata_type(const table *inner) {
    uint32_t count = inner->numbers_rows ? METADATA_FIELDS : ROW_INDEX;
    return (type){.id = TYPE_STRUCT, .field_count = count, .fields = metadata_fields};
}

static status path_as_uri(arena *scope, str absolute, str *out) {
    text uri = {.scope = scope};
    text_append_word(&uri, "file:");
    percent_encode_path(&uri, absolute);
    return text_finish(&uri, out);
}

static status describe_file(ctx *cx, str path, datum *out) {
    file *opened;
    str absolute;
    TRY(file_open(cx, &cx->scratch, path, &opened));
    TRY(path_make_absolute(cx, &cx->scratch, path, &absolute));
    TRY(path_as_uri(&cx->scratch, absolute, &out[FILE_PATH].bytes));
    out[FILE_NAME].bytes = path_last_part(out[FILE_PATH].bytes);
    out[FILE_SIZE].integer = out[BLOCK_LENGTH].integer = (int64_t)opened->size;
    out[MODIFICATION_TIME].integer = opened->identity.modified - opened->identity.modified % 1000;
    return OK;
}

static status build_metadata(ctx *cx, file_receiver *self, size_t count, vector *out) {
    type t = metadata_type(self->scan->files->inner);
    TRY(vector_constant(&cx->scratch, t, &(datum){.items = self->metadata, .count = t.field_count}, count, out));
    if (t.field_count <= ROW_INDEX) return OK;
    TRY(vector_flatten(&cx->scratch, out, out));
    int64_t *indices = out->children[ROW_INDEX].data;
    for (size_t i = 0; i < count; i++)
        indices[i] = (int64_t)(self->origin.first_row + i);
    return OK;
}

static status push_with_columns(ctx *cx, receiver *base, const batch *rows) {
    file_receiver *self = (file_receiver *)base;
    batch all;
    TRY(batch_new(&cx->scratch, self->scan->sources.count, rows->count, &all));
    for (size_t i = 0; i < all.width; i++) {
        column_source source = self->scan->sources.items[i];
        if (source.kind == FROM_CONTENTS) {
            all.columns[i] = rows->columns[source.index];
        } else if (source.kind == FROM_PARTITION) {
            const partition_column *partition = &self->scan->files->partitions.items[source.index];
            TRY(vector_constant(&cx->scratch, partition->field.type, &partition->values[self->origin.file], all.count,
                                &all.columns[i]));
        } else {
            TRY(build_metadata(cx, self, all.count, &all.columns[i]));
        }
    }
    self->origin.first_row += rows->count;
    return self->next->push(cx, self->next, &all);
}

static bool partition_bounds(const file_scan *scan, size_t morsel, column_source source, bounds *out) {
    if (source.kind != FROM_PARTITION) return false;
    size_t index = scan->files->inner->locate(scan->inner, morsel).file;
    out->min = out->max = scan->files->partitions.items[source.index].values[index];
    return !out->min.is_null;
}

/* What is known of the scan's columns: the partitions, or else whatever `contents` says of the stored ones. */
typedef struct partial_view {
    flow base;
    const file_scan *scan;
    const flow *contents;
} partial_view;

static bool partial_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const partial_view *view = (const partial_view *)self;
    column_source source = view->scan->sources.items[column];
    if (!view->contents) return partition_bounds(view->scan, morsel, source, out);
    return source.kind == FROM_CONTENTS && view->contents->find_bounds(view->contents, morsel, source.index, out);
}

static bool scan_may_pass(const file_scan *scan, const flow *contents, size_t morsel) {
    partial_view view = {{.find_bounds = partial_bounds}, scan, contents};
    return !scan->outer_sieve || scan->outer_sieve->may_pass(scan->outer_sieve, &view.base, morsel);
}

static bool contents_may_pass(const sieve *self, const flow *described, size_t morsel) {
    return scan_may_pass((const file_scan *)((const char *)self - offsetof(file_scan, inner_sieve)), described, morsel);
}

static status sift(arena *scope, flow *self, const sieve *by) {
    file_scan *scan = (file_scan *)self;
    scan->outer_sieve = by;
    if (!scan->inner->sift || scan->wants_metadata) return OK; /* row_index counts the rows that come */
    scan->inner_sieve.may_pass = contents_may_pass;
    for (size_t i = 0; i < by->columns.count; i++) {
        column_source source = scan->sources.items[by->columns.items[i]];
        if (source.kind == FROM_CONTENTS) TRY(PUSH(scope, &scan->inner_sieve.columns, source.index));
    }
    return scan->inner->sift(scope, scan->inner, &scan->inner_sieve);
}

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const file_scan *scan = (file_scan *)self;
    if (!scan_may_pass(scan, NULL, morsel)) return OK;
    file_receiver link = {{push_with_columns}, scan, scan->files->inner->locate(scan->inner, morsel), .next = to};
    if (scan->wants_metadata) TRY(describe_file(cx, scan->files->paths.items[link.origin.file], link.metadata));
    return scan->inner->read(cx, scan->inner, morsel, &link.base);
}

static size_t morsel_rows(const flow *self, size_t morsel) {
    const flow *inner = ((const file_scan *)self)->inner;
    return inner->most_rows(inner, morsel);
}

static bool morsel_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const file_scan *scan = (const file_scan *)self;
    column_source source = scan->sources.items[column];
    if (source.kind == FROM_CONTENTS) return scan->inner->find_bounds(scan->inner, morsel, source.index, out);
    return partition_bounds(scan, morsel, source, out);
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    file_scan *scan;
    TRY(NEW(scope, scan, 1));
    scan->files = (const file_table *)self;
    scan_request stored = *request;
    stored.fields = (index_list){0};
    for (size_t i = 0; i < request->fields.count; i++) {
        column_source source = scan->files->sources.items[request->fields.items[i]];
        if (source.kind == FROM_CONTENTS) {
            TRY(PUSH(scope, &stored.fields, source.index));
            source.index = stored.fields.count - 1;
        }
        scan->wants_metadata |= source.kind == FROM_METADATA;
        TRY(PUSH(scope, &scan->sources, source));
    }
    TRY(scan->files->inner->scan(cx, scope, scan->files->inner, &stored, out));
    if (stored.fields.count == request->fields.count) return OK;
    scan->inner = *out;
    scan->base = (flow){.morsel_count = scan->inner->morsel_count,
                        .row_estimate = scan->inner->row_estimate,
                        .read = read_morsel,
                        .sift = sift,
                        .most_rows = scan->inner->most_rows ? morsel_rows : NULL,
                        .find_bounds = scan->inner->find_bounds ? morsel_bounds : NULL};
    *out = &scan->base;
    return OK;
}

static status add_column(arena *scope, file_table *files, field column, column_source source) {
    TRY(PUSH(scope, &files->base.fields, column));
    return PUSH(scope, &files->sources, source);
}

static status split_variant(ctx *cx, arena *scope, const table *self, variant_path path, const table **out) {
    const file_table *files = (const file_table *)self;
    column_source source = files->sources.items[path.field];
    const table *inner = NULL;
    path.field = source.index;
    *out = NULL;
    if (source.kind == FROM_CONTENTS && files->inner->split_variant)
        TRY(files->inner->split_variant(cx, scope, files->inner, path, &inner));
    if (!inner) return OK;
    file_table *wider;
    TRY(NEW(scope, wider, 1));
    *wider = *files;
    wider->inner = inner;
    wider->sources.capacity = wider->base.fields.capacity = self->fields.count; /* so that they are copied to grow */
    for (size_t i = files->inner->fields.count; i < inner->fields.count; i++)
        TRY(add_column(scope, wider, inner->fields.items[i], (column_source){FROM_CONTENTS, i}));
    *out = &wider->base;
    return OK;
}

status add_file_columns(ctx *cx, arena *scope, const file_request *request, str_list paths, partition_list partitions,
                        table **source) {
    const table *inner = *source;
    file_table *files;
    bool *placed, name_is_free = true;
    TRY(NEW(scope, files, 1));
    TRY(NEW(scope, placed, partitions.count));
    *files =
        (file_table){.base = {.row_estimate = inner->row_estimate, .scan = open_scan, .split_variant = split_variant},
                     .inner = inner,
                     .paths = paths,
                     .partitions = partitions};
    bool schema_is_all_partitions = request->schema.count > 0;
    for (size_t i = 0; i < request->schema.count; i++)
        schema_is_all_partitions &= partition_named(cx, partitions, request->schema.items[i].name) < partitions.count;
    for (size_t i = 0; i < inner->fields.count && !schema_is_all_partitions; i++) {
        size_t partition = partition_named(cx, partitions, inner->fields.items[i].name);
        name_is_free &= !str_is(inner->fields.items[i].name, "_metadata");
        if (partition == partitions.count) {
            TRY(add_column(scope, files, inner->fields.items[i], (column_source){FROM_CONTENTS, i}));
            continue;
        }
        TRY(add_column(scope, files, partitions.items[partition].field, (column_source){FROM_PARTITION, partition}));
        placed[partition] = true;
    }
    for (size_t i = 0; i < partitions.count; i++)
        if (!placed[i]) TRY(add_column(scope, files, partitions.items[i].field, (column_source){FROM_PARTITION, i}));
    *source = &files->base;
    files->base.ends_with_metadata = request->with_metadata && name_is_free;
    if (!files->base.ends_with_metadata) return OK;
    return add_column(scope, files, (field){STR("_metadata"), metadata_type(inner)}, (column_source){FROM_METADATA});
}
