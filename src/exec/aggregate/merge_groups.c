/* merge_groups.c: brings together the states that different tables hold for one group.
 * Method:  the groups are split by hash, and each part is numbered in a table of its own. States merge where they
 *          lie, into the group's earliest, so nothing is copied and groups keep the order in which they appeared.
 * Threads: one part each. */
#include "exec/aggregate/group_table.h"
#include "exec/aggregate/hash_split.h"

typedef struct merger {
    const grouping *what;
    new_groups_list all;
    unsigned part_bits;
    hash_split *splits;
    arena *arenas; /* for each worker */
} merger;

typedef struct group_place {
    const group_table *table;
    size_t id;
} group_place;

typedef struct merged_part {
    key_table *keys;
    group_place *owners;
    size_t owner_count;
} merged_part;

static status split_batch(ctx *cx, void *job, size_t task) {
    merger *merging = job;
    return split_by_hash(cx, &merging->arenas[cx->worker], &merging->all.items[task].keys, merging->part_bits,
                         &merging->splits[task]);
}

status split_groups(ctx *cx, arena *scope, new_groups_list all, unsigned part_bits, hash_split **out) {
    merger merging = {.all = all, .part_bits = part_bits};
    TRY(ALLOCATE(scope, merging.splits, all.count));
    TRY(arena_children(scope, cx->settings->threads, &merging.arenas));
    *out = merging.splits;
    return parallel_for(cx, all.count, split_batch, &merging);
}

typedef struct group_pair {
    group_place into, from;
} group_pair;

static void *state_at(const expr *call, size_t index, group_place place) {
    return aggregate_state(call, place.table->states[index], place.id);
}

static void merge_states(ctx *cx, expr_list calls, const group_pair *pairs, size_t count) {
    for (size_t index = 0; index < calls.count; index++) {
        const expr *call = calls.items[index];
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(state_at(call, index, pairs[i].into));
            __builtin_prefetch(state_at(call, index, pairs[i].from));
        }
        for (size_t i = 0; i < count; i++)
            aggregate_methods_of(call)->merge(&(aggregation){cx, NULL, call}, state_at(call, index, pairs[i].into),
                                              state_at(call, index, pairs[i].from));
    }
}

static status merge_rows(ctx *cx, merged_part *part, const new_groups *groups, const uint32_t *rows, size_t count) {
    batch keys;
    uint32_t *ids;
    group_pair *pairs;
    size_t pair_count = 0;
    TRY(batch_take(&cx->scratch, &groups->keys, rows, count, &keys));
    TRY(ALLOCATE(&cx->scratch, ids, count));
    TRY(ALLOCATE(&cx->scratch, pairs, count));
    TRY(key_table_add(cx, part->keys, keys.columns, count, ids));
    for (size_t i = 0; i < count; i++) {
        group_place place = {groups->table, groups->first + rows[i]};
        if (ids[i] == part->owner_count) {
            part->owners[part->owner_count++] = place;
        } else {
            pairs[pair_count++] = (group_pair){part->owners[ids[i]], place};
            groups->absorbed[rows[i]] = true;
        }
    }
    merge_states(cx, groups->table->what->calls, pairs, pair_count);
    return check_interrupt(cx);
}

static status merge_part(ctx *cx, void *job, size_t task) {
    const merger *merging = job;
    size_t total = 0;
    for (size_t i = 0; i < merging->all.count; i++)
        total += merging->splits[i].starts[task + 1] - merging->splits[i].starts[task];
    if (total < 2) return OK;
    merged_part part = {0};
    const grouping *what = merging->what;
    TRY(key_table_create(cx, &cx->scratch, what->key_types, what->keys.count, KEYS_PRIVATE, &part.keys));
    if (what->keys.count) key_table_expect(part.keys, total / 2);
    TRY(ALLOCATE(&cx->scratch, part.owners, total));
    for (size_t i = 0; i < merging->all.count; i++) {
        const hash_split *split = &merging->splits[i];
        size_t start = split->starts[task], count = split->starts[task + 1] - start;
        arena_mark mark = arena_save(&cx->scratch);
        if (count > 0) TRY(merge_rows(cx, &part, &merging->all.items[i], split->rows + start, count));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

status merge_groups(ctx *cx, arena *scope, const grouping *what, new_groups_list all) {
    bool has_many_tables = false;
    size_t total = 0;
    for (size_t i = 0; i < all.count; i++) {
        has_many_tables |= all.items[i].table != all.items[0].table;
        total += all.items[i].keys.count;
    }
    if (!has_many_tables) return OK;
    arena_mark mark = arena_save(scope);
    merger merging = {what, all, choose_part_bits(total)};
    TRY(split_groups(cx, scope, all, merging.part_bits, &merging.splits));
    TRY(parallel_for(cx, (size_t)1 << merging.part_bits, merge_part, &merging));
    arena_rewind(scope, mark);
    return OK;
}

status index_groups(arena *scope, new_groups_list all, group_index *out) {
    for (const new_groups *groups = all.items; groups < all.items + all.count; groups++) {
        size_t at = 0;
        while (at < out->count && out->items[at].table != groups->table)
            at++;
        if (at == out->count) {
            TRY(PUSH(scope, out, (indexed_table){groups->table}));
            TRY(ALLOCATE(scope, out->items[at].absorbed, groups->table->count));
        }
        for (size_t i = 0; i < groups->keys.count; i++)
            out->items[at].absorbed[groups->first + i] = &groups->absorbed[i];
    }
    return OK;
}

typedef struct absorption {
    new_groups_list into;
    group_index from;
} absorption;

status absorb_from_table(ctx *cx, const new_groups *into, const uint32_t *rows, size_t count,
                         const indexed_table *from) {
    arena_mark mark = arena_save(&cx->scratch);
    batch keys = into->keys;
    uint32_t *ids;
    group_pair *pairs;
    size_t pair_count = 0;
    if (rows) TRY(batch_take(&cx->scratch, &keys, rows, count, &keys));
    TRY(ALLOCATE(&cx->scratch, ids, count));
    TRY(ALLOCATE(&cx->scratch, pairs, count));
    TRY(key_table_find(cx, from->table->keys, keys.columns, count, ids));
    for (size_t i = 0; i < count; i++) {
        size_t row = rows ? rows[i] : i;
        if (ids[i] == NO_ROW || into->absorbed[row] || *from->absorbed[ids[i]]) continue;
        *from->absorbed[ids[i]] = true;
        pairs[pair_count++] = (group_pair){{into->table, into->first + row}, {from->table, ids[i]}};
    }
    merge_states(cx, into->table->what->calls, pairs, pair_count);
    arena_rewind(&cx->scratch, mark);
    return OK;
}

static status absorb_into_batch(ctx *cx, void *job, size_t task) {
    const absorption *all = job;
    const new_groups *groups = &all->into.items[task];
    for (size_t i = 0; i < all->from.count; i++)
        TRY(absorb_from_table(cx, groups, NULL, groups->keys.count, &all->from.items[i]));
    return OK;
}

status absorb_groups(ctx *cx, new_groups_list into, group_index from) {
    return parallel_for(cx, from.count ? into.count : 0, absorb_into_batch, &(absorption){into, from});
}
