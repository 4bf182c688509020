#include "function/json/read.h"

#include "function/cast.h"
#include "function/datetime_fields.h"
#include "value/binary_digits.h"
#include "value/json/write.h"
#include "value/number.h"
#include "value/variant/build.h"

bool json_can_hold(type t) {
    for (size_t i = 0; i < t.field_count; i++)
        if (!json_can_hold(type_child(t, i))) return false;
    return t.id != TYPE_MAP || type_child(t, 0).id == TYPE_STRING;
}

/* The readers of scalars leave their result NULL when it does not fit. */
static void read_number(type t, const json_scalar *number, datum *out) {
    bool fits = true;
    if (type_is_floating(t)) {
        out->real = json_number_value(number);
    } else if (t.id == TYPE_DECIMAL) {
        fits = number_parse_decimal(number->text, t, &out->decimal);
    } else if (!number->is_integer || !number_parse_integer(number->text, &out->integer)) {
        fits = false;
    } else if (t.id == TYPE_TIMESTAMP) {
        fits = !__builtin_mul_overflow(out->integer, ticks_per_second(t), &out->integer);
    } else if (t.id == TYPE_TINYINT) {
        fits = out->integer >= INT8_MIN && out->integer <= UINT8_MAX; /* Spark takes unsigned bytes too */
        out->integer = integral_wrap(t, out->integer);
    } else {
        fits = type_is_integral(t) && integral_fits(t, out->integer);
    }
    out->is_null = !fits;
}

static status read_base64(json_reader *r, str digits, datum *out) {
    char *bytes;
    digit_counts counts;
    TRY(ALLOCATE(&r->cx->scratch, bytes, digits.size));
    out->bytes = (str){bytes, binary_digits_read(bytes, digits, BASE64, &counts)};
    out->is_null = counts.others > 0 || counts.after_padding > 0 || counts.padding > 2 ||
                   (counts.digits + counts.padding) % 4 != 0;
    return OK;
}

static status read_grouped_decimal(json_reader *r, type t, str spelling, datum *out) {
    text digits = {.scope = &r->cx->scratch};
    for (size_t i = 0; i < spelling.size; i++)
        if (spelling.data[i] != ',') text_append_char(&digits, spelling.data[i]);
    TRY(text_finish(&digits, &spelling));
    out->is_null = !number_parse_decimal(spelling, t, &out->decimal);
    return OK;
}

static status read_string(json_reader *r, type t, str spelling, datum *out) {
    if (t.id == TYPE_BINARY) return read_base64(r, spelling, out);
    if (t.id == TYPE_DECIMAL) return read_grouped_decimal(r, t, spelling, out);
    if (type_is_floating(t))
        out->is_null = !(r->options->leniency & JSON_NAMED_NUMBERS) || !json_named_number(spelling, &out->real);
    if (t.id < TYPE_DATE || t.id > TYPE_INTERVAL) return OK;
    const temporal_pattern *pattern = t.id <= TYPE_TIMESTAMP_NTZ ? r->options->patterns[t.id] : NULL;
    if (!pattern && !type_is_timestamp(t)) {
        conversion how = {type_of(TYPE_STRING), t, CAST_TRY, r->options->zone, r->at};
        return cast_datum(r->cx, &how, &(datum){.bytes = spelling}, out);
    }
    timestamp_text written = {0};
    bool is_read =
        pattern ? temporal_pattern_parse(pattern, spelling, &written) : timestamp_text_read(spelling, &written);
    zone_cursor clock = clock_for(t, r->options->zone);
    out->is_null = !is_read || !datetime_field_store(r->cx, t, &clock, &written, &out->integer);
    return OK;
}

static status read_scalar(json_reader *r, type t, datum *out) {
    json_scalar scalar = json_take_scalar(&r->in);
    if (scalar.kind == JSON_STRING) return read_string(r, t, scalar.text, out);
    if (scalar.kind == JSON_NUMBER) read_number(t, &scalar, out);
    if (scalar.kind == JSON_BOOLEAN && t.id == TYPE_BOOLEAN) *out = (datum){.integer = scalar.text.data[0] == 't'};
    return OK;
}

