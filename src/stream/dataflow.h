/* dataflow.h: the operators of one streaming query, with their state. It knows nothing of sources, sinks or clocks.
 * Method:    the query advances in steps. A step takes what has arrived, gives the rows that follow from it, and moves
 *            the watermarks, which judge the rows of later steps only.
 * Threads:   one caller at a time. A large step is spread over the caller's team. */
#pragma once

#include "column/row_store.h"
#include "plan/plan.h"

/* Watermarks are microseconds since 1970. */
#define NO_WATERMARK INT64_MIN
#define FINAL_WATERMARK INT64_MAX

typedef LIST(row_ref) ref_list;

static inline ref_list refs_slice(ref_list all, size_t first, size_t end) {
    return (ref_list){first ? all.items + first : all.items, end - first};
}

typedef enum output_mode { OUTPUT_APPEND, OUTPUT_UPDATE, OUTPUT_COMPLETE } output_mode;

/* A part of a source that is in order by itself, such as a Kafka partition. */
typedef enum partition_state {
    PARTITION_ACTIVE,
    PARTITION_IDLE, /* does not hold the watermark back, unless all are idle */
    PARTITION_ENDED /* no row will ever come; once all have ended, everything that waits is given out */
} partition_state;

/* A place where the plan reads a stream. A query that names one source twice has two. */
typedef struct dataflow_input {
    const plan *scan;
    LIST(partition_state) partitions; /* the caller's to fill and change between steps; it may only grow */

    /* As of the last step, in microseconds. */
    int64_t watermark;
    bool holds_back; /* an operator waits for this input */
    bool runs_ahead; /* its rows would only wait in memory for another input, so it should be paused */
} dataflow_input;

/* Rows of the fields in the input's `scan` request. They need last only until the step ends. */
typedef struct arrival {
    size_t input, partition;
    flow *rows;
} arrival;

typedef LIST(arrival) arrival_list;

/* Embedded first in the caller's struct. */
typedef struct dataflow_output {
    /* Called once in each step, from the caller's thread. It must read every morsel, even if there are no rows. */
    status (*take)(ctx *cx, struct dataflow_output *self, flow *rows);

    /* Optional. Rows that an operator dropped for being late, with the columns that reached it. Any thread. */
    status (*take_late)(ctx *cx, struct dataflow_output *self, column_list columns, const batch *rows);
} dataflow_output;

typedef struct dataflow_options {
    output_mode mode;
    bool real_time;   /* each partition has a watermark of its own; otherwise each input has one, as in Spark */
    bool can_restart; /* its state is saved, so the end of the input may not be the last of it */
} dataflow_options;

typedef struct operator_report {
    const char *name;
    size_t state_rows, state_bytes;
    size_t late_rows; /* since the dataflow was created */
} operator_report;

typedef struct dataflow {
    LIST(dataflow_input) inputs;
    LIST(operator_report) operators; /* the stateful ones, as of the last step */
    int64_t watermark;               /* the least of the inputs' */
    bool wants_step;                 /* a step without arrivals might give rows, as when a watermark has moved */
    bool is_finished;                /* no row can ever follow, as after a LIMIT */
    int64_t next_timer;              /* the processing time at which a step is due; INT64_MAX for none */
} dataflow;

/* Refuses what cannot run on a stream or in this mode, and reads the tables that the streams are joined to.
 * `root` is optimised, and outlives `scope`. Every later call must use the same team as this one. */
MUST_USE status dataflow_create(ctx *cx, arena *scope, const plan *root, dataflow_options options, dataflow **out);

/* `now` is the processing time, in microseconds. After a failure the dataflow can only be freed. */
MUST_USE status dataflow_step(ctx *cx, dataflow *self, arrival_list arrivals, int64_t now, dataflow_output *to);

/* State is saved as plain tables, so that it does not depend on how operators lay out their memory. */
typedef struct state_table {
    field_list fields;
    batch_list batches;
} state_table;

typedef LIST(state_table) state_table_list;

/* Equal for two dataflows if the state of one suits the other. */
MUST_USE status dataflow_signature(arena *scope, const dataflow *self, str *out);

/* Also takes a signature from before they told how an as-of join matches. */
bool signature_fits(str saved, str own);

/* Copies the state as it is now into `scope`. Steps may go on meanwhile: *out is filled in by them and by the second
 * call, which does a bounded share each time. Once it is whole, another thread may read it. */
MUST_USE status dataflow_start_saving(ctx *cx, dataflow *self, arena *scope, state_table_list *out);
MUST_USE status dataflow_save_more(ctx *cx, dataflow *self, size_t most_keys, bool *is_whole);

/* Before the first step. The tables are copied. */
MUST_USE status dataflow_restore(ctx *cx, dataflow *self, state_table_list saved);
