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

static status check_table(const command_run *run) {
    const ast_statement *written = run->written;
    if (written->name.count == 0 || written->if_exists) return OK;
    catalog_entry *entry;
    TRY(catalog_resolve(run->cx, run->scope, run->catalog, written->name, &entry));
    return entry ? OK : fail_table_not_found(run->cx, run->catalog, written->name, written->at);
}

static status run_utility(const command_run *run) {
    const ast_utility *utility = run->written->utility;
    str schema = current_schema(run->cx);
    if (utility->schema.count) TRY(find_schema(run, utility->schema, &schema));
    if (utility->kind != UTILITY_NO_EFFECT) run->result->kind = HITHERTO_ROWS;
    switch (utility->kind) {
    case UTILITY_SHOW_TABLES: return list_relations(run, schema, false);
    case UTILITY_SHOW_VIEWS: return list_relations(run, schema, true);
    case UTILITY_SHOW_FUNCTIONS: return list_functions(run);
    case UTILITY_SHOW_COLUMNS: return list_columns(run);
    case UTILITY_SHOW_SCHEMAS: return list_schemas(run);
    case UTILITY_SHOW_CATALOGS: return list_one(run, "catalog STRING", "spark_catalog");
    case UTILITY_SHOW_CURRENT_SCHEMA:
        TRY(answer_start(run, "catalog STRING, namespace STRING"));
        return answer_add_pair(run, STR("spark_catalog"), schema);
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
    case STATEMENT_CREATE_TABLE: return run_until_committed(run, run_create);
    case STATEMENT_INSERT: return run_until_committed(run, run_insert);
    case STATEMENT_TABLE_CHANGE: return run_table_change(run);
    case STATEMENT_COPY: return run_copy(run);
    case STATEMENT_DROP_VIEW:
    case STATEMENT_DROP_TABLE: return run_drop(run);
    case STATEMENT_SET: return run_set(run);
    case STATEMENT_RESET: return run_reset(run);
    case STATEMENT_SET_TIME_ZONE: return run_set_time_zone(run);
    case STATEMENT_UTILITY: return run_utility(run);
    case STATEMENT_PIPELINE: return run_pipeline_statement(run);
    default: return OK;
    }
}
