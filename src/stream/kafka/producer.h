/* producer.h: sends records, and knows when the brokers have those of an epoch.
 * Threads: one thread sends while another waits for the epoch before. */
#pragma once

#include "base/string_set.h"
#include "format/kafka/client.h"
#include "stream/kafka/kafka.h"

/* The records of one epoch that are on their way. */
typedef struct delivery_tally {
    atomic_size_t unanswered;
    atomic_int failure; /* the first rd_kafka_resp_err_t */
} delivery_tally;

typedef struct kafka_producer {
    arena *scope;
    kafka_client *client;
    string_set topic_names;
    LIST(rd_kafka_topic_t *) topics;
    bool in_transaction;
    str witness; /* a topic that the open transaction has written to */
} kafka_producer;

typedef struct outgoing_record {
    str topic, key, value; /* the last two have no data for NULL */
    int32_t partition;
    rd_kafka_headers_t *headers; /* optional */
} outgoing_record;

/* `transactional_id` may be empty. */
MUST_USE status producer_open(ctx *cx, arena *scope, const file_request *request, str transactional_id,
                              stream_host *host, kafka_producer *out);

/* Waits while librdkafka's queue is full. Consumes the headers, even on failure. */
MUST_USE status producer_send(ctx *cx, kafka_producer *self, const outgoing_record *record, delivery_tally *tally);

/* The same for records that have only a key and a value, which librdkafka takes faster together. */
MUST_USE status producer_send_plain(ctx *cx, kafka_producer *self, str topic, rd_kafka_message_t *records, size_t count,
                                    delivery_tally *tally);

/* Both fail if a record could not be delivered. The second first waits for every answer. */
MUST_USE status producer_check(ctx *cx, kafka_producer *self, const delivery_tally *tally);
MUST_USE status producer_drain(ctx *cx, kafka_producer *self, const delivery_tally *tally);

/* transaction.c. A commit stores the epoch's number atomically with its records, as an offset of the consumer group
 * `ledger`, which nothing else uses. */
MUST_USE status transaction_init(ctx *cx, kafka_producer *self); /* ends and shuts out any earlier namesake */
MUST_USE status transaction_begin(ctx *cx, kafka_producer *self);
MUST_USE status transaction_commit(ctx *cx, kafka_producer *self, str ledger, uint64_t epoch);
MUST_USE status transaction_last_epoch(ctx *cx, const file_request *request, str ledger, uint64_t *out);
