/* hitherto.h: the C interface of Hitherto, an embedded SQL engine for point-in-time questions.
 *
 * Calls that can fail return NULL on success, or an error that the caller frees.
 * Calls on one connection and its results may come from any thread; they take turns. */
#ifndef HITHERTO_H
#define HITHERTO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The structures that the Arrow C data and stream interfaces specify. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

#define HITHERTO_API __attribute__((visibility("default")))

typedef struct hitherto_connection hitherto_connection;
typedef struct hitherto_result hitherto_result;

typedef struct hitherto_error {
    const char *error_class; /* Spark's, such as "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES" */
    const char *sqlstate;
    const char *message; /* "[CLASS] what is wrong SQLSTATE: ...", then the SQL with a caret under the cause */
} hitherto_error;

HITHERTO_API const char *hitherto_version(void);
HITHERTO_API void hitherto_error_free(hitherto_error *error);

/* Connections */

HITHERTO_API hitherto_error *hitherto_connect(hitherto_connection **out);

/* The connection's memory goes once its results and streams are freed too. */
HITHERTO_API void hitherto_close(hitherto_connection *connection);

/* As SET key = value. */
HITHERTO_API hitherto_error *hitherto_set(hitherto_connection *connection, const char *key, const char *value);

/* Makes a temporary view of a stream of record batches, replacing any of that name. The stream is read to its end and
 * released, even on failure. Its arrays are not copied: they are held until the view and its results are gone. */
HITHERTO_API hitherto_error *hitherto_register(hitherto_connection *connection, const char *name,
                                               struct ArrowArrayStream *stream);

/* Makes the calls that are running or waiting their turn, and the streams that are open, fail with OPERATION_CANCELED.
 * Safe in a signal handler. */
HITHERTO_API void hitherto_interrupt(hitherto_connection *connection);

/* How much of the running call's current parallel step is done, from 0 to 1. Does not wait for a turn. */
HITHERTO_API double hitherto_progress(const hitherto_connection *connection);

/* Statements */

/* A value for :name or ?. It is never read as SQL. */
typedef struct hitherto_parameter {
    const char *name; /* NULL for the next ? */
    const char *type; /* a SQL type such as "DECIMAL(9,2)", which `text` is cast to; or just "ARRAY" or "MAP" */
    const char *text; /* NULL for NULL */
    size_t size;      /* of `text`, or of `items` */
    const struct hitherto_parameter *items; /* an array's elements, or a map's keys and values by turns */
} hitherto_parameter;

/* Takes one statement. A command runs at once; a query is checked now, and runs each time that it is read. */
HITHERTO_API hitherto_error *hitherto_sql(hitherto_connection *connection, const char *sql, size_t size,
                                          hitherto_result **out);
HITHERTO_API hitherto_error *hitherto_sql_with(hitherto_connection *connection, const char *sql, size_t size,
                                               const hitherto_parameter *parameters, size_t count,
                                               hitherto_result **out);

/* The bytes of a script up to and including its first semicolon outside quotes and comments; 0 if there is none. */
HITHERTO_API size_t hitherto_statement_length(const char *sql, size_t size);

/* Results */

HITHERTO_API void hitherto_result_free(hitherto_result *result);

typedef enum hitherto_kind {
    HITHERTO_ROWS,
    HITHERTO_EXPLANATION, /* one string of many lines */
    HITHERTO_CHANGE       /* any rows only echo the statement */
} hitherto_kind;

HITHERTO_API hitherto_kind hitherto_kind_of(const hitherto_result *result);
HITHERTO_API size_t hitherto_column_count(const hitherto_result *result);
HITHERTO_API const char *hitherto_column_name(const hitherto_result *result, size_t column);
HITHERTO_API const char *hitherto_column_type(const hitherto_result *result, size_t column); /* as Spark's dtypes */

enum {
    HITHERTO_READ_AT_ONCE = 1 << 0,    /* run the whole query within hitherto_read, not as the stream is read */
    HITHERTO_VARIANT_AS_JSON = 1 << 1, /* give VARIANT values as JSON text, not as struct<value, metadata> */
    HITHERTO_DISTINCT_NAMES = 1 << 2   /* add _1, _2 and so on to the names of columns that repeat */
};

/* The rows as an Arrow stream, which may outlive the result. Its arrays may outlive the connection. */
HITHERTO_API hitherto_error *hitherto_read(hitherto_result *result, unsigned flags, struct ArrowArrayStream *out);

/* Takes each piece of text, whole lines at a time, and returns false to hear no more. It may call this interface. */
typedef bool (*hitherto_writer)(void *context, const char *text, size_t size);

