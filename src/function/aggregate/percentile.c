/* percentile.c: exact percentiles.
 * Method: all values are kept. One of a given rank is found without sorting, and for a moving frame
 *         in a rank tree. */
#include "function/aggregate/measured.h"
#include "function/aggregate/parameters.h"
#include "function/aggregate/rank_tree.h"
#include "function/aggregate/value_list.h"

#include <math.h>

/* Bits of a call's variant. */
enum { DISCRETE = 1, DESCENDING = 2 };

typedef struct population {
    value_list values, weights; /* of DOUBLE and of BIGINT; the second stays empty unless the call is weighted */
    int64_t total_weight;
    const rank_tree *tree; /* if set, it has the values */
} population;

enum { VALUE, FRACTIONS, FREQUENCY };

static bool is_weighted(const expr *call) {
    const expr *frequency = call->args.items[FREQUENCY];
    return frequency->kind != EXPR_LITERAL || frequency->value.integer != 1;
}

static weighted_values values_of(const population *all) {
    return (weighted_values){(const double *)all->values.values, (const int64_t *)all->weights.values,
                             all->values.count};
}

static int64_t total_weight(const expr *call, const population *all) {
    return all->tree || is_weighted(call) ? all->total_weight : (int64_t)all->values.count;
}

static status add_weights(const aggregation *in, population *states, const aggregate_rows *rows) {
    vector given;
    const int64_t *weights;
    TRY(vector_flatten(&in->cx->scratch, &rows->operands[FREQUENCY], &given));
    TRY(vector_as_int64(&in->cx->scratch, &given, &weights));
    for (size_t i = 0; i < rows->count; i++) {
        if (is_skipped(rows, i)) continue;
        int64_t *total = &states[group_of(rows, i)].total_weight;
        if (weights[i] < 0)
            return fail(in->cx, ERR_NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION, in->call->at,
                        "A frequency cannot be negative.");
        if (__builtin_add_overflow(*total, weights[i], total))
            return fail(in->cx, ERR_ARITHMETIC_OVERFLOW, in->call->at, "The frequencies overflow BIGINT.");
    }
    vector widened = {.type = type_of(TYPE_BIGINT), .count = rows->count, .data = (void *)weights};
    return value_lists_append(in, &states->weights, sizeof *states, &widened, rows);
}

static status add_values(const aggregation *in, void *states, const aggregate_rows *rows) {
    const double *values;
    TRY(vector_as_doubles(&in->cx->scratch, &rows->operands[VALUE], &values));
    if (is_weighted(in->call)) TRY(add_weights(in, states, rows));
    vector doubles = {.type = type_of(TYPE_DOUBLE), .count = rows->count, .data = (void *)values};
    return value_lists_append(in, &((population *)states)->values, sizeof(population), &doubles, rows);
}

/* The values at two positions in the call's direction, which are equal or next to each other. */
static status values_at(const aggregation *in, const population *all, double lower, double higher, double found[2]) {
    int64_t last = total_weight(in->call, all) - 1;
    int64_t first_rank = lower >= (double)last ? last : (int64_t)lower;
    bool is_pair = higher > lower && first_rank < last, is_descending = in->call->variant & DESCENDING;
    int64_t rank = is_descending ? last - first_rank - is_pair : first_rank;
    double *least = &found[is_descending], *next = &found[!is_descending];
    if (all->tree) {
        *least = rank_tree_find(all->tree, rank);
        if (is_pair) *next = rank_tree_find(all->tree, rank + 1);
    } else {
        TRY(select_rank(in->cx, values_of(all), rank, least, is_pair ? next : NULL));
    }
    if (!is_pair) *next = *least;
    return OK;
}

static status find_percentile(const aggregation *in, const void *source, double fraction, double *out) {
    int64_t total = total_weight(in->call, source);
    double position = (double)(total - 1) * fraction, found[2];
    if (in->call->variant & DISCRETE) position = fmax(ceil((double)total * fraction) - 1, 0);
    double lower = floor(position), higher = ceil(position);
    TRY(values_at(in, source, lower, higher, found));
    bool is_between = higher > lower && found[0] != found[1];
    *out = is_between ? found[0] + (position - lower) * (found[1] - found[0]) : found[0];
    return OK;
}

static status finish_percentile(const aggregation *in, void *state, datum *out) {
    const population *all = state;
    return finish_fractions(in, total_weight(in->call, all) ? all : NULL, find_percentile, out);
}

typedef struct moving_population {
    rank_tree tree;
    uint32_t *before;  /* for each row, and for the end: how many of the tree's values precede it */
    size_t start, end; /* the values present */
} moving_population;

static status start_moving(const aggregation *in, const aggregate_rows *rows, void **slider) {
    aggregate_rows present = *rows;
    for (size_t i = 0; i < in->call->args.count; i++)
        TRY(aggregate_skip_nulls(&in->cx->scratch, &rows->operands[i], &present));
    population all = {0};
    moving_population *moving;
    TRY(add_values(in, &all, &present));
    TRY(NEW(in->scope, moving, 1));
    TRY(NEW(in->scope, moving->before, rows->count + 1));
    for (size_t row = 0; row < rows->count; row++)
        moving->before[row + 1] = moving->before[row] + !is_skipped(&present, row);
    *slider = moving;
    return rank_tree_init(in->cx, in->scope, values_of(&all), &moving->tree);
}

