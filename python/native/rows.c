/* rows.c: the engine's own Arrow arrays, which have no offsets and no dictionaries, as tuples of Python values. */
#include "native.h"

#include <stdlib.h>

enum { VALUES_BETWEEN_SIGNAL_CHECKS = 1 << 14, EPOCH_DAY_OF_YEAR_ONE = -719162, EPOCH_DAY_OF_YEAR_10000 = 2932897 };

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_DAY (86400 * MICROS_PER_SECOND)

/* What _values.py hands over. */
typedef struct value_classes {
    PyObject *date, *time, *datetime, *timedelta, *utc, *decimal, *interval;
} value_classes;

typedef struct column {
    PyObject *(*decode)(const struct column *self, int64_t row);
    const struct ArrowArray *array;
    const value_classes *classes;
    const void *values;
    struct column *children;
    PyObject *name;
    int scale;                     /* of a decimal */
    bool has_nanoseconds, has_utc; /* of a timestamp */
    bool is_flat;                  /* none of its children is a list, a map or a struct */
} column;

static bool bit_at(const void *bits, int64_t row) {
    return ((const uint8_t *)bits)[row >> 3] >> (row & 7) & 1;
}

static inline PyObject *decode_value(const column *self, int64_t row) {
    const struct ArrowArray *array = self->array;
    bool is_null = array->null_count && (array->null_count == array->length || !bit_at(array->buffers[0], row));
    return is_null ? Py_NewRef(Py_None) : self->decode(self, row);
}

static PyObject *decode_boolean(const column *self, int64_t row) {
    return PyBool_FromLong(bit_at(self->values, row));
}

static PyObject *decode_int8(const column *self, int64_t row) {
    return PyLong_FromLong(((const int8_t *)self->values)[row]);
}

static PyObject *decode_int16(const column *self, int64_t row) {
    return PyLong_FromLong(((const int16_t *)self->values)[row]);
}

static PyObject *decode_int32(const column *self, int64_t row) {
    return PyLong_FromLong(((const int32_t *)self->values)[row]);
}

static PyObject *decode_int64(const column *self, int64_t row) {
    return PyLong_FromLongLong(((const int64_t *)self->values)[row]);
}

static PyObject *decode_float(const column *self, int64_t row) {
    return PyFloat_FromDouble(((const float *)self->values)[row]);
}

static PyObject *decode_double(const column *self, int64_t row) {
    return PyFloat_FromDouble(((const double *)self->values)[row]);
}

static PyObject *decode_string(const column *self, int64_t row) {
    const int32_t *offset = (const int32_t *)self->values + row;
    return PyUnicode_DecodeUTF8((const char *)self->array->buffers[2] + offset[0], offset[1] - offset[0], "replace");
}

static PyObject *decode_binary(const column *self, int64_t row) {
    const int32_t *offset = (const int32_t *)self->values + row;
    return PyBytes_FromStringAndSize((const char *)self->array->buffers[2] + offset[0], offset[1] - offset[0]);
}

/* Consumes `first`. The second argument is optional. */
static PyObject *construct(PyObject *class, PyObject *first, PyObject *second) {
    PyObject *made = first ? PyObject_CallFunctionObjArgs(class, first, second, NULL) : NULL;
    Py_XDECREF(first);
    return made;
}

static PyObject *decode_decimal(const column *self, int64_t row) {
    __int128 unscaled;
    memcpy(&unscaled, (const char *)self->values + row * (int64_t)sizeof unscaled, sizeof unscaled);
    char spelling[sizeof "-170141183460469231731687303715884105728E-38"], *end = spelling + sizeof spelling;
    char *start = end - strlen("E-38");
    memcpy(start, (char[]){'E', '-', (char)('0' + self->scale / 10), (char)('0' + self->scale % 10)}, strlen("E-38"));
    unsigned __int128 magnitude = unscaled < 0 ? 0 - (unsigned __int128)unscaled : (unsigned __int128)unscaled;
    for (; magnitude > UINT64_MAX; magnitude /= 10)
        *--start = (char)('0' + magnitude % 10);
    uint64_t rest = (uint64_t)magnitude;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (unscaled < 0) *--start = '-';
    return construct(self->classes->decimal, PyUnicode_FromStringAndSize(start, end - start), NULL);
}

