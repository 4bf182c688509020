#include "function/aggregate/measured.h"

#include "function/cast.h"
#include "value/decimal.h"

double datum_as_double(type t, const datum *value) {
    if (type_is_floating(t)) return value->real;
    return t.id == TYPE_DECIMAL ? decimal_to_double((decimal_number){value->decimal, t.scale}) : (double)value->integer;
}

status vector_as_doubles(arena *scope, const vector *values, const double **out) {
    *out = values->data;
    if (values->type.id == TYPE_DOUBLE && values->form == FORM_FLAT) return OK;
    double *converted;
    TRY(ALLOCATE(scope, converted, values->count));
    for (size_t row = 0; row < values->count; row++) {
        datum value = vector_scalar(values, row);
        converted[row] = datum_as_double(values->type, &value);
    }
    *out = converted;
    return OK;
}

status datum_from_double(const aggregation *in, type t, double value, datum *out) {
    *out = (datum){.real = value};
    if (type_is_floating(t)) return OK;
    if (t.id == TYPE_DECIMAL) {
        conversion how = {.from = type_of(TYPE_DOUBLE), .to = t, .mode = CAST_LEGACY, .at = in->call->at};
        return cast_datum(in->cx, &how, &(datum){.real = value}, out);
    }
    out->integer = value >= 0x1p63 ? INT64_MAX : (int64_t)value;
    if (t.id == TYPE_TIME)
        out->integer -= out->integer % (int64_t)decimal_power_of_ten(NANOSECOND_DIGITS - t.precision);
    return OK;
}

status bind_measured_arg(binding *b) {
    type given = bind_arg(b, 0)->type;
    if (given.id == TYPE_STRING || given.id == TYPE_VOID) return bind_cast_arg(b, 0, type_of(TYPE_DOUBLE));
    if (type_is_numeric(given) || (given.id >= TYPE_DATE && given.id <= TYPE_DAY_TIME)) return OK;
    return bind_fail_arg_type(b, 0, "a number, a date, a time or an interval");
}

static status read_fractions(binding *b, size_t index, datum *out) {
    type given = bind_arg(b, index)->type, wanted = type_of(TYPE_DOUBLE);
    type each = given.id == TYPE_ARRAY ? type_child(given, 0) : given;
    if (!type_is_numeric(each) && each.id != TYPE_STRING && each.id != TYPE_VOID)
        return bind_fail_arg_type(b, index, "a fraction, or an array of them");
    if (given.id == TYPE_ARRAY) TRY(type_array(b->scope, wanted, &wanted));
    TRY(bind_cast_arg(b, index, wanted));
    TRY(bind_constant_arg(b, index, out));
    if (!out->is_null) return OK;
    return fail(b->cx, ERR_DATATYPE_MISMATCH__UNEXPECTED_NULL, b->call->at, "The percentage cannot be NULL.");
}

status bind_fractions(binding *b, size_t index, type element) {
    datum *value;
    datum_list *fractions;
    TRY(NEW(b->scope, value, 1));
    TRY(NEW(b->scope, fractions, 1));
    TRY(read_fractions(b, index, value));
    bool is_array = bind_arg(b, index)->type.id == TYPE_ARRAY;
    *fractions = is_array ? (datum_list){value->items, value->count} : (datum_list){value, 1};
    for (size_t i = 0; i < fractions->count; i++) {
        const datum *fraction = &fractions->items[i];
        if (fraction->is_null) return bind_fail_arg_type(b, index, "an array without NULLs");
        if (!(fraction->real >= 0 && fraction->real <= 1))
            return fail(b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, bind_arg(b, index)->at,
                        "A percentage must be from 0.0 to 1.0.");
    }
    b->call->detail = fractions;
    b->call->type = element;
    return is_array ? type_array(b->scope, element, &b->call->type) : OK;
}

status finish_fractions(const aggregation *in, const void *source, fraction_finder find, datum *out) {
    const datum_list *fractions = in->call->detail;
    type result = in->call->type;
    datum *answers = out;
    *out = (datum){.count = fractions->count, .is_null = !source || fractions->count == 0};
    if (out->is_null) return OK;
    if (result.id == TYPE_ARRAY) {
        TRY(ALLOCATE(&in->cx->scratch, answers, fractions->count));
        out->items = answers;
        result = type_child(result, 0);
    }
    for (size_t i = 0; i < fractions->count; i++) {
        double value;
        TRY(find(in, source, fractions->items[i].real, &value));
        TRY(datum_from_double(in, result, value, &answers[i]));
    }
    return OK;
}
