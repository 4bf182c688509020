/* aggregate.c: GROUP BY. Chooses how groups are made, and gives their results as they are read. */
#include "exec/aggregate/strategy.h"
#include "exec/expr_lists.h"

status make_groups(execution *run, const grouping *what, spool *input, new_groups_list *out) {
    size_t morsels_read = 0;
    if (!grouping_has(what, needs_whole_groups)) TRY(group_in_lanes(run, what, input, &morsels_read, out));
    if (morsels_read > 0) TRY(merge_groups(run->cx, run->scope, what, *out));
    if (morsels_read < input->base.morsel_count && !input->overflowed)
        TRY(group_by_splitting(run, what, input, morsels_read, out));
    if (input->overflowed) return spill_flush(run->cx, input->file);
    if (out->count > 0 || what->keys.count > 0) return OK;

    /* Without keys, no rows still make one group. */
    group_table *empty;
    TRY(group_tables_create(run->cx, run->scope, what, 1, &empty));
    return group_table_add(run->cx, empty, &(batch){0}, morsel_position(0), out);
}

typedef struct group_flow {
    flow base;
    new_groups_list groups;
    morsel_cuts cuts; /* of `groups` */
    column_list made, wanted;
} group_flow;

static status read_groups(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const group_flow *results = (group_flow *)self;
    for (size_t i = results->cuts.starts.items[morsel]; i < results->cuts.starts.items[morsel + 1]; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        batch rows;
        TRY(group_results(cx, &results->groups.items[i], &rows));
        TRY(select_columns(cx, &rows, results->made, results->wanted, &rows));
        TRY(emit(cx, to, &rows));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status divide_into_morsels(execution *run, group_flow *results) {
    for (size_t i = 0; i < results->groups.count; i++) {
        const new_groups *groups = &results->groups.items[i];
        size_t remaining = groups->keys.count - count_flags(groups->absorbed, groups->keys.count);
        TRY(cuts_add_batch(run->cx, run->scope, &results->cuts, remaining));
        results->base.row_estimate += remaining;
    }
    results->base.morsel_count = results->cuts.morsel_count;
    return cuts_finish(run->scope, &results->cuts);
}

status open_groups(execution *run, const plan *node, new_groups_list groups, flow **out) {
    group_flow *results;
    TRY(NEW(run->scope, results, 1));
    *results = (group_flow){.base.read = read_groups, .groups = groups, .wanted = node->columns};
    TRY(columns_append(run->scope, &results->made, node->key_columns));
    TRY(columns_append(run->scope, &results->made, node->made));
    *out = &results->base;
    return divide_into_morsels(run, results);
}

/* Opens the input with the keys before its own columns. */
static status open_keyed_input(execution *run, const plan *node, grouping *what, flow **out) {
    const plan *input = plan_input(node, 0);
    *what = (grouping){.keys = node->key_columns, .calls = node->exprs};
    TRY(ALLOCATE(run->scope, what->key_types, node->keys.count));
    expr_list exprs = {0};
    for (size_t i = 0; i < node->keys.count; i++) {
        what->key_types[i] = node->keys.items[i]->type;
        TRY(PUSH(run->scope, &exprs, node->keys.items[i]));
    }
    for (size_t i = 0; i < node->exprs.count; i++)
        TRY(expr_collect_columns(run->scope, node->exprs.items[i], &what->columns));
    TRY(column_references(run->cx, run->scope, what->columns, &exprs));
    const plan *outer = run->unordered;
    run->unordered = grouping_has(what, aggregate_sees_order) ? NULL : input;
    TRY(open_plan(run, input, out));
    run->unordered = outer;
    return project_flow(run->scope, *out, input->columns, exprs, out);
}

/* Of a group, or of a row that may turn out to be one: its keys are kept and are in a table, and its states move. */
static footprint find_need(const grouping *what) {
    enum { TABLE_BYTES_PER_KEY = 32 };
    footprint need = {.copies = 2, .row_bytes = TABLE_BYTES_PER_KEY * what->keys.count};
    for (size_t i = 0; i < what->calls.count; i++) {
        const expr *call = what->calls.items[i];
        if (what->keys.count) need.row_bytes += 2 * aggregate_methods_of(call)->state_size;
        if (needs_whole_groups(call)) need.row_bytes += 2 * (size_t)TABLE_BYTES_PER_KEY;
    }
    return need;
}

status open_aggregate(execution *run, const plan *node, flow **out) {
    grouping *what;
    flow *rows;
    spool *input;
    execution inner;
    new_groups_list groups = {0};
    TRY(NEW(run->scope, what, 1));
    TRY(open_keyed_input(run, node, what, &rows));
    TRY(spool_create(run, node, rows, find_need(what), spill_allowance(run->cx), &input));
    TRY(execution_nest(run, &inner));
    TRY(make_groups(&inner, what, input, &groups));
    if (!input->overflowed) return open_groups(run, node, groups, out);
    TRY(spill_groups(run, node, what, input, groups, out));
    arena_free(inner.scope);
    return OK;
}
