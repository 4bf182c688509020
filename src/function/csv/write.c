#include "function/csv/write.h"

#include "function/datetime_fields.h"
#include "value/format.h"

status csv_writer_create(ctx *cx, arena *scope, const csv_options *options, field_list fields, csv_writer *out) {
    *out = (csv_writer){options, fields};
    TRY(NEW(scope, out->patterns, fields.count));
    for (size_t i = 0; i < fields.count; i++) {
        type_id id = fields.items[i].type.id;
        str format = csv_format_for(options, id);
        if (format.size == 0 && id == TYPE_TIMESTAMP) format = STR(TIMESTAMP_FIELD_PATTERN);
        if (format.size == 0 && id == TYPE_TIMESTAMP_NTZ) format = STR(TIMESTAMP_NTZ_FIELD_PATTERN);
        if (format.size > 0)
            TRY(temporal_pattern_compile(cx, scope, format, PATTERN_FOR_FORMATTING, options->at, &out->patterns[i]));
    }
    return OK;
}

static void write_value(text *out, const csv_options *options, type t, const datum *value);

static void write_member(text *out, const csv_options *options, const char *before, type t, const datum *value) {
    text_append_word(out, before);
    if (value->is_null && options->null_value.size == 0) return;
    if (*before) text_append_char(out, ' ');
    write_value(out, options, t, value);
}

/* Nested values look as CAST spells them, but for their NULLs. */
static void write_value(text *out, const csv_options *options, type t, const datum *value) {
    if (value->is_null) {
        text_append(out, options->null_value);
    } else if (!type_is_nested(t)) {
        format_datum(out, t, value, t.id == TYPE_BINARY ? STYLE_SHOW : STYLE_CAST, options->zone);
    } else {
        text_append_char(out, t.id == TYPE_ARRAY ? '[' : '{');
        for (size_t i = 0; i < value->count; i++) {
            write_member(out, options, i ? "," : "", type_child(t, t.id == TYPE_STRUCT ? i : 0), &value->items[i]);
            if (t.id == TYPE_MAP) write_member(out, options, " ->", type_child(t, 1), &value->items[value->count + i]);
        }
        text_append_char(out, t.id == TYPE_ARRAY ? ']' : '}');
    }
}

static bool needs_quotes(const csv_dialect *dialect, str content, bool starts_record) {
    if (starts_record && content.size > 0 && content.data[0] == (dialect->comment ? dialect->comment : '#'))
        return true;
    for (size_t i = 0; i < content.size; i++)
        if (content.data[i] == dialect->quote || is_line_end(content.data[i])) return true;
    return content.size > 0 && memmem(content.data, content.size, dialect->separator.data, dialect->separator.size);
}

static void write_cell(text *out, const csv_options *options, str content, bool starts_record) {
    const csv_dialect *dialect = &options->dialect;
    if (!dialect->quote || (!options->quote_all && !needs_quotes(dialect, content, starts_record))) {
        text_append(out, content);
        return;
    }
    text_append_char(out, dialect->quote);
    for (size_t i = 0; i < content.size; i++) {
        bool is_special = content.data[i] == dialect->quote || content.data[i] == dialect->escape;
        if (is_special && dialect->escape) text_append_char(out, dialect->escape);
        text_append_char(out, content.data[i]);
    }
    text_append_char(out, dialect->quote);
}

status csv_write_record(ctx *cx, const csv_writer *writer, const datum *values, text *out) {
    const csv_options *options = writer->options;
    text built = {.scope = &cx->scratch};
    for (size_t i = 0; i < writer->fields.count; i++) {
        type t = writer->fields.items[i].type;
        built.size = 0;
        if (values[i].is_null || !writer->patterns[i])
            write_value(&built, options, t, &values[i]);
        else if (!datetime_field_write(&built, writer->patterns[i], t, options->zone, values[i].integer))
            return fail_unsupported(cx, options->at, "this time zone's name in a format");
        str content;
        TRY(text_finish(&built, &content));
        content = csv_trim(&options->dialect, content);
        if (i > 0) text_append(out, options->dialect.separator);
        if (content.size == 0 && !values[i].is_null)
            text_append(out, options->given & GIVEN_EMPTY_VALUE ? options->empty_value : STR("\"\""));
        else
            write_cell(out, options, content, i == 0);
    }
    return OK;
}
