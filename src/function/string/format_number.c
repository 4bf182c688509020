/* format_number.c: numbers laid out by the patterns of java.text.DecimalFormat. */
#include "function/string/digits.h"
#include "function/string/support.h"
#include "value/calendar.h"

#include <math.h>
#include <stdio.h>

enum { MOST_DOUBLE_FRACTION_DIGITS = 340, EXACT_DIGITS = 60 };

typedef struct layout {
    str prefix[2], suffix[2]; /* still quoted; the second of each is for negative numbers */
    bool has_negative_form, shows_point;
    int64_t whole_places, fewest_whole, fewest_fraction, most_fraction, group, exponent_digits;
} layout;

static str take_affix(str pattern, size_t *at, const char *stops) {
    size_t start = *at;
    for (bool quoted = false; *at < pattern.size; ++*at) {
        char c = pattern.data[*at];
        if (!quoted && c && strchr(stops, c)) break;
        quoted ^= c == '\'';
    }
    return str_slice(pattern, start, *at);
}

static int64_t take_run(str pattern, size_t *at, char symbol) {
    int64_t count = 0;
    for (; *at < pattern.size && pattern.data[*at] == symbol; ++*at)
        count++;
    return count;
}

static bool take_digit_places(str pattern, size_t *at, layout *form) {
    bool is_grouped = false;
    for (;; is_grouped = true) {
        int64_t optional = form->fewest_whole ? 0 : take_run(pattern, at, '#'), zeros = take_run(pattern, at, '0');
        form->whole_places += optional + zeros;
        form->fewest_whole += zeros;
        form->group = is_grouped ? optional + zeros : 0;
        if (!take_run(pattern, at, ',')) break;
    }
    int64_t points = take_run(pattern, at, '.');
    if (points) {
        form->fewest_fraction = take_run(pattern, at, '0');
        form->most_fraction = form->fewest_fraction + take_run(pattern, at, '#');
        form->shows_point = form->most_fraction == 0 || form->whole_places == 0;
        bool has_no_zero = form->fewest_whole + form->fewest_fraction == 0;
        if (has_no_zero && form->whole_places > 0) form->fewest_whole = 1;
        if (has_no_zero && form->whole_places == 0) form->fewest_fraction = form->most_fraction > 0;
    }
    bool has_exponent = take_run(pattern, at, 'E');
    if (has_exponent) form->exponent_digits = take_run(pattern, at, '0');
    bool has_more = *at < pattern.size && strchr("#0,.", pattern.data[*at]);
    return !has_more && points <= 1 && is_grouped == (form->group > 0) && has_exponent == (form->exponent_digits > 0);
}

static status read_layout(const invocation *in, str pattern, layout *form) {
    size_t at = 0;
    if (pattern.size == 0) pattern = STR("#,##0");
    *form = (layout){.prefix[0] = take_affix(pattern, &at, "#0,.;")};
    bool is_valid = take_digit_places(pattern, &at, form);
    form->suffix[0] = take_affix(pattern, &at, ";");
    form->has_negative_form = take_run(pattern, &at, ';') && at < pattern.size;
    if (form->has_negative_form) {
        form->prefix[1] = take_affix(pattern, &at, "#0,.");
        is_valid &= take_digit_places(pattern, &at, &(layout){0});
        form->suffix[1] = take_affix(pattern, &at, ";");
    }
    if (is_valid) return OK;
    return fail(in->cx, ERR_INVALID_FORMAT__UNEXPECTED_TOKEN, in->call->at,
                "'%.*s' is not a number pattern such as '#,##0.00'.", STR_ARGS(pattern));
}

static void write_affix(text *out, str affix) {
    for (size_t at = 0; at < affix.size; at++) {
        bool is_doubled = affix.data[at] == '\'' && at + 1 < affix.size && affix.data[at + 1] == '\'';
        if (affix.data[at] != '\'' || is_doubled) text_append_char(out, affix.data[at]);
        at += is_doubled;
    }
}

static bool is_percentage(const layout *form) {
    size_t in_prefix = 0, in_suffix = 0;
    take_affix(form->prefix[0], &in_prefix, "%");
    take_affix(form->suffix[0], &in_suffix, "%");
    return in_prefix < form->prefix[0].size || in_suffix < form->suffix[0].size;
}

