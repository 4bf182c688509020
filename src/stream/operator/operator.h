/* operator.h: one stateful operator of a streaming query.
 * The dataflow computes the operands that it asks for, drops and counts its late rows, and calls it once in each step.
 * It also tidies, reports, saves and restores the keyed state and the waiting rows.
 * Times and watermarks are microseconds; a time in nanoseconds is rounded up. */
#pragma once

#include "column/archive.h"
#include "plan/event_time.h"
#include "stream/dataflow.h"

/* Rows that last until the step ends. */
typedef struct timed_batch {
    batch rows;           /* a column for each of the input's operands */
    const int64_t *times; /* if the input has a time. NO_WATERMARK stands for NULL */
    size_t lane; /* the source and partition that they came from; of two tied rows, the lower lane's is first */
} timed_batch;

typedef LIST(timed_batch) timed_batch_list;

size_t timed_row_count(timed_batch_list batches);

typedef struct operator_input {
    /* Set when the operator is created. */
    const plan *from;
    expr_list operands;
    bool has_time; /* the operand at `time_column` is an event time, by which rows can be late */
    size_t time_column;
    bool keeps_untimed; /* a row whose time is NULL is not late */
    int64_t lag;        /* as in event_time */

    struct waiting_rows *waiting; /* optional state */

    /* Set for each step. */
    timed_batch_list batches; /* in order of arrival */
    int64_t watermark;        /* no later step has rows at or below this */

    /* The watermark that a restart goes on from: the last one before the input ended, unless the operator raises it.
     * Final if there can be no restart. */
    int64_t resumed;
} operator_input;

typedef struct operator_step {
    ctx *cx;
    arena *scope; /* lasts until the step ends, as does what is left in cx->scratch */
    int64_t now;
} operator_step;

typedef struct stream_operator stream_operator;

typedef struct operator_methods {
    const char *name;

    /* Optional. Takes in the first input's batches, a part of the step at a time, so that `step` need not see them. */
    status (*absorb)(const operator_step *in, stream_operator *self);

    /* Gives rows of the node's columns that can be read until the step ends. */
    status (*step)(const operator_step *in, stream_operator *self, flow **out);

    void (*archive)(archive *a, stream_operator *self); /* optional: any state that is not keyed or waiting */
} operator_methods;

/* Embedded first in each kind's own struct. */
struct stream_operator {
    const operator_methods *methods;
    const plan *node;
    operator_input inputs[2];
    size_t input_count;
    struct keyed_state *keyed; /* optional state */

    /* These two are reset before each step, which may lower them. */
    int64_t watermark;  /* of its output: the least of its inputs' */
    int64_t next_timer; /* the processing time at which it needs a step: INT64_MAX */
    bool is_finished;   /* it will never give another row */
};

typedef struct operator_request {
    ctx *cx;
    arena *scope; /* lasts as long as the dataflow */
    const plan *node;
    dataflow_options options;
} operator_request;

/* Starts an operator on the node's inputs, with no operands yet. */
void operator_init(const operator_request *in, const operator_methods *methods, stream_operator *out);

/* An operand that is there already is not computed again. */
MUST_USE status operator_add_time(arena *scope, operator_input *input, expr *time);
MUST_USE status operator_add_operands(arena *scope, operator_input *input, expr_list exprs, index_list *columns);

/* A column for each operand, where those that are the input's own columns keep their ids. */
MUST_USE status operand_columns(const operator_request *in, const operator_input *input, column_list *out);

/* The first of `exprs` that is an event time, or the end of the first that is a window of one; NULL if none is. */
MUST_USE status find_event_time(const operator_request *in, const plan *input, expr_list exprs, expr **out);

/* The times of a flat timestamp column. They may be its own data. */
MUST_USE status event_times(arena *scope, const vector *timestamps, const int64_t **out);

int64_t event_time_of(type t, const datum *timestamp);

static inline int64_t saturating_add(int64_t a, int64_t b) {
    int64_t sum;
    if (!__builtin_add_overflow(a, b, &sum)) return sum;
    return b < 0 ? INT64_MIN : INT64_MAX;
}

/* A watermark moved by some microseconds. None stays none, and the final one final. */
static inline int64_t shift_watermark(int64_t watermark, int64_t by) {
    return watermark == NO_WATERMARK || watermark == FINAL_WATERMARK ? watermark : saturating_add(watermark, by);
}

/* Within a dataflow, a stable vector is one that lasts the step. These give the same rows without that claim, so that
 * whoever keeps them longer copies them. */
MUST_USE status batch_unstable(arena *scope, const batch *rows, batch *out);
MUST_USE status flow_unstable(arena *scope, flow **rows);

MUST_USE status flow_of_batches(const operator_step *in, batch_list batches, flow **out);

MUST_USE status flow_of_operands(const operator_step *in, timed_batch_list batches, column_list operands,
                                 column_list wanted, flow **out);

/* Opens a batch plan, to be read first morsel first. */
MUST_USE status open_for_step(const operator_step *in, const plan *node, flow **out);

/* These pick rows of a store of the input's operands, in scratch memory. */
MUST_USE status gather_operand(ctx *cx, const operator_input *input, size_t operand, const row_store *store,
                               ref_list refs, vector *out);
MUST_USE status gather_operands(ctx *cx, const operator_input *input, const row_store *store, ref_list refs,
                                timed_batch *out);

MUST_USE status require_streamable_aggregate(ctx *cx, const expr *call);

MUST_USE status state_table_add_field(arena *scope, state_table *saved, type t);
MUST_USE status fail_damaged_state(ctx *cx);
MUST_USE status archive_finish_loading(ctx *cx, const archive *a);

MUST_USE status create_aggregate(const operator_request *in, stream_operator **out);
MUST_USE status create_asof(const operator_request *in, stream_operator **out);
MUST_USE status create_deduplicate(const operator_request *in, stream_operator **out);
MUST_USE status create_limit(const operator_request *in, stream_operator **out);
MUST_USE status create_ordering(const operator_request *in, stream_operator **out);
MUST_USE status create_processor(const operator_request *in, stream_operator **out);
MUST_USE status create_sessions(const operator_request *in, stream_operator **out);
MUST_USE status create_window(const operator_request *in, stream_operator **out);
