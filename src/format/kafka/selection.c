#include "format/kafka/selection.h"

#include "format/options.h"
#include "value/json/scan.h"
#include "value/number.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

enum { DEFAULT_OUTAGE_PATIENCE_MS = 120000 };

/* The last six tune how Spark spreads and retries its work, and change no result. */
static const char *const KNOWN_OPTIONS[] = {
    "assign",
    "subscribe",
    "subscribePattern",
    "startingOffsets",
    "startingOffsetsByTimestamp",
    "startingTimestamp",
    "startingOffsetsByTimestampStrategy",
    "endingOffsets",
    "endingOffsetsByTimestamp",
    "endingTimestamp",
    "failOnDataLoss",
    "includeHeaders",
    "maxOffsetsPerTrigger",
    "minOffsetsPerTrigger",
    "maxTriggerDelay",
    "kafkaConsumer.pollTimeoutMs",
    "minPartitions",
    "maxRecordsPerPartition",
    "groupIdPrefix",
    "fetchOffset.numRetries",
    "fetchOffset.retryIntervalMs",
    "partition.metadata.cache.ttl.ms",
    NULL,
};

static int compare_partitions(const void *first, const void *second) {
    const partition_offset *a = first, *b = second;
    int order = str_compare(a->topic, b->topic);
    return order ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

void offsets_sort(offset_list offsets) {
    if (offsets.count) qsort(offsets.items, offsets.count, sizeof *offsets.items, compare_partitions);
}

partition_offset *offsets_find(offset_list sorted, partition_offset wanted) {
    return sorted.count ? bsearch(&wanted, sorted.items, sorted.count, sizeof wanted, compare_partitions) : NULL;
}

static bool read_partition(str spelling, int32_t *out) {
    int64_t number = 0;
    bool is_valid = number_parse_integer(spelling, &number) && number >= 0 && number <= INT32_MAX;
    *out = (int32_t)number;
    return is_valid;
}

/* One topic's [0, 1], or its {"0": 23, "1": -2}. */
static status read_topic_entry(arena *scope, json_cursor *in, str topic, bool has_offsets, offset_list *out) {
    if (json_peek(in) != (has_offsets ? JSON_OBJECT : JSON_ARRAY)) json_reject(in);
    json_open(in);
    for (str key; has_offsets ? json_next_member(in, &key) : json_next_element(in);) {
        partition_offset entry = {topic};
        str number = json_take_scalar(in).text;
        bool is_valid = read_partition(has_offsets ? key : number, &entry.partition) &&
                        number_parse_integer(number, &entry.offset) && entry.offset >= OFFSET_EARLIEST;
        if (!is_valid) json_reject(in);
        TRY(PUSH(scope, out, entry));
    }
    return OK;
}

static status read_partitions(ctx *cx, arena *scope, const file_request *request, const char *name, bool has_offsets,
                              offset_list *out) {
    str written = {0};
    option_find(request, name, &written);
    json_cursor in = json_cursor_of(scope, written, 0);
    if (json_peek(&in) != JSON_OBJECT) json_reject(&in);
    json_open(&in);
    for (str topic; json_next_member(&in, &topic);) {
        TRY(kafka_check_topic_name(cx, topic));
        TRY(str_copy(scope, topic, &topic));
        TRY(read_topic_entry(scope, &in, topic, has_offsets, out));
    }
    TRY(in.trouble);
    offsets_sort(*out);
    if (!in.failed && json_at_end(&in) && out->count) return OK;
    return fail_option(cx, request, name,
                       has_offsets ? "JSON such as {\"ticks\": {\"0\": 23, \"1\": 42}}"
                                   : "JSON such as {\"ticks\": [0, 1]}");
}

/* The three options that can give a limit, strongest first. */
typedef struct limit_options {
    const char *time, *times, *offsets;
} limit_options;

static status read_limit(ctx *cx, arena *scope, const file_request *request, limit_options names, offset_limit *out) {
    str written;
    if (option_find(request, names.time, &written)) {
        *out = (offset_limit){names.time, .is_time = true};
        return option_integer(cx, request, names.time, 0, &out->everywhere);
    }
    if (option_find(request, names.times, &written)) {
        *out = (offset_limit){names.times, .is_time = true, .is_listed = true};
    } else if (option_find(request, names.offsets, &written)) {
        bool is_earliest = str_is(str_trim(written), "earliest");
        *out = (offset_limit){names.offsets, .everywhere = is_earliest ? OFFSET_EARLIEST : OFFSET_LATEST};
        out->is_listed = !is_earliest && !str_is(str_trim(written), "latest");
    }
    return out->is_listed ? read_partitions(cx, scope, request, out->option, true, &out->listed) : OK;
}

static status read_limits(ctx *cx, arena *scope, kafka_selection *self) {
    const file_request *request = &self->request;
    TRY(read_limit(cx, scope, request,
                   (limit_options){"startingTimestamp", "startingOffsetsByTimestamp", "startingOffsets"},
                   &self->start));
    TRY(read_limit(cx, scope, request, (limit_options){"endingTimestamp", "endingOffsetsByTimestamp", "endingOffsets"},
                   &self->end));
    str strategy = STR("error");
    option_find(request, "startingOffsetsByTimestampStrategy", &strategy);
    self->start.must_match = str_is(strategy, "error");
    if (self->start.must_match || str_is(strategy, "latest")) return OK;
    return fail_option(cx, request, "startingOffsetsByTimestampStrategy", "error or latest");
}

static status add_topic(ctx *cx, arena *scope, str name, str_list *topics) {
    TRY(kafka_check_topic_name(cx, name));
    for (size_t i = topics->count; i-- > 0;)
        if (str_equal(topics->items[i], name)) return OK;
    TRY(str_copy(scope, name, &name));
    return PUSH(scope, topics, name);
}

static status read_subscription(ctx *cx, arena *scope, str listed, kafka_selection *self) {
    for (size_t start = 0, end = 0; end <= listed.size; end++) {
        if (end < listed.size && listed.data[end] != ',') continue;
        str name = str_trim(str_slice(listed, start, end));
        if (name.size) TRY(add_topic(cx, scope, name, &self->topics));
        start = end + 1;
    }
    return self->topics.count ? OK : fail_option(cx, &self->request, "subscribe", "topics with commas between");
}

static status read_assignment(ctx *cx, arena *scope, kafka_selection *self) {
    TRY(read_partitions(cx, scope, &self->request, "assign", false, &self->assigned));
    for (size_t i = 0; i < self->assigned.count; i++)
        TRY(add_topic(cx, scope, self->assigned.items[i].topic, &self->topics));
    return OK;
}

static void free_pattern(void *pattern) {
    pcre2_code_free(pattern);
}

static status read_pattern(ctx *cx, arena *scope, str written, kafka_selection *self) {
    int fault;
    size_t fault_at;
    str pattern = str_trim(written);
    pcre2_code *code = pattern.size ? pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                                                    PCRE2_ANCHORED | PCRE2_ENDANCHORED, &fault, &fault_at, NULL)
                                    : NULL;
    if (!code) return fail_option(cx, &self->request, "subscribePattern", "a regular expression");
    self->pattern = code;
    return arena_defer(scope, free_pattern, code);
}

