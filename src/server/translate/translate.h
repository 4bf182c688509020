/* translate.h: Spark Connect's plans to the parser's syntax trees. No client's text is ever spliced into SQL unquoted.
 */
#pragma once

#include "server/server.h"

typedef struct translator {
    request *r;
    host_call *call;
    ctx *cx;
    arena *scope;                      /* for the tree, and for the decoded plan whose strings it borrows */
    LIST(const Relation *) references; /* what subqueries refer to by number */
    size_t depth, size;
    bool mentions_metadata;

    /* Running out of memory is remembered, as in `text`, and the nodes that could not be made are all these. */
    bool failed;
    ast_expr spare_expr;
    ast_query spare_query;
} translator;

static inline translator translator_of(request *r, host_call *call) {
    return (translator){.r = r, .call = call, .cx = call->cx, .scope = call->scope};
}

/* No frame has the number 0. */
static inline uint64_t frame_number(int64_t plan_id) {
    return (uint64_t)plan_id % INT64_MAX + 1;
}

/* build.c. A tree may be used only after check_built. */
MUST_USE status check_built(const translator *t);
ast_expr *make_expr(translator *t, ast_expr_kind kind);
ast_expr *make_value(translator *t, type of, datum value);
ast_expr *make_text(translator *t, str value);
ast_expr *make_integer(translator *t, type_id id, int64_t value);
ast_expr *make_real(translator *t, double value);
ast_expr *make_name(translator *t, str name); /* of one part, whatever it holds */
ast_expr *make_cast(translator *t, ast_expr *value, type to);
ast_expr *make_alias(translator *t, const ast_expr *value, str name);
ast_expr *make_call_of(translator *t, const char *name, ast_expr *const *args, size_t count);
#define make_call(t, name, ...)                                                                                        \
    make_call_of(t, name, (ast_expr *[]){__VA_ARGS__}, sizeof((ast_expr *[]){__VA_ARGS__}) / sizeof(ast_expr *))
void add_expr(translator *t, ast_expr_list *list, ast_expr *added);
void add_word(translator *t, str_list *list, str added);
void add_words(translator *t, str_list *list, char *const *words, size_t count);
void add_options(translator *t, option_list *list, Pair *const *pairs, size_t count);
void add_option(translator *t, option_list *list, str name, str value);
ast_query *make_query(translator *t, ast_query_kind kind, ast_query *input);
ast_query *make_select(translator *t, ast_query *from, ast_expr_list items);
ast_query *make_step(translator *t, ast_query *input, ast_step step);
ast_query *make_single_value(translator *t, const ast_expr *value, const char *name);

/* Every recursive step calls this first, and decrements t->depth when it succeeds. */
MUST_USE status translate_descend(translator *t);

/* Notes a failure of the parser as one. */
MUST_USE status parsed(const translator *t, status outcome);
MUST_USE status parse_table_name(translator *t, const char *written, str_list *out);
void write_identifier(text *out, str name); /* in backticks */

/* type.c */
MUST_USE status translate_type(translator *t, const DataType *written, type *out);
MUST_USE status parse_schema(translator *t, str written, type *out); /* in SQL, or in Spark's JSON */

/* describe.c */
MUST_USE status describe_type(arena *scope, type of, DataType **out);
MUST_USE status describe_result(arena *scope, const hitherto_result *result, DataType **out);
void write_schema_tree(text *out, const hitherto_result *result, int most_levels);
void write_columns(text *out, type of); /* as parse_schema reads them */

/* literal.c and expression.c */
MUST_USE status translate_literal(translator *t, const Literal *written, ast_expr **out);
MUST_USE status translate_literals(translator *t, Literal *const *written, size_t count, ast_expr_list *out);
MUST_USE status translate_expression(translator *t, const Expression *written, ast_expr **out);
MUST_USE status translate_expressions(translator *t, Expression *const *written, size_t count, ast_expr_list *out);
MUST_USE status translate_alias(translator *t, const Alias *written, ast_expr **out);
MUST_USE status translate_order(translator *t, SortKey *const *written, size_t count, ast_order_list *out);
MUST_USE status translate_name(translator *t, const char *written, ast_expr **out); /* as in col("a.`b.c`") */
MUST_USE status translate_names(translator *t, char *const *written, size_t count, ast_expr_list *out);

/* relation.c */
MUST_USE status translate_relation(translator *t, const Relation *written, ast_query **out);
MUST_USE status translate_reference(translator *t, int64_t plan_id, ast_query **out);
MUST_USE status translate_plan(translator *t, str relation, ast_query **out); /* from its bytes */
MUST_USE status decode_relation(translator *t, str relation, const Relation **out);

typedef struct plan_source {
    request *r;
    str relation;
} plan_source;

MUST_USE status build_query(host_call *call, void *source, ast_statement *out);
MUST_USE status prepare_relation(request *r, str relation, hitherto_result **out);

/* source.c */
MUST_USE status translate_statement(translator *t, str relation, ast_statement *out); /* of spark.sql */
MUST_USE status translate_source(translator *t, const Relation *written, ast_query **out);
MUST_USE status run_as_query(translator *t, const ast_statement *command, ast_query **out); /* over its rows */
MUST_USE status fetch_rows(translator *t, ast_query *query, field_list *fields, datum_list *values);

/* join.c, aggregate.c, statistics.c and catalog.c */
MUST_USE status translate_join(translator *t, const Join *written, bool is_lateral, ast_query **out);
MUST_USE status translate_as_of_join(translator *t, const AsOfJoin *written, ast_query **out);
MUST_USE status translate_set_operation(translator *t, const SetOperation *written, ast_query **out);
MUST_USE status translate_aggregate(translator *t, const Aggregate *written, ast_query **out);
MUST_USE status translate_unpivot(translator *t, const Unpivot *written, ast_query **out);
MUST_USE status find_pivot_choices(translator *t, ast_query *input, ast_expr *key, ast_expr_list *out);
MUST_USE status translate_statistic(translator *t, const Relation *written, ast_query **out);
MUST_USE status translate_catalog_call(translator *t, const CatalogCall *written, ast_query **out);

/* write_files.c */
MUST_USE status write_folder(translator *t, const file_request *files, ast_query *rows, Write__Mode mode);
