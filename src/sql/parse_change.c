/* parse_change.c: DELETE, UPDATE, MERGE, the upkeep of stored tables, schemas, and AS OF. */
#include "sql/table_statement.h"

#define SCHEMA_WORDS "SCHEMA DATABASE NAMESPACE"

status parse_time_travel(parser *p, ast_query *relation) {
    size_t first = p->next;
    (void)skip(p, "FOR");
    if (skip(p, "VERSION AS OF") || skip(p, "SYSTEM_VERSION AS OF")) return parse_primary(p, &relation->as_of_version);
    if (skip(p, "TIMESTAMP AS OF") || skip(p, "SYSTEM_TIME AS OF")) return parse_value(p, &relation->as_of_timestamp);
    p->next = first;
    return OK;
}

/* A quoted path stands for delta.`path`. */
static status parse_target(parser *p, ast_statement *out) {
    out->at = next_span(p);
    if (peek(p, 0)->kind != TOKEN_STRING) return parse_dotted_name(p, &out->name);
    str path;
    TRY(parse_string(p, &path));
    TRY(PUSH(p->scope, &out->name, STR("delta")));
    return PUSH(p->scope, &out->name, path);
}

static status parse_aliased_target(parser *p, ast_table_change *change, ast_statement *out) {
    TRY(parse_target(p, out));
    if (!skip(p, "AS") && (!can_be_bare_alias(p) || looking_at(p, "SET"))) return OK;
    return parse_identifier(p, &change->alias);
}

static status parse_assignments(parser *p, assignment_list *out) {
    do {
        ast_assignment next = {.at = next_span(p)};
        TRY(parse_dotted_name(p, &next.column));
        TRY(expect(p, "="));
        TRY(parse_expression(p, &next.value));
        TRY(PUSH(p->scope, out, next));
    } while (skip(p, ","));
    return OK;
}

static status parse_delete_or_update(parser *p, row_action action, ast_table_change *change, ast_statement *out) {
    ast_merge_clause only = {.at = next_span(p), .action = action};
    TRY(parse_aliased_target(p, change, out));
    if (action == ROW_UPDATE) {
        TRY(expect(p, "SET"));
        TRY(parse_assignments(p, &only.assignments));
    }
    if (skip(p, "WHERE")) TRY(parse_expression(p, &only.condition));
    return PUSH(p->scope, &change->clauses, only);
}

static status parse_inserted_values(parser *p, ast_merge_clause *clause) {
    ast_expr_list values = {0};
    TRY(expect(p, "("));
    do {
        ast_assignment next = {.at = next_span(p)};
        TRY(parse_dotted_name(p, &next.column));
        TRY(PUSH(p->scope, &clause->assignments, next));
    } while (skip(p, ","));
    TRY(expect(p, ") VALUES ("));
    TRY(parse_expression_list(p, &values));
    if (values.count != clause->assignments.count)
        return fail(p->cx, ERR_MERGE_INSERT_VALUE_COUNT_MISMATCH, clause->at, "INSERT has %zu columns but %zu values.",
                    clause->assignments.count, values.count);
    for (size_t i = 0; i < values.count; i++)
        clause->assignments.items[i].value = values.items[i];
    return expect(p, ")");
}

static status parse_merge_clause(parser *p, ast_merge_clause *out) {
    if (skip(p, "NOT MATCHED BY SOURCE"))
        out->when = WHEN_NOT_MATCHED_BY_SOURCE;
    else if (skip(p, "NOT MATCHED BY TARGET") || skip(p, "NOT MATCHED"))
        out->when = WHEN_NOT_MATCHED;
    else
        TRY(expect(p, "MATCHED"));
    if (skip(p, "AND")) TRY(parse_expression(p, &out->condition));
    TRY(expect(p, "THEN"));
    if (out->when == WHEN_NOT_MATCHED) {
        out->action = ROW_INSERT;
        TRY(expect(p, "INSERT"));
        return skip(p, "*") ? OK : parse_inserted_values(p, out);
    }
    out->action = skip(p, "DELETE") ? ROW_DELETE : ROW_UPDATE;
    if (out->action == ROW_DELETE) return OK;
    TRY(expect(p, "UPDATE SET"));
    return out->when == WHEN_MATCHED && skip(p, "*") ? OK : parse_assignments(p, &out->assignments);
}

static status parse_merge_source(parser *p, ast_query **out) {
    if (skip(p, "(")) {
        TRY(parse_query(p, out));
        TRY(expect(p, ")"));
        TRY(new_query(p, QUERY_ALIAS, p->next - 1, *out, out));
    } else {
        TRY(parse_named_relation(p, out));
    }
    return parse_table_alias(p, out);
}

static status parse_merge(parser *p, ast_table_change *change, ast_statement *out) {
    static const status unreachable[MERGE_CASES] = {ERR_NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION,
                                                    ERR_NON_LAST_NOT_MATCHED_BY_TARGET_CLAUSE_OMIT_CONDITION,
                                                    ERR_NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION};
    if (looking_at(p, "WITH SCHEMA EVOLUTION")) return fail_unsupported(p->cx, next_span(p), "schema evolution");
    TRY(expect(p, "INTO"));
    TRY(parse_aliased_target(p, change, out));
    TRY(expect(p, "USING"));
    TRY(parse_merge_source(p, &change->source));
    TRY(expect(p, "ON"));
    TRY(parse_expression(p, &change->on));
    bool takes_all[MERGE_CASES] = {false};
    for (span at = next_span(p); skip(p, "WHEN"); at = next_span(p)) {
        ast_merge_clause next = {.at = at};
        TRY(parse_merge_clause(p, &next));
        if (takes_all[next.when])
            return fail(p->cx, unreachable[next.when], at,
                        "Only the last clause of a kind may be without a condition.");
        takes_all[next.when] = !next.condition;
        TRY(PUSH(p->scope, &change->clauses, next));
    }
    return change->clauses.count ? OK : fail(p->cx, ERR_MERGE_WITHOUT_WHEN, out->at, "MERGE needs a WHEN clause.");
}

