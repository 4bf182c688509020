/* parse_expression.c: operators and predicates, loosest first. */
#include "sql/parser.h"

static const struct binary_operator {
    const char *pattern, *function;
    int precedence;
} binary_operators[] = {
    {"*", "*", 7},   {"/", "/", 7},    {"%", "%", 7},       {"DIV", "div", 7}, {"+", "+", 6},   {"-", "-", 6},
    {"||", "||", 6}, {"< <", "<<", 5}, {"> > >", ">>>", 5}, {"> >", ">>", 5},  {"&", "&", 4},   {"^", "^", 3},
    {"|", "|", 2},   {"=", "=", 1},    {"==", "=", 1},      {"<=>", "<=>", 1}, {"<>", "!=", 1}, {"!=", "!=", 1},
    {"<", "<", 1},   {"<=", "<=", 1},  {"!>", "<=", 1},     {">", ">", 1},     {">=", ">=", 1}, {"!<", ">=", 1},
};

static status parse_unary(parser *p, ast_expr **out) {
    size_t first = p->next;
    bool is_negative_number = looking_at(p, "-") && peek(p, 1)->kind == TOKEN_NUMBER;
    if (is_negative_number || !token_in(peek(p, 0), "- + ~")) return parse_primary(p, out);
    const char *name = "~";
    if (!looking_at(p, "~")) name = looking_at(p, "-") ? "negative" : "positive";
    p->next++;
    ast_expr *operand;
    TRY(descend(p));
    TRY(parse_unary(p, &operand));
    p->depth--;
    return new_operator(p, name, first, operand, NULL, out);
}

static const struct binary_operator *next_operator(const parser *p) {
    if (token_in(peek(p, 0), ", )") || (peek(p, 0)->kind != TOKEN_SYMBOL && !looking_at(p, "DIV"))) return NULL;
    for (size_t i = 0; i < COUNT_OF(binary_operators); i++)
        if (looking_at(p, binary_operators[i].pattern)) return &binary_operators[i];
    return NULL;
}

static status parse_binary(parser *p, int least_precedence, ast_expr **out) {
    size_t first = p->next;
    TRY(parse_unary(p, out));
    for (;;) {
        const struct binary_operator *found = next_operator(p);
        if (!found || found->precedence < least_precedence) return OK;
        size_t symbol = p->next;
        TRY(expect(p, found->pattern));
        /* Shifts arrive as single angle brackets, since those also close types, and must have no gaps. */
        if (p->next - symbol > 1 && span_text(span_since(p, symbol)).size != p->next - symbol) {
            p->next = symbol + 1;
            return syntax_error(p, "an expression");
        }
        ast_expr *right;
        TRY(parse_binary(p, found->precedence + 1, &right));
        TRY(new_operator(p, found->function, first, *out, right, out));
        TRY(limit_height(p, *out));
    }
}

status parse_value(parser *p, ast_expr **out) {
    return parse_binary(p, 1, out);
}

static status parse_between(parser *p, size_t first, ast_expr **operand) {
    ast_expr *low, *high;
    TRY(parse_value(p, &low));
    TRY(expect(p, "AND"));
    TRY(parse_value(p, &high));
    TRY(new_operator(p, "between", first, *operand, low, operand));
    return PUSH(p->scope, &(*operand)->args, high);
}

static status parse_in(parser *p, size_t first, ast_expr **operand) {
    TRY(expect(p, "("));
    if (looking_at(p, ")"))
        return fail(p->cx, ERR_INVALID_SQL_SYNTAX__EMPTY_IN_PREDICATE, next_span(p), "IN needs at least one value.");
    TRY(new_operator(p, "in", first, *operand, NULL, operand));
    if (query_starts_at(p, 0)) {
        (*operand)->kind = AST_IN_SUBQUERY;
        TRY(parse_query(p, &(*operand)->query));
    } else {
        TRY(parse_expression_list(p, &(*operand)->args));
    }
    TRY(expect(p, ")"));
    (*operand)->at = span_since(p, first);
    return OK;
}

static status negate_if(parser *p, bool negated, size_t first, ast_expr **operand) {
    return negated ? new_operator(p, "not", first, *operand, NULL, operand) : OK;
}

/* LIKE ANY (...) and LIKE ALL (...) become an OR or an AND of plain tests. */
static status parse_quantified_like(parser *p, const char *name, bool negated, size_t first, size_t operand_size,
                                    ast_expr **operand) {
    const char *connective = looking_at(p, "ALL") ? "and" : "or";
    ast_expr_list patterns = {0};
    p->next += 2;
    if (looking_at(p, ")"))
        return fail(p->cx, ERR_INVALID_SQL_SYNTAX__EMPTY_QUANTIFIED_PATTERN, next_span(p),
                    "LIKE ANY and LIKE ALL need at least one pattern.");
    TRY(parse_expression_list(p, &patterns));
    TRY(expect(p, ")"));
    for (size_t i = 0; i < patterns.count; i++) {
        if (i > 0) TRY(repeat_operand(p, operand_size));
        TRY(new_operator(p, name, first, *operand, patterns.items[i], &patterns.items[i]));
        TRY(negate_if(p, negated, first, &patterns.items[i]));
    }
    TRY(new_operator(p, connective, first, NULL, NULL, operand));
    (*operand)->args = patterns;
    if (patterns.count == 1) *operand = patterns.items[0];
    return OK;
}

