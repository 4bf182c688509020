/* aggregate_spill.c: groups that do not fit in memory.
 * Method: the rows that are not yet aggregated are split by key. The groups made before memory ran short stay where
 *         they are, and each is merged into its part's group as that is made. A single group that is too large takes
 *         its rows from disk, one call at a time, and the repeats of a DISTINCT call are dropped by spilling again. */
#include "exec/aggregate/strategy.h"
#include "exec/expr_lists.h"

typedef struct spilled_grouping {
    spilling base;
    grouping what;
    group_index early;
} spilled_grouping;

static status open_part(execution *run, spilling *self, const spill_part *part, flow **inputs, flow **out) {
    (void)part;
    const spilled_grouping *op = (spilled_grouping *)self;
    spool *input;
    new_groups_list own = {0};
    TRY(spool_create(run, self->node, inputs[0], self->needs[0], SIZE_MAX, &input));
    TRY(make_groups(run, &op->what, input, &own));
    TRY(absorb_groups(run->cx, own, op->early));
    return open_groups(run, self->node, own, out);
}

/* The rows that a call takes, each followed by its operands. */
typedef struct operand_stage {
    stage base;
    const grouping *what;
    const expr *call;
} operand_stage;

static status add_operands(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const operand_stage *op = (operand_stage *)self;
    batch kept = {rows->count, op->what->keys.count + op->what->columns.count, rows->columns};
    batch values = grouped_values(op->what, rows);
    uint32_t *positions;
    TRY(ALLOCATE(&cx->scratch, positions, rows->count));
    for (size_t i = 0; i < rows->count; i++)
        positions[i] = (uint32_t)i;
    aggregate_rows taken = {.count = rows->count, .groups = positions};
    TRY(aggregate_read_operands(cx, op->call, frame_of(&values, op->what->columns), &taken));
    if (taken.count == 0) return OK;
    if (taken.count < rows->count) TRY(batch_take(&cx->scratch, &kept, taken.groups, taken.count, &kept));
    batch operands = {taken.count, aggregate_operand_count(op->call), (vector *)taken.operands};
    TRY(batch_concatenate_columns(&cx->scratch, &kept, &operands, &kept));
    return emit(cx, to, &kept);
}

typedef struct deduplication {
    spilling base;
    type *types;
} deduplication;

typedef struct first_rows {
    stage base;
    key_list keys;
    key_table *seen;
} first_rows;

static status keep_first_rows(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const first_rows *op = (first_rows *)self;
    size_t known = key_table_count(op->seen);
    batch keys, kept;
    uint32_t *ids, *firsts;
    TRY(select_keys(cx, rows, op->keys, &keys));
    TRY(ALLOCATE(&cx->scratch, ids, rows->count));
    TRY(key_table_add(cx, op->seen, keys.columns, rows->count, ids));
    size_t added = key_table_count(op->seen) - known;
    TRY(find_first_rows(cx, ids, known, added, &firsts));
    TRY(batch_take(&cx->scratch, rows, firsts, added, &kept));
    return emit(cx, to, &kept);
}

static status open_first_rows(execution *run, spilling *self, const spill_part *part, flow **inputs, flow **out) {
    (void)part;
    first_rows *op;
    TRY(NEW(run->scope, op, 1));
    stage_init(&op->base, inputs[0], keep_first_rows);
    op->keys = self->keys[0];
    *out = &op->base.base;
    return key_table_create(run->cx, run->scope, ((deduplication *)self)->types, op->keys.count, KEYS_PRIVATE,
                            &op->seen);
}

