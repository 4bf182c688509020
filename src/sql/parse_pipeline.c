/* parse_pipeline.c: CREATE STREAMING TABLE, CREATE MATERIALIZED VIEW and CREATE FLOW. */
#include "sql/pipeline.h"
#include "sql/table_statement.h"

bool pipeline_statement_starts(const parser *p) {
    return looking_at(p, "CREATE STREAMING TABLE") || looking_at(p, "CREATE MATERIALIZED VIEW") ||
           looking_at(p, "CREATE FLOW");
}

static status parse_column_names(parser *p, ast_expr_list *out) {
    TRY(expect(p, "("));
    TRY(parse_list_of(p, parse_column_name, out));
    return expect(p, ")");
}

static status parse_column_choice(parser *p, column_choice *out) {
    return parse_column_names(p, skip(p, "* EXCEPT") ? &out->except : &out->only);
}

static status parse_scd_type(parser *p, ast_cdc *out) {
    str number = peek(p, 0)->text;
    if (peek(p, 0)->kind != TOKEN_NUMBER || !(str_is(number, "1") || str_is(number, "2")))
        return syntax_error(p, "1 or 2");
    out->keeps_history = str_is(number, "2");
    p->next++;
    return OK;
}

typedef enum cdc_clause { CDC_SEQUENCE, CDC_DELETE, CDC_COLUMNS, CDC_TYPE, CDC_TRACK, CDC_CLAUSES } cdc_clause;

static const char *const CLAUSE_WORDS[] = {"SEQUENCE BY", "APPLY AS DELETE WHEN", "COLUMNS", "STORED AS SCD TYPE",
                                           "TRACK HISTORY ON"};

static status parse_cdc_clause(parser *p, cdc_clause which, ast_cdc *out) {
    switch (which) {
    case CDC_SEQUENCE: return parse_expression(p, &out->sequence);
    case CDC_DELETE: return parse_expression(p, &out->deletes_when);
    case CDC_COLUMNS: return parse_column_choice(p, &out->columns);
    case CDC_TYPE: return parse_scd_type(p, out);
    default: return parse_column_choice(p, &out->tracked);
    }
}

static status parse_cdc_clauses(parser *p, ast_cdc *out) {
    for (bool seen[CDC_CLAUSES] = {0};;) {
        span at = next_span(p);
        cdc_clause which = CDC_SEQUENCE;
        while (which < CDC_CLAUSES && !skip(p, CLAUSE_WORDS[which]))
            which++;
        if (which == CDC_CLAUSES) return OK;
        if (seen[which]) return fail(p->cx, ERR_DUPLICATE_CLAUSES, at, "%s is given twice.", CLAUSE_WORDS[which]);
        seen[which] = true;
        TRY(parse_cdc_clause(p, which, out));
    }
}

static status parse_cdc_source(parser *p, ast_query **out) {
    if (skip(p, "(")) {
        TRY(parse_query(p, out));
        TRY(expect(p, ")"));
    } else {
        TRY(at_stream(p) ? parse_stream(p, out) : parse_named_relation(p, out));
    }
    if (!looking_at(p, "KEYS (")) TRY(parse_watermark(p, out));
    return looking_at(p, "KEYS (") ? OK : parse_table_alias(p, out);
}

static status parse_cdc(parser *p, ast_statement *statement, ast_pipeline *out) {
    ast_cdc *cdc;
    TRY(NEW(p->scope, cdc, 1));
    out->cdc = cdc;
    TRY(expect(p, "FROM"));
    TRY(parse_cdc_source(p, &statement->query));
    TRY(expect(p, "KEYS"));
    TRY(parse_column_names(p, &cdc->keys));
    TRY(parse_cdc_clauses(p, cdc));
    if (cdc->sequence) return OK;
    if (peek(p, 0)->kind != TOKEN_END && !looking_at(p, ";")) return syntax_error(p, "SEQUENCE BY");
    return fail(p->cx, ERR_MISSING_CLAUSES_FOR_OPERATION, statement->at, "AUTO CDC needs SEQUENCE BY.");
}

static status parse_flow(parser *p, ast_statement *statement, ast_pipeline *out) {
    out->kind = DEFINE_FLOW;
    TRY(parse_dotted_name(p, &out->flow_name));
    if (skip(p, "COMMENT")) TRY(parse_string(p, &(str){0}));
    TRY(expect(p, "AS"));
    if (skip(p, "AUTO CDC INTO")) {
        statement->at = next_span(p);
        TRY(parse_dotted_name(p, &statement->name));
        return parse_cdc(p, statement, out);
    }
    if (!skip(p, "INSERT")) return syntax_error(p, "INSERT INTO or AUTO CDC INTO");
    TRY(parse_insert(p, statement));
    statement->kind = STATEMENT_PIPELINE;
    if (statement->by_name && !statement->overwrite && !statement->columns.count && !statement->partition_columns.count)
        return OK;
    return fail(p->cx, ERR_PIPELINE_SQL_GRAPH_ELEMENT_REGISTRATION_ERROR, statement->at,
                "A flow is written INSERT INTO table BY NAME query, with no list of columns or partitions.");
}

static status parse_dataset(parser *p, ast_statement *statement, ast_pipeline *out) {
    out->kind = looking_at(p, "STREAMING") ? DEFINE_STREAMING_TABLE : DEFINE_MATERIALIZED_VIEW;
    p->next += 2;
    statement->if_not_exists = skip(p, "IF NOT EXISTS");
    statement->at = next_span(p);
    TRY(parse_dotted_name(p, &statement->name));
    TRY(parse_columns(p, &statement->columns, &statement->rules));
    TRY(parse_create_clauses(p, statement));
    while (skip(p, "CLUSTER BY")) {
        TRY(parse_name_list(p, &out->cluster_columns));
        TRY(parse_create_clauses(p, statement));
    }
    if (out->kind == DEFINE_STREAMING_TABLE && skip(p, "FLOW AUTO CDC")) return parse_cdc(p, statement, out);
    if (skip(p, "AS") || query_starts_at(p, 0)) return parse_body(p, statement);
    return out->kind == DEFINE_STREAMING_TABLE ? OK : syntax_error(p, "AS");
}

status parse_pipeline_statement(parser *p, ast_statement *out) {
    ast_pipeline *definition;
    TRY(NEW(p->scope, definition, 1));
    out->kind = STATEMENT_PIPELINE;
    out->pipeline = definition;
    TRY(expect(p, "CREATE"));
    return (skip(p, "FLOW") ? parse_flow : parse_dataset)(p, out, definition);
}
