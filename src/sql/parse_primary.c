/* parse_primary.c: literals, names, CASE, CAST, parentheses, and what may follow them. */
#include "sql/parser.h"

static const char INTERVAL_UNITS[] =
    "YEAR YEARS MONTH MONTHS WEEK WEEKS DAY DAYS HOUR HOURS MINUTE MINUTES SECOND SECONDS "
    "MILLISECOND MILLISECONDS MICROSECOND MICROSECONDS NANOSECOND NANOSECONDS";

static bool at_interval_part(const parser *p, size_t ahead) {
    ahead += token_in(peek(p, ahead), "+ -");
    token_kind kind = peek(p, ahead)->kind;
    return (kind == TOKEN_NUMBER || kind == TOKEN_STRING) && token_in(peek(p, ahead + 1), INTERVAL_UNITS);
}

static status parse_interval(parser *p, ast_expr *node) {
    node->kind = AST_INTERVAL;
    p->next++;
    while (at_interval_part(p, 0)) {
        ast_interval_part part = {.negated = looking_at(p, "-")};
        p->next += token_in(peek(p, 0), "+ -");
        part.quoted = peek(p, 0)->kind == TOKEN_STRING;
        part.value = peek(p, 0)->text;
        part.unit = peek(p, 1)->text;
        p->next += 2;
        if (skip(p, "TO")) TRY(parse_identifier(p, &part.last_unit));
        TRY(PUSH(p->scope, &node->interval_parts, part));
    }
    return OK;
}

static status parse_case(parser *p, ast_expr *node) {
    node->kind = AST_CASE;
    ast_expr *subject = NULL, *condition, *result;
    size_t before_subject = tokens_with_repeats(p);
    if (!looking_at(p, "WHEN")) TRY(parse_expression(p, &subject));
    size_t subject_size = tokens_with_repeats(p) - before_subject;
    do {
        TRY(expect(p, "WHEN"));
        if (node->args.count) TRY(repeat_operand(p, subject_size));
        size_t first = p->next;
        TRY(parse_expression(p, &condition));
        if (subject) TRY(new_operator(p, "=", first, subject, condition, &condition));
        TRY(expect(p, "THEN"));
        TRY(parse_expression(p, &result));
        TRY(PUSH(p->scope, &node->args, condition));
        TRY(PUSH(p->scope, &node->args, result));
    } while (looking_at(p, "WHEN"));
    if (skip(p, "ELSE")) {
        TRY(parse_expression(p, &result));
        TRY(PUSH(p->scope, &node->args, result));
    }
    return expect(p, "END");
}

static status parse_cast(parser *p, ast_expr *node) {
    node->kind = AST_CAST;
    node->is_try = looking_at(p, "TRY_CAST");
    p->next += 2;
    ast_expr *operand;
    TRY(parse_expression(p, &operand));
    TRY(PUSH(p->scope, &node->args, operand));
    TRY(expect(p, "AS"));
    TRY(parse_type(p, &node->type));
    return expect(p, ")");
}

static status parse_row(parser *p, ast_expr *node) {
    node->kind = AST_ROW;
    if (skip(p, ")")) return OK;
    TRY(parse_list_of(p, parse_aliased_expression, &node->args));
    return expect(p, ")");
}

static status parse_subquery(parser *p, ast_expr_kind kind, ast_expr *node) {
    node->kind = kind;
    TRY(expect(p, "("));
    TRY(parse_query(p, &node->query));
    return expect(p, ")");
}

static status parse_lambda(parser *p, ast_expr *node) {
    node->kind = AST_LAMBDA;
    TRY(looking_at(p, "(") ? parse_name_list(p, &node->parts) : parse_dotted_name(p, &node->parts));
    TRY(expect(p, "->"));
    ast_expr *body;
    TRY(parse_expression(p, &body));
    return PUSH(p->scope, &node->args, body);
}

static status parse_parenthesised(parser *p, ast_expr *node) {
    if (token_is(peek(p, peek(p, 0)->partner - p->next + 1), "->")) return parse_lambda(p, node);
    if (query_starts_at(p, 1)) return parse_subquery(p, AST_SUBQUERY, node);
    p->next++;
    if (looking_at(p, ")")) return syntax_error(p, "an expression");
    TRY(parse_row(p, node));
    if (node->args.count > 1) return OK;
    if (node->args.items[0]->aliases.count) return syntax_error(p, "no alias inside parentheses");
    *node = *node->args.items[0];
    return OK;
}

static status parse_star(parser *p, ast_expr *node) {
    node->kind = AST_STAR;
    if (!looking_at(p, "EXCEPT (") || query_starts_at(p, 2)) return OK;
    p->next += 2;
    TRY(parse_expression_list(p, &node->args));
    return expect(p, ")");
}

static status parse_name(parser *p, ast_expr *node) {
    node->kind = AST_NAME;
    do {
        if (node->parts.count > 0 && skip(p, "*")) return parse_star(p, node);
        TRY(push_identifier(p, &node->parts));
    } while (skip(p, "."));
    return OK;
}

static bool at_qualified_call(const parser *p) {
    size_t ahead = 1;
    while (token_is(peek(p, ahead), ".") && is_identifier(peek(p, ahead + 1)))
        ahead += 2;
    return ahead > 1 && token_is(peek(p, ahead), "(");
}

