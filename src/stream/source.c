/* source.c: what the kinds of source share. */
#include "exec/operator.h"
#include "function/cast.h"
#include "stream/kafka/kafka.h"
#include "stream/source/kinds.h"
#include "value/json/scan.h"
#include "value/number.h"

static const struct {
    const char *name;
    source_opener open;
} kinds[] = {
    [ORIGIN_FOLDER] = {"files", folder_source_open},
    [ORIGIN_DELTA] = {"delta", delta_source_open},
    [ORIGIN_STANDARD_INPUT] = {"standard input", standard_input_source_open},
    [ORIGIN_RATE] = {"rate", rate_source_open},
    [ORIGIN_KAFKA] = {"kafka", kafka_source_open},
    [ORIGIN_FEED] = {"input stream", feed_source_open},
};

const char *origin_name(origin_kind kind) {
    return kinds[kind].name;
}

status source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out) {
    return kinds[request->table->stream->kind].open(cx, scope, request, out);
}

status source_create(arena *scope, size_t size, const source_request *request, stream_source **out) {
    stream_source *source = arena_new(scope, 1, size);
    TRY(allocated(source));
    *source = (stream_source){.description = request->table->description, .due = NEVER, .descriptor = -1};
    *out = source;
    return PUSH(scope, &source->partitions, PARTITION_ACTIVE);
}

static bool find_member(arena *scope, str position, const char *name, str *out) {
    json_cursor in = json_cursor_of(scope, position, 0);
    if (json_peek(&in) != JSON_OBJECT) return false;
    str key;
    for (json_open(&in); json_next_member(&in, &key); json_skip(&in)) {
        if (!str_is(key, name)) continue;
        *out = json_take_scalar(&in).text;
        return !in.failed;
    }
    return false;
}

static status fail_position(ctx *cx) {
    return fail(cx, ERR_STREAMING_CHECKPOINT_MISMATCH, NOWHERE,
                "The checkpoint holds a source's position in a form that this version of Hitherto does not know.");
}

status position_text(ctx *cx, arena *scope, str position, const char *name, str *out) {
    str version;
    bool is_known = find_member(scope, position, "version", &version) && str_is(version, "1");
    return is_known && find_member(scope, position, name, out) ? OK : fail_position(cx);
}

status position_integer(ctx *cx, str position, const char *name, int64_t *out) {
    str digits = {0};
    TRY(position_text(cx, &cx->scratch, position, name, &digits));
    return number_parse_integer(digits, out) ? OK : fail_position(cx);
}

status requested_fields(arena *scope, const source_request *request, field_list *out) {
    *out = (field_list){0};
    for (size_t i = 0; i < request->fields.count; i++)
        TRY(PUSH(scope, out, request->table->fields.items[request->fields.items[i]]));
    return OK;
}

status fields_of_columns(arena *scope, column_list columns, field_list *out) {
    *out = (field_list){0};
    for (size_t i = 0; i < columns.count; i++)
        TRY(PUSH(scope, out, (field){columns.items[i].name, columns.items[i].type}));
    return OK;
}

size_t field_named(const ctx *cx, field_list fields, str name) {
    for (size_t i = 0; i < fields.count; i++)
        if (str_equal(fields.items[i].name, name)) return i;
    for (size_t i = 0; i < fields.count && !cx->settings->case_sensitive; i++)
        if (str_same_name(fields.items[i].name, name)) return i;
    return fields.count;
}

static bool same_fields(field_list a, field_list b) {
    return type_equal(type_struct(a), type_struct(b));
}

status flow_by_name(ctx *cx, arena *scope, flow *rows, field_list given, field_list wanted, flow **out) {
    *out = rows;
    if (same_fields(given, wanted)) return OK;
    column_list columns = {0};
    expr_list values = {0};
    for (size_t i = 0; i < given.count; i++)
        TRY(PUSH(scope, &columns, new_column(cx, given.items[i].name, given.items[i].type)));
    for (const field *next = wanted.items; next < wanted.items + wanted.count; next++) {
        size_t position = field_named(cx, given, next->name);
        expr *value;
        if (position == given.count)
            TRY(expr_literal(cx, scope, next->type, NULL_DATUM, NOWHERE, &value));
        else
            TRY(expr_column(cx, scope, columns.items[position], NOWHERE, &value));
        if (!type_equal(value->type, next->type))
            TRY(cast_explicit(cx, scope, value, next->type, CAST_STORE, NOWHERE, &value));
        TRY(PUSH(scope, &values, value));
    }
    return project_flow(scope, rows, columns, values, out);
}

status deliver_table(ctx *cx, arena *step, const table *rows, field_list wanted, delivery_list *out) {
    scan_request *request;
    field_list given = {0};
    TRY(NEW(step, request, 1));
    for (size_t i = 0; i < wanted.count; i++) {
        size_t position = field_named(cx, rows->fields, wanted.items[i].name);
        if (position == rows->fields.count) continue;
        TRY(PUSH(step, &request->fields, position));
        TRY(PUSH(step, &given, rows->fields.items[position]));
    }
    delivery all = {0};
    TRY(rows->scan(cx, step, rows, request, &all.rows));
    TRY(flow_by_name(cx, step, all.rows, given, wanted, &all.rows));
    return PUSH(step, out, all);
}

status file_request_for_stream(arena *scope, const source_request *request, file_request *out) {
    const table *bound = request->table;
    *out = bound->stream->request;
    out->schema = bound->fields;
    out->schema.count -= bound->ends_with_metadata;
    out->schema.capacity = out->schema.count;
    out->with_metadata = bound->ends_with_metadata;
    if (!request->host->keeps_rejects || option_find(out, "mode", &(str){0})) return OK;
    return options_extend(scope, &out->options, (option){STR("mode"), STR("DROPMALFORMED")});
}

status take_limits_read(ctx *cx, const source_request *request, take_limits *out) {
    enum { REAL_TIME_BYTES = 64 << 20 };
    const file_request *given = &request->table->stream->request;
    *out = (take_limits){INT64_MAX, request->real_time ? REAL_TIME_BYTES : INT64_MAX};
    TRY(option_integer(cx, given, "maxFilesPerTrigger", 1, &out->files));
    return option_integer(cx, given, "maxBytesPerTrigger", 1, &out->bytes);
}