/* The stable ABI has no calls for dates and times. Their classes take the bytes that their pickles hold, which every
 * later Python must still read, and that is several times as quick as passing the fields. */
enum { DATE_BYTES = 4, TIME_BYTES = 6 };

static bool pack_date(const column *self, int64_t days, char out[DATE_BYTES]) {
    enum { DAYS_IN_400_YEARS = 146097, DAYS_IN_4_YEARS = 1461, DAYS_IN_5_MONTHS = 153, MARCH_TO_NEW_YEAR = 306 };
    if (days < EPOCH_DAY_OF_YEAR_ONE || days >= EPOCH_DAY_OF_YEAR_10000) {
        PyErr_SetObject(PyExc_OverflowError, self->name);
        return false;
    }
    /* Years start in March here, so that a leap day is the last. */
    uint32_t quarter_days = 4 * (uint32_t)(days - EPOCH_DAY_OF_YEAR_ONE + MARCH_TO_NEW_YEAR) + 3;
    uint32_t within_century = quarter_days % DAYS_IN_400_YEARS | 3;
    uint32_t day_of_year = within_century % DAYS_IN_4_YEARS / 4, fifths = 5 * day_of_year + 2;
    uint32_t year = quarter_days / DAYS_IN_400_YEARS * 100 + within_century / DAYS_IN_4_YEARS;
    year += day_of_year >= MARCH_TO_NEW_YEAR;
    out[0] = (char)(year >> 8);
    out[1] = (char)year;
    out[2] = (char)((fifths / DAYS_IN_5_MONTHS + 2) % 12 + 1);
    out[3] = (char)(fifths % DAYS_IN_5_MONTHS / 5 + 1);
    return true;
}

static void pack_time(int64_t since_midnight, char out[TIME_BYTES]) {
    int64_t seconds = since_midnight / MICROS_PER_SECOND, fraction = since_midnight % MICROS_PER_SECOND;
    out[0] = (char)(seconds / 3600);
    out[1] = (char)(seconds / 60 % 60);
    out[2] = (char)(seconds % 60);
    out[3] = (char)(fraction >> 16);
    out[4] = (char)(fraction >> 8);
    out[5] = (char)fraction;
}

static int64_t divide_down(int64_t total, int64_t part) {
    return total / part - (total % part < 0);
}

static PyObject *decode_date(const column *self, int64_t row) {
    char packed[DATE_BYTES];
    if (!pack_date(self, ((const int32_t *)self->values)[row], packed)) return NULL;
    return construct(self->classes->date, PyBytes_FromStringAndSize(packed, sizeof packed), NULL);
}

static PyObject *decode_time(const column *self, int64_t row) {
    char packed[TIME_BYTES];
    pack_time(((const int64_t *)self->values)[row] / 1000, packed);
    return construct(self->classes->time, PyBytes_FromStringAndSize(packed, sizeof packed), NULL);
}

static PyObject *decode_timestamp(const column *self, int64_t row) {
    char packed[DATE_BYTES + TIME_BYTES];
    int64_t ticks = ((const int64_t *)self->values)[row];
    int64_t microseconds = self->has_nanoseconds ? divide_down(ticks, 1000) : ticks;
    int64_t days = divide_down(microseconds, MICROS_PER_DAY);
    if (!pack_date(self, days, packed)) return NULL;
    pack_time(microseconds - days * MICROS_PER_DAY, packed + DATE_BYTES);
    return construct(self->classes->datetime, PyBytes_FromStringAndSize(packed, sizeof packed),
                     self->has_utc ? self->classes->utc : NULL);
}

static PyObject *decode_duration(const column *self, int64_t row) {
    return PyObject_CallFunction(self->classes->timedelta, "iiL", 0, 0, ((const long long *)self->values)[row]);
}

