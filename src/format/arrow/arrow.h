/* arrow.h: tables over other programs' Arrow arrays, and Arrow arrays of our rows. */
#pragma once

#include "column/row_store.h"
#include "format/table.h"
#include "hitherto.h"

typedef struct ArrowSchema arrow_schema;
typedef struct ArrowArray arrow_array;
typedef struct ArrowArrayStream arrow_stream;
typedef LIST(arrow_array) arrow_array_list;

/* Field metadata as Spark writes it. */
#define ARROW_PRECISION_KEY "SPARK::timestampNanos::precision"
#define ARROW_TIME_PRECISION_KEY "SPARK::time::precision"
#define ARROW_VARIANT_KEY "variant"

/* Our own: an interval's first and last unit as two digits, and the type that ARROW_EXACT has stored as another. */
#define ARROW_UNITS_KEY "hitherto:units"
#define ARROW_EXACT_KEY "hitherto:exact"

typedef enum arrow_style {
    ARROW_AS_SPARK,
    ARROW_VARIANT_AS_JSON,
    ARROW_EXACT, /* imports as it was under any settings, with strings that are not UTF-8 and the longest intervals */
} arrow_style;

/* All that a stream gave. */
typedef struct arrow_frame {
    arrow_schema schema;
    arrow_array_list chunks;
    bool failed;
    str failure; /* in the producer's words */
} arrow_frame;

/* Reads and releases a stream, whose arrays `home` then owns. It takes no context, because the producer may be
 * waiting for the very connection that the frame is meant for. */
MUST_USE status arrow_frame_take(arena *home, arrow_stream *stream, arrow_frame **out);
MUST_USE status arrow_table_create(ctx *cx, arena *home, const arrow_frame *frame, str name, table **out);

/* The memory of exported arrays. It is counted, and lasts until the last of them is released. */
typedef struct arrow_pool arrow_pool;
arrow_pool *arrow_pool_create(void);
void arrow_pool_release(arrow_pool *pool);

/* One thread's place in the pool. Zeroed but for `pool` is ready. */
typedef struct arrow_exporter {
    arrow_pool *pool;
    arrow_style style;
    struct arrow_slab *slab;
    size_t bytes; /* exported so far */
} arrow_exporter;

void arrow_exporter_close(arrow_exporter *exporter);

/* The schema is on the C heap: it is small, and has no tie to a connection. */
MUST_USE status arrow_export_schema(type row, arrow_style style, arrow_schema *out);

/* Makes one record batch of batches that came from batch_keep. ERR_LIMIT_EXCEEDED, undescribed, says that they
 * overflow 32-bit offsets. */
MUST_USE status arrow_export_rows(ctx *cx, arrow_exporter *exporter, type row, batch_list batches, arrow_array *out);
