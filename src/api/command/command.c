#include "api/command/command.h"

#include "exec/execute.h"
#include "plan/optimise.h"
#include "sql/utility.h"

static status explain(const command_run *run) {
    plan *query;
    str lines;
    TRY(bind_statement_query(run->b, run->written->query, &query));
    TRY(optimise(run->cx, run->b->scope, &query));
    TRY(explain_plan(run->cx, run->scope, query, run->written->analyze, &lines));
    run->result->kind = HITHERTO_EXPLANATION;
    TRY(answer_start(run, "plan STRING"));
    return answer_add_text(run, lines);
}

static status check_schema(const command_run *run, str_list schema) {
    if (schema.count == 0) return OK;
    bool in_catalog = str_is(schema.items[0], "spark_catalog");
    if (schema.count == (size_t)in_catalog) return OK;
    if (schema.count == (size_t)in_catalog + 1 && str_is(schema.items[in_catalog], "default")) return OK;
    return fail(run->cx, ERR_SCHEMA_NOT_FOUND, run->written->at, "The only schema is `default`.");
}

static status check_table(const command_run *run) {
    const ast_statement *written = run->written;
    if (written->name.count == 0 || written->if_exists || catalog_find(run->catalog, written->name)) return OK;
    return fail_table_not_found(run->cx, written->name, written->at);
}

static status run_utility(const command_run *run) {
    const ast_utility *utility = run->written->utility;
    TRY(check_schema(run, utility->schema));
    if (utility->kind != UTILITY_NO_EFFECT) run->result->kind = HITHERTO_ROWS;
    switch (utility->kind) {
    case UTILITY_SHOW_TABLES: return list_relations(run, false);
    case UTILITY_SHOW_VIEWS: return list_relations(run, true);
    case UTILITY_SHOW_FUNCTIONS: return list_functions(run);
    case UTILITY_SHOW_COLUMNS: return list_columns(run);
    case UTILITY_SHOW_SCHEMAS: return list_one(run, "namespace STRING", "default");
    case UTILITY_SHOW_CATALOGS: return list_one(run, "catalog STRING", "spark_catalog");
    case UTILITY_SHOW_CURRENT_SCHEMA:
        TRY(answer_start(run, "catalog STRING, namespace STRING"));
        return answer_add_pair(run, STR("spark_catalog"), STR("default"));
    case UTILITY_SHOW_PARTITIONING: return show_partitioning(run);
    case UTILITY_SHOW_ASOF_CANDIDATES: return show_asof_candidates(run);
    case UTILITY_DESCRIBE_QUERY: return describe_query(run);
    case UTILITY_DESCRIBE_FUNCTION: return describe_function(run);
    default: return check_table(run);
    }
}

status run_command(const command_run *run) {
    run->result->kind = HITHERTO_CHANGE;
    switch (run->written->kind) {
    case STATEMENT_EXPLAIN: return explain(run);
    case STATEMENT_CREATE_VIEW:
    case STATEMENT_CREATE_TABLE: return run_create(run);
    case STATEMENT_INSERT: return run_insert(run);
    case STATEMENT_COPY: return run_copy(run);
    case STATEMENT_DROP_VIEW:
    case STATEMENT_DROP_TABLE: return run_drop(run);
    case STATEMENT_SET: return run_set(run);
    case STATEMENT_RESET: return run_reset(run);
    case STATEMENT_SET_TIME_ZONE: return run_set_time_zone(run);
    case STATEMENT_UTILITY: return run_utility(run);
    default: return OK;
    }
}
