/* host.h: what a server needs beyond hitherto.h: connections under its operator's rules, statements given as syntax
 * trees, and rows as Arrow IPC. */
#pragma once

#include "api/error.h"
#include "base/access.h"
#include "format/table.h"
#include "hitherto.h"
#include "sql/dataframe.h"

/* What the connections of one server share. It must outlive them. */
typedef struct host_rules {
    memory *budget;
    access_policy access;
    option_list settings; /* each connection starts with these, and RESET goes back to them */
} host_rules;

/* SET on such a connection cannot move its folders or its memory limit, or raise its threads. */
hitherto_error *host_connect(const host_rules *rules, hitherto_connection **out);

/* As hitherto_interrupt, but only for the call that has the connection's turn, if one has. */
void host_interrupt_call(hitherto_connection *connection);

/* Work done during a call on a connection. Its `scope` lasts as long as the result. */
typedef struct host_call {
    ctx *cx;
    arena *scope;
    ast_expr_list parameters; /* for the statement: constants, under their `argument_name` or in order */
    hitherto_connection *connection;
    struct binder *binder;
} host_call;

/* Leaving the statement empty is allowed. */
typedef status (*statement_builder)(host_call *call, void *argument, ast_statement *out);

/* As hitherto_sql. */
hitherto_error *host_prepare(hitherto_connection *connection, statement_builder build, void *argument,
                             hitherto_result **out);

/* A builder may make these calls. */

MUST_USE status host_describe(host_call *call, const ast_query *query, field_list *out);

/* These run a statement. The first gives its values row after row, and the second a table in `home`. */
MUST_USE status host_fetch(host_call *call, const ast_statement *statement, field_list *fields, datum_list *values);
MUST_USE status host_store(host_call *call, arena *home, const ast_statement *statement, const table **out);

/* A table of Arrow IPC streams that have one schema. */
MUST_USE status host_load(host_call *call, arena *home, str_list streams, const table **out);

/* Makes a temporary view of the query of the statement that `build` gives, which is then kept as a tree. It goes on
 * reading the temporary views that it names now, even once they are replaced. */
MUST_USE status host_define_view(host_call *call, str name, bool replaces, statement_builder build, void *argument);

bool host_drop_view(host_call *call, str name); /* a temporary one; false if there is none */

MUST_USE status host_table_exists(host_call *call, str_list name, bool *out);
MUST_USE status host_partition_columns(host_call *call, str_list name, str_list *out);

/* The value has no data if the setting is unknown. */
MUST_USE status host_read_setting(host_call *call, str name, str *out);
MUST_USE status host_list_settings(host_call *call, str_list *out);
MUST_USE status host_change_setting(host_call *call, str name, str value); /* a value without data resets it */

/* Results */

type host_row_type(const hitherto_result *result);
bool host_may_be_null(const hitherto_result *result, size_t column);

typedef enum show_style { SHOW_GRID, SHOW_VERTICAL, SHOW_HTML } show_style;
hitherto_error *host_show(hitherto_result *result, show_style style, size_t rows, size_t truncate, str *out);

/* A whole IPC stream with one record batch. */
typedef struct ipc_piece {
    str stream;
    size_t batch_start, batch_end; /* of that batch's message */
    size_t row_count;
} ipc_piece;

typedef struct piece_reader piece_reader;

/* The reader must be closed even if it fails to open. There is always a first piece, with rows or without.
 * Each lasts until the next call, and after the last comes NULL. */
hitherto_error *piece_reader_open(hitherto_result *result, piece_reader **out);
hitherto_error *piece_reader_next(piece_reader *self, const ipc_piece **out);
void piece_reader_close(piece_reader *self);

/* Streams */

const char *host_query_run_id(const hitherto_query *query);

/* A mark is reached once all that had arrived when it was made is committed, or the query has ended. */
#define HOST_QUERY_END UINT64_MAX
uint64_t host_query_mark(hitherto_query *query);
bool host_query_wait(hitherto_query *query, uint64_t mark, int64_t microseconds);
