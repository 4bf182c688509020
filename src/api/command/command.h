/* command.h: statements that are not queries. They run at once; one with output leaves it in result->plan. */
#pragma once

#include "api/api.h"
#include "catalog/delta/delta.h"

typedef struct command_run {
    ctx *cx;
    arena *scope; /* for the length of the command; b->scope lasts as long as its result */
    binder *b;
    const ast_statement *written;
    hitherto_result *result;
    catalog *catalog;
    bool is_repeated; /* after a conflict with another writer */
} command_run;

MUST_USE status run_command(const command_run *run);

/* answer.c. An answer is built cell by cell, row after row. A text without data is NULL. */
MUST_USE status answer_start(const command_run *run, const char *columns); /* "a STRING, b BOOLEAN" */
MUST_USE status answer_add_text(const command_run *run, str value);
MUST_USE status answer_add_flag(const command_run *run, bool value);
MUST_USE status answer_add_value(const command_run *run, datum value); /* of its column's type; copied */
MUST_USE status answer_add_count(const command_run *run, size_t value);
MUST_USE status answer_add_pair(const command_run *run, str first, str second);

/* statement.c. Completes a result from its plan, which is otherwise done after the command. */
MUST_USE status result_describe(hitherto_result *result);

/* target.c */
typedef struct write_target {
    catalog_entry *entry;
    catalog_entry *log; /* these two are absent for a table in memory */
    delta_table *delta;
    field_list columns;
    const column_rules *rules; /* one for each column, or absent */
    str_list partition_columns;
} write_target;

/* What a statement will do with its table. Those that depend on a Delta table's rows take turns. */
typedef enum target_use { TARGET_DESCRIBED, TARGET_APPENDED, TARGET_REWRITTEN } target_use;

MUST_USE status open_target(const command_run *run, target_use use, write_target *out);

/* Runs it again, on the latest version, whenever its commit conflicts with another writer's. */
MUST_USE status run_until_committed(const command_run *run, status (*attempt)(const command_run *run));

MUST_USE status start_query(const command_run *run, plan *query, flow **out);

/* An empty table in memory, with the definition of `model`, that is in no catalog yet. */
MUST_USE status create_memory_table(const command_run *run, const catalog_entry *model, catalog_entry **out);
MUST_USE status add_metric(arena *scope, delta_change *change, const char *name, size_t value);
MUST_USE status commit_change(const command_run *run, delta_table *target, delta_change *change);

/* define.c */
MUST_USE status run_create(const command_run *run);
MUST_USE status run_drop(const command_run *run);
MUST_USE status drop_entry(const command_run *run, catalog_entry *entry);
MUST_USE status entry_copy_columns(const command_run *run, catalog_entry *entry, field_list fields);

/* insert.c and copy.c */
MUST_USE status run_insert(const command_run *run);
MUST_USE status run_copy(const command_run *run);

/* change.c, upkeep.c and schema.c */
MUST_USE status run_row_change(const command_run *run);
MUST_USE status run_table_change(const command_run *run);
MUST_USE status run_schema_change(const command_run *run);
MUST_USE status find_schema(const command_run *run, str_list name, str *out); /* the current one for no name */

/* Appends the tables and lasting views of a schema. */
MUST_USE status find_relations(const command_run *run, str schema, entry_list *out);

/* partitioning.c */
MUST_USE status show_partitioning(const command_run *run);
MUST_USE status show_asof_candidates(const command_run *run);

/* pipeline.c. The second tells whether the statement names a streaming table that was waiting for a flow. */
MUST_USE status run_pipeline_statement(const command_run *run);
bool forget_declared_table(const command_run *run);

/* set.c */
MUST_USE status run_set(const command_run *run);
MUST_USE status run_reset(const command_run *run);
MUST_USE status run_set_time_zone(const command_run *run);

/* list.c and describe.c */
void sort_names(str_list names);
MUST_USE status list_schemas(const command_run *run);
MUST_USE status list_relations(const command_run *run, str schema, bool views_only);
MUST_USE status list_functions(const command_run *run);
MUST_USE status list_one(const command_run *run, const char *columns, const char *name);
MUST_USE status list_columns(const command_run *run);
MUST_USE status describe_query(const command_run *run);
MUST_USE status describe_function(const command_run *run);
