/* feature_chain.c: a chain of as-of joins that all match against the same left rows, as a training set's do.
 * Method: the left rows are read once. Their keys are numbered and their times converted once for each run of joins
 *         that agree on those. Each join in turn then yields just its own columns, and frees all else that it held.
 * Memory: the left rows, the columns that the joins add, and what one join needs. */
#include "exec/asof/asof.h"
#include "exec/spill/spool.h"

enum { WORKING_BYTES_PER_ROW = 64 };

typedef struct feature {
    plan node; /* the join as a LEFT one, with only the right columns that are needed */
    const plan *original;
    size_t witness; /* of an INNER join: a column that is NULL just when there is no match */
    row_store values;
    row_ref *starts; /* where each batch of the labels starts among them */
} feature;

typedef struct feature_chain {
    flow base;
    const plan *top, *labels;
    row_store rows;
    LIST(feature) features; /* the top one first */
    bool drops_rows;
} feature_chain;

static bool can_link(const plan *node) {
    return node->kind == PLAN_ASOF && type_has_order_code(node->asof.left_time->type) &&
           (node->join == JOIN_LEFT || node->asof.right_time->kind == EXPR_COLUMN);
}

static status stop_if_uses(void *columns, expr **slot) {
    return expr_uses_any(*slot, *(column_list *)columns) ? STOP : OK;
}

/* Whether the joins from `top` down to `link` leave alone the columns that `link` adds. */
static bool is_independent(const plan *top, const plan *link) {
    for (const plan *node = top; node != link; node = plan_input(node, 0))
        if (plan_visit_exprs((plan *)node, stop_if_uses, &plan_input(link, 1)->columns) == STOP) return false;
    return true;
}

static size_t row_bytes(const plan *node) {
    return WORKING_BYTES_PER_ROW + likely_row_bytes(node->columns);
}

/* Small tables are better indexed all at once, with the left rows streaming past them. */
static const plan *find_labels(const ctx *cx, const plan *top) {
    size_t large = 0;
    const plan *node = top;
    for (; can_link(node) && is_independent(top, node); node = plan_input(node, 0))
        large += plan_rows_read(plan_input(node, 1)) > asof_cached_rows(cx);
    if (large < 2 || plan_rows_read(top) == SIZE_MAX) return NULL;
    return memory_has_room(cx->runtime->budget, plan_rows_read(node), row_bytes(top)) ? node : NULL;
}

static status add_feature(arena *scope, feature_chain *chain, const plan *node) {
    feature added = {.node = *node, .original = node, .witness = NOT_FOUND};
    column_list offered = plan_input(node, 1)->columns, *wanted = &added.node.columns;
    added.node.join = JOIN_LEFT;
    added.node.inputs.count = added.node.inputs.capacity = 0;
    TRY(PUSH(scope, &added.node.inputs, (plan *)chain->labels));
    TRY(PUSH(scope, &added.node.inputs, plan_input(node, 1)));
    *wanted = (column_list){0};
    for (size_t i = 0; i < offered.count; i++) {
        bool is_witness = node->join == JOIN_INNER && offered.items[i].id == node->asof.right_time->column;
        if (is_witness) added.witness = wanted->count;
        if (is_witness || column_position(chain->top->columns, offered.items[i].id) != NOT_FOUND)
            TRY(PUSH(scope, wanted, offered.items[i]));
    }
    chain->drops_rows |= node->join == JOIN_INNER;
    return wanted->count ? PUSH(scope, &chain->features, added) : OK;
}

static bool same_or_absent(const expr *a, const expr *b) {
    return a && b ? expr_equal(a, b) : a == b;
}

static bool have_same_left_side(const plan *a, const plan *b) {
    const asof_match *first = &a->asof, *second = &b->asof;
    if (a->keys.count != b->keys.count) return false;
    for (size_t i = 0; i < a->keys.count; i++)
        if (!expr_equal(a->keys.items[i], b->keys.items[i]) || a->null_safe.items[i] != b->null_safe.items[i])
            return false;
    return expr_equal(first->left_time, second->left_time) && same_or_absent(first->left_filter, second->left_filter) &&
           type_equal(first->right_time->type, second->right_time->type) && first->forward == second->forward &&
           (first->strict && !first->nearest) == (second->strict && !second->nearest);
}

/* A join that has only its left side, collected, with all of the labels' columns as its payload. */
static status prepare_labels(execution *run, const feature_chain *chain, const plan *like, asof_join **out) {
    plan *node;
    flow *rows;
    TRY(NEW(run->scope, node, 1));
    *node = *like;
    node->columns = chain->labels->columns;
    TRY(asof_join_create(run, node, out));
    TRY(store_scan(run->cx, run->scope, &chain->rows, &rows));
    TRY(asof_take_side(*out, &(*out)->left, rows));
    return side_collect(&(*out)->left);
}

/* What a join gathers may point into its right side, which is about to be freed. */
static status detach_batch(ctx *cx, stage *self, const batch *rows, receiver *to) {
    (void)self;
    batch flat;
    TRY(batch_new(&cx->scratch, rows->width, rows->count, &flat));
    for (size_t i = 0; i < rows->width; i++) {
        TRY(vector_flatten(&cx->scratch, &rows->columns[i], &flat.columns[i]));
        flat.columns[i].stable = false;
    }
    return emit(cx, to, &flat);
}

/* The left side that the joins share, prepared for the latest of them. */
typedef struct shared_left {
    execution run;
    asof_join *owner;
} shared_left;

