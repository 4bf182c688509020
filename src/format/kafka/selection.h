/* selection.h: what Spark's reader options ask for: which partitions, from where, and to where. */
#pragma once

#include "format/kafka/client.h"

/* As both Spark's options and Kafka's protocol number them. */
enum { OFFSET_LATEST = -1, OFFSET_EARLIEST = -2 };

typedef struct partition_offset {
    str topic; /* NUL-terminated */
    int32_t partition;
    int64_t offset;
} partition_offset;

typedef LIST(partition_offset) offset_list;

/* These go by topic, then partition. */
void offsets_sort(offset_list offsets);
partition_offset *offsets_find(offset_list sorted, partition_offset wanted);

typedef struct offset_limit {
    const char *option; /* that gave it, for messages */
    bool is_time;       /* the numbers are milliseconds since 1970, not offsets */
    bool is_listed;
    int64_t everywhere;
    offset_list listed; /* sorted */
    bool must_match;    /* a time that no record reaches is an error, not the latest offset */
} offset_limit;

typedef struct kafka_selection {
    file_request request; /* without its place in the SQL */
    str_list topics;      /* empty with a pattern */
    offset_list assigned; /* sorted; empty for all partitions */
    const void *pattern;  /* a pcre2_code */
    offset_limit start, end;
    bool fails_on_loss, has_headers;
    double outage_patience; /* in seconds */
    str description;
} kafka_selection;

/* `default_start` is OFFSET_LATEST or OFFSET_EARLIEST. */
MUST_USE status kafka_select(ctx *cx, arena *scope, const file_request *request, int64_t default_start,
                             kafka_selection *out);

bool selection_has_topic(const kafka_selection *self, str topic);
