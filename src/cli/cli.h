/* cli.h: what the parts of the shell share. It uses the engine through hitherto.h alone. */
#pragma once

#include "base/limits.h"
#include "hitherto.h"

#include <pthread.h>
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
enum { SUGGESTION_BYTES = 128 };

bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Suggests the nearest of the words in `known`, which may be a whole usage text. */
bool refuse_unknown(const char *command, const char *kind, const char *written, const char *known);
bool check(hitherto_error *error); /* frees it */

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