typedef enum hitherto_format {
    HITHERTO_CSV, /* with a header line */
    HITHERTO_JSON /* one object a line */
} hitherto_format;

/* Hands the rows to `write` as they are made, in order, on the calling thread. */
HITHERTO_API hitherto_error *hitherto_write(hitherto_result *result, hitherto_format format, hitherto_writer write,
                                            void *context);

/* What Spark's show() prints of the first `rows` rows, with cells cut to `truncate` characters unless that is 0.
 * The text is NUL-terminated, and lasts until the next hitherto_show of this result. */
HITHERTO_API hitherto_error *hitherto_show(hitherto_result *result, size_t rows, size_t truncate, const char **text,
                                           size_t *size);

/* The same rows as an HTML table, in which every name and value is escaped. It shares that text's lifetime. */
HITHERTO_API hitherto_error *hitherto_show_html(hitherto_result *result, size_t rows, size_t truncate,
                                                const char **text, size_t *size);

/* Talking to people */

/* Values, names and messages may hold escape sequences. The first writes stand-ins for control characters. The second
 * writes to standard output, and does so only if that is a terminal. */
HITHERTO_API void hitherto_print_text(FILE *out, const char *text, size_t size);
HITHERTO_API void hitherto_print_data(const char *text, size_t size);

/* Writes " Did you mean `word`?" if one of the words in `known` is close to what was written, and otherwise "". */
HITHERTO_API void hitherto_suggest(const char *written, size_t size, const char *known, char *sentence,
                                   size_t capacity);

/* Streams. A result that reads one is not read, but started. Its query runs on threads of its own. */

typedef struct hitherto_feed hitherto_feed;
typedef struct hitherto_query hitherto_query;

/* Makes a temporary view that is a stream of pushed frames. `schema` is as in "sym STRING, ts TIMESTAMP". */
HITHERTO_API hitherto_error *hitherto_input_stream(hitherto_connection *connection, const char *name,
                                                   const char *schema, hitherto_feed **out);

/* Reads `frame` to its end and releases it, even on failure. Its columns go by name, and its arrays are not copied.
 * Waits while a query is far behind. Frames that no query is reading are kept for the next that starts. */
HITHERTO_API hitherto_error *hitherto_push(hitherto_feed *input, struct ArrowArrayStream *frame);

/* Says that no more will come, so that queries give out all that they hold back, and end. Freeing does not say so. */
HITHERTO_API void hitherto_feed_close(hitherto_feed *input);
HITHERTO_API void hitherto_feed_free(hitherto_feed *input);

typedef struct hitherto_option {
    const char *name, *value;
} hitherto_option;

/* Set one of `name`, `take` and `rows`. Callbacks come from the query's threads, and must not wait for it or free it.
 */
typedef struct hitherto_sink {
    const char *name; /* "kafka", "delta", "console", or "memory" for a temporary view named after the query */
    const hitherto_option *options;
    size_t option_count;
    hitherto_writer write; /* takes the console's text in place of standard output */

    /* Takes a record batch, and may move it and its schema away. Returning false fails the query. */
    bool (*take)(void *context, struct ArrowSchema *schema, struct ArrowArray *rows, uint64_t batch_id);
    void *context;

    struct ArrowArrayStream *rows; /* is filled in by hitherto_start; releasing it stops the query */
} hitherto_sink;

/* All but `sink` may be zero. Lengths of time are as in "5 seconds". */
typedef struct hitherto_stream_options {
    hitherto_sink sink;
    hitherto_sink rejects;    /* for late rows and unreadable records */
    const char *output_mode;  /* "append", "update" or "complete" */
    const char *trigger;      /* "real-time", "real-time <time between checkpoints>", "available-now" or an interval */
    const char *checkpoint;   /* a folder */
    const char *idle_timeout; /* an input that is silent this long stops holding the watermark back */
    const char *name;
    hitherto_writer warn; /* takes each warning */
    void *context;
} hitherto_stream_options;

HITHERTO_API bool hitherto_is_stream(const hitherto_result *result);
HITHERTO_API hitherto_error *hitherto_start(hitherto_result *result, const hitherto_stream_options *options,
                                            hitherto_query **out);

/* These give the query's failure, if it has ended in one. hitherto_interrupt ends the wait, not the query.
 * The first waits for the end, for ever if `seconds` is negative; the second, until all that has arrived is committed.
 */
HITHERTO_API hitherto_error *hitherto_query_wait(hitherto_query *query, double seconds, bool *ended);
HITHERTO_API hitherto_error *hitherto_query_catch_up(hitherto_query *query);

/* Asks the query to commit what it has done and end, without waiting. Safe in a signal handler. */
HITHERTO_API void hitherto_query_stop(hitherto_query *query);

