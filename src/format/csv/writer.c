#include "format/csv/writer.h"

#include "format/options.h"
#include "format/text/writer.h"
#include "value/digits.h"
#include "value/number.h"
#include "value/temporal.h"
#include "value/temporal_format.h"

typedef struct csv_writer {
    line_writer base;
    char separator, escape; /* the second goes before a quote inside quotes, and before itself */
    str null_text;
    size_t marked_column;             /* its cell is quoted in a row that would otherwise be empty */
    bool needs_quotes[UINT8_MAX + 1]; /* for each byte */
} csv_writer;

/* Rows in time order mostly share their second with the row before. */
typedef struct recent_second {
    int64_t second;
    size_t size;
    char spelling[sizeof "+294247-01-10T04:00:54"];
} recent_second;

#define EACH_BYTE UINT64_C(0x0101010101010101)

enum { CELL_ROOM = 64 }; /* for a number, a time or a short string, and the byte after it */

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
    size_t start = 0;
    for (size_t i = 0; i < value.size; i++) {
        if (value.data[i] != '"' && value.data[i] != writer->escape) continue;
        text_append(out, str_slice(value, start, i));
        text_append_char(out, writer->escape);
        start = i;
    }
    text_append(out, str_slice(value, start, value.size));
    text_append_char(out, '"');
}

/* The high bit of each byte below `limit`, and perhaps of some after the first such. */
static inline uint64_t bytes_below(uint64_t word, uint8_t limit) {
    return (word - EACH_BYTE * limit) & ~word & EACH_BYTE * 0x80;
}

/* Copies a short string that plainly needs no quotes, a word at a time. Gives NULL for any other. */
static inline char *put_plain_string(const csv_writer *writer, char *to, str value) {
    if (value.size - 1 >= CELL_ROOM - sizeof(uint64_t) || value.size == writer->null_text.size) return NULL;
    uint64_t doubts = (value.data[0] == ' ') | (value.data[value.size - 1] == ' ');
    uint64_t separators = EACH_BYTE * (uint8_t)writer->separator;
    for (size_t at = 0; at < value.size; at += sizeof doubts) {
        uint64_t word, inside = UINT64_MAX >> 8 * (sizeof word - size_min(sizeof word, value.size - at));
        memcpy(&word, value.data + at, sizeof word);
        memcpy(to + at, &word, sizeof word);
        doubts |= inside & (bytes_below(word ^ separators, 1) | bytes_below(word ^ EACH_BYTE * '"', 1) |
                            bytes_below(word, '\r' + 1));
    }
    return doubts ? NULL : to + value.size;
}

/* An instant is written in UTC, as a local time would be ambiguous when the clocks go back. */
static inline char *put_timestamp(char *to, type t, int64_t ticks, recent_second *recent) {
    moment time = moment_of(t, ticks);
    if (recent->size && recent->second == time.seconds) {
        memcpy(to, recent->spelling, sizeof recent->spelling);
        to += recent->size;
    } else {
        char *end = put_date(to, moment_day(time));
        *end = 'T';
        end = put_whole_seconds(end + 1, time);
        /* Only a second that has come twice running is remembered, so that scattered times pay nothing. */
        recent->size = recent->second == time.seconds ? (size_t)(end - to) : 0;
        recent->second = time.seconds;
        if (recent->size) memcpy(recent->spelling, to, sizeof recent->spelling);
        to = end;
    }
    if (time.nanos) to = put_fraction(to, (uint64_t)time.nanos, t.precision);
    *to = 'Z';
    return to + (t.id == TYPE_TIMESTAMP);
}

/* Gives NULL, having written nothing that counts, for a value that needs write_cell. */
static inline char *put_cell(const csv_writer *writer, char *to, const vector *column, size_t row,
                             recent_second *recent) {
    static const char truths[][8] = {"false", "true"};
    if (column->nulls && column->nulls[row]) return writer->null_text.size ? NULL : to;
    switch (column->type.id) {
    case TYPE_STRING: return put_plain_string(writer, to, vector_str(column, row));
    case TYPE_INT: return put_integer(to, ((const int32_t *)column->data)[row]);
    case TYPE_BIGINT: return put_integer(to, ((const int64_t *)column->data)[row]);
    case TYPE_FLOAT: return number_put_real(to, ((const float *)column->data)[row], true);
    case TYPE_DOUBLE: return number_put_real(to, ((const double *)column->data)[row], false);
    case TYPE_DATE: return put_date(to, ((const int32_t *)column->data)[row]);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ: return put_timestamp(to, column->type, ((const int64_t *)column->data)[row], recent);
    case TYPE_BOOLEAN: {
        bool truth = ((const int8_t *)column->data)[row];
        memcpy(to, truths[truth], sizeof *truths);
        return to + strlen("false") - truth;
    }
    default: return NULL;
    }
}

static void write_cell(const csv_writer *writer, text *out, const vector *column, size_t row) {
    datum value = vector_scalar(column, row);
    if (value.is_null)
        text_append(out, writer->null_text);
    else if (column->type.id == TYPE_STRING)
        write_string(writer, out, value.bytes);
    else
        format_datum(out, column->type, &value, STYLE_CAST, NULL);
}

/* Gives where the text ends, with that much room after it. */
static inline char *make_room(text *out, size_t size) {
    if (out->capacity - out->size <= size) {
        if (!text_extend(out, size)) return NULL;
        out->size -= size;
    }
    return out->data + out->size;
}

/* Readers pass over a row of nothing but separators. */
static char *mark_empty_row(const csv_writer *writer, char *row, size_t width) {
    memset(row, writer->separator, width + 2);
    memset(row + writer->marked_column, '"', 2);
    return row + width + 2;
}

/* Two quotes are NULL to a column that holds no strings. */
static size_t choose_marked_column(field_list columns) {
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i].type.id != TYPE_STRING) return i;
    return 0;
}

static status write_row(ctx *cx, const line_writer *self, const batch *rows, size_t row, void *column_states,
                        text *out) {
    (void)cx;
    const csv_writer *writer = (const csv_writer *)self;
    size_t width = rows->width, start = out->size;
    char *to = make_room(out, width * CELL_ROOM), separator = writer->separator;
    TRY(allocated(to));
    for (size_t i = 0; i < width; i++) {
        char *end = put_cell(writer, to, &rows->columns[i], row, (recent_second *)column_states + i);
        if (!end) {
            out->size = (size_t)(to - out->data);
            write_cell(writer, out, &rows->columns[i], row);
            TRY(allocated(end = make_room(out, (width - i) * CELL_ROOM)));
        }
        *end = separator;
        to = end + 1;
    }
    if (to == out->data + start + width) to = mark_empty_row(writer, to - width, width);
    to[-1] = '\n';
    out->size = (size_t)(to - out->data);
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
    static const char *const known[] = {"path",      "format",      "header", "sep", "delimiter",
                                        "nullValue", "compression", "escape", NULL};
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
    str escape = STR("\"");
    option_find(request, "escape", &escape);
    if (!str_is(escape, "\"") && !str_is(escape, "\\"))
        return fail_option(cx, request, "escape", "a quote or a backslash");
    writer->escape = escape.data[0];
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
    writer->marked_column = choose_marked_column(request->schema);
    *out = &writer->base.base;
    TRY(line_writer_start(cx, request, target, &writer->base));
    bool has_header = true;
    TRY(read_options(cx, request, writer));
    TRY(option_boolean(cx, request, "header", &has_header));
    return has_header ? write_header(cx, writer, request->schema) : OK;
}
