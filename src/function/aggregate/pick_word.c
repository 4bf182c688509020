#include "function/aggregate/pick_word.h"

#include "function/aggregate/reduce_kernels.h"

/* The row with the greatest rank wins, then the one with the greatest tie-break. Every row beats zeros. */
typedef struct picked_word {
    uint64_t rank;
    uint64_t tie_break; /* made from the position; its lowest bit is set for NULL */
    int64_t bits;       /* of the value, as a 64-bit integer or a double */
} picked_word;

static inline bool beats(uint64_t rank, uint64_t tie_break, const picked_word *best) {
    return ((uint128)rank << 64 | tie_break) > ((uint128)best->rank << 64 | best->tie_break);
}

static inline uint64_t rank_of(int64_t code, int64_t flip) {
    return (uint64_t)(code ^ flip ^ INT64_MIN);
}

static status keep_only_row(const aggregation *in, size_t row, aggregate_rows *rows) {
    size_t width = aggregate_operand_count(in->call);
    vector *operands;
    TRY(ALLOCATE(&in->cx->scratch, operands, width));
    for (size_t i = 0; i < width; i++)
        TRY(vector_slice(&in->cx->scratch, &rows->operands[i], row, 1, &operands[i]));
    *rows = (aggregate_rows){.operands = operands, .count = 1, .position = rows->position + row};
    return OK;
}

status keep_only_winner(const aggregation *in, size_t key, int64_t at_least, int64_t tie_flip, aggregate_rows *rows) {
    enum { FEW_ROWS = 16 };
    if (rows->count <= FEW_ROWS) return OK;
    const reduce_kernels *kernels = KERNELS(in->cx, reduce_kernels);
    int64_t flip = in->call->variant;
    const int64_t *codes = NULL;
    vector keys;
    TRY(vector_flatten(&in->cx->scratch, &rows->operands[key], &keys));
    if (keys.type.id != TYPE_DOUBLE) TRY(vector_order_codes(&in->cx->scratch, &keys, &codes));
    int64_t greatest = codes ? kernels->greatest(codes, flip, rows->skipped, rows->count)
                             : kernels->greatest_of_doubles(keys.data, flip, rows->skipped, rows->count);
    int64_t row = -1;
    if (greatest >= at_least) {
        if (!codes) TRY(vector_order_codes(&in->cx->scratch, &keys, &codes));
        row = kernels->locate(codes, greatest ^ flip, tie_flip, rows->skipped, rows->count);
    }
    TRY(keep_only_row(in, (size_t)int64_max(row, 0), rows));
    rows->count = row >= 0;
    return OK;
}

static status value_bits(arena *scratch, const vector *values, const void **out) {
    *out = values->data;
    if (values->type.id == TYPE_DOUBLE) return OK;
    if (values->type.id != TYPE_FLOAT) return vector_as_int64(scratch, values, (const int64_t **)out);
    double *wide;
    TRY(ALLOCATE(scratch, wide, values->count));
    for (size_t i = 0; i < values->count; i++)
        wide[i] = ((const float *)values->data)[i];
    *out = wide;
    return OK;
}

/* Without `codes` all rows rank alike. `tie_flip` says whether the least or the greatest position wins a tie. */
static inline status pick_rows(const aggregation *in, picked_word *restrict states, aggregate_rows rows,
                               const int64_t *codes, int64_t tie_flip) {
    enum { PREFETCH_DISTANCE = 16 };
    int64_t flip = in->call->variant;
    const void *bits;
    const uint8_t *nulls = rows.operands[0].nulls;
    TRY(value_bits(&in->cx->scratch, rows.operands, &bits));
    for (size_t i = 0; i < rows.count; i++) {
        if (rows.groups && i + PREFETCH_DISTANCE < rows.count)
            __builtin_prefetch(&states[rows.groups[i + PREFETCH_DISTANCE]]);
        picked_word *best = &states[group_of(&rows, i)];
        uint64_t rank = codes ? rank_of(codes[i], flip) : 0;
        uint64_t tie_break = ((rows.position + i) ^ (uint64_t)tie_flip) << 1;
        if (is_skipped(&rows, i) || !beats(rank, tie_break, best)) continue;
        best->rank = rank;
        best->tie_break = tie_break | (nulls && nulls[i]);
        memcpy(&best->bits, (const char *)bits + i * sizeof best->bits, sizeof best->bits);
    }
    return OK;
}

static status pick_by_operand(const aggregation *in, picked_word *states, aggregate_rows rows, size_t key,
                              int64_t tie_flip) {
    const int64_t *codes;
    if (!rows.groups) TRY(keep_only_winner(in, key, (int64_t)states->rank ^ INT64_MIN, tie_flip, &rows));
    TRY(vector_order_codes(&in->cx->scratch, &rows.operands[key], &codes));
    return pick_rows(in, states, rows, codes, tie_flip);
}

static status update_by_value(const aggregation *in, void *states, const aggregate_rows *rows) {
    return pick_by_operand(in, states, *rows, 0, PICK_LEAST);
}

static status update_by_position(const aggregation *in, void *states, const aggregate_rows *rows) {
    aggregate_rows candidates = *rows;
    if (!rows->groups && !rows->skipped && rows->count > 1)
        TRY(keep_only_row(in, in->call->variant == PICK_LEAST ? 0 : rows->count - 1, &candidates));
    return pick_rows(in, states, candidates, NULL, in->call->variant);
}

static status update_by_key(const aggregation *in, void *states, const aggregate_rows *rows) {
    aggregate_rows keyed = *rows;
    TRY(aggregate_skip_nulls(&in->cx->scratch, &rows->operands[1], &keyed));
    return pick_by_operand(in, states, keyed, 1, PICK_GREATEST);
}

static void merge_words(const aggregation *in, void *into, const void *from) {
    (void)in;
    const picked_word *other = from;
    if (beats(other->rank, other->tie_break, into)) *(picked_word *)into = *other;
}

static status finish_word(const aggregation *in, void *state, datum *out) {
    const picked_word *best = state;
    out->is_null = !best->tie_break || (best->tie_break & 1);
    if (in->call->type.id == TYPE_DECIMAL)
        out->decimal = best->bits;
    else
        out->integer = best->bits; /* which shares its place with `real` */
    return OK;
}

#define WORD_METHODS                                                                                                   \
    .state_size = sizeof(picked_word), .archive = archive_plain_state, .merge = merge_words, .finish = finish_word

static const aggregate_methods by_value = {WORD_METHODS, .update = update_by_value, .ignores_order = true};
static const aggregate_methods by_position = {WORD_METHODS, .update = update_by_position};
static const aggregate_methods by_key = {WORD_METHODS, .update = update_by_key};

const function pick_word_by_value = {AGGREGATE("min or max", by_value), .flags = FN_STRICT | FN_INTERNAL};
const function pick_word_by_position = {AGGREGATE("first or last", by_position), .flags = FN_INTERNAL};
const function pick_word_by_key = {AGGREGATE("min_by or max_by", by_key), .flags = FN_INTERNAL};
