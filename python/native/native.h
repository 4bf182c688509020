/* native.h: what the parts of the extension module share. It uses hitherto.h and the stable ABI alone. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "hitherto.h"

#include <signal.h>

#define STREAM_CAPSULE "arrow_array_stream"

typedef struct result_handle {
    hitherto_result *result;
    hitherto_connection *connection;
} result_handle;

/* Converters for PyArg_ParseTuple's O&. */
int as_connection(PyObject *capsule, hitherto_connection **out);
int as_result(PyObject *capsule, result_handle *out);
int as_stream(PyObject *capsule, struct ArrowArrayStream **out);

PyObject *decode_text(const char *text, size_t size);
PyObject *raise_error(hitherto_error *error); /* frees it, and gives NULL */

/* From a list of (name, type, text, items), whose strings it borrows. They are to be freed even on failure. */
bool read_parameters(PyObject *list, const hitherto_parameter **out, size_t *count);
void free_parameters(const hitherto_parameter *parameters, size_t count);

/* A capsule that owns a stream which is yet to be filled in. */
PyObject *stream_capsule_create(struct ArrowArrayStream **out);

/* Brackets engine calls: lets other Python threads run, and turns Ctrl-C into hitherto_interrupt. */
typedef struct engine_call {
    PyThreadState *thread;
    bool watches_signals;
} engine_call;

/* Gives false, having done nothing, if Ctrl-C has been pressed and Python has yet to act on it. */
bool engine_enter(hitherto_connection *connection, engine_call *call);
void engine_leave(const engine_call *call);

/* Leaves, and gives None or raises. An exception that a callback has left comes before the error that it caused. */
PyObject *engine_finish(const engine_call *call, hitherto_error *error);

/* Makes a stream that another library will read, with or without the GIL, honour Ctrl-C too. */
bool stream_watch(hitherto_connection *connection, struct ArrowArrayStream *stream);

PyObject *append_rows(PyObject *module, PyObject *arguments);

extern PyMethodDef pipeline_methods[], processor_methods[], stream_methods[];
