/* interrupt.c: Ctrl-C. Python's own handler only sets a flag, which nobody reads while the engine works. So for the
 * length of a call on the main thread, a handler of ours goes first, and then passes the signal on. */
#include "native.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A signal handler takes no argument. Only the main thread writes these. */
static _Atomic(hitherto_connection *) watched;
static struct sigaction host_action;

static bool on_main_thread(void) {
    return gettid() == getpid();
}

static void handle_interrupt(int number, siginfo_t *details, void *context) {
    hitherto_connection *connection = watched;
    if (connection) hitherto_interrupt(connection);
    if (host_action.sa_flags & SA_SIGINFO)
        host_action.sa_sigaction(number, details, context);
    else
        host_action.sa_handler(number);
}

static bool start_watching(hitherto_connection *connection) {
    if (!on_main_thread() || watched) return false;
    sigaction(SIGINT, NULL, &host_action);
    if (host_action.sa_handler == SIG_DFL || host_action.sa_handler == SIG_IGN) return false;
    struct sigaction ours = host_action;
    ours.sa_sigaction = handle_interrupt;
    ours.sa_flags |= SA_SIGINFO;
    watched = connection;
    sigaction(SIGINT, &ours, NULL);
    return true;
}

static void stop_watching(void) {
    sigaction(SIGINT, &host_action, NULL);
    watched = NULL;
}

bool engine_enter(hitherto_connection *connection, engine_call *call) {
    call->watches_signals = connection && start_watching(connection);
    if (call->watches_signals && PyOS_InterruptOccurred()) {
        stop_watching();
        PyErr_SetInterrupt(); /* looking cleared it */
        return false;
    }
    call->thread = PyEval_SaveThread();
    return true;
}

void engine_leave(const engine_call *call) {
    if (call->watches_signals) stop_watching();
    PyEval_RestoreThread(call->thread);
}

PyObject *engine_finish(const engine_call *call, hitherto_error *error) {
    engine_leave(call);
    if (!PyErr_Occurred()) return error ? raise_error(error) : Py_NewRef(Py_None);
    hitherto_error_free(error);
    return NULL;
}

typedef struct watched_stream {
    struct ArrowArrayStream inner; /* keeps the connection alive */
    hitherto_connection *connection;
    bool interrupted;
} watched_stream;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    watched_stream *self = stream->private_data;
    return self->inner.get_schema(&self->inner, out);
}

/* Other threads must not ask for the GIL: the main one may hold it while it waits for them. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    watched_stream *self = stream->private_data;
    if (!on_main_thread()) return self->inner.get_next(&self->inner, out);
    PyGILState_STATE state = PyGILState_Ensure();
    engine_call call;
    int outcome = EINTR;
    self->interrupted = !engine_enter(self->connection, &call);
    if (!self->interrupted) {
        outcome = self->inner.get_next(&self->inner, out);
        engine_leave(&call);
    }
    PyGILState_Release(state);
    return outcome;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    watched_stream *self = stream->private_data;
    return self->interrupted ? "[OPERATION_CANCELED] Reading was interrupted. SQLSTATE: HY008"
                             : self->inner.get_last_error(&self->inner);
}

static void release(struct ArrowArrayStream *stream) {
    watched_stream *self = stream->private_data;
    self->inner.release(&self->inner);
    free(self);
    stream->release = NULL;
}

bool stream_watch(hitherto_connection *connection, struct ArrowArrayStream *stream) {
    watched_stream *self = malloc(sizeof *self);
    if (!self) return false;
    *self = (watched_stream){*stream, connection};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    return true;
}
