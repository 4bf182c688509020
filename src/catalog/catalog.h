/* catalog.h: a connection's views and tables, by name. */
#pragma once

#include "format/table.h"

typedef enum entry_kind {
    ENTRY_QUERY_VIEW,
    ENTRY_FILE_VIEW, /* a Delta table too, whose format is "delta" */
    ENTRY_FRAME_VIEW,
    ENTRY_MEMORY_TABLE,
    ENTRY_SCHEMA,
    ENTRY_DELTA_LOG, /* what has been read of the log in the folder `name` */
} entry_kind;

/* Counted, so that a result can still be read after its table is dropped. */
typedef struct catalog_entry {
    arena scope; /* holds everything below */
    atomic_size_t references;
    entry_kind kind;
    str name, schema; /* a temporary view has no schema */
    bool temporary;   /* a temporary view hides a table of the same name */
    field_list columns;
    rule_list rules; /* one for each column, or none */
    str_list partition_columns;
    str stored_at;         /* in the warehouse: the file that defines it, or the folder that it owns */
    str sql;               /* of a query view */
    const ast_query *tree; /* in its place, of a view of a DataFrame */
    LIST(struct catalog_entry *) kept_views;    /* the temporary views that such a tree read when it was made */
    settings bound_with;                        /* a view keeps the meaning that it had when it was made */
    const struct stateful_processor *processor; /* optional: what such a view passes its rows through */
    file_request files;
    table *table;
    struct delta_table *log;
    uint64_t occasion; /* on which the log was last refreshed */
    size_t uses;
    struct catalog_entry *next;
} catalog_entry;

typedef LIST(catalog_entry *) entry_list;

typedef struct catalog {
    catalog_entry *entries, *schemas; /* those that are in no warehouse */
    catalog_entry *logs;              /* the last used first */
    struct name_overlay *overlay;     /* while a pipeline binds its flows: asked about each name first */
} catalog;

/* The entry lives until `holder` is freed, and longer if it is put in a catalog. */
MUST_USE status catalog_entry_create(arena *holder, entry_kind kind, str name, catalog_entry **out);
MUST_USE status catalog_entry_hold(arena *holder, catalog_entry *entry);

/* These take `name`, `schema.name` or `spark_catalog.schema.name`. The first has no data for anything else. */
str schema_of_name(const ctx *cx, str_list name);
str current_schema(const ctx *cx);

/* Looks in memory, then in the warehouse, and also takes delta.`path`. Only a bare name finds a temporary view.
 * The entry is NULL if there is none, and otherwise lives as long as `holder`. */
MUST_USE status catalog_resolve(ctx *cx, arena *holder, const catalog *all, str_list name, catalog_entry **out);
bool is_delta_path(str_list name);

/* In memory alone. An empty schema finds temporary views. */
catalog_entry *catalog_find_exactly(const catalog *all, str schema, str name);
MUST_USE status fail_table_not_found(ctx *cx, const catalog *all, str_list name, span at);

void catalog_put(catalog *all, catalog_entry *entry); /* replaces its namesake */
void catalog_remove(catalog *all, catalog_entry *entry);
void catalog_clear(catalog *all);

MUST_USE status catalog_has_schema(ctx *cx, const catalog *all, str name, bool *out);
MUST_USE status catalog_require_schema(ctx *cx, const catalog *all, str name, span at);

/* The Delta table in a folder, which lives as long as `holder`. It is brought up to date unless that was already done
 * on this occasion, so all that one statement reads of it is of one version. */
MUST_USE status catalog_open_log(ctx *cx, arena *holder, catalog *all, str folder, uint64_t occasion,
                                 catalog_entry **out);

/* Gives the folder if the request is for a Delta table, by its format or else by what is there; or else no data. */
MUST_USE status find_delta_folder(ctx *cx, const file_request *request, str *out);
MUST_USE status entry_point_at_delta(catalog_entry *entry, str folder);
