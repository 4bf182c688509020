/* describe.c: DESCRIBE and SHOW COLUMNS. A table is described as the query that reads it. */
#include "api/command/command.h"
#include "function/function.h"
#include "function/misc/unsupported.h"
#include "sql/utility.h"

status list_columns(const command_run *run) {
    plan *query;
    TRY(bind_statement_query(run->b, run->written->query, &query));
    TRY(answer_start(run, "col_name STRING"));
    for (size_t i = 0; i < query->columns.count; i++)
        TRY(answer_add_text(run, query->columns.items[i].name));
    return OK;
}

/* Absent unless it is a table that is described. */
static status find_rules(const command_run *run, const column_rules **out) {
    catalog_entry *entry = NULL, *log;
    str folder = {0};
    if (run->written->name.count) TRY(catalog_resolve(run->cx, run->scope, run->catalog, run->written->name, &entry));
    *out = entry ? entry->rules.items : NULL;
    if (entry && entry->kind == ENTRY_FILE_VIEW && entry->files.options.count == 1)
        TRY(find_delta_folder(run->cx, &entry->files, &folder));
    if (!folder.data) return OK;
    TRY(bind_log(run->b, folder, &log));
    *out = log->log->metadata->rules;
    return OK;
}

status describe_query(const command_run *run) {
    plan *query;
    TRY(bind_statement_query(run->b, run->written->query, &query));
    const column_rules *rules;
    TRY(find_rules(run, &rules));
    TRY(answer_start(run, "col_name STRING, data_type STRING, comment STRING"));
    for (size_t i = 0; i < query->columns.count; i++) {
        text spelling = {.scope = run->scope};
        str type_text;
        type_write(&spelling, query->columns.items[i].type);
        TRY(text_finish(&spelling, &type_text));
        TRY(answer_add_pair(run, query->columns.items[i].name, type_text));
        TRY(answer_add_text(run, rules ? rules[i].comment : (str){0}));
    }
    return OK;
}

static status describe_overload(const command_run *run, const function *row) {
    str line;
    TRY(str_format(run->scope, &line, "Usage: %s%s - %s", row->name, row->signature, row->doc));
    TRY(answer_add_text(run, line));
    if (!run->written->utility->extended) return OK;
    TRY(str_format(run->scope, &line, "Example: SELECT %s gives %s", row->example, row->result));
    return answer_add_text(run, line);
}

status describe_function(const command_run *run) {
    str name = run->written->name.items[run->written->name.count - 1], heading;
    const function *first = function_find(name);
    if (!first || (first->flags & FN_INTERNAL)) return fail_unknown_function(run->cx, run->written->at, name);
    TRY(answer_start(run, "function_desc STRING"));
    TRY(str_format(run->scope, &heading, "Function: %s", first->name));
    TRY(answer_add_text(run, heading));
    for (const function *row = first; row->name && strcmp(row->name, first->name) == 0; row++)
        if (!(row->flags & FN_INTERNAL)) TRY(describe_overload(run, row));
    return OK;
}
