/* partitioning.h: how a query's tables can be cut up so that running it on each part gives all of its rows once. */
#pragma once

#include "plan/plan.h"

typedef enum table_role {
    ROLE_ANY,   /* cut in any way */
    ROLE_KEY,   /* rows that are equal in a field go together, as do those of the other tables in theirs */
    ROLE_TIME,  /* a key's rows may be cut into ranges of this field, if each part gets the other ranges' outer rows */
    ROLE_WHOLE, /* every part needs all of it */
} table_role;

typedef struct table_cut {
    const table *table;
    table_role role;
    size_t field;
    type compared_as;
} table_cut;

typedef LIST(table_cut) partitioning;
typedef LIST(partitioning) partitioning_list;

/* Each has one cut for each table. Fails, naming the cause, if there is none. */
MUST_USE status find_partitionings(ctx *cx, arena *scope, const plan *root, partitioning_list *out);

/* For a query that is one as-of join in which the closest row decides: a cut for each key and for the time of the left
 * table, then the same of the right. Otherwise none. */
MUST_USE status find_time_partitioning(arena *scope, const plan *root, partitioning *out);

/* Of such a query: the rows of its right table, with all their fields, that pass the filters before the join. */
MUST_USE status plan_asof_candidates(ctx *cx, arena *scope, const plan *root, plan **out);
