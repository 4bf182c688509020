/* driver.c: the loop that takes rows, steps the dataflow, and decides when an epoch ends.
 * It sleeps in poll, on the bell and the sources' descriptors, so a row waits for no timer. */
#include "base/system.h"
#include "stream/running.h"
#include "value/calendar.h"

#include <poll.h>
#include <sys/eventfd.h>

/* State is copied for a checkpoint between steps: so many keys, and one more for each row of the step. */
enum { KEYS_COPIED_PER_ROUND = 256 };

typedef struct driver {
    stream_query *query;
    uint64_t catch_ups_seen, catch_ups_met;
    struct pollfd *descriptors;
} driver;

static status notice_catch_ups(ctx *cx, driver *self) {
    stream_query *query = self->query;
    uint64_t asked = query->catch_ups_asked;
    if (asked == self->catch_ups_seen) return OK;
    self->catch_ups_seen = asked;
    for (size_t i = 0; i < query->inputs.count; i++) {
        stream_source *source = query->inputs.items[i].source;
        if (source->look) TRY(source->look(cx, source));
    }
    return OK;
}

static status step(ctx *cx, stream_query *query, arrival_list arrivals, int64_t now) {
    query->has_stepped = true;
    query->driver.options.statement_start = now;
    status_publish(query, true, true);
    cx->runtime->drop_record = rejects_take_record; /* not while files are opened, when they may be sampled */
    status outcome = dataflow_step(cx, query->flow, arrivals, now, &query->output.base);
    cx->runtime->drop_record = NULL;
    TRY(outcome);
    query->figures.busy += microseconds_now() - now;
    return rejects_flush(cx, query);
}

static epoch_stage stage_of(stream_query *query) {
    pthread_mutex_lock(&query->lock);
    epoch_stage stage = query->stage;
    pthread_mutex_unlock(&query->lock);
    return stage;
}

static void answer_catch_ups(const driver *self) {
    stream_query *query = self->query;
    pthread_mutex_lock(&query->lock);
    if (query->stage == EPOCH_OPEN && query->catch_ups_answered < self->catch_ups_met) {
        query->catch_ups_answered = self->catch_ups_met;
        pthread_cond_broadcast(&query->changed);
    }
    pthread_mutex_unlock(&query->lock);
}

static int64_t epoch_length(const stream_query *query) {
    return query->options.interval ? query->options.interval : MICROS_PER_SECOND;
}

/* In real time the rows do not wait for the last epoch's commit, unless the sink has no room for more. */
static status end_epoch_if_due(ctx *cx, const driver *self, int64_t now, int64_t *due) {
    stream_query *query = self->query;
    if (!query->has_stepped) {
        answer_catch_ups(self);
        return OK;
    }
    if (query->options.trigger != TRIGGER_REAL_TIME) return epoch_close(cx, query, self->catch_ups_met);
    epoch_stage stage = stage_of(query);
    bool is_full = query->output.sink->wants_cut && stage != EPOCH_QUEUED;
    if (stage != EPOCH_OPEN && !is_full) return OK; /* the committer rings */
    if (!is_full && now < query->next_cut && self->catch_ups_met <= query->ending.catch_ups) {
        *due = int64_min(*due, query->next_cut);
        return OK;
    }
    TRY(epoch_close(cx, query, self->catch_ups_met));
    query->next_cut = microseconds_now() + epoch_length(query);
    return OK;
}

static status copy_some_state(ctx *cx, stream_query *query, arrival_list arrivals) {
    size_t keys = KEYS_COPIED_PER_ROUND;
    for (size_t i = 0; i < arrivals.count; i++)
        keys += size_min(arrivals.items[i].rows->row_estimate, UINT32_MAX);
    return epoch_copy_state(cx, query, keys);
}