/* The same at every restart from one checkpoint. */
HITHERTO_API const char *hitherto_query_id(const hitherto_query *query);

/* These call `write` once, with JSON: an object, and an array of the last `count` progress reports. */
HITHERTO_API hitherto_error *hitherto_query_status(hitherto_query *query, hitherto_writer write, void *context);
HITHERTO_API hitherto_error *hitherto_query_progress(hitherto_query *query, size_t count, hitherto_writer write,
                                                     void *context);

/* Stops the query and waits for its end, unless its Arrow stream is still open. */
HITHERTO_API void hitherto_query_free(hitherto_query *query);

/* Pipelines. A list of strings ends with NULL, and NULL is an empty one. Pairs are names and values by turns. */

typedef struct hitherto_pipeline hitherto_pipeline;

/* `schema` is where bare names belong, or NULL for the current one. `settings` are pairs, for all of its flows. */
HITHERTO_API hitherto_error *hitherto_pipeline_create(hitherto_connection *connection, const char *schema,
                                                      const char *const *settings, hitherto_pipeline **out);
HITHERTO_API void hitherto_pipeline_free(hitherto_pipeline *pipeline);

/* Adds the definitions in a file's text. `origin` names the file in messages. */
HITHERTO_API hitherto_error *hitherto_pipeline_add_sql(hitherto_pipeline *pipeline, const char *origin, const char *sql,
                                                       size_t size);

typedef enum hitherto_definition_kind {
    HITHERTO_STREAMING_TABLE,
    HITHERTO_MATERIALIZED_VIEW,
    HITHERTO_TEMPORARY_VIEW,
    HITHERTO_SINK,
    HITHERTO_FLOW
} hitherto_definition_kind;

/* All but `kind` and `name` may be zero. */
typedef struct hitherto_definition {
    hitherto_definition_kind kind;
    const char *name; /* of the dataset, or of a flow's target */
    const char *flow_name, *query;
    const hitherto_parameter *parameters;
    size_t parameter_count;
    const char *const *settings; /* pairs */

    const char *comment, *format;
    const char *schema;         /* as in "id INT, city STRING" */
    const char *const *options; /* pairs: a table's properties, or a sink's options */
    const char *const *partition_columns, *const *cluster_columns;

    /* AUTO CDC, in place of `query`. The source is a name, and the next two are expressions. */
    const char *source, *sequence_by, *apply_as_deletes;
    const char *const *keys, *const *columns, *const *except_columns, *const *tracked, *const *except_tracked;
    bool keeps_history; /* SCD type 2 */
} hitherto_definition;

HITHERTO_API hitherto_error *hitherto_pipeline_define(hitherto_pipeline *pipeline,
                                                      const hitherto_definition *definition);

/* All may be zero. With no table named, all are brought up to date. */
typedef struct hitherto_run_options {
    const char *storage; /* the folder of checkpoints, or its file: URI; without it each table holds its own */
    const char *const *refresh, *const *full_refresh;
    bool full_refresh_all;
    bool dry;        /* only check */
    bool continuous; /* go on until a flow fails, or until hitherto_interrupt */

    /* Takes a sentence for each event, on the calling thread, and must not use the connection. False cancels the run.
     */
    hitherto_writer report;
    void *context;
} hitherto_run_options;

/* Has the connection's turn until it returns. */
HITHERTO_API hitherto_error *hitherto_pipeline_run(hitherto_pipeline *pipeline, const hitherto_run_options *options);

/* Stateful processors: Spark's transformWithState */

typedef enum hitherto_value_kind {
    HITHERTO_NULL,
    HITHERTO_BOOLEAN, /* `integer` is 0 or 1 */
    HITHERTO_INTEGER, /* dates, times and intervals too, in the units of their Arrow types */
    HITHERTO_REAL,
    HITHERTO_TEXT, /* `size` bytes: a STRING, or the digits of a DECIMAL */
    HITHERTO_BYTES,
    HITHERTO_ITEMS /* `size` items: a row's fields, an array's elements, or a map's keys and values by turns */
} hitherto_value_kind;

typedef struct hitherto_value {
    hitherto_value_kind kind;
    union {
        int64_t integer;
        double real;
        const char *bytes;
        const struct hitherto_value *items;
    };
    size_t size;
} hitherto_value;

/* A type, spelt as Spark's dtypes, with its parts: a row's fields, an array's element, or a map's key and value. */
typedef struct hitherto_field {
    const char *name, *type;
    const struct hitherto_field *fields;
    size_t field_count;
} hitherto_field;

