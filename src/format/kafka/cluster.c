#include "format/kafka/cluster.h"

#include <unistd.h>

/* News of a topic that was just created takes a moment to reach every broker. */
static const double NEW_TOPIC_SECONDS = 1.5;

status cluster_open(ctx *cx, arena *scope, const kafka_selection *selection, kafka_cluster *out) {
    *out = (kafka_cluster){selection};
    TRY(kafka_client_open(cx, scope, &selection->request, &(kafka_setup){RD_KAFKA_CONSUMER}, &out->client));
    TRY(NEW(scope, out->topics, selection->topics.count));
    for (size_t i = 0; i < selection->topics.count; i++)
        TRY(kafka_topic_open(cx, scope, out->client, selection->topics.items[i], &out->topics[i]));
    return OK;
}

typedef struct metadata_request {
    const kafka_selection *selection;
    rd_kafka_topic_t *topic; /* NULL for all */
    const rd_kafka_metadata_t *answer;
} metadata_request;

static rd_kafka_resp_err_t ask_metadata(kafka_client *client, void *argument, int timeout) {
    metadata_request *request = argument;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(client->handle, !request->topic, request->topic, &request->answer, timeout);
    if (code) return code;
    for (int i = 0; !code && i < request->answer->topic_cnt; i++) {
        const rd_kafka_metadata_topic_t *topic = &request->answer->topics[i];
        bool is_absent = topic->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        if (!is_absent && selection_has_topic(request->selection, str_of(topic->topic))) code = topic->err;
    }
    if (!code) return code;
    rd_kafka_metadata_destroy(request->answer);
    request->answer = NULL;
    return code;
}

static status add_partitions(arena *scope, const kafka_selection *selection, const rd_kafka_metadata_t *answer,
                             offset_list *out) {
    for (const rd_kafka_metadata_topic_t *topic = answer->topics; topic < answer->topics + answer->topic_cnt; topic++) {
        partition_offset found = {str_of(topic->topic)};
        if (topic->err || !selection_has_topic(selection, found.topic)) continue;
        TRY(str_copy(scope, found.topic, &found.topic));
        for (int i = 0; i < topic->partition_cnt; i++) {
            found.partition = topic->partitions[i].id;
            if (!selection->assigned.count || offsets_find(selection->assigned, found)) TRY(PUSH(scope, out, found));
        }
    }
    return OK;
}

status cluster_list(ctx *cx, arena *scope, const kafka_cluster *self, offset_list *out) {
    *out = (offset_list){0};
    const kafka_selection *selection = self->selection;
    for (size_t i = 0; i < size_max(selection->topics.count, 1); i++) {
        metadata_request request = {selection, selection->pattern ? NULL : self->topics[i]};
        status outcome = kafka_request(cx, self->client, "list partitions", ask_metadata, &request);
        if (outcome == OK) outcome = add_partitions(scope, selection, request.answer, out);
        if (request.answer) rd_kafka_metadata_destroy(request.answer);
        TRY(outcome);
    }
    offsets_sort(*out);
    return OK;
}

static bool find_missing(const kafka_selection *selection, offset_list present, partition_offset *out) {
    bool is_assigned = selection->assigned.count > 0;
    for (size_t i = 0; i < (is_assigned ? selection->assigned.count : selection->topics.count); i++) {
        *out = is_assigned ? selection->assigned.items[i] : (partition_offset){selection->topics.items[i]};
        if (!offsets_find(present, *out)) return true;
    }
    return false;
}

status cluster_list_all_named(ctx *cx, arena *scope, const kafka_cluster *self, offset_list *out) {
    partition_offset missing;
    TRY(cluster_list(cx, scope, self, out));
    double deadline = clock_seconds() + NEW_TOPIC_SECONDS;
    while (find_missing(self->selection, *out, &missing)) {
        if (clock_seconds() > deadline)
            return fail(cx, ERR_KAFKA_ERROR, NOWHERE, "Kafka at %.*s has no topic `%s` with a partition %d.",
                        STR_ARGS(self->client->servers), missing.topic.data, missing.partition);
        usleep(KAFKA_WAIT_SLICE * 1000);
        TRY(cluster_list(cx, scope, self, out));
    }
    return OK;
}

