/* protocol.c: which table features and properties we honour. Anything else is refused by name. */
#include "catalog/delta/log.h"
#include "value/interval_parse.h"
#include "value/number.h"

enum { MILLISECONDS_PER_DAY = 86400000, DEFAULT_RETENTION_DAYS = 7, DAYS_PER_MONTH = 31 };

typedef struct feature {
    const char *name;
    bool binds_readers;
    int64_t implied_version; /* the first writer version that has it without naming it, or 0 */
} feature;

/* A table that supports one of these may be written, unless it uses it in a way that is checked for below. */
static const feature features[] = {
    {"appendOnly", false, 2},      {"invariants", false, 2},       {"checkConstraints", false, 3},
    {"changeDataFeed", false, 4},  {"generatedColumns", false, 4}, {"columnMapping", true, 5},
    {"identityColumns", false, 6}, {"timestampNtz", true},         {"variantType", true},
    {"variantType-preview", true}, {"variantShredding", true},     {"variantShredding-preview", true},
    {"deletionVectors", true},     {"v2Checkpoint", true},         {"vacuumProtocolCheck", true},
};

static const feature *find_feature(str name) {
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (str_equal(name, str_of(features[i].name))) return &features[i];
    return NULL;
}

static bool has_feature(str_list listed, const char *name) {
    for (size_t i = 0; i < listed.count; i++)
        if (str_equal(listed.items[i], str_of(name))) return true;
    return false;
}

static bool has_prefix(str name, const char *prefix) {
    return str_is(str_slice(name, 0, size_min(name.size, strlen(prefix))), prefix);
}

static str last_value(option_list options, const char *name) {
    for (size_t i = options.count; i-- > 0;)
        if (str_is(options.items[i].name, name)) return options.items[i].value;
    return (str){0};
}

str delta_property(const delta_metadata *metadata, const char *name) {
    return last_value(metadata->properties, name);
}

str delta_tag(const delta_file *data, const char *name) {
    return last_value(data->tags, name);
}

bool property_is_true(const delta_metadata *metadata, const char *name) {
    return str_is(delta_property(metadata, name), "true");
}

status protocol_check_read(ctx *cx, const delta_table *source) {
    const delta_protocol *protocol = &source->state->contents.protocol;
    if (protocol->reader_version > READER_WITH_FEATURES)
        return fail(cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ, NOWHERE, "%s needs reader version %lld; ours is %d.",
                    source->folder.data, (long long)protocol->reader_version, READER_WITH_FEATURES);
    for (size_t i = 0; i < protocol->reader_features.count; i++)
        if (!find_feature(protocol->reader_features.items[i]))
            return fail(cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ, NOWHERE,
                        "%s has the table feature %.*s, which Hitherto cannot read.", source->folder.data,
                        STR_ARGS(protocol->reader_features.items[i]));
    return OK;
}

static status refuse_write(ctx *cx, const delta_table *target, str what) {
    return fail(cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_WRITE, NOWHERE, "%s has %.*s, which Hitherto cannot write.",
                target->folder.data, STR_ARGS(what));
}

status delta_check_writable(ctx *cx, const delta_table *target) {
    if (target->version == DELTA_NO_VERSION) return OK;
    const delta_protocol *protocol = &target->state->contents.protocol;
    if (protocol->writer_version > WRITER_WITH_FEATURES) return refuse_write(cx, target, STR("a later writer version"));
    for (size_t i = 0; i < protocol->writer_features.count; i++)
        if (!find_feature(protocol->writer_features.items[i]))
            return refuse_write(cx, target, protocol->writer_features.items[i]);
    const delta_metadata *metadata = target->metadata;
    for (size_t i = 0; i < metadata->properties.count; i++)
        if (has_prefix(metadata->properties.items[i].name, "delta.constraints."))
            return refuse_write(cx, target, STR("checkConstraints"));
    return metadata->write_hazard ? refuse_write(cx, target, str_of(metadata->write_hazard)) : OK;
}

bool protocol_may_shred(const delta_protocol *protocol) {
    return has_feature(protocol->reader_features, "variantShredding") ||
           has_feature(protocol->reader_features, "variantShredding-preview");
}

static status add_feature(arena *scope, delta_protocol *protocol, const feature *added) {
    if (added->binds_readers && !has_feature(protocol->reader_features, added->name))
        TRY(PUSH(scope, &protocol->reader_features, str_of(added->name)));
    return has_feature(protocol->writer_features, added->name)
               ? OK
               : PUSH(scope, &protocol->writer_features, str_of(added->name));
}

