/* count.c: aggregates that count rows, or fold their bits together. */
#include "function/aggregate/aggregate.h"
#include "function/aggregate/reduce_kernels.h"

static status count_rows(const aggregation *in, void *states, const aggregate_rows *rows) {
    int64_t *restrict counts = states;
    if (!rows->groups) {
        counts[0] += (int64_t)KERNELS(in->cx, reduce_kernels)->count_kept(rows->skipped, rows->count);
        return OK;
    }
    for (size_t i = 0; i < rows->count; i++)
        counts[rows->groups[i]] += !is_skipped(rows, i);
    return OK;
}

static status count_true_rows(const aggregation *in, void *states, const aggregate_rows *rows) {
    const uint8_t *truth = rows->operands[0].data;
    uint8_t *restrict untrue;
    TRY(ALLOCATE(&in->cx->scratch, untrue, rows->count));
    const uint8_t *skipped = rows->skipped;
    for (size_t i = 0, count = rows->count; i < count; i++)
        untrue[i] = (skipped ? skipped[i] : 0) | !truth[i];
    aggregate_rows true_rows = *rows;
    true_rows.skipped = untrue;
    return count_rows(in, states, &true_rows);
}

static void merge_counts(const aggregation *in, void *into, const void *from) {
    (void)in;
    *(int64_t *)into += *(const int64_t *)from;
}

static status finish_count(const aggregation *in, void *state, datum *out) {
    (void)in;
    out->integer = *(const int64_t *)state;
    return OK;
}

static const aggregate_methods count_methods = {.state_size = sizeof(int64_t),
                                                .archive = archive_plain_state,
                                                .update = count_rows,
                                                .merge = merge_counts,
                                                .finish = finish_count,
                                                .ignores_order = true};
static const aggregate_methods count_if_methods = {.state_size = sizeof(int64_t),
                                                   .archive = archive_plain_state,
                                                   .update = count_true_rows,
                                                   .merge = merge_counts,
                                                   .finish = finish_count,
                                                   .ignores_order = true};

typedef enum bit_operator { BITS_AND, BITS_OR, BITS_XOR } bit_operator;

typedef struct bits {
    int64_t value;
    bool any;
} bits;

static inline void fold_bits(bit_operator how, bits *into, int64_t value) {
    if (!into->any)
        *into = (bits){value, true};
    else if (how == BITS_AND)
        into->value &= value;
    else if (how == BITS_OR)
        into->value |= value;
    else
        into->value ^= value;
}

static status update_bits(const aggregation *in, void *states, const aggregate_rows *rows) {
    bit_operator how = (bit_operator)in->call->variant;
    if (in->call->type.id == TYPE_BOOLEAN && !rows->groups && !rows->skipped && rows->count > 0) {
        bool deciding = how == BITS_OR;
        fold_bits(how, states, memchr(rows->operands->data, deciding, rows->count) ? deciding : !deciding);
        return OK;
    }
    const int64_t *values;
    TRY(vector_as_int64(&in->cx->scratch, rows->operands, &values));
    for (size_t i = 0; i < rows->count; i++)
        if (!is_skipped(rows, i)) fold_bits(how, (bits *)states + group_of(rows, i), values[i]);
    return OK;
}

static void merge_bits(const aggregation *in, void *into, const void *from) {
    const bits *other = from;
    if (other->any) fold_bits((bit_operator)in->call->variant, into, other->value);
}

static status finish_bits(const aggregation *in, void *state, datum *out) {
    (void)in;
    const bits *folded = state;
    *out = (datum){.integer = folded->value, .is_null = !folded->any};
    return OK;
}

static const aggregate_methods bit_methods = {.state_size = sizeof(bits),
                                              .archive = archive_plain_state,
                                              .update = update_bits,
                                              .merge = merge_bits,
                                              .finish = finish_bits,
                                              .ignores_order = true};

#define BIT_AGGREGATE(name, how)                                                                                       \
    AGGREGATE(name, bit_methods), .signature = "(expr INTEGRAL) -> expr", .flags = FN_STRICT, .variant = (how)
#define BOOLEAN_AGGREGATE(name, how)                                                                                   \
    AGGREGATE(name, bit_methods), .signature = "(expr BOOLEAN) -> BOOLEAN", .flags = FN_STRICT, .variant = (how)

const function count_functions[] = {
    {AGGREGATE("count", count_methods), .signature = "(expr ANY...) -> BIGINT", .flags = FN_STRICT | FN_ANY_FORM,
     .doc = "The number of rows in which no argument is NULL. count(*) counts every row.",
     .example = "count(x) FROM VALUES (1), (NULL), (3) AS t(x)", .result = "2"},
    {AGGREGATE("count_if", count_if_methods), .signature = "(expr BOOLEAN) -> BIGINT", .flags = FN_STRICT,
     .doc = "The number of rows for which the condition is true.", .example = "count_if(id > 1) FROM range(5)",
     .result = "3"},
    {AGGREGATE("regr_count", count_methods), .signature = "(y NUMERIC, x NUMERIC) -> BIGINT",
     .flags = FN_STRICT | FN_ANY_FORM, .doc = "The number of rows where neither value is NULL.",
     .example = "regr_count(id, nullif(id, 0)) FROM range(3)", .result = "2"},
    {BIT_AGGREGATE("bit_and", BITS_AND), .doc = "The bits that are set in every value.",
     .example = "bit_and(id) FROM range(6, 8)", .result = "6"},
    {BIT_AGGREGATE("bit_or", BITS_OR), .doc = "The bits that are set in any value.",
     .example = "bit_or(id) FROM range(5)", .result = "7"},
    {BIT_AGGREGATE("bit_xor", BITS_XOR), .doc = "The bits that are set in an odd number of values.",
     .example = "bit_xor(id) FROM range(5)", .result = "4"},
    {BOOLEAN_AGGREGATE("bool_and", BITS_AND), .doc = "Whether every value is true.",
     .example = "bool_and(id > 0) FROM range(3)", .result = "false"},
    {BOOLEAN_AGGREGATE("every", BITS_AND), .doc = "The same as bool_and.", .example = "every(id < 3) FROM range(3)",
     .result = "true"},
    {BOOLEAN_AGGREGATE("bool_or", BITS_OR), .doc = "Whether any value is true.",
     .example = "bool_or(id > 0) FROM range(3)", .result = "true"},
    {BOOLEAN_AGGREGATE("any", BITS_OR), .doc = "The same as bool_or.", .example = "any(id > 5) FROM range(3)",
     .result = "false"},
    {BOOLEAN_AGGREGATE("some", BITS_OR), .doc = "The same as bool_or.", .example = "some(id = 2) FROM range(3)",
     .result = "true"},
    {0},
};