static status drop_repeats(execution *run, const spilled_grouping *outer, const expr *call, flow **rows) {
    size_t width = outer->what.keys.count + outer->what.columns.count, operand_count = aggregate_operand_count(call);
    deduplication op = {
        {outer->base.node, 1, .needs = {{1, 64 * operand_count}}, open_first_rows, .is_sequential = true}};
    op.base.positions = aggregate_sees_order(call) ? RESTORE_ORDER : NO_POSITIONS;
    op.base.result_width = width + operand_count;
    TRY(ALLOCATE(run->scope, op.types, operand_count));
    for (size_t i = 0; i < operand_count; i++) {
        op.types[i] = (*expr_child(call, i))->type;
        TRY(PUSH(run->scope, &op.base.keys[0], (sort_column){width + i}));
    }
    operand_stage operands = {.what = &outer->what, .call = call};
    spool *input;
    stage_init(&operands.base, *rows, add_operands);
    TRY(spool_create(run, op.base.node, &operands.base.base, op.base.needs[0], 0, &input));
    TRY(spilling_start(run, &op.base));
    TRY(spill_spools(run, &op.base, &input, NULL));
    return spilling_finish(run, &op.base, rows);
}

typedef struct call_feeder {
    group_table *table;
    size_t call;
    uint64_t position;
} call_feeder;

static status feed_call(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    (void)morsel;
    call_feeder *feeder = sink;
    TRY(group_table_update(cx, feeder->table, feeder->call, rows, feeder->position));
    feeder->position += rows->count;
    return OK;
}

static status aggregate_call(execution *run, const spilled_grouping *op, const pile *source, call_feeder feeder) {
    const expr *call = op->what.calls.items[feeder.call];
    execution inner;
    flow *rows;
    TRY(spill_begin_part(run, &inner));
    TRY(pile_scan(inner.scope, *source, run->cx->settings->morsel_rows, false, &rows));
    if (call->distinct) TRY(drop_repeats(&inner, op, call, &rows));
    feeder.table->seen[feeder.call] = NULL;
    for (size_t morsel = 0; morsel < rows->morsel_count; morsel++)
        TRY(flow_read_morsel(run->cx, rows, morsel, feed_call, &feeder));
    arena_free(inner.scope);
    return OK;
}

static status aggregate_one_group(execution *run, spilled_grouping *op, const pile *rows) {
    group_table *table;
    new_groups_list groups = {0};
    batch first;
    uint32_t *ids;
    flow *result;
    execution inner;
    TRY(spill_begin_part(run, &inner));
    TRY(group_tables_create(run->cx, inner.scope, &op->what, 1, &table));
    TRY(chunk_read(run->cx, rows->chunks.items[0], &first));
    TRY(find_groups(run->cx, table, &first, &groups, &ids));
    for (size_t i = 0; i < op->what.calls.count; i++)
        TRY(aggregate_call(&inner, op, rows, (call_feeder){table, i, morsel_position(0)}));
    TRY(open_groups(&inner, op->base.node, groups, &result));
    return spill_end_part(&inner, &op->base, result);
}

static status tackle_part(execution *run, spilling *self, const spill_part *part) {
    spilled_grouping *op = (spilled_grouping *)self;
    if (!part->has_one_key) return spill_split(run, self, part);
    if (!grouping_has(&op->what, needs_whole_groups)) return spill_run_part(run, self, part);
    return aggregate_one_group(run, op, part->sides);
}

status spill_groups(execution *run, const plan *node, const grouping *what, spool *input, new_groups_list early,
                    flow **out) {
    spilled_grouping *op; /* group tables point into it until they are freed */
    TRY(ALLOCATE(run->scope, op, 1));
    *op = (spilled_grouping){{node, 1, .needs = {input->need}, open_part, tackle_part}, *what};
    TRY(index_groups(run->scope, early, &op->early));
    op->what.has_positions = early.count > 0 && grouping_has(what, aggregate_sees_order);
    op->base.positions = op->what.has_positions ? GIVE_POSITIONS : NO_POSITIONS;
    for (size_t i = 0; i < what->keys.count; i++)
        TRY(PUSH(run->scope, &op->base.keys[0], (sort_column){i}));
    flow *unmatched;
    TRY(spilling_start(run, &op->base));
    TRY(spill_spools(run, &op->base, &input, NULL));
    TRY(open_groups(run, node, early, &unmatched));
    TRY(spill_add_results(run, &op->base, unmatched));
    return spilling_finish(run, &op->base, out);
}
