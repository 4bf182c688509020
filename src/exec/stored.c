/* stored.c: rows that one part of a plan computes and others read: shared CTEs, the domain of a correlated
 * subquery, and the levels of a recursion. */
#include "exec/spill/spool.h"

typedef struct stored_rows {
    uint64_t source;
    pile rows;
    struct stored_rows *earlier;
} stored_rows;

status provide_pile(execution *run, uint64_t source, pile rows) {
    stored_rows *added;
    TRY(NEW(run->scope, added, 1));
    *added = (stored_rows){source, rows, run->stored};
    run->stored = added;
    return OK;
}

/* Lets the PLAN_STORED leaves of `source` that are opened from now on read these rows. */
static status provide_rows(execution *run, uint64_t source, const row_store *rows) {
    pile held;
    TRY(pile_of_batches(run->scope, rows->batches, &held));
    return provide_pile(run, source, held);
}

static const pile *find_rows(const execution *run, uint64_t source) {
    for (; run; run = run->parent)
        for (const stored_rows *next = run->stored; next; next = next->earlier)
            if (next->source == source) return &next->rows;
    return NULL;
}

static status compute_shared(execution *run, const plan *reader) {
    while (run->parent)
        run = run->parent;
    flow *rows;
    pile held;
    TRY(open_plan(run, reader->shared->root, &rows));
    TRY(spool_whole(run, reader, rows, &held));
    return provide_pile(run, reader->shared->source, held);
}

typedef struct field_picker {
    stage base;
    index_list fields;
} field_picker;

static status pick_fields(ctx *cx, stage *self, const batch *rows, receiver *to) {
    index_list fields = ((field_picker *)self)->fields;
    batch picked;
    TRY(batch_new(&cx->scratch, fields.count, rows->count, &picked));
    for (size_t i = 0; i < fields.count; i++)
        picked.columns[i] = rows->columns[fields.items[i]];
    return emit(cx, to, &picked);
}

static status scan_fields(execution *run, pile rows, index_list fields, flow **out) {
    field_picker *op;
    TRY(NEW(run->scope, op, 1));
    TRY(pile_scan(run->scope, rows, run->cx->settings->morsel_rows, false, out));
    stage_init(&op->base, *out, pick_fields);
    op->fields = fields;
    *out = &op->base.base;
    return OK;
}

status open_stored(execution *run, const plan *node, flow **out) {
    if (node->shared && !find_rows(run, node->source)) TRY(compute_shared(run, node));
    return scan_fields(run, *find_rows(run, node->source), node->scan.fields, out);
}

/* Runs one level in `level`'s memory, and copies its rows out to `run`'s. */
static status run_level(execution *run, execution *level, const plan *body, row_store *rows) {
    flow *produced;
    row_store collected;
    batch_list copies = {0};
    TRY(open_plan(level, body, &produced));
    TRY(store_collect(run->cx, level->scope, produced, &collected));
    for (size_t i = 0; i < collected.batches.count; i++) {
        const batch *original = &collected.batches.items[i];
        batch copy;
        TRY(batch_new(run->scope, original->width, original->count, &copy));
        for (size_t column = 0; column < copy.width; column++)
            TRY(vector_copy(run->scope, &original->columns[column], &copy.columns[column]));
        TRY(PUSH(run->scope, &copies, copy));
    }
    *rows = (row_store){.batches = copies, .row_count = collected.row_count};
    return OK;
}

static status check_recursion_limits(ctx *cx, const plan *node, size_t level, size_t row_count) {
    size_t most_levels = node->level_limit ? node->level_limit : cx->settings->recursion_level_limit;
    if (level > most_levels)
        return fail(cx, ERR_RECURSION_LEVEL_LIMIT_EXCEEDED, node->at,
                    "This recursion goes on past %zu levels. MAX RECURSION LEVEL can allow more.", most_levels);
    if (node->limit != NO_LIMIT || row_count <= cx->settings->recursion_row_limit) return check_interrupt(cx);
    return fail(cx, ERR_RECURSION_ROW_LIMIT_EXCEEDED, node->at,
                "This recursion makes more than %zu rows. A LIMIT above it can allow more.",
                cx->settings->recursion_row_limit);
}

status open_recursion(execution *run, const plan *node, flow **out) {
    arena *temporary;
    TRY(arena_children(run->scope, 1, &temporary));
    batch_list all = {0};
    row_store newest = {0};
    for (size_t level = 1, row_count = 0; row_count < node->limit; level++) {
        execution inner = {.cx = run->cx, .scope = temporary, .parent = run};
        arena_mark mark = arena_save(&run->cx->scratch);
        TRY(provide_rows(&inner, node->source, &newest));
        TRY(run_level(run, &inner, plan_input(node, level > 1), &newest));
        arena_rewind(&run->cx->scratch, mark);
        arena_free(temporary);
        if (newest.row_count == 0) break;
        row_count += newest.row_count;
        TRY(check_recursion_limits(run->cx, node, level, row_count));
        for (size_t i = 0; i < newest.batches.count; i++)
            TRY(PUSH(run->scope, &all, newest.batches.items[i]));
    }
    index_list fields = {0};
    for (size_t i = 0; i < node->columns.count; i++)
        TRY(PUSH(run->scope, &fields, column_position(node->made, node->columns.items[i].id)));
    pile rows;
    TRY(pile_of_batches(run->scope, all, &rows));
    return scan_fields(run, rows, fields, out);
}
