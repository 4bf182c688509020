/* stream_origin.c: finds the columns of a stream, and notes where its rows will come from. */
#include "format/stream_origin.h"

#include "base/pipe.h"
#include "base/standard_input.h"
#include "format/file_list.h"
#include "format/options.h"
#include "format/text/blocks.h"

static status refuse_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    (void)scope, (void)request, (void)out;
    return fail(cx, ERR_STREAMING_UNSUPPORTED_OPERATION, NOWHERE,
                "%.*s is a stream, which cannot be read to its end as a table is. Start the query into a sink, or take "
                "its rows as they come.",
                STR_ARGS(self->description));
}

status stream_table_create(arena *scope, field_list fields, str description, stream_origin origin, table **out) {
    enum { MORE_THAN_A_TABLE = 1 << 30 };
    stream_origin *kept;
    TRY(NEW(scope, kept, 1));
    TRY(NEW(scope, *out, 1));
    *kept = origin;
    **out = (table){fields, description, MORE_THAN_A_TABLE, refuse_scan, .stream = kept};
    return OK;
}

static bool names_standard_input(const file_request *request) {
    str path = {0};
    return option_find(request, "path", &path) && (str_is(path, "-") || str_is(path, "/dev/stdin"));
}

bool is_always_stream(const file_request *request) {
    return str_is(request->format, "rate");
}

static status open_rate(ctx *cx, arena *scope, const file_request *request, table **out) {
    if (request->schema.count)
        return fail(cx, ERR_INVALID_ARGUMENT, request->at, "The columns of `rate` are fixed, so it takes no schema.");
    field_list fields = {0};
    TRY(PUSH(scope, &fields, (field){STR("timestamp"), type_of(TYPE_TIMESTAMP)}));
    TRY(PUSH(scope, &fields, (field){STR("value"), type_of(TYPE_BIGINT)}));
    return stream_table_create(scope, fields, STR("rate"), (stream_origin){ORIGIN_RATE, *request}, out);
}

status open_input_sample(ctx *cx, arena *scope, const file_request *request, str lines, table **out) {
    file_request *sampled;
    str path;
    TRY(NEW(scope, sampled, 1));
    *sampled = *request;
    sampled->with_metadata = false;
    TRY(file_of_bytes(cx, scope, lines, &path));
    TRY(options_extend(scope, &sampled->options, (option){STR("path"), path}));
    TRY(options_extend(scope, &sampled->options, (option){STR("ignoreMissingFiles"), STR("false")}));
    status outcome = open_files(cx, scope, sampled, out);
    char *mention = outcome != OK && cx->error.code == outcome ? strstr(cx->error.message, path.data) : NULL;
    if (!mention) return outcome;
    error about_file = cx->error;
    size_t before = (size_t)(mention - cx->error.message);
    return fail(cx, outcome, about_file.at, "%.*sstandard input%s", (int)before, about_file.message,
                about_file.message + before + path.size);
}

static status infer_input_columns(ctx *cx, arena *scope, const file_request *request, field_list *out) {
    str start;
    bool is_whole;
    table *sample;
    TRY(standard_input_peek(cx, scope, str_is(request->format, "csv") ? 2 : 1, &start, &is_whole));
    if (start.size == 0)
        return fail(cx, ERR_UNABLE_TO_INFER_SCHEMA, request->at, "Standard input is empty, so it has no columns.");
    const char *last = memrchr(start.data, '\n', start.size);
    if (!is_whole && last) start.size = (size_t)(last - start.data) + 1;
    TRY(open_input_sample(cx, scope, request, start, &sample));
    *out = sample->fields;
    return OK;
}

/* An object on a later line counts too, so that a stray first line is an error, not the header of a CSV file. */
static bool looks_like_json(str start) {
    start = str_trim(str_slice(start, byte_order_mark_size(start), start.size));
    return start.size > 0 &&
           (start.data[0] == '{' || start.data[0] == '[' || memmem(start.data, start.size, "\n{\"", 3));
}

static status open_standard_input(ctx *cx, arena *scope, file_request request, table **out) {
    if (request.format.size == 0) {
        str start;
        TRY(standard_input_peek(cx, &cx->scratch, 1, &start, &(bool){false}));
        request.format = looks_like_json(start) ? STR("json") : STR("csv");
    }
    bool is_text = str_is(request.format, "text");
    if (!is_text && !str_is(request.format, "json") && !str_is(request.format, "csv"))
        return fail_unsupported(cx, request.at, "standard input in a format other than json, csv and text");
    field_list fields = request.schema;
    if (fields.count == 0 && is_text) TRY(PUSH(scope, &fields, (field){STR("value"), type_of(TYPE_STRING)}));
    if (fields.count == 0) TRY(infer_input_columns(cx, scope, &request, &fields));
    return stream_table_create(scope, fields, STR("standard input"), (stream_origin){ORIGIN_STANDARD_INPUT, request},
                               out);
}

/* A pattern that matches nothing yet is as good as an empty folder. */
static status open_folder(ctx *cx, arena *scope, const file_request *request, table **out) {
    stream_origin origin = {ORIGIN_FOLDER, *request};
    table *present;
    str path = {0};
    option_find(request, "path", &path);
    status outcome = open_files(cx, scope, request, &present);
    if (outcome == ERR_PATH_NOT_FOUND && request->schema.count && path_before_wildcards(path).size < path.size)
        return stream_table_create(scope, request->schema, path, origin, out);
    TRY(outcome);
    TRY(stream_table_create(scope, present->fields, present->description, origin, out));
    (*out)->ends_with_metadata = present->ends_with_metadata;
    return OK;
}

status open_stream(ctx *cx, arena *scope, const file_request *request, table **out) {
    if (str_is(request->format, "rate")) return open_rate(cx, scope, request, out);
    if (names_standard_input(request) && standard_input_is_kept(cx->runtime))
        return fail(cx, ERR_INVALID_ARGUMENT, request->at,
                    "Standard input has been read to its end as a file. In a view too, write STREAM before its name.");
    if (names_standard_input(request)) return open_standard_input(cx, scope, *request, out);
    return open_folder(cx, scope, request, out);
}
