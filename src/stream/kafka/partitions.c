/* partitions.c: which partitions the source reads and how far it has come, through restarts and changes of topics. */
#include "stream/kafka/source.h"
#include "value/json/write.h"
#include "value/number.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define POSITION_VERSION "1"

uint64_t hash_listing(offset_list partitions) {
    uint64_t hash = 0;
    for (const partition_offset *one = partitions.items; one && one < partitions.items + partitions.count; one++)
        hash = XXH64(one->topic.data, one->topic.size, hash + (uint64_t)one->partition);
    return hash;
}

static status add_partition(ctx *cx, kafka_source *self, partition_offset start) {
    source_partition added = {.position = start.offset, .goal = start.offset};
    TRY(partition_reader_open(cx, self->scope, &self->fetcher, start, &added.reader));
    TRY(PUSH(self->scope, &self->partitions, added));
    return PUSH(self->scope, &self->base.partitions, PARTITION_ACTIVE);
}

static partition_offset position_of(const source_partition *one) {
    return (partition_offset){one->reader->next.topic, one->reader->next.partition, one->position};
}

static status find_earliest(ctx *cx, const kafka_source *self, partition_offset *one) {
    return cluster_find_edge(cx, &self->cluster, OFFSET_EARLIEST, (offset_list){one, 1});
}

static status note_deletion(ctx *cx, kafka_source *self, source_partition *one) {
    bool is_known = one->is_gone || one->reader->was_cut_short;
    if (!is_known) TRY(fetcher_report_loss(cx, &self->fetcher, position_of(one), "the partition was deleted"));
    partition_reader_reset(one->reader, 0);
    one->reader->was_cut_short = false;
    one->is_gone = true;
    one->position = one->goal = 0;
    return OK;
}

static status note_latest(ctx *cx, kafka_source *self, source_partition *one, int64_t latest) {
    if (one->reader->was_cut_short) one->position = one->reader->next.offset;
    one->reader->was_cut_short = one->is_gone = false;
    one->goal = latest;
    if (latest >= one->position) return OK;
    partition_offset start = position_of(one);
    TRY(fetcher_report_loss(cx, &self->fetcher, start, "the partition now ends before that offset"));
    TRY(find_earliest(cx, self, &start));
    partition_reader_reset(one->reader, start.offset);
    one->position = start.offset;
    return OK;
}

static status add_new_partitions(ctx *cx, kafka_source *self, offset_list latest, const bool *is_known) {
    offset_list added = {0};
    for (size_t i = 0; i < latest.count; i++)
        if (!is_known[i]) TRY(PUSH(&cx->scratch, &added, latest.items[i]));
    TRY(cluster_find_edge(cx, &self->cluster, OFFSET_EARLIEST, added));
    for (size_t i = 0; i < added.count; i++) {
        partition_offset start = added.items[i];
        if (start.offset > 0)
            TRY(fetcher_report_loss(cx, &self->fetcher, (partition_offset){start.topic, start.partition},
                                    "the partition is new to the query, and its first records are gone"));
        TRY(add_partition(cx, self, start));
        self->partitions.items[self->partitions.count - 1].goal = offsets_find(latest, start)->offset;
    }
    return OK;
}

