/* processor.c: stateful processors written in Python. Values cross as None, numbers, strings, bytes and tuples;
 * _rows.py gives them their SQL types. */
#include "native.h"

#include "base/limits.h"

#include <stdlib.h>

enum { DEEPEST_VALUE = 2 * (MAX_TYPE_DEPTH + 2) }; /* a map is a tuple of pairs, and rows come in tuples too */

typedef struct python_instance {
    PyObject *run;    /* a _processor.Run */
    PyObject *handle; /* a capsule, which is renamed when the query ends so that no call can follow its pointer */
    PyGILState_STATE lock;
} python_instance;

static PyObject *export_value(const hitherto_value *value) {
    switch (value ? value->kind : HITHERTO_NULL) {
    case HITHERTO_NULL: Py_RETURN_NONE;
    case HITHERTO_BOOLEAN: return PyBool_FromLong(value->integer);
    case HITHERTO_INTEGER: return PyLong_FromLongLong(value->integer);
    case HITHERTO_REAL: return PyFloat_FromDouble(value->real);
    case HITHERTO_TEXT: return PyUnicode_DecodeUTF8(value->bytes, (Py_ssize_t)value->size, "replace");
    case HITHERTO_BYTES: return PyBytes_FromStringAndSize(value->bytes, (Py_ssize_t)value->size);
    default: break;
    }
    PyObject *items = PyTuple_New((Py_ssize_t)value->size);
    for (size_t i = 0; items && i < value->size; i++) {
        PyObject *item = export_value(&value->items[i]);
        if (!item || PyTuple_SetItem(items, (Py_ssize_t)i, item) < 0) Py_CLEAR(items);
    }
    return items;
}

static PyObject *export_field(const hitherto_field *field) {
    PyObject *parts = PyList_New((Py_ssize_t)field->field_count);
    for (size_t i = 0; parts && i < field->field_count; i++) {
        PyObject *part = export_field(&field->fields[i]);
        if (!part || PyList_SetItem(parts, (Py_ssize_t)i, part) < 0) Py_CLEAR(parts);
    }
    return Py_BuildValue("zzN", field->name, field->type, parts);
}

static void free_value(const hitherto_value *value) {
    if (value->kind != HITHERTO_ITEMS) return;
    for (size_t i = 0; i < value->size; i++)
        free_value(&value->items[i]);
    free((void *)value->items);
}

static bool import_value(PyObject *object, int depth, hitherto_value *out);

static bool import_items(PyObject *tuple, int depth, hitherto_value *out) {
    size_t count = (size_t)PyTuple_Size(tuple);
    hitherto_value *items = calloc(count + 1, sizeof *items);
    if (!items) return PyErr_NoMemory();
    *out = (hitherto_value){HITHERTO_ITEMS, .items = items, .size = count};
    for (size_t i = 0; i < count; i++)
        if (!import_value(PyTuple_GetItem(tuple, (Py_ssize_t)i), depth + 1, &items[i])) return false;
    return true;
}

/* NumPy's numbers and booleans. */
static bool import_scalar(PyObject *object, hitherto_value *out) {
    PyObject *plain = PyObject_HasAttrString(object, "dtype") ? PyObject_CallMethod(object, "item", NULL) : NULL;
    bool is_number = plain && (PyLong_Check(plain) || PyFloat_Check(plain));
    bool is_imported = is_number && import_value(plain, 0, out);
    Py_XDECREF(plain);
    if (!is_number) PyErr_Format(PyExc_TypeError, "The schema has no place for a %R here.", Py_TYPE(object));
    return is_imported;
}

/* Borrows the object's strings. Whether or not it succeeds, the caller frees the value. */
static bool import_value(PyObject *object, int depth, hitherto_value *out) {
    Py_ssize_t size = 0;
    *out = (hitherto_value){HITHERTO_NULL};
    if (object == Py_None) return true;
    if (PyTuple_Check(object) && depth < DEEPEST_VALUE) return import_items(object, depth, out);
    if (PyLong_Check(object))
        *out = (hitherto_value){PyBool_Check(object) ? HITHERTO_BOOLEAN : HITHERTO_INTEGER,
                                .integer = PyLong_AsLongLong(object)};
    else if (PyUnicode_Check(object))
        *out = (hitherto_value){HITHERTO_TEXT, .bytes = PyUnicode_AsUTF8AndSize(object, &size)};
    else if (PyFloat_Check(object))
        *out = (hitherto_value){HITHERTO_REAL, .real = PyFloat_AsDouble(object)};
    else if (PyBytes_Check(object) && PyBytes_AsStringAndSize(object, (char **)&out->bytes, &size) == 0)
        out->kind = HITHERTO_BYTES;
    else
        return import_scalar(object, out);
    out->size = (size_t)size;
    return !PyErr_Occurred();
}

/* Callbacks */

