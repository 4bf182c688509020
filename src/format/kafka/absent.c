/* absent.c: stands in for this folder in a build without librdkafka. */
#include "format/kafka/kafka.h"

status kafka_open_table(ctx *cx, arena *scope, const file_request *request, table **out) {
    (void)scope, (void)request, (void)out;
    return fail_without_kafka(cx);
}
