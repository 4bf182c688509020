#include "stream/processor/value.h"

#include "base/string_set.h"
#include "sql/parse.h"
#include "value/calendar.h"
#include "value/decimal.h"
#include "value/number.h"

status parse_row_schema(ctx *cx, arena *scope, const char *spelling, type *out) {
    str copy;
    TRY(str_copy(scope, str_of(spelling ? spelling : ""), &copy));
    TRY(sql_parse_schema(cx, scope, copy, out));
    if (out->id == TYPE_STRUCT && out->field_count > 0) return check_processor_type(cx, *out);
    return fail(cx, ERR_INVALID_SCHEMA__NON_STRUCT_TYPE, NOWHERE, "A schema lists columns, as in 'a INT, b STRING'.");
}

status export_field(arena *scope, field described, hitherto_field *out) {
    text spelling = {.scope = scope};
    str name, type_spelling;
    hitherto_field *parts;
    type_write(&spelling, described.type);
    TRY(text_finish(&spelling, &type_spelling));
    TRY(str_copy(scope, described.name, &name));
    TRY(ALLOCATE(scope, parts, described.type.field_count));
    for (size_t i = 0; i < described.type.field_count; i++)
        TRY(export_field(scope, described.type.fields[i], &parts[i]));
    *out = (hitherto_field){name.data, type_spelling.data, parts, described.type.field_count};
    return OK;
}

static hitherto_value_kind kind_of(type t) {
    switch (t.id) {
    case TYPE_VOID: return HITHERTO_NULL;
    case TYPE_BOOLEAN: return HITHERTO_BOOLEAN;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return HITHERTO_REAL;
    case TYPE_DECIMAL:
    case TYPE_STRING: return HITHERTO_TEXT;
    case TYPE_BINARY: return HITHERTO_BYTES;
    default: return type_is_nested(t) ? HITHERTO_ITEMS : HITHERTO_INTEGER;
    }
}

/* A user's map has keys and values by turns, and a datum's has all its keys first. */
static size_t datum_position(type t, size_t count, size_t item) {
    return t.id == TYPE_MAP ? item / 2 + item % 2 * count : item;
}

static size_t field_position(type t, size_t item) {
    return item % t.field_count;
}

static status export_items(arena *scope, type t, const datum *value, hitherto_value *out) {
    hitherto_value *items;
    out->size = t.id == TYPE_MAP ? 2 * value->count : value->count;
    TRY(ALLOCATE(scope, items, out->size));
    for (size_t i = 0; i < out->size; i++)
        TRY(export_value(scope, type_child(t, field_position(t, i)), &value->items[datum_position(t, value->count, i)],
                         &items[i]));
    out->items = items;
    return OK;
}

status export_value(arena *scope, type t, const datum *value, hitherto_value *out) {
    *out = (hitherto_value){value->is_null ? HITHERTO_NULL : kind_of(t)};
    if (out->kind == HITHERTO_ITEMS) return export_items(scope, t, value, out);
    if (out->kind == HITHERTO_REAL) out->real = value->real;
    if (out->kind == HITHERTO_BOOLEAN || out->kind == HITHERTO_INTEGER) out->integer = value->integer;
    if (out->kind != HITHERTO_TEXT && out->kind != HITHERTO_BYTES) return OK;
    str bytes = value->bytes;
    if (t.id == TYPE_DECIMAL) {
        text digits = {.scope = scope};
        decimal_write(&digits, (decimal_number){value->decimal, t.scale});
        TRY(text_finish(&digits, &bytes));
    }
    out->bytes = bytes.size ? bytes.data : "";
    out->size = bytes.size;
    return OK;
}

static status fail_value(ctx *cx, field place, const char *given) {
    return fail(cx, ERR_TRANSFORM_WITH_STATE_USER_FUNCTION_ERROR, NOWHERE,
                "The processor gave %s for `%.*s`, which is %s.", given, STR_ARGS(place.name),
                type_name(cx, place.type));
}

