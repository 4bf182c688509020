/* convert.c: a tight loop takes the plainly spelt values, and lists the other cells for cell.c. */
#include "format/csv/convert.h"

#include "format/text/plain_number.h"
#include "value/number.h"
#include "value/utf8.h"

enum { ISO_SECOND_BYTES = 19, SAMPLED_CELLS = 64 };

/* The rows that a tight loop leaves. */
typedef struct leftovers {
    uint32_t *rows;
    size_t count;
} leftovers;

static inline void convert_integers(const str *cells, size_t count, size_t width, void *results, leftovers *rest) {
    for (size_t i = 0; i < count; i++) {
        plain_number number;
        if (!read_plain(cells[i], 0, &number) || (width == sizeof(int32_t) && number.magnitude > INT32_MAX))
            rest->rows[rest->count++] = (uint32_t)i;
        else if (width == sizeof(int32_t))
            ((int32_t *)results)[i] = (int32_t)plain_integer(number);
        else
            ((int64_t *)results)[i] = plain_integer(number);
    }
}

static void convert_doubles(const str *cells, size_t count, char decimal_mark, double *results, leftovers *rest) {
    for (size_t i = 0; i < count; i++) {
        plain_number number;
        bool is_read = read_plain(cells[i], decimal_mark, &number) &&
                       (plain_double(number, &results[i]) || number_parse_double(cells[i], &results[i]));
        if (!is_read) rest->rows[rest->count++] = (uint32_t)i;
    }
}

static void convert_decimals(const str *cells, size_t count, char decimal_mark, vector *out, leftovers *rest) {
    type t = out->type;
    for (size_t i = 0; i < count; i++) {
        plain_number number;
        if (read_plain(cells[i], decimal_mark, &number) && number.scale <= t.scale &&
            decimal_fits(number.magnitude, t.precision - t.scale + number.scale)) {
            int64_t unscaled = number.magnitude * (int64_t)decimal_power_of_ten(t.scale - number.scale);
            ((int64_t *)out->data)[i] = number.negative ? -unscaled : unscaled;
        } else {
            rest->rows[rest->count++] = (uint32_t)i;
        }
    }
}

/* Checks eight bytes against a template in which 0 stands for any digit, and gives each pair of bytes as a number. */
static inline bool read_digit_pairs(const char *bytes, const char template[8], uint64_t digit_lanes, uint64_t *pairs) {
    uint64_t word, expected;
    memcpy(&word, bytes, sizeof word);
    memcpy(&expected, template, sizeof expected);
    word ^= expected;
    *pairs = word * 10 + (word >> 8);
    return !(non_digits(word) | (word & ~digit_lanes));
}

static inline int32_t pair_at(uint64_t pairs, int position) {
    return (uint8_t)(pairs >> 8 * position);
}

/* yyyy-MM-dd */
static inline bool read_iso_date(str cell, int64_t *days) {
    uint64_t head, tail;
    if (cell.size < ISO_DATE_BYTES || !read_digit_pairs(cell.data, "0000-00-", 0x00FFFF00FFFFFFFF, &head) ||
        !read_digit_pairs(cell.data + 2, "00-00-00", 0xFFFF00FFFF00FFFF, &tail))
        return false;
    civil_date date = {pair_at(head, 0) * 100 + pair_at(head, 2), pair_at(tail, 3), pair_at(tail, 6)};
    if (date.year == 0 || !is_valid_date(date.year, date.month, date.day)) return false;
    *days = (int64_t)days_since_era(date) - DAYS_FROM_MARCH_OF_YEAR_ZERO;
    return true;
}

/* yyyy-MM-dd HH:mm:ss, with T or a space; then perhaps a fraction that the type can hold, and Z. */
static inline bool read_iso_timestamp(str cell, type t, moment *wall, bool *is_utc) {
    int64_t days;
    uint64_t clock, fraction = 0;
    if (cell.size < ISO_SECOND_BYTES || !read_iso_date(cell, &days) ||
        !read_digit_pairs(cell.data + ISO_DATE_BYTES + 1, "00:00:00", 0xFFFF00FFFF00FFFF, &clock))
        return false;
    int64_t hour = pair_at(clock, 0), minute = pair_at(clock, 3), second = pair_at(clock, 6);
    char between = cell.data[ISO_DATE_BYTES];
    if ((between != ' ' && between != 'T') || hour > 23 || minute > 59 || second > 59) return false;
    *is_utc = cell.data[cell.size - 1] == 'Z';
    const char *cursor = cell.data + ISO_SECOND_BYTES, *end = cell.data + cell.size - *is_utc;
    ptrdiff_t digits = cursor < end && *cursor == '.' ? end - ++cursor : 0;
    if (digits > t.precision) return false;
    if (digits > 0) take_digits(&cursor, &fraction);
    wall->seconds = days * SECONDS_PER_DAY + hour * SECONDS_PER_HOUR + minute * SECONDS_PER_MINUTE + second;
    wall->nanos = (int32_t)(fraction * (uint64_t)nanos_per_digit((int)digits));
    return cursor == end && !(*is_utc && t.id == TYPE_TIMESTAMP_NTZ);
}

