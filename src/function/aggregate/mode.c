/* mode.c: the most frequent value. */
#include "function/aggregate/distinct_values.h"
#include "function/aggregate/parameters.h"

typedef struct tally {
    distinct_values seen;
    index_list counts;
    size_t leader;
} tally;

/* The call's variant is set if the greatest of equally frequent values wins, rather than the least. */
static bool wins_tie(const aggregation *in, const tally *votes, size_t index) {
    type t = in->call->type;
    datum value = value_list_at(&votes->seen.values, t, index);
    datum leader = value_list_at(&votes->seen.values, t, votes->leader);
    int order = datum_compare(t, &value, &leader);
    return in->call->variant ? order > 0 : order < 0;
}

static status count_values(const aggregation *in, void *states, const aggregate_rows *rows) {
    keyed_source values;
    size_t *indices;
    TRY(keyed_source_of(in, rows->operands, &values));
    TRY(ALLOCATE(&in->cx->scratch, indices, rows->count));
    TRY(distinct_values_add_rows(in, states, sizeof(tally), &values, rows, indices));
    for (size_t row = 0; row < rows->count; row++) {
        if (is_skipped(rows, row)) continue;
        tally *votes = (tally *)states + group_of(rows, row);
        size_t index = indices[row];
        if (index == votes->counts.count) TRY(PUSH(in->scope, &votes->counts, 0));
        size_t count = ++votes->counts.items[index], most = votes->counts.items[votes->leader];
        if (count < most || index == votes->leader) continue;
        if (count > most || wins_tie(in, votes, index)) votes->leader = index;
    }
    return OK;
}

static status finish_mode(const aggregation *in, void *state, datum *out) {
    const tally *votes = state;
    *out = votes->counts.count ? value_list_at(&votes->seen.values, in->call->type, votes->leader) : NULL_DATUM;
    return OK;
}

static void archive_tally(archive *a, const expr *call, void *state) {
    tally *votes = state;
    archive_value_list(a, call->type, &votes->seen.values);
    ARCHIVE_PLAIN_LIST(a, votes->counts);
    ARCHIVE(a, votes->leader);
}

static status bind_deterministic_flag(binding *b, bool *out) {
    if (!expr_is_constant(bind_arg(b, 1)))
        return fail(b->cx, ERR_NON_FOLDABLE_ARGUMENT, b->call->at, "Argument 2 of mode must be a constant.");
    int64_t flag;
    TRY(bind_integer_arg(b, 1, false, true, &flag));
    *out = flag;
    b->call->args.count = 1;
    return OK;
}

static status bind_mode(binding *b) {
    expr *call = b->call;
    bool is_ordered = call->args.count == 0;
    TRY(bind_check_within_group(b, is_ordered));
    if (is_ordered) {
        call->variant = call->order.items[0].descending;
        TRY(PUSH(b->scope, &call->args, call->order.items[0].key));
        call->order.count = 0;
    } else if (call->args.count == 2) {
        TRY(bind_deterministic_flag(b, &is_ordered));
    }
    call->type = bind_arg(b, 0)->type;
    if (!is_ordered) return bind_name_call(b, "mode", call->args);
    /* Spark's name for the column states the opposite direction. */
    return str_format(b->scope, &call->name, "mode() WITHIN GROUP (ORDER BY %.*s%s)", STR_ARGS(bind_arg(b, 0)->name),
                      call->variant ? "" : " DESC");
}

static const aggregate_methods mode_methods = {.state_size = sizeof(tally),
                                               .archive = archive_tally,
                                               .update = count_values,
                                               .finish = finish_mode,
                                               .takes_within_group = true};

const function mode_functions[] = {
    {AGGREGATE("mode", mode_methods), .signature = "(col ANY?, deterministic BOOLEAN?) -> col", .flags = FN_STRICT,
     .bind = bind_mode,
     .doc = "The most frequent value, and the least of equally frequent ones. "
            "mode() WITHIN GROUP (ORDER BY col DESC) gives the greatest.",
     .example = "mode(id % 3) FROM range(1, 5)", .result = "1"},
    {0},
};
