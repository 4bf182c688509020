/* parser.c: moving over tokens, and the smallest rules. */
#include "sql/parser.h"

status parser_open(ctx *cx, arena *scope, str sql, parser *out) {
    *out = (parser){.cx = cx, .scope = scope, .sql = sql};
    return tokenize(cx, scope, sql, &out->tokens);
}

const token *peek(const parser *p, size_t ahead) {
    return &p->tokens.items[size_min(p->next + ahead, p->tokens.count - 1)];
}

/* Whether the token is the first word of `*pattern`. Either way the pattern moves on to its next word. */
static bool take_word(const token *t, const char **pattern) {
    const char *word = *pattern;
    bool same = t->kind == TOKEN_WORD || t->kind == TOKEN_SYMBOL;
    size_t length = 0;
    for (; word[length] && word[length] != ' '; length++)
        same = same && length < t->text.size && ascii_upper(t->text.data[length]) == word[length];
    *pattern = word + length + (word[length] == ' ');
    return same && length == t->text.size;
}

bool token_is(const token *t, const char *word) {
    return take_word(t, &word);
}

bool token_in(const token *t, const char *words) {
    while (*words)
        if (take_word(t, &words)) return true;
    return false;
}

static size_t matched_length(const parser *p, const char *pattern) {
    size_t length = 0;
    while (*pattern)
        if (!take_word(peek(p, length++), &pattern)) return 0;
    return length;
}

bool looking_at(const parser *p, const char *pattern) {
    return matched_length(p, pattern) > 0;
}

bool skip(parser *p, const char *pattern) {
    size_t length = matched_length(p, pattern);
    p->next += length;
    return length > 0;
}

span next_span(const parser *p) {
    return (span){p->sql.data, peek(p, 0)->start, peek(p, 0)->end};
}

span span_since(const parser *p, size_t first_token) {
    size_t last_token = p->next > first_token ? p->next - 1 : first_token;
    return (span){p->sql.data, p->tokens.items[first_token].start, p->tokens.items[last_token].end};
}

status syntax_error(parser *p, const char *expected) {
    span at = next_span(p);
    if (peek(p, 0)->kind == TOKEN_END)
        return fail(p->cx, ERR_PARSE_SYNTAX_ERROR, at, "Syntax error at the end of the input: expected %s.", expected);
    return fail(p->cx, ERR_PARSE_SYNTAX_ERROR, at, "Syntax error at '%.*s': expected %s.", STR_ARGS(span_text(at)),
                expected);
}

status expect(parser *p, const char *pattern) {
    return skip(p, pattern) ? OK : syntax_error(p, pattern);
}

status expect_end(parser *p) {
    return peek(p, 0)->kind == TOKEN_END ? OK : syntax_error(p, "the end of the statement");
}

status descend(parser *p) {
    if (++p->depth <= MAX_SQL_DEPTH) return OK;
    return fail(p->cx, ERR_LIMIT_EXCEEDED, next_span(p), "SQL cannot nest more than %d levels deep.", MAX_SQL_DEPTH);
}

static size_t height_of(ast_expr *node) {
    if (node->height) return node->height;
    size_t below = node->filter ? height_of(node->filter) : 0;
    for (size_t i = 0; i < node->args.count; i++)
        below = size_max(below, height_of(node->args.items[i]));
    node->height = below + 1;
    return node->height;
}

status limit_height(parser *p, ast_expr *node) {
    if (height_of(node) <= MAX_SQL_DEPTH) return OK;
    return fail(p->cx, ERR_LIMIT_EXCEEDED, next_span(p), "An expression cannot be more than %d operators deep.",
                MAX_SQL_DEPTH);
}

size_t tokens_with_repeats(const parser *p) {
    return p->next + p->repeated_tokens;
}

status repeat_operand(parser *p, size_t size) {
    enum { REPEATS_FOR_EACH_BYTE = 16 };
    p->repeated_tokens += size;
    if (p->repeated_tokens <= MAX_REPEATED_NODES + REPEATS_FOR_EACH_BYTE * (size_t)peek(p, 0)->start) return OK;
    return fail(p->cx, ERR_LIMIT_EXCEEDED, next_span(p),
                "This expression repeats its operands too many times. Compute them in a subquery.");
}

bool is_identifier(const token *t) {
    return t->kind == TOKEN_WORD || t->kind == TOKEN_QUOTED_WORD;
}

