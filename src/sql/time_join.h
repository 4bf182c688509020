/* time_join.h: the clauses of ASOF JOIN and WINDOW JOIN. */
#pragma once

#include "sql/parser.h"

MUST_USE status fail_asof_spelling(parser *p, const char *problem);

/* From MATCH_CONDITION up to ON or USING. */
MUST_USE status parse_asof_match(parser *p, ast_query *join);
MUST_USE status parse_window_match(parser *p, ast_join *join);

bool at_window_join(const parser *p);
MUST_USE status parse_window_aggregates(parser *p, ast_join *join);