static status read_topics(ctx *cx, arena *scope, kafka_selection *self) {
    str written;
    bool is_assigned = option_find(&self->request, "assign", &written);
    bool is_listed = option_find(&self->request, "subscribe", &written);
    bool is_matched = option_find(&self->request, "subscribePattern", &written);
    if (is_assigned + is_listed + is_matched != 1)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "Reading Kafka needs exactly one of the options `subscribe`, `subscribePattern` and `assign`.");
    TRY(str_format(scope, &self->description, "kafka %.*s", STR_ARGS(written)));
    if (is_assigned) return read_assignment(cx, scope, self);
    return is_listed ? read_subscription(cx, scope, written, self) : read_pattern(cx, scope, written, self);
}

status kafka_select(ctx *cx, arena *scope, const file_request *request, int64_t default_start, kafka_selection *out) {
    *out = (kafka_selection){
        .request = *request, .start.everywhere = default_start, .end.everywhere = OFFSET_LATEST, .fails_on_loss = true};
    out->request.at = NOWHERE;
    request = &out->request;
    option_list properties;
    int64_t patience = DEFAULT_OUTAGE_PATIENCE_MS;
    TRY(kafka_refuse_other_options(cx, request, KNOWN_OPTIONS));
    TRY(kafka_properties(cx, scope, request, &properties));
    if (option_find(request, "kafka.transactional.id", &(str){0}))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The option `kafka.transactional.id` belongs to the sink.");
    TRY(option_boolean(cx, request, "failOnDataLoss", &out->fails_on_loss));
    TRY(option_boolean(cx, request, "includeHeaders", &out->has_headers));
    TRY(option_integer(cx, request, "kafkaConsumer.pollTimeoutMs", 0, &patience));
    out->outage_patience = (double)patience / 1000;
    TRY(read_topics(cx, scope, out));
    return read_limits(cx, scope, out);
}

bool selection_has_topic(const kafka_selection *self, str topic) {
    if (!self->pattern) {
        for (size_t i = 0; i < self->topics.count; i++)
            if (str_equal(self->topics.items[i], topic)) return true;
        return false;
    }
    if (str_equal(topic, STR("__consumer_offsets")) || str_equal(topic, STR("__transaction_state")) ||
        str_equal(topic, STR("__share_group_state")))
        return false;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int found = pcre2_match(self->pattern, (PCRE2_SPTR)topic.data, topic.size, 0, 0, match, NULL);
    pcre2_match_data_free(match);
    return found >= 0;
}
