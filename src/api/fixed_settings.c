#include "api/fixed_settings.h"

static const struct fixed_setting {
    const char *name, *value;
} fixed_settings[] = {
    {"spark.sql.ansi.doubleQuotedIdentifiers", "false"},
    {"spark.sql.ansi.enforceReservedKeywords", "false"},
    {"spark.sql.ansi.relationPrecedence", "false"},
    {"spark.sql.binaryOutputStyle", "HEX_DISCRETE"},
    {"spark.sql.chunkBase64String.enabled", "true"},
    {"spark.sql.decimalOperations.allowPrecisionLoss", "true"},
    {"spark.sql.files.ignoreCorruptFiles", "false"},
    {"spark.sql.files.ignoreMissingFiles", "false"},
    {"spark.sql.function.concatBinaryAsString", "false"},
    {"spark.sql.function.eltOutputAsString", "false"},
    {"spark.sql.groupByAliases", "true"},
    {"spark.sql.groupByOrdinal", "true"},
    {"spark.sql.jsonGenerator.ignoreNullFields", "true"},
    {"spark.sql.legacy.sizeOfNull", "true"},
    {"spark.sql.mapKeyDedupPolicy", "EXCEPTION"},
    {"spark.sql.orderByOrdinal", "true"},
    {"spark.sql.parquet.binaryAsString", "false"},
    {"spark.sql.parquet.mergeSchema", "false"},
    {"spark.sql.parser.escapedStringLiterals", "false"},
    {"spark.sql.parser.quotedRegexColumnNames", "false"},
    {"spark.sql.sources.partitionColumnTypeInference.enabled", "true"},
    {"spark.sql.sources.partitionOverwriteMode", "STATIC"},
    {"spark.sql.storeAssignmentPolicy", "ANSI"},
};

static bool is_supported(str name, str value) {
    for (size_t i = 0; i < COUNT_OF(fixed_settings); i++)
        if (str_is(name, fixed_settings[i].name)) return str_is(value, fixed_settings[i].value);
    str prefix = STR("spark.sql.legacy.");
    bool is_legacy = name.size > prefix.size && str_same_name(str_slice(name, 0, prefix.size), prefix);
    return !is_legacy || !(str_is(value, "true") || str_is(value, "legacy"));
}

status check_fixed_setting(ctx *cx, str name, str value, span at) {
    if (is_supported(name, str_trim(value))) return OK;
    str feature;
    TRY(str_format(&cx->scratch, &feature, "setting %.*s to %.*s", STR_ARGS(name), STR_ARGS(value)));
    return fail_unsupported(cx, at, feature.data);
}
