/* catalog.h: a connection's views and tables, by name. */
#pragma once

#include "format/table.h"

typedef enum entry_kind { ENTRY_QUERY_VIEW, ENTRY_FILE_VIEW, ENTRY_FRAME_VIEW, ENTRY_MEMORY_TABLE } entry_kind;

/* Counted, so that a result can still be read after its table is dropped. */
typedef struct catalog_entry {
    arena scope; /* holds everything below */
    atomic_size_t references;
    entry_kind kind;
    str name;
    bool temporary; /* a temporary view hides a table of the same name */
    field_list columns;
    length_limit_list length_limits;
    str sql;                                    /* of a query view */
    const ast_query *tree;                      /* in its place, of a view of a DataFrame */
    LIST(struct catalog_entry *) kept_views;    /* the temporary views that such a tree read when it was made */
    settings bound_with;                        /* a view keeps the meaning that it had when it was made */
    const struct stateful_processor *processor; /* optional: what such a view passes its rows through */
    file_request files;
    table *table;
    struct catalog_entry *next;
} catalog_entry;

typedef struct catalog {
    catalog_entry *entries;
} catalog;

/* The entry lives until `holder` is freed, and longer if it is put in a catalog. */
MUST_USE status catalog_entry_create(arena *holder, entry_kind kind, str name, catalog_entry **out);
MUST_USE status catalog_entry_hold(arena *holder, catalog_entry *entry);

/* Takes `name`, `default.name` or `spark_catalog.default.name`. Only the first finds temporary views. */
catalog_entry *catalog_find(const catalog *all, str_list name);
catalog_entry *catalog_find_exactly(const catalog *all, str name, bool temporary);
bool catalog_has_schema_of(str_list name);
MUST_USE status fail_table_not_found(ctx *cx, str_list name, span at);

void catalog_put(catalog *all, catalog_entry *entry); /* replaces its namesake */
void catalog_remove(catalog *all, catalog_entry *entry);
void catalog_clear(catalog *all);
