/* dataframe.h: what the parts of the binder for DataFrame steps share. */
#pragma once

#include "plan/binder.h"
#include "sql/dataframe.h"

/* bind_lineage.c */
MUST_USE status bind_numbered_frame(binder *b, const ast_query *query, relation *out);
MUST_USE status bind_frame_name(binder *b, const clause *in, const ast_expr *node, expr **out);
MUST_USE status expand_frame_star(binder *b, const clause *in, const ast_expr *node, expr_list *out);

/* Brings back, as hidden names, the columns of earlier steps that the step's expressions may mean. */
MUST_USE status recover_columns(binder *b, const ast_query *step, relation *r);

/* bind_step.c */
MUST_USE status bind_step(binder *b, const ast_query *query, relation *out);

/* Gives each of the relation's names for which `values` has an expression that new value. */
MUST_USE status redefine_columns(binder *b, expr **values, relation *r);

/* bind_missing_values.c. These work on the step's input, which is bound already. */
MUST_USE status fill_nulls(binder *b, const ast_query *query, relation *r);
MUST_USE status drop_nulls(binder *b, const ast_query *query, relation *r);
MUST_USE status replace_values(binder *b, const ast_query *query, relation *r);

/* bind_reshape.c */
MUST_USE status conform_columns(binder *b, const ast_step *step, relation *r);
MUST_USE status unite_by_name(binder *b, const ast_query *query, relation *left);
MUST_USE status bind_field_update(binder *b, const ast_expr *node, expr_list args, expr **out);
