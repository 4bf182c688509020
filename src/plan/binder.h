/* binder.h: what the parts of the binder share. */
#pragma once

#include "function/function.h"
#include "plan/bind.h"
#include "plan/same_meaning.h"

typedef struct visible_column {
    column column; /* under the name that it goes by here */
    str qualifier;
    bool hidden;        /* a key that USING merged: reached only by name, and only when no other column has it */
    str schema;         /* if its qualifier is a table or a lasting view, with which it may be written */
    bool is_metadata;   /* the `_metadata` of files: hidden, though not by USING */
    column_id identity; /* in a DataFrame: stays the same while steps pass the column on */
} visible_column;

/* A plan, and the names by which the query around it knows its columns. */
typedef struct relation {
    plan *plan;
    LIST(visible_column) names;
} relation;

/* The values that a subquery takes from the query around it. Inside, each is a column that no plan node makes. */
typedef struct correlation {
    column_list parameters;
    expr_list values;
    str_list mentions; /* one for each reference, for the name of the subquery's column */
} correlation;

/* Select items that later items refer to. Each is computed once, into a column. */
typedef struct lateral_aliases {
    column_list columns;
    expr_list values;
} lateral_aliases;

typedef enum clause_kind {
    CLAUSE_OTHER,
    CLAUSE_SELECT,
    CLAUSE_HAVING,
    CLAUSE_QUALIFY,
    CLAUSE_ORDER,
    CLAUSE_ON
} clause_kind;

typedef struct time_window time_window;

/* Where an expression stands, which decides what its names mean. */
typedef struct clause {
    const relation *input;
    clause_kind kind;
    expr_list aliases;         /* select items that can be referred to by name */
    lateral_aliases *laterals; /* in the select list */
    expr_list group_keys;      /* in HAVING, where these hide aliases, and aliases hide other columns */
    bool in_aggregate;         /* among an aggregate's arguments, where every column hides aliases */
    const ast_window_list *windows;
    time_window *time_window;
    column_list lambda_parameters;           /* innermost last */
    const struct clause *outer;              /* as in Spark, a subquery sees one level out and no further */
    correlation *captured;                   /* set when this is a subquery's `outer` */
    position_index input_index, alias_index; /* optional: by name, for a clause that may look up thousands */
} clause;

/* Embedded first in its owner's struct. It leaves *found false for a name that is not its own. */
typedef struct name_overlay {
    status (*bind)(binder *b, struct name_overlay *self, str_list name, const ast_query *query, bool *found,
                   relation *out);
} name_overlay;

/* Recursive steps call this first, and decrement b->depth when they succeed. */
MUST_USE status bind_descend(binder *b, span at);

/* bind_relation.c */
MUST_USE status bind_query(binder *b, const ast_query *query, relation *out);
MUST_USE status relation_of(binder *b, plan *node, str qualifier, relation *out);
MUST_USE status relation_rename(binder *b, relation *r, str qualifier, str_list columns, span at);
MUST_USE status relation_exprs(binder *b, const relation *r, expr_list *out); /* what * gives */
MUST_USE status bind_listed_or_all(binder *b, const relation *r, ast_expr_list listed, expr_list *out);
MUST_USE status relation_append_names(binder *b, relation *to, const relation *from);

/* Refuses a plan that has grown past the limits. */
MUST_USE status check_plan_size(binder *b, const plan *node, span at);

/* Leaves the relation's plan with just its visible columns, in order, under new ids. */
MUST_USE status relation_project(binder *b, relation *r);

/* bind_table.c. A path without a format has its own worked out. */
MUST_USE status bind_table(binder *b, str_list name, const ast_query *query, relation *out);
MUST_USE status bind_path(binder *b, str format, str path, span at, relation *out);
MUST_USE status bind_files(binder *b, const file_request *request, str qualifier, relation *out);
MUST_USE status bind_scan(binder *b, const table *source, str qualifier, relation *out);

