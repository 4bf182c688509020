#include "stream/kafka/producer.h"

#include "format/options.h"

#include <stdlib.h>

enum { ANSWER_WAIT_MS = 2, ABORT_WAIT_MS = 2000 };

/* The Java client's partitioner, time limit and buffer size, with no delay for batching: a batch forms by itself while
 * the one before is on its way. A transaction may last as long as brokers allow by default. */
static const char *const DEFAULTS[][2] = {
    {"partitioner", "murmur2_random"},       {"delivery.timeout.ms", "120000"},    {"linger.ms", "0"},
    {"queue.buffering.max.kbytes", "32768"}, {"transaction.timeout.ms", "900000"}, {"message.max.bytes", "1048576"},
};

static void on_answer(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client) {
    (void)handle, (void)client;
    delivery_tally *tally = message->_private;
    int none = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (message->err) atomic_compare_exchange_strong(&tally->failure, &none, message->err);
    tally->unanswered--;
}

static status choose_properties(arena *scope, const file_request *request, str transactional_id, kafka_setup *out) {
    *out = (kafka_setup){RD_KAFKA_PRODUCER, .delivered = on_answer};
    for (size_t i = 0; i < COUNT_OF(DEFAULTS); i++)
        TRY(PUSH(scope, &out->defaults, (option){str_of(DEFAULTS[i][0]), str_of(DEFAULTS[i][1])}));
    if (transactional_id.size) return PUSH(scope, &out->fixed, (option){STR("transactional.id"), transactional_id});

    /* Either way, a retry does not reorder records. */
    str acks = STR("all");
    option_find(request, "kafka.acks", &acks);
    bool is_idempotent = str_is(acks, "all") || str_is(acks, "-1");
    return PUSH(scope, &out->defaults,
                is_idempotent ? (option){STR("enable.idempotence"), STR("true")}
                              : (option){STR("max.in.flight"), STR("1")});
}

static rd_kafka_resp_err_t ask_for_brokers(kafka_client *client, void *unused, int timeout) {
    (void)unused;
    const rd_kafka_metadata_t *answer;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, false, NULL, &answer, timeout);
    if (!code) rd_kafka_metadata_destroy(answer);
    return code;
}

/* An open transaction would hold up the topic's readers until it timed out. */
static void drop_unsent(void *object) {
    kafka_producer *self = object;
    self->client->listener = (kafka_listener){0};
    rd_kafka_error_t *refusal = NULL;
    if (self->in_transaction) refusal = rd_kafka_abort_transaction(self->client->handle, ABORT_WAIT_MS);
    if (refusal) rd_kafka_error_destroy(refusal);
    rd_kafka_purge(self->client->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(self->client->handle, 0);
}

static int64_t number_setting(const kafka_client *client, const char *name) {
    char digits[32] = "";
    rd_kafka_conf_get(rd_kafka_conf(client->handle), name, digits, &(size_t){sizeof digits});
    return strtoll(digits, NULL, 10);
}

status producer_open(ctx *cx, arena *scope, const file_request *request, str transactional_id, stream_host *host,
                     kafka_producer *out) {
    kafka_setup setup;
    *out = (kafka_producer){scope};
    TRY(choose_properties(scope, request, transactional_id, &setup));
    TRY(kafka_client_open(cx, scope, request, &setup, &out->client));
    TRY(arena_defer(scope, drop_unsent, out));
    if (number_setting(out->client, "message.max.bytes") >
        number_setting(out->client, "queue.buffering.max.kbytes") * 1024)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "`kafka.max.request.size` cannot exceed `kafka.buffer.memory`.");
    TRY(kafka_request(cx, out->client, "list its brokers", ask_for_brokers, NULL));
    out->client->listener = (kafka_listener){warn_host, host};
    return OK;
}

