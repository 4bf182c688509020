#include "format/kafka/fetch.h"

#include <inttypes.h>

enum {
    ALL_QUEUED_RECORDS = 100000,
    ALL_QUEUED_BYTES = 32 << 20,
    LEAST_FETCH_BYTES = 64 << 10,
    MOST_FETCH_BYTES = 1 << 20,
    BATCH_BYTES = 4 << 20,
};

static status add_number(arena *scope, option_list *properties, str name, size_t value) {
    option property = {name};
    TRY(str_format(scope, &property.value, "%zu", value));
    return PUSH(scope, properties, property);
}

status fetcher_open(ctx *cx, arena *scope, kafka_fetcher *self, size_t partition_count) {
    size_t shares = size_max(partition_count, 1);
    self->queued_records = divide_up(ALL_QUEUED_RECORDS, shares);
    self->queued_bytes = divide_up(ALL_QUEUED_BYTES / 1024, shares) * 1000;
    for (size_t i = 0; i < self->fields.count; i++)
        self->wanted |= 1U << self->fields.items[i];

    /* A partition that is fetched again must wait for the others' open request, so that one ends soon. */
    kafka_setup setup = {RD_KAFKA_CONSUMER};
    TRY(add_number(scope, &setup.defaults, STR("fetch.wait.max.ms"), KAFKA_WAIT_SLICE));
    TRY(add_number(scope, &setup.defaults, STR("fetch.error.backoff.ms"), KAFKA_WAIT_SLICE));
    TRY(add_number(scope, &setup.defaults, STR("max.partition.fetch.bytes"),
                   size_min(size_max(self->queued_bytes / 4, LEAST_FETCH_BYTES), MOST_FETCH_BYTES)));
    TRY(PUSH(scope, &setup.defaults, (option){STR("check.crcs"), STR("true")}));
    TRY(add_number(scope, &setup.fixed, STR("queued.min.messages"), self->queued_records));
    TRY(add_number(scope, &setup.fixed, STR("queued.max.messages.kbytes"), self->queued_bytes / 1000));
    TRY(PUSH(scope, &setup.fixed, (option){STR("auto.offset.reset"), STR("error")}));
    TRY(PUSH(scope, &setup.fixed, (option){STR("auto.commit.enable"), STR("false")}));
    TRY(PUSH(scope, &setup.fixed, (option){STR("enable.auto.offset.store"), STR("false")}));
    TRY(PUSH(scope, &setup.fixed, (option){STR("enable.partition.eof"), STR("true")}));
    return kafka_client_open(cx, scope, &self->cluster->selection->request, &setup, &self->client);
}

status fetcher_report_loss(ctx *cx, kafka_fetcher *self, partition_offset at, const char *cause) {
    str message;
    TRY(str_format(&cx->scratch, &message, "Records of %s-%d from offset %" PRId64 " on may be lost: %s.",
                   at.topic.data, at.partition, at.offset, cause));
    if (self->cluster->selection->fails_on_loss)
        return fail(cx, ERR_KAFKA_DATA_LOSS, NOWHERE, "%s To go on without them, set `failOnDataLoss` to false.",
                    message.data);
    if (self->listener.warn) self->listener.warn(self->listener.context, message);
    return OK;
}

static void on_arrival(rd_kafka_t *handle, void *reader) {
    (void)handle;
    partition_reader *self = reader;
    self->may_have_records = true;
    if (self->fetcher->wake) self->fetcher->wake(self->fetcher->listener.context);
}

static void release_held(partition_reader *self) {
    self->held = NULL;
    arena_free(&self->held_memory);
}

void partition_reader_reset(partition_reader *self, int64_t offset) {
    if (self->is_started) {
        rd_kafka_queue_cb_event_enable(self->queue, NULL, NULL);
        rd_kafka_consume_stop(self->topic, self->next.partition);
        rd_kafka_queue_destroy(self->queue);
    }
    release_held(self);
    self->is_started = false;
    self->may_have_records = true;
    self->run_records = self->run_bytes = 0;
    self->next.offset = offset;
}

static void close_reader(void *reader) {
    partition_reader_reset(reader, 0);
}

status partition_reader_open(ctx *cx, arena *scope, kafka_fetcher *fetcher, partition_offset start,
                             partition_reader **out) {
    partition_reader *self;
    TRY(NEW(scope, self, 1));
    *self = (partition_reader){fetcher, start, true, .held_memory.budget = scope->budget};
    TRY(str_copy(scope, start.topic, &self->next.topic));
    TRY(kafka_topic_open(cx, scope, fetcher->client, start.topic, &self->topic));
    *out = self;
    return arena_defer(scope, close_reader, self);
}

static status start_fetching(ctx *cx, partition_reader *self) {
    kafka_client *client = self->fetcher->client;
    self->queue = rd_kafka_queue_new(client->handle);
    self->is_started = true;
    rd_kafka_queue_cb_event_enable(self->queue, on_arrival, self);
    if (rd_kafka_consume_start_queue(self->topic, self->next.partition, self->next.offset, self->queue) == 0) return OK;
    return fail_kafka(cx, client, "start reading", rd_kafka_err2str(rd_kafka_last_error()));
}