static void sleep_until(const driver *self, int64_t due, bool hears_sources) {
    const stream_query *query = self->query;
    size_t count = 0;
    self->descriptors[count++] = (struct pollfd){query->host.bell, POLLIN};
    for (size_t i = 0; i < query->inputs.count && hears_sources; i++) {
        const query_input *input = &query->inputs.items[i];
        if (!input->paused) self->descriptors[count++] = (struct pollfd){input->source->descriptor, POLLIN};
    }
    int64_t left = int64_max(0, due - microseconds_now());
    struct timespec timeout = {left / MICROS_PER_SECOND, left % MICROS_PER_SECOND * NANOS_PER_MICRO};
    eventfd_t rings;
    if (ppoll(self->descriptors, count, due == NEVER ? NULL : &timeout, NULL) > 0 && self->descriptors->revents)
        (void)eventfd_read(query->host.bell, &rings);
}

/* As in Spark, triggers fall on multiples of the interval, and one that is missed comes at once. */
static void await_trigger(const driver *self, int64_t last) {
    const stream_query *query = self->query;
    int64_t next = last - last % query->options.interval + query->options.interval;
    while (!query->stopping && microseconds_now() < next) {
        answer_catch_ups(self);
        sleep_until(self, next, false);
    }
}

static status run_round(ctx *cx, driver *self, bool *finished) {
    stream_query *query = self->query;
    const dataflow *flow = query->flow;
    int64_t now = microseconds_now();
    intake taken;
    TRY(notice_catch_ups(cx, self));
    bool thorough = query->options.trigger != TRIGGER_REAL_TIME || self->catch_ups_met < self->catch_ups_seen;
    TRY(inputs_take(cx, query, now, thorough, &taken));
    bool steps = taken.arrivals.count > 0 || taken.partitions_changed || flow->wants_step || flow->next_timer <= now;
    if (steps) TRY(step(cx, query, taken.arrivals, now));
    TRY(copy_some_state(cx, query, taken.arrivals));
    arena_rewind(&query->step, (arena_mark){0});
    status_publish(query, false, taken.has_more);
    int64_t due = int64_min(int64_min(taken.due, flow->next_timer), rejects_warn(query, now));
    bool is_caught_up = !taken.has_more && !flow->wants_step;
    if (is_caught_up) self->catch_ups_met = self->catch_ups_seen;
    bool is_bounded = taken.all_ended || query->options.trigger == TRIGGER_AVAILABLE_NOW;
    *finished = flow->is_finished || (is_caught_up && is_bounded);
    if (*finished) return OK;
    TRY(end_epoch_if_due(cx, self, now, &due));
    if (query->options.trigger != TRIGGER_REAL_TIME) TRY(epoch_copy_state(cx, query, SIZE_MAX));
    if (query->options.trigger == TRIGGER_INTERVAL && query->options.interval > 0)
        await_trigger(self, now);
    else if (!steps && !query->stopping && !query->ending.is_copying)
        sleep_until(self, due, true);
    return OK;
}

static status start_others(ctx *cx, stream_query *query) {
    if (query->output.is_queued) TRY(query_start_thread(cx, &query->writer));
    TRY(query_start_thread(cx, &query->committer));
    pthread_mutex_lock(&query->lock);
    query->opened = true;
    pthread_cond_broadcast(&query->changed);
    pthread_mutex_unlock(&query->lock);
    return OK;
}

status run_driver(ctx *cx, stream_query *query) {
    driver self = {query};
    TRY(query_open(cx, query));
    TRY(NEW(&query->work, self.descriptors, 1 + query->inputs.count));
    TRY(start_others(cx, query));
    query->figures.started = microseconds_now();
    query->next_cut = query->figures.started + epoch_length(query);
    arena_mark mark = arena_save(&cx->scratch);
    for (bool finished = false; !finished && !query->stopping; arena_rewind(&cx->scratch, mark))
        TRY(run_round(cx, &self, &finished));
    if (query->has_stepped) TRY(epoch_close(cx, query, 0));
    return epoch_copy_state(cx, query, SIZE_MAX);
}
