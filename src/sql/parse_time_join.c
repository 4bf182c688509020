#include "sql/time_join.h"

static const char ASOF_SPELLING[] = "[LEFT] ASOF JOIN quotes q MATCH_CONDITION (t.ts >= q.ts) ON t.symbol = q.symbol";
static const char WINDOW_SPELLING[] =
    "WINDOW JOIN quotes q MATCH_CONDITION (q.ts BETWEEN t.ts - INTERVAL 1 SECOND AND t.ts) "
    "ON t.symbol = q.symbol AGGREGATE (avg(q.bid) AS mean_bid)";

status fail_asof_spelling(parser *p, const char *problem) {
    return fail(p->cx, ERR_PARSE_SYNTAX_ERROR, next_span(p), "%s Write: %s", problem, ASOF_SPELLING);
}

static status fail_window_spelling(parser *p, const char *problem) {
    return fail(p->cx, ERR_PARSE_SYNTAX_ERROR, next_span(p), "%s Write: %s", problem, WINDOW_SPELLING);
}

static status parse_match_condition(parser *p, ast_join *join) {
    size_t first = p->next;
    TRY(parse_expression(p, &join->match_condition));
    join->nearest = skip(p, "NEAREST");
    if (!join->nearest) return OK;
    ast_expr *other;
    TRY(parse_value(p, &other));
    const char *comparison = skip(p, "EXCLUDE EQUAL") ? ">" : ">=";
    return new_operator(p, comparison, first, join->match_condition, other, &join->match_condition);
}

static status parse_offsets(parser *p, ast_join *join) {
    TRY(parse_expression_list(p, &join->offsets));
    TRY(expect(p, ") AS"));
    return parse_identifier(p, &join->offset_name);
}

status parse_asof_match(parser *p, ast_query *join) {
    if (!skip(p, "MATCH_CONDITION ("))
        return fail_asof_spelling(p, "ASOF JOIN needs its inequality in MATCH_CONDITION, before ON or USING.");
    TRY(parse_match_condition(p, &join->join));
    TRY(expect(p, ")"));
    if (skip(p, "TOLERANCE")) TRY(parse_value(p, &join->join.tolerance));
    if (skip(p, "OFFSETS (")) TRY(parse_offsets(p, &join->join));
    if (p->cx->settings->asof_join) return OK;
    return fail(p->cx, ERR_UNSUPPORTED_FEATURE__ASOF_JOIN, join->at,
                "ASOF JOIN is turned off. Set spark.sql.join.asofJoin.enabled to true.");
}

/* To Spark, `a WINDOW JOIN b` gives `a` an alias. It stays so unless this join has a MATCH_CONDITION. */
bool at_window_join(const parser *p) {
    if (!looking_at(p, "WINDOW JOIN")) return false;
    size_t depth = 0;
    for (size_t ahead = 2; peek(p, ahead)->kind != TOKEN_END; ahead++) {
        const token *next = peek(p, ahead);
        if (depth == 0 && token_is(next, "MATCH_CONDITION")) return token_is(peek(p, ahead + 1), "(");
        if (depth == 0 && token_in(next, "JOIN ON USING , )")) return false;
        depth += token_is(next, "(");
        depth -= token_is(next, ")");
    }
    return false;
}

status parse_window_match(parser *p, ast_join *join) {
    if (!skip(p, "MATCH_CONDITION (")) return fail_window_spelling(p, "WINDOW JOIN needs a MATCH_CONDITION.");
    TRY(parse_expression(p, &join->match_condition));
    TRY(expect(p, ")"));
    join->prevailing = skip(p, "INCLUDE PREVAILING");
    return OK;
}

status parse_window_aggregates(parser *p, ast_join *join) {
    if (!skip(p, "AGGREGATE (")) return fail_window_spelling(p, "WINDOW JOIN ends with what it computes.");
    TRY(parse_list_of(p, parse_aliased_expression, &join->aggregates));
    return expect(p, ")");
}
