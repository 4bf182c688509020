/* partitioning.c: SHOW PARTITIONING and SHOW ASOF CANDIDATES, for programs that run one query on many machines. */
#include "plan/partitioning.h"

#include "api/command/command.h"
#include "plan/optimise.h"

static status plan_query(const command_run *run, plan **out) {
    TRY(bind_statement_query(run->b, run->written->query, out));
    return optimise(run->cx, run->b->scope, out);
}

/* Has no data for a table that is not in the catalog, such as a file. */
static str name_of(const command_run *run, const table *source) {
    for (const catalog_entry *entry = run->catalog->entries; entry; entry = entry->next)
        if (entry->table == source) return entry->name;
    return (str){0};
}

static status add_way(const command_run *run, size_t number, partitioning way) {
    static const char *const ROLES[] = {
        [ROLE_ANY] = "any", [ROLE_KEY] = "key", [ROLE_TIME] = "time", [ROLE_WHOLE] = "whole"};
    str label;
    TRY(str_format(run->scope, &label, "%zu", number));
    for (const table_cut *cut = way.items; cut < way.items + way.count; cut++) {
        str column = {0}, compared_as = {0};
        if (cut->role == ROLE_KEY || cut->role == ROLE_TIME) {
            column = cut->table->fields.items[cut->field].name;
            compared_as = str_of(type_name(run->cx, cut->compared_as));
        }
        TRY(answer_add_pair(run, label, name_of(run, cut->table)));
        TRY(answer_add_text(run, str_of(ROLES[cut->role])));
        TRY(answer_add_pair(run, column, compared_as));
    }
    return OK;
}

status show_partitioning(const command_run *run) {
    plan *query;
    partitioning_list ways;
    partitioning by_time;
    TRY(plan_query(run, &query));
    TRY(find_partitionings(run->cx, run->scope, query, &ways));
    TRY(find_time_partitioning(run->scope, query, &by_time));
    TRY(PUSH(run->scope, &ways, by_time));
    TRY(answer_start(run, "way STRING, table STRING, role STRING, column STRING, type STRING"));
    for (size_t i = 0; i < ways.count; i++)
        TRY(add_way(run, i + 1, ways.items[i]));
    return OK;
}

status show_asof_candidates(const command_run *run) {
    plan *query;
    TRY(plan_query(run, &query));
    return plan_asof_candidates(run->cx, run->b->scope, query, &run->result->plan);
}
