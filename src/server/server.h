/* server.h: sessions, operations, and the requests that work on them.
 * Threads: one lock guards the lists and states of all sessions and operations. It is never held while the engine
 *          works, and is taken before a connection's. */
#pragma once

#include "api/host.h"
#include "server/wire/grpc.h"

#define SPARK_VERSION "4.3.0"

enum { ID_BYTES = 37, MOST_NOTE_BYTES = 1024, KEPT_RECORDS = 1000, CANCEL_CHECK_MILLISECONDS = 50 };

/* Times in records are milliseconds since 1970, and 0 until they happen. */
typedef struct session_record {
    char id[ID_BYTES], user[MAX_USER_BYTES];
    int64_t started, finished;
    size_t operation_count;
    bool may_return; /* it was closed by a client that means to use its ID again */
} session_record;

typedef enum operation_state {
    OPERATION_STARTED,
    OPERATION_READY,
    OPERATION_FINISHED,
    OPERATION_FAILED,
    OPERATION_CANCELED,
    OPERATION_CLOSED
} operation_state;

typedef struct operation_record {
    char id[ID_BYTES], session_id[ID_BYTES], user[MAX_USER_BYTES];
    char statement[MOST_NOTE_BYTES], detail[MOST_NOTE_BYTES], tags[MAX_TAG_BYTES]; /* tags have commas between */
    operation_state state;
    int64_t started, finished, closed;
} operation_record;

/* Where a failure arose, which helps to decide the exception that a client raises. */
typedef enum failure_phase { WHILE_PLANNING, WHILE_PARSING, WHILE_RUNNING, WHILE_STREAMING } failure_phase;

typedef struct failure {
    hitherto_error *error;
    failure_phase phase;
} failure;

typedef struct session session;

typedef struct operation {
    operation_record record;
    struct operation *next;
    size_t references;
    atomic_bool is_canceled;
    bool is_reattachable, is_done, is_held_up;
    failure failure;
    grpc_call *call;   /* the one that its responses go to, if any */
    int64_t unread_at; /* since when it has had no reader; 0 while it has one */

    /* The responses that a client may ask for again. They are numbered from 1. */
    packet_queue kept;
    uint64_t dropped_count, response_count;
} operation;

struct session {
    struct server *server;
    session_record record;
    char server_id[ID_BYTES];
    session *next;
    size_t references;
    int64_t used_at;
    operation *operations;
    struct live_stream *streams;
    hitherto_connection *connection;

    /* Requests take turns at the connection, so that an interrupt reaches only the one that it is meant for. */
    const struct request *turn;
    pthread_cond_t turn_ended;
    struct artifact *artifacts; /* for whoever has the turn, as are these: */
    struct graph *graphs;
};

enum { DURATION_BUCKETS = 7 };

typedef struct server {
    grpc_service service;
    host_rules rules;
    runtime shared; /* for requests' own contexts */
    workers threads;
    int64_t session_timeout, abandon_timeout; /* in milliseconds */
    int64_t started;

    pthread_mutex_t lock;
    session *sessions;
    size_t session_count;
    bool is_stopping;

    /* The latest that have closed, in rings. */
    session_record past_sessions[KEPT_RECORDS];
    operation_record past_operations[KEPT_RECORDS];
    size_t past_session_count, past_operation_count;

    size_t outcomes[OPERATION_CLOSED], durations[DURATION_BUCKETS]; /* counts of operations that have ended */
    int64_t total_duration;
    atomic_size_t rows_sent;
} server;

/* One call, on its worker's thread. */
typedef struct request {
    server *server;
    grpc_call *call;
    ctx *cx;
    arena *scope; /* until the handler returns */
    str body;     /* the first message */
    session *session;
    operation *operation;
    bool takes_chunks;
    bool is_answered_later; /* an operation will finish the call */
    failure failure;        /* once the engine has given one */
} request;

