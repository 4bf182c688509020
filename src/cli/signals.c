/* signals.c: turns Ctrl-C and SIGTERM into an interrupt of the connection, or a stop of its streaming query. */
#include "cli/cli.h"

#include <stdatomic.h>
#include <string.h>

/* A signal handler takes no argument. */
static _Atomic(hitherto_connection *) watched;
static _Atomic(hitherto_query *) running;
static volatile sig_atomic_t received;

static void handle_signal(int number) {
    hitherto_connection *connection = watched;
    hitherto_query *query = running;
    received = number;
    if (query)
        hitherto_query_stop(query); // NOLINT(bugprone-signal-handler): hitherto.h allows it
    else if (connection)
        hitherto_interrupt(connection); // NOLINT(bugprone-signal-handler): the same
}

void signals_catch(hitherto_connection *connection, unsigned manner, signal_actions *before) {
    struct sigaction action = {.sa_handler = handle_signal};
    if (!(manner & SIGNAL_BREAKS_READS)) action.sa_flags |= SA_RESTART;
    if (manner & SIGNAL_ENDS_RUN) action.sa_flags |= (int)SA_RESETHAND;
    watched = connection;
    received = 0;
    sigaction(SIGINT, NULL, &before->on_interrupt);
    bool stays_ignored = (manner & SIGNAL_MAY_BE_IGNORED) && before->on_interrupt.sa_handler == SIG_IGN;
    if (!stays_ignored) sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, manner & SIGNAL_ENDS_RUN ? &action : NULL, &before->on_terminate);
}

void signals_stop_query(hitherto_query *query) {
    running = query;
    if (query && received) hitherto_query_stop(query);
}

int signals_restore(const signal_actions *before) {
    sigaction(SIGINT, &before->on_interrupt, NULL);
    sigaction(SIGTERM, &before->on_terminate, NULL);
    return received;
}

hitherto_error *unless_canceled(hitherto_error *error) {
    if (!error || strcmp(error->error_class, "OPERATION_CANCELED") != 0) return error;
    hitherto_error_free(error);
    return NULL;
}