static void convert_booleans(const str *cells, size_t count, int8_t *results, leftovers *rest) {
    static const char words[][8] = {"false", "true"};
    for (size_t i = 0; i < count; i++) {
        bool truth = cells[i].size == strlen("true");
        uint64_t word = 0, expected, lower_case = UINT64_C(0x2020202020) >> 8 * truth;
        if (cells[i].size + truth == strlen("false")) memcpy(&word, cells[i].data, sizeof word);
        memcpy(&expected, words[truth], sizeof expected);
        results[i] = (int8_t)truth;
        if (((word | lower_case) ^ expected) << (24 + 8 * truth)) rest->rows[rest->count++] = (uint32_t)i;
    }
}

static void convert_dates(const str *cells, size_t count, int32_t *results, leftovers *rest) {
    for (size_t i = 0; i < count; i++) {
        int64_t days;
        if (cells[i].size == ISO_DATE_BYTES && read_iso_date(cells[i], &days))
            results[i] = (int32_t)days;
        else
            rest->rows[rest->count++] = (uint32_t)i;
    }
}

static void convert_timestamps(cell_reader *reader, const str *cells, size_t count, int64_t *results, leftovers *rest) {
    type t = reader->column->type;
    bool is_fixed = time_zone_is_fixed(reader->clock.zone);
    int32_t fixed_offset = reader->clock.offset;
    for (size_t i = 0; i < count; i++) {
        moment when = {0};
        bool is_utc = false, is_plain = read_iso_timestamp(cells[i], t, &when, &is_utc);
        if (is_plain && !is_utc)
            when.seconds = is_fixed ? when.seconds - fixed_offset : zone_instant(&reader->clock, when.seconds);
        if (!is_plain || !moment_to_ticks(when, t, &results[i])) rest->rows[rest->count++] = (uint32_t)i;
    }
}

/* The text between a cell's quotes, or the cell itself if it has none. False if there are escapes to undo. */
static inline bool strip_quotes(const csv_dialect *dialect, str *cell) {
    char quote = dialect->quote, escape = dialect->escape;
    if (cell->size == 0 || cell->data[0] != quote) return true;
    if (!quote || cell->size <= 2 || cell->data[cell->size - 1] != quote) return false;
    *cell = str_slice(*cell, 1, cell->size - 1);
    return !memchr(cell->data, quote, cell->size) && (escape == quote || !memchr(cell->data, escape, cell->size));
}

static void convert_strings(const cell_reader *reader, const str *cells, size_t count, str *results, leftovers *rest) {
    const csv_dialect dialect = *reader->dialect;
    unsigned null_words = reader->column->null_words;
    str null_value = reader->options->null_value;
    for (size_t i = 0; i < count; i++) {
        str cell = cells[i];
        bool is_plain = cell.size > 0 && strip_quotes(&dialect, &cell);
        results[i] = cell;
        if (!is_plain || str_equal(cell, null_value) || (null_words && csv_null_word(cell)))
            rest->rows[rest->count++] = (uint32_t)i;
    }
}

/* 0 if only cell.c can tell. */
static char plain_decimal_mark(const cell_reader *reader) {
    if (reader->column->readings == READ_EUROPEAN) return ',';
    return reader->column->readings == READ_US || !reader->options->detect ? '.' : 0;
}

/* Whether an option gives some plain number another meaning, as nullValue '-999' does. */
static bool has_numeric_words(const csv_options *options) {
    const str words[] = {options->null_value, options->nan_value, options->positive_infinity,
                         options->negative_infinity};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i].size && ascii_is_digit(words[i].data[words[i].size - 1])) return true;
    return false;
}

static void convert_plain_values(cell_reader *reader, const str *cells, vector *out, leftovers *rest) {
    size_t count = out->count;
    switch (out->type.id) {
    case TYPE_INT: convert_integers(cells, count, sizeof(int32_t), out->data, rest); break;
    case TYPE_BIGINT: convert_integers(cells, count, sizeof(int64_t), out->data, rest); break;
    case TYPE_DOUBLE: convert_doubles(cells, count, plain_decimal_mark(reader), out->data, rest); break;
    case TYPE_DECIMAL: convert_decimals(cells, count, plain_decimal_mark(reader), out, rest); break;
    case TYPE_BOOLEAN: convert_booleans(cells, count, out->data, rest); break;
    case TYPE_DATE: convert_dates(cells, count, out->data, rest); break;
    default: convert_timestamps(reader, cells, count, out->data, rest);
    }
}

static bool has_plain_values(const cell_reader *reader) {
    type t = reader->column->type;
    if (t.id == TYPE_BOOLEAN) return reader->options->null_value.size == 0;
    bool is_number = t.id == TYPE_INT || t.id == TYPE_BIGINT || t.id == TYPE_DOUBLE ||
                     (t.id == TYPE_DECIMAL && t.precision <= MAX_SHORT_DECIMAL_DIGITS);
    return (is_number || type_is_datetime(t)) && !reader->column->pattern && !has_numeric_words(reader->options);
}

