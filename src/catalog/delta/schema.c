/* schema.c: a table's columns, to and from the JSON in its log.
 * Types that Delta lacks are stored as the integers that they are made of, and a note on the column gives their SQL
 * type back to us. Other readers see the integers. */
#include "catalog/delta/log.h"
#include "format/name_index.h"
#include "format/parquet/spark_notes.h"
#include "sql/parse.h"
#include "value/json/write.h"
#include "value/number.h"
#include "value/utf8.h"

#define TYPE_NOTE "hitherto.type.v1"
#define VARCHAR_NOTE "__CHAR_VARCHAR_TYPE_STRING"

bool is_partition_column(const delta_metadata *metadata, size_t column) {
    for (size_t i = 0; i < metadata->partitions.count; i++)
        if (metadata->partitions.items[i] == column) return true;
    return false;
}

status vector_retype(arena *scope, const vector *in, type to, vector *out) {
    const vector *children = in->children;
    *out = *in;
    out->type = to;
    if (!type_is_nested(to) || !children) return OK;
    TRY(NEW(scope, out->children, to.field_count));
    for (size_t i = 0; i < to.field_count; i++)
        TRY(vector_retype(scope, &children[i], type_child(to, i), &out->children[i]));
    return OK;
}

static bool is_kept_as_integer(type t) {
    return type_is_nanosecond(t) || t.id == TYPE_TIME || t.id == TYPE_DAY_TIME || t.id == TYPE_YEAR_MONTH;
}

static status find_stored_type(arena *scope, type t, type *out) {
    *out = t;
    if (is_kept_as_integer(t)) *out = type_of(t.id == TYPE_YEAR_MONTH ? TYPE_INT : TYPE_BIGINT);
    if (!type_is_nested(t)) return OK;
    field *fields;
    TRY(NEW(scope, fields, t.field_count));
    out->fields = fields;
    for (size_t i = 0; i < t.field_count; i++) {
        fields[i].name = t.fields[i].name;
        TRY(find_stored_type(scope, type_child(t, i), &fields[i].type));
    }
    return OK;
}

typedef struct schema_reader {
    ctx *cx;
    arena *scope;
    delta_metadata *metadata;
    bool maps_columns;
    size_t depth;
    LIST(column_rules) rules;
} schema_reader;

/* A type as users see it, and as data files have it. */
typedef struct type_pair {
    type shown, stored;
} type_pair;

static status fail_schema(const schema_reader *r) {
    return fail_damaged(r->cx, STR("its metadata"), "the schema is malformed");
}

static str string_member(const schema_reader *r, str object, const char *name) {
    json_cursor in = json_cursor_of(r->scope, json_member(r->scope, object, name), 0);
    return json_peek(&in) == JSON_STRING ? json_take_scalar(&in).text : (str){0};
}

static bool is_false(const schema_reader *r, str object, const char *name) {
    return str_is(json_member(r->scope, object, name), "false");
}

status read_exact_type(ctx *cx, arena *scope, str spelling, type *out) {
    const settings *current = cx->settings;
    settings fixed = *current;
    fixed.timestamp_means_ntz = false;
    fixed.nanosecond_types = fixed.time_type = true;
    TRY(str_copy(scope, spelling, &spelling));
    cx->settings = &fixed;
    status outcome = sql_parse_type(cx, scope, spelling, out);
    cx->settings = current;
    return outcome;
}

static status read_spelling(const schema_reader *r, str spelling, type *out) {
    status outcome = read_exact_type(r->cx, r->scope, spelling, out);
    if (!status_is_about_data(outcome)) return outcome;
    return fail(r->cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ, NOWHERE, "Hitherto lacks the table's type %.*s.",
                STR_ARGS(spelling));
}

static status read_type(schema_reader *r, str json, type_pair *out);

