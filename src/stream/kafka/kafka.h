/* kafka.h: Kafka as a streaming query's source and sink. */
#pragma once

#include "stream/sink.h"

MUST_USE status kafka_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out);
MUST_USE status kafka_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out);

/* A kafka_listener's `warn`, whose context is a stream_host. */
static inline void warn_host(void *host, str message) {
    ((stream_host *)host)->warn(host, message);
}
