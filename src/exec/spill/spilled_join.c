#include "exec/spill/spilled_join.h"

#include "exec/expr_lists.h"

status spilled_join_init(execution *run, const plan *node, spilled_join *op) {
    op->base.node = node;
    op->base.side_count = 2;
    op->base.needs_first_side = node->join != JOIN_RIGHT && node->join != JOIN_FULL;
    op->base.positions = order_is_seen(run, node) ? RESTORE_ORDER : NO_POSITIONS;
    op->base.result_width = node->columns.count;
    for (size_t side = 0; side < 2; side++) {
        expr_list keys = side ? node->right_keys : node->keys;
        TRY(column_references(run->cx, run->scope, plan_input(node, side)->columns, &op->stored[side]));
        for (size_t i = 0; i < keys.count; i++) {
            sort_column key;
            TRY(store_sort_key(run->scope, (sort_key){keys.items[i]}, &op->stored[side], &key));
            TRY(PUSH(run->scope, &op->base.keys[side], key));
        }
    }
    return spilling_start(run, &op->base);
}

/* A join that can be changed without harm to the original. Of its inputs, only the columns are real. */
static status copy_join(arena *scope, const plan *original, plan **out) {
    plan *inputs[2];
    for (size_t side = 0; side < 2; side++) {
        TRY(plan_new(scope, PLAN_STORED, NULL, NULL, &inputs[side]));
        TRY(columns_append(scope, &inputs[side]->columns, plan_input(original, side)->columns));
    }
    plan shallow = *original;
    shallow.inputs.items = inputs;
    return plan_copy(scope, &shallow, out);
}

/* Gives the left input one more column, which the join passes on last. */
static status pass_number(execution *run, plan *join) {
    column number = new_column(run->cx, STR(""), type_of(TYPE_BIGINT));
    TRY(PUSH(run->scope, &plan_input(join, 0)->columns, number));
    return PUSH(run->scope, &join->columns, number);
}

status spilled_join_run(execution *run, spilled_join *op, spool **inputs, flow **out) {
    flow *rows[2];
    TRY(copy_join(run->scope, op->base.node, &op->node));
    for (size_t side = 0; side < 2; side++) {
        column_list *columns = &plan_input(op->node, side)->columns;
        expr_list stored = op->stored[side];
        TRY(project_flow(run->scope, &inputs[side]->base, *columns, stored, &rows[side]));
        while (columns->count < stored.count)
            TRY(PUSH(run->scope, columns, new_column(run->cx, STR(""), stored.items[columns->count]->type)));
    }
    if (op->base.positions == RESTORE_ORDER) TRY(pass_number(run, op->node));
    TRY(spill_spools(run, &op->base, inputs, rows));
    return spilling_finish(run, &op->base, out);
}

typedef struct block_join {
    const plan *node;
    plan *step;                /* the join with one block, which gives each left row's number last */
    _Atomic uint64_t *matched; /* a bit for each left row */
} block_join;

typedef struct block_stage {
    stage base;
    const block_join *all;
} block_stage;

static bool asks_existence(const plan *node) {
    return node->join >= JOIN_SEMI;
}

static bool has_matched(const block_join *all, int64_t row) {
    return all->matched[row / 64] >> row % 64 & 1;
}

static status mark_rows(ctx *cx, const block_join *all, const batch *rows, vector *out) {
    TRY(vector_new(&cx->scratch, type_of(TYPE_BOOLEAN), rows->count, out));
    for (size_t i = 0; i < rows->count; i++)
        ((uint8_t *)out->data)[i] = has_matched(all, batch_numbers(rows)[i]);
    return OK;
}

static status keep_rows(ctx *cx, const block_join *all, bool matched, const batch *rows, batch *out) {
    vector marks;
    TRY(mark_rows(cx, all, rows, &marks));
    return batch_filter(&cx->scratch, rows, marks.data, matched, out);
}

static status skip_matched(ctx *cx, stage *self, const batch *rows, receiver *to) {
    batch unmatched;
    TRY(keep_rows(cx, ((block_stage *)self)->all, false, rows, &unmatched));
    return emit(cx, to, &unmatched);
}

