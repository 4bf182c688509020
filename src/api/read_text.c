/* read_text.c: a result as CSV or JSON lines. Values are spelt as show() spells them. */
#include "api/reader.h"
#include "value/format.h"
#include "value/json/write.h"
#include "value/utf8.h"

#include <math.h>

typedef struct line_writer {
    ctx *cx;
    text *out;
} line_writer;

typedef struct text_reader {
    reader base;
    hitherto_format format;
} text_reader;

static status spell(const line_writer *to, type t, const datum *value, str *out) {
    if (t.id == TYPE_STRING) {
        *out = value->bytes;
        return OK;
    }
    text spelling = {.scope = &to->cx->scratch};
    format_datum(&spelling, t, value, STYLE_SHOW, to->cx->settings->zone);
    return text_finish(&spelling, out);
}

/* As RFC 4180. The empty string is quoted, which tells it from NULL. */
static void write_csv_field(text *out, str field) {
    bool needs_quotes = field.size == 0;
    for (size_t i = 0; i < field.size; i++)
        needs_quotes |= field.data[i] == ',' || field.data[i] == '"' || field.data[i] == '\n' || field.data[i] == '\r';
    if (!needs_quotes) {
        text_append(out, field);
        return;
    }
    text_append_char(out, '"');
    for (size_t i = 0; i < field.size; i++)
        text_repeat(out, field.data[i], field.data[i] == '"' ? 2 : 1);
    text_append_char(out, '"');
}

static status write_csv_row(const line_writer *to, type row, const datum *values) {
    for (size_t i = 0; i < row.field_count; i++) {
        if (i > 0) text_append_char(to->out, ',');
        if (values[i].is_null) continue;
        type t = type_child(row, i);
        if (type_is_numeric(t)) {
            format_datum(to->out, t, &values[i], STYLE_SHOW, NULL);
            continue;
        }
        str field;
        TRY(spell(to, t, &values[i], &field));
        write_csv_field(to->out, field);
    }
    return OK;
}

static status write_json(const line_writer *to, type t, const datum *value);

static status write_json_members(const line_writer *to, type t, const datum *value) {
    text_append_char(to->out, t.id == TYPE_ARRAY ? '[' : '{');
    for (size_t i = 0; i < value->count; i++) {
        if (i > 0) text_append_char(to->out, ',');
        if (t.id == TYPE_ARRAY) {
            TRY(write_json(to, type_child(t, 0), &value->items[i]));
            continue;
        }
        bool is_map = t.id == TYPE_MAP;
        str key = is_map ? (str){0} : t.fields[i].name;
        if (is_map) TRY(spell(to, type_child(t, 0), &value->items[i], &key));
        json_write_string(to->out, key);
        text_append_char(to->out, ':');
        TRY(write_json(to, type_child(t, is_map ? 1 : i), &value->items[is_map ? value->count + i : i]));
    }
    text_append_char(to->out, t.id == TYPE_ARRAY ? ']' : '}');
    return OK;
}

static status write_json(const line_writer *to, type t, const datum *value) {
    if (value->is_null) {
        text_append_word(to->out, "null");
        return OK;
    }
    if (type_is_nested(t)) return write_json_members(to, t, value);
    bool is_number = type_is_numeric(t) && (!type_is_floating(t) || isfinite(value->real));
    if (is_number || t.id == TYPE_BOOLEAN || t.id == TYPE_VARIANT) {
        format_datum(to->out, t, value, STYLE_SHOW, to->cx->settings->zone);
        return OK;
    }
    str spelling;
    TRY(spell(to, t, value, &spelling));
    json_write_string(to->out, spelling);
    return OK;
}

static status convert(ctx *cx, reader *base, const batch *rows, morsel_output *out) {
    if (!rows) return OK;
    text lines = {.scope = &cx->scratch};
    line_writer to = {cx, &lines};
    bool is_csv = ((const text_reader *)base)->format == HITHERTO_CSV;
    datum row = {.count = rows->width};
    TRY(ALLOCATE(&cx->scratch, row.items, rows->width));
    for (size_t i = 0; i < rows->count; i++) {
        for (size_t column = 0; column < rows->width; column++)
            TRY(vector_get(&cx->scratch, &rows->columns[column], i, &row.items[column]));
        TRY(is_csv ? write_csv_row(&to, base->row, row.items) : write_json(&to, base->row, &row));
        text_append_char(&lines, '\n');
    }
    piece made;
    TRY(text_finish(&lines, &made.lines));
    if (!is_csv) TRY(utf8_repair(&cx->scratch, made.lines, &made.lines));
    TRY(str_copy(out->scope, made.lines, &made.lines));
    return PUSH(out->scope, &out->pieces, made);
}

status text_reader_create(arena *scope, hitherto_format format, reader **out) {
    text_reader *self;
    TRY(NEW(scope, self, 1));
    *self = (text_reader){.base.convert = convert, .format = format};
    *out = &self->base;
    return OK;
}

status csv_heading(arena *scope, type row, str *out) {
    text header = {.scope = scope};
    for (size_t i = 0; i < row.field_count; i++) {
        write_csv_field(&header, row.fields[i].name);
        text_append_char(&header, i + 1 < row.field_count ? ',' : '\n');
    }
    return text_finish(&header, out);
}

/* The header waits for the first wave, so that a query that fails at once writes nothing. */
static hitherto_error *write_pieces(text_reader *self, hitherto_writer write, void *context) {
    reader *base = &self->base;
    hitherto_error *failure = reader_fill(base);
    if (!failure && self->format == HITHERTO_CSV) {
        str header;
        status outcome = csv_heading(&base->wave, base->row, &header);
        if (outcome != OK) return error_export(outcome, NULL, base->wave.budget);
        if (header.size && !write(context, header.data, header.size)) return NULL;
    }
    for (; !failure; failure = reader_fill(base)) {
        const piece *next = reader_take(base);
        if (!next || !write(context, next->lines.data, next->lines.size)) break;
    }
    return failure;
}

hitherto_error *hitherto_write(hitherto_result *result, hitherto_format format, hitherto_writer write, void *context) {
    text_reader self = {.base.convert = convert, .format = format};
    reader_open(&self.base, result);
    hitherto_error *failure = write_pieces(&self, write, context);
    reader_close(&self.base);
    return failure;
}
