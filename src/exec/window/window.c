/* window.c: stores the input with every operand computed, and chooses a method. */
#include "exec/expr_lists.h"
#include "exec/sort/top_rows.h"
#include "exec/window/windowing.h"

enum { SORTING_BYTES_PER_ROW = 32 };

status read_operand(ctx *cx, const windowing *all, operand_source source, row_choice rows, vector *out) {
    if (source.column == NOT_FOUND)
        return vector_constant(&cx->scratch, source.value->type, &source.value->value, rows.count, out);
    if (!rows.whole)
        return store_gather(cx, &all->store, source.column, source.value->type, rows.refs, rows.count, out);
    *out = rows.whole->columns[source.column];
    return OK;
}

status read_operands(ctx *cx, const windowing *all, const window_column *column, row_choice rows, vector **out) {
    TRY(ALLOCATE(&cx->scratch, *out, column->operand_count));
    for (size_t i = 0; i < column->operand_count; i++)
        TRY(read_operand(cx, all, column->operands[i], rows, &(*out)[i]));
    return OK;
}

status reject_unless(ctx *cx, const vector *passes, const uint8_t **out) {
    vector truth;
    uint8_t *rejected;
    TRY(vector_flatten(&cx->scratch, passes, &truth));
    TRY(ALLOCATE(&cx->scratch, rejected, truth.count));
    for (size_t i = 0; i < truth.count; i++)
        rejected[i] = vector_is_null(&truth, i) || !((const uint8_t *)truth.data)[i];
    *out = rejected;
    return OK;
}

status read_filter(ctx *cx, const windowing *all, const window_column *column, row_choice rows, const uint8_t **out) {
    vector passes;
    *out = NULL;
    if (!column->filter.value) return OK;
    TRY(read_operand(cx, all, column->filter, rows, &passes));
    return reject_unless(cx, &passes, out);
}

status read_aggregate_rows(ctx *cx, const windowing *all, const window_column *column, size_t batch_index,
                           aggregate_rows *out) {
    row_choice rows = whole_rows(&all->store.batches.items[batch_index]);
    vector *operands;
    TRY(read_operands(cx, all, column, rows, &operands));
    *out = (aggregate_rows){operands, rows.count, .position = (uint64_t)ref_make(batch_index, 0) + 1};
    return read_filter(cx, all, column, rows, &out->skipped);
}

status emit_windowed(ctx *cx, const windowing *all, size_t batch_index, vector *results, receiver *to) {
    batch rows = all->store.batches.items[batch_index];
    rows.width = all->passing.count;
    TRY(batch_concatenate_columns(&cx->scratch, &rows, &(batch){rows.count, all->node->made.count, results}, &rows));
    for (size_t i = 0; i < all->passing.count; i++)
        rows.columns[i].stable = true;
    TRY(select_columns(cx, &rows, all->made, all->node->columns, &rows));
    batch numbers = {rows.count, 1, all->store.batches.items[batch_index].columns + all->width};
    if (all->numbered) TRY(batch_concatenate_columns(&cx->scratch, &rows, &numbers, &rows));
    return emit(cx, to, &rows);
}

static status store_operand(execution *run, expr *value, expr_list *stored, operand_source *out) {
    *out = (operand_source){value, NOT_FOUND};
    return value->kind == EXPR_LITERAL ? OK : find_or_append_expr(run->scope, value, stored, &out->column);
}

static status plan_column(execution *run, const expr *window, expr_list *stored, window_column *out) {
    const expr *call = window_call(window);
    *out = (window_column){.window = window, .call = call, .operand_count = aggregate_operand_count(call)};
    TRY(ALLOCATE(run->scope, out->operands, out->operand_count));
    for (size_t i = 0; i < out->operand_count; i++)
        TRY(store_operand(run, *expr_child(call, i), stored, &out->operands[i]));
    if (call->filter) TRY(store_operand(run, call->filter, stored, &out->filter));
    TRY(store_operand(run, window->args.items[WINDOW_START], stored, &out->bounds[0]));
    return store_operand(run, window->args.items[WINDOW_END], stored, &out->bounds[1]);
}

static status plan_storage(execution *run, windowing *all, expr_list *stored) {
    const plan *node = all->node;
    for (size_t i = 0; i < node->columns.count; i++)
        if (column_position(node->made, node->columns.items[i].id) == NOT_FOUND)
            TRY(PUSH(run->scope, &all->passing, node->columns.items[i]));
    TRY(columns_append(run->scope, &all->made, all->passing));
    TRY(columns_append(run->scope, &all->made, node->made));
    TRY(column_references(run->cx, run->scope, all->passing, stored));

    all->key_count = node->keys.count + node->order.count;
    TRY(NEW(run->scope, all->keys, all->key_count));
    for (size_t i = 0; i < all->key_count; i++) {
        sort_key key = i < node->keys.count ? (sort_key){node->keys.items[i]} : node->order.items[i - node->keys.count];
        TRY(store_sort_key(run->scope, key, stored, &all->keys[i]));
    }
    TRY(ALLOCATE(run->scope, all->columns, node->exprs.count));
    for (size_t i = 0; i < node->exprs.count; i++)
        TRY(plan_column(run, node->exprs.items[i], stored, &all->columns[i]));
    return OK;
}

status compute_windows(execution *run, const windowing *all, flow **out) {
    TRY(sweep_windows(run, all, out));
    if (*out) return explain_note(run, all->node, "swept: the rows were in order");
    TRY(open_series(run, all, out));
    if (*out) return explain_note(run, all->node, "in blocks: the rows were in order");
    TRY(open_totals(run, all, out));
    if (*out) return explain_note(run, all->node, "grouped");
    TRY(sort_windows(run, all, out));
    return explain_note(run, all->node, "sorted");
}

status open_window(execution *run, const plan *node, flow **out) {
    const plan *input = plan_input(node, 0);
    expr_list stored = {0};
    windowing *all;
    flow *rows;
    TRY(NEW(run->scope, all, 1));
    all->node = node;
    TRY(open_plan(run, input, &rows));
    if (node->exprs.count == 0) {
        TRY(column_references(run->cx, run->scope, node->columns, &stored));
        return project_flow(run->scope, rows, input->columns, stored, out);
    }
    TRY(plan_storage(run, all, &stored));
    TRY(project_flow(run->scope, rows, input->columns, stored, &rows));
    TRY(keep_top_rows(run, node, all->keys, &rows));
    all->width = stored.count;
    spool *held;
    footprint need = {.copies = 2, .row_bytes = SORTING_BYTES_PER_ROW + node->exprs.count * sizeof(int64_t)};
    TRY(spool_create(run, node, rows, need, spill_allowance(run->cx), &held));
    TRY(spool_fill_memory(run->cx, held));
    if (held->overflowed) return spill_windows(run, all, held, out);
    TRY(spool_store(run, held, &all->store));
    return compute_windows(run, all, out);
}
