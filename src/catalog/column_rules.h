/* column_rules.h: holds values to what their table's definition says of them. */
#pragma once

#include "column/vector.h"
#include "sql/ast.h"

/* Refuses a NULL in a column that is NOT NULL. */
MUST_USE status check_column_rules(ctx *cx, str column, column_rules rules, const vector *values);
