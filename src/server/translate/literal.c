/* literal.c: a client's values. Each is checked against its type's range, as the engine trusts what it is given. */
#include "function/literal.h"
#include "server/translate/translate.h"
#include "value/calendar.h"
#include "value/decimal.h"

static status translate_in_range(translator *t, type of, int64_t value, int64_t least, int64_t most, ast_expr **out) {
    *out = make_value(t, of, (datum){.integer = value});
    if (value >= least && value <= most) return OK;
    return fail(t->cx, ERR_INVALID_ARGUMENT, NOWHERE, "A literal is out of the range of %s.", type_name(t->cx, of));
}

static status translate_decimal(translator *t, const DecimalLiteral *written, ast_expr **out) {
    str digits = str_or_empty(written->digits);
    ast_expr number = {.kind = AST_NUMBER};
    expr *value;
    if (digits.size == 0 || strspn(digits.data, "0123456789+-.Ee") != digits.size)
        return fail(t->cx, ERR_INVALID_ARGUMENT, NOWHERE, "'%s' is no decimal number.", digits.data);
    TRY(str_format(t->scope, &number.text, "%sBD", digits.data));
    TRY(literal_from_number(t->cx, t->scope, &number, &value));
    int64_t scale = int64_max(written->scale, value->type.scale);
    int64_t precision = int64_max(written->precision, value->type.precision - value->type.scale + scale);
    if (precision > MAX_DECIMAL_DIGITS)
        return fail(t->cx, ERR_DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION, NOWHERE, "A DECIMAL has at most %d digits.",
                    MAX_DECIMAL_DIGITS);
    int128 unscaled = value->value.decimal * decimal_power_of_ten((int)scale - value->type.scale);
    *out = make_value(t, type_decimal((int)precision, (int)scale), (datum){.decimal = unscaled});
    return OK;
}

static status translate_array(translator *t, const Literal *written, ast_expr **out) {
    TRY(translate_descend(t));
    *out = make_call_of(t, "array", NULL, 0);
    TRY(translate_literals(t, written->array->items, written->array->n_items, &(*out)->args));
    t->depth--;
    type of;
    if (!written->type && !written->array->element) return OK;
    TRY(translate_type(t, written->type ? written->type : written->array->element, &of));
    if (!written->type) TRY(type_array(t->scope, of, &of));
    *out = make_cast(t, *out, of);
    return OK;
}

static status translate_time(translator *t, const TimeLiteral *written, ast_expr **out) {
    bool has_digits = written->precision >= 0 && written->precision <= NANOSECOND_DIGITS;
    type of = type_with_precision(TYPE_TIME, has_digits ? written->precision : NANOSECOND_DIGITS);
    return translate_in_range(t, of, written->nanoseconds, 0, MICROS_PER_DAY * 1000 - 1, out);
}

/* NULL for a kind that needs more than copying. */
static ast_expr *make_scalar(translator *t, const Literal *written) {
    const IntervalLiteral *length = written->interval;
    switch (written->kind_case) {
    case LITERAL__KIND_BINARY:
        return make_value(t, type_of(TYPE_BINARY), (datum){.bytes = str_of_bytes(written->binary)});
    case LITERAL__KIND_STRING:
        return make_value(t, type_of(TYPE_STRING), (datum){.bytes = str_of_bytes(written->string)});
    case LITERAL__KIND_BOOLEAN: return make_value(t, type_of(TYPE_BOOLEAN), (datum){.integer = written->boolean != 0});
    case LITERAL__KIND_INTEGER: return make_value(t, type_of(TYPE_INT), (datum){.integer = written->integer});
    case LITERAL__KIND_BIGINT: return make_value(t, type_of(TYPE_BIGINT), (datum){.integer = written->bigint});
    case LITERAL__KIND_FLOAT32: return make_value(t, type_of(TYPE_FLOAT), (datum){.real = written->float32});
    case LITERAL__KIND_FLOAT64: return make_value(t, type_of(TYPE_DOUBLE), (datum){.real = written->float64});
    case LITERAL__KIND_DATE: return make_value(t, type_of(TYPE_DATE), (datum){.integer = written->date});
    case LITERAL__KIND_TIMESTAMP: return make_value(t, type_of(TYPE_TIMESTAMP), (datum){.integer = written->timestamp});
    case LITERAL__KIND_TIMESTAMP_NTZ:
        return make_value(t, type_of(TYPE_TIMESTAMP_NTZ), (datum){.integer = written->timestamp_ntz});
    case LITERAL__KIND_YEAR_MONTH:
        return make_value(t, type_of(TYPE_YEAR_MONTH), (datum){.integer = written->year_month});
    case LITERAL__KIND_DAY_TIME: return make_value(t, type_of(TYPE_DAY_TIME), (datum){.integer = written->day_time});
    case LITERAL__KIND_INTERVAL:
        return make_value(t, type_of(TYPE_INTERVAL),
                          (datum){.interval = {length->months, length->days, length->microseconds}});
    default: return NULL;
    }
}

status translate_literal(translator *t, const Literal *written, ast_expr **out) {
    type of;
    switch (written->kind_case) {
    case LITERAL__KIND_NULL:
        TRY(translate_type(t, written->null, &of));
        *out = make_value(t, of, NULL_DATUM);
        return OK;
    case LITERAL__KIND_TINYINT:
        return translate_in_range(t, type_of(TYPE_TINYINT), written->tinyint, INT8_MIN, INT8_MAX, out);
    case LITERAL__KIND_SMALLINT:
        return translate_in_range(t, type_of(TYPE_SMALLINT), written->smallint, INT16_MIN, INT16_MAX, out);
    case LITERAL__KIND_DECIMAL: return translate_decimal(t, written->decimal, out);
    case LITERAL__KIND_ARRAY: return translate_array(t, written, out);
    case LITERAL__KIND_TIME: return translate_time(t, written->time, out);
    default:
        *out = make_scalar(t, written);
        return *out ? OK : fail_unsupported(t->cx, NOWHERE, "this kind of literal");
    }
}

status translate_literals(translator *t, Literal *const *written, size_t count, ast_expr_list *out) {
    for (size_t i = 0; i < count; i++) {
        ast_expr *next;
        TRY(translate_literal(t, written[i], &next));
        TRY(PUSH(t->scope, out, next));
    }
    return OK;
}
