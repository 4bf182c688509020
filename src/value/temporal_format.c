#include "value/temporal_format.h"

#include "value/digits.h"

static uint64_t magnitude(int64_t n) {
    return n < 0 ? 0 - (uint64_t)n : (uint64_t)n;
}

void format_padded(text *out, uint64_t number, size_t width) {
    size_t size = padded_size(number, width);
    char *to = text_extend(out, size);
    if (to) (void)put_digits(to, number, size);
}

char *put_fraction(char *to, uint64_t nanos, size_t fewest_digits) {
    if (nanos == 0 && fewest_digits == 0) return to;
    uint64_t later = spread_digits((uint32_t)nanos % EIGHT_DIGIT_LIMIT);
    to[0] = '.';
    to[1] = (char)('0' + (uint32_t)nanos / EIGHT_DIGIT_LIMIT);
    return put_spread(to + 2, later, size_max(1 + divide_up(bit_width(later), 8), fewest_digits) - 1);
}

static void write_fraction(text *out, uint64_t nanos) {
    char buffer[1 + NANOSECOND_DIGITS];
    text_append(out, (str){buffer, (size_t)(put_fraction(buffer, nanos, 0) - buffer)});
}

/* The pair of digits that starts at `position`. */
static inline char *put_field(char *to, char separator, uint64_t digits, unsigned position) {
    *to = separator;
    return put_spread(to + 1, digits >> 8 * position, 2);
}

char *put_date(char *to, int64_t days) {
    civil_date date = civil_from_days(days);
    uint64_t year = magnitude(date.year);
    if (date.year < 0 || date.year > 9999) *to++ = date.year < 0 ? '-' : '+';
    if (year > 9999) to = put_unsigned(to, year / 10000);
    uint64_t digits = spread_digits((uint32_t)(year % 10000 * 10000) + (uint32_t)(date.month * 100 + date.day));
    return put_field(put_field(put_spread(to, digits, 4), '-', digits, 4), '-', digits, 6);
}

char *put_whole_seconds(char *to, moment wall) {
    uint32_t seconds = (uint32_t)floor_modulo(wall.seconds, SECONDS_PER_DAY), minutes = seconds / SECONDS_PER_MINUTE;
    uint64_t digits = spread_digits(minutes / 60 * 10000 + minutes % 60 * 100 + seconds % 60);
    return put_field(put_field(put_spread(to, digits >> 16, 2), ':', digits, 4), ':', digits, 6);
}

static void write_ansi_interval(text *out, type t, int64_t value) {
    static const char separators[] = {[UNIT_MONTH] = '-', [UNIT_HOUR] = ' ', [UNIT_MINUTE] = ':', [UNIT_SECOND] = ':'};
    text_append_word(out, value < 0 ? "INTERVAL '-" : "INTERVAL '");
    uint64_t rest = magnitude(value);
    for (interval_unit unit = t.first_unit; unit <= t.last_unit; unit++) {
        uint64_t size = (uint64_t)interval_unit_size(unit);
        if (unit > t.first_unit) text_append_char(out, separators[unit]);
        format_padded(out, rest / size, unit > UNIT_DAY ? 2 : 1);
        rest %= size;
    }
    if (t.last_unit == UNIT_SECOND) write_fraction(out, rest * NANOS_PER_MICRO);
    text_append_word(out, "' ");
    text_append_upper(out, str_of(interval_unit_name(t.first_unit)));
    if (t.first_unit == t.last_unit) return;
    text_append_word(out, " TO ");
    text_append_upper(out, str_of(interval_unit_name(t.last_unit)));
}

static void write_calendar_interval(text *out, calendar_interval value) {
    const struct {
        int64_t count;
        const char *unit;
    } parts[] = {{value.months / MONTHS_PER_YEAR, "years"},
                 {value.months % MONTHS_PER_YEAR, "months"},
                 {value.days, "days"},
                 {value.microseconds / MICROS_PER_HOUR, "hours"},
                 {value.microseconds % MICROS_PER_HOUR / MICROS_PER_MINUTE, "minutes"}};
    const char *gap = "";
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].count == 0) continue;
        text_format(out, "%s%lld %s", gap, (long long)parts[i].count, parts[i].unit);
        gap = " ";
    }
    int64_t micros = value.microseconds % MICROS_PER_MINUTE;
    if (micros == 0 && *gap) return;
    text_format(out, "%s%s", gap, micros < 0 ? "-" : "");
    format_padded(out, magnitude(micros) / MICROS_PER_SECOND, 1);
    write_fraction(out, magnitude(micros) % MICROS_PER_SECOND * NANOS_PER_MICRO);
    text_append_word(out, " seconds");
}

static const char *literal_keyword(type t) {
    switch (t.id) {
    case TYPE_DATE: return "DATE";
    case TYPE_TIME: return "TIME";
    case TYPE_TIMESTAMP: return type_is_nanosecond(t) ? "TIMESTAMP_LTZ" : "TIMESTAMP";
    case TYPE_TIMESTAMP_NTZ: return "TIMESTAMP_NTZ";
    default: return "INTERVAL";
    }
}

static void write_datetime(text *out, type t, moment wall, bool as_literal) {
    char buffer[DATETIME_ROOM], *to = buffer;
    if (t.id != TYPE_TIME) to = put_date(to, moment_day(wall));
    if (type_is_timestamp(t)) *to++ = ' ';
    if (t.id != TYPE_DATE) to = put_whole_seconds(to, wall);
    to = put_fraction(to, (uint64_t)wall.nanos, as_literal && type_is_nanosecond(t) ? t.precision : 0);
    text_append(out, (str){buffer, (size_t)(to - buffer)});
}

void format_temporal(text *out, type t, const datum *value, text_style style, const time_zone *zone) {
    if (t.id == TYPE_YEAR_MONTH || t.id == TYPE_DAY_TIME) {
        write_ansi_interval(out, t, value->integer);
        return;
    }
    bool as_literal = style == STYLE_COLUMN_NAME || style == STYLE_SQL;
    if (as_literal) text_format(out, "%s '", literal_keyword(t));
    if (t.id == TYPE_INTERVAL)
        write_calendar_interval(out, value->interval);
    else
        write_datetime(out, t, wall_time_of(t, value->integer, zone), as_literal);
    if (as_literal) text_append_char(out, '\'');
}
