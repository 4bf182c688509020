#include "format/parquet/spark_notes.h"

#include "sql/parse.h"
#include "value/json/write.h"

#define SCHEMA_PROPERTY "org.apache.spark.sql.parquet.row.metadata"

/* A type that is not nested, under the name of the innermost field that holds it. */
typedef struct noted_type {
    str name, spelling;
} noted_type;

typedef struct notes {
    LIST(noted_type) types; /* depth first */
    size_t next;
} notes;

static bool find_property(const file_metadata *footer, const char *key, str *value) {
    for (size_t i = 0; i < footer->properties.count; i++) {
        if (!str_equal(footer->properties.items[i].key, str_of(key))) continue;
        *value = footer->properties.items[i].value;
        return true;
    }
    return false;
}

/* Spark orders its versions as text here. */
static bool uses_old_calendar(const file_metadata *footer, const char *first_new_version, const char *flag) {
    str version, unused;
    if (!find_property(footer, "org.apache.spark.version", &version)) return false;
    return str_compare(version, str_of(first_new_version)) < 0 || find_property(footer, flag, &unused);
}

static void find_calendars(parquet_file *parquet) {
    bool datetimes = uses_old_calendar(&parquet->metadata, "3.0.0", "org.apache.spark.legacyDateTime");
    bool int96 = uses_old_calendar(&parquet->metadata, "3.1.0", "org.apache.spark.legacyINT96");
    for (size_t i = 0; i < parquet->schema.leaves.count; i++) {
        parquet_leaf *leaf = parquet->schema.leaves.items[i];
        if (leaf->type.id == TYPE_DATE || (leaf->type.id == TYPE_TIMESTAMP && !type_is_nanosecond(leaf->type)))
            leaf->has_old_calendar = leaf->physical == PHYSICAL_INT96 ? int96 : datetimes;
    }
}

/* Takes the JSON up to the end of its next string, which keeps its escapes. `*depth` counts the open objects. */
static bool take_string(str *json, size_t *depth, str *out) {
    size_t start = 0;
    for (; start < json->size && json->data[start] != '"'; start++)
        *depth += (size_t)((json->data[start] == '{') - (json->data[start] == '}'));
    size_t end = ++start;
    while (end < json->size && json->data[end] != '"')
        end += json->data[end] == '\\' ? 2 : 1;
    if (end >= json->size) return false;
    *out = str_slice(*json, start, end);
    *json = str_slice(*json, end + 1, json->size);
    return true;
}

static bool is_one_of(str word, const char *const *words) {
    while (*words && !str_equal(word, str_of(*words)))
        words++;
    return *words != NULL;
}

/* Spark writes this JSON without spaces, and a field's name before its type, so its strings in order are enough. */
static status list_types(arena *scope, str json, notes *out) {
    static const char *const type_keys[] = {"type", "elementType", "keyType", "valueType", "sqlType", NULL};
    static const char *const nested_types[] = {"struct", "array", "map", "udt", NULL};
    str key = {0}, name = {0}, word;
    for (size_t depth = 0, ignored_depth = SIZE_MAX; take_string(&json, &depth, &word);) {
        if (depth >= ignored_depth) continue;
        ignored_depth = SIZE_MAX;
        if (json.size && json.data[0] == ':') {
            key = word;
            if (str_equal(key, STR("metadata"))) ignored_depth = depth + 1;
        } else if (str_equal(key, STR("name"))) {
            name = word;
        } else if (is_one_of(key, type_keys) && !is_one_of(word, nested_types)) {
            TRY(PUSH(scope, &out->types, (noted_type){name, word}));
        }
    }
    return OK;
}

static bool refines(type noted, type stored) {
    if (noted.id == TYPE_YEAR_MONTH) return stored.id == TYPE_INT;
    if (noted.id == TYPE_DAY_TIME) return stored.id == TYPE_BIGINT;
    bool has_digits = noted.id == TYPE_TIME || type_is_nanosecond(noted);
    return has_digits && noted.id == stored.id && noted.precision < stored.precision;
}

static status refine_leaf(ctx *cx, noted_type noted, type *stored) {
    str spelling;
    type parsed;
    TRY(str_copy(&cx->scratch, noted.spelling, &spelling));
    if (!strstr(spelling.data, "time") && !strstr(spelling.data, "interval")) return OK;
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    status outcome = sql_parse_type(cx, &cx->scratch, spelling, &parsed);
    cx->quiet = was_quiet;
    if (outcome == OK && refines(parsed, *stored)) *stored = parsed;
    return status_is_about_data(outcome) ? OK : outcome;
}

