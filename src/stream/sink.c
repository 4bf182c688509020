#include "stream/sink.h"

#include "stream/kafka/kafka.h"
#include "stream/sink/delta.h"

status sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out) {
    str name = request->target.format;
    if (str_is(name, "delta")) return delta_sink_open(cx, scope, request, out);
    if (str_is(name, "kafka")) return kafka_sink_open(cx, scope, request, out);
    return fail(cx, ERR_DATA_SOURCE_NOT_FOUND, NOWHERE,
                "There is no sink called `%.*s`. There are kafka, delta and console.", STR_ARGS(name));
}
