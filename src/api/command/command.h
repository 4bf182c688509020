/* command.h: statements that are not queries. They run at once; one with output leaves it in result->plan. */
#pragma once

#include "api/api.h"

typedef struct command_run {
    ctx *cx;
    arena *scope; /* for the length of the command; b->scope lasts as long as its result */
    binder *b;
    const ast_statement *written;
    hitherto_result *result;
    catalog *catalog;
} command_run;

MUST_USE status run_command(const command_run *run);

/* answer.c. An answer is built cell by cell, row after row. A text without data is NULL. */
MUST_USE status answer_start(const command_run *run, const char *columns); /* "a STRING, b BOOLEAN" */
MUST_USE status answer_add_text(const command_run *run, str value);
MUST_USE status answer_add_flag(const command_run *run, bool value);
MUST_USE status answer_add_pair(const command_run *run, str first, str second);

/* define.c */
MUST_USE status run_create(const command_run *run);
MUST_USE status run_drop(const command_run *run);
MUST_USE status entry_copy_columns(const command_run *run, catalog_entry *entry, field_list fields);
MUST_USE status entry_copy_length_limits(catalog_entry *entry, length_limit_list limits);

/* insert.c */
MUST_USE status run_insert(const command_run *run);
MUST_USE status run_copy(const command_run *run);
MUST_USE status append_query(const command_run *run, table *target, plan *query);

/* partitioning.c */
MUST_USE status show_partitioning(const command_run *run);
MUST_USE status show_asof_candidates(const command_run *run);

/* set.c */
MUST_USE status run_set(const command_run *run);
MUST_USE status run_reset(const command_run *run);
MUST_USE status run_set_time_zone(const command_run *run);

/* list.c and describe.c */
void sort_names(str_list names);
MUST_USE status list_relations(const command_run *run, bool views_only);
MUST_USE status list_functions(const command_run *run);
MUST_USE status list_one(const command_run *run, const char *columns, const char *name);
MUST_USE status list_columns(const command_run *run);
MUST_USE status describe_query(const command_run *run);
MUST_USE status describe_function(const command_run *run);
