/* open.c: names a CSV table's columns, and finds each of them in each file. */
#include "base/file.h"
#include "format/csv/csv.h"
#include "format/csv/csv_table.h"
#include "format/each_file.h"
#include "format/name_index.h"

/* Files that share a header are the rule, so the search starts where the name is likely to be. */
static size_t find_name(const ctx *cx, str_list names, str wanted, size_t likely) {
    for (size_t i = 0; i < names.count; i++)
        if (names_agree(cx, names.items[(likely + i) % names.count], wanted)) return (likely + i) % names.count;
    return NOT_IN_FILE;
}

static status find_repeats(ctx *cx, str_list names, bool *is_repeated) {
    field_list fields = {0};
    name_index index;
    for (size_t i = 0; i < names.count; i++)
        TRY(PUSH(&cx->scratch, &fields, (field){names.items[i]}));
    TRY(name_index_create(&cx->scratch, type_struct(fields), &index));
    for (size_t i = 1; i < names.count; i++) {
        const field *before = index.sorted[i - 1], *next = index.sorted[i];
        if (names_agree(cx, before->name, next->name))
            is_repeated[before - fields.items] = is_repeated[next - fields.items] = true;
    }
    return OK;
}

/* As in Spark, a column with no name is _c and its position, and a repeated name gets its position added. */
static status name_columns(ctx *cx, arena *scope, const csv_options *options, const csv_file *file, str_list *out) {
    arena_mark mark = arena_save(&cx->scratch);
    bool *is_repeated;
    TRY(NEW(&cx->scratch, is_repeated, file->width));
    if (file->has_header) TRY(find_repeats(cx, file->first_row, is_repeated));
    for (size_t i = 0; i < file->width; i++) {
        str name = file->has_header ? file->first_row.items[i] : STR("");
        if (name.size == 0 || str_equal(name, options->null_value))
            TRY(str_format(scope, &name, "_c%zu", i));
        else if (is_repeated[i])
            TRY(str_format(scope, &name, "%.*s%zu", STR_ARGS(name), i));
        TRY(PUSH(scope, out, name));
    }
    arena_rewind(&cx->scratch, mark);
    return OK;
}

/* Spark takes the columns of the first file. Detection takes those of all, matched by name. */
static status gather_fields(ctx *cx, arena *scope, csv_table *source, const str_list *names_by_file) {
    str_list names = {0};
    for (size_t i = 0; i < source->files.count && (source->options.detect || names.count == 0); i++) {
        str_list known = names;
        for (size_t j = 0; j < names_by_file[i].count; j++) {
            str name = names_by_file[i].items[j];
            if (find_name(cx, known, name, j) != NOT_IN_FILE) continue;
            TRY(PUSH(scope, &names, name));
            TRY(PUSH(scope, &source->base.fields, (field){name, type_of(TYPE_STRING)}));
        }
        if (names.count > MAX_COLUMNS)
            return fail(cx, ERR_LIMIT_EXCEEDED, source->options.at, "The files have more than %d columns between them.",
                        MAX_COLUMNS);
    }
    if (names.count > 0) return OK;
    return fail(cx, ERR_UNABLE_TO_INFER_SCHEMA, source->options.at, "%.*s is empty, so it has no columns to read.",
                STR_ARGS(source->files.items[0].base.path));
}

static status adopt_schema(ctx *cx, arena *scope, field_list schema, csv_table *source) {
    for (size_t i = 0; i < schema.count; i++) {
        field next = schema.items[i];
        if (!csv_can_hold(next.type))
            return fail(cx, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE, source->options.at,
                        "CSV cannot hold the column `%.*s`, which is %s.", STR_ARGS(next.name),
                        type_name(cx, next.type));
        if (csv_is_corrupt_column(&source->options, next)) source->corrupt_field = i;
        TRY(PUSH(scope, &source->base.fields, next));
    }
    return OK;
}

/* Says whether every field was found. */
static bool place_by_name(const ctx *cx, const csv_table *source, str_list names, csv_file *file) {
    bool found_all = true;
    for (size_t i = 0; i < source->base.fields.count; i++) {
        file->positions[i] = find_name(cx, names, source->base.fields.items[i].name, i);
        found_all &= file->positions[i] != NOT_IN_FILE || i == source->corrupt_field;
    }
    return found_all;
}

static status place_in_order(ctx *cx, const csv_table *source, str_list names, csv_file *file) {
    file->width = 0;
    for (size_t i = 0; i < source->base.fields.count; i++) {
        size_t position = file->positions[i] = i == source->corrupt_field ? NOT_IN_FILE : file->width++;
        str name = source->base.fields.items[i].name;
        if (source->options.enforce_schema || !file->has_header || position == NOT_IN_FILE) continue;
        if (position >= names.count || !names_agree(cx, names.items[position], name))
            return fail_file(cx, file->base.path, "column %zu of its header is not `%.*s`, and `enforceSchema` is off",
                             position + 1, STR_ARGS(name));
    }
    return OK;
}

