/* regression.c: covariance, correlation and least-squares lines, over the rows where neither value is NULL. */
#include "function/aggregate/aggregate.h"
#include "function/aggregate/reduce_kernels.h"

#include <math.h>

typedef enum statistic { COVAR_POP, COVAR_SAMP, CORRELATION, SLOPE, INTERCEPT, R_SQUARED, SXX, SXY, SYY } statistic;

/* xx, xy and yy are sums of products of the distances from the means. y is the first argument. */
typedef struct comoments {
    double count, mean_y, mean_x, yy, xy, xx;
} comoments;

static inline void add_pair(comoments *m, double y, double x) {
    m->count++;
    double dy = y - m->mean_y, dx = x - m->mean_x;
    m->mean_y += dy / m->count;
    m->mean_x += dx / m->count;
    m->yy += dy * (y - m->mean_y);
    m->xy += dy * (x - m->mean_x);
    m->xx += dx * (x - m->mean_x);
}

static void combine_comoments(comoments *all, const comoments *more) {
    double count = all->count + more->count, weight = all->count * more->count / count;
    double dy = more->mean_y - all->mean_y, dx = more->mean_x - all->mean_x;
    all->count = count;
    all->mean_y += dy / count * more->count;
    all->mean_x += dx / count * more->count;
    all->yy += more->yy + dy * dy * weight;
    all->xy += more->xy + dy * dx * weight;
    all->xx += more->xx + dx * dx * weight;
}

static void merge_comoments(const aggregation *in, void *into, const void *from) {
    (void)in;
    comoments *all = into;
    const comoments *more = from;
    if (all->count == 0)
        *all = *more;
    else if (more->count == 1)
        add_pair(all, more->mean_y, more->mean_x);
    else if (more->count > 1)
        combine_comoments(all, more);
}

static void add_batch(const aggregation *in, comoments *all, const aggregate_rows *rows) {
    const reduce_kernels *kernels = KERNELS(in->cx, reduce_kernels);
    const uint8_t *skipped = rows->skipped;
    size_t count = rows->count, kept = kernels->count_kept(skipped, count);
    if (kept == 0) return;
    distances y = about_mean(kernels, rows->operands[0].data, skipped, count, kept);
    distances x = about_mean(kernels, rows->operands[1].data, skipped, count, kept);
    comoments added = {.count = (double)kept,
                       .mean_y = y.origin,
                       .mean_x = x.origin,
                       .yy = kernels->sum_products(y, y, skipped, count),
                       .xy = kernels->sum_products(y, x, skipped, count),
                       .xx = kernels->sum_products(x, x, skipped, count)};
    merge_comoments(in, all, &added);
}

static status update_comoments(const aggregation *in, void *states, const aggregate_rows *rows) {
    if (rows->may_regroup) {
        add_batch(in, states, rows);
        return OK;
    }
    const double *ys = rows->operands[0].data, *xs = rows->operands[1].data;
    for (size_t i = 0; i < rows->count; i++)
        if (!is_skipped(rows, i)) add_pair((comoments *)states + group_of(rows, i), ys[i], xs[i]);
    return OK;
}

static datum ratio(double numerator, double denominator) {
    return denominator == 0 ? NULL_DATUM : (datum){.real = numerator / denominator};
}

static datum compute_statistic(statistic wanted, const comoments *m) {
    datum result;
    switch (wanted) {
    case COVAR_POP: return ratio(m->xy, m->count);
    case COVAR_SAMP: return ratio(m->xy, m->count - 1);
    case CORRELATION: return m->count == 1 ? NULL_DATUM : ratio(m->xy, sqrt(m->yy * m->xx));
    case SLOPE: return ratio(m->xy, m->xx);
    case INTERCEPT:
        result = ratio(m->xy, m->xx);
        result.real = m->mean_y - result.real * m->mean_x;
        return result;
    case R_SQUARED:
        if (m->yy == 0 && m->xx != 0) return (datum){.real = 1};
        result = ratio(m->xy, sqrt(m->yy * m->xx));
        result.real *= result.real;
        return result;
    case SXX: return (datum){.real = m->xx};
    case SXY: return (datum){.real = m->xy};
    default: return (datum){.real = m->yy};
    }
}

static status finish_comoments(const aggregation *in, void *state, datum *out) {
    const comoments *m = state;
    *out = m->count == 0 ? NULL_DATUM : compute_statistic((statistic)in->call->variant, m);
    return OK;
}

static const aggregate_methods comoment_methods = {.state_size = sizeof(comoments),
                                                   .archive = archive_plain_state,
                                                   .update = update_comoments,
                                                   .merge = merge_comoments,
                                                   .finish = finish_comoments,
                                                   .rounds = true};

#define COMOMENT(name, wanted)                                                                                         \
    AGGREGATE(name, comoment_methods), .signature = "(y DOUBLE, x DOUBLE) -> DOUBLE", .flags = FN_STRICT,              \
                                       .variant = (wanted)

const function regression_functions[] = {
    {COMOMENT("covar_pop", COVAR_POP), .doc = "The covariance of a whole population of pairs.",
     .example = "covar_pop(2 * id, id) FROM range(4)", .result = "2.5"},
    {COMOMENT("covar_samp", COVAR_SAMP), .doc = "The covariance of a sample of pairs.",
     .example = "covar_samp(2 * id, id) FROM range(3)", .result = "2.0"},
    {COMOMENT("corr", CORRELATION), .doc = "Pearson's correlation; NULL if either side never varies.",
     .example = "corr(-id, id) FROM range(3)", .result = "-1.0"},
    {COMOMENT("regr_slope", SLOPE), .doc = "The slope of the least-squares line of y on x.",
     .example = "regr_slope(2 * id + 1, id) FROM range(3)", .result = "2.0"},
    {COMOMENT("regr_intercept", INTERCEPT), .doc = "The value of the least-squares line where x is 0.",
     .example = "regr_intercept(2 * id + 1, id) FROM range(3)", .result = "1.0"},
    {COMOMENT("regr_r2", R_SQUARED), .doc = "The share of y's variance that the least-squares line explains.",
     .example = "regr_r2(2 * id + 1, id) FROM range(3)", .result = "1.0"},
    {COMOMENT("regr_sxx", SXX), .doc = "The sum of squares of x's distances from its mean.",
     .example = "regr_sxx(2 * id, id) FROM range(3)", .result = "2.0"},
    {COMOMENT("regr_sxy", SXY), .doc = "The sum of products of x's and y's distances from their means.",
     .example = "regr_sxy(2 * id, id) FROM range(3)", .result = "4.0"},
    {COMOMENT("regr_syy", SYY), .doc = "The sum of squares of y's distances from its mean.",
     .example = "regr_syy(2 * id, id) FROM range(3)", .result = "8.0"},
    {0},
};
