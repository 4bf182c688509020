/* temporal_pattern_parse.c: reads text by a pattern, as Java does when strict and blind to case. */
#include "value/temporal_pattern.h"
#include "value/time_zone_names.h"

typedef enum parsed_field {
    FIELD_ERA,
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_DAY_OF_YEAR,
    FIELD_HALF_DAY,
    FIELD_HOUR_OF_HALF_DAY,
    FIELD_HOUR,
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_NANOS,
    FIELD_COUNT
} parsed_field;

typedef struct parse_state {
    scanner in;
    unsigned found; /* a bit for each field */
    int32_t values[FIELD_COUNT];
    str zone;
    size_t fraction_digits;
    bool is_invalid; /* a field is out of range, or was given twice with two values */
} parse_state;

static bool has_field(const parse_state *state, parsed_field which) {
    return state->found & (1U << which);
}

static void set_field(parse_state *state, parsed_field which, int64_t value) {
    state->is_invalid |= has_field(state, which) && state->values[which] != value;
    state->found |= 1U << which;
    state->values[which] = (int32_t)value;
}

static void set_within(parse_state *state, parsed_field which, int64_t value, int64_t lowest, int64_t highest) {
    state->is_invalid |= value < lowest || value > highest;
    set_field(state, which, value);
}

static void set_number(parse_state *state, const pattern_element *element, int64_t value) {
    enum { MAX_YEAR = 999999999, TWO_DIGIT_CENTURY = 2000 };
    switch (element->letter) {
    case 'y':
        set_within(state, FIELD_YEAR, element->width == 2 ? TWO_DIGIT_CENTURY + value : value, -MAX_YEAR, MAX_YEAR);
        break;
    case 'd': set_within(state, FIELD_DAY, value, 1, 31); break;
    case 'D': set_within(state, FIELD_DAY_OF_YEAR, value, 1, 366); break;
    case 'H': set_within(state, FIELD_HOUR, value, 0, 23); break;
    case 'k': set_within(state, FIELD_HOUR, value == 24 ? 0 : value, value != 24, 23); break;
    case 'K': set_within(state, FIELD_HOUR_OF_HALF_DAY, value, 0, 11); break;
    case 'h': set_within(state, FIELD_HOUR_OF_HALF_DAY, value == 12 ? 0 : value, value != 12, 11); break;
    case 'm': set_within(state, FIELD_MINUTE, value, 0, 59); break;
    case 's': set_within(state, FIELD_SECOND, value, 0, 59); break;
    default: set_within(state, FIELD_MONTH, value, 1, 12);
    }
}

static size_t most_digits(const pattern_element *element, scanner in) {
    enum { ANY_NUMBER = 18 };
    bool is_day_of_year = element->letter == 'D';
    if (element->width == (is_day_of_year ? 3 : 2)) return element->width;
    size_t available = 0;
    for (; scan_at_digit(&in); in.next++)
        available++;
    size_t own = available - size_min(available, element->digits_to_come);
    return size_max(element->width, size_min(own, is_day_of_year && element->width == 2 ? 3 : ANY_NUMBER));
}

static bool scan_exactly(scanner *in, size_t count, int64_t *out) {
    if (count == 2) return scan_digits(in, 2, 2, out); /* the usual count, for the compiler to unroll */
    return scan_digits(in, (int)count, (int)count, out);
}

/* A year of four letters or more has a plus sign exactly when it has more digits than letters. */
static bool parse_number(parse_state *state, const pattern_element *element) {
    bool is_long_year = element->letter == 'y' && element->width >= 4;
    int sign = element->letter == 'y' && element->width != 2 ? scan_sign(&state->in) : 0;
    size_t digits = most_digits(element, state->in);
    int64_t value;
    if (!scan_exactly(&state->in, digits, &value)) return false;
    if (sign < 0 ? value == 0 : (sign > 0) != (is_long_year && digits > element->width)) return false;
    set_number(state, element, sign < 0 ? -value : value);
    return true;
}

static bool parse_fraction(parse_state *state, size_t width) {
    const char *start = state->in.next;
    int64_t value;
    if (!scan_digits(&state->in, 1, (int)width, &value)) return false;
    state->fraction_digits = (size_t)(state->in.next - start);
    set_field(state, FIELD_NANOS, value * nanos_per_digit((int)state->fraction_digits));
    return true;
}