static status read_notes(schema_reader *r, str json, str notes, type_pair *both) {
    static const char *const hazards[][2] = {{"delta.invariants", "invariants"},
                                             {"delta.generationExpression", "generatedColumns"},
                                             {"delta.identity.start", "identityColumns"}};
    for (size_t i = 0; i < COUNT_OF(hazards); i++)
        if (json_member(r->scope, notes, hazards[i][0]).data) r->metadata->write_hazard = hazards[i][1];
    column_rules rules = {.not_null = is_false(r, json, "nullable"), .comment = string_member(r, notes, "comment")};
    if (r->depth > 1) {
        if (rules.not_null) r->metadata->write_hazard = "NOT NULL inside a column";
        return OK;
    }
    str limit = string_member(r, notes, VARCHAR_NOTE), noted = string_member(r, notes, TYPE_NOTE);
    size_t start = strlen("varchar(");
    int64_t most;
    if (limit.size > start && str_is(str_slice(limit, 0, start), "varchar(") &&
        number_parse_integer(str_slice(limit, start, limit.size - 1), &most))
        rules.most_characters = (size_t)most;
    else if (limit.size)
        r->metadata->write_hazard = "a CHAR or nested VARCHAR column";
    TRY(PUSH(r->scope, &r->rules, rules));
    if (!noted.data) return OK;
    type meant, stored;
    TRY(read_spelling(r, noted, &meant));
    TRY(find_stored_type(r->scope, meant, &stored));
    if (type_equal(stored, both->shown)) both->shown = meant; /* unless another writer has changed the column */
    return OK;
}

