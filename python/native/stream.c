/* stream.c: input streams and running queries. Their capsules' context is their connection.
 * A query's threads take the GIL to call back, and to release pushed frames. So nothing here waits for them with it. */
#include "native.h"

#include <stdlib.h>

#define SCHEMA_CAPSULE "arrow_schema"
#define ARRAY_CAPSULE "arrow_array"

typedef struct running_query {
    hitherto_query *query;
    PyObject *arguments; /* holds the callbacks */
} running_query;

typedef struct query_handle {
    hitherto_query *query;
    hitherto_connection *connection;
} query_handle;

static int as_query(PyObject *capsule, query_handle *out) {
    const running_query *running = PyCapsule_GetPointer(capsule, "query");
    if (running) *out = (query_handle){running->query, PyCapsule_GetContext(capsule)};
    return running != NULL;
}

static void free_feed(PyObject *capsule) {
    hitherto_feed_free(PyCapsule_GetPointer(capsule, "feed"));
}

static PyObject *input_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_connection *connection;
    const char *name, *schema;
    engine_call call;
    hitherto_feed *feed;
    if (!PyArg_ParseTuple(arguments, "O&ss", as_connection, &connection, &name, &schema)) return NULL;
    if (!engine_enter(connection, &call)) return raise_error(NULL);
    hitherto_error *error = hitherto_input_stream(connection, name, schema, &feed);
    engine_leave(&call);
    if (error) return raise_error(error);
    PyObject *capsule = PyCapsule_New(feed, "feed", free_feed);
    if (capsule)
        PyCapsule_SetContext(capsule, connection);
    else
        hitherto_feed_free(feed);
    return capsule;
}

static PyObject *push(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    struct ArrowArrayStream *frame;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "OO&", &capsule, as_stream, &frame)) return NULL;
    hitherto_feed *feed = PyCapsule_GetPointer(capsule, "feed");
    if (!feed) return NULL;
    if (!engine_enter(PyCapsule_GetContext(capsule), &call)) return raise_error(NULL);
    return engine_finish(&call, hitherto_push(feed, frame));
}

static PyObject *close_feed(PyObject *Py_UNUSED(module), PyObject *capsule) {
    hitherto_feed *feed = PyCapsule_GetPointer(capsule, "feed");
    if (!feed) return NULL;
    hitherto_feed_close(feed);
    Py_RETURN_NONE;
}

/* The callbacks catch their own exceptions, and answer whether to go on. */
static bool finish_callback(PyObject *callback, PyObject *answer, PyGILState_STATE state) {
    bool goes_on = answer == Py_True;
    if (!answer) PyErr_WriteUnraisable(callback);
    Py_XDECREF(answer);
    PyGILState_Release(state);
    return goes_on;
}

static bool call_with_text(void *callback, const char *text, size_t size) {
    PyGILState_STATE state = PyGILState_Ensure();
    return finish_callback(callback, PyObject_CallFunction(callback, "N", decode_text(text, size)), state);
}

/* The capsules only borrow: the callback imports them before it runs any code of the user's. */
static bool call_with_rows(void *callback, struct ArrowSchema *schema, struct ArrowArray *rows, uint64_t batch_id) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *answer = PyObject_CallFunction(callback, "NNK", PyCapsule_New(schema, SCHEMA_CAPSULE, NULL),
                                             PyCapsule_New(rows, ARRAY_CAPSULE, NULL), (unsigned long long)batch_id);
    return finish_callback(callback, answer, state);
}

/* From (name, options, callback), whose strings it borrows. The console's callback takes text, and any other rows. */
static bool read_sink(PyObject *description, hitherto_sink *out) {
    PyObject *pairs, *callback;
    if (!PyArg_ParseTuple(description, "zO!O", &out->name, &PyList_Type, &pairs, &callback)) return false;
    out->context = callback;
    if (callback != Py_None && out->name) out->write = call_with_text;
    if (callback != Py_None && !out->name) out->take = call_with_rows;
    out->option_count = (size_t)PyList_Size(pairs);
    hitherto_option *options = calloc(out->option_count + 1, sizeof *options);
    out->options = options;
    if (!options) return PyErr_NoMemory();
    for (size_t i = 0; i < out->option_count; i++)
        if (!PyArg_ParseTuple(PyList_GetItem(pairs, (Py_ssize_t)i), "ss", &options[i].name, &options[i].value))
            return false;
    return true;
}

static void destroy_query(running_query *running) {
    PyThreadState *thread = PyEval_SaveThread();
    hitherto_query_free(running->query);
    PyEval_RestoreThread(thread);
    Py_DECREF(running->arguments);
    free(running);
}

static void free_query(PyObject *capsule) {
    destroy_query(PyCapsule_GetPointer(capsule, "query"));
}

