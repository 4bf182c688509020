/* format_string.c: printf, by the rules of java.util.Formatter. */
#include "function/cast.h"
#include "function/string/concat.h"
#include "function/string/digits.h"
#include "function/string/support.h"
#include "value/format.h"

#include <inttypes.h>
#include <math.h>

enum { ABSENT = -1, DEFAULT_PRECISION = 6 };

/* %[argument$][flags][width][.precision]conversion */
typedef struct specifier {
    str written;
    uint32_t flags; /* a bit for each character from the space on */
    int64_t argument, width, precision;
    char conversion;
} specifier;

static uint32_t flag_bit(char flag) {
    return 1U << (flag - ' ');
}

static bool has_flag(const specifier *spec, char flag) {
    return spec->flags & flag_bit(flag);
}

static int64_t take_count(str s, size_t *at) {
    int64_t count = ABSENT;
    for (; *at < s.size && ascii_is_digit(s.data[*at]); ++*at)
        count = int64_min(int64_max(count, 0) * 10 + (s.data[*at] - '0'), INT32_MAX);
    return count;
}

/* From after the %. */
static specifier take_specifier(str s, size_t *at) {
    size_t start = *at;
    specifier spec = {.argument = take_count(s, at), .precision = ABSENT};
    bool has_position = spec.argument != ABSENT && *at < s.size && s.data[*at] == '$';
    *at = has_position ? *at + 1 : start;
    if (!has_position) spec.argument = ABSENT;
    for (; *at < s.size && s.data[*at] && strchr("-#+ 0,(<", s.data[*at]); ++*at)
        spec.flags |= flag_bit(s.data[*at]);
    spec.width = take_count(s, at);
    if (*at + 1 < s.size && s.data[*at] == '.' && ascii_is_digit(s.data[*at + 1])) {
        ++*at;
        spec.precision = take_count(s, at);
    }
    if (*at < s.size) spec.conversion = s.data[(*at)++];
    spec.written = str_slice(s, start - 1, *at);
    return spec;
}

static status fail_specifier(ctx *cx, const expr *call, const specifier *spec, const char *fault) {
    return fail(cx, ERR_INVALID_ARGUMENT, call->at, "In the format, %.*s %s.", STR_ARGS(spec->written), fault);
}

static void write_signed(text *out, const specifier *spec, bool negative, const char *radix_mark, str magnitude,
                         bool fills_with_zeros) {
    bool in_brackets = negative && has_flag(spec, '(');
    if (negative) text_append_char(out, in_brackets ? '(' : '-');
    if (!negative && (has_flag(spec, '+') || has_flag(spec, ' ')))
        text_append_char(out, has_flag(spec, '+') ? '+' : ' ');
    text_append_word(out, radix_mark);
    int64_t missing = spec->width - (int64_t)(out->size + magnitude.size + in_brackets);
    if (fills_with_zeros && missing > 0) text_repeat(out, '0', (size_t)missing);
    text_append(out, magnitude);
    if (in_brackets) text_append_char(out, ')');
}

static status write_integer(text *out, const specifier *spec, type t, const datum *value) {
    text digits = {.scope = out->scope};
    bool is_decimal = spec->conversion == 'd', is_octal = spec->conversion == 'o';
    uint64_t bits = (uint64_t)value->integer & (UINT64_MAX >> (64 - 8 * type_width(t)));
    number_digits number = digits_of_number(t, value);
    if (is_decimal)
        digits_write_whole(&digits, &number, 1, has_flag(spec, ',') ? 3 : 0);
    else
        text_format(&digits, is_octal ? "%" PRIo64 : "%" PRIx64, bits);
    str magnitude;
    TRY(text_finish(&digits, &magnitude));
    const char *radix_mark = is_octal ? "0" : "0x";
    write_signed(out, spec, is_decimal && number.negative, has_flag(spec, '#') ? radix_mark : "", magnitude,
                 has_flag(spec, '0'));
    return OK;
}

static void write_finite(text *out, const specifier *spec, number_digits number) {
    int64_t places = spec->precision == ABSENT ? DEFAULT_PRECISION : spec->precision, exponent = 0;
    char style = ascii_lower(spec->conversion);
    if (style == 'g') {
        int64_t significant = int64_max(places, 1);
        digits_round(&number, significant, ROUND_HALF_UP);
        int64_t point = number.count ? number.point : 1;
        style = point > -4 && point <= significant ? 'f' : 'e';
        places = significant - (style == 'f' ? point : 1);
    }
    digits_round(&number, places + (style == 'f' ? number.point : 1), ROUND_HALF_UP);
    if (style == 'e' && number.count > 0) exponent = number.point - 1;
    number.point -= exponent;
    digits_write_whole(out, &number, 1, has_flag(spec, ',') ? 3 : 0);
    if (places > 0 || has_flag(spec, '#')) text_append_char(out, '.');
    digits_write_fraction(out, &number, places);
    if (style == 'e') text_format(out, "e%+03d", (int)exponent);
}

