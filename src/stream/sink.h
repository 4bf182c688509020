/* sink.h: where a streaming query puts its rows.
 * Method:  output is cut into epochs, numbered from 1, each of which ends in a checkpoint. To end epoch N the query
 *            1. calls `cut`, after which writes belong to N + 1 and go on at once;
 *            2. stores checkpoint N, marked as pending;
 *            3. calls `commit`;
 *            4. marks the checkpoint as settled.
 *          A restart takes a pending checkpoint only if the sink's `committed` shows that step 3 took place. So a sink
 *          that stores N atomically with the epoch's rows gets each row exactly once, even though a replay may differ
 *          from the first run. Any other sink gets each at least once. Epochs end without a checkpoint folder too.
 * Threads: `write` and `cut` come from one thread, and `commit` from another, at the same time as later writes.
 *          A `cut` never comes before the last `commit` has returned. Whoever waits must call check_interrupt every
 *          few milliseconds: that is how a stop, or a failure on another thread, is heard of. */
#pragma once

#include "stream/source.h"

typedef struct sink_request {
    file_request target; /* the sink's name as `format`, its options, and the columns of the rows as `schema` */
    output_mode mode;    /* in OUTPUT_COMPLETE each write replaces all before it */
    str query_id;        /* a UUID, the same at every restart from one checkpoint folder */
    stream_host *host;
    void *argument; /* for an opener of the caller's own */
} sink_request;

/* Embedded first in each kind's own struct. */
typedef struct stream_sink {
    /* Must read every morsel; the order of rows is that of the morsels. `batch_id` is that of the progress report.
     * STOP ends the query as if it had been stopped. */
    status (*write)(ctx *cx, struct stream_sink *self, flow *rows, uint64_t batch_id);

    /* Optional, and both or neither. When `commit` returns, the epoch's rows are durable and visible. For an epoch
     * without rows it need do nothing. Rows that are not committed when the sink closes are to be dropped. */
    status (*cut)(ctx *cx, struct stream_sink *self, uint64_t epoch);
    status (*commit)(ctx *cx, struct stream_sink *self, uint64_t epoch);

    str description;    /* for reports; free of passwords */
    uint64_t committed; /* the last epoch that the target holds for this query_id, found on opening; or 0 */

    /* `write` is quick, so the driver calls it during each step, even one without rows. So it does for any sink under
     * a trigger other than real time. Otherwise the rows are copied to a bounded queue, and written by a thread with a
     * team of its own while the next step runs. */
    bool is_direct;

    atomic_bool wants_cut; /* it holds enough rows to end the epoch early; the sink sets and clears this */
} stream_sink;

/* The sink is closed by a cleanup on `scope`, after the last call has returned. */
typedef status (*sink_opener)(ctx *cx, arena *scope, const sink_request *request, stream_sink **out);

/* Goes by the name. */
MUST_USE status sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out);