static PyObject *decode_months(const column *self, int64_t row) {
    return construct(self->classes->interval, decode_int32(self, row), NULL);
}

static PyObject *decode_interval(const column *self, int64_t row) {
    const struct {
        int32_t months, days;
        int64_t nanoseconds;
    } *lengths = self->values;
    return PyObject_CallFunction(self->classes->interval, "iiL", lengths[row].months, lengths[row].days,
                                 (long long)divide_down(lengths[row].nanoseconds, 1000));
}

static PyObject *decode_list(const column *self, int64_t row) {
    const int32_t *offset = (const int32_t *)self->values + row;
    PyObject *items = PyList_New(offset[1] - offset[0]);
    for (int32_t i = offset[0]; items && i < offset[1]; i++) {
        PyObject *item = decode_value(self->children, i);
        if (!item || PyList_SetItem(items, i - offset[0], item) < 0) Py_CLEAR(items);
    }
    return items;
}

static PyObject *decode_list_as_tuple(const column *self, int64_t row) {
    return construct((PyObject *)&PyTuple_Type, decode_list(self, row), NULL);
}

/* Consumes the key and the value. */
static bool add_entry(PyObject *entries, PyObject *key, PyObject *value) {
    bool is_added = key && value && PyDict_SetItem(entries, key, value) == 0;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return is_added;
}

static PyObject *decode_map(const column *self, int64_t row) {
    const int32_t *offset = (const int32_t *)self->values + row;
    const column *keys = &self->children->children[0], *values = &self->children->children[1];
    PyObject *entries = PyDict_New();
    for (int32_t i = offset[0]; entries && i < offset[1]; i++) {
        PyObject *key = decode_value(keys, i);
        if (!add_entry(entries, key, key ? decode_value(values, i) : NULL)) Py_CLEAR(entries);
    }
    return entries;
}

/* The collector would find that a flat tuple is in no cycle, but only after visiting every one. */
static PyObject *decode_tuple(const column *self, int64_t row) {
    PyObject *fields = PyTuple_New(self->array->n_children);
    for (int64_t i = 0; fields && i < self->array->n_children; i++) {
        PyObject *value = decode_value(&self->children[i], row);
        if (!value || PyTuple_SetItem(fields, i, value) < 0) Py_CLEAR(fields);
    }
    if (fields && self->is_flat) PyObject_GC_UnTrack(fields);
    return fields;
}

static PyObject *decode_struct(const column *self, int64_t row) {
    PyObject *fields = PyDict_New();
    for (int64_t i = 0; fields && i < self->array->n_children; i++)
        if (!add_entry(fields, Py_NewRef(self->children[i].name), decode_value(&self->children[i], row)))
            Py_CLEAR(fields);
    return fields;
}

/* The first whose prefix an Arrow format has. */
static const struct {
    const char *prefix;
    PyObject *(*decode)(const column *self, int64_t row);
} DECODERS[] = {
    {"l", decode_int64},      {"g", decode_double},    {"u", decode_string},   {"i", decode_int32},
    {"b", decode_boolean},    {"c", decode_int8},      {"s", decode_int16},    {"f", decode_float},
    {"z", decode_binary},     {"d", decode_decimal},   {"tdD", decode_date},   {"tt", decode_time},
    {"ts", decode_timestamp}, {"tD", decode_duration}, {"tiM", decode_months}, {"tin", decode_interval},
    {"+l", decode_list},      {"+m", decode_map},      {"+s", decode_struct},  {"", NULL}, /* every value is NULL */
};

static bool choose_struct_decoder(column *self, bool is_key) {
    PyObject *names = PySet_New(NULL);
    for (int64_t i = 0; names && i < self->array->n_children; i++)
        if (PySet_Add(names, self->children[i].name) < 0) Py_CLEAR(names);
    if (!names) return false;
    if (is_key || PySet_Size(names) < self->array->n_children) self->decode = decode_tuple;
    Py_DECREF(names);
    return true;
}

