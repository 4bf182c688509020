#include "sql/table_statement.h"
#include "sql/utility.h"

status parse_option_text(parser *p, str *out) {
    if (peek(p, 0)->kind == TOKEN_STRING) return parse_string(p, out);
    size_t first = p->next;
    (void)skip(p, "-");
    do {
        if (!is_identifier(peek(p, 0)) && peek(p, 0)->kind != TOKEN_NUMBER)
            return syntax_error(p, "an option's name or value");
        p->next++;
    } while (skip(p, "."));
    return str_copy(p->scope, p->next == first + 1 ? p->tokens.items[first].text : span_text(span_since(p, first)),
                    out);
}

status parse_options(parser *p, option_list *out) {
    TRY(expect(p, "("));
    do {
        option next;
        TRY(parse_option_text(p, &next.name));
        (void)skip(p, "=");
        TRY(parse_option_text(p, &next.value));
        TRY(PUSH(p->scope, out, next));
    } while (skip(p, ","));
    return expect(p, ")");
}

status parse_body(parser *p, ast_statement *out) {
    size_t first = p->next;
    TRY(parse_query(p, &out->query));
    out->query_text = span_since(p, first);
    return OK;
}

/* Whether the CTEs that come next are followed by INSERT. */
static bool with_leads_to_insert(const parser *p) {
    for (size_t i = p->next; i + 1 < p->tokens.count; i++) {
        if (!token_is(&p->tokens.items[i], "(")) continue;
        i = p->tokens.items[i].partner;
        if (i + 2 < p->tokens.count && token_is(&p->tokens.items[i + 1], "INSERT"))
            return token_in(&p->tokens.items[i + 2], "INTO OVERWRITE");
    }
    return false;
}

static status parse_with_insert(parser *p, ast_statement *out) {
    ast_query *with;
    TRY(parse_with(p, &with));
    TRY(expect(p, "INSERT"));
    TRY(parse_insert(p, out));
    with->input = out->query;
    out->query = with;
    return OK;
}

static status parse_copy(parser *p, ast_statement *out) {
    out->kind = STATEMENT_COPY;
    if (looking_at(p, "(")) {
        TRY(parse_body(p, out));
    } else {
        TRY(new_query(p, QUERY_TABLE, p->next, NULL, &out->query));
        TRY(parse_dotted_name(p, &out->query->name));
    }
    TRY(expect(p, "TO"));
    out->at = next_span(p);
    option path = {.name = STR("path")};
    TRY(parse_string(p, &path.value));
    if (skip(p, "OPTIONS") || looking_at(p, "(")) TRY(parse_options(p, &out->options));
    return PUSH(p->scope, &out->options, path);
}

/* The text of the tokens before `stop`, a semicolon or the end; a lone quoted one loses its quotes. */
static str take_raw_text(parser *p, const char *stop) {
    size_t first = p->next;
    while (peek(p, 0)->kind != TOKEN_END && !token_in(peek(p, 0), stop))
        p->next++;
    if (p->next == first) return STR("");
    return p->next == first + 1 ? p->tokens.items[first].text : span_text(span_since(p, first));
}

static status parse_set(parser *p, ast_statement *out) {
    if (token_in(peek(p, 0), "VAR VARIABLE") && is_identifier(peek(p, 1)))
        return fail_unsupported(p->cx, next_span(p), "variables");
    option setting = {.name = take_raw_text(p, "= ;")};
    if (out->kind == STATEMENT_SET && skip(p, "=")) setting.value = take_raw_text(p, ";");
    return setting.name.size ? PUSH(p->scope, &out->options, setting) : OK;
}

static status parse_statement(parser *p, ast_statement *out) {
    if (peek(p, 0)->kind == TOKEN_END || looking_at(p, ";")) return OK;
    if (table_change_starts(p)) return parse_table_change(p, out);
    if (pipeline_statement_starts(p)) return parse_pipeline_statement(p, out);
    if (skip(p, "CREATE")) return parse_create(p, out);
    if (skip(p, "INSERT")) return parse_insert(p, out);
    if (looking_at(p, "WITH") && with_leads_to_insert(p)) return parse_with_insert(p, out);
    if (skip(p, "TRUNCATE TABLE")) return parse_truncate(p, out);
    if (skip(p, "COPY")) return parse_copy(p, out);
    if (skip(p, "DROP")) return parse_drop(p, out);
    if (utility_starts(p)) return parse_utility(p, out);
    if (skip(p, "SET TIME ZONE")) {
        out->kind = STATEMENT_SET_TIME_ZONE;
        return skip(p, "LOCAL") ? OK : parse_primary(p, &out->value);
    }
    if (token_in(peek(p, 0), "SET RESET")) {
        out->kind = looking_at(p, "SET") ? STATEMENT_SET : STATEMENT_RESET;
        p->next++;
        return parse_set(p, out);
    }
    if (token_in(peek(p, 0), "DECLARE BEGIN EXECUTE"))
        return fail_unsupported(p->cx, next_span(p), "variables and scripting");
    out->kind = skip(p, "EXPLAIN") ? STATEMENT_EXPLAIN : STATEMENT_QUERY;
    if (out->kind == STATEMENT_EXPLAIN) {
        out->analyze = looking_at(p, "ANALYZE");
        p->next += token_in(peek(p, 0), "ANALYZE EXTENDED FORMATTED COST");
    }
    return parse_body(p, out);
}

status sql_parse_statement(ctx *cx, arena *scope, str sql, ast_statement *out) {
    parser p;
    TRY(parser_open(cx, scope, sql, &p));
    *out = (ast_statement){.at = next_span(&p)};
    TRY(parse_statement(&p, out));
    while (skip(&p, ";"))
        continue;
    return expect_end(&p);
}

status sql_parse_script(ctx *cx, arena *scope, str sql, statement_visitor visit, void *state) {
    parser p;
    TRY(parser_open(cx, scope, sql, &p));
    do {
        ast_statement next = {.at = next_span(&p)};
        TRY(parse_statement(&p, &next));
        if (!looking_at(&p, ";")) TRY(expect_end(&p));
        TRY(visit(cx, state, &next));
    } while (skip(&p, ";"));
    return OK;
}
