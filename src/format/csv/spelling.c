#include "format/csv/spelling.h"

#include "value/local_spelling.h"
#include "value/number.h"

enum { LONGEST_CODE = 5, SURELY_BIGINT_BYTES = 18 };

status spelling_rules_create(ctx *cx, arena *scope, const csv_options *options, spelling_rules *out) {
    csv_column date, timestamp;
    TRY(csv_column_create(cx, scope, options, type_of(TYPE_DATE), &date));
    TRY(csv_column_create(cx, scope, options, type_of(TYPE_TIMESTAMP), &timestamp));
    *out = (spelling_rules){date.pattern, timestamp.pattern};
    return OK;
}

static bool fits_number(str content, char decimal_mark, local_number *number, unsigned *seen) {
    if (!local_number_read(content, decimal_mark, number) || number->is_padded) return false;
    if (!number->is_whole) {
        *seen |= decimal_mark == '.' ? SEEN_POINT_FRACTION : SEEN_COMMA_FRACTION;
    } else if (number->size > SURELY_BIGINT_BYTES && !number_parse_integer(local_number_text(number), &(int64_t){0})) {
        *seen |= SEEN_BEYOND_BIGINT;
        return number->size <= MAX_DECIMAL_DIGITS;
    }
    return true;
}

static unsigned observe_number(str content, unsigned open, unsigned *seen) {
    local_number point, comma;
    bool fits_point = (open & AS_POINT_NUMBER) && fits_number(content, '.', &point, seen);
    if (fits_point && point.is_whole && point.size == content.size) return AS_POINT_NUMBER | AS_COMMA_NUMBER;
    bool fits_comma = (open & AS_COMMA_NUMBER) && fits_number(content, ',', &comma, seen);
    if (fits_point && fits_comma && point.size != comma.size) *seen |= SEEN_DOUBT;
    return (fits_point ? AS_POINT_NUMBER : 0) | (fits_comma ? AS_COMMA_NUMBER : 0);
}

static bool note_clock(const timestamp_text *written, unsigned *seen) {
    time_zone zone;
    if (written->zone.size && !time_zone_from_text(written->zone, &zone)) return false;
    if (written->has_time) *seen |= SEEN_CLOCK;
    if (written->zone.size) *seen |= SEEN_ZONE;
    if (written->wall.nanos % NANOS_PER_MICRO) *seen |= SEEN_NANOSECONDS;
    return true;
}

/* Such a date reads the same either way. */
static bool starts_with_year(str date) {
    return ascii_is_digit(date.data[0]) && ascii_is_digit(date.data[1]) && ascii_is_digit(date.data[2]);
}

static unsigned observe_datetime(str content, unsigned open, unsigned *seen) {
    timestamp_text month_first, day_first;
    bool fits_month = (open & AS_MONTH_FIRST) && local_datetime_read(content, false, &month_first);
    if (fits_month && starts_with_year(content))
        return note_clock(&month_first, seen) ? AS_MONTH_FIRST | AS_DAY_FIRST : 0;
    bool fits_day = (open & AS_DAY_FIRST) && local_datetime_read(content, true, &day_first);
    if ((!fits_month && !fits_day) || !note_clock(fits_day ? &day_first : &month_first, seen)) return 0;
    if (fits_month && fits_day && month_first.wall.seconds != day_first.wall.seconds) *seen |= SEEN_DOUBT;
    return (fits_month ? AS_MONTH_FIRST : 0) | (fits_day ? AS_DAY_FIRST : 0);
}

static bool fits_format(const temporal_pattern *pattern, str content, unsigned *seen) {
    timestamp_text written;
    return pattern && temporal_pattern_parse(pattern, content, &written) && note_clock(&written, seen);
}

static bool fits_time(str content, unsigned *seen) {
    int64_t nanos;
    size_t fraction_digits;
    if (!ascii_is_digit(content.data[0]) || !time_from_text(content, &nanos, &fraction_digits)) return false;
    const char *colon = memchr(content.data, ':', content.size);
    bool is_ratio = colon && content.data + content.size - colon < (ptrdiff_t)strlen(":00");
    return !is_ratio && note_clock(&(timestamp_text){.wall = moment_of_nanos(nanos)}, seen);
}

static bool is_code(str content) {
    for (size_t i = 0; i < content.size; i++)
        if (i == LONGEST_CODE || content.data[i] != ascii_upper(content.data[i])) return false;
    return true;
}

/* These must not turn a typed column into text. Reading one is then an error that points at it. */
static bool is_spreadsheet_intrusion(str content) {
    static const char *const words[] = {"Total", "Totals", "Subtotal", "Grand total", "Sum",    "#DIV/0!",
                                        "#REF!", "#NUM!",  "#VALUE!",  "#NAME?",      "#NULL!", "#ERROR!"};
    char first = ascii_upper(content.data[0]);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (first == words[i][0] && str_is(content, words[i])) return true;
    return false;
}

void spelling_observe(const spelling_rules *rules, str content, type_evidence *evidence) {
    content = str_trim(content);
    unsigned null_word = csv_null_word(content), open = ~evidence->ruled_out, fitting = 0, *seen = &evidence->seen;
    *seen |= null_word << SEEN_NULL_WORD_SHIFT;
    if (null_word || content.size == 0) return;
    if (open & (AS_POINT_NUMBER | AS_COMMA_NUMBER)) fitting |= observe_number(content, open, seen);
    if (open & (AS_MONTH_FIRST | AS_DAY_FIRST)) fitting |= observe_datetime(content, open, seen);
    if ((open & AS_BOOLEAN) && (str_is(content, "true") || str_is(content, "false"))) fitting |= AS_BOOLEAN;
    if ((open & AS_TIME) && fits_time(content, seen)) fitting |= AS_TIME;
    if ((open & AS_DATE_FORMAT) && fits_format(rules->date_format, content, seen)) fitting |= AS_DATE_FORMAT;
    if ((open & AS_TIMESTAMP_FORMAT) && fits_format(rules->timestamp_format, content, seen))
        fitting |= AS_TIMESTAMP_FORMAT;
    if ((open & AS_CODE) && is_code(content)) fitting |= AS_CODE;
    if (!(fitting & AS_ANY_TYPE) && is_spreadsheet_intrusion(content)) {
        *seen |= SEEN_INTRUSION;
        return;
    }
    *seen |= SEEN_VALUE;
    evidence->ruled_out |= ~fitting;
}