/* Consumes the result of a call into Python. */
static void finish_call(hitherto_handle *handle, PyObject *result) {
    if (result) {
        Py_DECREF(result);
        return;
    }
    PyObject *kind, *raised, *trace;
    PyErr_Fetch(&kind, &raised, &trace);
    PyErr_NormalizeException(&kind, &raised, &trace);
    PyObject *module = PyImport_ImportModule("hitherto._processor");
    PyObject *words =
        module ? PyObject_CallMethod(module, "describe_failure", "OO", raised, trace ? trace : Py_None) : NULL;
    const char *message = words ? PyUnicode_AsUTF8AndSize(words, NULL) : NULL;
    PyErr_Clear();
    hitherto_fail(handle, message ? message : "Python raised an exception that cannot be shown.");
    PyObject *held[] = {kind, raised, trace, module, words};
    for (size_t i = 0; i < sizeof held / sizeof *held; i++)
        Py_XDECREF(held[i]);
}

static void init(hitherto_handle *handle, void *make_run) {
    python_instance *self = handle->instance = calloc(1, sizeof *self);
    if (!self) {
        hitherto_fail(handle, "Python has no memory left.");
        return;
    }
    PyGILState_STATE lock = PyGILState_Ensure();
    self->handle = PyCapsule_New(handle, "handle", NULL);
    if (self->handle)
        self->run = PyObject_CallFunction(make_run, "ONNNNs", self->handle, export_field(&handle->key),
                                          export_field(&handle->input), export_field(&handle->initial),
                                          export_field(&handle->output), handle->time_zone);
    finish_call(handle, self->run ? PyObject_CallMethod(self->run, "init", NULL) : NULL);
    PyGILState_Release(lock);
}

static void call_handler(hitherto_handle *handle, const char *name, const hitherto_value *key,
                         hitherto_value argument) {
    const python_instance *self = handle->instance;
    finish_call(handle, PyObject_CallMethod(self->run, name, "NNLL", export_value(key), export_value(&argument),
                                            (long long)handle->processing_time, (long long)handle->watermark));
}

static void handle_rows(hitherto_handle *handle, const hitherto_value *key, const hitherto_value *rows, size_t count) {
    call_handler(handle, "handle_rows", key, (hitherto_value){HITHERTO_ITEMS, .items = rows, .size = count});
}

static void handle_initial_state(hitherto_handle *handle, const hitherto_value *key, const hitherto_value *rows,
                                 size_t count) {
    call_handler(handle, "handle_initial_state", key, (hitherto_value){HITHERTO_ITEMS, .items = rows, .size = count});
}

static void handle_timer(hitherto_handle *handle, const hitherto_value *key, int64_t expiry) {
    call_handler(handle, "handle_timer", key, (hitherto_value){HITHERTO_INTEGER, .integer = expiry});
}

static void enter(hitherto_handle *handle) {
    ((python_instance *)handle->instance)->lock = PyGILState_Ensure();
}

static void leave(hitherto_handle *handle) {
    PyGILState_Release(((python_instance *)handle->instance)->lock);
}

static void close_instance(hitherto_handle *handle) {
    python_instance *self = handle->instance;
    if (!self) return;
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *kind, *raised, *trace; /* a query may be freed while an exception is on its way up */
    PyErr_Fetch(&kind, &raised, &trace);
    if (self->handle) PyCapsule_SetName(self->handle, "closed handle");
    PyObject *result = self->run ? PyObject_CallMethod(self->run, "close", NULL) : NULL;
    if (self->run && !result) PyErr_WriteUnraisable(self->run);
    Py_XDECREF(result);
    Py_XDECREF(self->run);
    Py_XDECREF(self->handle);
    PyErr_Restore(kind, raised, trace);
    PyGILState_Release(lock);
    free(self);
}

static void release(void *make_run) {
    PyGILState_STATE lock = PyGILState_Ensure();
    Py_DECREF((PyObject *)make_run);
    PyGILState_Release(lock);
}

/* Functions */

static PyObject *define_view(hitherto_connection *connection, const char *name, const hitherto_transform *transform,
                             PyObject *make_run) {
    hitherto_processor calls = {make_run, init,  handle_rows, handle_initial_state, handle_timer, close_instance,
                                release,  enter, leave};
    engine_call call;
    Py_INCREF(make_run);
    (void)engine_enter(NULL, &call);
    return engine_finish(&call, hitherto_transform_with_state(connection, name, transform, &calls));
}