static void close_column(const column *self) {
    for (int64_t i = 0; self->children && i < self->array->n_children; i++)
        close_column(&self->children[i]);
    free(self->children);
    Py_XDECREF(self->name);
}

/* A map has one child, its entries, whose first field holds the keys. All within a key must be hashable. */
typedef enum column_role { ROLE_VALUE, ROLE_ENTRIES, ROLE_KEY } column_role;

static column_role role_of_child(const column *parent, column_role role, int64_t child) {
    if (parent->decode == decode_map) return ROLE_ENTRIES;
    return role == ROLE_KEY || (role == ROLE_ENTRIES && child == 0) ? ROLE_KEY : ROLE_VALUE;
}

/* The column is to be closed even on failure. */
static bool open_column(const struct ArrowSchema *schema, const struct ArrowArray *array, const value_classes *classes,
                        column_role role, column *out) {
    const char *format = schema->format;
    size_t found = 0;
    while (strncmp(format, DECODERS[found].prefix, strlen(DECODERS[found].prefix)) != 0)
        found++;
    *out = (column){.decode = DECODERS[found].decode,
                    .array = array,
                    .classes = classes,
                    .values = array->n_buffers > 1 ? array->buffers[1] : NULL,
                    .name = decode_text(schema->name, strlen(schema->name)),
                    .scale = format[0] == 'd' ? (int)strtol(strchr(format, ',') + 1, NULL, 10) : 0,
                    .has_nanoseconds = strncmp(format, "tsn", strlen("tsn")) == 0,
                    .has_utc = strstr(format, ":UTC") != NULL,
                    .is_flat = true};
    if (!out->name) return false;
    if (format[0] != '+') return true;
    out->children = calloc((size_t)array->n_children + 1, sizeof *out->children);
    if (!out->children) return PyErr_NoMemory();
    for (int64_t i = 0; i < array->n_children; i++) {
        if (!open_column(schema->children[i], array->children[i], classes, role_of_child(out, role, i),
                         &out->children[i]))
            return false;
        out->is_flat &= !out->children[i].children;
    }
    if (role == ROLE_KEY && out->decode == decode_list) out->decode = decode_list_as_tuple;
    return out->decode != decode_struct || choose_struct_decoder(out, role == ROLE_KEY);
}

static bool append_tuples(const column *record, PyObject *list) {
    int64_t rows_between_checks = 1 + VALUES_BETWEEN_SIGNAL_CHECKS / (record->array->n_children + 1);
    for (int64_t row = 0, next_check = 0; row < record->array->length; row++) {
        if (row == next_check) {
            if (PyErr_CheckSignals() < 0) return false;
            next_check += record->is_flat ? rows_between_checks : 1;
        }
        PyObject *values = decode_tuple(record, row);
        bool is_appended = values && PyList_Append(list, values) == 0;
        Py_XDECREF(values);
        if (!is_appended) return false;
    }
    return true;
}

/* Takes one batch of a stream that was read at once, and gives whether there was one. A date that Python cannot hold
 * raises an OverflowError with the name of its column. */
PyObject *append_rows(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct ArrowArrayStream *stream;
    PyObject *list;
    value_classes classes;
    if (!PyArg_ParseTuple(arguments, "O&O!(OOOOOOO)", as_stream, &stream, &PyList_Type, &list, &classes.date,
                          &classes.time, &classes.datetime, &classes.timedelta, &classes.utc, &classes.decimal,
                          &classes.interval))
        return NULL;
    struct ArrowSchema schema;
    struct ArrowArray rows;
    if (stream->get_next(stream, &rows) != 0 || !rows.release) Py_RETURN_FALSE;
    if (stream->get_schema(stream, &schema) != 0) {
        rows.release(&rows);
        return PyErr_NoMemory();
    }
    column record;
    bool is_appended = open_column(&schema, &rows, &classes, ROLE_VALUE, &record) && append_tuples(&record, list);
    close_column(&record);
    schema.release(&schema);
    rows.release(&rows);
    return is_appended ? Py_NewRef(Py_True) : NULL;
}
