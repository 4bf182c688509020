/* kafka.h: Kafka topics as a table. */
#pragma once

#include "format/table.h"

/* Checks the options. No broker is contacted until the table is scanned. */
MUST_USE status kafka_open_table(ctx *cx, arena *scope, const file_request *request, table **out);

static inline status fail_without_kafka(ctx *cx) {
    return fail(cx, ERR_KAFKA_DATA_SOURCE_NOT_ENABLED, NOWHERE,
                "This build has no Kafka support. Install librdkafka 2.0 or later, and build again.");
}
