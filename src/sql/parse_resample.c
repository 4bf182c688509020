#include "sql/resample.h"

/* Without EVERY, the word is an alias with a list of columns. */
bool at_resample(const parser *p) {
    if (!looking_at(p, "RESAMPLE (")) return false;
    for (size_t ahead = 3; ahead + p->next < peek(p, 1)->partner && !token_is(peek(p, ahead - 1), ","); ahead++)
        if (token_is(peek(p, ahead), "EVERY")) return true;
    return false;
}

static status parse_fill(parser *p, ast_fill *out) {
    *out = (ast_fill){FILL_CONSTANT};
    if (skip(p, "PREVIOUS"))
        out->method = FILL_PREVIOUS;
    else if (skip(p, "LINEAR"))
        out->method = FILL_LINEAR;
    else
        TRY(parse_value(p, &out->constant));
    if (!skip(p, "FOR")) return OK;
    TRY(expect(p, "("));
    TRY(parse_expression_list(p, &out->columns));
    return expect(p, ")");
}

status parse_resample(parser *p, ast_query **relation) {
    size_t first = p->next;
    ast_resample *grid;
    TRY(NEW(p->scope, grid, 1));
    TRY(expect(p, "RESAMPLE ("));
    TRY(parse_primary(p, &grid->time));
    TRY(expect(p, "EVERY"));
    TRY(parse_value(p, &grid->step));
    if (skip(p, "BETWEEN")) {
        TRY(parse_value(p, &grid->first));
        TRY(expect(p, "AND"));
        TRY(parse_value(p, &grid->last));
    }
    if (skip(p, "PARTITION BY")) TRY(parse_expression_list(p, &grid->keys));
    for (bool more = skip(p, "FILL"); more; more = skip(p, ",")) {
        ast_fill fill;
        TRY(parse_fill(p, &fill));
        TRY(PUSH(p->scope, &grid->fills, fill));
    }
    if (skip(p, "TOLERANCE")) TRY(parse_value(p, &grid->tolerance));
    TRY(expect(p, ")"));
    TRY(new_query(p, QUERY_RESAMPLE, first, *relation, relation));
    (*relation)->resample = grid;
    return parse_table_alias(p, relation);
}