static status parse_qualified_call(parser *p, ast_expr **out) {
    size_t first = p->next;
    str_list name = {0};
    TRY(parse_dotted_name(p, &name));
    span at = span_since(p, first);
    if (!unqualify_function(&name))
        return fail(p->cx, ERR_UNRESOLVED_ROUTINE, at, "There is no function %.*s.", STR_ARGS(span_text(at)));
    p->next--;
    return parse_call(p, out);
}

static status parse_word(parser *p, ast_expr **out) {
    ast_expr *node = *out;
    if (token_in(peek(p, 0), "NULL TRUE FALSE")) {
        node->kind = looking_at(p, "NULL") ? AST_NULL : AST_BOOLEAN;
        return parse_identifier(p, &node->text);
    }
    if (token_is(peek(p, 1), "->")) return parse_lambda(p, node);
    if (!token_in(peek(p, 1), ", )") && skip(p, "CASE")) return parse_case(p, node);
    if (looking_at(p, "INTERVAL") && at_interval_part(p, 1)) return parse_interval(p, node);
    if (peek(p, 1)->kind == TOKEN_STRING) {
        node->kind = AST_TYPED_LITERAL;
        TRY(parse_identifier(p, &node->name));
        return parse_string(p, &node->text);
    }
    if (at_qualified_call(p)) return parse_qualified_call(p, out);
    if (!token_is(peek(p, 1), "(")) return parse_name(p, node);
    if (token_in(peek(p, 0), "CAST TRY_CAST")) return parse_cast(p, node);
    if (skip(p, "STRUCT (")) return parse_row(p, node);
    if (query_starts_at(p, 2) && skip(p, "EXISTS")) return parse_subquery(p, AST_EXISTS, node);
    return parse_call(p, out);
}

static status parse_atom(parser *p, ast_expr **out) {
    TRY(new_ast(p, AST_NULL, p->next, out));
    ast_expr *node = *out;
    if (looking_at(p, "FROM") && !token_in(peek(p, 1), ", ) . FROM AS")) return syntax_error(p, "an expression");
    if (is_identifier(peek(p, 0))) return parse_word(p, out);
    if (looking_at(p, "(")) return parse_parenthesised(p, node);
    if (skip(p, "*")) return parse_star(p, node);
    if (peek(p, 0)->kind == TOKEN_STRING) {
        node->kind = AST_STRING;
        return parse_string(p, &node->text);
    }
    if (token_in(peek(p, 0), "? :")) {
        node->kind = AST_PARAMETER;
        if (skip(p, ":")) return parse_identifier(p, &node->name);
        p->next++;
        node->position = p->positional_parameters++;
        return OK;
    }
    bool negative = skip(p, "-");
    if (peek(p, 0)->kind != TOKEN_NUMBER) return syntax_error(p, "an expression");
    node->kind = AST_NUMBER;
    str digits = p->tokens.items[p->next++].text;
    node->text = digits;
    return negative ? str_format(p->scope, &node->text, "-%.*s", STR_ARGS(digits)) : OK;
}

static status parse_variant_step(parser *p, text *path, ast_expr *node) {
    if (!skip(p, "[")) {
        TRY(parse_identifier(p, &node->name));
        text_format(path, ".%.*s", STR_ARGS(node->name));
        const char *dot = memrchr(node->name.data, '.', node->name.size); /* a quoted name still splits at dots */
        if (dot) node->name = str_slice(node->name, (size_t)(dot - node->name.data) + 1, node->name.size);
    } else if (peek(p, 0)->kind == TOKEN_STRING) {
        TRY(parse_string(p, &node->name));
        char quote = memchr(node->name.data, '\'', node->name.size) ? '"' : '\'';
        text_format(path, "[%c%.*s%c]", quote, STR_ARGS(node->name), quote);
        TRY(expect(p, "]"));
    } else {
        size_t index;
        TRY(parse_count(p, &index));
        text_format(path, "[%zu]", index);
        TRY(expect(p, "]"));
    }
    return OK;
}

static status parse_variant_path(parser *p, ast_expr *node) {
    node->kind = AST_VARIANT_PATH;
    text path = {.scope = p->scope};
    text_append_char(&path, '$');
    do {
        TRY(parse_variant_step(p, &path, node));
    } while (skip(p, ".") || looking_at(p, "["));
    return text_finish(&path, &node->text);
}

static status parse_suffix(parser *p, ast_expr *node) {
    if (skip(p, ":")) return parse_variant_path(p, node);
    if (skip(p, "::")) {
        node->kind = AST_CAST;
        return parse_type(p, &node->type);
    }
    if (skip(p, ".")) {
        node->kind = AST_FIELD;
        return parse_identifier(p, &node->name);
    }
    node->kind = AST_SUBSCRIPT;
    ast_expr *index;
    TRY(expect(p, "["));
    TRY(parse_value(p, &index));
    TRY(PUSH(p->scope, &node->args, index));
    return expect(p, "]");
}

status parse_primary(parser *p, ast_expr **out) {
    size_t first = p->next;
    TRY(descend(p));
    TRY(parse_atom(p, out));
    p->depth--;
    (*out)->at = span_since(p, first);
    while (token_in(peek(p, 0), "[ . :: :")) {
        ast_expr *operand = *out;
        TRY(new_ast(p, AST_FIELD, first, out));
        TRY(PUSH(p->scope, &(*out)->args, operand));
        TRY(parse_suffix(p, *out));
        TRY(limit_height(p, *out));
        (*out)->at = span_since(p, first);
    }
    return looking_at(p, "COLLATE") ? fail_unsupported(p->cx, next_span(p), "collations") : OK;
}