static status use_topic(ctx *cx, kafka_producer *self, str name, rd_kafka_topic_t **out) {
    size_t number = string_set_find(&self->topic_names, name);
    if (number == NOT_IN_SET) {
        TRY(kafka_topic_open(cx, self->scope, self->client, name, out));
        TRY(PUSH(self->scope, &self->topics, *out));
        TRY(string_set_add(self->scope, &self->topic_names, str_of(rd_kafka_topic_name(*out)), &number));
    }
    self->witness = self->topic_names.members.items[number];
    *out = self->topics.items[number];
    return OK;
}

static status fail_delivery(ctx *cx, kafka_producer *self, rd_kafka_resp_err_t code) {
    return fail_kafka(cx, self->client, "take a record", rd_kafka_err2str(code));
}

status producer_check(ctx *cx, kafka_producer *self, const delivery_tally *tally) {
    TRY(kafka_client_check(cx, self->client));
    return tally->failure ? fail_delivery(cx, self, tally->failure) : OK;
}

/* Fails unless a full queue is why librdkafka refused a record. */
static status wait_for_room(ctx *cx, kafka_producer *self, rd_kafka_resp_err_t refusal, const delivery_tally *tally) {
    if (refusal == RD_KAFKA_RESP_ERR__QUEUE_FULL) rd_kafka_poll(self->client->handle, ANSWER_WAIT_MS);
    TRY(producer_check(cx, self, tally));
    return refusal == RD_KAFKA_RESP_ERR__QUEUE_FULL ? OK : fail_delivery(cx, self, refusal);
}

static status enqueue(ctx *cx, kafka_producer *self, const outgoing_record *record, delivery_tally *tally) {
    rd_kafka_topic_t *topic;
    TRY(use_topic(cx, self, record->topic, &topic));
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_RKT, .u.rkt = topic},
        {RD_KAFKA_VTYPE_PARTITION, .u.i32 = record->partition},
        {RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {(void *)record->key.data, record->key.size}},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {(void *)record->value.data, record->value.size}},
        {RD_KAFKA_VTYPE_OPAQUE, .u.ptr = tally},
        {RD_KAFKA_VTYPE_HEADERS, .u.headers = record->headers},
    };
    for (;;) {
        rd_kafka_error_t *refusal = rd_kafka_produceva(self->client->handle, parts, COUNT_OF(parts));
        if (!refusal) return OK;
        rd_kafka_resp_err_t code = rd_kafka_error_code(refusal);
        rd_kafka_error_destroy(refusal);
        TRY(wait_for_room(cx, self, code, tally));
    }
}

status producer_send(ctx *cx, kafka_producer *self, const outgoing_record *record, delivery_tally *tally) {
    tally->unanswered++;
    status outcome = enqueue(cx, self, record, tally);
    if (outcome == OK) return OK;
    tally->unanswered--;
    if (record->headers) rd_kafka_headers_destroy(record->headers);
    return outcome;
}

/* Once librdkafka finds its queue full it refuses all the rest, so trying those again keeps the order. */
status producer_send_plain(ctx *cx, kafka_producer *self, str topic, rd_kafka_message_t *records, size_t count,
                           delivery_tally *tally) {
    rd_kafka_topic_t *handle;
    TRY(use_topic(cx, self, topic, &handle));
    for (size_t i = 0; i < count; i++)
        records[i]._private = tally;
    for (;;) {
        tally->unanswered += count;
        int taken = rd_kafka_produce_batch(handle, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, records, (int)count);
        if ((size_t)taken == count) return OK;
        tally->unanswered -= count - (size_t)taken;
        for (; !records->err; count--)
            records++;
        TRY(wait_for_room(cx, self, records->err, tally));
    }
}

status producer_drain(ctx *cx, kafka_producer *self, const delivery_tally *tally) {
    while (tally->unanswered > 0) {
        TRY(producer_check(cx, self, tally));
        if (tally->unanswered > 0) rd_kafka_poll(self->client->handle, ANSWER_WAIT_MS);
    }
    return tally->failure ? fail_delivery(cx, self, tally->failure) : OK;
}
