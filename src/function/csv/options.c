#include "function/csv/options.h"

#include "value/number.h"
#include "value/time_zone.h"

typedef enum option_kind {
    KIND_BOOLEAN,
    KIND_CHARACTER,
    KIND_TEXT,
    KIND_COUNT,
    KIND_SEPARATOR,
    KIND_MODE,
    KIND_ZONE,
    KIND_RATIO,
    KIND_FIXED, /* only the listed values are supported */
} option_kind;

typedef struct option_row {
    const char *name;
    option_kind kind;
    size_t offset;
    unsigned given;
    const char *allowed[4];
} option_row;

#define AT(member) offsetof(csv_options, member)

static const option_row rows[] = {
    {"sep", KIND_SEPARATOR, AT(dialect.separator), GIVEN_SEPARATOR},
    {"delimiter", KIND_SEPARATOR, AT(dialect.separator), GIVEN_SEPARATOR},
    {"quote", KIND_CHARACTER, AT(dialect.quote)},
    {"escape", KIND_CHARACTER, AT(dialect.escape), GIVEN_ESCAPE},
    {"comment", KIND_CHARACTER, AT(dialect.comment)},
    {"multiLine", KIND_BOOLEAN, AT(dialect.multi_line)},
    {"ignoreLeadingWhiteSpace", KIND_BOOLEAN, AT(dialect.trim_leading), GIVEN_TRIM},
    {"ignoreTrailingWhiteSpace", KIND_BOOLEAN, AT(dialect.trim_trailing), GIVEN_TRIM},
    {"mode", KIND_MODE, AT(mode)},
    {"header", KIND_BOOLEAN, AT(header), GIVEN_HEADER},
    {"enforceSchema", KIND_BOOLEAN, AT(enforce_schema)},
    {"inferSchema", KIND_BOOLEAN, AT(infer_schema)},
    {"preferDate", KIND_BOOLEAN, AT(prefer_date)},
    {"quoteAll", KIND_BOOLEAN, AT(quote_all)},
    {"samplingRatio", KIND_RATIO, AT(sample_everything)},
    {"skipRows", KIND_COUNT, AT(skip_rows), GIVEN_SKIP_ROWS},
    {"decimal", KIND_CHARACTER, AT(decimal_mark), .allowed = {".", ","}},
    {"encoding", KIND_TEXT, AT(encoding)},
    {"charset", KIND_TEXT, AT(encoding)},
    {"nullValue", KIND_TEXT, AT(null_value), GIVEN_NULL_VALUE},
    {"emptyValue", KIND_TEXT, AT(empty_value), GIVEN_EMPTY_VALUE},
    {"nanValue", KIND_TEXT, AT(nan_value)},
    {"positiveInf", KIND_TEXT, AT(positive_infinity)},
    {"negativeInf", KIND_TEXT, AT(negative_infinity)},
    {"columnNameOfCorruptRecord", KIND_TEXT, AT(corrupt_column)},
    {"dateFormat", KIND_TEXT, AT(date_format)},
    {"timestampFormat", KIND_TEXT, AT(timestamp_format)},
    {"timestampNTZFormat", KIND_TEXT, AT(timestamp_ntz_format)},
    {"timeFormat", KIND_TEXT, AT(time_format)},
    {"timeZone", KIND_ZONE, AT(zone)},
    {"lineSep", KIND_FIXED, .allowed = {"\n", "\r\n", "\r"}},
    {"locale", KIND_FIXED, .allowed = {"en-US", "en"}},
    {"unescapedQuoteHandling", KIND_FIXED, .allowed = {"STOP_AT_DELIMITER"}},
    {"escapeQuotes", KIND_FIXED, .allowed = {"true"}},
    {"charToEscapeQuoteEscaping", KIND_FIXED, .allowed = {"\\"}},
    {"singleVariantColumn", KIND_FIXED, .allowed = {""}},
};

csv_options csv_default_options(const ctx *cx, bool detect, span at) {
    return (csv_options){
        .detect = detect,
        .dialect = {.separator = STR(","), .quote = '"', .escape = detect ? '"' : '\\', .multi_line = detect},
        .enforce_schema = true,
        .infer_schema = detect,
        .prefer_date = true,
        .nan_value = STR("NaN"),
        .positive_infinity = STR("Inf"),
        .negative_infinity = STR("-Inf"),
        .corrupt_column = STR("_corrupt_record"),
        .zone = cx->settings->zone,
        .at = at,
    };
}