static bool parse_month_name(parse_state *state, size_t width) {
    for (int32_t month = 1; month <= MONTHS_PER_YEAR; month++) {
        if (!scan_text(&state->in, pattern_abbreviate(month_name(month), width))) continue;
        set_field(state, FIELD_MONTH, month);
        return true;
    }
    return false;
}

static bool parse_choice(parse_state *state, parsed_field which, const char *first, const char *second) {
    bool is_second = scan_text(&state->in, str_of(second));
    if (!is_second && !scan_text(&state->in, str_of(first))) return false;
    set_field(state, which, is_second);
    return true;
}

static bool scan_offset_part(scanner *in, bool has_colon) {
    scanner ahead = *in;
    int64_t ignored;
    if ((has_colon && !scan_char(&ahead, ':')) || !scan_digits(&ahead, 2, 2, &ignored)) return false;
    *in = ahead;
    return true;
}

/* The forms that X has at each width. */
static bool scan_offset(scanner *in, size_t width) {
    bool has_colons = width == 3 || width == 5;
    if (!scan_sign(in) || !scan_offset_part(in, false)) return false;
    if (!scan_offset_part(in, has_colons)) return width == 1;
    if (width >= 4) (void)scan_offset_part(in, has_colons);
    return true;
}

static bool scan_gmt_offset(scanner *in, bool in_full) {
    int64_t hours;
    if (!scan_text(in, STR("GMT"))) return false;
    if (!scan_sign(in)) return true;
    if (!scan_digits(in, in_full ? 2 : 1, 2, &hours)) return false;
    if (!scan_offset_part(in, true)) return !in_full;
    (void)scan_offset_part(in, true);
    return true;
}

/* The longest stretch that names a zone. */
static bool scan_zone_id(scanner *in) {
    str rest = scan_rest(in);
    size_t size = 0;
    while (size < size_min(rest.size, MAX_ZONE_NAME) &&
           (is_region_character(rest.data[size]) || rest.data[size] == ':'))
        size++;
    time_zone ignored;
    while (size > 0 && !time_zone_from_text(str_slice(rest, 0, size), &ignored))
        size--;
    if (size > 0) in->next += size;
    return size > 0;
}

static bool parse_zone(parse_state *state, const pattern_element *element) {
    scanner *in = &state->in, start = *in;
    char letter = element->letter;
    size_t width = element->width;
    bool matches;
    if ((letter == 'X' || (letter == 'Z' && width == 5)) && scan_text(in, STR("Z"))) {
        state->zone = STR("Z");
        return true;
    }
    if (letter == 'O' || (letter == 'Z' && width == 4))
        matches = scan_gmt_offset(in, width == 4);
    else if (letter == 'X' || letter == 'x' || letter == 'Z')
        matches = scan_offset(in, letter == 'Z' && width < 5 ? 2 : width);
    else
        matches = scan_zone_id(in);
    state->zone = (str){start.next, (size_t)(in->next - start.next)};

    str region;
    if ((letter != 'z' && letter != 'v') || !time_zone_scan_name(&start, width == 4, &region) || start.next < in->next)
        return matches;
    *in = start;
    state->zone = region;
    return true;
}

static bool parse_element(parse_state *state, const pattern_element *element) {
    if (!element->letter)
        return element->literal.size == 0 || scan_char(&state->in, element->literal.data[0]) ||
               scan_text(&state->in, element->literal);
    if (element->is_number) return parse_number(state, element);
    switch (element->letter) {
    case 'S': return parse_fraction(state, element->width);
    case 'M':
    case 'L': return parse_month_name(state, element->width);
    case 'a': return parse_choice(state, FIELD_HALF_DAY, "AM", "PM");
    case 'G':
        return parse_choice(state, FIELD_ERA, pattern_era_name(true, element->width),
                            pattern_era_name(false, element->width));
    default: return parse_zone(state, element);
    }
}

/* Recurses once for each level of brackets, which compiling has bounded. */
static bool parse_elements(parse_state *state, const pattern_element *elements, size_t next, size_t end) {
    while (next < end) {
        const pattern_element *element = &elements[next++];
        if (element->letter == '[') {
            parse_state attempt = *state;
            if (parse_elements(&attempt, elements, next, element->section_end)) *state = attempt;
            next = element->section_end;
        } else if (!parse_element(state, element)) {
            return false;
        }
    }
    return true;
}

