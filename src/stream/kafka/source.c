/* source.c: Kafka as a source.
 * Method:  in real time a take gives what librdkafka has fetched. Under the other triggers it gives, as Spark does,
 *          everything up to the latest offsets, as flows that fetch while they are read. A watermark that moves
 *          between steps then never passes the backlog of a slower partition. */
#include "stream/kafka/source.h"

#include "base/system.h"
#include "format/options.h"
#include "value/calendar.h"
#include "value/number.h"

enum {
    REAL_TIME_BATCHES = 8,          /* about the most in one step */
    IDLE_POLL_MICROSECONDS = 10000, /* between looks at the offsets, if the trigger does not space them */
    DEFAULT_DELAY_MINUTES = 15,
};

static void update_has_more(kafka_source *self) {
    self->base.has_more = false;
    for (size_t i = 0; i < self->partitions.count; i++)
        self->base.has_more |= self->partitions.items[i].position < self->partitions.items[i].goal;
}

typedef struct batch_flow {
    flow base;
    batch rows;
} batch_flow;

static status read_batch(ctx *cx, flow *self, size_t morsel, receiver *to) {
    (void)morsel;
    return emit(cx, to, &((batch_flow *)self)->rows);
}

static status take_fetched(ctx *cx, kafka_source *self, size_t index, arena *step, size_t *room, delivery_list *out) {
    source_partition *one = &self->partitions.items[index];
    if (one->is_gone || !one->reader->may_have_records) return OK;
    batch rows;
    TRY(partition_read(cx, step, one->reader, (read_limits){0, INT64_MAX, size_min(*room, cx->settings->batch_rows)},
                       &rows));
    one->position = one->reader->next.offset;
    if (one->reader->was_cut_short) one->goal = one->position;
    one->reader->was_cut_short = false;
    if (one->reader->may_have_records) self->base.due = 0;
    if (rows.count == 0) return OK;
    batch_flow *given;
    TRY(NEW(step, given, 1));
    *given = (batch_flow){{.morsel_count = 1, .row_estimate = rows.count, .read = read_batch}, rows};
    *room -= rows.count;
    return PUSH(step, out, (delivery){index, &given->base});
}

static status take_in_real_time(ctx *cx, stream_source *base, arena *step, delivery_list *out) {
    kafka_source *self = (kafka_source *)base;
    const error *failure = self->watcher_failure;
    if (failure) {
        cx->error = *failure;
        return failure->code;
    }
    if (self->listing_changed && atomic_exchange(&self->listing_changed, false)) TRY(source_refresh(cx, self));
    base->due = NEVER;
    size_t room = size_min((size_t)self->sizes.most, REAL_TIME_BATCHES * cx->settings->batch_rows);
    for (size_t served = 0; served < self->partitions.count && room > 0; served++) {
        TRY(take_fetched(cx, self, self->first_served, step, &room, out));
        self->first_served = (self->first_served + 1) % self->partitions.count;
    }
    update_has_more(self);
    return OK;
}

static bool holds_back(kafka_source *self, int64_t waiting, int64_t now) {
    batch_sizes *sizes = &self->sizes;
    return !self->available_now && waiting < sizes->least && now - sizes->last_batch_at < sizes->longest_delay;
}

/* Each partition gets its share of the limit, and at least one offset. */
static int64_t share_of(int64_t backlog, int64_t waiting, int64_t most) {
    return waiting <= most ? backlog : int64_max((int64_t)((int128)backlog * most / waiting), 1);
}

static status take_ranges(ctx *cx, stream_source *base, arena *step, delivery_list *out) {
    kafka_source *self = (kafka_source *)base;
    if (!self->available_now) TRY(source_refresh(cx, self));
    int64_t waiting = 0, now = microseconds_now();
    for (size_t i = 0; i < self->partitions.count; i++)
        waiting += self->partitions.items[i].goal - self->partitions.items[i].position;
    base->due = now + IDLE_POLL_MICROSECONDS;
    update_has_more(self);
    if (waiting == 0 || holds_back(self, waiting, now)) return OK;
    self->sizes.last_batch_at = now;
    for (size_t i = 0; i < self->partitions.count; i++) {
        source_partition *one = &self->partitions.items[i];
        if (one->position == one->goal) continue;
        int64_t end = one->position + share_of(one->goal - one->position, waiting, self->sizes.most);
        delivery given = {i};
        TRY(ranges_flow(cx, step, &(offset_range){one->reader, one->position, end}, 1, &given.rows));
        TRY(PUSH(step, out, given));
        one->position = end;
    }
    update_has_more(self);
    return OK;
}

