/* cli.h: what the parts of the shell share. It uses the engine through hitherto.h alone. */
#pragma once

#include "base/limits.h"
#include "hitherto.h"

#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

typedef struct progress_bar {
    const hitherto_connection *connection;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool running;
} progress_bar;

typedef struct shell {
    hitherto_connection *connection;
    bool as_table;
    hitherto_format format; /* otherwise */
    bool interactive;
    bool was_signalled; /* a signal stopped a stream, so the rest of a script is not to run */
    char *pending;      /* the start of a statement whose semicolon is still to come */
    size_t pending_size;
    progress_bar progress;
    hitherto_stream_options stream;
    hitherto_option sink_options[MAX_SINK_OPTIONS];
} shell;

/* Functions that return bool give false after telling the user why. */

/* complain.c */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool complain_of_memory(void);
bool check(hitherto_error *error); /* frees it */

/* options.c. A `command` is as the user would type it before --help. */
#define WAREHOUSE_SETTING "spark.sql.warehouse.dir"

enum { SUGGESTION_BYTES = 128 };
enum { OPTION_CONF = 256, OPTION_WAREHOUSE, OPTION_THREADS, OPTION_MEMORY_LIMIT, OPTION_FORMAT, FIRST_OWN_OPTION };

#define VALUED_OPTION(name, number)                                                                                    \
    { name, required_argument, NULL, number }
#define SETTING_OPTIONS                                                                                                \
    VALUED_OPTION("conf", OPTION_CONF), VALUED_OPTION("warehouse", OPTION_WAREHOUSE),                                  \
        VALUED_OPTION("threads", OPTION_THREADS), VALUED_OPTION("memory-limit", OPTION_MEMORY_LIMIT)
#define SHELL_OPTIONS SETTING_OPTIONS, VALUED_OPTION("format", OPTION_FORMAT)

/* These take getopt's latest option, which is one of SETTING_OPTIONS or of SHELL_OPTIONS. */
bool read_setting_option(const char *command, int option, hitherto_option *out);
bool apply_shell_option(shell *sh, int option);

bool split_pair(const char *command, char *pair, const char **value); /* leaves the key in `pair` */
bool refuse_argument(const char *command, const char *fault, const char *argument);
bool refuse_unknown(const char *command, const char *kind, const char *written,
                    const char *known); /* suggests a word */
bool refuse_option(const char *command, int option, const char *written, const struct option *known); /* ':' or '?' */

/* signals.c */
enum {
    SIGNAL_BREAKS_READS = 1 << 0,
    SIGNAL_ENDS_RUN =
        1 << 1, /* SIGTERM counts too, and a second signal has its usual effect in case the run is stuck */
    SIGNAL_MAY_BE_IGNORED = 1 << 2, /* as SIGINT is in a job that was started in the background */
};

typedef struct signal_actions {
    struct sigaction on_interrupt, on_terminate;
} signal_actions;

void signals_catch(hitherto_connection *connection, unsigned manner, signal_actions *before);
void signals_stop_query(hitherto_query *query);         /* in place of the interrupt, until it is given NULL */
int signals_restore(const signal_actions *before);      /* gives the signal that was caught, or 0 */
hitherto_error *unless_canceled(hitherto_error *error); /* frees a cancellation, and gives NULL for it */

/* pipelines.c */
int pipelines_main(int argc, char **argv);

/* script.c */
bool script_feed(shell *sh, const char *text, size_t size); /* runs the statements that this completes */
bool script_finish(shell *sh);                              /* runs a last one that has no semicolon */
bool script_read(shell *sh, int input, const char *name);

/* statement.c */
bool run_statement(shell *sh, const char *sql, size_t size);

typedef void (*string_visitor)(void *context, const char *text, size_t size);
hitherto_error *visit_strings(hitherto_result *result, size_t column, string_visitor visit, void *context);

/* stream.c: runs a streaming query until it ends, or until Ctrl-C or SIGTERM stops it. */
hitherto_error *run_stream(shell *sh, hitherto_result *result);

/* asof.c: argv[0] is the word "asof". */
bool run_asof(shell *sh, int argc, char **argv);

/* progress.c */
void progress_start(progress_bar *bar, const hitherto_connection *connection);
void progress_stop(progress_bar *bar); /* wipes it; does nothing if it is not running */

/* completion.c */
typedef struct completions {
    const char *prefix;
    char **words; /* sorted, without repeats */
    size_t count;
} completions;

completions completions_find(hitherto_connection *connection, const char *prefix);
void completions_free(completions *found);
bool is_word_byte(char byte);

/* prompt.c */
bool run_prompt(shell *sh);
