#include "sql/utility.h"

static status parse_option_text(parser *p, str *out) {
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

/* Types know only STRING, so the lengths are found among the tokens of a column's definition. */
static status note_length_limit(parser *p, size_t first, str column, length_limit_list *out) {
    parser again = *p;
    for (again.next = first + 1; again.next < p->next; again.next++) {
        if (!token_in(peek(&again, 0), "CHAR CHARACTER VARCHAR") || !token_is(peek(&again, 1), "(")) continue;
        if (again.next > first + 1 || !skip(&again, "VARCHAR ("))
            return fail_unsupported(p->cx, next_span(&again),
                                    "columns of CHAR(n), or of nested VARCHAR(n); use STRING");
        length_limit limit = {.column = column};
        TRY(parse_count(&again, &limit.most));
        TRY(PUSH(p->scope, out, limit));
    }
    return OK;
}

static status parse_columns(parser *p, field_list *out, length_limit_list *limits) {
    if (!looking_at(p, "(") || query_starts_at(p, 1)) return OK;
    p->next++;
    do {
        field column = {0};
        str comment;
        size_t first = p->next;
        bool has_type = !token_in(peek(p, 1), ", ) COMMENT");
        TRY(has_type ? parse_field(p, &column) : parse_identifier(p, &column.name));
        TRY(note_length_limit(p, first, column.name, limits));
        if (skip(p, "COMMENT")) TRY(parse_string(p, &comment));
        TRY(PUSH(p->scope, out, column));
    } while (skip(p, ","));
    return expect(p, ")");
}

static status parse_body(parser *p, ast_statement *out) {
    size_t first = p->next;
    TRY(parse_query(p, &out->query));
    out->query_text = span_since(p, first);
    return OK;
}

/* A table in memory has no partitions, but as in Spark their columns come last. */
static status parse_partitioning(parser *p, ast_statement *out) {
    field_list named = {0}, *columns = &out->columns;
    if (columns->count == 0) return fail_unsupported(p->cx, next_span(p), "PARTITIONED BY without a list of columns");
    TRY(parse_columns(p, &named, &out->length_limits));
    for (size_t i = 0; i < named.count; i++) {
        field moved = named.items[i];
        if (moved.type.id == TYPE_VOID) {
            size_t at = 0;
            while (at < columns->count && !str_same_name(columns->items[at].name, moved.name))
                at++;
            if (at == columns->count)
                return fail(p->cx, ERR_COLUMN_NOT_DEFINED_IN_TABLE, out->at, "The table has no column `%.*s`.",
                            STR_ARGS(moved.name));
            moved = columns->items[at];
            columns->count--;
            memmove(columns->items + at, columns->items + at + 1, (columns->count - at) * sizeof moved);
        }
        TRY(PUSH(p->scope, columns, moved));
    }
    return OK;
}

static status parse_create_clauses(parser *p, ast_statement *out) {
    option_list properties = {0};
    option path = {.name = STR("path")};
    str comment;
    for (;;) {
        if (skip(p, "USING")) {
            TRY(parse_identifier(p, &out->format));
        } else if (skip(p, "OPTIONS")) {
            TRY(parse_options(p, &out->options));
        } else if (skip(p, "PARTITIONED BY")) {
            TRY(parse_partitioning(p, out));
        } else if (skip(p, "TBLPROPERTIES")) {
            TRY(parse_options(p, &properties));
        } else if (skip(p, "COMMENT")) {
            TRY(parse_string(p, &comment));
        } else if (skip(p, "LOCATION")) {
            TRY(parse_string(p, &path.value));
            TRY(PUSH(p->scope, &out->options, path));
        } else {
            return OK;
        }
    }
}

static status parse_create(parser *p, ast_statement *out) {
    out->or_replace = skip(p, "OR REPLACE");
    out->temporary = skip(p, "TEMPORARY") || skip(p, "TEMP");
    if (skip(p, "VIEW"))
        out->kind = STATEMENT_CREATE_VIEW;
    else if (skip(p, "TABLE"))
        out->kind = STATEMENT_CREATE_TABLE;
    else if (is_identifier(peek(p, 0)))
        return fail_unsupported(p->cx, next_span(p), "creating anything but views and tables");
    else
        return syntax_error(p, "VIEW or TABLE");
    out->if_not_exists = skip(p, "IF NOT EXISTS");
    out->at = next_span(p);
    TRY(parse_dotted_name(p, &out->name));
    TRY(parse_columns(p, &out->columns, &out->length_limits));
    TRY(parse_create_clauses(p, out));
    if (skip(p, "AS") || query_starts_at(p, 0)) return parse_body(p, out);
    return out->kind == STATEMENT_CREATE_VIEW && !out->format.size ? syntax_error(p, "AS or USING") : OK;
}

static status parse_insert(parser *p, ast_statement *out) {
    out->kind = STATEMENT_INSERT;
    out->overwrite = skip(p, "OVERWRITE");
    if (!out->overwrite) TRY(expect(p, "INTO"));
    (void)skip(p, "TABLE");
    out->at = next_span(p);
    TRY(parse_dotted_name(p, &out->name));
    if (looking_at(p, "PARTITION (")) return fail_unsupported(p->cx, next_span(p), "INSERT into a named partition");
    TRY(parse_columns(p, &out->columns, &out->length_limits));
    out->by_name = skip(p, "BY NAME");
    return parse_body(p, out);
}

/* Overwrites the table with none of its rows. */
static status parse_truncate(parser *p, ast_statement *out) {
    ast_query *table;
    *out = (ast_statement){.kind = STATEMENT_INSERT, .at = next_span(p), .overwrite = true};
    TRY(new_query(p, QUERY_TABLE, p->next, NULL, &table));
    TRY(parse_dotted_name(p, &out->name));
    table->name = out->name;
    TRY(new_query(p, QUERY_LIMIT, p->next - 1, table, &out->query));
    TRY(new_ast(p, AST_NUMBER, p->next - 1, &out->query->limit));
    out->query->limit->text = STR("0");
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

static status parse_drop(parser *p, ast_statement *out) {
    out->kind = skip(p, "VIEW") ? STATEMENT_DROP_VIEW : STATEMENT_DROP_TABLE;
    if (out->kind == STATEMENT_DROP_TABLE && !skip(p, "TABLE")) return syntax_error(p, "VIEW or TABLE");
    out->if_exists = skip(p, "IF EXISTS");
    out->at = next_span(p);
    return parse_dotted_name(p, &out->name);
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
    if (token_in(peek(p, 0), "ALTER MERGE UPDATE DELETE"))
        return fail_unsupported(p->cx, next_span(p), "changing a table other than by INSERT and TRUNCATE");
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