static status note_matches(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const block_join *all = ((block_stage *)self)->all;
    vector numbers;
    TRY(vector_flatten(&cx->scratch, &rows->columns[rows->width - 1], &numbers));
    for (size_t i = 0; i < rows->count; i++) {
        if (vector_is_null(&numbers, i)) continue;
        uint64_t row = ((const uint64_t *)numbers.data)[i], bit = (uint64_t)1 << row % 64;
        if (atomic_fetch_or(&all->matched[row / 64], bit) & bit && all->node->at_most_one)
            return fail_many_rows(cx, all->node);
    }
    return asks_existence(all->node) ? OK : emit(cx, to, &(batch){rows->count, rows->width - 1, rows->columns});
}

/* The rows that come out once every block has been tried. */
static status settle_rows(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const block_join *all = ((block_stage *)self)->all;
    const plan *node = all->node;
    batch kept = *rows, result;
    if (node->join != JOIN_MARK) TRY(keep_rows(cx, all, node->join == JOIN_SEMI, rows, &kept));
    TRY(batch_new(&cx->scratch, node->columns.count, kept.count, &result));
    for (size_t i = 0; i < result.width; i++) {
        size_t position = column_position(plan_input(node, 0)->columns, node->columns.items[i].id);
        if (position != NOT_FOUND)
            result.columns[i] = kept.columns[position];
        else if (node->join == JOIN_MARK)
            TRY(mark_rows(cx, all, &kept, &result.columns[i]));
        else
            TRY(vector_new_null(&cx->scratch, node->columns.items[i].type, kept.count, &result.columns[i]));
    }
    return emit(cx, to, &result);
}

static status plan_step(execution *run, block_join *all) {
    const plan *node = all->node;
    TRY(copy_join(run->scope, node, &all->step));
    all->step->at_most_one = false;
    all->step->join = node->join == JOIN_RIGHT || node->join == JOIN_FULL ? JOIN_RIGHT : JOIN_INNER;
    if (asks_existence(node)) {
        all->step->join = JOIN_SEMI;
        all->step->columns.count = 0;
    }
    return pass_number(run, all->step);
}

static status join_block(execution *run, spilled_join *op, const block_join *all, flow *left, pile right) {
    block_stage before = {.all = all}, after = {.all = all};
    flow *inputs[] = {left, NULL}, *joined;
    stage_init(&before.base, left, skip_matched);
    if (asks_existence(all->node) || all->node->kind == PLAN_ASOF) inputs[0] = &before.base.base;
    execution inner;
    TRY(spill_begin_part(run, &inner));
    TRY(pile_scan(inner.scope, right, run->cx->settings->morsel_rows, false, &inputs[1]));
    TRY(op->open_streaming_left(&inner, all->step, inputs, &joined));
    stage_init(&after.base, joined, note_matches);
    return spill_end_part(&inner, &op->base, &after.base.base);
}

status join_by_blocks(execution *run, spilled_join *op, const pile *left, const pile *right) {
    block_join all = {op->node};
    flow *left_rows;
    index_list cuts = {0};
    TRY(plan_step(run, &all));
    TRY(NEW(run->scope, all.matched, divide_up(left->row_count, 64)));
    TRY(pile_scan(run->scope, *left, run->cx->settings->morsel_rows, true, &left_rows));
    for (size_t first = 0; first < right->chunks.count;
         first = spill_block_end(run->cx, right, op->base.needs[1], first))
        TRY(PUSH(run->scope, &cuts, first));
    TRY(PUSH(run->scope, &cuts, right->chunks.count));
    bool last_first = op->node->kind == PLAN_ASOF && !op->node->asof.forward;
    for (size_t step = 0; step + 1 < cuts.count; step++) {
        const size_t *cut = &cuts.items[last_first ? cuts.count - 2 - step : step];
        TRY(join_block(run, op, &all, left_rows, pile_slice(right, cut[0], cut[1])));
    }
    if (op->node->join == all.step->join && !asks_existence(op->node)) return OK;
    block_stage last = {.all = &all};
    stage_init(&last.base, left_rows, settle_rows);
    return spill_add_results(run, &op->base, &last.base.base);
}
