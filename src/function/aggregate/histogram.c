/* histogram.c: Ben-Haim and Tom-Tov's streaming histogram. Each value starts a bin, and the closest two bins merge. */
#include "function/aggregate/measured.h"
#include "function/aggregate/parameters.h"

typedef struct bin {
    double centre, height;
} bin;

typedef struct histogram {
    LIST(bin) bins;
    uint64_t random; /* breaks ties between gaps */
} histogram;

/* java.util.Random, with the seed that Spark uses. */
static const uint64_t RANDOM_MULTIPLIER = 0x5DEECE66D, RANDOM_SEED = 31183;

static uint64_t random_bits(histogram *h, unsigned count) {
    h->random = (h->random * RANDOM_MULTIPLIER + 11) & (((uint64_t)1 << 48) - 1);
    return h->random >> (48 - count);
}

static double random_fraction(histogram *h) {
    uint64_t high = random_bits(h, 26);
    return (double)(high << 27 | random_bits(h, 27)) * 0x1p-53;
}

static void merge_closest_bins(histogram *h) {
    bin *bins = h->bins.items;
    double narrowest = bins[1].centre - bins[0].centre, ties = 1;
    size_t at = 0;
    for (size_t i = 1; i + 1 < h->bins.count; i++) {
        double gap = bins[i + 1].centre - bins[i].centre;
        if (gap < narrowest) {
            narrowest = gap;
            ties = 1;
            at = i;
        } else if (gap == narrowest) {
            ties++;
            if (random_fraction(h) <= 1 / ties) at = i;
        }
    }
    bin left = bins[at], right = bins[at + 1];
    double height = left.height + right.height;
    bins[at] = (bin){left.centre * (left.height / height) + right.centre / height * right.height, height};
    h->bins.count--;
    memmove(&bins[at + 1], &bins[at + 2], (h->bins.count - at - 1) * sizeof *bins);
}

/* The call's variant is the number of bins. */
static status add_value(const aggregation *in, void *state, const aggregate_row *row) {
    histogram *h = state;
    double value = datum_as_double(in->call->args.items[0]->type, row->operands);
    if (h->bins.count == 0) h->random = RANDOM_SEED ^ RANDOM_MULTIPLIER;
    size_t at = 0;
    for (size_t end = h->bins.count; at < end;) {
        size_t middle = (at + end) / 2;
        if (h->bins.items[middle].centre < value)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == h->bins.count || h->bins.items[at].centre != value) {
        TRY(PUSH(in->scope, &h->bins, (bin){0}));
        memmove(&h->bins.items[at + 1], &h->bins.items[at], (h->bins.count - at - 1) * sizeof(bin));
        h->bins.items[at] = (bin){.centre = value};
    }
    h->bins.items[at].height++;
    if (h->bins.count > (size_t)in->call->variant) merge_closest_bins(h);
    return OK;
}

static status finish_histogram(const aggregation *in, void *state, datum *out) {
    const histogram *h = state;
    *out = (datum){.count = h->bins.count, .is_null = h->bins.count == 0};
    TRY(ALLOCATE(&in->cx->scratch, out->items, out->count));
    for (size_t i = 0; i < out->count; i++) {
        datum *pair;
        TRY(NEW(&in->cx->scratch, pair, 2));
        TRY(datum_from_double(in, in->call->args.items[0]->type, h->bins.items[i].centre, &pair[0]));
        pair[1].real = h->bins.items[i].height;
        out->items[i] = (datum){.items = pair, .count = 2};
    }
    return OK;
}

static status bind_histogram(binding *b) {
    field_list fields = {0};
    TRY(bind_measured_arg(b));
    TRY(bind_integer_arg(b, 1, 2, INT32_MAX, &b->call->variant));
    b->call->args.count = 1;
    TRY(PUSH(b->scope, &fields, (field){STR("x"), bind_arg(b, 0)->type}));
    TRY(PUSH(b->scope, &fields, (field){STR("y"), type_of(TYPE_DOUBLE)}));
    return type_array(b->scope, type_struct(fields), &b->call->type);
}

static void archive_histogram(archive *a, const expr *call, void *state) {
    (void)call;
    histogram *all = state;
    ARCHIVE_PLAIN_LIST(a, all->bins);
    ARCHIVE(a, all->random);
}

static const aggregate_methods histogram_methods = {
    .state_size = sizeof(histogram), .archive = archive_histogram, .add = add_value, .finish = finish_histogram};

const function histogram_functions[] = {
    {AGGREGATE("histogram_numeric", histogram_methods), .signature = "(expr ANY, nb INT) -> an array of structs",
     .flags = FN_STRICT, .bind = bind_histogram,
     .doc = "An approximate histogram with at most nb bins, each as its centre x and its height y.",
     .example = "histogram_numeric(x, 2) FROM VALUES (1), (3), (10) AS t(x)", .result = "[{2, 2.0}, {10, 1.0}]"},
    {0},
};
