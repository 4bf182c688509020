/* ranges.c: stretches of partitions as a flow.
 * Method:  a morsel is a part of one stretch. The parts take turns at the partition's queue, and each gives up its turn
 *          before it pushes its last batch, so even one partition keeps many workers busy. */
#include "base/meeting.h"
#include "format/kafka/fetch.h"

enum { MOST_PARTS = 4096 };

typedef struct range_part {
    offset_range range;
    turnstile *turns;
    size_t turn;
} range_part;

typedef struct range_flow {
    flow base;
    LIST(range_part) parts;
} range_flow;

static bool is_finished(const offset_range *range) {
    return range->reader->next.offset >= range->end || range->reader->was_cut_short;
}

static status check_still_there(ctx *cx, partition_reader *reader) {
    offset_list present;
    TRY(cluster_list(cx, &cx->scratch, reader->fetcher->cluster, &present));
    if (offsets_find(present, reader->next)) return OK;
    reader->was_cut_short = true;
    return fetcher_report_loss(cx, reader->fetcher, reader->next, "the partition was deleted");
}

/* Gives an empty batch only at the end of the range. */
static status wait_for_batch(ctx *cx, const offset_range *range, batch *out) {
    kafka_fetcher *fetcher = range->reader->fetcher;
    read_limits limits = {range->start, range->end, cx->settings->batch_rows, KAFKA_WAIT_SLICE};
    double patience = fetcher->cluster->selection->outage_patience, started = clock_seconds(), checked = started;
    *out = (batch){0};
    while (!is_finished(range)) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(partition_read(cx, &cx->scratch, range->reader, limits, out));
        if (out->count) break;
        TRY(kafka_client_check(cx, fetcher->client));
        double now = clock_seconds();
        if (now - started > patience) return fail_kafka_silence(cx, fetcher->client, "send records", patience);
        if (now - checked > 1) {
            TRY(check_still_there(cx, range->reader));
            checked = now;
        }
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status read_in_turn(ctx *cx, const offset_range *range, receiver *to, batch *last) {
    for (;;) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(wait_for_batch(cx, range, last));
        if (is_finished(range)) break;
        TRY(emit(cx, to, last));
        arena_rewind(&cx->scratch, mark);
    }
    if (range->is_last) partition_reader_reset(range->reader, range->end);
    return OK;
}

static status read_part(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const range_part *part = &((range_flow *)self)->parts.items[morsel];
    batch last;
    TRY(turnstile_wait(cx, part->turns, part->turn));
    status outcome = read_in_turn(cx, &part->range, to, &last);
    turnstile_advance(part->turns);
    TRY(outcome);
    return emit(cx, to, &last);
}

static status add_parts(ctx *cx, arena *scope, offset_range whole, range_flow *self) {
    if (whole.start >= whole.end) return OK;
    size_t offsets = (size_t)(whole.end - whole.start);
    int64_t step = (int64_t)size_max(cx->settings->batch_rows, divide_up(offsets, MOST_PARTS));
    range_part part = {whole};
    TRY(turnstile_create(scope, &part.turns));
    for (; part.range.start < whole.end; part.range.start = part.range.end, part.turn++) {
        part.range.end = part.range.start + int64_min(step, whole.end - part.range.start);
        part.range.is_last = whole.is_last && part.range.end == whole.end;
        TRY(PUSH(scope, &self->parts, part));
    }
    self->base.row_estimate += offsets;
    return OK;
}

status ranges_flow(ctx *cx, arena *scope, const offset_range *ranges, size_t count, flow **out) {
    range_flow *self;
    TRY(NEW(scope, self, 1));
    for (size_t i = 0; i < count; i++)
        TRY(add_parts(cx, scope, ranges[i], self));
    self->base.morsel_count = self->parts.count;
    self->base.read = read_part;
    *out = &self->base;
    return OK;
}
