/* stream.c: a streaming query in the shell. Its rows are printed as they come, unless a sink was named. */
#include "cli/cli.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

/* A signal handler takes no argument. */
static hitherto_connection *_Atomic starting;
static hitherto_query *_Atomic running;
static volatile sig_atomic_t signalled;

static void stop_query(int number) {
    (void)number;
    signalled = true;
    if (running)
        hitherto_query_stop(running); // NOLINT(bugprone-signal-handler): hitherto.h allows it
    else
        hitherto_interrupt(starting); // NOLINT(bugprone-signal-handler): the same
}

static bool print_rows(void *context, const char *text, size_t size) {
    const shell *sh = context;
    if (sh->as_table)
        hitherto_print_text(stdout, text, size);
    else
        hitherto_print_data(text, size);
    return fflush(stdout) == 0;
}

static bool print_warning(void *context, const char *text, size_t size) {
    (void)context;
    return !complain("Warning: %.*s", (int)size, text);
}

static hitherto_error *start_and_wait(hitherto_result *result, const hitherto_stream_options *options) {
    hitherto_query *query;
    hitherto_error *error = hitherto_start(result, options, &query);
    if (error) return error;
    running = query;
    if (signalled) hitherto_query_stop(query);
    error = hitherto_query_wait(query, -1, &(bool){false});
    running = NULL;
    hitherto_query_free(query);
    return error;
}

/* In a script a second signal has its usual effect, in case the query is stuck in a write. */
static hitherto_error *run_until_signal(shell *sh, hitherto_result *result, const hitherto_stream_options *options) {
    struct sigaction stop = {.sa_handler = stop_query, .sa_flags = SA_RESTART | (sh->interactive ? 0 : SA_RESETHAND)};
    struct sigaction on_interrupt, on_terminate;
    starting = sh->connection;
    signalled = false;
    sigaction(SIGINT, &stop, &on_interrupt);
    sigaction(SIGTERM, sh->interactive ? NULL : &stop, &on_terminate);
    hitherto_error *error = start_and_wait(result, options);
    sigaction(SIGINT, &on_interrupt, NULL);
    sigaction(SIGTERM, &on_terminate, NULL);
    sh->was_signalled = signalled && !sh->interactive;
    if (!signalled || !error || strcmp(error->error_class, "OPERATION_CANCELED") != 0) return error;
    hitherto_error_free(error);
    return NULL;
}

hitherto_error *run_stream(shell *sh, hitherto_result *result) {
    const char *format = sh->format == HITHERTO_JSON ? "json" : "csv";
    hitherto_option console = {"format", sh->as_table ? "table" : format};
    hitherto_stream_options options = sh->stream;
    options.warn = print_warning;
    options.sink.options = sh->sink_options;
    if (!options.sink.name && options.sink.option_count == 0) options.sink = (hitherto_sink){"console", &console, 1};
    options.sink.write = print_rows;
    options.sink.context = sh;
    progress_stop(&sh->progress);
    return run_until_signal(sh, result, &options);
}