static status place_fields(ctx *cx, arena *scope, const csv_table *source, bool has_schema, str_list names,
                           csv_file *file) {
    TRY(ALLOCATE(scope, file->positions, source->base.fields.count));
    if (!source->options.detect) return place_in_order(cx, source, names, file);
    if (place_by_name(cx, source, names, file) || !has_schema) return OK;
    for (size_t i = 0; file->has_header && i < source->base.fields.count; i++)
        if (file->positions[i] != NOT_IN_FILE && file->positions[i] != i)
            return fail_file(cx, file->base.path,
                             "its header lacks some of the `schema`'s names, and has `%.*s` in another place, so its "
                             "columns can be matched neither by name nor by position",
                             STR_ARGS(source->base.fields.items[i].name));
    return place_in_order(cx, source, names, file);
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    return csv_scan_create(cx, scope, (const csv_table *)self, request->fields, 0, out);
}

typedef struct layout_job {
    const csv_table *source;
    field_list schema;
} layout_job;

static status find_layout(ctx *cx, arena *scope, void *job, size_t index) {
    const layout_job *layouts = job;
    return csv_find_layout(cx, scope, &layouts->source->options, layouts->schema, &layouts->source->files.items[index]);
}

static bool same_first_row(const csv_file *a, const csv_file *b) {
    if (a->first_row.count != b->first_row.count) return false;
    for (size_t i = 0; i < a->first_row.count; i++)
        if (!str_equal(a->first_row.items[i], b->first_row.items[i])) return false;
    return true;
}

/* A file with few rows or none may not prove a header such as id,2024, which a fuller one does. */
static void share_header(const csv_table *source) {
    csv_file *files = source->files.items;
    size_t proven = 0;
    while (proven < source->files.count && !files[proven].has_header)
        proven++;
    for (size_t i = 0; proven < source->files.count && i < source->files.count; i++) {
        if (files[i].has_header || !same_first_row(&files[i], &files[proven])) continue;
        files[i].has_header = true;
        files[i].base.data_start = files[i].first_row_end;
    }
}

static status add_files(ctx *cx, arena *scope, field_list schema, str_list paths, csv_table *source,
                        str_list *names_by_file) {
    for (size_t i = 0; i < paths.count; i++)
        TRY(PUSH(scope, &source->files, (csv_file){.base.path = paths.items[i]}));
    TRY(for_each_file(cx, scope, paths.count, find_layout, &(layout_job){source, schema}));
    share_header(source);
    for (size_t i = 0; i < paths.count; i++) {
        const csv_file *next = &source->files.items[i];
        source->base.row_estimate += next->base.row_estimate;
        if (i > 0 && next->has_header && next[-1].has_header && same_first_row(next, next - 1))
            names_by_file[i] = names_by_file[i - 1];
        else
            TRY(name_columns(cx, scope, &source->options, next, &names_by_file[i]));
    }
    return OK;
}

status csv_open(ctx *cx, arena *scope, const file_request *request, str_list paths, table **out) {
    csv_table *source;
    str_list *names_by_file;
    TRY(NEW(scope, source, 1));
    TRY(NEW(scope, names_by_file, paths.count));
    *out = &source->base;
    source->base.scan = open_scan;
    source->base.locate = block_scan_locate;
    source->corrupt_field = NOT_IN_FILE;
    source->options = csv_default_options(cx, request->detect, request->at);
    TRY(csv_apply_options(cx, scope, request->options, &source->options));
    TRY(add_files(cx, scope, request->schema, paths, source, names_by_file));
    bool has_schema = request->schema.count > 0;
    TRY(has_schema ? adopt_schema(cx, scope, request->schema, source)
                   : gather_fields(cx, scope, source, names_by_file));
    for (size_t i = 0; i < paths.count; i++)
        TRY(place_fields(cx, scope, source, has_schema, names_by_file[i], &source->files.items[i]));
    field_list fields = source->base.fields;
    TRY(NEW(scope, source->columns, fields.count));
    for (size_t i = 0; i < fields.count; i++)
        TRY(csv_column_create(cx, scope, &source->options, fields.items[i].type, &source->columns[i]));
    bool needs_survey = has_schema ? request->detect && paths.count > 0 : source->options.infer_schema;
    return needs_survey ? csv_infer_columns(cx, scope, source, has_schema) : OK;
}
