#include "column/type.h"

static const struct {
    const char *name;
    storage storage;
} type_facts[] = {
    [TYPE_VOID] = {"void", STORE_INT8},
    [TYPE_BOOLEAN] = {"boolean", STORE_INT8},
    [TYPE_TINYINT] = {"tinyint", STORE_INT8},
    [TYPE_SMALLINT] = {"smallint", STORE_INT16},
    [TYPE_INT] = {"int", STORE_INT32},
    [TYPE_BIGINT] = {"bigint", STORE_INT64},
    [TYPE_FLOAT] = {"float", STORE_FLOAT},
    [TYPE_DOUBLE] = {"double", STORE_DOUBLE},
    [TYPE_DECIMAL] = {"decimal", STORE_INT64},
    [TYPE_STRING] = {"string", STORE_BYTES},
    [TYPE_BINARY] = {"binary", STORE_BYTES},
    [TYPE_DATE] = {"date", STORE_INT32},
    [TYPE_TIME] = {"time", STORE_INT64},
    [TYPE_TIMESTAMP] = {"timestamp", STORE_INT64},
    [TYPE_TIMESTAMP_NTZ] = {"timestamp_ntz", STORE_INT64},
    [TYPE_YEAR_MONTH] = {"interval", STORE_INT32},
    [TYPE_DAY_TIME] = {"interval", STORE_INT64},
    [TYPE_INTERVAL] = {"interval", STORE_INTERVAL},
    [TYPE_VARIANT] = {"variant", STORE_BYTES},
    [TYPE_ARRAY] = {"array", STORE_LIST},
    [TYPE_MAP] = {"map", STORE_LIST},
    [TYPE_STRUCT] = {"struct", STORE_STRUCT},
};

type type_of(type_id id) {
    switch (id) {
    case TYPE_DECIMAL: return type_decimal(10, 0);
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ: return type_with_precision(id, MICROSECOND_DIGITS);
    case TYPE_YEAR_MONTH: return type_interval(UNIT_YEAR, UNIT_MONTH);
    case TYPE_DAY_TIME: return type_interval(UNIT_DAY, UNIT_SECOND);
    default: return (type){.id = id};
    }
}

