/* warehouse.h: tables, views and schemas that outlive the process, in the folder that the settings name.
 * A schema is the folder `name.db`, or the warehouse itself for `default`. In it, a table is the Delta table `name`.
 * A view, or a table whose files are elsewhere, is the definition `name.json`. Nothing is cached here, so other
 * processes' changes show at once. Without a warehouse, those that look for something find nothing. */
#pragma once

#include "catalog/catalog.h"

MUST_USE status warehouse_resolve(ctx *cx, arena *scope, str folder, const char **out); /* for the setting */

/* Refuses a name that is not letters, digits and _ alone, so that none can act as a path. */
MUST_USE status check_stored_name(ctx *cx, str name);

/* The folder of a schema, or with a name that of a table. It checks both names. */
MUST_USE status warehouse_path(ctx *cx, arena *scope, str schema, str name, str *out);

MUST_USE status warehouse_find(ctx *cx, arena *holder, str schema, str name, catalog_entry **out);
MUST_USE status warehouse_has_schema(ctx *cx, str schema, bool *out);

/* These append names. The first may give some that warehouse_find does not find. */
MUST_USE status warehouse_list(ctx *cx, arena *scope, str schema, str_list *out);
MUST_USE status warehouse_list_schemas(ctx *cx, arena *scope, str_list *out);

/* Stores a view of a query or of files. Unless it replaces, `*stored` is false if its name is taken. */
MUST_USE status warehouse_define(ctx *cx, arena *scope, const catalog_entry *entry, bool replaces, bool *stored);

MUST_USE status warehouse_drop(ctx *cx, const catalog_entry *entry);
