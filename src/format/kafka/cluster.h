/* cluster.h: questions to the brokers about partitions and offsets. Any thread may ask.
 * They have a connection of their own, because an answer would wait behind a fetch that waits for records. */
#pragma once

#include "format/kafka/selection.h"

typedef struct kafka_cluster {
    const kafka_selection *selection;
    kafka_client *client;
    rd_kafka_topic_t **topics; /* the selection's */
} kafka_cluster;

MUST_USE status cluster_open(ctx *cx, arena *scope, const kafka_selection *selection, kafka_cluster *out);

/* The selected partitions that exist now, sorted. The second fails if one that was asked for by name does not. */
MUST_USE status cluster_list(ctx *cx, arena *scope, const kafka_cluster *self, offset_list *out);
MUST_USE status cluster_list_all_named(ctx *cx, arena *scope, const kafka_cluster *self, offset_list *out);

/* Sets the offset of each of some sorted partitions: to OFFSET_EARLIEST's or OFFSET_LATEST's, or to a limit's. */
MUST_USE status cluster_find_edge(ctx *cx, const kafka_cluster *self, int64_t edge, offset_list partitions);
MUST_USE status cluster_find_limit(ctx *cx, const kafka_cluster *self, const offset_limit *limit,
                                   offset_list partitions);
