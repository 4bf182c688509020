/* parse_pivot.c: PIVOT and UNPIVOT. */
#include "sql/parser.h"

bool at_pivot(const parser *p) {
    return looking_at(p, "PIVOT (") || (looking_at(p, "UNPIVOT") && token_in(peek(p, 1), "( INCLUDE EXCLUDE"));
}

/* One name, or several in parentheses. */
static status parse_column_names(parser *p, ast_expr_list *out) {
    if (skip(p, "(")) {
        TRY(parse_list_of(p, parse_column_name, out));
        return expect(p, ")");
    }
    ast_expr *name;
    TRY(parse_column_name(p, &name));
    return PUSH(p->scope, out, name);
}

status parse_pivot(parser *p, ast_query **relation) {
    bool is_pivot = looking_at(p, "PIVOT");
    TRY(new_query(p, is_pivot ? QUERY_PIVOT : QUERY_UNPIVOT, p->next, *relation, relation));
    ast_pivot *pivot = &(*relation)->pivot;
    p->next++;
    pivot->keeps_nulls = !skip(p, "EXCLUDE NULLS") && skip(p, "INCLUDE NULLS");
    TRY(expect(p, "("));
    TRY(is_pivot ? parse_list_of(p, parse_aliased_expression, &pivot->values) : parse_column_names(p, &pivot->values));
    TRY(expect(p, "FOR"));
    if (!is_pivot && looking_at(p, "(")) return syntax_error(p, "a name");
    TRY(parse_column_names(p, &pivot->keys));
    TRY(expect(p, "IN ("));
    TRY(parse_list_of(p, parse_aliased_expression, &pivot->choices));
    TRY(expect(p, ") )"));
    return parse_table_alias(p, relation);
}
