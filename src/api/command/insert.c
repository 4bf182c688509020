/* insert.c: INSERT INTO and INSERT OVERWRITE. */
#include "api/command/command.h"
#include "catalog/memory_table.h"
#include "format/name_index.h"
#include "function/cast.h"
#include "function/evaluate.h"
#include "plan/bind_change.h"

/* For each of the table's columns, the constant that PARTITION gives it, if any. */
static status bind_partition_values(const command_run *run, const write_target *target, expr ***out) {
    const ast_statement *written = run->written;
    name_index names;
    TRY(name_index_create(run->scope, type_struct(target->columns), &names));
    TRY(NEW(run->scope, *out, target->columns.count));
    for (size_t i = 0; i < written->partition_columns.count; i++) {
        bool partitions = false;
        for (size_t j = 0; j < target->partition_columns.count; j++)
            partitions |= names_agree(run->cx, target->partition_columns.items[j], written->partition_columns.items[i]);
        if (!partitions)
            return fail(run->cx, ERR_NON_PARTITION_COLUMN, written->at, "The table is not partitioned by `%.*s`.",
                        STR_ARGS(written->partition_columns.items[i]));
    }
    for (size_t i = 0; i < written->partition_values.count; i++) {
        const ast_expr *given = written->partition_values.items[i];
        size_t position;
        TRY(name_index_find(run->cx, &names, given->argument_name, &position));
        if ((*out)[position])
            return fail(run->cx, ERR_DUPLICATE_KEY, given->at, "PARTITION gives `%.*s` twice.",
                        STR_ARGS(given->argument_name));
        type t;
        datum value;
        expr *constant;
        TRY(bind_constant(run->b, given, &t, &value));
        TRY(expr_literal(run->cx, run->b->scope, t, value, given->at, &constant));
        t = target->columns.items[position].type;
        TRY(cast_explicit(run->cx, run->b->scope, constant, t, CAST_ANSI, given->at, &constant));
        TRY(evaluate_constant(run->cx, run->b->scope, constant, &value));
        TRY(expr_literal(run->cx, run->b->scope, t, value, given->at, &(*out)[position]));
    }
    return OK;
}

/* For each of the table's columns, the position of the query's column that fills it, or NOT_FOUND. */
static status match_insert_columns(const command_run *run, field_list fields, expr *const *fixed, column_list given,
                                   size_t **out) {
    field_list named = run->written->columns;
    size_t unfixed = fields.count - run->written->partition_values.count,
           expected = named.count ? named.count : unfixed;
    if (unfixed < fields.count && given.count > unfixed)
        return fail(run->cx, ERR_INSERT_PARTITION_COLUMN_ARITY_MISMATCH, run->written->at,
                    "PARTITION leaves %zu columns to fill, but INSERT is given %zu.", unfixed, given.count);
    if (given.count > expected || (given.count < expected && !run->written->by_name)) {
        status code = given.count > expected ? ERR_INSERT_COLUMN_ARITY_MISMATCH__TOO_MANY_DATA_COLUMNS
                                             : ERR_INSERT_COLUMN_ARITY_MISMATCH__NOT_ENOUGH_DATA_COLUMNS;
        return fail(run->cx, code, run->written->at, "INSERT needs %zu columns, but is given %zu.", expected,
                    given.count);
    }
    name_index names;
    TRY(name_index_create(run->scope, type_struct(fields), &names));
    TRY(ALLOCATE(run->scope, *out, fields.count));
    bool by_position = !named.count && !run->written->by_name;
    for (size_t i = 0, next = 0; i < fields.count; i++)
        (*out)[i] = by_position && !fixed[i] ? next++ : NOT_FOUND;
    for (size_t source = 0; source < given.count && !by_position; source++) {
        str name = named.count ? named.items[source].name : given.items[source].name;
        size_t target;
        TRY(name_index_find(run->cx, &names, name, &target));
        if (target == NO_FIELD)
            return fail(run->cx, ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION, run->written->at,
                        "The table has no column `%.*s`.", STR_ARGS(name));
        if (fixed[target] || (*out)[target] != NOT_FOUND)
            return fail(run->cx,
                        fixed[target] ? ERR_STATIC_PARTITION_COLUMN_IN_INSERT_COLUMN_LIST : ERR_COLUMN_ALREADY_EXISTS,
                        run->written->at, "INSERT fills `%.*s` twice.", STR_ARGS(name));
        (*out)[target] = source;
    }
    return OK;
}

