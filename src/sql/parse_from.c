/* parse_from.c: tables, aliases and joins. */
#include "sql/json_table.h"
#include "sql/resample.h"
#include "sql/table_statement.h"
#include "sql/time_join.h"

static bool at_nearest_by(const parser *p) {
    return token_in(peek(p, 0), "APPROX EXACT") && token_is(peek(p, 1), "NEAREST");
}

bool at_join_keyword(const parser *p) {
    if (looking_at(p, "ASOF JOIN") || looking_at(p, "MATCH_CONDITION (") || at_window_join(p)) return true;
    if (looking_at(p, "ASOF") && token_in(peek(p, 1), "LEFT INNER") && !token_is(peek(p, 2), "ASOF")) return true;
    return token_in(peek(p, 0), "INNER LEFT RIGHT FULL CROSS NATURAL SEMI ANTI JOIN");
}

status parse_table_alias(parser *p, ast_query **relation) {
    bool may_be_alias = can_be_bare_alias(p) || looking_at(p, "WINDOW JOIN");
    if (!skip(p, "AS") && (!may_be_alias || at_join_keyword(p) || at_nearest_by(p) || looking_at(p, "SELECT") ||
                           looking_at(p, "DROP DUPLICATES") || at_resample(p)))
        return OK;
    TRY(new_query(p, QUERY_ALIAS, p->next, *relation, relation));
    TRY(push_identifier(p, &(*relation)->name));
    return looking_at(p, "(") ? parse_name_list(p, &(*relation)->columns) : OK;
}

/* The name and the opening parenthesis have been read. */
static status parse_table_function(parser *p, span name_at, ast_query *function) {
    function->kind = QUERY_FUNCTION;
    if (!unqualify_function(&function->name))
        return fail(p->cx, ERR_UNRESOLVABLE_TABLE_VALUED_FUNCTION, name_at, "There is no table function %.*s.",
                    STR_ARGS(span_text(name_at)));
    TRY(str_is(function->name.items[0], "json_table") ? parse_json_table(p, function)
                                                      : parse_arguments(p, &function->args));
    function->with_ordinality = skip(p, "WITH ORDINALITY");
    return OK;
}

status parse_named_relation(parser *p, ast_query **out) {
    size_t first = p->next;
    TRY(new_query(p, QUERY_TABLE, first, NULL, out));
    ast_query *relation = *out;
    if (peek(p, 0)->kind == TOKEN_STRING) {
        relation->kind = QUERY_FILE;
        str path;
        TRY(parse_string(p, &path));
        return PUSH(p->scope, &relation->name, path);
    }
    TRY(parse_dotted_name(p, &relation->name));
    span name_at = span_since(p, first);
    if (skip(p, "(")) TRY(parse_table_function(p, name_at, relation));
    relation->at = span_since(p, first);
    return relation->with_ordinality ? OK : parse_time_travel(p, relation);
}

/* (n ROWS), (n PERCENT) or (BUCKET n OUT OF m). */
static status parse_sample(parser *p, ast_query **relation) {
    size_t first = p->next;
    TRY(new_query(p, QUERY_SAMPLE, first, *relation, relation));
    ast_query *sample = *relation;
    ast_expr *whole = NULL;
    bool by_bucket = skip(p, "BUCKET");
    TRY(parse_value(p, &sample->limit));
    if (by_bucket) {
        TRY(expect(p, "OUT OF"));
        TRY(parse_value(p, &whole));
    } else if (skip(p, "PERCENT")) {
        TRY(new_ast(p, AST_NUMBER, first, &whole));
        whole->text = STR("100");
    } else {
        TRY(expect(p, "ROWS"));
        sample->kind = QUERY_LIMIT;
    }
    if (whole) TRY(new_operator(p, "/", first, sample->limit, whole, &sample->limit));
    TRY(expect(p, ")"));
    return looking_at(p, "REPEATABLE (") ? fail_unsupported(p->cx, next_span(p), "REPEATABLE samples") : OK;
}

static status parse_joins(parser *p, ast_query **out);

static status parse_relation(parser *p, ast_query **out) {
    TRY(descend(p));
    size_t first = p->next;
    bool lateral = skip(p, "LATERAL"), is_derived = looking_at(p, "(") && query_starts_at(p, 1);
    if (looking_at(p, "VALUES") && !token_in(peek(p, 1), ", ) . AS") && peek(p, 1)->kind != TOKEN_END) {
        TRY(parse_values(p, out));
    } else {
        if (skip(p, "(")) {
            TRY(is_derived ? parse_query(p, out) : parse_joins(p, out));
            TRY(expect(p, ")"));
        } else {
            TRY(at_stream(p) ? parse_stream(p, out) : parse_named_relation(p, out));
        }
        if (skip(p, "TABLESAMPLE (")) TRY(parse_sample(p, out));
        TRY(parse_watermark(p, out));
        const ast_query *unaliased = *out;
        TRY(parse_table_alias(p, out));
        if (is_derived && *out == unaliased) TRY(new_query(p, QUERY_ALIAS, first, *out, out));
    }
    TRY(parse_drop_duplicates(p, out));
    if (at_resample(p)) TRY(parse_resample(p, out));
    const ast_query *bare = (*out)->kind == QUERY_ALIAS ? (*out)->input : *out;
    if (lateral && !is_derived && bare->kind == QUERY_TABLE)
        return fail(p->cx, ERR_INVALID_SQL_SYNTAX__LATERAL_WITHOUT_SUBQUERY_OR_TABLE_VALUED_FUNC, span_since(p, first),
                    "LATERAL goes before a subquery or a table function.");
    (*out)->lateral = lateral;
    p->depth--;
    return OK;
}

