/* stream_origin.h: where the rows of a table that is a stream come from. The binder says it; stream/source.h opens it.
 */
#pragma once

#include "format/table.h"

typedef enum origin_kind {
    ORIGIN_FOLDER,
    ORIGIN_DELTA,
    ORIGIN_STANDARD_INPUT,
    ORIGIN_RATE,
    ORIGIN_KAFKA,
    ORIGIN_FEED,
} origin_kind;

/* The fields of a Kafka stream. The last is there only with the option includeHeaders. */
typedef enum kafka_field {
    KAFKA_KEY,
    KAFKA_VALUE,
    KAFKA_TOPIC,
    KAFKA_PARTITION,
    KAFKA_OFFSET,
    KAFKA_TIMESTAMP,
    KAFKA_TIMESTAMP_TYPE,
    KAFKA_HEADERS, /* ARRAY<STRUCT<key: STRING, value: BINARY>> */
} kafka_field;

typedef struct stream_origin {
    origin_kind kind;
    file_request request; /* every kind has its options here, for format/options.h */
    struct feed *feed;
} stream_origin;

/* A table of these fields that cannot be scanned, only streamed. The origin is copied. */
MUST_USE status stream_table_create(arena *scope, field_list fields, str description, stream_origin origin,
                                    table **out);

/* Whether a request is for something that is a stream with or without the word STREAM. */
bool is_always_stream(const file_request *request);

/* Rate, standard input or files, as a stream. */
MUST_USE status open_stream(ctx *cx, arena *scope, const file_request *request, table **out);

/* Opens the first whole lines of standard input as if they were a file. */
MUST_USE status open_input_sample(ctx *cx, arena *scope, const file_request *request, str lines, table **out);