static status write_real(text *out, const specifier *spec, type t, const datum *value) {
    if (type_is_floating(t) && !isfinite(value->real)) {
        if (isnan(value->real))
            text_append_word(out, "NaN");
        else
            write_signed(out, spec, value->real < 0, "", STR("Infinity"), false);
        return OK;
    }
    number_digits number = digits_of_number(t, value);
    if (!spec->flags) {
        text_repeat(out, '-', number.negative);
        write_finite(out, spec, number);
        return OK;
    }
    text digits = {.scope = out->scope};
    write_finite(&digits, spec, number);
    str magnitude;
    TRY(text_finish(&digits, &magnitude));
    write_signed(out, spec, number.negative, "", magnitude, has_flag(spec, '0'));
    return OK;
}

/* Spark hands Java the number that stands for a date, a time or an interval. */
static type java_type(type t) {
    if (t.id < TYPE_DATE || t.id > TYPE_DAY_TIME) return t;
    return type_of(type_storage(t) == STORE_INT32 ? TYPE_INT : TYPE_BIGINT);
}

static status write_value(const invocation *in, text *out, const specifier *spec, type t, const datum *value) {
    char style = ascii_lower(spec->conversion);
    if (style == 'b') {
        text_append_word(out, value->is_null || (t.id == TYPE_BOOLEAN && !value->integer) ? "false" : "true");
    } else if (value->is_null) {
        text_append_word(out, "null");
    } else if (style == 's') {
        format_datum(out, t, value, STYLE_CAST, in->call->zone);
    } else if (style == 'c' && type_is_integral(t) && value->integer >= 0 && value->integer <= 0x10FFFF) {
        utf8_append(out, (int32_t)value->integer);
    } else if (strchr("dox", style) && type_is_integral(t)) {
        return write_integer(out, spec, t, value);
    } else if (strchr("efg", style) && (type_is_floating(t) || t.id == TYPE_DECIMAL)) {
        return write_real(out, spec, t, value);
    } else {
        return fail_specifier(in->cx, in->call, spec, "cannot show a value of the type that it is given");
    }
    return OK;
}

static status write_field(const invocation *in, text *out, const specifier *spec, type t, const datum *value) {
    bool is_changed = spec->width != ABSENT || spec->conversion != ascii_lower(spec->conversion) ||
                      (spec->precision != ABSENT && (value->is_null || spec->conversion != 'f'));
    if (!is_changed) return write_value(in, out, spec, java_type(t), value);
    text built = scratch_text(in);
    str field;
    TRY(write_value(in, &built, spec, java_type(t), value));
    TRY(text_finish(&built, &field));
    bool is_text = value->is_null || strchr("sSbB", spec->conversion);
    if (is_text && spec->precision != ABSENT) field.size = utf8_skip(field, 0, (size_t)spec->precision);
    if (spec->conversion != ascii_lower(spec->conversion)) TRY(upper_case(out->scope, field, &field));
    size_t padding = (size_t)int64_max(spec->width - (int64_t)utf8_length(field), 0);
    text_repeat(out, ' ', has_flag(spec, '-') ? 0 : padding);
    text_append(out, field);
    text_repeat(out, ' ', has_flag(spec, '-') ? padding : 0);
    return OK;
}

static status check_specifier(ctx *cx, const expr *call, const specifier *spec) {
    if (spec->argument == 0)
        return fail(cx, ERR_INVALID_PARAMETER_VALUE__ZERO_INDEX, call->at, "A format counts arguments from 1$.");
    if (spec->conversion && strchr("aAhHtT", spec->conversion))
        return fail_unsupported(cx, call->at, "%a, %h or %t in a format");
    if (!spec->conversion || !strchr("bBsScCdoxXeEfgGn%", spec->conversion))
        return fail_specifier(cx, call, spec, "is not a conversion. Write %% for a percent sign");
    bool lacks_width = spec->width == ABSENT && (has_flag(spec, '-') || has_flag(spec, '0'));
    bool has_stray_precision = spec->precision != ABSENT && strchr("cCdoxXn%", spec->conversion);
    bool has_stray_zero = has_flag(spec, '0') && (has_flag(spec, '-') || strchr("bBsScC", spec->conversion));
    if (lacks_width || has_stray_precision || has_stray_zero)
        return fail_specifier(cx, call, spec, "has flags or a precision that do not suit it");
    return OK;
}

/* Plain text, and then a field unless the conversion is 0. The specifier's argument is that of the call. */
typedef struct format_part {
    str before;
    specifier spec;
} format_part;

typedef LIST(format_part) format_parts;

static bool takes_argument(const specifier *spec) {
    return spec->conversion != '%' && spec->conversion != 'n';
}

