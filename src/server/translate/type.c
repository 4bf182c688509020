/* type.c: types as clients send them: in messages, in SQL, and in JSON. */
#include "server/translate/translate.h"
#include "sql/parse.h"
#include "value/json/scan.h"

static const type_id PLAIN_TYPES[] = {
    [DATA_TYPE__KIND_PLAIN] = TYPE_VOID,
    [DATA_TYPE__KIND_BINARY] = TYPE_BINARY,
    [DATA_TYPE__KIND_BOOLEAN] = TYPE_BOOLEAN,
    [DATA_TYPE__KIND_TINYINT] = TYPE_TINYINT,
    [DATA_TYPE__KIND_SMALLINT] = TYPE_SMALLINT,
    [DATA_TYPE__KIND_INTEGER] = TYPE_INT,
    [DATA_TYPE__KIND_BIGINT] = TYPE_BIGINT,
    [DATA_TYPE__KIND_FLOAT32] = TYPE_FLOAT,
    [DATA_TYPE__KIND_FLOAT64] = TYPE_DOUBLE,
    [DATA_TYPE__KIND_STRING] = TYPE_STRING,
    [DATA_TYPE__KIND_FIXED_CHAR] = TYPE_STRING,
    [DATA_TYPE__KIND_VARCHAR] = TYPE_STRING,
    [DATA_TYPE__KIND_DATE] = TYPE_DATE,
    [DATA_TYPE__KIND_TIMESTAMP] = TYPE_TIMESTAMP,
    [DATA_TYPE__KIND_TIMESTAMP_NTZ] = TYPE_TIMESTAMP_NTZ,
    [DATA_TYPE__KIND_INTERVAL] = TYPE_INTERVAL,
    [DATA_TYPE__KIND_VARIANT] = TYPE_VARIANT,
};

static status fail_depth(translator *t) {
    return fail(t->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A type cannot nest more than %d levels deep.", MAX_TYPE_DEPTH);
}

/* The parser knows which parameters each type may have. */
static status parse_with_numbers(translator *t, const char *name, int first, int second, type *out) {
    str spelling;
    TRY(second < 0 ? str_format(t->scope, &spelling, "%s(%d)", name, first)
                   : str_format(t->scope, &spelling, "%s(%d,%d)", name, first, second));
    return sql_parse_type(t->cx, t->scope, spelling, out);
}

static status translate_interval(translator *t, const IntervalType *written, interval_unit most, interval_unit least,
                                 type *out) {
    int64_t first = most + (int64_t)written->first, last = written->has_last ? most + (int64_t)written->last : least;
    if (written->has_first && !written->has_last) last = first;
    if (first < most || first > last || last > least)
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__INVALID_ENUM, NOWHERE, "An interval cannot have these fields.");
    *out = type_interval((interval_unit)first, (interval_unit)last);
    return OK;
}

static status convert(translator *t, const DataType *written, size_t depth, type *out);

static status convert_nested(translator *t, const DataType *written, size_t depth, type *out) {
    type first, second;
    if (depth == MAX_TYPE_DEPTH) return fail_depth(t);
    if (written->kind_case == DATA_TYPE__KIND_ARRAY) {
        TRY(convert(t, written->array->element, depth + 1, &first));
        return type_array(t->scope, first, out);
    }
    if (written->kind_case == DATA_TYPE__KIND_MAP) {
        TRY(convert(t, written->map->key, depth + 1, &first));
        TRY(convert(t, written->map->value, depth + 1, &second));
        return type_map(t->scope, first, second, out);
    }
    field_list fields = {0};
    for (size_t i = 0; i < written->row->n_fields; i++) {
        TRY(convert(t, written->row->fields[i]->type, depth + 1, &first));
        TRY(PUSH(t->scope, &fields, (field){str_or_empty(written->row->fields[i]->name), first}));
    }
    *out = type_struct(fields);
    return OK;
}

static const field_name OTHER_TYPES[] = {{23, "user-defined types"}, {26, "GEOMETRY"}, {27, "GEOGRAPHY"}, {0}};

