#include "column/row_store.h"

typedef struct collector {
    keeper *keepers; /* one for each worker */
    batch_list *morsels;
} collector;

static status collect_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    const collector *all = sink;
    keeper *holder = &all->keepers[cx->worker];
    batch kept;
    TRY(batch_keep(holder, rows, &kept));
    return PUSH(holder->scope, &all->morsels[morsel], kept);
}

status keepers_create(ctx *cx, arena *scope, keeper **out) {
    arena *arenas;
    TRY(arena_children(scope, cx->settings->threads, &arenas));
    TRY(NEW(scope, *out, cx->settings->threads));
    for (size_t i = 0; i < cx->settings->threads; i++)
        (*out)[i].scope = &arenas[i];
    return OK;
}

status store_collect(ctx *cx, arena *scope, flow *source, row_store *out) {
    collector all;
    batch_list batches = {0};
    TRY(keepers_create(cx, scope, &all.keepers));
    TRY(NEW(scope, all.morsels, source->morsel_count));
    TRY(flow_run(cx, source, collect_batch, &all));
    for (const batch_list *found = all.morsels; found < all.morsels + source->morsel_count; found++)
        for (size_t i = 0; i < found->count; i++)
            TRY(PUSH(scope, &batches, found->items[i]));
    return store_create(cx, scope, batches, out);
}

typedef struct store_flow {
    flow base;
    batch_list batches;
    morsel_cuts cuts;
} store_flow;

static status read_stored(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const store_flow *scan = (store_flow *)self;
    for (size_t i = scan->cuts.starts.items[morsel]; i < scan->cuts.starts.items[morsel + 1]; i++) {
        batch rows;
        TRY(batch_lend(&cx->scratch, &scan->batches.items[i], &rows));
        TRY(emit(cx, to, &rows));
    }
    return OK;
}

status store_scan(ctx *cx, arena *scope, const row_store *store, flow **out) {
    store_flow *scan;
    TRY(NEW(scope, scan, 1));
    scan->batches = store->batches;
    for (size_t i = 0; i < store->batches.count; i++)
        TRY(cuts_add_batch(cx, scope, &scan->cuts, store->batches.items[i].count));
    scan->base = (flow){.morsel_count = scan->cuts.morsel_count, .row_estimate = store->row_count, .read = read_stored};
    *out = &scan->base;
    return cuts_finish(scope, &scan->cuts);
}
