#include "function/csv/cell.h"

#include "function/cast.h"
#include "function/datetime_fields.h"
#include "value/local_spelling.h"
#include "value/number.h"

#include <math.h>

status csv_column_create(ctx *cx, arena *scope, const csv_options *options, type t, csv_column *out) {
    *out = (csv_column){.type = t, .readings = READ_EITHER};
    if (type_is_numeric(t) && options->decimal_mark)
        out->readings = options->decimal_mark == '.' ? READ_US : READ_EUROPEAN;
    if (options->detect && t.id != TYPE_STRING && t.id != TYPE_BINARY) out->null_words = ~0U;
    str format = csv_format_for(options, t.id);
    if (format.size == 0 && options->detect && t.id == TYPE_TIMESTAMP_NTZ) format = options->timestamp_format;
    if (format.size == 0) return OK;
    return temporal_pattern_compile(cx, scope, format, PATTERN_FOR_PARSING, options->at, &out->pattern);
}

unsigned csv_null_word(str content) {
    static const char *const words[] = {"NA", "N/A", "#N/A", "n.a.", "NULL", "None", "\\N", "-"};
    if (content.size > strlen("NULL") || (content.size > 0 && ascii_is_digit(content.data[0]))) return 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (str_is(content, words[i])) return 1U << i;
    return 0;
}

cell_reader cell_reader_of(ctx *cx, const csv_options *options, const csv_dialect *dialect, const csv_column *column) {
    return (cell_reader){cx, options, dialect, column, clock_for(column->type, options->zone)};
}

static bool read_plain_number(type t, str spelling, datum *out) {
    float single;
    switch (t.id) {
    case TYPE_DOUBLE: return number_parse_double(spelling, &out->real);
    case TYPE_DECIMAL: return number_parse_decimal(spelling, t, &out->decimal);
    case TYPE_FLOAT:
        if (!number_parse_float(spelling, &single)) return false;
        out->real = single;
        return true;
    default: return number_parse_integer(spelling, &out->integer) && integral_fits(t, out->integer);
    }
}

static bool read_named_real(const csv_options *options, str content, datum *out) {
    bool is_nan = str_equal(content, options->nan_value), is_negative = str_equal(content, options->negative_infinity);
    out->real = is_negative ? -INFINITY : INFINITY;
    if (is_nan) out->real = NAN;
    return is_nan || is_negative || str_equal(content, options->positive_infinity);
}

/* Java's parsers: only floating point allows spaces, and only DECIMAL allows commas. */
static bool read_spark_number(type t, str content, datum *out) {
    char digits[LONGEST_LOCAL_NUMBER];
    if (type_is_floating(t)) {
        content = str_trim(content);
        if (!read_plain_number(t, content, out)) return false;
        bool is_word = !isfinite(out->real) && !ascii_is_digit(content.data[content.size - 1]);
        return !is_word || memmem(content.data, content.size, "Infinity", 8) || str_equal(content, STR("NaN"));
    }
    if (t.id == TYPE_DECIMAL && content.size <= sizeof digits) {
        size_t size = 0;
        for (size_t i = 0; i < content.size; i++)
            if (content.data[i] != ',') digits[size++] = content.data[i];
        content = (str){digits, size};
    }
    return read_plain_number(t, content, out);
}

static bool read_local_number(const csv_column *column, str content, unsigned reading, datum *out) {
    local_number number;
    if (!local_number_read(content, reading == READ_US ? '.' : ',', &number)) return false;
    bool would_change = number.is_padded || (column->type.id == TYPE_DECIMAL && !number.is_whole);
    return !(column->is_inferred && would_change) && read_plain_number(column->type, local_number_text(&number), out);
}

static bool store_datetime(cell_reader *reader, const timestamp_text *written, datum *out) {
    type t = reader->column->type;
    if (reader->column->is_inferred) {
        size_t kept_digits = t.id == TYPE_DATE ? 0 : t.precision;
        if (written->wall.nanos % nanos_per_digit((int)kept_digits) != 0) return false;
        if (t.id == TYPE_DATE && written->has_time) return false;
    }
    return datetime_field_store(reader->cx, t, &reader->clock, written, &out->integer);
}

