/* change.c: DELETE, UPDATE and MERGE. One query finds the changes; then the files that have any are written anew. */
#include "api/command/command.h"
#include "catalog/memory_table.h"
#include "plan/bind_change.h"

static size_t count_all(const size_t counts[ROW_ACTIONS]) {
    return counts[ROW_UPDATE] + counts[ROW_DELETE] + counts[ROW_INSERT];
}

/* Before anything is changed, so that a statement which took effect cannot fail after all. */
static status answer_counts(const command_run *run, const row_changes *changes) {
    bool merges = run->written->change->source != NULL;
    TRY(answer_start(
        run,
        merges ? "num_affected_rows BIGINT, num_updated_rows BIGINT, num_deleted_rows BIGINT, num_inserted_rows BIGINT"
               : "num_affected_rows BIGINT"));
    TRY(answer_add_count(run, count_all(changes->counts)));
    for (size_t action = 0; action < ROW_ACTIONS && merges; action++)
        TRY(answer_add_count(run, changes->counts[action]));
    return result_describe(run->result);
}

static status find_changes(const command_run *run, const write_target *target, const table *rows, size_t file_count,
                           row_changes *out) {
    const ast_table_change *change = run->written->change;
    change_target named = {change->alias, .rows = rows, .rules = target->rules};
    if (!change->alias.data) {
        named.name = target->entry->name;
        named.schema = target->entry->schema;
    }
    plan *query;
    change_layout layout;
    flow *changes;
    TRY(bind_change(run->b, &named, change, &query, &layout));
    TRY(start_query(run, query, &changes));
    TRY(row_changes_collect(run->cx, run->scope, layout, file_count, changes, out));
    return answer_counts(run, out);
}

static status start_new_rows(const command_run *run, const row_changes *changes, const table *old_rows,
                             index_list files, flow **out) {
    TRY(scan_whole(run->cx, run->scope, old_rows, out));
    return row_changes_apply(run->scope, changes, files, *out, out);
}

static status change_in_memory(const command_run *run, const write_target *target, row_changes *changes) {
    table *numbered;
    catalog_entry *replacement;
    flow *rows;
    index_list only_file = {0};
    TRY(memory_table_numbered(run->b->scope, target->entry->table, &numbered));
    TRY(find_changes(run, target, numbered, 1, changes));
    if (count_all(changes->counts) == 0) return OK;
    TRY(PUSH(run->scope, &only_file, 0));
    TRY(start_new_rows(run, changes, numbered, only_file, &rows));
    TRY(create_memory_table(run, target->entry, &replacement));
    TRY(memory_table_append(run->cx, run->scope, replacement->table, replacement->rules, rows));
    catalog_put(run->catalog, replacement);
    return OK;
}

static const char *operation_name(const ast_table_change *change) {
    if (change->source) return "MERGE";
    return change->clauses.items[0].action == ROW_DELETE ? "DELETE" : "UPDATE";
}

static status change_files(const command_run *run, const write_target *target, row_changes *changes) {
    delta_table *delta = target->delta;
    delta_file_list files, rewritten = {0};
    index_list positions = {0};
    table *numbered;
    flow *rows;
    delta_change change = {operation_name(run->written->change), .depends_on_rows = true};
    TRY(delta_list_files(run->b->scope, delta, &files));
    TRY(delta_scan(run->cx, run->b->scope, delta, files, WITH_ROW_IDS, &numbered));
    TRY(find_changes(run, target, numbered, files.count, changes));
    for (size_t i = 0; i < files.count; i++) {
        const size_t *counts = changes->files[i].counts;
        if (count_all(counts) == 0) continue;
        TRY(PUSH(run->scope, &change.removed, files.items[i]));
        if ((int64_t)counts[ROW_DELETE] == files.items[i]->row_count) continue;
        TRY(PUSH(run->scope, &rewritten, files.items[i]));
        TRY(PUSH(run->scope, &positions, i));
    }
    TRY(delta_scan(run->cx, run->scope, delta, rewritten, WITH_ROW_IDS, &numbered));
    TRY(start_new_rows(run, changes, numbered, positions, &rows));
    TRY(delta_write(run->cx, run->scope, delta, delta->metadata, rows, &change.added));
    TRY(add_metric(run->scope, &change, "numUpdatedRows", changes->counts[ROW_UPDATE]));
    TRY(add_metric(run->scope, &change, "numDeletedRows", changes->counts[ROW_DELETE]));
    TRY(add_metric(run->scope, &change, "numInsertedRows", changes->counts[ROW_INSERT]));
    return commit_change(run, delta, &change);
}

status run_row_change(const command_run *run) {
    write_target target;
    row_changes changes = {0};
    TRY(open_target(run, TARGET_REWRITTEN, &target));
    return target.delta ? change_files(run, &target, &changes) : change_in_memory(run, &target, &changes);
}
