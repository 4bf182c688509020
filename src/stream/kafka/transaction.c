/* transaction.c: an epoch as a Kafka transaction. */
#include "stream/kafka/producer.h"

enum { CALL_WAIT_MS = 250, COMMIT_PATIENCE_SECONDS = 120 };

typedef struct epoch_mark {
    rd_kafka_topic_partition_list_t *offsets;
    rd_kafka_consumer_group_metadata_t *group;
} epoch_mark;

/* librdkafka resumes a call that ran out of time when it is made again. */
typedef rd_kafka_error_t *(*transaction_call)(rd_kafka_t *handle, const epoch_mark *mark);

static rd_kafka_error_t *call_init(rd_kafka_t *handle, const epoch_mark *mark) {
    (void)mark;
    return rd_kafka_init_transactions(handle, CALL_WAIT_MS);
}

static rd_kafka_error_t *call_begin(rd_kafka_t *handle, const epoch_mark *mark) {
    (void)mark;
    return rd_kafka_begin_transaction(handle);
}

/* Unlike the others, a request that this one gave up on is sent anew, so it gets longer. */
static rd_kafka_error_t *call_mark(rd_kafka_t *handle, const epoch_mark *mark) {
    return rd_kafka_send_offsets_to_transaction(handle, mark->offsets, mark->group, 8 * CALL_WAIT_MS);
}

static rd_kafka_error_t *call_commit(rd_kafka_t *handle, const epoch_mark *mark) {
    (void)mark;
    return rd_kafka_commit_transaction(handle, CALL_WAIT_MS);
}

static status persist(ctx *cx, kafka_client *client, const char *action, double patience, transaction_call call,
                      const epoch_mark *mark) {
    double deadline = clock_seconds() + patience;
    for (;;) {
        rd_kafka_error_t *refusal = call(client->handle, mark);
        if (!refusal) return OK;
        status outcome = rd_kafka_error_is_retriable(refusal)
                             ? kafka_client_check(cx, client)
                             : fail_kafka(cx, client, action, rd_kafka_error_string(refusal));
        rd_kafka_error_destroy(refusal);
        TRY(outcome);
        if (clock_seconds() > deadline) return fail_kafka_silence(cx, client, action, patience);
    }
}

status transaction_init(ctx *cx, kafka_producer *self) {
    return persist(cx, self->client, "start transactions", self->client->patience, call_init, NULL);
}

status transaction_begin(ctx *cx, kafka_producer *self) {
    TRY(persist(cx, self->client, "begin a transaction", self->client->patience, call_begin, NULL));
    self->in_transaction = true;
    return OK;
}

status transaction_commit(ctx *cx, kafka_producer *self, str ledger, uint64_t epoch) {
    const char *action = "commit a transaction";
    epoch_mark mark = {rd_kafka_topic_partition_list_new(1), rd_kafka_consumer_group_metadata_new(ledger.data)};
    rd_kafka_topic_partition_list_add(mark.offsets, self->witness.data, 0)->offset = (int64_t)epoch;
    status outcome = persist(cx, self->client, action, COMMIT_PATIENCE_SECONDS, call_mark, &mark);
    rd_kafka_topic_partition_list_destroy(mark.offsets);
    rd_kafka_consumer_group_metadata_destroy(mark.group);
    TRY(outcome);
    TRY(persist(cx, self->client, action, COMMIT_PATIENCE_SECONDS, call_commit, NULL));
    self->in_transaction = false;
    return OK;
}

/* A row may name its own topic, so the mark can be on any. */
static rd_kafka_resp_err_t ask_ledger(kafka_client *client, void *last_epoch, int timeout) {
    const rd_kafka_metadata_t *cluster;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, true, NULL, &cluster, timeout);
    if (code) return code;
    rd_kafka_topic_partition_list_t *marks = rd_kafka_topic_partition_list_new(cluster->topic_cnt);
    for (int i = 0; i < cluster->topic_cnt; i++)
        rd_kafka_topic_partition_list_add(marks, cluster->topics[i].topic, 0);
    rd_kafka_metadata_destroy(cluster);
    if (marks->cnt) code = rd_kafka_committed(client->handle, marks, timeout);
    int64_t *last = last_epoch;
    for (int i = 0; !code && i < marks->cnt; i++) {
        code = marks->elems[i].err;
        *last = int64_max(*last, marks->elems[i].offset);
    }
    rd_kafka_topic_partition_list_destroy(marks);
    return code;
}

/* This takes a consumer: in librdkafka 2.0 the admin call for it crashes while the group's coordinator is starting. */
status transaction_last_epoch(ctx *cx, const file_request *request, str ledger, uint64_t *out) {
    option fixed[] = {{STR("group.id"), ledger},
                      {STR("enable.auto.commit"), STR("false")},
                      {STR("isolation.level"), STR("read_committed")}};
    kafka_setup setup = {RD_KAFKA_CONSUMER, .fixed = {fixed, COUNT_OF(fixed)}};
    arena_mark mark = arena_save(&cx->scratch);
    kafka_client *client;
    int64_t last = 0;
    TRY(kafka_client_open(cx, &cx->scratch, request, &setup, &client));
    TRY(kafka_request(cx, client, "find the last transaction", ask_ledger, &last));
    arena_rewind(&cx->scratch, mark);
    *out = (uint64_t)last;
    return OK;
}
