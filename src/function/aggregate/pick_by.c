/* pick_by.c: max_by and min_by. The call's one `order` key puts the wanted row first. */
#include "function/aggregate/ordered_rows.h"
#include "function/aggregate/parameters.h"
#include "function/aggregate/pick_word.h"
#include "function/comparison.h"

typedef struct best_row {
    int64_t code;      /* of the key, if its type has them; greater is better */
    uint64_t position; /* of two rows with one key, the later wins, as in Spark */
    held_value value, key;
} best_row;

static status take_best_rows(const aggregation *in, void *states, const aggregate_rows *rows) {
    arena *scratch = &in->cx->scratch;
    const vector *values = &rows->operands[0];
    vector keys;
    const int64_t *codes = NULL;
    int64_t flip = in->call->variant;
    TRY(vector_flatten(scratch, &rows->operands[1], &keys));
    if (type_has_order_code(keys.type)) TRY(vector_order_codes(scratch, &keys, &codes));
    for (size_t i = 0; i < rows->count; i++) {
        if (is_skipped(rows, i)) continue;
        best_row *best = (best_row *)states + group_of(rows, i);
        datum key, value;
        if (codes) {
            if (best->position && (codes[i] ^ flip) < best->code) continue;
            best->code = codes[i] ^ flip;
        } else {
            TRY(vector_get(scratch, &keys, i, &key));
            if (best->position && compare_by_key(in->call->order.items[0], &key, &best->key.value) > 0) continue;
            TRY(hold_value(in, keys.type, &key, &best->key));
        }
        best->position = rows->position + i;
        TRY(vector_get(scratch, values, i, &value));
        TRY(hold_value(in, values->type, &value, &best->value));
    }
    return OK;
}

static status update_best(const aggregation *in, void *states, const aggregate_rows *rows) {
    const best_row *best = states;
    aggregate_rows keyed = *rows;
    TRY(aggregate_skip_nulls(&in->cx->scratch, &rows->operands[1], &keyed));
    if (!rows->groups && type_has_order_code(rows->operands[1].type))
        TRY(keep_only_winner(in, 1, best->position ? best->code : INT64_MIN, PICK_GREATEST, &keyed));
    return take_best_rows(in, states, &keyed);
}

static bool is_better(const expr *call, const best_row *a, const best_row *b) {
    if (!a->position || !b->position) return a->position;
    if (a->code != b->code) return a->code > b->code;
    bool has_codes = type_has_order_code(call->order.items[0].key->type);
    int order = has_codes ? 0 : compare_by_key(call->order.items[0], &a->key.value, &b->key.value);
    return order ? order < 0 : a->position > b->position;
}

static void merge_best(const aggregation *in, void *into, const void *from) {
    if (is_better(in->call, from, into)) *(best_row *)into = *(const best_row *)from;
}

static status finish_best(const aggregation *in, void *state, datum *out) {
    (void)in;
    const best_row *best = state;
    *out = best->position ? best->value.value : NULL_DATUM;
    return OK;
}

static void archive_best(archive *a, const expr *call, void *state) {
    best_row *best = state;
    type key = call->order.items[0].key->type;
    ARCHIVE(a, best->position);
    if (!best->position) return;
    archive_datum(a, call->type, &best->value.value);
    if (type_has_order_code(key))
        ARCHIVE(a, best->code);
    else
        archive_datum(a, key, &best->key.value);
}

/* For the best few, whose number is the call's variant. Up to twice as many are held between sorts. */
typedef struct best_rows {
    ordered_rows rows;
    const datum *cutoff; /* a key that enough rows have reached; it only saves work, so it is not archived */
} best_rows;

static status keep_best(const aggregation *in, best_rows *best) {
    size_t wanted = (size_t)in->call->variant;
    TRY(ordered_rows_sort(in, &best->rows));
    if (best->rows.count < wanted) return OK;
    best->rows.count = wanted;
    best->cutoff = ordered_operand(&best->rows, wanted - 1, 1);
    return OK;
}

static status add_candidate(const aggregation *in, void *state, const aggregate_row *row) {
    best_rows *best = state;
    const datum *key = &row->operands[1];
    if (key->is_null || (best->cutoff && compare_by_key(in->call->order.items[0], key, best->cutoff) >= 0)) return OK;
    TRY(ordered_rows_add(in, &best->rows, row));
    if (best->rows.count == 2 * (size_t)in->call->variant) TRY(keep_best(in, best));
    return OK;
}

static status finish_best_few(const aggregation *in, void *state, datum *out) {
    best_rows *best = state;
    TRY(keep_best(in, best));
    *out = (datum){.count = best->rows.count, .is_null = best->rows.count == 0};
    TRY(ALLOCATE(&in->cx->scratch, out->items, out->count));
    for (size_t i = 0; i < out->count; i++)
        out->items[i] = *ordered_operand(&best->rows, i, 0);
    return OK;
}

static status bind_pick_by(binding *b) {
    expr *call = b->call;
    TRY(bind_require_order(b, bind_arg(b, 1)->type));
    TRY(PUSH(b->scope, &call->order, (sort_key){.key = bind_arg(b, 1), .descending = call->variant == PICK_GREATEST}));
    if (call->args.count == 3) {
        TRY(bind_integer_arg(b, 2, 1, MAX_PICKED_ROWS, &call->variant));
        TRY(type_array(b->scope, bind_arg(b, 0)->type, &call->type));
    } else if (type_has_order_code(call->type) && type_has_order_code(bind_arg(b, 1)->type)) {
        call->function = &pick_word_by_key;
    }
    call->args.count = 1;
    return OK;
}

static const aggregate_methods best_methods = {.state_size = sizeof(best_row),
                                               .archive = archive_best,
                                               .update = update_best,
                                               .merge = merge_best,
                                               .finish = finish_best};
static const aggregate_methods best_few_methods = {
    .state_size = sizeof(best_rows), .archive = archive_ordered_rows, .add = add_candidate, .finish = finish_best_few};

#define PICK_ONE(name, end)                                                                                            \
    AGGREGATE(name, best_methods), .signature = "(x ANY, y ANY) -> x", .flags = FN_ANY_FORM, .variant = (end),         \
                                   .bind = bind_pick_by
#define PICK_FEW(name, end)                                                                                            \
    AGGREGATE(name, best_few_methods), .signature = "(x ANY, y ANY, k INT) -> an array", .variant = (end),             \
                                       .bind = bind_pick_by

const function pick_by_functions[] = {
    {PICK_ONE("max_by", PICK_GREATEST), .doc = "x from the row with the greatest y; the last such row in input order.",
     .example = "max_by(id, id % 3) FROM range(7)", .result = "5"},
    {PICK_FEW("max_by", PICK_GREATEST), .doc = "x from the k rows with the greatest y, greatest first.",
     .example = "max_by(10 * id, id, 2) FROM range(7)", .result = "[60, 50]"},
    {PICK_ONE("min_by", PICK_LEAST), .doc = "x from the row with the least y; the last such row in input order.",
     .example = "min_by(id, id % 3) FROM range(7)", .result = "6"},
    {PICK_FEW("min_by", PICK_LEAST), .doc = "x from the k rows with the least y, least first.",
     .example = "min_by(10 * id, id, 2) FROM range(7)", .result = "[0, 10]"},
    {0},
};
