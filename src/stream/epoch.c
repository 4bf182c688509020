/* epoch.c: ending an epoch, by the steps in sink.h. The driver only copies state; the committer does all that waits
 * for a disk or a broker, while the next epoch's rows flow. */
#include "base/system.h"
#include "stream/running.h"

status epoch_describe(ctx *cx, stream_query *self, arena *scope, uint64_t epoch, checkpoint *out) {
    *out = (checkpoint){.epoch = epoch, .query_id = self->id, .signature = self->signature};
    for (size_t i = 0; i < self->inputs.count; i++) {
        stream_source *source = self->inputs.items[i].source;
        str position = {0};
        if (source->save) TRY(source->save(cx, source, scope, &position));
        TRY(PUSH(scope, &out->positions, position));
        TRY(PUSH(scope, &out->origins, str_of(origin_name(self->flow->inputs.items[i].scan->table->stream->kind))));
    }
    return OK;
}

/* With the lock held. An epoch's end reaches the committer from the writer, if there is one, and its state from the
 * driver. */
static bool no_epoch_can_come(const stream_query *self) {
    bool awaits_writer = self->output.is_queued && self->stage != EPOCH_COMMITTING;
    return awaits_writer ? self->writer_done : self->driver_done;
}

static status await_stage(ctx *cx, stream_query *self, epoch_stage wanted) {
    status outcome = OK;
    pthread_mutex_lock(&self->lock);
    while (outcome == OK && (self->stage != wanted || self->ending.is_copying)) {
        bool is_in_vain = wanted == EPOCH_COMMITTING && no_epoch_can_come(self);
        outcome = is_in_vain ? STOP : query_wait_for(cx, self, &self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

status epoch_copy_state(ctx *cx, stream_query *self, size_t most_keys) {
    bool is_whole = false;
    if (self->ending.is_copying) TRY(dataflow_save_more(cx, self->flow, most_keys, &is_whole));
    if (!is_whole) return OK;
    pthread_mutex_lock(&self->lock);
    self->ending.is_copying = false;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return OK;
}

static status epoch_await(ctx *cx, stream_query *self) {
    TRY(epoch_copy_state(cx, self, SIZE_MAX));
    return await_stage(cx, self, EPOCH_OPEN);
}

status epoch_close(ctx *cx, stream_query *self, uint64_t catch_ups) {
    epoch_end *ending = &self->ending;
    stream_sink *rejects_sink = self->rejected.sink;
    TRY(epoch_await(cx, self));
    TRY(epoch_describe(cx, self, &ending->scope, self->epoch, &ending->saved));
    if (self->checkpoints.path.size) TRY(dataflow_start_saving(cx, self->flow, &ending->scope, &ending->saved.state));
    TRY(progress_write(self, ending, microseconds_now()));
    if (rejects_sink && rejects_sink->cut) TRY(rejects_sink->cut(cx, rejects_sink, self->epoch));
    ending->catch_ups = catch_ups;
    pthread_mutex_lock(&self->lock);
    self->stage = EPOCH_QUEUED;
    ending->is_copying = self->checkpoints.path.size > 0;
    pthread_mutex_unlock(&self->lock);
    self->has_stepped = false;
    self->epoch++;
    return outlet_cut(cx, self);
}

/* Rejects go first: after a crash they may come twice, but are not lost. */
static status commit(ctx *cx, stream_query *self, const checkpoint *saved) {
    bool is_durable = self->checkpoints.path.size > 0;
    if (is_durable) TRY(checkpoint_store(cx, &self->checkpoints, saved));
    stream_sink *sinks[] = {self->rejected.sink, self->output.sink};
    for (size_t i = 0; i < COUNT_OF(sinks); i++)
        if (sinks[i] && sinks[i]->commit) TRY(sinks[i]->commit(cx, sinks[i], saved->epoch));
    return is_durable ? checkpoint_settle(cx, &self->checkpoints, saved->epoch) : OK;
}

status run_committer(ctx *cx, stream_query *self) {
    epoch_end *ending = &self->ending;
    for (arena_mark mark = arena_save(&cx->scratch);; arena_rewind(&cx->scratch, mark)) {
        status outcome = await_stage(cx, self, EPOCH_COMMITTING);
        if (outcome != OK) return outcome == STOP ? OK : outcome;
        TRY(commit(cx, self, &ending->saved));
        TRY(progress_publish(self, ending->progress));
        arena_free(&ending->scope);
        pthread_mutex_lock(&self->lock);
        self->stage = EPOCH_OPEN;
        if (self->catch_ups_answered < ending->catch_ups) self->catch_ups_answered = ending->catch_ups;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
        host_wake(&self->host);
    }
}