/* bind_limit.c */
MUST_USE status bind_limit(binder *b, const ast_query *query, relation *out);
MUST_USE status bind_sample(binder *b, const ast_query *query, relation *out);

/* bind_delta.c. Turns AS OF, if the query has it, into an option of the request for the entry's files. */
MUST_USE status bind_time_travel(binder *b, const ast_query *query, const catalog_entry *entry, file_request *request);

/* bind_cte.c. The second leaves *found false when no CTE has the table's name. */
MUST_USE status bind_with(binder *b, const ast_query *query, relation *out);
MUST_USE status bind_cte_reference(binder *b, str name, span at, bool *found, relation *out);
MUST_USE status fail_unknown_table(binder *b, str_list name, span at); /* suggests a CTE before a table */

/* Binds a query in which `name` stands for a plan. With `computed_once`, its uses share its rows. */
MUST_USE status bind_over_plan(binder *b, str name, plan *rows, bool computed_once, const ast_query *query,
                               relation *out);

/* bind_resample.c */
MUST_USE status bind_resample(binder *b, const ast_query *query, relation *out);

/* bind_set_operation.c */
MUST_USE status bind_set_operation(binder *b, const ast_query *query, relation *out);
MUST_USE status combine_relations(binder *b, const ast_query *operation, relation *left, relation *right);
MUST_USE status require_comparable_rows(binder *b, column_list columns, span at);

/* bind_stream.c. The second is open_files, but gives a stream after the word STREAM. */
MUST_USE status bind_stream(binder *b, const ast_query *query, relation *out);
MUST_USE status bind_open_files(binder *b, const file_request *request, table **out);

/* bind_watermark.c */
MUST_USE status bind_watermark(binder *b, const ast_query *query, relation *out);
MUST_USE status bind_deduplicate(binder *b, const ast_query *query, relation *out);

/* bind_processor.c: replaces the relation with what the processor emits for its rows. */
MUST_USE status bind_processor(binder *b, const struct stateful_processor *defined, relation *out);

/* bind_pivot.c */
MUST_USE status bind_pivot(binder *b, const ast_query *query, relation *out);
MUST_USE status bind_unpivot(binder *b, const ast_query *query, relation *out);

static inline bool is_syntax_call(const ast_expr *node, const char *name) {
    return node->kind == AST_CALL && node->is_syntax && str_is(node->name, name);
}

/* bind_name.c */
bool names_match(const binder *b, str written, str defined);
/* Whether [[catalog.]schema.]table, or no parts at all, may stand before the column. */
bool is_qualified_by(const binder *b, const visible_column *name, str_list parts);
/* A clause over the relation, whose names must not change while it is in use. */
MUST_USE status indexed_clause(binder *b, const relation *input, clause *out);
MUST_USE status index_by_name(binder *b, expr_list exprs, position_index *index); /* those that it does not have yet */
MUST_USE status bind_name(binder *b, const clause *in, const ast_expr *node, expr **out);
MUST_USE status capture_outer(binder *b, const clause *outer, expr *value, expr **out); /* as the subquery sees it */
MUST_USE status alias_column(binder *b, lateral_aliases *laterals, expr *item, expr **out);
MUST_USE status bind_identifier_clause(binder *b, ast_expr_list args, span at, str_list *out);

/* bind_star.c */
MUST_USE status bind_star(binder *b, const clause *in, const ast_expr *node, expr_list *out);

/* bind_expression.c */
MUST_USE status bind_expression(binder *b, const clause *in, const ast_expr *node, expr **out);
MUST_USE status bind_items(binder *b, const clause *in, ast_expr_list nodes, expr_list *out); /* stars expanded */
/* Fails with `code` unless it is a constant. `what` starts the message. */
MUST_USE status bind_foldable(binder *b, const clause *in, const ast_expr *node, status code, const char *what,
                              expr **out);