type type_decimal(int precision, int scale) {
    return (type){.id = TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
}

type type_with_precision(type_id id, int fraction_digits) {
    return (type){.id = id, .precision = (uint8_t)fraction_digits};
}

type type_interval(interval_unit first, interval_unit last) {
    return (type){.id = first <= UNIT_MONTH ? TYPE_YEAR_MONTH : TYPE_DAY_TIME, .first_unit = first, .last_unit = last};
}

type type_struct(field_list fields) {
    return (type){.id = TYPE_STRUCT, .field_count = (uint32_t)fields.count, .fields = fields.items};
}

status type_array(arena *scope, type element, type *out) {
    field *fields;
    TRY(NEW(scope, fields, 1));
    fields[0] = (field){STR("element"), element};
    *out = (type){.id = TYPE_ARRAY, .field_count = 1, .fields = fields};
    return OK;
}

status type_map(arena *scope, type key, type value, type *out) {
    field *fields;
    TRY(NEW(scope, fields, 2));
    fields[0] = (field){STR("key"), key};
    fields[1] = (field){STR("value"), value};
    *out = (type){.id = TYPE_MAP, .field_count = 2, .fields = fields};
    return OK;
}

status type_copy(arena *scope, type original, type *out) {
    *out = original;
    if (original.field_count == 0) return OK;
    field *fields;
    TRY(NEW(scope, fields, original.field_count));
    for (size_t i = 0; i < original.field_count; i++) {
        TRY(str_copy(scope, original.fields[i].name, &fields[i].name));
        TRY(type_copy(scope, type_child(original, i), &fields[i].type));
    }
    out->fields = fields;
    return OK;
}

storage type_storage(type t) {
    if (t.id == TYPE_DECIMAL && t.precision > MAX_SHORT_DECIMAL_DIGITS) return STORE_INT128;
    return type_facts[t.id].storage;
}

size_t type_width(type t) {
    static const uint8_t widths[] = {
        [STORE_INT8] = 1,
        [STORE_INT16] = 2,
        [STORE_INT32] = 4,
        [STORE_INT64] = 8,
        [STORE_INT128] = 16,
        [STORE_FLOAT] = 4,
        [STORE_DOUBLE] = 8,
        [STORE_BYTES] = sizeof(str),
        [STORE_INTERVAL] = sizeof(calendar_interval),
        [STORE_LIST] = sizeof(list_range),
        [STORE_STRUCT] = 0,
    };
    return widths[type_storage(t)];
}

static bool types_match(type a, type b, bool names_too) {
    if (a.id != b.id || a.precision != b.precision || a.scale != b.scale || a.first_unit != b.first_unit ||
        a.last_unit != b.last_unit || a.field_count != b.field_count)
        return false;
    for (size_t i = 0; a.fields != b.fields && i < a.field_count; i++) {
        if (names_too && a.id == TYPE_STRUCT && !str_equal(a.fields[i].name, b.fields[i].name)) return false;
        if (!types_match(type_child(a, i), type_child(b, i), names_too)) return false;
    }
    return true;
}

bool type_equal(type a, type b) {
    return types_match(a, b, true);
}

bool type_same_shape(type a, type b) {
    return types_match(a, b, false);
}

bool type_contains(type t, type_id id) {
    for (size_t i = 0; i < t.field_count; i++)
        if (type_contains(type_child(t, i), id)) return true;
    return t.id == id;
}

bool type_is_orderable(type t) {
    return !type_contains(t, TYPE_MAP) && !type_contains(t, TYPE_VARIANT) && !type_contains(t, TYPE_INTERVAL);
}

const char *interval_unit_name(interval_unit unit) {
    static const char *const names[] = {"year", "month", "day", "hour", "minute", "second"};
    return names[unit];
}

static void write_keyword(text *out, const char *word, bool as_sql) {
    if (as_sql)
        text_append_upper(out, str_of(word));
    else
        text_append_word(out, word);
}

static void write_type(text *out, type t, bool as_sql) {
    write_keyword(out, type_facts[t.id].name, as_sql);
    if (t.id == TYPE_DECIMAL) text_format(out, "(%d,%d)", t.precision, t.scale);
    if (t.id == TYPE_TIMESTAMP && type_is_nanosecond(t)) write_keyword(out, "_ltz", as_sql);
    if (t.id == TYPE_TIME || type_is_nanosecond(t)) text_format(out, "(%d)", t.precision);
    if (t.id == TYPE_YEAR_MONTH || t.id == TYPE_DAY_TIME) {
        text_append_char(out, ' ');
        write_keyword(out, interval_unit_name(t.first_unit), as_sql);
        if (t.last_unit != t.first_unit) {
            write_keyword(out, " to ", as_sql);
            write_keyword(out, interval_unit_name(t.last_unit), as_sql);
        }
    }
    if (!type_is_nested(t)) return;
    text_append_char(out, '<');
    for (size_t i = 0; i < t.field_count; i++) {
        if (i > 0) text_append_word(out, as_sql ? ", " : ",");
        if (t.id == TYPE_STRUCT) {
            text_append(out, t.fields[i].name);
            text_append_word(out, as_sql ? ": " : ":");
        }
        write_type(out, type_child(t, i), as_sql);
    }
    text_append_char(out, '>');
}

void type_write(text *out, type t) {
    write_type(out, t, false);
}

void type_write_sql(text *out, type t) {
    write_type(out, t, true);
}

const char *type_name(ctx *cx, type t) {
    text built = {.scope = &cx->scratch};
    type_write_sql(&built, t);
    str name;
    return text_finish(&built, &name) == OK ? name.data : type_facts[t.id].name;
}
