/* hyperloglog.c: approx_count_distinct, by HyperLogLog++ over xxhash64, which gives Spark's very estimates. */
#include "function/aggregate/aggregate.h"

#include <math.h>

enum { LEAST_PRECISION = 4, MOST_PRECISION = 26, NEAREST_BIASES = 6 };

typedef struct bias_point {
    double estimate, bias;
} bias_point;

typedef struct bias_table {
    double linear_counting_limit;
    const bias_point *points;
    size_t count;
} bias_table;

#include "function/aggregate/hyperloglog_bias.inc"

/* The state is a pointer to 2^precision registers, and the call's variant is the precision. */
static status update_registers(const aggregation *in, void *states, const aggregate_rows *rows) {
    unsigned precision = (unsigned)in->call->variant;
    vector flat;
    TRY(vector_flatten(&in->cx->scratch, &rows->operands[1], &flat));
    const uint64_t *hashes = flat.data;
    for (size_t i = 0; i < rows->count; i++) {
        if (is_skipped(rows, i)) continue;
        uint8_t **registers = (uint8_t **)states + group_of(rows, i);
        if (!*registers) TRY(NEW(in->scope, *registers, (size_t)1 << precision));
        uint8_t *longest = *registers + (hashes[i] >> (64 - precision));
        uint8_t run = (uint8_t)(__builtin_clzll(hashes[i] << precision | (uint64_t)1 << (precision - 1)) + 1);
        if (run > *longest) *longest = run;
    }
    return OK;
}

static void archive_registers(archive *a, const expr *call, void *state) {
    uint8_t **registers = state, has_rows = *registers != NULL;
    size_t count = (size_t)1 << call->variant;
    ARCHIVE(a, has_rows);
    if (has_rows && a->loads_into) *registers = archive_room(a, count, 1);
    if (*registers) archive_bytes(a, *registers, count);
}

static size_t find_estimate(const bias_table *table, double estimate) {
    size_t low = 0, end = table->count;
    while (low < end) {
        size_t middle = (low + end - 1) / 2;
        if (table->points[middle].estimate == estimate) return middle;
        if (table->points[middle].estimate < estimate)
            low = middle + 1;
        else
            end = middle;
    }
    return low;
}

static double bias_near(const bias_table *table, double estimate) {
    const bias_point *points = table->points;
    size_t low = size_max(find_estimate(table, estimate) + 1, NEAREST_BIASES) - NEAREST_BIASES;
    size_t end = size_min(low + NEAREST_BIASES, table->count);
    for (; end < table->count && fabs(estimate - points[end].estimate) < fabs(estimate - points[low].estimate); end++)
        low++;
    double total = 0;
    for (size_t i = low; i < end; i++)
        total += points[i].bias;
    return total / (double)(end - low);
}

static double estimate_count(const uint8_t *registers, size_t precision) {
    static const double small_alphas[] = {0.673, 0.697, 0.709};
    size_t count = (size_t)1 << precision, empty = 0, level = precision - LEAST_PRECISION;
    double size = (double)count, harmonic = 0;
    for (size_t i = 0; i < count; i++) {
        harmonic += 1.0 / (double)((uint64_t)1 << registers[i]);
        empty += registers[i] == 0;
    }
    double alpha = level < COUNT_OF(small_alphas) ? small_alphas[level] : 0.7213 / (1 + 1.079 / size);
    double raw = alpha * size * size / harmonic;
    double linear = empty ? size * log(size / (double)empty) : INFINITY;
    if (empty && raw <= 2.5 * size) return linear;
    if (level >= COUNT_OF(bias_tables)) return raw;
    if (linear <= bias_tables[level].linear_counting_limit) return linear;
    return raw < 5 * size ? raw - bias_near(&bias_tables[level], raw) : raw;
}

static status finish_estimate(const aggregation *in, void *state, datum *out) {
    const uint8_t *registers = *(uint8_t **)state;
    out->integer = registers ? llround(estimate_count(registers, (size_t)in->call->variant)) : 0;
    return OK;
}

static status bind_relative_error(binding *b, double *out) {
    type given = bind_arg(b, 1)->type;
    if ((given.id != TYPE_DOUBLE && given.id != TYPE_DECIMAL) || bind_arg(b, 1)->kind != EXPR_LITERAL)
        return fail(b->cx, ERR__LEGACY_ERROR_TEMP_1104, b->call->at,
                    "The relative error must be a literal, like 0.05.");
    datum value;
    TRY(bind_cast_arg(b, 1, type_of(TYPE_DOUBLE)));
    TRY(bind_constant_arg(b, 1, &value));
    *out = value.is_null ? NAN : value.real;
    return OK;
}

/* The call's arguments become the value, for its NULLs, and its hash. */
static status bind_estimate(binding *b) {
    expr *call = b->call, *hash;
    double relative_error = 0.05;
    if (call->args.count > 1) TRY(bind_relative_error(b, &relative_error));
    double precision = ceil(2 * log(1.106 / relative_error) / log(2));
    if (!(precision >= LEAST_PRECISION && precision <= MOST_PRECISION))
        return fail(b->cx, ERR_FAILED_FUNCTION_CALL, call->at, "The relative error must be from 0.0002 to 0.39.");
    call->variant = (int64_t)precision;
    call->args.count = 1;
    TRY(bind_name_call(b, call->function->name, call->args));
    TRY(expr_call(b->cx, b->scope, "xxhash64", call->at, &hash, bind_arg(b, 0)));
    return PUSH(b->scope, &call->args, hash);
}

static const aggregate_methods estimate_methods = {.state_size = sizeof(uint8_t *),
                                                   .archive = archive_registers,
                                                   .update = update_registers,
                                                   .finish = finish_estimate,
                                                   .ignores_order = true};

const function hyperloglog_functions[] = {
    {AGGREGATE("approx_count_distinct", estimate_methods), .signature = "(expr ANY, relativeSD ANY?) -> BIGINT",
     .flags = FN_STRICT | FN_ANY_FORM, .bind = bind_estimate,
     .doc = "An estimate of the number of distinct values, with a relative standard deviation of 0.05 by default.",
     .example = "approx_count_distinct(id % 1000) FROM range(5000)", .result = "1026"},
    {0},
};
