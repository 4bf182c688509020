/* target.c: what the statements that write to a table share. */
#include "api/command/command.h"
#include "catalog/delta/action.h"
#include "catalog/memory_table.h"
#include "exec/execute.h"
#include "format/options.h"
#include "plan/optimise.h"

static status open_delta_target(const command_run *run, str folder, target_use use, write_target *out) {
    TRY(bind_log(run->b, folder, &out->log));
    delta_table *delta = out->delta = out->log->log;
    if (use == TARGET_REWRITTEN || (use == TARGET_APPENDED && run->is_repeated)) {
        TRY(delta_lock(run->cx, run->scope, delta));
        TRY(delta_refresh(run->cx, delta));
    }
    TRY(delta_require(run->cx, delta, run->written->at));
    if (use != TARGET_DESCRIBED) TRY(delta_check_writable(run->cx, delta));
    out->columns = delta->metadata->columns;
    out->rules = delta->metadata->rules;
    out->partition_columns = delta->metadata->partition_columns;
    return OK;
}

status open_target(const command_run *run, target_use use, write_target *out) {
    const ast_statement *written = run->written;
    catalog_entry *entry;
    TRY(catalog_resolve(run->cx, run->b->scope, run->catalog, written->name, &entry));
    if (!entry) return fail_table_not_found(run->cx, run->catalog, written->name, written->at);
    *out = (write_target){entry, .columns = entry->columns, entry->rules.items, entry->partition_columns};
    if (entry->kind == ENTRY_MEMORY_TABLE) return OK;
    str folder = {0}, unused;
    if (entry->kind == ENTRY_FILE_VIEW && !option_find(&entry->files, "versionAsOf", &unused) &&
        !option_find(&entry->files, "timestampAsOf", &unused))
        TRY(find_delta_folder(run->cx, &entry->files, &folder));
    if (folder.data) return open_delta_target(run, folder, use, out);
    return fail(run->cx, ERR_EXPECT_TABLE_NOT_VIEW__NO_ALTERNATIVE, written->at,
                "This statement needs a table, but `%.*s` is a view.", STR_ARGS(entry->name));
}

status run_until_committed(const command_run *run, status (*attempt)(const command_run *run)) {
    command_run again = *run;
    TRY(arena_children(run->scope, 1, &again.scope));
    for (size_t attempts = 1;; attempts++) {
        status outcome = attempt(&again);
        if (outcome != ERR_DELTA_CONCURRENT_WRITE || attempts == MAX_COMMIT_ATTEMPTS) return outcome;
        arena_free(again.scope);
        run->cx->error.code = OK;
        run->b->occasion = 0;
        again.is_repeated = true;
    }
}

status start_query(const command_run *run, plan *query, flow **out) {
    execution *state;
    TRY(NEW(run->scope, state, 1));
    *state = (execution){.cx = run->cx, .scope = run->scope};
    TRY(optimise(run->cx, run->b->scope, &query));
    return open_in_order(state, query, out);
}

status create_memory_table(const command_run *run, const catalog_entry *model, catalog_entry **out) {
    catalog_entry *entry;
    TRY(catalog_entry_create(run->scope, ENTRY_MEMORY_TABLE, model->name, &entry));
    entry->temporary = model->temporary;
    TRY(str_copy(&entry->scope, model->schema, &entry->schema));
    TRY(entry_copy_columns(run, entry, model->columns));
    TRY(names_copy(&entry->scope, model->partition_columns, &entry->partition_columns));
    for (size_t i = 0; i < model->rules.count; i++) {
        column_rules copy = model->rules.items[i];
        if (copy.comment.data) TRY(str_copy(&entry->scope, copy.comment, &copy.comment));
        TRY(PUSH(&entry->scope, &entry->rules, copy));
    }
    *out = entry;
    return memory_table_create(&entry->scope, entry->name, entry->columns, &entry->table);
}

status add_metric(arena *scope, delta_change *change, const char *name, size_t value) {
    option metric = {.name = str_of(name)};
    TRY(str_format(scope, &metric.value, "%zu", value));
    return PUSH(scope, &change->metrics, metric);
}

status commit_change(const command_run *run, delta_table *target, delta_change *change) {
    if (!change->definition && change->added.count + change->removed.count == 0) return OK;
    size_t rows = 0;
    for (size_t i = 0; i < change->added.count; i++)
        rows += (size_t)change->added.items[i]->row_count;
    TRY(add_metric(run->scope, change, "numOutputRows", rows));
    TRY(add_metric(run->scope, change, "numAddedFiles", change->added.count));
    if (!change->definition) TRY(add_metric(run->scope, change, "numRemovedFiles", change->removed.count));
    return delta_commit(run->cx, target, change);
}
