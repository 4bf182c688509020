#include "function/json/options.h"

#include "function/datetime_fields.h"
#include "value/json/scan.h"

str json_option_value(const option_source *given, const char *name, const char *otherwise) {
    for (size_t i = 0; i < given->list.count; i++)
        if (str_is(given->list.items[i].name, name)) return given->list.items[i].value;
    return str_of(otherwise);
}

static status read_flag(const option_source *given, const char *name, bool otherwise, bool *out) {
    str value = json_option_value(given, name, otherwise ? "true" : "false");
    *out = str_is(value, "true");
    if (*out || str_is(value, "false")) return OK;
    return fail(given->cx, ERR_INVALID_PARAMETER_VALUE__BOOLEAN, given->at, "The option %s must be true or false.",
                name);
}

static status read_leniency(const option_source *given, unsigned *out) {
    static const struct {
        const char *name;
        unsigned bit; /* 0 for what cannot be turned on */
        bool initial;
    } allowances[] = {
        {"allowSingleQuotes", JSON_SINGLE_QUOTES, true},
        {"allowNonNumericNumbers", JSON_NAMED_NUMBERS, true},
        {"allowNumericLeadingZeros", JSON_LEADING_ZEROS, false},
        {"allowUnquotedControlChars", JSON_CONTROL_CHARACTERS, false},
        {"allowBackslashEscapingAnyCharacter", JSON_ANY_ESCAPE, false},
        {"allowComments", 0, false},
        {"allowUnquotedFieldNames", 0, false},
        {"inferTimestamp", 0, false},
        {"dropFieldIfAllNull", 0, false},
        {"sortKeys", 0, false},
        {"writeNonAsciiCharacterAsCodePoint", 0, false},
    };
    *out = JSON_LONE_SURROGATES;
    for (size_t i = 0; i < COUNT_OF(allowances); i++) {
        bool is_on;
        TRY(read_flag(given, allowances[i].name, allowances[i].initial, &is_on));
        if (is_on && !allowances[i].bit) return fail_unsupported(given->cx, given->at, allowances[i].name);
        if (is_on) *out |= allowances[i].bit;
    }
    return OK;
}

static status read_patterns(const option_source *given, pattern_use use, json_options *out) {
    static const struct {
        type_id id;
        const char *name, *for_writing;
    } formats[] = {
        {TYPE_DATE, "dateFormat", ""},
        {TYPE_TIME, "timeFormat", ""},
        {TYPE_TIMESTAMP, "timestampFormat", TIMESTAMP_FIELD_PATTERN},
        {TYPE_TIMESTAMP_NTZ, "timestampNTZFormat", TIMESTAMP_NTZ_FIELD_PATTERN},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        str written =
            json_option_value(given, formats[i].name, use == PATTERN_FOR_FORMATTING ? formats[i].for_writing : "");
        if (written.size)
            TRY(temporal_pattern_compile(given->cx, given->scope, written, use, given->at,
                                         &out->patterns[formats[i].id]));
    }
    str zone = json_option_value(given, "timeZone", "");
    return zone.size ? time_zone_find(given->cx, given->scope, zone, given->at, &out->zone) : OK;
}

status json_options_read(const option_source *given, pattern_use use, const time_zone *zone, json_options *out) {
    out->zone = zone;
    out->corrupt_column = json_option_value(given, "columnNameOfCorruptRecord", "_corrupt_record");
    TRY(read_flag(given, "primitivesAsString", false, &out->primitives_as_strings));
    TRY(read_flag(given, "prefersDecimal", false, &out->prefers_decimals));
    TRY(read_flag(given, "ignoreNullFields", true, &out->ignores_null_fields));
    TRY(read_flag(given, "pretty", false, &out->pretty));
    TRY(read_leniency(given, &out->leniency));
    return read_patterns(given, use, out);
}
