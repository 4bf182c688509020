/* change.c: DELETE, UPDATE and MERGE. One query finds the changes; then the files that have any are written anew. */
#include "api/command/change_portions.h"
#include "api/command/command.h"
#include "catalog/memory_table.h"
#include "plan/bind_change.h"

static size_t count_all(const size_t counts[ROW_ACTIONS]) {
    return counts[ROW_UPDATE] + counts[ROW_DELETE] + counts[ROW_INSERT];
}

/* Before anything is changed, so that a statement which took effect cannot fail after all. */
static status answer_counts(const command_run *run, const size_t counts[ROW_ACTIONS]) {
    bool merges = run->written->change->source != NULL;
    TRY(answer_start(
        run,
        merges ? "num_affected_rows BIGINT, num_updated_rows BIGINT, num_deleted_rows BIGINT, num_inserted_rows BIGINT"
               : "num_affected_rows BIGINT"));
    TRY(answer_add_count(run, count_all(counts)));
    for (size_t action = 0; action < ROW_ACTIONS && merges; action++)
        TRY(answer_add_count(run, counts[action]));
    return result_describe(run->result);
}

static status start_changes(const command_run *run, const write_target *target, const table *rows,
                            change_layout *layout, flow **out) {
    const ast_table_change *change = run->written->change;
    change_target named = {change->alias, .rows = rows, .rules = target->rules};
    if (!change->alias.data) {
        named.name = target->entry->name;
        named.schema = target->entry->schema;
    }
    plan *query;
    TRY(bind_change(run->b, &named, change, &query, layout));
    return start_query(run, query, out);
}

static status start_new_rows(ctx *cx, arena *scope, const row_changes *changes, const table *old_rows, index_list files,
                             flow **out) {
    TRY(scan_whole(cx, scope, old_rows, out));
    return row_changes_apply(scope, changes, files, *out, out);
}

static status change_in_memory(const command_run *run, const write_target *target) {
    table *numbered;
    change_layout layout;
    flow *rows;
    row_store found;
    row_changes changes;
    TRY(memory_table_numbered(run->b->scope, target->entry->table, &numbered));
    TRY(start_changes(run, target, numbered, &layout, &rows));
    TRY(store_collect(run->cx, run->scope, rows, &found));
    TRY(row_changes_index(run->cx, run->scope, layout, 1, found, &changes));
    TRY(answer_counts(run, changes.counts));
    if (count_all(changes.counts) == 0) return OK;
    catalog_entry *replacement;
    index_list only_file = {&(size_t){0}, 1};
    TRY(start_new_rows(run->cx, run->scope, &changes, numbered, only_file, &rows));
    TRY(create_memory_table(run, target->entry, &replacement));
    TRY(memory_table_append(run->cx, run->scope, replacement->table, replacement->rules, rows));
    catalog_put(run->catalog, replacement);
    return OK;
}

static const char *operation_name(const ast_table_change *change) {
    if (change->source) return "MERGE";
    return change->clauses.items[0].action == ROW_DELETE ? "DELETE" : "UPDATE";
}

/* What the portions of a Delta table's changes add up to. */
typedef struct rewrite {
    arena *scope;
    const delta_table *delta;
    delta_file_list files;
    change_layout layout;
    delta_change change;
    size_t counts[ROW_ACTIONS];
} rewrite;

static status rewrite_files(ctx *cx, arena *scope, void *job, row_store portion) {
    rewrite *self = job;
    row_changes changes;
    delta_file_list rewritten = {0};
    index_list positions = {0};
    TRY(row_changes_index(cx, scope, self->layout, self->files.count, portion, &changes));
    for (size_t action = 0; action < ROW_ACTIONS; action++)
        self->counts[action] += changes.counts[action];
    for (size_t i = 0; i < self->files.count; i++) {
        const delta_file *data = self->files.items[i];
        if (count_all(changes.files[i].counts) == 0) continue;
        TRY(PUSH(self->scope, &self->change.removed, data));
        if ((int64_t)changes.files[i].counts[ROW_DELETE] == data->row_count) continue;
        TRY(PUSH(scope, &rewritten, data));
        TRY(PUSH(scope, &positions, i));
    }
    table *numbered;
    flow *rows;
    TRY(delta_scan(cx, scope, self->delta, rewritten, WITH_ROW_IDS, &numbered));
    TRY(start_new_rows(cx, scope, &changes, numbered, positions, &rows));
    return delta_write(cx, self->scope, self->delta, self->delta->metadata, rows, &self->change.added);
}

static status change_files(const command_run *run, const write_target *target) {
    rewrite job = {run->scope, target->delta,
                   .change = {operation_name(run->written->change), .depends_on_rows = true}};
    table *numbered;
    flow *changes;
    TRY(delta_list_files(run->b->scope, job.delta, &job.files));
    TRY(delta_scan(run->cx, run->b->scope, job.delta, job.files, WITH_ROW_IDS, &numbered));
    TRY(start_changes(run, target, numbered, &job.layout, &changes));
    TRY(for_each_portion(&(execution){run->cx, run->scope}, changes, job.files.count, rewrite_files, &job));
    TRY(answer_counts(run, job.counts));
    TRY(add_metric(run->scope, &job.change, "numUpdatedRows", job.counts[ROW_UPDATE]));
    TRY(add_metric(run->scope, &job.change, "numDeletedRows", job.counts[ROW_DELETE]));
    TRY(add_metric(run->scope, &job.change, "numInsertedRows", job.counts[ROW_INSERT]));
    return commit_change(run, target->delta, &job.change);
}

status run_row_change(const command_run *run) {
    write_target target;
    TRY(open_target(run, TARGET_REWRITTEN, &target));
    return (target.delta ? change_files : change_in_memory)(run, &target);
}
