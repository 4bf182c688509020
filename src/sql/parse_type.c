#include "base/spelling.h"
#include "sql/parser.h"
#include "value/interval_parse.h"

static const struct {
    const char *spellings;
    type_id id;
} type_names[] = {
    {"VOID", TYPE_VOID},
    {"BOOLEAN", TYPE_BOOLEAN},
    {"TINYINT BYTE", TYPE_TINYINT},
    {"SMALLINT SHORT", TYPE_SMALLINT},
    {"INT INTEGER", TYPE_INT},
    {"BIGINT LONG", TYPE_BIGINT},
    {"FLOAT REAL", TYPE_FLOAT},
    {"DOUBLE", TYPE_DOUBLE},
    {"DECIMAL DEC NUMERIC", TYPE_DECIMAL},
    {"STRING CHAR CHARACTER VARCHAR", TYPE_STRING},
    {"BINARY", TYPE_BINARY},
    {"DATE", TYPE_DATE},
    {"TIME", TYPE_TIME},
    {"TIMESTAMP TIMESTAMP_LTZ", TYPE_TIMESTAMP},
    {"TIMESTAMP_NTZ", TYPE_TIMESTAMP_NTZ},
    {"INTERVAL", TYPE_INTERVAL},
    {"VARIANT", TYPE_VARIANT},
    {"ARRAY", TYPE_ARRAY},
    {"MAP", TYPE_MAP},
    {"STRUCT", TYPE_STRUCT},
};

static status parse_decimal(parser *p, type *out) {
    size_t first = p->next, precision = out->precision, scale = 0;
    if (!skip(p, "(")) return OK;
    TRY(parse_count(p, &precision));
    if (skip(p, ",")) TRY(parse_count(p, &scale));
    TRY(expect(p, ")"));
    if (precision > MAX_DECIMAL_DIGITS)
        return fail(p->cx, ERR_DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION, span_since(p, first),
                    "A DECIMAL has at most 38 digits, not %zu.", precision);
    if (scale > precision || precision == 0)
        return fail(p->cx, scale > precision ? ERR_DECIMAL_SCALE_EXCEEDS_PRECISION : ERR_UNSUPPORTED_DATATYPE,
                    span_since(p, first), "A DECIMAL needs a precision of at least 1, and no less than its scale.");
    *out = type_decimal((int)precision, (int)scale);
    return OK;
}

static status parse_fraction_digits(parser *p, size_t *digits) {
    *digits = MICROSECOND_DIGITS;
    if (!skip(p, "(")) return OK;
    TRY(parse_count(p, digits));
    return expect(p, ")");
}

static status parse_time(parser *p, type *out) {
    size_t first = p->next - 1, digits;
    TRY(parse_fraction_digits(p, &digits));
    (void)skip(p, "WITHOUT TIME ZONE");
    if (digits > NANOSECOND_DIGITS)
        return fail(p->cx, ERR_UNSUPPORTED_TIME_PRECISION, span_since(p, first),
                    "A TIME has 0 to 9 fraction digits, not %zu.", digits);
    *out = type_with_precision(TYPE_TIME, (int)digits);
    return OK;
}

status check_timestamp_digits(ctx *cx, int64_t digits, span at) {
    if (digits != MICROSECOND_DIGITS && !cx->settings->nanosecond_types)
        return fail(cx, ERR_FEATURE_NOT_ENABLED, at,
                    "Nanosecond timestamps need spark.sql.timestampNanosTypes.enabled.");
    if (digits >= MICROSECOND_DIGITS && digits <= NANOSECOND_DIGITS) return OK;
    return fail(cx, ERR_INVALID_TIMESTAMP_PRECISION, at, "A timestamp has 6 to 9 fraction digits, not %lld.",
                (long long)digits);
}

static status parse_timestamp(parser *p, type *out) {
    size_t first = p->next - 1, digits;
    TRY(parse_fraction_digits(p, &digits));
    if (token_is(&p->tokens.items[first], "TIMESTAMP") && !skip(p, "WITH LOCAL TIME ZONE"))
        if (skip(p, "WITHOUT TIME ZONE") || p->cx->settings->timestamp_means_ntz) out->id = TYPE_TIMESTAMP_NTZ;
    TRY(check_timestamp_digits(p->cx, (int64_t)digits, span_since(p, first)));
    out->precision = (uint8_t)digits;
    return OK;
}

static bool skip_interval_unit(parser *p, interval_unit *out) {
    bool is_unit = peek(p, 0)->kind == TOKEN_WORD && interval_unit_from_text(peek(p, 0)->text, out);
    p->next += is_unit;
    return is_unit;
}

