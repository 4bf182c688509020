/* define.c: CREATE and DROP. */
#include "api/command/command.h"
#include "catalog/memory_table.h"
#include "catalog/warehouse.h"
#include "format/name_index.h"
#include "format/options.h"
#include "plan/bind_change.h"

status entry_copy_columns(const command_run *run, catalog_entry *entry, field_list fields) {
    TRY(refuse_duplicate_names(run->cx, fields, run->written->at));
    for (size_t i = 0; i < fields.count; i++) {
        field copy;
        TRY(str_copy(&entry->scope, fields.items[i].name, &copy.name));
        TRY(type_copy(&entry->scope, fields.items[i].type, &copy.type));
        TRY(PUSH(&entry->scope, &entry->columns, copy));
    }
    return OK;
}

/* The query's columns, under the names that the statement lists if it lists any. */
static status adopt_columns(const command_run *run, catalog_entry *entry, const plan *query) {
    field_list named = run->written->columns, fields = {0};
    if (named.count && named.count != query->columns.count) {
        status code = named.count < query->columns.count
                          ? ERR_CREATE_VIEW_COLUMN_ARITY_MISMATCH__TOO_MANY_DATA_COLUMNS
                          : ERR_CREATE_VIEW_COLUMN_ARITY_MISMATCH__NOT_ENOUGH_DATA_COLUMNS;
        return fail(run->cx, code, run->written->at, "There are %zu column names for %zu columns.", named.count,
                    query->columns.count);
    }
    for (size_t i = 0; i < query->columns.count; i++)
        TRY(PUSH(
            run->scope, &fields,
            (field){named.count ? named.items[i].name : query->columns.items[i].name, query->columns.items[i].type}));
    return entry_copy_columns(run, entry, fields);
}

static bool is_stored(const command_run *run) {
    return run->cx->settings->warehouse && !run->written->temporary;
}

static status define_query_view(const command_run *run, catalog_entry *entry, const catalog_entry *replaced) {
    plan *query;
    binder inner = *run->b;
    entry->kind = ENTRY_QUERY_VIEW;
    inner.replaced_view = replaced;
    if (is_stored(run)) inner.defined_view = entry;
    TRY(bind_statement_query(&inner, run->written->query, &query));
    if (entry->kept_views.count)
        return fail(run->cx, ERR_INVALID_TEMP_OBJ_REFERENCE, run->written->at,
                    "A stored view cannot read the temporary view `%.*s`.", STR_ARGS(entry->kept_views.items[0]->name));
    entry->bound_with = *run->cx->settings;
    TRY(str_copy(&entry->scope, span_text(run->written->query_text), &entry->sql));
    return adopt_columns(run, entry, query);
}

static status define_file_view(const command_run *run, catalog_entry *entry) {
    TRY(entry_copy_columns(run, entry, run->written->columns));
    file_request *files = &entry->files;
    files->schema = entry->columns;
    TRY(str_copy(&entry->scope, run->written->format, &files->format));
    TRY(options_copy(&entry->scope, run->written->options, &files->options));
    file_request trial = *files;
    trial.at = run->written->at;
    table *opened;
    return open_source(run->b, &trial, &opened);
}

/* A table as its statement describes it, and the rows that it starts with, if any. */
typedef struct table_draft {
    catalog_entry model;
    flow *rows;
} table_draft;

/* As in Spark, partition columns come last unless the statement says USING delta. */
static status order_columns(const command_run *run, field_list columns, str_list *partition_columns, index_list *out) {
    index_list last = {0};
    bool *is_partition, moves = !str_is(run->written->format, "delta");
    TRY(NEW(run->scope, is_partition, columns.count));
    for (size_t i = 0; i < run->written->partition_columns.count; i++) {
        str name = run->written->partition_columns.items[i];
        size_t position = 0;
        while (position < columns.count && !names_agree(run->cx, columns.items[position].name, name))
            position++;
        if (position == columns.count || is_partition[position])
            return fail(
                run->cx, position == columns.count ? ERR_COLUMN_NOT_DEFINED_IN_TABLE : ERR_COLUMN_ALREADY_EXISTS,
                run->written->at, "The table cannot be partitioned by `%.*s`: it is no column, or is named twice.",
                STR_ARGS(name));
        is_partition[position] = true;
        TRY(PUSH(run->scope, &last, position));
        TRY(PUSH(run->scope, partition_columns, columns.items[position].name));
    }
    for (size_t i = 0; i < columns.count; i++)
        if (!moves || !is_partition[i]) TRY(PUSH(run->scope, out, i));
    for (size_t i = 0; i < last.count && moves; i++)
        TRY(PUSH(run->scope, out, last.items[i]));
    return OK;
}

