/* parse_definition.c: CREATE, DROP, INSERT and TRUNCATE. */
#include "sql/table_statement.h"

/* Types know only STRING, and nothing of NULLs, so the rules are found among the tokens of a column's definition. */
static status find_rules(const parser *p, size_t first, column_rules *out) {
    parser again = *p;
    size_t depth = 0;
    for (again.next = first + 1; again.next < p->next; again.next++) {
        const token *next = peek(&again, 0);
        if (next->kind == TOKEN_SYMBOL) depth += (size_t)(token_is(next, "<") - token_is(next, ">"));
        out->not_null |= depth == 0 && looking_at(&again, "NOT NULL");
        if (depth == 0 && skip(&again, "COMMENT")) return parse_string(&again, &out->comment);
        if (!token_in(next, "CHAR CHARACTER VARCHAR") || !token_is(peek(&again, 1), "(")) continue;
        if (again.next > first + 1 || !skip(&again, "VARCHAR ("))
            return fail_unsupported(p->cx, next_span(&again),
                                    "columns of CHAR(n), or of nested VARCHAR(n); use STRING");
        TRY(parse_count(&again, &out->most_characters));
        if (out->most_characters == 0) return fail_unsupported(p->cx, next_span(&again), "columns of VARCHAR(0)");
    }
    return OK;
}

status parse_columns(parser *p, field_list *columns, rule_list *rules) {
    if (!looking_at(p, "(") || query_starts_at(p, 1)) return OK;
    p->next++;
    do {
        field column = {0};
        column_rules found = {0};
        size_t first = p->next;
        bool has_type = !token_in(peek(p, 1), ", ) COMMENT");
        TRY(has_type ? parse_field(p, &column) : parse_identifier(p, &column.name));
        TRY(find_rules(p, first, &found));
        if (skip(p, "COMMENT")) TRY(parse_string(p, &found.comment));
        found.not_null |= has_type && skip(p, "NOT NULL");
        if (token_in(peek(p, 0), "DEFAULT GENERATED CHECK CONSTRAINT PRIMARY UNIQUE REFERENCES"))
            return fail_unsupported(p->cx, next_span(p), "defaults, generated columns and constraints but NOT NULL");
        TRY(PUSH(p->scope, columns, column));
        TRY(PUSH(p->scope, rules, found));
    } while (skip(p, ","));
    return expect(p, ")");
}

/* One that is given a type here is a new column. */
static status parse_partitioning(parser *p, ast_statement *out) {
    field_list named = {0};
    rule_list rules = {0};
    if (!looking_at(p, "(")) return syntax_error(p, "a list of columns");
    TRY(parse_columns(p, &named, &rules));
    for (size_t i = 0; i < named.count; i++) {
        TRY(PUSH(p->scope, &out->partition_columns, named.items[i].name));
        if (named.items[i].type.id == TYPE_VOID) continue;
        TRY(PUSH(p->scope, &out->columns, named.items[i]));
        TRY(PUSH(p->scope, &out->rules, rules.items[i]));
    }
    return OK;
}

status parse_create_clauses(parser *p, ast_statement *out) {
    option path = {.name = STR("path")};
    for (;;) {
        if (skip(p, "USING")) {
            TRY(parse_identifier(p, &out->format));
        } else if (skip(p, "OPTIONS")) {
            TRY(parse_options(p, &out->options));
        } else if (skip(p, "PARTITIONED BY")) {
            TRY(parse_partitioning(p, out));
        } else if (skip(p, "TBLPROPERTIES")) {
            TRY(parse_options(p, &out->properties));
        } else if (skip(p, "COMMENT")) {
            TRY(parse_string(p, &out->comment));
        } else if (skip(p, "LOCATION")) {
            TRY(parse_string(p, &path.value));
            TRY(PUSH(p->scope, &out->options, path));
        } else if (looking_at(p, "CLUSTERED BY") || (looking_at(p, "CLUSTER BY") && out->kind != STATEMENT_PIPELINE)) {
            return fail_unsupported(p->cx, next_span(p), "clustered and bucketed tables");
        } else {
            return OK;
        }
    }
}

status parse_create(parser *p, ast_statement *out) {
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
    TRY(parse_columns(p, &out->columns, &out->rules));
    TRY(parse_create_clauses(p, out));
    if (skip(p, "AS") || query_starts_at(p, 0)) return parse_body(p, out);
    return out->kind == STATEMENT_CREATE_VIEW && !out->format.size ? syntax_error(p, "AS or USING") : OK;
}

status parse_drop(parser *p, ast_statement *out) {
    out->kind = skip(p, "VIEW") ? STATEMENT_DROP_VIEW : STATEMENT_DROP_TABLE;
    if (out->kind == STATEMENT_DROP_TABLE && !skip(p, "TABLE")) return syntax_error(p, "VIEW, TABLE or SCHEMA");
    out->if_exists = skip(p, "IF EXISTS");
    out->at = next_span(p);
    TRY(parse_dotted_name(p, &out->name));
    (void)skip(p, "PURGE");
    return OK;
}

static status parse_partition_values(parser *p, ast_statement *out) {
    if (!skip(p, "PARTITION (")) return OK;
    do {
        str column;
        ast_expr *value;
        TRY(parse_identifier(p, &column));
        TRY(PUSH(p->scope, &out->partition_columns, column));
        if (!skip(p, "=")) continue;
        TRY(parse_value(p, &value));
        value->argument_name = column;
        TRY(PUSH(p->scope, &out->partition_values, value));
    } while (skip(p, ","));
    return expect(p, ")");
}

status parse_insert(parser *p, ast_statement *out) {
    out->kind = STATEMENT_INSERT;
    out->overwrite = skip(p, "OVERWRITE");
    if (!out->overwrite) TRY(expect(p, "INTO"));
    (void)skip(p, "TABLE");
    out->at = next_span(p);
    TRY(parse_dotted_name(p, &out->name));
    TRY(parse_partition_values(p, out));
    if (looking_at(p, "IF NOT EXISTS") || looking_at(p, "REPLACE WHERE"))
        return fail_unsupported(p->cx, next_span(p), "INSERT with IF NOT EXISTS or REPLACE WHERE");
    TRY(parse_columns(p, &out->columns, &out->rules));
    out->by_name = skip(p, "BY NAME");
    return parse_body(p, out);
}

/* Overwrites the table, or some of its partitions, with no query at all. */
status parse_truncate(parser *p, ast_statement *out) {
    *out = (ast_statement){.kind = STATEMENT_INSERT, .at = next_span(p), .overwrite = true};
    TRY(parse_dotted_name(p, &out->name));
    TRY(parse_partition_values(p, out));
    return out->partition_values.count == out->partition_columns.count
               ? OK
               : syntax_error(p, "a value for each partition column");
}
