/* group_table.h: the groups that one thread at a time has met, with each aggregate's state for each. */
#pragma once

#include "column/key_table.h"
#include "exec/aggregate/hash_split.h"
#include "exec/operator.h"
#include "function/aggregate/aggregate.h"

/* What to compute. Rows come as batches that hold the keys, then `columns`. */
typedef struct grouping {
    column_list keys, columns;
    expr_list calls;
    type *key_types;
    bool has_positions; /* one more column, last, says where each spilled row stood in the input */
} grouping;

static inline batch grouped_values(const grouping *what, const batch *rows) {
    return (batch){rows->count, what->columns.count, rows->columns + what->keys.count};
}

typedef struct group_table {
    const grouping *what;
    keeper memory;
    arena *lookups; /* holds `keys` and `seen`, so that they can be freed once the last row is in */
    key_table *keys;
    size_t count, capacity;
    size_t key_bytes;
    bool may_regroup;  /* as in aggregate_rows */
    void **states;     /* an array for each call */
    key_table **seen;  /* for each DISTINCT call: the pairs of group and arguments so far */
    size_t most_pairs; /* in any of those */
} group_table;

/* Consecutive groups of a table, which one batch was the first to show it. */
typedef struct new_groups {
    group_table *table;
    size_t first;
    batch keys;
    uint8_t *absorbed; /* for each group: whether it was merged into another table's */
} new_groups;

typedef LIST(new_groups) new_groups_list;

bool grouping_has(const grouping *what, bool (*test)(const expr *call));

MUST_USE status group_tables_create(ctx *cx, arena *scope, const grouping *what, size_t count, group_table **out);

/* Lets a table with keys start at the size that a like one, if there is one yet, has reached. */
void group_table_expect(group_table *table, const group_table *like);

MUST_USE status append_groups(arena *scope, const new_groups_list *lists, size_t list_count, new_groups_list *out);

/* Aggregates a batch, whose first row is at `position`. Groups that are new to the table are added to `found`. */
MUST_USE status group_table_add(ctx *cx, group_table *table, const batch *rows, uint64_t position,
                                new_groups_list *found);

/* The two steps of that. Without keys there is one group, and *ids is NULL. The second is for one call, in a table that
 * has one group. */
MUST_USE status find_groups(ctx *cx, group_table *table, const batch *rows, new_groups_list *found, uint32_t **ids);
MUST_USE status group_table_update(ctx *cx, group_table *table, size_t call, const batch *rows, uint64_t position);

/* The keys, then the results, of the groups that were not absorbed. */
MUST_USE status group_results(ctx *cx, const new_groups *groups, batch *out);

/* Gives a split for each of the list's items. */
MUST_USE status split_groups(ctx *cx, arena *scope, new_groups_list all, unsigned part_bits, hash_split **out);

/* Merges equal groups of different tables into the earliest. */
MUST_USE status merge_groups(ctx *cx, arena *scope, const grouping *what, new_groups_list all);

/* Groups that have keys and are merged already, ready to be looked up. */
typedef struct indexed_table {
    const group_table *table;
    uint8_t **absorbed; /* for each group, its flag */
} indexed_table;

typedef LIST(indexed_table) group_index;

MUST_USE status index_groups(arena *scope, new_groups_list all, group_index *out);

/* Merges those of `from` that have an equal among `into`, which are merged already too, into that one. */
MUST_USE status absorb_groups(ctx *cx, new_groups_list into, group_index from);

/* The same, for some of one item's groups, or with `rows` absent for all of them. */
MUST_USE status absorb_from_table(ctx *cx, const new_groups *into, const uint32_t *rows, size_t count,
                                  const indexed_table *from);