static status fail_value(ctx *cx, span at, option given, const char *expected) {
    return fail(cx, ERR_INVALID_ARGUMENT, at, "The option `%.*s` must be %s, not '%.*s'.", STR_ARGS(given.name),
                expected, STR_ARGS(given.value));
}

static bool is_allowed(const option_row *row, str value) {
    for (const char *const *allowed = row->allowed; *allowed; allowed++)
        if (str_is(value, *allowed)) return true;
    return !row->allowed[0];
}

static status set_separator(ctx *cx, span at, str value, str *out) {
    if (value.size == 0) return fail(cx, ERR_INVALID_DELIMITER_VALUE__EMPTY_STRING, at, "The separator is empty.");
    *out = value;
    if (str_equal(value, STR("\\t"))) *out = STR("\t");
    if (str_equal(value, STR("\\\\"))) *out = STR("\\");
    if (!memchr(value.data, '\n', value.size) && !memchr(value.data, '\r', value.size)) return OK;
    return fail(cx, ERR_INVALID_DELIMITER_VALUE__UNSUPPORTED_SPECIAL_CHARACTER, at, "A separator cannot end a line.");
}

static status set_mode(ctx *cx, span at, option given, csv_mode *out) {
    static const char *const names[] = {"FAILFAST", "PERMISSIVE", "DROPMALFORMED"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!str_is(given.value, names[i])) continue;
        *out = (csv_mode)i;
        return OK;
    }
    return fail_value(cx, at, given, "FAILFAST, PERMISSIVE or DROPMALFORMED");
}

static status set_option(ctx *cx, arena *scope, span at, option_kind kind, option given, void *target) {
    str value = given.value;
    int64_t count;
    double ratio;
    switch (kind) {
    case KIND_BOOLEAN:
        *(bool *)target = str_is(value, "true");
        return *(bool *)target || str_is(value, "false") ? OK : fail_value(cx, at, given, "true or false");
    case KIND_CHARACTER:
        if (value.size > 1)
            return fail(cx, ERR_OPTION_VALUE_EXCEEDS_ONE_CHARACTER, at,
                        "The option `%.*s` must be one ASCII character.", STR_ARGS(given.name));
        *(char *)target = (char)(value.size ? value.data[0] : 0);
        return OK;
    case KIND_COUNT:
        if (!number_parse_integer(value, &count) || count < 0) return fail_value(cx, at, given, "a count");
        *(size_t *)target = (size_t)count;
        return OK;
    case KIND_RATIO:
        if (!number_parse_double(value, &ratio) || ratio <= 0) return fail_value(cx, at, given, "above 0");
        *(bool *)target = true;
        return OK;
    case KIND_TEXT: return str_copy(scope, value, target);
    case KIND_SEPARATOR: return set_separator(cx, at, value, target);
    case KIND_MODE: return set_mode(cx, at, given, target);
    case KIND_ZONE: return time_zone_find(cx, scope, value, at, target);
    default: return OK;
    }
}

status csv_apply_options(ctx *cx, arena *scope, option_list given, csv_options *options) {
    for (size_t i = 0; i < given.count; i++) {
        option written = given.items[i];
        for (const option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
            if (!str_is(written.name, row->name)) continue;
            if (!is_allowed(row, written.value)) {
                str feature;
                TRY(str_format(scope, &feature, "'%.*s' for the CSV option `%s`", STR_ARGS(written.value), row->name));
                return fail_unsupported(cx, options->at, feature.data);
            }
            TRY(set_option(cx, scope, options->at, row->kind, written, (char *)options + row->offset));
            options->given |= row->given;
        }
    }
    if (options->detect && !(options->given & GIVEN_ESCAPE)) options->dialect.escape = options->dialect.quote;
    return OK;
}

str csv_format_for(const csv_options *options, type_id id) {
    switch (id) {
    case TYPE_DATE: return options->date_format;
    case TYPE_TIME: return options->time_format;
    case TYPE_TIMESTAMP: return options->timestamp_format;
    case TYPE_TIMESTAMP_NTZ: return options->timestamp_ntz_format;
    default: return (str){0};
    }
}