bool can_be_bare_alias(const parser *p) {
    if (!is_identifier(peek(p, 0))) return false;
    if (token_in(peek(p, 0), "FROM WHERE HAVING UNION EXCEPT INTERSECT MINUS LATERAL JOIN ON USING AS")) return false;
    /* These words start a clause unless the item ends right after them. */
    bool ends_item = peek(p, 1)->kind == TOKEN_END || token_in(peek(p, 1), ", ) ; FROM");
    return ends_item ||
           !token_in(peek(p, 0),
                     "GROUP ORDER SORT CLUSTER DISTRIBUTE LIMIT OFFSET WINDOW QUALIFY PIVOT UNPIVOT TABLESAMPLE FOR");
}

status parse_identifier(parser *p, str *out) {
    if (!is_identifier(peek(p, 0))) return syntax_error(p, "a name");
    *out = p->tokens.items[p->next++].text;
    return OK;
}

status push_identifier(parser *p, str_list *out) {
    str name = {0};
    TRY(parse_identifier(p, &name));
    return PUSH(p->scope, out, name);
}

status refuse_hyphen(parser *p) {
    if (!looking_at(p, "-") || !is_identifier(peek(p, 1))) return OK;
    return fail(p->cx, ERR_INVALID_IDENTIFIER, next_span(p), "A name with a hyphen needs back quotes: `a-b`.");
}

static status parse_names(parser *p, const char *separator, str_list *out) {
    do {
        TRY(push_identifier(p, out));
        TRY(refuse_hyphen(p));
    } while (skip(p, separator));
    return OK;
}

status parse_dotted_name(parser *p, str_list *out) {
    return parse_names(p, ".", out);
}

status parse_column_name(parser *p, ast_expr **out) {
    size_t first = p->next;
    str_list parts = {0};
    TRY(parse_dotted_name(p, &parts));
    TRY(new_ast(p, AST_NAME, first, out));
    (*out)->parts = parts;
    return OK;
}

status sql_parse_name(ctx *cx, arena *scope, str sql, str_list *out) {
    parser p;
    TRY(parser_open(cx, scope, sql, &p));
    TRY(parse_dotted_name(&p, out));
    return expect_end(&p);
}

status parse_name_list(parser *p, str_list *out) {
    TRY(expect(p, "("));
    TRY(parse_names(p, ",", out));
    return expect(p, ")");
}

status parse_string(parser *p, str *out) {
    if (peek(p, 0)->kind != TOKEN_STRING) return syntax_error(p, "a quoted string");
    text joined = {.scope = p->scope};
    while (peek(p, 0)->kind == TOKEN_STRING)
        text_append(&joined, p->tokens.items[p->next++].text);
    return text_finish(&joined, out);
}

status parse_count(parser *p, size_t *out) {
    const token *number = peek(p, 0);
    if (number->kind != TOKEN_NUMBER) return syntax_error(p, "a whole number");
    *out = 0;
    for (size_t i = 0; i < number->text.size; i++) {
        if (!ascii_is_digit(number->text.data[i])) return syntax_error(p, "a whole number");
        *out = size_min(INT32_MAX, *out * 10 + (size_t)(number->text.data[i] - '0'));
    }
    p->next++;
    return OK;
}

status new_ast(parser *p, ast_expr_kind kind, size_t first_token, ast_expr **out) {
    TRY(NEW(p->scope, *out, 1));
    (*out)->kind = kind;
    (*out)->at = span_since(p, first_token);
    return OK;
}

status new_operator(parser *p, const char *name, size_t first_token, ast_expr *left, ast_expr *right, ast_expr **out) {
    TRY(new_ast(p, AST_CALL, first_token, out));
    (*out)->name = str_of(name);
    (*out)->is_syntax = true;
    if (left) TRY(PUSH(p->scope, &(*out)->args, left));
    return right ? PUSH(p->scope, &(*out)->args, right) : OK;
}

status new_query(parser *p, ast_query_kind kind, size_t first_token, ast_query *input, ast_query **out) {
    TRY(NEW(p->scope, *out, 1));
    (*out)->kind = kind;
    (*out)->at = span_since(p, first_token);
    (*out)->input = input;
    if (input && (kind == QUERY_JOIN || kind == QUERY_LATERAL_VIEW)) (*out)->joins = input->joins + 1;
    if ((*out)->joins <= MAX_SQL_DEPTH) return OK;
    return fail(p->cx, ERR_LIMIT_EXCEEDED, (*out)->at, "One FROM cannot have more than %d joins.", MAX_SQL_DEPTH);
}
