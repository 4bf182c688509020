/* upkeep.c: the statements that look after a Delta table, or describe it. */
#include "api/command/command.h"
#include "catalog/delta/action.h"
#include "function/json/read.h"
#include "sql/table_statement.h"
#include "value/number.h"

#define RETENTION_CHECK "spark.databricks.delta.retentionDurationCheck.enabled"

enum { MILLISECONDS_PER_HOUR = 3600000, MOST_HOURS = 1 << 30 };

static status open_delta(const command_run *run, target_use use, delta_table **out) {
    write_target target;
    TRY(open_target(run, use, &target));
    *out = target.delta;
    if (*out) return OK;
    return fail(run->cx, ERR_DELTA_MISSING_DELTA_TABLE, run->written->at,
                "This statement needs a Delta table, but `%.*s` is in memory.", STR_ARGS(target.entry->name));
}

static status optimize(const command_run *run) {
    delta_table *target = NULL;
    delta_change made;
    TRY(open_delta(run, TARGET_REWRITTEN, &target));
    TRY(delta_optimize(run->cx, run->scope, target, &made));
    TRY(answer_start(run, "path STRING, metrics STRUCT<numFilesAdded BIGINT, numFilesRemoved BIGINT>"));
    TRY(answer_add_text(run, target->folder));
    datum counts[] = {{.integer = (int64_t)made.added.count}, {.integer = (int64_t)made.removed.count}};
    return answer_add_value(run, (datum){.items = counts, .count = COUNT_OF(counts)});
}

static status choose_retention(const command_run *run, const delta_table *target, int64_t *out) {
    str written = run->written->change->hours, is_checked;
    TRY(delta_retention(run->cx, target->metadata, out));
    if (!written.data) return OK;
    double hours, safe_hours = (double)*out / MILLISECONDS_PER_HOUR;
    if (!number_parse_double(written, &hours) || !(hours <= MOST_HOURS))
        return fail(run->cx, ERR_INVALID_ARGUMENT, run->written->at, "VACUUM cannot retain %.*s hours.",
                    STR_ARGS(written));
    *out = (int64_t)(hours * MILLISECONDS_PER_HOUR);
    TRY(setting_read(run->result->connection, run->scope, STR(RETENTION_CHECK), &is_checked));
    if (hours >= safe_hours || str_is(is_checked, "false")) return OK;
    return fail(
        run->cx, ERR_DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT, run->written->at,
        "Retaining less than %g hours can delete files that others are reading or writing. If nobody is, set " RETENTION_CHECK
        " to false.",
        safe_hours);
}

static status vacuum(const command_run *run) {
    delta_table *target = NULL;
    int64_t retention;
    str_list paths = {0};
    bool only_lists = run->written->change->dry_run;
    TRY(open_delta(run, TARGET_REWRITTEN, &target));
    TRY(choose_retention(run, target, &retention));
    TRY(delta_vacuum(run->cx, run->scope, target, retention, only_lists, &paths));
    TRY(answer_start(run, "path STRING"));
    if (!only_lists) return answer_add_text(run, target->folder);
    for (size_t i = 0; i < paths.count; i++)
        TRY(answer_add_text(run, paths.items[i]));
    return OK;
}

static status change_properties(const command_run *run) {
    delta_table *target = NULL;
    option_list properties = run->written->properties;
    TRY(open_delta(run, TARGET_REWRITTEN, &target));
    const char *operation = properties.items[0].value.data ? "SET TBLPROPERTIES" : "UNSET TBLPROPERTIES";
    return delta_commit(run->cx, target, &(delta_change){operation, .properties = properties});
}

