/* pipeline.c: one statement of a pipeline, given on its own. It runs at once, as a pipeline of one table. */
#include "api/command/command.h"
#include "pipeline/graph.h"
#include "sql/parse.h"

/* A streaming table cannot be stored until a flow shows its columns, so the connection keeps its statement. */
typedef struct declared_table {
    str schema, name, sql;
} declared_table;

static declared_table *find_declared(const command_run *run) {
    const hitherto_connection *connection = run->result->connection;
    str_list name = run->written->name;
    for (size_t i = 0; i < connection->declared_tables.count; i++) {
        declared_table *next = connection->declared_tables.items[i];
        if (str_same_name(next->name, name.items[name.count - 1]) &&
            str_same_name(next->schema, schema_of_name(run->cx, name)))
            return next;
    }
    return NULL;
}

static status declare(const command_run *run, const dataset *defined) {
    hitherto_connection *connection = run->result->connection;
    declared_table *entry = find_declared(run);
    TRY(catalog_require_schema(run->cx, run->catalog, defined->schema, run->written->at));
    if (entry) return str_copy(&connection->scope, str_of(run->written->at.sql), &entry->sql);
    TRY(NEW(&connection->scope, entry, 1));
    TRY(str_copy(&connection->scope, defined->schema, &entry->schema));
    TRY(str_copy(&connection->scope, defined->name, &entry->name));
    TRY(str_copy(&connection->scope, str_of(run->written->at.sql), &entry->sql));
    return PUSH(&connection->scope, &connection->declared_tables, entry);
}

static status define_target(const command_run *run, graph *one, const definition_context *context, bool exists) {
    static const ast_pipeline streaming_table = {DEFINE_STREAMING_TABLE};
    const declared_table *declared = find_declared(run);
    ast_statement target = {STATEMENT_PIPELINE, run->written->at, .pipeline = &streaming_table};
    if (!declared && !exists) return fail_table_not_found(run->cx, run->catalog, run->written->name, run->written->at);
    if (declared) TRY(sql_parse_statement(run->cx, run->b->scope, declared->sql, &target));
    target.name = run->written->name;
    TRY(graph_define(run->cx, one, &target, context));
    one->datasets.items[0].is_implied = !declared;
    return OK;
}

status run_pipeline_statement(const command_run *run) {
    const ast_statement *written = run->written;
    definition_context context = {*run->cx->settings, run->b->parameters};
    graph one = {run->scope};
    catalog_entry *present;
    TRY(catalog_resolve(run->cx, run->scope, run->catalog, written->name, &present));
    if (present && written->if_not_exists) return OK;
    if (written->pipeline->kind == DEFINE_FLOW) TRY(define_target(run, &one, &context, present != NULL));
    TRY(graph_define(run->cx, &one, written, &context));
    if (!written->query) return declare(run, &one.datasets.items[0]);
    return graph_run(run->cx, run->scope, run->catalog, &one, &(run_options){0});
}

bool forget_declared_table(const command_run *run) {
    declared_table *declared = find_declared(run);
    if (declared) declared->name = (str){0};
    return declared != NULL;
}