static join_kind parse_join_kind(parser *p) {
    if (skip(p, "LEFT SEMI") || skip(p, "SEMI")) return JOIN_SEMI;
    if (skip(p, "LEFT ANTI") || skip(p, "ANTI")) return JOIN_ANTI;
    join_kind kind = JOIN_INNER;
    if (skip(p, "LEFT"))
        kind = JOIN_LEFT;
    else if (skip(p, "RIGHT"))
        kind = JOIN_RIGHT;
    else if (skip(p, "FULL"))
        kind = JOIN_FULL;
    (void)skip(p, kind == JOIN_INNER ? "INNER" : "OUTER");
    return kind;
}

static status parse_asof_operand(parser *p, ast_query *join) {
    if (looking_at(p, "LATERAL")) return fail_asof_spelling(p, "The right side of an ASOF JOIN cannot be LATERAL.");
    TRY(parse_relation(p, &join->right));
    return parse_asof_match(p, join);
}

static status parse_join_condition(parser *p, ast_join *join) {
    if (skip(p, "ON")) return parse_expression(p, &join->on);
    return skip(p, "USING") ? parse_name_list(p, &join->using_columns) : OK;
}

static status parse_window_join(parser *p, ast_query *join) {
    if (looking_at(p, "LATERAL")) return syntax_error(p, "a table that is not LATERAL");
    TRY(parse_relation(p, &join->right));
    TRY(parse_window_match(p, &join->join));
    TRY(parse_join_condition(p, &join->join));
    return parse_window_aggregates(p, &join->join);
}

static status parse_join(parser *p, ast_query **left) {
    size_t first = p->next;
    TRY(new_query(p, QUERY_JOIN, first, *left, left));
    ast_join *join = &(*left)->join;
    if (skip(p, "WINDOW JOIN")) return parse_window_join(p, *left);
    join->natural = skip(p, "NATURAL");
    bool cross = skip(p, "CROSS");
    if (!cross) join->kind = parse_join_kind(p);
    bool is_asof = looking_at(p, "ASOF");
    if (is_asof && (join->natural || cross || join->kind > JOIN_LEFT))
        return fail_asof_spelling(p, "An ASOF JOIN is INNER or LEFT.");
    p->next += is_asof;
    if (is_asof && !looking_at(p, "JOIN")) return fail_asof_spelling(p, "LEFT or INNER goes before ASOF.");
    TRY(expect(p, "JOIN"));
    (*left)->at = span_since(p, first);
    if (join->natural && (cross || join->kind >= JOIN_SEMI))
        return fail(p->cx, ERR_INCOMPATIBLE_JOIN_TYPES, (*left)->at, "A NATURAL join cannot be CROSS, SEMI or ANTI.");
    TRY(is_asof ? parse_asof_operand(p, *left) : parse_relation(p, &(*left)->right));
    if (at_nearest_by(p)) return fail_unsupported(p->cx, next_span(p), "NEAREST BY joins");
    return join->natural ? OK : parse_join_condition(p, join);
}

static status parse_more_joins(parser *p, ast_query **left) {
    while (at_join_keyword(p) || at_pivot(p))
        TRY(at_pivot(p) ? parse_pivot(p, left) : parse_join(p, left));
    return OK;
}

static status parse_joins(parser *p, ast_query **out) {
    TRY(parse_relation(p, out));
    return parse_more_joins(p, out);
}

static status parse_lateral_view(parser *p, ast_query **input) {
    TRY(new_query(p, QUERY_LATERAL_VIEW, p->next - 2, *input, input));
    ast_query *view = *input;
    view->outer = skip(p, "OUTER");
    size_t first = p->next;
    ast_expr *generator;
    TRY(parse_call(p, &generator));
    generator->at = span_since(p, first);
    TRY(PUSH(p->scope, &view->args, generator));
    if (!looking_at(p, "AS")) TRY(push_identifier(p, &view->name));
    if (!skip(p, "AS") && !can_be_bare_alias(p)) return OK;
    do {
        TRY(push_identifier(p, &view->columns));
    } while (skip(p, ","));
    return OK;
}

status parse_from(parser *p, ast_query **out) {
    TRY(parse_joins(p, out));
    /* As in Spark, a comma binds like JOIN, so a later ON may refer to anything before it. */
    while (skip(p, ",")) {
        TRY(new_query(p, QUERY_JOIN, p->next - 1, *out, out));
        TRY(parse_relation(p, &(*out)->right));
        TRY(parse_more_joins(p, out));
    }
    while (skip(p, "LATERAL VIEW"))
        TRY(parse_lateral_view(p, out));
    if (!at_pivot(p)) return OK;
    return fail(p->cx, ERR_NOT_ALLOWED_IN_FROM__LATERAL_WITH_PIVOT, next_span(p),
                "One FROM cannot have both LATERAL VIEW and PIVOT or UNPIVOT.");
}