/* The columns after the first two are members of the commit's information. */
static status add_commit(const command_run *run, const delta_table *source, delta_commit_time commit) {
    arena *scope = &run->cx->scratch;
    column_list columns = run->result->plan->made;
    delta_version contents;
    TRY(delta_read_version(run->cx, scope, source, commit.version, &contents));
    TRY(answer_add_value(run, (datum){.integer = commit.version}));
    TRY(answer_add_value(run, (datum){.integer = commit.time * 1000}));
    for (size_t i = 2; i < columns.count; i++) {
        str name, member;
        TRY(str_copy(scope, columns.items[i].name, &name));
        member = json_member(scope, contents.commit_info, name.data);
        json_reader reader = {.cx = run->cx, .options = &(json_options){0}, .in = json_cursor_of(scope, member, 0)};
        datum value = NULL_DATUM;
        if (member.data) TRY(json_read_value(&reader, columns.items[i].type, &value));
        TRY(answer_add_value(run, reader.is_malformed ? NULL_DATUM : value));
    }
    return OK;
}

static status show_history(const command_run *run, const delta_table *source) {
    commit_list commits;
    TRY(delta_list_commits(run->cx, run->scope, source, &commits));
    TRY(answer_start(run, "version BIGINT, timestamp TIMESTAMP_LTZ, operation STRING, "
                          "operationParameters MAP<STRING, STRING>, readVersion BIGINT, isolationLevel STRING, "
                          "isBlindAppend BOOLEAN, operationMetrics MAP<STRING, STRING>, engineInfo STRING"));
    for (size_t i = 0; i < size_min(commits.count, run->written->change->limit); i++) {
        arena_mark mark = arena_save(&run->cx->scratch);
        TRY(add_commit(run, source, commits.items[commits.count - 1 - i]));
        arena_rewind(&run->cx->scratch, mark);
    }
    return OK;
}

static status show_detail(const command_run *run, const delta_table *source) {
    const delta_metadata *metadata = source->metadata;
    delta_file_list files;
    size_t bytes = 0;
    datum partition_columns, properties;
    TRY(delta_list_files(run->scope, source, &files));
    for (size_t i = 0; i < files.count; i++)
        bytes += (size_t)files.items[i]->size;
    TRY(encode_names(run->scope, metadata->partition_columns, &partition_columns));
    TRY(encode_options(run->scope, metadata->properties, &properties));
    TRY(answer_start(run,
                     "format STRING, id STRING, description STRING, location STRING, partitionColumns ARRAY<STRING>, "
                     "numFiles BIGINT, sizeInBytes BIGINT, properties MAP<STRING, STRING>"));
    TRY(answer_add_pair(run, STR("delta"), metadata->id));
    TRY(answer_add_pair(run, metadata->description.size ? metadata->description : (str){0}, source->folder));
    TRY(answer_add_value(run, partition_columns));
    TRY(answer_add_count(run, files.count));
    TRY(answer_add_count(run, bytes));
    return answer_add_value(run, properties);
}

static status show_properties(const command_run *run, const delta_table *source) {
    option_list properties = source->metadata->properties;
    TRY(answer_start(run, "key STRING, value STRING"));
    for (size_t i = 0; i < properties.count; i++)
        TRY(answer_add_pair(run, properties.items[i].name, properties.items[i].value));
    return OK;
}

static status show(const command_run *run, status (*describe)(const command_run *, const delta_table *)) {
    delta_table *source = NULL;
    TRY(open_delta(run, TARGET_DESCRIBED, &source));
    run->result->kind = HITHERTO_ROWS;
    return describe(run, source);
}

status run_table_change(const command_run *run) {
    switch (run->written->change->kind) {
    case CHANGE_ROWS: return run_until_committed(run, run_row_change);
    case CHANGE_OPTIMIZE: return run_until_committed(run, optimize);
    case CHANGE_VACUUM:
        if (run->written->change->dry_run) run->result->kind = HITHERTO_ROWS;
        return vacuum(run);
    case CHANGE_PROPERTIES: return run_until_committed(run, change_properties);
    case CHANGE_SHOW_HISTORY: return show(run, show_history);
    case CHANGE_SHOW_DETAIL: return show(run, show_detail);
    case CHANGE_SHOW_PROPERTIES: return show(run, show_properties);
    default: return run_schema_change(run);
    }
}
