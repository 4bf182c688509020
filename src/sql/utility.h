/* utility.h: SHOW, DESCRIBE, and the statements that have no effect where there is no cache. */
#pragma once

#include "sql/parser.h"

typedef enum utility_kind {
    UTILITY_SHOW_TABLES,
    UTILITY_SHOW_VIEWS,
    UTILITY_SHOW_FUNCTIONS,
    UTILITY_SHOW_SCHEMAS,
    UTILITY_SHOW_CATALOGS,
    UTILITY_SHOW_CURRENT_SCHEMA,
    UTILITY_SHOW_COLUMNS,         /* of the statement's `query` */
    UTILITY_DESCRIBE_QUERY,       /* the same */
    UTILITY_SHOW_PARTITIONING,    /* the same */
    UTILITY_SHOW_ASOF_CANDIDATES, /* the same */
    UTILITY_DESCRIBE_FUNCTION,    /* the statement's `name` */
    UTILITY_NO_EFFECT,            /* the table that the statement names, if any, must exist */
} utility_kind;

typedef struct ast_utility {
    utility_kind kind;
    str_list schema;
    str pattern; /* has no data when all names are wanted */
    bool users_only, extended;
} ast_utility;

bool utility_starts(const parser *p);
MUST_USE status parse_utility(parser *p, ast_statement *out);