static bool integer_fits(type t, int64_t value) {
    if (type_is_integral(t)) return integral_fits(t, value);
    if (t.id == TYPE_TIME) return value >= 0 && value < SECONDS_PER_DAY * NANOS_PER_SECOND;
    return type_storage(t) != STORE_INT32 || value == (int32_t)value;
}

static status import_value(ctx *cx, arena *scope, field place, const hitherto_value *value, datum *out);

static status check_map_keys(ctx *cx, arena *scope, field place, const datum *map) {
    string_set seen = {0};
    for (size_t i = 0, number; i < map->count; i++) {
        text written = {.scope = scope};
        str key;
        datum_write_key(&written, type_child(place.type, 0), &map->items[i]);
        TRY(text_finish(&written, &key));
        TRY(string_set_add(scope, &seen, key, &number));
        if (map->items[i].is_null || number < i) return fail_value(cx, place, "a key that is NULL or repeated");
    }
    return OK;
}

static status import_items(ctx *cx, arena *scope, field place, const hitherto_value *value, datum *out) {
    type t = place.type;
    if (t.id == TYPE_STRUCT ? value->size != t.field_count : value->size % t.field_count != 0)
        return fail_value(cx, place, "the wrong number of values");
    if (value->size > MAX_ARRAY_ELEMENTS)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "An array cannot have more than %d elements.", MAX_ARRAY_ELEMENTS);
    out->count = t.id == TYPE_MAP ? value->size / 2 : value->size;
    TRY(ALLOCATE(scope, out->items, value->size));
    for (size_t i = 0; i < value->size; i++) {
        field part = t.fields[field_position(t, i)];
        if (t.id != TYPE_STRUCT) part.name = place.name;
        TRY(import_value(cx, scope, part, &value->items[i], &out->items[datum_position(t, out->count, i)]));
    }
    return t.id == TYPE_MAP ? check_map_keys(cx, scope, place, out) : OK;
}

static status import_bytes(ctx *cx, field place, const hitherto_value *value, datum *out) {
    str bytes = {value->bytes, value->size};
    if (bytes.size > MAX_VALUE_BYTES)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A value cannot have more than %d bytes.", MAX_VALUE_BYTES);
    if (place.type.id != TYPE_DECIMAL)
        out->bytes = bytes;
    else if (!number_parse_decimal(bytes, place.type, &out->decimal))
        return fail_value(cx, place, "something other than a number that fits");
    return OK;
}

static status import_value(ctx *cx, arena *scope, field place, const hitherto_value *value, datum *out) {
    static const char *const given[] = {"NULL",     "a boolean", "an integer",      "a floating-point number",
                                        "a string", "bytes",     "a list of values"};
    type t = place.type;
    hitherto_value_kind wanted = kind_of(t);
    *out = (datum){.is_null = value->kind == HITHERTO_NULL};
    if (out->is_null) return OK;
    if (value->kind != wanted && !(value->kind == HITHERTO_INTEGER && wanted == HITHERTO_REAL))
        return fail_value(cx, place, value->kind < COUNT_OF(given) ? given[value->kind] : "no known kind of value");
    switch (wanted) {
    case HITHERTO_ITEMS: return import_items(cx, scope, place, value, out);
    case HITHERTO_BOOLEAN: out->integer = value->integer != 0; return OK;
    case HITHERTO_INTEGER:
        out->integer = value->integer;
        return integer_fits(t, value->integer) ? OK : fail_value(cx, place, "a number out of range");
    case HITHERTO_REAL:
        out->real = value->kind == HITHERTO_REAL ? value->real : (double)value->integer;
        if (t.id == TYPE_FLOAT) out->real = (float)out->real;
        return OK;
    default: return import_bytes(cx, place, value, out);
    }
}

status import_row(ctx *cx, arena *scope, field place, const hitherto_value *row, datum *out) {
    if (row && row->kind != HITHERTO_NULL) return import_value(cx, scope, place, row, out);
    return fail(cx, ERR_ILLEGAL_STATE_STORE_VALUE__NULL_VALUE, NOWHERE,
                "The processor gave NULL, not a row, for `%.*s`.", STR_ARGS(place.name));
}