static status draft_table(const command_run *run, catalog_entry *entry, table_draft *out) {
    const ast_statement *written = run->written;
    plan *query = NULL;
    if (!written->query && written->columns.count == 0)
        return fail(run->cx, ERR_UNABLE_TO_INFER_SCHEMA, written->at, "A table needs columns, or AS and a query.");
    if (written->query) TRY(bind_statement_query(run->b, written->query, &query));
    TRY(query ? adopt_columns(run, entry, query) : entry_copy_columns(run, entry, written->columns));
    *out = (table_draft){{.name = entry->name, .schema = entry->schema, .temporary = entry->temporary}};
    index_list order = {0};
    expr_list values = {0};
    TRY(order_columns(run, entry->columns, &out->model.partition_columns, &order));
    for (size_t i = 0; i < order.count; i++) {
        size_t position = order.items[i];
        field defined = entry->columns.items[position];
        column_rules rules = position < written->rules.count ? written->rules.items[position] : (column_rules){0};
        if (query) {
            expr *value;
            if (written->columns.count && written->columns.items[position].type.id != TYPE_VOID)
                defined.type = written->columns.items[position].type;
            TRY(expr_column(run->cx, run->b->scope, query->columns.items[position], written->at, &value));
            TRY(bind_stored_value(run->b, defined.type, rules, false, written->at, &value));
            TRY(PUSH(run->b->scope, &values, value));
        }
        TRY(PUSH(run->scope, &out->model.columns, defined));
        TRY(PUSH(run->scope, &out->model.rules, rules));
    }
    if (!query) return OK;
    TRY(plan_project(run->cx, run->b->scope, values, &query));
    return start_query(run, query, &out->rows);
}

static status define_memory_table(const command_run *run, catalog_entry **entry) {
    table_draft draft;
    TRY(draft_table(run, *entry, &draft));
    TRY(create_memory_table(run, &draft.model, entry));
    return draft.rows ? memory_table_append(run->cx, run->scope, (*entry)->table, (*entry)->rules, draft.rows) : OK;
}

static status fail_taken(const command_run *run) {
    const ast_statement *written = run->written;
    if (written->if_not_exists) return OK;
    return fail(run->cx, written->temporary ? ERR_TEMP_TABLE_OR_VIEW_ALREADY_EXISTS : ERR_TABLE_OR_VIEW_ALREADY_EXISTS,
                written->at, "`%.*s` exists already. Drop it%s.",
                STR_ARGS(written->name.items[written->name.count - 1]),
                written->or_replace ? " first, as it is of another kind" : ", or say OR REPLACE");
}

static status commit_definition(const command_run *run, catalog_entry *entry, delta_table *target) {
    static const char *const operations[2][2] = {{"CREATE TABLE", "CREATE TABLE AS SELECT"},
                                                 {"CREATE OR REPLACE TABLE", "CREATE OR REPLACE TABLE AS SELECT"}};
    const ast_statement *written = run->written;
    table_draft draft;
    TRY(draft_table(run, entry, &draft));
    delta_metadata definition = {draft.model.columns, draft.model.rules.items, draft.model.partition_columns,
                                 written->properties, .description = written->comment};
    delta_change change = {operations[written->or_replace][draft.rows != NULL], .removes_all = true};
    TRY(delta_define(run->cx, run->scope, &definition, &change.definition));
    if (draft.rows) TRY(delta_write(run->cx, run->scope, target, change.definition, draft.rows, &change.added));
    entry->columns = (field_list){0}; /* the log has them */
    return commit_change(run, target, &change);
}

/* A table that is at a LOCATION already is only given a name, unless the statement replaces it. */
static status define_delta_table(const command_run *run, catalog_entry *entry, str folder, bool has_location,
                                 bool *is_taken) {
    static const char *const known[] = {"path", NULL};
    const ast_statement *written = run->written;
    catalog_entry *log;
    TRY(options_refuse_others(run->cx, &(file_request){STR("delta"), written->options, .at = written->at}, known));
    TRY(bind_log(run->b, folder, &log));
    TRY(entry_point_at_delta(entry, log->name));
    bool exists = log->log->version != DELTA_NO_VERSION, describes = written->query || written->columns.count;
    if (!exists && has_location && !describes) return delta_require(run->cx, log->log, written->at);
    if (!exists || (written->or_replace && describes)) return commit_definition(run, entry, log->log);
    *is_taken = !has_location;
    if (*is_taken) return OK;
    if (written->query)
        return fail(run->cx, ERR_LOCATION_ALREADY_EXISTS, written->at, "There is a table at %s already.",
                    log->name.data);
    file_request trial = entry->files;
    trial.schema = written->columns;
    trial.at = written->at;
    return open_source(run->b, &trial, &(table *){NULL});
}

/* Gives no data for a table that is not Delta. One that replaces a table at a location stays there. */
static status choose_folder(const command_run *run, const catalog_entry *entry, const catalog_entry *replaced, str *out,
                            bool *has_location) {
    const ast_statement *written = run->written;
    file_request request = {written->format, written->options};
    *out = (str){0};
    *has_location = option_find(&request, "path", out);
    if (is_delta_path(written->name)) {
        *has_location = false;
        *out = entry->name;
        return OK;
    }
    if (*has_location) return written->query && !written->format.size ? OK : find_delta_folder(run->cx, &request, out);
    if (replaced && replaced->kind == ENTRY_FILE_VIEW && !replaced->temporary)
        TRY(find_delta_folder(run->cx, &replaced->files, out));
    if (out->data || !is_stored(run)) return OK;
    return warehouse_path(run->cx, run->scope, entry->schema, entry->name, out);
}

