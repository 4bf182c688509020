/* copy.c: COPY. */
#include "api/command/command.h"
#include "format/partition_writer.h"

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
