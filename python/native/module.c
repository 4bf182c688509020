/* module.c: hitherto.h for Python. Connections and results are capsules; a result's context is its connection. */
#include "native.h"

#include <stdlib.h>

PyObject *decode_text(const char *text, size_t size) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "replace");
}

/* Ctrl-C comes before the error that it caused. `error` is NULL when it kept the call from starting. */
PyObject *raise_error(hitherto_error *error) {
    static const hitherto_error NOT_STARTED = {"OPERATION_CANCELED", "HY008", "[OPERATION_CANCELED] Interrupted."};
    const hitherto_error *shown = error ? error : &NOT_STARTED;
    PyObject *package = PyErr_CheckSignals() < 0 ? NULL : PyImport_ImportModule("hitherto");
    PyObject *raised = NULL;
    if (package)
        raised = PyObject_CallMethod(package, "Error", "Nss", decode_text(shown->message, strlen(shown->message)),
                                     shown->error_class, shown->sqlstate);
    if (raised) PyErr_SetObject((PyObject *)Py_TYPE(raised), raised);
    Py_XDECREF(raised);
    Py_XDECREF(package);
    hitherto_error_free(error);
    return NULL;
}

int as_connection(PyObject *capsule, hitherto_connection **out) {
    *out = PyCapsule_GetPointer(capsule, "connection");
    return *out != NULL;
}

int as_result(PyObject *capsule, result_handle *out) {
    out->result = PyCapsule_GetPointer(capsule, "result");
    if (out->result) out->connection = PyCapsule_GetContext(capsule);
    return out->result != NULL;
}

int as_stream(PyObject *capsule, struct ArrowArrayStream **out) {
    *out = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (*out && !(*out)->release) PyErr_SetString(PyExc_ValueError, "The Arrow stream has been read already.");
    return *out && (*out)->release;
}

static void close_connection(PyObject *capsule) {
    hitherto_close(PyCapsule_GetPointer(capsule, "connection"));
}

static void free_result(PyObject *capsule) {
    hitherto_result_free(PyCapsule_GetPointer(capsule, "result"));
}

static void free_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (stream->release) stream->release(stream);
    free(stream);
}

PyObject *stream_capsule_create(struct ArrowArrayStream **out) {
    *out = calloc(1, sizeof **out);
    PyObject *capsule = *out ? PyCapsule_New(*out, STREAM_CAPSULE, free_stream) : PyErr_NoMemory();
    if (!capsule) free(*out);
    return capsule;
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return PyUnicode_FromString(hitherto_version());
}

static PyObject *open_connection(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    hitherto_connection *connection;
    hitherto_error *error = hitherto_connect(&connection);
    if (error) return raise_error(error);
    PyObject *capsule = PyCapsule_New(connection, "connection", close_connection);
    if (!capsule) hitherto_close(connection);
    return capsule;
}

static PyObject *interrupt(PyObject *Py_UNUSED(module), PyObject *capsule) {
    hitherto_connection *connection;
    if (!as_connection(capsule, &connection)) return NULL;
    hitherto_interrupt(connection);
    Py_RETURN_NONE;
}

static PyObject *progress(PyObject *Py_UNUSED(module), PyObject *capsule) {
    hitherto_connection *connection;
    return as_connection(capsule, &connection) ? PyFloat_FromDouble(hitherto_progress(connection)) : NULL;
}

static PyObject *change_setting(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_connection *connection;
    const char *key, *value;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "O&ss", as_connection, &connection, &key, &value)) return NULL;
    if (!engine_enter(connection, &call)) return raise_error(NULL);
    return engine_finish(&call, hitherto_set(connection, key, value));
}

static PyObject *register_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_connection *connection;
    const char *name;
    struct ArrowArrayStream *stream;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "O&sO&", as_connection, &connection, &name, as_stream, &stream)) return NULL;
    /* The time goes in the producer, which may run Python code and sees to Ctrl-C itself. */
    (void)engine_enter(NULL, &call);
    return engine_finish(&call, hitherto_register(connection, name, stream));
}

void free_parameters(const hitherto_parameter *parameters, size_t count) {
    for (size_t i = 0; parameters && i < count; i++)
        free_parameters(parameters[i].items, parameters[i].size);
    free((void *)parameters);
}

bool read_parameters(PyObject *list, const hitherto_parameter **out, size_t *count) {
    *count = (size_t)PyList_Size(list);
    hitherto_parameter *parameters = calloc(*count + 1, sizeof *parameters);
    *out = parameters;
    if (!parameters) return PyErr_NoMemory();
    for (hitherto_parameter *next = parameters; next < parameters + *count; next++) {
        PyObject *items;
        Py_ssize_t size;
        if (!PyArg_ParseTuple(PyList_GetItem(list, next - parameters), "zsz#O!", &next->name, &next->type, &next->text,
                              &size, &PyList_Type, &items))
            return false;
        next->size = (size_t)size;
        if (PyList_Size(items) > 0 && !read_parameters(items, &next->items, &next->size)) return false;
    }
    return true;
}