static status register_entry(const command_run *run, catalog_entry *entry) {
    bool is_registered = true;
    if (is_stored(run))
        TRY(warehouse_define(run->cx, run->scope, entry, run->written->or_replace, &is_registered));
    else
        catalog_put(run->catalog, entry);
    return is_registered ? OK : fail_taken(run);
}

static bool owns_folder(const catalog_entry *entry) {
    return entry->stored_at.size && entry->files.options.count &&
           str_equal(entry->stored_at, entry->files.options.items[0].value);
}

/* One whose rows would go with it. */
static bool is_table(const catalog_entry *entry) {
    return !entry->temporary && (entry->kind == ENTRY_MEMORY_TABLE || owns_folder(entry));
}

static status create_table(const command_run *run, catalog_entry *entry, const catalog_entry *replaced) {
    str folder;
    bool has_location, is_taken = false;
    TRY(choose_folder(run, entry, replaced, &folder, &has_location));
    if (replaced && replaced->stored_at.size &&
        (has_location ? owns_folder(replaced) : !str_is(replaced->files.format, "delta")))
        return fail_taken(run);
    if (folder.data) {
        TRY(define_delta_table(run, entry, folder, has_location, &is_taken));
        if (is_taken) return fail_taken(run);
        return has_location ? register_entry(run, entry) : OK;
    }
    if (has_location && run->written->query)
        return fail_unsupported(run->cx, run->written->at, "creating a table at a path from a query, but USING delta");
    TRY(has_location ? define_file_view(run, entry) : define_memory_table(run, &entry));
    return register_entry(run, entry);
}

static status create_view(const command_run *run, catalog_entry *entry, const catalog_entry *replaced) {
    const ast_statement *written = run->written;
    if (is_delta_path(written->name)) return fail_taken(run);
    if (replaced && is_table(replaced))
        return fail(run->cx, ERR_EXPECT_VIEW_NOT_TABLE__NO_ALTERNATIVE, written->at,
                    "`%.*s` is a table, which no view can replace. Drop it first.", STR_ARGS(replaced->name));
    if (written->query)
        TRY(define_query_view(run, entry, replaced));
    else if (written->columns.count == 0 ||
             option_find(&(file_request){.options = written->options}, "path", &(str){0}))
        TRY(define_file_view(run, entry));
    else
        return create_table(run, entry, replaced);
    return register_entry(run, entry);
}

static status find_replaced(const command_run *run, const catalog_entry *entry, catalog_entry **out) {
    if (entry->temporary) {
        *out = catalog_find_exactly(run->catalog, (str){0}, entry->name);
        return OK;
    }
    str parts[] = {STR("spark_catalog"), entry->schema, entry->name};
    TRY(catalog_require_schema(run->cx, run->catalog, entry->schema, run->written->at));
    if (is_stored(run)) TRY(warehouse_path(run->cx, run->scope, entry->schema, entry->name, &(str){0}));
    return catalog_resolve(run->cx, run->scope, run->catalog, (str_list){parts, COUNT_OF(parts)}, out);
}

status run_create(const command_run *run) {
    const ast_statement *written = run->written;
    catalog_entry *entry, *replaced = NULL;
    TRY(catalog_entry_create(run->scope, ENTRY_FILE_VIEW, written->name.items[written->name.count - 1], &entry));
    entry->temporary = written->temporary;
    if (written->temporary && written->name.count > 1)
        return fail(run->cx, ERR_TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS, written->at, "What is temporary has no schema.");
    if (!written->temporary) TRY(str_copy(&entry->scope, schema_of_name(run->cx, written->name), &entry->schema));
    if (!is_delta_path(written->name)) TRY(find_replaced(run, entry, &replaced));
    if (replaced && (!written->or_replace || (is_stored(run) && !replaced->stored_at.size))) return fail_taken(run);
    return (written->kind == STATEMENT_CREATE_VIEW ? create_view : create_table)(run, entry, replaced);
}

status drop_entry(const command_run *run, catalog_entry *entry) {
    if (entry->stored_at.size) return warehouse_drop(run->cx, entry);
    catalog_remove(run->catalog, entry);
    return OK;
}

status run_drop(const command_run *run) {
    const ast_statement *written = run->written;
    catalog_entry *entry;
    if (is_delta_path(written->name))
        return fail_unsupported(run->cx, written->at, "dropping a table by its path; remove the folder instead");
    TRY(catalog_resolve(run->cx, run->scope, run->catalog, written->name, &entry));
    if (written->kind == STATEMENT_DROP_TABLE && forget_declared_table(run) && !entry) return OK;
    if (!entry)
        return written->if_exists ? OK : fail_table_not_found(run->cx, run->catalog, written->name, written->at);
    if (is_table(entry) && written->kind == STATEMENT_DROP_VIEW)
        return fail(run->cx, ERR_WRONG_COMMAND_FOR_OBJECT_TYPE, written->at, "`%.*s` is a table. Use DROP TABLE.",
                    STR_ARGS(entry->name));
    return drop_entry(run, entry);
}
