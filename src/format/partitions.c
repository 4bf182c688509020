#include "format/partitions.h"

#include "base/percent.h"
#include "format/name_index.h"
#include "function/cast.h"
#include "value/number.h"
#include "value/temporal_parse.h"

size_t partition_named(const ctx *cx, partition_list partitions, str name) {
    size_t position = 0;
    while (position < partitions.count && !names_agree(cx, partitions.items[position].field.name, name))
        position++;
    return position;
}

/* Whether the text starts as `shape` does, in which 0 stands for any digit. */
static bool starts_like(str value, const char *shape) {
    for (size_t i = 0; shape[i]; i++)
        if (i == value.size || (shape[i] == '0' ? !ascii_is_digit(value.data[i]) : value.data[i] != shape[i]))
            return false;
    return true;
}

/* Such as 007, +4420 or 12e3, which would not be written back as they are. */
static bool looks_like_code(str value) {
    if (value.size && value.data[0] == '-') value = str_slice(value, 1, value.size);
    if (value.size == 0) return false;
    bool has_exponent = memchr(value.data, 'e', value.size) || memchr(value.data, 'E', value.size);
    return value.data[0] == '+' || (value.data[0] == '0' && starts_like(value, "00")) ||
           (has_exponent && !memchr(value.data, '.', value.size));
}

static bool infer_number(str value, bool is_careful, type *out) {
    int64_t integer;
    decimal_spelling digits;
    double real;
    if (is_careful && looks_like_code(value)) return false;
    if (number_parse_integer(value, &integer)) {
        *out = type_of(integer == (int32_t)integer ? TYPE_INT : TYPE_BIGINT);
        return true;
    }
    bool is_decimal = number_scan_decimal(value, &digits);
    if (is_decimal && digits.scale <= 0 && digits.precision - digits.scale <= MAX_DECIMAL_DIGITS) {
        *out = type_decimal((int)int64_max(1, digits.precision - digits.scale), 0);
        return true;
    }
    *out = type_of(TYPE_DOUBLE);
    if (is_decimal || is_careful) return is_decimal;
    /* Java also reads 1d and 1f as numbers, and these words in exactly this case. */
    if (str_equal(value, STR("NaN")) || str_equal(value, STR("Infinity")) || str_equal(value, STR("-Infinity")))
        return true;
    return value.size > 1 && ascii_is_digit(value.data[value.size - 2]) && number_parse_double(value, &real);
}

/* Being careful keeps codes and 1d as text, which Spark reads as numbers. */
static type infer_type(const ctx *cx, str value, bool is_careful) {
    type number;
    int32_t days;
    int64_t nanoseconds;
    size_t fraction_digits;
    timestamp_text instant;
    if (infer_number(value, is_careful, &number)) return number;
    if (value.size == strlen("0000-00-00") && starts_like(value, "0000-00-00") && date_from_text(value, &days))
        return type_of(TYPE_DATE);
    if (starts_like(value, "0000-00-00 00:00:00") && timestamp_text_read(value, &instant) &&
        instant.fraction_digits <= MICROSECOND_DIGITS) {
        if (!instant.zone.size) return type_of(cx->settings->timestamp_means_ntz ? TYPE_TIMESTAMP_NTZ : TYPE_TIMESTAMP);
        if (is_careful && str_equal(instant.zone, STR("Z"))) return type_of(TYPE_TIMESTAMP);
    }
    if (cx->settings->time_type && starts_like(value, "00:00:00") &&
        time_from_text(value, &nanoseconds, &fraction_digits) && fraction_digits <= MICROSECOND_DIGITS)
        return type_of(TYPE_TIME);
    return type_of(TYPE_STRING);
}