static status parse_interval_units(parser *p, type *out) {
    interval_unit first, last;
    if (!skip_interval_unit(p, &first)) return OK;
    last = first;
    if (skip(p, "TO") && (!skip_interval_unit(p, &last) || last <= first || (first <= UNIT_MONTH && last > UNIT_MONTH)))
        return syntax_error(p, "a smaller unit of the same kind of interval after TO");
    *out = type_interval(first, last);
    return OK;
}

status parse_field(parser *p, field *out) {
    TRY(parse_identifier(p, &out->name));
    (void)skip(p, ":");
    TRY(parse_type(p, &out->type));
    (void)skip(p, "NOT NULL");
    str comment;
    return skip(p, "COMMENT") ? parse_string(p, &comment) : OK;
}

static status parse_fields(parser *p, type *out) {
    field_list fields = {0};
    do {
        field next;
        TRY(parse_field(p, &next));
        TRY(PUSH(p->scope, &fields, next));
    } while (skip(p, ","));
    *out = type_struct(fields);
    return OK;
}

static status parse_children(parser *p, type *out) {
    if (out->id == TYPE_STRUCT && (skip(p, "<>") || skip(p, "< >"))) return OK;
    if (!skip(p, "<")) {
        status code = ERR_INCOMPLETE_TYPE_DEFINITION__STRUCT;
        if (out->id != TYPE_STRUCT)
            code = out->id == TYPE_MAP ? ERR_INCOMPLETE_TYPE_DEFINITION__MAP : ERR_INCOMPLETE_TYPE_DEFINITION__ARRAY;
        return fail(p->cx, code, span_since(p, p->next - 1), "This type needs its contents between < and >.");
    }
    type first, second;
    if (out->id == TYPE_STRUCT) {
        TRY(parse_fields(p, out));
    } else if (out->id == TYPE_ARRAY) {
        TRY(parse_type(p, &first));
        TRY(type_array(p->scope, first, out));
    } else {
        TRY(parse_type(p, &first));
        TRY(expect(p, ","));
        TRY(parse_type(p, &second));
        TRY(type_map(p->scope, first, second, out));
    }
    return expect(p, ">");
}

static status parse_string_length(parser *p) {
    size_t length;
    if (token_is(&p->tokens.items[p->next - 1], "STRING"))
        return looking_at(p, "COLLATE") ? fail_unsupported(p->cx, next_span(p), "collations") : OK;
    if (!skip(p, "("))
        return fail(p->cx, ERR_DATATYPE_MISSING_SIZE, span_since(p, p->next - 1),
                    "This type needs a length, as in VARCHAR(10).");
    TRY(parse_count(p, &length));
    return expect(p, ")");
}

static status parse_parameters(parser *p, type *out) {
    switch (out->id) {
    case TYPE_DECIMAL: return parse_decimal(p, out);
    case TYPE_STRING: return parse_string_length(p);
    case TYPE_TIME: return parse_time(p, out);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ: return parse_timestamp(p, out);
    case TYPE_INTERVAL: return parse_interval_units(p, out);
    default: return type_is_nested(*out) ? parse_children(p, out) : OK;
    }
}

status parse_type(parser *p, type *out) {
    if (!is_identifier(peek(p, 0))) return syntax_error(p, "a type");
    for (size_t i = 0; i < COUNT_OF(type_names); i++) {
        if (!token_in(peek(p, 0), type_names[i].spellings)) continue;
        TRY(descend(p));
        p->next++;
        *out = type_of(type_names[i].id);
        TRY(parse_parameters(p, out));
        p->depth--;
        return OK;
    }
    suggestion meant = {peek(p, 0)->text};
    for (size_t i = 0; i < COUNT_OF(type_names); i++)
        suggest_words(&meant, type_names[i].spellings);
    return fail(p->cx, ERR_UNSUPPORTED_DATATYPE, next_span(p), "There is no type %.*s.%s", STR_ARGS(meant.wanted),
                meant.sentence);
}

status sql_parse_type(ctx *cx, arena *scope, str sql, type *out) {
    parser p;
    TRY(parser_open(cx, scope, sql, &p));
    TRY(parse_type(&p, out));
    return expect_end(&p);
}

status sql_parse_schema(ctx *cx, arena *scope, str sql, type *out) {
    parser p;
    TRY(parser_open(cx, scope, sql, &p));
    bool has_names = token_is(peek(&p, 1), ":") || (is_identifier(peek(&p, 1)) && !looking_at(&p, "INTERVAL"));
    TRY(has_names ? parse_fields(&p, out) : parse_type(&p, out));
    return expect_end(&p);
}