static status convert(translator *t, const DataType *written, size_t depth, type *out) {
    switch (written->kind_case) {
    case DATA_TYPE__KIND__NOT_SET: return fail_unknown_choice(t->cx, &written->base, OTHER_TYPES, "this type");
    case DATA_TYPE__KIND_ARRAY:
    case DATA_TYPE__KIND_MAP:
    case DATA_TYPE__KIND_ROW: return convert_nested(t, written, depth, out);
    case DATA_TYPE__KIND_UNPARSED: return parse_schema(t, str_or_empty(written->unparsed->name), out);
    case DATA_TYPE__KIND_YEAR_MONTH: return translate_interval(t, written->year_month, UNIT_YEAR, UNIT_MONTH, out);
    case DATA_TYPE__KIND_DAY_TIME: return translate_interval(t, written->day_time, UNIT_DAY, UNIT_SECOND, out);
    case DATA_TYPE__KIND_DECIMAL:
        if (written->decimal->scale < 0)
            return fail(t->cx, ERR_NEGATIVE_SCALE_DISALLOWED, NOWHERE, "A scale cannot be negative.");
        return parse_with_numbers(t, "decimal", written->decimal->precision, written->decimal->scale, out);
    case DATA_TYPE__KIND_TIME:
        return parse_with_numbers(t, "time", written->time->has_digits ? written->time->digits : MICROSECOND_DIGITS, -1,
                                  out);
    case DATA_TYPE__KIND_NANOS_NTZ: return parse_with_numbers(t, "timestamp_ntz", written->nanos_ntz->digits, -1, out);
    case DATA_TYPE__KIND_NANOS_LTZ: return parse_with_numbers(t, "timestamp_ltz", written->nanos_ltz->digits, -1, out);
    default: break;
    }
    str collation = str_or_empty(written->kind_case == DATA_TYPE__KIND_STRING ? written->string->collation : NULL);
    if (collation.size && !str_is(collation, "UTF8_BINARY")) return fail_unsupported(t->cx, NOWHERE, "collations");
    *out = type_of(PLAIN_TYPES[written->kind_case]);
    return OK;
}

status translate_type(translator *t, const DataType *written, type *out) {
    return convert(t, written, 0, out);
}

static status fail_json(translator *t) {
    return fail(t->cx, ERR_INVALID_JSON_DATA_TYPE, NOWHERE, "This JSON describes no type.");
}

/* The members of a JSON object that describes a nested type, or a field of a struct. */
typedef struct json_members {
    str name, kind;
    type own, first, second;
    field_list fields;
} json_members;

static status read_json_type(translator *t, json_cursor *in, size_t depth, type *out);

static status read_members(translator *t, json_cursor *in, size_t depth, bool is_field, json_members *out) {
    if (json_peek(in) != JSON_OBJECT) return fail_json(t);
    json_open(in);
    for (str key; json_next_member(in, &key);) {
        if (str_is(key, "type") && is_field) {
            TRY(read_json_type(t, in, depth, &out->own));
        } else if (str_is(key, "type") || str_is(key, "name")) {
            *(str_is(key, "type") ? &out->kind : &out->name) = json_take_scalar(in).text;
        } else if (str_is(key, "elementType") || str_is(key, "keyType") || str_is(key, "valueType")) {
            TRY(read_json_type(t, in, depth + 1, str_is(key, "valueType") ? &out->second : &out->first));
        } else if (str_is(key, "fields") && !is_field && json_peek(in) == JSON_ARRAY) {
            for (json_open(in); json_next_element(in);) {
                json_members next = {.name = STR("")};
                TRY(read_members(t, in, depth + 1, true, &next));
                TRY(PUSH(t->scope, &out->fields, (field){next.name, next.own}));
            }
        } else {
            (void)json_skip(in);
        }
    }
    return in->failed ? fail_json(t) : OK;
}

static status read_json_type(translator *t, json_cursor *in, size_t depth, type *out) {
    if (depth > MAX_TYPE_DEPTH) return fail_depth(t);
    if (json_peek(in) == JSON_STRING) {
        str spelling;
        TRY(str_copy(t->scope, json_take_scalar(in).text, &spelling));
        if (str_is(spelling, "timestamp")) spelling = STR("timestamp_ltz");
        return parsed(t, sql_parse_type(t->cx, t->scope, spelling, out));
    }
    json_members found = {0};
    TRY(read_members(t, in, depth, false, &found));
    if (str_is(found.kind, "array")) return type_array(t->scope, found.first, out);
    if (str_is(found.kind, "map")) return type_map(t->scope, found.first, found.second, out);
    if (str_is(found.kind, "udt")) return fail_unsupported(t->cx, NOWHERE, "user-defined types");
    *out = type_struct(found.fields);
    return str_is(found.kind, "struct") ? OK : fail_json(t);
}

status parse_schema(translator *t, str written, type *out) {
    TRY(str_copy(t->scope, written, &written));
    json_cursor in = json_cursor_of(t->scope, written, 0);
    if (json_look(&in) == '{' || json_look(&in) == '"') return read_json_type(t, &in, 0, out);
    return parsed(t, sql_parse_schema(t->cx, t->scope, written, out));
}
