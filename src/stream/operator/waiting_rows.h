/* waiting_rows.h: an input's rows, held as columns until their time comes.
 * Method: each batch is a chunk in a heap, under its earliest time. A chunk is sorted only if it leaves in parts.
 * Memory: chunks are copied into blocks, each of which is freed with its last chunk. */
#pragma once

#include "stream/operator/operator.h"

typedef struct waiting_rows waiting_rows;

/* Call it once the input has all its operands, a time among them. */
MUST_USE status waiting_attach(arena *scope, operator_input *input);

/* Takes in the step's batches, and gives all rows whose time is at most `limit`. They last until the step ends.
 * Rows of equal time come by lane, then in order of arrival. */
MUST_USE status waiting_exchange(const operator_step *in, waiting_rows *self, int64_t limit, timed_batch_list *out);

size_t waiting_bytes(const waiting_rows *self);
void waiting_report(const waiting_rows *self, operator_report *out);
MUST_USE status waiting_save(ctx *cx, waiting_rows *self, arena *scope, state_table_list *out); /* one table */
MUST_USE status waiting_restore(ctx *cx, waiting_rows *self, const state_table *saved);