typedef struct gathering {
    ctx *cx;
    arena *scope;
    partition_reader *reader;
    read_limits limits;
    kafka_record *records;
    size_t count, bytes;
    bool is_over; /* the queue may have more */
    status outcome;
    rd_kafka_resp_err_t trouble;
} gathering;

static status gather_record(gathering *job, const rd_kafka_message_t *message) {
    partition_reader *reader = job->reader;
    unsigned wanted = reader->fetcher->wanted;
    if (message->offset < reader->next.offset) return OK;
    if (message->offset >= job->limits.end) {
        reader->next.offset = message->offset;
        TRY(NEW(&reader->held_memory, reader->held, 1));
        return record_copy(job->cx, &reader->held_memory, wanted, message, reader->held);
    }
    reader->next.offset = message->offset + 1;
    if (message->offset < job->limits.start) return OK;
    job->bytes += message->len + message->key_len;
    return record_copy(job->cx, job->scope, wanted, message, &job->records[job->count++]);
}

static bool has_enough(const gathering *job) {
    return job->count == job->limits.rows || job->bytes >= BATCH_BYTES || job->reader->next.offset >= job->limits.end;
}

static void gather(rd_kafka_message_t *message, void *state) {
    gathering *job = state;
    partition_reader *reader = job->reader;
    reader->run_records++;
    reader->run_bytes += message->len;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) /* tells of offsets that hold no record, such as commits */
        reader->next.offset = int64_max(reader->next.offset, message->offset);
    else if (message->err)
        job->trouble = message->err;
    else
        job->outcome = gather_record(job, message);
    job->is_over = job->outcome != OK || job->trouble || has_enough(job);
    if (job->is_over) rd_kafka_yield(reader->fetcher->client->handle);
}

/* Once it has filled a queue, librdkafka sleeps for up to a second, however soon the queue drains. A seek wakes it. */
static void note_empty_queue(partition_reader *self) {
    const kafka_fetcher *fetcher = self->fetcher;
    if (self->run_records >= fetcher->queued_records || self->run_bytes >= fetcher->queued_bytes)
        rd_kafka_seek(self->topic, self->next.partition, self->next.offset, 0);
    self->run_records = self->run_bytes = 0;
}

static status recover_position(ctx *cx, partition_reader *self) {
    partition_offset earliest = self->next;
    TRY(fetcher_report_loss(cx, self->fetcher, self->next, "the partition does not hold that offset"));
    TRY(cluster_find_edge(cx, self->fetcher->cluster, OFFSET_EARLIEST, (offset_list){&earliest, 1}));
    self->was_cut_short = earliest.offset < self->next.offset;
    partition_reader_reset(self, earliest.offset);
    return OK;
}

static status handle_trouble(ctx *cx, partition_reader *self, rd_kafka_resp_err_t code) {
    if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return recover_position(cx, self);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR || kafka_may_pass(code)) return OK;
    str action;
    TRY(str_format(&cx->scratch, &action, "read %s-%d at offset %" PRId64, self->next.topic.data, self->next.partition,
                   self->next.offset));
    return fail_kafka(cx, self->fetcher->client, action.data, rd_kafka_err2str(code));
}

static void free_arena(void *scope) {
    arena_free(scope);
}

/* The record's memory passes to the caller's arena. */
static status take_held(gathering *job) {
    partition_reader *reader = job->reader;
    if (!reader->held || reader->held->offset >= job->limits.end) return OK;
    arena *moved;
    TRY(NEW(job->scope, moved, 1));
    if (reader->held->offset >= job->limits.start) job->records[job->count++] = *reader->held;
    reader->next.offset = reader->held->offset + 1;
    reader->held = NULL;
    *moved = reader->held_memory;
    reader->held_memory = (arena){.budget = moved->budget};
    return arena_defer(job->scope, free_arena, moved);
}

status partition_read(ctx *cx, arena *scope, partition_reader *self, read_limits limits, batch *out) {
    if (!self->is_started) TRY(start_fetching(cx, self));
    self->may_have_records = false;
    if (limits.wait == 0) limits.rows = size_min(limits.rows, rd_kafka_queue_length(self->queue) + 2);
    gathering job = {cx, scope, self, limits};
    TRY(ALLOCATE(scope, job.records, limits.rows));
    TRY(take_held(&job));
    job.is_over = has_enough(&job);
    if (!job.is_over) rd_kafka_consume_callback_queue(self->queue, limits.wait, gather, &job);
    TRY(job.outcome);
    if (job.is_over)
        self->may_have_records = true;
    else if (rd_kafka_queue_length(self->queue) == 0)
        note_empty_queue(self);
    TRY(handle_trouble(cx, self, job.trouble));
    *out = (batch){0};
    return job.count ? records_to_batch(scope, self, job.records, job.count, out) : OK;
}