/* A DOUBLE that prints with a last 5 is seldom exactly halfway. Java rounds it by its exact value. */
static void break_false_tie(number_digits *number, double value) {
    char exact[EXACT_DIGITS + 16];
    if (number->count == 0 || number->digits[number->count - 1] != '5') return;
    (void)snprintf(exact, sizeof exact, "%.*e", EXACT_DIGITS, fabs(value));
    const char *last = number->count == 1 ? exact : exact + number->count;
    const char *rest = exact + number->count + 1;
    if (*last < '5')
        number->digits[number->count - 1] = '4';
    else if (rest[strspn(rest, "0")] != 'e')
        number->digits[number->count - 1] = '6';
}

static void write_magnitude(text *out, const layout *form, type t, const datum *value) {
    datum scaled = *value;
    bool is_percent = is_percentage(form);
    if (is_percent && type_is_floating(t) && isfinite(value->real * 100)) scaled.real *= 100;
    number_digits number = digits_of_number(t, &scaled);
    if (is_percent && !type_is_floating(t) && number.count > 0) number.point += 2;
    int64_t kept = number.point + form->most_fraction, exponent = 0;
    if (form->exponent_digits) kept = form->whole_places + form->most_fraction;
    if (type_is_floating(t) && kept == number.count - 1) break_false_tie(&number, scaled.real);
    digits_round(&number, kept, ROUND_HALF_EVEN);
    if (form->exponent_digits && number.count > 0) {
        bool is_engineering = form->whole_places > int64_max(form->fewest_whole, 1);
        exponent = number.point - (form->whole_places > 0 ? int64_max(form->fewest_whole, 1) : 0);
        if (is_engineering) exponent = floor_divide(number.point - 1, form->whole_places) * form->whole_places;
        number.point -= exponent;
    }
    int64_t fraction = int64_max(form->fewest_fraction, digits_fraction_count(&number));
    digits_write_whole(out, &number, int64_max(form->fewest_whole, fraction == 0), form->group);
    if (fraction > 0 || form->shows_point) text_append_char(out, '.');
    digits_write_fraction(out, &number, fraction);
    if (form->exponent_digits)
        text_format(out, "E%s%0*d", exponent < 0 ? "-" : "", (int)form->exponent_digits,
                    (int)int64_max(exponent, -exponent));
}

static status bind_format_number(binding *b) {
    type_id value = bind_arg(b, 0)->type.id, format = bind_arg(b, 1)->type.id;
    if (!type_is_numeric(bind_arg(b, 0)->type) && value != TYPE_VOID) return bind_fail_arg_type(b, 0, "a number");
    if (format != TYPE_INT && format != TYPE_STRING && format != TYPE_VOID)
        return bind_fail_arg_type(b, 1, "INT or STRING");
    return OK;
}

static bool is_negative(type t, const datum *value) {
    if (type_is_floating(t)) return signbit(value->real);
    return t.id == TYPE_DECIMAL ? value->decimal < 0 : value->integer < 0;
}

static status format_number(const invocation *in, const datum *args, datum *out) {
    type t = in->args[0].type;
    layout form = {.fewest_whole = 1, .group = 3};
    if (in->args[1].type.id == TYPE_STRING) {
        TRY(read_layout(in, args[1].bytes, &form));
    } else {
        out->is_null = args[1].integer < 0;
        if (out->is_null) return OK;
        form.fewest_fraction =
            t.id == TYPE_DECIMAL ? args[1].integer : int64_min(args[1].integer, MOST_DOUBLE_FRACTION_DIGITS);
        form.most_fraction = form.fewest_fraction;
        TRY(check_result_size(in, (size_t)form.most_fraction));
    }
    out->bytes = STR("NaN");
    if (type_is_floating(t) && isnan(args[0].real)) return OK;
    bool is_infinite = type_is_floating(t) && isinf(args[0].real);
    bool negative = is_negative(t, &args[0]);
    text built = scratch_text(in);
    if (negative && !form.has_negative_form) text_append_char(&built, '-');
    write_affix(&built, form.prefix[negative && form.has_negative_form]);
    if (is_infinite)
        text_append_word(&built, "\u221E");
    else
        write_magnitude(&built, &form, t, &args[0]);
    write_affix(&built, form.suffix[negative && form.has_negative_form]);
    return finish_result(in, &built, out);
}

const function format_number_functions[] = {
    {.name = "format_number",
     .signature = "(value ANY, format ANY) -> STRING",
     .flags = FN_STRICT,
     .bind = bind_format_number,
     .row = format_number,
     .doc =
         "The number with commas and that many decimal places, or by a pattern such as '#,##0.00'. Halves round to even.",
     .example = "format_number(1234.567, 2)",
     .result = "1,234.57"},
    {0},
};
