/* fetch.h: the records of Kafka partitions as batches.
 * Method:  librdkafka's threads read ahead into a queue for each partition. No consumer group is joined.
 * Memory:  the queues share a fixed allowance, outside the budget. Records are copied out of them into an arena.
 * Threads: one thread at a time uses a partition's reader. */
#pragma once

#include "format/kafka/cluster.h"

typedef struct kafka_fetcher {
    kafka_listener listener;
    void (*wake)(void *context); /* optional; called from librdkafka's threads when a queue stops being empty */
    const kafka_cluster *cluster;
    const table *table;
    index_list fields; /* the columns of the batches */

    kafka_client *client;
    unsigned wanted;                     /* a bit for each kafka_field among them */
    size_t queued_records, queued_bytes; /* at which librdkafka stops filling one queue */
} kafka_fetcher;

typedef struct kafka_record {
    str key, value; /* without data for NULL */
    int64_t offset, timestamp;
    int32_t timestamp_type;
    uint32_t header_count;
    str *headers; /* names and values by turns */
} kafka_record;

typedef struct partition_reader {
    kafka_fetcher *fetcher;
    partition_offset next; /* every record before this offset has been given */
    atomic_bool may_have_records;
    bool was_cut_short; /* the partition is gone, or has started again from a lower offset */

    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    bool is_started;
    size_t run_records, run_bytes; /* taken since the queue was last empty */
    kafka_record *held;            /* taken from the queue, but past the end that was asked for */
    arena held_memory;
} partition_reader;

/* The fields above `client` must be set. The allowance is split among about `partition_count` readers. */
MUST_USE status fetcher_open(ctx *cx, arena *scope, kafka_fetcher *self, size_t partition_count);

/* Fails with KAFKA_DATA_LOSS, or only warns if the options say so. */
MUST_USE status fetcher_report_loss(ctx *cx, kafka_fetcher *self, partition_offset at, const char *cause);

/* A reader fetches nothing until it is first read, and ends with `scope`. */
MUST_USE status partition_reader_open(ctx *cx, arena *scope, kafka_fetcher *fetcher, partition_offset start,
                                      partition_reader **out);

/* Drops what was read ahead. The next read starts at `offset`. */
void partition_reader_reset(partition_reader *self, int64_t offset);

typedef struct read_limits {
    int64_t start, end; /* of offsets; records before the start are skipped */
    size_t rows;
    int wait; /* in milliseconds, if the queue is empty */
} read_limits;

/* Gives a batch of a few megabytes at most, which may be empty. */
MUST_USE status partition_read(ctx *cx, arena *scope, partition_reader *self, read_limits limits, batch *out);

/* records.c */
MUST_USE status record_copy(ctx *cx, arena *scope, unsigned wanted, const rd_kafka_message_t *message,
                            kafka_record *out);
MUST_USE status records_to_batch(arena *scope, const partition_reader *from, const kafka_record *records, size_t count,
                                 batch *out);
MUST_USE status kafka_fields(arena *scope, bool has_headers, field_list *out);

/* ranges.c: a flow that fetches as it is read, and waits for records that are known to exist. */
typedef struct offset_range {
    partition_reader *reader;
    int64_t start, end;
    bool is_last; /* the reader is not needed afterwards */
} offset_range;

MUST_USE status ranges_flow(ctx *cx, arena *scope, const offset_range *ranges, size_t count, flow **out);
