#include "format/csv/writer.h"

#include "format/options.h"
#include "format/text/writer.h"
#include "value/number.h"
#include "value/temporal.h"
#include "value/temporal_format.h"

typedef struct csv_writer {
    line_writer base;
    char separator;
    str null_text;
    bool needs_quotes[UINT8_MAX + 1]; /* for each byte */
} csv_writer;

/* Rows in time order mostly share their second with the row before. */
typedef struct recent_second {
    int64_t second;
    size_t size;
    char spelling[sizeof "+294247-01-10T04:00:54"];
} recent_second;

/* Quotes also tell a string from NULL, and keep spaces at its ends from readers that trim. */
static void write_string(const csv_writer *writer, text *out, str value) {
    bool is_plain = value.size > 0 && value.data[0] != ' ' && value.data[value.size - 1] != ' ' &&
                    !str_equal(value, writer->null_text);
    for (size_t i = 0; i < value.size; i++)
        is_plain &= !writer->needs_quotes[(uint8_t)value.data[i]];
    if (is_plain) {
        text_append(out, value);
        return;
    }
    text_append_char(out, '"');
    for (const char *quote; value.size && (quote = memchr(value.data, '"', value.size));) {
        size_t end = (size_t)(quote - value.data) + 1;
        text_append(out, str_slice(value, 0, end));
        text_append_char(out, '"');
        value = str_slice(value, end, value.size);
    }
    text_append(out, value);
    text_append_char(out, '"');
}

static void spell_second(text *out, int64_t second, recent_second *recent) {
    size_t start = out->size;
    /* The first second that microseconds reach starts before they do, so its last microsecond stands for it. */
    datum within = {.integer = second < 0 ? (second + 1) * MICROS_PER_SECOND - 1 : second * MICROS_PER_SECOND};
    format_datum(out, type_of(TYPE_TIMESTAMP_NTZ), &within, STYLE_CAST, NULL);
    if (out->failed) return;
    if (second < 0) out->size -= strlen(".999999");
    *(char *)memchr(out->data + start, ' ', out->size - start) = 'T';
    *recent = (recent_second){.second = second, .size = out->size - start};
    memcpy(recent->spelling, out->data + start, recent->size);
}

/* An instant is written in UTC, as a local time would be ambiguous when the clocks go back. */
static void write_timestamp(text *out, type t, int64_t ticks, recent_second *recent) {
    moment time = moment_of(t, ticks);
    if (recent->size && recent->second == time.seconds)
        text_append(out, (str){recent->spelling, recent->size});
    else
        spell_second(out, time.seconds, recent);
    if (time.nanos) {
        text_append_char(out, '.');
        format_padded(out, (uint64_t)(time.nanos / nanos_per_digit(t.precision)), t.precision);
    }
    if (t.id == TYPE_TIMESTAMP) text_append_char(out, 'Z');
}

static void write_cell(const csv_writer *writer, text *out, const vector *column, size_t row, recent_second *recent) {
    if (vector_is_null(column, row)) {
        text_append(out, writer->null_text);
    } else if (column->type.id == TYPE_STRING) {
        write_string(writer, out, vector_str(column, row));
    } else if (column->type.id == TYPE_BIGINT) {
        number_write_integer(out, ((const int64_t *)column->data)[row]);
    } else if (column->type.id == TYPE_DOUBLE) {
        number_write_double(out, ((const double *)column->data)[row]);
    } else if (type_is_timestamp(column->type)) {
        write_timestamp(out, column->type, ((const int64_t *)column->data)[row], recent);
    } else {
        datum value = vector_scalar(column, row);
        format_datum(out, column->type, &value, STYLE_CAST, NULL);
    }
}

static status write_row(ctx *cx, const line_writer *self, const batch *rows, size_t row, void *column_states,
                        text *out) {
    (void)cx;
    const csv_writer *writer = (const csv_writer *)self;
    recent_second *recent = column_states;
    size_t start = out->size;
    for (size_t i = 0; i < rows->width; i++) {
        if (i > 0) text_append_char(out, writer->separator);
        write_cell(writer, out, &rows->columns[i], row, &recent[i]);
    }
    /* Readers skip blank lines. */
    if (out->size == start) text_append_word(out, "\"\"");
    text_append_char(out, '\n');
    return OK;
}

static status write_header(ctx *cx, const csv_writer *writer, field_list columns) {
    text line = {.scope = &cx->scratch};
    for (size_t i = 0; i < columns.count; i++) {
        write_string(writer, &line, columns.items[i].name);
        text_append_char(&line, (char)(i + 1 < columns.count ? writer->separator : '\n'));
    }
    return line_writer_write_heading(cx, &writer->base, &line);
}

static status read_options(ctx *cx, const file_request *request, csv_writer *writer) {
    static const char *const known[] = {"path",      "format",    "header",      "sep",
                                        "delimiter", "nullValue", "compression", NULL};
    TRY(options_refuse_others(cx, request, known));
    str name = writer->base.target->path, extension = path_take_extension(&name), separator = STR(",");
    if (str_is(extension, "tsv") || str_is(path_take_extension(&name), "tsv")) separator = STR("\t");
    const char *option_name = option_find(request, "sep", &separator) ? "sep" : "delimiter";
    option_find(request, option_name, &separator);
    /* Numbers, times and intervals hold none of these, so only strings ever need quotes. */
    if (separator.size != 1 || !separator.data[0] || !strchr(",;|\t^~\x01\x1f", separator.data[0]))
        return fail_option(cx, request, option_name, "a comma, a semicolon, a tab, |, ^, ~, U+0001 or U+001F");
    writer->separator = separator.data[0];
    for (const char *c = (char[]){writer->separator, '"', '\n', '\r', '\0'}; *c; c++)
        writer->needs_quotes[(uint8_t)*c] = true;
    option_find(request, "nullValue", &writer->null_text);
    for (size_t i = 0; i < writer->null_text.size; i++)
        if (writer->needs_quotes[(uint8_t)writer->null_text.data[i]])
            return fail_option(cx, request, "nullValue", "free of quotes, line breaks and the separator");
    return OK;
}

status csv_create_writer(ctx *cx, arena *scope, const file_request *request, new_file *target, file_writer **out) {
    for (size_t i = 0; i < request->schema.count; i++) {
        type t = request->schema.items[i].type;
        if (type_is_nested(t) || t.id == TYPE_BINARY || t.id == TYPE_VARIANT || t.id == TYPE_INTERVAL)
            return fail_unwritable(cx, request, request->schema.items[i], "CSV");
    }
    csv_writer *writer;
    TRY(NEW(scope, writer, 1));
    writer->base = (line_writer){.column_state_size = sizeof(recent_second), .write_row = write_row};
    *out = &writer->base.base;
    TRY(line_writer_start(cx, request, target, &writer->base));
    bool has_header = true;
    TRY(read_options(cx, request, writer));
    TRY(option_boolean(cx, request, "header", &has_header));
    return has_header ? write_header(cx, writer, request->schema) : OK;
}