/* A running processor's way into the engine. It and its states may be used only within that processor's callbacks. */
typedef struct hitherto_handle {
    void *instance;                             /* the processor's own, for `init` to set */
    hitherto_field key, input, initial, output; /* the rows that it is given and emits */
    const char *time_zone;                      /* the session's */
    int64_t processing_time, watermark;         /* in milliseconds since 1970, or -1 without a time mode */
} hitherto_handle;

typedef struct hitherto_state {
    hitherto_field key, value; /* only a map has a key */
} hitherto_state;

/* Keys, rows and the values of states are HITHERTO_ITEMS, and those passed in last until the callback returns.
 * Only `init` and `handle_rows` are required. */
typedef struct hitherto_processor {
    void *context;
    void (*init)(hitherto_handle *handle, void *context); /* declares the states, each time that a query starts */
    void (*handle_rows)(hitherto_handle *handle, const hitherto_value *key, const hitherto_value *rows, size_t count);
    void (*handle_initial_state)(hitherto_handle *handle, const hitherto_value *key, const hitherto_value *rows,
                                 size_t count);
    void (*handle_timer)(hitherto_handle *handle, const hitherto_value *key, int64_t expiry);
    void (*close)(hitherto_handle *handle); /* once for each `init`, even one that failed */
    void (*release)(void *context);         /* once the view and its queries are gone */

    /* Around each run of handlers on one thread: the place to take an interpreter's lock. */
    void (*enter)(hitherto_handle *handle);
    void (*leave)(hitherto_handle *handle);

    bool is_parallel; /* `init` makes an instance for each thread, and they handle different keys at once */
} hitherto_processor;

typedef enum hitherto_time_mode { HITHERTO_NO_TIME, HITHERTO_PROCESSING_TIME, HITHERTO_EVENT_TIME } hitherto_time_mode;

typedef struct hitherto_transform {
    const char *query;       /* of a stream */
    const char *const *keys; /* names of its columns */
    size_t key_count;
    const char *output_schema; /* as in "id STRING, total BIGINT" */
    hitherto_time_mode time_mode;
    const char *initial_state;     /* optional: a query of tables, which has the key columns too */
    const char *event_time_column; /* optional: the output's event time, for windows and joins further on */
} hitherto_transform;

/* Makes a temporary view of the stream that the processor emits. `release` is called even on failure. */
HITHERTO_API hitherto_error *hitherto_transform_with_state(hitherto_connection *connection, const char *name,
                                                           const hitherto_transform *transform,
                                                           const hitherto_processor *processor);

/* A call below that fails gives false or NULL, as do all after it, and the query fails once the callback returns. */

HITHERTO_API void hitherto_fail(hitherto_handle *handle, const char *message);
HITHERTO_API bool hitherto_emit(hitherto_handle *handle, const hitherto_value *row);

typedef enum hitherto_state_kind { HITHERTO_VALUE_STATE, HITHERTO_LIST_STATE, HITHERTO_MAP_STATE } hitherto_state_kind;

/* In `init`. Only a map has a `key_schema`. A value is forgotten `ttl` milliseconds after it is written, unless that is
 * 0. A state that a checkpoint holds stays there, declared or not, until it is deleted. */
HITHERTO_API hitherto_state *hitherto_declare_state(hitherto_handle *handle, const char *name, hitherto_state_kind kind,
                                                    const char *key_schema, const char *value_schema, int64_t ttl);
HITHERTO_API bool hitherto_delete_state(hitherto_handle *handle, const char *name);

/* In the handlers, for the key that is being handled. `key` is a map's, and otherwise NULL. Putting appends to a list,
 * and removing without a key clears the state. What is read lasts until that state is read again. */
HITHERTO_API bool hitherto_state_has(hitherto_state *state, const hitherto_value *key);
HITHERTO_API const hitherto_value *hitherto_state_get(hitherto_state *state, const hitherto_value *key);
HITHERTO_API const hitherto_value *hitherto_state_items(hitherto_state *state); /* as an array or a map */
HITHERTO_API bool hitherto_state_put(hitherto_state *state, const hitherto_value *key, const hitherto_value *value);
HITHERTO_API bool hitherto_state_remove(hitherto_state *state, const hitherto_value *key);

/* In milliseconds since 1970, on the clock of the time mode. The list is in order, and lasts until the next one. */
HITHERTO_API bool hitherto_register_timer(hitherto_handle *handle, int64_t expiry);
HITHERTO_API bool hitherto_delete_timer(hitherto_handle *handle, int64_t expiry);
HITHERTO_API const hitherto_value *hitherto_list_timers(hitherto_handle *handle);

#ifdef __cplusplus
}
#endif

#endif
