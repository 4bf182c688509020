/* bind_change.h: DELETE, UPDATE and MERGE as one query, which gives the changes to make. */
#pragma once

#include "catalog/row_changes.h"
#include "plan/bind.h"

typedef struct change_target {
    str name, schema;
    const table *rows;         /* with ids in a last column */
    const column_rules *rules; /* one for each of the others, or absent */
} change_target;

MUST_USE status bind_change(binder *b, const change_target *target, const ast_table_change *change, plan **out,
                            change_layout *layout);

/* Makes a value fit for a column. Struct fields go by name if `by_name`, and if they have the column's names. */
MUST_USE status bind_stored_value(binder *b, type to, column_rules rules, bool by_name, span at, expr **value);
