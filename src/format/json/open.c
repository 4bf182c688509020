/* open.c: a JSON table's options, the layout of its files, and its columns. */
#include "format/each_file.h"
#include "format/json/json.h"
#include "format/json/json_table.h"
#include "format/name_index.h"
#include "format/options.h"
#include "format/text/lines.h"

static status read_options(ctx *cx, arena *scope, const file_request *request, json_table *source) {
    option_source given = {cx, scope, request->at, request->options};
    TRY(json_options_read(&given, PATTERN_FOR_PARSING, cx->settings->zone, &source->options));
    str mode = STR("FAILFAST");
    option_find(request, "mode", &mode);
    source->options.keeps_spelling = true;
    source->options.fails_fast = str_is(mode, "FAILFAST");
    source->drops_malformed = str_is(mode, "DROPMALFORMED");
    if (!source->options.fails_fast && !source->drops_malformed && !str_is(mode, "PERMISSIVE"))
        return fail_option(cx, request, "mode", "FAILFAST, PERMISSIVE or DROPMALFORMED");
    if (option_find(request, "encoding", &source->encoding) || option_find(request, "charset", &source->encoding))
        TRY(str_copy(scope, source->encoding, &source->encoding));
    return lines_find_separator(cx, request, &source->separator);
}

/* Under FAILFAST a yes is always safe, as any run of values is then read. Otherwise it takes a line left open. */
static bool seems_multi_line(ctx *cx, const json_table *source, str head) {
    str line;
    line_cursor lines = lines_of(source->separator, str_trim(head));
    if (source->separator.size || !lines_take(&lines, &line)) return false;
    line = str_trim(line);
    if (!source->options.fails_fast) return lines.rest.size > 0 && strchr("[{,", line.data[line.size - 1]);
    json_cursor in = json_cursor_of(&cx->scratch, line, source->options.leniency);
    json_skip(&in);
    return in.failed || line.data[0] == '[';
}

static status open_file(ctx *cx, arena *scope, void *job, size_t index) {
    (void)scope;
    const json_table *source = job;
    json_file *next = &source->files.items[index];
    str head;
    TRY(lines_open_file(cx, source->encoding, &next->base, &head));
    next->multi_line = source->detect && seems_multi_line(cx, source, head);
    return OK;
}

static status add_files(ctx *cx, arena *scope, const file_request *request, str_list paths, json_table *source) {
    for (size_t i = 0; i < paths.count; i++)
        TRY(PUSH(scope, &source->files, (json_file){.base.path = paths.items[i]}));
    TRY(for_each_file(cx, scope, paths.count, open_file, source));
    for (size_t i = 0; i < paths.count; i++) {
        TRY(option_boolean(cx, request, "multiLine", &source->files.items[i].multi_line));
        source->base.row_estimate += source->files.items[i].base.row_estimate;
    }
    return OK;
}

static status adopt_schema(ctx *cx, arena *scope, field_list schema, json_table *source) {
    for (size_t i = 0; i < schema.count; i++) {
        field next = schema.items[i];
        if (!json_can_hold(next.type))
            return fail(cx, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE, source->at,
                        "JSON cannot hold the column `%.*s`, which is %s.", STR_ARGS(next.name),
                        type_name(cx, next.type));
        TRY(PUSH(scope, &source->base.fields, next));
    }
    return OK;
}

static status adopt_single_variant(ctx *cx, arena *scope, str name, field_list schema, json_table *source) {
    if (schema.count == 0) return PUSH(scope, &source->base.fields, (field){name, type_of(TYPE_VARIANT)});
    size_t variants = 0, corrupt_columns = 0;
    for (size_t i = 0; i < schema.count; i++) {
        variants += schema.items[i].type.id == TYPE_VARIANT && str_equal(schema.items[i].name, name);
        corrupt_columns += json_is_corrupt_column(&source->options, schema.items[i]);
    }
    if (variants == 1 && variants + corrupt_columns == schema.count) return adopt_schema(cx, scope, schema, source);
    return fail(
        cx, ERR_INVALID_SINGLE_VARIANT_COLUMN, source->at,
        "With `singleVariantColumn`, the schema must be `%.*s` VARIANT, and at most the corrupt record's column.",
        STR_ARGS(name));
}

status json_open_table(ctx *cx, arena *scope, const file_request *request, str_list paths, table **out) {
    json_table *source;
    TRY(NEW(scope, source, 1));
    *source = (json_table){
        {.scan = json_scan_rows, .locate = block_scan_locate}, .detect = request->detect, .at = request->at};
    *out = &source->base;
    str variant_name;
    source->is_single_variant = option_find(request, "singleVariantColumn", &variant_name);
    TRY(read_options(cx, scope, request, source));
    TRY(add_files(cx, scope, request, paths, source));
    if (source->is_single_variant)
        TRY(adopt_single_variant(cx, scope, variant_name, request->schema, source));
    else if (request->schema.count)
        TRY(adopt_schema(cx, scope, request->schema, source));
    else
        TRY(json_infer_columns(cx, scope, source));
    return refuse_duplicate_names(cx, source->base.fields, request->at);
}