static status look_at_offsets(ctx *cx, stream_source *base) {
    kafka_source *self = (kafka_source *)base;
    if (!self->available_now) TRY(source_refresh(cx, self));
    update_has_more(self);
    return OK;
}

/* As Spark spells durations in its settings: 500ms, 30s, 15m. A bare number is milliseconds. */
static status read_delay(ctx *cx, const file_request *request, int64_t *out) {
    static const struct {
        const char *suffix;
        int64_t microseconds;
    } units[] = {{"", 1000},
                 {"us", 1},
                 {"ms", 1000},
                 {"s", MICROS_PER_SECOND},
                 {"m", MICROS_PER_MINUTE},
                 {"min", MICROS_PER_MINUTE},
                 {"h", MICROS_PER_HOUR},
                 {"d", MICROS_PER_DAY}};
    str written;
    if (!option_find(request, "maxTriggerDelay", &written)) return OK;
    size_t digits = 0;
    while (digits < written.size && ascii_is_digit(written.data[digits]))
        digits++;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (str_is(str_slice(written, digits, written.size), units[i].suffix) &&
            number_parse_integer(str_slice(written, 0, digits), out) &&
            !__builtin_mul_overflow(*out, units[i].microseconds, out))
            return OK;
    return fail_option(cx, request, "maxTriggerDelay", "a duration such as 30s or 15m");
}

static status read_batch_sizes(ctx *cx, const file_request *request, bool real_time, batch_sizes *out) {
    *out = (batch_sizes){INT64_MAX, 0, DEFAULT_DELAY_MINUTES * MICROS_PER_MINUTE, microseconds_now()};
    TRY(option_integer(cx, request, "maxOffsetsPerTrigger", 1, &out->most));
    TRY(option_integer(cx, request, "minOffsetsPerTrigger", 0, &out->least));
    if (out->least > out->most) return fail_option(cx, request, "minOffsetsPerTrigger", "at most maxOffsetsPerTrigger");
    if (out->least > 0 && real_time) return fail_unsupported(cx, NOWHERE, "minOffsetsPerTrigger in real time");
    return read_delay(cx, request, &out->longest_delay);
}

static void wake_host(void *host) {
    host_wake(host);
}

status kafka_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out) {
    kafka_source *self;
    TRY(NEW(scope, self, 1));
    self->scope = scope;
    self->host = request->host;
    self->available_now = request->available_now;
    kafka_selection *selection = &self->selection;
    TRY(kafka_select(cx, scope, &request->table->stream->request, OFFSET_LATEST, selection));
    if (selection->end.option)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A stream has no end, so it takes no `%s`.",
                    selection->end.option);
    TRY(read_batch_sizes(cx, &selection->request, request->real_time, &self->sizes));
    self->base = (stream_source){.take = request->real_time ? take_in_real_time : take_ranges,
                                 .save = source_save,
                                 .look = look_at_offsets,
                                 .description = selection->description,
                                 .descriptor = -1};
    self->fetcher = (kafka_fetcher){.listener = {warn_host, request->host},
                                    .wake = request->real_time ? wake_host : NULL,
                                    .cluster = &self->cluster,
                                    .table = request->table,
                                    .fields = request->fields};
    TRY(cluster_open(cx, scope, selection, &self->cluster));
    TRY(source_start(cx, self, request->position));
    update_has_more(self);

    /* The brokers have answered once, so from now on their silence is an outage to wait out. */
    self->cluster.client->patience = selection->outage_patience;
    self->cluster.client->listener = self->fetcher.listener;
    *out = &self->base;
    return request->real_time ? watcher_start(cx, self) : OK;
}
