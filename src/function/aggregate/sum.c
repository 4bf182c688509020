/* sum.c: sums and averages.
 * Method: integers, decimals and intervals add up in 128 bits, and only the total is checked against its type. */
#include "function/aggregate/aggregate.h"
#include "function/aggregate/reduce_kernels.h"
#include "value/decimal.h"

enum { SUM_EXTRA_DIGITS = 10, AVERAGE_EXTRA_DIGITS = 4 };

typedef struct total {
    union {
        int128 exact;
        double real;
    };
    int64_t count;
    int64_t carries; /* multiples of 2^128 that `exact` has lost */
} total;

static type operand_type(const aggregation *in) {
    return in->call->args.items[0]->type;
}

static inline void add_wide(total *sum, int128 value) {
    if (__builtin_add_overflow(sum->exact, value, &sum->exact)) sum->carries += value < 0 ? -1 : 1;
}

static void add_doubles(const reduce_kernels *kernels, total *restrict totals, const aggregate_rows *rows) {
    const double *values = rows->operands[0].data;
    if (!rows->groups) {
        if (rows->may_regroup)
            totals->real += kernels->sum_distances((distances){values}, rows->skipped, rows->count);
        else
            totals->real = kernels->sum_doubles(totals->real, values, rows->skipped, rows->count);
        totals->count += (int64_t)kernels->count_kept(rows->skipped, rows->count);
        return;
    }
    for (size_t i = 0; i < rows->count; i++) {
        if (is_skipped(rows, i)) continue;
        totals[rows->groups[i]].real += values[i];
        totals[rows->groups[i]].count++;
    }
}

static void add_integers(const reduce_kernels *kernels, total *restrict totals, const int64_t *values,
                         const aggregate_rows *rows) {
    if (!rows->groups) {
        totals->exact += kernels->sum_integers(values, rows->skipped, rows->count);
        totals->count += (int64_t)kernels->count_kept(rows->skipped, rows->count);
        return;
    }
    for (size_t i = 0; i < rows->count; i++) {
        int64_t counts = !is_skipped(rows, i);
        totals[rows->groups[i]].exact += values[i] & -counts;
        totals[rows->groups[i]].count += counts;
    }
}

static void add_long_decimals(total *totals, const aggregate_rows *rows) {
    const int128 *values = rows->operands[0].data;
    for (size_t i = 0; i < rows->count; i++) {
        if (is_skipped(rows, i)) continue;
        total *sum = &totals[group_of(rows, i)];
        add_wide(sum, values[i]);
        sum->count++;
    }
}

static status update_totals(const aggregation *in, void *states, const aggregate_rows *rows) {
    const reduce_kernels *kernels = KERNELS(in->cx, reduce_kernels);
    storage layout = type_storage(operand_type(in));
    if (layout == STORE_DOUBLE) {
        add_doubles(kernels, states, rows);
    } else if (layout == STORE_INT128) {
        add_long_decimals(states, rows);
    } else {
        const int64_t *values;
        TRY(vector_as_int64(&in->cx->scratch, rows->operands, &values));
        add_integers(kernels, states, values, rows);
    }
    return OK;
}

static void merge_totals(const aggregation *in, void *into, const void *from) {
    total *sum = into;
    const total *other = from;
    if (operand_type(in).id == TYPE_DOUBLE)
        sum->real += other->real;
    else
        add_wide(sum, other->exact);
    sum->count += other->count;
    sum->carries += other->carries;
}

static bool is_try(const expr *call) {
    return call->function->flags & FN_TRY;
}

/* Intervals overflow with ANSI mode off too. */
static status overflow(const aggregation *in, status code, datum *out) {
    const expr *call = in->call;
    *out = NULL_DATUM;
    if (is_try(call) || (!call->ansi && call->type.id == TYPE_DECIMAL)) return OK;
    return fail(in->cx, code, call->at, "%.*s overflows %s. try_sum and try_avg give NULL instead.",
                STR_ARGS(call->name), type_name(in->cx, call->type));
}

static bool fits_integer(type t, int128 value) {
    return t.id == TYPE_YEAR_MONTH ? value == (int32_t)value : value == (int64_t)value;
}

static status finish_sum(const aggregation *in, void *state, datum *out) {
    const total *sum = state;
    type result = in->call->type;
    if (sum->count == 0) {
        *out = NULL_DATUM;
    } else if (result.id == TYPE_DOUBLE) {
        out->real = sum->real;
    } else if (result.id == TYPE_DECIMAL) {
        out->decimal = sum->exact;
        if (sum->carries || !decimal_fits(sum->exact, result.precision))
            return overflow(in, ERR_ARITHMETIC_OVERFLOW, out);
    } else {
        out->integer = (int64_t)sum->exact;
        if (fits_integer(result, sum->exact)) return OK;
        if (result.id != TYPE_BIGINT) return overflow(in, ERR_INTERVAL_ARITHMETIC_OVERFLOW__WITH_SUGGESTION, out);
        if (in->call->ansi || is_try(in->call)) return overflow(in, ERR_ARITHMETIC_OVERFLOW, out);
    }
    return OK;
}

static bool exact_mean(const total *sum, int scale, type to, int128 *out) {
    return decimal_divide((decimal_number){sum->exact, scale}, (decimal_number){sum->count, 0}, to, out);
}