static status move_frame(const aggregation *in, void *slider, size_t start, size_t end, datum *out) {
    moving_population *moving = slider;
    while (moving->end < moving->before[end])
        rank_tree_change(&moving->tree, moving->end++, 1);
    while (moving->start < moving->before[start])
        rank_tree_change(&moving->tree, moving->start++, -1);
    return finish_percentile(in, &(population){.total_weight = moving->tree.total_weight, .tree = &moving->tree}, out);
}

static status bind_percentile(binding *b) {
    TRY(bind_default_arg(b, 2, TYPE_BIGINT, (datum){.integer = 1}));
    type given = bind_arg(b, 0)->type, result = type_of(TYPE_DOUBLE);
    if (type_is_numeric(given) && !b->call->distinct) TRY(bind_cast_arg(b, 0, result));
    if (given.id == TYPE_TIMESTAMP && b->call->ansi) TRY(bind_cast_arg(b, 0, result));
    if (type_is_datetime(bind_arg(b, 0)->type)) return bind_fail_arg_type(b, 0, "a number or an interval");
    TRY(bind_measured_arg(b));
    if (given.id == TYPE_YEAR_MONTH || given.id == TYPE_DAY_TIME) result = type_of(given.id);
    return bind_fractions(b, 1, given.id == TYPE_TIME ? given : result);
}

/* For the spellings that keep their own name. */
static status bind_as_percentile(binding *b, str name) {
    TRY(bind_percentile(b));
    b->call->name = name;
    return OK;
}

static status bind_median(binding *b) {
    str name = b->call->name;
    TRY(bind_default_arg(b, 1, TYPE_DOUBLE, (datum){.real = 0.5}));
    return bind_as_percentile(b, name);
}

static status bind_ordered_percentile(binding *b) {
    expr *call = b->call;
    TRY(bind_check_within_group(b, true));
    sort_key order = call->order.items[0];
    str name;
    TRY(str_format(b->scope, &name, "%.*s WITHIN GROUP (ORDER BY %.*s%s)", STR_ARGS(call->name),
                   STR_ARGS(order.key->name), order.descending ? " DESC" : ""));
    expr *fractions = bind_arg(b, 0);
    TRY(PUSH(b->scope, &call->args, fractions));
    call->args.items[0] = order.key;
    call->order.count = 0;
    call->variant |= order.descending ? DESCENDING : 0;
    return bind_as_percentile(b, name);
}

/* Each value is archived with its weight, whether or not the call is weighted. */
static void archive_population(archive *a, const expr *call, void *state) {
    population *all = state;
    archive_list(a, &all->values.values, &all->values.count, &all->values.capacity, sizeof(double));
    size_t count = all->values.count;
    if (a->loads_into && is_weighted(call) && count > 0)
        all->weights =
            (value_list){.values = archive_room(a, count, sizeof(int64_t)), .count = count, .capacity = count};
    int64_t *weights = (int64_t *)all->weights.values, one = 1, total = total_weight(call, all);
    for (size_t i = 0; i < count && a->outcome == OK; i++) {
        archive_bytes(a, all->values.values + i * sizeof(double), sizeof(double));
        archive_bytes(a, weights ? &weights[i] : &one, sizeof one);
    }
    ARCHIVE(a, total);
    if (a->loads_into) all->total_weight = total;
}

static bool is_not_plain_percentile(const expr *call) {
    return call->function->bind != bind_percentile;
}

#define PERCENTILE_METHODS                                                                                             \
    .state_size = sizeof(population), .archive = archive_population, .update = add_values,                             \
    .finish = finish_percentile, .needs_whole_partition = is_not_plain_percentile

static const aggregate_methods percentile_methods = {PERCENTILE_METHODS, .start_sliding = start_moving,
                                                     .slide = move_frame};
static const aggregate_methods ordered_methods = {PERCENTILE_METHODS, .takes_within_group = true};

const function percentile_functions[] = {
    {AGGREGATE("percentile", percentile_methods),
     .signature = "(col ANY, percentage ANY, frequency INTEGRAL?) -> a DOUBLE or an interval, or an array",
     .flags = FN_STRICT | FN_ANY_FORM, .bind = bind_percentile,
     .doc = "The exact percentile, interpolated, at a fraction or at each of an array of them.",
     .example = "percentile(id, array(0.25, 0.5)) FROM range(3)", .result = "[0.5, 1.0]"},
    {AGGREGATE("median", percentile_methods), .signature = "(col ANY) -> a DOUBLE or an interval",
     .flags = FN_STRICT | FN_ANY_FORM, .bind = bind_median, .doc = "The exact median.",
     .example = "median(id) FROM range(4)", .result = "1.5"},
    {AGGREGATE("percentile_cont", ordered_methods), .signature = "(percentage ANY) -> a DOUBLE or an interval",
     .flags = FN_STRICT | FN_ANY_FORM, .bind = bind_ordered_percentile,
     .doc = "The exact percentile of the WITHIN GROUP key, interpolated.",
     .example = "percentile_cont(0.25) WITHIN GROUP (ORDER BY id) FROM range(3)", .result = "0.5"},
    {AGGREGATE("percentile_disc", ordered_methods), .signature = "(percentage ANY) -> a DOUBLE or an interval",
     .flags = FN_STRICT | FN_ANY_FORM, .variant = DISCRETE, .bind = bind_ordered_percentile,
     .doc = "The first value of the WITHIN GROUP key at which that fraction of the rows is reached.",
     .example = "percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM range(4)", .result = "1.0"},
    {0},
};