/* Numbers and datetimes widen only where nothing is lost; text holds the rest. */
static type common_type(type a, type b) {
    enum { INT_DIGITS = 10, BIGINT_DIGITS = 20 };
    if (a.id > b.id) return common_type(b, a);
    if (a.id == TYPE_VOID || type_equal(a, b)) return b;
    if (a.id == TYPE_INT && (b.id == TYPE_BIGINT || b.id == TYPE_DOUBLE)) return b;
    if (a.id == TYPE_DATE && type_is_timestamp(b)) return b;
    if (b.id != TYPE_DECIMAL || a.id == TYPE_DOUBLE) return type_of(TYPE_STRING);
    int digits = a.precision;
    if (type_is_integral(a)) digits = a.id == TYPE_INT ? INT_DIGITS : BIGINT_DIGITS;
    return type_decimal((int)int64_max(digits, b.precision), 0);
}

static status settle_column(ctx *cx, arena *scope, const file_request *request, size_t file_count,
                            partition_column *column) {
    type found = type_of(TYPE_VOID);
    for (size_t i = 0; i < file_count; i++)
        if (!column->values[i].is_null)
            found = common_type(found, infer_type(cx, column->values[i].bytes, request->detect));
    column->field.type = found;
    for (size_t i = 0; i < request->schema.count; i++)
        if (names_agree(cx, request->schema.items[i].name, column->field.name))
            column->field = request->schema.items[i];
    conversion how = {type_of(TYPE_STRING), column->field.type, CAST_ANSI, cx->settings->zone, request->at};
    if (type_is_nested(how.to) || (how.to.id != TYPE_VOID && !can_cast(how.from, how.to, how.mode)))
        return fail(cx, ERR_INVALID_PARTITION_COLUMN_DATA_TYPE, request->at,
                    "The partition column `%.*s` cannot be %s.", STR_ARGS(column->field.name), type_name(cx, how.to));
    for (size_t i = 0; i < file_count; i++) {
        datum value = NULL_DATUM;
        if (!column->values[i].is_null && how.to.id != TYPE_VOID) TRY(cast_datum(cx, &how, &column->values[i], &value));
        TRY(datum_copy(scope, how.to, &value, &column->values[i]));
    }
    return OK;
}

static status add_column(ctx *cx, arena *scope, str name, size_t file_count, partition_list *out) {
    if (out->count == MAX_FOLDER_DEPTH)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "There may be %d partition columns.", MAX_FOLDER_DEPTH);
    partition_column column = {.field.name = name};
    TRY(ALLOCATE(scope, column.values, file_count));
    for (size_t i = 0; i < file_count; i++)
        column.values[i] = NULL_DATUM;
    return PUSH(scope, out, column);
}

/* Spark wants the same keys in the same order above every file. Otherwise a missing key is NULL. */
static status add_file(ctx *cx, arena *scope, const file_request *request, const file_list *files, size_t index,
                       partition_list *out) {
    option_list keys = files->partitions.items[index];
    bool conflicts = keys.count != files->partitions.items[0].count;
    for (size_t i = 0; i < keys.count; i++) {
        str name, value;
        TRY(percent_decode(scope, keys.items[i].name, &name));
        TRY(percent_decode(scope, keys.items[i].value, &value));
        size_t position = partition_named(cx, *out, name);
        if (position == out->count) TRY(add_column(cx, scope, name, files->paths.count, out));
        conflicts |= position != i;
        out->items[position].values[index] = (datum){.bytes = value, .is_null = str_equal(value, STR(NULL_PARTITION))};
    }
    if (!conflicts || request->detect) return OK;
    return fail(cx, ERR_CONFLICTING_PARTITION_COLUMN_NAMES, request->at,
                "The folders above %.*s name other partition columns than those above %.*s.",
                STR_ARGS(files->paths.items[index]), STR_ARGS(files->paths.items[0]));
}

status partitions_find(ctx *cx, arena *scope, const file_request *request, const file_list *files,
                       partition_list *out) {
    *out = (partition_list){0};
    for (size_t i = 0; i < files->paths.count; i++)
        TRY(add_file(cx, scope, request, files, i, out));
    for (size_t i = 0; i < out->count; i++)
        TRY(settle_column(cx, scope, request, files->paths.count, &out->items[i]));
    return OK;
}
