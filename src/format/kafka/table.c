/* table.c: a batch read of Kafka. Each scan looks up its own first and last offsets. */
#include "format/kafka/fetch.h"
#include "format/kafka/kafka.h"

#include <inttypes.h>

enum { GUESSED_ROWS = 1000000 };

typedef struct kafka_table {
    table base;
    kafka_selection selection;
} kafka_table;

static bool has_edge(const offset_limit *limit, int64_t edge) {
    if (limit->is_time) return false;
    for (size_t i = 0; i < limit->listed.count; i++)
        if (limit->listed.items[i].offset == edge) return true;
    return !limit->is_listed && limit->everywhere == edge;
}

static status check_batch_limits(ctx *cx, const kafka_selection *selection) {
    if (!has_edge(&selection->start, OFFSET_LATEST) && !has_edge(&selection->end, OFFSET_EARLIEST)) return OK;
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                "A batch read of Kafka cannot start at the latest offsets, or end at the earliest.");
}

static status find_offsets(ctx *cx, arena *scope, const kafka_cluster *cluster, offset_list partitions,
                           const offset_limit *limit, offset_list *out) {
    *out = (offset_list){0};
    for (size_t i = 0; i < partitions.count; i++)
        TRY(PUSH(scope, out, partitions.items[i]));
    return cluster_find_limit(cx, cluster, limit, *out);
}

static status plan_range(ctx *cx, arena *scope, kafka_fetcher *fetcher, partition_offset start, int64_t end,
                         partition_offset latest, offset_range *out) {
    if (start.offset > end)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "%s-%d would start at offset %" PRId64 ", after its end at %" PRId64 ".", start.topic.data,
                    start.partition, start.offset, end);
    if (end > latest.offset) TRY(fetcher_report_loss(cx, fetcher, latest, "the partition ends before `endingOffsets`"));
    *out = (offset_range){.start = start.offset, .end = int64_min(end, latest.offset), .is_last = true};
    return partition_reader_open(cx, scope, fetcher, start, &out->reader);
}

static status scan_topics(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    const kafka_selection *selection = &((const kafka_table *)self)->selection;
    TRY(check_batch_limits(cx, selection));
    kafka_cluster *cluster;
    offset_list partitions, starts, ends;
    TRY(NEW(scope, cluster, 1));
    TRY(cluster_open(cx, scope, selection, cluster));
    TRY(cluster_list_all_named(cx, scope, cluster, &partitions));
    TRY(find_offsets(cx, scope, cluster, partitions, &selection->start, &starts));
    TRY(find_offsets(cx, scope, cluster, partitions, &selection->end, &ends));
    TRY(cluster_find_edge(cx, cluster, OFFSET_LATEST, partitions));

    kafka_fetcher *fetcher;
    offset_range *ranges;
    TRY(NEW(scope, fetcher, 1));
    *fetcher = (kafka_fetcher){.cluster = cluster, .table = self, .fields = request->fields};
    TRY(fetcher_open(cx, scope, fetcher, size_min(partitions.count, cx->settings->threads)));
    TRY(NEW(scope, ranges, partitions.count));
    for (size_t i = 0; i < partitions.count; i++)
        TRY(plan_range(cx, scope, fetcher, starts.items[i], ends.items[i].offset, partitions.items[i], &ranges[i]));
    return ranges_flow(cx, scope, ranges, partitions.count, out);
}

status kafka_open_table(ctx *cx, arena *scope, const file_request *request, table **out) {
    if (request->schema.count)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Kafka's columns are fixed, so it takes no schema.");
    kafka_table *self;
    TRY(NEW(scope, self, 1));
    TRY(kafka_select(cx, scope, request, OFFSET_EARLIEST, &self->selection));
    self->base = (table){.description = self->selection.description, .row_estimate = GUESSED_ROWS, .scan = scan_topics};
    *out = &self->base;
    return kafka_fields(scope, self->selection.has_headers, &self->base.fields);
}
