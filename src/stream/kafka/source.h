/* source.h: what the parts of the Kafka source share. */
#pragma once

#include "format/kafka/fetch.h"
#include "stream/kafka/kafka.h"

typedef struct source_partition {
    partition_reader *reader;
    int64_t position; /* every record before it has been taken */
    int64_t goal;     /* the source has more until the position is here */
    bool is_gone;
} source_partition;

/* Under the interval and available-now triggers. */
typedef struct batch_sizes {
    int64_t most, least;   /* offsets in one step */
    int64_t longest_delay; /* in microseconds, for which too few offsets are held back */
    int64_t last_batch_at;
} batch_sizes;

typedef struct kafka_source {
    stream_source base;
    arena *scope;
    stream_host *host;
    bool available_now;
    kafka_selection selection;
    kafka_cluster cluster;
    kafka_fetcher fetcher;
    LIST(source_partition) partitions; /* numbered as base.partitions is */
    batch_sizes sizes;
    size_t first_served;

    /* The watcher's thread compares the brokers' list of partitions with this hash of the last that was used. */
    atomic_uint_fast64_t listing_hash;
    atomic_bool listing_changed;
    _Atomic(const error *) watcher_failure;
} kafka_source;

/* partitions.c. The first starts from the options, or from a checkpoint's position if there is one. */
MUST_USE status source_start(ctx *cx, kafka_source *self, str position);
MUST_USE status source_save(ctx *cx, stream_source *base, arena *scope, str *position);

/* Asks the brokers for the partitions, adds the new ones, and sets every goal to the latest offset. */
MUST_USE status source_refresh(ctx *cx, kafka_source *self);
uint64_t hash_listing(offset_list partitions);

/* watcher.c: a thread that looks out for new partitions and for brokers that stay away, so that steps need not. */
MUST_USE status watcher_start(ctx *cx, kafka_source *source);