static bool resolve_date(parse_state *state, int64_t *days) {
    const int32_t *values = state->values;
    if (has_field(state, FIELD_ERA) && values[FIELD_YEAR] < 1) return false;
    bool is_before_common_era = values[FIELD_ERA] && has_field(state, FIELD_YEAR);
    int64_t year = is_before_common_era ? 1 - values[FIELD_YEAR] : values[FIELD_YEAR];
    if (!has_field(state, FIELD_DAY_OF_YEAR)) {
        *days = days_from_civil(year, values[FIELD_MONTH], values[FIELD_DAY]);
        return is_valid_date(year, values[FIELD_MONTH], values[FIELD_DAY]);
    }
    *days = days_from_civil(year, 1, 1) + values[FIELD_DAY_OF_YEAR] - 1;
    civil_date date = civil_from_days(*days);
    set_field(state, FIELD_MONTH, date.month);
    set_field(state, FIELD_DAY, date.day);
    return date.year == year;
}

static int64_t resolve_time(parse_state *state) {
    const int32_t *values = state->values;
    if (has_field(state, FIELD_HOUR)) {
        set_field(state, FIELD_HALF_DAY, values[FIELD_HOUR] / 12);
        set_field(state, FIELD_HOUR_OF_HALF_DAY, values[FIELD_HOUR] % 12);
    }
    int64_t hour = 12 * values[FIELD_HALF_DAY] + values[FIELD_HOUR_OF_HALF_DAY];
    return hour * SECONDS_PER_HOUR + values[FIELD_MINUTE] * SECONDS_PER_MINUTE + values[FIELD_SECOND];
}

static inline int two_digits_before(str written, size_t end, int otherwise) {
    return end ? 10 * (written.data[end - 2] - '0') + (written.data[end - 1] - '0') : otherwise;
}

/* A short cut. What it refuses may still match the pattern. */
static bool parse_by_layout(const pattern_layout *layout, str written, timestamp_text *out) {
    enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND };
    if (layout->size == 0 || written.size != layout->size) return false;
    uint8_t differs = 0;
    for (size_t i = 0; i < written.size; i++)
        differs |= (uint8_t)(written.data[i] - layout->shape[i]) > (layout->shape[i] == '0' ? 9 : 0);
    if (differs) return false;
    const uint8_t *ends = layout->ends;
    int century = ends[YEAR] ? two_digits_before(written, ends[YEAR] - 2U, 0) : 19;
    int year = 100 * century + two_digits_before(written, ends[YEAR], 70);
    int month = two_digits_before(written, ends[MONTH], 1), day = two_digits_before(written, ends[DAY], 1);
    int64_t hour = two_digits_before(written, ends[HOUR], 0), minute = two_digits_before(written, ends[MINUTE], 0);
    int64_t second = two_digits_before(written, ends[SECOND], 0);
    if (!is_valid_date(year, month, day) || hour > 23 || minute > 59 || second > 59) return false;
    moment wall = {days_from_civil(year, month, day) * SECONDS_PER_DAY + hour * SECONDS_PER_HOUR +
                   minute * SECONDS_PER_MINUTE + second};
    *out = (timestamp_text){wall, true, ends[HOUR] || ends[MINUTE] || ends[SECOND]};
    return true;
}

bool temporal_pattern_parse(const temporal_pattern *pattern, str written, timestamp_text *out) {
    if (parse_by_layout(&pattern->layout, written, out)) return true;
    parse_state state = {scanner_of(written), .values = {[FIELD_YEAR] = 1970, [FIELD_MONTH] = 1, [FIELD_DAY] = 1}};
    int64_t days;
    if (!parse_elements(&state, pattern->elements.items, 0, pattern->elements.count) || !scan_ended(&state.in) ||
        state.is_invalid || !resolve_date(&state, &days))
        return false;
    bool has_time = state.found >= 1U << FIELD_HALF_DAY;
    moment wall = {days * SECONDS_PER_DAY + resolve_time(&state), state.values[FIELD_NANOS]};
    *out = (timestamp_text){wall, true, has_time, state.fraction_digits, state.zone};
    return !state.is_invalid;
}
