/* read_text.c: a result as CSV or JSON lines. Values are spelt as show() spells them. */
#include "api/grid.h"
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
    str *joints; /* what comes before each value of a line, and then after the last */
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

static bool needs_quotes(str field) {
    static const uint8_t is_special[UINT8_MAX + 1] = {[','] = 1, ['"'] = 1, ['\n'] = 1, ['\r'] = 1};
    for (size_t i = 0; i < field.size; i++)
        if (is_special[(uint8_t)field.data[i]]) return true;
    return field.size == 0;
}

/* As RFC 4180. The empty string is quoted, which tells it from NULL. */
static void write_csv_field(text *out, str field) {
    if (!needs_quotes(field)) {
        text_append(out, field);
        return;
    }
    text_append_char(out, '"');
    for (const char *quote; field.size && (quote = memchr(field.data, '"', field.size));) {
        size_t size = (size_t)(quote - field.data) + 1;
        text_append(out, str_slice(field, 0, size));
        text_append_char(out, '"');
        field = str_slice(field, size, field.size);
    }
    text_append(out, field);
    text_append_char(out, '"');
}

static status write_csv(const line_writer *to, type t, const datum *value) {
    if (value->is_null) return OK;
    if (is_spelt_plainly(t)) {
        format_datum(to->out, t, value, STYLE_SHOW, to->cx->settings->zone);
        return OK;
    }
    str field;
    TRY(spell(to, t, value, &field));
    write_csv_field(to->out, field);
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
    if (t.id == TYPE_STRING) {
        json_write_string(to->out, value->bytes);
        return OK;
    }
    text_append_char(to->out, '"');
    format_datum(to->out, t, value, STYLE_SHOW, to->cx->settings->zone);
    text_append_char(to->out, '"');
    return OK;
}

static void write_json_joint(text *out, type row, size_t column) {
    if (column == 0) text_append_char(out, '{');
    if (column == row.field_count) {
        text_append_word(out, "}\n");
        return;
    }
    if (column > 0) text_append_char(out, ',');
    json_write_string(out, row.fields[column].name);
    text_append_char(out, ':');
}

static status prepare_joints(ctx *cx, reader *base) {
    text_reader *self = (text_reader *)base;
    size_t count = base->row.field_count;
    (void)cx;
    TRY(NEW(&base->scope, self->joints, count + 1));
    for (size_t i = 0; i <= count; i++) {
        text joint = {.scope = &base->scope};
        if (self->format == HITHERTO_JSON)
            write_json_joint(&joint, base->row, i);
        else if (i > 0 || i == count)
            text_append_char(&joint, i < count ? ',' : '\n');
        TRY(text_finish(&joint, &self->joints[i]));
    }
    return OK;
}

/* As text_append, for the few bytes between values, which are copied as one block while there is room for it. */
static inline void append_joint(text *out, str joint) {
    enum { BLOCK_BYTES = 16 };
    if (joint.size > BLOCK_BYTES || out->capacity - out->size <= BLOCK_BYTES) {
        text_append(out, joint);
        return;
    }
    memcpy(out->data + out->size, joint.data, BLOCK_BYTES); /* within ARENA_READ_SLACK */
    out->size += joint.size;
}

static status convert(ctx *cx, reader *base, const batch *rows, morsel_output *out) {
    if (!rows) return OK;
    const text_reader *self = (text_reader *)base;
    text lines = {.scope = &cx->scratch};
    line_writer to = {cx, &lines};
    bool is_csv = self->format == HITHERTO_CSV;
    for (size_t row = 0; row < rows->count; row++) {
        for (size_t i = 0; i < rows->width; i++) {
            const vector *column = &rows->columns[i];
            datum value;
            TRY(vector_get(&cx->scratch, column, row, &value));
            append_joint(&lines, self->joints[i]);
            TRY(is_csv ? write_csv(&to, column->type, &value) : write_json(&to, column->type, &value));
        }
        append_joint(&lines, self->joints[rows->width]);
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
    *self = (text_reader){{convert, prepare_joints}, format};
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
    text_reader self = {{convert, prepare_joints}, format};
    reader_open(&self.base, result);
    hitherto_error *failure = write_pieces(&self, write, context);
    reader_close(&self.base);
    return failure;
}