static status read_struct(schema_reader *r, str json, type_pair *out) {
    field_list shown = {0}, stored = {0};
    json_cursor in = json_cursor_of(r->scope, json_member(r->scope, json, "fields"), 0);
    if (json_peek(&in) != JSON_ARRAY) return fail_schema(r);
    for (json_open(&in); json_next_element(&in);) {
        str member = json_skip(&in), notes = json_member(r->scope, member, "metadata");
        str name = string_member(r, member, "name");
        str stored_name = r->maps_columns ? string_member(r, notes, "delta.columnMapping.physicalName") : name;
        type_pair both = {0};
        if (!name.data || !stored_name.data) return fail_schema(r);
        if (shown.count == MAX_COLUMNS)
            return fail(r->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A table may have %d columns.", MAX_COLUMNS);
        TRY(read_type(r, json_member(r->scope, member, "type"), &both));
        TRY(read_notes(r, member, notes, &both));
        TRY(PUSH(r->scope, &shown, (field){name, both.shown}));
        TRY(PUSH(r->scope, &stored, (field){stored_name, both.stored}));
    }
    *out = (type_pair){type_struct(shown), type_struct(stored)};
    return in.failed ? fail_schema(r) : OK;
}

static status read_nested(schema_reader *r, str json, type_pair *out) {
    str kind = string_member(r, json, "type");
    type_pair first = {0}, second = {0};
    if (str_is(kind, "struct")) return read_struct(r, json, out);
    if (is_false(r, json, "containsNull") || is_false(r, json, "valueContainsNull"))
        r->metadata->write_hazard = "NOT NULL inside a column";
    if (str_is(kind, "array")) {
        TRY(read_type(r, json_member(r->scope, json, "elementType"), &first));
        TRY(type_array(r->scope, first.shown, &out->shown));
        return type_array(r->scope, first.stored, &out->stored);
    }
    if (!str_is(kind, "map")) return fail_schema(r);
    TRY(read_type(r, json_member(r->scope, json, "keyType"), &first));
    TRY(read_type(r, json_member(r->scope, json, "valueType"), &second));
    TRY(type_map(r->scope, first.shown, second.shown, &out->shown));
    return type_map(r->scope, first.stored, second.stored, &out->stored);
}

static status read_type(schema_reader *r, str json, type_pair *out) {
    json_cursor in = json_cursor_of(r->scope, json, 0);
    if (json_peek(&in) == JSON_STRING) {
        TRY(read_spelling(r, json_take_scalar(&in).text, &out->shown));
        out->stored = out->shown;
        return OK;
    }
    if (++r->depth > MAX_TYPE_DEPTH)
        return fail(r->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A type may nest %d levels deep.", MAX_TYPE_DEPTH);
    TRY(read_nested(r, json, out));
    r->depth--;
    return OK;
}

static field_list fields_of(type row) {
    return (field_list){(field *)row.fields, row.field_count, row.field_count};
}

static status find_partitions(ctx *cx, arena *scope, delta_metadata *metadata) {
    metadata->partitions = (index_list){0};
    for (size_t i = 0; i < metadata->partition_columns.count; i++) {
        str *name = &metadata->partition_columns.items[i];
        size_t column = 0;
        while (column < metadata->columns.count && !str_same_name(metadata->columns.items[column].name, *name))
            column++;
        if (column == metadata->columns.count)
            return fail(cx, ERR_COLUMN_NOT_DEFINED_IN_TABLE, NOWHERE, "The table has no column `%.*s` to partition by.",
                        STR_ARGS(*name));
        if (is_partition_column(metadata, column))
            return fail(cx, ERR_COLUMN_ALREADY_EXISTS, NOWHERE, "The table is partitioned by `%.*s` twice.",
                        STR_ARGS(*name));
        type t = metadata->columns.items[column].type;
        if (t.id >= TYPE_VARIANT || t.id == TYPE_BINARY)
            return fail(cx, ERR_INVALID_PARTITION_COLUMN_DATA_TYPE, NOWHERE, "A table cannot be partitioned by %s.",
                        type_name(cx, t));
        *name = metadata->columns.items[column].name;
        TRY(PUSH(scope, &metadata->partitions, column));
    }
    return OK;
}

status metadata_complete(ctx *cx, arena *scope, delta_metadata *metadata) {
    str mapping = delta_property(metadata, "delta.columnMapping.mode");
    schema_reader r = {cx, scope, metadata, .maps_columns = str_is(mapping, "name")};
    if (str_is(mapping, "id"))
        return fail(cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ, NOWHERE,
                    "The table has columnMapping by id; Hitherto reads it only by name.");
    metadata->write_hazard = r.maps_columns ? "columnMapping" : NULL;
    type_pair row = {0};
    TRY(read_type(&r, metadata->schema_json, &row));
    if (row.shown.id != TYPE_STRUCT || r.rules.count != row.shown.field_count) return fail_schema(&r);
    metadata->columns = fields_of(row.shown);
    metadata->stored = fields_of(row.stored);
    metadata->rules = r.rules.items;
    return find_partitions(cx, scope, metadata);
}

status metadata_copy(arena *scope, const delta_metadata *original, delta_metadata **out) {
    TRY(NEW(scope, *out, 1));
    delta_metadata *copy = *out;
    copy->created = original->created;
    TRY(str_copy(scope, original->id, &copy->id));
    TRY(str_copy(scope, original->name, &copy->name));
    TRY(str_copy(scope, original->description, &copy->description));
    TRY(str_copy(scope, original->schema_json, &copy->schema_json));
    TRY(names_copy(scope, original->partition_columns, &copy->partition_columns));
    return options_copy(scope, original->properties, &copy->properties);
}

/* Names must differ whatever the session says of case. */
static status check_type(ctx *cx, arena *scope, str column, type t) {
    if (t.id == TYPE_VOID || t.id == TYPE_INTERVAL || (t.id == TYPE_STRUCT && t.field_count == 0))
        return fail(cx, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE, NOWHERE,
                    "The column `%.*s` cannot be stored in a Delta table, as it holds %s.", STR_ARGS(column),
                    type_name(cx, t));
    name_index names = {0};
    if (t.id == TYPE_STRUCT) TRY(name_index_create(scope, t, &names));
    for (size_t i = 0; i < t.field_count; i++) {
        if (names.sorted && i > 0 && str_same_name(names.sorted[i - 1]->name, names.sorted[i]->name))
            return fail(cx, ERR_COLUMN_ALREADY_EXISTS, NOWHERE, "Two columns are named `%.*s`.",
                        STR_ARGS(names.sorted[i]->name));
        TRY(check_type(cx, scope, column.data ? column : t.fields[i].name, type_child(t, i)));
    }
    return OK;
}

/* With every name quoted, and the time zone of a timestamp spelt out. */
void write_exact_type(text *out, type t) {
    static const char *const containers[] = {"ARRAY<", "MAP<", "STRUCT<"};
    if (!type_is_nested(t)) {
        type_write(out, t);
        return;
    }
    text_append_word(out, containers[t.id - TYPE_ARRAY]);
    for (size_t i = 0; i < t.field_count; i++) {
        if (i > 0) text_append_char(out, ',');
        if (t.id == TYPE_STRUCT) {
            text_append_char(out, '`');
            for (size_t at = 0; at < t.fields[i].name.size; at++)
                text_repeat(out, t.fields[i].name.data[at], t.fields[i].name.data[at] == '`' ? 2 : 1);
            text_append_word(out, "`:");
        }
        write_exact_type(out, type_child(t, i));
    }
    text_append_char(out, '>');
}

static void write_note(text *out, const char *name, str value) {
    if (!out->failed && out->data[out->size - 1] != '{') text_append_char(out, ',');
    text_format(out, "\"%s\":", name);
    json_write_string(out, value);
}

static status write_column(arena *scope, text *out, field column, column_rules rules) {
    type stored;
    str note;
    TRY(find_stored_type(scope, column.type, &stored));
    text_append_word(out, "{\"name\":");
    json_write_string(out, column.name);
    text_append_word(out, ",\"type\":");
    spark_type_write(out, stored);
    text_format(out, ",\"nullable\":%s,\"metadata\":{", rules.not_null ? "false" : "true");
    if (rules.comment.data) write_note(out, "comment", rules.comment);
    if (rules.most_characters) {
        TRY(str_format(scope, &note, "varchar(%zu)", rules.most_characters));
        write_note(out, VARCHAR_NOTE, note);
    }
    if (!type_equal(stored, column.type)) {
        text spelling = {.scope = scope};
        write_exact_type(&spelling, column.type);
        TRY(text_finish(&spelling, &note));
        write_note(out, TYPE_NOTE, note);
    }
    text_append_word(out, "}}");
    return OK;
}

status delta_define(ctx *cx, arena *scope, const delta_metadata *definition, const delta_metadata **out) {
    if (definition->columns.count == 0)
        return fail(cx, ERR_EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE, NOWHERE, "A table needs a column.");
    TRY(check_type(cx, scope, (str){0}, type_struct(definition->columns)));
    TRY(properties_check(cx, definition->properties));
    text json = {.scope = scope};
    text_append_word(&json, "{\"type\":\"struct\",\"fields\":[");
    for (size_t i = 0; i < definition->columns.count; i++) {
        if (i > 0) text_append_char(&json, ',');
        TRY(write_column(scope, &json, definition->columns.items[i],
                         definition->rules ? definition->rules[i] : (column_rules){0}));
    }
    text_append_word(&json, "]}");
    delta_metadata *made;
    TRY(metadata_copy(scope, definition, &made));
    TRY(text_finish(&json, &made->schema_json));
    if (!utf8_is_valid(made->schema_json))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The names and comments of columns must be UTF-8.");
    TRY(metadata_complete(cx, scope, made));
    *out = made;
    if (made->partitions.count < made->columns.count) return OK;
    return fail(cx, ERR_ALL_PARTITION_COLUMNS_NOT_ALLOWED, NOWHERE, "A table cannot be partitioned by every column.");
}