static status compile_format(ctx *cx, arena *scope, const expr *call, str format, const void **out) {
    format_parts *parts;
    TRY(NEW(scope, parts, 1));
    *out = parts;
    int64_t next = 1, last = ABSENT;
    for (size_t at = 0; at < format.size;) {
        size_t start = at;
        at = size_min(find_bytes(cx, format, at, STR("%")), format.size);
        format_part part = {str_slice(format, start, at)};
        if (at++ == format.size) return PUSH(scope, parts, part);
        part.spec = take_specifier(format, &at);
        TRY(check_specifier(cx, call, &part.spec));
        if (takes_argument(&part.spec)) {
            if (!has_flag(&part.spec, '<')) last = part.spec.argument == ABSENT ? next++ : part.spec.argument;
            if (last == ABSENT || last >= (int64_t)call->args.count)
                return fail_specifier(cx, call, &part.spec, "has no argument");
            part.spec.argument = last;
        }
        TRY(PUSH(scope, parts, part));
    }
    return OK;
}

static status write_part(const invocation *in, text *out, const specifier *spec, const datum *args) {
    TRY(check_result_size(in, out->size + (size_t)int64_max(int64_max(spec->width, spec->precision), 0)));
    if (takes_argument(spec)) return write_field(in, out, spec, in->args[spec->argument].type, &args[spec->argument]);
    specifier as_text = *spec;
    as_text.conversion = 's';
    return write_field(in, out, &as_text, type_of(TYPE_STRING),
                       &(datum){.bytes = spec->conversion == '%' ? STR("%") : STR("\n")});
}

static status format_row(const invocation *in, const datum *args, datum *out) {
    *out = args[0];
    if (args[0].is_null) return OK;
    const void *compiled = in->call->detail;
    if (!compiled) TRY(compile_format(in->cx, &in->cx->scratch, in->call, args[0].bytes, &compiled));
    const format_parts *parts = compiled;
    text built = scratch_text(in);
    for (const format_part *part = parts->items; part < parts->items + parts->count; part++) {
        text_append(&built, part->before);
        if (part->spec.conversion) TRY(write_part(in, &built, &part->spec, args));
    }
    return finish_result(in, &built, out);
}

/* Whether the field is its argument as CAST writes it. */
static bool is_bare(const invocation *in, const specifier *spec) {
    if (spec->flags || spec->width != ABSENT || spec->precision != ABSENT || !takes_argument(spec)) return false;
    const vector *values = &in->args[spec->argument];
    if (values->nulls) return false;
    return type_is_integral(values->type) ? spec->conversion == 'd' || spec->conversion == 's'
                                          : values->type.id == TYPE_STRING && spec->conversion == 's';
}

static status field_as_strings(const invocation *in, const specifier *spec, vector *out) {
    vector values;
    TRY(vector_flatten(&in->cx->scratch, &in->args[spec->argument], &values));
    *out = values;
    if (values.type.id == TYPE_STRING) return OK;
    return cast_to_text_batch(&(invocation){in->cx, in->call, .args = &values, .count = in->count}, out,
                              &(bool){false});
}

/* A constant format whose fields are all bare is a concat. */
static status format_string(const invocation *in, vector *out) {
    const format_parts *parts = in->call->detail;
    bool is_concat = parts != NULL;
    for (size_t i = 0; is_concat && i < parts->count; i++)
        is_concat = !parts->items[i].spec.conversion || is_bare(in, &parts->items[i].spec);
    if (!is_concat) return evaluate_rows(in, format_row, out);
    vector *pieces;
    size_t count = 0;
    TRY(ALLOCATE(&in->cx->scratch, pieces, 2 * parts->count));
    for (const format_part *part = parts->items; part < parts->items + parts->count; part++) {
        vector before;
        TRY(vector_constant(&in->cx->scratch, in->call->type, &(datum){.bytes = part->before}, in->count, &before));
        if (part->before.size) TRY(vector_flatten(&in->cx->scratch, &before, &pieces[count++]));
        if (part->spec.conversion) TRY(field_as_strings(in, &part->spec, &pieces[count++]));
    }
    return concatenate_rows(in, pieces, count, out, &(str){0});
}

static status bind_format(binding *b) {
    return bind_prepare(b, 0, compile_format);
}

const function format_string_functions[] = {
    {.name = "format_string",
     .signature = "(format STRING, value ANY?...) -> STRING",
     .flags = FN_ANY_FORM,
     .bind = bind_format,
     .batch = format_string,
     .doc = "Fills in a format in the style of Java's printf.",
     .example = "format_string('%s: %,d at %.2f', 'IBM', 1500, 181.5D)",
     .result = "IBM: 1,500 at 181.50"},
    {.name = "printf",
     .signature = "(format STRING, value ANY?...) -> STRING",
     .flags = FN_ANY_FORM,
     .bind = bind_format,
     .batch = format_string,
     .doc = "The same as format_string.",
     .example = "printf('%04d', 7)",
     .result = "0007"},
    {0},
};
