/* parse_call.c: function calls, their keyword forms, and window specifications. */
#include "sql/parser.h"

static status push_value(parser *p, ast_expr *call) {
    ast_expr *argument;
    TRY(parse_value(p, &argument));
    return PUSH(p->scope, &call->args, argument);
}

/* The next word or string, such as a unit, as a string argument. */
static status push_keyword(parser *p, ast_expr *call) {
    ast_expr *word;
    TRY(new_ast(p, AST_STRING, p->next, &word));
    TRY(peek(p, 0)->kind == TOKEN_STRING ? parse_string(p, &word->text) : parse_identifier(p, &word->text));
    return PUSH(p->scope, &call->args, word);
}

/* Whether `keyword` stands among the arguments, outside inner parentheses. The next token is the first argument's. */
static bool arguments_have(const parser *p, const char *keyword) {
    size_t end = p->tokens.items[p->next - 1].partner;
    for (size_t i = p->next; i < end; i++) {
        const token *t = &p->tokens.items[i];
        if (token_is(t, ",")) return false;
        if (token_is(t, keyword) && !token_is(t - 1, "DISTINCT")) return true;
        if (token_is(t, "(")) i = t->partner;
    }
    return false;
}

/* Also before the first argument. The commas of a type, as in x::MAP<INT, INT>, count too. */
static size_t count_arguments(const parser *p) {
    size_t count = 1, end = p->tokens.items[p->next - 1].partner;
    for (size_t i = p->next; i < end; i++) {
        const token *t = &p->tokens.items[i];
        count += token_is(t, ",");
        if (token_is(t, "(")) i = t->partner;
    }
    return count;
}

/* In datediff(day, other), the first argument is a column after all. */
static bool starts_with_unit(const parser *p, const token *name) {
    if (peek(p, 0)->kind != TOKEN_WORD || !token_is(peek(p, 1), ",")) return false;
    if (token_in(name, "TIMESTAMPADD TIMESTAMPDIFF TIMEDIFF")) return true;
    return token_in(name, "DATEADD DATE_ADD DATEDIFF DATE_DIFF") && count_arguments(p) >= 3 &&
           token_in(peek(p, 0), "YEAR QUARTER MONTH WEEK DAY DAYOFYEAR HOUR MINUTE SECOND MILLISECOND MICROSECOND");
}

/* TRIM([BOTH | LEADING | TRAILING] [characters] FROM text) is trim, ltrim or rtrim([characters,] text). */
static status parse_trim(parser *p, ast_expr *call) {
    if (skip(p, "LEADING"))
        call->name = STR("ltrim");
    else if (skip(p, "TRAILING"))
        call->name = STR("rtrim");
    else
        (void)skip(p, "BOTH");
    if (!looking_at(p, "FROM")) TRY(push_value(p, call));
    TRY(expect(p, "FROM"));
    return push_value(p, call);
}

/* Values with the given keywords between them; all but the first `required` keywords may be left out. */
static status parse_keyword_arguments(parser *p, ast_expr *call, const char *const *keywords, size_t required) {
    TRY(push_value(p, call));
    for (size_t i = 0; keywords[i] && (i < required || looking_at(p, keywords[i])); i++) {
        TRY(expect(p, keywords[i]));
        TRY(push_value(p, call));
    }
    return OK;
}

/* Sets call->is_syntax when the arguments are in one of the standard's keyword forms. */
static status parse_keyword_form(parser *p, const token *name, ast_expr *call) {
    call->is_syntax = true;
    if (token_is(name, "EXTRACT") && token_is(peek(p, 1), "FROM")) {
        TRY(push_keyword(p, call));
        p->next++;
        return push_value(p, call);
    }
    if (starts_with_unit(p, name)) {
        TRY(push_keyword(p, call));
        p->next++;
        return parse_expression_list(p, &call->args);
    }
    if (token_is(name, "TRIM") && arguments_have(p, "FROM")) return parse_trim(p, call);
    if (token_in(name, "SUBSTRING SUBSTR") && arguments_have(p, "FROM"))
        return parse_keyword_arguments(p, call, (const char *[]){"FROM", "FOR", NULL}, 1);
    if (token_is(name, "OVERLAY") && arguments_have(p, "PLACING"))
        return parse_keyword_arguments(p, call, (const char *[]){"PLACING", "FROM", "FOR", NULL}, 2);
    if (token_is(name, "POSITION") && arguments_have(p, "IN"))
        return parse_keyword_arguments(p, call, (const char *[]){"IN", NULL}, 1);
    call->is_syntax = false;
    return OK;
}

static status parse_argument_list(parser *p, ast_expr_list *out) {
    if (looking_at(p, ")")) return OK;
    do {
        str name = {0};
        if (token_is(peek(p, 1), "=>")) {
            TRY(parse_identifier(p, &name));
            p->next++;
        }
        ast_expr *argument;
        TRY(parse_expression(p, &argument));
        argument->argument_name = name;
        TRY(PUSH(p->scope, out, argument));
    } while (skip(p, ","));
    return OK;
}

