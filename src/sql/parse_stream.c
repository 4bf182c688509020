/* parse_stream.c: the clauses of a relation that streams have a use for. */
#include "sql/parser.h"

bool at_stream(const parser *p) {
    if (!looking_at(p, "STREAM")) return false;
    if (token_is(peek(p, 1), "(") || peek(p, 1)->kind == TOKEN_STRING) return true;
    parser after = *p;
    after.next++;
    return can_be_bare_alias(&after) && !at_join_keyword(&after);
}

static bool at_watermark(const parser *p) {
    if (!looking_at(p, "WATERMARK")) return false;
    /* It is an alias unless DELAY OF follows an expression. */
    for (size_t ahead = 1; peek(p, ahead)->kind != TOKEN_END; ahead++) {
        if (token_in(peek(p, ahead), ", ) ; JOIN WHERE UNION WATERMARK")) return false;
        if (token_is(peek(p, ahead), "DELAY") && token_is(peek(p, ahead + 1), "OF")) return true;
        if (token_is(peek(p, ahead), "(")) ahead = peek(p, ahead)->partner - p->next;
    }
    return false;
}

status parse_stream(parser *p, ast_query **out) {
    size_t first = p->next++;
    bool parenthesised = skip(p, "(");
    ast_query *source;
    TRY(parse_named_relation(p, &source));
    if (parenthesised) TRY(expect(p, ")"));
    TRY(new_query(p, QUERY_STREAM, first, source, out));
    if (looking_at(p, "WITH (")) {
        p->next++;
        TRY(parse_options(p, &(*out)->options));
    }
    return skip(p, "IDENTIFIED BY") ? push_identifier(p, &(*out)->name) : OK;
}

status parse_watermark(parser *p, ast_query **relation) {
    if (!at_watermark(p)) return OK;
    size_t first = p->next++;
    ast_expr *time, *delay;
    TRY(parse_expression(p, &time));
    if (!looking_at(p, "DELAY OF")) {
        (void)skip(p, "AS");
        TRY(push_identifier(p, &time->aliases));
    }
    TRY(expect(p, "DELAY OF"));
    if (!looking_at(p, "INTERVAL")) return syntax_error(p, "INTERVAL");
    TRY(parse_primary(p, &delay));
    TRY(new_query(p, QUERY_WATERMARK, first, *relation, relation));
    TRY(PUSH(p->scope, &(*relation)->args, time));
    return PUSH(p->scope, &(*relation)->args, delay);
}

status parse_drop_duplicates(parser *p, ast_query **relation) {
    size_t first = p->next;
    if (!skip(p, "DROP DUPLICATES")) return OK;
    TRY(new_query(p, QUERY_DEDUPLICATE, first, *relation, relation));
    if (skip(p, "(")) {
        TRY(parse_expression_list(p, &(*relation)->args));
        TRY(expect(p, ")"));
    }
    (*relation)->within_watermark = skip(p, "WITHIN WATERMARK");
    return OK;
}
