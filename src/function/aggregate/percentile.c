/* percentile.c: exact percentiles.
 * Method: all values are kept. One of a given rank is found without sorting, by narrowing to one radix bucket at
 *         a time. A moving frame keeps its values in a rank tree instead. */
#include "function/aggregate/measured.h"
#include "function/aggregate/parameters.h"
#include "function/aggregate/rank_tree.h"

#include <math.h>

/* Bits of a call's variant. */
enum { DISCRETE = 1, DESCENDING = 2 };

enum { MOST_DIGIT_BITS = 11 };

typedef struct population {
    LIST(weighted_value) values;
    int64_t total_weight;
    const rank_tree *tree; /* if set, it has the values */
} population;

/* The operands are the value, the fractions and the frequency. */
static status add_values(const aggregation *in, void *states, const aggregate_rows *rows) {
    const vector *values = &rows->operands[0], *weights = &rows->operands[2];
    const double *doubles = values->type.id == TYPE_DOUBLE && values->form == FORM_FLAT ? values->data : NULL;
    int64_t weight = vector_scalar(weights, 0).integer;
    for (size_t i = 0; i < rows->count; i++) {
        if (is_skipped(rows, i)) continue;
        population *all = (population *)states + group_of(rows, i);
        if (weights->form != FORM_CONSTANT) weight = vector_scalar(weights, i).integer;
        if (weight < 0)
            return fail(in->cx, ERR_NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION, in->call->at,
                        "A frequency cannot be negative.");
        if (__builtin_add_overflow(all->total_weight, weight, &all->total_weight))
            return fail(in->cx, ERR_ARITHMETIC_OVERFLOW, in->call->at, "The frequencies overflow BIGINT.");
        weighted_value item = {doubles ? doubles[i] : 0, weight};
        if (!doubles) {
            datum value = vector_scalar(values, i);
            item.value = datum_as_double(values->type, &value);
        }
        TRY(PUSH(in->scope, &all->values, item));
    }
    return OK;
}

static inline uint64_t word_of(weighted_value item) {
    return (uint64_t)(double_order_code(item.value) ^ INT64_MIN);
}

/* Leaves only the bucket that holds the rank, and makes the rank count from there. */
static status narrow(arena *scratch, const weighted_value **items, size_t *count, int64_t *rank) {
    const weighted_value *all = *items;
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < *count; i++) {
        uint64_t word = word_of(all[i]);
        least = word < least ? word : least;
        greatest = word > greatest ? word : greatest;
    }
    if (least == greatest) {
        *count = 1;
        return OK;
    }
    unsigned span_bits = bit_width(greatest - least);
    unsigned bits = (unsigned)size_min(size_min(bit_width(*count), MOST_DIGIT_BITS), span_bits),
             shift = span_bits - bits;
    struct {
        int64_t weight;
        size_t count;
    } * buckets;
    TRY(NEW(scratch, buckets, (size_t)1 << bits));
    for (size_t i = 0; i < *count; i++) {
        size_t bucket = (word_of(all[i]) - least) >> shift;
        buckets[bucket].weight += all[i].weight;
        buckets[bucket].count++;
    }
    size_t wanted = 0;
    for (; *rank >= buckets[wanted].weight; wanted++)
        *rank -= buckets[wanted].weight;
    weighted_value *kept;
    TRY(ALLOCATE(scratch, kept, buckets[wanted].count));
    for (size_t i = 0, found = 0; found < buckets[wanted].count; i++) {
        kept[found] = all[i];
        found += (word_of(all[i]) - least) >> shift == wanted;
    }
    *items = kept;
    *count = buckets[wanted].count;
    return OK;
}

/* Ranks count from 0, in the call's direction. */
static status value_at_rank(const aggregation *in, const population *all, double position, double *out) {
    int64_t last = all->total_weight - 1, rank = position >= (double)last ? last : (int64_t)position;
    if (in->call->variant & DESCENDING) rank = last - rank;
    if (all->tree) {
        *out = rank_tree_find(all->tree, rank);
        return OK;
    }
    arena_mark mark = arena_save(&in->cx->scratch);
    const weighted_value *items = all->values.items;
    for (size_t count = all->values.count; count > 1;)
        TRY(narrow(&in->cx->scratch, &items, &count, &rank));
    *out = items->value;
    arena_rewind(&in->cx->scratch, mark);
    return check_interrupt(in->cx);
}

static status find_percentile(const aggregation *in, const void *source, double fraction, double *out) {
    const population *all = source;
    if (in->call->variant & DISCRETE)
        return value_at_rank(in, all, fmax(ceil((double)all->total_weight * fraction) - 1, 0), out);
    double position = (double)(all->total_weight - 1) * fraction, lower = floor(position), higher = ceil(position),
           next;
    TRY(value_at_rank(in, all, lower, out));
    if (lower == higher) return OK;
    TRY(value_at_rank(in, all, higher, &next));
    if (next != *out) *out = (higher - position) * *out + (position - lower) * next;
    return OK;
}

static status finish_percentile(const aggregation *in, void *state, datum *out) {
    const population *all = state;
    return finish_fractions(in, all->total_weight ? all : NULL, find_percentile, out);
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
    return rank_tree_init(in->cx, in->scope, all.values.items, all.values.count, &moving->tree);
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

static void archive_population(archive *a, const expr *call, void *state) {
    (void)call;
    population *all = state;
    ARCHIVE_PLAIN_LIST(a, all->values);
    ARCHIVE(a, all->total_weight);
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
