#include "catalog/warehouse.h"

#include "base/system.h"
#include "catalog/delta/delta.h"
#include "format/bytes.h"
#include "format/file_list.h"
#include "function/json/read.h"
#include "function/json/to_json.h"
#include "sql/parse.h"
#include "value/time_zone.h"
#include "value/utf8.h"

#define DROPPED_PREFIX ".dropped-"

enum { DEFINITION_VERSION = 1 };

static const char DEFINITION_SCHEMA[] = "version INT, columns STRING, query STRING, ansi BOOLEAN, timeZone STRING, "
                                        "timestampMeansNtz BOOLEAN, currentSchema STRING, format STRING, "
                                        "options MAP<STRING, STRING>";
enum { VERSION, COLUMNS, QUERY, ANSI, ZONE, MEANS_NTZ, CURRENT_SCHEMA, FORMAT, OPTIONS, DEFINITION_FIELDS };

status warehouse_resolve(ctx *cx, arena *scope, str folder, const char **out) {
    path_kind kind;
    TRY(delta_resolve_folder(cx, scope, folder, &folder));
    TRY(path_probe(cx, folder, &kind));
    if (kind == PATH_FILE)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A warehouse is a folder, but %s is a file.", folder.data);
    *out = folder.data;
    return OK;
}

static bool is_plain_name(str name) {
    for (size_t i = 0; i < name.size; i++)
        if (!ascii_is_letter(name.data[i]) && !ascii_is_digit(name.data[i]) && name.data[i] != '_') return false;
    return name.size > 0 && name.size <= MAX_STORED_NAME_BYTES && !str_is(name, DELTA_LOG_FOLDER);
}

status check_stored_name(ctx *cx, str name) {
    if (is_plain_name(name)) return OK;
    return fail(cx, ERR_INVALID_SCHEMA_OR_RELATION_NAME, NOWHERE,
                "`%.*s` cannot be stored. A name may have up to %d letters, digits and underscores.", STR_ARGS(name),
                MAX_STORED_NAME_BYTES);
}

static status append_name(ctx *cx, text *path, str name) {
    TRY(check_stored_name(cx, name));
    text_append_char(path, '/');
    for (size_t i = 0; i < name.size; i++)
        text_append_char(path, ascii_lower(name.data[i]));
    return OK;
}

status warehouse_path(ctx *cx, arena *scope, str schema, str name, str *out) {
    text path = {.scope = scope};
    text_append_word(&path, cx->settings->warehouse);
    if (!str_is(schema, "default")) {
        TRY(append_name(cx, &path, schema));
        text_append_word(&path, ".db");
    }
    if (name.data) TRY(append_name(cx, &path, name));
    return text_finish(&path, out);
}

static status definition_path(ctx *cx, arena *scope, str schema, str name, str *out) {
    TRY(warehouse_path(cx, scope, schema, name, out));
    return str_format(scope, out, "%s.json", out->data);
}

static status adopt_definition(ctx *cx, const datum *fields, catalog_entry *entry) {
    arena *scope = &entry->scope;
    type row = {0};
    TRY(read_exact_type(cx, scope, fields[COLUMNS].bytes, &row));
    entry->columns = (field_list){(field *)row.fields, row.field_count, row.field_count};
    if (fields[QUERY].is_null) {
        const datum *options = &fields[OPTIONS];
        entry->files = (file_request){.format = fields[FORMAT].bytes, .schema = entry->columns};
        for (size_t i = 0; !options->is_null && i < options->count; i++)
            TRY(PUSH(scope, &entry->files.options,
                     (option){options->items[i].bytes, options->items[options->count + i].bytes}));
        return OK;
    }
    str schema;
    entry->kind = ENTRY_QUERY_VIEW;
    TRY(str_copy(scope, fields[QUERY].bytes, &entry->sql));
    TRY(str_copy(scope, fields[CURRENT_SCHEMA].bytes, &schema));
    entry->bound_with = (settings){
        .ansi = fields[ANSI].integer, .timestamp_means_ntz = fields[MEANS_NTZ].integer, .schema = schema.data};
    return time_zone_find(cx, scope, fields[ZONE].bytes, NOWHERE, &entry->bound_with.zone);
}