static PyObject *prepare(hitherto_connection *connection, const char *sql, size_t size,
                         const hitherto_parameter *parameters, size_t count) {
    hitherto_result *result;
    engine_call call;
    if (!engine_enter(connection, &call)) return raise_error(NULL);
    hitherto_error *error = hitherto_sql_with(connection, sql, size, parameters, count, &result);
    engine_leave(&call);
    if (error) return raise_error(error);
    PyObject *capsule = PyCapsule_New(result, "result", free_result);
    if (capsule)
        PyCapsule_SetContext(capsule, connection);
    else
        hitherto_result_free(result);
    return capsule;
}

static PyObject *run_sql(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_connection *connection;
    const char *sql;
    Py_ssize_t size;
    PyObject *given, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&s#O!", as_connection, &connection, &sql, &size, &PyList_Type, &given))
        return NULL;
    const hitherto_parameter *parameters;
    size_t count;
    if (read_parameters(given, &parameters, &count)) result = prepare(connection, sql, (size_t)size, parameters, count);
    free_parameters(parameters, count);
    return result;
}

/* Without its semicolon. */
static PyObject *first_statement(PyObject *Py_UNUSED(module), PyObject *script) {
    Py_ssize_t size;
    const char *sql = PyUnicode_AsUTF8AndSize(script, &size);
    if (!sql) return NULL;
    size_t length = hitherto_statement_length(sql, (size_t)size);
    return length ? decode_text(sql, length - 1) : Py_NewRef(script);
}

static PyObject *list_types(PyObject *Py_UNUSED(module), PyObject *capsule) {
    result_handle handle;
    if (!as_result(capsule, &handle)) return NULL;
    size_t count = hitherto_column_count(handle.result);
    PyObject *pairs = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; pairs && i < count; i++) {
        const char *name = hitherto_column_name(handle.result, i), *type = hitherto_column_type(handle.result, i);
        PyObject *pair = Py_BuildValue("NN", decode_text(name, strlen(name)), decode_text(type, strlen(type)));
        if (!pair || PyList_SetItem(pairs, (Py_ssize_t)i, pair) < 0) Py_CLEAR(pairs);
    }
    return pairs;
}

static PyObject *show(PyObject *Py_UNUSED(module), PyObject *arguments) {
    result_handle handle;
    Py_ssize_t rows, truncate;
    int as_html;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "O&nnp", as_result, &handle, &rows, &truncate, &as_html)) return NULL;
    if (!engine_enter(handle.connection, &call)) return raise_error(NULL);
    const char *text;
    size_t size;
    hitherto_error *error =
        (as_html ? hitherto_show_html : hitherto_show)(handle.result, (size_t)rows, (size_t)truncate, &text, &size);
    engine_leave(&call);
    return error ? raise_error(error) : decode_text(text, size);
}

static bool fill_stream(const result_handle *handle, unsigned flags, struct ArrowArrayStream *stream) {
    engine_call call;
    if (!engine_enter(handle->connection, &call)) return raise_error(NULL);
    hitherto_error *error = hitherto_read(handle->result, flags, stream);
    engine_leave(&call);
    if (error) return raise_error(error);
    return (flags & HITHERTO_READ_AT_ONCE) || stream_watch(handle->connection, stream) || PyErr_NoMemory();
}

static PyObject *read_result(PyObject *Py_UNUSED(module), PyObject *arguments) {
    result_handle handle;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "O&I", as_result, &handle, &flags)) return NULL;
    struct ArrowArrayStream *stream;
    PyObject *capsule = stream_capsule_create(&stream);
    if (capsule && !fill_stream(&handle, flags, stream)) Py_CLEAR(capsule);
    return capsule;
}

static PyMethodDef methods[] = {
    {"version", version, METH_NOARGS, NULL},
    {"connect", open_connection, METH_NOARGS, NULL},
    {"interrupt", interrupt, METH_O, NULL},
    {"progress", progress, METH_O, NULL},
    {"change_setting", change_setting, METH_VARARGS, NULL},
    {"register", register_stream, METH_VARARGS, NULL},
    {"sql", run_sql, METH_VARARGS, NULL},
    {"first_statement", first_statement, METH_O, NULL},
    {"dtypes", list_types, METH_O, NULL},
    {"show", show, METH_VARARGS, NULL},
    {"read", read_result, METH_VARARGS, NULL},
    {"append_rows", append_rows, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_methods = methods};

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier): Python fixes the name
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddFunctions(module, pipeline_methods) < 0) Py_CLEAR(module);
    if (module && PyModule_AddFunctions(module, processor_methods) < 0) Py_CLEAR(module);
    if (module && PyModule_AddFunctions(module, stream_methods) < 0) Py_CLEAR(module);
    return module;
}
