/* memory_table.h: tables held in memory, with dictionaries for repetitive strings and bounds for each batch. */
#pragma once

#include "format/table.h"

/* `home` holds the table and all that is appended to it. */
MUST_USE status memory_table_create(arena *home, str name, field_list fields, table **out);

/* The same rows, with their positions in one more BIGINT column. */
MUST_USE status memory_table_numbered(arena *scope, const table *source, table **out);

/* Adds all of the rows or, on failure, none. Scans already open do not see them. */
MUST_USE status memory_table_append(ctx *cx, arena *scope, table *target, rule_list rules, flow *rows);
