/* pipeline.c: pipelines for Python. A pipeline's capsule has its connection as context. */
#include "native.h"

#include <stdlib.h>

typedef struct pipeline_handle {
    hitherto_pipeline *pipeline;
    hitherto_connection *connection;
} pipeline_handle;

static int as_pipeline(PyObject *capsule, pipeline_handle *out) {
    out->pipeline = PyCapsule_GetPointer(capsule, "pipeline");
    if (out->pipeline) out->connection = PyCapsule_GetContext(capsule);
    return out->pipeline != NULL;
}

static void free_pipeline(PyObject *capsule) {
    hitherto_pipeline_free(PyCapsule_GetPointer(capsule, "pipeline"));
}

/* Borrows a list's strings. The array is to be freed even on failure. */
static bool read_words(PyObject *list, const char *const **out) {
    Py_ssize_t count = PyList_Size(list);
    if (count < 0) return false;
    const char **words = calloc((size_t)count + 1, sizeof *words);
    *out = words;
    if (!words) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyList_GetItem(list, i), "s", &words[i])) return false;
    return true;
}

static PyObject *open_pipeline(hitherto_connection *connection, const char *schema, const char *const *settings) {
    hitherto_pipeline *pipeline;
    engine_call call;
    if (!engine_enter(connection, &call)) return raise_error(NULL);
    hitherto_error *error = hitherto_pipeline_create(connection, schema, settings, &pipeline);
    engine_leave(&call);
    if (error) return raise_error(error);
    PyObject *capsule = PyCapsule_New(pipeline, "pipeline", free_pipeline);
    if (capsule)
        PyCapsule_SetContext(capsule, connection);
    else
        hitherto_pipeline_free(pipeline);
    return capsule;
}

static PyObject *create_pipeline(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_connection *connection;
    const char *schema, *const *settings = NULL;
    PyObject *pairs;
    if (!PyArg_ParseTuple(arguments, "O&zO", as_connection, &connection, &schema, &pairs)) return NULL;
    PyObject *capsule = read_words(pairs, &settings) ? open_pipeline(connection, schema, settings) : NULL;
    free((void *)settings);
    return capsule;
}

static PyObject *add_sql(PyObject *Py_UNUSED(module), PyObject *arguments) {
    pipeline_handle handle;
    const char *origin, *sql;
    Py_ssize_t size;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "O&sy#", as_pipeline, &handle, &origin, &sql, &size)) return NULL;
    if (!engine_enter(handle.connection, &call)) return raise_error(NULL);
    return engine_finish(&call, hitherto_pipeline_add_sql(handle.pipeline, origin, sql, (size_t)size));
}

static PyObject *add_definition(pipeline_handle handle, const hitherto_definition *given) {
    engine_call call;
    if (!engine_enter(handle.connection, &call)) return raise_error(NULL);
    return engine_finish(&call, hitherto_pipeline_define(handle.pipeline, given));
}

static PyObject *define(PyObject *Py_UNUSED(module), PyObject *arguments) {
    pipeline_handle handle;
    hitherto_definition given = {0};
    int kind, keeps_history;
    PyObject *lists, *parameters;
    if (!PyArg_ParseTuple(arguments, "O&i(szzzzzzzz)O!O!p", as_pipeline, &handle, &kind, &given.name, &given.flow_name,
                          &given.query, &given.comment, &given.format, &given.schema, &given.source, &given.sequence_by,
                          &given.apply_as_deletes, &PyTuple_Type, &lists, &PyList_Type, &parameters, &keeps_history))
        return NULL;
    given.kind = (hitherto_definition_kind)kind;
    given.keeps_history = keeps_history;
    const char *const **places[] = {&given.settings,        &given.options, &given.partition_columns,
                                    &given.cluster_columns, &given.keys,    &given.columns,
                                    &given.except_columns,  &given.tracked, &given.except_tracked};
    const Py_ssize_t count = sizeof places / sizeof *places;
    bool is_read = read_parameters(parameters, &given.parameters, &given.parameter_count);
    for (Py_ssize_t i = 0; i < count && is_read; i++)
        is_read = PyTuple_GetItem(lists, i) && read_words(PyTuple_GetItem(lists, i), places[i]);
    PyObject *outcome = is_read ? add_definition(handle, &given) : NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        free((void *)*places[i]);
    free_parameters(given.parameters, given.parameter_count);
    return outcome;
}

/* It is called on the thread that runs the pipeline, so an exception waits there until the run has ended. */
static bool pass_event(void *function, const char *sentence, size_t size) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *answer = PyObject_CallFunction(function, "N", decode_text(sentence, size));
    Py_XDECREF(answer);
    PyGILState_Release(state);
    return answer != NULL;
}

static PyObject *run_with(pipeline_handle handle, const hitherto_run_options *options) {
    engine_call call;
    if (!engine_enter(handle.connection, &call)) return raise_error(NULL);
    return engine_finish(&call, hitherto_pipeline_run(handle.pipeline, options));
}

static PyObject *run_pipeline(PyObject *Py_UNUSED(module), PyObject *arguments) {
    pipeline_handle handle;
    const char *storage;
    PyObject *refresh, *full_refresh, *function;
    int all, dry, continuous;
    if (!PyArg_ParseTuple(arguments, "O&zOOpppO", as_pipeline, &handle, &storage, &refresh, &full_refresh, &all, &dry,
                          &continuous, &function))
        return NULL;
    hitherto_run_options options = {storage, NULL, NULL, all, dry, continuous, pass_event, function};
    bool is_read = read_words(refresh, &options.refresh) && read_words(full_refresh, &options.full_refresh);
    PyObject *outcome = is_read ? run_with(handle, &options) : NULL;
    free((void *)options.refresh);
    free((void *)options.full_refresh);
    return outcome;
}

PyMethodDef pipeline_methods[] = {
    {"create_pipeline", create_pipeline, METH_VARARGS, NULL},
    {"add_pipeline_sql", add_sql, METH_VARARGS, NULL},
    {"define", define, METH_VARARGS, NULL},
    {"run_pipeline", run_pipeline, METH_VARARGS, NULL},
    {0},
};
