/* insert.c: INSERT INTO and INSERT OVERWRITE. */
#include "api/command/command.h"
#include "catalog/memory_table.h"
#include "exec/execute.h"
#include "format/partition_writer.h"
#include "function/cast.h"
#include "plan/optimise.h"

static status start_query(const command_run *run, plan *query, flow **out) {
    TRY(optimise(run->cx, run->b->scope, &query));
    return open_in_order(&(execution){.cx = run->cx, .scope = run->scope}, query, out);
}

status append_query(const command_run *run, table *target, plan *query) {
    flow *rows;
    TRY(start_query(run, query, &rows));
    return memory_table_append(run->cx, run->scope, target, rows);
}

static status sort_by_partitions(const command_run *run, const file_request *request, plan **query) {
    index_list keys;
    TRY(find_partition_columns(run->cx, run->scope, request, &keys));
    if (keys.count) TRY(plan_new(run->b->scope, PLAN_SORT, *query, NULL, query));
    for (size_t i = 0; i < keys.count; i++) {
        expr *key;
        TRY(expr_column(run->cx, run->b->scope, (*query)->columns.items[keys.items[i]], request->at, &key));
        TRY(PUSH(run->b->scope, &(*query)->order, (sort_key){key}));
    }
    return OK;
}

status run_copy(const command_run *run) {
    plan *query;
    flow *rows;
    file_request request = {.options = run->written->options, .at = run->written->at};
    TRY(bind_statement_query(run->b, run->written->query, &query));
    for (size_t i = 0; i < query->columns.count; i++)
        TRY(PUSH(run->scope, &request.schema, (field){query->columns.items[i].name, query->columns.items[i].type}));
    TRY(sort_by_partitions(run, &request, &query));
    TRY(start_query(run, query, &rows));
    return write_file(run->cx, run->scope, &request, rows);
}

/* For each of the table's columns, the position of the query's column that fills it, or NOT_FOUND. */
static status match_insert_columns(const command_run *run, field_list fields, column_list given, size_t **out) {
    field_list named = run->written->columns;
    size_t expected = named.count ? named.count : fields.count;
    if (given.count > expected || (given.count < expected && !run->written->by_name)) {
        status code = given.count > expected ? ERR_INSERT_COLUMN_ARITY_MISMATCH__TOO_MANY_DATA_COLUMNS
                                             : ERR_INSERT_COLUMN_ARITY_MISMATCH__NOT_ENOUGH_DATA_COLUMNS;
        return fail(run->cx, code, run->written->at, "INSERT needs %zu columns, but is given %zu.", expected,
                    given.count);
    }
    TRY(ALLOCATE(run->scope, *out, fields.count));
    bool by_position = !named.count && !run->written->by_name;
    for (size_t i = 0; i < fields.count; i++)
        (*out)[i] = by_position ? i : NOT_FOUND;
    for (size_t source = 0; source < given.count && !by_position; source++) {
        str name = named.count ? named.items[source].name : given.items[source].name;
        size_t target = 0;
        while (target < fields.count && !str_same_name(fields.items[target].name, name))
            target++;
        if (target == fields.count)
            return fail(run->cx, ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION, run->written->at,
                        "The table has no column `%.*s`.", STR_ARGS(name));
        if ((*out)[target] != NOT_FOUND)
            return fail(run->cx, ERR_COLUMN_ALREADY_EXISTS, run->written->at, "INSERT fills `%.*s` twice.",
                        STR_ARGS(name));
        (*out)[target] = source;
    }
    return OK;
}

static status limit_length(const command_run *run, length_limit_list limits, str column_name, expr **value) {
    for (size_t i = 0; i < limits.count; i++) {
        if (!str_equal(limits.items[i].column, column_name)) continue;
        expr *most;
        span at = run->written->at;
        TRY(expr_literal(run->cx, run->b->scope, type_of(TYPE_INT), (datum){.integer = (int64_t)limits.items[i].most},
                         at, &most));
        return expr_call(run->cx, run->b->scope, "fit_varchar", at, value, *value, most);
    }
    return OK;
}

static status bind_inserted_rows(const command_run *run, const catalog_entry *target, plan **out) {
    field_list fields = target->columns;
    arena *scope = run->b->scope;
    size_t *sources = NULL;
    TRY(bind_statement_query(run->b, run->written->query, out));
    TRY(match_insert_columns(run, fields, (*out)->columns, &sources));
    expr_list values = {0};
    for (size_t i = 0; i < fields.count; i++) {
        expr *value;
        span at = run->written->at;
        if (sources[i] == NOT_FOUND)
            TRY(expr_literal(run->cx, scope, fields.items[i].type, NULL_DATUM, at, &value));
        else
            TRY(expr_column(run->cx, scope, (*out)->columns.items[sources[i]], at, &value));
        TRY(cast_explicit(run->cx, scope, value, fields.items[i].type, CAST_STORE, at, &value));
        TRY(limit_length(run, target->length_limits, fields.items[i].name, &value));
        TRY(PUSH(scope, &values, value));
    }
    return plan_project(run->cx, scope, values, out);
}

status run_insert(const command_run *run) {
    catalog_entry *entry = catalog_find(run->catalog, run->written->name), *replacement;
    if (!entry) return fail_table_not_found(run->cx, run->written->name, run->written->at);
    if (entry->kind != ENTRY_MEMORY_TABLE)
        return fail(run->cx, ERR_EXPECT_TABLE_NOT_VIEW__NO_ALTERNATIVE, run->written->at,
                    "INSERT needs a table, but `%.*s` is a view.", STR_ARGS(entry->name));
    plan *rows;
    TRY(bind_inserted_rows(run, entry, &rows));
    if (!run->written->overwrite) return append_query(run, entry->table, rows);
    TRY(catalog_entry_create(run->scope, ENTRY_MEMORY_TABLE, entry->name, &replacement));
    replacement->temporary = entry->temporary;
    TRY(entry_copy_columns(run, replacement, entry->columns));
    TRY(entry_copy_length_limits(replacement, entry->length_limits));
    TRY(memory_table_create(&replacement->scope, replacement->name, replacement->columns, &replacement->table));
    TRY(append_query(run, replacement->table, rows));
    catalog_put(run->catalog, replacement);
    return OK;
}
