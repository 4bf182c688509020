/* records.c: Kafka's records as Spark's columns. */
#include "format/kafka/fetch.h"
#include "format/stream_origin.h"

#include <inttypes.h>

status kafka_fields(arena *scope, bool has_headers, field_list *out) {
    const field plain[] = {
        [KAFKA_KEY] = {STR("key"), type_of(TYPE_BINARY)},
        [KAFKA_VALUE] = {STR("value"), type_of(TYPE_BINARY)},
        [KAFKA_TOPIC] = {STR("topic"), type_of(TYPE_STRING)},
        [KAFKA_PARTITION] = {STR("partition"), type_of(TYPE_INT)},
        [KAFKA_OFFSET] = {STR("offset"), type_of(TYPE_BIGINT)},
        [KAFKA_TIMESTAMP] = {STR("timestamp"), type_of(TYPE_TIMESTAMP)},
        [KAFKA_TIMESTAMP_TYPE] = {STR("timestampType"), type_of(TYPE_INT)},
    };
    *out = (field_list){0};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        TRY(PUSH(scope, out, plain[i]));
    if (!has_headers) return OK;
    field_list header = {0};
    field headers = {STR("headers")};
    TRY(PUSH(scope, &header, (field){STR("key"), type_of(TYPE_STRING)}));
    TRY(PUSH(scope, &header, plain[KAFKA_VALUE]));
    TRY(type_array(scope, type_struct(header), &headers.type));
    return PUSH(scope, out, headers);
}

static status copy_bytes(arena *scope, const void *data, size_t size, str *out) {
    *out = (str){data ? "" : NULL, 0};
    if (size == 0) return OK;
    char *copy;
    TRY(ALLOCATE(scope, copy, size));
    *out = (str){memcpy(copy, data, size), size};
    return OK;
}

static status fail_record(ctx *cx, const rd_kafka_message_t *message, const char *fault) {
    return fail(cx, ERR_KAFKA_ERROR, NOWHERE, "The record at offset %" PRId64 " of %s-%d has %s.", message->offset,
                rd_kafka_topic_name(message->rkt), message->partition, fault);
}

static status copy_headers(ctx *cx, arena *scope, const rd_kafka_message_t *message, kafka_record *out) {
    rd_kafka_headers_t *headers;
    rd_kafka_resp_err_t code = rd_kafka_message_headers(message, &headers);
    if (code == RD_KAFKA_RESP_ERR__NOENT) return OK;
    if (code) return fail_record(cx, message, "headers that cannot be read");
    out->header_count = (uint32_t)rd_kafka_header_cnt(headers);
    TRY(ALLOCATE(scope, out->headers, 2 * (size_t)out->header_count));
    for (size_t i = 0; i < out->header_count; i++) {
        const char *name;
        const void *value;
        size_t size;
        rd_kafka_header_get_all(headers, i, &name, &value, &size);
        TRY(copy_bytes(scope, name, strlen(name), &out->headers[2 * i]));
        TRY(copy_bytes(scope, value, size, &out->headers[2 * i + 1]));
    }
    return OK;
}

status record_copy(ctx *cx, arena *scope, unsigned wanted, const rd_kafka_message_t *message, kafka_record *out) {
    rd_kafka_timestamp_type_t kind;
    int64_t milliseconds = rd_kafka_message_timestamp(message, &kind);
    /* The Java client counts the kinds from -1, which is none. */
    *out = (kafka_record){.offset = message->offset, .timestamp_type = (int32_t)kind - 1};
    if (wanted & 1U << KAFKA_TIMESTAMP && __builtin_mul_overflow(milliseconds, 1000, &out->timestamp))
        return fail_record(cx, message, "a timestamp that is too large to be in milliseconds");
    if (wanted & 1U << KAFKA_KEY) TRY(copy_bytes(scope, message->key, message->key_len, &out->key));
    if (wanted & 1U << KAFKA_VALUE) TRY(copy_bytes(scope, message->payload, message->len, &out->value));
    return wanted & 1U << KAFKA_HEADERS ? copy_headers(cx, scope, message, out) : OK;
}

static datum bytes_datum(str bytes) {
    return (datum){.bytes = bytes, .is_null = !bytes.data};
}

/* A record without headers has NULL, not an empty array. */
static status headers_datum(arena *scope, const kafka_record *record, datum *out) {
    size_t count = record->header_count;
    *out = (datum){.count = count, .is_null = count == 0};
    if (count == 0) return OK;
    TRY(ALLOCATE(scope, out->items, 3 * count));
    datum *parts = out->items + count;
    for (size_t i = 0; i < 2 * count; i++)
        parts[i] = bytes_datum(record->headers[i]);
    for (size_t i = 0; i < count; i++)
        out->items[i] = (datum){.items = &parts[2 * i], .count = 2};
    return OK;
}

static status headers_column(arena *scope, type t, const kafka_record *records, size_t count, vector *out) {
    datum *values;
    TRY(ALLOCATE(scope, values, count));
    for (size_t i = 0; i < count; i++)
        TRY(headers_datum(scope, &records[i], &values[i]));
    return vector_from_datums(scope, t, values, count, out);
}

static status fill_bytes(arena *scope, kafka_field which, const kafka_record *records, vector *out) {
    str *values = out->data;
    for (size_t i = 0; i < out->count; i++) {
        str value = which == KAFKA_KEY ? records[i].key : records[i].value;
        if (value.data) {
            values[i] = value;
        } else {
            TRY(vector_allow_nulls(scope, out));
            out->nulls[i] = 1;
        }
    }
    return OK;
}

static status make_column(arena *scope, const partition_reader *from, kafka_field which, const kafka_record *records,
                          size_t count, vector *out) {
    type t = from->fetcher->table->fields.items[which].type;
    if (which == KAFKA_TOPIC) return vector_constant(scope, t, &(datum){.bytes = from->next.topic}, count, out);
    if (which == KAFKA_PARTITION)
        return vector_constant(scope, t, &(datum){.integer = from->next.partition}, count, out);
    if (which == KAFKA_HEADERS) return headers_column(scope, t, records, count, out);
    TRY(vector_new(scope, t, count, out));
    if (which == KAFKA_KEY || which == KAFKA_VALUE) return fill_bytes(scope, which, records, out);
    for (size_t i = 0; i < count; i++) {
        if (which == KAFKA_TIMESTAMP_TYPE)
            ((int32_t *)out->data)[i] = records[i].timestamp_type;
        else
            ((int64_t *)out->data)[i] = which == KAFKA_OFFSET ? records[i].offset : records[i].timestamp;
    }
    return OK;
}

status records_to_batch(arena *scope, const partition_reader *from, const kafka_record *records, size_t count,
                        batch *out) {
    index_list fields = from->fetcher->fields;
    TRY(batch_new(scope, fields.count, count, out));
    for (size_t i = 0; i < fields.count; i++)
        TRY(make_column(scope, from, (kafka_field)fields.items[i], records, count, &out->columns[i]));
    return OK;
}