static status start_inserted_rows(const command_run *run, const write_target *target, expr *const *fixed, flow **out) {
    field_list fields = target->columns;
    arena *scope = run->b->scope;
    size_t *sources = NULL;
    plan *rows;
    TRY(bind_statement_query(run->b, run->written->query, &rows));
    TRY(match_insert_columns(run, fields, fixed, rows->columns, &sources));
    expr_list values = {0};
    for (size_t i = 0; i < fields.count; i++) {
        expr *value = fixed[i];
        span at = run->written->at;
        if (sources[i] != NOT_FOUND)
            TRY(expr_column(run->cx, scope, rows->columns.items[sources[i]], at, &value));
        else if (!value)
            TRY(expr_literal(run->cx, scope, fields.items[i].type, NULL_DATUM, at, &value));
        TRY(bind_stored_value(run->b, fields.items[i].type, target->rules ? target->rules[i] : (column_rules){0},
                              run->written->by_name, at, &value));
        TRY(PUSH(scope, &values, value));
    }
    TRY(plan_project(run->cx, scope, values, &rows));
    return start_query(run, rows, out);
}

static status copy_other_partitions(const command_run *run, expr *const *fixed, const catalog_entry *to) {
    arena *scope = run->b->scope;
    plan *rows;
    flow *kept;
    expr_list terms = {0};
    expr *test;
    TRY(bind_statement_query(run->b, &(ast_query){QUERY_TABLE, run->written->at, .name = run->written->name}, &rows));
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (!fixed[i]) continue;
        TRY(expr_column(run->cx, scope, rows->columns.items[i], NOWHERE, &test));
        TRY(expr_call(run->cx, scope, "<=>", NOWHERE, &test, test, fixed[i]));
        TRY(PUSH(scope, &terms, test));
    }
    TRY(join_conjuncts(run->cx, scope, terms, &test));
    TRY(expr_call(run->cx, scope, "not", NOWHERE, &test, test));
    TRY(plan_filter(scope, test, &rows));
    TRY(start_query(run, rows, &kept));
    return memory_table_append(run->cx, run->scope, to->table, to->rules, kept);
}

static status insert_in_memory(const command_run *run, catalog_entry *entry, expr *const *fixed, flow *rows) {
    bool overwrites = run->written->overwrite;
    if (overwrites) TRY(create_memory_table(run, entry, &entry));
    if (overwrites && run->written->partition_values.count) TRY(copy_other_partitions(run, fixed, entry));
    if (rows) TRY(memory_table_append(run->cx, run->scope, entry->table, entry->rules, rows));
    if (overwrites) catalog_put(run->catalog, entry);
    return OK;
}

static status list_overwritten_files(const command_run *run, const delta_table *target, expr *const *fixed,
                                     delta_file_list *out) {
    const delta_metadata *metadata = target->metadata;
    delta_file_list files;
    TRY(delta_list_files(run->scope, target, &files));
    for (size_t i = 0; i < files.count; i++) {
        bool matches = true, is_known;
        for (size_t j = 0; j < metadata->partitions.count && matches; j++) {
            size_t position = metadata->partitions.items[j];
            bounds value;
            if (!fixed[position]) continue;
            TRY(delta_file_bounds(run->cx, run->scope, metadata, files.items[i], position, &value, &is_known));
            matches = datum_compare(fixed[position]->type, &value.min, &fixed[position]->value) == 0;
        }
        if (matches) TRY(PUSH(run->scope, out, files.items[i]));
    }
    return OK;
}

status run_insert(const command_run *run) {
    const ast_statement *written = run->written;
    write_target target;
    expr **fixed;
    flow *rows = NULL;
    TRY(open_target(run, written->overwrite ? TARGET_REWRITTEN : TARGET_APPENDED, &target));
    size_t uses = target.log ? target.log->uses : 0;
    TRY(bind_partition_values(run, &target, &fixed));
    if (written->query) TRY(start_inserted_rows(run, &target, fixed, &rows));
    if (!target.log) return insert_in_memory(run, target.entry, fixed, rows);
    delta_change change = {.operation = rows ? "WRITE" : "TRUNCATE",
                           .removes_all = written->overwrite && written->partition_values.count == 0,
                           .depends_on_rows = written->overwrite || target.log->uses != uses};
    TRY(PUSH(run->scope, &change.parameters,
             (option){STR("mode"), written->overwrite ? STR("Overwrite") : STR("Append")}));
    if (written->overwrite) TRY(list_overwritten_files(run, target.delta, fixed, &change.removed));
    if (rows) TRY(delta_write(run->cx, run->scope, target.delta, target.delta->metadata, rows, &change.added));
    return commit_change(run, target.delta, &change);
}
