/* answer.c: the rows that a command gives, as a plan of constants. */
#include "api/command/command.h"
#include "sql/parse.h"

status answer_start(const command_run *run, const char *columns) {
    arena *scope = run->b->scope;
    type row;
    TRY(sql_parse_schema(run->cx, scope, str_of(columns), &row));
    TRY(plan_new(scope, PLAN_VALUES, NULL, NULL, &run->result->plan));
    plan *values = run->result->plan;
    values->limit = 0;
    for (size_t i = 0; i < row.field_count; i++)
        TRY(PUSH(scope, &values->made, new_column(run->cx, row.fields[i].name, type_child(row, i))));
    return columns_append(scope, &values->columns, values->made);
}

status answer_add_value(const command_run *run, datum value) {
    plan *values = run->result->plan;
    type t = values->made.items[values->exprs.count % values->made.count].type;
    datum copy;
    expr *cell;
    TRY(datum_copy(run->b->scope, t, &value, &copy));
    TRY(expr_literal(run->cx, run->b->scope, t, copy, NOWHERE, &cell));
    TRY(PUSH(run->b->scope, &values->exprs, cell));
    values->limit = values->exprs.count / values->made.count;
    return OK;
}

status answer_add_text(const command_run *run, str value) {
    return answer_add_value(run, (datum){.bytes = value, .is_null = !value.data});
}

status answer_add_count(const command_run *run, size_t value) {
    return answer_add_value(run, (datum){.integer = (int64_t)value});
}

status answer_add_flag(const command_run *run, bool value) {
    return answer_add_value(run, (datum){.integer = value});
}

status answer_add_pair(const command_run *run, str first, str second) {
    TRY(answer_add_text(run, first));
    return answer_add_text(run, second);
}
