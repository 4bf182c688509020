#include "sql/utility.h"

static status parse_table(parser *p, ast_statement *out) {
    size_t first = p->next;
    TRY(parse_dotted_name(p, &out->name));
    out->at = span_since(p, first);
    TRY(new_query(p, QUERY_TABLE, first, NULL, &out->query));
    out->query->name = out->name;
    return OK;
}

static status parse_schema_clause(parser *p, ast_utility *utility) {
    return skip(p, "IN") || skip(p, "FROM") ? parse_dotted_name(p, &utility->schema) : OK;
}

static status parse_listing(parser *p, utility_kind kind, ast_utility *utility) {
    utility->kind = kind;
    TRY(parse_schema_clause(p, utility));
    bool has_like = skip(p, "LIKE");
    if (kind == UTILITY_SHOW_FUNCTIONS && is_identifier(peek(p, 0))) return parse_identifier(p, &utility->pattern);
    return has_like || peek(p, 0)->kind == TOKEN_STRING ? parse_string(p, &utility->pattern) : OK;
}

static status parse_show(parser *p, ast_utility *utility, ast_statement *out) {
    static const struct {
        const char *words;
        utility_kind kind;
    } listings[] = {
        {"TABLES", UTILITY_SHOW_TABLES},
        {"VIEWS", UTILITY_SHOW_VIEWS},
        {"FUNCTIONS", UTILITY_SHOW_FUNCTIONS},
        {"ALL FUNCTIONS", UTILITY_SHOW_FUNCTIONS},
        {"SYSTEM FUNCTIONS", UTILITY_SHOW_FUNCTIONS},
        {"USER FUNCTIONS", UTILITY_SHOW_FUNCTIONS},
        {"DATABASES", UTILITY_SHOW_SCHEMAS},
        {"SCHEMAS", UTILITY_SHOW_SCHEMAS},
        {"NAMESPACES", UTILITY_SHOW_SCHEMAS},
        {"CATALOGS", UTILITY_SHOW_CATALOGS},
    };
    utility->users_only = looking_at(p, "USER");
    for (size_t i = 0; i < COUNT_OF(listings); i++)
        if (skip(p, listings[i].words)) return parse_listing(p, listings[i].kind, utility);
    utility->kind = UTILITY_SHOW_CURRENT_SCHEMA;
    if (skip(p, "CURRENT NAMESPACE") || skip(p, "CURRENT SCHEMA") || skip(p, "CURRENT DATABASE")) return OK;
    if (token_in(peek(p, 0), "CREATE PARTITIONS TABLE PROCEDURES COLLATIONS"))
        return fail_unsupported(p->cx, next_span(p), "this form of SHOW");
    utility->kind = looking_at(p, "ASOF") ? UTILITY_SHOW_ASOF_CANDIDATES : UTILITY_SHOW_PARTITIONING;
    if (skip(p, "PARTITIONING") || skip(p, "ASOF CANDIDATES")) return parse_query(p, &out->query);
    utility->kind = UTILITY_SHOW_COLUMNS;
    if (!skip(p, "COLUMNS IN") && !skip(p, "COLUMNS FROM"))
        return syntax_error(p, "TABLES, VIEWS, FUNCTIONS or COLUMNS IN");
    TRY(parse_table(p, out));
    TRY(parse_schema_clause(p, utility));
    if (utility->schema.count == 0 || out->name.count > 1) return OK;
    out->query->name = utility->schema;
    return PUSH(p->scope, &out->query->name, out->name.items[0]);
}

static bool statement_ends_at(const parser *p, size_t ahead) {
    return peek(p, ahead)->kind == TOKEN_END || token_is(peek(p, ahead), ";");
}

/* Skips a keyword, unless it must be the name of the thing described. */
static bool skip_before_name(parser *p, const char *word) {
    return !statement_ends_at(p, 1) && skip(p, word);
}

static status parse_function_name(parser *p, ast_statement *out) {
    out->at = next_span(p);
    if (is_identifier(peek(p, 0))) return parse_dotted_name(p, &out->name);
    if (statement_ends_at(p, 0)) return syntax_error(p, "a function's name");
    p->next++;
    return PUSH(p->scope, &out->name, p->tokens.items[p->next - 1].text);
}

static status parse_describe(parser *p, ast_utility *utility, ast_statement *out) {
    if (skip_before_name(p, "FUNCTION")) {
        utility->kind = UTILITY_DESCRIBE_FUNCTION;
        utility->extended = skip_before_name(p, "EXTENDED");
        return parse_function_name(p, out);
    }
    utility->kind = UTILITY_DESCRIBE_QUERY;
    bool names_table = skip_before_name(p, "TABLE");
    if (!names_table && (skip_before_name(p, "QUERY") || query_starts_at(p, 0))) return parse_query(p, &out->query);
    utility->extended = skip_before_name(p, "EXTENDED") || skip_before_name(p, "FORMATTED");
    if (peek(p, 0)->kind == TOKEN_STRING) return syntax_error(p, "a name; for a file, write DESCRIBE FROM 'path'");
    TRY(parse_table(p, out));
    return statement_ends_at(p, 0) ? OK : fail_unsupported(p->cx, next_span(p), "this form of DESCRIBE");
}

static status parse_analyze(parser *p, ast_statement *out) {
    TRY(parse_table(p, out));
    TRY(expect(p, "COMPUTE STATISTICS"));
    if (skip(p, "NOSCAN") || skip(p, "FOR ALL COLUMNS") || !skip(p, "FOR COLUMNS")) return OK;
    do {
        str column;
        TRY(parse_identifier(p, &column));
    } while (skip(p, ","));
    return OK;
}

bool utility_starts(const parser *p) {
    return token_in(peek(p, 0), "SHOW DESC DESCRIBE CACHE UNCACHE CLEAR REFRESH ANALYZE");
}

status parse_utility(parser *p, ast_statement *out) {
    ast_utility *utility;
    TRY(NEW(p->scope, utility, 1));
    out->kind = STATEMENT_UTILITY;
    out->utility = utility;
    if (skip(p, "SHOW")) return parse_show(p, utility, out);
    if (skip(p, "DESC") || skip(p, "DESCRIBE")) return parse_describe(p, utility, out);
    utility->kind = UTILITY_NO_EFFECT;
    if (skip(p, "CLEAR CACHE")) return OK;
    if (skip(p, "ANALYZE TABLE")) return parse_analyze(p, out);
    out->if_exists = skip(p, "UNCACHE TABLE IF EXISTS");
    if (out->if_exists || skip(p, "UNCACHE TABLE") || skip(p, "REFRESH TABLE")) return parse_table(p, out);
    if (!skip(p, "CACHE TABLE") && !skip(p, "CACHE LAZY TABLE"))
        return fail_unsupported(p->cx, next_span(p), "this statement");
    TRY(parse_table(p, out));
    return statement_ends_at(p, 0) ? OK : fail_unsupported(p->cx, next_span(p), "CACHE TABLE with options or a query");
}