status parse_arguments(parser *p, ast_expr_list *out) {
    TRY(parse_argument_list(p, out));
    return expect(p, ")");
}

static void parse_null_treatment(parser *p, ast_expr *call) {
    if (skip(p, "IGNORE NULLS"))
        call->nulls = NULLS_IGNORED;
    else if (skip(p, "RESPECT NULLS"))
        call->nulls = NULLS_RESPECTED;
}

bool unqualify_function(str_list *name) {
    size_t qualifiers = name->count - 1;
    if (qualifiers > 2 || (qualifiers == 2 && !str_is(name->items[0], "system"))) return false;
    if (qualifiers > 0 && !str_is(name->items[qualifiers - 1], "builtin")) return false;
    *name = (str_list){name->items + qualifiers, 1};
    return true;
}

status parse_call(parser *p, ast_expr **out) {
    const token *name = peek(p, 0);
    TRY(new_ast(p, AST_CALL, p->next, out));
    ast_expr *call = *out;
    TRY(parse_identifier(p, &call->name));
    TRY(expect(p, "("));
    TRY(parse_keyword_form(p, name, call));
    if (!call->is_syntax) {
        call->distinct = skip(p, "DISTINCT");
        if (!call->distinct && looking_at(p, "ALL") && !token_in(peek(p, 1), ", )")) p->next++;
        TRY(parse_argument_list(p, &call->args));
        parse_null_treatment(p, call);
    }
    TRY(expect(p, ")"));
    if (skip(p, "WITHIN GROUP ( ORDER BY")) {
        TRY(parse_order_list(p, &call->within_group));
        TRY(expect(p, ")"));
    }
    if (skip(p, "FILTER ( WHERE")) {
        TRY(parse_expression(p, &call->filter));
        TRY(expect(p, ")"));
    }
    parse_null_treatment(p, call);
    return skip(p, "OVER") ? parse_window(p, &call->over) : OK;
}

status parse_order_list(parser *p, ast_order_list *out) {
    do {
        ast_order item = {0};
        TRY(parse_expression(p, &item.key));
        item.descending = skip(p, "DESC");
        if (!item.descending) (void)skip(p, "ASC");
        item.nulls_first = skip(p, "NULLS FIRST") || (!skip(p, "NULLS LAST") && !item.descending);
        TRY(PUSH(p->scope, out, item));
    } while (skip(p, ","));
    return OK;
}

static status parse_bound(parser *p, ast_bound *out) {
    if (skip(p, "UNBOUNDED PRECEDING")) {
        out->kind = BOUND_UNBOUNDED_PRECEDING;
    } else if (skip(p, "UNBOUNDED FOLLOWING")) {
        out->kind = BOUND_UNBOUNDED_FOLLOWING;
    } else if (skip(p, "CURRENT ROW")) {
        out->kind = BOUND_CURRENT_ROW;
    } else {
        TRY(parse_value(p, &out->offset));
        out->kind = skip(p, "PRECEDING") ? BOUND_PRECEDING : BOUND_FOLLOWING;
        if (out->kind == BOUND_FOLLOWING && !skip(p, "FOLLOWING")) return syntax_error(p, "PRECEDING or FOLLOWING");
    }
    return OK;
}

static status parse_frame(parser *p, ast_window *window) {
    if (skip(p, "ROWS"))
        window->frame = FRAME_ROWS;
    else if (skip(p, "RANGE"))
        window->frame = FRAME_RANGE;
    else
        return OK;
    bool has_end = skip(p, "BETWEEN");
    TRY(parse_bound(p, &window->start));
    window->end.kind = BOUND_CURRENT_ROW;
    if (!has_end) return OK;
    TRY(expect(p, "AND"));
    return parse_bound(p, &window->end);
}

status parse_window(parser *p, ast_window **out) {
    size_t first = p->next;
    TRY(NEW(p->scope, *out, 1));
    ast_window *window = *out;
    bool parenthesised = skip(p, "(");
    if (!parenthesised || (is_identifier(peek(p, 0)) && token_is(peek(p, 1), ")"))) {
        TRY(parse_identifier(p, &window->reference));
    } else {
        if (skip(p, "PARTITION BY") || skip(p, "DISTRIBUTE BY") || skip(p, "CLUSTER BY"))
            TRY(parse_expression_list(p, &window->partition));
        if (skip(p, "ORDER BY") || skip(p, "SORT BY")) TRY(parse_order_list(p, &window->order));
        TRY(parse_frame(p, window));
    }
    if (parenthesised) TRY(expect(p, ")"));
    window->at = span_since(p, first);
    return OK;
}