status source_refresh(ctx *cx, kafka_source *self) {
    arena_mark mark = arena_save(&cx->scratch);
    offset_list latest;
    bool *is_known;
    TRY(cluster_list(cx, &cx->scratch, &self->cluster, &latest));
    self->listing_hash = hash_listing(latest);
    TRY(cluster_find_edge(cx, &self->cluster, OFFSET_LATEST, latest));
    TRY(NEW(&cx->scratch, is_known, latest.count));
    for (size_t i = 0; i < self->partitions.count; i++) {
        source_partition *one = &self->partitions.items[i];
        const partition_offset *found = offsets_find(latest, one->reader->next);
        TRY(found ? note_latest(cx, self, one, found->offset) : note_deletion(cx, self, one));
        if (found) is_known[found - latest.items] = true;
        self->base.partitions.items[i] = found ? PARTITION_ACTIVE : PARTITION_IDLE;
    }
    TRY(add_new_partitions(cx, self, latest, is_known));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

/* Each partition is [topic, number, offset], with null for the offset of one that is gone. */
status source_save(ctx *cx, stream_source *base, arena *scope, str *position) {
    (void)cx;
    const kafka_source *self = (kafka_source *)base;
    text out = {.scope = scope};
    text_append_word(&out, "{\"version\":" POSITION_VERSION ",\"offsets\":[");
    for (size_t i = 0; i < self->partitions.count; i++) {
        partition_offset at = position_of(&self->partitions.items[i]);
        text_append_word(&out, i ? ",[" : "[");
        json_write_string(&out, at.topic);
        if (self->partitions.items[i].is_gone)
            text_format(&out, ",%d,null]", at.partition);
        else
            text_format(&out, ",%d,%" PRId64 "]", at.partition, at.offset);
    }
    text_append_word(&out, "]}");
    return text_finish(&out, position);
}

static json_scalar take_element(json_cursor *in) {
    if (!json_next_element(in)) json_reject(in);
    return json_take_scalar(in);
}

static bool take_key(json_cursor *in, str wanted) {
    str key;
    return json_next_member(in, &key) && str_equal(key, wanted);
}

/* A partition that is gone gets a negative offset. */
static status read_position(ctx *cx, str position, offset_list *out) {
    json_cursor in = json_cursor_of(&cx->scratch, position, 0);
    json_open(&in);
    bool is_valid = take_key(&in, STR("version")) && str_equal(json_skip(&in), STR(POSITION_VERSION)) &&
                    take_key(&in, STR("offsets"));
    for (json_open(&in); is_valid && json_next_element(&in);) {
        json_open(&in);
        partition_offset at = {take_element(&in).text, .offset = -1};
        int64_t number = 0;
        is_valid = number_parse_integer(take_element(&in).text, &number);
        json_scalar offset = take_element(&in);
        is_valid &= offset.kind == JSON_NULL || number_parse_integer(offset.text, &at.offset);
        is_valid &= !json_next_element(&in);
        at.partition = (int32_t)number;
        TRY(PUSH(&cx->scratch, out, at));
    }
    if (is_valid && !in.failed) return OK;
    return fail(cx, ERR_STREAMING_CHECKPOINT_MISMATCH, NOWHERE,
                "The checkpoint does not hold Kafka offsets in a form that this version reads.");
}

/* Offsets of other topics would be taken for lost data, when it is the query that has changed. */
static status check_same_topics(ctx *cx, const kafka_source *self, offset_list saved) {
    for (size_t i = 0; self->selection.fails_on_loss && i < saved.count; i++)
        if (saved.items[i].offset >= 0 && !selection_has_topic(&self->selection, saved.items[i].topic))
            return fail(cx, ERR_STREAMING_CHECKPOINT_MISMATCH, NOWHERE,
                        "The checkpoint's query read the topic `%.*s`, and this one does not. To go on without it, set "
                        "`failOnDataLoss` to false.",
                        STR_ARGS(saved.items[i].topic));
    return OK;
}

status source_start(ctx *cx, kafka_source *self, str position) {
    offset_list starts = {0};
    if (position.size) {
        TRY(read_position(cx, position, &starts));
        TRY(check_same_topics(cx, self, starts));
    } else {
        TRY(cluster_list_all_named(cx, &cx->scratch, &self->cluster, &starts));
        TRY(cluster_find_limit(cx, &self->cluster, &self->selection.start, starts));
    }
    TRY(fetcher_open(cx, self->scope, &self->fetcher, starts.count));
    for (size_t i = 0; i < starts.count; i++) {
        bool is_gone = starts.items[i].offset < 0;
        if (is_gone) starts.items[i].offset = 0;
        TRY(add_partition(cx, self, starts.items[i]));
        self->partitions.items[i].is_gone = is_gone;
    }
    return source_refresh(cx, self);
}
