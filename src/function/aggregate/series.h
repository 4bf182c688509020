/* series.h: aggregates that add up something for each pair of samples that are next to each other in time.
 * The operands are the value and the time. Samples of equal time count in input order. */
#pragma once

#include "function/aggregate/aggregate.h"

/* Exact for integers and decimals, which are unscaled. */
typedef union amount {
    int128 exact;
    double real;
} amount;

typedef struct series_sample {
    amount value;
    int64_t time;
    uint64_t position; /* 0 for none */
} series_sample;

/* A stretch of a series. */
typedef struct series_run {
    series_sample first, last;
    amount total;
} series_run;

/* Each call's `detail` starts with this. */
typedef struct series_rule {
    void (*add_pair)(const expr *call, const series_sample *earlier, const series_sample *later, amount *total);
    status (*check)(const aggregation *in, amount value); /* optional */
    status (*finish)(const aggregation *in, const series_run *whole, datum *out);
    bool sums_exactly;
} series_rule;

/* These keep a group's samples, and sort them if they did not come in order. */
extern const aggregate_methods series_methods;

/* Leaves the call with a time that is stored as an integer. */
MUST_USE status bind_series_time(binding *b);

/* How many of the time's stored units make a second, or 1 if it is a plain number. */
int64_t series_ticks_per_unit(const expr *call);

/* A total that overflows stays at a value that no result type can hold. */
static inline void add_exactly(amount *total, int128 more) {
    const int128 overflowed = (int128)(~(uint128)0 >> 1);
    if (total->exact == overflowed || more == overflowed || __builtin_add_overflow(total->exact, more, &total->exact))
        total->exact = overflowed;
}

static inline double series_elapsed(const series_sample *earlier, const series_sample *later) {
    return (double)((uint64_t)later->time - (uint64_t)earlier->time);
}