static status read_definition(ctx *cx, catalog_entry *entry) {
    str contents;
    type shape;
    datum value;
    TRY(file_read_all(cx, &cx->scratch, entry->stored_at, &contents));
    TRY(sql_parse_schema(cx, &cx->scratch, STR(DEFINITION_SCHEMA), &shape));
    json_reader reader = {.cx = cx, .options = &(json_options){0}, .in = json_cursor_of(&cx->scratch, contents, 0)};
    TRY(json_read_value(&reader, shape, &value));
    TRY(reader.in.trouble);
    if (reader.in.failed || reader.is_malformed || value.is_null || value.items[COLUMNS].is_null)
        return fail_file(cx, entry->stored_at, "it is not the definition of a view or a table");
    if (value.items[VERSION].integer != DEFINITION_VERSION)
        return fail_file(cx, entry->stored_at, "it was written by another version of Hitherto");
    TRY(datum_copy(&entry->scope, shape, &value, &value));
    return adopt_definition(cx, value.items, entry);
}

status warehouse_find(ctx *cx, arena *holder, str schema, str name, catalog_entry **out) {
    *out = NULL;
    if (!cx->settings->warehouse || !is_plain_name(schema) || !is_plain_name(name)) return OK;
    str folder, definition;
    bool is_table;
    path_kind kind = PATH_ABSENT;
    TRY(warehouse_path(cx, &cx->scratch, schema, name, &folder));
    TRY(definition_path(cx, &cx->scratch, schema, name, &definition));
    TRY(delta_exists(cx, folder, &is_table));
    TRY(path_probe(cx, definition, &kind));
    if (!is_table && kind != PATH_FILE) return OK;
    TRY(catalog_entry_create(holder, ENTRY_FILE_VIEW, name, out));
    TRY(str_copy(&(*out)->scope, schema, &(*out)->schema));
    TRY(str_copy(&(*out)->scope, kind == PATH_FILE ? definition : folder, &(*out)->stored_at));
    return kind == PATH_FILE ? read_definition(cx, *out) : entry_point_at_delta(*out, folder);
}

status warehouse_has_schema(ctx *cx, str schema, bool *out) {
    str folder;
    path_kind kind = PATH_ABSENT;
    if (cx->settings->warehouse && is_plain_name(schema)) {
        TRY(warehouse_path(cx, &cx->scratch, schema, (str){0}, &folder));
        TRY(path_probe(cx, folder, &kind));
    }
    *out = kind == PATH_FOLDER;
    return OK;
}

static status list_names(ctx *cx, arena *scope, str schema, bool wants_schemas, str_list *out) {
    bool exists;
    str folder;
    str_list paths = {0};
    TRY(warehouse_has_schema(cx, schema, &exists));
    if (!exists) return OK;
    TRY(warehouse_path(cx, scope, schema, (str){0}, &folder));
    TRY(path_list_folder(cx, scope, folder, &paths));
    for (size_t i = 0; i < paths.count; i++) {
        str name = path_last_part(paths.items[i]), extension = path_take_extension(&name);
        bool is_wanted = wants_schemas ? str_is(extension, "db") : extension.size == 0 || str_is(extension, "json");
        if (is_wanted && is_plain_name(name)) TRY(PUSH(scope, out, name));
    }
    return OK;
}

status warehouse_list(ctx *cx, arena *scope, str schema, str_list *out) {
    return list_names(cx, scope, schema, false, out);
}

status warehouse_list_schemas(ctx *cx, arena *scope, str_list *out) {
    return list_names(cx, scope, STR("default"), true, out);
}

