/* stream.c: a streaming query in the shell. Its rows are printed as they come, unless a sink was named. */
#include "cli/cli.h"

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
    signals_stop_query(query);
    error = hitherto_query_wait(query, -1, &(bool){false});
    signals_stop_query(NULL);
    hitherto_query_free(query);
    return error;
}

static hitherto_error *run_until_signal(shell *sh, hitherto_result *result, const hitherto_stream_options *options) {
    signal_actions before;
    signals_catch(sh->connection, sh->interactive ? 0 : SIGNAL_ENDS_RUN, &before);
    hitherto_error *error = start_and_wait(result, options);
    if (!signals_restore(&before)) return error;
    sh->was_signalled = !sh->interactive;
    return unless_canceled(error);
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