static inline void lock_server(server *self) {
    pthread_mutex_lock(&self->lock);
}
static inline void unlock_server(server *self) {
    pthread_mutex_unlock(&self->lock);
}

/* request.c */
void handle_call(grpc_service *service, grpc_call *call);
MUST_USE status request_decode(request *r, const ProtobufCMessageDescriptor *kind, void *out);
MUST_USE status request_reply(request *r, const ProtobufCMessage *reply);
MUST_USE status request_check(request *r, hitherto_error *error); /* takes an error of the engine's as the request's */
failure request_take_failure(request *r, status outcome);

/* As host_prepare, in the session's turn. The result, which is optional, lasts as long as the request. */
MUST_USE status request_prepare(request *r, statement_builder build, void *argument, hitherto_result **out);

/* Copies as much of a text as fits, in whole characters. */
void copy_note(char *out, size_t capacity, str note);
int64_t milliseconds_now(void);

/* failure.c */
void finish_with_failure(server *self, grpc_call *call, failure cause);

/* session.c. The first holds the session for the request; it opens one if need be and `opens` is set. */
MUST_USE status session_find(request *r, bool opens);
void session_hold(session *held); /* with the lock */
void session_release(session *held);
void session_close(session *closing, bool may_return);
MUST_USE status session_take_turn(request *r);
void session_end_turn(const request *r);
MUST_USE status check_id(request *r, str id);

/* Closes what has been left too long, or with `all`, everything. */
void sweep_sessions(server *self, bool all);

/* operation.c. The functions that take a session need the lock. */
MUST_USE status operation_start(request *r, const ExecuteRequest *asked);
void operation_note(const request *r, operation_state state, str statement); /* the statement may have no data */
MUST_USE status operation_send(request *r, ExecuteReply *reply);             /* waits while the client is behind */
MUST_USE status operation_check(request *r);                                 /* fails once it is canceled */
void operation_finish(request *r, status outcome);
void operation_cancel(session *owner, operation *canceled);
void operation_close(session *owner, operation *closing);
void sweep_operations(session *owner);
extern const int64_t DURATION_BOUNDS[DURATION_BUCKETS]; /* in milliseconds */

/* The handlers of calls. */
MUST_USE status handle_execute(request *r);
MUST_USE status handle_reattach(request *r);
MUST_USE status handle_release(request *r);
MUST_USE status handle_interrupt(request *r);
MUST_USE status handle_analyze(request *r);
MUST_USE status handle_config(request *r);
MUST_USE status handle_add_artifacts(request *r);
MUST_USE status handle_find_artifacts(request *r);

/* artifact.c. Rows that a session keeps; these need its turn. Tables last until the call's result is freed. */
MUST_USE status artifact_read(host_call *call, const session *owner, str hash, str *out);
MUST_USE status artifact_load_rows(host_call *call, session *owner, const CachedRows *parts, const table **out);
MUST_USE status checkpoint_create(host_call *call, session *owner, const ast_statement *query, str *id);
MUST_USE status checkpoint_find(host_call *call, const session *owner, str id, const table **out);
void artifact_forget(session *owner, str name);
void artifacts_clear(session *owner);

/* write.c */
MUST_USE status join_with_commas(ctx *cx, arena *scope, char *const *names, size_t count, str *out);
MUST_USE status run_write(request *r, const Write *asked);
MUST_USE status run_write_to(request *r, const WriteTo *asked);
MUST_USE status run_merge(request *r, const Merge *asked);

/* pipeline.c */
MUST_USE status run_pipeline_command(request *r, const PipelineCommand *asked);
void graphs_clear(session *owner);

/* stream.c */
MUST_USE status run_start_stream(request *r, const StartStream *asked);
MUST_USE status run_stream_command(request *r, const StreamCommand *asked);
MUST_USE status run_streams_command(request *r, const StreamsCommand *asked);
size_t count_active_streams(const session *owner); /* with the lock */
void streams_clear(session *owner);
