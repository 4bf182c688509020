/* writer.c: writes JSON Lines. By default it loses nothing: NULL fields stay, and times keep all their digits. */
#include "format/text/writer.h"
#include "format/json/json.h"
#include "format/options.h"
#include "function/json/read.h"
#include "function/json/to_json.h"

typedef struct json_lines_writer {
    line_writer base;
    json_options options;
    type row_type;
    span at;
} json_lines_writer;

/* The states are the row's values. */
static status write_row(ctx *cx, const line_writer *self, const batch *rows, size_t row, void *column_states,
                        text *out) {
    const json_lines_writer *writer = (const json_lines_writer *)self;
    datum record = {.items = column_states, .count = rows->width};
    for (size_t i = 0; i < rows->width; i++)
        TRY(vector_get(&cx->scratch, &rows->columns[i], row, &record.items[i]));
    TRY(json_write_value(cx, writer->at, &writer->options, writer->row_type, &record, out));
    text_append_char(out, '\n');
    return OK;
}

static bool has_nanoseconds(type t) {
    for (size_t i = 0; i < t.field_count; i++)
        if (has_nanoseconds(type_child(t, i))) return true;
    return type_is_nanosecond(t);
}

static status read_options(ctx *cx, arena *scope, const file_request *request, json_lines_writer *writer) {
    static const char *const known[] = {"path",       "format",     "compression",     "ignoreNullFields",   "timeZone",
                                        "dateFormat", "timeFormat", "timestampFormat", "timestampNTZFormat", NULL};
    TRY(options_refuse_others(cx, request, known));
    str wall_format =
        str_of(has_nanoseconds(writer->row_type) ? "yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSS" : "yyyy-MM-dd'T'HH:mm:ss.SSSSSS");
    str instant_format;
    TRY(str_format(scope, &instant_format, "%.*sXXXXX", STR_ARGS(wall_format)));
    option_source given = {cx, scope, request->at, request->options};
    TRY(options_extend(scope, &given.list, (option){STR("ignoreNullFields"), STR("false")}));
    TRY(options_extend(scope, &given.list, (option){STR("timestampFormat"), instant_format}));
    TRY(options_extend(scope, &given.list, (option){STR("timestampNTZFormat"), wall_format}));
    return json_options_read(&given, PATTERN_FOR_FORMATTING, cx->settings->zone, &writer->options);
}

status json_create_writer(ctx *cx, arena *scope, const file_request *request, new_file *target, file_writer **out) {
    for (size_t i = 0; i < request->schema.count; i++)
        if (!json_can_hold(request->schema.items[i].type))
            return fail_unwritable(cx, request, request->schema.items[i], "JSON");
    json_lines_writer *writer;
    TRY(NEW(scope, writer, 1));
    *writer = (json_lines_writer){.base = {.column_state_size = sizeof(datum), .write_row = write_row},
                                  .row_type = type_struct(request->schema),
                                  .at = request->at};
    *out = &writer->base.base;
    TRY(read_options(cx, scope, request, writer));
    return line_writer_start(cx, request, target, &writer->base);
}
