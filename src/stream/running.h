/* running.h: what the parts of a running query share.
 * Threads: the driver takes rows from the sources and steps the dataflow (driver.c, inputs.c). The writer hands queued
 *          output to the sink (outlet.c). The committer stores checkpoints and commits the sinks (epoch.c). A
 *          supervisor times their stop, and closes everything after them (query.c). */
#pragma once

#include "function/json/options.h"
#include "stream/checkpoint.h"
#include "stream/query.h"

#include <semaphore.h>

enum { OUTLET_SLOTS = 32, KEPT_REPORTS = 100, REPORTED_POSITION_BYTES = 4096 };

typedef struct query_thread {
    runtime shared;
    settings options;
    stream_query *query;
    ctx *cx;
    status (*run)(ctx *cx, stream_query *query);
    pthread_t handle;
    bool started;
} query_thread;

/* What other threads may see of an input. */
typedef struct input_status {
    int64_t watermark;
    bool holds_back, paused, idle, ended;
} input_status;

typedef struct query_input {
    stream_source *source;
    str description;
    LIST(int64_t) heard; /* when each partition last gave rows */
    bool paused;
    int64_t blocked_since; /* its producer has waited since then, while it was paused; or 0 */
    atomic_size_t rows;    /* in this epoch */
    char reported_position[REPORTED_POSITION_BYTES];
    input_status shown; /* under the lock */
} query_input;

/* The end of an epoch, on its way from the driver through the writer to the committer. */
typedef struct epoch_end {
    arena scope;
    checkpoint saved;
    bool is_copying; /* under the lock: the driver is still filling in the saved state */
    str progress;
    uint64_t catch_ups; /* so many are answered once it is committed */
} epoch_end;

typedef enum epoch_stage { EPOCH_OPEN, EPOCH_QUEUED, EPOCH_COMMITTING } epoch_stage;

typedef struct outlet_slot {
    arena scope;
    row_store rows;
    uint64_t batch_id;
    bool is_cut;
} outlet_slot;

typedef struct outlet {
    dataflow_output base;
    stream_query *query;
    stream_sink *sink;
    bool is_queued;
    atomic_bool was_refused; /* the sink wants no more */
    atomic_size_t rows;      /* in this epoch */

    /* Under the lock. The writer owns the slots from `taken` to `filled`, and the driver the rest. */
    outlet_slot slots[OUTLET_SLOTS];
    size_t taken, filled, queued_rows;
    pthread_cond_t changed;
} outlet;

typedef struct rejects {
    stream_sink *sink; /* optional */
    json_options spelling;

    /* Under the lock. */
    arena scope;
    datum_list cells; /* of the rows that the sink is yet to get */
    size_t unreadable;
    char example[512];

    size_t warned_late, warned_unreadable;
    int64_t next_warning;
} rejects;

/* What a progress report tells of, since the last. */
typedef struct epoch_figures {
    int64_t started, busy;
    size_t *late_before; /* for each operator */
    size_t unreadable_before;
} epoch_figures;

struct stream_query {
    stream_host host;
    stream_options options;
    const plan *root;
    field_list fields;
    str id, run_id;
    arena scope; /* lasts until the query is freed */
    arena work;  /* until it ends */

    pthread_t supervisor;
    bool is_supervised;
    sem_t news; /* for the supervisor */
    query_thread driver, writer, committer;
    atomic_size_t running_threads;
    atomic_bool stopping;
    atomic_bool is_patient; /* a step that is cut short would lose rows for good */
    atomic_uint_fast64_t catch_ups_asked;

    /* The driver's. */
    dataflow *flow;
    LIST(query_input) inputs;
    arena step;
    checkpoint_folder checkpoints; /* its path is empty if there is none */
    str signature;
    uint64_t epoch;   /* the open one */
    bool has_stepped; /* in that epoch */
    int64_t next_cut;
    epoch_figures figures;

    outlet output;
    rejects rejected;
    epoch_end ending; /* belongs to whoever `stage` points to */

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    epoch_stage stage;
    bool opened, driver_done, writer_done, ended;
    error failure;
    uint64_t catch_ups_answered;
    bool is_stepping, has_more;
    int64_t watermark;
    size_t late_rows;
    struct kept_report {
        arena scope;
        str json;
    } reports[KEPT_REPORTS];
    size_t report_count;
};

/* query.c */
MUST_USE status query_start_thread(ctx *cx, query_thread *thread);
void query_abandon(stream_query *self); /* ends it at once, committing nothing more */
void query_warn(stream_query *self, const char *format, ...) PRINTF_LIKE(2);

/* With the lock held: waits for a signal, unless the thread has been interrupted. */
MUST_USE status query_wait_for(ctx *cx, stream_query *self, pthread_cond_t *signal);

/* resume.c: opens the sinks, the dataflow and the sources, where the checkpoint left them. */
MUST_USE status query_open(ctx *cx, stream_query *self);

/* driver.c */
MUST_USE status run_driver(ctx *cx, stream_query *self);

/* inputs.c */
typedef struct intake {
    arrival_list arrivals;
    bool partitions_changed, has_more, all_ended;
    int64_t due;
} intake;

/* `thorough` asks for paused inputs too, if the others have no more. */
MUST_USE status inputs_take(ctx *cx, stream_query *self, int64_t now, bool thorough, intake *out);

MUST_USE status flow_counted(arena *scope, flow *rows, atomic_size_t *count, flow **out);

/* outlet.c */
void outlet_init(stream_query *query, stream_sink *sink);
MUST_USE status write_stored(ctx *cx, stream_query *self, stream_sink *sink, const row_store *store, uint64_t batch_id);
MUST_USE status outlet_cut(ctx *cx, stream_query *self);
MUST_USE status run_writer(ctx *cx, stream_query *self);

/* epoch.c */
MUST_USE status epoch_describe(ctx *cx, stream_query *self, arena *scope, uint64_t epoch, checkpoint *out);
MUST_USE status epoch_copy_state(ctx *cx, stream_query *self, size_t most_keys);
MUST_USE status epoch_close(ctx *cx, stream_query *self, uint64_t catch_ups);
MUST_USE status run_committer(ctx *cx, stream_query *self);

/* rejects.c */
MUST_USE status rejects_open(ctx *cx, stream_query *self, arena *scope);
MUST_USE status rejects_flush(ctx *cx, stream_query *self);
MUST_USE status rejects_take_record(ctx *cx, str path, str record);

/* Warns now and then, and whenever `now` is NEVER. Gives the time at which a warning that it holds back is due. */
int64_t rejects_warn(stream_query *query, int64_t now);

/* progress.c */
void status_publish(stream_query *self, bool is_stepping, bool has_more);
void progress_note_positions(stream_query *self, str_list positions); /* where the next report starts */
MUST_USE status progress_write(stream_query *self, epoch_end *ending, int64_t now);
MUST_USE status progress_publish(stream_query *self, str json);
