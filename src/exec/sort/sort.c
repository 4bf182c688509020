/* sort.c: ORDER BY. */
#include "exec/expr_lists.h"
#include "exec/sort/sort_flow.h"
#include "exec/sort/top_rows.h"

status open_sort(execution *run, const plan *node, flow **out) {
    const plan *input = plan_input(node, 0);
    expr_list stored = {0};
    sort_request request = {node, {.count = node->order.count}, node->columns.count, node->limit};
    TRY(column_references(run->cx, run->scope, node->columns, &stored));
    TRY(ALLOCATE(run->scope, request.keys.items, node->order.count));
    for (size_t i = 0; i < node->order.count; i++)
        TRY(store_sort_key(run->scope, node->order.items[i], &stored, &request.keys.items[i]));
    flow *rows;
    TRY(open_plan(run, input, &rows));
    TRY(project_flow(run->scope, rows, input->columns, stored, &rows));
    TRY(keep_top_rows(run, node, request.keys.items, &rows));
    return sort_flow(run, &request, rows, out);
}