/* Paths are made absolute, for processes that run in other folders. */
static status describe_files(ctx *cx, arena *scope, const file_request *files, datum *fields) {
    size_t count = files->options.count;
    fields[FORMAT] = (datum){.bytes = files->format};
    fields[OPTIONS] = (datum){.count = count};
    TRY(NEW(scope, fields[OPTIONS].items, 2 * count));
    for (size_t i = 0; i < count; i++) {
        option next = files->options.items[i];
        if (str_is(next.name, "path")) TRY(path_resolve(cx, scope, path_without_scheme(next.value), &next.value));
        fields[OPTIONS].items[i].bytes = next.name;
        fields[OPTIONS].items[count + i].bytes = next.value;
    }
    return OK;
}

static status write_definition(ctx *cx, arena *scope, const catalog_entry *entry, str *out) {
    datum fields[DEFINITION_FIELDS] = {[VERSION] = {.integer = DEFINITION_VERSION}};
    text columns = {.scope = scope}, json = {.scope = scope};
    write_exact_type(&columns, type_struct(entry->columns));
    TRY(text_finish(&columns, &fields[COLUMNS].bytes));
    bool is_query = entry->kind == ENTRY_QUERY_VIEW;
    for (size_t i = QUERY; i < DEFINITION_FIELDS; i++)
        fields[i].is_null = is_query == (i >= FORMAT);
    if (is_query) {
        fields[QUERY].bytes = entry->sql;
        fields[ANSI].integer = entry->bound_with.ansi;
        fields[ZONE].bytes = time_zone_name(entry->bound_with.zone);
        fields[MEANS_NTZ].integer = entry->bound_with.timestamp_means_ntz;
        fields[CURRENT_SCHEMA].bytes = current_schema(cx);
    } else {
        TRY(describe_files(cx, scope, &entry->files, fields));
    }
    type shape;
    TRY(sql_parse_schema(cx, scope, STR(DEFINITION_SCHEMA), &shape));
    TRY(json_write_value(cx, NOWHERE, &(json_options){.ignores_null_fields = true}, shape,
                         &(datum){.items = fields, .count = DEFINITION_FIELDS}, &json));
    text_append_char(&json, '\n');
    TRY(text_finish(&json, out));
    if (utf8_is_valid(entry->sql)) return OK;
    return fail(cx, ERR_INVALID_UTF8_STRING, NOWHERE, "The text of a stored view must be UTF-8.");
}

status warehouse_define(ctx *cx, arena *scope, const catalog_entry *entry, bool replaces, bool *stored) {
    str path, contents;
    new_file *target;
    TRY(definition_path(cx, scope, entry->schema, entry->name, &path));
    TRY(write_definition(cx, scope, entry, &contents));
    TRY(path_make_folders(cx, path_folder(path)));
    TRY(file_create(cx, scope, path, &target));
    TRY(file_append(cx, target, contents));
    *stored = true;
    return replaces ? file_commit(cx, target) : file_publish(cx, target, stored);
}

/* Also those that an earlier failure or crash left. */
static status remove_dropped(ctx *cx, str folder) {
    str_list entries = {0};
    TRY(path_list_folder(cx, &cx->scratch, folder, &entries));
    for (size_t i = 0; i < entries.count; i++)
        if (starts_with(path_last_part(entries.items[i]), STR(DROPPED_PREFIX)))
            TRY(path_remove_tree(cx, entries.items[i]));
    return OK;
}

/* It is moved aside first, so that nobody sees part of a table. */
status warehouse_drop(ctx *cx, const catalog_entry *entry) {
    str uuid, aside;
    TRY(random_uuid(cx, &cx->scratch, &uuid));
    TRY(str_format(&cx->scratch, &aside, "%.*s" DROPPED_PREFIX "%s", STR_ARGS(path_folder(entry->stored_at)),
                   uuid.data));
    TRY(path_rename(cx, entry->stored_at, aside));
    return remove_dropped(cx, path_folder(entry->stored_at));
}
