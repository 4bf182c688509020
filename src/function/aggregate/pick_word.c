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
    if (codes && !rows.groups) {
        int64_t greatest = KERNELS(in->cx, reduce_kernels)->greatest(codes, flip, rows.skipped, rows.count);
        /* Where the least position wins a tie, a later batch must be better outright. */
        uint64_t best_tie_break = ((rows.position + (tie_flip ? 0 : rows.count)) ^ (uint64_t)tie_flip) << 1;
        if (!beats(rank_of(greatest, 0), best_tie_break, states)) return OK;
    }
    const void *bits;
    const uint8_t *nulls = rows.operands[0].nulls;
    TRY(value_bits(&in->cx->scratch, rows.operands, &bits));
    for (size_t i = 0; i < rows.count; i++) {
        if (rows.groups && i + PREFETCH_DISTANCE < rows.count)
            __builtin_prefetch(&states[rows.groups[i + PREFETCH_DISTANCE]]);
        picked_word *best = &states[group_of(&rows, i)];
        uint64_t rank = codes ? rank_of(codes[i], flip) : 0, tie_break = ((rows.position + i) ^ (uint64_t)tie_flip)
                                                                         << 1;
        if (is_skipped(&rows, i) || !beats(rank, tie_break, best)) continue;
        best->rank = rank;
        best->tie_break = tie_break | (nulls && nulls[i]);
        memcpy(&best->bits, (const char *)bits + i * sizeof best->bits, sizeof best->bits);
    }
    return OK;
}

static status update_by_value(const aggregation *in, void *states, const aggregate_rows *rows) {
    const int64_t *codes;
    TRY(vector_order_codes(&in->cx->scratch, &rows->operands[0], &codes));
    return pick_rows(in, states, *rows, codes, PICK_LEAST);
}

static status update_by_position(const aggregation *in, void *states, const aggregate_rows *rows) {
    return pick_rows(in, states, *rows, NULL, in->call->variant);
}

static status update_by_key(const aggregation *in, void *states, const aggregate_rows *rows) {
    const int64_t *codes;
    aggregate_rows keyed = *rows;
    TRY(aggregate_skip_nulls(&in->cx->scratch, &rows->operands[1], &keyed));
    TRY(vector_order_codes(&in->cx->scratch, &rows->operands[1], &codes));
    return pick_rows(in, states, keyed, codes, PICK_GREATEST);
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
