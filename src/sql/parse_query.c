/* parse_query.c: WITH, set operations, SELECT, ORDER BY and LIMIT. */
#include "sql/parser.h"

bool query_starts_at(const parser *p, size_t ahead) {
    /* In "((SELECT 1) + 1)" the outer parenthesis holds an expression: what follows the inner one tells. */
    for (size_t depth = 0; token_is(peek(p, ahead), "(") && depth <= MAX_SQL_DEPTH; ahead++, depth++) {
        const token *after = peek(p, peek(p, ahead)->partner - p->next + 1);
        if (after->kind != TOKEN_END && !token_in(after, ") ; UNION EXCEPT MINUS INTERSECT ORDER SORT LIMIT OFFSET"))
            return false;
    }
    if (token_in(peek(p, ahead + 1), ", ) . =")) return false;
    return token_in(peek(p, ahead), "SELECT WITH VALUES FROM TABLE");
}

static status parse_grouping_item(parser *p, ast_expr **out) {
    size_t first = p->next;
    if (skip(p, "( )")) return new_ast(p, AST_ROW, first, out);
    const char *name = NULL;
    if (skip(p, "ROLLUP ("))
        name = "rollup";
    else if (skip(p, "CUBE ("))
        name = "cube";
    else if (skip(p, "GROUPING SETS ("))
        name = "grouping sets";
    else
        return parse_expression(p, out);
    TRY(descend(p));
    TRY(new_operator(p, name, first, NULL, NULL, out));
    TRY(parse_list_of(p, parse_grouping_item, &(*out)->args));
    p->depth--;
    return expect(p, ")");
}

static status parse_group_by(parser *p, ast_select *select) {
    size_t first = p->next;
    select->has_group_by = true;
    if (looking_at(p, "( )")) return syntax_error(p, "an expression, or GROUPING SETS");
    TRY(parse_list_of(p, parse_grouping_item, &select->group_by));
    ast_expr *sets;
    if (looking_at(p, "GROUPING SETS")) {
        TRY(parse_grouping_item(p, &sets));
        select->listed_keys = select->group_by.count;
        return PUSH(p->scope, &select->group_by, sets);
    }
    bool rollup = skip(p, "WITH ROLLUP");
    if (!rollup && !skip(p, "WITH CUBE")) return OK;
    TRY(new_operator(p, rollup ? "rollup" : "cube", first, NULL, NULL, &sets));
    sets->args = select->group_by;
    select->group_by = (ast_expr_list){0};
    return PUSH(p->scope, &select->group_by, sets);
}

static status parse_named_windows(parser *p, ast_window_list *out) {
    do {
        str name = {0};
        ast_window *window;
        TRY(parse_identifier(p, &name));
        TRY(expect(p, "AS"));
        TRY(parse_window(p, &window));
        window->name = name;
        TRY(PUSH(p->scope, out, window));
    } while (skip(p, ","));
    return OK;
}

static status parse_select(parser *p, ast_query **out) {
    TRY(new_query(p, QUERY_SELECT, p->next, NULL, out));
    ast_select *select = &(*out)->select;
    if (skip(p, "FROM")) {
        TRY(parse_from(p, &select->from));
        if (!looking_at(p, "SELECT")) {
            ast_expr *star;
            TRY(new_ast(p, AST_STAR, p->next, &star));
            return PUSH(p->scope, &select->items, star);
        }
    }
    TRY(expect(p, "SELECT"));
    select->distinct = skip(p, "DISTINCT");
    if (looking_at(p, "ALL") && !token_in(peek(p, 1), ", . ( FROM AS")) p->next++;
    do {
        if (select->items.count && looking_at(p, "FROM") && is_identifier(peek(p, 1)) &&
            !token_in(peek(p, 1), "FROM AS"))
            return fail(p->cx, ERR_TRAILING_COMMA_IN_SELECT, next_span(p), "Remove the comma before FROM.");
        ast_expr *item;
        TRY(parse_aliased_expression(p, &item));
        TRY(PUSH(p->scope, &select->items, item));
    } while (skip(p, ","));
    if (!select->from && skip(p, "FROM")) TRY(parse_from(p, &select->from));
    if (skip(p, "WHERE")) TRY(parse_expression(p, &select->where));
    if (skip(p, "GROUP BY")) TRY(parse_group_by(p, select));
    if (skip(p, "HAVING")) TRY(parse_expression(p, &select->having));
    if (skip(p, "WINDOW")) TRY(parse_named_windows(p, &select->windows));
    return skip(p, "QUALIFY") ? parse_expression(p, &select->qualify) : OK;
}

status parse_values(parser *p, ast_query **out) {
    TRY(new_query(p, QUERY_VALUES, p->next, NULL, out));
    TRY(expect(p, "VALUES"));
    TRY(parse_expression_list(p, &(*out)->args));
    return parse_table_alias(p, out);
}