static status read_variant(json_reader *r, datum *out) {
    json_cursor part = json_cursor_of(&r->cx->scratch, json_skip(&r->in), r->in.leniency);
    variant_builder builder = variant_builder_of(r->cx, r->at);
    builder.last_key_wins = r->cx->settings->variant_duplicate_keys;
    if (r->in.failed) return OK;
    status outcome = variant_add_json(&builder, &part);
    if (outcome != OK) return outcome == ERR_VARIANT_DUPLICATE_KEY ? OK : outcome;
    out->is_null = false;
    return variant_finish(&builder, &out->bytes);
}

static status read_value(json_reader *r, type t, datum *out, bool *fits);

status json_null_fields(json_reader *r, type t, datum *out) {
    *out = (datum){.count = t.field_count};
    TRY(ALLOCATE(&r->cx->scratch, out->items, t.field_count));
    for (size_t i = 0; i < t.field_count; i++)
        out->items[i] = NULL_DATUM;
    return OK;
}

/* The search starts after the last field found, since members mostly come in the schema's order. */
static size_t find_field(type t, str key, size_t first) {
    for (size_t i = first; i < t.field_count; i++)
        if (json_same_key(key, t.fields[i].name)) return i;
    for (size_t i = 0; i < first; i++)
        if (json_same_key(key, t.fields[i].name)) return i;
    return t.field_count;
}

static status read_struct(json_reader *r, type t, datum *out) {
    size_t next = 0;
    str key;
    TRY(json_null_fields(r, t, out));
    for (json_open(&r->in); json_next_member(&r->in, &key);) {
        size_t index = find_field(t, key, next);
        if (index == t.field_count) {
            json_skip(&r->in);
            continue;
        }
        bool fits;
        TRY(read_value(r, type_child(t, index), &out->items[index], &fits));
        next = index + 1;
    }
    return OK;
}

static status read_list(json_reader *r, type t, datum *out) {
    arena *scope = &r->cx->scratch;
    datum_list keys = {0}, values = {0};
    datum key = {0}, value;
    bool is_map = t.id == TYPE_MAP, all_fit = true, fits;
    json_open(&r->in);
    while (is_map ? json_next_member(&r->in, &key.bytes) : json_next_element(&r->in)) {
        TRY(read_value(r, type_child(t, is_map), &value, &fits));
        all_fit &= fits;
        TRY(PUSH(scope, &values, value));
        if (is_map) TRY(PUSH(scope, &keys, key));
    }
    for (size_t i = 0; is_map && i < values.count; i++)
        TRY(PUSH(scope, &keys, values.items[i]));
    *out = (datum){.items = is_map ? keys.items : values.items, .count = values.count, .is_null = !all_fit};
    return OK;
}

static status read_value(json_reader *r, type t, datum *out, bool *fits) {
    json_kind kind = json_peek(&r->in);
    const char *start = r->in.next;
    *out = NULL_DATUM;
    if (t.id == TYPE_VARIANT)
        TRY(read_variant(r, out));
    else if (t.id == TYPE_STRING && r->options->keeps_spelling && kind != JSON_STRING && kind != JSON_NULL)
        *out = (datum){.bytes = json_skip(&r->in)};
    else if (t.id == TYPE_STRING)
        TRY(json_take_as_text(&r->in, NUMBERS_AS_DOUBLES, out));
    else if (kind < JSON_ARRAY)
        TRY(read_scalar(r, t, out));
    else if (!type_is_nested(t) || (kind == JSON_ARRAY) != (t.id == TYPE_ARRAY))
        json_skip(&r->in);
    else
        TRY(t.id == TYPE_STRUCT ? read_struct(r, t, out) : read_list(r, t, out));
    *fits = !out->is_null || kind == JSON_NULL;
    if (*fits || r->is_malformed) return OK;
    r->is_malformed = true;
    r->misfit = (str){start, (size_t)(r->in.next - start)};
    r->misfit_type = t;
    return OK;
}

status json_read_value(json_reader *r, type t, datum *out) {
    return read_value(r, t, out, &(bool){false});
}
