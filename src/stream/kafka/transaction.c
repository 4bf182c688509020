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

typedef struct ledger_request {
    str group;
    uint64_t last_epoch;
} ledger_request;

static rd_kafka_resp_err_t read_ledger(rd_kafka_event_t *answer, ledger_request *request) {
    if (rd_kafka_event_error(answer)) return rd_kafka_event_error(answer);
    size_t count;
    const rd_kafka_group_result_t **groups =
        rd_kafka_ListConsumerGroupOffsets_result_groups(rd_kafka_event_ListConsumerGroupOffsets_result(answer), &count);
    if (count != 1) return RD_KAFKA_RESP_ERR__BAD_MSG;
    const rd_kafka_error_t *refusal = rd_kafka_group_result_error(groups[0]);
    if (refusal) return rd_kafka_error_code(refusal);
    const rd_kafka_topic_partition_list_t *offsets = rd_kafka_group_result_partitions(groups[0]);
    for (int i = 0; offsets && i < offsets->cnt; i++) {
        if (offsets->elems[i].err) return offsets->elems[i].err;
        request->last_epoch = (uint64_t)int64_max((int64_t)request->last_epoch, offsets->elems[i].offset);
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t ask_ledger(kafka_client *client, void *argument, int timeout) {
    ledger_request *request = argument;
    rd_kafka_queue_t *answers = rd_kafka_queue_new(client->handle);
    rd_kafka_ListConsumerGroupOffsets_t *asked = rd_kafka_ListConsumerGroupOffsets_new(request->group.data, NULL);
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(client->handle, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS);
    rd_kafka_AdminOptions_set_request_timeout(options, timeout, NULL, 0);
    rd_kafka_AdminOptions_set_require_stable_offsets(options, true);
    rd_kafka_ListConsumerGroupOffsets(client->handle, &asked, 1, options, answers);
    rd_kafka_event_t *answer = rd_kafka_queue_poll(answers, -1);
    rd_kafka_resp_err_t code = answer ? read_ledger(answer, request) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    rd_kafka_event_destroy(answer);
    rd_kafka_AdminOptions_destroy(options);
    rd_kafka_ListConsumerGroupOffsets_destroy(asked);
    rd_kafka_queue_destroy(answers);
    return code;
}

status transaction_last_epoch(ctx *cx, kafka_producer *self, str ledger, uint64_t *out) {
    ledger_request request = {ledger};
    TRY(kafka_request(cx, self->client, "find the last transaction", ask_ledger, &request));
    *out = request.last_epoch;
    return OK;
}