static bool read_datetime(cell_reader *reader, str content, unsigned reading, datum *out) {
    const csv_column *column = reader->column;
    timestamp_text written = {0};
    if (column->pattern)
        return temporal_pattern_parse(column->pattern, content, &written) && store_datetime(reader, &written, out);
    if (column->type.id == TYPE_TIME) {
        int64_t nanos;
        if (!time_from_text(content, &nanos, &written.fraction_digits)) return false;
        written.wall = moment_of_nanos(nanos);
        return store_datetime(reader, &written, out);
    }
    if (reader->options->detect && local_datetime_read(content, reading == READ_EUROPEAN, &written))
        return store_datetime(reader, &written, out);
    if (column->is_inferred) return false;
    if (column->type.id != TYPE_DATE)
        return timestamp_text_read(content, &written) && store_datetime(reader, &written, out);
    int32_t days;
    if (!date_from_text(content, &days)) return false;
    out->integer = days;
    return true;
}

static bool read_one_way(cell_reader *reader, str content, unsigned reading, datum *out) {
    type t = reader->column->type;
    if (!type_is_numeric(t)) return read_datetime(reader, content, reading, out);
    if (!reader->options->detect && !reader->options->decimal_mark) return read_spark_number(t, content, out);
    return read_local_number(reader->column, content, reading, out);
}

static cell_verdict read_every_way(cell_reader *reader, str content, datum *out) {
    const csv_column *column = reader->column;
    if (type_is_floating(column->type) && read_named_real(reader->options, content, out)) return CELL_FITS;
    bool starts_with_year = content.size > 4 && content.data[4] == '-' && ascii_is_digit(content.data[3]);
    if (column->readings != READ_EITHER || !reader->options->detect || starts_with_year)
        return read_one_way(reader, content, column->readings, out) ? CELL_FITS : CELL_MISFIT;
    datum other = {0};
    bool fits_other = read_one_way(reader, content, READ_EUROPEAN, &other);
    if (read_one_way(reader, content, READ_US, out))
        return fits_other && datum_compare(column->type, out, &other) != 0 ? CELL_AMBIGUOUS : CELL_FITS;
    *out = other;
    return fits_other ? CELL_FITS : CELL_MISFIT;
}

static status read_by_cast(cell_reader *reader, str content, datum *out) {
    conversion how = {type_of(TYPE_STRING), reader->column->type, CAST_TRY, reader->options->zone, reader->options->at};
    return cast_datum(reader->cx, &how, &(datum){.bytes = content}, out);
}

status csv_read_content(cell_reader *reader, str content, datum *out, cell_verdict *verdict) {
    type t = reader->column->type;
    bool fits = true;
    *out = (datum){0};
    *verdict = CELL_FITS;
    if (t.id == TYPE_STRING || t.id == TYPE_BINARY) {
        out->bytes = content;
    } else if (type_is_numeric(t) || type_is_datetime(t) || t.id == TYPE_TIME) {
        *verdict = read_every_way(reader, content, out);
    } else if (t.id == TYPE_BOOLEAN) {
        bool truth;
        bool is_word = str_is(content, "true") || str_is(content, "false");
        fits = (is_word || (reader->options->detect && !reader->column->is_inferred)) &&
               number_parse_boolean(content, &truth);
        out->integer = fits && truth;
    } else if (t.id == TYPE_VOID) {
        *out = NULL_DATUM;
    } else {
        TRY(read_by_cast(reader, content, out));
        fits = !out->is_null;
    }
    if (!fits) *verdict = CELL_MISFIT;
    if (*verdict != CELL_FITS) *out = NULL_DATUM;
    return OK;
}

status csv_read_cell(cell_reader *reader, str raw, datum *out, cell_verdict *verdict) {
    const csv_options *options = reader->options;
    const csv_column *column = reader->column;
    bool was_quoted, is_text = column->type.id == TYPE_STRING || column->type.id == TYPE_BINARY;
    str content;
    TRY(csv_unquote(&reader->cx->scratch, reader->dialect, raw, &content, &was_quoted));
    if (options->detect && !is_text) {
        content = str_trim(content);
        was_quoted = false;
    }
    if (content.size == 0 && was_quoted) content = options->empty_value;
    bool is_null_word = column->null_words && !was_quoted && (column->null_words & csv_null_word(content));
    if ((content.size > 0 || was_quoted) && !is_null_word && !str_equal(content, options->null_value))
        return csv_read_content(reader, content, out, verdict);
    *out = NULL_DATUM;
    *verdict = CELL_FITS;
    return OK;
}
