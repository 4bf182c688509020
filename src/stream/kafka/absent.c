/* absent.c: stands in for this folder in a build without librdkafka. */
#include "format/kafka/kafka.h"
#include "stream/kafka/kafka.h"

status kafka_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out) {
    (void)scope, (void)request, (void)out;
    return fail_without_kafka(cx);
}

status kafka_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out) {
    (void)scope, (void)request, (void)out;
    return fail_without_kafka(cx);
}
