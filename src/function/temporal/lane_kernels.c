#include "function/temporal/lane_kernels.h"

/* Dates are moved this many eras forward, so that the calendar can work in unsigned 32-bit lanes. */
enum {
    BIAS_ERAS = 1000,
    BIAS_YEARS = BIAS_ERAS * YEARS_PER_ERA,
    BIAS_MONTHS = (BIAS_YEARS + 1970) * 12,
    BIAS_DAYS = BIAS_ERAS * DAYS_PER_ERA + DAYS_FROM_MARCH_OF_YEAR_ZERO,
};

static void bounds(const int64_t *in, size_t count, int64_t *low, int64_t *high) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = int64_min(least, in[i]);
        most = int64_max(most, in[i]);
    }
    *low = least;
    *high = most;
}

static void fill_nulls(int64_t *restrict out, const int64_t *in, const uint8_t *nulls, size_t count, int64_t filler) {
    for (size_t i = 0; i < count; i++) {
        int64_t value = in[i];
        out[i] = nulls[i] ? filler : value;
    }
}

static void narrow(int32_t *restrict out, const int64_t *in, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = (int32_t)in[i];
}

static void scale_and_add(int64_t *restrict out, const int64_t *in, size_t count, int64_t factor, int64_t addend) {
    for (size_t i = 0; i < count; i++)
        out[i] = in[i] * factor + addend;
}

static void add_scaled(int64_t *restrict out, const int64_t *a, const int64_t *b, size_t count, int64_t factor_of_b) {
    for (size_t i = 0; i < count; i++)
        out[i] = a[i] + b[i] * factor_of_b;
}

/* No instruction set divides integers in vectors. A product of doubles is within two of the answer. */
static inline int64_t divide(int64_t value, int64_t divisor, double inverse) {
    int64_t estimate = (int64_t)((double)value * inverse);
    int64_t rest = value - estimate * divisor;
    return estimate + (rest >= divisor) - (rest < 0) - (rest < -divisor);
}

static void quotient(int64_t *restrict out, const int64_t *in, size_t count, int64_t divisor) {
    double inverse = 1.0 / (double)divisor;
    for (size_t i = 0; i < count; i++)
        out[i] = divide(in[i], divisor, inverse);
}

static void floor_remainder(int64_t *restrict out, const int64_t *in, size_t count, int64_t divisor) {
    double inverse = 1.0 / (double)divisor;
    for (size_t i = 0; i < count; i++)
        out[i] = in[i] - divide(in[i], divisor, inverse) * divisor;
}

static inline civil_date biased_date(int64_t days) {
    return civil_since_era((uint32_t)days + BIAS_DAYS);
}

static inline int32_t unbiased_days(civil_date date) {
    return (int32_t)(days_since_era(date) - BIAS_DAYS);
}

static inline int32_t months_since_1970(civil_date date) {
    return date.year * 12 + date.month - 1 - BIAS_MONTHS;
}

static inline civil_date biased_month(int32_t months) {
    uint32_t biased = (uint32_t)(months + BIAS_MONTHS);
    return (civil_date){(int32_t)(biased / 12), (int32_t)(biased % 12) + 1, 1};
}

static inline int32_t day_from_monday(int64_t days) {
    return (int32_t)((uint32_t)(days + BIAS_ERAS * (int64_t)DAYS_PER_ERA + weekday_of(0)) % DAYS_PER_WEEK) + 1;
}

static inline int32_t part_of(int64_t days, date_part part) {
    civil_date date = biased_date(days);
    switch (part) {
    case PART_YEAR: return date.year - BIAS_YEARS;
    case PART_MONTH: return date.month;
    case PART_DAY: return date.day;
    case PART_MONTHS_SINCE_1970: return months_since_1970(date);
    case PART_DAY_FROM_MONDAY: return day_from_monday(days);
    case PART_DAY_FROM_SUNDAY: return day_from_monday(days + 1);
    default: return (int32_t)days - unbiased_days((civil_date){date.year, 1, 1}) + 1;
    }
}

static inline void fill_parts(int64_t *restrict out, const int64_t *days, size_t count, date_part part) {
    for (size_t i = 0; i < count; i++)
        out[i] = part_of(days[i], part);
}

/* Each part gets a loop of its own. */
__attribute__((flatten)) static void date_parts(int64_t *out, const int64_t *days, size_t count, date_part part) {
    switch (part) {
    case PART_YEAR: fill_parts(out, days, count, PART_YEAR); break;
    case PART_MONTH: fill_parts(out, days, count, PART_MONTH); break;
    case PART_DAY: fill_parts(out, days, count, PART_DAY); break;
    case PART_MONTHS_SINCE_1970: fill_parts(out, days, count, PART_MONTHS_SINCE_1970); break;
    case PART_DAY_OF_YEAR: fill_parts(out, days, count, PART_DAY_OF_YEAR); break;
    case PART_DAY_FROM_MONDAY: fill_parts(out, days, count, PART_DAY_FROM_MONDAY); break;
    case PART_DAY_FROM_SUNDAY: fill_parts(out, days, count, PART_DAY_FROM_SUNDAY); break;
    }
}

static void plus_months(int64_t *restrict out, const int64_t *days, size_t count, int32_t months) {
    for (size_t i = 0; i < count; i++) {
        civil_date date = biased_date(days[i]);
        int32_t target = months_since_1970(date) + months;
        int32_t same_day = unbiased_days(biased_month(target)) + date.day - 1;
        int32_t last_day = unbiased_days(biased_month(target + 1)) - 1;
        out[i] = same_day < last_day ? same_day : last_day;
    }
}

static void first_of_month(int64_t *restrict out, const int64_t *months, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = unbiased_days(biased_month((int32_t)months[i]));
}

const lane_kernels ISA(lane_kernels) = {
    bounds,   fill_nulls,      narrow,     scale_and_add, add_scaled,
    quotient, floor_remainder, date_parts, plus_months,   first_of_month,
};