MUST_USE status bind_order_keys(binder *b, const clause *in, ast_order_list nodes, sort_key_list *out);
const expr *find_function_kind(const expr *e, function_kind kind); /* the calls under OVER do not count */
const expr *find_expr_kind(const expr *e, expr_kind kind);

MUST_USE status literal_integer(binder *b, type_id id, int64_t value, expr **out); /* BOOLEAN too */

/* Refuses aggregates, windows and generators. `place` names the clause. */
MUST_USE status require_scalar(binder *b, const expr *e, const char *place);

/* bind_call.c */
MUST_USE status bind_call(binder *b, const clause *in, const ast_expr *node, expr **out);
MUST_USE status bind_call_arguments(binder *b, const clause *in, const ast_expr *node, expr *call);

/* bind_select.c. `order` is the QUERY_ORDER above it, if there is one. */
MUST_USE status bind_select(binder *b, const ast_query *query, const ast_query *order, relation *out);
MUST_USE status bind_where(binder *b, const clause *in, const ast_expr *condition, plan **node);
MUST_USE status bind_order(binder *b, const ast_query *order, relation *out);

typedef LIST(expr **) slot_list;

/* bind_group_by.c */
typedef struct grouping {
    expr_list keys;      /* as written */
    LIST(uint64_t) sets; /* for ROLLUP and the like: a bit for each key left out, the first key's highest */
    plan *node;          /* the aggregate */
    column set_bits;     /* what it emits for grouping_id() */
    position_index key_index, call_index;
} grouping;

MUST_USE status bind_group_by(binder *b, const clause *in, const ast_select *select, expr_list items, grouping *out);
MUST_USE status check_group_key(binder *b, const expr *key, span at);
bool means_all(const binder *b, const clause *in, const ast_expr *node); /* the keyword, and no column of that name */

/* bind_aggregate.c. The first groups *node; the second rewrites an expression in a clause to read the groups; and
 * once all are read, the third computes the subqueries that the aggregate needs. */
MUST_USE status plan_groups(binder *b, grouping *groups, plan **node);
MUST_USE status read_groups(binder *b, grouping *groups, clause_kind place, expr **slot);
MUST_USE status finish_groups(binder *b, grouping *groups);
MUST_USE status refuse_grouping_calls(binder *b, const expr *e);

/* bind_subquery.c */
typedef struct subquery {
    ast_expr_kind kind;
    plan *plan;         /* with just the columns that it selects */
    size_t value_count; /* the expression's arguments: so many values before IN, then one for each parameter */
    column_list parameters;
} subquery;

MUST_USE status bind_subquery(binder *b, const clause *in, const ast_expr *node, expr **out);
MUST_USE status bind_correlated(binder *b, const clause *in, const ast_query *query, correlation *captured,
                                relation *out);
MUST_USE status capture_outer_aggregates(binder *b, expr **condition);
column_list outer_parameters(const binder *b); /* of the subquery being bound, if any */

/* Spark names a subquery's references from the top of its plan down, so a later clause's go before an earlier's.
 * The second moves the mentions from `later` on in front of those from `earlier` on. */
size_t count_mentions(const binder *b);
void raise_mentions(const binder *b, size_t earlier, size_t later);
MUST_USE status refuse_outer_references(binder *b, const expr *e, const char *place);

/* lift_subquery.c. These join subqueries to *node, and make the expression read the results. */
MUST_USE status lift_subqueries(binder *b, expr **slot, plan **node);
MUST_USE status lift_filter(binder *b, expr *condition, plan **node); /* and applies the condition, if any */

/* decorrelate.c. Joins *left with `right`, as if that ran for each left row with parameters[i] = values[i]. */
MUST_USE status join_dependent(binder *b, join_kind kind, column_list parameters, expr_list values, plan **left,
                               plan *right);

/* Adds a column that counts the rows of each partition from 1. */
MUST_USE status number_rows(binder *b, column_list partition, sort_key_list order, plan **node, column *out);