static status finish_average(const aggregation *in, void *state, datum *out) {
    const total *sum = state;
    type given = operand_type(in), result = in->call->type;
    if (sum->count == 0) {
        *out = NULL_DATUM;
    } else if (result.id == TYPE_DOUBLE) {
        out->real = (given.id == TYPE_DOUBLE ? sum->real : (double)sum->exact) / (double)sum->count;
    } else if (result.id == TYPE_DECIMAL) {
        if (sum->carries || !decimal_fits(sum->exact, MAX_DECIMAL_DIGITS))
            return overflow(in, ERR_ARITHMETIC_OVERFLOW, out);
        if (!exact_mean(sum, given.scale, result, &out->decimal))
            return overflow(in, ERR_NUMERIC_VALUE_OUT_OF_RANGE__WITH_SUGGESTION, out);
    } else {
        int128 mean;
        if (!fits_integer(result, sum->exact) || !exact_mean(sum, 0, type_decimal(MAX_DECIMAL_DIGITS, 0), &mean))
            return overflow(in, ERR_INTERVAL_ARITHMETIC_OVERFLOW__WITH_SUGGESTION, out);
        out->integer = (int64_t)mean;
    }
    return OK;
}

static type bounded_decimal(int precision, int scale) {
    return type_decimal((int)int64_min(precision, MAX_DECIMAL_DIGITS), (int)int64_min(scale, MAX_DECIMAL_DIGITS));
}

static bool is_exact_operand(type t) {
    return type_is_integral(t) || t.id == TYPE_DECIMAL || t.id == TYPE_YEAR_MONTH || t.id == TYPE_DAY_TIME;
}

static status bind_as_double(binding *b) {
    type given = bind_arg(b, 0)->type;
    if (!type_is_numeric(given) && given.id != TYPE_STRING && given.id != TYPE_VOID && given.id != TYPE_TIMESTAMP)
        return bind_fail_arg_type(b, 0, "a number or an interval");
    b->call->type = type_of(TYPE_DOUBLE);
    return bind_cast_arg(b, 0, b->call->type);
}

static status bind_sum(binding *b) {
    type given = bind_arg(b, 0)->type;
    if (!is_exact_operand(given)) return bind_as_double(b);
    b->call->type = type_is_integral(given) ? type_of(TYPE_BIGINT) : given;
    if (given.id == TYPE_DECIMAL) b->call->type = bounded_decimal(given.precision + SUM_EXTRA_DIGITS, given.scale);
    return OK;
}

static status bind_average(binding *b) {
    type given = bind_arg(b, 0)->type;
    /* Spark averages integers as doubles, which only rounds for BIGINT. DISTINCT must see the values unrounded. */
    if (!is_exact_operand(given) || (given.id == TYPE_BIGINT && !b->call->distinct)) return bind_as_double(b);
    b->call->type = type_of(type_is_integral(given) ? TYPE_DOUBLE : given.id);
    if (given.id == TYPE_DECIMAL)
        b->call->type = bounded_decimal(given.precision + AVERAGE_EXTRA_DIGITS, given.scale + AVERAGE_EXTRA_DIGITS);
    return OK;
}

/* The other argument stays, to skip the rows where it is NULL. */
static status bind_average_of_second(binding *b) {
    expr *first = bind_arg(b, 0);
    b->call->args.items[0] = bind_arg(b, 1);
    b->call->args.items[1] = first;
    return bind_average(b);
}

static const aggregate_methods sum_methods = {.state_size = sizeof(total),
                                              .archive = archive_plain_state,
                                              .update = update_totals,
                                              .merge = merge_totals,
                                              .finish = finish_sum,
                                              .rounds = true,
                                              .ignores_order = true};
static const aggregate_methods average_methods = {.state_size = sizeof(total),
                                                  .archive = archive_plain_state,
                                                  .update = update_totals,
                                                  .merge = merge_totals,
                                                  .finish = finish_average,
                                                  .rounds = true,
                                                  .ignores_order = true};

#define SUM(name)                                                                                                      \
    AGGREGATE(name, sum_methods), .signature = "(expr ANY) -> a wider number, or the interval", .bind = bind_sum
#define AVERAGE(name)                                                                                                  \
    AGGREGATE(name, average_methods), .signature = "(expr ANY) -> a DOUBLE, DECIMAL or interval", .bind = bind_average

const function sum_functions[] = {
    {SUM("sum"), .flags = FN_STRICT, .doc = "The total of numbers or intervals.", .example = "sum(id) FROM range(5)",
     .result = "10"},
    {SUM("try_sum"), .flags = FN_STRICT | FN_TRY, .doc = "The total, or NULL if it overflows.",
     .example = "try_sum(9223372036854775807) FROM range(2)", .result = "NULL"},
    {AVERAGE("avg"), .flags = FN_STRICT, .doc = "The mean of numbers or intervals.", .example = "avg(id) FROM range(4)",
     .result = "1.5"},
    {AVERAGE("mean"), .flags = FN_STRICT, .doc = "The same as avg.", .example = "mean(id) FROM range(4)",
     .result = "1.5"},
    {AVERAGE("try_avg"), .flags = FN_STRICT | FN_TRY, .doc = "The mean, or NULL if the total overflows.",
     .example = "try_avg(id) FROM range(4)", .result = "1.5"},
    {AGGREGATE("regr_avgx", average_methods), .signature = "(y NUMERIC, x NUMERIC) -> a DOUBLE or DECIMAL",
     .flags = FN_STRICT, .bind = bind_average_of_second, .doc = "The mean of x where neither value is NULL.",
     .example = "regr_avgx(nullif(id, 0), id) FROM range(3)", .result = "1.5"},
    {AGGREGATE("regr_avgy", average_methods), .signature = "(y NUMERIC, x NUMERIC) -> a DOUBLE or DECIMAL",
     .flags = FN_STRICT, .bind = bind_average, .doc = "The mean of y where neither value is NULL.",
     .example = "regr_avgy(id, nullif(id, 0)) FROM range(3)", .result = "1.5"},
    {0},
};
