/* schema.c: CREATE SCHEMA, DROP SCHEMA and USE. */
#include "api/command/command.h"
#include "catalog/warehouse.h"
#include "sql/table_statement.h"

/* In lower case, as Spark keeps it. */
static status name_schema(const command_run *run, str_list name, str *out) {
    bool has_catalog = str_is(name.items[0], "spark_catalog");
    if (name.count > (size_t)has_catalog + 1)
        return fail(run->cx, ERR_SCHEMA_NOT_FOUND, run->written->at, "The only catalog is `spark_catalog`.");
    str written = name.count == has_catalog ? current_schema(run->cx) : name.items[has_catalog];
    text lower = {.scope = run->scope};
    for (size_t i = 0; i < written.size; i++)
        text_append_char(&lower, ascii_lower(written.data[i]));
    return text_finish(&lower, out);
}

status find_schema(const command_run *run, str_list name, str *out) {
    TRY(name_schema(run, name, out));
    return catalog_require_schema(run->cx, run->catalog, *out, run->written->at);
}

status find_relations(const command_run *run, str schema, entry_list *out) {
    str_list stored = {0};
    for (catalog_entry *entry = run->catalog->entries; entry; entry = entry->next)
        if (str_same_name(entry->schema, schema)) TRY(PUSH(run->scope, out, entry));
    TRY(warehouse_list(run->cx, run->scope, schema, &stored));
    for (size_t i = 0; i < stored.count; i++) {
        catalog_entry *entry;
        if (i > 0 && str_equal(stored.items[i - 1], stored.items[i])) continue;
        TRY(warehouse_find(run->cx, run->scope, schema, stored.items[i], &entry));
        if (entry) TRY(PUSH(run->scope, out, entry));
    }
    return OK;
}

static status create_schema(const command_run *run, str name) {
    TRY(check_stored_name(run->cx, name));
    if (str_is(name, "delta") || is_file_format(name))
        return fail(run->cx, ERR_INVALID_SCHEMA_OR_RELATION_NAME, run->written->at,
                    "`%s` is a file format, so it cannot name a schema.", name.data);
    if (run->cx->settings->warehouse) {
        str folder;
        TRY(warehouse_path(run->cx, run->scope, name, (str){0}, &folder));
        return path_make_folders(run->cx, folder);
    }
    catalog_entry *entry;
    TRY(catalog_entry_create(run->scope, ENTRY_SCHEMA, name, &entry));
    catalog_put(run->catalog, entry);
    return OK;
}

/* Whatever else is in the schema's folder is not ours to delete, and keeps the folder there. */
static status drop_schema(const command_run *run, str name) {
    entry_list contents = {0};
    if (str_is(name, "default"))
        return fail(run->cx, ERR_UNSUPPORTED_FEATURE__DROP_DATABASE, run->written->at, "`default` cannot be dropped.");
    TRY(find_relations(run, name, &contents));
    if (contents.count && !run->written->change->cascade)
        return fail(run->cx, ERR_SCHEMA_NOT_EMPTY, run->written->at,
                    "The schema `%s` has tables or views. Drop them, or say CASCADE.", name.data);
    for (size_t i = 0; i < contents.count; i++)
        TRY(drop_entry(run, contents.items[i]));
    catalog_entry *entry = run->catalog->schemas;
    while (entry && !str_equal(entry->name, name))
        entry = entry->next;
    if (entry) catalog_remove(run->catalog, entry);
    if (!run->cx->settings->warehouse) return OK;
    str folder;
    bool remains;
    TRY(warehouse_path(run->cx, run->scope, name, (str){0}, &folder));
    TRY(path_remove(run->cx, folder));
    TRY(warehouse_has_schema(run->cx, name, &remains));
    if (!remains) return OK;
    return fail(run->cx, ERR_SCHEMA_NOT_EMPTY, run->written->at, "%s holds files that are no table or view.",
                folder.data);
}

status run_schema_change(const command_run *run) {
    const ast_statement *written = run->written;
    hitherto_connection *connection = run->result->connection;
    str name = {0};
    bool exists;
    TRY(name_schema(run, written->name, &name));
    TRY(catalog_has_schema(run->cx, run->catalog, name, &exists));
    if (exists ? written->if_not_exists : written->if_exists) return OK;
    if (written->change->kind == CHANGE_CREATE_SCHEMA) {
        if (!exists) return create_schema(run, name);
        return fail(run->cx, ERR_SCHEMA_ALREADY_EXISTS, written->at, "The schema `%s` exists already.", name.data);
    }
    TRY(catalog_require_schema(run->cx, run->catalog, name, written->at));
    if (written->change->kind == CHANGE_DROP_SCHEMA) return drop_schema(run, name);
    if (str_equal(name, current_schema(run->cx))) return OK;
    TRY(str_copy(&connection->scope, name, &name));
    connection->options.schema = name.data;
    return OK;
}