/* Spark 4.0 marks a variant's group in its notes alone. */
static bool is_unmarked_variant(const notes *all, type stored) {
    if (stored.id != TYPE_STRUCT || stored.field_count < 2 || all->next == all->types.count) return false;
    return type_child(stored, 0).id == TYPE_BINARY && str_equal(all->types.items[all->next].spelling, STR("variant"));
}

/* Another program may have changed the columns and kept the notes, so a type counts only under the right name. */
static status refine(ctx *cx, notes *all, str name, parquet_node *node) {
    if (name.size > 0 && is_unmarked_variant(all, node->type)) node->type = type_of(TYPE_VARIANT);
    for (size_t i = 0; i < node->type.field_count; i++) {
        field *child = (field *)&node->type.fields[i];
        TRY(refine(cx, all, node->type.id == TYPE_STRUCT ? child->name : name, &node->children[i]));
        child->type = node->children[i].type;
    }
    if (type_is_nested(node->type) || all->next == all->types.count) return OK;
    noted_type noted = all->types.items[all->next++];
    text escaped = {.scope = &cx->scratch};
    json_write_string(&escaped, name);
    TRY(text_finish(&escaped, &name));
    return str_equal(str_slice(name, 1, name.size - 1), noted.name) ? refine_leaf(cx, noted, &node->type) : OK;
}

status spark_notes_apply(ctx *cx, parquet_file *parquet) {
    find_calendars(parquet);
    str json;
    notes all = {0};
    if (!find_property(&parquet->metadata, SCHEMA_PROPERTY, &json)) return OK;
    TRY(list_types(&cx->scratch, json, &all));
    return refine(cx, &all, (str){0}, &parquet->schema.root);
}

static bool needs_note(type t) {
    for (size_t i = 0; i < t.field_count; i++)
        if (needs_note(type_child(t, i))) return true;
    bool has_digits = t.id == TYPE_TIME || type_is_timestamp(t);
    bool is_whole_unit = t.precision == MICROSECOND_DIGITS || t.precision == NANOSECOND_DIGITS;
    return t.id == TYPE_YEAR_MONTH || t.id == TYPE_DAY_TIME || (has_digits && !is_whole_unit);
}

void spark_type_write(text *out, type t) {
    static const char *const integer_names[] = {"byte", "short", "integer", "long"};
    if (t.id == TYPE_ARRAY) {
        text_append_word(out, "{\"type\":\"array\",\"elementType\":");
        spark_type_write(out, type_child(t, 0));
        text_append_word(out, ",\"containsNull\":true}");
    } else if (t.id == TYPE_MAP) {
        text_append_word(out, "{\"type\":\"map\",\"keyType\":");
        spark_type_write(out, type_child(t, 0));
        text_append_word(out, ",\"valueType\":");
        spark_type_write(out, type_child(t, 1));
        text_append_word(out, ",\"valueContainsNull\":true}");
    } else if (t.id == TYPE_STRUCT) {
        text_append_word(out, "{\"type\":\"struct\",\"fields\":[");
        for (size_t i = 0; i < t.field_count; i++) {
            text_append_word(out, i ? ",{\"name\":" : "{\"name\":");
            json_write_string(out, t.fields[i].name);
            text_append_word(out, ",\"type\":");
            spark_type_write(out, type_child(t, i));
            text_append_word(out, ",\"nullable\":true,\"metadata\":{}}");
        }
        text_append_word(out, "]}");
    } else if (type_is_integral(t)) {
        text_format(out, "\"%s\"", integer_names[t.id - TYPE_TINYINT]);
    } else {
        text_append_char(out, '"');
        type_write(out, t);
        text_append_char(out, '"');
    }
}

status spark_notes_add(arena *scope, field_list columns, file_metadata *footer) {
    if (!needs_note(type_struct(columns))) return OK;
    key_value property = {thrift_bit(VALUE_ID), STR(SCHEMA_PROPERTY)};
    text json = {.scope = scope};
    spark_type_write(&json, type_struct(columns));
    TRY(text_finish(&json, &property.value));
    footer->present |= thrift_bit(PROPERTIES_ID);
    return PUSH(scope, &footer->properties, property);
}