static status parse_like(parser *p, bool negated, size_t first, size_t operand_size, ast_expr **operand) {
    const char *name = "rlike";
    if (token_in(peek(p, 0), "LIKE ILIKE")) name = looking_at(p, "LIKE") ? "like" : "ilike";
    p->next++;
    if (token_in(peek(p, 0), "ANY SOME ALL") && token_is(peek(p, 1), "("))
        return parse_quantified_like(p, name, negated, first, operand_size, operand);
    ast_expr *pattern, *escape;
    TRY(parse_value(p, &pattern));
    TRY(new_operator(p, name, first, *operand, pattern, operand));
    if (skip(p, "ESCAPE")) {
        TRY(parse_primary(p, &escape));
        TRY(PUSH(p->scope, &(*operand)->args, escape));
    }
    return negate_if(p, negated, first, operand);
}

static status refuse_bang(parser *p) {
    size_t first = p->next;
    if (!skip(p, "!")) return OK;
    return fail(p->cx, ERR_SYNTAX_DISCONTINUED__BANG_EQUALS_NOT, span_since(p, first),
                "Write NOT here, rather than !.");
}

static status parse_is(parser *p, size_t first, ast_expr **operand) {
    TRY(refuse_bang(p));
    bool negated = skip(p, "NOT");
    if (skip(p, "NULL")) return new_operator(p, negated ? "isnotnull" : "isnull", first, *operand, NULL, operand);
    if (skip(p, "UNKNOWN"))
        return new_operator(p, negated ? "is_not_unknown" : "is_unknown", first, *operand, NULL, operand);
    ast_expr *other;
    if (skip(p, "DISTINCT FROM")) {
        negated = !negated;
        TRY(parse_value(p, &other));
    } else if (token_in(peek(p, 0), "TRUE FALSE")) {
        TRY(parse_primary(p, &other));
    } else {
        return syntax_error(p, "NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
    }
    TRY(new_operator(p, "<=>", first, *operand, other, operand));
    return negate_if(p, negated, first, operand);
}

static status parse_predicate(parser *p, ast_expr **out) {
    size_t first = p->next, before_operand = tokens_with_repeats(p);
    TRY(parse_value(p, out));
    size_t operand_size = tokens_with_repeats(p) - before_operand;
    if (skip(p, "IS")) return parse_is(p, first, out);
    bool negated = token_in(peek(p, 0), "NOT !");
    if (!token_in(peek(p, negated), "BETWEEN IN LIKE ILIKE RLIKE REGEXP")) return OK;
    TRY(refuse_bang(p));
    p->next += negated;
    if (skip(p, "BETWEEN"))
        TRY(parse_between(p, first, out));
    else if (skip(p, "IN"))
        TRY(parse_in(p, first, out));
    else
        return parse_like(p, negated, first, operand_size, out);
    return negate_if(p, negated, first, out);
}

static status parse_negation(parser *p, ast_expr **out) {
    size_t first = p->next;
    TRY(descend(p));
    bool negated = skip(p, "NOT") || skip(p, "!");
    TRY(negated ? parse_negation(p, out) : parse_predicate(p, out));
    p->depth--;
    return negate_if(p, negated, first, out);
}

/* A run of ANDs or ORs is one call, so that generated SQL with thousands of terms stays shallow. */
static status parse_chain(parser *p, const char *keyword, const char *name, status (*parse_term)(parser *, ast_expr **),
                          ast_expr **out) {
    size_t first = p->next;
    TRY(parse_term(p, out));
    if (!looking_at(p, keyword)) return OK;
    TRY(new_operator(p, name, first, *out, NULL, out));
    while (skip(p, keyword)) {
        ast_expr *term;
        TRY(parse_term(p, &term));
        TRY(PUSH(p->scope, &(*out)->args, term));
    }
    (*out)->at = span_since(p, first);
    return OK;
}

static status parse_conjunction(parser *p, ast_expr **out) {
    return parse_chain(p, "AND", "and", parse_negation, out);
}

status parse_expression(parser *p, ast_expr **out) {
    return parse_chain(p, "OR", "or", parse_conjunction, out);
}

status parse_aliased_expression(parser *p, ast_expr **out) {
    TRY(parse_expression(p, out));
    bool said_as = skip(p, "AS");
    if (looking_at(p, "(")) return parse_name_list(p, &(*out)->aliases);
    if (!said_as && !can_be_bare_alias(p) && !looking_at(p, "FROM FROM")) return OK;
    TRY(push_identifier(p, &(*out)->aliases));
    return refuse_hyphen(p);
}

status parse_list_of(parser *p, status (*parse_item)(parser *, ast_expr **), ast_expr_list *out) {
    do {
        ast_expr *next;
        TRY(parse_item(p, &next));
        TRY(PUSH(p->scope, out, next));
    } while (skip(p, ","));
    return OK;
}

status parse_expression_list(parser *p, ast_expr_list *out) {
    return parse_list_of(p, parse_expression, out);
}

status sql_parse_expression(ctx *cx, arena *scope, str sql, ast_expr **out) {
    parser p;
    TRY(parser_open(cx, scope, sql, &p));
    TRY(parse_aliased_expression(&p, out));
    return expect_end(&p);
}