typedef struct offset_request {
    ctx *cx;
    const kafka_cluster *cluster;
    offset_list partitions;
    bool is_time; /* otherwise offsets that are not negative are final already */
    bool is_repeated;
    status outcome;
} offset_request;

/* A partition that has been deleted since it was listed would never answer. It counts as empty. */
static status settle_deleted(offset_request *request) {
    arena *scratch = &request->cx->scratch;
    arena_mark mark = arena_save(scratch);
    offset_list present;
    TRY(cluster_list(request->cx, scratch, request->cluster, &present));
    for (size_t i = 0; i < request->partitions.count && !request->is_time; i++)
        if (!offsets_find(present, request->partitions.items[i])) request->partitions.items[i].offset = 0;
    arena_rewind(scratch, mark);
    return OK;
}

static rd_kafka_resp_err_t ask_offsets(kafka_client *client, void *argument, int timeout) {
    offset_request *request = argument;
    if (request->is_repeated) request->outcome = settle_deleted(request);
    if (request->outcome != OK) return RD_KAFKA_RESP_ERR_NO_ERROR;
    request->is_repeated = true;
    rd_kafka_topic_partition_list_t *asked = rd_kafka_topic_partition_list_new((int)request->partitions.count);
    for (size_t i = 0; i < request->partitions.count; i++) {
        partition_offset *one = &request->partitions.items[i];
        if (request->is_time || one->offset < 0)
            rd_kafka_topic_partition_list_add(asked, one->topic.data, one->partition)->offset = one->offset;
    }
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (asked->cnt) code = rd_kafka_offsets_for_times(client->handle, asked, timeout);
    for (int i = 0; !code && i < asked->cnt; i++) {
        code = asked->elems[i].err;
        if (!code && !request->is_time && asked->elems[i].offset < 0) code = RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
    }
    for (int i = 0; !code && i < asked->cnt; i++) {
        const rd_kafka_topic_partition_t *answer = &asked->elems[i];
        offsets_find(request->partitions, (partition_offset){str_of(answer->topic), answer->partition})->offset =
            answer->offset;
    }
    rd_kafka_topic_partition_list_destroy(asked);
    return code;
}

static status look_up(ctx *cx, const kafka_cluster *self, offset_list partitions, bool is_time) {
    offset_request request = {cx, self, partitions, is_time};
    TRY(kafka_request(cx, self->client, "find offsets", ask_offsets, &request));
    return request.outcome;
}

status cluster_find_edge(ctx *cx, const kafka_cluster *self, int64_t edge, offset_list partitions) {
    for (size_t i = 0; i < partitions.count; i++)
        partitions.items[i].offset = edge;
    return look_up(cx, self, partitions, false);
}

static status require_all_in(ctx *cx, const offset_limit *limit, offset_list wanted, offset_list among,
                             const char *fault) {
    for (size_t i = 0; i < wanted.count; i++)
        if (!offsets_find(among, wanted.items[i]))
            return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                        "The option `%s` must list exactly the partitions that are read, but it %s %s-%d.",
                        limit->option, fault, wanted.items[i].topic.data, wanted.items[i].partition);
    return OK;
}

status cluster_find_limit(ctx *cx, const kafka_cluster *self, const offset_limit *limit, offset_list partitions) {
    if (limit->is_listed) {
        TRY(require_all_in(cx, limit, partitions, limit->listed, "lacks"));
        TRY(require_all_in(cx, limit, limit->listed, partitions, "also has"));
    }
    for (size_t i = 0; i < partitions.count; i++) {
        partition_offset *one = &partitions.items[i];
        one->offset = limit->is_listed ? offsets_find(limit->listed, *one)->offset : limit->everywhere;
    }
    if (limit->is_time) TRY(look_up(cx, self, partitions, true));
    for (size_t i = 0; limit->is_time && limit->must_match && i < partitions.count; i++)
        if (partitions.items[i].offset < 0)
            return fail(cx, ERR_KAFKA_ERROR, NOWHERE,
                        "No record of %s-%d is as late as `%s`. To start at its end, set "
                        "`startingOffsetsByTimestampStrategy` to latest.",
                        partitions.items[i].topic.data, partitions.items[i].partition, limit->option);
    return look_up(cx, self, partitions, false);
}