static status require_feature(arena *scope, delta_protocol *protocol, const char *name, bool *changed) {
    const feature *needed = find_feature(str_of(name));
    bool names_features = protocol->writer_version == WRITER_WITH_FEATURES;
    if (has_feature(protocol->writer_features, name)) return OK;
    if (!names_features && needed->implied_version && needed->implied_version <= protocol->writer_version) return OK;
    *changed = true;
    for (size_t i = 0; i < COUNT_OF(features) && !names_features; i++)
        if (features[i].implied_version && features[i].implied_version <= protocol->writer_version)
            TRY(add_feature(scope, protocol, &features[i]));
    TRY(add_feature(scope, protocol, needed));
    protocol->writer_version = WRITER_WITH_FEATURES;
    if (protocol->reader_features.count) protocol->reader_version = READER_WITH_FEATURES;
    return OK;
}

status protocol_upgrade(arena *scope, const delta_metadata *metadata, delta_protocol *protocol, bool *changed) {
    *changed = protocol->reader_version == 0;
    if (*changed) *protocol = (delta_protocol){.reader_version = 1, .writer_version = 2};
    TRY(names_copy(scope, protocol->reader_features, &protocol->reader_features));
    TRY(names_copy(scope, protocol->writer_features, &protocol->writer_features));
    type row = type_struct(metadata->stored);
    bool shreds = property_is_true(metadata, "delta.enableVariantShredding");
    if (property_is_true(metadata, "delta.appendOnly")) TRY(require_feature(scope, protocol, "appendOnly", changed));
    if (type_contains(row, TYPE_TIMESTAMP_NTZ)) TRY(require_feature(scope, protocol, "timestampNtz", changed));
    if ((shreds || type_contains(row, TYPE_VARIANT)) && !has_feature(protocol->writer_features, "variantType-preview"))
        TRY(require_feature(scope, protocol, "variantType", changed));
    return shreds && !protocol_may_shred(protocol) ? require_feature(scope, protocol, "variantShredding", changed) : OK;
}

static status parse_duration(ctx *cx, str written, int64_t *milliseconds) {
    worded_interval interval;
    TRY(interval_from_words(cx, written, NOWHERE, &interval));
    int64_t days = (int64_t)interval.value.months * DAYS_PER_MONTH + interval.value.days;
    *milliseconds = days * MILLISECONDS_PER_DAY + interval.value.microseconds / MICROSECONDS_PER_MILLISECOND;
    return *milliseconds >= 0 ? OK : fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A retention cannot be negative.");
}

status delta_retention(ctx *cx, const delta_metadata *metadata, int64_t *milliseconds) {
    str written = delta_property(metadata, "delta.deletedFileRetentionDuration");
    *milliseconds = (int64_t)DEFAULT_RETENTION_DAYS * MILLISECONDS_PER_DAY;
    return written.data ? parse_duration(cx, written, milliseconds) : OK;
}

str property_spelling(str name) {
    static const char *const known[] = {"delta.appendOnly", "delta.checkpointInterval",
                                        "delta.deletedFileRetentionDuration", "delta.enableVariantShredding",
                                        "delta.logRetentionDuration"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (str_is(name, known[i])) return str_of(known[i]);
    return name;
}

/* One that only turns something off asks nothing of us. */
static status check_property(ctx *cx, option property) {
    str name = property.name, value = property.value;
    int64_t number;
    bool is_valid;
    if (!value.data || !has_prefix(name, "delta.")) return OK;
    if (str_is(name, "delta.deletedFileRetentionDuration") || str_is(name, "delta.logRetentionDuration"))
        return parse_duration(cx, value, &number);
    if (str_is(name, "delta.appendOnly") || str_is(name, "delta.enableVariantShredding"))
        is_valid = str_is(value, "true") || str_is(value, "false");
    else if (str_is(name, "delta.checkpointInterval"))
        is_valid = number_parse_integer(value, &number) && number > 0 && number <= INT32_MAX;
    else if (!has_prefix(name, "delta.constraints.") && (str_is(value, "false") || str_is(value, "none")))
        is_valid = true;
    else
        return fail(cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_WRITE, NOWHERE, "Hitherto lacks the table property %.*s.",
                    STR_ARGS(name));
    if (is_valid) return OK;
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The property %.*s cannot be '%.*s'.", STR_ARGS(name),
                STR_ARGS(value));
}

status properties_check(ctx *cx, option_list properties) {
    for (size_t i = 0; i < properties.count; i++)
        TRY(check_property(cx, properties.items[i]));
    return OK;
}