static status parse_vacuum(parser *p, ast_table_change *change, ast_statement *out) {
    change->kind = CHANGE_VACUUM;
    TRY(parse_target(p, out));
    if (skip(p, "RETAIN")) {
        if (peek(p, 0)->kind != TOKEN_NUMBER) return syntax_error(p, "a number of hours");
        change->hours = p->tokens.items[p->next++].text;
        TRY(expect(p, "HOURS"));
    }
    change->dry_run = skip(p, "DRY RUN");
    return OK;
}

static status parse_alter(parser *p, ast_table_change *change, ast_statement *out) {
    change->kind = CHANGE_PROPERTIES;
    if (skip(p, "TABLE")) TRY(parse_target(p, out));
    if (out->name.count && skip(p, "SET TBLPROPERTIES")) return parse_options(p, &out->properties);
    if (!out->name.count || !skip(p, "UNSET TBLPROPERTIES"))
        return fail_unsupported(p->cx, next_span(p), "altering anything but a table's properties");
    (void)skip(p, "IF EXISTS");
    TRY(expect(p, "("));
    do {
        option unset = {0};
        TRY(parse_option_text(p, &unset.name));
        TRY(PUSH(p->scope, &out->properties, unset));
    } while (skip(p, ","));
    return expect(p, ")");
}

static status parse_schema_statement(parser *p, ast_table_change *change, ast_statement *out) {
    if (skip(p, "USE")) {
        change->kind = CHANGE_USE_SCHEMA;
        p->next += token_in(peek(p, 0), SCHEMA_WORDS) && is_identifier(peek(p, 1));
    } else {
        change->kind = looking_at(p, "CREATE") ? CHANGE_CREATE_SCHEMA : CHANGE_DROP_SCHEMA;
        p->next += 2;
    }
    out->if_not_exists = change->kind == CHANGE_CREATE_SCHEMA && skip(p, "IF NOT EXISTS");
    out->if_exists = change->kind == CHANGE_DROP_SCHEMA && skip(p, "IF EXISTS");
    out->at = next_span(p);
    TRY(parse_dotted_name(p, &out->name));
    if (change->kind == CHANGE_DROP_SCHEMA && !skip(p, "RESTRICT")) change->cascade = skip(p, "CASCADE");
    if (change->kind != CHANGE_CREATE_SCHEMA) return OK;
    if (skip(p, "COMMENT")) TRY(parse_string(p, &out->comment));
    if (!token_in(peek(p, 0), "LOCATION WITH")) return OK;
    return fail_unsupported(p->cx, next_span(p), "a schema's own location and properties");
}

/* DESCRIBE history may also mean a table of that name. */
static bool at_delta_description(const parser *p) {
    return token_in(peek(p, 0), "DESC DESCRIBE") && token_in(peek(p, 1), "HISTORY DETAIL") &&
           (is_identifier(peek(p, 2)) || peek(p, 2)->kind == TOKEN_STRING);
}

bool table_change_starts(const parser *p) {
    if (token_in(peek(p, 0), "CREATE DROP")) return token_in(peek(p, 1), SCHEMA_WORDS);
    return token_in(peek(p, 0), "DELETE UPDATE MERGE OPTIMIZE VACUUM ALTER USE") || at_delta_description(p) ||
           looking_at(p, "SHOW TBLPROPERTIES");
}

status parse_table_change(parser *p, ast_statement *out) {
    ast_table_change *change;
    TRY(NEW(p->scope, change, 1));
    out->kind = STATEMENT_TABLE_CHANGE;
    out->change = change;
    if (token_in(peek(p, 0), "CREATE DROP USE")) return parse_schema_statement(p, change, out);
    if (skip(p, "UPDATE")) return parse_delete_or_update(p, ROW_UPDATE, change, out);
    if (skip(p, "MERGE")) return parse_merge(p, change, out);
    if (skip(p, "VACUUM")) return parse_vacuum(p, change, out);
    if (skip(p, "ALTER")) return parse_alter(p, change, out);
    if (skip(p, "DELETE")) {
        TRY(expect(p, "FROM"));
        return parse_delete_or_update(p, ROW_DELETE, change, out);
    }
    if (skip(p, "OPTIMIZE")) {
        change->kind = CHANGE_OPTIMIZE;
        TRY(parse_target(p, out));
        if (!token_in(peek(p, 0), "WHERE ZORDER FULL")) return OK;
        return fail_unsupported(p->cx, next_span(p), "OPTIMIZE with WHERE, ZORDER or FULL");
    }
    change->kind = token_is(peek(p, 1), "HISTORY") ? CHANGE_SHOW_HISTORY : CHANGE_SHOW_DETAIL;
    if (looking_at(p, "SHOW")) change->kind = CHANGE_SHOW_PROPERTIES;
    change->limit = SIZE_MAX;
    p->next += 2;
    TRY(parse_target(p, out));
    return change->kind == CHANGE_SHOW_HISTORY && skip(p, "LIMIT") ? parse_count(p, &change->limit) : OK;
}
