/* reader.h: runs a result's query, and hands over its rows, converted, in order.
 * Method:  a wave of a few morsels is read and converted in parallel, then handed over piece by piece.
 * Memory:  one wave of output, besides what the operators hold.
 * Threads: the connection's turn is held during a wave only, so other statements can run between them. */
#pragma once

#include "api/api.h"
#include "exec/execute.h"

typedef union piece {
    str lines;
    arrow_array array;
    const struct ipc_piece *encoded;
} piece;

typedef struct morsel_output {
    arena *scope; /* the worker's, for the length of the wave */
    LIST(piece) pieces;
} morsel_output;

/* Embedded first in each kind of reader. */
typedef struct reader {
    /* Called in parallel: with each batch of a morsel, and then with NULL. */
    status (*convert)(ctx *cx, struct reader *self, const batch *rows, morsel_output *out);
    status (*start)(ctx *cx, struct reader *self); /* optional; before the first wave */
    void (*discard)(piece *unread);                /* optional */
    bool at_once;
    bool keeps_morsels_whole; /* one piece for each, however large */

    hitherto_result *result;
    type row;
    size_t interrupts_seen;
    arena scope, wave;
    execution run;
    flow *rows;
    bool finished, has_started;
    atomic_size_t wave_bytes; /* outside the budget's count, if a kind of reader keeps any */
    size_t wave_start, wave_size, next_output, next_piece;
    morsel_output *outputs;
    arena *worker_arenas;
} reader;

void reader_open(reader *self, hitherto_result *result);
void reader_close(reader *self);

/* Runs waves until there is a piece to hand over, or no more rows. */
hitherto_error *reader_fill(reader *self);

/* After reader_fill: the next piece, or NULL at the end. It stays in place until the next reader_fill. */
const piece *reader_take(reader *self);

/* For a streaming query's sink, which has a team of its own and needs no turn: converts all of `rows`, and gives each
 * piece to `take`. */
typedef status (*piece_taker)(ctx *cx, void *sink, piece next);
MUST_USE status reader_pour(ctx *cx, reader *self, flow *rows, piece_taker take, void *sink);

/* read_arrow.c and read_text.c. The readers are yet to be opened. */
MUST_USE status arrow_reader_create(arena *scope, reader **out);
MUST_USE status text_reader_create(arena *scope, hitherto_format format, reader **out);
MUST_USE status csv_heading(arena *scope, type row, str *out);
