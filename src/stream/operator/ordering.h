/* ordering.h: puts a stream's rows in order of event time, as the watermark makes that certain. */
#pragma once

#include "exec/sort/sort.h"
#include "stream/operator/operator.h"

typedef LIST(sort_column) sort_column_list;

/* Whether the first key is an event time, and ascends. */
bool is_event_time_order(const plan *input, sort_key_list order);

/* Adds the keys to the input's operands, and makes its rows wait. */
MUST_USE status ordering_attach(arena *scope, operator_input *input, sort_key_list order, sort_column_list *out);

typedef struct ordered_batches {
    timed_batch_list batches;
    size_t row_count;
    const uint16_t *equal_keys; /* for each row: how many leading keys it shares with the one before */
} ordered_batches;

/* Rows that tie in time always come in the same step. */
MUST_USE status release_in_order(const operator_step *in, const operator_input *input, sort_column_list keys,
                                 ordered_batches *out);
