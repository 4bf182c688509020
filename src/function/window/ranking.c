/* ranking.c: window functions that depend only on where a row stands in its partition. */
#include "function/aggregate/parameters.h"
#include "function/window/window.h"

static size_t partition_size(const window_rows *in, const size_t *bound) {
    return in->around.rows_before + bound[1] - bound[0] + in->around.rows_after;
}

static void rank_rows(const window_rows *in, vector *out) {
    int32_t *ranks = out->data;
    int64_t how = in->call->variant;
    size_t earlier = in->around.rows_before;
    for (const size_t *bound = in->partitions.items; bound[0] < in->count; bound++) {
        int32_t rank =
            (int32_t)(how == RANK_DENSELY ? in->around.groups_before : earlier - in->around.peers_before + 1);
        for (size_t row = bound[0]; row < bound[1]; row++) {
            if (how == NUMBER_ROWS || in->starts_peers[row])
                rank = how == RANK_DENSELY ? rank + 1 : (int32_t)(earlier + row - bound[0] + 1);
            ranks[row] = rank;
        }
    }
}

static void rank_as_fraction(const window_rows *in, vector *out) {
    double *fractions = out->data;
    size_t earlier = in->around.rows_before;
    for (const size_t *bound = in->partitions.items; bound[0] < in->count; bound++) {
        size_t others = size_max(partition_size(in, bound) - 1, 1), before = earlier - in->around.peers_before;
        for (size_t row = bound[0]; row < bound[1]; row++) {
            if (in->starts_peers[row]) before = earlier + row - bound[0];
            fractions[row] = (double)before / (double)others;
        }
    }
}

static void cumulative_distribution(const window_rows *in, vector *out) {
    double *fractions = out->data;
    size_t earlier = in->around.rows_before;
    for (const size_t *bound = in->partitions.items; bound[0] < in->count; bound++) {
        size_t size = partition_size(in, bound), through = size - in->around.rows_after + in->around.peers_after;
        for (size_t row = bound[1]; row-- > bound[0];) {
            fractions[row] = (double)through / (double)size;
            if (in->starts_peers[row]) through = earlier + row - bound[0];
        }
    }
}

/* The first buckets take one more row each when the rows do not divide evenly. */
static void deal_into_buckets(const window_rows *in, vector *out) {
    int32_t *buckets = out->data;
    size_t bucket_count = (size_t)in->call->variant;
    for (const size_t *bound = in->partitions.items; bound[0] < in->count; bound++) {
        size_t size = partition_size(in, bound), bucket = 0, dealt = 0;
        for (size_t row = bound[0], place = in->around.rows_before; row < bound[1]; row++, place++) {
            while (dealt <= place)
                dealt += size / bucket_count + (bucket++ < size % bucket_count);
            buckets[row] = (int32_t)bucket;
        }
    }
}

static status bind_rank(binding *b) {
    b->call->args.count = 0;
    return bind_name_in_capitals(b);
}

static status bind_ntile(binding *b) {
    TRY(bind_default_int(b, 0, 1));
    if (bind_arg(b, 0)->type.id != TYPE_INT) return bind_fail_arg_type(b, 0, "INT");
    TRY(bind_integer_arg(b, 0, 1, INT32_MAX, &b->call->variant));
    b->call->args.count = 0;
    return OK;
}

static const window_methods rank_methods = {.compute = rank_rows, .frame = NEEDS_ROWS_SO_FAR, .counts_rows = true};
static const window_methods percent_rank_methods = {.compute = rank_as_fraction, .frame = NEEDS_ROWS_SO_FAR};
static const window_methods cume_dist_methods = {.compute = cumulative_distribution, .frame = NEEDS_RANGE_SO_FAR};
static const window_methods ntile_methods = {.compute = deal_into_buckets, .frame = NEEDS_ROWS_SO_FAR};

const function ranking_functions[] = {
    {WINDOW_FUNCTION("row_number", rank_methods), .signature = "() -> INT", .variant = NUMBER_ROWS,
     .doc = "The row's number in its partition, from 1. Tied rows are numbered in input order.",
     .example = "row_number() OVER (ORDER BY id DESC) FROM range(3) ORDER BY id LIMIT 1", .result = "3"},
    {WINDOW_FUNCTION("rank", rank_methods), .signature = "(ignored ANY?...) -> INT", .variant = RANK_WITH_GAPS,
     .bind = bind_rank, .doc = "One more than the number of rows that sort before this one.",
     .example = "rank() OVER (ORDER BY id > 1) FROM range(4) ORDER BY id DESC LIMIT 1", .result = "3"},
    {WINDOW_FUNCTION("dense_rank", rank_methods), .signature = "(ignored ANY?...) -> INT", .variant = RANK_DENSELY,
     .bind = bind_rank, .doc = "The rank, without gaps after ties.",
     .example = "dense_rank() OVER (ORDER BY id > 1) FROM range(4) ORDER BY id DESC LIMIT 1", .result = "2"},
    {WINDOW_FUNCTION("percent_rank", percent_rank_methods), .signature = "(ignored ANY?...) -> DOUBLE",
     .bind = bind_rank, .doc = "The fraction of the other rows that sort before this one.",
     .example = "percent_rank() OVER (ORDER BY id) FROM range(5) ORDER BY id LIMIT 1 OFFSET 1", .result = "0.25"},
    {WINDOW_FUNCTION("cume_dist", cume_dist_methods), .signature = "() -> DOUBLE",
     .doc = "The fraction of rows that do not sort after this one.",
     .example = "cume_dist() OVER (ORDER BY id) FROM range(5) ORDER BY id LIMIT 1", .result = "0.2"},
    {WINDOW_FUNCTION("ntile", ntile_methods), .signature = "(buckets ANY?) -> INT", .bind = bind_ntile,
     .doc = "Which of so many nearly equal buckets the row falls in, from 1.",
     .example = "ntile(2) OVER (ORDER BY id) FROM range(5) ORDER BY id DESC LIMIT 1", .result = "2"},
    {0},
};