static PyObject *launch(const result_handle *handle, const hitherto_stream_options *options, PyObject *arguments) {
    running_query *running = calloc(1, sizeof *running);
    if (!running) return PyErr_NoMemory();
    running->arguments = Py_NewRef(arguments);
    engine_call call;
    hitherto_error *error = NULL;
    if (engine_enter(handle->connection, &call)) {
        error = hitherto_start(handle->result, options, &running->query);
        engine_leave(&call);
    }
    PyObject *capsule = running->query ? PyCapsule_New(running, "query", free_query) : raise_error(error);
    if (capsule)
        PyCapsule_SetContext(capsule, handle->connection);
    else
        destroy_query(running);
    return capsule;
}

/* A sink with neither a name nor a callback is an Arrow stream. Gives the query, and that stream or None. */
static PyObject *launch_with_rows(const result_handle *handle, hitherto_stream_options *options, PyObject *arguments) {
    if (options->sink.name || options->sink.take)
        return Py_BuildValue("NO", launch(handle, options, arguments), Py_None);
    PyObject *rows = stream_capsule_create(&options->sink.rows);
    PyObject *query = rows ? launch(handle, options, arguments) : NULL;
    PyObject *both = NULL;
    if (query)
        both = stream_watch(handle->connection, options->sink.rows) ? PyTuple_Pack(2, query, rows) : PyErr_NoMemory();
    Py_XDECREF(rows);
    Py_XDECREF(query);
    return both;
}

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *arguments) {
    result_handle handle;
    hitherto_stream_options options = {.warn = call_with_text};
    PyObject *sink, *rejects, *warn, *started = NULL;
    if (!PyArg_ParseTuple(arguments, "O&OOzzzzzO", as_result, &handle, &sink, &rejects, &options.output_mode,
                          &options.trigger, &options.checkpoint, &options.idle_timeout, &options.name, &warn))
        return NULL;
    options.context = warn;
    if (read_sink(sink, &options.sink) && read_sink(rejects, &options.rejects))
        started = launch_with_rows(&handle, &options, arguments);
    free((void *)options.sink.options);
    free((void *)options.rejects.options);
    return started;
}

static PyObject *await_end(PyObject *Py_UNUSED(module), PyObject *arguments) {
    query_handle handle;
    double seconds;
    bool ended;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "O&d", as_query, &handle, &seconds)) return NULL;
    if (!engine_enter(handle.connection, &call)) return raise_error(NULL);
    hitherto_error *error = hitherto_query_wait(handle.query, seconds, &ended);
    engine_leave(&call);
    return error ? raise_error(error) : PyBool_FromLong(ended);
}

static PyObject *catch_up(PyObject *Py_UNUSED(module), PyObject *capsule) {
    query_handle handle;
    engine_call call;
    if (!as_query(capsule, &handle)) return NULL;
    if (!engine_enter(handle.connection, &call)) return raise_error(NULL);
    return engine_finish(&call, hitherto_query_catch_up(handle.query));
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *capsule) {
    query_handle handle;
    if (!as_query(capsule, &handle)) return NULL;
    hitherto_query_stop(handle.query);
    Py_RETURN_NONE;
}

static PyObject *query_id(PyObject *Py_UNUSED(module), PyObject *capsule) {
    query_handle handle;
    return as_query(capsule, &handle) ? PyUnicode_FromString(hitherto_query_id(handle.query)) : NULL;
}

static bool keep_text(void *out, const char *text, size_t size) {
    *(PyObject **)out = decode_text(text, size);
    return true;
}

static PyObject *query_status(PyObject *Py_UNUSED(module), PyObject *capsule) {
    query_handle handle;
    PyObject *json = NULL;
    if (!as_query(capsule, &handle)) return NULL;
    hitherto_error *error = hitherto_query_status(handle.query, keep_text, (void *)&json);
    return error ? raise_error(error) : json;
}

static PyObject *query_progress(PyObject *Py_UNUSED(module), PyObject *arguments) {
    query_handle handle;
    Py_ssize_t count;
    PyObject *json = NULL;
    if (!PyArg_ParseTuple(arguments, "O&n", as_query, &handle, &count)) return NULL;
    hitherto_error *error = hitherto_query_progress(handle.query, (size_t)count, keep_text, (void *)&json);
    return error ? raise_error(error) : json;
}

static PyObject *is_stream(PyObject *Py_UNUSED(module), PyObject *capsule) {
    result_handle handle;
    return as_result(capsule, &handle) ? PyBool_FromLong(hitherto_is_stream(handle.result)) : NULL;
}

PyMethodDef stream_methods[] = {
    {"input_stream", input_stream, METH_VARARGS, NULL},
    {"push", push, METH_VARARGS, NULL},
    {"close_feed", close_feed, METH_O, NULL},
    {"is_stream", is_stream, METH_O, NULL},
    {"start", start, METH_VARARGS, NULL},
    {"await_end", await_end, METH_VARARGS, NULL},
    {"catch_up", catch_up, METH_O, NULL},
    {"stop", stop, METH_O, NULL},
    {"query_id", query_id, METH_O, NULL},
    {"query_status", query_status, METH_O, NULL},
    {"query_progress", query_progress, METH_VARARGS, NULL},
    {0},
};