/* bind_aggregate_call.c: an aggregate or window function's call, with DISTINCT, FILTER, OVER and the like. */
MUST_USE status bind_aggregate_call(binder *b, const clause *in, const ast_expr *node, expr *call, expr **out);

/* bind_window.c. Computes the window expressions in `slots` above *node, and makes them read the results. */
MUST_USE status lift_windows(binder *b, slot_list slots, plan **node);

/* bind_time_window.c. The first lets the clause name a SELECT's window() before its call is reached. The last computes
 * the window, if there is one, above *node and below the grouping. */
MUST_USE status find_time_window(binder *b, const ast_select *select, clause *in);
MUST_USE status bind_time_window_call(binder *b, const clause *in, expr *call, expr **out);
MUST_USE status plan_time_window(binder *b, const time_window *window, grouping *groups, plan **node);

/* bind_generator.c. If the last item, bound from `node`, is a generator, the first replaces it with its columns.
 * The second computes those columns above *node, unless they need an aggregate, a window or a `waiting` column. */
MUST_USE status expand_generator(binder *b, const ast_expr *node, expr_list *items);
MUST_USE status lift_generators(binder *b, slot_list slots, column_list waiting, plan **node);
MUST_USE status refuse_generator(binder *b, const expr *operand);
MUST_USE status bind_lateral_view(binder *b, const ast_query *query, relation *out);

/* Runs a generator in FROM on the rows of `out`, and adds its columns to the names. */
MUST_USE status apply_generator(binder *b, expr *call, str qualifier, str_list aliases, relation *out);

/* bind_nested.c: a.b, a[i], and rows. */
MUST_USE status bind_field(binder *b, expr *operand, str name, span at, expr **out);
MUST_USE status bind_subscript(binder *b, expr *operand, expr *index, span at, expr **out);
MUST_USE status bind_row(binder *b, expr_list fields, span at, expr **out);
MUST_USE status split_struct(binder *b, expr *whole, span at, expr_list *out); /* each under its field's name */
/* A struct of the fields, which is NULL where the original is. */
MUST_USE status rebuild_struct(binder *b, expr *original, expr_list fields, span at, expr **out);
size_t field_position(const binder *b, type structure, str name);    /* of the first that matches, or NOT_FOUND */
MUST_USE status row_type_of(binder *b, expr_list values, type *out); /* a STRUCT with a field for each */
MUST_USE status bind_written_row(binder *b, const clause *in, const ast_expr *node, expr **out);

/* As bind_items, with each expression named as it is inside another. */
MUST_USE status bind_operands(binder *b, const clause *in, ast_expr_list nodes, expr_list *out);

/* bind_table_function.c. The query is a function, or an alias of one. */
MUST_USE status bind_table_function(binder *b, const ast_query *query, relation *out);

/* bind_keywords.c */
MUST_USE status bind_keywords(binder *b, relation *out);

/* bind_json_table.c: the generator call. */
MUST_USE status bind_json_table(binder *b, const clause *in, const ast_query *query, expr **out);

/* bind_values.c. The first keeps the first type if the two differ only in the names of fields. */
MUST_USE status common_column_type(binder *b, type first, type second, type *out, bool *found);
MUST_USE status common_type_keeping_strings(binder *b, type first, type second, type *out, bool *found);
MUST_USE status bind_values(binder *b, const ast_query *query, relation *out);

/* bind_window_join.c. Comes last, when out->plan is a plain join with its condition. */
MUST_USE status bind_window_join(binder *b, const clause *in, const ast_query *query, const relation *left,
                                 relation *out);

/* bind_join.c and bind_asof.c. OFFSETS repeats the left rows, and names the offset last among their columns. */
MUST_USE status bind_offsets(binder *b, const ast_join *written, relation *left);
MUST_USE status bind_join(binder *b, const ast_query *query, relation *out);
bool is_inequality(const ast_expr *node);
MUST_USE status bind_match_condition(binder *b, const clause *in, const ast_join *written, plan *join);
