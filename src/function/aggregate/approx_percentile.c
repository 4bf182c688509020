/* approx_percentile.c: Greenwald and Khanna's quantile summary.
 * Buffer sizes and thresholds are Spark's, so the answers are those that it gives over one partition. */
#include "column/word_sort.h"
#include "function/aggregate/measured.h"
#include "function/aggregate/parameters.h"

#include <math.h>

enum { PENDING_VALUES = 50000, COMPRESSED_FROM = 10000, DEFAULT_ACCURACY = 10000 };

/* Its least rank is the sum of the gaps up to it, and its true rank at most `slack` more. */
typedef struct sample {
    double value;
    int64_t gap, slack;
} sample;

typedef struct summary {
    sample *samples;
    size_t count;
    int64_t rows;
} summary;

typedef struct sketch {
    summary settled;
    size_t capacity; /* of its samples */
    LIST(double) pending;
} sketch;

/* The call's variant is the accuracy. */
static double relative_error(const aggregation *in) {
    return 1.0 / (double)in->call->variant;
}

/* The summary with the pending values in it, in scratch memory. */
static status insert_pending(const aggregation *in, const sketch *state, summary *out) {
    const summary *old = &state->settled;
    size_t pending_count = state->pending.count, taken = 0;
    *out = (summary){.rows = old->rows};
    TRY(ALLOCATE(&in->cx->scratch, out->samples, old->count + pending_count));
    sort_item *order;
    TRY(ALLOCATE(&in->cx->scratch, order, pending_count));
    for (uint32_t i = 0; i < pending_count; i++)
        order[i] = (sort_item){word_of_code(double_order_code(state->pending.items[i])), i};
    TRY(sort_many_by_word(in->cx, order, pending_count));
    for (size_t i = 0; i < pending_count; i++) {
        double value = state->pending.items[order[i].ref];
        while (taken < old->count && old->samples[taken].value <= value)
            out->samples[out->count++] = old->samples[taken++];
        out->rows++;
        bool is_extreme = out->count == 0 || (taken == old->count && i + 1 == pending_count);
        int64_t slack = is_extreme ? 0 : (int64_t)(2 * relative_error(in) * (double)out->rows);
        out->samples[out->count++] = (sample){value, 1, slack};
    }
    while (taken < old->count)
        out->samples[out->count++] = old->samples[taken++];
    return OK;
}

/* From the greatest down, a sample absorbs its neighbours while the error allows. The least always stays. */
static void compress(const aggregation *in, summary *all) {
    if (all->count < 3) return;
    double allowed = 2 * relative_error(in) * (double)all->rows;
    sample *end = all->samples + all->count, *head = end - 1;
    for (const sample *next = head - 1; next > all->samples; next--) {
        if ((double)(next->gap + head->gap + head->slack) < allowed)
            head->gap += next->gap;
        else
            *--head = *next;
    }
    *--head = all->samples[0];
    all->samples = head;
    all->count = (size_t)(end - head);
}

static status settle_pending(const aggregation *in, sketch *state) {
    summary all;
    TRY(insert_pending(in, state, &all));
    if (all.count >= COMPRESSED_FROM) compress(in, &all);
    if (all.count > state->capacity) {
        state->capacity = 2 * all.count;
        TRY(ALLOCATE(in->scope, state->settled.samples, state->capacity));
    }
    all.samples = memcpy(state->settled.samples, all.samples, all.count * sizeof(sample));
    state->settled = all;
    state->pending.count = 0;
    return OK;
}

static status add_values(const aggregation *in, void *states, const aggregate_rows *rows) {
    const double *values;
    TRY(vector_as_doubles(&in->cx->scratch, rows->operands, &values));
    for (size_t row = 0; row < rows->count; row++) {
        if (is_skipped(rows, row)) continue;
        sketch *state = (sketch *)states + group_of(rows, row);
        TRY(PUSH(in->scope, &state->pending, values[row]));
        if (state->pending.count == PENDING_VALUES) TRY(settle_pending(in, state));
    }
    return OK;
}

static status find_quantile(const aggregation *in, const void *source, double fraction, double *out) {
    const summary *all = source;
    const sample *at = all->samples, *last = at + all->count - 1;
    if (fraction <= relative_error(in) || fraction >= 1 - relative_error(in)) {
        *out = fraction <= relative_error(in) ? at->value : last->value;
        return OK;
    }
    int64_t widest = 0, rank = (int64_t)ceil(fraction * (double)all->rows);
    for (size_t i = 0; i < all->count; i++)
        widest = int64_max(widest, at[i].gap + at[i].slack);
    for (int64_t least_rank = at->gap; at < last; least_rank += (++at)->gap)
        if (least_rank + at->slack - widest / 2 <= rank && rank <= least_rank + widest / 2) break;
    *out = at->value;
    return OK;
}

static status finish_sketch(const aggregation *in, void *state, datum *out) {
    summary all;
    TRY(insert_pending(in, state, &all));
    compress(in, &all);
    return finish_fractions(in, all.count ? &all : NULL, find_quantile, out);
}

static void archive_sketch(archive *a, const expr *call, void *state) {
    (void)call;
    sketch *all = state;
    archive_list(a, &all->settled.samples, &all->settled.count, &all->capacity, sizeof(sample));
    archive_bytes(a, all->settled.samples, all->settled.count * sizeof(sample));
    ARCHIVE(a, all->settled.rows);
    ARCHIVE_PLAIN_LIST(a, all->pending);
}

static status bind_sketch(binding *b) {
    TRY(bind_default_int(b, 2, DEFAULT_ACCURACY));
    TRY(bind_measured_arg(b));
    TRY(bind_integer_arg(b, 2, 1, INT32_MAX, &b->call->variant));
    return bind_fractions(b, 1, bind_arg(b, 0)->type);
}

static const aggregate_methods sketch_methods = {
    .state_size = sizeof(sketch), .archive = archive_sketch, .update = add_values, .finish = finish_sketch};

#define APPROXIMATE(name)                                                                                              \
    AGGREGATE(name, sketch_methods),                                                                                   \
        .signature = "(col ANY, percentage ANY, accuracy INTEGRAL?) -> a value, or an array",                          \
        .flags = FN_STRICT | FN_ANY_FORM, .bind = bind_sketch

const function approx_percentile_functions[] = {
    {APPROXIMATE("approx_percentile"),
     .doc = "A value whose rank is within 1 / accuracy of the fraction, or one for each of an array of fractions.",
     .example = "approx_percentile(id, array(0.5, 0.9)) FROM range(10)", .result = "[4, 8]"},
    {APPROXIMATE("percentile_approx"), .doc = "The same as approx_percentile.",
     .example = "percentile_approx(id, 0.5, 100) FROM range(10)", .result = "4"},
    {0},
};
