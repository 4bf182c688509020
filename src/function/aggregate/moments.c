/* moments.c: variance, skewness and kurtosis, from central moments that are updated as rows come (Welford, Pébay). */
#include "function/aggregate/aggregate.h"
#include "function/aggregate/reduce_kernels.h"

#include <math.h>

typedef enum statistic { VAR_POP, VAR_SAMP, STDDEV_POP, STDDEV_SAMP, SKEWNESS, KURTOSIS } statistic;

/* m2, m3 and m4 are sums of powers of the distance from the mean. The last two are kept only if they are needed. */
typedef struct moments {
    double count, mean, m2, m3, m4;
} moments;

static bool needs_higher(const aggregation *in) {
    return in->call->variant >= SKEWNESS;
}

static inline void add_value(moments *m, double value, bool higher) {
    m->count++;
    double delta = value - m->mean, step = delta / m->count;
    m->mean += step;
    m->m2 += delta * (delta - step);
    if (!higher) return;
    double delta2 = delta * delta, step2 = step * step;
    m->m3 = m->m3 - 3 * step * m->m2 + delta * (delta2 - step2);
    m->m4 = m->m4 - 4 * step * m->m3 - 6 * step2 * m->m2 + delta * (delta * delta2 - step * step2);
}

static void combine_moments(moments *into, moments a, moments b) {
    double count = a.count + b.count, delta = b.mean - a.mean, step = delta / count;
    double pairs = a.count * b.count, a2 = a.count * a.count, b2 = b.count * b.count;
    into->count = count;
    into->mean = a.mean + step * b.count;
    into->m2 = a.m2 + b.m2 + delta * step * a.count * b.count;
    into->m3 = a.m3 + b.m3 + step * step * delta * pairs * (a.count - b.count);
    into->m3 += 3 * step * (a.count * b.m2 - b.count * a.m2);
    into->m4 = a.m4 + b.m4 + step * step * step * delta * pairs * (a2 - pairs + b2);
    into->m4 += 6 * step * step * (a2 * b.m2 + b2 * a.m2) + 4 * step * (a.count * b.m3 - b.count * a.m3);
}

static void merge_moments(const aggregation *in, void *into, const void *from) {
    moments *all = into;
    const moments *more = from;
    if (all->count == 0)
        *all = *more;
    else if (more->count == 1)
        add_value(all, more->mean, needs_higher(in));
    else if (more->count > 1)
        combine_moments(all, *all, *more);
}

static void add_batch(const aggregation *in, moments *all, const aggregate_rows *rows) {
    const reduce_kernels *kernels = KERNELS(in->cx, reduce_kernels);
    size_t kept = kernels->count_kept(rows->skipped, rows->count);
    if (kept == 0) return;
    distances x = about_mean(kernels, rows->operands[0].data, rows->skipped, rows->count, kept);
    merge_moments(in, all, &(moments){(double)kept, x.origin, kernels->sum_products(x, x, rows->skipped, rows->count)});
}

static status update_moments(const aggregation *in, void *states, const aggregate_rows *rows) {
    const double *values = rows->operands[0].data;
    bool higher = needs_higher(in);
    if (rows->may_regroup && !higher) {
        add_batch(in, states, rows);
        return OK;
    }
    if (!rows->groups) {
        moments m = *(moments *)states; /* each step waits for the last, so this copy stays in registers */
        for (size_t i = 0; i < rows->count; i++)
            if (!is_skipped(rows, i)) add_value(&m, values[i], higher);
        *(moments *)states = m;
        return OK;
    }
    for (size_t i = 0; i < rows->count; i++)
        if (!is_skipped(rows, i)) add_value((moments *)states + rows->groups[i], values[i], higher);
    return OK;
}

static status finish_moments(const aggregation *in, void *state, datum *out) {
    const moments *m = state;
    statistic wanted = (statistic)in->call->variant;
    double freedom = m->count - (wanted == VAR_SAMP || wanted == STDDEV_SAMP);
    out->is_null = freedom <= 0 || (needs_higher(in) && m->m2 == 0);
    if (out->is_null) return OK;
    switch (wanted) {
    case VAR_POP:
    case VAR_SAMP: out->real = m->m2 / freedom; break;
    case STDDEV_POP:
    case STDDEV_SAMP: out->real = sqrt(m->m2 / freedom); break;
    case SKEWNESS: out->real = sqrt(m->count) * m->m3 / sqrt(m->m2 * m->m2 * m->m2); break;
    case KURTOSIS: out->real = m->count * m->m4 / (m->m2 * m->m2) - 3; break;
    }
    return OK;
}

static const aggregate_methods moment_methods = {.state_size = sizeof(moments),
                                                 .archive = archive_plain_state,
                                                 .update = update_moments,
                                                 .merge = merge_moments,
                                                 .finish = finish_moments,
                                                 .rounds = true};

#define MOMENT(name, wanted)                                                                                           \
    AGGREGATE(name, moment_methods), .signature = "(expr DOUBLE) -> DOUBLE", .flags = FN_STRICT, .variant = (wanted)

const function moment_functions[] = {
    {MOMENT("var_pop", VAR_POP), .doc = "The variance of a whole population.", .example = "var_pop(id) FROM range(4)",
     .result = "1.25"},
    {MOMENT("var_samp", VAR_SAMP), .doc = "The variance of a sample; NULL for a single value.",
     .example = "var_samp(id) FROM range(5)", .result = "2.5"},
    {MOMENT("variance", VAR_SAMP), .doc = "The same as var_samp.", .example = "variance(id) FROM range(5)",
     .result = "2.5"},
    {MOMENT("stddev_pop", STDDEV_POP), .doc = "The standard deviation of a whole population.",
     .example = "stddev_pop(id) FROM range(2)", .result = "0.5"},
    {MOMENT("stddev_samp", STDDEV_SAMP), .doc = "The standard deviation of a sample; NULL for a single value.",
     .example = "stddev_samp(id) FROM range(3)", .result = "1.0"},
    {MOMENT("stddev", STDDEV_SAMP), .doc = "The same as stddev_samp.", .example = "stddev(id) FROM range(3)",
     .result = "1.0"},
    {MOMENT("std", STDDEV_SAMP), .doc = "The same as stddev_samp.", .example = "std(id) FROM range(3)",
     .result = "1.0"},
    {MOMENT("skewness", SKEWNESS), .doc = "The population skewness; NULL if the values are all equal.",
     .example = "skewness(id) FROM range(3)", .result = "0.0"},
    {MOMENT("kurtosis", KURTOSIS), .doc = "The population's excess kurtosis; NULL if the values are all equal.",
     .example = "kurtosis(id) FROM range(2)", .result = "-2.0"},
    {0},
};
