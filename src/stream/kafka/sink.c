/* sink.c: Kafka as a sink.
 * Method:  odd and even epochs have a lane each. With transactions each lane has a producer of its own, so that one
 *          epoch is committed while the next is written. Without, the lanes share one. */
#include "base/meeting.h"
#include "format/options.h"
#include "stream/kafka/producer.h"

enum { LANE_COUNT = 2, PARALLEL_ROWS = 2048, MOST_WAITING_BATCHES = 16 };

typedef enum sink_column {
    SINK_VALUE,
    SINK_KEY,
    SINK_TOPIC,
    SINK_PARTITION,
    SINK_HEADERS,
    SINK_COLUMN_COUNT
} sink_column;

typedef struct sink_lane {
    kafka_producer *producer;
    delivery_tally tally;
} sink_lane;

typedef struct kafka_sink {
    stream_sink base;
    size_t columns[SINK_COLUMN_COUNT]; /* where each is among the query's, or NOT_FOUND */
    str topic;                         /* from the option, which overrides the column */
    str ledger;                        /* empty without transactions */
    kafka_producer producers[LANE_COUNT];
    sink_lane lanes[LANE_COUNT];
    sink_lane *writing, *closing;
} kafka_sink;

static bool is_bytes(type t) {
    return t.id == TYPE_STRING || t.id == TYPE_BINARY;
}

static bool suits(sink_column which, type t) {
    switch (which) {
    case SINK_TOPIC: return t.id == TYPE_STRING;
    case SINK_PARTITION: return t.id == TYPE_INT;
    case SINK_HEADERS: {
        type header = t.id == TYPE_ARRAY ? type_child(t, 0) : type_of(TYPE_VOID);
        return header.id == TYPE_STRUCT && header.field_count == 2 && type_child(header, 0).id == TYPE_STRING &&
               type_child(header, 1).id == TYPE_BINARY;
    }
    default: return is_bytes(t);
    }
}

static status find_columns(ctx *cx, kafka_sink *self, field_list schema) {
    static const char *const names[] = {"value", "key", "topic", "partition", "headers"};
    static const char *const types[] = {"STRING or BINARY", "STRING or BINARY", "STRING", "INT",
                                        "ARRAY<STRUCT<key: STRING, value: BINARY>>"};
    for (sink_column which = 0; which < SINK_COLUMN_COUNT; which++) {
        self->columns[which] = NOT_FOUND;
        for (size_t i = 0; i < schema.count && !(which == SINK_TOPIC && self->topic.size); i++) {
            if (!str_is(schema.items[i].name, names[which])) continue;
            if (self->columns[which] != NOT_FOUND)
                return fail(cx, ERR_AMBIGUOUS_REFERENCE, NOWHERE, "The query has two columns `%s`.", names[which]);
            if (!suits(which, schema.items[i].type))
                return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Kafka needs the column `%s` to be %s, not %s.",
                            names[which], types[which], type_name(cx, schema.items[i].type));
            self->columns[which] = i;
        }
    }
    if (self->columns[SINK_VALUE] == NOT_FOUND)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "Kafka needs a column called `value`, such as to_json(struct(*)) AS value.");
    if (self->columns[SINK_TOPIC] == NOT_FOUND && self->topic.size == 0)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Kafka needs the option `topic`, or a column of that name.");
    return OK;
}

static const vector *column_of(const kafka_sink *self, const batch *rows, sink_column which) {
    return self->columns[which] == NOT_FOUND ? NULL : &rows->columns[self->columns[which]];
}

/* Without data for NULL, and for a column that is absent. */
static str bytes_at(const vector *values, size_t row) {
    if (!values || vector_is_null(values, row)) return (str){0};
    str value = vector_str(values, row);
    return value.size ? value : STR("");
}

