/* outlet.c: from the dataflow to the sink, either at once or through a bounded queue and the writer's thread.
 * The end of an epoch travels the same way as the rows, so the sink sees it in its place among them. */
#include "stream/operator/operator.h"
#include "stream/running.h"

enum { MOST_QUEUED_ROWS = 1 << 20 };

static status write_or_abandon(ctx *cx, stream_query *query, stream_sink *sink, flow *rows, uint64_t batch_id) {
    status outcome = sink->write(cx, sink, rows, batch_id);
    if (outcome != STOP) return outcome;
    query->output.was_refused = true;
    query_abandon(query);
    return check_interrupt(cx);
}

status write_stored(ctx *cx, stream_query *query, stream_sink *sink, const row_store *store, uint64_t batch_id) {
    flow *rows;
    TRY(store_scan(cx, &cx->scratch, store, &rows));
    TRY(flow_unstable(&cx->scratch, &rows));
    TRY(write_or_abandon(cx, query, sink, rows, batch_id));
    if (sink->wants_cut) host_wake(&query->host);
    return OK;
}

static status pass_cut(ctx *cx, outlet *self) {
    stream_query *query = self->query;
    if (self->sink->cut) TRY(self->sink->cut(cx, self->sink, query->ending.saved.epoch));
    pthread_mutex_lock(&query->lock);
    query->stage = EPOCH_COMMITTING;
    pthread_cond_broadcast(&query->changed);
    pthread_mutex_unlock(&query->lock);
    return OK;
}

static status claim_slot(ctx *cx, outlet *self, outlet_slot **out) {
    status outcome = OK;
    pthread_mutex_lock(&self->query->lock);
    while (outcome == OK && (self->filled - self->taken == OUTLET_SLOTS || self->queued_rows >= MOST_QUEUED_ROWS))
        outcome = query_wait_for(cx, self->query, &self->changed);
    *out = &self->slots[self->filled % OUTLET_SLOTS];
    pthread_mutex_unlock(&self->query->lock);
    return outcome;
}

static void post_slot(outlet *self, const outlet_slot *slot) {
    pthread_mutex_lock(&self->query->lock);
    self->filled++;
    self->queued_rows += slot->rows.row_count;
    pthread_mutex_unlock(&self->query->lock);
    pthread_cond_broadcast(&self->changed);
}

static void empty_slot(outlet_slot *slot) {
    arena_free(&slot->scope);
    *slot = (outlet_slot){.scope = slot->scope};
}

static status take_output(ctx *cx, dataflow_output *base, flow *rows) {
    outlet *self = (outlet *)base;
    stream_query *query = self->query;
    TRY(flow_counted(&query->step, rows, &self->rows, &rows));
    if (!self->is_queued) return write_or_abandon(cx, query, self->sink, rows, query->epoch - 1);
    outlet_slot *slot;
    TRY(claim_slot(cx, self, &slot));
    TRY(store_collect(cx, &slot->scope, rows, &slot->rows));
    slot->batch_id = query->epoch - 1;
    if (slot->rows.row_count > 0 || query->options.mode == OUTPUT_COMPLETE)
        post_slot(self, slot);
    else
        empty_slot(slot);
    return OK;
}

status outlet_cut(ctx *cx, stream_query *query) {
    outlet *self = &query->output;
    if (!self->is_queued) return pass_cut(cx, self);
    outlet_slot *slot;
    TRY(claim_slot(cx, self, &slot));
    slot->is_cut = true;
    post_slot(self, slot);
    return OK;
}

void outlet_init(stream_query *query, stream_sink *sink) {
    outlet *self = &query->output;
    self->base.take = take_output;
    self->query = query;
    self->sink = sink;
    self->is_queued = !sink->is_direct && query->options.trigger == TRIGGER_REAL_TIME;
}

/* `*out` is NULL once the driver is done and the queue is empty. */
static status next_slot(ctx *cx, outlet *self, outlet_slot **out) {
    status outcome = check_interrupt(cx);
    pthread_mutex_lock(&self->query->lock);
    while (outcome == OK && self->taken == self->filled && !self->query->driver_done)
        outcome = query_wait_for(cx, self->query, &self->changed);
    *out = self->taken == self->filled ? NULL : &self->slots[self->taken % OUTLET_SLOTS];
    pthread_mutex_unlock(&self->query->lock);
    return outcome;
}

status run_writer(ctx *cx, stream_query *query) {
    outlet *self = &query->output;
    for (arena_mark mark = arena_save(&cx->scratch);; arena_rewind(&cx->scratch, mark)) {
        outlet_slot *slot;
        TRY(next_slot(cx, self, &slot));
        if (!slot) return OK;
        TRY(slot->is_cut ? pass_cut(cx, self) : write_stored(cx, query, self->sink, &slot->rows, slot->batch_id));
        size_t written = slot->rows.row_count;
        empty_slot(slot);
        pthread_mutex_lock(&query->lock);
        self->taken++;
        self->queued_rows -= written;
        pthread_mutex_unlock(&query->lock);
        pthread_cond_broadcast(&self->changed);
    }
}