static status parse_query_primary(parser *p, ast_query **out) {
    if (looking_at(p, "VALUES")) return parse_values(p, out);
    if (skip(p, "TABLE")) {
        TRY(new_query(p, QUERY_TABLE, p->next, NULL, out));
        return parse_dotted_name(p, &(*out)->name);
    }
    if (!skip(p, "(")) return parse_select(p, out);
    TRY(parse_query(p, out));
    (*out)->parenthesised = true;
    return expect(p, ")");
}

/* INTERSECT binds tighter than UNION and EXCEPT. */
static status parse_set_operations(parser *p, bool intersections, ast_query **out) {
    TRY(intersections ? parse_query_primary(p, out) : parse_set_operations(p, true, out));
    while (token_in(peek(p, 0), intersections ? "INTERSECT" : "UNION EXCEPT MINUS")) {
        TRY(new_query(p, QUERY_SET_OPERATION, p->next, *out, out));
        ast_query *operation = *out;
        operation->set_operator = SET_INTERSECT;
        if (!intersections) operation->set_operator = looking_at(p, "UNION") ? SET_UNION : SET_EXCEPT;
        p->next++;
        operation->keeps_duplicates = !skip(p, "DISTINCT") && skip(p, "ALL");
        TRY(intersections ? parse_query_primary(p, &operation->right)
                          : parse_set_operations(p, true, &operation->right));
    }
    return OK;
}

static status parse_ordering(parser *p, ast_query **query) {
    size_t first = p->next;
    ast_query *select = (*query)->kind == QUERY_SELECT ? *query : NULL;
    ast_expr_list distribution = {0}; /* there is one partition, so distributing changes nothing */
    if (skip(p, "DISTRIBUTE BY")) TRY(parse_expression_list(p, &distribution));
    if (skip(p, "ORDER BY") || skip(p, "SORT BY") || skip(p, "CLUSTER BY")) {
        TRY(new_query(p, QUERY_ORDER, first, *query, query));
        TRY(parse_order_list(p, &(*query)->order));
    }
    if (token_in(peek(p, 0), "SORT CLUSTER DISTRIBUTE") && token_is(peek(p, 1), "BY"))
        return fail(p->cx, ERR_UNSUPPORTED_FEATURE__COMBINATION_QUERY_RESULT_CLAUSES, next_span(p),
                    "Of ORDER, SORT, CLUSTER and DISTRIBUTE BY, only DISTRIBUTE BY then SORT BY go together.");
    if (select && skip(p, "WINDOW")) TRY(parse_named_windows(p, &select->select.windows));
    if (!token_in(peek(p, 0), "LIMIT OFFSET")) return OK;
    TRY(new_query(p, QUERY_LIMIT, p->next, *query, query));
    if (!skip(p, "LIMIT ALL") && skip(p, "LIMIT")) TRY(parse_expression(p, &(*query)->limit));
    return skip(p, "OFFSET") ? parse_expression(p, &(*query)->offset) : OK;
}

status parse_with(parser *p, ast_query **out) {
    TRY(new_query(p, QUERY_WITH, p->next, NULL, out));
    TRY(expect(p, "WITH"));
    ast_query *with = *out;
    with->recursive = looking_at(p, "RECURSIVE") && !token_in(peek(p, 1), "AS (");
    p->next += with->recursive;
    do {
        ast_cte cte = {.at = next_span(p)};
        TRY(parse_identifier(p, &cte.name));
        if (looking_at(p, "(") && !query_starts_at(p, 1)) TRY(parse_name_list(p, &cte.columns));
        if (looking_at(p, "MAX RECURSION LEVEL") && !with->recursive)
            return fail(p->cx, ERR__LEGACY_ERROR_TEMP_0035, next_span(p), "MAX RECURSION LEVEL needs WITH RECURSIVE.");
        if (skip(p, "MAX RECURSION LEVEL")) TRY(parse_count(p, &cte.recursion_limit));
        (void)skip(p, "AS");
        TRY(expect(p, "("));
        TRY(parse_query(p, &cte.query));
        TRY(expect(p, ")"));
        TRY(PUSH(p->scope, &with->ctes, cte));
    } while (skip(p, ","));
    return OK;
}

status parse_query(parser *p, ast_query **out) {
    TRY(descend(p));
    ast_query **body = out;
    if (looking_at(p, "WITH")) {
        TRY(parse_with(p, out));
        body = &(*out)->input;
    }
    TRY(parse_set_operations(p, false, body));
    TRY(parse_ordering(p, body));
    p->depth--;
    return looking_at(p, "|>") ? fail_unsupported(p->cx, next_span(p), "pipe syntax") : OK;
}