static status make_headers(ctx *cx, const vector *values, size_t row, rd_kafka_headers_t **out) {
    datum listed;
    TRY(vector_get(&cx->scratch, values, row, &listed));
    if (listed.is_null || listed.count == 0) return OK;
    for (size_t i = 0; i < listed.count; i++)
        if (listed.items[i].is_null || listed.items[i].items[0].is_null)
            return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A Kafka header needs a key, and one is NULL.");
    *out = rd_kafka_headers_new(listed.count);
    for (size_t i = 0; i < listed.count; i++) {
        const datum *key = &listed.items[i].items[0], *value = key + 1;
        str name = key->bytes.size ? key->bytes : STR(""), bytes = {0};
        if (!value->is_null) bytes = value->bytes.size ? value->bytes : STR("");
        rd_kafka_header_add(*out, name.data, (ssize_t)name.size, bytes.data, (ssize_t)bytes.size);
    }
    return OK;
}

static status send_keys_and_values(ctx *cx, const kafka_sink *self, sink_lane *lane, const batch *rows) {
    const vector *keys = column_of(self, rows, SINK_KEY), *values = column_of(self, rows, SINK_VALUE);
    rd_kafka_message_t *records;
    TRY(ALLOCATE(&cx->scratch, records, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        str key = bytes_at(keys, row), value = bytes_at(values, row);
        records[row] = (rd_kafka_message_t){
            .payload = (void *)value.data, .len = value.size, .key = (void *)key.data, .key_len = key.size};
    }
    return producer_send_plain(cx, lane->producer, self->topic, records, rows->count, &lane->tally);
}

static status send_one_by_one(ctx *cx, const kafka_sink *self, sink_lane *lane, const batch *rows) {
    const vector *keys = column_of(self, rows, SINK_KEY), *values = column_of(self, rows, SINK_VALUE);
    const vector *topics = column_of(self, rows, SINK_TOPIC), *partitions = column_of(self, rows, SINK_PARTITION);
    const vector *headers = column_of(self, rows, SINK_HEADERS);
    for (size_t row = 0; row < rows->count; row++) {
        outgoing_record record = {topics ? bytes_at(topics, row) : self->topic, bytes_at(keys, row),
                                  bytes_at(values, row), RD_KAFKA_PARTITION_UA};
        if (!record.topic.data)
            return fail(cx, ERR_KAFKA_NULL_TOPIC_IN_DATA, NOWHERE, "A row for Kafka has NULL as its `topic`.");
        if (partitions && !vector_is_null(partitions, row)) {
            record.partition = (int32_t)vector_scalar(partitions, row).integer;
            if (record.partition < 0)
                return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Kafka has no partition %d.", record.partition);
        }
        if (headers) TRY(make_headers(cx, headers, row, &record.headers));
        TRY(producer_send(cx, lane->producer, &record, &lane->tally));
    }
    return OK;
}

static status send_batch(ctx *cx, kafka_sink *self, const batch *rows) {
    sink_lane *lane = self->writing;
    if (self->ledger.size && !lane->producer->in_transaction) TRY(transaction_begin(cx, lane->producer));
    bool is_plain = !column_of(self, rows, SINK_TOPIC) && !column_of(self, rows, SINK_PARTITION) &&
                    !column_of(self, rows, SINK_HEADERS);
    TRY(is_plain ? send_keys_and_values(cx, self, lane, rows) : send_one_by_one(cx, self, lane, rows));
    return producer_check(cx, lane->producer, &lane->tally);
}

static status send_at_once(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    (void)morsel;
    return send_batch(cx, sink, rows);
}

/* Morsels are computed in parallel and sent in order. One that is early keeps its rows until its turn. */
typedef struct ordered_write {
    kafka_sink *sink;
    flow *rows;
    turnstile *turns;
} ordered_write;

typedef struct early_rows {
    const ordered_write *job;
    keeper holder;
    batch_list batches;
} early_rows;

static status send_early_rows(ctx *cx, early_rows *early, size_t morsel) {
    TRY(turnstile_wait(cx, early->job->turns, morsel));
    for (size_t i = 0; i < early->batches.count; i++)
        TRY(send_batch(cx, early->job->sink, &early->batches.items[i]));
    early->batches.count = 0;
    return OK;
}

static status send_in_turn(ctx *cx, void *state, size_t morsel, const batch *rows) {
    early_rows *early = state;
    if (early->job->turns->turn == morsel || early->batches.count == MOST_WAITING_BATCHES) {
        TRY(send_early_rows(cx, early, morsel));
        return send_batch(cx, early->job->sink, rows);
    }
    batch kept;
    TRY(batch_keep(&early->holder, rows, &kept));
    return PUSH(early->holder.scope, &early->batches, kept);
}

static status write_morsel(ctx *cx, void *job, size_t morsel) {
    arena waiting = {.budget = cx->runtime->budget};
    early_rows early = {job, {&waiting}};
    status outcome = flow_read_morsel(cx, early.job->rows, morsel, send_in_turn, &early);
    if (outcome == OK) outcome = send_early_rows(cx, &early, morsel);
    if (outcome == OK) turnstile_advance(early.job->turns);
    arena_free(&waiting);
    return outcome;
}

static status write_rows(ctx *cx, stream_sink *base, flow *rows, uint64_t batch_id) {
    (void)batch_id;
    kafka_sink *self = (kafka_sink *)base;
    if (rows->morsel_count <= 1 || rows->row_estimate < PARALLEL_ROWS) {
        for (size_t morsel = 0; morsel < rows->morsel_count; morsel++)
            TRY(flow_read_morsel(cx, rows, morsel, send_at_once, self));
        return OK;
    }
    arena_mark mark = arena_save(&cx->scratch);
    ordered_write job = {self, rows};
    TRY(turnstile_create(&cx->scratch, &job.turns));
    TRY(parallel_for(cx, rows->morsel_count, write_morsel, &job));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

static status cut_epoch(ctx *cx, stream_sink *base, uint64_t epoch) {
    (void)epoch;
    kafka_sink *self = (kafka_sink *)base;
    sink_lane *ended = self->writing;
    self->writing = self->closing;
    self->closing = ended;
    /* The other producer's records must not overtake these, or a key's last update would not be its newest. */
    return self->ledger.size ? producer_drain(cx, ended->producer, &ended->tally) : OK;
}

static status commit_epoch(ctx *cx, stream_sink *base, uint64_t epoch) {
    kafka_sink *self = (kafka_sink *)base;
    kafka_producer *producer = self->closing->producer;
    TRY(producer_drain(cx, producer, &self->closing->tally));
    return producer->in_transaction ? transaction_commit(cx, producer, self->ledger, epoch) : OK;
}

static status open_transactional(ctx *cx, arena *scope, kafka_sink *self, const sink_request *request,
                                 const file_request *target, str name) {
    if (name.size == 0) return fail_option(cx, target, "kafka.transactional.id", "a name");
    for (size_t i = 0; i < LANE_COUNT; i++) {
        str own_name;
        TRY(str_format(scope, &own_name, "%.*s-%zu", STR_ARGS(name), i));
        TRY(producer_open(cx, scope, target, own_name, request->host, &self->producers[i]));
        self->lanes[i].producer = &self->producers[i];
    }
    for (size_t i = 0; i < LANE_COUNT; i++)
        TRY(transaction_init(cx, &self->producers[i]));
    TRY(str_format(scope, &self->ledger, "%.*s-%.*s", STR_ARGS(name), STR_ARGS(request->query_id)));
    return transaction_last_epoch(cx, target, self->ledger, &self->base.committed);
}

status kafka_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out) {
    static const char *const known[] = {"topic", NULL};
    file_request target = request->target;
    target.at = NOWHERE;
    kafka_sink *self;
    TRY(NEW(scope, self, 1));
    TRY(kafka_refuse_other_options(cx, &target, known));
    if (option_find(&target, "topic", &self->topic)) {
        self->topic = str_trim(self->topic);
        TRY(kafka_check_topic_name(cx, self->topic));
    }
    TRY(find_columns(cx, self, target.schema));
    self->base = (stream_sink){.write = write_rows, .cut = cut_epoch, .commit = commit_epoch, .is_direct = true};
    TRY(str_format(scope, &self->base.description, "kafka%s%.*s", self->topic.size ? " " : "", STR_ARGS(self->topic)));
    self->writing = &self->lanes[0];
    self->closing = &self->lanes[1];
    *out = &self->base;
    str name;
    if (option_find(&target, "kafka.transactional.id", &name))
        return open_transactional(cx, scope, self, request, &target, name);
    self->lanes[0].producer = self->lanes[1].producer = &self->producers[0];
    return producer_open(cx, scope, &target, (str){0}, request->host, &self->producers[0]);
}
