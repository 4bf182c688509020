#include "catalog/column_rules.h"

status check_column_rules(ctx *cx, str column, column_rules rules, const vector *values) {
    if (!rules.not_null || !values->nulls) return OK;
    if (!memchr(values->nulls, 1, values->form == FORM_CONSTANT ? 1 : values->count)) return OK;
    return fail(cx, ERR_DELTA_NOT_NULL_CONSTRAINT_VIOLATED, NOWHERE, "The column `%.*s` cannot be NULL.",
                STR_ARGS(column));
}