/* Writers that quote one number quote them all. A cell that is quoted badly stays as it is, and so is not plain. */
static status strip_all_quotes(arena *scope, char quote, const str **cells, size_t count) {
    const str *raw = *cells;
    str *stripped;
    if (count == 0 || raw[0].size == 0 || !quote || raw[0].data[0] != quote) return OK;
    TRY(ALLOCATE(scope, stripped, count));
    for (size_t i = 0; i < count; i++) {
        bool is_quoted = raw[i].size > 2 && raw[i].data[0] == quote && raw[i].data[raw[i].size - 1] == quote;
        stripped[i] = is_quoted ? str_slice(raw[i], 1, raw[i].size - 1) : raw[i];
    }
    *cells = stripped;
    return OK;
}

static status convert_plain_cells(cell_reader *reader, const str *cells, vector *out, leftovers *rest) {
    const csv_dialect *dialect = reader->dialect;
    if (out->type.id == TYPE_STRING && !dialect->trim_leading && !dialect->trim_trailing) {
        convert_strings(reader, cells, out->count, out->data, rest);
    } else if (has_plain_values(reader)) {
        TRY(strip_all_quotes(&reader->cx->scratch, dialect->quote, &cells, out->count));
        convert_plain_values(reader, cells, out, rest);
    } else {
        for (; rest->count < out->count; rest->count++)
            rest->rows[rest->count] = (uint32_t)rest->count;
    }
    return OK;
}

static status repair_strings(arena *scope, vector *strings, uint8_t *verdicts) {
    str *values = strings->data;
    for (size_t i = 0; i < strings->count; i++) {
        if (utf8_is_valid(values[i])) continue;
        verdicts[i] = CELL_MISFIT;
        TRY(utf8_repair(scope, values[i], &values[i]));
    }
    return OK;
}

static status convert_cells(cell_reader *reader, const str *cells, size_t count, bool is_ascii, uint8_t *verdicts,
                            vector *out) {
    arena *scope = &reader->cx->scratch;
    leftovers rest = {0};
    TRY(vector_new(scope, reader->column->type, count, out));
    TRY(ALLOCATE(scope, rest.rows, count));
    TRY(convert_plain_cells(reader, cells, out, &rest));
    for (size_t i = 0; i < rest.count; i++) {
        size_t row = rest.rows[i];
        datum value = NULL_DATUM;
        cell_verdict verdict = CELL_FITS;
        if (cells[row].size > 0) TRY(csv_read_cell(reader, cells[row], &value, &verdict));
        if (verdict != CELL_FITS) verdicts[row] = (uint8_t)verdict;
        if (value.is_null) TRY(vector_allow_nulls(scope, out));
        vector_set_scalar(out, row, &value);
    }
    return out->type.id == TYPE_STRING && !is_ascii ? repair_strings(scope, out, verdicts) : OK;
}

static bool seems_sparse(const str *cells, size_t count) {
    size_t sampled = size_min(count, SAMPLED_CELLS), empty = 0;
    for (size_t i = 0; i < sampled; i++)
        empty += cells[i].size == 0;
    return empty > sampled / 16;
}

/* Sets the empty cells aside first, so that no loop has to guess at each cell whether it is one. */
static status convert_sparse_cells(cell_reader *reader, const str *cells, size_t count, bool is_ascii,
                                   uint8_t *verdicts, vector *out) {
    arena *scope = &reader->cx->scratch;
    str *filled;
    uint32_t *places, filled_count = 0; /* of each row among the filled cells */
    uint8_t *nulls, *filled_verdicts;
    TRY(ALLOCATE(scope, filled, count));
    TRY(ALLOCATE(scope, places, count));
    TRY(ALLOCATE(scope, nulls, count));
    for (size_t i = 0; i < count; i++) {
        bool is_empty = cells[i].size == 0;
        nulls[i] = is_empty;
        filled[filled_count] = cells[i];
        places[i] = filled_count * !is_empty;
        filled_count += !is_empty;
    }
    if (filled_count == 0) return vector_new_null(scope, reader->column->type, count, out);
    TRY(NEW(scope, filled_verdicts, filled_count));
    TRY(convert_cells(reader, filled, filled_count, is_ascii, filled_verdicts, out));
    TRY(vector_take(scope, out, places, count, out));
    for (size_t i = 0; out->nulls && i < count; i++)
        nulls[i] |= out->nulls[i];
    out->nulls = nulls;
    if (!csv_has_verdict(filled_verdicts, filled_count)) return OK;
    for (size_t i = 0; i < count; i++)
        if (cells[i].size > 0) verdicts[i] = filled_verdicts[places[i]];
    return OK;
}

status csv_convert(cell_reader *reader, const str *cells, size_t count, bool is_ascii, uint8_t *verdicts, vector *out) {
    return (seems_sparse(cells, count) ? convert_sparse_cells : convert_cells)(reader, cells, count, is_ascii, verdicts,
                                                                               out);
}
