/* pick.c: aggregates that pick one of their values: the least, the greatest, the first or the last.
 * The methods here are for strings, nested values and long decimals; pick_word.c has those for the rest. */
#include "function/aggregate/aggregate.h"
#include "function/aggregate/parameters.h"
#include "function/aggregate/pick_word.h"
#include "function/comparison.h"

typedef struct choice {
    uint64_t position; /* 0 while there is none */
    held_value held;
} choice;

static bool is_further(const aggregation *in, const datum *value, const choice *best) {
    if (!best->position) return true;
    int order = datum_compare(in->call->type, value, &best->held.value);
    return in->call->variant == PICK_LEAST ? order < 0 : order > 0;
}

static bool is_better_placed(const aggregation *in, uint64_t position, const choice *best) {
    if (!best->position) return true;
    return in->call->variant == PICK_LEAST ? position < best->position : position > best->position;
}

/* Most strings lose in their first word, or their first byte. */
static inline bool string_loses(str value, const choice *best, bool least) {
    str held = best->held.value.bytes;
    size_t shared = size_min(value.size, held.size);
    if (!best->position || shared == 0) return false;
    uint64_t start = (uint8_t)value.data[0], best_start = (uint8_t)held.data[0];
    if (shared >= sizeof start) {
        memcpy(&start, value.data, sizeof start);
        memcpy(&best_start, held.data, sizeof start);
        start = __builtin_bswap64(start);
        best_start = __builtin_bswap64(best_start);
    }
    if (start == best_start) return least ? str_compare(value, held) >= 0 : str_compare(value, held) <= 0;
    return least ? start > best_start : start < best_start;
}

static status update_extreme(const aggregation *in, void *states, const aggregate_rows *rows) {
    const str *strings = type_storage(in->call->type) == STORE_BYTES ? rows->operands->data : NULL;
    bool least = in->call->variant == PICK_LEAST;
    for (size_t row = 0; row < rows->count; row++) {
        choice *best = (choice *)states + group_of(rows, row);
        if (is_skipped(rows, row) || (strings && string_loses(strings[row], best, least))) continue;
        datum value;
        TRY(vector_get(&in->cx->scratch, rows->operands, row, &value));
        if (!is_further(in, &value, best)) continue;
        best->position = rows->position + row;
        TRY(hold_value(in, in->call->type, &value, &best->held));
    }
    return OK;
}

/* Starting from the wanted end, a group's value is copied at most once a batch. */
static status update_by_position(const aggregation *in, void *states, const aggregate_rows *rows) {
    for (size_t i = 0; i < rows->count; i++) {
        size_t row = in->call->variant == PICK_LEAST ? i : rows->count - 1 - i;
        choice *best = (choice *)states + group_of(rows, row);
        if (is_skipped(rows, row) || !is_better_placed(in, rows->position + row, best)) continue;
        datum value;
        best->position = rows->position + row;
        TRY(vector_get(&in->cx->scratch, rows->operands, row, &value));
        TRY(hold_value(in, in->call->type, &value, &best->held));
    }
    return OK;
}

static void merge_extremes(const aggregation *in, void *into, const void *from) {
    const choice *other = from;
    if (other->position && is_further(in, &other->held.value, into)) *(choice *)into = *other;
}

static void merge_by_position(const aggregation *in, void *into, const void *from) {
    const choice *other = from;
    if (other->position && is_better_placed(in, other->position, into)) *(choice *)into = *other;
}

static status finish_choice(const aggregation *in, void *state, datum *out) {
    (void)in;
    const choice *best = state;
    *out = best->position ? best->held.value : NULL_DATUM;
    return OK;
}

static void archive_choice(archive *a, const expr *call, void *state) {
    choice *best = state;
    ARCHIVE(a, best->position);
    if (best->position) archive_datum(a, call->type, &best->held.value);
}

static status bind_extreme(binding *b) {
    if (type_has_order_code(b->call->type)) b->call->function = &pick_word_by_value;
    return bind_require_order(b, bind_arg(b, 0)->type);
}

static status bind_by_position(binding *b) {
    TRY(bind_ignore_nulls_arg(b, 1));
    if (type_has_order_code(b->call->type)) b->call->function = &pick_word_by_position;
    return OK;
}

static const aggregate_methods extreme_methods = {.state_size = sizeof(choice),
                                                  .archive = archive_choice,
                                                  .update = update_extreme,
                                                  .merge = merge_extremes,
                                                  .finish = finish_choice,
                                                  .ignores_order = true};
static const aggregate_methods position_methods = {.state_size = sizeof(choice),
                                                   .archive = archive_choice,
                                                   .update = update_by_position,
                                                   .merge = merge_by_position,
                                                   .finish = finish_choice,
                                                   .takes_null_treatment = true};

#define EXTREME(name, end)                                                                                             \
    AGGREGATE(name, extreme_methods), .signature = "(expr ANY) -> expr", .flags = FN_STRICT, .variant = (end),         \
                                      .bind = bind_extreme
#define BY_POSITION(name, end)                                                                                         \
    AGGREGATE(name, position_methods), .signature = "(expr ANY, ignoreNulls ANY?) -> expr", .variant = (end),          \
                                       .bind = bind_by_position

const function pick_functions[] = {
    {EXTREME("min", PICK_LEAST), .doc = "The least value.", .example = "min(id) FROM range(2, 5)", .result = "2"},
    {EXTREME("max", PICK_GREATEST), .doc = "The greatest value.", .example = "max(id) FROM range(5)", .result = "4"},
    {BY_POSITION("first", PICK_LEAST), .doc = "The first value in input order; optionally the first that is not NULL.",
     .example = "first(x, true) FROM VALUES (NULL), (7), (3) AS t(x)", .result = "7"},
    {BY_POSITION("first_value", PICK_LEAST), .doc = "The same as first.", .example = "first_value(id) FROM range(2, 5)",
     .result = "2"},
    {BY_POSITION("any_value", PICK_LEAST), .doc = "One of the values: the same as first.",
     .example = "any_value(id) FROM range(2, 5)", .result = "2"},
    {BY_POSITION("last", PICK_GREATEST), .doc = "The last value in input order; optionally the last that is not NULL.",
     .example = "last(x) IGNORE NULLS FROM VALUES (7), (3), (NULL) AS t(x)", .result = "3"},
    {BY_POSITION("last_value", PICK_GREATEST), .doc = "The same as last.", .example = "last_value(id) FROM range(5)",
     .result = "4"},
    {0},
};
