/* inputs.c: one round of taking from the sources: which of them to pause, and which partitions are idle.
 * An input that runs ahead is left unread, which in time blocks its producer. If that producer is also the one that
 * must feed the input being waited for, neither could go on, so then the paused input is read after all. */
#include "exec/operator.h"
#include "stream/running.h"
#include "value/calendar.h"

/* A producer may move between threads, so one that seems to be on its own is still held no longer than this. */
#define LONGEST_BLOCK MICROS_PER_SECOND

typedef struct counting_flow {
    stage base;
    atomic_size_t *count;
} counting_flow;

static status count_rows(ctx *cx, stage *self, const batch *rows, receiver *to) {
    *((counting_flow *)self)->count += rows->count;
    return to->push(cx, to, rows);
}

status flow_counted(arena *scope, flow *rows, atomic_size_t *count, flow **out) {
    counting_flow *made;
    TRY(NEW(scope, made, 1));
    stage_init(&made->base, rows, count_rows);
    made->count = count;
    *out = &made->base.base;
    return OK;
}

static status take_from(ctx *cx, stream_query *self, size_t index, int64_t now, intake *out) {
    query_input *input = &self->inputs.items[index];
    stream_source *source = input->source;
    delivery_list given = {0};
    TRY(source->take(cx, source, &self->step, &given));
    while (input->heard.count < source->partitions.count) {
        TRY(PUSH(&self->work, &input->heard, now));
        TRY(PUSH(&self->work, &self->flow->inputs.items[index].partitions, PARTITION_ACTIVE));
    }
    for (size_t i = 0; i < given.count; i++) {
        arrival next = {index, given.items[i].partition};
        TRY(flow_counted(&self->step, given.items[i].rows, &input->rows, &next.rows));
        TRY(PUSH(&self->step, &out->arrivals, next));
        input->heard.items[next.partition] = now;
    }
    input->paused = false;
    input->blocked_since = 0;
    out->has_more |= source->has_more;
    out->due = int64_min(out->due, source->due);
    return OK;
}

static bool has_ended(const stream_source *source) {
    for (size_t i = 0; i < source->partitions.count; i++)
        if (source->partitions.items[i] != PARTITION_ENDED) return false;
    return source->partitions.count > 0;
}

static bool may_feed_another(const stream_query *self, stream_source *blocked) {
    pthread_t producer, other;
    if (!blocked->last_producer(blocked, &producer)) return true;
    for (const query_input *input = self->inputs.items; input < self->inputs.items + self->inputs.count; input++) {
        stream_source *source = input->source;
        if (input->paused || source == blocked || !source->last_producer) continue;
        if (!source->last_producer(source, &other) || pthread_equal(producer, other)) return true;
    }
    return false;
}

static bool must_unblock(const stream_query *self, query_input *input, int64_t now, intake *out) {
    if (!input->source->producer_waits || !input->source->producer_waits(input->source)) return false;
    if (!input->blocked_since) input->blocked_since = now;
    out->due = int64_min(out->due, input->blocked_since + LONGEST_BLOCK);
    return may_feed_another(self, input->source) || now >= input->blocked_since + LONGEST_BLOCK;
}

/* A partition that is not being read, or whose source is behind, is not silent by its own choice. */
static void update_partitions(stream_query *self, size_t index, int64_t now, intake *out) {
    query_input *input = &self->inputs.items[index];
    partition_state *states = self->flow->inputs.items[index].partitions.items;
    int64_t timeout = self->options.idle_timeout;
    for (size_t i = 0; i < input->heard.count; i++) {
        partition_state state = input->source->partitions.items[i];
        bool is_held_up = input->paused || input->source->has_more;
        if (is_held_up && states[i] == PARTITION_ACTIVE) input->heard.items[i] = now;
        if (state == PARTITION_ACTIVE && timeout) {
            int64_t idle_from = input->heard.items[i] + timeout;
            if (now >= idle_from)
                state = PARTITION_IDLE;
            else
                out->due = int64_min(out->due, idle_from);
        }
        out->partitions_changed |= states[i] != state;
        states[i] = state;
    }
}

status inputs_take(ctx *cx, stream_query *self, int64_t now, bool thorough, intake *out) {
    *out = (intake){.all_ended = true, .due = NEVER};
    for (size_t i = 0; i < self->inputs.count; i++) {
        query_input *input = &self->inputs.items[i];
        input->paused = self->flow->inputs.items[i].runs_ahead && !input->source->never_pauses;
        if (input->paused) continue;
        TRY(take_from(cx, self, i, now, out));
        out->all_ended &= has_ended(input->source);
    }
    bool others_are_silent = out->arrivals.count == 0;
    bool waits_in_vain = others_are_silent && !out->has_more && (thorough || out->all_ended);
    for (size_t i = 0; i < self->inputs.count; i++) {
        query_input *input = &self->inputs.items[i];
        if (input->paused && (waits_in_vain || (others_are_silent && must_unblock(self, input, now, out))))
            TRY(take_from(cx, self, i, now, out));
        out->has_more |= input->paused;
        out->all_ended &= has_ended(input->source);
        update_partitions(self, i, now, out);
    }
    return OK;
}
