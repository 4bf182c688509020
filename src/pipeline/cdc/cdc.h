/* cdc.h: AUTO CDC, as a sink that applies changes to a Delta table.
 * Method: the target's rows, and a ledger of the events that they do not show, are cut by key into shards. A batch is
 *         sorted, and merged into just the shards that its keys fall in. The ledger is in a folder that other readers
 *         pass over; the target's commit says which version of it is in force. */
#pragma once

#include "stream/sink.h"

#define CDC_RESERVED_PREFIX "__spark_autocdc_"
#define CDC_SEQUENCE_COLUMN CDC_RESERVED_PREFIX "sequence"
#define CDC_DELETED_COLUMN CDC_RESERVED_PREFIX "deleted"
#define CDC_START_COLUMN "__START_AT"
#define CDC_END_COLUMN "__END_AT"

#define CDC_LEDGER_FOLDER "_autocdc"

/* A property of a pipeline's table: a UUID that each full refresh replaces. It names the ledger and the checkpoints. */
#define GENERATION_PROPERTY "hitherto.pipeline.generation"

typedef struct cdc_rules {
    str_list keys, tracked; /* columns of the target */
    type sequence;
    bool keeps_history;
} cdc_rules;

/* The request's argument is the rules, and its option `path` a table that exists. Rows have the target's columns, by
 * name, and then the sequence and the flag of deletion. */
MUST_USE status cdc_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out);