static status open_feature(execution *run, const feature_chain *chain, shared_left *shared, const plan *node,
                           flow **out) {
    flow *inputs[2];
    TRY(store_scan(run->cx, run->scope, &chain->rows, &inputs[0]));
    TRY(open_with_kept_index(run, node, inputs[0], out));
    if (*out) return OK;
    TRY(open_plan(run, plan_input(node, 1), &inputs[1]));
    if (!memory_has_room(run->scope->budget, inputs[1]->row_estimate, row_bytes(node)))
        return asof_within_budget(run, node, inputs, out);
    if (!shared->owner || !have_same_left_side(shared->owner->node, node)) {
        arena_free(shared->run.scope);
        TRY(prepare_labels(&shared->run, chain, node, &shared->owner));
    }
    asof_join *join;
    TRY(asof_join_create(run, node, &join));
    join->keys = shared->owner->keys;
    join->left = shared->owner->left;
    join->left.join = join;
    join->left_keeper = shared->owner;
    TRY(asof_take_side(join, &join->right, inputs[1]));
    return asof_open_method(join, out);
}

static status line_up(arena *scope, batch_list labels, feature *joined) {
    const batch *values = joined->values.batches.items;
    TRY(ALLOCATE(scope, joined->starts, labels.count));
    for (size_t i = 0, index = 0, row = 0; i < labels.count; row += labels.items[i++].count) {
        for (; row >= values[index].count; index++)
            row -= values[index].count;
        joined->starts[i] = ref_make(index, row);
    }
    return OK;
}

static status match_all(execution *run, feature_chain *chain) {
    shared_left shared = {0};
    execution own;
    TRY(execution_nest(run, &shared.run));
    for (size_t i = chain->features.count; i-- > 0;) {
        feature *next = &chain->features.items[i];
        flow *matches;
        stage detached;
        TRY(explain_stand_in(run, next->original, &next->node, chain->rows.row_count));
        TRY(explain_note(run, &next->node, "shared left"));
        TRY(execution_nest(run, &own));
        TRY(open_feature(&own, chain, &shared, &next->node, &matches));
        stage_init(&detached, matches, detach_batch);
        TRY(store_collect(run->cx, run->scope, &detached.base, &next->values));
        arena_free(own.scope);
        TRY(line_up(run->scope, chain->rows.batches, next));
    }
    arena_free(shared.run.scope);
    return OK;
}

static status values_for_batch(ctx *cx, const feature *joined, size_t index, size_t count, batch *out) {
    const batch *values = joined->values.batches.items;
    row_ref next = joined->starts[index], *refs;
    if (ref_row(next) + count <= values[ref_batch(next)].count)
        return batch_slice(&cx->scratch, &values[ref_batch(next)], ref_row(next), count, out);
    TRY(ALLOCATE(&cx->scratch, refs, count));
    for (size_t i = 0; i < count; i++) {
        refs[i] = next;
        next = ref_row(next) + 1 < values[ref_batch(next)].count ? next + 1 : ref_make(ref_batch(next) + 1, 0);
    }
    return store_gather_rows(cx, &joined->values, joined->node.columns.count, refs, count, out);
}

static void place_columns(const batch *from, column_list offered, column_list wanted, batch *to) {
    for (size_t i = 0; i < offered.count; i++) {
        size_t position = column_position(wanted, offered.items[i].id);
        if (position != NOT_FOUND) to->columns[position] = from->columns[i];
    }
}

static status emit_batch(ctx *cx, const feature_chain *chain, size_t index, receiver *to) {
    const batch *labels = &chain->rows.batches.items[index];
    column_list wanted = chain->top->columns;
    batch joined, values;
    uint8_t *unmatched;
    TRY(NEW(&cx->scratch, unmatched, labels->count));
    TRY(batch_new(&cx->scratch, wanted.count, labels->count, &joined));
    place_columns(labels, chain->labels->columns, wanted, &joined);
    for (size_t i = 0; i < chain->features.count; i++) {
        const feature *next = &chain->features.items[i];
        TRY(values_for_batch(cx, next, index, labels->count, &values));
        place_columns(&values, next->node.columns, wanted, &joined);
        for (size_t row = 0; next->witness != NOT_FOUND && row < labels->count; row++)
            unmatched[row] |= vector_is_null(&values.columns[next->witness], row);
    }
    if (chain->drops_rows) TRY(batch_filter(&cx->scratch, &joined, unmatched, false, &joined));
    return emit(cx, to, &joined);
}

static status read_chain(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const feature_chain *chain = (feature_chain *)self;
    size_t count = chain->rows.batches.count, end = (morsel + 1) * count / self->morsel_count;
    for (size_t index = morsel * count / self->morsel_count; index < end; index++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(emit_batch(cx, chain, index, to));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status open_feature_chain(execution *run, const plan *top, flow **out) {
    const plan *labels = find_labels(run->cx, top);
    *out = NULL;
    if (!labels) return OK;
    feature_chain *chain;
    flow *rows;
    TRY(NEW(run->scope, chain, 1));
    *chain = (feature_chain){.top = top, .labels = labels};
    for (const plan *node = top; node != labels; node = plan_input(node, 0))
        TRY(add_feature(run->scope, chain, node));
    TRY(open_plan(run, labels, &rows));
    TRY(store_collect(run->cx, run->scope, rows, &chain->rows));
    TRY(match_all(run, chain));
    size_t morsels = divide_up(chain->rows.row_count, run->cx->settings->morsel_rows);
    chain->base = (flow){.morsel_count = size_min(morsels, chain->rows.batches.count),
                         .row_estimate = chain->rows.row_count,
                         .read = read_chain};
    *out = &chain->base;
    return OK;
}
