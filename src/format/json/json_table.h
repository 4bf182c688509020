/* json_table.h: what the parts of the JSON file reader share.
 * A scan cuts the text into blocks and walks their records (records.c). It does so once to find the columns, unless
 * they are given (infer.c), and again to fill them (rows.c). */
#pragma once

#include "format/text/blocks.h"
#include "function/json/read.h"

typedef struct json_file {
    text_file base;
    bool multi_line; /* a value may span lines */
} json_file;

typedef struct json_table {
    table base;
    json_options options;
    LIST(json_file) files;
    str encoding, separator;
    bool detect; /* as in file_request; a line or a file may then hold any number of values */
    bool drops_malformed;
    bool is_single_variant; /* any value is a record, and an array is not taken apart */
    span at;
} json_table;

/* Embedded first in a scan's own struct. */
typedef struct json_scan {
    block_plan base;
    const json_table *source;
} json_scan;

typedef status (*read_block_fn)(ctx *cx, const block_plan *self, text_block block, receiver *to);

MUST_USE status json_scan_create(ctx *cx, arena *scope, const json_table *source, read_block_fn read, json_scan *scan,
                                 flow **out);

/* Embedded first in a struct of whoever wants the records. The walk itself keeps nothing in scratch memory. */
typedef struct record_walk {
    const json_table *source;
    text_block block;

    /* Takes the next value from `reader`. It is an object, unless the table is a single variant. */
    status (*take)(struct record_walk *self);

    /* Unless the mode is FAILFAST, called instead for a `document` that is not JSON or is not made of records. */
    status (*take_malformed)(struct record_walk *self);

    json_reader reader;
    json_index index;
    str document; /* the line or the file */
} record_walk;

/* Starting allocates in scratch memory. */
MUST_USE status json_walk_start(ctx *cx, record_walk *walk);
MUST_USE status json_walk_records(ctx *cx, record_walk *walk);

/* Names the line and column of a byte in the walk's block. */
MUST_USE status json_fail_at(const record_walk *walk, const char *position, const char *problem);

MUST_USE status json_infer_columns(ctx *cx, arena *scope, json_table *source);
MUST_USE status json_scan_rows(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out);
