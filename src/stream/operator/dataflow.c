#include "stream/operator/graph.h"
#include "stream/operator/keyed_state.h"

status dataflow_create(ctx *cx, arena *scope, const plan *root, dataflow_options options, dataflow **out) {
    graph *all;
    TRY(NEW(scope, all, 1));
    *all = (graph){.base = {.watermark = NO_WATERMARK, .next_timer = INT64_MAX}, .options = options, .scope = scope};
    TRY(arena_children(scope, 1, &all->step_scope));
    *out = &all->base;
    return graph_build(cx, all, root);
}

static status run_step(ctx *cx, graph *all) {
    step_rows result;
    TRY(all->root->methods->open_step(cx, all->root, &result));
    TRY(flow_unstable(all->step_scope, &result.rows));
    TRY(all->output->take(cx, all->output, result.rows));
    settle_node(all->root);
    watermarks_end_step(all);
    all->base.is_finished = all->root->is_finished;
    for (size_t i = 0, stateful = 0; i < all->nodes.count; i++)
        if (all->nodes.items[i]->stateful)
            stateful_node_report(all->nodes.items[i], &all->base.operators.items[stateful++]);
    return OK;
}

status dataflow_step(ctx *cx, dataflow *self, arrival_list arrivals, int64_t now, dataflow_output *to) {
    graph *all = (graph *)self;
    all->arrivals = arrivals;
    all->now = now;
    all->output = to;
    self->wants_step = false;
    self->next_timer = INT64_MAX;
    for (size_t i = 0; i < self->inputs.count; i++)
        self->inputs.items[i].runs_ahead = false;
    arena_mark mark = arena_save(&cx->scratch);
    status outcome = run_step(cx, all);
    arena_rewind(&cx->scratch, mark);
    /* Small steps come often, so their memory is kept for the next. */
    bool is_small = arena_bytes(all->step_scope) <= MEMORY_HUGE_PAGE;
    arena_rewind(all->step_scope, (arena_mark){0});
    if (!is_small) arena_release_spare(all->step_scope);
    return outcome;
}

/* The first table has one value, with the watermarks and whatever else is small. The operators' tables follow. */

static void archive_nodes(archive *a, const graph *all) {
    for (size_t i = 0; i < all->nodes.count; i++)
        if (all->nodes.items[i]->methods->archive) all->nodes.items[i]->methods->archive(a, all->nodes.items[i]);
}

static status save_nodes(const graph *all, arena *scope, state_table_list *out) {
    archive a = {.saved.scope = scope};
    state_table saved = {0};
    datum bytes = {0};
    batch row;
    archive_nodes(&a, all);
    TRY(text_finish(&a.saved, &bytes.bytes));
    TRY(state_table_add_field(scope, &saved, type_of(TYPE_BINARY)));
    TRY(batch_new(scope, 1, 1, &row));
    TRY(vector_from_datums(scope, type_of(TYPE_BINARY), &bytes, 1, row.columns));
    TRY(PUSH(scope, &saved.batches, row));
    return PUSH(scope, out, saved);
}

status dataflow_start_saving(ctx *cx, dataflow *self, arena *scope, state_table_list *out) {
    const graph *all = (graph *)self;
    *out = (state_table_list){0};
    TRY(save_nodes(all, scope, out));
    for (size_t i = 0; i < all->nodes.count; i++)
        if (all->nodes.items[i]->stateful) TRY(stateful_node_save(cx, all->nodes.items[i], scope, out));
    return OK;
}

status dataflow_save_more(ctx *cx, dataflow *self, size_t most_keys, bool *is_whole) {
    const graph *all = (graph *)self;
    *is_whole = true;
    for (size_t i = 0; i < all->nodes.count && *is_whole; i++) {
        const stream_operator *op = all->nodes.items[i]->stateful;
        if (op && op->keyed) TRY(keyed_save_more(cx, op->keyed, most_keys, is_whole));
    }
    return OK;
}

static bool has_same_fields(const state_table *a, const state_table *b) {
    return type_same_shape(type_struct(a->fields), type_struct(b->fields));
}

/* A new dataflow saves empty tables, which show the shape that the restored ones must have. */
static status check_shape(ctx *cx, dataflow *self, state_table_list saved) {
    state_table_list expected;
    bool fits;
    TRY(dataflow_start_saving(cx, self, ((graph *)self)->step_scope, &expected));
    TRY(dataflow_save_more(cx, self, SIZE_MAX, &fits));
    fits = saved.count == expected.count;
    for (size_t i = 0; fits && i < saved.count; i++)
        fits = has_same_fields(&saved.items[i], &expected.items[i]);
    fits = fits && saved.items[0].batches.count == 1 && saved.items[0].batches.items[0].count == 1;
    return fits ? OK : fail_damaged_state(cx);
}

status dataflow_restore(ctx *cx, dataflow *self, state_table_list saved) {
    graph *all = (graph *)self;
    TRY(check_shape(cx, self, saved));
    archive a = {.loads_into = all->scope, .unread = vector_str(saved.items[0].batches.items[0].columns, 0)};
    archive_nodes(&a, all);
    TRY(archive_finish_loading(cx, &a));
    const state_table *next = saved.items + 1;
    for (size_t i = 0; i < all->nodes.count; i++)
        if (all->nodes.items[i]->stateful) TRY(stateful_node_restore(cx, all->nodes.items[i], &next));
    self->wants_step = self->operators.count > 0 && all->options.mode != OUTPUT_COMPLETE;
    return OK;
}