static PyObject *transform_with_state(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_connection *connection;
    hitherto_transform transform;
    const char *name;
    int time_mode;
    PyObject *keys, *make_run;
    if (!PyArg_ParseTuple(arguments, "O&ssO!sizzO", as_connection, &connection, &name, &transform.query, &PyTuple_Type,
                          &keys, &transform.output_schema, &time_mode, &transform.initial_state,
                          &transform.event_time_column, &make_run))
        return NULL;
    transform.time_mode = (hitherto_time_mode)time_mode;
    transform.key_count = (size_t)PyTuple_Size(keys);
    const char **names = calloc(transform.key_count + 1, sizeof *names);
    if (!names) return PyErr_NoMemory();
    for (size_t i = 0; i < transform.key_count && !PyErr_Occurred(); i++)
        names[i] = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(keys, (Py_ssize_t)i), NULL);
    transform.keys = names;
    PyObject *result = PyErr_Occurred() ? NULL : define_view(connection, name, &transform, make_run);
    free((void *)names);
    return result;
}

/* If the engine has refused a call, its own error ends the query, and this one only unwinds the processor. */
static PyObject *raise_refusal(void) {
    if (!PyErr_Occurred())
        PyErr_SetString(PyExc_RuntimeError, "The processor's query has failed, or is not calling it.");
    return NULL;
}

static PyObject *none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : raise_refusal();
}

static int as_handle(PyObject *capsule, hitherto_handle **out) {
    *out = PyCapsule_IsValid(capsule, "handle") ? PyCapsule_GetPointer(capsule, "handle") : NULL;
    return *out || raise_refusal();
}

static PyObject *declare_state(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_handle *handle;
    const char *name, *key_schema, *value_schema;
    int kind;
    long long ttl;
    if (!PyArg_ParseTuple(arguments, "O&sizsL", as_handle, &handle, &name, &kind, &key_schema, &value_schema, &ttl))
        return NULL;
    hitherto_state *state =
        hitherto_declare_state(handle, name, (hitherto_state_kind)kind, key_schema, value_schema, ttl);
    if (!state) return raise_refusal();
    return Py_BuildValue("NNN", PyCapsule_New(state, "state", NULL), export_field(&state->key),
                         export_field(&state->value));
}

static PyObject *delete_state(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_handle *handle;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", as_handle, &handle, &name)) return NULL;
    return none_if(hitherto_delete_state(handle, name));
}

typedef enum state_operation { STATE_HAS, STATE_GET, STATE_ITEMS, STATE_PUT, STATE_REMOVE } state_operation;

static PyObject *apply(state_operation operation, hitherto_state *state, const hitherto_value *key,
                       const hitherto_value *value) {
    switch (operation) {
    case STATE_HAS: return PyBool_FromLong(hitherto_state_has(state, key));
    case STATE_GET: return export_value(hitherto_state_get(state, key));
    case STATE_PUT: return none_if(hitherto_state_put(state, key, value));
    case STATE_REMOVE: return none_if(hitherto_state_remove(state, key));
    default: value = hitherto_state_items(state); return value ? export_value(value) : raise_refusal();
    }
}

static PyObject *use_state(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_handle *handle;
    int operation;
    PyObject *capsule, *given_key = NULL, *given_value = Py_None;
    if (!PyArg_ParseTuple(arguments, "O&Oi|OO", as_handle, &handle, &capsule, &operation, &given_key, &given_value))
        return NULL;
    hitherto_state *state = PyCapsule_GetPointer(capsule, "state");
    hitherto_value key = {0}, value = {0};
    bool has_key = state && given_key && state->key.type;
    PyObject *result = NULL;
    if (state && (!has_key || import_value(given_key, 0, &key)) && import_value(given_value, 0, &value))
        result = apply((state_operation)operation, state, has_key ? &key : NULL, &value);
    free_value(&key);
    free_value(&value);
    return result;
}

static PyObject *emit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_handle *handle;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O&O", as_handle, &handle, &given)) return NULL;
    hitherto_value row;
    bool is_emitted = import_value(given, 0, &row) && hitherto_emit(handle, &row);
    free_value(&row);
    return none_if(is_emitted);
}

static PyObject *set_timer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    hitherto_handle *handle;
    long long expiry;
    int is_wanted;
    if (!PyArg_ParseTuple(arguments, "O&Lp", as_handle, &handle, &expiry, &is_wanted)) return NULL;
    return none_if(is_wanted ? hitherto_register_timer(handle, expiry) : hitherto_delete_timer(handle, expiry));
}

static PyObject *list_timers(PyObject *Py_UNUSED(module), PyObject *capsule) {
    hitherto_handle *handle;
    const hitherto_value *times = as_handle(capsule, &handle) ? hitherto_list_timers(handle) : NULL;
    return times ? export_value(times) : raise_refusal();
}

PyMethodDef processor_methods[] = {
    {"transform_with_state", transform_with_state, METH_VARARGS, NULL},
    {"declare_state", declare_state, METH_VARARGS, NULL},
    {"delete_state", delete_state, METH_VARARGS, NULL},
    {"use_state", use_state, METH_VARARGS, NULL},
    {"emit", emit, METH_VARARGS, NULL},
    {"set_timer", set_timer, METH_VARARGS, NULL},
    {"list_timers", list_timers, METH_O, NULL},
    {0},
};
