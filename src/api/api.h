/* api.h: the objects behind hitherto.h. */
#pragma once

#include "api/error.h"
#include "format/arrow/arrow.h"
#include "plan/bind.h"

#include <pthread.h>

struct hitherto_connection {
    runtime shared;
    settings options;
    catalog catalog;
    arena scope;                   /* for what lasts as long as the connection */
    option_list other_settings;    /* Spark's that change nothing here, kept for SET to show */
    const struct host_rules *host; /* of the server that it belongs to, if any; that then owns the budget */
    size_t most_threads;
    LIST(struct declared_table *) declared_tables; /* streaming tables that wait for a flow to give them columns */
    arrow_pool *exports;
    pthread_mutex_t turn;
    atomic_size_t interrupts; /* how many there have been */
    atomic_size_t references; /* the user's, and one for each result */
};

struct hitherto_result {
    hitherto_connection *connection;
    arena scope;      /* the SQL text, the plan, and holds on the catalog entries that it reads */
    settings options; /* as they were when the statement was given */
    plan *plan;       /* NULL for a command without output */
    plan *unpruned;   /* of a stream: the one to run if there is a sink for late rows */
    hitherto_kind kind;
    type row; /* a struct of the columns, with NUL-terminated names */
    str *type_names;
    arena shown;
    atomic_size_t references; /* the user's, and one for each reader */
};

/* One call into the engine: it has the connection's turn, a team of workers, and an arena for the call's length. */
typedef status (*api_step)(ctx *cx, arena *scope, void *argument);
hitherto_error *api_call(hitherto_connection *connection, const settings *options, api_step step, void *argument);

/* Between these a thread has the engine to itself. Any interrupt after the first `interrupts_seen` cancels its work. */
void turn_take(hitherto_connection *connection, size_t interrupts_seen);
hitherto_error *turn_end(hitherto_connection *connection, status outcome, const ctx *cx, arena *finished);

void connection_release(hitherto_connection *connection);

/* Copies a string of the caller's. NULL leaves `out` as it is. */
MUST_USE static inline status copy_optional(arena *scope, const char *given, str *out) {
    return given ? str_copy(scope, str_of(given), out) : OK;
}

/* statement.c. A source gives a statement in the binder's arena, and the binder its parameters. */
typedef status (*statement_source)(binder *b, void *argument, ast_statement *out);
hitherto_error *statement_prepare(hitherto_connection *connection, statement_source source, void *argument,
                                  hitherto_result **out);

/* Plans a query or runs a command, which uses `scope` while it runs. */
MUST_USE status statement_run(binder *b, arena *scope, const ast_statement *written, hitherto_result *result);

/* parameter.c */
MUST_USE status bind_parameters(binder *b, const hitherto_parameter *given, size_t count);

/* setting_table.c */
MUST_USE status settings_init(ctx *cx, hitherto_connection *connection);
MUST_USE status setting_change(ctx *cx, hitherto_connection *connection, str name, str value, span at);
MUST_USE status setting_reset(ctx *cx, hitherto_connection *connection, str name);
bool setting_exists(const hitherto_connection *connection, str name);
MUST_USE status setting_read(hitherto_connection *connection, arena *scope, str name, str *out);
MUST_USE status setting_names(const hitherto_connection *connection, arena *scope, str_list *out);
